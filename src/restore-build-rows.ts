import type { Entry, Event, Step } from './chat.js';
import { formatEdits } from './chat-edits.js';
import { stepAt } from './chat-events.js';
import { ASSISTANT, parseRow, rebuiltId, USER } from './cursor-row.js';
import { asObject, type JsonObject } from './json.js';

// Builds database records for messages that only a transcript has.

const TOOL_CAPABILITY = 15;
const THINKING_CAPABILITY = 30;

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

/** `seed` makes the ids the same on every run. */
export function buildRows(events: Event[], seed: string): Entry[] {
  return events.flatMap((_, index) => {
    const bubbleId = rebuiltId(seed, index);
    const fields = buildFields(events, index, bubbleId);
    return fields ? [parseRow({ record: { bubbleId, ...fields } }, 'database')] : [];
  });
}
