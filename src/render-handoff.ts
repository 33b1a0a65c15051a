import type { Chat, Event } from './chat.js';
import { findPrompt, listChangedFiles, listSteps, splitAtPrompts, stepAt } from './chat-events.js';
import { describePrompt, findCanned } from './chat-gist.js';
import { readEvents, readTitle, readTodos } from './chat-reading.js';
import { UsageError } from './errors.js';
import { renderCard } from './render-cards.js';
import { codeInline, plainInline } from './render-markup.js';
import { renderProse, type ProseStyle } from './render-prose.js';
import { formatStep, summariseStep } from './render-step.js';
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
const SHARES = { request: 0.25, plan: 0.3, files: 0.1, todos: 0.1, prompts: 0.2 };

const lengthOf = (blocks: string[]): number => blocks.reduce((sum, block) => sum + block.length + 2, 0);

/** Escaping makes text longer, so it is cut until the rendered form fits. An agent reads the source, so a prompt is an `aside`. */
function proseWithin(text: string, style: ProseStyle, room: number): string[] {
  for (let length = room; length > 10; length = Math.floor(length * 0.8)) {
    const prose = renderProse(clip(text, length), style);
    if (prose.length <= room) return [prose];
  }
  return [];
}

/** A list that keeps its last items when there is no room for all. */
function listWithin(heading: string, items: string[], room: number): string[] {
  let left = room - heading.length - 30;
  const kept = items.slice(items.findLastIndex((item) => (left -= item.length + 3) < 0) + 1);
  const skipped = kept.length < items.length ? [`… ${items.length - kept.length} more`] : [];
  return kept.length > 0
    ? [`## ${heading}`, [...skipped, ...kept].map((item) => `- ${item}`).join('\n')]
    : [];
}

function turnBlocks(events: Event[], number: number): string[] {
  const blocks = events.flatMap((event, index) => {
    const step = stepAt(events, index);
    if (step?.call.questions?.length) return renderCard(step.call, WORDS.en);
    if (step) {
      const error =
        step.result?.status === 'failed' ? clippedBlock(step.result.output, WORDS.en, 'text', 12) : [];
      return [[`*${formatStep(summariseStep(step, WORDS.en), codeInline)}*`, ...error].join('\n\n')];
    }
    if (event.type !== 'message') return [];
    return event.role === 'user' || event.role === 'assistant'
      ? [renderProse(event.text, event.role === 'user' ? 'aside' : 'reply')]
      : [];
  });
  return [`### Turn ${number}`, ...blocks];
}

/** Whole turns from the end. If not even the last fits, its prompt and its final reply, cut. */
function lastTurns(turns: Event[][], room: number): { count: number; blocks: string[] } {
  const blocks: string[] = [];
  let count = 0;
  for (let left = room; count < turns.length; count++) {
    const turn = turnBlocks(turns.at(-1 - count)!, turns.length - count);
    if ((left -= lengthOf(turn)) < 0) break;
    blocks.unshift(...turn);
  }
  const last = turns.at(-1);
  if (count > 0 || !last) return { count, blocks };
  const prompt = [
    `### Turn ${turns.length}, shortened`,
    ...proseWithin(findPrompt(last)?.text ?? '', 'aside', room / 3),
  ];
  const reply = last.findLast((event) => event.type === 'message' && event.role === 'assistant');
  const shortened = [
    ...prompt,
    ...proseWithin(reply && 'text' in reply ? reply.text : '', 'reply', room - lengthOf(prompt) - 2),
  ];
  return lengthOf(shortened) <= room ? { count: 1, blocks: shortened } : { count: 0, blocks: [] };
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
  const request = proseWithin(prompts[0] ?? '', 'aside', room * SHARES.request - 20);
  const open = readTodos(chat).filter(({ status }) => status !== 'completed' && status !== 'cancelled');
  const plan = listSteps(events).findLast(({ call }) => call.plan?.text)?.call.plan;
  const planText = plan
    ? proseWithin([plan.overview, plan.text].filter(Boolean).join('\n\n'), 'reply', room * SHARES.plan - 120)
    : [];
  const facts = [
    ...(planText.length > 0
      ? [`## ${plainInline(['Latest plan', plan?.name].filter(Boolean).join(': '), 50)}`, ...planText]
      : []),
    ...listWithin(
      'Files changed',
      listChangedFiles(events).map((file) => codeInline(file)),
      room * SHARES.files,
    ),
    ...listWithin(
      'Open to-dos',
      open.map(({ content }) => `[ ] ${plainInline(content)}`),
      room * SHARES.todos,
    ),
  ];
  const start = [...(request.length > 0 ? ['## First request', ...request] : [])];
  const laterPrompts = (shown: number): string[] => {
    const earlier = prompts.slice(1, turns.length - shown);
    const length = Math.max(60, Math.min(300, (room * SHARES.prompts) / earlier.length - 20));
    return listWithin(
      'Later prompts',
      earlier.map((prompt) =>
        plainInline(findCanned(prompt) ? describePrompt({ text: prompt }, length) : oneLine(prompt, length)),
      ),
      room * SHARES.prompts,
    );
  };
  const heading = '## Last turns';
  const reserved =
    turns.length > 2
      ? Math.min(
          room * SHARES.prompts,
          lengthOf(prompts.slice(1).map((prompt) => prompt.slice(0, 300))) * 2 + 50,
        )
      : 0;
  const { count, blocks } = lastTurns(turns, room - lengthOf([...start, ...facts, heading]) - reserved);
  const later = laterPrompts(count);
  return [
    ...head,
    ...start,
    ...(lengthOf(later) <= reserved ? later : []),
    ...facts,
    ...(count > 0 ? [heading, ...blocks] : []),
  ];
}

/** A brief to start a new chat from, never longer than the budget. */
export function renderHandoff(chats: Briefed[], tokens: number): string {
  const budget = Math.floor((tokens * CHARACTERS_PER_TOKEN) / chats.length);
  return chats.flatMap((chat) => brief(chat, budget)).join('\n\n');
}
