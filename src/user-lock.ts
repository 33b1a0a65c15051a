import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, writeFileSync, type Dirent } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from './environment.js';
import { CamError, errorCode } from './errors.js';
import { exists, listFolder, removeFile, statFile } from './files.js';
import { isAlive, readStartTime } from './processes.js';

// A claim is named `<process id>-<random>-<start time>`. On Linux, where a process id means nothing outside
// its container, it is a socket: the kernel answers for a holder that is stopped or busy, until it dies.

const LOCK_WAIT_MS = 60_000;
const NO_SOCKETS = ['EPERM', 'EACCES', 'ENOTSUP', 'ENOSYS', 'EINVAL', 'EIO', 'ENOENT'];

/** `sockets` is a short path to the same folder, since a socket's path may have only 107 bytes. */
interface LockFolder {
  folder: string;
  sockets?: string;
}

/** Gives the function that withdraws the claim. */
async function leaveClaim({ folder, sockets }: LockFolder, name: string): Promise<() => void> {
  try {
    if (sockets) {
      const server = createServer((caller) => caller.destroy()).unref();
      await once(server.listen(join(sockets, name)), 'listening');
      return () => server.close();
    }
  } catch (error) {
    if (!NO_SOCKETS.includes(errorCode(error) ?? '')) throw error;
  }
  writeFileSync(join(folder, name), '');
  return () => removeFile(join(folder, name));
}

/** When in doubt, a claim is held. */
async function isHeld(env: Environment, { folder, sockets }: LockFolder, entry: Dirent): Promise<boolean> {
  if (sockets && entry.isSocket()) {
    const call = connect(join(sockets, entry.name));
    const failure = await once(call, 'connect').then(() => undefined, errorCode);
    call.destroy();
    return failure !== 'ECONNREFUSED';
  }
  // A process that is younger than the claim's maker has only inherited its id.
  const pid = parseInt(entry.name);
  const started = Number(entry.name.split('-')[2] ?? statFile(join(folder, entry.name))?.mtimeMs);
  return isAlive(pid) && !(readStartTime(env, pid) > started);
}

/** Removes the claims of dead processes, and gives the id of a live one. */
async function findRival(env: Environment, place: LockFolder, own: string): Promise<number | undefined> {
  for (const entry of listFolder(place.folder).filter(({ name }) => name !== own)) {
    if (await isHeld(env, place, entry)) return parseInt(entry.name);
    removeFile(join(place.folder, entry.name));
  }
  return undefined;
}

/**
 * One writer at a time. Each process leaves a claim of its own and then looks for others, so clearing a
 * dead process's claim can never remove a live one.
 */
export async function withLock<T>(
  env: Environment,
  folder: string,
  onWait: (pid: number) => void,
  work: () => Promise<T>,
): Promise<T> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const handle = env.platform === 'linux' ? openSync(folder, 'r') : undefined;
  const place = { folder, sockets: handle === undefined ? undefined : `/proc/self/fd/${handle}` };
  const deadline = env.now() + LOCK_WAIT_MS;
  try {
    for (let round = 0; ; round++) {
      await env.throwIfInterrupted();
      const own = `${process.pid}-${randomBytes(4).toString('hex')}-${readStartTime(env, process.pid)}`;
      const withdraw = await leaveClaim(place, own);
      let rival: number | undefined;
      try {
        rival = await findRival(env, place, own);
        // A socket exists an instant before it listens, and a rival may have cleared it then.
        if (rival === undefined && exists(join(folder, own))) return await work();
      } finally {
        withdraw();
      }
      if (rival === undefined) continue;
      if (round === 0) onWait(rival);
      if (env.now() > deadline) {
        throw new CamError(
          'busy',
          `Another cam (process ${rival}) is still writing this archive.`,
          'Run the command again when it has finished.',
        );
      }
      await sleep(20 + Math.random() * 100);
    }
  } finally {
    if (handle !== undefined) closeSync(handle);
  }
}
