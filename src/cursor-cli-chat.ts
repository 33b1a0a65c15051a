import * as v from 'valibot';
import { parseObject } from './cursor-db.js';
import { withBuiltPlans } from './cursor-plan.js';
import { parsePrompt } from './cursor-prompt.js';
import { ASSISTANT, rebuiltId, USER, type Row, type StoredChat } from './cursor-row.js';
import { filterChat } from './cursor-row-filter.js';
import {
  ARCHIVE_FIELDS,
  readBlobIds,
  readFields,
  STATE_FIELDS,
  STEP_FIELDS,
  TURN_FIELDS,
} from './cursor-state.js';
import { CamError } from './errors.js';
import { derivedId } from './hash.js';
import { asObjects, asString, checkNesting, dig, parseJson, type Json, type JsonObject } from './json.js';
import { checkSize, LIMITS } from './limits.js';
import { decodeText, listTables, type Query, type SqliteReader } from './sqlite-reader.js';

// What an import notes in a store of the command-line agent, so that CAM can tell its own messages from the agent's.

/** In the `meta` table, where the agent uses only `0`. */
export const NOTE_KEY = 'cam-import';

const ImportNoteSchema = v.object({
  /** A fingerprint of the archived chat. */
  version: v.string(),
  /** The root as written. Any turn gives the store another. */
  root: v.string(),
  /** Ids of the messages that the model was given, which may be cut to fit, and of the same messages whole. */
  memory: v.array(v.string()),
  history: v.array(v.string()),
});
export type ImportNote = v.InferOutput<typeof ImportNoteSchema>;

export function readImportNote(query: Query): ImportNote | undefined {
  const [[stored] = []] = query('SELECT value FROM meta WHERE key = ?', NOTE_KEY);
  const result = v.safeParse(ImportNoteSchema, parseJson(decodeText(stored) ?? ''));
  return result.success ? result.output : undefined;
}

/** Parts a store's messages into the import's and the agent's. The import's are given whole, unless a rewind took some. */
function splitImported(ids: string[], note?: ImportNote): { imported: string[]; own: string[] } {
  if (!note) return { imported: [], own: ids };
  const own: string[] = [];
  let found = 0;
  // The agent may put its preamble before or among them.
  for (const id of ids) {
    if (id === note.memory[found]) found++;
    else own.push(id);
  }
  return { imported: found === note.memory.length ? note.history : note.memory.slice(0, found), own };
}

// The command-line agent keeps each chat in a `store.db` of blobs. They are turned into the editor's
// records here, so that the rest of CAM knows one shape.

function fromHex(text: string | undefined): string | undefined {
  return text && /^[\da-f]+$/i.test(text) ? Buffer.from(text, 'hex').toString() : text;
}

function readMeta(query: Query): JsonObject | undefined {
  const [[stored] = []] = query(`SELECT value FROM meta WHERE key = '0'`);
  const meta = parseObject(fromHex(decodeText(stored)));
  if (stored && !meta) throw new CamError('unreadable', "Its store's description is not valid JSON.");
  return meta;
}

export function readCliParent(store: SqliteReader): string | undefined {
  return asString(dig(store.read(readMeta), 'subagentInfo', 'parentAgentId'));
}

export function readCliRoot(query: Query): string | undefined {
  return asString(readMeta(query)?.latestRootBlobId) || undefined;
}

/** A root may have only its turns, the visible history. They give the words, in the form of the model's messages. */
function readTurns(root: Uint8Array, blob: (id: string) => Uint8Array | undefined): (string | undefined)[] {
  const say = (role: string, part: JsonObject): string => JSON.stringify({ role, content: [part] });
  const follow = (bytes: Uint8Array, field: number, read: (found: Uint8Array) => (string | undefined)[]) =>
    readBlobIds(bytes, field)
      .map(blob)
      .flatMap((found) => (found ? read(found) : undefined));
  const readText = (bytes: Uint8Array): string => decodeText(readFields(bytes, 1)[0]) ?? '';
  const readStep = (step: Uint8Array): string[] => [
    ...readFields(step, STEP_FIELDS.text).map((text) =>
      say('assistant', { type: 'text', text: readText(text) }),
    ),
    ...readFields(step, STEP_FIELDS.thinking).map((text) =>
      say('assistant', { type: 'reasoning', text: readText(text) }),
    ),
    ...readFields(step, STEP_FIELDS.toolCall).map(() =>
      say('assistant', { type: 'tool-call', toolName: 'tool', isOpaque: true }),
    ),
  ];
  return follow(root, STATE_FIELDS.turns, (turn) =>
    readFields(turn, TURN_FIELDS.agent).flatMap((agent) => [
      ...follow(agent, TURN_FIELDS.prompt, (prompt) => [
        say('user', { type: 'text', text: `<user_query>\n${readText(prompt)}\n</user_query>` }),
      ]),
      ...follow(agent, TURN_FIELDS.steps, readStep),
    ]),
  );
}

