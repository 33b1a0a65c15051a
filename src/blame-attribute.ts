import type { FileSide, FileVersion } from './blame-history.js';
import { GAP, type Ledger, type LedgerEdit } from './blame-ledger.js';
import {
  claimLines,
  findLine,
  findRuns,
  isTelling,
  traceLines,
  type Run,
  type Text,
  type TextMatch,
} from './blame-text.js';
import { lastSegment } from './path-rules.js';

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

// Lines of which an edit replaced only a part.

/** A transcript has only the text that was replaced and its replacement, so either end may be part of a line. */
function listEnds(ledger: Ledger, edit: LedgerEdit): { put: string; took: string; at: number }[] {
  if (!edit.removed || !edit.marks.includes('+')) return [];
  const [{ lines, starts }, removed] = [ledger.readText(edit), edit.removed.split('\n')];
  const [first, last] = [edit.marks.indexOf('+'), edit.marks.lastIndexOf('+')];
  return [
    { put: lines[first]!, took: removed[0]!, at: starts[first]! },
    { put: lines[last]!, took: removed.at(-1)!, at: starts[last]! },
  ];
}

/** An edit wrote a line of which it has only a part if undoing it gives a line that the file had. */
export function awardParts(
  ledger: Ledger,
  change: FileChange,
  own: LedgerEdit[],
  { traced, credits }: Attribution,
): void {
  const { before, after } = change;
  const open = [...after.lines.entries()].filter(
    ([line, text]) => text && !traced.has(line) && !credits.has(line),
  );
  const wasThere = (text: string): boolean =>
    before.lines.includes(text) || ledger.listWriters(text).some((writer) => own.includes(writer));
  for (const edit of open.length > 0 ? own : []) {
    for (const { put, took, at } of listEnds(ledger, edit).filter((end) => isTelling(end.put))) {
      const holders = open.filter(([, text]) => text.includes(put));
      // If the text was there already, or is there more often than the edit put it, someone has copied the change.
      if (holders.length === 0 || before.stream.includes(put) || isRedone(edit, change, [put])) continue;
      if (!edit.isRepeated && after.stream.indexOf(put) !== after.stream.lastIndexOf(put)) continue;
      for (const [line, text] of holders) {
        if (wasThere(text.split(put).join(took))) credits.set(line, { edit, at });
      }
    }
  }
}

// A whole-file write that only took lines out. Its record looks just like that of the write that created the file.

/** All of it is new, as also where the database has no earlier text of the file. */
export function isWrite({ marks, removed }: LedgerEdit): boolean {
  return !removed && marks.indexOf(' ') === marks.length - 1;
}

function isWhole(ledger: Ledger, edit: LedgerEdit, { stream }: Text): boolean {
  const written = ledger.readText(edit).stream;
  return written.length === stream.length + GAP.length && written.startsWith(stream);
}

/** The lines that a write lacks and no chat added. Those that one did may have come after the write. */
function listCut(ledger: Ledger, edit: LedgerEdit, { lines }: Text): string[] {
  const kept = new Set(ledger.readText(edit).lines);
  return lines.filter(
    (line) =>
      !kept.has(line) &&
      isTelling(line) &&
      !ledger.listWriters(line).some(({ path }) => path === edit.path) &&
      !ledger.readText(edit).stream.includes(line),
  );
}

/** Whether a write is exactly what the file became when it lost some of this commit's lines. */
export function cutsLater(ledger: Ledger, change: FileChange, edit: LedgerEdit): boolean {
  if (!isWrite(edit) || (edit.time ?? Infinity) <= change.authored) return false;
  const latest = change.latest();
  if (listCut(ledger, edit, change.after).every((line) => latest?.stream.includes(line))) return false;
  if (latest && isWhole(ledger, edit, latest)) return true;
  // The first look is shared by all commits, and mostly spares the second.
  return (['newest', 'later'] as const).every((side) =>
    change.readVersions(side).some(({ text }) => isWhole(ledger, edit, text)),
  );
}

/** The lines that a write took out in this commit, if that is the first to hold exactly what it wrote. */
export function listCutNow(ledger: Ledger, change: FileChange, edit: LedgerEdit): string[] {
  const cut = isWhole(ledger, edit, change.after) ? listCut(ledger, edit, change.before) : [];
  const isFirst = (): boolean =>
    change
      .readVersions('earlier')
      .every(({ authored, text }) => authored < (edit.time ?? Infinity) && !isWhole(ledger, edit, text));
  return cut.length > 0 && isFirst() ? cut : [];
}

