import { readRepositories } from './cursor-db-index.js';
import { hasSlug } from './cursor-slug-folders.js';
import type { Survey } from './cursor-survey.js';
import { isUri, lastSegment, samePath, toCursorSlug } from './path-rules.js';
import { toPath } from './path-uris.js';
import type { SqliteReader } from './sqlite-reader.js';

// Folders that CAM cannot look into, because they are gone or on another machine.

/** `~/.cursor/worktrees/<repository>/<name>`. Cursor deletes the older ones by itself, and keeps their chats. */
const CURSOR_WORKTREE = /[\\/]\.cursor[\\/]worktrees[\\/]([^\\/]+)[\\/]/;

/** Takes in a removed worktree of the project, and names a folder that is probably the project's. */
export function judgeElsewhere(
  survey: Survey,
  location: string,
  chats: Map<string, number | undefined>,
  database: SqliteReader | undefined,
): void {
  const isRemote = isUri(location);
  if (survey.claim(location) !== 'foreign' || (!isRemote && !survey.isGone(location))) return;
  const repository = CURSOR_WORKTREE.exec(location)?.[1];
  const records = [...(isRemote ? [] : chats)].flatMap(([id, rowid]) => {
    const read = () => database?.read((query) => readRepositories(query, id));
    return survey.tryRead(location, () => survey.cache.memo(`repositories:${id}`, String(rowid), read)) ?? [];
  });
  const others = records.flatMap(({ paths }) => paths.filter((path) => !samePath(path, location)));
  const isOurs = (path: string): boolean => survey.findRoot(path) !== undefined;
  const isWorktree = repository !== undefined || records.some((record) => record.isWorktree);
  if (isWorktree && others.length > 0 && others.every(isOurs)) return survey.adopt(location);

  const name = lastSegment(survey.scope.mainRoot).toLowerCase();
  const names = [repository, lastSegment(toPath(location)).replace(/\.code-workspace$/, '')];
  const isLikely =
    others.length > 0 && isWorktree ? others.some(isOurs) : names.some((one) => one?.toLowerCase() === name);
  // A local folder with the project's own slug is told apart transcript by transcript.
  const isTwin = !isRemote && hasSlug(location, toCursorSlug(survey.scope.root));
  const unarchived = [...chats.keys()].filter((id) => !survey.ours.has(id)).length;
  if (isLikely && !isTwin && unarchived > 0) survey.reportLikely(location, unarchived);
}
