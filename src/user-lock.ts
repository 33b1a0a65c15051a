import { randomBytes } from 'node:crypto';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from './environment.js';
import { CamError } from './errors.js';
import { listFolder, removeFile, statFile, writeAtomic } from './files.js';
import { isAlive } from './processes.js';

const PATIENCE_MS = 60_000;

/** Removes the claims of dead processes, and gives the id of a live one. */
function liveRival(folder: string, own: string): number | undefined {
  const bootTime = Date.now() - uptime() * 1000;
  for (const { name } of listFolder(folder)) {
    if (name === own) continue;
    const pid = parseInt(name);
    // After a restart, the same process id belongs to something else.
    if (isAlive(pid) && (statFile(join(folder, name))?.mtimeMs ?? 0) > bootTime - 60_000) return pid;
    removeFile(join(folder, name));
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
  const own = `${process.pid}-${randomBytes(4).toString('hex')}`;
  const deadline = env.now() + PATIENCE_MS;
  try {
    for (let round = 0; ; round++) {
      await env.breathe();
      writeAtomic(join(folder, own), '', 'private');
      const rival = liveRival(folder, own);
      if (rival === undefined) return await work();
      removeFile(join(folder, own));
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
    removeFile(join(folder, own));
  }
}
