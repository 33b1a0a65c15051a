import type { Event, Message, Step } from './chat.js';
import { stepAt } from './chat-events.js';
import { describeNotice, describePrompt, findCanned } from './chat-gist.js';
import { isCard, readCardOutcome, renderCard } from './render-cards.js';
import { codeInline, countWithin, escapeHtml, fold, plainInline, quote } from './render-markup.js';
import { renderProse } from './render-prose.js';
import type { Words } from './render-words.js';
import { clippedBlock, renderWork, type WorkStyle } from './render-work.js';
import { clip } from './text.js';
import { formatMinute } from './times.js';

export interface TurnStyle extends WorkStyle {
  /** The most characters of one message. */
  proseLength: number;
  /** The most bytes of the whole turn. */
  turnBytes: number;
}

/** With its number and time, a heading then fits one line on GitHub. */
const HEADING_LENGTH = 46;
const NOTICE_LENGTH = 70;

export interface Heading {
  gist: string;
  text: string;
}

export function formatHeading(prompt: Message, number: number, words: Words): Heading {
  const gist = describePrompt(prompt, HEADING_LENGTH) || words.prompt;
  return { gist, text: `${number}. ${gist}${prompt.time ? ` · ${formatMinute(prompt.time)}` : ''}` };
}

function renderSpeech(text: string, kind: 'prompt' | 'reply', { proseLength, words }: TurnStyle): string[] {
  const left = text.length - proseLength;
  return [renderProse(clip(text, proseLength), kind), left > 0 ? `*${words.clipped(left)}*` : ''];
}

function renderPrompt(prompt: Message, { gist, text }: Heading, style: TurnStyle): string[] {
  const { words, outputLines } = style;
  const body =
    prompt.text === '' || plainInline(gist) === prompt.text ? [] : renderSpeech(prompt.text, 'prompt', style);
  return [
    `## ${plainInline(text)}`,
    ...(findCanned(prompt.text) ? [fold(words.canned, body.filter(Boolean))] : body),
    prompt.attachments ? `*${words.attached}:* ${prompt.attachments.map(codeInline).join(', ')}` : '',
    ...(outputLines > 0 ? (prompt.wrappers ?? []) : []).map(({ tag, text }) =>
      fold(`${words.context}: ${escapeHtml(tag)}`, clippedBlock(text, words, 'text', outputLines)),
    ),
  ];
}

function renderMessage(message: Message, heading: Heading | undefined, style: TurnStyle): string[] {
  const { role, text, wrappers = [] } = message;
  const { words, outputLines } = style;
  if (role === 'user') return renderPrompt(message, heading!, style);
  if (role === 'assistant') return renderSpeech(text, 'reply', style);
  if (role === 'cursor') {
    const whole = [...wrappers.map((wrapper) => wrapper.text), text].filter(Boolean).join('\n\n');
    return [
      fold(
        `⚙️ ${words.notices.cursor}: ${escapeHtml(describeNotice(message, NOTICE_LENGTH))}`,
        clippedBlock(whole, words, 'text', outputLines || 4),
      ),
    ];
  }
  const notice = `⚠️ **${words.notices[role]}:**`;
  return role === 'error' || /^[\w ']+$/.test(text)
    ? [`${notice} ${plainInline(text)}`]
    : [notice, ...clippedBlock(text, words, 'text', outputLines || 4)];
}

function renderDecision(step: Step, { words, proseLength }: TurnStyle): string[] {
  const { call } = step;
  const { plan } = call;
  const outcome = clippedBlock(readCardOutcome(step), words);
  if (!plan) return [...renderCard(call, words), ...outcome];
  const card = renderCard({ ...call, plan: { ...plan, text: clip(plan.text, proseLength) } }, words);
  const left = plan.text.length - proseLength;
  // A quote's bar shows where a long plan ends.
  return [quote(card.join('\n\n')), left > 0 ? `*${words.clipped(left)}*` : '', ...outcome];
}

/** A turn that is too long loses its middle, since the request and the outcome matter most. */
function joinWithin(blocks: string[], { turnBytes, words }: TurnStyle): string {
  if (turnBytes === Infinity || countWithin(blocks, turnBytes) === blocks.length) return blocks.join('\n\n');
  const start = countWithin(blocks, turnBytes / 3);
  const end = blocks.length - countWithin(blocks.slice(start).reverse(), (turnBytes * 2) / 3);
  const note = `*${words.clipped(blocks.slice(start, end).join('').length)}*`;
  return [...blocks.slice(0, start), note, ...blocks.slice(end)].join('\n\n');
}

/** One turn as Markdown, with the heading of its prompt. The work between two things that were said shares one fold. */
export function renderPageTurn(events: Event[], heading: Heading | undefined, style: TurnStyle): string {
  const blocks: string[][] = [];
  let work: Event[] = [];
  const say = (said: string[]): void => {
    blocks.push(work.length > 0 ? [renderWork(work, style)] : [], said);
    work = [];
  };
  for (const [index, event] of events.entries()) {
    const step = stepAt(events, event.type === 'tool_result' ? index - 1 : index);
    if (event.type === 'message') say(renderMessage(event, heading, style));
    else if (!step || !isCard(step.call)) work.push(event);
    else if (event.type === 'tool_call') say(renderDecision(step, style));
  }
  say([]);
  return joinWithin(blocks.flat().filter(Boolean), style);
}
