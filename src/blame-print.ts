import type { LogEntry, LoggedChat } from './blame-log.js';
import type { BlameReport, LineReport } from './blame-request.js';
import { fit, PLAIN, wrap, type Style } from './output.js';
import { markFork } from './registry-listing.js';
import { inertInline } from './render-markup.js';
import type { Citing } from './review-links.js';
import { clip, oneLine, plural, printable, squeeze } from './text.js';
import { formatDay, formatMinute } from './times.js';

interface Terminal {
  style?: Style;
  columns?: number;
}

const LONGEST_CHANGED_LINE = 240;
const LABEL_WIDTH = 9;
const LINES_QUOTED = 5;
const expand = (text: string): string => text.replaceAll('\t', '    ');

/** The file, with a code and turn beside the first of each run of lines. */
function printListing(lines: LineReport[], { style = PLAIN, columns }: Terminal): string[] {
  const labels = lines.map(({ code, turn, parent }) =>
    code === null
      ? ''
      : `${parent ? `${parent.code}>` : ''}${code} ${turn === null ? 'dropped' : `#${turn}`}`,
  );
  const width = labels.reduce((widest, label) => Math.max(widest, label.length), 1);
  const digits = String(lines.at(-1)?.line).length;
  return lines.map(({ line, text }, index) => {
    const label = labels[index]!;
    const gutter =
      label && label === labels[index - 1] ? style.dim('│'.padEnd(width)) : style.green(label.padEnd(width));
    return `${gutter} ${style.dim(String(line).padStart(digits))}  ${fit(expand(text), columns && Math.max(20, columns - width - digits - 3))}`.trimEnd();
  });
}

function printWhy(
  { code, turn, droppedTurn, parent, commit, subject, why }: LineReport,
  { style = PLAIN, columns }: Terminal,
): string[] {
  const width = columns && columns - LABEL_WIDTH;
  const row = (label: string, lines: string[]): string[] =>
    lines.map((line, index) => (style.dim((index === 0 ? label : '').padEnd(LABEL_WIDTH)) + line).trimEnd());
  const quote = (text: string, count: number): string[] =>
    text ? wrap(oneLine(text, ((width ?? 80) - 8) * count), width) : [];
  // A change may be at the end of its line, so only context is cut to one row.
  const paint = (line: string): string[] =>
    /^[+-]/.test(line)
      ? wrap(clip(expand(line), LONGEST_CHANGED_LINE), width).map((part) =>
          (line[0] === '+' ? style.green : style.red)(part),
        )
      : [style.dim(fit(expand(line), width))];
  const { title, author, time, prompt, request, said, edit, earlier } = why!;
  const asked = request
    ? [...quote(`(turn ${request.turn}) ${request.prompt}`, 3), ...quote(`(turn ${turn}) ${prompt}`, 1)]
    : quote(prompt, LINES_QUOTED - 1);
  const quotes = said
    .filter(({ text }) => !squeeze(asked.join('')).includes(squeeze(text)))
    .flatMap((one) => wrap(`${style.dim(`(${one.source}, turn ${one.turn})`)} ${one.text}`, width));
  const facts = [
    author,
    droppedTurn ? `dropped turn ${droppedTurn}` : `turn ${turn}`,
    time && formatMinute(time),
    parent && `subagent of ${parent.code}`,
  ];
  return [
    '',
    ...row('Chat', [
      style.bold(fit(`${code}  ${title}`, width)),
      style.dim(facts.filter(Boolean).join(' · ')),
    ]),
    ...row('Asked', asked),
    ...row('Said', quotes),
    ...row('Edit', edit.flatMap(paint)),
    ...row('Commit', [fit(commit ? `${commit.slice(0, 7)} ${subject}` : 'none yet', width)]),
    ...row(
      'Earlier',
      earlier.length > 0
        ? wrap(earlier.map((one) => (one.turn ? `${one.code} turn ${one.turn}` : one.code)).join(', '), width)
        : [],
    ),
    ...row('Open', [
      style.cyan(`cam show ${code}${droppedTurn ? ' --dropped' : ''} --turns ${droppedTurn ?? turn}`),
    ]),
  ];
}

export function printBlame({ lines, isRange }: BlameReport, terminal: Terminal): string[] {
  const listing = printListing(lines, terminal);
  if (!isRange) return listing;
  const explained = lines.filter(({ why }) => why).flatMap((line) => printWhy(line, terminal));
  if (explained.length > 0) return [...listing, ...explained];
  const commits = new Set(
    lines.map(({ commit, subject }) => (commit ? `${commit.slice(0, 7)} ${subject}` : 'none yet')),
  );
  const verdict = `No archived chat is known to have written ${lines.length === 1 ? 'this line' : 'these lines'}.`;
  return [
    ...listing,
    '',
    verdict,
    ...[...commits].slice(0, LINES_QUOTED).map((commit) => fit(`Commit: ${commit}`, terminal.columns)),
  ];
}

function describeShare({ lines, turns, committed }: LoggedChat): string {
  const shown = turns.slice(0, 3).sort((a, b) => a - b);
  const where =
    turns.length > 0 &&
    `turn${turns.length > 1 ? 's' : ''} ${shown.join(', ')}${turns.length > 3 ? ', …' : ''}`;
  return (
    [lines > 0 && plural(lines, 'line'), committed && 'committed', where].filter(Boolean).join(', ') ||
    'through its subagent'
  );
}

/** One text for each entry. */
export function printLog(entries: LogEntry[], { style = PLAIN, columns }: Terminal): string[] {
  let lastBranch: string | undefined;
  return entries.map(({ commit, subject, date, branch, chats }) => {
    const head = `${style.yellow(commit?.slice(0, 7) ?? '-'.padEnd(7))} ${style.dim(formatDay(date))} `;
    if (!commit) {
      return `${head}${style.bold(chats[0]!.code)} ${fit(`${markFork(chats[0]!)} (${[chats[0]!.author, 'no commit here'].filter(Boolean).join(', ')})`, columns && columns - 20 - chats[0]!.code.length)}`;
    }
    const rows = chats.map((chat) => {
      const share = [chat.author, describeShare(chat)].filter(Boolean).join(', ');
      const title = fit(
        markFork(chat),
        columns && Math.max(12, columns - 12 - chat.code.length - share.length),
      );
      return `${' '.repeat(8)}${style.bold(chat.code)} ${title} ${style.dim(`(${share})`)}`;
    });
    // Named where it changes, as it is the same for most neighbours.
    const label = branch && branch !== lastBranch ? `(${printable(branch)}) ` : '';
    lastBranch = branch;
    return [
      head + style.cyan(label) + fit(subject, columns && Math.max(12, columns - 19 - label.length)),
      ...rows,
    ].join('\n');
  });
}

export function printLogAsMarkdown(entries: LogEntry[], { cite, withText }: Citing): string[] {
  const describe = (chat: LoggedChat): string =>
    cite(chat, chat.turns[0]) + (withText ? ` ${inertInline(markFork(chat))}` : '');
  return entries.flatMap(({ commit, subject, chats }) =>
    commit
      ? [
          `- ${commit.slice(0, 7)} ${inertInline(subject)}`,
          ...chats.map((chat) => `  - ${describe(chat)} (${describeShare(chat)})`),
        ]
      : `- ${describe(chats[0]!)} (no commit here)`,
  );
}
