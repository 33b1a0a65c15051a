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
const AGENT_MODE = 1;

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

/** The least that Cursor is reported to continue a chat from. */
export function encodeState(blobIds: string[], workspaceUri: string, startedAt: number): string {
  const writer = new BinaryWriter();
  for (const id of blobIds) {
    writer.tag(STATE_FIELDS.messages, WireType.LengthDelimited).bytes(Buffer.from(id, 'hex'));
  }
  writer.tag(STATE_FIELDS.workspaceUri, WireType.LengthDelimited).string(workspaceUri);
  writer.tag(STATE_FIELDS.mode, WireType.Varint).int32(AGENT_MODE);
  writer.tag(STATE_FIELDS.agentType, WireType.LengthDelimited).string('ide');
  writer.tag(STATE_FIELDS.startedAt, WireType.Varint).uint64(startedAt);
  writer
    .tag(STATE_FIELDS.timeZone, WireType.LengthDelimited)
    .string(Intl.DateTimeFormat().resolvedOptions().timeZone || 'UTC');
  return `~${Buffer.from(writer.finish()).toString('base64')}`;
}
