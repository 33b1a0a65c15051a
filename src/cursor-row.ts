import { isDeepStrictEqual } from 'node:util';
import {
  toChatId,
  type Entry,
  type Event,
  type Head,
  type Message,
  type Plan,
  type ToolCall,
} from './chat.js';
import { message } from './chat-events.js';
import { isCursorsOwn } from './cursor-prompt.js';
import { isBlank, NEVER } from './cursor-row-filter.js';
import { answerQuestion, readResult } from './cursor-tool-results.js';
import { describeCall, readTodoList } from './cursor-tools.js';
import { derivedId, digest } from './hash.js';
import {
  asNumber,
  asObject,
  asObjects,
  asString,
  checkNesting,
  dig,
  firstString,
  isEmpty,
  omit,
  type Json,
  type JsonObject,
} from './json.js';
import { lastSegment } from './path-rules.js';
import { isoTime } from './times.js';

/** A message as Cursor's database has it, which Cursor calls a bubble. */
export interface Row {
  record: JsonObject;
  /** Its entry in the chat's order list, where that says more than the id and the type. */
  order?: JsonObject;
  /** Why the row could not be read. The record then has only the id and the type. */
  lost?: string;
  /** The empty fields that were left out of `record`. */
  blank?: JsonObject;
  /** The fields of `blank` that this row did not have at all. */
  lacks?: string[];
}

/** A chat's database rows, less what `cursor-row-filter` leaves out. */
export interface StoredChat {
  store: Head['store'];
  head: JsonObject;
  /** The order list was lost, so the messages are in order of time. */
  recovered: boolean;
  /** Its messages are rows named by an order list, the one form that an import can add to. */
  isListed?: boolean;
  /** The fields that are empty in every message, or in all of a long chat's first. Their records leave them out. */
  blank: JsonObject;
  rows: Row[];
  /** Only in the archive: the transcript's turns that have no rows, counted from 0. */
  transcriptOnly?: number[];

  /** For a long chat, what a later read may skip. */
  start?: Start;
  /** The ids of the rows before `rows`, which this read has skipped. */
  skipped?: string[];
}

/** The start of a long chat, which seldom changes: its length in rows or bytes, and a digest of those. */
export interface Start {
  length: number;
  digest: string;
}

export const USER = 1;
export const ASSISTANT = 2;
/** Starts the id of each row that an import builds. Cursor rewrites rows, and would drop a field of CAM's. */
export const REBUILT_ID = 'ca3b011d';

export function rebuiltId(seed: string, index: number): string {
  return REBUILT_ID + derivedId(seed, index).slice(REBUILT_ID.length);
}

export function wholeRecord({ record, blank = {}, lacks, lost }: Row): JsonObject {
  // Spreading a second object with this many fields is far slower.
  return Object.assign(lost ? {} : lacks ? omit(blank, lacks) : { ...blank }, record);
}

export function readRowTime({ record, order }: Row): string | undefined {
  const timing = asObject(record.timingInfo);
  return (
    isoTime(record.createdAt) ??
    [
      order?.createdAt,
      record.startedAtMs,
      order?.startedAtMs,
      record.completedAtMs,
      timing?.clientStartTime,
      timing?.clientRpcSendTime,
    ]
      .map(isoTime)
      .find(Boolean)
  );
}

function pathOfUri(holder: JsonObject): string | undefined {
  return firstString(asObject(holder.uri), ['fsPath', '_fsPath', 'path']);
}

function readRowAttachments(record: JsonObject): string[] | undefined {
  const context = asObject(record.context);
  const named = asObjects(context?.selectedImages).flatMap((image) => asString(image.path) ?? []);
  const images =
    named.length > 0
      ? named.map(lastSegment)
      : asObjects(record.images).map((image) => asString(image.uuid) ?? 'image');
  const files = [...asObjects(context?.fileSelections), ...asObjects(context?.selections)].flatMap(
    (file) => pathOfUri(file) ?? [],
  );
  const all = [...new Set([...images, ...files])];
  return all.length > 0 ? all : undefined;
}

