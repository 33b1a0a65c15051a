import { isBubble, type Part } from './copy.js';
import { pairUp } from './pairing.js';
import type { Match, Matcher } from './merge-match.js';

/** One message's fate between an older and a newer copy. */
export interface Change<T extends Part = Part> {
  old?: T;
  now?: T;
  kind: Match['growth'] | 'added' | 'missing';
  secrets?: Match['secrets'];
}

function rowIdOf(part: Part): unknown {
  return isBubble(part) ? part.record.bubbleId : undefined;
}

export function compareParts<T extends Part>(old: T[], now: T[], matcher: Matcher): Change<T>[] {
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
export function mergeParts<T extends Part>(changes: Change<T>[], follow: boolean): T[] {
  return changes.flatMap(({ old, now, kind }): T[] => {
    if (!old || !now) return now ? [now] : follow ? [] : [old!];
    const part = kind === 'grown' ? now : old;
    return [isBubble(now) ? part : { ...part, before: now.before, after: now.after }];
  });
}

export function missingIn(changes: Change[]): Part[] {
  return changes.flatMap(({ kind, old }) => (kind === 'missing' && old?.events.length ? [old] : []));
}
