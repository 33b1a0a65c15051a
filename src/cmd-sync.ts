import { readBackground, updateBackground } from './branch-state.js';
import { showPages } from './change-archive.js';
import { CamError, EXIT, explain, UsageError, type ExitCode } from './errors.js';
import { checkPrivacy, rememberPlace, type PrivacyFlags } from './export-guards.js';
import { exists } from './files.js';
import { Git } from './git.js';
import { readGitConfig } from './git-remote.js';
import { shellWord } from './output-layout.js';
import { chatRows } from './output-reports.js';
import { moveHome } from './project.js';
import { openArchive, shownPath, type Session } from './session.js';
import {
  fetchTree,
  previewSync,
  syncChats,
  type Named,
  type SyncJob,
  type SyncResult,
} from './sync-chats.js';
import { findDestination } from './sync-destination.js';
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

function listRows({ out }: Session, state: string, chats: Named[]): string[] {
  return chatRows(
    out,
    chats.map(({ code, title }) => [state, code, title]),
    Infinity,
  );
}

/** An SSH key fails when it cannot ask. GnuPG and other signing programs open a window of their own. */
function maySignSilently(git: Git): boolean {
  return (
    !isSigning(git) || (readGitConfig(git, 'gpg.format') === 'ssh' && !readGitConfig(git, 'gpg.ssh.program'))
  );
}

function createJob(current: Session, cloneDir: string, flags: SyncFlags): SyncJob {
  const { env, out, project } = current;
  const { yes = false, background } = flags;
  const session = { ...current, project: moveHome(env, project, 'branch') };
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
      const unread = problems.find(({ subject }) => subject.startsWith(project.cursor.database));
      if (unread) throw new CamError('unreadable', `Cursor's database cannot be read: ${unread.message}`);
      if (!maySignSilently(git)) throw new CamError('usage', 'Signing the commit may ask for a passphrase.');
    },
  };
}

function adviseRemoval({ session, git, push }: SyncJob): string[] {
  const { env, out, project } = session;
  if (project.workTreeDir === project.archiveDir || !exists(project.workTreeDir)) return [];
  const folder = shownPath(session, project.workTreeDir);
  if (!git.run(['ls-files', '--', `:(literal)${project.workTreeDir}`])) {
    return [`${folder} is no longer used, and can be deleted.`];
  }
  const word = shellWord(folder, env.platform);
  const isWhole = !git.run(['ls-files', '--others', '--', `:(literal)${project.workTreeDir}`]);
  const commands = [...(isWhole ? [] : [`git add ${word}`]), `git rm -rqf ${word}`];
  return [
    push
      ? 'The chats now live on the branch.'
      : "The chats are in this clone's copy. Publish them with cam sync.",
    'Move any files of your own out of the old archive, then remove it and commit:',
    ...commands.map((command) => `  ${out.style.cyan(command)}`),
  ];
}

function report(job: SyncJob, { received, forked, sent, commit, problems }: SyncResult): void {
  const { session, current, destination } = job;
  const archive = openArchive(session);
  const describe = (ids: string[]): Named[] => {
    const wanted = new Set(ids);
    return archive
      .list(archive.chats.filter(({ id }) => wanted.has(id)))
      .map(({ id, code, title }) => ({ id, code, title }));
  };
  const chats = { received: describe(received), forked: describe(forked), sent: describe(sent) };
  const { url, branch, place } = destination;
  session.out.summary(
    { dryRun: false, remote: url, branch, commit: commit ?? null, ...chats, problems },
    () => [
      ...chatRows(
        session.out,
        Object.entries(chats).flatMap(([state, some]) =>
          some.map(({ code, title }): [string, string, string] => [state, code, title]),
        ),
      ),
      commit || received.length > 0
        ? `Synced with ${place}: ${chats.received.length} received, ${chats.sent.length} sent.`
        : `Nothing new ${job.push ? 'here or ' : ''}on ${place}.`,
      ...(job.purge && commit
        ? [
            'The branch now has one commit.',
            'The host and other clones may keep the old ones, so revoke any secret in them.',
          ]
        : []),
      ...(current.project.home === 'work-tree' && (commit ?? archive.exists) ? adviseRemoval(job) : []),
      ...(received.length > 0 ? [`To continue them in Cursor: ${session.out.style.cyan('cam import')}`] : []),
    ],
  );
}

async function preview(job: SyncJob): Promise<ExitCode> {
  const { out } = job.session;
  const { url, branch, place } = job.destination;
  const { sent: outgoing, received, problems } = await previewSync(job, fetchTree(job));
  const sent = job.push ? outgoing : [];
  const exitCode = out.problems(problems);
  out.summary(
    { dryRun: true, remote: url, branch, received: received.map((id) => ({ id })), sent, problems },
    () => [
      ...listRows(job.session, 'send', sent),
      `Would sync with ${place}: ${received.length} to receive, ${sent.length} to send.`,
      ...(job.purge ? ["Would replace the branch's history with one commit."] : []),
      'This was a dry run, so nothing was written or sent.',
    ],
  );
  return exitCode;
}

async function syncNow(job: SyncJob, flags: SyncFlags): Promise<ExitCode> {
  const { session, git, destination } = job;
  if (flags.dryRun) return preview(job);
  const privatePlace = destination.isOwn ? undefined : destination.place;
  await checkPrivacy(session, flags, privatePlace);
  if (job.purge && !flags.yes) {
    const what = `the history of ${destination.place} with one commit`;
    await session.out.confirm(`Replace ${what}?`, `Replacing ${what}`);
  }
  const result = await syncChats(job);
  if (result.isSynced) {
    for (const key of ['remote', 'branch'] as const) {
      if (readGitConfig(git, `cam.${key}`) !== destination[key]) {
        git.run(['config', `cam.${key}`, destination[key]]);
      }
    }
    await rememberPlace(session, privatePlace);
    showPages(session);
  }
  const exitCode = session.out.problems(result.problems);
  report(job, result);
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
