import type { Event } from './chat.js';
import { findPrompt, listTexts, splitAtPrompts } from './chat-events.js';
import { encodePrompt, encodeState, encodeTextStep, encodeTurn, type StateOrigin } from './cursor-state.js';
import { derivedId, sha256 } from './hash.js';
import { rebuildMemory } from './restore-memory.js';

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
