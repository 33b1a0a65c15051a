import { dirname, join, relative, resolve } from 'node:path';
import { VIEW } from './branch-view.js';
import { Clone } from './clone.js';
import { locateArchiveCache } from './clone-files.js';
import { findPrivatePlace, type Choice } from './clone-schema.js';
import { carryOver } from './clone-upgrade.js';
import { findConfigFile, loadConfig, LOCAL_CONFIG, type Config } from './config.js';
import { findCursorPaths, listWslLocations, type CursorPaths } from './cursor-paths.js';
import { WORKSPACE_FOLDER } from './cursor-settings.js';
import type { Environment } from './environment.js';
import { UsageError } from './errors.js';
import { canonicalPath, exists, realPath, statFile } from './files.js';
import { findMainCheckout, findRepository, findTopLevel, type Repository } from './git-repository.js';
import { digest } from './hash.js';
import { isInside, isUri, listAncestors, relativePath, resolvePath, toLocation } from './path-rules.js';
import { chooseHome } from './project-home.js';
import { ProjectScope, type KnownFolders } from './project-scope.js';
import { findDefaultArchive } from './project-site.js';
import type { Session } from './session.js';
import { userFolders } from './user-state.js';

export interface ProjectFlags {
  config?: string;
  project?: string;
  cursorDir?: string;
  cursorUserDataDir?: string;
}

/** Where everything is, once flags, config and defaults are combined. */
export interface ProjectSetup {
  root: string;
  /** The config's `project.root` leads out of the repository that CAM was run in. */
  isElsewhere: boolean;
  configFile: string | undefined;
  config: Config;
  /** Where the config puts the archive, or where it goes by default. */
  workTreeDir: string;
  cursor: CursorPaths;
  scope: ProjectScope;
  repository: Repository | undefined;
  clone: Clone;
}

export interface Project extends ProjectSetup {
  home: Choice['home'];
  archiveDir: string;
  /** Where people and `@` find the Markdown. */
  pagesDir: string;
  /** This archive's part of the clone's cache. */
  cacheDir: string;
  exportCache: string;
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

function openConfig(
  env: Environment,
  flag: string | undefined,
  folder: string,
  warn: (message: string) => void,
): Pick<ProjectSetup, 'config' | 'configFile'> {
  const configFile = findConfigFile(env, flag, folder);
  const main = findMainCheckout(env, folder);
  const config = loadConfig(configFile, [folder, ...(main ? [main.twin] : [])], warn);
  const own = join(folder, LOCAL_CONFIG);
  const isMains = main && configFile && dirname(configFile) === dirname(join(main.twin, LOCAL_CONFIG));
  if (isMains && exists(own)) warn(`${own} is ignored, since a worktree uses ${configFile}.`);
  return { config, configFile };
}

/** The top of the checkout, if the project stood in that folder. `key` is the project's folder within it. */
function toTop(folder: string, key: string): string {
  return resolve(folder, relative(`/${key}`, '/'));
}

function describeKnownFolders(clone: Clone): KnownFolders {
  const { key, state } = clone;
  const formerRoots = [...state.formerFolders].flatMap(([top, { noticed, left }]) =>
    left ? [[join(top, key), noticed] as const] : [],
  );
  const privateProjects = [...state.projects].flatMap(([other, { choice }]) =>
    other !== key && isInside(`/${other}`, `/${key}`) && choice && findPrivatePlace(choice)
      ? relative(`/${key}`, `/${other}`)
      : [],
  );
  return {
    formerRoots: new Map(formerRoots),
    privateProjects,
    belongElsewhere: (folder, chats) => clone.belongElsewhere(toTop(folder, key), chats),
  };
}

export function openProject(env: Environment, flags: ProjectFlags, warn: (message: string) => void): Project {
  const fromHere = (path: string | undefined): string | undefined =>
    path && resolvePath(path, env.cwd, env.home);
  // Some MCP clients leave the variable as it is, and start the server in the project.
  const named = fromHere(flags.project === WORKSPACE_FOLDER ? undefined : flags.project);
  if (named && !statFile(named)?.isDirectory()) {
    throw new UsageError(`The folder ${named}, named by --project, does not exist.`);
  }
  const discovered = named ?? discoverRoot(env);
  const { config, configFile } = openConfig(env, flags.config, discovered, warn);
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
    projectsDir: fromHere(flags.cursorDir),
    transcriptsDir: flags.cursorDir ? undefined : setting(config.cursor.transcripts_dir),
    userDir: fromHere(flags.cursorUserDataDir) ?? setting(config.cursor.user_data_dir),
  });
  const repository = findRepository(env, root);
  const key = relativePath(repository?.top ?? root, repository ? realPath(root) : root);
  const localAlso = also.filter((location) => !isUri(location)).map(canonicalPath);
  const setup = { root, config, configFile, workTreeDir, repository };
  const formerTops = localAlso.map((folder) => toTop(folder, key));
  const clone = new Clone(env, root, key, formerTops, (opened) =>
    carryOver(env, { ...setup, also: localAlso }, opened),
  );
  const scope = new ProjectScope(
    env,
    root,
    [...also, ...listWslLocations(env, root)],
    describeKnownFolders(clone),
  );
  const isElsewhere = !isInside(realPath(root), findTopLevel(realPath(discovered)) ?? realPath(discovered));
  return withHome(env, { ...setup, cursor, scope, clone, isElsewhere });
}

/** The project with its archive in the given home, or else in the one that the clone has now. */
export function withHome(env: Environment, project: ProjectSetup, home = chooseHome(env, project)): Project {
  const { root, workTreeDir, cursor, clone } = project;
  // A folder that the config puts outside the project stays where it is, and is synced from there.
  const archiveDir =
    home === 'branch' && isInside(workTreeDir, root) ? join(clone.dir, clone.record.copy) : workTreeDir;
  const cacheDir = locateArchiveCache(clone, archiveDir);
  return {
    ...project,
    home,
    archiveDir,
    pagesDir: archiveDir === workTreeDir ? archiveDir : join(root, VIEW),
    cacheDir,
    exportCache: join(cacheDir, `export-${digest(relative(clone.dir, root), cursor.database).slice(0, 16)}`),
  };
}

export function listUndoDirs({ env, project }: Session): string[] {
  return project.clone.record.undoDirs.map((dir) => join(userFolders(env).state, dir));
}
