import { join } from 'node:path';
import { Draft } from './archive-draft.js';
import { finishFiles, finishRegistry } from './archive-finish.js';
import { ArchiveTransaction } from './archive-transaction.js';
import { CamError, Interrupted, UsageError } from './errors.js';
import { exists } from './files.js';
import { PathMap } from './path-map.js';
import { isInside, lastSegment, samePath } from './path-rules.js';
import type { Session } from './session.js';
import { Cache } from './user-cache.js';
import { withLock } from './user-lock.js';
import { loadMemory, saveMemory } from './user-memory.js';
import { readWorkstationId } from './user-state.js';

export interface ChangeOptions {
  /** Works everything out, and writes nothing at all. */
  dryRun?: boolean;
  /** Ignores the cache. */
  full?: boolean;
  /** Stages changes that must come before the archive is read. */
  prepare?: (transaction: ArchiveTransaction) => void;
}

const MOST_TRIES = 5;

function beginTransaction({ project }: Session): ArchiveTransaction {
  return new ArchiveTransaction(project.archiveDir, join(project.stateDir, 'journal.json'));
}

/** Runs `work` as the one writer of the project's memory and its archive, after finishing what a kill cut short. */
export function asOnlyWriter<T>(session: Session, work: () => Promise<T>): Promise<T> {
  const { env, out, project } = session;
  const onWait = (pid: number): void =>
    out.note(`Waiting for another cam (process ${pid}) to finish with this archive.`);
  return withLock(env, join(project.memoryDir, 'claims'), onWait, () =>
    withLock(env, join(project.stateDir, 'claims'), onWait, () => {
      const finished = beginTransaction(session).recover();
      if (finished.length > 0) out.debug(`Finished an earlier run's change of ${finished.length} files`);
      return work();
    }),
  );
}

function openDraft(
  { env, out, project }: Session,
  transaction: ArchiveTransaction,
  options: ChangeOptions,
): Draft {
  const { workstation, export: settings } = project.config;
  options.prepare?.(transaction);
  const draft = new Draft(transaction, {
    workstation: { ...workstation, id: workstation.id ?? readWorkstationId(env, !options.dryRun) },
    rules: settings.redact,
    paths: new PathMap(project.scope.listPlaces()),
    cache: options.full
      ? Cache.empty(project.cacheFile, out.debug)
      : Cache.load(project.cacheFile, out.debug),
    memory: loadMemory(project.memoryDir),
  });
  draft.adopt();
  return draft;
}

async function finishDraft(
  { env, out, project }: Session,
  draft: Draft,
  { dryRun }: ChangeOptions,
): Promise<void> {
  const { config, root } = project;
  finishRegistry(draft, {
    name: config.project.name,
    // A home folder's name is the user's.
    folderName: samePath(root, env.home) ? 'home' : lastSegment(root),
    language: config.export.index_language,
  });
  if (dryRun) return;
  await out.progress('Writing Markdown');
  await finishFiles(draft, env.breathe);
  // Before the commit, so that no kill can leave the archive ahead of what this machine remembers.
  saveMemory(project.memoryDir, draft.settings.memory);
}

/**
 * Runs `work` on a draft of the archive, rebuilds what is derived, and commits it all at once. If a pull or
 * anything else changes the archive meanwhile, it starts again, so `work` may run more than once.
 */
export async function changeArchive<T>(
  session: Session,
  options: ChangeOptions,
  work: (draft: Draft) => Promise<T> | T,
): Promise<{ draft: Draft; result: T }> {
  const { out, project } = session;
  if (isInside(project.archiveDir, project.root) && !exists(project.root)) {
    throw new UsageError(
      `${project.configFile}: project.root is ${project.root}, which does not exist on this machine.`,
    );
  }
  const change = async (): Promise<{ draft: Draft; result: T }> => {
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const transaction = options.dryRun
        ? new ArchiveTransaction(project.archiveDir)
        : beginTransaction(session);
      try {
        const draft = openDraft(session, transaction, options);
        const result = await work(draft);
        draft.refileSubagents();
        await finishDraft(session, draft, options);
        if (await transaction.commit()) {
          if (!options.dryRun) draft.settings.cache.save();
          if (!options.dryRun) for (const clash of draft.clashes) out.note(clash);
          // A page is named after its title, which is chat text.
          for (const name of transaction.changed) out.debug(`Changed ${name.replace(/--.*/, '--…')}`);
          return { draft, result };
        }
      } catch (error) {
        // What failed may have been a file that git was in the middle of replacing.
        if (error instanceof Interrupted || !transaction.isStale()) throw error;
      } finally {
        transaction.clear();
      }
      out.debug('The archive changed meanwhile, so CAM starts again');
    }
    throw new CamError(
      'busy',
      `${project.archiveDir} keeps changing while CAM reads it.`,
      'Run the command again when git has finished.',
    );
  };
  return options.dryRun ? change() : asOnlyWriter(session, change);
}
