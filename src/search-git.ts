import { join } from 'node:path';
import type { Archive } from './archive.js';
import { loadLedger } from './blame-ledger.js';
import { COMMIT_HASH, readLog } from './blame-log.js';
import { Git } from './git.js';
import { isMerge, listFormerPaths, resolveCommit } from './git-history.js';
import { findTopLevel } from './git-repository.js';
import { relativePath } from './path-rules.js';
import { isOutsideProject } from './review-code.js';
import type { PinnedHit } from './search-archive.js';
import type { Session } from './session.js';

// What git's history adds to a search.

/** A merge stands for the commits that it brought in, up to this many. */
const MOST_MERGED = 100;

/** The name that HEAD has for a file that `git mv` has renamed since. */
function findCommittedName(git: Git, path: string): string {
  const items = git.list(['diff', '--cached', '-z', '-M', '--name-status', '--diff-filter=R']);
  const at = items.findIndex((item, index) => index % 3 === 2 && item === path);
  return at < 0 ? path : items[at - 1]!;
}

/** The names that a file of the project has had. The project may be a folder of its repository. */
export function listFormerNames({ env, project }: Session, file: string): string[] {
  const { realRoot } = project.scope;
  const top = project.repository && !isOutsideProject(file) && findTopLevel(realRoot);
  if (!top) return [];
  const git = new Git(env, top);
  const respell = (path: string, from: string, to: string): string => relativePath(to, join(from, path));
  const committed = findCommittedName(git, respell(file, realRoot, top) || '.');
  return [committed, ...listFormerPaths(git, committed)].map((path) => respell(path, top, realRoot));
}

/** The chats behind each commit that a query names, even one that a rebase has since replaced. */
export function findCommitChats(session: Session, archive: Archive, query: string): PinnedHit[] {
  const { env, project } = session;
  const hashes = query
    .toLowerCase()
    .split(/[^\p{L}\d_-]+/u)
    .filter((word) => COMMIT_HASH.test(word));
  const git = new Git(env, project.scope.realRoot);
  return hashes.flatMap((hash) => {
    if (project.repository && resolveCommit(git, hash)) {
      const revision = isMerge(git, hash) ? `${hash}^..${hash}` : hash;
      const { entries } = readLog(session, archive, { revisions: [revision], limit: MOST_MERGED });
      return entries.flatMap(({ commit, subject, chats }) =>
        chats.map(({ id, turns: [turn = 1] }) => ({
          id,
          turn,
          snippet: `Commit ${commit!.slice(0, 7)}: ${subject}`,
        })),
      );
    }
    return loadLedger(session, archive)
      .commits.filter((run) => run.hashes.some((made) => made.startsWith(hash) || hash.startsWith(made)))
      .map(({ chat, turn, isDropped }) => ({
        id: chat.id,
        ...(isDropped ? { turn: null, droppedTurn: turn } : { turn }),
        snippet: `Made commit ${hash.slice(0, 7)}`,
      }));
  });
}
