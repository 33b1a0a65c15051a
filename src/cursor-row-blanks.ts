import { isDeepStrictEqual } from 'node:util';
import type { Row, StoredChat } from './cursor-row.js';
import { isBlank, NEVER } from './cursor-row-fields.js';
import { checkNesting, isEmpty, type Json, type JsonObject } from './json.js';

function sameBlank(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a) && a.length === 0) return Array.isArray(b) && b.length === 0;
  if (typeof a !== 'object' || !a || typeof b !== 'object' || !b) return a === b;
  return isEmpty(a) ? isEmpty(b) && !Array.isArray(b) : isDeepStrictEqual(a, b);
}

/** The fields that are empty, in the same way, in every message. That is most of a message's hundred. */
export function findBlankFields(records: JsonObject[]): JsonObject {
  checkNesting(records[0]);
  const blank = Object.entries(records[0] ?? {}).filter(([key, value]) => isBlank(value) && !NEVER.test(key));
  const names = blank.map(([name]) => name);
  const values = blank.map(([, value]) => value);
  const varying = new Set<string>();
  for (const record of records) {
    // Records mostly have their fields in one order, and walking those is far faster than looking each up.
    let next = 0;
    for (const name in record) {
      if (name === names[next] && !sameBlank(values[next++], record[name])) varying.add(name);
    }
    for (const name of names.slice(next)) if (!sameBlank(values[next++], record[name])) varying.add(name);
  }
  return Object.fromEntries(blank.filter(([name]) => !varying.has(name)));
}

/** For rows that were filtered apart, and so may have left out different empty fields. */
export function shareBlankFields(rows: Row[]): Pick<StoredChat, 'blank' | 'rows'> {
  const blanks = [...new Set(rows.filter(({ lost }) => !lost).map(({ blank }) => blank ?? {}))];
  const blank = findBlankFields(blanks);
  const listExtras = (own: JsonObject): JsonObject | undefined => {
    const names = Object.keys(own).filter((name) => !Object.hasOwn(blank, name));
    return names.length > 0 ? Object.fromEntries(names.map((name) => [name, own[name]])) : undefined;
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
