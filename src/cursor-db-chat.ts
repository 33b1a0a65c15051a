import { isDeepStrictEqual } from 'node:util';
import {
  KEYS,
  limitRowSizes,
  parseObject,
  readContents,
  rowsUnder,
  scanUnder,
  valueAt,
} from './cursor-db.js';
import { withBuiltPlans } from './cursor-plan.js';
import { readEditorText } from './cursor-prompt.js';
import {
  ASSISTANT,
  readRowTime,
  shareBlankFields,
  USER,
  type Row,
  type Start,
  type StoredChat,
} from './cursor-row.js';
import { filterChat, filterRows } from './cursor-row-filter.js';
import { digest, sha256 } from './hash.js';
import {
  asNumber,
  asObject,
  asObjects,
  asString,
  dig,
  firstString,
  parseJson,
  unwrapJson,
  type JsonObject,
} from './json.js';
import { LIMITS } from './limits.js';
import { decodeText, type Query, type SqliteReader } from './sqlite-reader.js';
import { compareText } from './text.js';

/** A chat's rows as of one commit. The messages are parsed later, to keep the read short. */
interface ChatRows {
  head: JsonObject | undefined;
  hasHead: boolean;
  order: JsonObject[];
  bubbles: Map<string, string | undefined>;
}

const NO_ROWS: ChatRows = { head: undefined, hasHead: false, order: [], bubbles: new Map() };

type Chunks = Map<number, string | undefined>;

/** Changes whenever a chat does. `lastUpdatedAt` lags, but a rewritten row gets a new rowid. */
export function fingerprintChat(query: Query, composerId: string): string {
  const totals = 'count(*), total(rowid), max(rowid), total(octet_length(value))';
  const rows = [KEYS.bubbles(composerId), KEYS.orderChunks(composerId)].map((prefix) =>
    [...scanUnder(query, totals, prefix)].join(),
  );
  return sha256(`${rows.join()}${valueAt(query, KEYS.chat(composerId))}`).slice(0, 32);
}

function valuesUnder(query: Query, prefix: string): [string, string | undefined][] {
  // These rows are JSON, which has no NUL byte to cut a text short, and sql.js copies text far faster than bytes.
  const columns = `key, octet_length(value), iif(octet_length(value) > ${LIMITS.line}, NULL, CAST(value AS TEXT))`;
  const checkRow = limitRowSizes();
  return Array.from(rowsUnder(query, columns, prefix), ([key, size, value]) => {
    checkRow(Number(size));
    return [String(key).slice(prefix.length), decodeText(value)];
  });
}

function readChunks(query: Query, composerId: string): Chunks {
  return new Map(
    valuesUnder(query, KEYS.orderChunks(composerId)).map(([number, text]) => [Number(number), text]),
  );
}

function readRows(query: Query, composerId: string): ChatRows {
  const text = valueAt(query, KEYS.chat(composerId));
  const head = parseObject(text);
  const order = assembleOrder(head ?? {}, readChunks(query, composerId)) ?? [];
  const bubbles = new Map(order.length > BATCH ? [] : valuesUnder(query, KEYS.bubbles(composerId)));
  return { head, hasHead: Boolean(text), order, bubbles };
}

/** The order list, inline or from its chunks. Undefined if a chunk is gone. */
function assembleOrder(head: JsonObject, chunks: Chunks): JsonObject[] | undefined {
  const inline = asObjects(head.fullConversationHeadersOnly);
  if (inline.length > 0) return inline;
  const count = asNumber(dig(head, 'headerLog', 'chunkCount')) ?? 0;
  if (count > chunks.size) return undefined;
  const lists = Array.from({ length: count }, (_, number) => parseJson(chunks.get(number) ?? ''));
  return lists.every(Array.isArray) ? lists.flatMap(asObjects) : undefined;
}

export function readOrder(query: Query, composerId: string): JsonObject[] {
  const head = parseObject(valueAt(query, KEYS.chat(composerId))) ?? {};
  return assembleOrder(head, readChunks(query, composerId)) ?? [];
}

