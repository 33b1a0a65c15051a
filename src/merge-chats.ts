import type { Chat, Entry, Turn } from './chat.js';
import { findPrompt, listEntries, listReplies } from './chat-events.js';
import { completeTurns, readPromptMinute } from './chat-line-up.js';
import { hashWords, isDistinctive, readTitle } from './chat-reading.js';
import { listDroppedGaps, readGapKey } from './chat-withheld.js';
import { hasChange, listAdded, listMissing, rowId, subtractDropped, type Change } from './merge-entries.js';
import { describeEntry, type Matcher } from './merge-match.js';
import { pairTurns, type PairedTurns } from './merge-turn-pairs.js';
import type { TurnComparison } from './merge-turns.js';
import { addWordlessPrompts } from './merge-wordless.js';
import type { Secrets } from './redact-chat.js';

export interface Comparison {
  /** How the newer version stands to the older. */
  relation: 'same' | 'ahead' | 'behind' | 'different';
  turns: TurnComparison[];
  /** The newer version has detail that the older lacks, whatever the relation. */
  richer: boolean;
  /** How many messages both have. */
  shared: number;
  added: Entry[];
  /** Every added message is one that the older version has dropped: the newer is from before an edit. */
  superseded: boolean;
  /** At least one turn adds only such messages. */
  restoresDropped: boolean;
  /** The newer version has another title, and is not the staler of the two. */
  retitled: boolean;
  /** Text that one side has where the other has a secret marker. */
  secrets: Secrets;
  /** Messages that only the newer version has dropped. */
  newlyDropped: Entry[];
  /** Both versions in one. Where they differ it follows the newer, and the rest counts as dropped. */
  merge(): Chat;
}

const SHORTEST_SECRET = 4;

function judgeRelation(changes: Change[]): Comparison['relation'] {
  const messages = changes.filter(({ old, now }) => old?.events.length || now?.events.length);
  const firstMissing = messages.findIndex(({ kind }) => kind === 'missing');
  if (hasChange(messages, 'added')) return firstMissing < 0 ? 'ahead' : 'different';
  if (firstMissing >= 0) {
    return messages.slice(firstMissing).every(({ kind }) => kind === 'missing') ? 'behind' : 'different';
  }
  if (hasChange(messages, 'grown')) return 'ahead';
  return messages.at(-1)?.kind === 'shorter' ? 'behind' : 'same';
}

/** Whether the newer version has seen its last turn end, where the older has not. */
function hasEnded(old: Chat, now: Chat): boolean {
  const [before, after] = [old, now].map(({ turns }) => turns.at(-1)?.lines.at(-1)?.padding?.after.trim());
  return before === '' && Boolean(after);
}

/** Text that stands in the clear on both sides is no secret: the marker merely matched an edit. */
function findRevealed(changes: Change[], chats: Chat[]): Secrets {
  const secrets = changes
    .flatMap((change) => change.secrets ?? [])
    .filter(([value]) => value.length >= SHORTEST_SECRET && !value.includes('[secret:'));
  const texts =
    secrets.length > 0 ? chats.map((chat) => listEntries(chat).map(describeEntry).join('\n')) : [];
  return new Map([...new Map(secrets)].filter(([value]) => !texts.every((text) => text.includes(value))));
}

/**
 * An edit that repeats a prompt takes it over with any equal steps, and drops only the replies. If that edit is then
 * forgotten, a copy from before it seems to have that prompt and those steps as news.
 */
function listForgottenByEdit(old: Chat, turns: TurnComparison[], news: Set<Entry>): Entry[] {
  if (old.dropped.length === 0) return [];
  const gaps = new Set([...old.turns.map(readGapKey), ...listDroppedGaps(old)]);
  const tracks = turns.flatMap(({ old: before, now }) => (before ? [] : [now!.rows, now!.lines]));
  return tracks
    .filter((entries) => {
      const replies = entries.filter((entry) => listReplies([entry]).length > 0);
      if (replies.length === 0 || replies.some((reply) => news.has(reply))) return false;
      return gaps.has(hashWords(findPrompt(entries[0]!.events)?.text ?? '')) && news.has(entries[0]!);
    })
    .flatMap((entries) => entries.filter((entry) => listReplies([entry]).length === 0));
}

