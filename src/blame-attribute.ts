import type { LedgerEdit } from './blame-ledger.js';
import {
  isCredible,
  isLate,
  isRedone,
  isTimely,
  isWhole,
  isWrite,
  listCut,
  type EditClaim,
  type FileChange,
} from './blame-rules.js';
import {
  claimLines,
  findLine,
  findPlaces,
  findRuns,
  isTelling,
  traceLines,
  type Run,
  type Text,
  type TextMatch,
} from './blame-text.js';
import { addToCount, addToList, getOrAdd } from './maps.js';
import { lastSegment } from './path-rules.js';

// Which chat wrote each line that one commit added to one file. docs/blame.md gives the rules in words.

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

interface LineCandidate extends Credit {
  run: Run;
  /** It is telling, or stands among telling lines of the same edit. */
  isAnchored: boolean;
  /** Most of what is left of the edit is new in this commit. */
  isFresh: boolean;
  /** It is a rewrite with lines that the commit lacks. */
  hasMore: boolean;
}

const SHORTEST_PLAIN_RUN = 60;
export const SHORTEST_MOVE = 80;
const MOST_RETYPED = 2;
/** Up to this many new lines, looking each up in an edit is quicker than comparing the whole file with it. */
const MOST_LOOKED_UP = 50;

/** Whether any of the line is new in the edit. A formatter may have joined it with lines that the edit kept. */
function isAdded(file: Text, { text, marks }: LedgerEdit, { line, at }: TextMatch): boolean {
  return marks.slice(findLine(text, at), findLine(text, at + file.lines[line]!.length - 1) + 1).includes('+');
}

function listClaims(
  { after }: FileChange,
  edits: LedgerEdit[],
  traced: Map<number, number>,
): (EditClaim & { matches: TextMatch[] })[] {
  const open = after.lines.filter((text, line) => text && !traced.has(line));
  const whole = new Set(after.lines);
  return edits.flatMap((edit) => {
    const { text, marks } = edit;
    if (open.length <= MOST_LOOKED_UP && !open.some((line) => text.stream.includes(line))) return [];
    const runs = findRuns(after, text);
    const isOpen = ({ first, end }: Run): boolean =>
      after.lines.slice(first, end).some((line, n) => line && !traced.has(first + n));
    if (!runs.some(isOpen)) return [];
    // If the file has the text twice, the edit wrote only one copy, and that is taken to be the older.
    runs.sort((a, b) => b.length - a.length || Number(traced.has(b.first)) - Number(traced.has(a.first)));
    const added = [...claimLines(after, text, runs, edit.isRepeated).values()].filter((one) =>
      isAdded(after, edit, one),
    );
    const matches = added.filter(({ line }) => !traced.has(line));
    if (matches.length === 0) return [];
    let absent: string[] | undefined;
    return {
      edit,
      matches,
      newLines: matches.map(({ line }) => after.lines[line]!),
      present: added.length,
      get absent(): string[] {
        return (absent ??= text.lines.filter(
          (line, index) =>
            marks[index] === '+' && !whole.has(line) && isTelling(line) && !after.stream.includes(line),
        ));
      },
    };
  });
}

/** Only a line or two of the edit is new here, so someone has typed it again or brought it back. */
function isRetyped(claim: EditClaim, change: FileChange): boolean {
  const { edit, newLines, present } = claim;
  return (
    newLines.length <= MOST_RETYPED &&
    claim.absent.length + (edit.isOverwrite ? 0 : present - newLines.length) > newLines.length &&
    change.countLinesByChat(edit.chat.id) <= MOST_RETYPED
  );
}

/** Whether a run says enough to name its author without the help of its neighbours. */
function isDistinct({ first, end, length }: Run, { after, evidence }: FileChange): boolean {
  const lines = after.lines.slice(first, end).filter(Boolean);
  return (
    length === after.stream.length ||
    (lines.length > 1 && length >= SHORTEST_PLAIN_RUN) ||
    lines.some((line) => isTelling(line) && !evidence.isCommon(line))
  );
}

function collectCandidates(
  change: FileChange,
  edits: LedgerEdit[],
  traced: Map<number, number>,
): Map<number, LineCandidate[]> {
  const candidates = new Map<number, LineCandidate[]>();
  const claims = listClaims(change, edits, traced);
  for (const claim of claims.filter((one) => isCredible(one, change, claims))) {
    const { edit, newLines, present, matches } = claim;
    // Which of two equal closing brackets is the new one is anyone's guess.
    const hasWords = newLines.some((line) => /[\p{L}\d]/u.test(line));
    const distinct = new Set(
      [...new Set(matches.map(({ run }) => run))].filter((run) => hasWords && isDistinct(run, change)),
    );
    if (distinct.size > 0 && isRetyped(claim, change)) distinct.clear();
    // A rewrite repeats old lines, so it is judged by how much of its change is here.
    const isFresh =
      newLines.length * 2 >= present || (edit.isOverwrite === true && newLines.length > claim.absent.length);
    const hasMore = edit.isOverwrite === true && claim.absent.length > 0;
    for (const { line, at, run } of matches) {
      addToList(candidates, line, { edit, at, run, isAnchored: distinct.has(run), isFresh, hasMore });
    }
  }
  return candidates;
}

