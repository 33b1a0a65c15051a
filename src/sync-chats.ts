import { setTimeout as sleep } from 'node:timers/promises';
import type { Archive } from './archive.js';
import type { Draft } from './archive-draft.js';
import type { Blobs } from './archive-gate.js';
import {
  checkNewBranch,
  fetchBranch,
  pushBranch,
  stopFetching,
  updateMirrors,
  type Destination,
} from './branch-remote.js';
import { findUnpublished, notePurged, readBase, setBase } from './branch-state.js';
import { followsFrom, readBranchTree, type BranchTree } from './branch-tree.js';
import { changeArchive, changeState } from './change-archive.js';
import { checkOwners, recordChoice, type ChoiceReview } from './clone-choice.js';
import { CamError, explain, toProblem, type Problem } from './errors.js';
import { exportChats, type ExportResult } from './export-chats.js';
import type { Git } from './git.js';
import { findOtherProject } from './project-home.js';
import { Registry } from './registry.js';
import type { Session } from './session.js';
import { makeCommit, packIfNeeded, storeFiles, writeTree } from './sync-publish.js';
import { receive, type Incoming } from './sync-receive.js';
import { findWorkTreeNews, takeInWorkTree, type WorkTreeNews } from './sync-work-tree.js';
import { plural } from './text.js';

export interface NamedChat {
  id: string;
  code: string;
  title: string;
}

/** What one `cam sync` was asked to do, and how it asks the user. */
export interface SyncJob {
  /** With the archive where this sync leaves it: in the clone's copy of the branch. */
  session: Session;
  git: Git;
  destination: Destination;
  /** Accepted already. */
  review: ChoiceReview;
  push: boolean;
  purge: boolean;
  /** Until now the archive was in the work tree. */
  isFirst: boolean;
  /** `--yes` was given. */
  isPreapproved: boolean;
  /** Returns only if the user agrees. */
  askToPublish(reason: string, chats: NamedChat[]): Promise<void>;
  askToTakeIn(chats: NamedChat[], forgotten: number): Promise<boolean>;
  /** Throws if a sync in the background should leave the commit to one in the foreground. */
  checkBeforeCommit(): void;
}

export interface SyncResult {
  received: NamedChat[];
  forked: NamedChat[];
  sent: NamedChat[];
  commit?: string;
  /** Chats came from an archive in the work tree. */
  tookIn?: boolean;
  problems: Problem[];
}

/** One pass over the clone's copy, up to the point of pushing. */
interface Round extends SyncResult {
  /** What the work tree's archive has, if that was not taken in. */
  offer?: { chats: NamedChat[]; forgotten: number };
  /** Why the user must be asked before anything is sent. */
  question?: string;
  /** The files of the commit to push, which are in git's store by now. */
  blobs?: Blobs;
  /** The size of all the chats' files. */
  bytes: number;
}

/** What the user has said yes to so far. */
interface Answers {
  takesIn: boolean;
  publishes: boolean;
}

const MOST_ROUNDS = 20;

const CONSENT_QUESTIONS = {
  place: 'This clone has not published there before.',
  settings: 'The settings that decide what is exported have changed since you agreed to publish.',
  history: 'The branch has been purged or rewritten, or has vanished, since you agreed to publish.',
  titles: "Cursor's database cannot be read, so CAM cannot see a #private in the titles of new chats.",
};

function findConsentQuestion({ session, destination }: SyncJob): string | undefined {
  const { consent } = session.project.clone.record;
  return consent?.place === destination.place
    ? consent.lapse && CONSENT_QUESTIONS[consent.lapse]
    : CONSENT_QUESTIONS.place;
}

function fetchTree({ session, git, destination, push }: SyncJob): BranchTree | undefined {
  const { tip, isEmpty } = fetchBranch(git, destination, readBase(session.project)?.tip);
  if (!tip && push) checkNewBranch(git, destination, isEmpty);
  const tree = tip ? readBranchTree(git, tip, destination.place) : undefined;
  const other = tree && findOtherProject(session.project, tree.records);
  if (other) {
    throw new CamError(
      'unsafe',
      `${destination.place} holds the chats of another project of this repository, in ${other === '.' ? 'its top folder' : other}.`,
      'Give this one a branch of its own: cam sync --branch NAME',
    );
  }
  return tree;
}

function nameChats(archive: Archive, ids: string[]): NamedChat[] {
  const wanted = new Set(ids);
  return archive
    .list(archive.chats.filter(({ id }) => wanted.has(id)))
    .map(({ id, code, title }) => ({ id, code, title }));
}

/** Another process has taken in a later commit than the one that this sync fetched. */
class Overtaken extends Error {}

/** What the first three steps of a round did to the draft. */
interface Gathered extends ExportResult {
  incoming: Incoming;
  news: WorkTreeNews | undefined;
  isTakenIn: boolean;
}

