import { blameFiles, readOrigins, toSingleOrigin, type FileToBlame } from './blame-file.js';
import { hasGeneratedMark, isGenerated, listMarkedGenerated } from './blame-generated.js';
import { squashFile, toLiveFile, type History, type LiveFile } from './blame-history.js';
import type { LedgerEdit } from './blame-ledger.js';
import { isTelling, splitSource, squash, traceLines, type Text } from './blame-text.js';
import type { Commit } from './git-history.js';
import { LIMITS } from './limits.js';
import { addToList } from './maps.js';
import { isSecretFile } from './redact-files.js';
import { findComments } from './review-code.js';
import { checkFileCount, type Range, type RangeFile } from './review-range.js';
import { printable } from './text.js';

// A range's final diff, with the edit that wrote each added line.

export interface AddedLine {
  /** From 1. */
  number: number;
  text: string;
  isComment: boolean;
  edit?: LedgerEdit;
  commit?: string;
}

export interface FileDiff {
  /** Relative to the project. */
  path: string;
  isNew: boolean;
  isDeleted: boolean;
  source: string[];
  before: Text;
  after: Text;
  /** Without the lines that are blank, or that only moved or were reformatted. */
  added: AddedLine[];
  /** The squashed lines that are gone. */
  removed: Set<string>;
  /** The same lines as they were written. */
  removedSource: string[];
}

/** Lines count as moved between files where two telling ones went together. */
function dropMoved(diff: FileDiff, goneFrom: Map<string, FileDiff[]>): AddedLine[] {
  const telling = diff.added.filter(({ number }) => isTelling(diff.after.lines[number - 1]!));
  const isGoneElsewhere = (line: AddedLine | undefined): boolean =>
    line !== undefined &&
    (goneFrom.get(diff.after.lines[line.number - 1]!)?.some((other) => other !== diff) ?? false);
  const moved = new Set(
    telling.filter(
      (line, index) =>
        isGoneElsewhere(line) && (isGoneElsewhere(telling[index - 1]) || isGoneElsewhere(telling[index + 1])),
    ),
  );
  let isInMove = false;
  return diff.added.filter((line) => {
    if (isTelling(diff.after.lines[line.number - 1]!)) isInMove = moved.has(line);
    return !isInMove;
  });
}

/** Leaves out what is outside the project, the archive, and what tools write. */
function selectFiles(history: History, range: Range, changed: RangeFile[]): RangeFile[] {
  const files = changed.filter(
    ({ path, isUntracked }) =>
      !history.toProjectPath(path).startsWith('../') &&
      !isGenerated(history.toProjectPath(path)) &&
      history.isSource(path) &&
      // Most untracked files are nobody's work.
      (!isUntracked || history.wasEditedByChat(path)),
  );
  checkFileCount(range, files.length);
  const marked = listMarkedGenerated(
    history.git,
    files.map(({ path }) => path),
  );
  return files.filter(({ path }) => !marked.has(path));
}

/** Each file's text at both ends of the range. Undefined for a version that is binary or too large. */
function readEnds(history: History, files: RangeFile[]): { file: RangeFile; old?: string; text?: string }[] {
  const ids = files.flatMap(({ before, after }) => [before, after]).filter((id) => id !== undefined);
  const blobs = history.git.readSmallBlobs(ids, LIMITS.sourceFile);
  const read = (id: string): string | undefined => blobs.get(id)?.toString();
  return files.map((file) => {
    const { path, before, after, isDeleted } = file;
    const text = isDeleted ? '' : after ? read(after) : history.readWorkTree(path);
    return { file, old: before ? read(before) : '', text: text?.includes('\0') ? undefined : text };
  });
}

function compareEnds(path: string, file: RangeFile, old: string, text: string, after: Text): FileDiff {
  const [source, before] = [splitSource(text), squashFile(old)];
  const traced = traceLines(after, before);
  const kept = new Set(traced.values());
  const removedSource = splitSource(old).filter((_, at) => before.lines[at] && !kept.has(at));
  const comments = findComments(source);
  return {
    path,
    isNew: !file.before,
    isDeleted: file.isDeleted,
    source,
    before,
    after,
    added: source.flatMap((line, at) =>
      after.lines[at] && !traced.has(at)
        ? { number: at + 1, text: line, isComment: comments.has(at + 1) }
        : [],
    ),
    removed: new Set(removedSource.map(squash)),
    removedSource,
  };
}

