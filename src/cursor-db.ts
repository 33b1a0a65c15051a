import { tabAsListEntry } from './cursor-db-chat.js';
import { attempt, CamError, type Problem } from './errors.js';
import { derivedId } from './hash.js';
import {
  asObject,
  asObjects,
  asString,
  asStrings,
  dig,
  parseJson,
  type Json,
  type JsonObject,
} from './json.js';
import { checkSize, LIMITS } from './limits.js';
import { toLocation } from './path-rules.js';
import { decodeText, listTables, type Query, type SqlRow } from './sqlite-reader.js';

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

/** What one of Cursor's indexes says of a chat. */
export interface Listing {
  composerId: string;
  workspaceId?: string;
  /** The workspace's folder, file or remote URI. */
  location?: string;
  parent?: string;
  /** The list's own record. In the oldest lists it holds the messages as well. */
  entry?: JsonObject;
}

/** Thousands of chats name the same few workspaces. */
const locations = new Map<string, string | undefined>();

function readWorkspaceUri(workspace: Json | undefined): string | undefined {
  const uri = dig(workspace, 'uri') ?? dig(workspace, 'configPath');
  const { external, scheme, authority, path } = asObject(uri) ?? {};
  const composed =
    asString(path) &&
    `${asString(scheme) ?? 'file'}://${asString(authority) ?? ''}${asString(path)?.replaceAll('%', '%25')}`;
  const text = asString(uri) ?? asString(external) ?? composed ?? '';
  if (!locations.has(text)) locations.set(text, toLocation(text));
  return locations.get(text);
}

function toListing(composerId: string, head: JsonObject | undefined): Listing {
  const workspace = head?.workspaceIdentifier ?? dig(head, 'agentLocation', 'environment');
  return {
    composerId,
    workspaceId: asString(dig(workspace, 'id')),
    location: readWorkspaceUri(workspace),
    parent: asString(dig(head, 'subagentInfo', 'parentComposerId')),
  };
}

function readListings(list: Json | undefined): Listing[] {
  return asObjects(dig(list, 'allComposers')).flatMap((entry) => {
    const id = asString(entry.composerId);
    return id ? [{ ...toListing(id, entry), entry }] : [];
  });
}

export function listColumns(query: Query, table: string): string[] {
  return Array.from(query(`SELECT name FROM pragma_table_info(?)`, table), ([name]) => String(name));
}

function headerRows(query: Query): Listing[] {
  const columns = listColumns(query, 'composerHeaders');
  if (columns.length === 0) return [];
  if (!['composerId', 'workspaceId', 'value'].every((column) => columns.includes(column))) {
    throw new CamError(
      'newer-format',
      `Its table composerHeaders has columns that CAM does not know (${columns.join(', ')}).`,
      'Update CAM.',
    );
  }
  return Array.from(
    query('SELECT composerId, workspaceId, CAST(value AS BLOB) FROM composerHeaders'),
    ([id, workspaceId, value]) => {
      const entry = parseObject(decodeText(value));
      const listing = toListing(String(id), entry);
      return { ...listing, workspaceId: asString(workspaceId) ?? listing.workspaceId, entry };
    },
  );
}

function projectMembers(query: Query): Listing[] {
  const projects = asObjects(sharedList(query, KEYS.projects));
  return Object.entries(asObject(sharedList(query, KEYS.projectMembers)) ?? {}).map(([id, projectId]) =>
    toListing(id, { workspaceIdentifier: projects.find((project) => project.id === projectId)?.workspace }),
  );
}

export interface GlobalIndex {
  /** The header table, then the older list. */
  listings: Listing[];
  /** The Agents window's grouping, which counts for less than a workspace's own list. */
  grouped: Listing[];
  /** The rowid of each chat's record, listed or not. */
  records: Map<string, number>;
  /** False for a database too old to hold chats. */
  holdsChats: boolean;
  problems: Problem[];
}

export function readGlobalIndex(query: Query, path: string): GlobalIndex {
  const tables = listTables(query);
  const holdsChats = tables.includes('cursorDiskKV');
  const unknown = tables.filter((table) => table !== 'ItemTable' && !table.startsWith('sqlite_'));
  if (!tables.includes('ItemTable') || (!holdsChats && unknown.length > 0)) {
    throw new CamError(
      'newer-format',
      `It has a schema that CAM does not know (tables: ${tables.join(', ') || 'none'}).`,
      'Update CAM.',
    );
  }
  const problems: Problem[] = [];
  const read = (list: () => Listing[]): Listing[] => attempt(path, problems, list) ?? [];
  const prefix = KEYS.chat('');
  const keys = holdsChats ? rowsUnder(query, 'key, rowid', prefix) : [];
  return {
    records: new Map(Array.from(keys, ([key, rowid]) => [String(key).slice(prefix.length), Number(rowid)])),
    listings: [
      ...read(() => headerRows(query)),
      ...read(() => readListings(sharedList(query, KEYS.globalList))),
    ],
    grouped: read(() => projectMembers(query)),
    holdsChats,
    problems,
  };
}

/** Where a chat that no index names says it belongs. Failing that, where its first message was written. */
export function readOwnListing(query: Query, composerId: string): Listing {
  const head = parseObject(valueAt(query, KEYS.chat(composerId)));
  const listing = toListing(composerId, head);
  if (listing.workspaceId ?? listing.location ?? listing.parent) return listing;
  const first = asString(asObjects(head?.fullConversationHeadersOnly)[0]?.bubbleId);
  const folders = asStrings(
    first && parseObject(valueAt(query, KEYS.bubbles(composerId) + first))?.workspaceUris,
  );
  const location =
    folders.length === 1 ? toLocation(folders[0]!) : asString(dig(head, 'gitWorktree', 'worktreePath'));
  return { ...listing, location };
}

/** The chats that a workspace's own database names, in any era. */
export function readWorkspaceListings(query: Query, workspaceId: string): Listing[] {
  if (!listTables(query).includes('ItemTable')) return [];
  const list = sharedList(query, KEYS.workspaceList);
  const panes = Array.from(
    rowsUnder(query, 'key, CAST(value AS BLOB)', KEYS.chatPanes, 'ItemTable'),
    ([key, value]) => `${String(key)} ${decodeText(value)}`,
  );
  const open = [
    ...asStrings(dig(list, 'selectedComposerIds')),
    ...asStrings(dig(list, 'lastFocusedComposerIds')),
    ...(panes.join(' ').match(/(?<=aichat\.view\.|ViewPane\.)[\da-f-]{36}/g) ?? []),
  ];
  const tabs = asObjects(dig(sharedList(query, KEYS.chatTabs), 'tabs')).map((tab) => ({
    composerId: asString(tab.tabId) ?? derivedId(asObjects(tab.bubbles)[0]),
    entry: tabAsListEntry(tab),
  }));
  return [...readListings(list), ...tabs, ...open.map((composerId) => ({ composerId }))].map((listing) => ({
    ...listing,
    workspaceId,
  }));
}

/** The repositories that a chat's record says it worked in, and whether it did so in a worktree that Cursor made. */
export function readRepositories(query: Query, composerId: string): { paths: string[]; isWorktree: boolean } {
  const head = parseObject(valueAt(query, KEYS.chat(composerId)));
  const paths = asObjects(head?.trackedGitRepos).flatMap(({ repoPath }) => asString(repoPath) ?? []);
  return { paths, isWorktree: asObject(head?.gitWorktree) !== undefined };
}
