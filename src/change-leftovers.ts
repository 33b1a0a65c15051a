import { join } from 'node:path';
import type { Draft } from './archive-draft.js';
import { rawName, stateName } from './archive-folder.js';
import type { ProjectRecord } from './clone-schema.js';
import { attempt } from './errors.js';
import { realPath } from './files.js';
import { Git } from './git.js';
import { findLastVersion } from './git-history.js';
import { findTopLevel } from './git-repository.js';
import { isInside, relativePath } from './path-rules.js';
import type { Session } from './session.js';
import { describeLeftovers, describeTask } from './session-status.js';

// Saying what git's history still has of something that was removed.

type Leftover = ProjectRecord['leftInHistory'][number];

/** The commit that has what was removed: the branch's last, and the newest of the project's own with that chat's files. */
function findLeftovers(
  { env, project }: Session,
  draft: Draft,
  id: string,
  values: string[],
): Pick<Leftover, 'where' | 'commit'>[] {
  const { root, workTreeDir, home } = project;
  const holds = (texts: (string | undefined)[]): boolean =>
    values.length === 0 || values.some((value) => texts.join().includes(JSON.stringify(value).slice(1, -1)));
  const found: Pick<Leftover, 'where' | 'commit'>[] = [];
  const { tip } = draft.shared;
  if (
    home === 'branch' &&
    tip &&
    draft.shared.has(id) &&
    holds(Object.values({ ...draft.shared.read(id) }))
  ) {
    found.push({ where: 'branch', commit: tip });
  }
  const folder = isInside(workTreeDir, root) ? root : workTreeDir;
  if (!findTopLevel(realPath(folder))) return found;
  const git = new Git(env, folder);
  const names = [rawName(id, draft.formerChats.get(id)?.parent), stateName(id)].map((name) =>
    relativePath(folder, join(workTreeDir, name)),
  );
  const commit = findLastVersion(git, names[0]!);
  const read = (): (string | undefined)[] =>
    git.readBlobs(names.map((name) => `${commit}:./${name}`)).map((bytes) => bytes?.toString());
  return commit && holds(values.length > 0 ? read() : []) ? [...found, { where: 'project', commit }] : found;
}

/** Notes which history still has what this change has removed, and says so. */
export function noteLeftovers(session: Session, draft: Draft): void {
  const { record } = draft.settings;
  const added = [...draft.removals].flatMap(([id, { what, values }]) => {
    const code = draft.formerChats.get(id)?.code ?? draft.registry.get('chat', id)?.code ?? id;
    const places = attempt(id, [], () => findLeftovers(session, draft, id, values));
    if (!places) {
      draft.notes.push(`Git's history could not be read, and may still have what was removed from ${code}.`);
    }
    return (places ?? []).map((place) => ({ code, what, ...place }));
  });
  const isReplaced = (old: Leftover): boolean =>
    added.some(({ code, what, where }) => code === old.code && what === old.what && where === old.where);
  record.leftInHistory = [...record.leftInHistory.filter((old) => !isReplaced(old)), ...added];
  draft.notes.push(...describeLeftovers(session, added).map(describeTask));
}
