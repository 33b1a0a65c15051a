import { toChatId, type Entry, type Event, type Head, type Step } from './chat.js';
import { formatEdits, parseEdits } from './chat-edits.js';
import { stepAt } from './chat-events.js';
import {
  ASSISTANT,
  isToolCall,
  parseRow,
  REBUILT_ID,
  rebuiltId,
  USER,
  wholeRecord,
  type Row,
} from './cursor-row.js';
import { digest } from './hash.js';
import { asObject, asString, dig, isEmpty, mapFields, omit, type Json, type JsonObject } from './json.js';
import { isWindowsPath, toLocation, uriRecord } from './path-rules.js';
import { encodeEdit, toEditorCall } from './restore-tool-card.js';

// Turns archived records back into the rows that Cursor loads.

const CHAT_VERSION = 17;
const BUBBLE_VERSION = 3;
const TOOL_CAPABILITY = 15;
const THINKING_CAPABILITY = 30;
const CAPABILITIES = [TOOL_CAPABILITY, 19, 33, 32, 23, 16, 24, 21];
const CONTEXT_LISTS =
  `composers selectedCommits selectedPullRequests selectedImages selectedDocuments selectedVideos
  folderSelections fileSelections selections terminalSelections selectedDocs externalLinks cursorRules cursorCommands
  gitPRDiffSelections subagentSelections browserSelections extraContext`.split(/\s+/);
const CHAT_LISTS =
  `newlyCreatedFiles newlyCreatedFolders subComposerIds subagentComposerIds todos trackedGitRepos`.split(' ');
const HEADER_FIELDS =
  `composerId name createdAt lastUpdatedAt unifiedMode forceMode isArchived isDraft hasUnreadMessages
  totalLinesAdded totalLinesRemoved subagentInfo workspaceIdentifier agentLocation`.split(/\s+/);

/** A stored URI spells its path in several ways, which must agree on this machine. */
function withLocalUris(value: Json): Json {
  return mapFields(value, (_, field) => {
    const uri = asObject(field);
    const path = asString(uri?.scheme) && asString(uri?.path);
    const location =
      path && (toLocation(asString(uri?.external) ?? '') ?? (isWindowsPath(path) ? path : undefined));
    return location ? uriRecord(location) : field;
  });
}

function listDiffLines(diff: string): JsonObject[] {
  const hunks = parseEdits(diff, { action: 'update', path: '' }).flatMap((edit) => edit.hunks);
  let [original, modified] = [1, 1];
  return hunks.flatMap(({ oldStart, newStart, lines }) => {
    [original, modified] = [oldStart ?? original, newStart ?? modified];
    return lines.map((line) => ({
      type: line[0] === '+' ? 'added' : line[0] === '-' ? 'removed' : 'unchanged',
      content: line.replace(/^[ +-]/, ''),
      originalLineNumber: line[0] === '+' ? undefined : original++,
      modifiedLineNumber: line[0] === '-' ? undefined : modified++,
    }));
  });
}

function toolRow(stored: JsonObject, isRebuilt: boolean): JsonObject {
  // Only the editor numbers its tools.
  const isForeign = isToolCall(stored) && (isRebuilt || stored.tool === undefined);
  const data = isForeign ? toEditorCall(stored, isRebuilt) : stored;
  const row = { ...data };
  for (const field of ['params', 'rawArgs', 'result', 'error']) {
    if (asObject(row[field])) row[field] = JSON.stringify(row[field]);
  }
  const diff = asString(data.diff);
  if (diff) {
    row.additionalData = {
      ...asObject(data.additionalData),
      precomputedDiff: { hasChanges: true, lines: listDiffLines(diff) },
    };
    row.toolCallBinary = encodeEdit(data);
  }
  return row;
}

export function bubbleRow(bubble: Row): JsonObject {
  const row = wholeRecord(bubble);
  row._v ??= BUBBLE_VERSION;
  row.text ??= '';
  for (const key of ['context', 'codeBlocks']) if (!isEmpty(row[key])) row[key] = withLocalUris(row[key]!);
  const tool = asObject(row.toolFormerData);
  if (tool) row.toolFormerData = toolRow(tool, (asString(row.bubbleId) ?? '').startsWith(REBUILT_ID));
  return row;
}

export function orderEntry({ record, order }: Row): JsonObject {
  const grouping = {
    isRenderable: true,
    hasText: asString(record.text) ? true : undefined,
    capabilityType: record.capabilityType,
  };
  return { bubbleId: record.bubbleId, type: record.type, grouping, ...order };
}

export interface ChatFacts {
  id: string;
  parent?: string;
  title: string;
  created: string;
  updated: string;
  head?: Head;
}

/** Cursor's own spelling of the id. A fork's record still has its original's. */
export function toComposerId({ id, head }: ChatFacts): string {
  const original = asString(asObject(head?.source)?.composerId) ?? '';
  return toChatId(original) === id ? original : id;
}

