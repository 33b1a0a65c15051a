import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { CamError } from './errors.js';

// Cursor's `conversationState`: a protobuf message that lists, by hash, what the model remembers.

export const STATE_FIELDS = {
  messages: 1,
  turns: 8,
  workspaceUri: 9,
  mode: 10,
  summaryArchive: 11,
  summaryArchives: 13,
  agentType: 22,
  startedAt: 26,
  timeZone: 27,
};
export const ARCHIVE_FIELDS = { messages: 1 };
/** A turn wraps, in its `agent` field, the ids of its prompt and its steps. */
export const TURN_FIELDS = { agent: 1, prompt: 1, steps: 2 };
export const STEP_FIELDS = { text: 1, toolCall: 2, thinking: 3 };
const PROMPT_FIELDS = { text: 1, id: 2 };
const AGENT_MODE = 1;

/** Asked once, since each formatter holds memory outside the heap. */
let timeZone: string | undefined;

/** The bytes of the given fields of a protobuf message. */
export function readFields(bytes: Uint8Array, ...fields: number[]): Uint8Array[] {
  const reader = new BinaryReader(bytes);
  const found: Uint8Array[] = [];
  try {
    while (reader.pos < reader.len) {
      const [field, wireType] = reader.tag();
      if (fields.includes(field) && wireType === WireType.LengthDelimited) {
        found.push(reader.bytes());
      } else reader.skip(wireType, field);
    }
  } catch (error) {
    throw new CamError(
      'unreadable',
      `The chat's list of messages is not valid protobuf (${(error as Error).message}).`,
    );
  }
  return found;
}

export function readBlobIds(bytes: Uint8Array, ...fields: number[]): string[] {
  return readFields(bytes, ...fields).map((id) => Buffer.from(id).toString('hex'));
}

export function decodeState(stored: string): Uint8Array {
  return stored.startsWith('~') ? Buffer.from(stored.slice(1), 'base64') : Buffer.from(stored, 'hex');
}

/** A message whose fields are all text, bytes or messages. */
export function encodeFields(...fields: [number, string | Uint8Array][]): Uint8Array {
  const writer = new BinaryWriter();
  for (const [field, value] of fields) {
    writer.tag(field, WireType.LengthDelimited).bytes(typeof value === 'string' ? Buffer.from(value) : value);
  }
  return writer.finish();
}

function listIds(field: number, ids: string[]): [number, Uint8Array][] {
  return ids.map((id) => [field, Buffer.from(id, 'hex')]);
}

export function encodePrompt(text: string, id: string): Uint8Array {
  return encodeFields([PROMPT_FIELDS.text, text], [PROMPT_FIELDS.id, id]);
}

export function encodeTextStep(text: string): Uint8Array {
  return encodeFields([STEP_FIELDS.text, encodeFields([STEP_FIELDS.text, text])]);
}

export function encodeTurn(prompt: string, steps: string[]): Uint8Array {
  const agent = encodeFields(...listIds(TURN_FIELDS.prompt, [prompt]), ...listIds(TURN_FIELDS.steps, steps));
  return encodeFields([TURN_FIELDS.agent, agent]);
}

export interface StateOrigin {
  workspaceUri: string;
  startedAt: number;
  /** `ide` for the editor. What the command-line agent calls itself is not known. */
  agentType?: string;
}

/** The least that Cursor is reported to continue a chat from, and its turns. */
export function encodeState(messages: string[], turns: string[], origin: StateOrigin): Uint8Array {
  const writer = new BinaryWriter().raw(
    encodeFields(...listIds(STATE_FIELDS.messages, messages), ...listIds(STATE_FIELDS.turns, turns), [
      STATE_FIELDS.workspaceUri,
      origin.workspaceUri,
    ]),
  );
  writer.tag(STATE_FIELDS.mode, WireType.Varint).int32(AGENT_MODE);
  if (origin.agentType) writer.tag(STATE_FIELDS.agentType, WireType.LengthDelimited).string(origin.agentType);
  writer.tag(STATE_FIELDS.startedAt, WireType.Varint).uint64(origin.startedAt);
  writer
    .tag(STATE_FIELDS.timeZone, WireType.LengthDelimited)
    .string((timeZone ??= Intl.DateTimeFormat().resolvedOptions().timeZone || 'UTC'));
  return writer.finish();
}