async function gather(
  { session, git }: SyncJob,
  draft: Draft,
  tree: BranchTree | undefined,
  answers: Answers,
): Promise<Gathered> {
  const incoming = receive(session, git, draft, tree);
  const news = findWorkTreeNews(session, draft);
  const isTakenIn =
    news !== undefined && (answers.takesIn || news.chats.length + news.forgotten.length === 0);
  if (isTakenIn) takeInWorkTree(session, draft, news);
  draft.problems.push(...(news?.problems ?? []));
  return { incoming, news, isTakenIn, ...(await exportChats(session, draft)) };
}

/** Puts in the clone's state what its copy has by now. */
function rememberRound(
  { session, review }: SyncJob,
  draft: Draft,
  tree: BranchTree | undefined,
  { news, isTakenIn }: Gathered,
): void {
  const { record } = draft.settings;
  recordChoice(session, review);
  setBase(session.project, tree);
  const published = new Registry(record.ownForgets.length > 0 ? tree?.records : []);
  record.ownForgets = record.ownForgets.filter(
    (id) => !published.isForgotten(id) && (!isTakenIn || draft.registry.isForgotten(id)),
  );
  if (!session.isUnattended) draft.notes.push(...record.notices.splice(0));
  if (news && isTakenIn) record.takenIn = news.problems.length > 0 ? undefined : news.stamp;
}

function describeRound(draft: Draft, { incoming, news, isTakenIn }: Gathered): Round {
  return {
    received: nameChats(draft, [...incoming.taken, ...incoming.merged]),
    forked: nameChats(draft, incoming.forked),
    sent: [],
    problems: draft.problems,
    tookIn: isTakenIn && news!.chats.length > 0,
    offer:
      news && !isTakenIn
        ? {
            chats: nameChats(
              news.archive,
              news.chats.map(({ id }) => id),
            ),
            forgotten: news.forgotten.length,
          }
        : undefined,
    bytes: [...draft.manifest.values()].reduce((sum, { bytes }) => sum + bytes, 0),
  };
}

/**
 * In one change of the clone's copy: 1. receives the branch, 2. takes in the work tree's archive, 3. exports
 * Cursor's chats, and 4. works out what to send. A preview is the same, thrown away.
 * `knownTip` is the commit that the copy matched before the fetch.
 */
async function runRound(
  job: SyncJob,
  tree: BranchTree | undefined,
  answers: Answers,
  { preview, knownTip }: { preview?: 'all'; knownTip?: string },
): Promise<Round> {
  const { session, git, destination, push, purge } = job;
  const { project } = session;
  const claimPlaces = checkOwners(session, job.review.choice.remote);
  let round: Round | undefined;

  const after = (draft: Draft, gathered: Gathered): void => {
    rememberRound(job, draft, tree, gathered);
    round = describeRound(draft, gathered);
    if (!push) return;

    if (answers.publishes) draft.settings.record.consent = { place: destination.place };
    const { chats, isAnything } = findUnpublished(project, draft);
    if (!(tree ? purge || isAnything : draft.chats.length > 0)) return;
    const ids = chats.map(({ id }) => id);
    round.sent = nameChats(draft, ids);
    const isUnscreened =
      gathered.areTitlesUnreadable && !answers.publishes && ids.some((id) => !draft.shared.has(id));
    round.question = findConsentQuestion(job) ?? (isUnscreened ? CONSENT_QUESTIONS.titles : undefined);
    if (round.question ?? preview) return;
    claimPlaces();
    round.blobs = storeFiles(git, project, draft, tree);
  };
  await changeArchive(session, { preview, after }, (draft) => {
    if (!preview && ![knownTip, tree?.tip].includes(readBase(project)?.tip)) throw new Overtaken();
    return gather(job, draft, tree, answers);
  });
  return round!;
}

function nameCommit(isPurge: boolean, chats: number): string {
  if (isPurge) return 'Start the history anew';
  return chats > 0 ? `Sync ${plural(chats, 'chat')}` : 'Sync the registry';
}

/** Pushes one commit and gives its id, unless the branch has it all. Throws if the remote refuses. */
async function publish(
  job: SyncJob,
  tree: BranchTree | undefined,
  { blobs, sent }: Round,
): Promise<string | undefined> {
  const { session, git, destination, purge } = job;
  const { project } = session;
  const isSame = (name: string): boolean => blobs?.[name] === tree?.blobs[name];
  if (!blobs || (!purge && Object.keys({ ...blobs, ...tree?.blobs }).every(isSame))) return undefined;
  job.checkBeforeCommit();
  const tip = makeCommit(
    git,
    writeTree(git, project, blobs, tree),
    purge ? undefined : tree?.tip,
    nameCommit(purge, sent.length),
  );
  await session.out.progress('Pushing');
  pushBranch(git, destination, tip, tree?.tip);
  await changeState(session, () => {
    if (purge && tree) notePurged(project, tree.tip);
    // Another process may have taken in this commit, or a later one, already.
    if (readBase(project)?.tip === tree?.tip) setBase(project, { tip, blobs });
  });
  return tip;
}

