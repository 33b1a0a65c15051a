import type { Entry, Event, Message, ToolCall } from './chat.js';
import { formatPatch } from './chat-edits.js';
import { isLostRow, isMessage, joinEvents, message } from './chat-events.js';
import { formatTimestamp, parsePrompt } from './cursor-prompt.js';
import { describeCall, PATCH_END, TOOLS } from './cursor-tools.js';
import { sha256 } from './hash.js';
import {
  asArray,
  asObject,
  asString,
  checkNesting,
  dig,
  listLeaves,
  omit,
  parseJson,
  type Json,
  type JsonObject,
} from './json.js';
import { checkLines } from './limits.js';
import { findFencedLines, splitLines } from './text.js';

/** Cursor's stand-in for reasoning that the provider hid. */
const HIDDEN_REASONING = '[REDACTED]';

/** In a code fence, the same line is the reply's own. */
function withoutFiller(text: string): string {
  if (!text.includes(HIDDEN_REASONING)) return text;
  const lines = text.split('\n');
  const fenced = findFencedLines(lines);
  return lines.filter((line, index) => line !== HIDDEN_REASONING || fenced.has(index)).join('\n');
}

function keyword(value: Json | undefined): string {
  return asString(value)?.trim().toLowerCase() ?? '';
}

export const PATCH_START = '*** Begin Patch';

/** In a `.txt` transcript a patch starts on the line of the tool's name, and the reply may run on after it. */
function callEvents(name: string, input: Json): Event[] {
  if (!name.endsWith(PATCH_START)) return [describeCall(name, input)];
  // An earlier CAM took a line of the patch such as `  key: value` for another argument.
  const parts = Object.entries(asObject(input) ?? {}).map(
    ([key, value]) => `${key === 'input' ? '' : `  ${key}: `}${asString(value) ?? ''}`,
  );
  const [body = '', ...rest] = parts.join('\n').split(PATCH_END);
  const reply = rest.join('').trim();
  const call = describeCall(
    name.slice(0, -PATCH_START.length).trim(),
    `${PATCH_START}\n${body.trimEnd()}\n*** End Patch\n`,
  );
  return reply ? [call, message('assistant', reply)] : [call];
}

function blockEvents(block: Json, role: string): Event[] {
  const fields = typeof block === 'string' ? { type: 'text', text: block } : (asObject(block) ?? {});
  switch (keyword(fields.type)) {
    case 'text': {
      const written = asString(fields.text) ?? '';
      const text = (role === 'user' ? written : withoutFiller(written)).trimEnd();
      return text ? [message('assistant', text)] : [];
    }
    case 'thinking':
      return [{ type: 'thinking', text: asString(fields.thinking) ?? asString(fields.text) ?? '' }];
    case 'tool_use':
      return callEvents(asString(fields.name) ?? 'unknown', fields.input ?? {});
    case 'tool_result':
      return [
        {
          type: 'tool_result',
          status: fields.is_error ? 'failed' : 'ok',
          output: listLeaves(fields.content).join('\n'),
        },
      ];
    default:
      return [message('unknown', JSON.stringify(block))];
  }
}

function lineEvents(line: JsonObject): Event[] | undefined {
  const content = dig(line, 'message', 'content') ?? line.content;
  const role = keyword(line.role);
  if (content === undefined || (role !== 'user' && role !== 'assistant')) return undefined;
  const events = (typeof content === 'string' ? [content] : asArray(content)).flatMap((block) =>
    blockEvents(block, role),
  );
  const words = events.filter((event) => isMessage(event, 'assistant'));
  const text = words.map((event) => event.text).join('\n');
  // The command-line agent has been seen to put prompts in assistant lines.
  const isPrompt =
    role === 'user' ||
    (/^(?:<timestamp>.{0,100}\n)?<user_query>\n/.test(text) && text.endsWith('</user_query>'));
  if (!isPrompt || words.length === 0) return events;
  return [parsePrompt(text), ...events.filter((event) => !isMessage(event, 'assistant'))];
}

function readError(line: JsonObject | undefined): Message[] {
  if (!line || keyword(line.type) === 'metadata' || keyword(line.status) === 'success') return [];
  return [message('error', asString(line.error) ?? asString(line.status) ?? 'error')];
}

/** An entry's source is its line's exact text. */
export function parseTranscript(transcript: string[]): Entry[] {
  const lines: Entry[] = [];
  let before = '';
  for (const text of checkLines(transcript)) {
    const blank = text.trim() === '';
    const value = blank ? undefined : parseJson(text);
    checkNesting(value);
    const fields = asObject(value);
    const last = lines.at(-1)?.padding;
    if (!blank && !['turn_ended', 'metadata', 'error'].includes(keyword(fields?.type))) {
      const events = (fields && lineEvents(fields)) ?? [
        message(value === undefined ? 'lost' : 'unknown', text.trim()),
      ];
      lines.push({
        id: sha256(text.trim()),
        store: 'transcript',
        events,
        startsTurn: isMessage(events[0], 'user'),
        rebuilt: fields?.[REBUILT] === true,
        padding: { before: last ? '' : before, after: '', errors: [] },
        source: text,
      });
    } else if (last) {
      last.after += text;
      last.errors.push(...readError(fields));
    } else {
      before += text;
    }
  }
  reinterpret(lines);
  return lines;
}

/** What only a line's neighbours can tell. */
function reinterpret(lines: Entry[]): void {
  let isWrapping = false;
  for (const [index, { events, source, startsTurn }] of lines.entries()) {
    const [first] = events;
    if (startsTurn && first?.type === 'message') {
      const isTyped = /<user_query>(?:\\r)?\\n|user_query\\u003e/.test(source as string);
      if (isWrapping && !isTyped && !first.attachments) first.byCursor = true;
      isWrapping ||= isTyped;
    }
    // A `.txt` transcript runs the reply on from the thinking. Only one line with more work after it is surely thought.
    const isLast = lines[index + 1]?.startsTurn ?? true;
    if (
      events.length === 1 &&
      first?.type === 'thinking' &&
      first.text &&
      (isLast || first.text.includes('\n'))
    ) {
      events[0] = message('assistant', first.text);
    }
  }
}

/** The reverse of `parseTranscript`. A file's last line may lack its line end, and gets one if another follows it. */
export function toTranscript(entries: Entry[]): string[] {
  const lines: string[] = [];
  for (const { padding, source } of entries) {
    for (const text of [padding?.before, source as string, padding?.after]) {
      for (const line of splitLines(text ?? '')) lines.push(line);
    }
  }
  return lines.map((line, index) => (line.endsWith('\n') || index === lines.length - 1 ? line : `${line}\n`));
}

/** Cursor may be in the middle of writing the last line. It is whole by the next export. */
export function withoutHalfLine(lines: string[]): string[] {
  const last = lines.at(-1) ?? '';
  const couldGrow = /^\s*\{/.test(last) && !/[\r\n]/.test(last);
  return couldGrow && parseJson(last) === undefined ? lines.slice(0, -1) : lines;
}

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
  if (edits?.some(({ hunks, withheld }) => withheld ?? hunks.length > 0)) {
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
