import { ATTRIBUTES, INDEX, MANIFEST, REGISTRY } from './archive-layout.js';
import type { Staging } from './archive-staging.js';
import { hasConflictMarkers, splitConflict } from './conflicts.js';
import type { Context } from './context.js';
import { CamError, type ExitCode } from './errors.js';
import { exists } from './files.js';
import { Git } from './git.js';
import { topLevelOf } from './git-layout.js';
import { chatRows } from './output-reports.js';
import { entriesOf } from './registry-entries.js';
import { changeArchive } from './sync-change.js';
import { Conflict, resolveChats } from './sync-resolve.js';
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

export async function resolve(context: Context): Promise<ExitCode> {
  const { env, out, project } = context;
  if (!exists(project.archiveDir)) {
    throw new CamError(`There is no archive in ${project.archiveDir}, so there is nothing to resolve.`);
  }
  const git = new Git(env, project.archiveDir);
  const conflict = new Conflict(git);
  let settled: ReturnType<typeof resolveChats> = [];
  const draft = await changeArchive(context, { prepare: uniteRegistry }, (draft) => {
    settled = resolveChats(draft, conflict);
  });

  const entries = entriesOf(draft.registry);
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
      .flatMap(({ id, markdown }) => [...Object.values(draft.namesOf(id)), markdown]),
  ]);
  const left = [...conflict.unmerged].filter((name) => !managed.has(name) && draft.folder.stat(name));
  const staged = [...new Set([...conflict.unmerged, ...draft.staging.changed])].filter(
    (name) => !left.includes(name),
  );
  if (staged.length > 0 && topLevelOf(project.archiveDir)) {
    git.run(['update-index', '--add', '--remove', '-z', '--stdin'], `${staged.join('\0')}\0`);
  }
  for (const name of left) {
    draft.problems.push({
      subject: draft.folder.pathOf(name),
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
