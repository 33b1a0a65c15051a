import fs from 'node:fs';
import { dirname, join } from 'node:path';
import * as v from 'valibot';
import { CamError } from './errors.js';
import { listFolder, moveFile, readBytes, readText, removeFile, writeAtomic } from './files.js';
import { sha256 } from './hash.js';
import { parseJson } from './json.js';
import { ChatWriteSchema, ListWriteSchema } from './restore-sidebar.js';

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

/** Drops a chat from the records that keep its earlier text, which is then no longer restored by an undo. */
export function forgetInUndoRecords(undoDirs: string[], ids: Set<string>): void {
  const keepsText = (change: ChatChange): boolean =>
    listSavedFiles(change).some(({ before }) => before !== undefined) ||
    (change.database?.rows.some(({ columns }) => columns.length > 0) ?? false);
  for (const record of listUndoRecords(undoDirs)) {
    const text = readText(record, Infinity) ?? '';
    if (![...ids].some((id) => text.includes(id))) continue;
    const notes = readNotes(record);
    const dropped = new Set(
      notes.flatMap(({ chats }) =>
        chats.filter((one) => ids.has(one.id) && keepsText(one)).map(({ id }) => id),
      ),
    );
    const kept = notes.map((note) => ({ ...note, chats: note.chats.filter(({ id }) => !dropped.has(id)) }));
    if (dropped.size > 0) {
      writeAtomic(record, kept.map((note) => `\n${JSON.stringify(note)}`).join(''), 'private');
    }
  }
}