/** Whether `a` put the line there, and `b` merely kept it when it rewrote the file. */
function wasKept(a: LineCandidate, b: LineCandidate, length: number, change: FileChange): boolean {
  if (!b.edit.isOverwrite || !a.isFresh || a.run.length <= length) return false;
  if (!a.edit.isOverwrite) return true;
  if (a.edit.chat === b.edit.chat) return a.edit.order < b.edit.order;
  if (a.edit.time && b.edit.time) return a.edit.time < b.edit.time;
  // With no times the chats' order decides. That is only as good as their files' dates, so a commit overrules it.
  const [isFirstCommitted, isSecondCommitted] = [a, b].map(
    ({ edit }) => isWhole(edit, change.after) && change.isCommitter(edit.chat.id),
  );
  if (isFirstCommitted && b.hasMore) return true;
  return a.edit.order < b.edit.order && !(isSecondCommitted && a.hasMore);
}

/** Sending a prompt again drops the first try, and the second often writes the same lines. */
function supersedes(a: LedgerEdit, b: LedgerEdit): boolean {
  return a.chat === b.chat && !a.isDropped && b.isDropped === true;
}

function award(
  change: FileChange,
  candidates: Map<number, LineCandidate[]>,
  credits: Map<number, Credit>,
): void {
  const { lines } = change.after;
  const byChat = new Map<string, number>();
  for (const [line, rivals] of candidates) {
    for (const id of new Set(
      rivals.filter((candidate) => candidate.isAnchored).map(({ edit }) => edit.chat.id),
    )) {
      addToCount(byChat, id, lines[line]!.length);
    }
  }
  const outranks = (a: LineCandidate, b: LineCandidate): boolean =>
    supersedes(a.edit, b.edit) || (a.isFresh && isLate(b.edit, change) && isTimely(a.edit, change));
  const compare = (a: LineCandidate, b: LineCandidate): number =>
    (a.edit.chat !== b.edit.chat &&
      change.countLinesByChat(b.edit.chat.id) - change.countLinesByChat(a.edit.chat.id)) ||
    Number(b.isFresh) - Number(a.isFresh) ||
    byChat.get(b.edit.chat.id)! - byChat.get(a.edit.chat.id)! ||
    // A fork repeats its original's edits.
    Number(Boolean(a.edit.chat.forkOf)) - Number(Boolean(b.edit.chat.forkOf)) ||
    Number(Boolean(a.edit.isDropped)) - Number(Boolean(b.edit.isDropped)) ||
    b.run.length - a.run.length ||
    b.edit.order - a.edit.order;
  for (const [line, rivals] of candidates) {
    const anchored = rivals
      .filter(({ isAnchored }) => isAnchored)
      .filter((b, _, all) => !all.some((a) => outranks(a, b)));
    const authors = anchored.filter(
      (b) => !anchored.some((a) => a !== b && wasKept(a, b, lines[line]!.length, change)),
    );
    const [best] = (authors.length > 0 ? authors : anchored).sort(compare);
    if (best && !credits.has(line)) credits.set(line, best);
  }
  // A short or common line goes to a chat that wrote it only if that chat also wrote its neighbour.
  for (const [line, rivals] of [...candidates].sort(([a], [b]) => a - b)) {
    const reach = isTelling(lines[line]!) ? 8 : 2;
    const near = Array.from({ length: reach * 2 + 1 }, (_, n) => credits.get(line - reach + n)?.edit.chat);
    const candidate = rivals.findLast(({ edit }) => near.includes(edit.chat));
    if (candidate && !credits.has(line)) credits.set(line, candidate);
  }
}

/** The edits of other files that these lines have moved from, or of this file under a name that git never saw. */
function findMovedEdits(change: FileChange, open: string[], own: LedgerEdit[]): LedgerEdit[] {
  const { evidence } = change;
  const byPath = new Map<string, { edits: Set<LedgerEdit>; lines: Set<string> }>();
  const known = new Set(own);
  for (const line of open.filter((text) => isTelling(text) && !evidence.isCommon(text))) {
    for (const edit of evidence.listWriters(line).filter((writer) => !known.has(writer))) {
      const found = getOrAdd(byPath, edit.path, () => ({
        edits: new Set<LedgerEdit>(),
        lines: new Set<string>(),
      }));
      found.edits.add(edit);
      found.lines.add(line);
    }
  }
  return [...byPath].flatMap(([path, { edits, lines }]) => {
    const isRenamed = lastSegment(path) === lastSegment(change.paths[0]!);
    const isEnough = (some: string[]): boolean =>
      isRenamed ? some.length > 0 : some.length > 1 && some.join('').length >= SHORTEST_MOVE;
    if (!isEnough([...lines])) return [];
    const moved = [...lines].filter((line) => !change.isElsewhere(path, line));
    return isEnough(moved) && moved.length * 2 > lines.size
      ? [...new Set([...evidence.listEdits(path), ...edits])]
      : [];
  });
}

