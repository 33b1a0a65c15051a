import { isMessage, listTexts } from './chat.js';
import { isBubble, mainParts, partsOf, squeeze, type Copy, type Part, type Turn } from './copy.js';
import { titleOf } from './copy-chat.js';
import { asNumber } from './json.js';
import { pairUp, type Pair } from './pairing.js';
import { has, type Change } from './merge-entries.js';
import { identityOf, type Matcher } from './merge-match.js';
import { compareTurns, loneTurn } from './merge-turns.js';
import type { Secrets } from './redact-chat.js';

export interface Comparison {
  /** How the newer copy stands to the older. */
  relation: 'same' | 'ahead' | 'behind' | 'different';
  /** The newer copy has detail that the older lacks, whatever the relation. */
  richer: boolean;
  /** How many messages both have. */
  shared: number;
  added: Part[];
  /** Every added message is one that the older copy has dropped: the newer copy is from before an edit. */
  superseded: boolean;
  /** The newer copy has another title, and is not the staler of the two. */
  retitled: boolean;
  /** Text that one side has where the other has a secret marker. */
  secrets: Secrets;
  /** Both copies in one. Where they differ it follows the newer, and the rest counts as dropped. */
  merge(): Copy;
}

const SHORTEST_SECRET = 4;

export function isSameTurn(old: Turn, now: Turn, matcher: Matcher): boolean {
  const pairs = [
    [old.bubbles[0], now.bubbles[0]],
    [old.lines[0], now.lines[0]],
    [mainParts(old)[0], mainParts(now)[0]],
  ];
  return pairs.some(([a, b]) => {
    if (!a || !b) return false;
    if ((isBubble(a) && a.lost) || (isBubble(b) && b.lost)) return true;
    if (!isMessage(a.events[0], 'user') || !isMessage(b.events[0], 'user')) {
      return isMessage(a.events[0], 'user') === isMessage(b.events[0], 'user');
    }
    const [left = '', right = ''] = [a, b].map(({ events }) => listTexts(events, 'user')[0]);
    if (matcher.texts(left, right)?.growth === 'same') return true;
    return (
      isBubble(a) !== isBubble(b) && squeeze(matcher.normalise(left)) === squeeze(matcher.normalise(right))
    );
  });
}

function relationOf(changes: Change[]): Comparison['relation'] {
  const messages = changes.filter(({ old, now }) => old?.events.length || now?.events.length);
  const firstMissing = messages.findIndex(({ kind }) => kind === 'missing');
  if (has(messages, 'added')) return firstMissing < 0 ? 'ahead' : 'different';
  if (firstMissing >= 0) {
    return messages.slice(firstMissing).every(({ kind }) => kind === 'missing') ? 'behind' : 'different';
  }
  if (has(messages, 'grown')) return 'ahead';
  return messages.at(-1)?.kind === 'shorter' ? 'behind' : 'same';
}

export function notIn(parts: Part[], others: Part[], matcher: Matcher): Part[] {
  if (parts.length === 0) return parts;
  const keyOf = (part: Part): string => `${isBubble(part)}${identityOf(part)}`;
  const byKey = new Map<string, Part[]>();
  for (const other of others) byKey.set(keyOf(other), [...(byKey.get(keyOf(other)) ?? []), other]);
  const masked = others.filter((other) => /\[secret:|\{\{cam:/.test(identityOf(other)));
  const holds = (candidates: Part[], part: Part): boolean =>
    candidates.some(
      (other) => isBubble(other) === isBubble(part) && matcher.parts(other, part)?.growth === 'same',
    );
  return parts.filter((part) => !holds(byKey.get(keyOf(part)) ?? [], part) && !holds(masked, part));
}

/** Whether the newer copy has seen its last turn end, where the older has not. */
function hasEnded(old: Copy, now: Copy): boolean {
  const [before, after] = [old, now].map(({ turns }) => turns.at(-1)?.lines.at(-1)?.after.trim());
  return before === '' && Boolean(after);
}

/** Whether `old` has dropped every one of the added messages. A whole turn may be there from either store. */
function areAllDropped(added: Part[], pairs: Pair<Turn>[], old: Copy, matcher: Matcher): boolean {
  const isDropped = (parts: Part[]): boolean => notIn(parts, old.dropped, matcher).length === 0;
  const addedTurns = pairs.flatMap(([before, turn]) => (before ? [] : [turn]));
  const accounted = new Set(
    addedTurns.filter(({ lines }) => lines.length > 0 && isDropped(lines)).flatMap(mainParts),
  );
  return isDropped(added.filter((part) => !accounted.has(part)));
}

function isStaler(copy: Copy, other: Copy): boolean {
  const updated = ({ records }: Copy): number => asNumber(records?.head.lastUpdatedAt) ?? 0;
  return updated(copy) < updated(other);
}

/** Text that stands in the clear on both sides is no secret: the marker merely matched an edit. */
function revealedBy(changes: Change[], copies: Copy[]): Secrets {
  const secrets = changes
    .flatMap((change) => change.secrets ?? [])
    .filter(([value]) => value.length >= SHORTEST_SECRET && !value.includes('[secret:'));
  const texts = secrets.length > 0 ? copies.map((copy) => partsOf(copy).map(identityOf).join('\n')) : [];
  return new Map(secrets.filter(([value]) => !texts.every((text) => text.includes(value))));
}

/** Compares two copies of a chat, message by message. */
export function compareCopies(old: Copy, now: Copy, matcher: Matcher): Comparison {
  const pairs = pairUp(old.turns, now.turns, (a, b) => isSameTurn(a, b, matcher));
  const turns = pairs.map(([a, b]) => {
    if (!a) return loneTurn(b, 'added');
    return b ? compareTurns(a, b, matcher) : loneTurn(a, 'missing');
  });
  const changes = turns.flatMap((turn) => turn.changes);
  const relation = relationOf(changes);
  const added = changes.flatMap(({ kind, now }) => (kind === 'added' && now?.events.length ? [now] : []));
  const newlyDropped = notIn(now.dropped, partsOf(old), matcher);
  const retitled =
    Boolean(now.records?.head.name) &&
    !isStaler(now, old) &&
    matcher.texts(titleOf(old), titleOf(now))?.growth !== 'same';

  return {
    relation,
    richer:
      turns.some((turn) => turn.richer) ||
      newlyDropped.length > 0 ||
      (relation === 'same' && hasEnded(old, now)),
    shared: changes.filter((change) => change.old && change.now).length,
    added,
    superseded: (relation === 'different' || added.length > 0) && areAllDropped(added, pairs, old, matcher),
    retitled,
    secrets: revealedBy(
      turns.flatMap((turn) => turn.all ?? []),
      [old, now],
    ),
    merge() {
      const merged = turns.map((turn) => turn.merge(relation === 'different'));
      const dropped = merged.flatMap((turn) => turn.dropped);
      const fresher = relation === 'behind' || isStaler(now, old) ? old : now;
      const records = fresher.records ?? old.records ?? now.records;
      const name = (retitled ? now : old).records?.head.name ?? records?.head.name;
      return {
        records: records && { ...records, head: { ...records.head, name } },
        turns: merged.flatMap(({ turn }) => turn ?? []),
        dropped: [...old.dropped, ...notIn(dropped, old.dropped, matcher), ...newlyDropped],
      };
    },
  };
}
