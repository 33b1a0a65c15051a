import type { Chat, Entry, Event, Head, Message, Tracks, Turn } from './chat.js';
import { isTyped, joinEvents, listEvents, listReplies, listSteps, splitAtPrompts } from './chat-events.js';
import { completeTurns, lineUp } from './chat-line-up.js';
import { hashWords, isDistinctive, listDroppedEvents, readable, readTitle } from './chat-reading.js';
import { readGapKey } from './chat-withheld.js';
import { parseRow, USER, type Row } from './cursor-row.js';
import { formatLine, parseTranscript } from './cursor-transcript.js';
import { listAncestry } from './gate.js';
import { digest } from './hash.js';
import { asString, dig, type JsonObject } from './json.js';
import { addToCount, addToList } from './maps.js';
import { rowId } from './merge-entries.js';
import type { Registry, TurnRecord } from './registry.js';
import { squeeze } from './text.js';

// A forgotten turn is known by its record wherever it turns up again, and a gap takes its place. See docs/archive-format.md.

const REPLY_START = 60;
/** Stands for the prompt before a dropped turn, which is no longer known. */
const NO_PLACE = '0'.repeat(12);

/** A turn as people count them: a typed prompt with all that follows it, Cursor's own turns included. */
interface HashedTurn {
  parts: Tracks[];
  row?: string;
  prompt: string;
  before?: string;
  /** Counts, from 1, the turns with this prompt after that one. A gap keeps its prompt, so all versions count alike. */
  copy: number;
  /** How its first reply starts, in each store. */
  replies: string[];
  isDistinctive: boolean;
  isGap: boolean;
}

const hashReply = (reply: string): string =>
  hashWords(squeeze(readable(reply.split('\n', 1)[0]!)).slice(0, REPLY_START));

const readPrompt = ({ rows, lines }: Tracks): Message | undefined =>
  [rows[0], lines[0]].map((entry) => entry?.events[0]).find(isTyped);

function hashTurns(turns: Tracks[]): HashedTurn[] {
  const groups: Tracks[][] = [];
  for (const [index, turn] of turns.entries()) {
    // What comes before the first prompt belongs to the first turn.
    if (index === 0 || (readPrompt(turn) && groups.at(-1)!.some(readPrompt))) groups.push([]);
    groups.at(-1)!.push(turn);
  }
  let before: string | undefined;
  const copies = new Map<string, number>();
  return groups.map((parts) => {
    const first = parts.find(readPrompt) ?? parts[0]!;
    const text = readPrompt(first)?.text ?? '';
    const replies = [first.rows, first.lines].flatMap((entries) => listReplies(entries).slice(0, 1));
    const prompt = readGapKey(first) ?? hashWords(text);
    addToCount(copies, prompt + before);
    const hashed = {
      parts,
      row: rowId(first.rows[0]) && hashWords(first.rows[0]!.id),
      prompt,
      before,
      copy: copies.get(prompt + before)!,
      replies: [...new Set(replies.map(hashReply))],
      isDistinctive: isDistinctive(text),
      isGap: readGapKey(first) !== undefined,
    };
    before = prompt;
    return hashed;
  });
}

/**
 * Dropped messages are in one list, which may hold a turn twice: once from each store. An edit that repeats the prompt
 * drops only the replies. An earlier CAM did not mark where those begin, so they are also split off at `firstReplies`.
 */
