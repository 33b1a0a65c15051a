import type { Chat, Entry, Event, Head, Message, Turn } from './chat.js';
import { isTyped, joinEvents, listEvents, listReplies, listSteps, splitAtPrompts } from './chat-events.js';
import { completeTurns } from './chat-line-up.js';
import { readable } from './chat-reading.js';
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

export function hashWords(text: string): string {
  return digest(squeeze(readable(text))).slice(0, 12);
}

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
    const replies = [first.rows, first.lines].flatMap(
      (entries) => listReplies(entries)[0]?.split('\n', 1)[0] ?? [],
    );
    const described = {
      parts,
      row: rowId(first.rows[0]) && hashWords(first.rows[0]!.id),
      prompt: readGapKey(first) ?? hashWords(text),
      before,
      replies: [
        ...new Set(replies.map((reply) => hashWords(squeeze(readable(reply)).slice(0, REPLY_START)))),
      ],
      isDistinctive: text.length >= DISTINCTIVE_LENGTH,
      isGap: readGapKey(first) !== undefined,
    };
    before = described.prompt;
    return described;
  });
}

/** Dropped messages are in one list, which may hold a turn twice: once from each store. */
function splitDropped(dropped: Entry[]): Described[] {
  return (['rows', 'lines'] as const).flatMap((track) => {
    const turns: Tracks[] = [];
    for (const entry of dropped.filter(({ store }) => (store === 'transcript') === (track === 'lines'))) {
      if (entry.startsTurn || turns.length === 0) turns.push({ rows: [], lines: [] });
      turns.at(-1)![track].push(entry);
    }
    return describeTurns(turns);
  });
}

const listEntriesOf = ({ parts }: Described): Entry[] =>
  parts.flatMap(({ rows, lines }) => [...rows, ...lines]);
const sharesReply = (a: string[], b: string[]): boolean => a.some((reply) => b.includes(reply));

/** Turns that no record could tell apart by their words. */
function listEqual(
  turns: Described[],
  { prompt, before, replies }: Pick<Described, 'prompt' | 'before' | 'replies'>,
): Described[] {
  const agrees = (turn: Described): boolean =>
    turn.isGap || sharesReply(turn.replies, replies) || turn.replies.length + replies.length === 0;
  return turns.filter((turn) => turn.prompt === prompt && turn.before === before && agrees(turn));
}

/** `kept` are the archived turns that were not forgotten, which a looser fit must never take for this one. */
function findTurn(turns: Described[], record: TurnRecord, kept: Described[]): Described | undefined {
  const byId = turns.find(({ row }) => row !== undefined && row === record.row);
  if (byId) return byId;
  const replies = record.replies?.split(' ') ?? [];
  const equal = listEqual(turns, { prompt: record.prompt, before: record.before, replies });
  const exact = equal[(record.copy ?? 1) - 1];
  const isKeptRow = (turn: Described): boolean =>
    turn.row !== undefined && kept.some(({ row }) => row === turn.row);
  if (exact && !isKeptRow(exact)) return exact;

  // A compaction takes the turn before it, and the stores may word a reply differently.
  const isKept = (turn: Described): boolean =>
    isKeptRow(turn) ||
    kept.some((other) => other.prompt === turn.prompt && sharesReply(other.replies, turn.replies));
  return turns.find((turn) => {
    const isInPlace = turn.before === undefined || turn.before === record.before;
    const isAnswered = sharesReply(turn.replies, replies);
    const fits = turn.isDistinctive ? isInPlace || isAnswered : isInPlace && isAnswered;
    return turn.prompt === record.prompt && (turn.isGap || (fits && !isKept(turn)));
  });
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
    lines: parseTranscript(line),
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
  const found = new Set([
    ...own.flatMap((record) => findTurn(turns, record, kept) ?? []),
    ...turns.filter(isNamed),
  ]);
  const open = new Set(
    [...found].filter((turn) => !turn.isGap || listEntriesOf(turn).length > 2 || turn.replies.length > 0),
  );

  const isForgotten = (turn: Described): boolean =>
    !turn.isGap &&
    (isNamed(turn) ||
      own.some(
        ({ prompt, replies = '' }) =>
          prompt === turn.prompt && (turn.isDistinctive || sharesReply(turn.replies, replies.split(' '))),
      ));
  const gone = new Set(splitDropped(chat.dropped).filter(isForgotten).flatMap(listEntriesOf));
  const { head } = chat;
  const losesName = head?.name !== undefined && own.some(({ title }) => title === hashWords(head.name!));
  if (open.size + gone.size === 0 && !losesName) return chat;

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
    dropped: chat.dropped.filter((entry) => !gone.has(entry)),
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
  return [...new Set(chosen)]
    .filter(({ isGap }) => !isGap)
    .map((turn) => toRecord(turn, turns, chat.head?.name));
}

/** The same for turns that an edit or a compaction dropped, as `cam show --dropped` counts them. */
export function describeDroppedTurns(chat: Chat, prompts: string[]): ForgottenTurn[] {
  const turns = splitDropped(chat.dropped);
  const keys = prompts.map(hashWords);
  return turns
    .filter(({ prompt }) => keys.includes(prompt))
    .map((turn) => toRecord({ ...turn, before: turn.prompt }, [], undefined));
}

/** The records for one chat of an archive. */
export function listGapRecords(registry: Registry, id: string): Pick<Gaps, 'own' | 'others'> {
  const records = registry.all('turn');
  const findOriginal = (chat: string): string =>
    listAncestry(chat, (one) => ({ forkOf: registry.get('chat', one)?.fork_of })).at(-1)!;
  const own = records.filter(({ chat }) => findOriginal(chat) === findOriginal(id));
  return { own, others: records.filter((record) => !own.includes(record)) };
}
