import type { Chat, Entry, Event, FileEdit, Message, Role, Step, Store, ToolCall, Turn } from './chat.js';
import { separateThinking } from './chat-thinking.js';
import { asObject, asString, dig, firstString } from './json.js';
import { addToList } from './maps.js';
import { squeeze } from './text.js';

export function message(role: Role, text: string): Message {
  return { type: 'message', role, text };
}

export function joinEvents(holders: { events: Event[] }[]): Event[] {
  // On the hot path, where `flatMap` is several times slower.
  const all: Event[] = [];
  for (const { events } of holders) for (const event of events) all.push(event);
  return all;
}

/** All that was said, once. */
export function listEvents({ turns }: Pick<Chat, 'turns'>): Event[] {
  const all: Event[] = [];
  for (const { rows, unsaved, prompt } of turns) {
    const events = joinEvents(rows).concat(unsaved);
    // A lost row keeps its mark.
    if (prompt) events.splice(0, isLostRow(rows[0]!) ? 0 : 1, prompt);
    for (const event of events) all.push(...separateThinking(event));
  }
  return all;
}

/** A database says more than the transcript, wherever it has the turn. */
export function mainEntries({ rows, lines }: Turn): Entry[] {
  return rows.length > 0 ? rows : lines;
}

export function listEntries({ turns, dropped }: Chat): Entry[] {
  const all: Entry[] = [];
  for (const { rows, lines } of turns) for (const entry of rows.concat(lines)) all.push(entry);
  return all.concat(dropped);
}

/** The store that has all of the chat. */
export function mainStore({ head, turns }: Chat): Store {
  return head && turns.every(({ rows }) => rows.length > 0) ? head.store : 'transcript';
}

/** A row that could not be read. Unlike a broken line, it may stand for any message. */
export function isLostRow({ store, events }: Entry): boolean {
  return store !== 'transcript' && isMessage(events[0], 'lost');
}

/** One reason for each message that could not be read. */
export function listDamage({ turns }: Chat): string[] {
  return turns.flatMap(({ rows, lines }) => [
    ...listTexts(joinEvents(rows), 'lost'),
    ...listTexts(joinEvents(lines), 'lost').map(() => 'its line is not valid JSON'),
  ]);
}

export function listReplies(entries: Entry[]): string[] {
  return listTexts(joinEvents(entries), 'assistant');
}

export function isMessage(event: Event | undefined, role: Role): event is Message {
  return event?.type === 'message' && event.role === role;
}

export function listTexts(events: Event[], role: Role): string[] {
  return events.filter((event) => isMessage(event, role)).map(({ text }) => text);
}

export function stepAt(events: Event[], index: number): Step | undefined {
  const call = events[index];
  if (call?.type !== 'tool_call') return undefined;
  const next = events[index + 1];
  return { call, result: next?.type === 'tool_result' ? next : undefined };
}

export function listSteps(events: Event[]): Step[] {
  return events.map((_, index) => stepAt(events, index)).filter((step) => step !== undefined);
}

/** What a subagent tells of its progress: the step that it is on, or its closing summary. */
export function readNote({ tool, name, input }: ToolCall): { step?: string; summary?: string } {
  if (tool !== 'other' || !/^update_?current_?step$/i.test(name)) return {};
  const fields = asObject(input);
  return {
    step: firstString(fields, ['current_step', 'currentStep', 'completed_subtitle', 'completedSubtitle']),
    summary: firstString(fields, ['final_summary', 'finalSummary']),
  };
}

/** What a person typed, as opposed to what Cursor sent in their name. */
export function isTyped(event: Event | undefined): event is Message {
  return isMessage(event, 'user') && !event.byCursor;
}

/** Each turn starts with a typed prompt. Anything before the first prompt belongs to the first turn. */
export function splitAtPrompts(events: Event[]): Event[][] {
  const starts = [...events.keys()].filter((index) => isTyped(events[index]));
  if (events.length > 0) starts[0] = 0;
  return starts.map((start, turn) => events.slice(start, starts[turn + 1]));
}

export function findPrompt(turn: Event[]): Message | undefined {
  return turn.find((event) => isMessage(event, 'user'));
}

/** The steps that did change a file, as far as the record tells. */
export function listChanges(events: Event[]): Step[] {
  return listSteps(events).filter(
    ({ call, result }) => call.edits && result?.status !== 'failed' && result?.status !== 'cancelled',
  );
}

/** Each changed file's edits. */
export function groupEdits(events: Event[]): Map<string, FileEdit[]> {
  const byFile = new Map<string, FileEdit[]>();
  for (const edit of listChanges(events).flatMap(({ call }) => call.edits!)) {
    addToList(byFile, edit.path, edit);
  }
  return byFile;
}

export function listChangedFiles(events: Event[]): string[] {
  return [...new Set(listChanges(events).flatMap(({ call }) => call.edits!.map(({ path }) => path)))];
}

/** Whether a call gave a subagent its first prompt. */
export function isTaskOf({ tool, input }: ToolCall, subagent: Event[]): boolean {
  const task = tool === 'task' ? squeeze(asString(dig(input, 'prompt')) ?? '') : '';
  return task !== '' && task === squeeze(findPrompt(subagent)?.text ?? '');
}

/** A database names the subagent that a call started. A transcript has only the prompt that it was given. */
export function startsSubagent(chat: Chat, id: string, subagent: Chat): boolean {
  const events = listEvents(subagent);
  return listSteps(listEvents(chat)).some(({ call }) =>
    call.subagent ? call.subagent === id : isTaskOf(call, events),
  );
}
