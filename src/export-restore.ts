import type { Chat, Entry, Head } from './chat.js';
import { parseRow, type Row } from './cursor-row.js';
import { listLeaves, parseJson, type Json } from './json.js';
import { editLine, editValue, type EditFinder } from './json-strings.js';
import type { LocalVersion } from './local-chats.js';
import { compareChats } from './merge-chats.js';
import { SECRET_MARKER } from './redact-marker.js';
import { findAll, toSpan, type Edit } from './text.js';

/** `masked` with each built-in marker restored whose place in `clear` holds exactly an allowed value. */
function restoreIn(masked: string, clear: string, allow: string[]): Edit[] {
  const markers = findAll(SECRET_MARKER, masked);
  const literals = masked.split(SECRET_MARKER).filter((_, index) => index % 2 === 0);
  if (!clear.startsWith(literals[0]!)) return [];
  const edits: Edit[] = [];
  let position = literals[0]!.length;
  for (const [index, marker] of markers.entries()) {
    const literal = literals[index + 1]!;
    const isLast = index === markers.length - 1;
    const end = isLast ? clear.length - literal.length : clear.indexOf(literal, position + 1);
    if (end <= position || !clear.startsWith(literal, end)) return [];
    const value = clear.slice(position, end);
    if (marker[1] !== 'custom' && allow.includes(value)) edits.push({ ...toSpan(marker), text: value });
    position = end + literal.length;
  }
  return edits;
}

/** Gives the archived chat back those of its allowed values that Cursor still has. Undefined if there are none. */
export function restoreAllowed(
  archived: Chat,
  { chat, matcher }: LocalVersion,
  allow: string[],
): { chat: Chat; values: Set<string> } | undefined {
  const values = new Set<string>();
  const restore = <T>(old: T, now: unknown): T => {
    const texts = listLeaves((typeof now === 'string' ? (parseJson(now) ?? now) : now) as Json).filter(
      (text) => allow.some((value) => text.includes(value)),
    );
    const find: EditFinder = (text) => {
      const edits = text.includes('[secret:')
        ? (texts.map((clear) => restoreIn(text, clear, allow)).find(({ length }) => length > 0) ?? [])
        : [];
      for (const edit of edits) values.add(edit.text);
      return edits;
    };
    if (texts.length === 0) return old;
    return typeof old === 'string' ? (editLine(old, find) as T) : editValue(old, find);
  };
  const pairs = new Map(
    compareChats(archived, chat, matcher).turns.flatMap(({ all }) =>
      all.flatMap(({ old, now }) => (old && now ? [[old, now] as const] : [])),
    ),
  );
  const restoreEntry = (entry: Entry): Entry => ({
    ...entry,
    source: restore(entry.source, pairs.get(entry)?.source),
  });
  // Lines that CAM rebuilt have no partner in Cursor, and are rebuilt again from the restored rows.
  const turns = archived.turns.map((turn) => ({
    ...turn,
    rows: turn.rows.map(restoreEntry),
    lines:
      turn.rows.length > 0 && turn.lines.every(({ rebuilt }) => rebuilt) ? [] : turn.lines.map(restoreEntry),
  }));
  const head = archived.head && {
    ...archived.head,
    ...restore({ name: archived.head.name }, { name: chat.head?.name }),
  };
  if (values.size === 0) return undefined;
  const reread = turns.map((turn) => ({
    ...turn,
    rows: turn.rows.map(({ source, store }) => parseRow(source as Row, store as Head['store'])),
  }));
  return { chat: { ...archived, head, turns: reread }, values };
}
