import { CamError } from './errors.js';
import { asObject, parseJson, type Json, type JsonObject } from './json.js';
import { checkSize, LIMITS } from './limits.js';
import { decodeText, type Query, type SqlRow } from './sqlite-reader.js';

// The key-value tables of `state.vscdb`. ItemTable also holds the login, so only named keys are read.

export const KEYS = {
  chat: (id: string) => `composerData:${id}`,
  bubbles: (id: string) => `bubbleId:${id}:`,
  orderChunks: (id: string) => `composerConvHeaders:${id}:`,
  blob: (hash: string) => `agentKv:blob:${hash}`,
  globalList: 'composer.composerHeaders',
  workspaceList: 'composer.composerData',
  chatTabs: 'workbench.panel.aichat.view.aichat.chatdata',
  chatPanes: 'workbench.panel.composerChatViewPane.',
  projects: 'glass.localAgentProjects.v1',
  projectMembers: 'glass.localAgentProjectMembership.v1',
} as const;

export type Table = 'ItemTable' | 'cursorDiskKV';

/** The keys that start with a prefix. `LIKE` would read the whole table. */
function toRange(prefix: string): [from: string, below: string] {
  return [prefix, prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1)];
}

/** Selects the rows whose keys start with a prefix, in order of key. */
export function rowsUnder(
  query: Query,
  columns: string,
  prefix: string,
  table: Table = 'cursorDiskKV',
): Iterable<SqlRow> {
  return query(`SELECT ${columns} FROM ${table} WHERE key >= ? AND key < ?`, ...toRange(prefix));
}

/** The same rows as they lie on disk, which reads each page once. A message's key is random. */
export function scanUnder(query: Query, columns: string, prefix: string): Iterable<SqlRow> {
  const rowids = 'SELECT rowid FROM cursorDiskKV WHERE key >= ? AND key < ?';
  return query(`SELECT ${columns} FROM cursorDiskKV WHERE rowid IN (${rowids})`, ...toRange(prefix));
}

export function valueAt(query: Query, key: string, table: Table = 'cursorDiskKV'): string | undefined {
  const [row] = query(`SELECT CAST(value AS BLOB) FROM ${table} WHERE key = ?`, key);
  return decodeText(row?.[0]);
}

export function parseObject(text: string | undefined): JsonObject | undefined {
  return asObject(parseJson(text ?? ''));
}

/** A list that many chats share. One that cannot be parsed is never taken for an empty one. */
export function sharedList(query: Query, key: string): Json | undefined {
  const text = valueAt(query, key, 'ItemTable');
  if (!text) return undefined;
  const value = parseJson(text);
  if (value === undefined) throw new CamError('unreadable', `Cursor's list "${key}" is not valid JSON.`);
  return value;
}

/** Reads files' texts by their keys. Such a row is named by its hash, so any commit's will do. */
export function readContents(query: Query): (keys: (string | undefined)[]) => (string | undefined)[] {
  return (keys) =>
    keys.map((key) => (key?.startsWith('composer.content.') ? valueAt(query, key) : undefined));
}

/** Gives a check to call with the size of each of one chat's rows. */
export function limitRowSizes(): (size: number) => void {
  let total = 0;
  return (size) => {
    checkSize('One of its messages', size, LIMITS.line);
    checkSize('Its size in the database', (total += size), LIMITS.chatRows);
  };
}
