import { availableParallelism } from 'node:os';

import type { Worker } from 'node:worker_threads';
import { parseChatLines, splitChatFiles, type SavedLines } from './archive-chat-files.js';
import type { LocalChat } from './cursor-chats.js';
import type { DatabaseRequest, DatabaseSnapshot } from './cursor-db-chat.js';
import type { StoredChat } from './cursor-row.js';
import { statFile } from './files.js';
import type { Places } from './path-map.js';
import type { RedactRules } from './redact.js';
import type { Trace } from './redact-known.js';

export interface ThreadSetup extends Omit<RedactRules, 'known'> {
  database: string;
}

export interface ThreadRequest extends DatabaseRequest {
  places: Places;
  /** The known secrets that are new since the last request. */
  traces: Trace[];
}

/** An answer as it crosses. Text does so faster than objects, and most of these lines are archived as they are. */
export interface ThreadMessage extends Omit<DatabaseSnapshot, 'stored'> {
  /** The chat's file in `state/`. */
  state: string;
  /** What that does not say. */
  rest: Pick<StoredChat, 'isListed' | 'start' | 'skipped'>;
  /** The rows hold no secret, and their paths are hidden already. Otherwise they are as Cursor has them. */
  areRowsClear: boolean;
  /** Hashes of the known secrets that were looked for. */
  sought: string[];
}

export interface ThreadAnswer extends DatabaseSnapshot, Pick<ThreadMessage, 'areRowsClear'> {
  savedLines: SavedLines;
}

/** An answer on its way. It stays as compact text until it is taken. */
export interface PendingAnswer {
  take(): Promise<ThreadAnswer | undefined>;
}

const NOTICEABLE_WAIT_MS = 1;

/** Reads and screens a database's chats on another core. Where it fails, the caller does so itself and reports why. */
export class ReadingThread {
  /** Whether the last answer had to be waited for. */
  isLate = false;
  private readonly worker: Worker;
  private readonly waiting: ((message?: ThreadMessage) => void)[] = [];
  private tracesSent = 0;
  private hasEnded = false;

  constructor(
    database: string,
    private readonly rules: RedactRules,
    debug: (message: string) => void,
  ) {
    // Few runs need it, so it is not imported.
    const threads = process.getBuiltinModule('node:worker_threads');
    this.worker = new threads.Worker(new URL('../dist/local-worker.cjs', import.meta.url), {
      workerData: { database, patterns: rules.patterns, allow: rules.allow } satisfies ThreadSetup,
      // V8 ends the whole process if it cannot reserve the range for code, which by default is far larger.
      resourceLimits: { maxYoungGenerationSizeMb: 24, codeRangeSizeMb: 32 },
    });
    this.worker.on('message', (message?: ThreadMessage) => this.waiting.shift()?.(message));
    this.worker.on('error', (error: Error) => debug(`The reading thread failed: ${error.message}`));
    this.worker.on('exit', () => {
      this.hasEnded = true;
      for (const resolve of this.waiting.splice(0)) resolve(undefined);
    });
  }

  request(chat: DatabaseRequest, places: Places): PendingAnswer {
    const traces = this.rules.known?.traces.slice(this.tracesSent) ?? [];
    this.tracesSent += traces.length;
    this.worker.postMessage({ ...chat, places, traces } satisfies ThreadRequest);
    const coming = this.hasEnded
      ? undefined
      : new Promise<ThreadMessage | undefined>((resolve) => this.waiting.push(resolve));
    const take = async (): Promise<ThreadAnswer | undefined> => {
      const start = performance.now();
      const message = await coming;
      this.isLate = performance.now() - start > NOTICEABLE_WAIT_MS;
      return message && this.accept(message);
    };
    return { take };
  }

  close(): void {
    void this.worker.terminate();
  }

  /** An answer is of no use if a chat before it has given away a secret that the thread did not know. */
  private accept({ state, rest, sought, ...answer }: ThreadMessage): ThreadAnswer | undefined {
    const hashes = new Set(sought);
    if (answer.areRowsClear && this.rules.known?.listHashes().some((hash) => !hashes.has(hash))) {
      return undefined;
    }
    const savedLines: SavedLines = new Map();
    const { stored } = parseChatLines(splitChatFiles({ raw: '', state }), savedLines);
    return { ...answer, stored: { ...stored!, ...rest }, savedLines };
  }
}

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
