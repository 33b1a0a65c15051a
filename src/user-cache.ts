import { explain } from './errors.js';
import { readText, writeAtomic } from './files.js';
import { sha256 } from './hash.js';
import { LIMITS } from './limits.js';
import { BUILD } from './package-info.js';

type Entries = Map<string, [stamp: string, value: unknown]>;

/** Remembers results for as long as their stamp holds. Losing it costs time and nothing else. */
export class Cache {
  /** Nothing came from an earlier run. */
  isNew = true;
  private changed = false;
  private entries: Entries = new Map();

  private constructor(
    private readonly path: string,
    private readonly debug?: (message: string) => void,
  ) {}

  static empty(path: string, debug?: (message: string) => void): Cache {
    return new Cache(path, debug);
  }

  /** The first line is a checksum, so a file that is damaged or from another build is passed over whole. */
  static load(path: string, debug?: (message: string) => void): Cache {
    const cache = new Cache(path, debug);
    try {
      const [seal, body = ''] = readText(path, LIMITS.chatFile)?.split('\n') ?? [];
      if (seal === sha256(BUILD + body)) cache.entries = new Map(JSON.parse(body) as Entries);
      cache.isNew = cache.entries.size === 0;
    } catch (error) {
      debug?.(`The cache was not read: ${explain(error)}`);
    }
    return cache;
  }

  get<T>(key: string, stamp: string): T | undefined {
    const entry = this.entries.get(key);
    return entry?.[0] === stamp ? (entry[1] as T) : undefined;
  }

  has(key: string): boolean {
    return this.entries.has(key);
  }

  set(key: string, stamp: string, value: unknown): void {
    this.entries.set(key, [stamp, value]);
    this.changed = true;
  }

  memo<T>(key: string, stamp: string, compute: () => T): T {
    const known = this.get<T>(key, stamp);
    if (known !== undefined) return known;
    const value = compute();
    this.set(key, stamp, value);
    return value;
  }

  forget(isGone: (key: string) => boolean): void {
    for (const key of this.entries.keys()) if (isGone(key)) this.changed = this.entries.delete(key);
  }

  keepOnly(keys: Set<string>): void {
    this.forget((key) => !keys.has(key));
  }

  /** Leaves out the entries whose text must not be kept. */
  save(isUnfit?: (text: string) => boolean): void {
    if (!this.changed) return;
    this.changed = false;
    const body = `[${Array.from(this.entries, (entry) => JSON.stringify(entry))
      .filter((text) => !isUnfit?.(text))
      .join()}]`;
    try {
      writeAtomic(this.path, `${sha256(BUILD + body)}\n${body}`, 'cache');
    } catch (error) {
      this.debug?.(`The cache was not saved: ${explain(error)}`);
    }
  }
}