// Which chat wrote each line that one commit added to one file. docs/blame.md gives the rules in words.

export interface FileChange {
  /** Its names, relative to the project: in this commit, then any other that it is known by. */
  paths: string[];
  before: Text;
  after: Text;
  authored: number;
  time: number;
  /** The file as it is now. */
  latest(): Text | undefined;
  /** It is costly, so it is asked only in doubt. */
  readVersions(side: FileSide): FileVersion[];
  /** Whether a line is in another file, so that finding it here too shows no move. */
  isElsewhere(path: string, line: string): boolean;
  /** How many lines of the whole commit a chat wrote. It is costly, so it is asked only in doubt. */
  countLinesByChat(chatId: string): number;
}

export interface Credit {
  edit: LedgerEdit;
  /** The line's offset in the edit's text. */
  at: number;
}

export interface Attribution {
  /** The lines that the file had before, by the line that each was. */
  traced: Map<number, number>;
  credits: Map<number, Credit>;
}

interface Candidate extends Credit {
  run: Run;
  /** It is telling, or stands among telling lines of the same edit. */
  isAnchored: boolean;
  /** Most of what is left of the edit is new in this commit. */
  isFresh: boolean;
}

const SHORTEST_PLAIN_RUN = 60;
export const SHORTEST_MOVE = 80;
const LONGEST_ECHO = 2;
/** Up to this many new lines, looking each up in an edit is quicker than comparing the whole file with it. */
const MOST_LOOKED_UP = 50;

function claim(ledger: Ledger, file: Text, edit: LedgerEdit, isOld: (line: number) => boolean): TextMatch[] {
  const source = ledger.readText(edit);
  // Of two equal lines the older has the better right, since the edit wrote only one.
  const runs = findRuns(file, source).sort(
    (a, b) => b.length - a.length || Number(isOld(b.first)) - Number(isOld(a.first)),
  );
  return [...claimLines(file, source, runs, edit.isRepeated).values()];
}

/** Whether any of the line is new in the edit. A formatter may have joined it with lines that the edit kept. */
function isAdded(ledger: Ledger, file: Text, edit: LedgerEdit, { line, at }: TextMatch): boolean {
  const source = ledger.readText(edit);
  return edit.marks
    .slice(findLine(source, at), findLine(source, at + file.lines[line]!.length - 1) + 1)
    .includes('+');
}

/** The edit's own lines that a version of the file has, with the kept lines that adjoin them. */
function listLanded(ledger: Ledger, file: Text, edit: LedgerEdit, claims: TextMatch[]): Set<number> {
  const runs = new Set(claims.filter((one) => isAdded(ledger, file, edit, one)).map(({ run }) => run));
  const source = ledger.readText(edit);
  return new Set(claims.filter(({ run }) => runs.has(run)).map(({ at }) => findLine(source, at)));
}

const landedInLatest = new WeakMap<Text, Map<LedgerEdit, Set<number>>>();

/** With no time to go by: an edit of which more arrived afterwards is younger than the commit. */
function landsLater(ledger: Ledger, change: FileChange, edit: LedgerEdit, claims: TextMatch[]): boolean {
  const latest = change.latest();
  if (!latest || latest === change.after) return false;
  const known = landedInLatest.get(latest) ?? new Map<LedgerEdit, Set<number>>();
  const landed =
    known.get(edit) ??
    listLanded(
      ledger,
      latest,
      edit,
      claim(ledger, latest, edit, () => false),
    );
  landedInLatest.set(latest, known.set(edit, landed));

  const now = listLanded(ledger, change.after, edit, claims);
  const { lines } = ledger.readText(edit);
  const missing = [...landed].filter((line) => !now.has(line) && isTelling(lines[line]!));
  if (missing.length === 0) return false;
  // Unless the chat itself took those lines out again, or the commit has them somewhere else.
  const undone = ledger
    .listEdits(edit.path)
    .filter(({ chat, order }) => chat === edit.chat && order > edit.order);
  const isAbsent = (line: number): boolean =>
    !undone.some((later) => later.isBlind ?? later.removed.includes(lines[line]!)) &&
    !(change.after.stream.includes(lines[line]!) && (edit.marks[line] === '+' || now.size > 1));
  return missing.some(isAbsent);
}

