import { join } from 'node:path';
import * as v from 'valibot';
import type { Environment } from './environment.js';
import { realPath, removeFile } from './files.js';
import { digest } from './hash.js';
import { userFolders } from './user-folders.js';
import { readState, writeState } from './user-state.js';

const FailureSchema = v.object({ time: v.string(), message: v.string() });

// Keyed by the folder alone, since a config that cannot be read is one of the failures to keep.
function logPath(env: Environment, root: string): string {
  return join(userFolders(env).state, 'hooks', `${digest(realPath(root))}.json`);
}

/** A run that succeeds clears the last failure. */
export function logHookRun(env: Environment, root: string, failure: string | undefined): void {
  if (failure === undefined) removeFile(logPath(env, root));
  else writeState(logPath(env, root), { time: new Date(env.now()).toISOString(), message: failure });
}

export function lastHookFailure(
  env: Environment,
  root: string,
): v.InferOutput<typeof FailureSchema> | undefined {
  return readState(logPath(env, root), FailureSchema);
}