/** A transcript has only the text that was replaced and its replacement, so either end may be part of a line. */
function listEnds({ text, marks, removed }: LedgerEdit): { put: string; took: string; at: number }[] {
  if (!removed || !marks.includes('+')) return [];
  const gone = removed.split('\n');
  return [
    { put: text.lines[marks.indexOf('+')]!, took: gone[0]!, at: text.starts[marks.indexOf('+')]! },
    {
      put: text.lines[marks.lastIndexOf('+')]!,
      took: gone.at(-1)!,
      at: text.starts[marks.lastIndexOf('+')]!,
    },
  ].filter(({ put }) => isTelling(put));
}

/** An edit wrote a line of which it has only a part if making it on a line that the file had gives that line. */
function awardParts(change: FileChange, edits: LedgerEdit[], { traced, credits }: Attribution): void {
  const { before, after } = change;
  const isOpen = (line: number): boolean =>
    after.lines[line] !== '' && !traced.has(line) && !credits.has(line);
  if (!after.lines.some((_, line) => isOpen(line))) return;
  let known: string[] | undefined;
  for (const edit of edits) {
    for (const { put, took, at } of listEnds(edit)) {
      const places = findPlaces(after, put);
      // If the text was there already, or is there more often than the edit put it, someone has copied the change.
      if (!places.flat().some(isOpen) || (places.length > 1 && !edit.isRepeated)) continue;
      if (before.stream.includes(put) || isRedone(edit, change, [put])) continue;
      known ??= [...new Set([before, ...edits.map(({ text }) => text)].flatMap(({ lines }) => lines))];
      for (const made of known
        .filter((line) => line.includes(took))
        .map((line) => line.split(took).join(put))) {
        // A later edit may change another part of the same line.
        known.push(made);
        for (const lines of findPlaces(after, made)) {
          if (after.starts[lines.at(-1)! + 1]! - after.starts[lines[0]!]! !== made.length) continue;
          for (const line of lines.filter(isOpen)) credits.set(line, { edit, at });
        }
      }
    }
  }
}

export function attribute(change: FileChange): Attribution {
  const { after, before, paths, evidence } = change;
  const traced = traceLines(after, before);
  const credits = new Map<number, Credit>();
  const own = evidence.listEdits(...paths);
  award(change, collectCandidates(change, own, traced), credits);
  awardParts(change, own, { traced, credits });

  const open = after.lines.filter((_, line) => !traced.has(line) && !credits.has(line));
  const moved = findMovedEdits(change, open, own);
  if (moved.length > 0) {
    award(change, collectCandidates(change, moved, traced), credits);
    awardParts(change, [...moved, ...own], { traced, credits });
  }
  return { traced, credits };
}

/** The lines that a write took out in this commit, if that is the first to hold exactly what it wrote. */
function listCutNow(change: FileChange, edit: LedgerEdit): string[] {
  const cut = isWhole(edit, change.after) ? listCut(change, edit, change.before) : [];
  const isFirst = (): boolean =>
    change
      .readVersions('earlier')
      .every(({ authored, text }) => authored < (edit.time ?? Infinity) && !isWhole(edit, text));
  return cut.length > 0 && isFirst() ? cut : [];
}

/** Edits that took out what the commit took out. That is all the evidence there is for a commit that adds nothing. */
export function listRemovals(
  change: FileChange,
  writers: Set<LedgerEdit>,
): { edit: LedgerEdit; count: number }[] {
  const { paths, before, after, evidence } = change;
  const removals = evidence.listEdits(...paths).flatMap((edit) => {
    if (isWrite(edit) ? writers.has(edit) : edit.marks.includes('+')) return [];
    const removed = isWrite(edit) ? listCutNow(change, edit) : edit.removed.split('\n').filter(isTelling);
    const gone = removed.filter((line) => before.stream.includes(line) && !after.stream.includes(line));
    return gone.length * 2 > removed.length && !isRedone(edit, change, gone)
      ? { edit, count: gone.length }
      : [];
  });
  return removals.filter(
    ({ edit }) =>
      !removals.some(({ edit: other }) => supersedes(other, edit) && other.removed === edit.removed),
  );
}
