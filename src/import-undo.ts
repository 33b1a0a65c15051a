import { join } from 'node:path';
import * as v from 'valibot';
import type { Session } from './session.js';
import { readOrder } from './cursor-db-chat.js';
import { checkCursorIsClosed } from './restore-cursor-closed.js';
import { ChatWriteSchema, ListWriteSchema, orderFingerprint } from './restore-sidebar.js';
import { undoSidebar } from './restore-sidebar-undo.js';
import { CamError } from './errors.js';
import { listFolder, readBytes, removeFile, writeAtomic } from './files.js';
import { sha256 } from './hash.js';
import { loadSqlite, type Query } from './sqlite-reader.js';
import { loadWriter } from './sqlite-writer.js';
import { Imports, readState } from './user-state.js';

const IMPORTS_KEPT = 10;

/** Just the rows and files that one import touched, as they were. */
const UndoSchema = v.object({
  database: v.optional(v.object({ path: v.string(), rowid: v.number(), lists: v.array(ListWriteSchema) })),
  chats: v.array(
    v.object({
      id: v.string(),
      name: v.string(),
      imported: v.optional(v.string()),
      transcript: v.optional(
        v.object({ path: v.string(), before: v.optional(v.string()), after: v.string() }),
      ),
      database: v.optional(ChatWriteSchema),
    }),
  ),
});
export type UndoRecord = v.InferOutput<typeof UndoSchema>;
type UndoChat = UndoRecord['chats'][number];

/** Oldest first. */
function undoFiles(stateDir: string): string[] {
  return listFolder(join(stateDir, 'undo'))
    .filter(({ name }) => name.endsWith('.json'))
    .map(({ name }) => join(stateDir, 'undo', name));
}

export function newUndoFile(stateDir: string): string {
  const files = undoFiles(stateDir);
  for (const old of files.slice(0, 1 - IMPORTS_KEPT)) removeFile(old);
  const number = Number(/(\d+)\.json$/.exec(files.at(-1) ?? '')?.[1] ?? 0) + 1;
  return join(stateDir, 'undo', `${String(number).padStart(8, '0')}.json`);
}

/** A chat may also be as it was before, if the import was cut short. */
function wasContinued({ transcript, database }: UndoChat, query: Query | undefined): boolean {
  const bytes = transcript && readBytes(transcript.path);
  if (
    transcript &&
    bytes &&
    sha256(bytes) !== transcript.after &&
    bytes.toString('base64') !== transcript.before
  ) {
    return true;
  }
  return Boolean(
    database &&
    query &&
    ![database.orderAfter, database.orderBefore].includes(
      orderFingerprint(readOrder(query, database.composerId)),
    ),
  );
}

/** Takes back the last import, but for chats that were continued since. */
export async function undoImport(
  { env, project }: Session,
  dryRun: boolean,
): Promise<{ undone: UndoChat[]; kept: UndoChat[] }> {
  const file = undoFiles(project.stateDir).at(-1);
  const record = file && readState(file, UndoSchema);
  if (!file || !record) throw new CamError('not-found', 'There is no import to undo for this archive.');
  const { database, chats } = record;
  if (database) checkCursorIsClosed(env, project.cursor);

  const reader = database && (await loadSqlite())(database.path);
  const kept = chats.filter((chat) =>
    reader ? reader.read((query) => wasContinued(chat, query)) : wasContinued(chat, undefined),
  );
  reader?.close();
  const undone = chats.filter((chat) => !kept.includes(chat));
  if (dryRun) return { undone, kept };

  const writesOf = (some: UndoChat[]) =>
    some.map((chat) => chat.database).filter((write) => write !== undefined);
  if (database) {
    await (
      await loadWriter()
    )(database.path, (transaction) =>
      undoSidebar(transaction, writesOf(undone), writesOf(kept), database.lists, database.rowid),
    );
  }
  const imports = new Imports(env);
  for (const { id, transcript, imported } of undone) {
    if (transcript?.before !== undefined) {
      writeAtomic(transcript.path, Buffer.from(transcript.before, 'base64'));
    } else if (transcript) removeFile(transcript.path, project.cursor.transcriptsDir);
    if (imported) imports.copies.set(id, imported);
    else imports.copies.delete(id);
  }
  imports.save();
  removeFile(file);
  return { undone, kept };
}