/** Messages kept inside the chat's own record, with their tool calls in a map beside them. */
function inlineMessages(head: JsonObject): JsonObject[] {
  const tools = asObjects(head.capabilities).find(({ type }) => type === 15);
  const calls = asObject(unwrapJson(dig(tools, 'data', 'bubbleDataMap')));
  const messages = asObjects(head.conversation).concat(
    asObjects(Object.values(asObject(head.conversationMap) ?? {}).map((value) => value ?? null)),
  );
  return messages.map((record) => {
    const call = calls?.[asString(record.bubbleId) ?? ''];
    return call && !record.toolFormerData ? { ...record, toolFormerData: call } : record;
  });
}

function bubbleFrom(id: string, text: string | undefined, order: JsonObject): Row {
  const record = parseObject(text);
  if (record) {
    return { record: Object.assign(record, { bubbleId: id, type: record.type ?? order.type }), order };
  }
  return {
    record: { bubbleId: id, type: order.type },
    order,
    lost: text ? 'its row is not valid JSON' : 'its row is missing or empty',
  };
}

/** Messages with no time keep their place after those that have one. */
function byTime(bubbles: Row[]): Row[] {
  const timed = bubbles.map((bubble) => ({
    bubble,
    key: `${readRowTime(bubble) ?? '~'}${bubble.record.type === USER ? 0 : 1}`,
  }));
  return timed.sort((a, b) => compareText(a.key, b.key)).map(({ bubble }) => bubble);
}

/** For a chat with no order list. */
function listUnordered(
  { head, hasHead, bubbles }: ChatRows,
  inline: JsonObject[],
): Pick<StoredChat, 'rows' | 'recovered'> {
  if (inline.length > 0) return { recovered: false, rows: inline.map((record) => ({ record })) };
  const unlisted = [...bubbles].filter(([, text]) => text).map(([id, text]) => bubbleFrom(id, text, {}));
  if (unlisted.length > 0) return { recovered: true, rows: byTime(unlisted) };
  return {
    recovered: false,
    rows: hasHead && !head ? [{ record: {}, lost: "the chat's row is not valid JSON" }] : [],
  };
}

/** The chat's own record, with what only its entry in a list says. */
function completeHead(head: JsonObject | undefined, listed: JsonObject): JsonObject {
  if (!head) return listed;
  return { ...head, name: asString(head.name) ?? listed.name, createdAt: head.createdAt ?? listed.createdAt };
}

/** `listed` is the chat's entry in a list. The oldest chats have nothing else, and no database. */
export function readDatabaseChat(
  database: SqliteReader | undefined,
  composerId: string,
  listed: JsonObject,
  known?: Start,
): StoredChat {
  return withBuiltPlans(readFilteredChat(database, composerId, listed, known));
}

function readFilteredChat(
  database: SqliteReader | undefined,
  composerId: string,
  listed: JsonObject,
  known?: Start,
): StoredChat {
  const rows = database?.read((query) => readRows(query, composerId)) ?? NO_ROWS;
  const { order } = rows;
  const head = completeHead(rows.head, listed);
  const chat = { store: 'database', head: { ...head, composerId }, recovered: false } as const;
  const filter = (messages: Pick<StoredChat, 'rows'> & Partial<StoredChat>): StoredChat =>
    database
      ? database.read((query) => filterChat({ ...chat, ...messages }, readContents(query)))
      : filterChat({ ...chat, ...messages }, () => []);
  const own = inlineMessages(head);
  const inline = own.length > 0 ? own : inlineMessages(listed);
  if (!database || order.length === 0) return filter(listUnordered(rows, inline));

  const inlineById = new Map(inline.map((record) => [record.bubbleId, JSON.stringify(record)]));
  const toRow = (entry: JsonObject, text: string | undefined): Row =>
    bubbleFrom(readBubbleId(entry), text ?? inlineById.get(readBubbleId(entry)), entry);
  if (order.length <= BATCH) {
    const bubbles = order.map((entry) => toRow(entry, rows.bubbles.get(readBubbleId(entry))));
    return filter({ isListed: true, rows: bubbles });
  }
  const long = readLongChat(database, { composerId, order, known, toRow });
  return isTorn(database, composerId, order, long.rows)
    ? readFilteredChat(database, composerId, listed, known)
    : { ...filter({ isListed: true, rows: [] }), ...long };
}

