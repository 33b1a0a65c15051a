import fs from 'node:fs';
import { errorCode } from './errors.js';
import { whenFree } from './files-held.js';

/** A batch's files are all open at once, beside those that the other work opens. */
const SYNCED_AT_ONCE = 16;

async function syncFile(path: string): Promise<void> {
  const options = { flag: 'r+', flush: true };
  await fs.promises.writeFile(path, '', options).catch((error: unknown) => {
    // A virus scanner opens each new file.
    if (!['EBUSY', 'EPERM', 'EACCES'].includes(errorCode(error) ?? '')) throw error;
    whenFree(path, () => fs.writeFileSync(path, '', options));
  });
}

/** Syncs files to disk in batches while other work goes on. A file system commits a batch at little more cost than one file. */
export class DiskSync {
  private waiting: [name: string, path: string][] = [];
  private running: Promise<unknown> = Promise.resolve();
  private failure: { name: string; error: unknown } | undefined;

  add(name: string, path: string): void {
    if (this.waiting.push([name, path]) === SYNCED_AT_ONCE) this.startBatch();
  }

  /** Syncs the rest, and gives the first file that failed. */
  async finish(): Promise<{ name: string; error: unknown } | undefined> {
    this.startBatch();
    await this.running;
    return this.failure;
  }

  /** Leaves no file open. */
  async abandon(): Promise<void> {
    this.waiting = [];
    await this.running;
  }

  private startBatch(): void {
    const batch = this.waiting.splice(0);
    const sync = ([name, path]: [string, string]): Promise<unknown> =>
      syncFile(path).catch((error: unknown) => (this.failure ??= { name, error }));
    this.running = this.running.then(() => Promise.all(batch.map(sync)));
  }
}
