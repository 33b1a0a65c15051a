import type { Sources } from './cursor-parse.js';
import type { Row } from './cursor-row.js';
import { CamError } from './errors.js';
import { asObject, asString, asStrings, checkNesting, isEmpty, parseJson, type JsonObject } from './json.js';
import { LIMITS } from './limits.js';
import { splitLines } from './text.js';

/** The text of a chat's files in `raw/` and `state/`. See docs/archive-format.md. */
export interface ChatFiles {
  raw: string;
  state: string;
}

/** The same, line by line. */
export type ChatLines = Record<keyof ChatFiles, string[]>;

export function splitChatFiles({ raw, state }: ChatFiles): ChatLines {
  return { raw: splitLines(raw, LIMITS.linesInChat + 1), state: splitLines(state) };
}

export function joinChatLines({ raw, state }: ChatLines): ChatFiles {
  return { raw: raw.join(''), state: state.join('') };
}

/** The lines that messages were parsed from, by record, so that those that have not changed are not printed anew. */
export type SavedLines = Map<JsonObject, Omit<Row, 'record'> & { text: string }>;

export function formatChatLines(
  { transcript, stored, dropped = [] }: Sources,
  saved?: SavedLines,
): ChatLines {
  const lines: string[] = [];
  const add = (line: JsonObject): number => lines.push(`${JSON.stringify(line)}\n`);
  if (stored) {
    const { store, recovered, head, blank, rows } = stored;
    add({ kind: 'chat', store, recovered: recovered || undefined, marked: true, record: head });
    if (!isEmpty(blank)) add({ kind: 'blank', record: blank });
    for (const { record, order, lost, lacks } of rows) {
      const old = saved?.get(record);
      if (old && old.order === order && old.lost === lost && old.lacks === lacks) lines.push(old.text);
      else add({ kind: 'message', lost, lacks, order, record });
    }
  }
  for (const item of dropped) add({ kind: 'dropped', ...item });
  return { raw: transcript, state: lines };
}

export function parseChatFiles(files: ChatFiles): Sources {
  return parseChatLines(splitChatFiles(files));
}

export function parseChatLines({ raw, state }: ChatLines, saved?: SavedLines): Sources {
  let stored: Sources['stored'];
  const dropped: Sources['dropped'] = [];
  for (const [index, text] of state.entries()) {
    if (text.trim() === '') continue;
    const line = asObject(parseJson(text)) ?? {};
    checkNesting(line);
    const record = asObject(line.record);
    if (line.kind === 'dropped' && typeof line.line === 'string') dropped.push({ line: line.line });
    else if (line.kind === 'dropped' && record) dropped.push({ record });
    else if (line.kind === 'chat' && record) {
      const store = line.store === 'cli' ? 'cli' : 'database';

      stored = { blank: {}, rows: [], ...stored, recovered: line.recovered === true, store, head: record };
    } else if (line.kind === 'blank' && record && stored) stored.blank = record;
    else if (line.kind === 'message' && record && stored) {
      const order = asObject(line.order);
      const lost = asString(line.lost);
      const lacks = line.lacks === undefined ? undefined : asStrings(line.lacks);
      stored.rows.push({ record, order, lost, lacks });
      if (text.startsWith('{') && text.endsWith('}\n')) saved?.set(record, { order, lost, lacks, text });
    } else {
      throw new CamError('damaged', `Line ${index + 1} of its file in state/ is damaged.`, 'Run: cam doctor');
    }
  }
  return { transcript: raw, stored, dropped };
}
