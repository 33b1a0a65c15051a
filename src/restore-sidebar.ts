import * as v from 'valibot';
import type { Entry, Event } from './chat.js';
import { readGapKey } from './chat-withheld.js';
import { KEYS, listColumns, parseObject, rowsUnder, sharedList, valueAt } from './cursor-db.js';
import { readOrder } from './cursor-db-chat.js';
import { readEditorText } from './cursor-prompt.js';
import { rebuiltId, type Row } from './cursor-row.js';
import { decodeState, readBlobIds, readFields, STATE_FIELDS, TURN_FIELDS } from './cursor-state.js';
import type { Workspace } from './cursor-workspaces.js';
import { attempt, type Problem } from './errors.js';
import { derivedId, digest, sha256 } from './hash.js';
import { asArray, asObject, asObjects, asString, dig, omit, type JsonObject } from './json.js';
import { lastSegment, toUriString, uriRecord } from './path-rules.js';
import {
  bubbleRow,
  headerRow,
  newChatRow,
  orderEntry,
  toComposerId,
  withMessages,
  type ChatFacts,
} from './restore-rows.js';
import { buildState, type StateBlobs } from './restore-state.js';
import { decodeText, type Query } from './sqlite-reader.js';
import { SavedRowSchema, type Transaction } from './sqlite-writer.js';

/** What was written for one chat, and how to take it back. */
export const ChatWriteSchema = v.object({
  composerId: v.string(),
  rows: v.array(SavedRowSchema),
  /** The memory blobs that it uses, and those of them that were new. */
  blobs: v.array(v.string()),
  newBlobs: v.array(v.string()),
  /** Fingerprints of its list of messages. Opening a chat rewrites its rows, but only continuing changes the list. */
  orderBefore: v.string(),
  orderAfter: v.string(),
  /** Fingerprints of its name and draft. Older records have none. */
  typed: v.optional(v.object({ before: v.string(), after: v.string() })),
});
export type ChatWrite = v.InferOutput<typeof ChatWriteSchema>;

export const ListWriteSchema = v.object({ row: SavedRowSchema, after: v.string() });
export type ListWrite = v.InferOutput<typeof ListWriteSchema>;

export function orderFingerprint(order: JsonObject[]): string {
  return digest(order.map(({ bubbleId }) => bubbleId));
}

function readHeader(query: Query, composerId: string): JsonObject | undefined {
  const [[header] = []] = query('SELECT value FROM composerHeaders WHERE composerId = ?', composerId);
  return parseObject(decodeText(header));
}

/** What a person can change without sending a message: the chat's name, and the text in its input box. */
export function typedFingerprint(query: Query, composerId: string): string {
  const record = parseObject(valueAt(query, KEYS.chat(composerId)));
  // An empty box may still have a document in `richText`.
  const readInput = (holder?: JsonObject): string =>
    asString(holder?.text)?.trim() || readEditorText(asString(holder?.richText)).trim();
  const stored = valueAt(query, `composerDraft:${composerId}`);
  const draft = parseObject(stored);
  const drafted = draft && ('text' in draft || 'richText' in draft) ? readInput(draft) : stored;
  return digest(record?.name, readHeader(query, composerId)?.name, readInput(record), drafted ?? '');
}

/** Adds chats to Cursor's database, or messages to the end of chats. It never replaces a message. */
export class SidebarWriter {
  private readonly identifier: JsonObject;
  private readonly headerColumns: string[];

  constructor(
    private readonly transaction: Transaction,
    private readonly workspace: Workspace,
  ) {
    this.identifier = { id: workspace.id, uri: uriRecord(workspace.location) };
    this.headerColumns = listColumns(transaction.query, 'composerHeaders');
  }

