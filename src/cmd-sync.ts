import { join } from 'node:path';
import { Archive } from './archive.js';
import { ArchiveFolder, REGISTRY } from './archive-folder.js';
import { findDestination, isTeamPlace, toChosenRemote } from './branch-remote.js';
import { DEFAULT_BRANCH, readBase } from './branch-state.js';
import {
  findWait,
  requireAccepted,
  reviewChoice,
  warnOfObjections,
  type ChoiceFlags,
} from './clone-choice.js';
import { logRun, readLastRun } from './clone-files.js';
import { CamError, describeProblem, EXIT, explain, toProblem, UsageError, type ExitCode } from './errors.js';
import { exists } from './files.js';
import { Git } from './git.js';
import { shellWord } from './output.js';
import { chatRows, describeForks } from './output-reports.js';
import { withHome, type ProjectFlags } from './project.js';
import { refuseSparseArchive } from './project-site.js';
import type { RegisteredChat } from './registry.js';
import { createMineTest, openArchive, requireRepositoryToSync, shownPath, type Session } from './session.js';
import { describeLeftovers, describeTask, listLeftovers, noteUnseenTitles } from './session-status.js';
import { previewSync, syncChats, type NamedChat, type SyncJob, type SyncResult } from './sync-chats.js';
import { isSigning } from './sync-publish.js';
import { syncWhenDue, takeOverSync } from './sync-schedule.js';
import { plural } from './text.js';

export interface SyncFlags extends ChoiceFlags, ProjectFlags {
  whenDue?: string;
  dryRun?: boolean;
  yes?: boolean;
  push?: boolean;
  purge?: boolean;
  remote?: string;
  branch?: string;
  /** Started by the hook, with no one to ask. */
  background?: boolean;
}

/** Tells git's hooks which clone is being synced. */
const SYNCING = 'CAM_SYNCING';

/** Makes git and its helpers fail where they would ask. */
const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  SSH_ASKPASS_REQUIRE: 'never',
  GCM_INTERACTIVE: 'never',
  // So that `isOffline` can read git's words.
  LANGUAGE: 'en',
};

/** Whether the remote could not be reached. Trying a refused password again could lock the account. */
function isOffline(failure: string): boolean {
  return (
    /Could not read from remote|unable to access|unable to connect|unable to look up|hung up|early EOF|RPC failed/i.test(
      failure,
    ) && !/Permission denied|Authentication|Host key|error: 40\d/i.test(failure)
  );
}

/** An SSH key fails when it cannot ask. GnuPG and other signing programs open a window of their own. */
function maySignSilently(git: Git): boolean {
  return !isSigning(git) || (git.readConfig('gpg.format') === 'ssh' && !git.readConfig('gpg.ssh.program'));
}

function listAllAs({ out }: Session, state: string, chats: NamedChat[]): string[] {
  return chatRows(
    out,
    chats.map(({ code, title }) => [state, code, title]),
    Infinity,
  );
}

/** Names the chats that would go with the work tree's archive, since the clone's copy lacks them. */
function warnOfLeftOut({ out, project }: Session, copy: Archive): void {
  if (project.workTreeDir === project.archiveDir) return;
  const { forgotten } = project.clone.state;
  for (const { id, code } of new Archive(new ArchiveFolder(project.workTreeDir)).chats) {
    if (copy.registry.get('chat', id)) continue;
    const left = `${code || id} is left out of the chats branch`;
    if (copy.registry.isForgotten(id)) out.warn(`${left}, which has it as forgotten.`);
    else if (!forgotten.has(id)) out.warn(`${left}, as it is private or comes from a chat that is left out.`);
    else {
      out.warn(
        `${left}, as it was forgotten on another branch. To keep it, run cam export --context ${id} and cam sync before you remove the old archive.`,
      );
    }
  }
}

/** How to be rid of the archive in the work tree, once its chats have moved. */
function adviseRemoval({ session, git, push }: SyncJob): string[] {
  const { env, out, project } = session;
  if (project.workTreeDir === project.archiveDir || !exists(project.workTreeDir)) return [];
  const folder = shownPath(session, project.workTreeDir);
  if (!git.run(['ls-files', '--', `:(literal)${project.workTreeDir}`])) {
    return [`${folder} is no longer used, and can be deleted.`];
  }
  const word = shellWord(folder, env.platform);
  const isAllTracked = !git.run(['ls-files', '--others', '--', `:(literal)${project.workTreeDir}`]);
  const commands = [...(isAllTracked ? [] : [`git add ${word}`]), `git rm -rqf ${word}`];
  return [
    push
      ? 'The chats now live on the branch.'
      : "The chats are in this clone's copy. Publish them with cam sync.",
    'Move any files of your own out of the old archive, then remove it and commit:',
    ...commands.map((command) => `  ${out.style.cyan(command)}`),
  ];
}

