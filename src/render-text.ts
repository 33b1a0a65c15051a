import type { Event, Message, Step } from './chat.js';
import { formatEdits } from './chat-edits.js';
import { stepAt } from './chat-events.js';
import { describeNotice } from './chat-gist.js';
import type { TurnOutline } from './chat-outline.js';
import { fit, PLAIN, wrap, type Style } from './output.js';
import { lastSegment } from './path-rules.js';
import { isCard, readCardOutcome, renderCard, renderTodos } from './render-cards.js';
import { formatArguments, stepLine, takeDiffExcerpt, takeExcerpt } from './render-step.js';
import { WORDS } from './render-words.js';
import { oneLine } from './text.js';
import { formatMinute } from './times.js';

// A chat as plain text, for a terminal or an agent.

export interface TextOptions {
  style?: Style;
  columns?: number;
  /** With thinking and whole output. */
  full?: boolean;
}

const EXCERPT_LINES = 8;
const words = WORDS.en;

function wrapped(text: string, columns: number | undefined, indent = ''): string[] {
  return text
    .split('\n')
    .flatMap((line) => wrap(line, columns && columns - indent.length))
    .map((line) => (indent + line).trimEnd());
}

function stepLines(step: Step, { style = PLAIN, columns, full }: TextOptions): string[] {
  const { call, result } = step;
  if (isCard(call)) {
    const card = renderCard(call, words, true).flatMap((block) => ['', ...wrapped(block, columns, '  ')]);
    return [...card.slice(1), ...wrapped(readCardOutcome(step), columns, '  ')];
  }
  const paint = result?.status === 'failed' ? style.red : style.cyan;
  const command =
    full && call.tool === 'shell' && oneLine(call.subject) !== call.subject ? call.subject : undefined;
  const diff = formatEdits(call.edits);
  const todos = call.todos
    ? wrapped(
        renderTodos(call.todos.items, (text) => text),
        columns,
        '    ',
      )
    : [];
  const details = [command, full ? formatArguments(call) : '', diff, result?.output].flatMap((text) => {
    if (!text?.trim()) return [];
    const { head, skipped, tail } = full
      ? { head: text, skipped: 0, tail: '' }
      : (text === diff ? takeDiffExcerpt : takeExcerpt)(text.trimEnd(), EXCERPT_LINES);
    const shown = skipped > 0 ? `${head}\n… ${skipped} more characters …\n${tail}` : head.trimEnd();
    const colour = (line: string): Style['dim'] =>
      text !== diff
        ? style.dim
        : line.startsWith('+')
          ? style.green
          : line.startsWith('-')
            ? style.red
            : style.dim;
    return shown
      .split('\n')
      .flatMap((line) => wrapped(line, columns, '    ').map((part) => colour(line)(part)));
  });
  return [...wrap(`• ${stepLine(step, words)}`, columns).map((line) => paint(line)), ...todos, ...details];
}

function messageLines(
  message: Message,
  number: number,
  { style = PLAIN, columns, full }: TextOptions,
): string[] {
  if (message.role === 'assistant') return wrapped(message.text, columns);
  if (message.role === 'cursor') {
    const text = full
      ? [...(message.wrappers ?? []), message].map((part) => part.text).join('\n')
      : describeNotice(message, 200);
    return wrapped(`• ${words.notices.cursor}: ${text}`, columns).map((line) => style.dim(line));
  }
  if (message.role !== 'user') {
    return wrapped(`! ${words.notices[message.role]}: ${message.text}`, columns).map((line) =>
      style.yellow(line),
    );
  }
  const attached = message.attachments
    ? wrapped(`${words.attached}: ${message.attachments.join(', ')}`, columns)
    : [];
  return [
    style.green(`── Turn ${number}${message.time ? ` · ${formatMinute(message.time)}` : ''} ──`),
    ...wrapped(message.text, columns, '> ').map((line) => style.bold(line)),
    ...attached.map((line) => style.dim(line)),
  ];
}

export function renderTurn(events: Event[], number: number, options: TextOptions): string[] {
  const { style = PLAIN, columns, full } = options;
  return events.flatMap((event, index) => {
    const step = stepAt(events, index);
    if (step) {
      return [...(events[index - 1]?.type.startsWith('tool') ? [] : ['']), ...stepLines(step, options)];
    }
    if (event.type === 'message') return ['', ...messageLines(event, number, options)];
    return event.type === 'thinking' && full
      ? ['', ...wrapped(event.text, columns, '  ').map((line) => style.dim(line))]
      : [];
  });
}

const FILES_NAMED = 3;
const OUTLINE_WIDTH = 120;

/** The prompt, and below it what came of it. The ending gives way to the files and the commit. */
export function renderOutline(
  turns: TurnOutline[],
  { style = PLAIN, columns = OUTLINE_WIDTH }: TextOptions,
): string[] {
  const digits = String(turns.at(-1)?.turn).length;
  const width = columns - digits - 2;
  return turns.flatMap(({ turn, prompt, ending, files, commits }) => {
    const more = files.length > FILES_NAMED ? ` +${files.length - FILES_NAMED}` : '';
    const commit = commits.at(-1);
    const made =
      commit &&
      fit(`commit ${commit.hash?.slice(0, 7) ?? `"${commit.subject}"`}`, files.length > 0 ? 24 : width >> 1);
    const facts = [
      fit(files.slice(0, FILES_NAMED).map(lastSegment).join(', '), made ? width >> 2 : width >> 1) + more,
      made,
    ]
      .filter(Boolean)
      .join(' · ');
    const outcome = [
      style.dim(fit(ending, width - (facts ? facts.length + 3 : 0))),
      style.cyan(facts),
    ].filter((_, index) => [ending, facts][index]);
    return [
      `${style.green(String(turn).padStart(digits))}  ${fit(prompt, width)}`,
      ...(outcome.length > 0 ? [' '.repeat(digits + 2) + outcome.join(style.dim(' · '))] : []),
    ];
  });
}
