import { dirname, join, resolve } from 'node:path';
import { exists, listFolder, readText, statFile } from './files.js';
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

/** Every checkout of the repository at `root`, the main one first. */
export function listWorktrees(root: string): string[] {
  const dotGit = join(root, '.git');
  const gitDir = statFile(dotGit)?.isFile() ? readPointer(dotGit) : dotGit;
  if (!gitDir) return [];
  const common = readPointer(join(gitDir, 'commondir')) ?? gitDir;
  const linked = listFolder(join(common, 'worktrees')).flatMap(
    ({ name }) => readPointer(join(common, 'worktrees', name, 'gitdir')) ?? [],
  );
  return [common, ...linked].filter((path) => /[\\/]\.git$/.test(path)).map((path) => dirname(path));
}
