import { join } from 'node:path';
import { Draft } from './archive-draft.js';
import { finishFiles, finishRegistry } from './archive-finish.js';
import { ArchiveTransaction } from './archive-transaction.js';
import { adoptPythonFiles, upgradeFormat } from './archive-upgrade.js';
import { updateView, VIEW } from './branch-view.js';
import { undoSplices } from './change-unsplice.js';
import { findExposedArchives, findShared, withdrawRefused } from './change-withdraw.js';
import { CamError, Interrupted, UsageError, type Problem } from './errors.js';
import { exists } from './files.js';
import { isBetweenBranches } from './git-repository.js';
import { PathMap } from './path-map.js';
import { isInside, lastSegment, samePath } from './path-rules.js';
import { withHome } from './project.js';
import { loadRules } from './project-secrets.js';
import type { Session } from './session.js';
import { identifyPerson } from './session-filters.js';
import { Cache } from './user-cache.js';
import { withLock } from './user-lock.js';
import { loadMemory, saveMemory, type Memory } from './user-memory.js';
import { readWorkstationId } from './user-state.js';
import { dropTextCaches } from './user-text-caches.js';

export interface ChangeOptions<P = undefined> {
  /** Works everything out, and writes nothing at all. */
  dryRun?: boolean;
  /** Ignores the cache. */
  full?: boolean;
  /** Stages changes that must come before the archive is read. The work is handed what it gives. */
  prepare?: (transaction: ArchiveTransaction) => P;
}

type Work<T, P> = (draft: Draft, prepared: P) => Promise<T> | T;

interface ChangeResult<T> {
  draft: Draft;
  result: T;
}

const MOST_TRIES = 5;

function beginTransaction({ project }: Session): ArchiveTransaction {
  return new ArchiveTransaction(project.archiveDir, join(project.stateDir, 'journal.json'));
}

/** Runs `work` as the one writer of the project's memory and its archive, after finishing what a kill cut short. */
export function withArchiveLock<T>(session: Session, work: () => Promise<T> | T): Promise<T> {
  const { env, out, project } = session;
  const onWait = (pid: number): void =>
    out.note(`Waiting for another cam (process ${pid}) to finish with this archive.`);
  return withLock(env, join(project.memoryDir, 'claims'), onWait, () =>
    withLock(env, join(project.stateDir, 'claims'), onWait, async () => {
      const finished = beginTransaction(session).recover();
      if (finished.length > 0) {
        out.note('Finished the change to the archive that an earlier run left half done.');
      }
      return work();
    }),
  );
}

function openDraft(
  session: Session,
  transaction: ArchiveTransaction,
  options: ChangeOptions<unknown>,
): Draft {
  const { env, out, project } = session;
  const { workstation } = project.config;
  const id = workstation.id ?? readWorkstationId(env, !options.dryRun);
  const memory = loadMemory(project);
  const given = new Map([...memory.codes].flatMap(([chat, [by, code]]) => (by === id ? [[chat, code]] : [])));
  const problems: Problem[] = [];
  const draft = new Draft(
    transaction,
    {
      workstation: { ...workstation, id, given },
      rules: loadRules(session, memory, problems),
      paths: new PathMap(project.scope.listPlaces()),
      cache: options.full
        ? Cache.empty(project.cacheFile, out.debug)
        : Cache.load(project.cacheFile, out.debug),
      memory,
    },
    (archive) => findShared(session, archive, id),
  );
  draft.problems.push(...problems);
  undoSplices(session, draft);
  adoptPythonFiles(draft);
  return draft;
}

async function finishDraft(session: Session, draft: Draft, options: ChangeOptions<unknown>): Promise<void> {
  const { env, out, project } = session;
  const { config, root } = project;
  const { registry, settings } = draft;
  const { memory, workstation } = settings;
  draft.refileSubagents();
  withdrawRefused(draft);
  // With only private chats, say, there is something to remember but no archive to make.
  if (!draft.exists && registry.list().length === 0) {
    return options.dryRun ? undefined : saveMemory(project, memory);
  }
  if (!session.isUnattended) upgradeFormat(draft);
  // Git is asked for the person only when something else is written.
  if (draft.transaction.changed.length > 0) workstation.person = identifyPerson(session);
  finishRegistry(draft, {
    name: config.project.name,
    // A home folder's name is the user's.
    folderName: samePath(root, env.home) ? 'home' : lastSegment(root),
    language: config.export.index_language,
  });
  if (options.dryRun) return;
  await out.progress('Writing Markdown');
  await finishFiles(draft, env.throwIfInterrupted);
  rememberArchive(draft);
  // Before the commit, so that no kill can leave the archive ahead of what this machine remembers.
  saveMemory(project, memory);
}