/** The first `imported` messages are an import's. */
function readStore(
  query: Query,
  rootBlob?: string,
): { meta: JsonObject; messages: (string | undefined)[]; imported?: number } {
  const tables = listTables(query);
  if (!tables.includes('blobs') || !tables.includes('meta')) {
    throw new CamError(
      'newer-format',
      `Its store has a schema that CAM does not know (tables: ${tables.join(', ') || 'none'}).`,
      'Update CAM.',
    );
  }
  let total = 0;
  const blob = (id: string): Uint8Array | undefined => {
    const [[data] = []] = query('SELECT data FROM blobs WHERE id = ?', id);
    const bytes =
      typeof data === 'string'
        ? Buffer.from(data, /^[\da-f]+$/i.test(data) ? 'hex' : 'utf8')
        : (data as Uint8Array | null | undefined);
    checkSize('Its size in the store', (total += bytes?.length ?? 0), LIMITS.chatRows);
    return bytes ?? undefined;
  };
  const meta = readMeta(query) ?? {};
  const rootId = rootBlob ?? asString(meta.latestRootBlobId);
  if (!rootId) return { meta: {}, messages: [] };

  const root = blob(rootId);
  if (!root) return { meta, messages: [undefined] };
  // History from before a compaction comes first. A missing archive is marked as one lost message.
  const summarised = [
    ...new Set(readBlobIds(root, STATE_FIELDS.summaryArchive, STATE_FIELDS.summaryArchives)),
  ].flatMap((id) => {
    const archive = blob(id);
    return archive ? readBlobIds(archive, ARCHIVE_FIELDS.messages) : [id];
  });
  const ids = [...summarised, ...readBlobIds(root, STATE_FIELDS.messages)];
  if (ids.length === 0) return { meta, messages: readTurns(root, blob) };
  const { imported, own } = splitImported(ids, readImportNote(query));
  return {
    meta,
    messages: [...imported, ...own].map((id) => decodeText(blob(id))),
    imported: imported.length,
  };
}

function readContent(content: Json | undefined): JsonObject[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : asObjects(content);
}

function promptRecord(parts: JsonObject[]): JsonObject[] {
  const sent = parts.map((part) => asString(part.text) ?? '').join('\n');
  const attached = parts.flatMap(({ type }) => (type === 'image' || type === 'file' ? type : []));
  const { text, time, byCursor, attachments = text ? [] : attached } = parsePrompt(sent);
  const context =
    attachments.length > 0 ? { fileSelections: attachments.map((path) => ({ uri: { path } })) } : undefined;
  if (byCursor && text) {
    return [{ type: USER, text, createdAt: time, isSimulatedMsg: true }];
  }
  // With nothing of the user's, not even an empty query, it is Cursor's preamble.
  return text || context || /^(?:\[Image\]$|<user_query>\s*<\/user_query>)/m.test(sent)
    ? [{ type: USER, text, createdAt: time, context }]
    : [];
}

function replyRecords(
  part: JsonObject,
  calls: Map<Json | undefined, JsonObject>,
  isError: boolean,
): JsonObject[] {
  switch (part.type) {
    case 'text':
      return [{ type: ASSISTANT, text: part.text }];
    case 'reasoning':
      return [{ type: ASSISTANT, text: '', thinking: { text: part.text } }];
    case 'tool-call': {
      const call = {
        name: part.toolName,
        toolCallId: part.toolCallId,
        status: part.isOpaque ? 'completed' : 'loading',
        params: part.args ?? part.input,
      };
      calls.set(part.toolCallId, call);
      return [{ type: ASSISTANT, text: '', toolFormerData: call }];
    }
    case 'tool-result': {
      const result = part.result ?? dig(part, 'output', 'value') ?? part.output;
      const exitCode = Number(/^Exit code: (\d+)/.exec(asString(result) ?? '')?.[1]);
      const outcome = {
        status: isError || part.isError ? 'error' : 'completed',
        result: exitCode ? { output: result, exitCode } : result,
      };
      Object.assign(calls.get(part.toolCallId) ?? {}, outcome);
      return [];
    }
    default:
      return [];
  }
}

export function readCliChat(
  store: SqliteReader,
  id: string,
  described: JsonObject,
  rootBlob?: string,
): StoredChat {
  const { meta, messages, imported = 0 } = store.read((query) => readStore(query, rootBlob));
  const calls = new Map<Json | undefined, JsonObject>();
  const toRows = (text: string | undefined): Row[] => {
    const stored = parseObject(text);
    if (!stored) return [{ record: {}, lost: text ? 'its blob is not valid JSON' : 'its blob is missing' }];
    checkNesting(stored);
    if (stored.role === 'system' || dig(stored, 'providerOptions', 'cursor', 'isSummary')) return [];
    const parts = readContent(stored.content);
    const modelName = [stored, ...parts]
      .map((holder) => asString(dig(holder, 'providerOptions', 'cursor', 'modelName')))
      .find(Boolean);
    const isError = dig(stored, 'providerOptions', 'cursor', 'highLevelToolCallResult', 'isError') === true;
    const records =
      stored.role === 'user'
        ? promptRecord(parts)
        : parts.flatMap((part) => replyRecords(part, calls, isError));
    return records.map((record) => ({
      record: modelName ? { ...record, modelInfo: { modelName } } : record,
    }));
  };
  const rebuilt = messages.slice(0, imported).flatMap(toRows);
  const rows = rebuilt.concat(messages.slice(imported).flatMap(toRows));
  const head = {
    composerId: id,
    name: described.title ?? (meta.name === 'New Agent' ? undefined : meta.name),
    createdAt: meta.createdAt ?? described.createdAtMs,
    lastUpdatedAt: described.updatedAtMs,
    modelConfig: { modelName: meta.lastUsedModel },
  };
  // An earlier CAM left out a prompt with no words, so in an archive the next row may have its number.
  const seed = ({ type, text }: JsonObject): string => (type === USER && !text ? `${id}:wordless` : id);
  const withIds = rows.map(({ record, lost }, index) => ({
    record: { bubbleId: (index < rebuilt.length ? rebuiltId : derivedId)(seed(record), index), ...record },
    lost,
  }));
  return withBuiltPlans(filterChat({ store: 'cli', recovered: false, head, rows: withIds }, () => []));
}
