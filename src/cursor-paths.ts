import { listWorkspaces } from './cursor-workspaces.js';
import type { Environment } from './environment.js';
import { attempt } from './errors.js';
import { exists, listFolder, realPath } from './files.js';
import { listCursorSlugs, pathRules, samePath, toCursorSlug, toLocation } from './path-rules.js';

export interface CursorSettings {
  home?: string;
  projectsDir?: string;
  transcriptsDir?: string;
  userDir?: string;
}

export interface CursorPaths {
  /** The folders that hold one directory for each project slug. Import writes to the first. */
  projectsDirs: [string, ...string[]];
  slug: string;
  /** This project's transcripts. */
  transcriptsDir: string;
  /** Cursor's `User` folder. */
  userDir: string;
  database: string;
  /** Folders of the command-line agent, which hold `chats/` and `acp-sessions/`. */
  cliDirs: string[];
  /** The one of them that it uses with these variables. */
  cliDir: string;
}

export const TRANSCRIPTS = 'agent-transcripts';

const WINDOWS_USERS = '/mnt/c/Users';

type Machine = Pick<Environment, 'platform' | 'home' | 'vars'>;

/** Under WSL, Cursor's window and its database are on the Windows side. */
function findWindowsUserDir({ vars }: Machine): string | undefined {
  const toUserDir = (profile: string): string => below(profile, 'AppData', 'Roaming', 'Cursor', 'User');
  const hasDatabase = (dir: string): boolean =>
    attempt(dir, [], () => exists(below(dir, 'globalStorage', 'state.vscdb'))) === true;
  // WSL adds Windows's PATH to its own, as in /mnt/c/Users/Kim/AppData/Local/Microsoft/WindowsApps.
  const hints = [vars.APPDATA, vars.PATH]
    .join(':')
    .split(':')
    .flatMap((path) => /^\/.+(?=\/AppData\/)/.exec(path) ?? []);
  const hinted = [...hints, vars.USERPROFILE ?? []].flat().map(toUserDir).find(hasDatabase);
  if (hinted) return hinted;
  const profiles = attempt(WINDOWS_USERS, [], () => listFolder(WINDOWS_USERS)) ?? [];
  const found = profiles.map(({ name }) => toUserDir(below(WINDOWS_USERS, name))).filter(hasDatabase);
  // Of several people's, any could be this user's.
  return found.length === 1 ? found[0] : undefined;
}

/** The names under which a Cursor on Windows knows a folder of this WSL distribution. */
export function listWslLocations(
  { vars: { WSL_DISTRO_NAME: distribution } }: Machine,
  root: string,
): string[] {
  const names = distribution ? new Set([distribution, distribution.toLowerCase()]) : [];
  return [...names].flatMap((name) => toLocation(`vscode-remote://wsl%2B${name}${encodeURI(root)}`) ?? []);
}

function defaultUserDir(machine: Machine): string {
  const { platform, home, vars } = machine;
  if (platform === 'darwin') return below(home, 'Library', 'Application Support', 'Cursor', 'User');
  if (platform === 'win32') return below(vars.APPDATA || below(home, 'AppData', 'Roaming'), 'Cursor', 'User');
  const own = below(vars.XDG_CONFIG_HOME || below(home, '.config'), 'Cursor', 'User');
  return (vars.WSL_DISTRO_NAME && !exists(below(own, 'globalStorage')) && findWindowsUserDir(machine)) || own;
}

function below(folder: string, ...names: string[]): string {
  return pathRules(folder).join(folder, ...names);
}

/** A path with accents has two spellings, each with a slug of its own. Cursor's records show which it uses. */
function chooseSlug(root: string, userDir: string, projectsDir: string): string {
  if (root.normalize('NFC') === root.normalize('NFD')) return toCursorSlug(root);
  // The survey of Cursor's stores reports what cannot be read.
  const opened = listWorkspaces(userDir, []).filter(({ location }) => samePath(location, root));
  const slugs =
    opened.length > 0 ? opened.map(({ location }) => toCursorSlug(location)) : listCursorSlugs(root);
  return slugs.find((slug) => exists(below(projectsDir, slug))) ?? slugs[0]!;
}

export function findCursorPaths(machine: Machine, root: string, settings: CursorSettings): CursorPaths {
  const { home, vars } = machine;
  const cursorHome = settings.home ?? below(home, '.cursor');
  const projectsDir = settings.projectsDir ?? below(cursorHome, 'projects');
  const moved = !settings.home && !settings.projectsDir && vars.CURSOR_DATA_DIR;
  const given = settings.userDir ?? defaultUserDir(machine);
  // Cursor's own flag of this name takes the folder above `User`, so people give either.
  const userDir = exists(below(given, 'User', 'globalStorage')) ? below(given, 'User') : given;
  const projectsDirs: CursorPaths['projectsDirs'] = moved
    ? [below(moved, 'projects'), projectsDir]
    : [projectsDir];
  const cliDirs = [
    cursorHome,
    vars.CURSOR_CONFIG_DIR,
    ...['cursor', 'Cursor'].map((name) => below(vars.XDG_CONFIG_HOME || below(home, '.config'), name)),
  ];
  const slug = chooseSlug(root, userDir, projectsDirs[0]);
  return {
    projectsDirs,
    slug,
    transcriptsDir: settings.transcriptsDir ?? below(projectsDirs[0], slug, TRANSCRIPTS),
    userDir,
    database: below(userDir, 'globalStorage', 'state.vscdb'),
    cliDirs: [...new Set(cliDirs.filter((dir): dir is string => Boolean(dir)).map(realPath))],
    cliDir:
      settings.home ??
      (vars.CURSOR_CONFIG_DIR || (vars.XDG_CONFIG_HOME ? below(vars.XDG_CONFIG_HOME, 'cursor') : cursorHome)),
  };
}
