import { join } from 'node:path';
import * as v from 'valibot';
import { readBranchState } from './branch-state.js';
import { asOnlyWriter } from './change-archive.js';
import { CamError } from './errors.js';
import { realPath } from './files.js';
import { Git } from './git.js';
import { nameRepository, readGitConfig } from './git-remote.js';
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

/** An archive outside the project's own repository belongs to the first project that this machine wrote into it. */
function checkOwner({ env, project }: Session, place: string): void {
  const { cloneDir, root, scope } = project;
  const file = join(userFolders(env).state, 'places', `${digest(place)}.json`);
  const url = cloneDir && readGitConfig(new Git(env, root), 'remote.origin.url');
  const own = { folder: realPath(scope.mainRoot), origin: url && nameRepository(url) };
  const owner = readState(file, OwnerSchema);
  if (owner && owner.folder !== own.folder && (!owner.origin || owner.origin !== own.origin)) {
    throw new CamError(
      'unsafe',
      `${place} holds the chats of another project, ${owner.folder}.`,
      `Give each project a place of its own. If this is that project, moved, delete ${file}.`,
    );
  }
  if (digest(owner) !== digest(own)) writeState(file, own);
}

/** Stops while a setting that kept chats private has vanished, as with `git clean` or a new clone in the same folder. */
export async function checkPrivacy(
  session: Session,
  flags: PrivacyFlags,
  remote: string | undefined,
): Promise<void> {
  const { out, project } = session;
  const now = describePrivacy(session, remote);
  const lapse = findLapse(loadMemory(project.memoryDir).privacy, now);
  if (
    lapse &&
    !flags.acceptSettings &&
    !/^y/i.test((await out.ask(`${lapse}\nGo on like that from now on? [y/N] `)) ?? '')
  ) {
    throw new CamError(
      'unsafe',
      `${lapse} Nothing was exported.`,
      'Bring that setting back or, to go on without it, add --accept-settings.',
    );
  }
  if (now.place) checkOwner(session, now.place);
}

export async function rememberPrivacy(session: Session, remote: string | undefined): Promise<void> {
  const { memoryDir } = session.project;
  const privacy = describePrivacy(session, remote);
  const isSame = ({ place, patterns }: Memory['privacy']): boolean =>
    digest(place, patterns) === digest(privacy.place, privacy.patterns);
  if (isSame(loadMemory(memoryDir).privacy)) return;
  await asOnlyWriter(session, () => saveMemory(memoryDir, { ...loadMemory(memoryDir), privacy }));
}

/** For the commands that export without syncing. */
export async function guardExport(session: Session, flags: PrivacyFlags = {}): Promise<void> {
  const { home, cloneDir } = session.project;
  if (home === 'work-tree') refuseSiteArchive(session);
  const remote = home === 'branch' ? readBranchState(cloneDir).synced?.privatePlace : undefined;
  await checkPrivacy(session, flags, remote);
  await rememberPrivacy(session, remote);
}
