import { dirname, join, resolve } from 'node:path';
import { exists, listFolder, readText, statOf } from './files.js';
import { LIMITS } from './limits.js';
import { ancestorsOf } from './path-rules.js';

// Read from the files, since starting git would cost more than an export with nothing new.

export function isRepository(folder: string): boolean {
  return exists(join(folder, '.git'));
}

export function topLevelOf(folder: string): string | undefined {
  return ancestorsOf(folder).find(isRepository);
}

function pointerIn(file: string): string | undefined {
  const target = readText(file, LIMITS.config)
    ?.replace(/^gitdir:/, '')
    .trim();
  return target ? resolve(dirname(file), target) : undefined;
}

/** Every checkout of the repository at `root`, the main one first. */
export function worktreesOf(root: string): string[] {
  const dotGit = join(root, '.git');
  const gitDir = statOf(dotGit)?.isFile() ? pointerIn(dotGit) : dotGit;
  if (!gitDir) return [];
  const common = pointerIn(join(gitDir, 'commondir')) ?? gitDir;
  const linked = listFolder(join(common, 'worktrees')).flatMap(
    ({ name }) => pointerIn(join(common, 'worktrees', name, 'gitdir')) ?? [],
  );
  return [common, ...linked].filter((path) => /[\\/]\.git$/.test(path)).map((path) => dirname(path));
}
