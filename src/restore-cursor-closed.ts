import { dirname, join } from 'node:path';
import type { CursorPaths } from './cursor-paths.js';
import type { Environment } from './environment.js';
import { CamError } from './errors.js';
import { readText } from './files.js';
import { LIMITS } from './limits.js';
import { isAlive, runningPrograms } from './processes.js';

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
