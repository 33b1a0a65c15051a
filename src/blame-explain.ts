import type { Archive } from './archive.js';
import type { Credit } from './blame-attribute.js';
import type { BlamedLine } from './blame-file.js';
import { readTurnEvents, type Ledger, type LedgerEdit } from './blame-ledger.js';
import { selectQuotes, type SaidQuote } from './blame-said.js';
import { findLine, isTelling, squash } from './blame-text.js';
import type { Event } from './chat.js';
import { findPrompt, isMessage, listSteps } from './chat-events.js';
import { findCanned, shortenCanned } from './chat-gist.js';
import { readTitle } from './chat-reading.js';

/** Why some lines are so. */
export interface Explanation {
  title: string;
  author?: string;
  time?: string;
  prompt: string;
  /** Where that prompt only says to go on, the earlier one that says what is wanted. */
  request?: { turn: number; prompt: string };
  /** The agent's words around the edit, whatever they are about. */
  reason: string;
  /** The passages about this line, the most telling first. */
  said: SaidQuote[];
  /** The part of the edit around the line, as in a diff. */
  edit: string[];
  earlier: { id: string; code: string; turn: number | null }[];
}

const LINES_AROUND = 3;
const MOST_EARLIER = 3;
const FEWEST_WORDS = 5;

const saysEnough = (text: string): boolean =>
  !findCanned(text) &&
  (text.split(/\s+/).length >= FEWEST_WORDS || text.length > 40 || /\p{Lo}{6}/u.test(text));

/** What the agent said or thought just before the edit. A bare "Let me fix that" gives way to its closing words. */
function findReason(events: Event[], position: number): string {
  const texts = (some: Event[]): string[] =>
    some.flatMap((event) => (isMessage(event, 'assistant') ? event.text : []));
  const [before, after] = [texts(events.slice(0, position)).at(-1), texts(events.slice(position)).at(-1)];
  const thought = events.slice(0, position).findLast((event) => event.type === 'thinking')?.text;
  return before && before.length >= 100
    ? before
    : [before, after].filter(Boolean).join(' … ') || (thought ?? '');
}

/** The lines around one of a hunk. Its changed neighbours get the room before any context does. */
function cutAround(lines: string[], index: number): string[] {
  const isChanged = (at: number): boolean => /^[+-]/.test(lines[at] ?? '');
  let [first, last] = [index, index];
  for (let left = 2 * LINES_AROUND; left > 0; left--) {
    const goesUp =
      isChanged(first - 1) === isChanged(last + 1) ? index - first <= last - index : isChanged(first - 1);
    if (goesUp) first--;
    else last++;
  }
  return lines.slice(Math.max(0, first), last + 1);
}

/** Follows what each edit replaced back to the edit that wrote it. */
function listEarlier(
  ledger: Ledger,
  edit: LedgerEdit,
  replaced: string[],
  others: LedgerEdit[],
): Explanation['earlier'] {
  const findWriters = (later: LedgerEdit, lines: string[]): LedgerEdit[] =>
    lines
      .filter(isTelling)
      .flatMap(
        (line) =>
          ledger
            .listWriters(line)
            .findLast(
              (writer) =>
                writer.path === later.path &&
                writer !== later &&
                (writer.time ?? 0) <= (later.time ?? Infinity),
            ) ?? [],
      );
  const edits = new Set([...findWriters(edit, replaced), ...others]);
  for (const earlier of edits) {
    if (edits.size < 20) {
      for (const writer of findWriters(earlier, earlier.removed.split('\n').slice(0, 10))) edits.add(writer);
    }
  }
  const chats = new Map(
    [...edits]
      .reverse()
      .filter(({ chat }) => chat !== edit.chat)
      .map(({ chat: { id, code }, turn, isDropped }) => [id, { id, code, turn: isDropped ? null : turn }]),
  );
  return [...chats.values()].reverse().slice(0, MOST_EARLIER);
}

export function explainLine(
  archive: Archive,
  ledger: Ledger,
  { edit, at }: Credit,
  line: BlamedLine,
): Explanation {
  const chat = archive.readChat(edit.chat.id);
  // Dropped turns need not have followed one another, so only the edit's own is read.
  const turns = readTurnEvents(chat, edit.isDropped).map((turn, index) =>
    edit.isDropped && index !== edit.turn - 1 ? [] : turn,
  );
  const events = turns[edit.turn - 1]!;
  const { call } = listSteps(events)[edit.step]!;
  const prompts = turns.slice(0, edit.turn).map((turn) => findPrompt(turn)?.text ?? '');
  const asked = prompts.findLastIndex(saysEnough);
  const prompt = prompts.at(-1)!;

  const wanted = edit.text.lines[findLine(edit.text, at)];
  const isIt = (text: string): boolean => text[0] === '+' && squash(text.slice(1)) === wanted;
  const lines = call.edits!.flatMap(({ hunks }) => hunks).find((hunk) => hunk.lines.some(isIt))?.lines ?? [];
  const index = lines.findIndex(isIt);
  const start = lines.slice(0, index).findLastIndex((text) => text[0] === ' ') + 1;
  const replaced = lines.slice(start, index).filter((text) => text[0] === '-');
  return {
    title: readTitle(chat),
    author: edit.chat.author,
    time: call.time ?? findPrompt(events)?.time,
    prompt: shortenCanned(prompt),
    request: asked >= 0 && asked < edit.turn - 1 ? { turn: asked + 1, prompt: prompts[asked]! } : undefined,
    reason: findReason(events, events.indexOf(call)),
    said: selectQuotes(turns, {
      turn: edit.turn,
      call,
      path: edit.path,
      lines,
      index,
      replaced,
    }),
    edit: cutAround(lines, index),
    earlier: listEarlier(
      ledger,
      edit,
      replaced.map((text) => squash(text.slice(1))),
      line.listEarlier?.() ?? [],
    ),
  };
}
