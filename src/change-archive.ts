import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Draft } from './archive-draft.js';
import { finishFiles, finishRegistry } from './archive-finish.js';
import { REGISTRY } from './archive-folder.js';
import { ArchiveTransaction } from './archive-transaction.js';
import { adoptPythonFiles, isOutdated, upgradeFormat } from './archive-upgrade.js';
import { updateView, VIEW } from './branch-view.js';
import { applyForgottenTurns, tellOwner } from './change-forget.js';
import { noteLeftovers } from './change-leftovers.js';
import { dropLostChats, isOwnCopy, mendChats, mendRegistry, noteWritten } from './change-mend.js';
import { undoSplices } from './change-unsplice.js';
import { findExposedArchives, findShared, withdrawRefused } from './change-withdraw.js';
import { locateOutsideState, makeChoice, mustSyncFirst, type ChoiceFlags } from './clone-choice.js';
import { dropCachedText, locateJournal } from './clone-files.js';
import { recallUnrecordedTurns, stopOlderCam } from './clone-upgrade.js';
import { CamError, Interrupted, UsageError, type Problem } from './errors.js';
import { exists } from './files.js';
import { findRepository, isBetweenBranches } from './git-repository.js';
import { PathMap } from './path-map.js';
import { isInside, lastSegment, samePath } from './path-rules.js';
import { listUndoDirs, withHome, type Project } from './project.js';
import { loadRules } from './project-secrets.js';
import { refuseSparseArchive } from './project-site.js';
import { forgetInUndoRecords } from './restore-journal.js';
import { identifyPerson, identifyWorkstation, type Session } from './session.js';
import { Cache } from './user-cache.js';
import { withLock } from './user-lock.js';

export interface ChangeOptions<T> {
  /** Does all the same work on a draft that is thrown away. `states` stops before the pages and indexes. */
  preview?: 'all' | 'states';
  /** Ignores the cache. */
  full?: boolean;
  /** Stages changes that must come before the archive is read. */
  prepare?: (transaction: ArchiveTransaction) => void;
  /** Runs once the archive has changed, before the lock is given up. What it changes in the clone's state is saved. */
  after?: (draft: Draft, result: T) => void;
}

type Work<T> = (draft: Draft) => Promise<T> | T;

interface ChangeResult<T> {
  draft: Draft;
  result: T;
}

const MOST_TRIES = 5;

/** Other clones may write a folder outside the project too, so its lock and journal are the user's. */
function findOutsideState({ env, project: { archiveDir, root, clone } }: Session): string | undefined {
  const isOwn = [root, clone.dir, ...(findRepository(env, root)?.checkouts ?? [])].some((folder) =>
    isInside(archiveDir, folder),
  );
  return isOwn ? undefined : locateOutsideState(env, archiveDir);
}

function beginTransaction(session: Session, isPreview = false): ArchiveTransaction {
  const { archiveDir, cacheDir, clone } = session.project;
  if (isPreview) {
    return new ArchiveTransaction(archiveDir, { previewDir: join(cacheDir, `preview-${randomUUID()}`) });
  }
  const outside = findOutsideState(session);
  return new ArchiveTransaction(archiveDir, {
    journal: outside ? join(outside, 'journal.json') : locateJournal(clone, archiveDir),
  });
}

/** Runs `work` as the one writer of the clone's state and its archives. */
export function withCloneLock<T>(session: Session, work: () => Promise<T> | T): Promise<T> {
  const { env, out, project } = session;
  const onWait = (pid: number): void =>
    out.note(`Waiting for another cam (process ${pid}) to finish with this archive.`);
  const outside = findOutsideState(session);
  const run = async (): Promise<T> => {
    project.clone.refresh();
    return work();
  };
  return withLock(env, join(project.clone.dir, 'claims'), onWait, () =>
    outside ? withLock(env, join(outside, 'claims'), onWait, run) : run(),
  );
}

/** Changes the clone's state alone. */
export function changeState(session: Session, change: () => void): Promise<void> {
  return withCloneLock(session, () => {
    change();
    session.project.clone.save();
    session.project.clone.finishUpgrade();
  });
}

/** For a writer that holds the lock: finishes what a kill cut short. */
export function recoverArchive(session: Session): void {
  session.project.clone.requireSound();
  session.project.clone.finishUpgrade();
  if (beginTransaction(session).recover().length > 0) {
    session.out.note('Finished the change to the archive that an earlier run left half done.');
  }
}

