import type { Chat, Entry, Event, Head, Message, Turn } from './chat.js';
import { isTyped, joinEvents, listEvents, listReplies, listSteps, splitAtPrompts } from './chat-events.js';
import { completeTurns } from './chat-line-up.js';
import { hashWords, listDroppedEvents, readable, readTitle } from './chat-reading.js';
import { readGapKey } from './chat-withheld.js';
import { parseRow, USER, type Row } from './cursor-row.js';
import { formatLine, parseTranscript } from './cursor-transcript.js';
import { listAncestry } from './gate.js';
import { digest } from './hash.js';
import { asString, dig, type JsonObject } from './json.js';
import { rowId } from './merge-entries.js';
import type { Registry, TurnRecord } from './registry.js';
import { squeeze } from './text.js';

// A forgotten turn is known by its record wherever it turns up again, and a gap takes its place. See docs/archive-format.md.

/** Anyone may type a shorter prompt twice. */
const DISTINCTIVE_LENGTH = 24;
const REPLY_START = 60;
/** Stands for the prompt before a dropped turn, which is no longer known. */
const NO_PLACE = '0'.repeat(12);

/** A turn as people count them: a typed prompt with all that follows it, Cursor's own turns included. */
type Tracks = Pick<Turn, 'rows' | 'lines'>;

interface Described {
  parts: Tracks[];
  row?: string;
  prompt: string;
  before?: string;
  /** How its first reply starts, in each store. */
  replies: string[];
  isDistinctive: boolean;
  isGap: boolean;
}

const hashReply = (reply: string): string =>
  hashWords(squeeze(readable(reply.split('\n', 1)[0]!)).slice(0, REPLY_START));

const readPrompt = ({ rows, lines }: Tracks): Message | undefined =>
  [rows[0], lines[0]].map((entry) => entry?.events[0]).find(isTyped);

function describeTurns(turns: Tracks[]): Described[] {
  const groups: Tracks[][] = [];
  for (const [index, turn] of turns.entries()) {
    // What comes before the first prompt belongs to the first turn.
    if (index === 0 || (readPrompt(turn) && groups.at(-1)!.some(readPrompt))) groups.push([]);
    groups.at(-1)!.push(turn);
  }
  let before: string | undefined;
  return groups.map((parts) => {
    const first = parts.find(readPrompt) ?? parts[0]!;
    const text = readPrompt(first)?.text ?? '';
    const replies = [first.rows, first.lines].flatMap((entries) => listReplies(entries).slice(0, 1));
    const described = {
      parts,
      row: rowId(first.rows[0]) && hashWords(first.rows[0]!.id),
      prompt: readGapKey(first) ?? hashWords(text),
      before,
      replies: [...new Set(replies.map(hashReply))],
      isDistinctive: text.length >= DISTINCTIVE_LENGTH,
      isGap: readGapKey(first) !== undefined,
    };
    before = described.prompt;
    return described;
  });
}

/**
 * Dropped messages are in one list, which may hold a turn twice: once from each store. An edit that repeats the prompt
 * drops only the replies, and nothing marks where those begin. They are split off if `firstReplies` has their start.
 */
function splitDropped(dropped: Entry[], firstReplies: string[] = []): Described[] {
  return (['rows', 'lines'] as const).flatMap((track) => {
    const runs: Entry[][] = [];
    for (const entry of dropped.filter(({ store }) => (store === 'transcript') === (track === 'lines'))) {
      if (entry.startsTurn || runs.length === 0) runs.push([]);
      const run = runs.at(-1)!;
      const [reply] = listReplies([entry]);
      if (reply !== undefined && firstReplies.includes(hashReply(reply))) {
        // The steps since the turn before ended have led up to this reply.
        const end = run.findLastIndex(endsTurn);
        if (end >= 0) runs.push(run.splice(end + 1));
      }
      runs.at(-1)!.push(entry);
    }
    // Replies with no prompt before them are of neither neighbour.
    const lists: Tracks[][] = [[]];
    for (const run of runs) {
      const turn = { rows: [], lines: [], [track]: run };
      if (run[0]!.startsTurn && (readPrompt(turn) ?? lists.at(-1)!.length > 0)) lists.at(-1)!.push(turn);
      else lists.push([turn], []);
    }
    return lists.flatMap(describeTurns);
  });
}

