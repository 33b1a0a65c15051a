import { KEYS, objectOf, rowsUnder, sharedList, valueAt } from './cursor-db.js';
import { tabAsListEntry } from './cursor-db-chat.js';
import { attempt, CamError, type Problem } from './errors.js';
import { derivedId } from './hash.js';
import { asObject, asString, dig, objectsIn, stringsIn, type Json, type JsonObject } from './json.js';
import { locationOf } from './path-uris.js';
import { tablesOf, textOf, type Query } from './sqlite-reader.js';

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

function locationIn(workspace: Json | undefined): string | undefined {
  const uri = dig(workspace, 'uri') ?? dig(workspace, 'configPath');
  const { external, scheme, authority, path } = asObject(uri) ?? {};
  const composed =
    asString(path) &&
    `${asString(scheme) ?? 'file'}://${asString(authority) ?? ''}${encodeURI(String(asString(path)))}`;
  return locationOf(asString(uri) ?? asString(external) ?? composed ?? '');
}

function listingOf(composerId: string, head: JsonObject | undefined): Listing {
  const workspace = head?.workspaceIdentifier ?? dig(head, 'agentLocation', 'environment');
  return {
    composerId,
    workspaceId: asString(dig(workspace, 'id')),
    location: locationIn(workspace),
    parent: asString(dig(head, 'subagentInfo', 'parentComposerId')),
  };
}

function listingsIn(list: Json | undefined): Listing[] {
  return objectsIn(dig(list, 'allComposers')).flatMap((entry) => {
    const id = asString(entry.composerId);
    return id ? [{ ...listingOf(id, entry), entry }] : [];
  });
}

export function columnsOf(query: Query, table: string): string[] {
  return Array.from(query(`SELECT name FROM pragma_table_info(?)`, table), ([name]) => String(name));
}

function headerRows(query: Query): Listing[] {
  const columns = columnsOf(query, 'composerHeaders');
  if (columns.length === 0) return [];
  if (!['composerId', 'workspaceId', 'value'].every((column) => columns.includes(column))) {
    throw new CamError(
      `Its table composerHeaders has columns that CAM does not know (${columns.join(', ')}). Update CAM.`,
    );
  }
  return Array.from(
    query('SELECT composerId, workspaceId, CAST(value AS BLOB) FROM composerHeaders'),
    ([id, workspaceId, value]) => {
      const entry = objectOf(textOf(value));
      const listing = listingOf(String(id), entry);
      return { ...listing, workspaceId: asString(workspaceId) ?? listing.workspaceId, entry };
    },
  );
}

function projectMembers(query: Query): Listing[] {
  const projects = objectsIn(sharedList(query, KEYS.projects));
  return Object.entries(asObject(sharedList(query, KEYS.projectMembers)) ?? {}).map(([id, projectId]) =>
    listingOf(id, { workspaceIdentifier: projects.find((project) => project.id === projectId)?.workspace }),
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
  const tables = tablesOf(query);
  const holdsChats = tables.includes('cursorDiskKV');
  const unknown = tables.filter((table) => table !== 'ItemTable' && !table.startsWith('sqlite_'));
  if (!tables.includes('ItemTable') || (!holdsChats && unknown.length > 0)) {
    throw new CamError(
      `It has a schema that CAM does not know (tables: ${tables.join(', ') || 'none'}). Update CAM.`,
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
      ...read(() => listingsIn(sharedList(query, KEYS.globalList))),
    ],
    grouped: read(() => projectMembers(query)),
    holdsChats,
    problems,
  };
}

/** Where a chat that no index names says it belongs. Failing that, where its first message was written. */
export function readOwnListing(query: Query, composerId: string): Listing {
  const head = objectOf(valueAt(query, KEYS.chat(composerId)));
  const listing = listingOf(composerId, head);
  if (listing.workspaceId ?? listing.location ?? listing.parent) return listing;
  const first = asString(objectsIn(head?.fullConversationHeadersOnly)[0]?.bubbleId);
  const folders = stringsIn(
    first && objectOf(valueAt(query, KEYS.bubbles(composerId) + first))?.workspaceUris,
  );
  const location =
    folders.length === 1 ? locationOf(folders[0]!) : asString(dig(head, 'gitWorktree', 'worktreePath'));
  return { ...listing, location };
}

/** The chats that a workspace's own database names, in any era. */
export function readWorkspaceListings(query: Query, workspaceId: string): Listing[] {
  if (!tablesOf(query).includes('ItemTable')) return [];
  const list = sharedList(query, KEYS.workspaceList);
  const panes = Array.from(
    rowsUnder(query, 'key, CAST(value AS BLOB)', KEYS.chatPanes, 'ItemTable'),
    ([key, value]) => `${String(key)} ${textOf(value)}`,
  );
  const open = [
    ...stringsIn(dig(list, 'selectedComposerIds')),
    ...stringsIn(dig(list, 'lastFocusedComposerIds')),
    ...(panes.join(' ').match(/(?<=aichat\.view\.|ViewPane\.)[\da-f-]{36}/g) ?? []),
  ];
  const tabs = objectsIn(dig(sharedList(query, KEYS.chatTabs), 'tabs')).map((tab) => ({
    composerId: asString(tab.tabId) ?? derivedId(objectsIn(tab.bubbles)[0]),
    entry: tabAsListEntry(tab),
  }));
  return [...listingsIn(list), ...tabs, ...open.map((composerId) => ({ composerId }))].map((listing) => ({
    ...listing,
    workspaceId,
  }));
}
