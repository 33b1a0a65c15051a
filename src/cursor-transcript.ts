import { isMessage, type Event, type Message, type ToolCall } from './chat.js';
import { formatTimestamp, parsePrompt } from './cursor-prompt.js';
import { describeCall, TOOLS } from './cursor-tools.js';
import { CamError } from './errors.js';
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
import { checkSize, LIMITS } from './limits.js';
import { splitLines } from './text.js';

/** A transcript line that holds a message, with the lines around it that hold none. */
export interface Line {
  /** The exact text, with its line end. */
  text: string;
  events: Event[];
  /** Blank, `metadata` and `turn_ended` lines. Cursor drops them freely, so they are never compared. */
  before: string;
  after: string;
  /** Errors that the lines after it report. */
  errors: Message[];
}

/** Cursor's stand-in for reasoning that the provider hid. */
const FILLER = /(?:^|\n)\[REDACTED\](?=\n|$)/g;

export function message(role: Message['role'], text: string): Message {
  return { type: 'message', role, text };
}

function keyword(value: Json | undefined): string {
  return asString(value)?.trim().toLowerCase() ?? '';
}

function blockEvents(block: Json): Event[] {
  const fields = typeof block === 'string' ? { type: 'text', text: block } : (asObject(block) ?? {});
  switch (keyword(fields.type)) {
    case 'text': {
      const text = (asString(fields.text) ?? '').replace(FILLER, '').trimEnd();
      return text ? [message('assistant', text)] : [];
    }
    case 'thinking':
      return [{ type: 'thinking', text: asString(fields.thinking) ?? asString(fields.text) ?? '' }];
    case 'tool_use':
      return [describeCall(asString(fields.name) ?? 'unknown', fields.input ?? {})];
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
  const events = (typeof content === 'string' ? [content] : asArray(content)).flatMap(blockEvents);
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

/** A transcript's lines, if they are within the limits. */
export function checkedLines(text: string): string[] {
  const lines = splitLines(text, LIMITS.linesInChat + 1);
  if (lines.length > LIMITS.linesInChat) {
    throw new CamError('too-large', `It has more lines than the limit of ${LIMITS.linesInChat}.`);
  }
  const longest = lines.findIndex(({ length }) => length > LIMITS.line);
  if (longest >= 0) checkSize(`Line ${longest + 1}`, lines[longest]!.length, LIMITS.line);
  return lines;
}

export function parseTranscript(transcript: string): Line[] {
  const lines: Line[] = [];
  let before = '';
  for (const text of checkedLines(transcript)) {
    const blank = text.trim() === '';
    const value = blank ? undefined : parseJson(text);
    checkNesting(value);
    const fields = asObject(value);
    const last = lines.at(-1);
    if (!blank && !['turn_ended', 'metadata', 'error'].includes(keyword(fields?.type))) {
      const events = (fields && lineEvents(fields)) ?? [
        message(value === undefined ? 'lost' : 'unknown', text.trim()),
      ];
      lines.push({ text, events, before: last ? '' : before, after: '', errors: [] });
    } else if (last) {
      last.after += text;
      last.errors.push(...readError(fields));
    } else {
      before += text;
    }
  }
  return lines;
}

export function joinLines(lines: Line[]): string {
  const parts = lines.flatMap(({ before, text, after }) => [before, text, after]).filter(Boolean);
  return parts
    .map((part, index) => (part.endsWith('\n') || index === parts.length - 1 ? part : `${part}\n`))
    .join('');
}

/** Cursor may be in the middle of writing the last line. It is whole by the next export. */
export function withoutHalfLine(text: string): string {
  const start = text.lastIndexOf('\n') + 1;
  const last = text.slice(start);
  const couldGrow = /^\s*\{/.test(last) && !last.includes('\r');
  return couldGrow && parseJson(last) === undefined ? text.slice(0, start) : text;
}

/** A call under the name and the subject field that transcripts use. */
export function transcriptCall({ tool, name, subject, input, diff }: ToolCall): {
  name: string;
  input: Json;
} {
  const fields = asObject(input);
  if (tool === 'other' || tool === 'mcp' || !fields) return { name, input };
  if (diff !== undefined) {
    const header = diff.startsWith('*** ') ? '' : `*** Update File: ${subject}\n`;
    return { name: 'ApplyPatch', input: `*** Begin Patch\n${header}${diff}\n*** End Patch\n` };
  }
  const known = TOOLS[tool];
  const named = subject && tool !== 'lints' ? { [known.subject[0]]: subject } : {};
  return { name: known.names[0], input: { ...named, ...omit(fields, known.subject) } };
}

export function transcriptLine(role: string, content: JsonObject[]): string {
  return `${JSON.stringify({ role, message: { content } })}\n`;
}

/** Writes events in Cursor's transcript format, which has no place for thinking or results. */
export function writeTranscript(events: Event[]): string {
  const lines = events.map((event) => {
    if (event.type === 'tool_call') {
      return transcriptLine('assistant', [{ type: 'tool_use', ...transcriptCall(event) }]);
    }
    if (event.type !== 'message') return '';
    if (event.role === 'assistant') return transcriptLine('assistant', [{ type: 'text', text: event.text }]);
    if (event.role !== 'user') return '';
    const timestamp = event.time ? `<timestamp>${formatTimestamp(event.time)}</timestamp>\n` : '';
    return transcriptLine('user', [
      { type: 'text', text: `${timestamp}<user_query>\n${event.text}\n</user_query>` },
    ]);
  });
  return lines.join('');
}
