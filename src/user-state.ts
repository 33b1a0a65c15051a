import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import * as v from 'valibot';
import { isSafeId } from './chat.js';
import type { Environment } from './environment.js';
import { CamError } from './errors.js';
import { readText, writeAtomic } from './files.js';
import { parseJson } from './json.js';
import { LIMITS } from './limits.js';
import { userFolders } from './user-folders.js';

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

/** This user account's workstation id. Only a run that will write keeps a new one. */
export function readWorkstationId(env: Environment, keep: boolean): string {
  const path = join(userFolders(env).state, 'workstation.json');
  const known = readState(path, v.object({ id: v.pipe(v.string(), v.check(isSafeId)) }))?.id;
  const id = known ?? randomBytes(4).toString('hex');
  if (keep && !known) writeState(path, { id });
  return id;
}