/** A chat's record for this machine, with every field that Cursor's loader expects. */
export function newChatRow(facts: ChatFacts, workspace: JsonObject): JsonObject {
  const { title, created, parent, head } = facts;
  const stored = withLocalUris(asObject(head?.source) ?? {}) as JsonObject;
  const lists = Object.fromEntries(CONTEXT_LISTS.map((name) => [name, []]));
  const mentions = Object.fromEntries(CONTEXT_LISTS.map((name) => [name, {}]));
  return {
    unifiedMode: 'agent',
    forceMode: 'edit',
    isAgentic: true,
    ...Object.fromEntries(CHAT_LISTS.map((name) => [name, []])),
    usageData: {},
    ...stored,
    _v: Math.max(CHAT_VERSION, Number(stored._v) || 0),
    composerId: toComposerId(facts),
    name: head?.name ?? title,
    createdAt: Date.parse(created),
    text: '',
    richText: '',
    hasLoaded: true,
    isArchived: false,
    isDraft: false,
    hasUnreadMessages: false,
    agentBackend: 'cursor-agent',
    // The model that the chat used may not be offered on this machine.
    modelConfig: { modelName: 'default', maxMode: false },
    context: { ...lists, mentions },
    capabilities: CAPABILITIES.map((type) => ({
      type,
      data: type === TOOL_CAPABILITY ? { bubbleDataMap: '{}' } : {},
    })),
    conversationMap: {},
    codeBlockData: {},
    originalFileStates: {},
    queueItems: [],
    subagentInfo: stored.subagentInfo ?? (parent ? { parentComposerId: parent } : undefined),
    workspaceIdentifier: workspace,
    agentLocation: { type: 'local', environment: workspace, status: 'active' },
  };
}

/** The order goes inline, which both older and newer versions of Cursor read. */
export function withMessages(
  chat: JsonObject,
  order: JsonObject[],
  conversationState: string,
  lastUpdatedAt: number,
): JsonObject {
  const updated = Math.max(lastUpdatedAt, Number(chat.lastUpdatedAt) || 0);
  return {
    ...omit(chat, ['headerLog']),
    fullConversationHeadersOnly: order,
    conversationState,
    lastUpdatedAt: updated,
    isNAL: true,
    status: 'completed',
    generatingBubbleIds: [],
  };
}

/** The columns of a chat's row in `composerHeaders`, which must agree with its JSON. */
export function headerRow(
  chat: JsonObject,
  existing: JsonObject | undefined,
  workspace: JsonObject,
): Record<string, string | number> {
  const lastUpdatedAt = Number(chat.lastUpdatedAt);
  const times = { lastUpdatedAt, recency: lastUpdatedAt };
  if (existing) return { ...times, value: JSON.stringify({ ...existing, lastUpdatedAt }) };
  const head = {
    type: 'head',
    ...Object.fromEntries(HEADER_FIELDS.map((field) => [field, chat[field]])),
    workspaceIdentifier: workspace,
  };
  return {
    ...times,
    workspaceId: asString(workspace.id) ?? '',
    createdAt: Number(chat.createdAt) || lastUpdatedAt,
    isArchived: Number(chat.isArchived === true),
    isSubagent: Number(
      dig(chat, 'subagentInfo', 'parentComposerId') !== undefined ||
        /^task-/.test(asString(chat.composerId) ?? ''),
    ),
    subagentTypeName: asString(dig(chat, 'subagentInfo', 'subagentTypeName')) ?? '',
    value: JSON.stringify(head),
  };
}

// Builds database records for messages that only a transcript has.

/** Still in the transcript's words. `restore-tool-card` puts it in the editor's. */
function toolData({ call, result }: Step, toolCallId: string): JsonObject {
  return {
    name: call.name,
    toolCallId,
    status: result?.status === 'failed' ? 'error' : 'completed',
    rawArgs: '',
    params: asObject(call.input) ?? { input: call.input },
    result: result ? { output: result.output } : {},
    diff: formatEdits(call.edits) || undefined,
  };
}

function buildFields(events: Event[], index: number, bubbleId: string): JsonObject | undefined {
  const event = events[index]!;
  const step = stepAt(events, index);
  if (step) {
    return {
      type: ASSISTANT,
      capabilityType: TOOL_CAPABILITY,
      toolFormerData: toolData(step, `tool_${bubbleId}`),
    };
  }
  if (event.type === 'thinking') {
    return { type: ASSISTANT, capabilityType: THINKING_CAPABILITY, thinking: { text: event.text } };
  }
  if (event.type !== 'message' || (event.role !== 'user' && event.role !== 'assistant')) return undefined;
  return {
    type: event.role === 'user' ? USER : ASSISTANT,
    text: event.text,
    createdAt: event.time,
    isSimulatedMsg: event.byCursor,
  };
}

/** The ids are the same on every run, but not for other words: an edit leaves the old rows in the database. */
export function buildRows(events: Event[], seed: string): Entry[] {
  return events.flatMap((event, index) => {
    const bubbleId = rebuiltId(digest(seed, event), index);
    const fields = buildFields(events, index, bubbleId);
    return fields ? [parseRow({ record: { bubbleId, ...fields } }, 'database')] : [];
  });
}