/** Whether an edit in Cursor removed rows between two batches of a long chat. */
function isTorn(database: SqliteReader, composerId: string, order: JsonObject[], rows: Row[]): boolean {
  if (!rows.some(({ lost }) => lost)) return false;
  const now = database.read((query) => readOrder(query, composerId));
  return !isDeepStrictEqual(order, now);
}

export interface DatabaseRequest {
  composerId: string;
  listed: JsonObject;
}

export interface DatabaseSnapshot {
  fingerprint: string;
  /** The commit that the fingerprint is of. */
  stamp?: string;
  stored: StoredChat;
}

/** A chat with its fingerprint. That comes first, or a change between the two would be missed. */
export function takeSnapshot(
  database: SqliteReader,
  { composerId, listed }: DatabaseRequest,
): DatabaseSnapshot {
  const fingerprint = database.read((query) => fingerprintChat(query, composerId));
  return { fingerprint, stamp: database.stamp, stored: readDatabaseChat(database, composerId, listed) };
}

/** One of the chat tabs that came before composers, as a list entry with its messages inline. */
export function tabAsListEntry(tab: JsonObject): JsonObject {
  const conversation = asObjects(tab.bubbles).map((bubble, index) => ({
    bubbleId: asString(bubble.id) ?? String(index),
    type: bubble.type === 'user' ? USER : ASSISTANT,
    text:
      firstString(bubble, ['text', 'rawText']) ??
      asString(dig(bubble, 'delegate', 'a')) ??
      readEditorText(asString(bubble.initText)),
    modelInfo: { modelName: bubble.modelType },
    context: { selections: bubble.selections },
  }));
  return { name: tab.chatTitle, createdAt: tab.lastSendTime, lastUpdatedAt: tab.lastSendTime, conversation };
}

// A long chat is read in batches, since its rows are many times the size of what is kept of them.

const BATCH = 400;
/** Cursor still works on a chat's last rows, and may save their files' contents later. */
const UNSETTLED = 200;

interface LongChat {
  composerId: string;
  order: JsonObject[];
  known?: Start;
  toRow: (entry: JsonObject, text: string | undefined) => Row;
}

const readBubbleId = (entry: JsonObject): string => asString(entry.bubbleId) ?? '';

/** A row that Cursor rewrites gets a new rowid. */
function readVersions(query: Query, prefix: string): Map<string, string> {
  const checkRow = limitRowSizes();
  return new Map(
    Array.from(scanUnder(query, 'key, rowid, octet_length(value)', prefix), ([key, rowid, size]) => {
      checkRow(Number(size));
      return [String(key).slice(prefix.length), `${Number(rowid)} ${Number(size)}`];
    }),
  );
}

function readValue(query: Query, key: string): string | undefined {
  const [row] = query('SELECT CAST(value AS TEXT) FROM cursorDiskKV WHERE key = ?', key);
  return decodeText(row?.[0]);
}

function readLongChat(
  database: SqliteReader,
  { composerId, order, known, toRow }: LongChat,
): Pick<StoredChat, 'rows' | 'blank' | 'start' | 'skipped'> {
  const prefix = KEYS.bubbles(composerId);
  const versions = database.read((query) => readVersions(query, prefix));
  const listed = order.map((entry) => versions.get(readBubbleId(entry)));
  const describeStart = (length: number): Start => ({
    length,
    digest: digest(order.slice(0, length), listed.slice(0, length)),
  });
  const isKnown = known && known.length < order.length && known.digest === describeStart(known.length).digest;
  const first = isKnown ? known.length : 0;

  const rows: Row[] = [];
  for (let from = first; from < order.length; from += BATCH) {
    const entries = order.slice(from, from + BATCH);
    const texts = database.read((query) =>
      entries.map((entry) => readValue(query, prefix + readBubbleId(entry))),
    );
    const whole = entries.map((entry, index) => toRow(entry, texts[index]));
    const batch = database.read((query) => filterRows(whole, readContents(query)));
    for (const { record, order, lost } of batch.rows) rows.push({ record, order, lost, blank: batch.blank });
  }
  return {
    ...shareBlankFields(rows),
    start: describeStart(order.length - UNSETTLED),
    skipped: order.slice(0, first).map(readBubbleId),
  };
}
