import type { Environment } from './environment.js';
import { CamError, EXIT, explain, type ExitCode } from './errors.js';
import { Output, type OutputFlags } from './output.js';
import type { ProjectFlags } from './project.js';
import type { Session } from './session.js';
import { openSession, refreshSession } from './session-open.js';

export function reportFailure(out: Output, error: unknown): ExitCode {
  out.error(explain(error));
  return error instanceof CamError ? error.exitCode : EXIT.failed;
}

/** Runs a command in a session of its own, and turns a failure into a message and an exit code. */
export async function runInSession(
  env: Environment,
  flags: ProjectFlags & OutputFlags & { _?: unknown[] },
  command: (session: Session) => Promise<ExitCode>,
): Promise<ExitCode> {
  const out = await Output.create(env, flags);
  try {
    const session = openSession(env, out, flags);
    // A sync fetches for itself, and reports what arrives.
    if (flags._?.[0] !== 'sync') await refreshSession(session);
    return await command(session);
  } catch (error) {
    return reportFailure(out, error);
  } finally {
    out.endProgress();
  }
}
