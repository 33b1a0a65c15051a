import * as v from 'valibot';
import { parseJson } from './json.js';
import { decodeText, type Query } from './sqlite-reader.js';

// What an import notes in a store of the command-line agent, so that CAM can tell its own messages from the agent's.

/** In the `meta` table, where the agent uses only `0`. */
export const NOTE_KEY = 'cam-import';

const ImportNoteSchema = v.object({
  /** A fingerprint of the archived chat. */
  version: v.string(),
  /** The root as written. Any turn gives the store another. */
  root: v.string(),
  /** Ids of the messages that the model was given, which may be cut to fit, and of the same messages whole. */
  memory: v.array(v.string()),
  history: v.array(v.string()),
});
export type ImportNote = v.InferOutput<typeof ImportNoteSchema>;

export function readImportNote(query: Query): ImportNote | undefined {
  const [[stored] = []] = query('SELECT value FROM meta WHERE key = ?', NOTE_KEY);
  const result = v.safeParse(ImportNoteSchema, parseJson(decodeText(stored) ?? ''));
  return result.success ? result.output : undefined;
}

/** Parts a store's messages into the import's and the agent's. The import's are given whole, unless a rewind took some. */
export function splitImported(ids: string[], note?: ImportNote): { imported: string[]; own: string[] } {
  if (!note) return { imported: [], own: ids };
  const own: string[] = [];
  let found = 0;
  // The agent may put its preamble before or among them.
  for (const id of ids) {
    if (id === note.memory[found]) found++;
    else own.push(id);
  }
  return { imported: found === note.memory.length ? note.history : note.memory.slice(0, found), own };
}
