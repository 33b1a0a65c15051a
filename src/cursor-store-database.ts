import { join } from 'node:path';
import { toChatId } from './chat.js';
import type { Sighting } from './cursor-chats.js';
import {
  readGlobalIndex,
  readOwnListing,
  readRepositories,
  readWorkspaceListings,
  type GlobalIndex,
  type Listing,
} from './cursor-db.js';
import { fingerprintChat, readDatabaseChat, readOrder } from './cursor-db-chat.js';
import { USER } from './cursor-row.js';
import { hasSlug } from './cursor-slug-folders.js';
import type { Survey } from './cursor-survey.js';
import { attempt, describeProblem, type Problem } from './errors.js';
import { exists, listFolder } from './files.js';
import { digest } from './hash.js';
import { asNumber, asString, isEmpty, type JsonObject } from './json.js';
import { addToList, getOrAdd } from './maps.js';
import { isUri, lastSegment, samePath, toCursorSlug, toPath } from './path-rules.js';
import { loadSqlite, type OpenDatabase, type SqliteReader } from './sqlite-reader.js';
import { plural } from './text.js';

interface DatabaseChat {
  composerId: string;
  parent?: string;
  root: string;
  /** Of the chat's own record. */
  rowid?: number;
  /** The chat's entry in a list, for what its own record lacks. */
  listed: JsonObject;
}

function workspaceListings(survey: Survey, open: OpenDatabase): Listing[] {
  const relevant = survey.workspaces.filter(
    ({ location, database }) => survey.claim(location) !== 'foreign' && exists(database),
  );
  return relevant.flatMap(({ id, database }) => {
    const reader = open(database);
    const listings = attempt(database, survey.problems, () =>
      reader.read((query) => readWorkspaceListings(query, id)),
    );
    reader.close();
    return listings ?? [];
  });
}

/** A newer store, off by default, that replaces the database for the chats it holds. */
function reportAgentHost(survey: Survey, chats: DatabaseChat[]): void {
  const sessions = join(survey.cursor.userDir, 'globalStorage', 'anysphere.cursor-agent-host', 'sessions');
  const ids = new Set(listFolder(sessions).map(({ name }) => name));
  if (ids.size === 0) return;
  const ours = chats.filter(({ composerId }) => ids.has(composerId)).length;
  survey.notes.add(
    `Cursor keeps ${plural(ids.size, 'chat')} in an agent-host store that CAM cannot read yet (${sessions}). ` +
      `The database shows ${ours} of them as this project's; their newest messages may be missing.`,
  );
}

/** What the chats that no index names say of themselves. A record is large, so each is read only once. */
function ownListings(survey: Survey, database: SqliteReader, index: GlobalIndex): Listing[] {
  const indexed = new Set(
    index.listings
      .filter(({ workspaceId, entry }) => workspaceId && entry)
      .map(({ composerId }) => composerId),
  );
  return [...index.records]
    .filter(([id]) => !indexed.has(id))
    .flatMap(([id, rowid]) => {
      const read = (): Listing => database.read((query) => readOwnListing(query, id));
      return (
        attempt(`${database.path} (chat ${id})`, index.problems, () =>
          survey.cache.memo(`listing:${id}`, String(rowid), read),
        ) ?? []
      );
    });
}

/** Unites every index that Cursor has had, since no migration carried all chats over. */
export async function findDatabaseChats(survey: Survey): Promise<Sighting[]> {
  const file = survey.cursor.database;
  survey.debug(`Database: ${file}${exists(file) ? '' : ' (missing)'}`);
  if (!exists(file) && survey.workspaces.length === 0) return [];
  const open = await loadSqlite();
  const database = exists(file) ? open(file) : undefined;
  const problems: Problem[] = [];
  const index =
    database &&
    attempt(database.path, problems, () => database.read((query) => readGlobalIndex(query, database.path)));
  const own = database && index ? ownListings(survey, database, index) : [];
  for (const problem of problems.concat(index?.problems ?? [])) {
    survey.problems.push({ ...problem, hidesChats: true });
  }
  const strongestFirst = [
    ...(index?.listings ?? []),
    ...own.filter(({ workspaceId }) => workspaceId),
    ...workspaceListings(survey, open),
    ...(index?.grouped ?? []),
    ...own.filter(({ workspaceId }) => !workspaceId),
  ];
  const chats = placeListings(
    survey,
    strongestFirst,
    index?.records ?? new Map<string, number>(),
    index?.holdsChats ? database : undefined,
  );
  reportAgentHost(survey, chats);
  if (index?.holdsChats) survey.database = database;
  else database?.close();

  return chats.map((chat) => toSighting(survey, chat));
}

function toSighting(survey: Survey, chat: DatabaseChat): Sighting {
  const { composerId, parent, root, listed } = chat;
  const file = survey.cursor.database;
  let rows: string | undefined;
  return {
    id: toChatId(composerId),
    parent: parent && toChatId(parent),
    title: asString(listed.name),
    created: asNumber(listed.createdAt),
    root,
    store: 'database',
    address: `cursor-db:${composerId}@${file}`,
    file,
    fingerprint: () => [(rows ??= fingerprintRows(survey, chat)), listed],
    listPromptIds: () =>
      survey.cache.memo(`prompts:${composerId}`, String(chat.rowid), () =>
        (survey.database?.read((query) => readOrder(query, composerId)) ?? []).flatMap(
          ({ type, bubbleId }) => (type === USER && asString(bubbleId)) || [],
        ),
      ),
    read: (known) => ({ stored: readDatabaseChat(survey.database, composerId, listed, known?.rows) }),
    inThread: survey.database && {
      request: { composerId, listed },
      note({ fingerprint, stamp }) {
        rows = fingerprint;
        survey.cache.set(`rows:${composerId}`, digest(stamp), rows);
        survey.cache.set(`record:${composerId}`, String(chat.rowid), rows);
      },
    },
  };
}

