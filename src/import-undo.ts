import { join } from 'node:path';
import { readOrder } from './cursor-db-chat.js';
import { CamError } from './errors.js';
import { clearSwapFiles, readBytes, removeFile, writeAtomic } from './files.js';
import { sha256 } from './hash.js';
import { addToList } from './maps.js';
import { listUndoDirs } from './project.js';
import { isStoreOpen } from './restore-cli-store.js';
import {
  listSavedFiles,
  listUndoRecords,
  readNotes,
  type ChatChange,
  type SavedFile,
} from './restore-journal.js';
import { orderFingerprint, typedFingerprint, undoSidebar, type ChatWrite } from './restore-sidebar.js';
import { checkCursorIsClosed } from './restore-sidebar-check.js';
import type { Session } from './session.js';
import { loadSqlite, type Query, type SqliteReader } from './sqlite-reader.js';
import { loadWriter } from './sqlite-writer.js';

/**
 * Whether anything but the import has written to a store, between its retries or since. After the runs A→B and
 * B→C, it may be A, B, C or gone.
 */
function wasChangedByOthers(runs: { before?: string; after: string }[], now: string | undefined): boolean {
  const known = [runs[0]?.before, ...runs.map(({ after }) => after)];
  return [...runs.map(({ before }) => before), now].some(
    (state) => state !== undefined && !known.includes(state),
  );
}

function hasFileChanged(runs: SavedFile[]): boolean {
  const bytes = runs[0] && readBytes(runs[0].path);
  const hashes = runs.map(({ before, after }) => ({
    before: before === undefined ? undefined : sha256(Buffer.from(before, 'base64')),
    after,
  }));
  return wasChangedByOthers(hashes, bytes && sha256(bytes));
}

function haveRowsChanged(writes: ChatWrite[], query: Query): boolean {
  const { composerId } = writes[0]!;
  const orders = writes.map(({ orderBefore, orderAfter }) => ({ before: orderBefore, after: orderAfter }));
  const typed = writes.flatMap((write) => write.typed ?? []);
  return (
    wasChangedByOthers(orders, orderFingerprint(readOrder(query, composerId))) ||
    (typed.length > 0 && wasChangedByOthers(typed, typedFingerprint(query, composerId)))
  );
}

/** Whether a chat was continued, renamed or given a draft, or the agent is at work in it. */
function wasUsed(changes: ChatChange[], reader: SqliteReader | undefined): boolean {
  const files = changes.flatMap(listSavedFiles);
  const writes = changes.flatMap(({ database }) => database ?? []);
  return (
    changes.some(({ cli }) => cli && isStoreOpen(cli.store.path)) ||
    files.some(({ path }) => hasFileChanged(files.filter((file) => file.path === path))) ||
    (writes.length > 0 && reader?.read((query) => haveRowsChanged(writes, query)) === true)
  );
}

/** Folders that this leaves empty go too, up to `stop`. */
function restoreFile({ path, before }: SavedFile, stop: string): void {
  clearSwapFiles(path);
  if (before === undefined) removeFile(path, stop);
  else writeAtomic(path, Buffer.from(before, 'base64'));
}

/** Takes back the last import, but for chats that were used since. */
export async function undoImport(
  session: Session,
  dryRun: boolean,
): Promise<{ undone: ChatChange[]; kept: ChatChange[] }> {
  const { env, project } = session;
  const record = listUndoRecords(listUndoDirs(session)).at(-1);
  if (!record) throw new CamError('not-found', 'There is no import to undo for this archive.');
  const notes = readNotes(record);
  const databases = notes.flatMap(({ database }) => database ?? []);
  const [database] = databases;
  if (database) checkCursorIsClosed(env, project.cursor);

  const byChat = new Map<string, ChatChange[]>();
  for (const change of notes.flatMap(({ chats }) => chats)) {
    addToList(byChat, change.id, change);
  }
  const reader = database && (await loadSqlite())(database.path);
  const [undone, kept]: [ChatChange[][], ChatChange[][]] = [[], []];
  for (const changes of byChat.values()) (wasUsed(changes, reader) ? kept : undone).push(changes);
  reader?.close();
  const result = { undone: undone.map(([first]) => first!), kept: kept.map(([first]) => first!) };
  if (dryRun) return result;

  const latestFirst = undone.flat().reverse();
  if (database) {
    const listWrites = (changes: ChatChange[]) => changes.flatMap((change) => change.database ?? []);
    const lists = databases.findLast((one) => one.lists.length > 0)?.lists ?? [];
    const transact = await loadWriter();
    await transact(database.path, (transaction) =>
      undoSidebar(transaction, listWrites(latestFirst), listWrites(kept.flat()), lists, database.rowid),
    );
  }
  const memory = project.clone.state;
  for (const { id, transcript, cli, turns } of latestFirst) {
    if (cli) for (const file of [cli.store, cli.description]) restoreFile(file, join(file.path, '../../..'));
    if (transcript) restoreFile(transcript, project.cursor.transcriptsDir);
    if (turns === undefined) memory.turns.delete(id);
    else memory.turns.set(id, turns);
  }
  project.clone.save();
  removeFile(record);
  return result;
}
