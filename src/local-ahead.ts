import { availableParallelism } from 'node:os';
import type { LocalChat } from './cursor-chats.js';
import { statFile } from './files.js';
import { ReadingThread, type ThreadAnswer, type PendingAnswer } from './local-thread.js';
import type { Places } from './path-map.js';
import type { RedactRules } from './redact.js';

const FEWEST_CHATS = 24;
/** A smaller database seldom holds that many. */
const SMALLEST_DATABASE = 20_000_000;
/** These are read by the caller, while the thread starts. */
const FIRST_CHATS = 4;
/** While the thread keeps the caller waiting, the caller reads one chat in this many. */
const CALLERS_SHARE = 5;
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
  ): AsyncGenerator<{ chat: LocalChat; early?: ThreadAnswer }> {
    const unread = chats.flatMap((chat) => {
      const { inThread } = chat.sightings[0];
      return inThread && isUnread(chat) ? { chat, request: inThread.request } : [];
    });
    const thread = unread.length >= FEWEST_CHATS ? this.start() : undefined;
    const queue = unread.slice(FIRST_CHATS).reverse();
    const pending = new Map<LocalChat, PendingAnswer>();
    for (const chat of chats) {
      while (thread && pending.size < CHATS_AHEAD && queue.length > 0) {
        const next = queue.pop()!;
        if (thread.isLate && queue.length % CALLERS_SHARE === 0) continue;
        pending.set(next.chat, thread.request(next.request, this.listPlaces(next.chat)));
      }
      const early = await pending.get(chat)?.take();
      pending.delete(chat);
      if (early) chat.sightings[0].inThread?.note(early);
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
