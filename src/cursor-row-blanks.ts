import { isDeepStrictEqual } from 'node:util';
import type { Row, StoredChat } from './cursor-row.js';
import { isBlank, NEVER } from './cursor-row-fields.js';
import { checkNesting, isEmpty, type Json, type JsonObject } from './json.js';

function sameBlank(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a) && a.length === 0) return Array.isArray(b) && b.length === 0;
  if (typeof a !== 'object' || !a || typeof b !== 'object' || !b) return a === b;
  return isEmpty(a) ? isEmpty(b) && !Array.isArray(b) : isDeepStrictEqual(a, b);
}

function isInAll(records: JsonObject[], key: string, blank: Json | undefined): boolean {
  for (const record of records) if (!sameBlank(blank, record[key])) return false;
  return true;
}

/** The fields that are empty, in the same way, in every message. That is most of a message's hundred. */
export function findBlankFields(records: JsonObject[]): JsonObject {
  checkNesting(records[0]);
  const blank = Object.entries(records[0] ?? {}).filter(([key, value]) => isBlank(value) && !NEVER.test(key));
  return Object.fromEntries(blank.filter(([key, value]) => isInAll(records, key, value)));
}

/** For rows that were filtered apart, and so may have left out different empty fields. */
export function shareBlankFields(rows: Row[]): Pick<StoredChat, 'blank' | 'rows'> {
  const blanks = [...new Set(rows.filter(({ lost }) => !lost).map(({ blank }) => blank ?? {}))];
  const blank = findBlankFields(blanks);
  const listExtras = (own: JsonObject): JsonObject | undefined => {
    const fields = Object.entries(own).filter(([key]) => !Object.hasOwn(blank, key));
    return fields.length > 0 ? Object.fromEntries(fields) : undefined;
  };
  const extras = new Map(blanks.map((own) => [own, listExtras(own)]));
  return {
    blank,
    rows: rows.map(({ record, order, lost, blank: own }) => {
      const extra = lost ? undefined : extras.get(own!);
      return { record: extra ? { ...extra, ...record } : record, order, lost };
    }),
  };
}
