import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findUnpublished, readBranchState, updateBranchState } from './branch-state.js';
import { followsFrom, readBranchTree, type BranchTree } from './branch-tree.js';
import { changeArchive, changeWhileLocked, withArchiveLock, withdrawElsewhere } from './change-archive.js';
import { CamError, toProblem, type Problem } from './errors.js';
import { exportChats } from './export-chats.js';
import { rememberPlace } from './export-guards.js';
import { openArchive } from './session.js';
import { describeConsent, findReasonToAsk } from './sync-consent.js';
import { checkNewBranch, fetchBranch } from './sync-destination.js';
import type { NamedChat, SyncJob } from './sync-job.js';
import { previewSync } from './sync-preview.js';
import { makeCommit, push, storeFiles, writeTree } from './sync-publish.js';
import { receive } from './sync-receive.js';
import { findWorkTreeNews, takeInWorkTree } from './sync-work-tree.js';
import { plural } from './text.js';
import { withLock } from './user-lock.js';

export interface SyncResult {
  received: string[];
  forked: string[];
  sent: string[];
  commit?: string;
  /** False while there is no branch, and nothing to start it with. */
  isSynced?: boolean;
  problems: Problem[];
}

const MOST_ROUNDS = 20;

export function fetchTree({ git, destination, push }: SyncJob): BranchTree | undefined {
  const { tip, isEmpty } = fetchBranch(git, destination);
  if (!tip && push) checkNewBranch(git, destination, isEmpty);
  return tip ? readBranchTree(git, tip, destination.place) : undefined;
}

/** Brings the work tree's archive and Cursor's chats into the clone's copy. */
async function takeInAndExport(job: SyncJob): Promise<Problem[]> {
  const { session } = job;
  const news = findWorkTreeNews(session);
  const isFirstSync = !readBranchState(job.cloneDir).synced && job.current.project.home === 'work-tree';
  const isWanted =
    news &&
    (isFirstSync ||
      news.chats.length + news.forgotten.length === 0 ||
      (await job.askToTakeIn(news.archive.list(news.chats), news.forgotten.length)));
  return withArchiveLock(session, async () => {
    if (isWanted) await takeInWorkTree(session, news);
    const { draft } = await changeWhileLocked(session, {}, (draft) => exportChats(session, draft));
    await withdrawElsewhere(session, draft.settings.memory);
    return draft.problems;
  });
}

function nameCommit(isPurge: boolean, chats: number): string {
  if (isPurge) return 'Start the history anew';
  return chats > 0 ? `Sync ${plural(chats, 'chat')}` : 'Sync the registry';
}

/** Pushes one commit and notes it in the result, unless the branch has it all. Throws if the remote refuses. */
async function publish(
  job: SyncJob,
  tree: BranchTree | undefined,
  result: SyncResult,
  askIfNeeded: (chats: NamedChat[]) => Promise<void>,
): Promise<void> {
  const { session, cloneDir, git, destination, purge } = job;
  const { archiveDir } = session.project;
  const archive = openArchive(session);
  const { chats, isAnything } = findUnpublished(cloneDir, archive);
  const isDue = tree ? purge || isAnything : archive.chats.length > 0;
  if (!isDue) return;
  await askIfNeeded(archive.list(chats));
  job.checkBeforeCommit(result.problems);

  const { blobs, sent } = await withArchiveLock(session, async () => {
    // The hook may have exported more, or found a chat to be private, while the user was asked.
    await receive(session, git, tree);
    const archive = openArchive(session);
    return {
      blobs: storeFiles(git, cloneDir, archive, tree),
      sent: findUnpublished(cloneDir, archive).chats,
    };
  });
  const isSame = (name: string): boolean => blobs[name] === tree?.blobs[name];
  if (!purge && Object.keys({ ...blobs, ...tree?.blobs }).every(isSame)) return;
  const [parent, subject] = [purge ? undefined : tree?.tip, nameCommit(purge, sent.length)];
  const commit = makeCommit(git, writeTree(git, cloneDir, blobs, tree), parent, subject);
  await session.out.progress('Pushing');
  push(git, destination, commit, tree?.tip);
  await withArchiveLock(session, () =>
    updateBranchState(cloneDir, { base: { folder: archiveDir, tip: commit, blobs } }),
  );
  Object.assign(result, { commit, sent: sent.map(({ id }) => id) });
}

