import fs from 'node:fs';
import { dirname, join } from 'node:path';
import * as v from 'valibot';
import { readOrder } from './cursor-db-chat.js';
import { CamError } from './errors.js';
import {
  clearSwapFiles,
  listFolder,
  moveFile,
  readBytes,
  readText,
  removeFile,
  writeAtomic,
} from './files.js';
import { sha256 } from './hash.js';
import { parseJson } from './json.js';
import { isStoreOpen } from './restore-cli-store.js';
import {
  ChatWriteSchema,
  ListWriteSchema,
  orderFingerprint,
  typedFingerprint,
  undoSidebar,
  type ChatWrite,
} from './restore-sidebar.js';
import { checkCursorIsClosed } from './restore-sidebar-check.js';
import type { Session } from './session.js';
import { loadSqlite, type Query, type SqliteReader } from './sqlite-reader.js';
import { loadWriter } from './sqlite-writer.js';
import { loadMemory, saveMemory } from './user-memory.js';

// The undo record of an import: just the rows and files that it touches, as they were. Each line is on disk
// before what it describes changes. The retry of an import that was cut short goes on with the same record.

const IMPORTS_KEPT = 10;
const UNFINISHED = '.unfinished';

/** A file's bytes before, in base64, and their hash after. */
const SavedFileSchema = v.object({ path: v.string(), before: v.optional(v.string()), after: v.string() });
export type SavedFile = v.InferOutput<typeof SavedFileSchema>;

const NoteSchema = v.object({
  database: v.optional(v.object({ path: v.string(), rowid: v.number(), lists: v.array(ListWriteSchema) })),
  chats: v.array(
    v.object({
      id: v.string(),
      name: v.string(),
      /** What this machine remembered of the chat's turns. */
      turns: v.optional(v.string()),
      transcript: v.optional(SavedFileSchema),
      cli: v.optional(v.object({ store: SavedFileSchema, description: SavedFileSchema })),
      database: v.optional(ChatWriteSchema),
    }),
  ),
});
export type UndoNote = v.InferOutput<typeof NoteSchema>;

export type ChatChange = UndoNote['chats'][number];

export function saveFile(path: string, replacement: string | Uint8Array): SavedFile {
  return { path, before: readBytes(path)?.toString('base64'), after: sha256(replacement) };
}

/** In the order of writing. */
export function listSavedFiles({ transcript, cli }: ChatChange): SavedFile[] {
  return [transcript, cli?.description, cli?.store].filter((file) => file !== undefined);
}

/** Oldest first. */
export function listUndoRecords(undoDirs: string[]): string[] {
  return undoDirs.flatMap((folder) =>
    listFolder(folder).flatMap(({ name }) =>
      /^\d+\.(?:json|unfinished)$/.test(name) ? join(folder, name) : [],
    ),
  );
}

export function openUndoRecord(undoDirs: string[]): string {
  const last = listUndoRecords(undoDirs).at(-1) ?? '';
  const number = Number(/(\d+)\.json$/.exec(last)?.[1] ?? 0) + 1;
  return last.endsWith(UNFINISHED)
    ? last
    : join(undoDirs.at(-1)!, String(number).padStart(8, '0') + UNFINISHED);
}

/** `flush` waits for the disk, for this note and those before it. */
export function addNote(record: string, note: UndoNote, flush = false): void {
  fs.mkdirSync(dirname(record), { recursive: true, mode: 0o700 });
  // A note that was cut short must not run into the next.
  fs.appendFileSync(record, `\n${JSON.stringify(note)}`, { mode: 0o600, flush });
}

export function closeUndoRecord(undoDirs: string[]): void {
  const records = listUndoRecords(undoDirs);
  const last = records.at(-1);
  if (last?.endsWith(UNFINISHED)) moveFile(last, last.replace(/\.\w+$/, '.json'));
  for (const old of records.slice(0, -IMPORTS_KEPT)) removeFile(old);
}

/** A line that is not JSON was cut short, before anything that it describes was changed. */
export function readNotes(record: string): UndoNote[] {
  const lines = (readText(record, Infinity) ?? '').split('\n').flatMap((line) => parseJson(line) ?? []);
  const result = v.safeParse(v.array(NoteSchema), lines);
  if (result.success) return result.output;
  throw new CamError('damaged', `${record} is damaged.`, 'Delete it and run the command again.');
}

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
  { env, project }: Session,
  dryRun: boolean,
): Promise<{ undone: ChatChange[]; kept: ChatChange[] }> {
  const record = listUndoRecords(project.undoDirs).at(-1);
  if (!record) throw new CamError('not-found', 'There is no import to undo for this archive.');
  const notes = readNotes(record);
  const databases = notes.flatMap(({ database }) => database ?? []);
  const [database] = databases;
  if (database) checkCursorIsClosed(env, project.cursor);

  const byChat = new Map<string, ChatChange[]>();
  for (const change of notes.flatMap(({ chats }) => chats)) {
    byChat.set(change.id, [...(byChat.get(change.id) ?? []), change]);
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
  const memory = loadMemory(project);
  for (const { id, transcript, cli, turns } of latestFirst) {
    if (cli) for (const file of [cli.store, cli.description]) restoreFile(file, join(file.path, '../../..'));
    if (transcript) restoreFile(transcript, project.cursor.transcriptsDir);
    if (turns === undefined) memory.turns.delete(id);
    else memory.turns.set(id, turns);
  }
  saveMemory(project, memory);
  removeFile(record);
  return result;
}
