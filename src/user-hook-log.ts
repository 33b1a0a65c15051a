import { join } from 'node:path';
import * as v from 'valibot';
import type { Environment } from './environment.js';
import { realPath } from './files.js';
import { digest } from './hash.js';
import { userFolders } from './user-folders.js';
import { readState, writeState } from './user-state.js';

/** Only a run that failed has a message. */
const RunSchema = v.object({ time: v.string(), message: v.optional(v.string()) });

// Keyed by the folder alone, since a config that cannot be read is one of the failures to keep.
function logPath(env: Environment, root: string): string {
  return join(userFolders(env).state, 'hooks', `${digest(realPath(root))}.json`);
}

export function logHookRun(env: Environment, root: string, failure: string | undefined): void {
  writeState(logPath(env, root), { time: new Date(env.now()).toISOString(), message: failure });
}

/** The hook's last run in a folder. */
export function readHookRun(env: Environment, root: string): v.InferOutput<typeof RunSchema> | undefined {
  return readState(logPath(env, root), RunSchema);
}
