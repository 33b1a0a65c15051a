import { attempt } from './errors.js';
import { readText, writeAtomic } from './files.js';
import { sha256 } from './hash.js';
import { LIMITS } from './limits.js';
import { VERSION } from './package-info.js';

type Entries = Map<string, [stamp: string, value: unknown]>;

/** Remembers results for as long as their stamp holds. Losing it costs time and nothing else. */
export class Cache {
  private changed = false;

  private constructor(
    private readonly path: string,
    private readonly entries: Entries,
  ) {}

  static empty(path: string): Cache {
    return new Cache(path, new Map());
  }

  /** The first line is a checksum, so a file that is damaged or from another version is passed over whole. */
  static load(path: string): Cache {
    const [seal, body = ''] = attempt(path, [], () => readText(path, LIMITS.chatFile))?.split('\n') ?? [];
    return seal === sha256(VERSION + body)
      ? new Cache(path, new Map(JSON.parse(body) as Entries))
      : Cache.empty(path);
  }

  get<T>(key: string, stamp: string): T | undefined {
    const entry = this.entries.get(key);
    return entry?.[0] === stamp ? (entry[1] as T) : undefined;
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

  save(): void {
    if (!this.changed) return;
    const body = JSON.stringify([...this.entries]);
    attempt(this.path, [], () => writeAtomic(this.path, `${sha256(VERSION + body)}\n${body}`, 'private'));
  }
}
