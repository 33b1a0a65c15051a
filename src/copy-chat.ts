import { listTexts, type Chat, type Event, type Todo } from './chat.js';
import { eventsOf, isBubble, unsavedEvents, type Copy, type Turn } from './copy.js';
import { readTodos } from './cursor-tools.js';
import { asString, dig, type Json } from './json.js';
import { OPENER, readablePath, replacePlaceholders } from './path-placeholders.js';
import { takeGist, printable } from './text.js';
import { applyEdits } from './text-edits.js';
import { isoTime } from './times.js';

const TITLE_LENGTH = 80;

/** Archived text as people read it. */
export function readable(text: string): string {
  return printable(text.includes(OPENER) ? applyEdits(text, replacePlaceholders(text, readablePath)) : text);
}

/** Copies only what has to change, which in most events is nothing. */
function allReadable<T>(value: T): T {
  if (typeof value === 'string') return readable(value) as T;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(allReadable) as T;
  let result = value;
  for (const key in value) {
    const field = allReadable(value[key]);
    if (field !== value[key]) result = { ...result, [key]: field };
  }
  return result;
}

function turnEvents(turn: Turn, previous: Turn | undefined): Event[] {
  if (turn.bubbles.length === 0) {
    const isShown = unsavedEvents(turn, previous).length > 0;
    return isShown ? turn.lines.flatMap(({ events, errors }) => [...events, ...errors]) : [];
  }
  return eventsOf(turn.bubbles).concat(unsavedEvents(turn));
}

/** The chat's main text, as stored. */
export function storedEvents({ turns }: Copy): Event[] {
  return turns.flatMap((turn, index) => turnEvents(turn, turns[index - 1]));
}

export function titleOf({ records, turns }: Copy): string {
  const prompts = turns
    .slice(0, 5)
    .flatMap((turn) => listTexts(eventsOf([...turn.bubbles.slice(0, 1), ...turn.lines.slice(0, 1)]), 'user'));
  const candidates = [asString(records?.head.name) ?? '', ...prompts].map((text) =>
    readable(text.slice(0, 2000)).trim(),
  );
  return takeGist(candidates.find(Boolean) ?? 'Untitled', records?.head.name ? 200 : TITLE_LENGTH);
}

export function timesOf({ records, turns }: Copy): Pick<Chat, 'created' | 'updated'> {
  const [created, updated] = [isoTime(records?.head.createdAt), isoTime(records?.head.lastUpdatedAt)];
  const times = turns
    .flatMap(({ lines, bubbles }) => eventsOf([...bubbles, ...lines]))
    .map((event) => (event.type === 'tool_result' ? undefined : event.time));
  const known = [created, updated, ...times].filter((time) => time !== undefined);
  if (known.length === 0) return {};
  return {
    created: created ?? known.reduce((a, b) => (a < b ? a : b)),
    updated: known.reduce((a, b) => (a > b ? a : b)),
  };
}

function latestTodos(events: Event[], stored: Json | undefined): Todo[] {
  const todos = new Map<string, Todo>();
  for (const event of events) {
    if (event.type !== 'tool_call' || !event.todos) continue;
    if (!event.todos.merge) todos.clear();
    for (const todo of event.todos.items) {
      todos.set(todo.id, { ...todo, content: todo.content || (todos.get(todo.id)?.content ?? '') });
    }
  }
  const saved = allReadable(readTodos(stored));
  return saved.length > 0 ? saved : [...todos.values()];
}

/** Each dropped message once, though both stores may have had it. */
function droppedEvents({ dropped }: Copy): Event[] {
  const keyOf = (event: Event): string =>
    event.type === 'tool_call' ? event.subject : 'text' in event ? event.text : '';
  const stored = eventsOf(dropped.filter(isBubble));
  const known = new Set(stored.map(keyOf));
  return stored.concat(
    eventsOf(dropped.filter((part) => !isBubble(part))).filter((event) => !known.has(keyOf(event))),
  );
}

export function chatOf(copy: Copy): Chat {
  const events = allReadable(storedEvents(copy));
  // Cursor notes the model on the prompt, and it holds until the next note.
  let model = asString(allReadable(dig(copy.records?.head, 'modelConfig', 'modelName')));
  const models = new Set<string>();
  for (const [index, event] of events.entries()) {
    if (event.type !== 'message') continue;
    model = event.model ?? model;
    if (event.role === 'assistant') events[index] = { ...event, model };
    if (model && (event.role === 'assistant' || event.model)) models.add(model);
  }
  return {
    title: titleOf(copy),
    ...timesOf(copy),
    models: [...models],
    events,
    todos: latestTodos(events, copy.records?.head.todos),
    dropped: allReadable(droppedEvents(copy)),
    recovered: copy.records?.recovered ?? false,
  };
}
