import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { logRun } from './clone-files.js';
import type { Environment } from './environment.js';
import { attempt, EXIT } from './errors.js';
import { exists, removeFile } from './files.js';
import { isInside } from './path-rules.js';
import { isAlive } from './processes.js';
import type { Project, ProjectFlags } from './project.js';
import type { Session } from './session.js';
import { readState, writeState } from './user-state.js';

// When the background sync runs. Each run of the hook writes a request and starts a process that waits for it to be
// due. That process leaves as soon as the request is another's or is gone, so there is never more than one.

const MINUTE = 60_000;
/** That leaves time to mark a new chat private. */
const QUIET_MS = 2 * MINUTE;
const LATEST_MS = 5 * MINUTE;
const TIME_LIMIT_MS = 5 * MINUTE;
const RETRY_MS = { first: MINUTE / 4, longest: 2 * MINUTE, until: 24 * 60 * MINUTE };
const POLL_MS = 500;

const RequestSchema = v.object({
  id: v.string(),
  /** The time of the oldest turn that waits. */
  since: v.number(),
  due: v.number(),
  /** When a person last started a sync of their own. */
  takenOverAt: v.optional(v.number()),
});
type SyncRequest = v.InferOutput<typeof RequestSchema>;

const locateRequest = ({ clone }: Project): string => join(clone.cacheDir, 'sync-request.json');

/** One that is damaged is as good as none. */
function readRequest(project: Project): SyncRequest | undefined {
  return attempt('', [], () => readState(locateRequest(project), RequestSchema));
}

/** A worktree may be removed while its last turn waits. The same place in another checkout then serves. */
function relocate({ repository }: Project, path: string): string {
  if (!repository || exists(path) || !isInside(path, repository.top)) return path;
  const twins = repository.checkouts.map((checkout) => join(checkout, relative(repository.top, path)));
  return twins.find(exists) ?? path;
}

function startCam(session: Session, flags: ProjectFlags, args: string[], detached: boolean): ChildProcess {
  const { camDir, cwd, vars } = session.env;
  const locate = (path: string): string => relocate(session.project, path);
  const { config, project, cursorDir, cursorUserDataDir } = flags;
  const options = Object.entries({
    config,
    project,
    'cursor-dir': cursorDir,
    'cursor-user-data-dir': cursorUserDataDir,
  }).flatMap(([name, value]) => (value ? `--${name}=${locate(value)}` : []));
  const settings = { cwd: locate(cwd), env: vars, detached, stdio: 'ignore', windowsHide: true } as const;
  return spawn(
    process.execPath,
    [locate(join(camDir, 'bin', 'cam.js')), 'sync', ...args, ...options],
    settings,
  );
}

/** For the hook. A session's end syncs at once. */
export function requestSync(session: Session, flags: ProjectFlags, isSessionEnd: boolean): void {
  const { env, project } = session;
  const now = env.now();
  const earlier = readRequest(project);
  // The turns of a request that is already due are on their way.
  const since =
    earlier && earlier.due > now && earlier.since + LATEST_MS > now ? Math.min(earlier.since, now) : now;
  const request = {
    id: randomUUID(),
    since,
    due: isSessionEnd ? now : Math.min(now + QUIET_MS, since + LATEST_MS),
  };
  writeState(locateRequest(project), request);
  startCam(session, flags, [`--when-due=${request.id}`], true).unref();
}

/** The waiting process then leaves, and stops a sync that it has started. */
export function cancelSync(project: Project): void {
  removeFile(locateRequest(project));
}

/** For a person's sync: stops one in the background. Gives the function to call once the chats are published. */
export function takeOverSync({ env, project }: Session): () => void {
  const request = readRequest(project);
  if (!request) return () => undefined;
  writeState(locateRequest(project), { ...request, takenOverAt: env.now(), due: env.now() + QUIET_MS });
  return () => {
    if (readRequest(project)?.id === request.id) cancelSync(project);
  };
}

/** Also stops git and whatever that has started, such as an ssh that has stalled. */
function stopProcessTree({ platform }: Environment, { pid }: ChildProcess): void {
  if (platform === 'win32') spawnSync('taskkill', ['/pid', String(pid), '/t', '/f'], { windowsHide: true });
  else if (pid && isAlive(pid)) process.kill(-pid, 'SIGTERM');
}

/** Runs one sync in a process of its own, and tells whether to try again. */
async function syncOnce(
  session: Session,
  flags: ProjectFlags,
  { takenOverAt }: SyncRequest,
): Promise<boolean> {
  const { env, project } = session;
  // On Windows, a detached process would give each console program below it a window.
  const child = startCam(session, flags, ['--background'], env.platform !== 'win32');
  const ended = once(child, 'exit') as Promise<[code: number | null]>;
  const deadline = env.now() + TIME_LIMIT_MS;
  for (;;) {
    const result = await Promise.race([ended, sleep(POLL_MS)]);
    if (result) return result[0] === EXIT.offline;
    const request = readRequest(project);
    const isLate = env.now() > deadline;
    const isWanted = request && (request.takenOverAt ?? takenOverAt) === takenOverAt;
    if (isWanted && !isLate) continue;
    stopProcessTree(env, child);
    if (isLate) {
      logRun(
        env,
        relocate(project, project.root),
        'sync',
        'It was stopped after five minutes, and will be tried again.',
      );
    }
    return true;
  }
}

/** The waiting process. The clock is read anew at each look, so a laptop's sleep does not put the sync off. */
export async function syncWhenDue(session: Session, flags: ProjectFlags, id: string): Promise<void> {
  const { env, project } = session;
  // Windows refuses to rename a folder that a process is in.
  process.chdir(env.home);
  const giveUp = env.now() + RETRY_MS.until;
  let pause = RETRY_MS.first;
  for (
    let request = readRequest(project);
    request?.id === id && env.now() < giveUp;
    request = readRequest(project)
  ) {
    if (env.now() < request.due) {
      await sleep(POLL_MS);
      continue;
    }
    const isRetried = await syncOnce(session, flags, request);
    const now = readRequest(project);
    if (now?.id !== id) return;
    if (!isRetried) return cancelSync(project);
    writeState(locateRequest(project), { ...now, due: Math.max(now.due, env.now() + pause) });
    pause = Math.min(2 * pause, RETRY_MS.longest);
  }
}
