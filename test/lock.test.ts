import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { build } from 'esbuild';
import { withLock } from '../src/user-lock.js';
import { write } from './support/cursor.js';
import { REPOSITORY, scratch } from './support/desk.js';

const holderScript = join(scratch(), 'holder.mjs');
await build({
  stdin: {
    resolveDir: REPOSITORY,
    contents: `import { withLock } from './src/user-lock.ts';
      const env = { platform: process.argv[2], vars: process.env, now: Date.now, throwIfInterrupted: async () => {} };
      await withLock(env, process.argv[3], () => {}, async () => {
        console.log('held');
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      });`,
  },
  bundle: true,
  format: 'esm',
  platform: 'node',
  outfile: holderScript,
});

// Linux has ps too, so it can also try the claims that macOS uses.
describe.each(process.platform === 'linux' ? ['linux', 'darwin'] : [process.platform])(
  'on %s',
  (platform) => {
    let clock = 0;
    const env = {
      platform,
      vars: process.env,
      now: () => (clock += 25_000),
      throwIfInterrupted: async () => {},
    };
    const enter = (folder, work = async () => 'entered') => withLock(env, folder, () => {}, work);
    const longFolder = () => join(scratch(), 'long-'.repeat(24));

    /** A process that takes the lock and never returns to its event loop. */
    async function hold(folder) {
      const child = spawn(process.execPath, [holderScript, platform, folder]);
      await once(child.stdout, 'data');
      return child;
    }

    async function kill(child) {
      child.kill('SIGKILL');
      await once(child, 'close');
    }

    test('a holder keeps the lock while busy or stopped, and loses it when killed', async () => {
      const folder = longFolder();
      const holder = await hold(folder);
      try {
        await expect(enter(folder)).rejects.toMatchObject({ kind: 'busy' });
        if (platform !== 'win32') holder.kill('SIGSTOP');
        await expect(enter(folder)).rejects.toMatchObject({ kind: 'busy' });
      } finally {
        await kill(holder);
      }
      expect(await enter(folder)).toBe('entered');
      expect(readdirSync(folder)).toEqual([]);
    });

    test("a dead holder's claim clears though another process has its id", async () => {
      const folder = longFolder();
      await kill(await hold(folder));
      const [left] = readdirSync(folder);
      renameSync(join(folder, left), join(folder, `${process.ppid}-0badc0de-1000`));
      write(join(folder, `${process.pid}-0badc0de-1000`), '');
      expect(await enter(folder)).toBe('entered');
      expect(readdirSync(folder)).toEqual([]);
    });

    test('locks nest, and a live claim with our own id is respected', async () => {
      const [outer, inner] = [longFolder(), longFolder()];
      expect(await enter(outer, () => enter(inner))).toBe('entered');
      await expect(enter(outer, () => enter(outer))).rejects.toMatchObject({ kind: 'busy' });
    });
  },
);
