import type { Chat, Event, Todo } from './chat.js';
import { joinEvents, listEvents, listTexts } from './chat-events.js';
import { OPENER, readablePath, replacePlaceholders } from './chat-placeholders.js';
import { printable, takeGist } from './text.js';
import { applyEdits } from './text-edits.js';

// A chat as people read it: paths are relative, and no text holds a terminal escape code.

const TITLE_LENGTH = 80;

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

export function readEvents(chat: Chat): Event[] {
  // Cursor notes the model on the prompt, and it holds until the next note.
  let model = allReadable(chat.head?.model);
  return allReadable(listEvents(chat)).map((event) => {
    if (event.type !== 'message') return event;
    model = event.model ?? model;
    return event.role === 'assistant' ? { ...event, model } : event;
  });
}

export function listModels(events: Event[]): string[] {
  return [...new Set(events.flatMap((event) => (event.type === 'message' && event.model) || []))];
}

/** Each dropped message once, though both stores may have had it. */
export function readDropped({ dropped }: Chat): Event[] {
  const describe = (event: Event): string =>
    event.type === 'tool_call' ? event.subject : 'text' in event ? event.text.split('\n\n', 1)[0]! : '';
  const stored = new Map<string, number>();
  for (const key of joinEvents(dropped.filter(({ store }) => store !== 'transcript')).map(describe)) {
    stored.set(key, (stored.get(key) ?? 0) + 1);
  }
  const isNews = (event: Event): boolean => {
    const count = stored.get(describe(event)) ?? 0;
    stored.set(describe(event), count - 1);
    return count <= 0;
  };
  return allReadable(
    dropped.flatMap(({ store, events }) => (store === 'transcript' ? events.filter(isNews) : events)),
  );
}

export function readTitle({ head, turns }: Chat): string {
  const prompts = turns
    .slice(0, 5)
    .flatMap(({ rows, lines }) => listTexts(joinEvents([...rows.slice(0, 1), ...lines.slice(0, 1)]), 'user'));
  const candidates = [head?.name ?? '', ...prompts].map((text) => readable(text.slice(0, 2000)).trim());
  return takeGist(candidates.find(Boolean) ?? 'Untitled', head?.name ? 200 : TITLE_LENGTH);
}

export function readTimes({ head, turns }: Chat): { created?: string; updated?: string } {
  const times = joinEvents(turns.flatMap(({ rows, lines }) => [...rows, ...lines])).map((event) =>
    event.type === 'tool_result' ? undefined : event.time,
  );
  const known = [head?.created, head?.updated, ...times].filter((time) => time !== undefined);
  if (known.length === 0) return {};
  return {
    created: head?.created ?? known.reduce((a, b) => (a < b ? a : b)),
    updated: known.reduce((a, b) => (a > b ? a : b)),
  };
}

/** The to-do list as it stood at the end. */
export function readTodos(chat: Chat): Todo[] {
  const todos = new Map<string, Todo>();
  for (const event of listEvents(chat)) {
    if (event.type !== 'tool_call' || !event.todos) continue;
    if (!event.todos.merge) todos.clear();
    for (const todo of event.todos.items) {
      todos.set(todo.id, { ...todo, content: todo.content || (todos.get(todo.id)?.content ?? '') });
    }
  }
  return allReadable(chat.head?.todos.length ? chat.head.todos : [...todos.values()]);
}
