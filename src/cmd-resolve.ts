import { CamError, EXIT, type ExitCode } from './errors.js';
import { exists } from './files.js';
import { findOperation } from './git-repository.js';
import { chatRows } from './output-reports.js';
import { withHome } from './project.js';
import { listChats } from './registry.js';
import { resolveConflicts } from './resolve-conflicts.js';
import type { Session } from './session.js';
import { plural } from './text.js';

export async function resolve(current: Session): Promise<ExitCode> {
  // The chats branch has no conflicts, but an old branch's archive can.
  const session = { ...current, project: withHome(current.env, current.project, 'work-tree') };
  const { env, out, project } = session;
  if (!exists(project.archiveDir) && current.project.home === 'branch') {
    out.summary({ chats: [], staged: [], problems: [] }, () => [
      'The chats branch has no conflicts: cam sync merges by itself.',
    ]);
    return EXIT.done;
  }
  if (!exists(project.archiveDir)) {
    throw new CamError(
      'not-found',
      `There is no archive in ${project.archiveDir}, so there is nothing to resolve.`,
    );
  }
  const { draft, merged, forked, staged, wasRemoved } = await resolveConflicts(session);
  const settled = listChats(draft.registry).filter(({ id }) => merged.has(id) || forked.has(id));
  for (const { code, workstationId, forkOf } of settled.filter(({ id }) => forked.has(id))) {
    if (draft.registry.get('copy', forkOf!)?.writer !== workstationId) continue;
    out.warn(
      `${code} and its original were both written as "${workstationId}". If two machines share that id, set another workstation.id in the config of one.`,
    );
  }
  const chats = draft
    .list(settled)
    .map(({ id, code, title }) => ({ id, code, title, action: forked.has(id) ? 'forked' : 'merged' }));
  const exitCode = out.problems(draft.problems);
  out.summary({ chats, staged, problems: draft.problems }, () => {
    if (staged.length + chats.length === 0) return ['The archive has no conflicts.'];
    const operation = findOperation(env, project.archiveDir);
    const next =
      operation && ['rebase', 'cherry-pick', 'revert', 'am'].includes(operation)
        ? `git ${operation} --continue`
        : 'git commit';
    return [
      ...chatRows(
        out,
        chats.map(({ action, code, title }) => [action, code, title]),
      ),
      `Settled and staged ${plural(staged.length, 'file')}.`,
      `Next: ${out.style.cyan(next)}`,
      ...(wasRemoved
        ? [
            'The other side removed the archive, so it now holds only what this side added.',
            `To move that to the chats branch, then run ${out.style.cyan('cam sync')}`,
          ]
        : []),
    ];
  });
  return exitCode;
}
