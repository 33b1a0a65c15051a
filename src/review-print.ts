import { fit, PLAIN, wrap } from './output.js';
import type { TextOptions } from './render-text.js';
import type { ReviewHunk } from './review-diff.js';
import type { Review, ReviewedChat } from './review-report.js';
import { describeOutcome, describeRange, nameHunks, sumUpChecks, sumUpReview } from './review-summary.js';
import { compareText, oneLine, plural, printable } from './text.js';

// A review as text, for a terminal or an agent.

const FILES_SHOWN = 6;
const CHECKS_SHOWN = 6;
const MOST_UNDONE = 6;
const DEFAULT_WIDTH = 120;

export function printReview(
  review: Review,
  { style = PLAIN, columns = DEFAULT_WIDTH }: TextOptions,
  withLines = false,
): string[] {
  const { flags, chats, untraced } = review;
  const codes = new Map(chats.map(({ id, code }) => [id, code]));
  const hang = (indent: number, text: string): string[] =>
    wrap(text, columns - indent, { hard: false }).map((line) => ' '.repeat(indent) + line);
  const paint = (indent: number, line: string): string =>
    ' '.repeat(indent) +
    (line[0] === '-' ? style.red : style.green)(
      fit(`${line[0]} ${line.slice(1).replaceAll('\t', '  ')}`, columns - indent),
    );
  const printHunks = (indent: number, hunks: ReviewHunk[]): string[] => {
    const pad = (text: string): string => ' '.repeat(indent) + style.cyan(text);
    if (withLines) {
      return hunks.flatMap((hunk) => [
        ...nameHunks([hunk]).map(pad),
        ...hunk.lines.map((line) => paint(indent, `+${line}`)),
      ]);
    }
    const names = nameHunks(hunks);
    return [
      ...names.slice(0, FILES_SHOWN),
      ...(names.length > FILES_SHOWN ? [`and ${plural(names.length - FILES_SHOWN, 'more file')}`] : []),
    ].map(pad);
  };
  const label = (name: string, chat: string | null, turn: number | null): string =>
    style.yellow(style.bold(name)) +
    (chat ? style.dim(`  ${codes.get(chat)}${turn ? ` turn ${turn}` : ''}`) : '');

  const undone = chats
    .flatMap(({ id, undone }) => undone.map((one) => ({ ...one, id })))
    .sort((a, b) => compareText(a.kind, b.kind));
  const printChat = (chat: ReviewedChat): string[] => {
    const facts = [
      chat.author,
      plural(chat.lines, 'line'),
      chat.parent && `for ${codes.get(chat.parent) ?? 'another chat'}`,
    ]
      .filter(Boolean)
      .join(', ');
    const checks = sumUpChecks(chat).slice(-CHECKS_SHOWN);
    return [
      '',
      `${style.bold(`${chat.code}  ${fit(chat.title, Math.max(12, columns - chat.code.length - facts.length - 4))}`)}  ${style.dim(facts)}`,
      ...chat.turns.flatMap(({ turn, dropped, gist, plan, hunks }) => [
        `${style.green(String(turn).padStart(3))}  ${fit(dropped ? `(dropped) ${gist}` : gist, columns - 5)}`,
        ...(plan
          ? hang(5, oneLine(`Plan: ${plan.name}. ${plan.overview}`, 2 * columns - 30)).map((line) =>
              style.dim(line),
            )
          : []),
        ...printHunks(5, hunks),
      ]),
      ...checks.map(
        (check) =>
          `  ${{ passed: style.green('✓'), failed: style.red('✗'), unknown: style.dim('?') }[check.outcome]}  ${fit(oneLine(check.command), Math.max(12, columns - 50))}  ${style.dim(describeOutcome(check))}`,
      ),
      ...(chat.lintsOnly ? [style.dim("     Only the editor's lints were read after its last edit.")] : []),
      ...(undone.length > MOST_UNDONE && chat.undone.length > 0
        ? hang(5, `Added and took out again: ${chat.undone.map(({ name }) => name).join(', ')}`)
        : []),
    ];
  };
  return [
    style.bold(fit(printable(describeRange(review)), columns)),
    ...hang(0, sumUpReview(review)),
    ...(flags.length + undone.length > 0 ? [''] : chats.length > 0 ? ['No flags.'] : []),
    ...flags.flatMap(({ kind, text, chat, turn, diff = [] }) => [
      label(kind, chat, turn),
      ...hang(2, printable(text)),
      ...diff.map((line) => paint(2, printable(line))),
    ]),
    ...(undone.length > 0
      ? [
          label('added and taken out again', null, null),
          ...hang(
            2,
            undone
              .slice(0, MOST_UNDONE)
              .map(({ name, id, turn }) => `${name} (${codes.get(id)} turn ${turn})`)
              .join(', ') + (undone.length > MOST_UNDONE ? ', …' : ''),
          ),
        ]
      : []),
    ...chats.flatMap(printChat),
    ...(untraced.length > 0 ? ['', style.bold('No chat found'), ...printHunks(5, untraced)] : []),
  ];
}
