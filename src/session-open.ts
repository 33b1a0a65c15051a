import type { Environment } from './environment.js';
import { describeProblem, FatalError, toProblem } from './errors.js';
import type { Output } from './output.js';
import { openProject, type ProjectFlags } from './project.js';
import type { Session } from './session.js';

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

export function openSession(env: Environment, out: Output, flags: ProjectFlags): Session {
  const session = { env, out, project: openProject(env, flags, out.warn) };
  out.debug(`Config: ${session.project.configFile ?? 'none'}`);
  out.debug(`Archive: ${session.project.archiveDir} (${session.project.home})`);
  return session;
}
