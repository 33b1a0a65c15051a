import { readOrder } from './cursor-db-chat.js';
import { CamError } from './errors.js';
import { readBytes, removeFile, writeAtomic } from './files.js';
import { sha256 } from './hash.js';
import { listUndoRecords, readNotes, type UndoNote } from './import-journal.js';
import { checkCursorIsClosed } from './restore-cursor-closed.js';
import { orderFingerprint } from './restore-sidebar.js';
import { undoSidebar } from './restore-sidebar-undo.js';
import type { Session } from './session.js';
import { loadSqlite, type SqliteReader } from './sqlite-reader.js';
import { loadWriter } from './sqlite-writer.js';
import { loadMemory, saveMemory } from './user-memory.js';

type Touch = UndoNote['chats'][number];

/** Whether a store came to a state that no run of the import left: before one of its retries, or by now. */
function hasStrayed(runs: { before?: string; after: string }[], now: string | undefined): boolean {
  const known = [runs[0]?.before, ...runs.map(({ after }) => after)];
  return [...runs.map(({ before }) => before), now].some(
    (state) => state !== undefined && !known.includes(state),
  );
}

function wasContinued(touches: Touch[], reader: SqliteReader | undefined): boolean {
  const files = touches.flatMap(({ transcript }) => transcript ?? []);
  const writes = touches.flatMap(({ database }) => database ?? []);
  const bytes = files[0] && readBytes(files[0].path);
  const order =
    writes[0] && reader?.read((query) => orderFingerprint(readOrder(query, writes[0]!.composerId)));
  const hashes = files.map(({ before, after }) => ({
    before: before === undefined ? undefined : sha256(Buffer.from(before, 'base64')),
    after,
  }));
  const orders = writes.map(({ orderBefore, orderAfter }) => ({ before: orderBefore, after: orderAfter }));
  return hasStrayed(hashes, bytes && sha256(bytes)) || hasStrayed(orders, order);
}

/** Takes back the last import, but for chats that were continued since. */
export async function undoImport(
  { env, project }: Session,
  dryRun: boolean,
): Promise<{ undone: Touch[]; kept: Touch[] }> {
  const record = listUndoRecords(project.stateDir).at(-1);
  if (!record) throw new CamError('not-found', 'There is no import to undo for this archive.');
  const notes = readNotes(record);
  const databases = notes.flatMap(({ database }) => database ?? []);
  const [database] = databases;
  if (database) checkCursorIsClosed(env, project.cursor);

  const byChat = new Map<string, Touch[]>();
  for (const touch of notes.flatMap(({ chats }) => chats)) {
    byChat.set(touch.id, [...(byChat.get(touch.id) ?? []), touch]);
  }
  const reader = database && (await loadSqlite())(database.path);
  const [undone, kept]: [Touch[][], Touch[][]] = [[], []];
  for (const touches of byChat.values()) (wasContinued(touches, reader) ? kept : undone).push(touches);
  reader?.close();
  const result = { undone: undone.map(([first]) => first!), kept: kept.map(([first]) => first!) };
  if (dryRun) return result;

  const latestFirst = undone.flat().reverse();
  if (database) {
    const listWrites = (touches: Touch[]) => touches.flatMap((touch) => touch.database ?? []);
    const lists = databases.findLast((one) => one.lists.length > 0)?.lists ?? [];
    const transact = await loadWriter();
    await transact(database.path, (transaction) =>
      undoSidebar(transaction, listWrites(latestFirst), listWrites(kept.flat()), lists, database.rowid),
    );
  }
  const memory = loadMemory(project.memoryDir);
  for (const { id, transcript, turns } of latestFirst) {
    if (transcript?.before !== undefined) {
      writeAtomic(transcript.path, Buffer.from(transcript.before, 'base64'));
    } else if (transcript) removeFile(transcript.path, project.cursor.transcriptsDir);
    if (turns === undefined) memory.turns.delete(id);
    else memory.turns.set(id, turns);
  }
  saveMemory(project.memoryDir, memory);
  removeFile(record);
  return result;
}