async function fetchOrExportOffline(job: SyncJob): Promise<BranchTree | undefined> {
  const { current, session } = job;
  await session.out.progress('Fetching');
  try {
    return fetchTree(job);
  } catch (error) {
    // Offline, the chats are still saved for the next sync. A newer format stops every write.
    if (current.project.home === 'branch' && toProblem(error).kind !== 'newer-format') {
      await changeArchive(session, {}, (draft) => exportChats(session, draft));
    }
    throw error;
  }
}

/** Fetches again after a failed push. If the branch has not moved, nobody pushed first, so the failure is thrown. */
async function fetchAfterRefusal(
  job: SyncJob,
  refusal: unknown,
  tip: string | undefined,
  round: number,
): Promise<BranchTree | undefined> {
  if (toProblem(refusal).kind !== 'git') throw refusal;
  // Someone else's push may still be landing.
  await sleep(50 + Math.random() * 100 * round);
  const tree = fetchTree(job);
  if (tree?.tip === tip) throw refusal;
  if (round === MOST_ROUNDS) {
    throw new CamError('busy', 'Others kept pushing to the branch first.', 'Run cam sync again.');
  }
  return tree;
}

/** From here on, the clone's home is the branch, and its syncs go to this destination. */
async function markSynced(
  { session, cloneDir, git, destination }: SyncJob,
  isAgreed: boolean,
): Promise<void> {
  const consent = describeConsent(session, destination);
  const privatePlace = destination.isOwn ? undefined : destination.place;
  const synced = { folder: session.project.archiveDir, ref: destination.ref, privatePlace };
  await withArchiveLock(session, () => updateBranchState(cloneDir, { synced, ...(isAgreed && { consent }) }));
  for (const key of ['remote', 'branch'] as const) {
    if (git.readConfig(`cam.${key}`) !== destination[key]) {
      git.run(['config', `cam.${key}`, destination[key]]);
    }
  }
  await rememberPlace(session, privatePlace);
}

function isNewPrivatePlace({ cloneDir, destination }: SyncJob): boolean {
  return !destination.isOwn && !readBranchState(cloneDir).synced?.privatePlace;
}

async function runSync(job: SyncJob): Promise<SyncResult> {
  const { session, git, destination } = job;
  const result: SyncResult = { received: [], forked: [], sent: [], problems: [] };
  let tree = await fetchOrExportOffline(job);

  let isAgreed = false;
  const askIfNeeded = async (chats: NamedChat[]): Promise<void> => {
    const reason = findReasonToAsk(session, git, destination, tree?.tip);
    if (reason && !isAgreed) await job.askToPublish(reason, chats);
    isAgreed ||= reason !== undefined;
  };
  // Asked before anything changes, so that a "no" leaves the clone as it was.
  if (job.push && findReasonToAsk(session, git, destination, tree?.tip)) {
    const sent = job.isPreapproved ? undefined : (await previewSync(job, tree)).sent;
    if (sent?.length !== 0) await askIfNeeded(sent ?? []);
  }

  for (let round = 1; ; round++) {
    const { taken, merged, forked } = await withArchiveLock(session, () => receive(session, git, tree));
    result.received.push(...taken, ...merged);
    result.forked.push(...forked);
    if (round === 1) {
      result.problems = await takeInAndExport(job);
      // Even if the push fails, the next export or sync must not turn to the project's own repository.
      if (isNewPrivatePlace(job)) await markSynced(job, false);
    }
    try {
      if (job.push) await publish(job, tree, result, askIfNeeded);
      break;
    } catch (error) {
      const earlier = tree?.tip;
      tree = await fetchAfterRefusal(job, error, earlier, round);
      if (!followsFrom(git, tree?.tip, earlier)) isAgreed = false;
    }
  }
  if (!tree && !result.commit) return result;
  await markSynced(job, isAgreed);
  return { ...result, isSynced: true };
}

/** Exports, fetches, merges, commits and pushes. One sync runs at a time, but the hook can export meanwhile. */
export function syncChats(job: SyncJob): Promise<SyncResult> {
  const { env, out } = job.session;
  const onWait = (pid: number): void => out.note(`Waiting for another cam sync (process ${pid}).`);
  return withLock(env, join(job.cloneDir, 'claims'), onWait, () => runSync(job));
}
