import { addToList } from './maps.js';
import type { ReviewHunk } from './review-diff.js';
import type { Review, ReviewedChat } from './review-report.js';
import { plural, printable } from './text.js';

// The sentences that every form of a review shares.

/** Such as `212 of 230 added lines come from 3 chats by Ana and Ben.` */
export function sumUpReview({ lines: { added, traced }, chats }: Review): string {
  if (chats.length === 0) {
    return added === 0 ? 'It adds no lines.' : `No chat was found for its ${plural(added, 'added line')}.`;
  }
  const people = [...new Set(chats.flatMap(({ author }) => author ?? []))];
  const by =
    people.length > 0
      ? ` by ${[people.slice(0, -1).join(', '), people.at(-1)].filter(Boolean).join(' and ')}`
      : '';
  const source = `${plural(chats.length, 'chat')}${by}`;
  return added === 0
    ? `It only removes lines, in ${source}.`
    : `${traced} of ${plural(added, 'added line')} ${traced === 1 ? 'comes' : 'come'} from ${source}.`;
}

/** Such as `main..limit: 3 commits`, or `1a2b3c4: Limit the logins` for one commit. */
export function describeRange({ range: { name, subject, commits, hasUncommitted } }: Review): string {
  if (subject) return `${name}: ${subject}${commits > 1 ? ` (${commits} commits)` : ''}`;
  const parts = [
    (commits > 0 || !hasUncommitted) && plural(commits, 'commit'),
    hasUncommitted && 'uncommitted work',
  ];
  return `${name}: ${parts.filter(Boolean).join(' and ')}`;
}

export function groupHunks(hunks: ReviewHunk[]): [file: string, hunks: ReviewHunk[]][] {
  const byFile = new Map<string, ReviewHunk[]>();
  for (const hunk of hunks) addToList(byFile, hunk.file, hunk);
  return [...byFile];
}

/** Such as `a.ts:3-9,12`, one for each file. */
export function nameHunks(hunks: ReviewHunk[]): string[] {
  return groupHunks(hunks).map(([file, own]) => {
    const spans = own.map(({ from, to }) => (from === to ? from : `${from}-${to}`));
    return `${printable(file)}:${spans.slice(0, 4).join(',')}${spans.length > 4 ? ',…' : ''}`;
  });
}

/** The last run of each command, which is the one that counts. */
export function sumUpChecks({
  checks,
}: ReviewedChat): (ReviewedChat['checks'][number] & { failedBefore: number })[] {
  const byCommand = new Map<string, ReviewedChat['checks']>();
  for (const check of checks) addToList(byCommand, check.command, check);
  return checks.flatMap((check) => {
    const runs = byCommand.get(check.command)!;
    return check === runs.at(-1)
      ? { ...check, failedBefore: runs.slice(0, -1).filter(({ outcome }) => outcome === 'failed').length }
      : [];
  });
}

export function describeOutcome({
  outcome,
  turn,
  failedBefore,
}: ReturnType<typeof sumUpChecks>[number]): string {
  const ending = outcome === 'unknown' ? 'outcome unknown' : outcome;
  return `${ending} in turn ${turn}${failedBefore > 0 ? `, after ${plural(failedBefore, 'failure')}` : ''}`;
}