/** A place that only this clone knows leaves each teammate's first export to go elsewhere. */
function adviseTeamConfig({ session, destination }: SyncJob, flags: SyncFlags): string[] {
  const { name, branch, url, isPrivate } = destination;
  if ((flags.remote ?? flags.branch) === undefined || isTeamPlace(session.project.config, destination)) {
    return [];
  }
  return [
    'For your teammates and your other machines to use this place too, commit these lines in config/config.yml:',
    '  sync:',
    `    remote: ${JSON.stringify(isPrivate ? url : name)}`,
    ...(branch === DEFAULT_BRANCH ? [] : [`    branch: ${JSON.stringify(branch)}`]),
  ];
}

/** A teammate's chats can be read as they are, so only a person's own are worth importing. */
function adviseOnArrivals(
  session: Session,
  { received, forked }: Pick<SyncResult, 'received' | 'forked'>,
): string[] {
  if (received.length + forked.length === 0) return [];
  const archive = openArchive(session);
  const among = (some: NamedChat[]): RegisteredChat[] => {
    const ids = new Set(some.map(({ id }) => id));
    return archive.chats.filter(({ id }) => ids.has(id));
  };
  const hasOwn = among(received).some(createMineTest(session, archive));
  return [
    ...describeForks(among([...received, ...forked])),
    ...(hasOwn ? [`To continue yours in Cursor: ${session.out.style.cyan('cam import --mine')}`] : []),
  ];
}

function reportSync(
  job: SyncJob,
  flags: SyncFlags,
  { commit, problems, tookIn, ...chats }: SyncResult,
  isMove: boolean,
): void {
  const { session, destination } = job;
  const { received, forked, sent } = chats;
  const { url, branch, place } = destination;
  // While a chat could not be read, the old archive may hold its only copy.
  const hasMoved =
    (isMove || tookIn) &&
    !problems.some(({ kind }) => ['missing', 'damaged', 'conflict'].includes(kind)) &&
    exists(join(session.project.archiveDir, REGISTRY));
  if (hasMoved) warnOfLeftOut(session, openArchive(session));
  session.out.summary(
    { dryRun: false, remote: url, branch, commit: commit ?? null, received, forked, sent, problems },
    () => [
      ...chatRows(
        session.out,
        Object.entries({ received, forked, sent }).flatMap(([state, some]) =>
          some.map(({ code, title }): [string, string, string] => [state, code, title]),
        ),
      ),
      commit || received.length > 0
        ? `Synced with ${place}: ${received.length} received, ${sent.length} sent.`
        : `Nothing new ${job.push ? 'here or ' : ''}on ${place}.`,
      ...(job.purge && commit
        ? [
            'The branch now has one commit.',
            'The host and other clones may keep the old ones, so revoke any secret in them.',
          ]
        : []),
      ...(job.purge && commit ? describeLeftovers(session, listLeftovers(session)).map(describeTask) : []),
      ...(hasMoved ? adviseRemoval(job) : []),
      ...adviseTeamConfig(job, flags),
      ...adviseOnArrivals(session, chats),
    ],
  );
}

function reportDryRun(job: SyncJob, { received, forked, sent, problems }: SyncResult): void {
  const { session, destination } = job;
  const { url, branch, place } = destination;
  session.out.summary({ dryRun: true, remote: url, branch, received, forked, sent, problems }, () => [
    ...listAllAs(session, 'send', sent),
    `Would sync with ${place}: ${received.length} to receive, ${sent.length} to send.`,
    ...(job.purge ? ["Would replace the branch's history with one commit."] : []),
    'This was a dry run, so nothing was written or sent.',
  ]);
}

