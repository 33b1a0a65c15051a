import { join } from 'node:path';
import * as v from 'valibot';
import { readBranchState } from './branch-state.js';
import { withArchiveLock } from './change-archive.js';
import { CamError } from './errors.js';
import { realPath } from './files.js';
import { Git, nameRepository } from './git.js';
import { digest } from './hash.js';
import { isInside } from './path-rules.js';
import { refuseSiteArchive } from './project-site.js';
import type { Session } from './session.js';
import { userFolders } from './user-folders.js';
import { loadMemory, saveMemory, type Memory } from './user-memory.js';
import { readState, writeState } from './user-state.js';

// What must hold before any chat is written anywhere.

export interface PrivacyFlags {
  /** Not `--yes`, which a script may pass on every run. */
  acceptSettings?: boolean;
}

/** The place that keeps the chats from the project's own readers, if there is one. `remote` is a sync's. */
function describePrivacy({ project }: Session, remote: string | undefined): Memory['privacy'] {
  const { workTreeDir, root, config, configFile } = project;
  return {
    place: remote ?? (isInside(workTreeDir, root) ? undefined : workTreeDir),
    patterns: config.export.redact.patterns.map((pattern) => digest(String(pattern)).slice(0, 8)),
    config: configFile,
  };
}

function findLapse(before: Memory['privacy'], now: Memory['privacy']): string | undefined {
  if (before.place && !now.place) {
    return `This project's chats used to go to ${before.place}, and would now go to its own repository.`;
  }
  const isGone = before.patterns.some((pattern) => !now.patterns.includes(pattern));
  // One pattern edited in the same file is the user's own doing.
  if (!isGone || (now.patterns.length > 0 && before.config === now.config)) return undefined;
  return `${before.config} used to give redaction patterns that are no longer in force.`;
}

const OwnerSchema = v.object({ folder: v.string(), origin: v.optional(v.string()) });

/**
 * The private places that the chats go to, each with the file that names its owner. That file is the same
 * for each way to write a place: through a link, by SSH or HTTPS, with or without `.git`.
 */
function listPlaces(
  { env, project }: Session,
  remote: string | undefined,
): { place: string; file: string }[] {
  const { workTreeDir, root, stateDir } = project;
  const places = isInside(workTreeDir, root)
    ? []
    : [{ place: workTreeDir, file: join(stateDir, 'owner.json') }];
  if (!remote) return places;
  // As in "cam-chats at git@host:team/chats.git".
  const name = digest(remote.split(' at ').map(nameRepository));
  return [{ place: remote, file: join(userFolders(env).state, 'places', `${name}.json`) }, ...places];
}

function describeOwner({ env, project }: Session): v.InferOutput<typeof OwnerSchema> {
  const url = project.cloneDir && new Git(env, project.root).readConfig('remote.origin.url');
  return { folder: realPath(project.scope.mainRoot), origin: url && nameRepository(url) };
}

/** An archive outside the project's own repository belongs to the first project that this machine wrote into it. */
function checkOwner(session: Session, place: string, file: string): void {
  const [owner, own] = [readState(file, OwnerSchema), describeOwner(session)];
  if (!owner || (owner.origin && own.origin ? owner.origin === own.origin : owner.folder === own.folder)) {
    return;
  }
  throw new CamError(
    'unsafe',
    `${place} holds the chats of another project, ${owner.origin ?? owner.folder}.`,
    `Give each project a place of its own. If this is that project, moved, delete ${file}.`,
  );
}

async function remember(session: Session, change: Partial<Memory['privacy']>): Promise<void> {
  const { privacy } = loadMemory(session.project);
  if (digest(privacy) === digest({ ...privacy, ...change })) return;
  await withArchiveLock(session, () => {
    const memory = loadMemory(session.project);
    saveMemory(session.project, { ...memory, privacy: { ...memory.privacy, ...change } });
  });
}

/** Stops while a setting that kept chats private has vanished, as with `git clean` or a new clone in the same folder. */
export async function checkPrivacy(
  session: Session,
  flags: PrivacyFlags,
  remote: string | undefined,
): Promise<void> {
  const { out, project } = session;
  const now = describePrivacy(session, remote);
  const lapse = findLapse(loadMemory(project).privacy, now);
  if (
    lapse &&
    !flags.acceptSettings &&
    !/^y(?:es)?$/i.test((await out.ask(`${lapse}\nGo on like that from now on? [y/N] `)) ?? '')
  ) {
    throw new CamError(
      'unsafe',
      `${lapse} Nothing was exported.`,
      'Bring that setting back or, to go on without it, add --accept-settings to cam export or cam sync.',
    );
  }
  for (const { place, file } of listPlaces(session, remote)) checkOwner(session, place, file);
  // At once, since a sync that fails has still exported under these patterns.
  await remember(session, {
    patterns: now.patterns,
    config: now.patterns.length > 0 ? now.config : undefined,
  });
}

/** Only once the chats go there, so that a mistyped or declined place binds no one. */
export async function rememberPlace(session: Session, remote: string | undefined): Promise<void> {
  await remember(session, { place: describePrivacy(session, remote).place });
  for (const { file } of listPlaces(session, remote)) {
    const own = describeOwner(session);
    if (digest(readState(file, OwnerSchema)) !== digest(own)) writeState(file, own);
  }
}

/** For the commands that export without syncing. */
export async function guardExport(session: Session, flags: PrivacyFlags = {}): Promise<void> {
  const { home, cloneDir } = session.project;
  if (home === 'work-tree') refuseSiteArchive(session);
  const remote = home === 'branch' ? readBranchState(cloneDir).synced?.privatePlace : undefined;
  await checkPrivacy(session, flags, remote);
  await rememberPlace(session, remote);
}
