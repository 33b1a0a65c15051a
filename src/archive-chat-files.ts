import type { Sources } from './cursor-parse.js';
import type { Row } from './cursor-row.js';
import { CamError } from './errors.js';
import {
  asArray,
  asNumber,
  asObject,
  asString,
  asStrings,
  checkNesting,
  isEmpty,
  parseJson,
  type JsonObject,
} from './json.js';
import { splitLines } from './text.js';

const NEWLINE = 10;

/** The text of a chat's files in `raw/` and `state/`. See docs/archive-format.md. */
export interface ChatFiles {
  raw: string;
  state: string;
}

/** The lines that messages were parsed from, by record, so that those that have not changed are not printed anew. */
export type SavedLines = Map<JsonObject, Omit<Row, 'record'> & { text: string }>;

/** Each line goes straight into the result, since a long chat's text would be tens of megabytes more. */
function encodeLines(lines: string[]): Buffer {
  const bytes = Buffer.allocUnsafe(lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0));
  let end = 0;
  for (const line of lines) {
    end += bytes.write(line, end);
    bytes[end++] = NEWLINE;
  }
  return bytes;
}

export function formatChatFiles(
  { transcript, stored, dropped = [] }: Sources,
  saved?: SavedLines,
): Record<keyof ChatFiles, Buffer> {
  const lines: string[] = [];
  const add = (line: JsonObject): number => lines.push(JSON.stringify(line));
  if (stored) {
    const { store, recovered, head, blank, rows } = stored;
    const transcriptOnly = stored.transcriptOnly?.length ? stored.transcriptOnly : undefined;
    add({
      kind: 'chat',
      store,
      recovered: recovered || undefined,
      marked: true,
      transcriptOnly,
      record: head,
    });
    if (!isEmpty(blank)) add({ kind: 'blank', record: blank });
    for (const { record, order, lost, lacks } of rows) {
      const old = saved?.get(record);
      if (old && old.order === order && old.lost === lost && old.lacks === lacks) lines.push(old.text);
      else add({ kind: 'message', lost, lacks, order, record });
    }
  }
  for (const item of dropped) add({ kind: 'dropped', ...item });
  return { raw: Buffer.from(transcript), state: encodeLines(lines) };
}

export function parseChatFiles({ raw, state }: ChatFiles, saved?: SavedLines): Sources {
  let stored: Sources['stored'];
  const dropped: Sources['dropped'] = [];
  for (const [index, text] of splitLines(state).entries()) {
    if (text.trim() === '') continue;
    const line = asObject(parseJson(text)) ?? {};
    checkNesting(line);
    const record = asObject(line.record);
    const withoutPrompt = line.withoutPrompt === true || undefined;
    if (line.kind === 'dropped' && typeof line.line === 'string') {
      dropped.push({ withoutPrompt, line: line.line });
    } else if (line.kind === 'dropped' && record) dropped.push({ withoutPrompt, record });
    else if (line.kind === 'chat' && record) {
      const store = line.store === 'cli' ? 'cli' : 'database';
      const transcriptOnly = asArray(line.transcriptOnly).flatMap((index) => asNumber(index) ?? []);
      stored = {
        blank: {},
        rows: [],
        ...stored,
        recovered: line.recovered === true,
        store,
        head: record,
        transcriptOnly,
      };
    } else if (line.kind === 'blank' && record && stored) stored.blank = record;
    else if (line.kind === 'message' && record && stored) {
      const order = asObject(line.order);
      const lost = asString(line.lost);
      const lacks = line.lacks === undefined ? undefined : asStrings(line.lacks);
      stored.rows.push({ record, order, lost, lacks });
      saved?.set(record, { order, lost, lacks, text: text.trim() });
    } else {
      throw new CamError('damaged', `Line ${index + 1} of its file in state/ is damaged.`, 'Run: cam doctor');
    }
  }
  return { transcript: raw, stored, dropped };
}
