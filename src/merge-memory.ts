import type { Chat } from './chat.js';
import { mainEntries } from './chat-events.js';
import { digest } from './hash.js';
import type { Comparison } from './merge-chats.js';
import { has } from './merge-entries.js';

// Cursor may drop a turn from the archive only if this machine's Cursor once had it. A turn that it never
// had is someone else's, whatever workstation id they wrote under. So a machine remembers a key for each.

/** One key for each turn. Equal turns are told apart by their number. */
export function listTurnKeys({ turns }: Chat): string[] {
  const counts = new Map<string, number>();
  return turns.map((turn) => {
    const ids = mainEntries(turn)
      .map(({ id }) => id)
      .join();
    counts.set(ids, (counts.get(ids) ?? 0) + 1);
    return digest(ids, counts.get(ids)).slice(0, 12);
  });
}

/**
 * For each turn of the archived chat, after the merge if there is one, whether Cursor has all of it. Cursor
 * goes on from its database, so turns that a plain import put in the transcript alone do not count.
 */
export function listTurnsInCursor(
  { turns, relation }: Comparison,
  local: Chat,
  isMerged: boolean,
): boolean[] {
  const follows = isMerged && relation === 'different';
  return turns
    .filter(({ old, now }) => (follows ? now : isMerged || old))
    .map(({ old, now, changes }) => {
      if (!old || !now) return !old;
      return (follows || !has(changes, 'missing')) && (!local.head || now.rows.length > 0);
    });
}
