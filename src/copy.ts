import { isMessage, listTexts, type Event } from './chat.js';
import type { Row, StoredChat } from './cursor-row.js';
import { USER } from './cursor-row.js';
import { message, writeTranscript, type Line } from './cursor-transcript.js';
import { pairUp, type Pair } from './pairing.js';

export interface Bubble extends Row {
  events: Event[];
}

/** One message, as either store has it. */
export type Part = Line | Bubble;

/** A prompt and what followed it, in the transcript and in the database. Either may be empty. */
export interface Turn {
  lines: Line[];
  bubbles: Bubble[];
}

/** One version of a chat, be it Cursor's or the archive's. */
export interface Copy {
  records?: Omit<StoredChat, 'blank' | 'bubbles'>;
  turns: Turn[];
  dropped: Part[];
}

export type Source = StoredChat['store'] | 'transcript';

export function isBubble(part: Part): part is Bubble {
  return 'record' in part;
}

export function eventsOf(parts: Part[]): Event[] {
  // On the hot path, where `flatMap` is several times slower.
  const all: Event[] = [];
  for (const { events } of parts) for (const event of events) all.push(event);
  return all;
}

/** The database says more than the transcript, wherever it has the turn. */
export function mainParts({ lines, bubbles }: Turn): Part[] {
  return bubbles.length > 0 ? bubbles : lines;
}

export function partsOf({ turns, dropped }: Copy): Part[] {
  return turns.flatMap(({ lines, bubbles }): Part[] => [...lines, ...bubbles]).concat(dropped);
}

export function sourceOf({ records, turns }: Copy): Source {
  return records && turns.every(({ bubbles }) => bubbles.length > 0) ? records.store : 'transcript';
}

/** What could not be read of a chat, one reason for each lost message. */
export function damageOf({ turns }: Copy): string[] {
  return turns.flatMap(({ lines, bubbles }) => [
    ...bubbles.flatMap(({ lost }) => lost ?? []),
    ...listTexts(eventsOf(lines), 'lost').map(() => 'its line is not valid JSON'),
  ]);
}

function splitTurns<T extends Part>(parts: T[]): T[][] {
  const turns: T[][] = [];
  for (const part of parts) {
    const isPrompt = isBubble(part) ? part.record.type === USER : isMessage(part.events[0], 'user');
    if (isPrompt || turns.length === 0) turns.push([]);
    turns.at(-1)!.push(part);
  }
  return turns;
}

export function squeeze(text: string): string {
  return text.replace(/\s+/g, '');
}

function promptText(parts: Part[]): string | undefined {
  const [first] = parts;
  return first && isBubble(first) && first.lost
    ? undefined
    : (listTexts(first?.events ?? [], 'user')[0] ?? '');
}

function samePrompt(a: Part[], b: Part[]): boolean {
  const [left, right] = [promptText(a), promptText(b)];
  return left === undefined || right === undefined || left === right || squeeze(left) === squeeze(right);
}

/** A transcript's reply can carry visible reasoning after it, so it holds the database's rather than equals it. */
function sharesReply(lines: Part[], bubbles: Part[]): boolean | undefined {
  const [written, stored] = [
    listTexts(eventsOf(lines), 'assistant'),
    listTexts(eventsOf(bubbles), 'assistant'),
  ];
  if (written.length === 0 || stored.length === 0) return undefined;
  const text = written.join('\n');
  return stored.slice(0, 20).some((reply) => text.includes(reply.trim()));
}

/** Calls `settle` for each stretch between the items that found a partner. */
function betweenMatches<T>(pairs: Pair<T>[], settle: (left: T[], right: T[]) => Pair<T>[]): Pair<T>[] {
  const stretches: Pair<T>[][] = [];
  let [left, right]: [T[], T[]] = [[], []];
  for (const [a, b] of pairs) {
    if (a && b) {
      stretches.push(settle(left, right), [[a, b]]);
      [left, right] = [[], []];
    } else if (a) left.push(a);
    else if (b) right.push(b);
  }
  return [...stretches, settle(left, right)].flat();
}

/**
 * Lines up a chat's transcript with its database rows. Where each has a turn of its own in the same place,
 * the transcript's is from before an edit, and counts as dropped.
 */
export function combine(lines: Line[], bubbles: Bubble[]): Pick<Copy, 'turns' | 'dropped'> {
  const dropped: Part[][] = [];
  const certain = pairUp<Part[]>(
    splitTurns(lines),
    splitTurns(bubbles),
    (a, b) => samePrompt(a, b) && sharesReply(a, b) !== false,
  );
  const likely = betweenMatches(certain, (left, right) =>
    pairUp(left, right, (a, b) => samePrompt(a, b) || sharesReply(a, b) === true),
  );
  const pairs = betweenMatches(likely, (left, right): Pair<Part[]>[] => {
    if (right.length === 0) return left.map((turn) => [turn, undefined]);
    dropped.push(left.flat());
    return right.map((turn) => [undefined, turn]);
  });
  const turns = pairs.map(([a = [], b = []]) => ({ lines: a as Line[], bubbles: b as Bubble[] }));
  return { turns, dropped: dropped.flat() };
}

/** Keeps a turn apart from the one before it in a transcript that CAM writes. */
const LOST_PROMPT = '[This message could not be read.]';

/** A database turn in the transcript's format. */
export function transcriptOf(bubbles: Bubble[]): string {
  const standIn = bubbles[0]?.lost ? [message('user', LOST_PROMPT)] : [];
  return writeTranscript([...standIn, ...eventsOf(bubbles)]);
}

/** What only the transcript has of a turn: all of it, or the end that Cursor has not saved yet. */
export function unsavedEvents(turn: Turn, previous?: Turn): Event[] {
  const written = eventsOf(turn.lines).filter(
    (event) => !isMessage(event, 'user') || event.text !== LOST_PROMPT,
  );
  if (turn.bubbles.every(({ lost }) => lost)) {
    // Cursor starts some turns by itself, which the database files under the turn before.
    const isEcho = promptText(turn.lines) === '' && previous && sharesReply(turn.lines, previous.bubbles);
    return isEcho ? [] : written;
  }
  const stored = eventsOf(turn.bubbles);
  const lastSaved = stored.findLastIndex((event) => isMessage(event, 'assistant'));
  const reply = listTexts(stored, 'assistant').at(-1)?.trim();
  const anchor = written.findLastIndex((event) =>
    reply === undefined
      ? isMessage(event, 'user')
      : isMessage(event, 'assistant') && event.text.includes(reply),
  );
  let savedCalls = stored.slice(lastSaved + 1).filter(({ type }) => type === 'tool_call').length;
  const rest =
    anchor < 0
      ? []
      : written.slice(anchor + 1).filter(({ type }) => type !== 'tool_call' || savedCalls-- <= 0);
  return rest.some((event) => isMessage(event, 'assistant')) ? rest : [];
}
