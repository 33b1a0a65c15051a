import { codeBlock, codeInline, countWithin, fold, inertInline } from './render-markup.js';
import type { ReviewHunk } from './review-diff.js';
import type { Citing } from './review-links.js';
import type { Review, ReviewedChat } from './review-report.js';
import { describeOutcome, describeRange, nameHunks, sumUpChecks, sumUpReview } from './review-summary.js';
import { clip, oneLine, plural } from './text.js';

// A review for a pull request or a CI summary.

/** GitHub refuses a longer description. */
const MOST_CHARACTERS = 65_000;
const LINES_OF_A_HUNK = 40;
const MOST_FLAGS = 30;
const FILES_NAMED = 8;

/** How much of each chat is given, until the whole fits. */
const DETAILS = ['lines', 'hunks', 'chats'] as const;
type Detail = (typeof DETAILS)[number];

const indent = (block: string): string => block.replace(/^(?=.)/gm, '  ');

function listHunksInline(hunks: ReviewHunk[]): string {
  const names = nameHunks(hunks);
  return (
    names.slice(0, FILES_NAMED).map(codeInline).join(', ') +
    (names.length > FILES_NAMED ? ` and ${names.length - FILES_NAMED} more` : '')
  );
}

function foldHunks(hunks: ReviewHunk[]): string {
  const diff = hunks.flatMap((hunk) => [
    `@@ ${nameHunks([hunk])[0]} @@`,
    ...hunk.lines.slice(0, LINES_OF_A_HUNK).map((line) => `+${clip(line, 200)}`),
    ...(hunk.to - hunk.from >= LINES_OF_A_HUNK ? [' …'] : []),
  ]);
  return fold(plural(hunks.length, 'hunk'), [codeBlock(diff.join('\n'), 'diff')]);
}

function printChat(chat: ReviewedChat, { cite, withText }: Citing, detail: Detail): string[] {
  const facts = [
    chat.author && inertInline(chat.author),
    plural(chat.lines, 'line'),
    plural(chat.turns.length, 'turn'),
    plural(chat.checks.length, 'check'),
  ]
    .filter(Boolean)
    .join(' · ');
  if (!withText || detail === 'chats') {
    return [`- ${cite(chat)} ${withText ? `${inertInline(chat.title, 80)} · ` : ''}${facts}`];
  }
  const turns = chat.turns.map(({ turn, dropped, gist, plan, hunks }) => {
    const below = [
      plan && `Plan: ${inertInline(`${plan.name}. ${plan.overview}`)}`,
      hunks.length > 0 && listHunksInline(hunks),
      hunks.length > 0 && detail === 'lines' && foldHunks(hunks),
    ].flatMap((block) => (block ? `\n\n${indent(block)}` : []));
    return `- ${cite(chat, dropped ? null : turn)} ${dropped ? 'dropped ' : ''}turn ${turn}: ${inertInline(gist)}${below.join('')}`;
  });
  const checks = sumUpChecks(chat)
    .slice(-10)
    .map((check) => `${codeInline(oneLine(check.command, 80))} ${describeOutcome(check)}`);
  return [
    `### ${cite(chat)} ${inertInline(chat.title)}`,
    facts,
    turns.join('\n'),
    ...(checks.length > 0 ? [`Checks: ${checks.join('; ')}.`] : []),
    ...(chat.lintsOnly ? ["Only the editor's lints were read after its last edit."] : []),
  ];
}

function printAt(review: Review, citing: Citing, detail: Detail): string[] {
  const { flags, chats, untraced, notes } = review;
  const { cite, withText } = citing;
  const place = (id: string | null, turn: number | null): string => {
    const chat = chats.find((one) => one.id === id);
    return chat ? ` ${cite(chat, turn)}${turn ? ` turn ${turn}` : ''}` : '';
  };
  const listed = flags.slice(0, MOST_FLAGS).map(({ kind, text, chat, turn, diff }) => {
    const start = `- **${kind}**${place(chat, turn)}`;
    return withText || !chat
      ? `${start}: ${inertInline(text)}${diff ? `\n\n${indent(codeBlock(diff.map((line) => clip(line, 200)).join('\n'), 'diff'))}\n` : ''}`
      : start;
  });
  const undone = chats
    .flatMap((chat) => chat.undone.map(({ name, turn }) => `${codeInline(name)} in${place(chat.id, turn)}`))
    .slice(0, 20);
  return [
    `## Review of ${inertInline(describeRange(review))}`,
    inertInline(sumUpReview(review)),
    [
      ...listed,
      ...(flags.length > MOST_FLAGS ? [`- And ${plural(flags.length - MOST_FLAGS, 'more flag')}.`] : []),
    ]
      .join('\n')
      .trimEnd() || (chats.length > 0 ? 'No flags.' : ''),
    withText && undone.length > 0 ? `Added and taken out again: ${undone.join(', ')}.` : '',
    ...chats.flatMap((chat) => printChat(chat, citing, detail)),
    ...(untraced.length > 0
      ? ['### No chat found', listHunksInline(untraced), detail === 'lines' ? foldHunks(untraced) : '']
      : []),
    ...notes.map((note) => inertInline(note)),
  ].filter(Boolean);
}

export function printReviewAsMarkdown(review: Review, citing: Citing): string {
  let blocks: string[] = [];
  for (const detail of DETAILS) {
    blocks = printAt(review, citing, detail);
    if (countWithin(blocks, MOST_CHARACTERS) === blocks.length) return blocks.join('\n\n');
  }
  return [
    ...blocks.slice(0, countWithin(blocks, MOST_CHARACTERS - 100)),
    'The rest did not fit. Run `cam review` for all of it.',
  ].join('\n\n');
}