/** For each path that a range changes: the commit that made the file from nothing, unless another changed it too. */
type Creations = Map<string, { commit: Commit; blob?: string } | undefined>;

/** Such a file needs no `git blame`. A commit that deletes or renames a file is left to git, which may see a rename there. */
function findCreations(commits: Commit[]): Creations {
  const creations: Creations = new Map();
  for (const commit of commits) {
    const keepsFiles = commit.files.every(({ path, oldPath, after }) => after && path === oldPath);
    for (const { path, before, after } of commit.files) {
      creations.set(
        path,
        keepsFiles && !before && !creations.has(path) ? { commit, blob: after } : undefined,
      );
    }
  }
  return creations;
}

interface ComparedFile {
  file: RangeFile;
  latest: LiveFile;
  diff: FileDiff;
}

/** Bounds the memory that tracing takes. */
const FILES_BLAMED_AT_ONCE = 200;

/** Gives each added line its commit and its edit. */
function blameAdded(history: History, range: Range, creations: Creations, compared: ComparedFile[]): void {
  const files = compared.map(({ file: { path, after, isUntracked }, latest, diff }): FileToBlame => {
    const lines = diff.added.map(({ number }) => number - 1);
    const creation = creations.get(path);
    // A filter may give a file of the work tree other lines than git sees, so only a blob's are named to git.
    const origins =
      isUntracked || (creation && creation.blob === after)
        ? toSingleOrigin(path, latest, isUntracked ? undefined : creation?.commit)
        : readOrigins(
            history,
            path,
            range.hasWorkTree ? undefined : range.head,
            latest.stamp(),
            after ? lines : undefined,
          );
    return { path, latest, origins, lines };
  });
  for (const [index, blamed] of blameFiles(history, files).entries()) {
    for (const line of compared[index]!.diff.added) {
      const { credit, commit } = blamed[line.number - 1]!;
      [line.edit, line.commit] = [credit?.edit, commit?.hash];
    }
  }
}

/** `skipped` are the files that cannot be read as lines. */
export function readDiff(
  history: History,
  range: Range,
  commits: Commit[],
  changed: RangeFile[],
): { files: FileDiff[]; skipped: string[] } {
  const [compared, skipped]: [ComparedFile[], string[]] = [[], []];
  for (const { file, old, text } of readEnds(history, selectFiles(history, range, changed))) {
    const path = history.toProjectPath(file.path);
    if (old === undefined || text === undefined) skipped.push(path);
    else if (!hasGeneratedMark(text)) {
      const latest = toLiveFile(() => text);
      compared.push({ file, latest, diff: compareEnds(path, file, old, text, latest.text()) });
    }
  }
  const files = compared.map(({ diff }) => diff);
  const goneFrom = new Map<string, FileDiff[]>();
  for (const diff of files) {
    for (const line of diff.removed) addToList(goneFrom, line, diff);
  }
  for (const diff of files) diff.added = dropMoved(diff, goneFrom);
  const [creations, grown] = [findCreations(commits), compared.filter(({ diff }) => diff.added.length > 0)];
  for (let start = 0; start < grown.length; start += FILES_BLAMED_AT_ONCE) {
    blameAdded(history, range, creations, grown.slice(start, start + FILES_BLAMED_AT_ONCE));
  }
  return { files, skipped };
}

export interface ReviewHunk {
  file: string;
  from: number;
  to: number;
  lines: string[];
}

const LINES_KEPT = 200;

/** Joins lines that only blank ones part. A long hunk keeps only its start. */
export function toHunks({ path, source, after }: FileDiff, lines: AddedLine[]): ReviewHunk[] {
  const spans: [number, number][] = [];
  for (const { number } of lines) {
    const last = spans.at(-1);
    if (last && after.starts[last[1]] === after.starts[number - 1]) last[1] = number;
    else spans.push([number, number]);
  }
  return spans.map(([from, to]) => ({
    file: path,
    from,
    to,
    lines: isSecretFile(path)
      ? []
      : source.slice(from - 1, Math.min(to, from - 1 + LINES_KEPT)).map(printable),
  }));
}
