import { dirname, join } from 'node:path';
import { parse } from 'jsonc-parser';
import { parseObject } from './cursor-db.js';
import { attempt, CamError, explain, toProblem, type Problem } from './errors.js';
import { listFolder, readText } from './files.js';
import { asObjects, asString, dig, type Json } from './json.js';
import { LIMITS } from './limits.js';
import { isUri, resolvePath, samePath, toLocation } from './path-rules.js';
import type { ProjectScope } from './project-scope.js';

export interface Workspace {
  id: string;
  /** A folder, a `.code-workspace` file or a remote URI. */
  location: string;
  database: string;
}

/** Whose a workspace is. A shared one holds this project beside others. */
export type Claim = { root: string } | 'shared' | 'foreign';

/** Undefined for a window with no folder, which has no such file. */
function readLocation(file: string): string | undefined {
  const text = readText(file, LIMITS.config);
  if (text === undefined) return undefined;
  const described = parseObject(text);
  const location = toLocation(asString(described?.folder) ?? asString(described?.workspace) ?? '');
  if (location) return location;
  throw new CamError(
    'damaged',
    `${file} is damaged, so CAM cannot tell which project its chats belong to.`,
    'Quit Cursor, delete that file, and open the folder in Cursor again.',
  );
}

/** One that cannot be read may be any project's, so it goes in `damaged`, by id, until a chat points at it. */
export function listWorkspaces(
  userDir: string,
  problems: Problem[],
  damaged = new Map<string, Problem>(),
): Workspace[] {
  const storage = join(userDir, 'workspaceStorage');
  return (attempt(storage, problems, () => listFolder(storage)) ?? []).flatMap(({ name }) => {
    const file = join(storage, name, 'workspace.json');
    try {
      const location = readLocation(file);
      return location ? [{ id: name, location, database: join(storage, name, 'state.vscdb') }] : [];
    } catch (error) {
      damaged.set(name, toProblem(error, file));
      return [];
    }
  });
}

function isWorkspaceFile(location: string): boolean {
  return !isUri(location) && /\.code-workspace$|[\\/]workspace\.json$/.test(location);
}

function readWorkspaceFolders(file: string, debug?: (message: string) => void): string[] {
  let text = '';
  try {
    text = readText(file, LIMITS.config) ?? '';
  } catch (error) {
    debug?.(`Judging the workspace by its place alone: ${explain(error)}`);
  }
  return asObjects(dig(parse(text) as Json, 'folders')).flatMap((folder) => {
    const path = asString(folder.path);
    return (path ? resolvePath(path, dirname(file), '') : toLocation(asString(folder.uri) ?? '')) ?? [];
  });
}

export function judgeClaim(location: string, scope: ProjectScope, debug?: (message: string) => void): Claim {
  const root = scope.rootOf(location);
  if (!isWorkspaceFile(location)) return root ? { root } : 'foreign';
  const roots = readWorkspaceFolders(location, debug).map((folder) => scope.rootOf(folder));
  const ours = roots.find(Boolean);
  if (root && samePath(root, location)) return { root: ours ?? scope.root };
  if (roots.length === 0) return root ? { root } : 'foreign';
  if (!ours) return 'foreign';
  return roots.every(Boolean) ? { root: ours } : 'shared';
}
