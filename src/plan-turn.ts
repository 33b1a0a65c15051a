import { textsOf } from './chat.js';
import {
  eventsOf,
  isBubble,
  mainParts,
  transcriptOf,
  unsavedEvents,
  type Bubble,
  type Part,
  type Turn,
} from './copy.js';
import { isBuiltId } from './cursor-build.js';
import type { Line } from './cursor-transcript.js';
import { pairUp } from './pairing.js';
import type { Match, Matcher } from './plan-match.js';

/** One message's fate between an older and a newer copy. */
export interface Change<T extends Part = Part> {
  old?: T;
  now?: T;
  kind: Match['growth'] | 'added' | 'missing';
  secrets?: Match['secrets'];
}

export interface TurnComparison {
  /** The changes in the store that speaks for this turn. */
  changes: Change[];
  /** The newer side has detail that the older lacks, though no new message. */
  richer: boolean;
  /** Both sides in one. To `follow` is to drop what the newer side no longer has. */
  merge(follow: boolean): { turn: Turn | undefined; dropped: Part[] };
}

function rowIdOf(part: Part): unknown {
  return isBubble(part) ? part.record.bubbleId : undefined;
}

function compareParts<T extends Part>(old: T[], now: T[], matcher: Matcher): Change<T>[] {
  const [oldIds, nowIds] = [old, now].map((parts) => new Set(parts.map(rowIdOf)));
  // A lost message can stand for any other, unless its own row is there to be found.
  const isMisplaced = (lost: Part, other: Part, ids: Set<unknown>): boolean =>
    isBubble(lost) && lost.lost !== undefined && rowIdOf(lost) !== rowIdOf(other) && ids.has(rowIdOf(lost));
  const matches = (a: T, b: T): boolean =>
    !isMisplaced(a, b, nowIds!) && !isMisplaced(b, a, oldIds!) && matcher.parts(a, b) !== undefined;
  return pairUp(old, now, matches).map(([a, b]) => {
    const match = a && b && matcher.parts(a, b);
    return { old: a, now: b, kind: match?.growth ?? (a ? 'missing' : 'added'), secrets: match?.secrets };
  });
}

export function has(changes: Change[], ...kinds: Change['kind'][]): boolean {
  return changes.some(
    ({ kind, old, now }) => kinds.includes(kind) && (now?.events.length || old?.events.length),
  );
}

/** The older side's text is kept wherever it says as much: it may be better redacted, or not yet pruned. */
function mergeParts<T extends Part>(changes: Change<T>[], follow: boolean): T[] {
  return changes.flatMap(({ old, now, kind }): T[] => {
    if (!old || !now) return now ? [now] : follow ? [] : [old!];
    const part = kind === 'grown' ? now : old;
    return [isBubble(now) ? part : { ...part, before: now.before, after: now.after }];
  });
}

function missingIn(changes: Change[]): Part[] {
  return changes.flatMap(({ kind, old }) => (kind === 'missing' && old?.events.length ? [old] : []));
}

/** Whether CAM wrote these lines from the turn's database rows, so that they hold nothing of their own. */
function areDerived(lines: Line[], bubbles: Bubble[]): boolean {
  const derived = bubbles.length > 0 ? transcriptOf(bubbles).trimEnd() : undefined;
  return lines.map(({ text }) => text.trimEnd()).join('\n') === derived;
}

function holdsReplies(holder: Part[], replies: string[], matcher: Matcher): boolean {
  const text = matcher.normalise(textsOf(eventsOf(holder), 'assistant').join('\n'));
  return replies.every((reply) => text.includes(matcher.normalise(reply).trim()));
}

/** With no store in common only the replies can be compared, and only loosely. */
function compareAcrossStores(old: Turn, now: Turn, matcher: Matcher): TurnComparison | undefined {
  const repliesOf = (part: Part): string[] => textsOf(part.events, 'assistant');
  const stored = now.bubbles.flatMap(repliesOf);
  const added = now.bubbles.filter((bubble) => !holdsReplies(old.lines, repliesOf(bubble), matcher));
  const missing = old.lines.filter(
    (line) => repliesOf(line).length > 0 && !stored.some((reply) => holdsReplies([line], [reply], matcher)),
  );
  if (added.length === 0 || missing.length === 0) return undefined;
  return {
    changes: [
      ...missing.map((old): Change => ({ kind: 'missing', old })),
      ...added.map((now): Change => ({ kind: 'added', now })),
    ],
    richer: true,
    merge: () => ({ turn: now, dropped: old.lines.slice(1) }),
  };
}

