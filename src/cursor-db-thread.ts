import { Worker } from 'node:worker_threads';
import type { StoredChat } from './cursor-row.js';
import type { JsonObject } from './json.js';

export type Request = [composerId: string, listed: JsonObject];

export interface Answer {
  /** The commit that the fingerprint is of. */
  stamp?: string;
  fingerprint: string;
  stored: StoredChat;
}

/** Reads and filters chats on another core. Where it fails, the caller reads the chat itself and reports why. */
export class DatabaseThread {
  private readonly worker: Worker;
  private readonly waiting: ((answer: string | undefined) => void)[] = [];
  private hasEnded = false;

  constructor(path: string, debug: (message: string) => void) {
    this.worker = new Worker(new URL('../dist/cursor-db-worker.js', import.meta.url), {
      workerData: path,
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
    });
    this.worker.on('message', (answer?: string) => this.waiting.shift()?.(answer));
    this.worker.on('error', (error: Error) => debug(`The reading thread failed: ${error.message}`));
    this.worker.on('exit', () => {
      this.hasEnded = true;
      for (const resolve of this.waiting.splice(0)) resolve(undefined);
    });
  }

  async read(...request: Request): Promise<Answer | undefined> {
    if (this.hasEnded) return undefined;
    this.worker.postMessage(request);
    const answer = await new Promise<string | undefined>((resolve) => this.waiting.push(resolve));
    return answer === undefined ? undefined : (JSON.parse(answer) as Answer);
  }

  async close(): Promise<void> {
    await this.worker.terminate();
  }
}
