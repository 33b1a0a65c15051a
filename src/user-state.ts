import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import * as v from 'valibot';
import { isSafeId } from './chat.js';
import type { Environment } from './environment.js';
import { CamError } from './errors.js';
import { readText, writeAtomic } from './files.js';
import { parseJson } from './json.js';
import { LIMITS } from './limits.js';

/** Reads one of CAM's private files. */
export function readState<T>(path: string, schema: v.GenericSchema<unknown, T>): T | undefined {
  const text = readText(path, LIMITS.chatRows);
  const result = text === undefined ? undefined : v.safeParse(schema, parseJson(text));
  if (result?.success === false) {
    throw new CamError('damaged', `${path} is damaged.`, 'Delete it and run the command again.');
  }
  return result?.output;
}

export function writeState(path: string, value: unknown): void {
  writeAtomic(path, `${JSON.stringify(value)}\n`, 'private');
}

const locateWorkstationId = (env: Environment): string => join(userFolders(env).state, 'workstation.json');

/** This user account's workstation id, if it has one yet. */
export function findWorkstationId(env: Environment): string | undefined {
  return readState(locateWorkstationId(env), v.object({ id: v.pipe(v.string(), v.check(isSafeId)) }))?.id;
}

/** Only a run that will write keeps a new one. */
export function readWorkstationId(env: Environment, keep: boolean): string {
  const known = findWorkstationId(env);
  const id = known ?? randomBytes(4).toString('hex');
  if (keep && !known) writeState(locateWorkstationId(env), { id });
  return id;
}

/** Where CAM keeps what is this user's alone. The cache is always safe to delete. */
export function userFolders({ platform, home, vars }: Environment): { state: string; cache: string } {
  if (platform === 'win32') {
    const base = join(vars.LOCALAPPDATA || join(home, 'AppData', 'Local'), 'cam');
    return { state: join(base, 'State'), cache: join(base, 'Cache') };
  }
  if (platform === 'darwin') {
    return {
      state: join(home, 'Library', 'Application Support', 'cam'),
      cache: join(home, 'Library', 'Caches', 'cam'),
    };
  }
  return {
    state: join(vars.XDG_STATE_HOME || join(home, '.local', 'state'), 'cam'),
    cache: join(vars.XDG_CACHE_HOME || join(home, '.cache'), 'cam'),
  };
}
