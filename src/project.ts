import { dirname, join, relative, resolve } from 'node:path';
import { VIEW } from './branch-view.js';
import { findConfigFile, loadConfig, LOCAL_CONFIG, type Config } from './config.js';
import { findCursorPaths, type CursorPaths } from './cursor-paths.js';
import type { Environment } from './environment.js';
import { UsageError } from './errors.js';
import { exists, realPath, statFile } from './files.js';
import { findMainCheckout, findTopLevel } from './git-repository.js';
import { digest } from './hash.js';
import { isInside, isUri, listAncestors, resolvePath, toLocation } from './path-rules.js';
import { chooseHome, locateCopy, type Home } from './project-home.js';
import { ProjectScope } from './project-scope.js';
import { findDefaultArchive } from './project-site.js';
import { userFolders } from './user-folders.js';
import type { MemoryPlaces } from './user-memory.js';

export interface ProjectFlags {
  config?: string;
  project?: string;
  cursorDir?: string;
  cursorUserDataDir?: string;
}

/** Where everything is, once flags, config and defaults are combined. */
export interface Project extends Home, MemoryPlaces {
  root: string;
  configFile: string | undefined;
  config: Config;
  archiveDir: string;
  /** Where people and `@` find the Markdown. */
  pagesDir: string;
  cursor: CursorPaths;
  scope: ProjectScope;
  /** This user's private files about this archive: lock and journal. */
  stateDir: string;
  /** Where imports keep their undo records: the work tree's folder, then the branch's if the archive has moved. */
  undoDirs: string[];
  cacheFile: string;
}

export function discoverRoot({ cwd, camDir, vars }: Environment): string {
  const enclosing = isInside(cwd, camDir) ? findTopLevel(dirname(camDir)) : undefined;
  const root = enclosing ?? findTopLevel(cwd) ?? cwd;
  // The shell remembers the symlink that the user came through, and Cursor names its folders by it.
  const typed =
    vars.PWD && exists(vars.PWD)
      ? listAncestors(vars.PWD).find((folder) => realPath(folder) === root)
      : undefined;
  return typed ?? root;
}

/** The same before and after the folder is created. */
function canonicalPath(path: string): string {
  const existing = listAncestors(path).find(exists);
  return existing ? join(realPath(existing), relative(existing, path)) : path;
}

/** A worktree can be anywhere, so a path that leads out of the repository starts at the main checkout. */
function resolveSetting(env: Environment, path: string, base: string): string {
  const { home } = env;
  const own = resolvePath(path, base, home);
  const main = findMainCheckout(env, base);
  if (!main) return own;
  const shared = resolvePath(path, main.twin, home);
  // A link or a nested repository leads out of it too.
  const leadsOut = !exists(own) && findTopLevel(canonicalPath(shared)) !== main.mainTop;
  return leadsOut || !isInside(shared, main.mainTop) ? shared : own;
}

/** Where the main checkout's config names a folder of that checkout, a worktree uses its own. */
function resolveRoot(env: Environment, path: string, discovered: string, configFile: string): string {
  const root = resolveSetting(env, path, discovered);
  const main = findMainCheckout(env, discovered);
  const real = realPath(root);
  return main &&
    findTopLevel(real) === main.mainTop &&
    [main.mainTop, main.top].some((top) => isInside(configFile, top))
    ? join(main.top, relative(main.mainTop, real))
    : root;
}

/** The project's memory, if it is or was in that folder. A clone's git folder moves with it. */
function locateMemory(env: Environment, { repository, realRoot }: ProjectScope, folder: string): string {
  const moved = repository && {
    common: resolve(folder, relative(realRoot, repository.common)),
    below: relative(repository.top, realRoot),
  };
  return join(userFolders(env).state, 'projects', digest(moved ?? folder));
}

export function openProject(env: Environment, flags: ProjectFlags, warn: (message: string) => void): Project {
  const from = (base: string, path: string | undefined): string | undefined =>
    path && resolvePath(path, base, env.home);
  const named = from(env.cwd, flags.project);
  if (named && !statFile(named)?.isDirectory()) {
    throw new UsageError(`The folder ${named}, named by --project, does not exist.`);
  }
  const discovered = named ?? discoverRoot(env);
  const configFile = findConfigFile(env, flags.config, discovered);
  const config = loadConfig(configFile, warn);
  const [ownConfig, main] = [join(discovered, LOCAL_CONFIG), findMainCheckout(env, discovered)];
  if (
    main &&
    configFile &&
    dirname(configFile) === dirname(join(main.twin, LOCAL_CONFIG)) &&
    exists(ownConfig)
  ) {
    warn(`${ownConfig} is ignored, since a worktree uses ${configFile}.`);
  }
  const root =
    named ??
    (config.project.root ? resolveRoot(env, config.project.root, discovered, configFile!) : discovered);
  const setting = (path: string | undefined): string | undefined => path && resolveSetting(env, path, root);
  const workTreeDir = setting(config.export.output_dir) ?? findDefaultArchive(root);
  if (isInside(root, workTreeDir)) {
    throw new UsageError(
      `${configFile}: export.output_dir must be a folder of its own, not the project's or one above it.`,
    );
  }
  const also = config.project.also.map((location) =>
    isUri(location) ? (toLocation(location) ?? location) : resolveSetting(env, location, root),
  );
  const cursor = findCursorPaths(env, root, {
    home: setting(config.cursor.home),
    projectsDir: from(env.cwd, flags.cursorDir),
    transcriptsDir: flags.cursorDir ? undefined : setting(config.cursor.transcripts_dir),
    userDir: from(env.cwd, flags.cursorUserDataDir) ?? setting(config.cursor.user_data_dir),
  });
  const scope = new ProjectScope(env, root, also);
  const memoryDir = locateMemory(env, scope, scope.realRoot);
  const formerMemoryDirs = also
    .filter((location) => !isUri(location))
    .map((folder) => locateMemory(env, scope, canonicalPath(folder)));
  return withHome(env, { root, configFile, config, workTreeDir, cursor, scope, memoryDir, formerMemoryDirs });
}

/** The project with its archive in the given home, or else in the one that the clone has now. */
export function withHome(
  env: Environment,
  project: Pick<
    Project,
    'root' | 'configFile' | 'config' | 'workTreeDir' | 'cursor' | 'scope' | keyof MemoryPlaces
  >,
  wanted?: Home['home'],
): Project {
  const { root, workTreeDir, cursor } = project;
  const found = chooseHome(env, root, workTreeDir);
  const home = wanted ?? found.home;
  const archiveDir = home === 'branch' ? locateCopy(root, found) : workTreeDir;
  const [folders, archive] = [userFolders(env), canonicalPath(archiveDir)];
  const locateState = (dir: string): string => join(folders.state, 'archives', digest(canonicalPath(dir)));
  return {
    ...project,
    ...found,
    home,
    archiveDir,
    pagesDir: archiveDir === workTreeDir ? archiveDir : join(root, VIEW),
    stateDir: locateState(archiveDir),
    undoDirs: [...new Set([workTreeDir, archiveDir].map((dir) => join(locateState(dir), 'undo')))],
    cacheFile: join(folders.cache, `${digest(archive, root, cursor.database)}.json`),
  };
}
