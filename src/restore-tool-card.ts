import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import type { Tool, ToolCall } from './chat.js';
import { countChanges, formatEdits } from './chat-edits.js';
import { readCall } from './cursor-row.js';
import { encodeFields } from './cursor-state.js';
import { readResult } from './cursor-tool-results.js';
import { TOOLS } from './cursor-tools.js';
import { asObject, asString, asStrings, type Json, type JsonObject } from './json.js';

// Cursor reads `params` and `result` as protobuf JSON, which allows no unknown key and no value of another type.

type Convert = (value: Json | undefined) => Json | undefined;

// A `.txt` transcript has every value as text.
const toCount: Convert = (value) =>
  typeof value !== 'object' && /^\d{1,9}$/.test(String(value)) ? Number(value) : undefined;
const toFlag: Convert = (value) => value === true || value === 'true' || undefined;
const toTexts: Convert = (value) => (Array.isArray(value) ? asStrings(value) : undefined);

/** Beside the subject: Cursor's keys, each with its type and its names in other stores. */
const PARAMS: Partial<Record<Tool, Record<string, [Convert, ...string[]]>>> = {
  shell: {
    cwd: [asString, 'working_directory'],
    commandDescription: [asString, 'description'],
    isBackground: [toFlag, 'is_background'],
  },
  read: { offset: [toCount], limit: [toCount] },
  edit: {},
  write: { contentsAfterEdit: [asString, 'contents'] },
  delete: {},
  grep: {
    path: [asString],
    glob: [asString],
    outputMode: [asString, 'output_mode'],
    caseInsensitive: [toFlag, '-i'],
    headLimit: [toCount, 'head_limit'],
  },
  glob: { targetDirectory: [asString, 'target_directory'] },
  list: {},
  lints: { paths: [toTexts] },
  task: { prompt: [asString] },
};
const RESULT_TEXT: Partial<Record<Tool, string>> = {
  shell: 'output',
  read: 'contents',
  edit: 'resultForModel',
  write: 'resultForModel',
};
const EDIT_FIELDS = { edit: 12, arguments: 1, result: 2, success: 1, path: 1, added: 3, removed: 4, diff: 5 };

function toParams({ tool, subject, input }: ToolCall): JsonObject | undefined {
  const keys = PARAMS[tool];
  if (!keys || tool === 'other') return undefined;
  const fields = asObject(input) ?? {};
  const params: JsonObject = subject && tool !== 'lints' ? { [TOOLS[tool].subject[1]]: subject } : {};
  for (const [key, [convert, ...others]] of Object.entries(keys)) {
    params[key] = [key, ...others].map((name) => convert(fields[name])).find((value) => value !== undefined);
  }
  return params;
}

/** A call from a transcript or the command-line agent, as the editor would have stored it. */
export function toEditorCall(data: JsonObject, isRebuilt: boolean): JsonObject {
  const call = readCall(data);
  if (call.tool === 'other') return { ...data, tool: 0 };
  const { status, output, exitCode } = readResult(call, data);
  const { names, numbers } = TOOLS[call.tool];
  const [params, textKey] = [toParams(call), RESULT_TEXT[call.tool]];
  // Under the editor's name, the next export would take these for other calls.
  const keepsName = call.tool === 'mcp' || (call.tool === 'write' && !isRebuilt);
  return {
    ...data,
    tool: numbers[0],
    status: call.edits && status === 'failed' ? 'error' : data.status,
    name: keepsName ? call.name : names[1],
    params,
    // Where Cursor's keys are not known, the arguments go where the model's own words do.
    rawArgs: params ? '' : call.input,
    result: textKey && {
      [textKey]: output || undefined,
      exitCode: call.tool === 'shell' ? exitCode : undefined,
    },
  };
}

/** Without this, an edit's card is one plain line. Cursor's own is never archived, since it cannot be redacted. */
export function encodeEdit(data: JsonObject): string | undefined {
  if (data.tool !== TOOLS.edit.numbers[0] || data.status !== 'completed') return undefined;
  const { subject, edits } = readCall(data);
  const { added, removed } = countChanges(edits);
  const success = new BinaryWriter()
    .raw(encodeFields([EDIT_FIELDS.path, subject]))
    .tag(EDIT_FIELDS.added, WireType.Varint)
    .int32(added)
    .tag(EDIT_FIELDS.removed, WireType.Varint)
    .int32(removed)
    .raw(encodeFields([EDIT_FIELDS.diff, formatEdits(edits)]))
    .finish();
  const edit = encodeFields(
    [EDIT_FIELDS.arguments, encodeFields([EDIT_FIELDS.path, subject])],
    [EDIT_FIELDS.result, encodeFields([EDIT_FIELDS.success, success])],
  );
  return Buffer.from(encodeFields([EDIT_FIELDS.edit, edit])).toString('base64');
}
