import type { Chat } from './chat.js';

/** A chat counts as the size of its files. */
const MOST_BYTES = 16_000_000;

interface Kept {
  id: string;
  stamp: string;
  chat: Chat;
  bytes: number;
}

/** Spares parsing a chat again for its merge and its page: the latest always, and others as memory allows. */
export class KeptChats {
  private readonly chats = new Map<string, Kept>();
  private latest: Kept | undefined;
  private bytes = 0;

  get(id: string, stamp: string): Chat | undefined {
    const kept = this.latest?.id === id ? this.latest : this.chats.get(id);
    return kept?.stamp === stamp ? kept.chat : undefined;
  }

  /** The chat that goes over the limit is kept too, since the largest are the dearest to parse again. */
  set(kept: Kept): void {
    this.delete(kept.id);
    this.latest = kept;
    if (this.bytes > MOST_BYTES) return;
    this.bytes += kept.bytes;
    this.chats.set(kept.id, kept);
  }

  delete(id: string): void {
    this.bytes -= this.chats.get(id)?.bytes ?? 0;
    this.chats.delete(id);
  }
}