/** The chats are safe whether or not git can pack them now, so a failure is only a warning. */
function pack({ session, git }: SyncJob, { bytes }: Round): void {
  try {
    packIfNeeded(git, bytes);
  } catch (error) {
    session.out.warn(`Git's objects could not be packed. ${explain(error)}`);
  }
}

/** Offline, the chats are still saved for the next sync, under the place that was chosen before. */
async function exportOffline({ session, review }: SyncJob): Promise<void> {
  const choice = { ...review.choice, remote: review.before?.remote ?? review.choice.remote };
  await changeArchive(session, {}, (draft) => {
    recordChoice(session, { ...review, choice });
    return exportChats(session, draft);
  });
}

async function fetchOrExport(job: SyncJob): Promise<BranchTree | undefined> {
  await job.session.out.progress('Fetching');
  try {
    return fetchTree(job);
  } catch (error) {
    if (!job.isFirst && toProblem(error).kind !== 'newer-format') await exportOffline(job);
    throw error;
  }
}

function previewRound(job: SyncJob, tree: BranchTree | undefined): Promise<SyncResult> {
  return runRound(
    job,
    tree,
    { takesIn: job.isFirst || job.isPreapproved, publishes: false },
    { preview: 'all' },
  );
}

export function previewSync(job: SyncJob): Promise<SyncResult> {
  return previewRound(job, fetchTree(job));
}

/** Fetches, merges, exports, commits and pushes. No lock is held while git is on the network or the user is asked. */
export async function syncChats(job: SyncJob): Promise<SyncResult> {
  const { session, git, review, destination } = job;
  const { project } = session;
  const answers = { takesIn: job.isFirst || job.isPreapproved, publishes: job.isPreapproved };
  const result: SyncResult = { received: [], forked: [], sent: [], problems: [] };
  let hasOffered = false;
  let refused: { error: unknown; tip: string | undefined } | undefined;

  // A clone that publishes already is asked before anything changes, so that a no leaves it syncing as it did.
  const { consent } = project.clone.record;
  if (job.push && !answers.publishes && consent && (review.isWider || consent.place !== destination.place)) {
    const { sent } = await previewRound(job, await fetchOrExport(job));
    if (sent.length > 0) await job.askToPublish(findConsentQuestion(job) ?? CONSENT_QUESTIONS.settings, sent);
    answers.publishes = sent.length > 0;
  }

  for (let count = 1; count <= MOST_ROUNDS; count++) {
    const knownTip = readBase(project)?.tip;
    const tree = await fetchOrExport(job);
    // If the branch has not moved, nobody pushed first, so the remote had another reason.
    if (refused && refused.tip === tree?.tip) throw refused.error;
    if (refused && !followsFrom(git, tree?.tip, refused.tip)) answers.publishes = job.isPreapproved;
    refused = undefined;

    const round = await runRound(job, tree, answers, { knownTip }).catch((error: unknown) => {
      if (!(error instanceof Overtaken)) throw error;
    });
    if (!round) continue;
    if (destination.isPrivate) stopFetching(git, destination);
    result.tookIn ||= round.tookIn;
    for (const key of ['received', 'forked'] as const) {
      result[key] = [...new Map([...result[key], ...round[key]].map((chat) => [chat.id, chat])).values()];
    }
    // After an answer the round is run again, since a chat may have been marked private meanwhile.
    if (round.offer && !hasOffered) {
      hasOffered = true;
      answers.takesIn = await job.askToTakeIn(round.offer.chats, round.offer.forgotten);
      if (answers.takesIn) continue;
    }
    if (round.question) {
      await job.askToPublish(round.question, round.sent);
      answers.publishes = true;
      continue;
    }
    try {
      const commit = await publish(job, tree, round);
      const tip = commit ?? tree?.tip;
      const missed =
        tip && job.push && !findConsentQuestion(job)
          ? updateMirrors(git, destination, tip, project.clone.record.purgedTips)
          : [];
      if (commit ?? result.received.length > 0) pack(job, round);
      return { ...result, commit, sent: commit ? round.sent : [], problems: [...round.problems, ...missed] };
    } catch (error) {
      if (toProblem(error).kind !== 'git') throw error;
      refused = { error, tip: tree?.tip };
      // Someone else's push may still be landing.
      await sleep(50 + Math.random() * 100 * count);
    }
  }
  throw new CamError('busy', 'Others kept pushing to the branch first.', 'Run cam sync again.');
}