/** Cursor also stores nameless stubs, which are not calls. */
export function isToolCall(data: JsonObject | undefined): data is JsonObject {
  return data !== undefined && (asString(data.name) !== undefined || Boolean(data.tool));
}

export function readCall(data: JsonObject): ToolCall {
  const { params, rawArgs } = data;
  const [own, raw] = [asObject(params), asObject(rawArgs)];
  const input = own && raw ? { ...raw, ...own } : (own ?? raw ?? (params || rawArgs || {}));
  const number = asNumber(data.tool);
  return describeCall(asString(data.name) ?? `tool ${number}`, input, number, asString(data.diff));
}

function applyPlanChanges(first: Plan, { plan, overview, todos }: JsonObject): Plan {
  return {
    name: first.name,
    overview: asString(overview) ?? first.overview,
    text: asString(plan) ?? first.text,
    todos: todos ? readTodoList(todos) : first.todos,
    built: plan || overview || todos ? 'changed' : 'unchanged',
  };
}

function toolEvents(data: JsonObject, time: string | undefined): Event[] {
  const call = readCall(data);
  const subagent =
    asString(dig(data, 'additionalData', 'subagentComposerId')) ?? asString(dig(data, 'result', 'agentId'));
  call.id = asString(data.toolCallId);
  call.time = time;
  call.subagent = subagent && toChatId(subagent);
  call.questions &&= call.questions.map((question) => answerQuestion(question, data));
  const changes = asObject(data.builtPlan);
  if (call.plan && changes) call.plan = applyPlanChanges(call.plan, changes);
  // The call may have only `merge`, where its result has the whole list.
  const todos = call.todos && readTodoList(dig(data, 'result', 'finalTodos'));
  if (todos?.length) call.todos = { items: todos, merge: false };
  return [call, readResult(call, data)];
}

function readMessage(
  record: JsonObject,
  role: Message['role'],
  text: string,
  time: string | undefined,
): Message {
  const input = asNumber(dig(record, 'tokenCount', 'inputTokens')) ?? 0;
  const output = asNumber(dig(record, 'tokenCount', 'outputTokens')) ?? 0;
  const model = asString(dig(record, 'modelInfo', 'modelName'));
  return {
    type: 'message',
    role,
    text,
    time,
    model,
    tokens: input + output > 0 ? { input, output } : undefined,
  };
}

/** Before tools, a reply's code was kept beside its text. */
function suggestedCode(record: JsonObject, text: string): Event[] {
  return asObjects(record.codeBlocks).flatMap((block) => {
    const [path, contents] = [pathOfUri(block), asString(block.content)];
    return path && contents && !text.includes(contents) ? [describeCall('Edit', { path, contents })] : [];
  });
}

function readRowEvents(row: Row): Event[] {
  const { record, lost } = row;
  if (lost) return [message('lost', lost)];
  const time = readRowTime(row);
  const text = (asString(record.text) ?? '').trimEnd();
  if (record.type === USER) {
    const byCursor = record.isSimulatedMsg === true || isCursorsOwn(text) || undefined;
    const prompt = readMessage(record, 'user', text, time);
    return [Object.assign(prompt, { byCursor, attachments: readRowAttachments(record) })];
  }

  const events: Event[] = [];
  const thinking = asString(dig(record, 'thinking', 'text'));
  const tool = asObject(record.toolFormerData);
  const error = firstString(asObject(record.errorDetails), ['message', 'title']);
  if (thinking) events.push({ type: 'thinking', text: thinking, time });
  if (text) events.push(readMessage(record, 'assistant', text, time));
  events.push(...(isToolCall(tool) ? toolEvents(tool, time) : suggestedCode(record, text)));
  if (error) events.push(message('error', error));
  return events;
}