function countGone(ledger: Ledger, file: Text, edit: LedgerEdit): number {
  return ledger
    .readText(edit)
    .lines.filter(
      (line, index) => edit.marks[index] === '+' && isTelling(line) && !file.stream.includes(line),
    ).length;
}

function collectBids(
  ledger: Ledger,
  change: FileChange,
  edits: LedgerEdit[],
  traced: Map<number, number>,
): Map<number, Candidate[]> {
  const { after } = change;
  const bids = new Map<number, Candidate[]>();
  const anchors = (line: string): boolean => isTelling(line) && !ledger.isCommon(line);
  const open = after.lines.filter((text, line) => text && !traced.has(line));
  const couldBid = (edit: LedgerEdit): boolean =>
    isInTime(edit, change) &&
    (open.length > MOST_LOOKED_UP || open.some((text) => ledger.readText(edit).stream.includes(text)));
  for (const edit of edits.filter(couldBid)) {
    const claims = claim(ledger, after, edit, (line) => traced.has(line));
    const added = claims.filter((one) => isAdded(ledger, after, edit, one));
    const born = added.filter(({ line }) => !traced.has(line));
    if (born.length === 0 || landsLater(ledger, change, edit, claims) || cutsLater(ledger, change, edit)) {
      continue;
    }
    const texts = born.map(({ line }) => after.lines[line]!);
    if (isRedone(edit, change, texts)) continue;
    // Most of the edit is gone or came earlier, so someone has typed or brought back a line of it.
    const others = countGone(ledger, after, edit) + (edit.isBlind ? 0 : added.length - born.length);
    const isRetypedFragment =
      born.length <= LONGEST_ECHO &&
      others > born.length &&
      change.countLinesByChat(edit.chat.id) <= LONGEST_ECHO;
    // Which of two equal closing brackets is the new one is anyone's guess.
    const hasWords = born.some(({ line }) => /[\p{L}\d]/u.test(after.lines[line]!));
    const anchored = new Map<Run, boolean>();
    for (const { line, at, run } of born) {
      const lines = anchored.has(run) ? [] : after.lines.slice(run.first, run.end).filter(Boolean);
      const isAnchored =
        anchored.get(run) ??
        (lines.some(anchors) ||
          (lines.length > 1 && run.length >= SHORTEST_PLAIN_RUN) ||
          lines.length === after.lines.filter(Boolean).length);
      anchored.set(run, isAnchored);
      bids.set(line, [
        ...(bids.get(line) ?? []),
        {
          edit,
          at,
          run,
          isAnchored: isAnchored && hasWords && !isRetypedFragment,
          isFresh: born.length * 2 >= added.length,
        },
      ]);
    }
  }
  return bids;
}

/** Whether `a` put the line there, and `b` merely kept it when it rewrote the file. */
function wasKept(
  a: Candidate,
  b: Candidate,
  length: number,
  resemblance: (edit: LedgerEdit) => number,
): boolean {
  if (!b.edit.isBlind || !a.isFresh || a.run.length <= length) return false;
  if (!a.edit.isBlind) return true;
  if (a.edit.chat === b.edit.chat) return a.edit.order < b.edit.order;
  if (a.edit.time && b.edit.time) return a.edit.time < b.edit.time;
  // With no times, the later version is the one more like the commit, unless the chats' order says otherwise.
  return a.edit.order < b.edit.order && resemblance(a.edit) < resemblance(b.edit);
}

/** Sending a prompt again drops the first try, and the second often writes the same lines. */
export function supersedes(a: LedgerEdit, b: LedgerEdit): boolean {
  return a.chat === b.chat && !a.isDropped && b.isDropped === true;
}