function openDraft<T>(
  session: Session,
  transaction: ArchiveTransaction,
  { preview, full }: ChangeOptions<T>,
): Draft {
  const { out, project } = session;
  const { state: memory, record } = project.clone;
  const { workstation } = project.config;
  const id = identifyWorkstation(session, !preview);
  const given = new Map([...record.codes].flatMap(([chat, [by, code]]) => (by === id ? [[chat, code]] : [])));
  const problems: Problem[] = [];
  const settings = {
    workstation: { ...workstation, id, given },
    rules: loadRules(session, memory, problems),
    paths: new PathMap(project.scope.listPlaces()),
    cache: full ? Cache.empty(project.exportCache, out.debug) : Cache.load(project.exportCache, out.debug),
    memory,
    record,
    writesPages: preview !== 'states',
    isOwnCopy: isOwnCopy(project),
  };
  const draft = new Draft(transaction, settings, (archive) => findShared(session, archive, id));
  draft.problems.push(...problems);
  if (isOutdated(draft)) recallUnrecordedTurns(session, draft);
  mendChats(session, draft);
  undoSplices(session, draft);
  adoptPythonFiles(draft);
  return draft;
}

/** Notes the codes that this machine has given, and the chats that anyone has forgotten. */
function rememberArchive(session: Session, draft: Draft): void {
  const { registry, settings } = draft;
  const { memory, record, workstation } = settings;
  for (const { id, code, workstation: by } of registry.all('chat')) {
    if (code && by === workstation.id) record.codes.set(id, [by, code]);
  }
  for (const { id, code = '', by } of registry.all('forgotten')) {
    if (memory.forgotten.has(id)) continue;
    const { workstationId: owner, parent } = { ...draft.formerChats.get(id) };
    if (!parent) tellOwner(session, draft, owner, by, `Your chat ${code}`);
    memory.forgotten.set(id, code);
    draft.lostText.add(id);
  }
}

async function finishDraft(session: Session, draft: Draft): Promise<void> {
  const { env, out, project } = session;
  const { config, root, home, clone } = project;
  draft.refileSubagents();
  dropLostChats(session, draft);
  applyForgottenTurns(session, draft);
  withdrawRefused(draft);
  // With only private chats, say, there is something to remember but no archive to make.
  if (!draft.exists && draft.registry.list().length === 0) return;

  if (!session.isUnattended) upgradeFormat(draft);
  // Git is asked for the person only when something else is written.
  if (draft.transaction.changed.length > 0) {
    Object.assign(draft.settings.workstation, identifyPerson(session));
  }
  finishRegistry(draft, {
    name: config.project.name,
    // A home folder's name is the user's.
    folderName: samePath(root, env.home) ? 'home' : lastSegment(root),
    language: config.export.index_language,
    folder: home === 'branch' && !session.isUnattended ? clone.key || '.' : undefined,
  });
  if (!draft.settings.writesPages) return;
  await out.progress('Writing Markdown');
  await finishFiles(draft, env.throwIfInterrupted);
  rememberArchive(session, draft);
  noteLeftovers(session, draft);
}

/** Once text has left the archive, nothing of CAM's may keep it. */
function dropLostText(session: Session, draft: Draft): void {
  const { clone, exportCache } = session.project;
  const { lostText, settings } = draft;
  // A chat that this archive lacks may be another branch's fork, with the same text.
  const mayHoldIt = (id: string): boolean => lostText.has(id) || !draft.has(id);
  settings.cache.forget((key) => {
    const id = key.slice(key.indexOf(':') + 1);
    if (/^(?:page|export):/.test(key)) return mayHoldIt(id);
    // These hold only counts and digests, and without them a long chat's next turn would read all of it.
    const isKept = /^(?:settled|redacted):/.test(key) && draft.has(id);
    return key === 'registry' || (lostText.has(id) && !isKept);
  });
  dropCachedText(clone, exportCache, mayHoldIt);
  forgetInUndoRecords(listUndoDirs(session), lostText);
}

