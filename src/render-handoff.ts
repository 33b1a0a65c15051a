import type { Chat, Event, FileEdit, Plan, Step } from './chat.js';
import { listCommitSubjects } from './chat-commands.js';
import { countChanges } from './chat-edits.js';
import { findPrompt, groupEdits, listSteps, listTexts, splitAtPrompts, stepAt } from './chat-events.js';
import { describeTurns, isGitButton, shortenCanned } from './chat-gist.js';
import { readEvents, readTitle, readTodos } from './chat-reading.js';
import { UsageError } from './errors.js';
import { renderCard } from './render-cards.js';
import { codeInline, plainInline } from './render-markup.js';
import { renderProse, type ProseStyle } from './render-prose.js';
import { formatCounts, formatStep, summariseStep } from './render-step.js';
import { clippedBlock } from './render-turn.js';
import { WORDS } from './render-words.js';
import { clip, oneLine } from './text.js';

export interface Briefed {
  chat: Chat;
  code: string;
  /** Where the whole chat is, as the agent would name it. */
  path: string;
}

export const DEFAULT_TOKENS = 8000;
const CHARACTERS_PER_TOKEN = 4;
/** The most of the room that each part may take. The last turns get whatever is left. */
const SHARES = { request: 0.25, plan: 0.3, files: 0.08, todos: 0.1, prompts: 0.15 };
/** A request or a plan with more turns after it than this is background, and gets a smaller share. */
const RECENT_TURNS = 4;
const BACKGROUND_SHARE = 0.05;
/** Of the last turns' room, the most for one prompt and one reply, so that a paste cannot crowd out other turns. */
const TURN_SHARES = { prompt: 0.1, reply: 0.3 };
const FILES_IN_A_TURN = 8;
/** Cursor's own copy of a plan is not part of the work. */
const PLAN_FILE = /\.cursor[\\/]plans[\\/]/;

const lengthOf = (blocks: string[]): number => blocks.reduce((sum, block) => sum + block.length + 2, 0);

/** Escaping makes text longer, so it is cut until the rendered form fits. An agent reads the source, so a prompt is an `aside`. */
function proseWithin(text: string, style: ProseStyle, room: number): string[] {
  for (let length = room; length > 10; length = Math.floor(length * 0.8)) {
    const prose = renderProse(clip(text, length), style);
    if (prose.length <= room) return [prose];
  }
  return [];
}

/** A list that keeps its first or its last items when there is no room for all. */
function listWithin(heading: string, items: string[], room: number, keeps: 'first' | 'last'): string[] {
  let left = room - heading.length - 30;
  const ordered = keeps === 'first' ? items : items.toReversed();
  const kept = ordered.filter((item) => (left -= item.length + 3) >= 0);
  if (kept.length === 0) return [];
  if (kept.length < items.length) kept.push(`… ${items.length - kept.length} more`);
  return [`## ${heading}`, (keeps === 'first' ? kept : kept.reverse()).map((item) => `- ${item}`).join('\n')];
}

/** By the number of edits, and then by their lines. */
function listMostChanged(events: Event[]): [path: string, edits: FileEdit[]][] {
  const files = Array.from(groupEdits(events), ([path, edits]) => {
    const { added, removed } = countChanges(edits);
    return { path, edits, lines: added + removed };
  });
  return files
    .filter(({ path }) => !PLAN_FILE.test(path))
    .sort((a, b) => b.edits.length - a.edits.length || b.lines - a.lines)
    .map(({ path, edits }) => [path, edits]);
}

function describeFile([path, edits]: [string, FileEdit[]]): string {
  if (edits.at(-1)!.action === 'delete') return `${codeInline(path)}, deleted`;
  return codeInline(path) + formatCounts(edits) + (edits.length > 1 ? ` in ${edits.length} edits` : '');
}

function briefStep(step: Step): string[] {
  if (step.call.questions?.length) return renderCard(step.call, WORDS.en);
  const error =
    step.result?.status === 'failed' ? clippedBlock(step.result.output, WORDS.en, 'text', 12) : [];
  return [
    `*${formatStep(summariseStep(step, WORDS.en), (subject) => codeInline(oneLine(subject)))}*`,
    ...error,
  ];
}

function wholeTurn(events: Event[]): string[] {
  return events.flatMap((event, index) => {
    const step = stepAt(events, index);
    if (step) return briefStep(step);
    if (event.type !== 'message') return [];
    if (event.role === 'user') return renderProse(shortenCanned(event.text), 'aside');
    return event.role === 'assistant' ? renderProse(event.text, 'reply') : [];
  });
}

/** The prompt, what was decided, changed and committed, a failure that it ended on, and the closing reply. */
function turnOutcome(events: Event[], promptRoom: number, replyRoom: number): string[] {
  const steps = listSteps(events);
  const files = listMostChanged(events).map(([path]) => codeInline(path));
  const more = files.length > FILES_IN_A_TURN ? [WORDS.en.more(files.length - FILES_IN_A_TURN)] : [];
  const isTelling = (step: Step): boolean =>
    Boolean(step.call.questions?.length) || (step === steps.at(-1) && step.result?.status === 'failed');
  return [
    ...proseWithin(shortenCanned(findPrompt(events)?.text ?? ''), 'aside', promptRoom),
    ...steps.filter(isTelling).flatMap(briefStep),
    ...(files.length > 0 ? [`*Changed ${[...files.slice(0, FILES_IN_A_TURN), ...more].join(', ')}*`] : []),
    ...listCommitSubjects(events).map((subject) => `*Committed ${codeInline(subject)}*`),
    ...proseWithin(listTexts(events, 'assistant').at(-1) ?? '', 'reply', replyRoom),
  ];
}

