import { dirname, join } from 'node:path';
import type { Event } from './chat.js';
import { NOTE_KEY, readCliRoot, readImportNote, type ImportNote } from './cursor-cli-chat.js';
import type { CursorPaths } from './cursor-paths.js';
import { exists, realPath } from './files.js';
import { md5 } from './hash.js';
import { toUriString } from './path-rules.js';
import type { ChatFacts } from './restore-rows.js';
import { addBlob, buildState, listWholeMessages } from './restore-state.js';
import type { OpenDatabase } from './sqlite-reader.js';
import type { CreateDatabase } from './sqlite-writer.js';

// The files from which the command-line agent resumes a chat.

const SCHEMA = `CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB);
  CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT);
  PRAGMA user_version = 1`;

/** The agent looks under the md5 of the folder that it is started in. */
export function locateCliStore({ cliDir }: CursorPaths, realRoot: string, id: string): string {
  return join(realPath(cliDir), 'chats', md5(realRoot), id, 'store.db');
}

export function locateDescription(store: string): string {
  return join(dirname(store), 'meta.json');
}

/** SQLite keeps these beside a database that is in use, and would apply them to a file put in its place. */
export function isStoreOpen(store: string): boolean {
  return ['wal', 'shm', 'journal'].some((suffix) => exists(`${store}-${suffix}`));
}

/** `version` is that of the archived chat, if an import wrote the store. */
export function inspectCliStore(
  open: OpenDatabase,
  store: string,
): { hasOwnTurns: boolean; version?: string } {
  if (!exists(store)) return { hasOwnTurns: false };
  const reader = open(store);
  try {
    return reader.read((query) => {
      const [root, note] = [readCliRoot(query), readImportNote(query)];
      return { hasOwnTurns: root !== undefined && root !== note?.root, version: root && note?.version };
    });
  } finally {
    reader.close();
  }
}

export function buildCliFiles(
  create: CreateDatabase,
  { id, title, head, created, updated }: ChatFacts,
  events: Event[],
  folder: string,
  version: string,
): { store: Uint8Array; description: string } {
  const [name, createdAt] = [head?.name ?? title, Date.parse(created)];
  const { state, blobs, memory } = buildState(id, events, {
    workspaceUri: toUriString(folder),
    startedAt: createdAt,
  });
  const root = addBlob(blobs, state);
  const history = listWholeMessages(events).map((message) => addBlob(blobs, message));
  const note: ImportNote = { version, root, memory, history };
  // `isRunEverything` would approve every command without asking.
  const meta = {
    agentId: id,
    latestRootBlobId: root,
    name,
    mode: 'default',
    isRunEverything: false,
    createdAt,
  };
  const store = create(SCHEMA, {
    blobs: [...blobs],
    meta: [
      ['0', Buffer.from(JSON.stringify(meta)).toString('hex')],
      [NOTE_KEY, JSON.stringify(note)],
    ],
  });
  const description = {
    schemaVersion: 1,
    createdAtMs: createdAt,
    updatedAtMs: Date.parse(updated),
    hasConversation: true,
    cwd: folder,
    title: name,
  };
  return { store, description: JSON.stringify(description) };
}
