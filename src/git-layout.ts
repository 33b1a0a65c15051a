import { dirname, join, resolve } from 'node:path';
import { exists, listFolder, readBytes, readText, realPath, statFile } from './files.js';
import { LIMITS } from './limits.js';
import { listAncestors } from './path-rules.js';

// Read from the files, since starting git would cost more than an export with nothing new.

export function isRepository(folder: string): boolean {
  return exists(join(folder, '.git'));
}

export function findTopLevel(folder: string): string | undefined {
  return listAncestors(folder).find(isRepository);
}

function readPointer(file: string): string | undefined {
  const target = readText(file, LIMITS.config)
    ?.replace(/^gitdir:/, '')
    .trim();
  return target ? resolve(dirname(file), target) : undefined;
}

/** The folder with the HEAD and the index of the checkout that holds a folder. */
function findGitDir(folder: string): string | undefined {
  const top = findTopLevel(folder);
  const dotGit = top && join(top, '.git');
  return dotGit && statFile(dotGit)?.isFile() ? readPointer(dotGit) : dotGit;
}

/** What git keeps while each operation is under way. `REBASE_HEAD` is no sign, since it can outlive a rebase. */
const OPERATIONS = {
  'rebase-apply/applying': 'am',
  'rebase-apply': 'rebase',
  'rebase-merge': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
} as const;

/** What git is in the middle of, in the checkout that holds a folder. */
export function findOperation(folder: string): (typeof OPERATIONS)[keyof typeof OPERATIONS] | undefined {
  const gitDir = findGitDir(folder);
  return gitDir ? Object.entries(OPERATIONS).find(([name]) => exists(join(gitDir, name)))?.[1] : undefined;
}

/** Whether git is in the middle of something there, or has no branch checked out. */
export function isBetweenBranches(folder: string): boolean {
  const gitDir = findGitDir(folder);
  const head = gitDir && readText(join(gitDir, 'HEAD'), LIMITS.config);
  return findOperation(folder) !== undefined || /^[\da-f]{40}/.test(head ?? '');
}

/** The git folder that all checkouts of a repository share. */
export function findCommonDir(folder: string): string | undefined {
  const gitDir = findGitDir(folder);
  return gitDir && realPath(readPointer(join(gitDir, 'commondir')) ?? gitDir);
}

/** False only if the repository surely has no such ref. */
export function mayHaveRef(common: string, ref: string): boolean {
  return (
    [ref, 'reftable'].some((name) => exists(join(common, name))) ||
    Boolean(readBytes(join(common, 'packed-refs'))?.includes(ref))
  );
}

/** Every checkout of the repository at `root`, the main one first if git tells where that is. */
export function listWorktrees(root: string): string[] {
  const common = findCommonDir(root);
  if (!common) return [];
  // A submodule's git folder names its checkout in its config.
  const named = /^\s*worktree = "?(.+?)"?\s*$/m.exec(
    readText(join(common, 'config'), LIMITS.config) ?? '',
  )?.[1];
  const isMain = realPath(findGitDir(root)!) === common;
  const main = isMain
    ? findTopLevel(root)
    : named
      ? resolve(common, named)
      : /[\\/]\.git$/.test(common) && dirname(common);
  const linked = listFolder(join(common, 'worktrees'))
    .flatMap(({ name }) => readPointer(join(common, 'worktrees', name, 'gitdir')) ?? [])
    .map((dotGit) => dirname(dotGit))
    // Git keeps its note of a worktree that was deleted, and something else may stand there now.
    .filter((folder) => !exists(folder) || (isRepository(folder) && findCommonDir(folder) === common));
  return main ? [main, ...linked] : linked;
}
