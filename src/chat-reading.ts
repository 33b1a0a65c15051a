import type { Chat, Entry, Event, Todo, ToolCall } from './chat.js';
import { isTyped, joinEvents, listEvents, listSteps, message } from './chat-events.js';
import { describePrompt, findCanned, findWords } from './chat-gist.js';
import { OPENER, readablePath, replacePlaceholders } from './chat-placeholders.js';
import { separateThinking } from './chat-thinking.js';
import { GAP_MARKER } from './chat-withheld.js';
import { digest } from './hash.js';
import { addToCount } from './maps.js';
import { applyEdits, findFencedLines, printable, squeeze, takeGist } from './text.js';

// A chat as people read it: paths are relative, and no text holds a terminal escape code.

const TITLE_LENGTH = 80;
/** Cursor names some chats by their first line, be that a heading, a ruled line or a path. */
const NO_TITLE = /^(?:#+ |[-=_*─━]{3}|\S*[\\/]\S*$)/;
const PROMPTS_SEARCHED = 5;
const DISTINCTIVE_LENGTH = 24;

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

/** An update names only the items that changed, often by id alone. This gives each call the whole list. */
function trackTodos(): (call: ToolCall) => ToolCall {
  const list = new Map<string, Todo>();
  return (call) => {
    if (!call.todos) return call;
    const earlier = new Map(list);
    if (!call.todos.merge) list.clear();
    for (const todo of call.todos.items) {
      list.set(todo.id, { ...todo, content: todo.content || (earlier.get(todo.id)?.content ?? '') });
    }
    return { ...call, todos: { items: [...list.values()], merge: false } };
  };
}

const WRAPPER_TAGS = /<timestamp>[^<]{0,100}<\/timestamp>|<\/?user_query>/g;
const STEPS_TAG = /^<(\/?)reproduction_steps>/;

/** In Cursor's debug mode, the steps that show a fault stand between tags. */
function labelSteps(text: string): string {
  if (!text.includes('<reproduction_steps>')) return text;
  const lines = text.split('\n');
  const fenced = findFencedLines(lines);
  const label = (line: string): string =>
    line.replace(STEPS_TAG, (_, end) => (end ? '' : 'Steps to reproduce:\n'));
  return lines
    .map((line, index) => (fenced.has(index) ? line : label(line)))
    .join('\n')
    .trimEnd();
}

function present(events: Event[], firstModel?: string): Event[] {
  // Cursor notes the model on the prompt, and it holds until the next note.
  let model = firstModel;
  const withTodos = trackTodos();
  return allReadable(events).map((event) => {
    if (event.type === 'tool_call') return withTodos(event);
    if (event.type !== 'message' || event === REPEATED_PROMPT) return event;
    model = event.model ?? model;
    if (GAP_MARKER.test(event.text)) return { ...event, text: '[forgotten]' };
    if (event.byCursor) {
      return {
        ...event,
        role: 'cursor',
        text: event.text.replace(WRAPPER_TAGS, '').trim(),
        byCursor: undefined,
      };
    }
    const text = labelSteps(event.text);
    return event.role === 'assistant' ? { ...event, text, model } : { ...event, text };
  });
}

export function readEvents(chat: Chat): Event[] {
  return present(listEvents(chat), allReadable(chat.head?.model));
}

export function listModels(events: Event[]): string[] {
  return [...new Set(events.flatMap((event) => (event.type === 'message' && event.model) || []))];
}

/** Stands before dropped replies whose prompt stayed in the chat, so that they count as a turn of their own. */
export const REPEATED_PROMPT = message('user', '[prompt sent again]');

/** Each dropped message once, though both stores may have had it. */
export function listDroppedEvents({ dropped }: Chat): Event[] {
  const describe = (event: Event): string =>
    event.type === 'tool_call' ? event.subject : 'text' in event ? event.text.split('\n\n', 1)[0]! : '';
  const listShown = ({ events, withoutPrompt }: Entry): Event[] =>
    withoutPrompt ? [REPEATED_PROMPT, ...events] : events;
  const inRows = new Map<string, number>();
  for (const event of dropped.filter(({ store }) => store !== 'transcript').flatMap(listShown)) {
    addToCount(inRows, describe(event));
  }
  const isOnlyInLines = (event: Event): boolean => {
    addToCount(inRows, describe(event), -1);
    return inRows.get(describe(event))! < 0;
  };
  return dropped.flatMap((entry) =>
    entry.store === 'transcript' ? listShown(entry).filter(isOnlyInLines) : listShown(entry),
  );
}

export function countDropped(chat: Chat): number {
  return listDroppedEvents(chat)
    .flatMap(separateThinking)
    .filter((event) => event.type !== 'tool_result' && event !== REPEATED_PROMPT).length;
}

export function readDropped(chat: Chat): Event[] {
  return present(listDroppedEvents(chat).flatMap(separateThinking));
}

/** Cursor's name for the chat, or else the first prompt that is words of the user's. */
export function readTitle({ head, turns }: Chat): string {
  const name = readable(head?.name?.slice(0, 2000) ?? '').trim();
  if (
    name &&
    !findCanned(name) &&
    !(NO_TITLE.test(name) && !findWords(name)) &&
    !/^New (?:Chat|Agent)$/i.test(name)
  ) {
    return takeGist(name.replace(/^#+ /, ''), 200);
  }
  const events = listEvents({ turns: turns.slice(0, PROMPTS_SEARCHED) });
  const prompts = events
    .filter(isTyped)
    .flatMap(({ text }) => (GAP_MARKER.test(text) ? [] : readable(text.slice(0, 4000)).trim()));
  const words = prompts.map((text) => findWords(findCanned(text)?.before ?? text));
  const plans = listSteps(events).map(({ call }) => readable(call.plan?.name ?? ''));
  const last = describePrompt({ text: prompts.find(Boolean) ?? '' }, TITLE_LENGTH);
  return takeGist([...words, ...plans, name, last].find(Boolean) ?? 'Untitled', TITLE_LENGTH);
}

export function readTimes({ head, turns }: Chat): { created?: string; updated?: string } {
  let [first, last]: (string | undefined)[] = [];
  const note = (time: string | undefined): void => {
    if (!time) return;
    first ??= time;
    if (!last || time > last) last = time;
    else if (time < first) first = time;
  };
  [head?.created, head?.updated].forEach(note);
  for (const { rows, lines } of turns) {
    for (const event of joinEvents(rows.concat(lines))) if (event.type !== 'tool_result') note(event.time);
  }
  return last ? { created: head?.created ?? first, updated: last } : {};
}

/** The to-do list as it stood at the end. */
export function readTodos(chat: Chat): Todo[] {
  if (chat.head?.todos.length) return allReadable(chat.head.todos);
  const lists = listSteps(readEvents(chat)).map(({ call }) => call.todos?.items ?? call.plan?.todos);
  return lists.findLast((items) => items?.length) ?? [];
}

/** Anyone may say a shorter text twice, as with "continue" or "Done". */
export function isDistinctive(text: string): boolean {
  return text.length >= DISTINCTIVE_LENGTH && !GAP_MARKER.test(text);
}

/** A hash by which a text that is no longer kept, such as a forgotten prompt, can be recognised. */
export function hashWords(text: string): string {
  return digest(squeeze(readable(text))).slice(0, 12);
}