/** While the database has had no commit at all, no chat in it needs a look. */
function fingerprintRows({ database, cache, focus }: Survey, chat: DatabaseChat): string | undefined {
  const { composerId, parent, rowid } = chat;
  // After one chat's turn, another is looked at only if Cursor has rewritten its record.
  const isAside = focus !== undefined && focus !== composerId && focus !== parent;
  const earlier = isAside ? cache.get<string>(`record:${composerId}`, String(rowid)) : undefined;
  if (earlier) return earlier;
  return cache.memo(`rows:${composerId}`, digest(database?.read(() => database.stamp)), () => {
    const fingerprint = database?.read((query) => fingerprintChat(query, composerId));
    cache.set(`record:${composerId}`, String(rowid), fingerprint);
    return fingerprint;
  });
}

function placeListings(
  survey: Survey,
  listings: Listing[],
  stored: Map<string, number>,
  database: SqliteReader | undefined,
): DatabaseChat[] {
  const locations = new Map(survey.workspaces.map(({ id, location }) => [id, location]));
  const byId = new Map<string, Listing[]>();
  for (const listing of listings) {
    addToList(byId, listing.composerId, listing);
  }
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

  const byLocation = new Map<string | undefined, Map<string, number | undefined>>();
  for (const id of byId.keys()) {
    getOrAdd(byLocation, locate(id), () => new Map<string, number | undefined>()).set(id, stored.get(id));
  }
  for (const [location, ids] of byLocation) if (location) judgeElsewhere(survey, location, ids, database);

  const chats: DatabaseChat[] = [];
  for (const [composerId, all] of byId) {
    const location = locate(composerId);
    const family = [composerId, parentOf(composerId) ?? composerId].map(toChatId);
    const claim =
      location === undefined ? survey.claimByTranscript(family[0]!) : survey.claimForChat(location, family);
    const entries = all.map(({ entry }) => entry).filter((entry) => entry !== undefined);
    const listed = entries.find((entry) => !isEmpty(entry.conversation)) ?? entries[0];
    if (typeof claim === 'object') {
      if (listed ?? stored.has(composerId)) {
        chats.push({
          composerId,
          parent: parentOf(composerId),
          root: claim.root,
          rowid: stored.get(composerId),
          listed: listed ?? {},
        });
      }
    } else if (location !== undefined) {
      if (claim === 'shared') survey.reportShared(location);
      survey.foreign.add(toChatId(composerId));
      survey.knownFolders.add(location);
      survey.debug(`Left out ${composerId}: it belongs to ${location}`);
    } else {
      survey.debug(`Left out ${composerId}: nothing ties it to a folder`);
      const [damage] = all.flatMap(({ workspaceId = '' }) => survey.damagedWorkspaces.get(workspaceId) ?? []);
      if (damage) survey.notes.add(describeProblem(damage));
    }
  }
  return chats;
}

// Folders that CAM cannot look into, because they are gone or on another machine.

/** `~/.cursor/worktrees/<repository>/<name>`. Cursor deletes the older ones by itself, and keeps their chats. */
const CURSOR_WORKTREE = /[\\/]\.cursor[\\/]worktrees[\\/]([^\\/]+)[\\/]/;

/** Takes in a removed worktree of the project, and names a folder that is probably the project's. */
function judgeElsewhere(
  survey: Survey,
  location: string,
  chats: Map<string, number | undefined>,
  database: SqliteReader | undefined,
): void {
  const isRemote = isUri(location);
  if (survey.claim(location) !== 'foreign' || (!isRemote && !survey.isGone(location))) return;
  const repository = CURSOR_WORKTREE.exec(location)?.[1];
  const records = [...(isRemote ? [] : chats)].flatMap(([id, rowid]) => {
    const read = () => database?.read((query) => readRepositories(query, id));
    return survey.tryRead(location, () => survey.cache.memo(`repositories:${id}`, String(rowid), read)) ?? [];
  });
  const others = records.flatMap(({ paths }) => paths.filter((path) => !samePath(path, location)));
  const isOurs = (path: string): boolean => survey.findRoot(path) !== undefined;
  const isWorktree = repository !== undefined || records.some((record) => record.isWorktree);
  if (isWorktree && others.length > 0 && others.every(isOurs)) return survey.adopt(location);

  const name = lastSegment(survey.scope.mainRoot).toLowerCase();
  const names = [repository, lastSegment(toPath(location)).replace(/\.code-workspace$/, '')];
  const isLikely =
    others.length > 0 && isWorktree ? others.some(isOurs) : names.some((one) => one?.toLowerCase() === name);
  // A local folder with the project's own slug is told apart transcript by transcript.
  const isTwin = !isRemote && hasSlug(location, toCursorSlug(survey.scope.root));
  const unarchived = [...chats.keys()].filter((id) => !survey.ours.has(id)).length;
  if (isLikely && !isTwin && unarchived > 0) survey.reportLikely(location, unarchived);
}
