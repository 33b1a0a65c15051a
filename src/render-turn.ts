import type { Event, Message } from './chat.js';
import { stepAt } from './chat-events.js';
import { describeNotice, describePrompt, findCanned } from './chat-gist.js';
import { isCard, renderCard } from './render-cards.js';
import { codeInline, escapeHtml, fold, plainInline, quote } from './render-markup.js';
import { renderProse } from './render-prose.js';
import type { Words } from './render-words.js';
import { clippedBlock, renderWork, type WorkStyle } from './render-work.js';
import { clip } from './text.js';
import { formatMinute } from './times.js';

export interface TurnStyle extends WorkStyle {
  /** The most characters of one message. */
  proseLength: number;
}

/** With its number and time, a heading then fits one line on GitHub. */
const HEADING_LENGTH = 46;
const NOTICE_LENGTH = 70;

export function formatHeading(prompt: Message, number: number, words: Words): { gist: string; text: string } {
  const gist = describePrompt(prompt, HEADING_LENGTH) || words.prompt;
  return { gist, text: `${number}. ${gist}${prompt.time ? ` · ${formatMinute(prompt.time)}` : ''}` };
}

function renderSpeech(text: string, kind: 'prompt' | 'reply', { proseLength, words }: TurnStyle): string[] {
  const left = text.length - proseLength;
  return [renderProse(clip(text, proseLength), kind), left > 0 ? `*${words.clipped(left)}*` : ''];
}

function renderPrompt(prompt: Message, number: number, style: TurnStyle): string[] {
  const { words, outputLines } = style;
  const { gist, text } = formatHeading(prompt, number, words);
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

function renderMessage(message: Message, number: number, style: TurnStyle): string[] {
  const { role, text, wrappers = [] } = message;
  const { words, outputLines } = style;
  if (role === 'user') return renderPrompt(message, number, style);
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

/** One turn as Markdown. The work between two things that were said shares one fold. */
export function renderTurn(events: Event[], number: number, style: TurnStyle): string {
  const blocks: string[] = [];
  let work: Event[] = [];
  const endWork = (): void => {
    if (work.length > 0) blocks.push(renderWork(work, style));
    work = [];
  };
  for (const [index, event] of events.entries()) {
    const step =
      stepAt(events, index) ?? (event.type === 'tool_result' ? stepAt(events, index - 1) : undefined);
    if (event.type !== 'message' && !(step && isCard(step.call))) work.push(event);
    else endWork();
    if (event.type === 'message') blocks.push(...renderMessage(event, number, style));
    else if (event.type === 'tool_call' && isCard(event)) {
      const card = renderCard(event, style.words);
      // A quote's bar shows where a long plan ends.
      blocks.push(
        event.plan && card.join('').length <= style.proseLength
          ? quote(card.join('\n\n'))
          : event.plan
            ? renderSpeech(event.plan.text, 'reply', style).join('\n\n')
            : card.join('\n\n'),
      );
      const isUnread = event.questions?.every(
        ({ options, answer }) => !answer && !options.some(({ chosen }) => chosen),
      );
      if (isUnread || step?.result?.status === 'failed') {
        blocks.push(...clippedBlock(step?.result?.output ?? '', style.words));
      }
    }
  }
  endWork();
  return blocks.filter(Boolean).join('\n\n');
}
