import type { Chat, Entry, Turn } from './chat.js';
import { findPrompt, isLostRow, listEntries, listReplies, mainEntries } from './chat-events.js';
import { completeTurns, lineUp, moveRows } from './chat-line-up.js';
import { hashWords, readTitle } from './chat-reading.js';
import { findOpenEnds } from './chat-unfinished.js';
import { listDroppedGaps, readGapKey } from './chat-withheld.js';
import {
  compareEntries,
  has,
  listAdded,
  listMissing,
  rowId,
  subtract,
  subtractDropped,
  subtractWithRebuilt,
  type Change,
} from './merge-entries.js';
import { describeEntry, wasMisread, type Matcher } from './merge-match.js';
import { compareLoneTurn, compareTurns, type TurnComparison } from './merge-turns.js';
import { byFit, byKey, fromStart, pairUp } from './pairing.js';
import type { Secrets } from './redact-chat.js';
import { squeeze } from './text.js';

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
  /** That is so for at least one turn. */
  bringsBack: boolean;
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

function haveSamePrompt(old: Turn, now: Turn, matcher: Matcher): boolean {
  const firsts = [
    [old.rows[0], now.rows[0]],
    [old.lines[0], now.lines[0]],
    [mainEntries(old)[0], mainEntries(now)[0]],
  ];
  return firsts.some(([a, b]) => {
    if (!a || !b) return false;
    if (isLostRow(a) || isLostRow(b)) return true;
    const [left, right] = [findPrompt(a.events)?.text, findPrompt(b.events)?.text];
    if (left === undefined || right === undefined) return left === right;
    if (wasMisread(a, b)) return true;
    if (matcher.texts(left, right)?.growth === 'same') return true;
    return a.store !== b.store && squeeze(matcher.normalise(left)) === squeeze(matcher.normalise(right));
  });
}

/** Equal gaps are not told apart: once their words are gone, a row may be lined up with any of them. */
const turnId = (turn: Turn): string | undefined => (readGapKey(turn) ? undefined : rowId(turn.rows[0]));

/** What tells one "continue" from the next: its row's id, or failing that its time. */
function identify({ rows, lines }: Turn): string | undefined {
  const prompt = findPrompt((rows[0] ?? lines[0])?.events ?? []);
  const mark = rowId(rows[0]) ?? prompt?.time;
  return mark && `${mark} ${prompt?.text}`;
}

/** If the other version has a turn's rows in a later one of several equal turns, that is their place. */
function moveRowsAsIn(others: Turn[], turns: Turn[], matcher: Matcher): Turn[] {
  if (turns.every(({ rows }) => rows.length > 0)) return turns;
  const places = new Map(others.map((turn, index) => [turnId(turn), index]));
  let inStep: number | undefined;
  const moved = moveRows(turns, (turn) => {
    const place = turnId(turn) ? places.get(turnId(turn)) : undefined;
    inStep ??= fromStart<Turn>((a, b) => haveSamePrompt(a, b, matcher))(turns, others).length;
    return place !== undefined && place < inStep ? place : undefined;
  });
  return moved === turns ? turns : completeTurns(moved);
}

/** Pairs turns by id where they have one, and by content otherwise. `idsHold` unless Cursor gave new ones. */
function pairTurns(
  old: Turn[],
  now: Turn[],
  matcher: Matcher,
  partAt = Infinity,
): { turns: TurnComparison[]; idsHold: boolean } {
  const ends = findOpenEnds(old, now);
  const compared = new Map<Turn, TurnComparison>();
  const compare = (a: Turn, b: Turn): TurnComparison =>
    compared.get(b)?.old === a
      ? compared.get(b)!
      : compared.set(b, compareTurns(a, b, matcher, ends)).get(b)!;
  const agree = (a: Turn, b: Turn): boolean =>
    haveSamePrompt(a, b, matcher) &&
    !(has(compare(a, b).changes, 'added') && has(compare(a, b).changes, 'missing'));
  const oldKeys = new Set(old.map(identify));
  const idsHold = now.some((turn) => rowId(turn.rows[0]) && oldKeys.has(identify(turn)));
  const areOtherRows = (a: Turn, b: Turn): boolean =>
    Boolean(turnId(a) && turnId(b)) && turnId(a) !== turnId(b);
  const byContent = (key: (turn: Turn) => string) =>
    byKey<Turn>((turn) => (idsHold && turnId(turn) ? undefined : key(turn)));

  const pairs = pairUp(old, now, [
    byKey((turn) => (readGapKey(turn) ? undefined : identify(turn))),
    fromStart(agree),
    byContent((turn) => mainEntries(turn).map(describeEntry).join('\n')),
    byContent((turn) => turn.lines.map(({ id }) => id).join()),
    byFit((a, b) => !(idsHold && areOtherRows(a, b)) && agree(a, b)),
    byFit((a, b) => !areOtherRows(a, b) && haveSamePrompt(a, b, matcher)),
  ]);
  const parted = pairs.splice(partAt);
  const turns = pairs.map(([a, b]) => (a && b ? compare(a, b) : compareLoneTurn(a, b)));
  for (const [a] of parted) if (a) turns.push(compareLoneTurn(a, undefined));
  for (const [, b] of parted) if (b) turns.push(compareLoneTurn(undefined, b));
  return { turns, idsHold };
}

