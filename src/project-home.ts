import { join, relative } from 'node:path';
import { REGISTRY } from './archive-folder.js';
import { DEFAULT_REF, readBackground, readBranchState } from './branch-state.js';
import type { Environment } from './environment.js';
import { attempt } from './errors.js';
import { exists } from './files.js';
import { Git } from './git.js';
import { findRepository } from './git-repository.js';
import { isInside } from './path-rules.js';

/** Which of its two homes the archive is in. See docs/chats-branch.md. */
export interface Home {
  home: 'work-tree' | 'branch';
  /** Where the config puts the archive, or where it goes by default. */
  workTreeDir: string;
  /** CAM's folder inside the git folder, which all worktrees share. Undefined outside a repository. */
  cloneDir: string | undefined;
  /** Whether git has fetched a chats branch that this clone has not moved to. */
  isBranchWaiting: boolean;
}

/** The folder that is synced. One that the config puts outside the project stays where it is. */
export function locateCopy(
  root: string,
  { workTreeDir, cloneDir }: Pick<Home, 'workTreeDir' | 'cloneDir'>,
): string {
  return cloneDir && isInside(workTreeDir, root) ? join(cloneDir, 'archive') : workTreeDir;
}

/** Only a sync moves the home away from an archive that exists. A fetch never does. */
export function chooseHome(env: Environment, root: string, workTreeDir: string): Home {
  const common = findRepository(env, root)?.common;
  const places = { workTreeDir, cloneDir: common && join(common, 'cam') };
  const { synced } = readBranchState(places.cloneDir);
  if (synced?.folder === locateCopy(root, places)) {
    return { ...places, home: 'branch', isBranchWaiting: false };
  }

  const inWorkTree = (isBranchWaiting: boolean): Home => ({ ...places, home: 'work-tree', isBranchWaiting });
  const isChosen = readBackground(places.cloneDir).isOn;
  if (!common) return inWorkTree(false);
  const isInProject = isInside(workTreeDir, root);
  const tracked = `HEAD:./${relative(root, join(workTreeDir, REGISTRY)).replaceAll('\\', '/')}`;
  const names = [`${DEFAULT_REF}:${REGISTRY}`, ...(isInProject ? [tracked] : [])];
  // An export needs no git, and `doctor` reports one that fails.
  const [onBranch, inHead] = attempt(root, [], () => new Git(env, root).findObjects(names)) ?? [];
  const hasArchive =
    inHead !== undefined || [REGISTRY, 'raw'].some((name) => exists(join(workTreeDir, name)));
  if (!isInProject || hasArchive || !(isChosen || onBranch)) return inWorkTree(onBranch !== undefined);
  return { ...places, home: 'branch', isBranchWaiting: false };
}
