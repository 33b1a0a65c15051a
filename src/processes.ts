import { spawnSync } from 'node:child_process';
import { readFileSync, readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import type { Environment } from './environment.js';
import { attempt, CamError, errorCode } from './errors.js';
import { listFolder } from './files.js';

export function isAlive(pid: number): boolean {
  if (!(pid > 0)) return false;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'EPERM';
  }
}

function linesFrom(env: Environment, command: string, args: string[]): string[] {
  const { status, stdout } = spawnSync(command, args, {
    env: env.vars,
    encoding: 'utf8',
    maxBuffer: 64_000_000,
  });
  if (status !== 0) {
    throw new CamError(
      'unreadable',
      `Could not list the running programs with ${command}, so CAM cannot tell whether Cursor is closed.`,
    );
  }
  return stdout.split(/\r?\n/);
}

/** The running programs: paths on macOS, names elsewhere. From WSL, `onWindows` lists those of Windows. */
export function runningPrograms(env: Environment, onWindows: boolean): string[] {
  if (onWindows) {
    return linesFrom(env, 'tasklist.exe', ['/FO', 'CSV', '/NH']).map((line) => line.split('"')[1] ?? '');
  }
  if (env.platform === 'darwin') return linesFrom(env, 'ps', ['-axo', 'comm']);
  // A process may end, or be another user's, between the listing and the look.
  return listFolder('/proc')
    .filter(({ name }) => /^\d+$/.test(name))
    .flatMap(({ name }) => [
      attempt(name, [], () => readFileSync(`/proc/${name}/comm`, 'utf8').trim()) ?? '',
      attempt(name, [], () => basename(readlinkSync(`/proc/${name}/exe`))) ?? '',
    ]);
}
