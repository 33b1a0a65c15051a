import type { Chat, Entry, Event, Message, Turn } from './chat.js';
import { isLostRow, isMessage, joinEvents, listReplies, listTexts } from './chat-events.js';
import { findOpenEnds, holdsReply, listReplyEvents, type OpenEnds } from './chat-unfinished.js';
import { readGapKey } from './chat-withheld.js';
import { byFit, byKey, fromStart, pairUp, type Pass } from './pairing.js';
import { squeeze } from './text.js';

// A transcript and a database tell the same chat differently, and either may lag. Only here are they lined up.

type Tracks = Omit<Turn, 'unsaved'>;

function splitTurns(entries: Entry[]): Entry[][] {
  const turns: Entry[][] = [];
  for (const entry of entries) {
    if (entry.startsTurn || turns.length === 0) turns.push([]);
    turns.at(-1)!.push(entry);
  }
  return turns;
}

/** Undefined where the prompt is lost. */
function promptText([first]: Entry[]): string | undefined {
  return first && isLostRow(first) ? undefined : (listTexts(first?.events ?? [], 'user')[0] ?? '');
}

function samePrompt(lines: Entry[], rows: Entry[]): boolean {
  const [written = '', stored] = [promptText(lines), promptText(rows)];
  return stored === undefined || written === stored || squeeze(written) === squeeze(stored);
}

function sharesReply(lines: Entry[], rows: Entry[], ends: OpenEnds): boolean | undefined {
  const [written, stored] = [listReplies(lines), listReplyEvents(joinEvents(rows))];
  if (written.length === 0 || stored.length === 0) return undefined;
  const text = written.join('\n');
  return stored.slice(0, 20).some((reply) => holdsReply(text, reply.text, reply, ends));
}

function describeStart(turn: Entry[]): string {
  return `${promptText(turn)}\n${listReplies(turn)[0] ?? turn.length > 1}`;
}

function listPasses(ends: OpenEnds): Pass<Entry[]>[] {
  const agree = (lines: Entry[], rows: Entry[]): boolean =>
    samePrompt(lines, rows) && (sharesReply(lines, rows, ends) ?? lines.length > 1 === rows.length > 1);
  // Either store may lag behind by replies, and then has every prompt in the other's order.
  const inStep: Pass<Entry[]> = (written, stored) => {
    const lags = (lines: Entry[], rows: Entry[]): boolean =>
      rows.length === 1 || (lines.length === 1 && written.length === stored.length);
    const links = fromStart<Entry[]>(
      (lines, rows) => agree(lines, rows) || (lags(lines, rows) && samePrompt(lines, rows)),
    )(written, stored);
    return links.length === stored.length ? links : [];
  };
  const mayAgree = (lines: Entry[], rows: Entry[]): boolean =>
    samePrompt(lines, rows) && sharesReply(lines, rows, ends) !== false;
  const weaker: Pass<Entry[]>[] = [
    byKey(describeStart),
    byFit(agree),
    byFit(mayAgree),
    byKey(promptText),
    byFit((lines, rows) => samePrompt(lines, rows) || sharesReply(lines, rows, ends) === true),
  ];
  // Of two equal prompts, the likeliest partner for the first may leave none for the second.
  const leavingNone = (passes: Pass<Entry[]>[]): Pass<Entry[]>[] => [
    (written, stored) => {
      if (written.length < stored.length || pairUp(written, stored, passes).every(([lines]) => lines)) {
        return [];
      }
      const links = byFit(mayAgree)(written, stored);
      return links.length === stored.length ? links : [];
    },
    ...passes,
  ];
  return [
    fromStart((lines, rows) => agree(lines, rows) && listReplies(lines)[0] === listReplies(rows)[0]),
    ...leavingNone([
      byKey((turn) => (listReplies(turn).length > 0 ? describeStart(turn) : undefined)),
      inStep,
      ...leavingNone(weaker),
    ]),
  ];
}

