import { join, relative, resolve } from 'node:path';
import type { Environment } from './environment.js';
import { exists, readText, realPath, statFile } from './files.js';
import { Git, GitMissing } from './git.js';
import { LIMITS } from './limits.js';
import { isInside, listAncestors } from './path-rules.js';

/** Where a checkout and its repository are. */
export interface Repository {
  top: string;
  /** Holds this checkout's HEAD and index. */
  gitDir: string;
  /** The git folder that all checkouts share. */
  common: string;
  /** Undefined for a bare repository, and where git does not know its main checkout. */
  mainTop: string | undefined;
  /** Every checkout, the main one first. */
  checkouts: string[];
}

export function isRepository(folder: string): boolean {
  return exists(join(folder, '.git'));
}

export function findTopLevel(folder: string): string | undefined {
  return listAncestors(folder).find(isRepository);
}

/** Git keeps its note of a worktree that was deleted, and another repository may stand there now. */
function isWorktreeOf(common: string, folder: string): boolean {
  const dotGit = join(folder, '.git');
  if (!statFile(dotGit)?.isFile()) return !exists(folder);
  // As in "gitdir: /work/app/.git/worktrees/fix".
  const gitDir = readText(dotGit, LIMITS.config)!.slice('gitdir:'.length).trim();
  return isInside(realPath(resolve(folder, gitDir)), common);
}

function askGit(git: Git): Repository {
  const top = git.cwd;
  // The second line may be relative: ".git".
  const [gitDir = '', common = ''] = git
    .run(['rev-parse', '--absolute-git-dir', '--git-common-dir'])
    .split('\n', 2)
    .map((path) => realPath(resolve(top, path)));
  // The first is the git folder itself where that is bare, set apart or a submodule's.
  const [first = '', ...others] = (
    git.run(['worktree', 'list', '--porcelain']).match(/(?<=^worktree ).+/gm) ?? []
  ).map((path) => resolve(path));
  const findMain = (): string | undefined => {
    if (gitDir === common) return top;
    if (statFile(join(first, '.git'))?.isDirectory()) return first;
    const named = git.readConfig('core.worktree', '--file', join(common, 'config'));
    return named && resolve(common, named);
  };
  const mainTop = findMain();
  const linked = others.filter((folder) => isWorktreeOf(common, folder));
  return { top, gitDir, common, mainTop, checkouts: mainTop ? [mainTop, ...linked] : linked };
}

const asked = new WeakMap<Environment, Map<string, Repository>>();

/** The repository that holds a folder. Git is asked once, and not at all about a lone checkout with its `.git` folder. */
export function findRepository(env: Environment, folder: string): Repository | undefined {
  const top = findTopLevel(realPath(folder));
  if (!top) return undefined;
  const dotGit = realPath(join(top, '.git'));
  if (statFile(dotGit)?.isDirectory() && !exists(join(dotGit, 'worktrees'))) {
    return { top, gitDir: dotGit, common: dotGit, mainTop: top, checkouts: [top] };
  }
  const known = asked.get(env) ?? new Map<string, Repository>();
  if (!known.has(top)) asked.set(env, known.set(top, askGit(new Git(env, top))));
  return known.get(top);
}

/** For a folder in a linked worktree: that worktree, the main checkout, and the same folder there. */
export function findMainCheckout(
  env: Environment,
  folder: string,
): { top: string; mainTop: string; twin: string } | undefined {
  const { top = '', mainTop } = { ...findRepository(env, folder) };
  if (!mainTop || mainTop === top) return undefined;
  return { top, mainTop, twin: join(mainTop, relative(top, realPath(folder))) };
}

/** What git keeps in its folder during each operation. `REBASE_HEAD` is no sign, since it can outlive a rebase. */
const OPERATION_FILES = {
  'rebase-apply/applying': 'am',
  'rebase-apply': 'rebase',
  'rebase-merge': 'rebase',
  MERGE_HEAD: 'merge',
  BISECT_LOG: 'bisect',
};

/** What git is in the middle of, in the checkout that holds a folder. */
export function findOperation(env: Environment, folder: string): string | undefined {
  const repository = findRepository(env, folder);
  if (!repository) return undefined;
  const byFile = Object.entries(OPERATION_FILES).find(([name]) => exists(join(repository.gitDir, name)));
  if (byFile) return byFile[1];
  // These two are refs, which a reftable keeps in no file of their own.
  const [picking, reverting] = new Git(env, repository.top).findObjects(['CHERRY_PICK_HEAD', 'REVERT_HEAD']);
  return picking ? 'cherry-pick' : reverting && 'revert';
}

/** Whether git is in the middle of something there, or has no branch checked out. */
export function isBetweenBranches(env: Environment, folder: string): boolean {
  const top = findRepository(env, folder)?.top;
  try {
    return (
      top !== undefined &&
      (new Git(env, top).ask(['symbolic-ref', '-q', 'HEAD']) === undefined ||
        findOperation(env, top) !== undefined)
    );
  } catch (error) {
    if (error instanceof GitMissing) return false;
    throw error;
  }
}
