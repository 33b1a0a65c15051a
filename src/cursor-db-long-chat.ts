import { KEYS, limitRowSizes, readContents, scanUnder } from './cursor-db.js';
import type { Row, Start, StoredChat } from './cursor-row.js';
import { shareBlankFields } from './cursor-row-blanks.js';
import { filterRows } from './cursor-row-filter.js';
import { digest } from './hash.js';
import { asString, type JsonObject } from './json.js';
import { decodeText, type Query, type SqliteReader } from './sqlite-reader.js';

// A long chat is read in batches, since its rows are many times the size of what is kept of them.

export const BATCH = 400;
/** Cursor still works on a chat's last rows, and may save their files' contents later. */
const UNSETTLED = 200;

interface LongChat {
  composerId: string;
  order: JsonObject[];
  known?: Start;
  toRow: (entry: JsonObject, text: string | undefined) => Row;
}

export const readBubbleId = (entry: JsonObject): string => asString(entry.bubbleId) ?? '';

/** A row that Cursor rewrites gets a new rowid. */
function readVersions(query: Query, prefix: string): Map<string, string> {
  const checkRow = limitRowSizes();
  return new Map(
    Array.from(scanUnder(query, 'key, rowid, octet_length(value)', prefix), ([key, rowid, size]) => {
      checkRow(Number(size));
      return [String(key).slice(prefix.length), `${Number(rowid)} ${Number(size)}`];
    }),
  );
}

function readValue(query: Query, key: string): string | undefined {
  const [row] = query('SELECT CAST(value AS TEXT) FROM cursorDiskKV WHERE key = ?', key);
  return decodeText(row?.[0]);
}

export function readLongChat(
  database: SqliteReader,
  { composerId, order, known, toRow }: LongChat,
): Pick<StoredChat, 'rows' | 'blank' | 'start' | 'skipped'> {
  const prefix = KEYS.bubbles(composerId);
  const versions = database.read((query) => readVersions(query, prefix));
  const listed = order.map((entry) => versions.get(readBubbleId(entry)));
  const describeStart = (length: number): Start => ({
    length,
    digest: digest(order.slice(0, length), listed.slice(0, length)),
  });
  const isKnown = known && known.length < order.length && known.digest === describeStart(known.length).digest;
  const first = isKnown ? known.length : 0;

  const rows: Row[] = [];
  for (let from = first; from < order.length; from += BATCH) {
    const entries = order.slice(from, from + BATCH);
    const texts = database.read((query) =>
      entries.map((entry) => readValue(query, prefix + readBubbleId(entry))),
    );
    const whole = entries.map((entry, index) => toRow(entry, texts[index]));
    const batch = database.read((query) => filterRows(whole, readContents(query)));
    for (const { record, order, lost } of batch.rows) rows.push({ record, order, lost, blank: batch.blank });
  }
  return {
    ...shareBlankFields(rows),
    start: describeStart(order.length - UNSETTLED),
    skipped: order.slice(0, first).map(readBubbleId),
  };
}
