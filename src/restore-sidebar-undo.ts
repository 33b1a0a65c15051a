import { KEYS, parseObject, rowsUnder, sharedList, valueAt } from './cursor-db.js';
import { type ChatWrite, type ListWrite } from './restore-sidebar.js';
import { decodeState, readBlobIds, readFields, STATE_FIELDS, TURN_FIELDS } from './cursor-state.js';
import { attempt, type Problem } from './errors.js';
import { sha256 } from './hash.js';
import { asObject, asString, omit } from './json.js';
import type { Query } from './sqlite-reader.js';
import type { Transaction } from './sqlite-writer.js';

export function lastRowid(query: Query): number {
  return Number([...query('SELECT max(rowid) FROM cursorDiskKV')][0]?.[0]);
}

/** StateBlobs are shared, so a chat made since the import, such as a duplicate, may lean on imported ones. */
function readStatesSince(query: Query, rowid: number): Buffer[] {
  const newer = [...rowsUnder(query, 'key, rowid', KEYS.chat(''))].filter(([, id]) => Number(id) > rowid);
  return newer.map(([key]) => {
    const state = asString(parseObject(valueAt(query, String(key)))?.conversationState) ?? '';
    // A blob's id stands in the state as its 32 bytes, in whatever field.
    return Buffer.from(decodeState(state));
  });
}

/** The prompts and steps that a state's turns name. Two chats that both say "Done." share that step. */
function listTurnParts(query: Query, state: Uint8Array): string[] {
  return readBlobIds(state, STATE_FIELDS.turns).flatMap((id) => {
    const [[turn] = []] = query('SELECT value FROM cursorDiskKV WHERE key = ?', KEYS.blob(id));
    const bytes =
      typeof turn === 'string' ? Buffer.from(turn, 'hex') : (turn as Uint8Array | null | undefined);
    return readFields(bytes ?? new Uint8Array(), TURN_FIELDS.agent).flatMap((agent) =>
      readBlobIds(agent, TURN_FIELDS.prompt, TURN_FIELDS.steps),
    );
  });
}

export function undoSidebar(
  transaction: Transaction,
  undone: ChatWrite[],
  kept: ChatWrite[],
  lists: ListWrite[],
  rowidBefore: number,
): void {
  const { query } = transaction;
  for (const { rows } of undone) for (const row of rows.toReversed()) transaction.restore(row);

  const states = readStatesSince(query, rowidBefore);
  const unread: Problem[] = [];
  const inUse = new Set([
    ...kept.flatMap(({ blobs }) => blobs),
    ...states.flatMap((state) => attempt('', unread, () => listTurnParts(query, state)) ?? []),
  ]);
  // A state that cannot be read may lean on any of them.
  for (const hash of unread.length > 0 ? [] : undone.flatMap(({ newBlobs }) => newBlobs)) {
    if (!inUse.has(hash) && !states.some((state) => state.includes(hash, 0, 'hex'))) {
      transaction.remove('cursorDiskKV', KEYS.blob(hash));
    }
  }

  const isUntouched =
    kept.length === 0 &&
    lists.every(({ row, after }) => sha256(valueAt(query, row.key, 'ItemTable') ?? '') === after);
  if (isUntouched) return lists.forEach(({ row }) => transaction.restore(row));
  const members = lists.length > 0 ? asObject(sharedList(query, KEYS.projectMembers)) : undefined;
  const gone = undone
    .map(({ composerId }) => composerId)
    .filter((id) => !transaction.has('cursorDiskKV', KEYS.chat(id)));
  if (members && gone.length > 0) {
    transaction.put('ItemTable', KEYS.projectMembers, { value: JSON.stringify(omit(members, gone)) });
  }
}
