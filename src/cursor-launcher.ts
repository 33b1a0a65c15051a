import { spawnSync, type SpawnSyncOptions } from 'node:child_process';
import { delimiter, isAbsolute, join, relative } from 'node:path';
import type { Environment } from './environment.js';
import { exists, realPath } from './files.js';
import { PACKAGE_NAME, VERSION } from './package-info.js';
import { isInside } from './path-rules.js';

/** How Cursor can start CAM. Never through npx, which would fetch the unrelated package `cam`. */
export type Launcher = { kind: 'project' | 'absolute'; script: string } | { kind: 'global' };

export const GLOBAL: Launcher = { kind: 'global' };
export const INSTALLED = { kind: 'project', script: `node_modules/${PACKAGE_NAME}/bin/cam.js` } as const;

export const ABSOLUTE_LAUNCHER_WARNING =
  "CAM is installed neither in this project nor globally, so the entry holds this machine's path to it. Install CAM and run this again before you commit that file.";

const PATIENCE_MS = 20_000;

/** The variables as Cursor would have them, with no way for a program in the project to stand in for `node` or `cam`. */
function cursorVariables({ vars }: Environment): Environment['vars'] {
  const name = Object.keys(vars).find((key) => key.toUpperCase() === 'PATH') ?? 'PATH';
  // npm puts a package's own bin folder on the PATH only while one of its scripts runs.
  const folders = (vars[name] ?? '')
    .split(delimiter)
    .filter((folder) => isAbsolute(folder.replace(/^"/, '')) && !/node_modules[\\/]\.bin$/.test(folder));
  return { ...vars, [name]: folders.join(delimiter), NoDefaultCurrentDirectoryInExePath: '1' };
}

/** The version of the CAM that a shell's line, or a program with its arguments, starts. `--version` does no work. */
export function askVersion(env: Environment, command: string | string[], cwd = env.home): string | undefined {
  const options: SpawnSyncOptions = {
    cwd,
    env: cursorVariables(env),
    timeout: PATIENCE_MS,
    windowsHide: true,
  };
  const { stdout } =
    typeof command === 'string'
      ? spawnSync(`${command} --version`, { ...options, shell: true })
      : spawnSync(command[0]!, [...command.slice(1), '--version'], options);
  return /^\d+\.\d+\.\d+\S*$/.exec(String(stdout).trim())?.[0];
}

export function locateOwnScript({ camDir }: Environment): string {
  return realPath(join(camDir, 'bin', 'cam.js'));
}

export function findLauncher(env: Environment, root: string): Launcher {
  const script = locateOwnScript(env);
  if (exists(join(root, INSTALLED.script))) return INSTALLED;
  if (isInside(script, realPath(root))) {
    return { kind: 'project', script: relative(realPath(root), script).replaceAll('\\', '/') };
  }
  // Only running it shows what is behind a shim, such as Volta's, pnpm's or `cam.cmd`.
  if (askVersion(env, 'cam') === VERSION) return GLOBAL;
  return { kind: 'absolute', script: script.replaceAll('\\', '/') };
}
