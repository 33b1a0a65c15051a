import { join } from 'node:path';
import { Draft } from './archive-draft.js';
import { finishFiles, finishRegistry } from './archive-finish.js';
import { Staging } from './archive-transaction.js';
import type { Session } from './session.js';
import { UsageError } from './errors.js';
import { exists } from './files.js';
import { PathMap } from './path-map.js';
import { isInside, lastSegment, samePath } from './path-rules.js';
import { Cache } from './user-cache.js';
import { withLock } from './user-lock.js';
import { workstationId } from './user-state.js';

export interface ChangeOptions {
  /** Works everything out, and writes nothing at all. */
  dryRun?: boolean;
  /** Ignores the cache. */
  full?: boolean;
  /** Stages changes that must come before the archive is read. */
  prepare?: (staging: Staging) => void;
}

/** The one writer of an archive, and of what is imported from it. */
export function asOnlyWriter<T>({ env, out, project }: Session, work: () => Promise<T>): Promise<T> {
  const onWait = (pid: number): void =>
    out.note(`Waiting for another cam (process ${pid}) to finish with this archive.`);
  return withLock(env, join(project.stateDir, 'lock'), onWait, work);
}

function openDraft({ env, project }: Session, staging: Staging, { dryRun, full }: ChangeOptions): Draft {
  const { workstation, export: settings } = project.config;
  const draft = new Draft(staging, {
    workstation: { ...workstation, id: workstation.id ?? workstationId(env, !dryRun) },
    rules: settings.redact,
    paths: new PathMap(project.scope.listPlaces()),
    cache: full ? Cache.empty(project.cacheFile) : Cache.load(project.cacheFile),
  });
  draft.adopt();
  return draft;
}

/** Runs `work` on a draft of the archive, rebuilds what is derived, and commits it all at once. */
export async function changeArchive(
  session: Session,
  options: ChangeOptions,
  work: (draft: Draft) => Promise<void> | void,
): Promise<Draft> {
  const { env, out, project } = session;
  const { config, root, archiveDir } = project;
  if (isInside(archiveDir, root) && !exists(root)) {
    throw new UsageError(
      `${project.configFile}: project.root is ${root}, which does not exist on this machine.`,
    );
  }
  const plan = async (staging: Staging): Promise<Draft> => {
    options.prepare?.(staging);
    const draft = openDraft(session, staging, options);
    await work(draft);
    finishRegistry(draft, {
      name: config.project.name,
      // A home folder's name is the user's.
      folderName: samePath(root, env.home) ? 'home' : lastSegment(root),
      language: config.export.index_language,
    });
    return draft;
  };
  if (options.dryRun) return plan(new Staging(archiveDir, undefined));

  return asOnlyWriter(session, async () => {
    const staging = new Staging(archiveDir, join(project.stateDir, 'journal.json'));
    try {
      staging.recover();
      const draft = await plan(staging);
      await out.progress('Writing Markdown');
      await finishFiles(draft, env.breathe);
      await staging.commit();
      draft.settings.cache.save();
      for (const clash of draft.clashes) out.note(clash);
      return draft;
    } finally {
      staging.clear();
    }
  });
}
