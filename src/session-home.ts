import type { Archive } from './archive.js';
import { findUnpublished, readBackground } from './branch-state.js';
import type { Home } from './project-home.js';
import { plural } from './text.js';

export interface HomeReport {
  home: Home['home'];
  /** The ids of the chats that the next sync would send. Null in the work tree, where git knows. */
  unpublished: string[] | null;
  /** Why the sync in the background is waiting for one in the foreground. */
  waiting: string | null;
  lines: string[];
}

/** Which home is in use, and what is not yet published. */
export function reportHome({ home, cloneDir, isBranchWaiting }: Home, archive: Archive): HomeReport {
  const waiting = readBackground(cloneDir).waiting ?? null;
  const lines = waiting ? [`The sync in the background waits for you to run cam sync. ${waiting}`] : [];
  if (home === 'work-tree') {
    if (isBranchWaiting) lines.push('origin has a chats branch. To move to it, run cam sync.');
    return { home, unpublished: null, waiting, lines };
  }
  const { chats, isAnything } = findUnpublished(cloneDir!, archive);
  if (isAnything) {
    lines.unshift(
      `Not yet published: ${chats.length > 0 ? plural(chats.length, 'chat') : 'labels or forgotten chats'}. Run cam sync.`,
    );
  }
  return { home, unpublished: chats.map(({ id }) => id), waiting, lines };
}