function award(change: FileChange, bids: Map<number, Candidate[]>, credits: Map<number, Credit>): void {
  const { lines } = change.after;
  const [byEdit, byChat] = [new Map<LedgerEdit, number>(), new Map<string, number>()];
  for (const [line, rivals] of bids) {
    for (const { edit } of rivals) byEdit.set(edit, (byEdit.get(edit) ?? 0) + 1);
    for (const id of new Set(rivals.filter((bid) => bid.isAnchored).map(({ edit }) => edit.chat.id))) {
      byChat.set(id, (byChat.get(id) ?? 0) + lines[line]!.length);
    }
  }
  const outranks = (a: Candidate, b: Candidate): boolean =>
    supersedes(a.edit, b.edit) || (a.isFresh && isLate(b.edit, change) && isTimely(a.edit, change));
  const compare = (a: Candidate, b: Candidate): number =>
    (a.edit.chat !== b.edit.chat &&
      change.countLinesByChat(b.edit.chat.id) - change.countLinesByChat(a.edit.chat.id)) ||
    Number(b.isFresh) - Number(a.isFresh) ||
    byChat.get(b.edit.chat.id)! - byChat.get(a.edit.chat.id)! ||
    // A fork repeats its original's edits.
    Number(Boolean(a.edit.chat.forkOf)) - Number(Boolean(b.edit.chat.forkOf)) ||
    Number(Boolean(a.edit.isDropped)) - Number(Boolean(b.edit.isDropped)) ||
    b.run.length - a.run.length ||
    b.edit.order - a.edit.order;
  for (const [line, rivals] of bids) {
    const anchored = rivals
      .filter(({ isAnchored }) => isAnchored)
      .filter((b, _, all) => !all.some((a) => outranks(a, b)));
    const authors = anchored.filter(
      (b) =>
        !anchored.some((a) => a !== b && wasKept(a, b, lines[line]!.length, (edit) => byEdit.get(edit)!)),
    );
    const [best] = (authors.length > 0 ? authors : anchored).sort(compare);
    if (best && !credits.has(line)) credits.set(line, best);
  }
  // A short or common line goes to a chat that wrote it only if that chat also wrote its neighbour.
  for (const [line, rivals] of [...bids].sort(([a], [b]) => a - b)) {
    const reach = isTelling(lines[line]!) ? 8 : 2;
    const near = Array.from({ length: reach * 2 + 1 }, (_, n) => credits.get(line - reach + n)?.edit.chat);
    const bid = rivals.findLast(({ edit }) => near.includes(edit.chat));
    if (bid && !credits.has(line)) credits.set(line, bid);
  }
}

/** The edits of other files that these lines have moved from, or of this file under a name that git never saw. */
function findMovedEdits(ledger: Ledger, change: FileChange, open: string[], own: LedgerEdit[]): LedgerEdit[] {
  const byPath = new Map<string, { edits: Set<LedgerEdit>; lines: Set<string> }>();
  const known = new Set(own);
  for (const line of open.filter((text) => isTelling(text) && !ledger.isCommon(text))) {
    for (const edit of ledger.listWriters(line).filter((writer) => !known.has(writer))) {
      const found = byPath.get(edit.path) ?? { edits: new Set(), lines: new Set() };
      byPath.set(edit.path, { edits: found.edits.add(edit), lines: found.lines.add(line) });
    }
  }
  return [...byPath].flatMap(([path, { edits, lines }]) => {
    const isRenamed = lastSegment(path) === lastSegment(change.paths[0]!);
    const isEnough = (some: string[]): boolean =>
      isRenamed ? some.length > 0 : some.length > 1 && some.join('').length >= SHORTEST_MOVE;
    if (!isEnough([...lines])) return [];
    const moved = [...lines].filter((line) => !change.isElsewhere(path, line));
    return isEnough(moved) && moved.length * 2 > lines.size
      ? [...new Set([...edits, ...ledger.listEdits(path)])]
      : [];
  });
}

export function attribute(ledger: Ledger, change: FileChange): Attribution {
  const { after, before, paths } = change;
  const traced = traceLines(after, before);
  const credits = new Map<number, Credit>();
  const own = [...new Set(paths.flatMap((path) => ledger.listEdits(path)))];
  award(change, collectBids(ledger, change, own, traced), credits);
  awardParts(
    ledger,
    change,
    own.filter((edit) => isInTime(edit, change)),
    { traced, credits },
  );

  const open = after.lines.filter((_, line) => !traced.has(line) && !credits.has(line));
  const moved = findMovedEdits(ledger, change, open, own);
  if (moved.length > 0) award(change, collectBids(ledger, change, moved, traced), credits);
  return { traced, credits };
}
