import { ATTRIBUTES, INDEX, MANIFEST, REGISTRY } from './archive-layout.js';
import type { Staging } from './archive-transaction.js';
import { hasConflictMarkers, splitConflict } from './git-conflict-markers.js';
import type { Session } from './session.js';
import { CamError, type ExitCode } from './errors.js';
import { exists } from './files.js';
import { Git } from './git.js';
import { findTopLevel } from './git-layout.js';
import { chatRows } from './output-reports.js';
import { listChats } from './registry-chats.js';
import { changeArchive } from './change-archive.js';
import { Conflict, resolveChats } from './resolve-conflicts.js';
import { plural } from './text.js';

/** The registry's records may stand in any order, so both sides are simply kept. */
function uniteRegistry(staging: Staging): void {
  const text = staging.read(REGISTRY) ?? '';
  if (hasConflictMarkers(text)) {
    staging.put(
      REGISTRY,
      splitConflict(text)
        .map((side) => `${side.trimEnd()}\n`)
        .join(''),
    );
  }
}

export async function resolve(session: Session): Promise<ExitCode> {
  const { env, out, project } = session;
  if (!exists(project.archiveDir)) {
    throw new CamError(
      'not-found',
      `There is no archive in ${project.archiveDir}, so there is nothing to resolve.`,
    );
  }
  const git = new Git(env, project.archiveDir);
  const conflict = new Conflict(git);
  let settled: ReturnType<typeof resolveChats> = [];
  const draft = await changeArchive(session, { prepare: uniteRegistry }, (draft) => {
    settled = resolveChats(draft, conflict);
  });

  const entries = listChats(draft.registry);
  const failed = new Set(
    entries.filter(({ id }) => draft.problems.some(({ subject }) => subject.includes(id))),
  );
  const managed = new Set([
    ATTRIBUTES,
    INDEX,
    MANIFEST,
    REGISTRY,
    ...entries
      .filter((entry) => !failed.has(entry))
      .flatMap(({ id, markdown }) => [...Object.values(draft.fileNames(id)), markdown]),
  ]);
  const left = [...conflict.unmerged].filter((name) => !managed.has(name) && draft.folder.stat(name));
  const staged = [...new Set([...conflict.unmerged, ...draft.staging.changed])].filter(
    (name) => !left.includes(name),
  );
  if (staged.length > 0 && findTopLevel(project.archiveDir)) {
    git.run(['update-index', '--add', '--remove', '-z', '--stdin'], `${staged.join('\0')}\0`);
  }
  for (const name of left) {
    draft.problems.push({
      kind: 'conflict',
      subject: draft.folder.resolve(name),
      message: 'It is still in conflict. Settle it by hand.',
    });
  }

  const chats = draft
    .list(entries.filter(({ id }) => settled.some((chat) => chat.id === id)))
    .map(({ id, code, title }) => ({
      id,
      code,
      title,
      action: settled.some((chat) => chat.id === id && chat.isFork) ? 'forked' : 'merged',
    }));
  const exitCode = out.problems(draft.problems);
  out.summary({ chats, staged, problems: draft.problems }, () => {
    if (staged.length === 0) return ['The archive has no conflicts.'];
    const next =
      conflict.operation && conflict.operation !== 'merge'
        ? `git ${conflict.operation} --continue`
        : 'git commit';
    return [
      ...chatRows(
        out,
        chats.map(({ action, code, title }) => [action, code, title]),
      ),
      `Settled and staged ${plural(staged.length, 'file')}.`,
      `Next: ${out.style.cyan(next)}`,
    ];
  });
  return exitCode;
}