function tidyUp(session: Session, draft: Draft): void {
  const { cache, rules } = draft.settings;
  // The registry as it was may have a slug that this change has taken back.
  if (draft.transaction.changed.includes(REGISTRY)) cache.forget((key) => key === 'registry');
  if (draft.lostText.size > 0) dropLostText(session, draft);
  // A title that was cached may hold a value that has turned out to be a secret.
  cache.save((text) => rules.known.find(text).length > 0);
  session.project.clone.save();
  // A page is named after its title, which is chat text.
  for (const name of draft.transaction.changed) session.out.debug(`Changed ${name.replace(/--.*/, '--…')}`);
}

async function runChange<T>(
  session: Session,
  options: ChangeOptions<T>,
  work: Work<T>,
): Promise<ChangeResult<T>> {
  const { out, project } = session;
  const { preview } = options;
  if (!preview) recoverArchive(session);
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const transaction = beginTransaction(session, preview !== undefined);
    let isKept = false;
    try {
      options.prepare?.(transaction);
      const mended = mendRegistry(session, transaction);
      const draft = openDraft(session, transaction, options);
      draft.notes.push(...mended);
      const result = await work(draft);
      await finishDraft(session, draft);
      const confirmWritten = preview ? undefined : noteWritten(session, draft);
      // Before the commit, so that no kill can leave the archive ahead of what this clone remembers.
      if (!preview) project.clone.save();
      if (await transaction.commit()) {
        confirmWritten?.();
        options.after?.(draft, result);
        if (!preview) tidyUp(session, draft);
        if (preview !== 'states') for (const note of draft.notes) out.note(note);
        isKept = !preview;
        return { draft, result };
      }
    } catch (error) {
      // What failed may have been a file that git was in the middle of replacing.
      if (error instanceof Interrupted || !transaction.isStale()) throw error;
    } finally {
      await transaction.close();
      if (!isKept) project.clone.load();
    }
    out.debug('The archive changed meanwhile, so CAM starts again');
  }
  throw new CamError(
    'busy',
    `${project.archiveDir} keeps changing while CAM reads it.`,
    'Run the command again when git has finished.',
  );
}

/** Mirrors the pages of the clone's copy in this checkout, and in each other one that has them. */
export function showPages({ env, project }: Session): void {
  const { archiveDir, pagesDir, root, scope } = project;
  if (pagesDir === archiveDir) return;
  for (const checkout of new Set([root, ...scope.checkouts])) {
    if (exists(join(checkout, VIEW)) || (checkout === root && !isBetweenBranches(env, root))) {
      updateView(archiveDir, checkout);
    }
  }
}

/**
 * Runs `work` on a draft of the archive, rebuilds what is derived, and commits it all at once. If a pull or
 * anything else changes the archive meanwhile, it starts again, so `work` may run more than once.
 */
export async function changeArchive<T>(
  session: Session,
  options: ChangeOptions<T>,
  work: Work<T>,
): Promise<ChangeResult<T>> {
  const { env, project } = session;
  const { archiveDir, root, configFile } = project;
  if (isInside(archiveDir, root) && !exists(root)) {
    throw new UsageError(`${configFile}: project.root is ${root}, which does not exist on this machine.`);
  }
  if (project.home === 'work-tree') refuseSparseArchive(session);
  if (options.preview) return runChange(session, options, work);
  return withCloneLock(session, async () => {
    const change = await runChange(session, options, work);
    stopOlderCam(project);
    showPages(session);
    // Any change withdraws what the gate refuses, so each of these gets an empty one.
    for (const workTreeDir of findExposedArchives(session, project.clone.state)) {
      const other = withHome(env, { ...project, workTreeDir }, 'work-tree');
      await runChange({ ...session, project: other, isUnattended: true }, {}, () => undefined);
    }
    return change;
  });
}

/** Makes the choice for `init` and `hooks install`, and gives the session with the home that follows from it. */
export async function chooseForSetUp(
  current: Session,
  flags: ChoiceFlags,
  { syncsInBackground = false, home }: { syncsInBackground?: boolean; home?: Project['home'] } = {},
): Promise<Session> {
  const { env, project } = current;
  const turnOn = (): void => void (project.clone.record.syncsInBackground ||= syncsInBackground);
  turnOn();
  const session = { ...current, project: withHome(env, project, home) };
  const recordChoice = mustSyncFirst(session.project) ? undefined : await makeChoice(session, flags);
  await changeState(session, () => {
    turnOn();
    recordChoice?.();
  });
  return session;
}
