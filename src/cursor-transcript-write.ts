import type { Entry, Event, ToolCall } from './chat.js';
import { formatPatch } from './chat-edits.js';
import { isLostRow, joinEvents, message } from './chat-events.js';
import { formatTimestamp } from './cursor-prompt.js';
import { TOOLS } from './cursor-tools.js';
import { asObject, omit, type Json, type JsonObject } from './json.js';

/** The field that marks a line as CAM's. It travels with the line, through an import too. */
export const REBUILT = 'rebuilt';
/** Keeps a turn whose prompt is lost apart from the one before it. */
const LOST_PROMPT = message('user', '[This message could not be read.]');

/** A call under the name and the subject field that transcripts use. */
export function toTranscriptCall({ tool, name, subject, input, edits }: ToolCall): {
  name: string;
  input: Json;
} {
  const fields = asObject(input);
  if (tool === 'other' || ['mcp', 'plan', 'question'].includes(tool) || !fields) return { name, input };
  if (edits?.some(({ hunks }) => hunks.length > 0)) {
    return { name: 'ApplyPatch', input: `*** Begin Patch\n${formatPatch(edits)}\n*** End Patch\n` };
  }
  const known = TOOLS[tool];
  const named = subject && tool !== 'lints' ? { [known.subject[0]]: subject } : {};
  return { name: known.names[0], input: { ...named, ...omit(fields, known.subject) } };
}

export function formatLine(role: string, content: JsonObject[], more?: JsonObject): string {
  return `${JSON.stringify({ role, message: { content }, ...more })}\n`;
}

/** A transcript has no place for thinking or results. */
function rebuildLine(event: Event): string[] {
  const line = (role: string, block: JsonObject): string[] => [
    formatLine(role, [block], { [REBUILT]: true }),
  ];
  if (event.type === 'tool_call') return line('assistant', { type: 'tool_use', ...toTranscriptCall(event) });
  if (event.type !== 'message') return [];
  if (event.role === 'assistant') return line('assistant', { type: 'text', text: event.text });
  if (event.role !== 'user') return [];
  const timestamp = event.time ? `<timestamp>${formatTimestamp(event.time)}</timestamp>\n` : '';
  const query = event.byCursor ? event.text : `\n${event.text}\n`;
  return line('user', { type: 'text', text: `${timestamp}<user_query>${query}</user_query>` });
}

/** The lines for a turn that only a database has. */
export function rebuildLines(rows: Entry[]): string[] {
  return [...(rows[0] && isLostRow(rows[0]) ? [LOST_PROMPT] : []), ...joinEvents(rows)].flatMap(rebuildLine);
}
