import { basename, dirname, join, relative } from 'node:path';
import * as v from 'valibot';
import { locateClone, type Clone } from './clone.js';
import type { Environment } from './environment.js';
import { canonicalPath, listFolder, removeFolder } from './files.js';
import { digest } from './hash.js';
import { readState, writeState } from './user-state.js';

// The clone's files beside its state: the journal, the caches, and the notes of runs that nobody watched.

/** The same after the clone has moved. */
function nameArchive({ dir }: Clone, archiveDir: string): string {
  return digest(relative(dir, canonicalPath(archiveDir))).slice(0, 16);
}

export function locateJournal(clone: Clone, archiveDir: string): string {
  return join(clone.dir, `journal-${nameArchive(clone, archiveDir)}.json`);
}

/** Every cache that can hold a chat's words is below this folder. */
function locateArchiveCaches({ cacheDir }: Clone): string {
  return join(cacheDir, 'archives');
}

export function locateArchiveCache(clone: Clone, archiveDir: string): string {
  return join(locateArchiveCaches(clone), nameArchive(clone, archiveDir));
}

/**
 * For when text has left an archive. The export's cache is left to its owner, and so is the search index of
 * each chat that lost nothing, since building that again would take longer than any command.
 */
export function dropCachedText(clone: Clone, exportCache: string, mayHoldIt: (id: string) => boolean): void {
  const own = dirname(exportCache);
  const search = join(own, 'search');
  const below = (folder: string): string[] => listFolder(folder).map(({ name }) => join(folder, name));
  const kept = [own, exportCache, search];
  for (const path of [...below(locateArchiveCaches(clone)), ...below(own)]) {
    if (!kept.includes(path)) removeFolder(path);
  }
  for (const path of below(search)) if (mayHoldIt(basename(path).split('@')[0]!)) removeFolder(path);
}

/** Only a run that failed or had to wait has a message. */
const RunSchema = v.object({ time: v.string(), message: v.optional(v.string()) });
export type LoggedRun = v.InferOutput<typeof RunSchema>;
type Runner = 'hook' | 'sync';

// Found without the config or the state, since one that cannot be read is among the failures to keep.
function locateLog(env: Environment, root: string, runner: Runner): string {
  return join(locateClone(env, root).cacheDir, `last-${runner}.json`);
}

export function logRun(env: Environment, root: string, runner: Runner, message?: string): void {
  writeState(locateLog(env, root, runner), { time: new Date(env.now()).toISOString(), message });
}

export function readLastRun(env: Environment, root: string, runner: Runner): LoggedRun | undefined {
  return readState(locateLog(env, root, runner), RunSchema);
}
