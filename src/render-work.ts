import type { Event, Step } from './chat.js';
import { formatEdits } from './chat-edits.js';
import { listSteps, stepAt } from './chat-events.js';
import { asString, dig } from './json.js';
import { renderTodos } from './render-cards.js';
import { codeBlock, codeInline, escapeHtml, fold, plainInline } from './render-markup.js';
import { renderProse } from './render-prose.js';
import { takeExcerpt, formatArguments, formatStep, summariseStep } from './render-step.js';
import type { Words } from './render-words.js';
import { oneLine } from './text.js';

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
  const { head, skipped, tail } = takeExcerpt(text.trimEnd(), maxLines);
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
      return clippedBlock(formatArguments(call), words, call.tool === 'other' ? 'json' : 'text', outputLines);
  }
}

function stepBlocks(step: Step, style: WorkStyle): string[] {
  const { call, result } = step;
  const { words, outputLines } = style;
  const subagentLink = style.linkTo(call.subagent ?? '');
  const summary = summariseStep(step, words);
  const isWords = call.tool === 'task' || call.tool.endsWith('_search');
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

/** Names the steps that matter most: failures, then changes, then commands. */
function summariseWork(steps: Step[], words: Words): string {
  const weight = ({ call, result }: Step): number =>
    result?.status === 'failed' ? 3 : call.edits || call.tool === 'task' ? 2 : Number(call.tool === 'shell');
  const chosen = new Set(steps.toSorted((a, b) => weight(b) - weight(a)).slice(0, STEPS_IN_SUMMARY));
  const parts = steps
    .filter((step) => chosen.has(step))
    .map((step) => {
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
  if (steps.length > chosen.size) parts.push(words.more(steps.length - chosen.size));
  return parts.join(' · ') || words.thought;
}

export function renderWork(events: Event[], style: WorkStyle): string {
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
