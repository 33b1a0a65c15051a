import type { Event, Message, Step } from './chat.js';
import { formatEdits } from './chat-edits.js';
import { findPrompt, listSteps, readNote, stepAt } from './chat-events.js';
import { describeNotice, describePrompt, describeTurns, findCanned } from './chat-gist.js';
import { asString, dig } from './json.js';
import { isCard, readCardOutcome, renderCard, renderTodos } from './render-cards.js';
import { codeBlock, codeInline, countWithin, escapeHtml, fold, plainInline, quote } from './render-markup.js';
import { splitPastes } from './render-pastes.js';
import { renderProse } from './render-prose.js';
import {
  chooseTellingSteps,
  formatArguments,
  formatStep,
  summariseStep,
  takeDiffExcerpt,
  takeExcerpt,
} from './render-step.js';
import type { Words } from './render-words.js';
import { clip, oneLine } from './text.js';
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

/** A turn with no prompt has none. */
export function listHeadings(turns: Event[][], words: Words): (Heading | undefined)[] {
  return describeTurns(turns, HEADING_LENGTH).map((described, index) => {
    const [prompt, gist] = [findPrompt(turns[index]!), described || words.prompt];
    return (
      prompt && { gist, text: `${index + 1}. ${gist}${prompt.time ? ` · ${formatMinute(prompt.time)}` : ''}` }
    );
  });
}

function renderFoldingPastes(text: string, words: Words): string[] {
  return splitPastes(text).map(({ lines, isFolded }) => {
    const part = lines.join('\n');
    const prose = renderProse(part, 'prompt');
    if (!isFolded) return prose;
    const gist = describePrompt({ text: part }, HEADING_LENGTH);
    return fold(`${words.longText(lines.length)}: ${escapeHtml(gist)}`, [prose]);
  });
}

function renderSpeech(text: string, kind: 'prompt' | 'reply', { proseLength, words }: TurnStyle): string[] {
  const left = text.length - proseLength;
  const shown = clip(text, proseLength);
  return [
    ...(kind === 'prompt' ? renderFoldingPastes(shown, words) : [renderProse(shown, kind)]),
    left > 0 ? `*${words.clipped(left)}*` : '',
  ];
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

// What the agent did between two replies: thinking and tool calls, in one fold.

export interface WorkStyle {
  words: Words;
  linkTo: (subagent: string) => string | undefined;
  /** With 0, a fold's summary is all that is left of the work. */
  outputLines: number;
  diffLines: number;
  hasThinking: boolean;
}

const OUTPUT_LINES = 60;
const STEPS_IN_SUMMARY = 3;
const SUBJECT_IN_SUMMARY = 60;

export function clippedBlock(
  text: string,
  words: Words,
  language = 'text',
  maxLines = OUTPUT_LINES,
): string[] {
  const { head, skipped, tail } = (language === 'diff' ? takeDiffExcerpt : takeExcerpt)(
    text.trimEnd(),
    maxLines,
  );
  if (head.trim() === '' && skipped === 0) return [];
  return skipped === 0
    ? [codeBlock(head, language)]
    : [codeBlock(head, language), `*${words.clipped(skipped)}*`, codeBlock(tail, language)];
}

function inputBlocks({ call }: Step, { words, outputLines, diffLines }: WorkStyle): string[] {
  if (call.edits) return clippedBlock(formatEdits(call.edits), words, 'diff', diffLines);
  switch (call.tool) {
    case 'shell':
      return oneLine(call.subject, 100) === call.subject.trim()
        ? []
        : clippedBlock(call.subject, words, 'sh', diffLines);
    case 'todo':
      return [renderTodos(call.todos?.items ?? [])];
    case 'task':
      return [renderProse(asString(dig(call.input, 'prompt')) ?? '', 'aside')].filter(
        (block) => block !== '>',
      );
    default:
      return clippedBlock(formatArguments(call), words, 'text', outputLines);
  }
}

function stepBlocks(step: Step, style: WorkStyle): string[] {
  const { call, result } = step;
  const { words, outputLines } = style;
  const subagentLink = style.linkTo(call.subagent ?? '');
  const summary = summariseStep(step, words);
  const isWords = call.tool === 'task' || call.tool.endsWith('_search') || readNote(call).step;
  const line = formatStep(summary, (subject) =>
    isWords ? plainInline(subject) : codeInline(oneLine(subject, call.tool === 'shell' ? 100 : 400)),
  );
  const showsOutput = call.tool !== 'read' || result?.status === 'failed';
  return [
    subagentLink ? `${line} → ${subagentLink}` : line,
    ...inputBlocks(step, style),
    ...(showsOutput ? clippedBlock(result?.output ?? '', words, 'text', outputLines) : []),
  ];
}

function endOfPath(path: string): string {
  return oneLine(
    path.length > SUBJECT_IN_SUMMARY
      ? path.slice(-SUBJECT_IN_SUMMARY).replace(/^[^\\/]*[\\/]|^.?/u, '…/')
      : path,
  );
}

function summariseWork(steps: Step[], words: Words): string {
  const chosen = chooseTellingSteps(steps, STEPS_IN_SUMMARY);
  const parts = chosen.map((step) => {
    const summary = summariseStep(step, words);
    return formatStep(summary, (subject) => {
      const text = escapeHtml(
        step.call.edits || step.call.tool === 'read'
          ? endOfPath(subject)
          : oneLine(subject, SUBJECT_IN_SUMMARY),
      );
      return summary.isCode ? `<code>${text}</code>` : text;
    });
  });
  if (steps.length > chosen.length) parts.push(words.more(steps.length - chosen.length));
  return parts.join(' · ') || words.thought;
}

function renderWork(events: Event[], style: WorkStyle): string {
  const { words, outputLines, hasThinking } = style;
  const steps = listSteps(events);
  if (steps.length === 0 && !hasThinking) return '';
  if (outputLines === 0) return `<p>▹ ${summariseWork(steps, words)}</p>`;
  const blocks = events.flatMap((event, index) => {
    const step = stepAt(events, index);
    if (step) return stepBlocks(step, style);
    if (event.type === 'thinking') return hasThinking ? [renderProse(event.text, 'aside')] : [];
    const isLoneResult = event.type === 'tool_result' && events[index - 1]?.type !== 'tool_call';
    return isLoneResult ? clippedBlock(event.output, words, 'text', outputLines) : [];
  });
  const shown = blocks.filter(Boolean);
  const only =
    steps.length === 1 && !events.some(({ type }) => type === 'thinking') ? steps[0]!.call : undefined;
  // A lone step needs no fold if it has nothing to show, and no second line if its summary says it all.
  if (only && shown.length === 1) return `▹ ${shown[0]}`;
  const isSummarised = only && only.subject.length <= SUBJECT_IN_SUMMARY && !only.subagent;
  return fold(summariseWork(steps, words), isSummarised ? shown.slice(1) : shown);
}