/** Of the turns that the newer version adds to, those that bring only what the older one has dropped. */
function listRestoredTurns(old: Chat, { turns, idsHold }: PairedTurns, matcher: Matcher): TurnComparison[] {
  const gaining = turns.filter(({ changes }) => hasChange(changes, 'added'));
  // A whole turn may have been dropped from either store.
  const added = turns.flatMap(({ all }) => listAdded(all));
  const findNews = (entries: Entry[]): Set<Entry> =>
    new Set(
      old.dropped.length > 0
        ? subtractDropped(entries, old.dropped, matcher, { byId: idsHold, mayBeNewer: true })
        : entries,
    );
  // What a forgotten edit took over must not use up the equal steps of another dropped turn.
  const takenOver = new Set(listForgottenByEdit(old, turns, findNews(added)));
  const news = findNews(added.filter((entry) => !takenOver.has(entry)));
  // A gap is the same gap, whichever store it was dropped from.
  const droppedGaps = new Set<string | undefined>(listDroppedGaps(old));
  const isDroppedAsLines = ({ lines }: Turn): boolean =>
    lines.length > 0 && !lines.some((line) => news.has(line));
  // Anyone may get "Done." again. So rows that the archive never had are new, unless a time or a longer reply says more.
  const droppedRows = new Set(old.dropped.flatMap((entry) => rowId(entry) ?? []));
  const hasNewRows = ({ rows, lines }: Turn): boolean =>
    rowId(rows[0]) !== undefined &&
    !rows.some(({ id }) => droppedRows.has(id)) &&
    readPromptMinute(lines) === undefined &&
    !listReplies(rows).some(isDistinctive);
  const bringsNews = ({ old: before, now: turn, changes }: TurnComparison): boolean => {
    if (droppedGaps.has(readGapKey(turn!))) return false;
    const addsWords = listAdded(changes).some((entry) => news.has(entry));
    return hasNewRows(turn!) || (addsWords && (before !== undefined || !isDroppedAsLines(turn!)));
  };
  return gaining.filter((turn) => !bringsNews(turn));
}

/** The dropped messages, less those that a merge puts back in the chat. */
function listStillDropped(dropped: Entry[], turns: TurnComparison[], matcher: Matcher): Entry[] {
  // Lines come back in front of the chat's first turn, as a woken subagent's task does.
  const firstShared = turns.findIndex(({ old, now }) => old && now);
  const lines = turns.slice(0, Math.max(0, firstShared)).flatMap(({ now }) => now?.lines ?? []);
  // Rows come back when an edit is undone.
  const rows = turns.flatMap(({ all }) => listAdded(all)).filter(rowId);
  const describeRow = (entry: Entry): string => entry.id + describeEntry(entry);
  const back = new Set(rows.map(describeRow));
  return (lines.length > 0 ? subtractDropped(dropped, lines, matcher) : dropped).filter(
    (entry) => !back.has(describeRow(entry)),
  );
}

/**
 * Compares two versions of a chat, message by message. Export, import, `resolve` and `sync` all start here.
 * `partAt` is an index in the turns of an earlier comparison. From there on, no two turns count as the same.
 */
export function compareChats(older: Chat, newer: Chat, matcher: Matcher, partAt?: number): Comparison {
  const old = addWordlessPrompts(older, newer, matcher);
  const now = addWordlessPrompts(newer, older, matcher);
  const paired = pairTurns(old, now, matcher, partAt);
  const { turns } = paired;
  const changes = turns.flatMap((turn) => turn.changes);
  const all = turns.flatMap((turn) => turn.all);
  const relation = judgeRelation(changes);
  const added = listAdded(changes);
  const restored = listRestoredTurns(old, paired, matcher);
  const newlyDropped = subtractDropped(now.dropped, [...old.dropped, ...listMissing(all)], matcher);
  const isStaler = (now.head?.updated ?? '') < (old.head?.updated ?? '');
  const retitled =
    Boolean(now.head?.name) &&
    !isStaler &&
    matcher.matchTexts(readTitle(old), readTitle(now))?.growth !== 'same';

  return {
    relation,
    turns,
    richer:
      old !== older ||
      turns.some((turn) => turn.richer) ||
      newlyDropped.length > 0 ||
      (relation === 'same' && hasEnded(old, now)),
    shared: changes.filter((change) => change.old && change.now).length,
    added,
    superseded:
      added.length > 0 && restored.flatMap((turn) => listAdded(turn.changes)).length === added.length,
    restoresDropped: restored.length > 0,
    retitled,
    secrets: findRevealed(all, [old, now]),
    newlyDropped,
    merge() {
      const merged = turns.map((turn) => turn.merge(relation === 'different'));
      const head = (relation === 'behind' || isStaler ? old : now).head ?? old.head ?? now.head;
      return {
        head: head && { ...head, name: (retitled ? now : old).head?.name ?? head.name },
        turns: completeTurns(merged.flatMap(({ turn }) => turn ?? [])),
        dropped: [
          ...listStillDropped(old.dropped, turns, matcher),
          ...merged.flatMap((turn) => turn.dropped),
          ...newlyDropped,
        ],
      };
    },
  };
}