  /** Writes in the order in which Cursor needs things: blobs, messages, the chat, and its header last. */
  add(chat: ChatFacts, entries: Entry[], events: Event[]): ChatWrite {
    const { transaction, identifier } = this;
    const { query } = transaction;
    const composerId = toComposerId(chat);
    const stored = parseObject(valueAt(query, KEYS.chat(composerId)));
    const order = readOrder(query, composerId);
    const typedBefore = typedFingerprint(query, composerId);

    const { state, blobs } = buildState(chat.id, events, {
      workspaceUri: toUriString(this.workspace.location),
      startedAt: Date.parse(chat.created),
      agentType: 'ide',
    });
    const newBlobs = this.addBlobs(blobs);

    const listed = new Set(order.map(({ bubbleId }) => bubbleId));
    const keyOf = ({ record }: Row): string => KEYS.bubbles(composerId) + (asString(record.bubbleId) ?? '');
    // A row that an edit left behind is used again, but one with a gap's id still has the forgotten prompt.
    const toRow = (entry: Entry): Row => {
      const row = entry.source as Row;
      const isTaken = readGapKey({ rows: [entry], lines: [] }) && valueAt(query, keyOf(row));
      return isTaken ? { ...row, record: { ...row.record, bubbleId: rebuiltId(entry.id, 0) } } : row;
    };
    const additions = entries.filter(({ source }) => !listed.has((source as Row).record.bubbleId)).map(toRow);
    const rows = additions.flatMap((bubble) => {
      const key = keyOf(bubble);
      return valueAt(query, key)
        ? []
        : [transaction.put('cursorDiskKV', key, { value: JSON.stringify(bubbleRow(bubble)) })];
    });
    // Cursor would merge leftover chunks into the inline order.
    for (const [key] of [...rowsUnder(query, 'key', KEYS.orderChunks(composerId))]) {
      rows.push(transaction.remove('cursorDiskKV', String(key)));
    }

    const base = stored && order.length > 0 ? stored : newChatRow(chat, identifier);
    const extended = [...order, ...additions.map(orderEntry)];
    const record = withMessages(
      base,
      extended,
      `~${Buffer.from(state).toString('base64')}`,
      Date.parse(chat.updated),
    );
    rows.push(transaction.put('cursorDiskKV', KEYS.chat(composerId), { value: JSON.stringify(record) }));

    const columns = Object.entries(
      headerRow(record, order.length > 0 ? readHeader(query, composerId) : undefined, identifier),
    );
    rows.push(
      transaction.put(
        'composerHeaders',
        composerId,
        Object.fromEntries(columns.filter(([name]) => this.headerColumns.includes(name))),
      ),
    );
    return {
      composerId,
      rows,
      blobs: [...blobs.keys()],
      newBlobs,
      orderBefore: orderFingerprint(order),
      orderAfter: orderFingerprint(extended),
      typed: { before: typedBefore, after: typedFingerprint(query, composerId) },
    };
  }

  /** Files the chats under this folder's project in the Agents window, where Cursor keeps such lists. */
  addToProject(composerIds: string[], now: number): ListWrite[] {
    const { transaction, workspace } = this;
    const [projects, members] = [KEYS.projects, KEYS.projectMembers].map((key) =>
      sharedList(transaction.query, key),
    );
    if (projects === undefined || composerIds.length === 0) return [];
    const known = asObjects(projects).find((project) => dig(project, 'workspace', 'id') === workspace.id);
    const project = known ?? {
      id: derivedId(workspace.id),
      name: lastSegment(workspace.location),
      workspace: this.identifier,
      createdAt: now,
      lastUpdatedAt: now,
      isArchived: false,
    };
    const lists: [string, unknown][] = [
      [
        KEYS.projectMembers,
        { ...Object.fromEntries(composerIds.map((id) => [id, project.id])), ...asObject(members) },
      ],
    ];
    if (!known) lists.push([KEYS.projects, [...asArray(projects), project]]);
    return lists.map(([key, list]) => {
      const value = JSON.stringify(list);
      return { row: transaction.put('ItemTable', key, { value }), after: sha256(value) };
    });
  }

  /** Gives the ids of those that were new. */
  private addBlobs(blobs: StateBlobs): string[] {
    const { transaction } = this;
    const added = [...blobs].filter(([hash]) => !transaction.has('cursorDiskKV', KEYS.blob(hash)));
    for (const [hash, value] of added) transaction.put('cursorDiskKV', KEYS.blob(hash), { value });
    return added.map(([hash]) => hash);
  }
}

export function lastRowid(query: Query): number {
  return Number([...query('SELECT max(rowid) FROM cursorDiskKV')][0]?.[0]);
}

/** Chats share blobs, so one made since the import, such as a duplicate, may need imported ones. */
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
  // A state that cannot be read may need any of them.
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