export function parseRow(row: Row, store: Head['store']): Entry {
  const events = readRowEvents(row);
  const id = asString(row.record.bubbleId) ?? '';
  return {
    // The command-line agent's rows are numbered by CAM, so an edit would hand their ids on.
    id: store === 'database' ? id : digest(events),
    store,
    events,
    startsTurn: row.record.type === USER,
    rebuilt: id.startsWith(REBUILT_ID),
    source: row,
  };
}

function sameBlank(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a) && a.length === 0) return Array.isArray(b) && b.length === 0;
  if (typeof a !== 'object' || !a || typeof b !== 'object' || !b) return a === b;
  return isEmpty(a) ? isEmpty(b) && !Array.isArray(b) : isDeepStrictEqual(a, b);
}

/** Adds the names of those fields that a record has otherwise, or not at all. */
function noteVarying(
  record: JsonObject,
  names: string[],
  values: (Json | undefined)[],
  varying: Set<string>,
): void {
  // Records mostly have their fields in one order, and walking those is far faster than looking each up.
  let next = 0;
  for (const name in record) {
    if (name === names[next] && !sameBlank(values[next++], record[name])) varying.add(name);
  }
  for (; next < names.length; next++) {
    if (!sameBlank(values[next], record[names[next]!])) varying.add(names[next]!);
  }
}

/** The fields that are empty, in the same way, in every message. That is most of a message's hundred. */
export function findBlankFields(records: JsonObject[]): JsonObject {
  checkNesting(records[0]);
  const blank = Object.entries(records[0] ?? {}).filter(([key, value]) => isBlank(value) && !NEVER.test(key));
  const names = blank.map(([name]) => name);
  const values = blank.map(([, value]) => value);
  const varying = new Set<string>();
  for (const record of records) noteVarying(record, names, values, varying);
  return Object.fromEntries(blank.filter(([name]) => !varying.has(name)));
}

/** Only this many rows decide which fields are left out, so that a new turn never rewrites a long chat's earlier rows. */
const DECIDING_ROWS = 400;

/** Gives the function that turns a row which leaves out the fields of `own` into one which leaves out those of `shared`. */
function changeBlank(own: JsonObject, shared: JsonObject): (row: Row) => Row {
  const keep = ({ record, order, lacks }: Row): Row => ({ record, order, lacks });
  if (own === shared) return keep;
  const extra = Object.entries(own).filter(([name, value]) => !sameBlank(value, shared[name]));
  const added = Object.keys(shared).filter((name) => !Object.hasOwn(own, name));
  if (extra.length + added.length === 0) return keep;
  return ({ record, order, lacks: lacked = [] }) => {
    const fields = { ...Object.fromEntries(extra.filter(([name]) => !lacked.includes(name))), ...record };
    const lacks = Object.keys(shared).filter(
      (name) => lacked.includes(name) || !(Object.hasOwn(own, name) || Object.hasOwn(record, name)),
    );
    const repeated = added.filter((name) => sameBlank(shared[name], record[name]));
    return {
      record: repeated.length > 0 ? omit(fields, repeated) : fields,
      order,
      lacks: lacks.length > 0 ? lacks : undefined,
    };
  };
}

/** For rows that were filtered apart, and so may have left out different empty fields. */
export function shareBlankFields(rows: Row[]): Pick<StoredChat, 'blank' | 'rows'> {
  const listBlanks = (some: Row[]): Row['blank'][] => [
    ...new Set(some.filter(({ lost }) => !lost).map(({ blank }) => blank)),
  ];
  const deciding = listBlanks(rows.slice(0, DECIDING_ROWS)).map((own = {}) => own);
  const blank = deciding.length === 1 ? deciding[0]! : findBlankFields(deciding);
  const changes = new Map(listBlanks(rows).map((own) => [own, changeBlank(own ?? {}, blank)]));
  return {
    blank,
    rows: rows.map((row) =>
      row.lost ? { record: row.record, order: row.order, lost: row.lost } : changes.get(row.blank)!(row),
    ),
  };
}
