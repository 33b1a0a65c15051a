import { CLOCK_SLACK_MS, type CommitEvidence } from './blame-cache.js';
import type { FileSide, FileVersion } from './blame-history.js';
import { GAP, type LedgerEdit } from './blame-ledger.js';
import { isTelling, type Text } from './blame-text.js';

// The rules that weigh an edit against one file of one commit. docs/blame.md gives them in words.

export interface FileChange {
  /** Its names, relative to the project: in this commit, then any other that it is known by. */
  paths: string[];
  before: Text;
  after: Text;
  authored: number;
  evidence: CommitEvidence;
  /** The file as it is now. */
  latest(): Text;
  /** It is costly, so it is asked only in doubt. */
  readVersions(side: FileSide): FileVersion[];
  /** Whether a line is in another file, so that finding it here too shows no move. */
  isElsewhere(path: string, line: string): boolean;
  /** How many lines of the whole commit a chat wrote. It is costly, so it is asked only in doubt. */
  countLinesByChat(chatId: string): number;
  /** Whether the chat ran the `git commit`. */
  isCommitter(chatId: string): boolean;
}

/** An edit whose text is among a commit's new lines. */
export interface EditClaim {
  edit: LedgerEdit;
  /** Those new lines. */
  newLines: string[];
  /** How many of the lines that it added are in the file, new or not. */
  present: number;
  /** The telling lines that it added and the file lacks. */
  absent: string[];
}

/** Made after the commit was authored. An amend or a squash may have taken it in, or a rebase only moved the date. */
export function isLate(edit: LedgerEdit, { authored }: FileChange): boolean {
  return (edit.time ?? 0) > authored + CLOCK_SLACK_MS;
}

/** Known to be from between the file's previous commit and this one's author time. An older edit may belong to an earlier commit. */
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

/** Whether the edit only adds one run of lines, as a write of a whole file does. */
export function isWrite({ marks, removed }: LedgerEdit): boolean {
  return !removed && marks.indexOf(' ') === marks.length - 1;
}

/** Whether the edit's text is exactly this version of the file. */
export function isWhole({ text }: LedgerEdit, { stream }: Text): boolean {
  return text.stream.length === stream.length + GAP.length && text.stream.startsWith(stream);
}

/** The lines that a write lacks and no chat added. Those that one did may have come after the write. */
export function listCut({ evidence }: FileChange, edit: LedgerEdit, { lines }: Text): string[] {
  const [kept, listWriters] = [new Set(edit.text.lines), evidence.findWritersIn([edit.path])];
  return lines.filter(
    (line) =>
      !kept.has(line) &&
      isTelling(line) &&
      listWriters(line).length === 0 &&
      !edit.text.stream.includes(line),
  );
}

/** Whether a version after the commit passes a test. The newest are tried first, as one read of them serves all commits. */
function becomesLater(change: FileChange, isSo: (text: Text) => boolean): boolean {
  return (
    isSo(change.latest()) ||
    (['newest', 'later'] as const).every((side) => change.readVersions(side).some(({ text }) => isSo(text)))
  );
}

function weighLaterArrival({ edit, newLines, absent }: EditClaim, change: FileChange): number {
  if (absent.length === 0) return 0;
  // The chat's own later edits explain some of what is absent. Its next whole-file write explains only what it lacks.
  const next = change.evidence
    .listEdits(edit.path)
    .filter(({ chat, order }) => chat === edit.chat && order > edit.order);
  const unexplained = absent.filter(
    (line) =>
      !next.some((later) =>
        later.isOverwrite ? !later.text.stream.includes(line) : later.removed.includes(line),
      ),
  );
  const countIn = (text: Text): number => unexplained.filter((line) => text.stream.includes(line)).length;
  if (unexplained.length === 0) return 0;
  if (!edit.isOverwrite) {
    return Math.min(1, countIn(change.latest()) / newLines.filter(isTelling).length) || 0;
  }
  // A rewrite repeats the whole file, so what it shares with the commit does not speak for it.
  const isNew = (line: string): boolean => !change.before.stream.includes(line);
  const fresh = unexplained.filter(isNew);
  return Number(
    countIn(change.latest()) > 0 ||
      (fresh.length > 0 &&
        becomesLater(
          change,
          ({ stream }) => fresh.filter((line) => stream.includes(line)).length * 2 > fresh.length,
        )),
  );
}

interface Rule {
  /** As in the table of docs/blame.md. */
  name: string;
  weight: number;
  /** How far it holds, from 0 to 1. */
  test: (claim: EditClaim, change: FileChange, others: EditClaim[]) => number | boolean;
}

/** Was the edit made before the commit, or did it only repeat the commit's lines later? */
const RULES: Rule[] = [
  {
    name: 'Cursor dates it before the commit',
    weight: 8,
    test: ({ edit }, { authored }) => edit.time !== undefined && edit.time <= authored,
  },
  {
    name: "the chat's next change to the file is in the commit, whole",
    weight: 2,
    test: ({ edit }, _, others) =>
      others.some(
        ({ edit: next, newLines, present, absent }) =>
          next.chat === edit.chat &&
          next.order > edit.order &&
          !next.isOverwrite &&
          absent.length === 0 &&
          newLines.length === present &&
          newLines.some((line) => isTelling(line) && !edit.text.stream.includes(line)),
      ),
  },
  { name: 'more of it arrived after the commit', weight: -2, test: weighLaterArrival },
  {
    name: 'it is what the file became when it lost lines of the commit',
    weight: -2,
    test: ({ edit }, change) =>
      isWrite(edit) &&
      listCut(change, edit, change.after).some((line) => !change.latest().stream.includes(line)) &&
      becomesLater(change, (text) => isWhole(edit, text)),
  },
  {
    name: 'it made the change again after that was undone',
    weight: -4,
    test: ({ edit, newLines }, change) => isRedone(edit, change, newLines),
  },
];

/** Its text being in the commit counts for 1, and the rules add to that. They are asked only while they can tip the sum. */
export function isCredible(claim: EditClaim, change: FileChange, others: EditClaim[]): boolean {
  let sum = 1;
  let doubt = RULES.reduce((total, { weight }) => total + Math.min(0, weight), 0);
  for (const { weight, test } of RULES) {
    if (sum + doubt > 0 || sum <= 0) break;
    sum += weight * Number(test(claim, change, others));
    doubt -= Math.min(0, weight);
  }
  return sum > 0;
}
