import type { Hunk, Tool } from './chat.js';
import { diffFiles, formatHunks } from './chat-edits.js';
import type { Sources } from './cursor-parse.js';
import { readEditorText } from './cursor-prompt.js';
import { findBlankFields, isToolCall, readCall, USER, type Row, type StoredChat } from './cursor-row.js';
import { listResult } from './cursor-tool-results.js';
import { diffArguments, identifyTool } from './cursor-tools.js';
import {
  asNumber,
  asObject,
  asObjects,
  asString,
  checkNesting,
  dig,
  isEmpty,
  listLeaves,
  mapFields,
  omit,
  parseJson,
  unwrapJson,
  type Json,
  type JsonObject,
} from './json.js';

// The fields of Cursor's records that may enter the archive. Any other could hold a file's text where no
// reader of the Markdown would see it, so it is emptied: Cursor then still gets a record of the full shape.

/** `true` takes a plain value or a list of them. `any` takes all, for what the Markdown shows whole. */
export interface Shape {
  [field: string]: Shape | true | 'any';
}

function shape(plain: string, nested: Shape = {}): Shape {
  return { ...Object.fromEntries(plain.split(/\s+/).map((name) => [name, true])), ...nested };
}

/** Keys, binary state and pointers to rows that stay behind. Removed even where any field may stay. */
export const NEVER =
  /EncryptionKey$|Binary$|^(?:conversationState|richText|signature|(?:after)?[cC]heckpointId|repositoryInfo|base64\w*)$/;

const uri = shape('$mid scheme authority path fsPath _fsPath external _sep');
const range = shape(
  'startLineNumber startColumn endLineNumber endColumn selectionStartLineNumber selectionStartColumn positionLineNumber positionColumn',
);
const image = shape('uuid path loadedAt', { dimension: shape('width height') });
const selection = shape('uuid relativePath addedWithoutMention', { uri, range });
const todo = shape('id content status dependencies');

const ROW = shape(
  `_v type bubbleId serverBubbleId requestId usageUuid text createdAt startedAtMs completedAtMs unifiedMode isAgentic
  capabilityType thinkingStyle thinkingDurationMs turnDurationMs isSimulatedMsg simulatedMsgReason isDisplayOnly`,
  {
    thinking: shape('text'),
    errorDetails: shape('title message requestId'),
    timingInfo: shape('clientStartTime clientRpcSendTime clientSettleTime clientEndTime'),
    tokenCount: shape('inputTokens outputTokens'),
    modelInfo: shape('modelName'),
    images: image,
    context: {
      selectedImages: image,
      fileSelections: selection,
      folderSelections: selection,
      selections: selection,
    },
  },
);

/** Before tools, these were the code that the model wrote. Beside a tool call they are whole files. */
const CODE_BLOCK = shape('languageId codeBlockIdx version', { uri });

const ORDER_ENTRY = shape('serverBubbleId createdAt startedAtMs completedAtMs', {
  grouping: shape(
    'isRenderable hasText capabilityType toolFormerTool toolFormerStatus toolCallId toolCallCase toolDisplayPath',
  ),
});

export const HEAD = shape(
  `_v composerId name createdAt lastUpdatedAt status unifiedMode forceMode isAgentic isNAL agentBackend isArchived
  totalLinesAdded totalLinesRemoved contextTokensUsed contextTokenLimit contextUsagePercent subagentComposerIds subComposerIds`,
  {
    modelConfig: shape('modelName maxMode'),
    todos: todo,
    subagentInfo: shape(
      'parentComposerId rootParentConversationId subagentTypeName subagentType toolCallId conversationLengthAtSpawn',
    ),
  },
);

const CALL = shape('tool name toolCallId toolIndex modelCallId status userDecision diff', {
  builtPlan: shape('plan overview', { todos: todo }),
  error: shape('clientVisibleErrorMessage modelVisibleErrorMessage'),
  additionalData: shape(
    'status subagentComposerId terminationReason planUri isPruned totalFiles totalMatches',
    {
      topFiles: shape('uri matchCount'),
      currentSelections: 'any',
      freeformTexts: 'any',
    },
  ),
});

/** For the tools that work on files and commands, in the names of every store. */
const ARGUMENTS = shape(
  `command cwd working_directory description commandDescription explanation instructions isBackground is_background
  path paths targetFile target_file file_path filePath target_notebook relativeWorkspacePath targetDirectory
  target_directory target_directories directoryPath offset limit charsLimit startLineOneIndexed endLineOneIndexedInclusive
  pattern query glob globPattern glob_pattern outputMode output_mode caseInsensitive headLimit head_limit replace_all
  prompt subagentType subagent_type model readonly run_in_background merge title`,
  { options: shape('timeout'), todos: todo },
);

const match = shape('file lineNumber content');
const RESULT = shape(
  'output outputRaw exitCode exitCodeV2 rejected agentId totalLinesInFile fileDeletedSuccessfully',
  {
    finalTodos: todo,
    files: shape('name isDirectory'),
    directories: shape('absPath totalFiles', { files: shape('relPath') }),
    codeResults: { codeBlock: shape('relativeWorkspacePath') },
    linterErrorsByFile: shape('relativeWorkspacePath', { errors: shape('message') }),
    success: { workspaceResults: { '*': { content: { matches: { ...match, matches: match } } } } },
  },
);

/** Empty, or holding only empty lists and objects. */
export function isBlank(value: Json | undefined): boolean {
  return (
    value !== undefined && (isEmpty(value) || (typeof value === 'object' && listLeaves(value).length === 0))
  );
}

/** The listed fields of a value, or of each item of a list. `*` lists every field. */
function keepListed(value: Json, fields: Shape | true): Json {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => keepListed(item, fields));
  const kept: JsonObject = {};
  for (const name in value) {
    const field = value[name];
    const listed = fields !== true && (Object.hasOwn(fields, name) ? fields[name] : fields['*']);
    if (field === undefined || name === '__proto__') continue;
    if (listed) kept[name] = listed === 'any' ? field : keepListed(field, listed);
    // A name that is not a plain word is itself data, such as a file's URI.
    else if (!/^\w{1,80}$/.test(name)) continue;
    else if (Array.isArray(field)) kept[name] = [];
    else if (typeof field === 'object' || !field) kept[name] = keepListed(field, true);
  }
  return kept;
}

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

/** Applies today's list of fields to records that are archived already. Undefined unless that removes text. */
export function filterAgain(
  stored: StoredChat,
  dropped: Sources['dropped'] = [],
): Omit<Sources, 'transcript'> | undefined {
  const filter = (row: Row): Row => filterRow(row, new Set(), () => []);
  const filtered = {
    stored: { ...stored, head: keepFields(stored.head, HEAD), rows: stored.rows.map(filter) },
    dropped: dropped.map((item) => ('record' in item ? { record: filter(item).record } : item)),
  };
  const countTexts = (value: unknown): number =>
    listLeaves(value as Json).filter((leaf) => /\S\s+\S/.test(leaf)).length;
  return countTexts(filtered) < countTexts({ stored, dropped }) ? filtered : undefined;
}
