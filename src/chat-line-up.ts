import type { Chat, Entry, Event, Message, Tracks, Turn } from './chat.js';
import { findPrompt, isLostRow, isMessage, joinEvents, listReplies, listTexts } from './chat-events.js';
import { findOpenEnds, holdsReply, listReplyEvents, type OpenEnds } from './chat-unfinished.js';
import { readGapKey } from './chat-withheld.js';
import { getOrAdd } from './maps.js';
import { byFit, byKey, fromStart, pairUp, type Pass } from './pairing.js';
import { squeeze } from './text.js';

// A transcript and a database tell the same chat differently, and either may lag. Only here are they lined up.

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

function mayBeSameTurn(lines: Entry[], rows: Entry[], ends: OpenEnds): boolean {
  return samePrompt(lines, rows) || sharesReply(lines, rows, ends) === true;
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
    byFit((lines, rows) => mayBeSameTurn(lines, rows, ends)),
  ];
  // Of two equal prompts, the best partner for the first may leave none for the second. Any that fits is then better.
  const pairingAllStored = (passes: Pass<Entry[]>[]): Pass<Entry[]>[] => [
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
    ...pairingAllStored([
      byKey((turn) => (listReplies(turn).length > 0 ? describeStart(turn) : undefined)),
      inStep,
      ...pairingAllStored(weaker),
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

/** When a turn's prompt was sent, as precisely as a transcript tells it. */
export function readPromptMinute([first]: Entry[]): string | undefined {
  return findPrompt(first?.events ?? [])?.time?.slice(0, 'YYYY-MM-DDTHH:MM'.length);
}

/**
 * Where only some of several equal turns have rows, their words cannot tell which, and the first get them.
 * This moves a turn's rows on to the turn that `findPlace` names, if no other rows are in between.
 */
export function moveRows<T extends Tracks>(turns: T[], findPlace: (turn: T) => number | undefined): T[] {
  let moved = turns;
  let nextStored = turns.length;
  for (let from = turns.length - 1; from >= 0; from--) {
    const turn = turns[from]!;
    if (turn.rows.length === 0) continue;
    const to = (turn.lines.length > 0 && from + 1 < nextStored ? findPlace(turn) : undefined) ?? from;
    nextStored = to > from && to < nextStored ? to : from;
    if (nextStored === from) continue;
    if (moved === turns) moved = [...turns];
    moved[to] = { ...turns[to]!, rows: turn.rows };
    moved[from] = { ...turn, rows: [] };
  }
  return moved;
}

function moveRowsByTime(turns: Tracks[]): Tracks[] {
  const describe = (lines: Entry[], minute: string | undefined): string =>
    `${minute} ${describeStart(lines)}`;
  const places = new Map<string, number>();
  for (const [index, { lines }] of turns.entries()) {
    const minute = readPromptMinute(lines);
    if (minute) getOrAdd(places, describe(lines, minute), () => index);
  }
  return moveRows(turns, ({ rows, lines }) => places.get(describe(lines, readPromptMinute(rows))));
}

/** Where each store has a turn of its own in the same place, the transcript's is from before an edit. */
function pairByWords(
  written: Entry[][],
  stored: Entry[][],
  ends: OpenEnds,
): { turns: Tracks[]; dropped: Entry[] } {
  const turns: Tracks[] = [];
  const dropped: Entry[][] = [];
  for (const [lines = [], rows = []] of pairUp(written, stored, listPasses(ends))) {
    if (lines.length === 0) {
      const stale = turns.splice(turns.findLastIndex((turn) => turn.rows.length > 0) + 1);
      dropped.push(stale.flatMap((turn) => turn.lines));
    }
    turns.push({ lines, rows });
  }
  const isAmbiguous = stored.length > 0 && turns.length > stored.length;
  return { turns: isAmbiguous ? moveRowsByTime(turns) : turns, dropped: dropped.flat() };
}

/** Undefined if the files do not fit their list, as when an earlier CAM wrote none. */
function pairAsArchived(
  written: Entry[][],
  stored: Entry[][],
  transcriptOnly: Set<number>,
  ends: OpenEnds,
): Tracks[] | undefined {
  let next = 0;
  const turns = written.map((lines, index) => ({
    lines,
    rows: (transcriptOnly.has(index) ? undefined : stored[next++]) ?? [],
  }));
  const fits = ({ lines, rows }: Tracks): boolean => rows.length === 0 || mayBeSameTurn(lines, rows, ends);
  // The transcript lags if git took the two files in mid-change.
  const unwritten = stored.slice(next).map((rows) => ({ lines: [], rows }));
  return next <= stored.length && turns.every(fits) ? [...turns, ...unwritten] : undefined;
}

/** An archived chat says which turns are `transcriptOnly`. In Cursor's own stores, words and times must tell. */
export function lineUp(
  lines: Entry[],
  rows: Entry[],
  transcriptOnly?: number[],
): Pick<Chat, 'turns' | 'dropped'> {
  const [written, stored] = [splitTurns(lines), splitTurns(rows)];
  const ends = findOpenEnds([{ lines: [], rows }]);
  const archived = transcriptOnly && pairAsArchived(written, stored, new Set(transcriptOnly), ends);
  const { turns, dropped } = archived ? { turns: archived, dropped: [] } : pairByWords(written, stored, ends);
  return { turns: completeTurns(turns), dropped };
}