/** A chat that fits is given whole. Of any other, the outcomes of as many turns from the end as fit. */
function lastTurns(turns: Event[][], room: number): { count: number; blocks: string[] } {
  const takeLast = (render: (events: Event[]) => string[]): ReturnType<typeof lastTurns> => {
    const blocks: string[] = [];
    let count = 0;
    for (let left = room; count < turns.length; count++) {
      const turn = [`### Turn ${turns.length - count}`, ...render(turns.at(-1 - count)!)];
      if ((left -= lengthOf(turn)) < 0) break;
      blocks.unshift(...turn);
    }
    return { count, blocks };
  };
  const whole = takeLast(wholeTurn);
  if (whole.count === turns.length) return whole;
  const latest = turns.findLast((events) => !isGitButton(findPrompt(events)?.text ?? ''));
  const outcomes = takeLast((events) => {
    const scale = events === latest ? 2 * room : room;
    return turnOutcome(events, scale * TURN_SHARES.prompt, scale * TURN_SHARES.reply);
  });
  // In very little room, only what was said.
  return outcomes.count > 0
    ? outcomes
    : takeLast((events) =>
        turnOutcome(
          events.filter(({ type }) => type === 'message'),
          room / 4,
          room / 2,
        ),
      );
}

function brief({ chat, code, path }: Briefed, budget: number): string[] {
  const head = [
    `# ${plainInline(`${code}: ${oneLine(readTitle(chat), 80)}`)}`,
    `This is a brief of an earlier chat. The whole chat is in ${codeInline(`@${path}`)}.`,
  ];
  const room = budget - lengthOf(head);
  if (room < 0) {
    throw new UsageError(`That budget is too small for ${code}. Give --tokens at least 100 for each chat.`);
  }
  const events = readEvents(chat);
  const turns = splitAtPrompts(events);
  const prompts = turns.map((turn) => findPrompt(turn)?.text ?? '');
  const roomFor = (part: 'request' | 'plan', turn: number): number =>
    turns.length - turn > RECENT_TURNS + 1
      ? Math.min(room * SHARES[part], Math.max(400, room * BACKGROUND_SHARE))
      : room * SHARES[part];
  const request = proseWithin(shortenCanned(prompts[0] ?? ''), 'aside', roomFor('request', 0) - 20);
  const open = readTodos(chat).filter(({ status }) => status !== 'completed' && status !== 'cancelled');
  const findPlan = (some: Event[]): Plan | undefined =>
    listSteps(some).findLast(({ call }) => call.plan?.text)?.call.plan;
  const plan = findPlan(events);
  // A plan with open to-dos is still being built, however old it is.
  const planRoom = roomFor('plan', open.length > 0 ? turns.length : turns.findLastIndex(findPlan));
  const planText = plan
    ? proseWithin([plan.overview, plan.text].filter(Boolean).join('\n\n'), 'reply', planRoom - 120)
    : [];
  const facts = [
    ...(planText.length > 0
      ? [`## ${plainInline(['Latest plan', plan?.name].filter(Boolean).join(': '), 50)}`, ...planText]
      : []),
    ...listWithin('Files changed', listMostChanged(events).map(describeFile), room * SHARES.files, 'first'),
    ...listWithin(
      'Open to-dos',
      open.map(({ content }) => `[ ] ${plainInline(content)}`),
      room * SHARES.todos,
      'first',
    ),
  ];
  const start = request.length > 0 ? ['## First request', ...request] : [];
  const laterPrompts = (shown: number, within: number): string[] => {
    const earlier = turns
      .slice(1, turns.length - shown)
      .filter((_, index) => !isGitButton(prompts[index + 1]!));
    const length = Math.floor(Math.max(80, Math.min(300, (room * SHARES.prompts) / earlier.length - 20)));
    const items = describeTurns(earlier, length)
      .filter(Boolean)
      .map((gist) => plainInline(gist));
    return listWithin('Later prompts', items, within, 'last');
  };
  const heading = '## Last turns';
  const reserved = lengthOf(laterPrompts(1, room * SHARES.prompts));
  const { count, blocks } = lastTurns(turns, room - lengthOf([...start, ...facts, heading]) - reserved);
  const left = room - lengthOf([...start, ...facts, heading, ...blocks]);
  return [
    ...head,
    ...start,
    ...laterPrompts(count, left),
    ...facts,
    ...(count > 0 ? [heading, ...blocks] : []),
  ];
}

/** A brief to start a new chat from, never longer than the budget. */
export function renderHandoff(chats: Briefed[], tokens: number): string {
  const budget = Math.floor((tokens * CHARACTERS_PER_TOKEN) / chats.length);
  return chats.flatMap((chat) => brief(chat, budget)).join('\n\n');
}
