import { isDeepStrictEqual } from 'node:util';
import type { Hunk } from './chat.js';
import { diffFiles, formatHunks } from './chat-edits.js';
import { readCall, isToolCall, type Row, type StoredChat } from './cursor-row.js';
import { diffArguments, identifyTool } from './cursor-tools.js';
import {
  asNumber,
  asObject,
  asString,
  checkNesting,
  dig,
  isEmpty,
  listLeaves,
  mapFields,
  asObjects,
  omit,
  parseJson,
  unwrapJson,
  type Json,
  type JsonObject,
} from './json.js';

// Decides what of Cursor's records may enter the archive.

/** Reads the texts of files by their `composer.content.*` keys. */
export type ReadContent = (keys: (string | undefined)[]) => (string | undefined)[];

/** Keys, binary state and pointers to rows that stay behind. Removed at any depth. */
const NEVER =
  /EncryptionKey$|Binary$|^(?:conversationState|richText|signature|(?:after)?[cC]heckpointId|textPreview|repositoryInfo|parsingResult|base64\w*)$/;
/** Where the contents of read and attached files lie, in any record that describes a file. */
const FILE_CONTENTS =
  /^(?:text|rawText|lines|detailedLines|body|code|diff|diffs|chunks|originalModelDiffWrtV0|newModelDiffWrtV0|content|\w*[cC]ontents\w*|\w+Content)$/;
/** What the user and the model said. Everything else in a record is context. */
const SPOKEN = new Set(['text', 'thinking', 'errorDetails', 'todos', 'name', 'subagentInfo']);
/** Rebuilt on import, tied to one machine, or a cut-off copy of text that redaction could miss. */
const LOCAL_TO_CHAT = [
  'fullConversationHeadersOnly',
  'headerLog',
  'conversation',
  'conversationMap',
  'capabilities',
  'workspaceIdentifier',
  'agentLocation',
  'agentLocationHistory',
  'gitWorktree',
  'originalFileStates',
  'codeBlockData',
  'queueItems',
  'text',
  'subtitle',
  'type',
  'latestConversationSummary',
];
const REPLACED_BY_DIFF = /ContentId$|^(?:precomputedDiff|patch|code_edit|edits|(?:old|new)(?:_s|S)tring)$/;
const BASE64 = /^(?:data:[\w/+.-]{1,60};base64,)?[A-Za-z0-9+/]{400}/;

function isBinary(key: string, field: Json): boolean {
  return (
    (key === 'data' || key === 'blob' || key === 'image') &&
    (typeof field === 'string' ? BASE64.test(field) : asObject(field)?.[0] !== undefined)
  );
}

function without(value: Json, ...patterns: RegExp[]): Json {
  return mapFields(value, (key, field) =>
    patterns.some((pattern) => pattern.test(key)) || isBinary(key, field) ? undefined : field,
  );
}

function filterFields(
  record: JsonObject,
  blank: JsonObject = {},
  special?: (key: string, value: Json) => Json | undefined,
): JsonObject {
  const kept: JsonObject = {};
  for (const key in record) {
    const value = record[key]!;
    if (Object.hasOwn(blank, key) || key === '__proto__' || NEVER.test(key)) continue;
    checkNesting(value);
    kept[key] =
      special?.(key, value) ??
      (SPOKEN.has(key) ? without(value, NEVER) : without(value, NEVER, FILE_CONTENTS));
  }
  return kept;
}

/** Empty, or holding only empty lists and objects. */
function isBlank(value: Json | undefined): boolean {
  return (
    value !== undefined && (isEmpty(value) || (typeof value === 'object' && listLeaves(value).length === 0))
  );
}

function sameBlank(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a) && a.length === 0) return Array.isArray(b) && b.length === 0;
  return a === b || isDeepStrictEqual(a, b);
}

/** The fields that are empty, in the same way, in every message. That is most of a message's hundred. */
export function findBlankFields(rows: Row[]): JsonObject {
  const records = rows.filter(({ lost }) => !lost).map(({ record }) => record);
  checkNesting(records[0]);
  const blank = Object.entries(records[0] ?? {}).filter(([key, value]) => isBlank(value) && !NEVER.test(key));
  return Object.fromEntries(
    blank.filter(([key, value]) => records.every((record) => sameBlank(value, record[key]))),
  );
}

