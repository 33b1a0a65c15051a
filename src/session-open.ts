import type { Environment } from './environment.js';
import { CamError, describeProblem, EXIT, explain, FatalError, toProblem, type ExitCode } from './errors.js';
import { Output, type OutputFlags } from './output.js';
import { openProject, withHome, type ProjectFlags } from './project.js';
import type { Session } from './session.js';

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

/** On the chats branch, a command first takes in what git has fetched. If that fails, the clone's copy still serves. */
export async function refreshSession(session: Session): Promise<void> {
  if (session.project.home !== 'branch') return;
  try {
    await (await import('./sync-receive.js')).catchUp(session);
  } catch (error) {
    const problem = toProblem(error);
    if (error instanceof FatalError || problem.kind === 'newer-format') throw error;
    session.out.warn(describeProblem(problem));
  }
}

/** For a server. Hooks and pulls change the archive while it runs, and a sync may move its home. */
export async function reopenSession(session: Session): Promise<void> {
  session.project.clone.refresh();
  session.project = withHome(session.env, session.project);
  await refreshSession(session);
}

export function openSession(env: Environment, out: Output, flags: ProjectFlags): Session {
  const session = { env, out, project: openProject(env, flags, out.warn) };
  const { configFile, archiveDir, home, clone } = session.project;
  out.debug(`Config: ${configFile ?? 'none'}`);
  out.debug(`Archive: ${archiveDir} (${home})`);
  if (clone.damage?.kind === 'newer-format') throw clone.damage;
  return session;
}