/** Notes the codes that this machine has given, and the chats that anyone has forgotten. */
function rememberArchive(draft: Draft): void {
  const { registry, settings } = draft;
  const { memory, workstation } = settings;
  for (const { id, code, workstation: by } of registry.all('chat')) {
    if (code && by === workstation.id) memory.codes.set(id, [by, code]);
  }
  for (const { id, code = '' } of registry.all('forgotten')) {
    if (memory.forgotten.has(id)) continue;
    memory.forgotten.set(id, code);
    draft.lostText.add(id);
  }
}

/** As `changeArchive`, for a caller that holds the lock already. */
export async function changeWhileLocked<T, P = undefined>(
  session: Session,
  options: ChangeOptions<P>,
  work: Work<T, P>,
): Promise<ChangeResult<T>> {
  const { out, project } = session;
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const transaction = options.dryRun
      ? new ArchiveTransaction(project.archiveDir)
      : beginTransaction(session);
    try {
      const prepared = options.prepare?.(transaction) as P;
      const draft = openDraft(session, transaction, options);
      const result = await work(draft, prepared);
      await finishDraft(session, draft, options);
      if (await transaction.commit()) {
        if (options.dryRun) return { draft, result };
        // A title that was cached may hold a value that has turned out to be a secret.
        draft.settings.cache.save((text) => draft.settings.rules.known.find(text).length > 0);
        if (draft.lostText.size > 0) dropTextCaches(project.cacheFile);
        for (const note of draft.notes) out.note(note);
        // A page is named after its title, which is chat text.
        for (const name of transaction.changed) out.debug(`Changed ${name.replace(/--.*/, '--…')}`);
        return { draft, result };
      }
    } catch (error) {
      // What failed may have been a file that git was in the middle of replacing.
      if (error instanceof Interrupted || !transaction.isStale()) throw error;
    } finally {
      await transaction.close();
    }
    out.debug('The archive changed meanwhile, so CAM starts again');
  }
  throw new CamError(
    'busy',
    `${project.archiveDir} keeps changing while CAM reads it.`,
    'Run the command again when git has finished.',
  );
}

/** Any change to an archive withdraws what the gate refuses, so each of these gets an empty one. */
export async function withdrawElsewhere(session: Session, memory: Memory): Promise<void> {
  for (const archiveDir of findExposedArchives(session, memory)) {
    const project = withHome(session.env, { ...session.project, workTreeDir: archiveDir }, 'work-tree');
    await changeWhileLocked({ ...session, project, isUnattended: true }, {}, () => undefined);
  }
}

/** Mirrors the pages of the clone's copy in this checkout, and in each other one that has them. */
export function showPages({ env, project }: Session): void {
  const { archiveDir, pagesDir, root, scope } = project;
  if (pagesDir === archiveDir) return;
  for (const checkout of [root, ...scope.checkouts]) {
    if (exists(join(checkout, VIEW)) || (checkout === root && !isBetweenBranches(env, root))) {
      updateView(archiveDir, checkout);
    }
  }
}

/**
 * Runs `work` on a draft of the archive, rebuilds what is derived, and commits it all at once. If a pull or
 * anything else changes the archive meanwhile, it starts again, so `work` may run more than once.
 */
export async function changeArchive<T, P = undefined>(
  session: Session,
  options: ChangeOptions<P>,
  work: Work<T, P>,
): Promise<ChangeResult<T>> {
  const { archiveDir, root, configFile } = session.project;
  if (isInside(archiveDir, root) && !exists(root)) {
    throw new UsageError(`${configFile}: project.root is ${root}, which does not exist on this machine.`);
  }
  if (options.dryRun) return changeWhileLocked(session, options, work);
  return withArchiveLock(session, async () => {
    const change = await changeWhileLocked(session, options, work);
    showPages(session);
    await withdrawElsewhere(session, change.draft.settings.memory);
    return change;
  });
}
