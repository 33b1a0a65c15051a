import { Writable } from 'node:stream';
import { exportCommand } from './cmd-export.js';
import type { Environment } from './environment.js';
import { CamError, EXIT, explain, type ExitCode } from './errors.js';
import { findOperation } from './git-layout.js';
import { Output } from './output.js';
import { discoverRoot, openProject, type ProjectFlags } from './project.js';
import { oneLine } from './text.js';
import { logHookRun } from './user-hook-log.js';

/**
 * An export as Cursor's hooks run it. Other output could be sent to the agent as a prompt, and exit code 2
 * would block it, so whatever happens this prints `{}` and succeeds. `cam doctor` shows what went wrong.
 */
export async function runHook(env: Environment, flags: ProjectFlags): Promise<ExitCode> {
  let said = '';
  const sink = new Writable({
    write(chunk, _encoding, done) {
      said += String(chunk);
      done();
    },
  });
  let failure: string | undefined;
  try {
    const out = await Output.create({ ...env, stdout: sink, stderr: sink }, { quiet: true });
    const project = openProject(env, flags, out.warn);
    // A write would get in git's way, and the next run catches up.
    const exitCode = findOperation(project.archiveDir)
      ? EXIT.done
      : await exportCommand({ env, out, project }, {});
    if (exitCode !== EXIT.done) failure = said;
  } catch (error) {
    failure = `${said}${error instanceof CamError ? explain(error) : String(error)}`;
  }
  try {
    logHookRun(env, discoverRoot(env), failure && oneLine(failure, 1000));
  } catch (error) {
    env.stderr.write(`cam could not log this run: ${String(error)}\n${failure ?? ''}`);
  }
  env.stdout.write('{}\n');
  return EXIT.done;
}
