import { isMarkedPrivate } from './chat-private.js';
import type { LocalChat } from './cursor-chats.js';
import { parseChat } from './cursor-parse.js';
import type { Start, StoredChat } from './cursor-row.js';
import { CamError } from './errors.js';
import type { Cache } from './user-cache.js';

/** A long chat's start, and the size of the rows after it. */
interface Extent {
  start: Start;
  restSize: number;
}

interface SizeRefusal {
  message: string;
  repair?: string;
  /** The chat's fingerprint in Cursor. */
  inCursor: string;
  extent?: Extent;
}

/** The rows after `start`. Undefined if the chat no longer starts that way. */
function readRest({ sightings: [first] }: LocalChat, start: Start): StoredChat | undefined {
  const found = first.read({ rows: start });
  return 'stored' in found && found.stored.skipped?.length === start.length ? found.stored : undefined;
}

const measure = ({ rows }: StoredChat): number =>
  rows.reduce((sum, row) => sum + JSON.stringify(row).length, 0);

function readExtent(chat: LocalChat, start: Start | undefined): Extent | undefined {
  const rest = start && readRest(chat, start);
  return rest && { start, restSize: measure(rest) };
}

/** The chat's new extent, if it has only grown. One that is private by now must be read, so that it is withdrawn. */
function followGrowth(chat: LocalChat, { start, restSize }: Extent): Extent | undefined {
  const rest = readRest(chat, start);
  if (!rest || measure(rest) < restSize) return undefined;
  return isMarkedPrivate(parseChat({ transcript: [], stored: rest }))
    ? undefined
    : readExtent(chat, rest.start);
}

/** Remembers the chats that are over a limit, since finding that out again takes seconds and most of a gigabyte. */
export class OversizeChats {
  /** Of the long chats that this export has read. */
  readonly starts = new Map<string, Start | undefined>();

  constructor(
    private readonly cache: Cache,
    private readonly debug: (message: string) => void,
  ) {}

  wasRefused(id: string): boolean {
    return this.cache.has(`oversize:${id}`);
  }

  /** Throws the chat's last refusal, unless it may fit now. `stamp` covers all but Cursor's side. */
  refuseAgain(chat: LocalChat, inCursor: string, stamp: string): void {
    const known = this.cache.get<SizeRefusal>(`oversize:${chat.id}`, stamp);
    if (!known) return;
    if (known.inCursor !== inCursor) {
      const extent = known.extent && followGrowth(chat, known.extent);
      if (!extent) return this.cache.forget((key) => key === `oversize:${chat.id}`);
      this.cache.set(`oversize:${chat.id}`, stamp, { ...known, inCursor, extent });
    }
    this.debug(`${chat.id}: still too large, so it is not read again`);
    throw new CamError('too-large', known.message, known.repair);
  }

  noteFailure(error: unknown, chat: LocalChat, inCursor: string, stamp: string): void {
    if (!(error instanceof CamError) || error.kind !== 'too-large') return;
    const { message, repair } = error;
    const extent = readExtent(chat, this.starts.get(chat.id));
    this.cache.set(`oversize:${chat.id}`, stamp, { message, repair, inCursor, extent } satisfies SizeRefusal);
  }
}