function judgeRelation(changes: Change[]): Comparison['relation'] {
  const messages = changes.filter(({ old, now }) => old?.events.length || now?.events.length);
  const firstMissing = messages.findIndex(({ kind }) => kind === 'missing');
  if (has(messages, 'added')) return firstMissing < 0 ? 'ahead' : 'different';
  if (firstMissing >= 0) {
    return messages.slice(firstMissing).every(({ kind }) => kind === 'missing') ? 'behind' : 'different';
  }
  if (has(messages, 'grown')) return 'ahead';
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
      return news.has(entries[0]!) && gaps.has(hashWords(findPrompt(entries[0]!.events)?.text ?? ''));
    })
    .flat();
}

/**
 * Compares two versions of a chat, message by message. Export, import, `resolve` and `sync` all start here.
 * From the index `partAt` in an earlier comparison's turns on, no two turns count as the same.
 */
export function compareChats(older: Chat, newer: Chat, matcher: Matcher, partAt?: number): Comparison {
  const old = addWordlessPrompts(older, newer, matcher);
  const now = addWordlessPrompts(newer, older, matcher);
  const { turns, idsHold } = pairTurns(
    moveRowsAsIn(now.turns, old.turns, matcher),
    moveRowsAsIn(old.turns, now.turns, matcher),
    matcher,
    partAt,
  );
  const changes = turns.flatMap((turn) => turn.changes);
  const all = turns.flatMap((turn) => turn.all);
  const relation = judgeRelation(changes);
  const added = listAdded(changes);
  const newlyDropped = subtractDropped(now.dropped, [...old.dropped, ...listMissing(all)], matcher);
  const isStaler = (now.head?.updated ?? '') < (old.head?.updated ?? '');
  const retitled =
    Boolean(now.head?.name) && !isStaler && matcher.texts(readTitle(old), readTitle(now))?.growth !== 'same';

  // A whole turn may have been dropped from either store.
  const news = new Set(
    old.dropped.length > 0
      ? subtractWithRebuilt(listAdded(all), old.dropped, matcher, idsHold)
      : listAdded(all),
  );
  // A gap is the same gap, whichever store it was dropped from.
  const droppedGaps = new Set<string | undefined>(listDroppedGaps(old));
  for (const entry of listForgottenByEdit(old, turns, news)) news.delete(entry);
  const bringsNews = ({ old: before, now: turn, changes }: TurnComparison): boolean =>
    listAdded(changes).some((entry) => news.has(entry)) &&
    !droppedGaps.has(readGapKey(turn!)) &&
    (before !== undefined || turn!.lines.length === 0 || turn!.lines.some((line) => news.has(line)));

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
    superseded: added.length > 0 && !turns.some(bringsNews),
    bringsBack: turns.some((turn) => has(turn.changes, 'added') && !bringsNews(turn)),
    retitled,
    secrets: findRevealed(all, [old, now]),
    newlyDropped,
    merge() {
      const merged = turns.map((turn) => turn.merge(relation === 'different'));
      const head = (relation === 'behind' || isStaler ? old : now).head ?? old.head ?? now.head;
      // A row that comes back, as when an edit is undone, is no longer dropped.
      const back = new Set(listAdded(all).map((entry) => rowId(entry) && entry.id + describeEntry(entry)));
      // Nor are the lines in front of the chat's first turn, such as a woken subagent's task.
      const front = turns.slice(
        0,
        Math.max(
          0,
          turns.findIndex((turn) => turn.old && turn.now),
        ),
      );
      const lines = front.flatMap((turn) => turn.now?.lines ?? []);
      const dropped = lines.length > 0 ? subtract(old.dropped, lines, matcher, false) : old.dropped;
      return {
        head: head && { ...head, name: (retitled ? now : old).head?.name ?? head.name },
        turns: completeTurns(merged.flatMap(({ turn }) => turn ?? [])),
        dropped: [
          ...dropped.filter((entry) => !back.has(entry.id + describeEntry(entry))),
          ...merged.flatMap((turn) => turn.dropped),
          ...newlyDropped,
        ],
      };
    },
  };
}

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
