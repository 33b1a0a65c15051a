import type { FileChange } from './blame-attribute.js';
import type { LedgerEdit } from './blame-ledger.js';
import { isTelling } from './blame-text.js';

// What recorded times say of an edit and a commit.

/** Clocks differ, and a transcript's time is that of the prompt. */
export const CLOCK_SLACK_MS = 5 * 60_000;

export function isInTime(edit: LedgerEdit, { time }: FileChange): boolean {
  return (edit.time ?? 0) <= time + CLOCK_SLACK_MS;
}

/** Made after the commit was authored. An amend or a squash may have taken it in, or a rebase only moved the date. */
export function isLate(edit: LedgerEdit, { authored }: FileChange): boolean {
  return (edit.time ?? 0) > authored + CLOCK_SLACK_MS;
}

/** Known to be from between the file's previous commit and this one's author time. An older edit may be spent. */
export function isTimely(edit: LedgerEdit, change: FileChange): boolean {
  if (edit.time === undefined || isLate(edit, change)) return false;
  return edit.time + CLOCK_SLACK_MS > (change.readVersions('earlier')[0]?.authored ?? 0);
}

/** Whether a commit had undone this one's change to some lines by the time that a late edit made it again. */
export function isRedone(edit: LedgerEdit, change: FileChange, lines: string[]): boolean {
  if (!isLate(edit, change)) return false;
  const { before, after } = change;
  const changed = lines.filter(
    (line) => isTelling(line) && before.stream.includes(line) !== after.stream.includes(line),
  );
  if (changed.length === 0) return false;
  const then = change.readVersions('later').findLast(({ authored }) => authored < edit.time!)?.text;
  return (
    then !== undefined && changed.every((line) => then.stream.includes(line) !== after.stream.includes(line))
  );
}