/** Whether the database files these lines under a neighbouring turn: it has the prompt once, or not at all. */
function isFiledUnder(lines: Entry[], neighbour: Tracks | undefined, ends: OpenEnds): boolean {
  if (!neighbour?.rows.length || (promptText(lines) !== '' && !samePrompt(lines, neighbour.rows))) {
    return false;
  }
  const written = listReplies(neighbour.lines).join('\n');
  const unwritten = neighbour.rows.filter(
    (row) => !listReplyEvents(row.events).every((reply) => holdsReply(written, reply.text)),
  );
  return sharesReply(lines, unwritten, ends) === true;
}

function findUnsaved({ rows, lines }: Tracks, ends: OpenEnds, previous?: Tracks, next?: Tracks): Event[] {
  if (rows.length === 0) {
    const isUnanswered = lines.length === 1 && !readGapKey({ rows, lines });
    const isSentTwice = isUnanswered && Boolean(next?.rows.length) && samePrompt(lines, next!.rows);
    if (isSentTwice || isFiledUnder(lines, previous, ends) || isFiledUnder(lines, next, ends)) return [];
    return lines.flatMap(({ events, padding }) => [...events, ...(padding?.errors ?? [])]);
  }
  if (rows.every(isLostRow)) return joinEvents(lines.filter(({ rebuilt }) => !rebuilt));

  const [written, stored] = [joinEvents(lines), joinEvents(rows)];
  const lastSaved = stored.findLastIndex((event) => isMessage(event, 'assistant'));
  const reply = listReplyEvents(stored).at(-1);
  const findAnchor = (open?: OpenEnds): number =>
    written.findLastIndex((event) =>
      reply === undefined
        ? isMessage(event, 'user')
        : isMessage(event, 'assistant') && holdsReply(event.text, reply.text, reply, open),
    );
  // A later reply that merely starts alike must not pass for the saved one.
  const whole = findAnchor();
  const anchor = whole < 0 ? findAnchor(ends) : whole;
  if (anchor < 0) return [];
  let savedCalls = stored.slice(lastSaved + 1).filter(({ type }) => type === 'tool_call').length;
  const rest = written.slice(anchor + 1).filter(({ type }) => type !== 'tool_call' || savedCalls-- <= 0);
  if (!rest.some((event) => isMessage(event, 'assistant'))) return [];
  const isSavedNearby = [previous, next].some(
    (other) => other?.lines.length === 0 && sharesReply([{ ...lines[0]!, events: rest }], other.rows, ends),
  );
  return isSavedNearby ? [] : rest;
}

function findFullerPrompt({ rows, lines }: Tracks, ends: OpenEnds): Message | undefined {
  const written = lines[0]?.events[0];
  if (!isMessage(written, 'user') || lines[0]!.rebuilt || rows.every(isLostRow)) return undefined;
  // A lost prompt pairs with any, but one that got another answer is from before an edit.
  if (isLostRow(rows[0]!)) return sharesReply(lines, rows, ends) === false ? undefined : written;
  // A row has no place for what was sent along, such as a `<terminal_selection>`.
  const [{ wrappers }, stored] = [written, rows[0]!.events[0]];
  return wrappers && isMessage(stored, 'user') && samePrompt(lines, rows)
    ? { ...stored, wrappers }
    : undefined;
}

/** Works out what only the transcript says of each turn. */
export function completeTurns(turns: Tracks[]): Turn[] {
  const ends = findOpenEnds(turns);
  return turns.map((turn, index) => ({
    rows: turn.rows,
    lines: turn.lines,
    unsaved: findUnsaved(turn, ends, turns[index - 1], turns[index + 1]),
    prompt: findFullerPrompt(turn, ends),
  }));
}

/** Where each store has a turn of its own in the same place, the transcript's is from before an edit. */
export function lineUp(lines: Entry[], rows: Entry[]): Pick<Chat, 'turns' | 'dropped'> {
  const turns: Tracks[] = [];
  const dropped: Entry[][] = [];
  const passes = listPasses(findOpenEnds([{ lines: [], rows }]));
  for (const [written = [], stored = []] of pairUp(splitTurns(lines), splitTurns(rows), passes)) {
    if (written.length === 0) {
      const stale = turns.splice(turns.findLastIndex((turn) => turn.rows.length > 0) + 1);
      dropped.push(stale.flatMap((turn) => turn.lines));
    }
    turns.push({ lines: written, rows: stored });
  }
  return { turns: completeTurns(turns), dropped: dropped.flat() };
}
