import { readBackground, readBranchState, updateBackground } from './branch-state.js';
import { showPages } from './change-archive.js';
import { listRows, reportDryRun, reportSync } from './cmd-sync-report.js';
import { CamError, EXIT, explain, UsageError, type ExitCode } from './errors.js';
import { checkPrivacy, type PrivacyFlags } from './export-guards.js';
import { Git } from './git.js';
import { withHome } from './project.js';
import { shownPath, type Session } from './session.js';
import { syncChats } from './sync-chats.js';
import { findDestination } from './sync-destination.js';
import type { SyncJob } from './sync-job.js';
import { isSigning } from './sync-publish.js';
import { plural } from './text.js';

export interface SyncFlags extends PrivacyFlags {
  dryRun?: boolean;
  yes?: boolean;
  push?: boolean;
  purge?: boolean;
  remote?: string;
  branch?: string;
  /** Started by the hook, with no one to ask. */
  background?: boolean;
}

/** Makes git and its helpers fail where they would ask. */
const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  SSH_ASKPASS_REQUIRE: 'never',
  GCM_INTERACTIVE: 'never',
};

/** An SSH key fails when it cannot ask. GnuPG and other signing programs open a window of their own. */
function maySignSilently(git: Git): boolean {
  return !isSigning(git) || (git.readConfig('gpg.format') === 'ssh' && !git.readConfig('gpg.ssh.program'));
}

function createJob(current: Session, cloneDir: string, flags: SyncFlags): SyncJob {
  const { env, out, project } = current;
  const { yes = false, background } = flags;
  const session = { ...current, isUnattended: background, project: withHome(env, project, 'branch') };
  const git = new Git(background ? { ...env, vars: { ...env.vars, ...NO_PROMPTS } } : env, project.root);
  const destination = findDestination(session, git, flags);
  const { place } = destination;
  return {
    current,
    session,
    cloneDir,
    git,
    destination,
    push: flags.push ?? true,
    purge: flags.purge ?? false,
    isMove: project.home === 'work-tree' || !readBranchState(cloneDir).base,
    isPreapproved: yes,
    async askToPublish(reason, chats) {
      if (yes) return;
      const what = chats.length > 0 ? plural(chats.length, 'chat') : 'labels and forgotten chats';
      if (!background) {
        out.inform([
          ...listRows(session, 'send', chats),
          `${reason} Whoever can read that repository can read what is sent.`,
        ]);
      }
      await out.confirm(
        `Publish ${what} to ${place}?`,
        `${background ? `${reason} ` : ''}Publishing ${what} to ${place}`,
      );
    },
    async askToTakeIn(chats, forgotten) {
      const folder = shownPath(session, project.workTreeDir);
      if (background) {
        updateBackground(cloneDir, { waiting: `${folder} holds what the chats branch lacks.` });
        return false;
      }
      const forgets = forgotten > 0 ? ` It also forgets ${plural(forgotten, 'chat')}.` : '';
      out.inform([
        ...listRows(session, 'take in', chats),
        `${folder} holds what the chats branch lacks.${forgets}`,
      ]);
      const isWanted = yes || /^y(?:es)?$/i.test((await out.ask('Take that in? [y/N] ')) ?? '');
      if (!isWanted) {
        out.warn(`${folder} was not taken in. To do so, run cam sync on a terminal, or with --yes.`);
      }
      return isWanted;
    },
    checkBeforeCommit(problems) {
      if (!background) return;
      // A title in the database may be all that marks a chat as private.
      const unread = problems.find(({ hidesChats }) => hidesChats);
      if (unread) throw new CamError('unreadable', `Cursor's database cannot be read: ${unread.message}`);
      if (!maySignSilently(git)) throw new CamError('usage', 'Signing the commit may ask for a passphrase.');
    },
  };
}

async function syncNow(job: SyncJob, flags: SyncFlags): Promise<ExitCode> {
  const { session, destination } = job;
  if (flags.dryRun) return reportDryRun(job);
  await checkPrivacy(session, flags, destination.isOwn ? undefined : destination.place);
  if (job.purge && !flags.yes) {
    const what = `the history of ${destination.place} with one commit`;
    await session.out.confirm(`Replace ${what}?`, `Replacing ${what}`);
  }
  const result = await syncChats(job);
  if (result.isSynced) showPages(session);
  const exitCode = session.out.problems(result.problems);
  reportSync(job, result);
  return exitCode;
}

export async function sync(session: Session, flags: SyncFlags): Promise<ExitCode> {
  const { cloneDir, root } = session.project;
  if (!cloneDir) {
    throw new CamError('not-found', `${root} is not in a git repository, so there is nothing to sync with.`);
  }
  if (flags.purge && flags.push === false) {
    throw new UsageError('--purge needs a push, so it cannot go with --no-push.');
  }
  const clearWaiting = (): void => {
    if (readBackground(cloneDir).waiting) updateBackground(cloneDir, { waiting: undefined });
  };
  try {
    // In the background it is cleared first, since a sync that succeeds may still leave something waiting.
    if (flags.background) clearWaiting();
    const exitCode = await syncNow(createJob(session, cloneDir, flags), flags);
    if (!flags.background && !flags.dryRun && flags.push !== false) clearWaiting();
    return exitCode;
  } catch (error) {
    if (!flags.background) throw error;
    updateBackground(cloneDir, { waiting: explain(error) });
    return EXIT.failed;
  }
}
