import { availableParallelism } from 'node:os';
import type { LocalChat } from './cursor-chats.js';
import { statFile } from './files.js';
import { ReadingThread, type Answer } from './local-thread.js';
import type { Places } from './path-map.js';
import type { RedactRules } from './redact.js';

const FEWEST_CHATS = 24;
/** A smaller database seldom holds that many. */
const SMALLEST_DATABASE = 20_000_000;
/** These are read by the caller, while the thread starts. */
const FIRST_CHATS = 6;
const CHATS_AHEAD = 8;

/** Has another thread read a few chats ahead, where there are enough of them to pay for its start. */
export class ReadAhead {
  private thread: ReadingThread | undefined;

  constructor(
    private readonly database: string,
    private readonly rules: RedactRules,
    private readonly listPlaces: (chat: LocalChat) => Places,
    private readonly debug: (message: string) => void,
  ) {}

  /** For a run that will read every chat: the thread starts while they are being found. */
  expectAll(): void {
    if ((statFile(this.database)?.size ?? 0) >= SMALLEST_DATABASE) this.start();
  }

  /** Gives the chats in order, each with what the thread has read of it. */
  async *walk(
    chats: LocalChat[],
    isUnread: (chat: LocalChat) => boolean,
  ): AsyncGenerator<{ chat: LocalChat; early?: Answer }> {
    const unread = chats.filter((chat) => chat.sightings[0].inThread && isUnread(chat));
    const thread = unread.length >= FEWEST_CHATS ? this.start() : undefined;
    const queue = unread.slice(FIRST_CHATS).reverse();
    const started = new Map<LocalChat, ReturnType<ReadingThread['request']>>();
    for (const chat of chats) {
      while (thread && started.size < CHATS_AHEAD && queue.length > 0) {
        const next = queue.pop()!;
        started.set(next, thread.request(next.sightings[0].inThread!.request, this.listPlaces(next)));
      }
      const early = await started.get(chat)?.();
      started.delete(chat);
      if (early) chat.sightings[0].inThread!.note(early);
      yield { chat, early };
    }
  }

  close(): void {
    this.thread?.close();
  }

  private start(): ReadingThread | undefined {
    if (availableParallelism() > 1) this.thread ??= new ReadingThread(this.database, this.rules, this.debug);
    return this.thread;
  }
}