const endsTurn = (entry: Entry): boolean =>
  listReplies([entry]).length > 0 || readGapKey({ rows: [entry], lines: [] }) !== undefined;

const listEntriesOf = ({ parts }: Described): Entry[] =>
  parts.flatMap(({ rows, lines }) => [...rows, ...lines]);
const sharesReply = (a: string[], b: string[]): boolean => a.some((reply) => b.includes(reply));

const isSameRow = (a: Described, b: Described): boolean => a.row !== undefined && a.row === b.row;
const listRecordedReplies = ({ replies }: TurnRecord): string[] => replies?.split(' ') ?? [];

/** By prompts alone, which a gap keeps, so that every version of a chat counts them alike. */
function listEqual(
  turns: Described[],
  { prompt, before }: Pick<Described, 'prompt' | 'before'>,
): Described[] {
  return turns.filter((turn) => turn.prompt === prompt && turn.before === before);
}

/** The turn with the record's id, or else the one in its very place, unless that was answered otherwise. */
function findExact(turns: Described[], record: TurnRecord, kept: Described[]): Described | undefined {
  const byId = turns.find(({ row }) => row !== undefined && row === record.row);
  if (byId) return byId;
  const turn = listEqual(turns, record)[(record.copy ?? 1) - 1];
  if (!turn || turn.isGap || kept.some((other) => isSameRow(other, turn))) return undefined;
  const replies = listRecordedReplies(record);
  // Either may be from before the reply came.
  return replies.length === 0 || turn.replies.length === 0 || sharesReply(turn.replies, replies)
    ? turn
    : undefined;
}

/** For a turn that has moved, as in a compaction, or whose reply another store words differently. */
function resembles(turn: Described, record: TurnRecord): boolean {
  if (turn.isGap || turn.prompt !== record.prompt) return false;
  const replies = listRecordedReplies(record);
  const isDropped = record.before === NO_PLACE;
  const isInPlace = !isDropped && (turn.before === undefined || turn.before === record.before);
  if (sharesReply(turn.replies, replies)) {
    return turn.isDistinctive || isInPlace || isDropped || record.before === undefined;
  }
  return isInPlace && (turn.isDistinctive || (replies.length === 0 && turn.before === undefined));
}

/** One turn at most for each record. `kept` are archived turns that were not forgotten, and must not be taken for one. */
function findTurns(turns: Described[], records: TurnRecord[], kept: Described[]): Set<Described> {
  const exact = records.map((record) => findExact(turns, record, kept));
  const found = new Set(exact.flatMap((turn) => turn ?? []));
  const unplaced = records.filter((_, index) => !exact[index]);
  const gaps = turns.filter((turn) => turn.isGap && !found.has(turn));
  const isFree = (turn: Described): boolean =>
    !found.has(turn) &&
    !kept.some(
      (other) =>
        isSameRow(other, turn) || (other.prompt === turn.prompt && sharesReply(other.replies, turn.replies)),
    );
  for (const record of unplaced) {
    // A gap does not say which "continue" it was. With one for each record, none is left to look for.
    const count = (list: { prompt: string }[]): number =>
      list.filter(({ prompt }) => prompt === record.prompt).length;
    if (count(gaps) >= count(unplaced)) continue;
    const turn = turns.find((one) => resembles(one, record) && isFree(one));
    if (turn) found.add(turn);
  }
  return found;
}

