import type { Event, Step } from './chat.js';
import { findPrompt, isMessage, listTexts, splitAtPrompts, stepAt } from './chat-events.js';
import { encodePrompt, encodeState, encodeTextStep, encodeTurn, type StateOrigin } from './cursor-state.js';
import { toTranscriptCall } from './cursor-transcript.js';
import { derivedId, sha256 } from './hash.js';
import { asObject, type JsonObject } from './json.js';
import { clip } from './text.js';

/** About 50,000 tokens, which leaves any current model room to go on. */
const MEMORY_LENGTH = 200_000;
const CUT = { message: 20_000, tool: 2_000 };
const WHOLE = { message: Infinity, tool: Infinity };

function toolMessages({ call, result }: Step, toolCallId: string, length: number): JsonObject[] {
  const { name, input } = toTranscriptCall(call);
  const toolName = name.replace(/[^\w-]/g, '_').slice(0, 64);
  const text = typeof input === 'string' ? input : JSON.stringify(input);
  const args = text.length <= length && asObject(input) ? input : { input: clip(text, length) };
  const outcome = result?.output
    ? clip(result.output, length)
    : `(${result?.status ?? 'done'}; the output was not kept)`;
  return [
    { role: 'assistant', content: [{ type: 'tool-call', toolCallId, toolName, args }] },
    { role: 'tool', content: [{ type: 'tool-result', toolCallId, toolName, result: outcome }] },
  ];
}

/** Messages in groups that must stay together, since a model refuses a call without its result. */
function groupMessages(turn: Event[], number: number, lengths: typeof CUT): string[][] {
  return turn.flatMap((event, index) => {
    const step = stepAt(turn, index);
    if (step) {
      return [
        toolMessages(step, `call_${number}_${index}`, lengths.tool).map((message) => JSON.stringify(message)),
      ];
    }
    if (!isMessage(event, 'user') && !isMessage(event, 'assistant')) return [];
    const text = clip(event.text, lengths.message);
    return [
      [
        JSON.stringify({
          role: event.role,
          content: [
            { type: 'text', text: event.role === 'user' ? `<user_query>\n${text}\n</user_query>` : text },
          ],
        }),
      ],
    ];
  });
}

/** Every message, in the same form and with nothing cut. */
export function listWholeMessages(events: Event[]): string[] {
  return splitAtPrompts(events).flatMap((turn, number) => groupMessages(turn, number, WHOLE).flat());
}

/** The model's memory of a chat, as JSON messages in order: the newest turns that fit. */
function rebuildMemory(events: Event[]): string[] {
  const lengthOf = (groups: string[][]): number =>
    groups.flat().reduce((sum, message) => sum + message.length, 0);
  const kept: string[][][] = [];
  let room = MEMORY_LENGTH;
  for (const [number, turn] of [...splitAtPrompts(events).entries()].reverse()) {
    const groups = groupMessages(turn, number, CUT);
    let length = lengthOf(groups);
    if (length > room && kept.length > 0) break;
    // A last turn that is too long by itself keeps its prompt and its end.
    while (length > room && groups.length > 1) length -= lengthOf(groups.splice(1, 1));
    room -= length;
    kept.unshift(groups);
  }
  return kept.flat(2);
}

/** Bytes by their hash, which is how a state names them. */
export type StateBlobs = Map<string, Uint8Array>;

export function addBlob(blobs: StateBlobs, data: string | Uint8Array): string {
  const id = sha256(data);
  blobs.set(id, typeof data === 'string' ? Buffer.from(data) : data);
  return id;
}

/** A chat's state with all that it names: messages for the model, and turns for the history that people see. */
export function buildState(
  chatId: string,
  events: Event[],
  origin: StateOrigin,
): { state: Uint8Array; blobs: StateBlobs; memory: string[] } {
  const blobs: StateBlobs = new Map();
  const memory = rebuildMemory(events).map((message) => addBlob(blobs, message));
  const turns = splitAtPrompts(events).map((turn, number) => {
    const prompt = encodePrompt(findPrompt(turn)?.text ?? '', derivedId(chatId, 'prompt', number));
    const steps = listTexts(turn, 'assistant').map((text) => addBlob(blobs, encodeTextStep(text)));
    return addBlob(blobs, encodeTurn(addBlob(blobs, prompt), steps));
  });
  return { state: encodeState(memory, turns, origin), blobs, memory };
}