/** An edit's outcome, from whichever of three forms the row's era has. */
function findHunks(data: JsonObject, readContent: ReadContent): Hunk[] | undefined {
  const [before, after] = readContent(
    ['beforeContentId', 'afterContentId'].map((side) => asString(dig(data, 'result', side))),
  );
  if (before !== undefined && after !== undefined) return diffFiles(before, after);

  const chunks = asObjects(dig(data, 'result', 'diff', 'chunks')).map((chunk) => ({
    oldStart: asNumber(chunk.oldStart) ?? 0,
    newStart: asNumber(chunk.newStart) ?? 0,
    // These have a space after the mark: `+ added line`.
    lines: (asString(chunk.diffString) ?? '')
      .replace(/^([ +-]) /gm, '$1')
      .trimEnd()
      .split('\n'),
  }));
  if (chunks.length > 0) return chunks;

  const lines = asObjects(dig(data, 'additionalData', 'precomputedDiff', 'lines'));
  const joinAllBut = (other: string): string =>
    lines.map(({ type, content }) => (type === other ? '' : `${asString(content) ?? ''}\n`)).join('');
  if (lines.length > 0) return diffFiles(joinAllBut('added'), joinAllBut('removed'));
  const isNewFile = dig(data, 'result', 'beforeContentId') === undefined;
  return after !== undefined && isNewFile ? diffFiles('', after) : undefined;
}

/** A patch is a call's only argument, and is then stored as a JSON string. */
function openArguments(stored: Json | undefined): Json | undefined {
  return typeof stored === 'string' && stored.startsWith('"*** ')
    ? (parseJson(stored) ?? stored)
    : unwrapJson(stored);
}

/** Opens the JSON inside strings, turns an edit into a diff, and drops what a read returned. */
function filterTool(stored: JsonObject, readContent: ReadContent): JsonObject {
  const { params, rawArgs, result, error, additionalData, ...rest } = stored;
  // What a read returned is the bulk of a chat, and is not even parsed.
  const isPlainRead =
    rest.status !== 'error' && identifyTool(asString(rest.name) ?? '', asNumber(rest.tool)) === 'read';
  const payload: JsonObject = {
    params: openArguments(params),
    rawArgs: openArguments(rawArgs),
    result: isPlainRead ? result && {} : unwrapJson(result),
    error: unwrapJson(error),
    additionalData,
  };
  const data = { ...(without(rest, NEVER) as JsonObject), ...payload };
  checkNesting(payload);
  if (!isToolCall(data)) return without(data, NEVER) as JsonObject;

  const call = readCall(data);
  const strip = (...patterns: RegExp[]): JsonObject => ({
    ...data,
    ...(without(payload, NEVER, ...patterns) as JsonObject),
  });
  if (call.edits) {
    const hunks = findHunks(data, readContent);
    const diff = asString(stored.diff) ?? (hunks ? formatHunks(hunks) : diffArguments(call.input));
    return { ...strip(FILE_CONTENTS, REPLACED_BY_DIFF), diff };
  }
  if (call.tool === 'read' || call.tool === 'code_search') {
    // A failed read's "contents" are its error message.
    if (data.status === 'error') return strip();
    return typeof data.result === 'string' ? omit(strip(FILE_CONTENTS), ['result']) : strip(FILE_CONTENTS);
  }
  // Any other tool's fields are its own, whatever they are called.
  return call.tool === 'mcp' || call.tool === 'other'
    ? { ...data, ...(without(payload) as JsonObject) }
    : strip();
}

function filterRow({ record, order = {}, lost }: Row, blank: JsonObject, readContent: ReadContent): Row {
  const entry = omit(order, ['bubbleId', 'type']);
  const kept = filterFields(record, blank, (key, value) => {
    if (key === 'toolFormerData') return filterTool(asObject(value) ?? {}, readContent);
    // Beside a tool call these are whole files. Without one, they are code that the model wrote.
    return key === 'codeBlocks' && isEmpty(record.toolFormerData) ? without(value, NEVER) : undefined;
  });
  return { record: kept, order: isEmpty(entry) ? undefined : filterFields(entry), lost };
}

export function filterChat(chat: Omit<StoredChat, 'blank'>, readContent: ReadContent): StoredChat {
  const blank = findBlankFields(chat.rows);
  const rows = chat.rows.map((bubble) => filterRow(bubble, blank, readContent));
  return { ...chat, head: filterFields(omit(chat.head, LOCAL_TO_CHAT)), blank, rows };
}
