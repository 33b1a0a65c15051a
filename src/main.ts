import { processEnvironment, type Environment } from './environment.js';
import type { ExitCode } from './errors.js';

export { processEnvironment };

export async function runCli(args: string[], env: Environment): Promise<ExitCode> {
  // The hook runs after every turn, and the parser would be a tenth of its time.
  if (args.length === 2 && args.join(' ') === 'hooks run') {
    return (await import('./cmd-hooks-run.js')).runHook(env, {});
  }
  return (await import('./cli.js')).runCommand(args, env);
}

export async function main(): Promise<void> {
  process.exitCode = await runCli(process.argv.slice(2), processEnvironment());
}
