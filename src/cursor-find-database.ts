import { join } from 'node:path';
import { chatIdOf } from './chat-id.js';
import { fingerprintChat } from './cursor-db-chat.js';
import { readGlobalIndex, readOwnListing, readWorkspaceListings, type Listing } from './cursor-db-index.js';
import type { Search } from './cursor-search.js';
import { attempt } from './errors.js';
import { exists, listFolder } from './files.js';
import { digest } from './hash.js';
import { isEmpty, type JsonObject } from './json.js';
import type { OpenDatabase } from './sqlite-reader.js';
import { plural } from './text.js';

export interface DatabaseChat {
  composerId: string;
  parent?: string;
  root: string;
  /** The chat's entry in a list, for what its own record lacks. */
  listed: JsonObject;
  /** Undefined where the rows could not be read; reading the chat then says why. */
  fingerprint: string | undefined;
}

export interface DatabaseFindings {
  chats: DatabaseChat[];
  /** Ids of chats that the database ties to another project. */
  foreign: string[];
  holdsChats: boolean;
}

export const NO_FINDINGS: DatabaseFindings = { chats: [], foreign: [], holdsChats: false };

function workspaceListings(search: Search, open: OpenDatabase): Listing[] {
  const relevant = search.workspaces.filter(
    ({ location, database }) => search.claim(location) !== 'foreign' && exists(database),
  );
  return relevant.flatMap(({ id, database }) => {
    const reader = open(database);
    const listings = attempt(database, search.problems, () =>
      reader.read((query) => readWorkspaceListings(query, id)),
    );
    reader.close();
    return listings ?? [];
  });
}

/** A newer store, off by default, that replaces the database for the chats it holds. */
function reportAgentHost(search: Search, chats: DatabaseChat[]): void {
  const sessions = join(search.cursor.userDir, 'globalStorage', 'anysphere.cursor-agent-host', 'sessions');
  const ids = new Set(listFolder(sessions).map(({ name }) => name));
  if (ids.size === 0) return;
  const ours = chats.filter(({ composerId }) => ids.has(composerId)).length;
  search.notes.push(
    `Cursor keeps ${plural(ids.size, 'chat')} in an agent-host store that CAM cannot read yet (${sessions}). ` +
      `The database shows ${ours} of them as this project's; their newest messages may be missing.`,
  );
}

/** Unites every index that Cursor has had, since no migration carried all chats over. */
export function findDatabaseChats(search: Search, open: OpenDatabase): DatabaseFindings {
  const path = search.cursor.database;
  const database = exists(path) ? open(path) : undefined;
  try {
    const index =
      database &&
      attempt(path, search.problems, () => database.read((query) => readGlobalIndex(query, path)));
    const commit = digest(database?.stamp);
    search.problems.push(...(index?.problems ?? []));
    const indexed = new Set(
      index?.listings.filter(({ workspaceId }) => workspaceId).map(({ composerId }) => composerId),
    );
    const unindexed = [...(index?.records ?? [])]
      .filter(([id]) => !indexed.has(id))
      .flatMap(
        ([id, rowid]) =>
          attempt(`${path} (chat ${id})`, search.problems, () =>
            search.cache.memo(`listing:${id}`, String(rowid), () =>
              database!.read((query) => readOwnListing(query, id)),
            ),
          ) ?? [],
      );
    const [bound, hinted] = [
      unindexed.filter((own) => own.workspaceId),
      unindexed.filter((own) => !own.workspaceId),
    ];
    const strongestFirst = [
      ...(index?.listings ?? []),
      ...bound,
      ...workspaceListings(search, open),
      ...(index?.grouped ?? []),
      ...hinted,
    ];
    const { ours, foreign } = placeListings(search, strongestFirst, new Set(index?.records.keys()));
    // While the database has had no commit at all, no chat in it needs a look.
    const fingerprintOf = (id: string): string | undefined =>
      attempt(id, [], () =>
        search.cache.memo(`rows:${id}`, commit, () => database!.read((query) => fingerprintChat(query, id))),
      );
    const chats = ours.map((chat): DatabaseChat => {
      const rows = index?.holdsChats ? fingerprintOf(chat.composerId) : 'no rows';
      return { ...chat, fingerprint: rows && digest(rows, chat.listed) };
    });
    reportAgentHost(search, chats);
    return { chats, foreign, holdsChats: index?.holdsChats ?? false };
  } finally {
    database?.close();
  }
}

function placeListings(
  search: Search,
  listings: Listing[],
  stored: Set<string>,
): { ours: Omit<DatabaseChat, 'fingerprint'>[]; foreign: string[] } {
  const locations = new Map(search.workspaces.map(({ id, location }) => [id, location]));
  const byId = new Map<string, Listing[]>();
  for (const listing of listings)
    byId.set(listing.composerId, [...(byId.get(listing.composerId) ?? []), listing]);
  byId.delete('empty-state-draft');

  const parentOf = (id: string): string | undefined =>
    byId.get(id)?.find(({ parent }) => parent && parent !== id)?.parent;
  const locate = (id: string, depth = 0): string | undefined => {
    const own = byId
      .get(id)
      ?.map(({ workspaceId, location }) => locations.get(workspaceId ?? '') ?? location)
      .find(Boolean);
    const parent = parentOf(id);
    return own ?? (parent && depth < 20 ? locate(parent, depth + 1) : undefined);
  };

  const ours: Omit<DatabaseChat, 'fingerprint'>[] = [];
  const foreign: string[] = [];
  for (const [composerId, all] of byId) {
    const location = locate(composerId);
    const claim =
      location === undefined ? search.claimByTranscript(chatIdOf(composerId)) : search.claim(location);
    const entries = all.map(({ entry }) => entry).filter((entry) => entry !== undefined);
    const listed = entries.find((entry) => !isEmpty(entry.conversation)) ?? entries[0];
    if (typeof claim === 'object') {
      if (listed ?? stored.has(composerId))
        ours.push({ composerId, parent: parentOf(composerId), root: claim.root, listed: listed ?? {} });
    } else if (location !== undefined) {
      if (claim === 'shared') search.reportShared(location);
      foreign.push(chatIdOf(composerId));
      search.knownFolders.add(location);
    }
  }
  return { ours, foreign };
}
