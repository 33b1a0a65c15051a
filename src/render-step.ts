import type { FileEdit, Step, ToolCall } from './chat.js';
import { countChanges } from './chat-edits.js';
import { readNote } from './chat-events.js';
import { asObject, asObjects, asString, dig, firstString, formatFields, unwrapJson } from './json.js';
import type { Words } from './render-words.js';
import { oneLine, printable } from './text.js';

/** What a tool call did, in parts that Markdown, HTML and a terminal each dress their own way. */
export interface StepSummary {
  verb: string;
  subject: string;
  /** The subject is a command or a pattern, rather than a path or words. */
  isCode: boolean;
  /** Follows the subject directly: ` +4 −1` or `, exit 1`. */
  outcome: string;
}

export function formatCounts(edits: FileEdit[] | undefined): string {
  const { added, removed } = countChanges(edits);
  return added + removed > 0 ? ` +${added} −${removed}` : '';
}

/** The arguments that say most about a call such as `SwitchMode`, `SearchConversations` or one to the browser. */
const TELLING_ARGUMENTS = ['target_mode_id', 'targetModeId', 'query', 'url', 'element', 'filename', 'server'];

function nameOtherCall({ name, input }: ToolCall): string {
  return [name, oneLine(printable(firstString(asObject(input), TELLING_ARGUMENTS) ?? ''))].join(' ').trim();
}

export function summariseStep({ call, result }: Step, words: Words): StepSummary {
  const status = result && result.status !== 'ok' ? words.status[result.status] : undefined;
  const details = [
    call.range && words.lines(call.range),
    result?.exitCode ? words.exit(result.exitCode) : status,
  ];
  const { step } = readNote(call);
  return {
    verb: step ? words.progress : words.tools[call.tool],
    subject: step ?? (call.tool === 'other' ? nameOtherCall(call) : call.subject),
    isCode: !step && ['shell', 'grep', 'glob', 'mcp', 'other'].includes(call.tool),
    outcome:
      formatCounts(call.edits) +
      details
        .filter(Boolean)
        .map((detail) => `, ${detail}`)
        .join(''),
  };
}

/** What an MCP tool, or one with no form of its own, was given, a line each. */
function listArguments(call: ToolCall): string {
  const { tool, input } = call;
  if (tool === 'other') return readNote(call).step ? '' : formatFields(input);
  if (tool !== 'mcp') return '';
  const given =
    dig(input, 'arguments') ??
    dig(input, 'toolArgs') ??
    dig(input, 'args') ??
    asObjects(dig(input, 'tools'))[0]?.parameters ??
    input;
  const lines = Object.entries(asObject(unwrapJson(given)) ?? {}).map(
    ([name, value]) => `${name}: ${asString(value) ?? JSON.stringify(value)}`,
  );
  return lines.join('\n');
}

/** Names, and JSON inside a string, may still hold escape codes. */
export function formatArguments(call: ToolCall): string {
  return printable(listArguments(call));
}

export function formatStep(
  { verb, subject, outcome }: StepSummary,
  dress: (subject: string) => string,
): string {
  return `${verb}${subject ? ` ${dress(subject)}` : ''}${outcome}`;
}

export function stepLine(step: Step, words: Words, length = 200): string {
  const summary = summariseStep(step, words);
  return formatStep(summary, (subject) =>
    summary.isCode ? `\`${oneLine(subject, length)}\`` : oneLine(subject, length),
  );
}

/** The steps that matter most, in their own order: failures, then changes, then commands. */
export function chooseTellingSteps(steps: Step[], count: number): Step[] {
  const weight = ({ call, result }: Step): number =>
    result?.status === 'failed' ? 3 : call.edits || call.tool === 'task' ? 2 : Number(call.tool === 'shell');
  const chosen = new Set(steps.toSorted((a, b) => weight(b) - weight(a)).slice(0, count));
  return steps.filter((step) => chosen.has(step));
}

export interface Excerpt {
  head: string;
  /** The number of characters left out between the two. */
  skipped: number;
  tail: string;
}

function hasMoreLines(text: string, most: number): boolean {
  let at = -1;
  for (let line = 0; line < most; line++) if ((at = text.indexOf('\n', at + 1)) < 0) return false;
  return true;
}

/** The start and the end of a long text, since a failure is mostly at one of them. */
export function takeExcerpt(text: string, maxLines: number): Excerpt {
  const maxLength = maxLines * 120;
  if (text.length <= maxLength && !hasMoreLines(text, maxLines)) return { head: text, skipped: 0, tail: '' };
  const head = text
    .slice(0, maxLength / 2)
    .split('\n', maxLines / 2)
    .join('\n')
    .replace(/[\ud800-\udbff]$/, '');
  const rest = text.slice(Math.max(head.length, text.length - maxLength / 4)).replace(/^[\udc00-\udfff]/, '');
  const tail = rest
    .split('\n')
    .slice(-maxLines / 4)
    .join('\n');
  return { head, skipped: text.length - head.length - tail.length, tail };
}

const LONGEST_CHANGED_LINE = 400;

/** Keeps so many unchanged lines beside each change. As in any diff, `@@` parts the stretches. */
function narrowContext(lines: string[], context: number): string[] {
  const isKept = (index: number): boolean =>
    lines[index]![0] !== ' ' ||
    lines.slice(Math.max(0, index - context), index + context + 1).some((line) => /^[+-]/.test(line));
  const kept = [...lines.keys()].filter(isKept);
  return kept.flatMap((index, place) => {
    const [line, before] = [lines[index]!, kept[place - 1] ?? index];
    return before < index - 1 && !/^[@*]/.test(line) && !/^[@*]/.test(lines[before]!) ? ['@@', line] : [line];
  });
}

/** A long diff gives up its unchanged lines before any that changed. */
export function takeDiffExcerpt(diff: string, maxLines: number): Excerpt {
  const whole = takeExcerpt(diff, maxLines);
  if (whole.skipped === 0 || !/^[+-]/m.test(diff)) return whole;
  const lines = diff.split('\n');
  const changes = narrowContext(lines, 0);
  const fits = (some: string[]): boolean =>
    some.filter((line) => line[0] !== '@').length <= maxLines &&
    some.join('').length <= maxLines * LONGEST_CHANGED_LINE;
  if (!fits(changes)) return takeExcerpt(changes.join('\n'), maxLines);
  const shown = [3, 1].map((context) => narrowContext(lines, context)).find(fits) ?? changes;
  return { head: shown.join('\n'), skipped: 0, tail: '' };
}
