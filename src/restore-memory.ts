import type { Event, Step } from './chat.js';
import { isMessage, splitAtPrompts, stepAt } from './chat-events.js';
import { toTranscriptCall } from './cursor-transcript-write.js';
import { asObject, type JsonObject } from './json.js';
import { clip } from './text.js';

/** About 50,000 tokens, which leaves any current model room to go on. */
const MEMORY_LENGTH = 200_000;
const MESSAGE_LENGTH = 20_000;
const TOOL_LENGTH = 2_000;

function toolMessages({ call, result }: Step, toolCallId: string): JsonObject[] {
  const { name, input } = toTranscriptCall(call);
  const toolName = name.replace(/[^\w-]/g, '_').slice(0, 64);
  const text = typeof input === 'string' ? input : JSON.stringify(input);
  const args = text.length <= TOOL_LENGTH && asObject(input) ? input : { input: clip(text, TOOL_LENGTH) };
  const outcome = result?.output
    ? clip(result.output, TOOL_LENGTH)
    : `(${result?.status ?? 'done'}; the output was not kept)`;
  return [
    { role: 'assistant', content: [{ type: 'tool-call', toolCallId, toolName, args }] },
    { role: 'tool', content: [{ type: 'tool-result', toolCallId, toolName, result: outcome }] },
  ];
}

/** Messages in groups that must stay together, since a model refuses a call without its result. */
function groupMessages(turn: Event[], number: number): string[][] {
  return turn.flatMap((event, index) => {
    const step = stepAt(turn, index);
    if (step) {
      return [toolMessages(step, `call_${number}_${index}`).map((message) => JSON.stringify(message))];
    }
    if (!isMessage(event, 'user') && !isMessage(event, 'assistant')) return [];
    const text = clip(event.text, MESSAGE_LENGTH);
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

/** The model's memory of a chat, as JSON messages in order: the newest turns that fit. */
export function rebuildMemory(events: Event[]): string[] {
  const lengthOf = (groups: string[][]): number =>
    groups.flat().reduce((sum, message) => sum + message.length, 0);
  const kept: string[][][] = [];
  let room = MEMORY_LENGTH;
  for (const [number, turn] of [...splitAtPrompts(events).entries()].reverse()) {
    const groups = groupMessages(turn, number);
    let length = lengthOf(groups);
    if (length > room && kept.length > 0) break;
    // A last turn that is too long by itself keeps its prompt and its end.
    while (length > room && groups.length > 1) length -= lengthOf(groups.splice(1, 1));
    room -= length;
    kept.unshift(groups);
  }
  return kept.flat(2);
}
