import { CamError, UsageError } from './errors.js';
import type { Git } from './git.js';
import { findDefaultBranch, shortenBranch } from './git-branches.js';
import {
  checkRevision,
  hasCommits,
  listCommits,
  listDifferences,
  listSubjects,
  readTip,
  resolveCommit,
  type ChangedFile,
  type Commit,
} from './git-history.js';
import { printable } from './text.js';

// What a review is about: two ends, the commits between them, and the files that differ.

const MOST_COMMITS = 500;
const MOST_FILES = 2000;

export interface Range {
  /** As people would say it, such as `main..limit`. */
  name: string;
  /** Only where one commit was asked for. */
  subject?: string;
  /** Undefined before a repository's first commit. */
  base?: string;
  head: string;
  /** The range ends at the checked-out branch, so its uncommitted work belongs to it. */
  hasWorkTree: boolean;
}

/** A file that differs between the two ends. `after` is undefined where the work tree has it, or it is deleted. */
export interface RangeFile extends ChangedFile {
  isDeleted: boolean;
  isUntracked?: true;
}

/** With several starts, the latest fork from any of them. */
function findFork(git: Git, starts: string[], to: string): string {
  const base = git.ask(['merge-base', '--end-of-options', to, ...starts])?.trim();
  if (base) return base;
  throw new CamError(
    'not-found',
    `${shortenBranch(starts[0]!)} and ${to} have no commit in common.`,
    readTip(git).isShallow ? 'This clone is shallow. Run: git fetch --unshallow' : undefined,
  );
}

function requireDefaultBranch(git: Git): string {
  const branch = findDefaultBranch(git);
  if (branch) return branch;
  throw new UsageError(
    'CAM finds no default branch here to compare with.',
    'Give a range, as in: cam review develop..HEAD',
  );
}

/** A range, a branch since it left the default branch, or one commit. With none, the checked-out branch. */
export function resolveRange(git: Git, typed: string | undefined): Range {
  if (!hasCommits(git)) {
    throw new CamError(
      'not-found',
      'This repository has no commit yet, so there is nothing to compare with.',
    );
  }
  if (typed !== undefined) checkRevision(git, typed);
  const nameFully = (revision: string): string =>
    git.run(['rev-parse', '--verify', '--symbolic-full-name', '--end-of-options', revision]).trim();
  const current = nameFully('HEAD');

  const [, left, right] = /^(.*?)\.{2,3}(.*)$/.exec(typed ?? '') ?? [];
  const end = (left === undefined ? typed : right) || 'HEAD';
  const head = resolveCommit(git, end);
  if (!head) throw new UsageError(`"${typed}" is neither a commit nor a range such as main..HEAD.`);
  const ref = end === 'HEAD' ? current : nameFully(end);
  if (
    typed !== undefined &&
    left === undefined &&
    (end === 'HEAD' || !/^refs\/(?:heads|remotes)\//.test(ref))
  ) {
    const base = resolveCommit(git, `${head}^`);
    if (!base && readTip(git).isShallow) {
      throw new CamError(
        'not-found',
        `This clone is shallow, and lacks the commit before ${end}.`,
        'Run: git fetch --unshallow',
      );
    }
    const subject = printable(listSubjects(git, head, 1)[0]!.subject);
    return { name: head.slice(0, 7), subject, base, head, hasWorkTree: false };
  }
  const start = left === undefined ? requireDefaultBranch(git) : left || 'HEAD';
  // The default branch may have commits here that are not pushed yet. They are not another branch's work.
  const local = `refs/heads/${shortenBranch(start)}`;
  const starts = left === undefined && local !== ref && resolveCommit(git, local) ? [start, local] : [start];
  return {
    name: `${shortenBranch(start)}..${shortenBranch(ref || end)}`,
    base: findFork(git, starts, end),
    head,
    hasWorkTree: ref === current,
  };
}

export function listRangeCommits(git: Git, { base, head, name }: Range): Commit[] {
  const revisions = base ? [`${base}..${head}`] : [head];
  const count = Number(git.run(['rev-list', '--count', ...revisions]));
  if (count <= MOST_COMMITS) return listCommits(git, revisions);
  throw new CamError(
    'too-large',
    `${name} has ${count} commits, and a review takes at most ${MOST_COMMITS}.`,
    'Give a shorter range, or use cam log.',
  );
}

export function listRangeFiles(git: Git, { base, head, hasWorkTree }: Range): RangeFile[] {
  const start = base ?? git.run(['hash-object', '-t', 'tree', '--stdin'], { input: '' }).trim();
  const files = listDifferences(git, start, hasWorkTree ? undefined : head)
    .filter(({ before, after }) => before ?? after)
    .map((file): RangeFile => ({
      ...file,
      after: /^0+$/.test(file.after ?? '') ? undefined : file.after,
      isDeleted: !file.after,
    }));
  const untracked = hasWorkTree ? git.list(['ls-files', '-z', '--others', '--exclude-standard']) : [];
  return [
    ...files,
    ...untracked.map((path): RangeFile => ({ path, oldPath: path, isDeleted: false, isUntracked: true })),
  ];
}

/** The files that differ from the range's last commit, staged or not. */
export function listUncommitted(git: Git, { head, hasWorkTree }: Range, files: RangeFile[]): string[] {
  const untracked = files.filter(({ isUntracked }) => isUntracked);
  return hasWorkTree ? [...listDifferences(git, head), ...untracked].map(({ path }) => path) : [];
}

export function checkFileCount({ name }: Range, count: number): void {
  if (count <= MOST_FILES) return;
  throw new CamError(
    'too-large',
    `${name} changes ${count} files, and a review takes at most ${MOST_FILES}.`,
    'Give a shorter range.',
  );
}