/** Dropped turns have no order to go by. Gives the very same list if none of them is forgotten. */
function applyGapsToDropped(
  dropped: Entry[],
  live: Described[],
  own: TurnRecord[],
  isNamed: (turn: Described) => boolean,
): Entry[] {
  const hasWordsOf = (turn: Described, record: TurnRecord): boolean =>
    // After an edit that repeats the prompt, only the replies are dropped.
    (turn.prompt === record.prompt || !turn.parts.some(readPrompt)) &&
    (turn.isDistinctive ||
      sharesReply(turn.replies, listRecordedReplies(record)) ||
      (turn.prompt === record.prompt && turn.replies.length === 0 && record.replies === undefined));
  const replacements = new Map<Entry, Entry[]>();
  // Replies are dropped by themselves only where another turn has taken over their prompt.
  const turns = [...live, ...splitDropped(dropped)];
  const repeated = own.filter(({ prompt }) => {
    const equal = turns.filter((turn) => turn.prompt === prompt);
    return (
      equal.some(({ isGap }) => !isGap) || equal.length < own.filter((one) => one.prompt === prompt).length
    );
  });
  for (const turn of splitDropped(dropped, repeated.flatMap(listRecordedReplies))) {
    const record = own.find((one) => hasWordsOf(turn, one));
    if (turn.isGap || !(record ?? isNamed(turn))) continue;
    const { rows, lines } = makeGap({ ...turn, prompt: record?.prompt ?? turn.prompt });
    const gap = rows.length > 0 ? rows : lines;
    for (const [index, entry] of listEntriesOf(turn).entries()) {
      replacements.set(entry, index === 0 ? gap : []);
    }
  }
  return replacements.size === 0 ? dropped : dropped.flatMap((entry) => replacements.get(entry) ?? entry);
}

function makeGap({ parts, prompt }: Described): Tracks {
  const text = `[forgotten:${prompt}]`;
  const [row] = (parts.find(readPrompt) ?? parts[0]!).rows;
  const source = row?.source as Row | undefined;
  const { _v, bubbleId, createdAt } = { ...source?.record };
  const line = formatLine('user', [{ type: 'text', text: `<user_query>\n${text}\n</user_query>` }]);
  return {
    rows: row
      ? [
          parseRow(
            { record: { _v, type: USER, bubbleId, createdAt, text }, blank: source!.blank },
            row.store as Head['store'],
          ),
        ]
      : [],
    lines: parseTranscript([line]),
  };
}

const hasTodos = (turn: Described): boolean =>
  listSteps(joinEvents(listEntriesOf(turn))).some(({ call }) => call.todos ?? call.plan);

export interface Gaps {
  /** The records of this chat, its original and its forks. */
  own: TurnRecord[];
  /** Those of other chats, which reach Cursor's duplicates by the ids that they share. */
  others: TurnRecord[];
  /** The archived chat, if it has its gaps already. */
  archived?: Chat;
}

/** The chat with a gap for each forgotten turn, or the very same chat. `replaced` gets the lines that each gap stands for. */
export function applyGaps(chat: Chat, { own, others, archived }: Gaps, replaced?: Map<Entry, Entry[]>): Chat {
  if (own.length + others.length === 0) return chat;
  const turns = describeTurns(chat.turns);
  const kept = describeTurns(archived?.turns ?? []).filter(({ isGap }) => !isGap);
  const rows = new Set([...own, ...others].flatMap(({ row }) => row ?? []));
  const isNamed = ({ row }: Described): boolean => row !== undefined && rows.has(row);
  const found = findTurns(turns, own, kept);
  // In Cursor, an imported gap can get a reply like any prompt.
  const open = new Set(
    turns.filter((turn) =>
      turn.isGap
        ? listEntriesOf(turn).length > 2 || turn.replies.length > 0
        : found.has(turn) || isNamed(turn),
    ),
  );
  const dropped = applyGapsToDropped(
    chat.dropped,
    turns.map((turn) => (open.has(turn) ? { ...turn, isGap: true } : turn)),
    own,
    isNamed,
  );
  const { head } = chat;
  const losesName =
    head?.name !== undefined &&
    own.some(({ title, prompt }) => [title, prompt].includes(hashWords(head.name!)));
  if (open.size === 0 && dropped === chat.dropped && !losesName) return chat;

  const withGaps = turns.flatMap((turn) => {
    if (!open.has(turn)) return turn.parts;
    const gap = makeGap(turn);
    replaced?.set(
      gap.lines[0]!,
      turn.parts.flatMap(({ lines }) => lines),
    );
    return gap;
  });
  const lastWithTodos = turns.findLast(hasTodos);
  const losesTodos = lastWithTodos !== undefined && open.has(lastWithTodos);
  return {
    head: head && {
      ...head,
      name: losesName ? undefined : head.name,
      ...(losesTodos && { todos: [], source: { ...(head.source as JsonObject), todos: [] } }),
    },
    turns: completeTurns(withGaps),
    dropped,
  };
}