export function compareTurns(old: Turn, now: Turn, matcher: Matcher): TurnComparison {
  // Rows that an import built from the transcript tell nothing that the transcript does not.
  const ownBubbles = now.bubbles.filter(({ record }) => !isBuiltId(record.bubbleId));
  const sharesNoStore = old.bubbles.length === 0 && now.lines.length === 0 && ownBubbles.length > 0;
  const clash = sharesNoStore ? compareAcrossStores(old, now, matcher) : undefined;
  if (clash) return clash;

  const lines = compareParts(old.lines, now.lines, matcher);
  const bubbles = compareParts(old.bubbles, ownBubbles, matcher);
  const bothStored = old.bubbles.length > 0 && ownBubbles.length > 0;
  const bothWritten = old.lines.length > 0 && now.lines.length > 0;
  const linesClash = bothWritten && has(lines, 'added') && has(lines, 'missing');
  // Cursor's own transcript of a turn, in place of the one that CAM wrote.
  const linesReplaced =
    linesClash &&
    areDerived(old.lines, old.bubbles) &&
    (bothStored || holdsReplies(now.lines, textsOf(eventsOf(old.bubbles), 'assistant'), matcher));
  const endsOtherwise =
    linesClash &&
    !linesReplaced &&
    !has(bubbles, 'added') &&
    !holdsReplies([...old.lines, ...old.bubbles], textsOf(unsavedEvents(now), 'assistant'), matcher);

  const byBubbles = bothStored && !endsOtherwise;
  const byLines = !byBubbles && bothWritten && !linesReplaced;
  // After a plain import, the transcript has what the database still lacks.
  const linesMakeUp = bothWritten && !has(lines, 'missing', 'shorter') && !has(bubbles, 'added');
  const changes: Change[] = byBubbles
    ? bubbles.filter(({ kind }) => !linesMakeUp || (kind !== 'missing' && kind !== 'shorter'))
    : byLines
      ? lines
      : [{ kind: 'same', old: mainParts(old)[0] }];
  const bubblesGained = has(bubbles, 'added', 'grown');

  return {
    changes: [
      ...changes,
      ...(byLines
        ? []
        : lines
            .filter(({ secrets }) => secrets?.length)
            .map(({ secrets }) => ({ kind: 'same' as const, secrets }))),
    ],
    richer: bubblesGained || linesReplaced || (!linesClash && has(lines, 'added', 'grown')),
    merge(follow) {
      const isCut = follow && has(changes, 'missing');
      const dropsLines =
        now.lines.length > 0 ? (linesClash ? linesReplaced || bubblesGained || isCut : isCut) : isCut;
      const dropsBubbles = isCut && (byBubbles || ownBubbles.length === 0);
      const merged = {
        bubbles: mergeParts(bubbles, dropsBubbles),
        lines: linesClash && !dropsLines ? old.lines : mergeParts(lines, dropsLines),
      };
      const isStale =
        (bubblesGained || isCut) && merged.bubbles.length > 0 && areDerived(merged.lines, old.bubbles);
      const keptLines = !dropsLines || (areDerived(old.lines, old.bubbles) && merged.bubbles.length > 0);
      return {
        turn: isStale ? { ...merged, lines: [] } : merged,
        dropped: [...(dropsBubbles ? missingIn(bubbles) : []), ...(keptLines ? [] : missingIn(lines))],
      };
    },
  };
}

/** A turn that only one side has. */
export function loneTurn(turn: Turn, kind: 'added' | 'missing'): TurnComparison {
  return {
    changes: mainParts(turn).map((part) => (kind === 'added' ? { kind, now: part } : { kind, old: part })),
    richer: false,
    merge(follow) {
      if (kind === 'added' || !follow) return { turn, dropped: [] };
      const lines = areDerived(turn.lines, turn.bubbles) ? [] : turn.lines;
      return {
        turn: undefined,
        dropped: [...turn.bubbles, ...lines].filter(
          (part) => part.events.length > 0 && !(isBubble(part) && part.lost),
        ),
      };
    },
  };
}
