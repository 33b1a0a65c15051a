import type { Entry, Event, Message, Tracks } from './chat.js';
import { isMessage } from './chat-events.js';

// "Step 6" is how "Step 61" starts. To take one for the other, unfinished, would splice two branches of a chat.

/** Where a shorter text stops in a longer one: at the end of a line, between words, or inside a word. */
export type Cut = 'line' | 'word' | 'letter';

/** The events that Cursor may still have been writing, each with its entry. */
export type OpenEnds = Map<Event | undefined, Entry>;

const LINE_END = /[^\S\n]*(?:\n|$)/y;

export function findCut(text: string, position: number): Cut {
  LINE_END.lastIndex = position;
  if (LINE_END.test(text)) return 'line';
  return /^[\p{L}\p{N}]{2}$/u.test(text.slice(position - 1, position + 1)) ? 'letter' : 'word';
}

/** Only the last message in each store of a copy can be unfinished. */
export function findOpenEnds(...copies: Tracks[][]): OpenEnds {
  const ends: OpenEnds = new Map();
  const speaks = ({ events }: Entry): boolean => events.length > 0;
  for (const turns of copies) {
    for (const track of ['rows', 'lines'] as const) {
      const last = turns.findLast((turn) => turn[track].some(speaks))?.[track].findLast(speaks);
      for (const event of last?.events ?? []) ends.set(event, last!);
    }
  }
  return ends;
}

/** Only the database is written as a reply streams in, so only its text can stop inside a word. */
export function mayStopAt(cut: Cut, event: Event | undefined, ends: OpenEnds): boolean {
  const entry = ends.get(event);
  return entry !== undefined && (cut !== 'letter' || entry.store === 'database' || entry.rebuilt);
}

/** A transcript's reply can carry visible reasoning on further lines, so it holds the database's rather than equals it. */
export function holdsReply(text: string, reply: string, event?: Event, ends?: OpenEnds): boolean {
  const wanted = reply.trim();
  if (!wanted) return true;
  for (let start = text.indexOf(wanted); start >= 0; start = text.indexOf(wanted, start + wanted.length)) {
    if (text[start - 1]?.trim()) continue;
    const cut = findCut(text, start + wanted.length);
    if (cut === 'line' || (ends && mayStopAt(cut, event, ends))) return true;
  }
  return false;
}

export function listReplyEvents(events: Event[]): Message[] {
  return events.filter((event) => isMessage(event, 'assistant'));
}