/** What a record says of a turn, and the subagents that the turn started by name. */
export interface ForgottenTurn {
  id: string;
  fields: Omit<TurnRecord, 'kind' | 'id' | 'rev' | 'chat' | 'by'>;
  subagents: string[];
}

function toRecord(turn: Described, turns: Described[], name: string | undefined): ForgottenTurn {
  const events = joinEvents(listEntriesOf(turn));
  const tasks = listSteps(events)
    .filter(({ call }) => call.tool === 'task')
    .map(({ call }) => call);
  const copy = listEqual(turns, turn).indexOf(turn) + 1;
  const said = events.flatMap((event) => (event.type === 'message' ? event.text.toLowerCase() : []));
  // Cursor names a chat after its first turn.
  const isNamedAfter =
    name !== undefined &&
    (turn.before === undefined || said.some((text) => text.includes(name.toLowerCase())));
  const join = (hashes: string[]): string | undefined => [...new Set(hashes)].join(' ') || undefined;
  const fields = {
    row: turn.row,
    prompt: turn.prompt,
    before: turn.before,
    replies: join(turn.replies),
    copy: copy > 1 ? copy : undefined,
    title: isNamedAfter ? hashWords(name) : undefined,
    tasks: join(tasks.flatMap(({ input }) => asString(dig(input, 'prompt')) ?? []).map(hashWords)),
  };
  return {
    id: digest(fields).slice(0, 16),
    fields,
    subagents: tasks.flatMap(({ subagent }) => subagent ?? []),
  };
}

/** For the turns of these numbers, from 1, as `cam show` counts them. One that is a gap already has its record. */
export function describeForgottenTurns(chat: Chat, numbers: number[]): ForgottenTurn[] {
  const turns = describeTurns(chat.turns);
  // A prompt that the transcript has twice is shown once, so turns are found by their events and not by counting.
  const shown = splitAtPrompts(listEvents(chat));
  const holds = (turn: Described, event: Event): boolean =>
    turn.parts.some((part) => (part as Turn).prompt === event) ||
    listEntriesOf(turn).some(({ events }) => events.includes(event));
  const chosen = numbers.flatMap((number) =>
    turns.filter((turn) => shown[number - 1]!.some((event) => holds(turn, event))),
  );
  // An import gives a chat without a name its title for one.
  const name = chat.head?.name ?? readTitle(chat);
  return [...new Set(chosen)].filter(({ isGap }) => !isGap).map((turn) => toRecord(turn, turns, name));
}

/** The same for turns that an edit or a compaction dropped, as `cam show --dropped` counts them. */
export function describeDroppedTurns(chat: Chat, numbers: number[]): ForgottenTurn[] {
  const shown = splitAtPrompts(listDroppedEvents(chat));
  const starts = numbers.map((number) => shown[number - 1]!.find(isTyped) ?? shown[number - 1]![0]!);
  return splitDropped(chat.dropped)
    .filter((turn) => !turn.isGap && joinEvents(listEntriesOf(turn)).some((event) => starts.includes(event)))
    .map((turn) => toRecord({ ...turn, before: NO_PLACE }, [], chat.head?.name));
}

export function findOriginal(registry: Registry, id: string): string {
  return listAncestry(id, (one) => ({ forkOf: registry.get('chat', one)?.fork_of })).at(-1)!;
}

/** The records for one chat of an archive. */
export function listGapRecords(registry: Registry, id: string): Pick<Gaps, 'own' | 'others'> {
  const records = registry.all('turn');
  const own = records.filter(({ chat }) => findOriginal(registry, chat) === findOriginal(registry, id));
  return { own, others: records.filter((record) => !own.includes(record)) };
}