function createJob(current: Session, flags: SyncFlags): SyncJob {
  const { env, out, project } = current;
  const { yes = false, background } = flags;
  const session = { ...current, isUnattended: background, project: withHome(env, project, 'branch') };
  const vars = { ...env.vars, ...(background && NO_PROMPTS), [SYNCING]: project.clone.dir };
  const git = new Git({ ...env, vars }, project.root, 'network');
  git.requireVersion();
  const destination = findDestination(current, git, flags);
  const { place } = destination;

  return {
    session,
    git,
    destination,
    review: reviewChoice(session, toChosenRemote(destination)),
    push: flags.push ?? true,
    purge: flags.purge ?? false,
    isFirst: project.home === 'work-tree',
    isPreapproved: yes,
    async askToPublish(reason, chats) {
      const what = chats.length > 0 ? plural(chats.length, 'chat') : 'labels and forgotten chats';
      if (background) throw new UsageError(`${reason} Publishing ${what} to ${place} needs your consent.`);
      out.inform([
        ...listAllAs(session, 'send', chats),
        `${reason} Whoever can read that repository can read what is sent.`,
        ...(!project.clone.record.consent
          ? ['If you say no, cam show CODE reads a chat, and cam forget CODE keeps it out.']
          : []),
      ]);
      await out.confirm(`Publish ${what} to ${place}?`, `Publishing ${what} to ${place}`);
    },
    async askToTakeIn(chats, forgotten) {
      const folder = shownPath(session, project.workTreeDir);
      const offer = `${folder} holds what the chats branch lacks.`;
      if (background) {
        logRun(env, project.root, 'sync', offer);
        return false;
      }
      const forgets = forgotten > 0 ? ` It also forgets ${plural(forgotten, 'chat')}.` : '';
      out.inform([...listAllAs(session, 'take in', chats), offer + forgets]);
      const isWanted = await out.askYes('Take that in?');
      if (!isWanted) {
        out.warn(`${folder} was not taken in. To do so, run cam sync on a terminal, or with --yes.`);
      }
      return isWanted ?? false;
    },
    checkBeforeCommit() {
      if (background && !maySignSilently(git)) {
        throw new UsageError('Signing the commit may ask for a passphrase.');
      }
    },
  };
}

async function syncNow(current: Session, flags: SyncFlags): Promise<ExitCode> {
  const { out, project } = current;
  project.clone.requireSound();
  if (project.home === 'work-tree') refuseSparseArchive(current);
  const job = createJob(current, flags);
  if (flags.dryRun) {
    warnOfObjections(current, job.review);
    const preview = await previewSync(job);
    const exitCode = out.problems(preview.problems);
    reportDryRun(job, preview);
    return exitCode;
  }
  await requireAccepted(job.session, job.review, flags);
  if (job.purge && !flags.yes) {
    const what = `the history of ${job.destination.place} with one commit`;
    await out.confirm(`Replace ${what}?`, `Replacing ${what}`);
  }
  // The first sync may not have got through.
  const isMove = job.isFirst || !project.clone.record.consent || !readBase(job.session.project);
  if (!project.clone.record.consent && !flags.background) noteUnseenTitles(current);
  const result = await syncChats(job);
  // Nobody reads the report, so a push URL that was left behind counts as a failure: it is logged, and tried again.
  const missed = flags.background ? result.problems.filter(({ kind }) => kind === 'git') : [];
  if (missed.length > 0) throw new CamError('git', missed.map(describeProblem).join(' '));
  const exitCode = out.problems(result.problems);
  reportSync(job, flags, result, isMove);
  return exitCode;
}

/** It acts only on a choice that still holds. Whatever stops it is kept for `cam status`. */
async function syncInBackground(session: Session, flags: SyncFlags): Promise<ExitCode> {
  const { env, project } = session;
  // `cam status` works this wait out for itself.
  if (findWait(session)) return EXIT.failed;
  // First, since a sync that succeeds may still leave something waiting.
  logRun(env, project.root, 'sync');
  try {
    if (project.home === 'work-tree') {
      throw new UsageError('This clone has not moved to the chats branch yet.');
    }
    return await syncNow(session, flags);
  } catch (error) {
    logRun(env, project.root, 'sync', explain(error));
    return isOffline(explain(error)) || toProblem(error).kind === 'busy' ? EXIT.offline : EXIT.failed;
  }
}

export async function sync(session: Session, flags: SyncFlags): Promise<ExitCode> {
  const { env, project } = session;
  requireRepositoryToSync(session);
  if (flags.purge && flags.push === false) {
    throw new UsageError('--purge needs a push, so it cannot go with --no-push.');
  }
  // A pre-push hook that syncs is run again by that sync's own push.
  if (env.vars[SYNCING] === project.clone.dir) return EXIT.done;
  if (flags.whenDue) return syncWhenDue(session, flags, flags.whenDue).then(() => EXIT.done);
  if (flags.background) return syncInBackground(session, flags);
  if (flags.dryRun || flags.push === false) return syncNow(session, flags);
  const endBackgroundSync = takeOverSync(session);
  const exitCode = await syncNow(session, flags);
  endBackgroundSync();
  if (readLastRun(env, project.root, 'sync')?.message) logRun(env, project.root, 'sync');
  return exitCode;
}
