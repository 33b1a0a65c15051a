import { statfsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { KEYS, listColumns, sharedList } from './cursor-db.js';
import type { CursorPaths } from './cursor-paths.js';
import { listWorkspaces, type Workspace } from './cursor-workspaces.js';
import type { Environment } from './environment.js';
import { attempt, CamError, describeProblem, type Problem } from './errors.js';
import { exists, ifPresent, readText, realPath, statFile } from './files.js';
import { md5 } from './hash.js';
import { asObject } from './json.js';
import { LIMITS } from './limits.js';
import { isUri, nativeSpelling, samePath } from './path-rules.js';
import { isAlive, runningPrograms } from './processes.js';
import type { ProjectScope } from './project-scope.js';
import { loadSqlite, type Query } from './sqlite-reader.js';

/** The editor itself, and not its helpers, its remote server or its command-line agent. */
export function isCursorProgram(program: string): boolean {
  return /^(?:cursor(?:-bin|\.exe)?|\.cursor-wrapped|Cursor.*\.AppImage)$|\/Cursor\.app\/Contents\/MacOS\/Cursor$/i.test(
    program.trim(),
  );
}

/** A running Cursor would overwrite an import with the copy that it holds in memory. */
export function checkCursorIsClosed(env: Environment, { userDir }: CursorPaths): void {
  const onWindows =
    env.platform === 'win32' || (Boolean(env.vars.WSL_DISTRO_NAME) && userDir.startsWith('/mnt/'));
  const lock = join(dirname(userDir), 'code.lock');
  const pid = parseInt(readText(lock, LIMITS.config) ?? '');
  const sign = isAlive(pid)
    ? `process ${pid}, named in ${lock}`
    : runningPrograms(env, onWindows).find(isCursorProgram);
  if (sign === undefined) return;
  throw new CamError(
    'busy',
    `Cursor is running (${sign}).`,
    'Quit it fully, then run this again in a terminal outside Cursor.',
  );
}

const HEADER_COLUMNS = [
  'composerId',
  'workspaceId',
  'createdAt',
  'lastUpdatedAt',
  'isArchived',
  'isSubagent',
  'recency',
  'value',
];

/** The file systems through which WSL 2 and WSL 1 show a Windows drive: 9P and DrvFs. */
const WINDOWS_MOUNTS = [0x01021997, 0x53464846];

/** SQLite's locks and its shared memory do not reach from WSL to Windows. */
function checkSameSystem({ platform, vars }: Environment, database: string): void {
  if (platform !== 'linux' || !(vars.WSL_DISTRO_NAME || vars.WSL_INTEROP)) return;
  const isOnWindows =
    /^\/mnt\/[a-z]\//i.test(realPath(database)) ||
    WINDOWS_MOUNTS.includes(ifPresent(() => statfsSync(database).type) ?? 0);
  if (!isOnWindows) return;
  throw new CamError(
    'unsafe',
    `${database} is on a Windows drive, which cannot be written safely from WSL. Nothing was imported.`,
    'Run CAM on the Windows side, or import with --cli here.',
  );
}

/** The id that Cursor gives a folder today. An earlier clone at the same path had another. */
function computeWorkspaceId(location: string, platform: NodeJS.Platform): string {
  const stats = isUri(location) ? undefined : statFile(location);
  const salt =
    platform === 'linux'
      ? stats?.ino
      : platform === 'darwin'
        ? stats?.birthtime.getTime()
        : stats && Math.floor(stats.birthtimeMs);
  return md5(`${nativeSpelling(location)}${salt ?? ''}`);
}

function findWorkspace(env: Environment, cursor: CursorPaths, scope: ProjectScope): Workspace {
  // What cannot be read is most likely another project's, and matters only if this one is not found.
  const unread: Problem[] = [];
  const damaged = new Map<string, Problem>();
  const all = listWorkspaces(cursor.userDir, unread, damaged);
  const local = all.filter(
    ({ location }) =>
      !isUri(location) &&
      (samePath(location, scope.root) ||
        attempt(location, unread, () => realPath(location)) === scope.realRoot),
  );
  const candidates =
    local.length > 0
      ? local
      : all.filter(({ location }) => isUri(location) && scope.roots.includes(location));
  const lastUse = ({ database }: Workspace): number => statFile(database)?.mtimeMs ?? 0;
  const workspace =
    candidates.find(({ id, location }) => id === computeWorkspaceId(location, env.platform)) ??
    candidates.sort((a, b) => lastUse(b) - lastUse(a))[0];
  if (workspace) return workspace;
  const doubts = [...unread, ...damaged.values()].map(describeProblem);
  throw new CamError(
    'not-found',
    [
      ...doubts,
      `Cursor has never opened ${scope.root}${doubts.length > 0 ? ', as far as CAM can tell' : ''}.`,
    ].join('\n'),
    'Open the folder in Cursor once, quit Cursor, and run this again.',
  );
}

function checkSchema(query: Query, path: string): void {
  const headers = listColumns(query, 'composerHeaders');
  const isKeyValue = (table: string): boolean => listColumns(query, table).join() === 'key,value';
  if (headers.length === 0 && isKeyValue('ItemTable')) {
    throw new CamError(
      'unreadable',
      `This Cursor is too old for --sidebar: ${path} has no composerHeaders table.`,
      'Update Cursor and start it once.',
    );
  }
  if (
    !isKeyValue('ItemTable') ||
    !isKeyValue('cursorDiskKV') ||
    !HEADER_COLUMNS.every((column) => headers.includes(column))
  ) {
    throw new CamError(
      'newer-format',
      `${path} has a schema that CAM does not know.`,
      'Update CAM, or use the Markdown files with @.',
    );
  }
  const [, projects = [], members = {}] = [KEYS.globalList, KEYS.projects, KEYS.projectMembers].map((key) =>
    sharedList(query, key),
  );
  if (!Array.isArray(projects) || !asObject(members)) {
    throw new CamError(
      'unreadable',
      `The Agents window's project lists in ${path} have a shape that CAM does not know.`,
    );
  }
}

/** Checks everything before the first write, and gives the workspace that the chats will belong to. */
export async function checkSidebar(
  env: Environment,
  cursor: CursorPaths,
  scope: ProjectScope,
): Promise<Workspace> {
  checkSameSystem(env, cursor.database);
  if (!exists(cursor.database)) {
    throw new CamError(
      'not-found',
      `Cursor's database is not at ${cursor.database}.`,
      'Open this folder in Cursor once and quit it, or set --cursor-user-data-dir.',
    );
  }
  const problems: Problem[] = [];
  const reader = (await loadSqlite())(cursor.database);
  attempt('', problems, () => checkCursorIsClosed(env, cursor));
  attempt('', problems, () => reader.read((query) => checkSchema(query, cursor.database)));
  reader.close();
  const workspace = attempt('', problems, () => findWorkspace(env, cursor, scope));
  if (workspace && problems.length === 0) return workspace;
  throw new CamError('unreadable', [...problems.map(describeProblem), 'Nothing was imported.'].join('\n'));
}
