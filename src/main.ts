import { isDeepStrictEqual } from 'node:util';
import { processEnvironment, type Environment } from './environment.js';
import type { ExitCode } from './errors.js';

export { processEnvironment };

export async function runCli(args: string[], env: Environment): Promise<ExitCode> {
  // These two run all day, and starting the parser would be a tenth of their time.
  if (isDeepStrictEqual(args, ['hooks', 'run'])) return (await import('./cmd-hooks-run.js')).runHook(env, {});
  if (isDeepStrictEqual(args, ['export'])) {
    const [{ runInSession }, { exportCommand }] = [
      await import('./session-open.js'),
      await import('./cmd-export.js'),
    ];
    return runInSession(env, {}, (session) => exportCommand(session, {}));
  }
  return (await import('./cli.js')).runCommand(args, env);
}
