import type { Hunk, Tool } from './chat.js';
import { diffFiles, formatHunks } from './chat-edits.js';
import { readEditorText } from './cursor-editor-text.js';
import type { Sources } from './cursor-parse.js';
import { readCall, isToolCall, type Row, type StoredChat, USER } from './cursor-row.js';
import { findBlankFields } from './cursor-row-blanks.js';
import {
  ARGUMENTS,
  CALL,
  CODE_BLOCK,
  HEAD,
  keepListed,
  NEVER,
  ORDER_ENTRY,
  RESULT,
  ROW,
  type Shape,
} from './cursor-row-fields.js';
import { listResult } from './cursor-tool-results.js';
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

/** Tools whose arguments and results the Markdown shows whole, whatever they are called. */
const SHOWN_WHOLE: Tool[] = ['mcp', 'other', 'plan', 'question', 'web_search', 'web_fetch'];
/** Tools whose results it shows whole if their shape is not known. */
const SEARCHES: Tool[] = ['grep', 'glob', 'list', 'lints'];
/** Rebuilt on import, or tied to one machine, so not even their shape is kept. */
const LOCAL_TO_CHAT =
  `fullConversationHeadersOnly headerLog conversation conversationMap capabilities workspaceIdentifier agentLocation
  agentLocationHistory gitWorktree originalFileStates codeBlockData queueItems context latestConversationSummary`.split(
    /\s+/,
  );
const ROW_WITH_CODE: Shape = { ...ROW, codeBlocks: { ...CODE_BLOCK, content: true } };
const ROW_WITH_TOOL: Shape = { ...ROW, codeBlocks: CODE_BLOCK };
const BASE64 = /^(?:data:[\w/+.-]{1,60};base64,)?[A-Za-z0-9+/]{400}/;

function isBinary(key: string, field: Json): boolean {
  return (
    (key === 'data' || key === 'blob' || key === 'image') &&
    (typeof field === 'string' ? BASE64.test(field) : asObject(field)?.[0] !== undefined)
  );
}

function withoutBinary(value: Json): Json {
  return mapFields(value, (key, field) => (NEVER.test(key) || isBinary(key, field) ? undefined : field));
}

function keepFields(record: JsonObject, fields: Shape): JsonObject {
  checkNesting(record);
  return keepListed(record, fields) as JsonObject;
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
  // What a read returned is the bulk of a chat, and is not even parsed.
  const isRead =
    stored.status !== 'error' && identifyTool(asString(stored.name) ?? '', asNumber(stored.tool)) === 'read';
  // A spread that is followed by new fields is several times slower.
  const data: JsonObject = Object.assign({}, stored, {
    params: openArguments(stored.params),
    rawArgs: openArguments(stored.rawArgs),
    result: isRead ? stored.result && {} : unwrapJson(stored.result),
    error: unwrapJson(stored.error),
  });
  const { params, rawArgs, result } = data;
  checkNesting(data);
  if (!isToolCall(data)) return keepListed(data, CALL) as JsonObject;

  const call = readCall(data);
  const kept = keepListed(
    Object.assign({}, data, { params: undefined, rawArgs: undefined, result: undefined }),
    CALL,
  ) as JsonObject;
  if (SHOWN_WHOLE.includes(call.tool)) {
    return { ...kept, ...(withoutBinary({ params, rawArgs, result }) as JsonObject) };
  }
  const hunks = call.edits && findHunks(data, readContent);
  if (call.edits) kept.diff ??= hunks ? formatHunks(hunks) : diffArguments(call.input);
  // A failed read's "contents" are its error message.
  const outcome =
    data.status === 'error' && call.tool === 'read' ? { ...RESULT, contents: true as const } : RESULT;
  const payload = keepListed(
    { params, rawArgs, result },
    { params: ARGUMENTS, rawArgs: ARGUMENTS, result: outcome },
  ) as JsonObject;
  if (SEARCHES.includes(call.tool) && result && listResult(call, data).length === 0) {
    payload.result = withoutBinary(result);
  }
  if (call.tool === 'code_search' && typeof result === 'string' && data.status !== 'error') {
    payload.result = undefined;
  }
  return Object.assign(kept, payload);
}

function filterRow({ record, order = {}, lost }: Row, blank: Set<string>, readContent: ReadContent): Row {
  const rest: JsonObject = {};
  for (const key in record) {
    if (!blank.has(key) && key !== '__proto__' && key !== 'toolFormerData') rest[key] = record[key];
  }
  const tool = blank.has('toolFormerData') ? undefined : asObject(record.toolFormerData);
  const kept = keepFields(rest, isEmpty(tool) ? ROW_WITH_CODE : ROW_WITH_TOOL);
  if (tool) kept.toolFormerData = filterTool(tool, readContent);
  const entry = keepFields({ ...order, bubbleId: undefined, type: undefined }, ORDER_ENTRY);
  return { record: kept, order: isEmpty(entry) ? undefined : entry, lost };
}

/** A prompt may be only in the editor's own format, which is not kept. */
function withPlainText(row: Row): Row {
  const { type, text, richText } = row.record;
  return type === USER && !asString(text)?.trim() && asString(richText)
    ? { ...row, record: { ...row.record, text: readEditorText(asString(richText)) } }
    : row;
}

export function filterRows(rows: Row[], readContent: ReadContent): Pick<StoredChat, 'blank' | 'rows'> {
  const whole = rows.map(withPlainText);
  const blank = findBlankFields(whole.filter(({ lost }) => !lost).map(({ record }) => record));
  const names = new Set(Object.keys(blank));
  return { blank, rows: whole.map((row) => filterRow(row, names, readContent)) };
}

export function filterChat(chat: Omit<StoredChat, 'blank'>, readContent: ReadContent): StoredChat {
  return {
    ...chat,
    head: keepFields(omit(chat.head, LOCAL_TO_CHAT), HEAD),
    ...filterRows(chat.rows, readContent),
  };
}

/** For rows that CAM 1.0 archived, which kept unknown fields. Undefined unless one of those holds text. */
export function filterAgain({ stored, dropped = [], ...rest }: Sources): Sources | undefined {
  if (!stored?.unmarked) return undefined;
  const filter = (row: Row): Row => filterRow(row, new Set(), () => []);
  const filtered = {
    stored: { ...stored, head: keepFields(stored.head, HEAD), rows: stored.rows.map(filter) },
    dropped: dropped.map((item) => ('record' in item ? { record: filter(item).record } : item)),
  };
  const countTexts = (value: unknown): number =>
    listLeaves(value as Json).filter((leaf) => /\S\s+\S/.test(leaf)).length;
  return countTexts(filtered) < countTexts({ stored, dropped }) ? { ...rest, ...filtered } : undefined;
}
