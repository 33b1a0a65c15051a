import { homedir, hostname } from 'node:os';
import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Interrupted } from './errors.js';

export type OutputStream = NodeJS.WritableStream & { isTTY?: boolean; columns?: number; rows?: number };

/** Everything that a command knows of the machine, so that tests can hand it another. */
export interface Environment {
  platform: NodeJS.Platform;
  home: string;
  hostname: string;
  cwd: string;
  /** CAM's own folder. */
  camDir: string;
  vars: Record<string, string | undefined>;
  stdin: NodeJS.ReadableStream & { isTTY?: boolean; unref?: () => unknown };
  stdout: OutputStream;
  stderr: OutputStream;
  now(): number;
  /** Called between chats: the one place where Ctrl-C takes effect in a command that writes. */
  throwIfInterrupted: () => Promise<void>;
}

export function processEnvironment(): Environment {
  let watching = false;
  let interrupted = false;
  for (const stream of [process.stdout, process.stderr]) {
    // A reader such as `head` may leave early. The command still finishes its work.
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
  return {
    platform: process.platform,
    home: homedir(),
    hostname: hostname(),
    cwd: process.cwd(),
    camDir: dirname(dirname(fileURLToPath(import.meta.url))),
    vars: process.env,
    get stdin() {
      return process.stdin;
    },
    stdout: process.stdout,
    stderr: process.stderr,
    now: Date.now,
    async throwIfInterrupted() {
      if (!watching) process.once('SIGINT', () => (interrupted = true));
      watching = true;
      await nextTurn();
      if (interrupted) throw new Interrupted();
    },
  };
}
