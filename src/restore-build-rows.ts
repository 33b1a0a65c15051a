import type { Entry, Event, Step } from './chat.js';
import { formatEdits } from './chat-edits.js';
import { stepAt } from './chat-events.js';
import { ASSISTANT, parseRow, REBUILT_ID, USER } from './cursor-row.js';
import { TOOLS } from './cursor-tools.js';
import { derivedId } from './hash.js';
import { asObject, omit, type JsonObject } from './json.js';

// Builds database records for messages that only a transcript has.

const TOOL_CAPABILITY = 15;
const THINKING_CAPABILITY = 30;

function toolData({ call, result }: Step, toolCallId: string): JsonObject {
  const known = call.tool === 'other' ? undefined : TOOLS[call.tool];
  const fields = asObject(call.input) ?? { input: call.input };
  const named = known && call.subject && call.tool !== 'mcp' && call.tool !== 'lints';
  return {
    tool: known?.numbers[0] ?? 0,
    name: known?.names[1] ?? call.name,
    toolCallId,
    status: result?.status === 'failed' ? 'error' : 'completed',
    rawArgs: '',
    params: named ? { [known.subject[1]]: call.subject, ...omit(fields, known.subject) } : fields,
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
    const bubbleId = REBUILT_ID + derivedId(seed, index).slice(REBUILT_ID.length);
    const fields = buildFields(events, index, bubbleId);
    return fields ? [parseRow({ record: { bubbleId, ...fields } }, 'database')] : [];
  });
}
