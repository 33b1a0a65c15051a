import { isEmpty, listLeaves, type Json, type JsonObject } from './json.js';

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

export const ROW = shape(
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
export const CODE_BLOCK = shape('languageId codeBlockIdx version', { uri });

export const ORDER_ENTRY = shape('serverBubbleId createdAt startedAtMs completedAtMs', {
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

export const CALL = shape('tool name toolCallId toolIndex modelCallId status userDecision diff', {
  error: shape('clientVisibleErrorMessage modelVisibleErrorMessage'),
  additionalData: shape('status subagentComposerId terminationReason isPruned totalFiles totalMatches', {
    topFiles: shape('uri matchCount'),
    currentSelections: 'any',
    freeformTexts: 'any',
  }),
});

/** For the tools that work on files and commands, in the names of every store. */
export const ARGUMENTS = shape(
  `command cwd working_directory description commandDescription explanation instructions isBackground is_background
  path paths targetFile target_file file_path filePath target_notebook relativeWorkspacePath targetDirectory
  target_directory target_directories directoryPath offset limit charsLimit startLineOneIndexed endLineOneIndexedInclusive
  pattern query glob globPattern glob_pattern outputMode output_mode caseInsensitive headLimit head_limit replace_all
  prompt subagentType subagent_type model readonly run_in_background merge title`,
  { options: shape('timeout'), todos: todo },
);

const match = shape('file lineNumber content');
export const RESULT = shape(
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
export function keepListed(value: Json, fields: Shape | true): Json {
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
