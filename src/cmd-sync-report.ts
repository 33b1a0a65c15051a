import { Archive } from './archive.js';
import { ArchiveFolder } from './archive-folder.js';
import type { ExitCode } from './errors.js';
import { exists } from './files.js';
import { shellWord } from './output.js';
import { chatRows } from './output-reports.js';
import { openArchive, shownPath, type Session } from './session.js';
import { fetchTree, type SyncResult } from './sync-chats.js';
import type { NamedChat, SyncJob } from './sync-job.js';
import { previewSync } from './sync-preview.js';
import { loadMemory } from './user-memory.js';

export function listRows({ out }: Session, state: string, chats: NamedChat[]): string[] {
  return chatRows(
    out,
    chats.map(({ code, title }) => [state, code, title]),
    Infinity,
  );
}

/** Names the chats that would go with the work tree's archive, since the clone's copy lacks them. */
function warnOfLeftOut({ out, project }: Session, copy: Archive): void {
  if (project.workTreeDir === project.archiveDir) return;
  const { forgotten } = loadMemory(project);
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

export function reportSync(job: SyncJob, { received, forked, sent, commit, problems }: SyncResult): void {
  const { session, destination } = job;
  const archive = openArchive(session);
  const describe = (ids: string[]): NamedChat[] => {
    const wanted = new Set(ids);
    return archive
      .list(archive.chats.filter(({ id }) => wanted.has(id)))
      .map(({ id, code, title }) => ({ id, code, title }));
  };
  const chats = { received: describe(received), forked: describe(forked), sent: describe(sent) };
  const { url, branch, place } = destination;
  const isMove = job.isMove && (commit !== undefined || archive.exists);
  if (isMove) warnOfLeftOut(session, archive);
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
      ...(isMove ? adviseRemoval(job) : []),
      ...(received.length > 0 ? [`To continue them in Cursor: ${session.out.style.cyan('cam import')}`] : []),
    ],
  );
}

export async function reportDryRun(job: SyncJob): Promise<ExitCode> {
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
