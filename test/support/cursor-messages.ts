import assert from 'node:assert/strict';
import { create, createFileRegistry, fromBinary, fromJsonString, toJson } from '@bufbuild/protobuf';
import { FieldDescriptorProto_Type, FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import { hash } from './cursor.js';

// Cursor's protobuf messages, as far as public notes give them, and readers that refuse anything else.
// A field is `type name number`. Those read only as JSON need no number.

const MESSAGES = {
  State:
    'bytes[] messages 1, bytes[] turns 8, string[] workspaceUris 9, int32 mode 10, string agentType 22, uint64 startedAt 26, string timeZone 27',
  Turn: 'AgentTurn agent 1',
  AgentTurn: 'bytes prompt 1, bytes[] steps 2',
  Prompt: 'string text 1, string id 2',
  Step: 'Text reply 1',
  Text: 'string text 1',
  ToolCall: 'Edit edit 12',
  Edit: 'EditArguments args 1, EditOutcome result 2',
  EditArguments: 'string path 1',
  EditOutcome: 'EditSuccess success 1',
  EditSuccess: 'string path 1, int32 added 3, int32 removed 4, string diff 5',
  Params15: 'string command, string cwd, string commandDescription, bool isBackground',
  Result15: 'string output, int32 exitCode',
  Params38: 'string relativeWorkspacePath, string contentsAfterEdit, string streamingContent',
  Result38: 'string resultForModel',
  Params40: 'string targetFile, int32 offset, int32 limit',
  Result40: 'string contents',
  Params41:
    'string pattern, string path, string glob, string outputMode, bool caseInsensitive, int32 headLimit',
  Params42: 'string targetDirectory, string globPattern',
};

function describeField(text, index) {
  const [, type, list, name, number] = /^(\w+)(\[\])? (\w+) ?(\d*)$/.exec(text);
  const kind = MESSAGES[type]
    ? { type: FieldDescriptorProto_Type.MESSAGE, typeName: `.${type}` }
    : { type: FieldDescriptorProto_Type[type.toUpperCase()] };
  return { name, jsonName: name, number: Number(number) || index + 1, label: list ? 3 : 1, ...kind };
}

const registry = createFileRegistry(
  create(FileDescriptorProtoSchema, {
    name: 'cursor.proto',
    syntax: 'proto3',
    messageType: Object.entries(MESSAGES).map(([name, fields]) => ({
      name,
      field: fields.split(', ').map(describeField),
    })),
  }),
  () => undefined,
);

function refuseUnknown(message) {
  assert.equal(message.$unknown, undefined, `${message.$typeName} has an unknown field`);
  for (const field of Object.values(message)) if (field?.$typeName) refuseUnknown(field);
  return message;
}

export function decode(name, bytes) {
  return refuseUnknown(fromBinary(registry.getMessage(name), bytes));
}

/** A tool row's JSON, by the message types that its number chooses. */
export function decodeCard({ tool, params, result }) {
  const read = (name, text) =>
    toJson(registry.getMessage(name), fromJsonString(registry.getMessage(name), text));
  return { params: read(`Params${tool}`, params), result: result && read(`Result${tool}`, result) };
}

/** A state with all that it names. Each turn is its prompt and its replies. */
export function readState(bytes, findBlob) {
  const blob = (id) => {
    const found = Buffer.from(findBlob(Buffer.from(id).toString('hex')));
    assert.equal(hash('sha256', found), Buffer.from(id).toString('hex'));
    return found;
  };
  const state = decode('State', bytes);
  const turns = state.turns.map((id) => {
    const { prompt, steps } = decode('Turn', blob(id)).agent;
    return [
      decode('Prompt', blob(prompt)).text,
      ...steps.map((step) => decode('Step', blob(step)).reply.text),
    ];
  });
  return { ...state, turns, messages: state.messages.map((id) => JSON.parse(blob(id).toString())) };
}

export function readSidebarState(cursor, id) {
  const state = readState(
    Buffer.from(cursor.get(`composerData:${id}`).conversationState.slice(1), 'base64'),
    (blob) => {
      const sql = `SELECT value FROM cursorDiskKV WHERE key = ? AND typeof(value) = 'blob'`;
      return cursor.sql(sql, `agentKv:blob:${blob}`)[0].value;
    },
  );
  assert.deepEqual([state.mode, state.agentType, state.workspaceUris.length], [1, 'ide', 1]);
  assert.ok(state.startedAt > 0 && state.timeZone);
  return state;
}
