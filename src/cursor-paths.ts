import { listWorkspaces } from './cursor-workspaces.js';
import type { Environment } from './environment.js';
import { exists, realPath } from './files.js';
import { listCursorSlugs, pathRules, samePath, toCursorSlug } from './path-rules.js';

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

type Machine = Pick<Environment, 'platform' | 'home' | 'vars'>;

function defaultUserDir({ platform, home, vars }: Machine): string {
  if (platform === 'darwin') return below(home, 'Library', 'Application Support', 'Cursor', 'User');
  if (platform === 'win32') return below(vars.APPDATA || below(home, 'AppData', 'Roaming'), 'Cursor', 'User');
  return below(vars.XDG_CONFIG_HOME || below(home, '.config'), 'Cursor', 'User');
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
