import { relative } from 'node:path';
import { Archive } from './archive.js';
import { ArchiveFolder } from './archive-folder.js';
import type { Environment } from './environment.js';
import { CamError } from './errors.js';
import { Git } from './git.js';
import { digest } from './hash.js';
import type { Output } from './output.js';
import { isInside, relativePath } from './path-rules.js';
import type { Project } from './project.js';
import { refuseSparseArchive } from './project-site.js';
import type { RegisteredChat, Registry } from './registry.js';
import { inReadingOrder, type Listed } from './registry-listing.js';
import { filterChats, findChat, meansLast, type Filters } from './registry-select.js';
import { oneLine, printable } from './text.js';
import type { Cache } from './user-cache.js';
import { readWorkstationId } from './user-state.js';

/** What every command is handed. */
export interface Session {
  env: Environment;
  out: Output;
  project: Project;
  /** No person asked for this change, so it makes no choice and leaves the format as it is. */
  isUnattended?: boolean;
}

/** A shallow or single-branch clone has not fetched the chats branch, so it cannot know of it. */
export const HOW_TO_GET_ONE =
  'Run cam export to make one. If your team has one, pull it, or fetch its chats branch with cam sync --no-push.';

export function openArchive(session: Session, cache?: Cache): Archive {
  if (session.project.home === 'work-tree') refuseSparseArchive(session);
  try {
    return new Archive(new ArchiveFolder(session.project.archiveDir), cache);
  } catch (error) {
    if (session.project.home !== 'branch' || !(error instanceof CamError) || error.kind !== 'damaged') {
      throw error;
    }
    // No checkout has the clone's copy, so git cannot restore it.
    throw new CamError('damaged', error.message, 'To restore it, run: cam sync');
  }
}

/** For commands that have nothing to do without an archive. */
export function requireArchive(session: Session): Archive {
  const archive = openArchive(session);
  if (archive.exists) return archive;
  session.out.problems(archive.problems);
  throw new CamError('not-found', `There is no archive in ${session.project.archiveDir}.`, HOW_TO_GET_ONE);
}

export function requireRepositoryToSync({ project: { repository, root } }: Session): void {
  if (repository) return;
  throw new CamError('not-found', `${root} is not in a git repository, so there is nothing to sync with.`);
}

/** A path as the user would type it here: relative within the project, and absolute outside it. */
export function shownPath({ env, project }: Session, path: string): string {
  const base = isInside(env.cwd, project.scope.realRoot)
    ? relative(project.scope.realRoot, env.cwd)
    : undefined;
  if (base === undefined || !isInside(path, project.root)) return path;
  return relativePath(`/${base}`, `/${relative(project.root, path)}`) || '.';
}

export interface PeopleFilters extends Filters {
  mine?: boolean;
}

const LONGEST_NAME = 60;

/** All that the archive knows of a person: a short hash of git's `user.email`, and `user.name`. An export needs no git. */
export function identifyPerson({ env, out, project }: Session): { person?: string; name?: string } {
  const ask = (): string | undefined =>
    new Git(env, project.root).ask(['config', '-z', '--get-regexp', '^user\\.(email|name)$']);
  const items = (out.tryQuietly('', ask) ?? '').split('\0');
  const [email, name] = ['user.email\n', 'user.name\n'].map((key) =>
    items
      .findLast((item) => item.startsWith(key))
      ?.slice(key.length)
      .trim(),
  );
  return {
    person: email ? `p${digest(email.toLowerCase()).slice(0, 8)}` : undefined,
    name: name ? oneLine(printable(name), LONGEST_NAME) : undefined,
  };
}

/** The config's id, else the user account's. `keep` saves one that has to be made. */
export function identifyWorkstation({ env, project }: Session, keep = false): string {
  return project.config.workstation.id ?? readWorkstationId(env, keep);
}

/** The ids of this person's workstations. */
function listOwnWorkstations(session: Session, registry: Registry): Set<string | undefined> {
  const { person } = identifyPerson(session);
  return new Set([
    identifyWorkstation(session),
    ...registry.all('workstation').flatMap((other) => (person && other.person === person ? other.id : [])),
  ]);
}

export function isOwnWorkstation(session: Session, registry: Registry, id: string): boolean {
  return listOwnWorkstations(session, registry).has(id);
}

/** Whether this person started a chat, or wrote it last, on any of their workstations. */
export function createMineTest(session: Session, { registry }: Archive): (chat: RegisteredChat) => boolean {
  const own = listOwnWorkstations(session, registry);
  return ({ workstationId, writer }) => own.has(workstationId) || own.has(writer);
}

export function listFiltered(session: Session, archive: Archive, filters: PeopleFilters): Listed[] {
  const chats = filterChats(archive.list(), filters, session.env.now());
  return filters.mine ? chats.filter(createMineTest(session, archive)) : chats;
}

/** The chat that a person names. `last` is their own latest one. */
export function findArchived(session: Session, archive: Archive, name: string): RegisteredChat {
  if (!meansLast(archive.chats, name)) return findChat(archive.chats, name);
  const [latest] = inReadingOrder(
    listFiltered(session, archive, { mine: true }).filter(({ parent }) => !parent),
  );
  if (latest) return findChat(archive.chats, latest.id);
  throw new CamError(
    'not-found',
    '"last" is your latest chat, and the archive has none of yours. cam list shows the others.',
  );
}
