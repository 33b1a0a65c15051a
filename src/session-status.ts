import type { Archive } from './archive.js';
import { findTeamRemote, formatSyncCommand, isTeamPlace } from './branch-remote.js';
import { DEFAULT_BRANCH, findUnpublished, readBase } from './branch-state.js';
import { findCommit, followsFrom } from './branch-tree.js';
import { findWait, type Wait } from './clone-choice.js';
import { readLastRun } from './clone-files.js';
import { namePlace, type ProjectRecord, type Removal } from './clone-schema.js';
import { namesPlace } from './config.js';
import { listHookCommands } from './cursor-settings.js';
import { attempt } from './errors.js';
import { exists } from './files.js';
import { Git } from './git.js';
import { nameFirst } from './output.js';
import { isInside } from './path-rules.js';
import type { Project } from './project.js';
import { findFetchedRef } from './project-home.js';
import { shownPath, type Session } from './session.js';
import { plural } from './text.js';

/** Something that needs doing, with the command that does it. */
export interface Task {
  message: string;
  command: string;
}

interface HomeReport {
  home: Project['home'];
  /** The ids of the chats that the next sync would send. Null in the work tree, where git knows. */
  unpublished: string[] | null;
  /** Why the hook, or the sync in the background, is waiting for a person. */
  waiting: string | null;
  tasks: Task[];
}

/** That the chats could live elsewhere than this clone has chosen. */
export function findOtherHome(session: Session): Task[] {
  const { env, project } = session;
  const { home, config, clone, repository, root } = project;
  if (home === 'branch') {
    const chosen = clone.record.choice?.remote;
    const team = chosen && !isTeamPlace(config, chosen) && findTeamRemote(session);
    if (!team) return [];
    const message = `This clone syncs to ${namePlace(chosen)}, but the project's config names another place.`;
    return [{ message, command: formatSyncCommand(env, team) }];
  }
  if (namesPlace(config)) {
    const { remote, branch = DEFAULT_BRANCH } = config.sync;
    const place = remote ? namePlace({ branch, url: remote }) : branch;
    return [{ message: `The project's config keeps the chats on ${place}.`, command: 'cam sync' }];
  }
  const ref = repository && attempt(root, [], () => findFetchedRef(env, project));
  return ref ? [{ message: `${ref.split('/')[2]} has a chats branch.`, command: 'cam sync' }] : [];
}

const LEFTOVERS: Record<Removal, string> = {
  secret: 'a secret from',
  text: 'text from',
  turn: 'a forgotten turn of',
  chat: 'the forgotten chat',
};
const MOST_CODES = 5;

/** One task for each history that still has something that was taken out. */
export function describeLeftovers(session: Session, leftovers: ProjectRecord['leftInHistory']): Task[] {
  return (['branch', 'project'] as const).flatMap((where) => {
    const here = leftovers.filter((one) => one.where === where);
    const things = Object.entries(LEFTOVERS).flatMap(([what, words]) => {
      const codes = here.flatMap((one) => (one.what === what ? one.code : []));
      return codes.length > 0 ? `${words} ${nameFirst(codes, MOST_CODES)}` : [];
    });
    if (things.length === 0) return [];
    const revoke = here.some(({ what }) => what === 'secret') ? ' Revoke that secret.' : '';
    if (where === 'branch') {
      return {
        message: `The chats branch's history still has ${things.join(', and ')}.${revoke}`,
        command: 'cam sync --purge',
      };
    }
    const folder = shownPath(session, session.project.workTreeDir);
    return {
      message: `The project's own git history still has ${things.join(', and ')}, under ${folder}.${revoke} Only rewriting that history removes it. To leave it there, dismiss this.`,
      command: 'cam doctor --dismiss',
    };
  });
}

/** Those whose commit can still be reached: after a purge or a rewrite, it cannot. */
export function listLeftovers({ env, project }: Session): ProjectRecord['leftInHistory'] {
  const { root, workTreeDir, clone } = project;
  const answers = new Map<string, boolean>();
  const isReached = (where: string, commit: string): boolean => {
    const git = new Git(env, where === 'branch' || isInside(workTreeDir, root) ? root : workTreeDir);
    if (where === 'branch') return followsFrom(git, readBase(project)?.tip, commit);
    return (
      findCommit(git, commit) !== undefined &&
      git.run(['for-each-ref', '--count=1', '--contains', commit]) !== ''
    );
  };
  return clone.record.leftInHistory.filter(({ where, commit }) => {
    if (!answers.has(commit)) {
      answers.set(commit, attempt(commit, [], () => isReached(where, commit)) ?? true);
    }
    return answers.get(commit);
  });
}

export function toHookTask({ reason, command }: Wait): Task {
  return { message: `The hook waits. ${reason}`, command };
}

function findWaits(session: Session): Task[] {
  const { env, project } = session;
  const wait = findWait(session);
  const usesHook = (): boolean =>
    readLastRun(env, project.root, 'hook') !== undefined ||
    (attempt('', [], () => listHookCommands(project.root)) ?? []).length > 0;
  if (wait && usesHook()) return [toHookTask(wait)];
  if (wait?.stopsPeople) return [{ message: `Exports wait. ${wait.reason}`, command: wait.command }];
  const reason = readLastRun(env, project.root, 'sync')?.message;
  return reason ? [{ message: `The sync in the background waits. ${reason}`, command: 'cam sync' }] : [];
}

/** Which home is in use, what waits, and what is not yet published. */
export function reportHome(session: Session, archive: Archive): HomeReport {
  const { project } = session;
  const waits = findWaits(session);
  const notices = project.clone.record.notices.map((message) => ({ message, command: 'cam sync' }));
  const report = {
    home: project.home,
    waiting: waits[0]?.message ?? null,
    tasks: [
      ...waits,
      ...notices,
      ...describeLeftovers(session, listLeftovers(session)),
      ...findOtherHome(session),
    ],
  };
  if (project.home === 'work-tree') return { ...report, unpublished: null };
  const { chats, isAnything } = findUnpublished(project, archive);
  const what = chats.length > 0 ? plural(chats.length, 'chat') : 'labels or forgotten chats';
  if (isAnything) report.tasks.unshift({ message: `Not yet published: ${what}.`, command: 'cam sync' });
  return { ...report, unpublished: chats.map(({ id }) => id) };
}

export const describeTask = ({ message, command }: Task): string => `${message} Run: ${command}`;

/** Titles are in Cursor's database, which is on the machine that shows its window. */
export function describeUnseenTitles({ project: { cursor } }: Session): string | undefined {
  if (exists(cursor.database) || !exists(cursor.transcriptsDir)) return undefined;
  return "Cursor's database is not on this machine, as over SSH, so CAM cannot see titles. To keep a chat out, put #private in a prompt.";
}

export function noteUnseenTitles(session: Session): void {
  const message = describeUnseenTitles(session);
  if (message) session.out.note(message);
}
