import type { Event, Step } from './chat.js';
import { formatEdits } from './chat-edits.js';
import { isTyped, listChanges, listSteps, readNote } from './chat-events.js';
import { findCanned } from './chat-gist.js';
import { readable } from './chat-reading.js';
import { listLeaves } from './json.js';
import { withSlashes } from './path-rules.js';
import { stepLine } from './render-step.js';
import { WORDS } from './render-words.js';
import { oneLine } from './text.js';

/** The kinds of text in a turn. Each has its own weight and length, so a long log cannot drown a reply. */
export const FIELD = { prompt: 0, prose: 1, changed: 2, work: 3, failure: 4 } as const;
export type Field = (typeof FIELD)[keyof typeof FIELD];
export const FIELD_COUNT = Object.keys(FIELD).length;
export const FIELD_WEIGHTS: Record<Field, number> = { 0: 1.5, 1: 1, 2: 0.8, 3: 0.25, 4: 0.3 };

export type Passage = [field: Field, text: string];

/** A call that changed a file or failed. */
export interface IndexedCall {
  summary: string;
  paths: string[];
  /** For a call that failed, the place of its text among the turn's passages. */
  failure?: number;
}

/** All that search knows of a turn. */
export interface TurnText {
  passages: Passage[];
  calls: IndexedCall[];
}

const tidy = (text: string): string => readable(text).normalize('NFC');

function listPaths({ call }: Step): string[] {
  const paths = call.edits?.flatMap(({ path, movedFrom }) => (movedFrom ? [path, movedFrom] : path));
  return (paths ?? [call.subject.slice(0, 500)]).map((path) => withSlashes(readable(path)));
}

function summariseCall(step: Step): string {
  const { call, result } = step;
  const output = result?.status === 'failed' ? readable(result.output).slice(-400).trim() : '';
  const error = oneLine(output.split('\n').at(-1)!);
  const line = stepLine({ ...step, call: { ...call, subject: readable(call.subject) } }, WORDS.en);
  return line + (error && `: ${error}`);
}

function listStepPassages({ call, result }: Step): Passage[] {
  const { tool, plan, questions } = call;
  const hasWords = ['mcp', 'other', 'task', 'plan', 'question', 'todo'].includes(tool);
  const said = plan
    ? [plan.name, plan.overview, plan.text, ...plan.todos.map(({ content }) => content)]
    : questions?.flatMap(({ prompt, options, answer = '' }) => [
        prompt,
        ...options.map(({ label }) => label),
        answer,
      ]);
  const input = hasWords ? (said ?? listLeaves(call.input)).join('\n') : formatEdits(call.edits);
  const output = result?.output ?? '';
  if (result?.status === 'failed') return [[FIELD.failure, [call.subject, input, output].join('\n')]];
  return [
    [FIELD.work, call.subject],
    [said || readNote(call).summary ? FIELD.prose : FIELD.work, input],
    [questions ? FIELD.prose : FIELD.work, output],
  ];
}

export function readTurnText(events: Event[]): TurnText {
  const passages: Passage[] = [];
  const calls: IndexedCall[] = [];
  const add = ([field, text]: Passage): void => void (text && passages.push([field, tidy(text)]));
  for (const event of events) {
    if (event.type !== 'message') continue;
    // What a button sends is no more the user's words than what Cursor sends by itself.
    if (isTyped(event) && !findCanned(event.text)) add([FIELD.prompt, event.text]);
    else add([event.role === 'assistant' ? FIELD.prose : FIELD.work, event.text]);
  }
  const changes = new Set(listChanges(events).map(({ call }) => call));
  const changed = new Set<string>();
  for (const step of listSteps(events)) {
    if (step.result?.status === 'failed') {
      calls.push({ summary: summariseCall(step), paths: listPaths(step), failure: passages.length });
    } else if (changes.has(step.call)) {
      calls.push({ summary: summariseCall(step), paths: listPaths(step) });
      for (const path of listPaths(step)) changed.add(path);
    }
    listStepPassages(step).forEach(add);
  }
  add([FIELD.changed, [...changed].join('\n')]);
  return { passages, calls };
}