function splitDropped(dropped: Entry[], firstReplies = new Set<string>()): HashedTurn[] {
  return (['rows', 'lines'] as const).flatMap((track) => {
    const runs: Entry[][] = [];
    for (const entry of dropped.filter(({ store }) => (store === 'transcript') === (track === 'lines'))) {
      if (entry.startsTurn || entry.withoutPrompt || runs.length === 0) runs.push([]);
      const run = runs.at(-1)!;
      const [reply] = listReplies([entry]);
      if (reply !== undefined && firstReplies.has(hashReply(reply))) {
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
    return lists.flatMap(hashTurns);
  });
}

const endsTurn = (entry: Entry): boolean =>
  listReplies([entry]).length > 0 || readGapKey({ rows: [entry], lines: [] }) !== undefined;

const listEntriesOf = ({ parts }: HashedTurn): Entry[] =>
  parts.flatMap(({ rows, lines }) => [...rows, ...lines]);
const haveSameReply = (a: string[], b: string[]): boolean => a.some((reply) => b.includes(reply));

const listRecordedReplies = ({ replies }: TurnRecord): string[] => replies?.split(' ') ?? [];

const describePlace = ({
  prompt,
  before,
  copy = 1,
}: Pick<TurnRecord, 'prompt' | 'before' | 'copy'>): string => `${prompt} ${before} ${copy}`;

function groupByPrompt<T extends { prompt: string }>(items: T[]): (prompt: string) => T[] {
  const groups = new Map<string, T[]>();
  for (const item of items) addToList(groups, item.prompt, item);
  return (prompt) => groups.get(prompt) ?? [];
}

/** Either may be from before the reply came. */
function mayHaveSameReply(turn: HashedTurn, record: TurnRecord): boolean {
  const replies = listRecordedReplies(record);
  return replies.length === 0 || turn.replies.length === 0 || haveSameReply(turn.replies, replies);
}

/** For a turn with the record's prompt that has moved, as in a compaction, or whose reply another store words differently. */
function resembles(turn: HashedTurn, record: TurnRecord): boolean {
  const replies = listRecordedReplies(record);
  const isDropped = record.before === NO_PLACE;
  const isInPlace = !isDropped && (turn.before === undefined || turn.before === record.before);
  if (haveSameReply(turn.replies, replies)) {
    return turn.isDistinctive || isInPlace || isDropped || record.before === undefined;
  }
  return isInPlace && (turn.isDistinctive || (replies.length === 0 && turn.before === undefined));
}

/** One turn at most for each record. `kept` are archived turns that were not forgotten, and must not be taken for one. */
function findTurns(turns: HashedTurn[], records: TurnRecord[], kept: HashedTurn[]): Set<HashedTurn> {
  const listAnswers = ({ prompt, replies }: HashedTurn): string[] => replies.map((reply) => prompt + reply);
  const keptRows = new Set<string | undefined>(kept.flatMap(({ row }) => row ?? []));
  const keptAnswers = new Set(kept.flatMap(listAnswers));
  const byRow = new Map(turns.toReversed().map((turn) => [turn.row, turn]));
  const byPlace = new Map(turns.map((turn) => [describePlace(turn), turn]));
  const findExact = (record: TurnRecord): HashedTurn | undefined => {
    const named = record.row === undefined ? undefined : byRow.get(record.row);
    const turn = byPlace.get(describePlace(record));
    if (!turn || turn.isGap || keptRows.has(turn.row) || !mayHaveSameReply(turn, record)) return named;
    // An import can put the gap in the database while the transcript keeps the turn, which then stands before it.
    const isCopy = named?.isGap && turn.row === undefined && turns.indexOf(turn) < turns.indexOf(named);
    return !named || isCopy ? turn : named;
  };
  const exact = records.map(findExact);
  const found = new Set(exact.flatMap((turn) => turn ?? []));
  const unplaced = records.filter((_, index) => !exact[index]);

  const others = turns.filter((turn) => !found.has(turn));
  const isKept = (turn: HashedTurn): boolean =>
    keptRows.has(turn.row) || listAnswers(turn).some((answer) => keptAnswers.has(answer));
  const listUnplaced = groupByPrompt(unplaced);
  const listGaps = groupByPrompt(others.filter(({ isGap }) => isGap));
  const listCandidates = groupByPrompt(others.filter((turn) => !turn.isGap && !isKept(turn)));
  for (const record of unplaced) {
    // A gap does not say which "continue" it was. With one for each record, none is left to look for.
    if (listGaps(record.prompt).length >= listUnplaced(record.prompt).length) continue;
    const turn = listCandidates(record.prompt).find((one) => !found.has(one) && resembles(one, record));
    if (turn) found.add(turn);
  }
  return found;
}

/** Dropped turns have no order to go by. Gives the very same list if none of them is forgotten. */
function applyGapsToDropped(
  dropped: Entry[],
  live: HashedTurn[],
  own: TurnRecord[],
  isNamed: (turn: HashedTurn) => boolean,
): Entry[] {
  if (dropped.length === 0) return dropped;
  const hasWordsOf = (turn: HashedTurn, record: TurnRecord): boolean =>
    // After an edit that repeats the prompt, only the replies are dropped.
    (turn.prompt === record.prompt || !turn.parts.some(readPrompt)) &&
    (turn.isDistinctive ||
      haveSameReply(turn.replies, listRecordedReplies(record)) ||
      (turn.prompt === record.prompt && turn.replies.length === 0 && record.replies === undefined));
  const replacements = new Map<Entry, Entry[]>();
  // Replies are dropped by themselves only where another turn has taken over their prompt.
  const [listTurns, listRecords] = [groupByPrompt([...live, ...splitDropped(dropped)]), groupByPrompt(own)];
  const repeated = own.filter(
    ({ prompt }) =>
      listTurns(prompt).length < listRecords(prompt).length || listTurns(prompt).some(({ isGap }) => !isGap),
  );
  for (const turn of splitDropped(dropped, new Set(repeated.flatMap(listRecordedReplies)))) {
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

function makeGap({ parts, prompt }: HashedTurn): Tracks {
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

/** A gap that the transcript has only now got may be one that the database had already, so the two are lined up again. */
function lineUpGaps(turns: Tracks[]): Pick<Chat, 'turns' | 'dropped'> {
  const hasGapWithout = (track: keyof Tracks): boolean =>
    turns.some((turn) => turn[track].length === 0 && readGapKey(turn));
  const list = (track: keyof Tracks): Entry[] => turns.flatMap((turn) => turn[track]);
  return hasGapWithout('rows') && hasGapWithout('lines')
    ? lineUp(list('lines'), list('rows'))
    : { turns: completeTurns(turns), dropped: [] };
}

const hasTodos = (turn: HashedTurn): boolean =>
  listSteps(joinEvents(listEntriesOf(turn))).some(({ call }) => call.todos ?? call.plan);

interface Gaps {
  /** The records of this chat, its original and its forks. */
  own: TurnRecord[];
  /** Those of other chats, which reach Cursor's duplicates by the ids that they share. */
  others: TurnRecord[];
  /** The archived chat, if it has its gaps already. */
  archived?: Chat;
}

/** The chat with a gap for each forgotten turn, or the very same chat. `replaced` gets the lines that each gap stands for. */
export function applyGaps(chat: Chat, gaps: Gaps, replaced?: Map<Entry, Entry[]>): Chat {
  const { others, archived } = gaps;
  if (gaps.own.length + others.length === 0) return chat;
  const turns = hashTurns(chat.turns);
  const held = hashTurns(archived?.turns ?? []);
  const kept = held.filter(({ isGap }) => !isGap);
  // Another chat's record that has made a gap here is this chat's too, since a transcript has no ids to go by.
  const gapRows = new Set(
    [...held, ...splitDropped(archived?.dropped ?? [])].flatMap(({ isGap, row }) => (isGap && row) || []),
  );
  const own = [...gaps.own, ...others.filter(({ row = '' }) => gapRows.has(row))];
  const rows = new Set([...own, ...others].flatMap(({ row }) => row ?? []));
  const isNamed = ({ row }: HashedTurn): boolean => row !== undefined && rows.has(row);
  const found = findTurns(turns, own, kept);
  // In Cursor, an imported gap can get a reply like any prompt.
  const forgotten = new Set(
    turns.filter((turn) =>
      turn.isGap
        ? listEntriesOf(turn).length > 2 || turn.replies.length > 0
        : found.has(turn) || isNamed(turn),
    ),
  );
  const dropped = applyGapsToDropped(
    chat.dropped,
    turns.map((turn) => (forgotten.has(turn) ? { ...turn, isGap: true } : turn)),
    own,
    isNamed,
  );
  const { head } = chat;
  const losesName =
    head?.name !== undefined &&
    own.some(({ title, prompt }) => [title, prompt].includes(hashWords(head.name!)));
  if (forgotten.size === 0 && dropped === chat.dropped && !losesName) return chat;

  const withGaps = turns.flatMap((turn) => {
    if (!forgotten.has(turn)) return turn.parts;
    const gap = makeGap(turn);
    replaced?.set(
      gap.lines[0]!,
      turn.parts.flatMap(({ lines }) => lines),
    );
    return gap;
  });
  const lined = lineUpGaps(withGaps);
  const lastWithTodos = turns.findLast(hasTodos);
  const losesTodos = lastWithTodos !== undefined && forgotten.has(lastWithTodos);
  return {
    head: head && {
      ...head,
      name: losesName ? undefined : head.name,
      ...(losesTodos && { todos: [], source: { ...(head.source as JsonObject), todos: [] } }),
    },
    turns: lined.turns,
    dropped: [...dropped, ...lined.dropped],
  };
}

/** What a record says of a turn, and the subagents that the turn started by name. */
interface ForgottenTurn {
  fields: Omit<TurnRecord, 'kind' | 'id' | 'rev' | 'chat' | 'original' | 'by'>;
  subagents: string[];
}

function toRecord(turn: HashedTurn, name: string | undefined): ForgottenTurn {
  const events = joinEvents(listEntriesOf(turn));
  const tasks = listSteps(events)
    .filter(({ call }) => call.tool === 'task')
    .map(({ call }) => call);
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
    copy: turn.copy > 1 ? turn.copy : undefined,
    title: isNamedAfter ? hashWords(name) : undefined,
    tasks: join(tasks.flatMap(({ input }) => asString(dig(input, 'prompt')) ?? []).map(hashWords)),
  };
  return {
    fields,
    subagents: tasks.flatMap(({ subagent }) => subagent ?? []),
  };
}

function selectEvents(events: Event[], turnNumbers: number[]): Set<Event | undefined> {
  const turns = splitAtPrompts(events);
  return new Set(turnNumbers.flatMap((number) => turns[number - 1]!));
}

function hasEventIn(turn: HashedTurn, events: Set<Event | undefined>): boolean {
  return joinEvents(listEntriesOf(turn)).some((event) => events.has(event));
}

/** For the turns of these numbers, from 1, as `cam show` counts them. One that is a gap already has its record. */
export function describeForgottenTurns(chat: Chat, numbers: number[]): ForgottenTurn[] {
  // A prompt that the transcript has twice is shown once, so turns are found by their events and not by counting.
  const chosen = selectEvents(listEvents(chat), numbers);
  const isChosen = (turn: HashedTurn): boolean =>
    turn.parts.some((part) => chosen.has((part as Turn).prompt)) || hasEventIn(turn, chosen);
  // An import gives a chat without a name its title for one.
  const name = chat.head?.name ?? readTitle(chat);
  return hashTurns(chat.turns)
    .filter((turn) => !turn.isGap && isChosen(turn))
    .map((turn) => toRecord(turn, name));
}

/** The same for turns that an edit or a compaction dropped, as `cam show --dropped` counts them. */
export function describeDroppedTurns(chat: Chat, numbers: number[]): ForgottenTurn[] {
  const chosen = selectEvents(listDroppedEvents(chat), numbers);
  return splitDropped(chat.dropped)
    .filter((turn) => !turn.isGap && hasEventIn(turn, chosen))
    .map((turn) => toRecord({ ...turn, before: NO_PLACE, copy: 1 }, chat.head?.name));
}

/** A chat, the one that it is a fork of, and so on. A forgotten fork still links those around it. */
export function listOriginals(registry: Registry, id: string): string[] {
  return listAncestry(id, (one) => ({
    forkOf: (registry.get('chat', one) ?? registry.get('forgotten', one))?.fork_of,
  }));
}

export function findOriginal(registry: Registry, id: string): string {
  return listOriginals(registry, id).at(-1)!;
}

/** A fork's record names its original too, since another branch may have that but not the fork. */
export function recordForgottenTurn(
  registry: Registry,
  chat: string,
  { fields }: ForgottenTurn,
  by: string,
): void {
  const original = findOriginal(registry, chat);
  const id = digest(original, fields).slice(0, 16);
  registry.set('turn', id, { ...fields, chat, original: original === chat ? undefined : original, by });
}

/** The originals that a record holds for, each with its forks. */
export function listConcerned(registry: Registry, { chat, original = chat }: TurnRecord): string[] {
  return [findOriginal(registry, chat), findOriginal(registry, original)];
}

/** The records for one chat of an archive. */
export function listGapRecords(registry: Registry, id: string): Pick<Gaps, 'own' | 'others'> {
  const original = findOriginal(registry, id);
  const [own, others]: [TurnRecord[], TurnRecord[]] = [[], []];
  for (const record of registry.all('turn')) {
    (listConcerned(registry, record).includes(original) ? own : others).push(record);
  }
  return { own, others };
}
