import type { Chat, Entry } from './chat.js';
import { findPrompt } from './chat-events.js';
import { lineUp } from './chat-line-up.js';
import { compareEntries, type Change } from './merge-entries.js';
import type { Matcher } from './merge-match.js';

// An earlier CAM left out the command-line agent's prompts that have no words, such as an image alone, so their
// answers ran on in the turn before. To find an answer in another turn now must not count as an edit.

function isWordless(entry: Entry | undefined): boolean {
  return Boolean(
    entry?.startsTurn && (entry.store === 'cli' || entry.rebuilt) && !findPrompt(entry.events)?.text,
  );
}

/** The entries, with the wordless prompts that `others` has between two of them. Undefined if there are none. */
function fillIn(entries: Entry[], others: Entry[], matcher: Matcher): Entry[] | undefined {
  if (others.filter(isWordless).length <= entries.filter(isWordless).length) return undefined;
  const changes = compareEntries(entries, others, matcher, new Map());
  const isShared = (change: Change | undefined): boolean => Boolean(change?.old && change.now);
  const filled = changes.flatMap(({ old, now }, index) => {
    const isBetween = (index === 0 || isShared(changes[index - 1])) && isShared(changes[index + 1]);
    return old ?? (isBetween && isWordless(now) ? now! : []);
  });
  return filled.length > entries.length ? filled : undefined;
}

/** The very same chat, unless it lacks such prompts that the other version has. */
export function addWordlessPrompts(chat: Chat, other: Chat, matcher: Matcher): Chat {
  const list = ({ turns }: Chat, track: 'rows' | 'lines'): Entry[] => turns.flatMap((turn) => turn[track]);
  if (!other.turns.some(({ rows, lines }) => isWordless(rows[0]) || isWordless(lines[0]))) return chat;
  const rows = fillIn(list(chat, 'rows'), list(other, 'rows'), matcher);
  const lines = fillIn(list(chat, 'lines'), list(other, 'lines'), matcher);
  if (!rows && !lines) return chat;
  // Lines that were rebuilt from the old rows are rebuilt again.
  const kept = chat.turns.flatMap((turn) =>
    turn.rows.length > 0 && turn.lines.every(({ rebuilt }) => rebuilt) ? [] : turn.lines,
  );
  const { turns, dropped } = lineUp(lines ?? kept, rows ?? list(chat, 'rows'));
  return { ...chat, turns, dropped: chat.dropped.concat(dropped) };
}
