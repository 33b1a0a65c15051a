import type { Question, ToolCall, ToolResult } from './chat.js';
import {
  asNumber,
  asObject,
  asObjects,
  asString,
  asStrings,
  dig,
  firstString,
  formatFields,
  isEmpty,
  unwrapJson,
  type Json,
  type JsonObject,
} from './json.js';

// What a row's `toolFormerData` says came of a call.

/** Their results only confirm what the call already says. */
const SELF_EVIDENT = ['shell', 'read', 'edit', 'write', 'delete', 'todo', 'task', 'plan', 'question'];

function listMatches(result: Json | undefined): string[] {
  return Object.values(asObject(dig(result, 'success', 'workspaceResults')) ?? {}).flatMap((workspace) =>
    asObjects(dig(workspace, 'content', 'matches')).flatMap((file) =>
      asObjects(file.matches).map(
        (hit) => `${asString(file.file)}:${asNumber(hit.lineNumber)}: ${asString(hit.content) ?? ''}`,
      ),
    ),
  );
}

/** The text inside layers such as `{"result":"{\"content\":[{\"type\":\"text\",\"text\":\"…\"}]}"}`. */
function collectTexts(stored: Json | undefined, depth = 0): string[] {
  if (Array.isArray(stored)) return stored.flatMap((item) => collectTexts(item, depth + 1));
  const fields = depth < 20 ? asObject(unwrapJson(stored)) : undefined;
  const layers = ['title', 'url', 'success', 'result', 'references', 'content', 'markdown', 'chunk', 'text'];
  // A server's own JSON may have fields of these names too, and is its answer as it stands.
  const isLayer =
    typeof stored !== 'string' || Array.isArray(fields?.content) || fields?.result !== undefined;
  const texts = fields && isLayer ? layers.flatMap((name) => collectTexts(fields[name], depth + 1)) : [];
  return texts.length === 0 && asString(stored) ? [stored as string] : texts;
}

/** The results whose shape is known, one item to a line. */
export function listResult({ tool }: ToolCall, { result, additionalData }: JsonObject): string[] {
  const pluck = (items: JsonObject[], ...keys: string[]): string[] =>
    items.flatMap((item) => asString(dig(item, ...keys)) ?? []);
  const listUnder = (key: string): JsonObject[] => asObjects(dig(result, key));
  switch (tool) {
    case 'glob':
      return listUnder('directories').flatMap((folder) => pluck(asObjects(folder.files), 'relPath'));
    case 'list':
      return pluck(listUnder('files'), 'name');
    case 'code_search':
      return [...new Set(pluck(listUnder('codeResults'), 'codeBlock', 'relativeWorkspacePath'))];
    case 'lints':
      return listUnder('linterErrorsByFile').flatMap((file) =>
        pluck(asObjects(file.errors), 'message').map(
          (message) => `${asString(file.relativeWorkspacePath)}: ${message}`,
        ),
      );
    case 'grep':
      return result
        ? listMatches(result)
        : asObjects(dig(additionalData, 'topFiles')).map(
            (file) => `${asString(file.uri)} (${asNumber(file.matchCount) ?? 0})`,
          );
    case 'mcp':
    case 'web_search':
    case 'web_fetch':
      return collectTexts(result);
    default:
      return [];
  }
}

function readOutput(call: ToolCall, data: JsonObject): string {
  const { result, error } = data;
  const failure =
    asString(error) ??
    firstString(asObject(error), ['clientVisibleErrorMessage', 'modelVisibleErrorMessage']);
  const text =
    listResult(call, data).join('\n') ||
    (asString(result) ?? firstString(asObject(result), ['output', 'outputRaw', 'contents']));
  const general = text ?? (SELF_EVIDENT.includes(call.tool) || isEmpty(result) ? '' : formatFields(result));
  return [general, failure].filter(Boolean).join('\n');
}

/** Early stores of the command-line agent flag nothing, and only the result's first words tell. */
const CALL_FAILED = /^\s*Error (?:calling|executing|running) tool\b/i;
const EDIT_FAILED =
  /^\s*(?:Error\b|Failed\b|Invalid\b|Could not\b|Unable to\b|File not found|The string to replace\b|.{0,60}\b(?:patch|edits?) (?:(?:was|were|could) not (?:be )?applied|failed\b))/i;
const EDIT_REJECTED =
  /^\s*(?:Rejected\b|(?:The )?user (?:has )?rejected\b|(?:The )?(?:edit|write|delete|patch) (?:was )?rejected\b)/i;

function readStatusInWords({ edits }: ToolCall, result: Json | undefined): ToolResult['status'] {
  const words = asString(result)?.slice(0, 200) ?? '';
  if (edits && EDIT_REJECTED.test(words)) return 'cancelled';
  return (edits ? EDIT_FAILED : CALL_FAILED).test(words) ? 'failed' : 'ok';
}

function readStatus(
  call: ToolCall,
  { status, result, additionalData, userDecision }: JsonObject,
  exitCode: number | undefined,
): ToolResult['status'] {
  if (status === 'loading' || status === 'started') return 'running';
  if (status === 'cancelled' || userDecision === 'rejected' || dig(result, 'rejected') === true) {
    return 'cancelled';
  }
  return status === 'error' || dig(additionalData, 'status') === 'error' || exitCode
    ? 'failed'
    : readStatusInWords(call, result);
}

export function readResult(call: ToolCall, data: JsonObject): ToolResult {
  const exitCode = asNumber(dig(data, 'result', 'exitCode')) ?? asNumber(dig(data, 'result', 'exitCodeV2'));
  return {
    type: 'tool_result',
    callId: call.id,
    status: readStatus(call, data, exitCode),
    output: readOutput(call, data),
    exitCode,
  };
}

/** Answers are in the result, in the card's own state, or in a sentence: `Question q1: Selected option(s) a, b`. */
export function answerQuestion(question: Question, { result, additionalData }: JsonObject): Question {
  const answers = asObjects(dig(result, 'answers') ?? dig(result, 'success', 'answers'));
  const answer = answers.find((one) => (one.questionId ?? one.id) === question.id);
  const sentence = asString(result)
    ?.split('\n')
    .find((line) => line.startsWith(`Question ${question.id}:`));
  const chosen = [
    ...asStrings(answer?.selectedOptionIds ?? dig(additionalData, 'currentSelections', question.id)),
    asString(answer?.selectedOptionId),
    ...(sentence?.split(/[\s,]+/).slice(2) ?? []),
  ];
  return {
    ...question,
    options: question.options.map((option) => ({ ...option, chosen: chosen.includes(option.id) })),
    answer: asString(answer?.freeformText) ?? asString(dig(additionalData, 'freeformTexts', question.id)),
  };
}
