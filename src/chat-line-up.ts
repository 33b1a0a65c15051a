import type { Chat, Entry, Event, Turn } from './chat.js';
import { isLostRow, isMessage, joinEvents, listReplies, listTexts } from './chat-events.js';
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

/** A transcript's reply can carry visible reasoning after it, so it holds the database's rather than equals it. */
function sharesReply(lines: Entry[], rows: Entry[]): boolean | undefined {
  const [written, stored] = [listReplies(lines), listReplies(rows)];
  if (written.length === 0 || stored.length === 0) return undefined;
  const text = written.join('\n');
  return stored.slice(0, 20).some((reply) => text.includes(reply.trim()));
}

function agree(lines: Entry[], rows: Entry[]): boolean {
  return samePrompt(lines, rows) && (sharesReply(lines, rows) ?? lines.length > 1 === rows.length > 1);
}

/** The database may lag behind by replies, and then has every prompt in the transcript's order. */
const inStep: Pass<Entry[]> = (written, stored) => {
  const links = fromStart<Entry[]>(
    (lines, rows) => agree(lines, rows) || (rows.length === 1 && samePrompt(lines, rows)),
  )(written, stored);
  return links.length === stored.length ? links : [];
};

const PASSES: Pass<Entry[]>[] = [
  fromStart((lines, rows) => agree(lines, rows) && listReplies(lines)[0] === listReplies(rows)[0]),
  byKey((turn) => `${promptText(turn)}\n${listReplies(turn)[0] ?? turn.length > 1}`),
  inStep,
  byFit(agree),
  byFit((lines, rows) => samePrompt(lines, rows) && sharesReply(lines, rows) !== false),
  byKey(promptText),
  byFit((lines, rows) => samePrompt(lines, rows) || sharesReply(lines, rows) === true),
];

/** Whether the database files these lines under a neighbouring turn: it has the prompt once, or not at all. */
function isFiledUnder(lines: Entry[], neighbour: Tracks | undefined): boolean {
  if (!neighbour?.rows.length || (promptText(lines) !== '' && !samePrompt(lines, neighbour.rows))) {
    return false;
  }
  const written = listReplies(neighbour.lines).join('\n');
  const unwritten = neighbour.rows.filter((row) => !written.includes(listReplies([row]).join('').trim()));
  return sharesReply(lines, unwritten) === true;
}

function findUnsaved({ rows, lines }: Tracks, previous?: Tracks, next?: Tracks): Event[] {
  if (rows.length === 0) {
    const isSentTwice = lines.length === 1 && Boolean(next?.rows.length) && samePrompt(lines, next!.rows);
    if (isSentTwice || isFiledUnder(lines, previous) || isFiledUnder(lines, next)) return [];
    return lines.flatMap(({ events, padding }) => [...events, ...(padding?.errors ?? [])]);
  }
  if (rows.every(isLostRow)) return joinEvents(lines.filter(({ rebuilt }) => !rebuilt));

  const [written, stored] = [joinEvents(lines), joinEvents(rows)];
  const lastSaved = stored.findLastIndex((event) => isMessage(event, 'assistant'));
  const reply = listTexts(stored, 'assistant').at(-1)?.trim();
  const anchor = written.findLastIndex((event) =>
    reply === undefined
      ? isMessage(event, 'user')
      : isMessage(event, 'assistant') && event.text.includes(reply),
  );
  if (anchor < 0) return [];
  let savedCalls = stored.slice(lastSaved + 1).filter(({ type }) => type === 'tool_call').length;
  const rest = written.slice(anchor + 1).filter(({ type }) => type !== 'tool_call' || savedCalls-- <= 0);
  const isSavedNearby = [previous, next].some(
    (other) => other?.lines.length === 0 && sharesReply([{ ...lines[0]!, events: rest }], other.rows),
  );
  return rest.some((event) => isMessage(event, 'assistant')) && !isSavedNearby ? rest : [];
}

/** Works out what only the transcript says of each turn. */
export function completeTurns(turns: Tracks[]): Turn[] {
  return turns.map((turn, index) => ({
    ...turn,
    unsaved: findUnsaved(turn, turns[index - 1], turns[index + 1]),
  }));
}

/** Where each store has a turn of its own in the same place, the transcript's is from before an edit. */
export function lineUp(lines: Entry[], rows: Entry[]): Pick<Chat, 'turns' | 'dropped'> {
  const turns: Tracks[] = [];
  const dropped: Entry[][] = [];
  for (const [written = [], stored = []] of pairUp(splitTurns(lines), splitTurns(rows), PASSES)) {
    if (written.length === 0) {
      const stale = turns.splice(turns.findLastIndex((turn) => turn.rows.length > 0) + 1);
      dropped.push(stale.flatMap((turn) => turn.lines));
    }
    turns.push({ lines: written, rows: stored });
  }
  return { turns: completeTurns(turns), dropped: dropped.flat() };
}
