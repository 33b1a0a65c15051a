import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type * as Jsonc from 'jsonc-parser';
import { parseObject } from './cursor-db.js';
import { attempt, type Problem } from './errors.js';
import { listFolder, readText } from './files.js';
import { asString, dig, asObjects, type Json } from './json.js';
import { LIMITS } from './limits.js';
import { isUri, resolvePath } from './path-rules.js';
import { toLocation } from './path-uris.js';
import type { ProjectScope } from './project-scope.js';

export interface Workspace {
  id: string;
  /** A folder, a `.code-workspace` file or a remote URI. */
  location: string;
  database: string;
}

/** Whose a workspace is. A shared one holds this project beside others. */
export type Claim = { root: string } | 'shared' | 'foreign';

export function listWorkspaces(userDir: string, problems: Problem[]): Workspace[] {
  const storage = join(userDir, 'workspaceStorage');
  return (attempt(storage, problems, () => listFolder(storage)) ?? []).flatMap(({ name }) => {
    const file = join(storage, name, 'workspace.json');
    const described = parseObject(attempt(file, problems, () => readText(file, LIMITS.config)));
    const location = toLocation(asString(described?.folder) ?? asString(described?.workspace) ?? '');
    return location ? [{ id: name, location, database: join(storage, name, 'state.vscdb') }] : [];
  });
}

function isWorkspaceFile(location: string): boolean {
  return !isUri(location) && /\.code-workspace$|[\\/]workspace\.json$/.test(location);
}

function readWorkspaceFolders(file: string): string[] {
  // Few projects have such a file, so the parser for its comments is loaded only here.
  const { parse } = createRequire(import.meta.url)('jsonc-parser') as typeof Jsonc;
  const text = attempt(file, [], () => readText(file, LIMITS.config)) ?? '';
  return asObjects(dig(parse(text) as Json, 'folders')).flatMap((folder) => {
    const path = asString(folder.path);
    return (path ? resolvePath(path, dirname(file), '') : toLocation(asString(folder.uri) ?? '')) ?? [];
  });
}

export function judgeClaim(location: string, scope: ProjectScope): Claim {
  const root = scope.rootOf(location);
  if (!isWorkspaceFile(location)) return root ? { root } : 'foreign';
  const roots = readWorkspaceFolders(location).map((folder) => scope.rootOf(folder));
  const ours = roots.find(Boolean);
  if (root === location) return { root: ours ?? scope.root };
  if (roots.length === 0) return root ? { root } : 'foreign';
  if (!ours) return 'foreign';
  return roots.every(Boolean) ? { root: ours } : 'shared';
}
