import * as v from 'valibot';
import type { Chat } from './chat.js';
import { isTyped, listDamage, listEntries, listEvents, listTexts } from './chat-events.js';
import { readTimes, readTitle } from './chat-reading.js';
import { addToList } from './maps.js';
import type { RegisteredChat } from './registry.js';
import { compareText, printable } from './text.js';

const time = v.pipe(v.string(), v.isoTimestamp());

/** What the manifest says of a chat, so that listing it needs none of its files. */
export const SummarySchema = v.object({
  title: v.pipe(v.string(), v.transform(printable)),
  created: time,
  updated: time,
  estimated: v.boolean(),
  prompts: v.number(),
  messages: v.number(),
  toolCalls: v.number(),
  /** Messages that could not be read from Cursor. */
  lost: v.number(),
  /** Lines of raw/ and state/ that hold a message. */
  records: v.number(),
  /** The size of its files in raw/ and state/, which tells when the summary is out of date. */
  bytes: v.number(),
});

export type Summary = v.InferOutput<typeof SummarySchema>;
export type Listed = RegisteredChat & Summary;

export function summarise(chat: Chat, fallbackTime: string, bytes: number): Summary {
  const events = listEvents(chat);
  const prompts = events.filter(isTyped).length;
  const { created, updated } = readTimes(chat);
  return {
    title: readTitle(chat),
    created: created ?? fallbackTime,
    updated: updated ?? fallbackTime,
    estimated: created === undefined,
    prompts,
    messages: prompts + listTexts(events, 'assistant').length,
    toolCalls: events.filter(({ type }) => type === 'tool_call').length,
    lost: listDamage(chat).length,
    records: listEntries(chat).length,
    bytes,
  };
}

export function groupByParent<T extends { parent?: string }>(chats: T[]): Map<string | undefined, T[]> {
  const groups = new Map<string | undefined, T[]>();
  for (const chat of chats) addToList(groups, chat.parent, chat);
  return groups;
}

/** Newest first, with each subagent under its parent. */
export function inReadingOrder(chats: Listed[]): (Listed & { depth: number })[] {
  const sorted = chats.toSorted((a, b) => compareText(b.updated, a.updated) || compareText(b.id, a.id));
  const ids = new Set(chats.map(({ id }) => id));
  const placed = new Map<string, Listed & { depth: number }>();
  const subagents = sorted.filter(({ parent }) => ids.has(parent ?? '')).reverse();
  const children = groupByParent(subagents);
  const place = (chat: Listed, depth: number): void => {
    if (placed.has(chat.id)) return;
    placed.set(chat.id, { ...chat, depth });
    for (const child of children.get(chat.id) ?? []) place(child, depth + 1);
  };
  for (const chat of [...sorted.filter(({ parent }) => !ids.has(parent ?? '')), ...subagents]) place(chat, 0);
  return [...placed.values()];
}

/** A chat as `--json` and the MCP tools give it. */
export function listing(chat: Listed): Record<string, unknown> {
  const { id, title, created, updated, estimated, prompts, messages, toolCalls, markdown } = chat;
  return {
    id,
    code: chat.code || null,
    automaticCode: chat.automaticCode || null,
    title,
    parent: chat.parent ?? null,
    forkOf: chat.forkOf ?? null,
    markdown,
    workstation: chat.workstation ?? null,
    author: chat.author ?? null,
    source: chat.source ?? 'transcript',
    created,
    updated,
    estimated,
    prompts,
    messages,
    toolCalls,
  };
}

/** A title for a list. A fork has its original's, so the mark comes first, where no cut loses it. */
export function markFork({ title, forkOfCode }: { title: string; forkOfCode?: string | null }): string {
  return forkOfCode ? `(fork of ${forkOfCode}) ${title}` : title;
}
