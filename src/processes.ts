import { spawnSync, type SpawnSyncReturns } from 'node:child_process';
import { readFileSync, readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import type { Environment } from './environment.js';
import { CamError, errorCode } from './errors.js';
import { listFolder } from './files.js';

export function isAlive(pid: number): boolean {
  if (!(pid > 0)) return false;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'EPERM';
  }
}

function run({ vars }: Environment, command: string, args: string[]): SpawnSyncReturns<string> {
  const env = { ...vars, LC_ALL: 'C', TZ: 'UTC' };
  return spawnSync(command, args, { env, encoding: 'utf8', maxBuffer: 64_000_000, windowsHide: true });
}

/** When a process started, rounded down. NaN if the system does not say. */
export function readStartTime(env: Environment, pid: number): number {
  if (pid === process.pid) return Math.floor(performance.timeOrigin);
  const script = `(Get-CimInstance Win32_Process -Filter 'ProcessId=${pid}').CreationDate.ToUniversalTime().ToString('s')`;
  // `2026-05-04T10:00:00` from PowerShell, and `Mon May  4 10:00:00 2026` from ps.
  const { status, stdout } =
    env.platform === 'win32'
      ? run(env, 'powershell.exe', ['-NoProfile', '-Command', script])
      : run(env, 'ps', ['-o', 'lstart=', '-p', String(pid)]);
  return status === 0 ? Date.parse(`${stdout.trim()}Z`) : NaN;
}

function linesFrom(env: Environment, command: string, args: string[]): string[] {
  const { status, stdout } = run(env, command, args);
  if (status === 0) return stdout.split(/\r?\n/);
  throw new CamError(
    'unreadable',
    `Could not list the running programs with ${command}, so CAM cannot tell whether Cursor is closed.`,
  );
}

/** A process may end between the listing and the look, or be another user's. */
function ifVisible(look: () => string): string {
  try {
    return look();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(errorCode(error) ?? '')) return '';
    throw error;
  }
}

/** The running programs: paths on macOS, names elsewhere. From WSL, `onWindows` lists those of Windows. */
export function runningPrograms(env: Environment, onWindows: boolean): string[] {
  if (onWindows) {
    return linesFrom(env, 'tasklist.exe', ['/FO', 'CSV', '/NH']).map((line) => line.split('"')[1] ?? '');
  }
  if (env.platform === 'darwin') return linesFrom(env, 'ps', ['-axo', 'comm']);
  return listFolder('/proc')
    .filter(({ name }) => /^\d+$/.test(name))
    .flatMap(({ name }) => [
      ifVisible(() => readFileSync(`/proc/${name}/comm`, 'utf8').trim()),
      ifVisible(() => basename(readlinkSync(`/proc/${name}/exe`))),
    ]);
}
