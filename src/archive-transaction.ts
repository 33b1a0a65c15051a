import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import * as v from 'valibot';
import { ArchiveFolder, REGISTRY } from './archive-folder.js';
import { errorCode, explain, FatalError } from './errors.js';
import { exists, removeFile, removeFolder, stampFile, stampFrom, whenFree } from './files.js';
import { sameLayoutAside } from './text.js';
import { readState, writeState } from './user-state.js';

const STAGING = '.cam-staging';
const MOST_PARKED_IN_MEMORY = 16_000_000;

/** A file to replace, or to remove if nothing is staged, and its stamp when it was first read. */
const JournalSchema = v.array(
  v.object({ name: v.string(), staged: v.optional(v.string()), before: v.string() }),
);
export type Parked = { bytes: Buffer } | { path: string };
type Operation = v.InferOutput<typeof JournalSchema>[number];
/** A file, whole or as its lines. */
type Contents = string | Uint8Array | string[];

const LINES_AT_ONCE = 200;

/** Gives at least one part, so that an empty file is written too. */
function* joinInParts(lines: string[]): Generator<string> {
  for (let from = 0; from === 0 || from < lines.length; from += LINES_AT_ONCE) {
    yield lines.slice(from, from + LINES_AT_ONCE).join('');
  }
}

/**
 * Changes to the archive that take effect together, and only if all that was read is unchanged. Files are
 * written and synced in a hidden folder, a journal lists them, and only then are they renamed into place.
 * After a kill, the next run either finishes the journal or finds none and starts again.
 */
export class ArchiveTransaction extends ArchiveFolder {
  private readonly operations = new Map<string, Operation>();
  /** Each file and folder as it was first seen. A folder's stamp changes with its listing. */
  private readonly seen = new Map<string, fs.Stats | undefined>();
  private readonly stagedStats = new Map<Operation, fs.Stats | undefined>();
  private readonly disk: ArchiveFolder;
  private readonly syncing = new DiskSync();
  private count = 0;
  private parkedBytes = 0;
  private isApplied = false;
  /** The topmost folder that staging had to create. */
  private created: string | undefined;

  private readonly journal: string | undefined;
  private readonly stagingDir: string;

  /**
   * The journal is outside the archive, where a pull cannot plant one. A preview has none: it stages the same
   * files in a folder of its own, and never moves them.
   */
  constructor(dir: string, kind: { journal: string } | { previewDir: string }) {
    super(dir);
    this.disk = new ArchiveFolder(dir);
    this.journal = 'journal' in kind ? kind.journal : undefined;
    this.stagingDir = 'journal' in kind ? this.resolve(STAGING) : kind.previewDir;
  }

  get isReal(): boolean {
    return this.journal !== undefined;
  }

  get changed(): string[] {
    return [...this.operations.keys()];
  }

  override stat(name: string): fs.Stats | undefined {
    if (this.isApplied) return super.stat(name);
    const operation = this.operations.get(name);
    if (!operation) return this.see(name);
    if (!this.stagedStats.has(operation)) this.stagedStats.set(operation, super.stat(name));
    return this.stagedStats.get(operation);
  }

  put(name: string, text: Contents): void {
    const before = stampFrom(this.see(name));
    const staged = this.write(name, text);
    if (this.journal) this.syncing.add(name, this.stagedPath(staged));
    this.operations.set(name, { name, before, staged });
  }

  /** Holds bytes that a file will need later: in memory while they are few, and then beside the staged files. */
  park(name: string, bytes: Buffer): Parked {
    this.parkedBytes += bytes.length;
    return this.parkedBytes < MOST_PARKED_IN_MEMORY
      ? { bytes }
      : { path: this.stagedPath(this.write(name, bytes)) };
  }

  fetch(parked: Parked): Buffer {
    return 'bytes' in parked ? parked.bytes : fs.readFileSync(parked.path);
  }

  /** For derived files, which git and its hooks may have reformatted. */
  update(name: string, text: string | Buffer): void {
    const current = this.stat(name)?.isFile() ? this.read(name, Infinity) : undefined;
    if (current === undefined || !sameLayoutAside(current, text.toString())) this.put(name, text);
  }

  remove(name: string): void {
    if (this.see(name)) this.operations.set(name, { name, before: stampFrom(this.see(name)) });
    else this.operations.delete(name);
  }

  /** Whether git, or anything else, changed what was read or swept away what was staged. */
  isStale(): boolean {
    if (this.isApplied) return false;
    if (this.count > 0 && !exists(this.stagedPath('.gitignore'))) return true;
    return [...this.seen].some(([name, stats]) => this.disk.stamp(name) !== stampFrom(stats));
  }

  /** False if the archive changed meanwhile. Nothing of that change is then overwritten. */
  async commit(): Promise<boolean> {
    if (!this.journal || this.operations.size === 0) return !this.isStale();
    // The registry is first: once it is modified, git refuses a pull or a checkout that would change it.
    // Removals come last, so that nothing is gone before its replacement is there.
    const rank = ({ name, staged }: Operation): number => (name === REGISTRY ? 0 : staged ? 1 : 2);
    const operations = [...this.operations.values()].sort((a, b) => rank(a) - rank(b));
    const failed = await this.syncing.finish();
    if (failed) throw this.failure(failed.name, failed.error);
    if (this.isStale()) return false;
    const stamps = operations.map(({ name }) => this.stamp(name));
    writeState(this.journal, operations);
    this.isApplied = true;
    return (
      this.apply(operations) && operations.every(({ name }, index) => this.stamp(name) === stamps[index])
    );
  }

  /** Finishes a commit that was cut short, unless the archive has changed since, as by a branch switch. */
  recover(): string[] {
    const operations = this.journal ? readState(this.journal, JournalSchema) : undefined;
    const pending = operations?.filter(({ name, staged }) =>
      exists(staged ? this.stagedPath(staged) : this.resolve(name)),
    );
    const isCurrent = pending?.every((one) => this.isUntouched(one));
    const isFinished = pending && this.apply(isCurrent ? pending : []) && isCurrent;
    this.clear();
    return isFinished ? pending.map(({ name }) => name) : [];
  }

  /** Drops whatever is staged and not part of a commit. */
  async close(): Promise<void> {
    await this.syncing.abandon();
    this.clear();
  }

  override locate(name: string): string {
    const operation = this.isApplied ? undefined : this.operations.get(name);
    return operation ? this.stagedPath(operation.staged ?? 'removed') : this.resolve(name);
  }

  private clear(): void {
    if (this.journal && exists(this.journal)) return;
    if (exists(this.stagingDir)) removeFolder(this.stagingDir);
    if (this.created) removeFile(this.stagingDir, dirname(this.created));
  }

  private see(name: string): fs.Stats | undefined {
    if (!this.seen.has(name)) this.seen.set(name, this.disk.stat(name));
    return this.seen.get(name);
  }

  private isUntouched({ name, before }: Operation): boolean {
    return this.disk.stamp(name) === before;
  }

  private stagedPath(staged: string): string {
    return join(this.stagingDir, staged);
  }

  private write(name: string, text: Contents): string {
    const staged = String(this.count);
    try {
      if (staged === '0') {
        this.disk.checkFolder(STAGING);
        this.created = fs.mkdirSync(this.stagingDir, {
          recursive: true,
          mode: this.journal ? undefined : 0o700,
        });
        fs.writeFileSync(this.stagedPath('.gitignore'), '*\n');
      }
      let flag = 'wx';
      for (const part of Array.isArray(text) ? joinInParts(text) : [text]) {
        fs.writeFileSync(this.stagedPath(staged), part, { flag, encoding: 'utf8' });
        flag = 'a';
      }
    } catch (error) {
      throw this.failure(name, error);
    }
    this.count++;
    return staged;
  }

  private failure(name: string, error: unknown): FatalError {
    const message = `Could not write ${this.resolve(name)}, so the archive is as it was.`;
    return new FatalError('unwritable', message, explain(error));
  }

  /** Stops at the first file that is no longer as it was read. */
  private apply(operations: Operation[]): boolean {
    const isWhole = operations.every((operation) => {
      const path = this.resolve(operation.name);
      try {
        // Each try looks at the file anew, since the program that held it may have written it.
        return whenFree(path, () => this.applyOne(operation, path));
      } catch (error) {
        const repair = 'The rest of this change is saved, and the next command that writes finishes it.';
        throw new FatalError('unwritable', explain(error), repair);
      }
    });
    removeFile(this.journal!);
    return isWhole;
  }

  private applyOne({ staged, before }: Operation, path: string): boolean {
    if (staged) fs.mkdirSync(dirname(path), { recursive: true });
    if (stampFile(path) !== before || (staged && !exists(this.stagedPath(staged)))) return false;
    if (staged) fs.renameSync(this.stagedPath(staged), path);
    else removeFile(path, this.dir);
    return true;
  }
}

/** A batch's files are all open at once, beside those that the other work opens. */
const SYNCED_AT_ONCE = 32;

async function syncFile(path: string): Promise<void> {
  const options = { flag: 'r+', flush: true };
  // `fs.promises` takes twice the CPU time.
  await promisify(fs.writeFile)(path, '', options).catch((error: unknown) => {
    // A virus scanner opens each new file.
    if (!['EBUSY', 'EPERM', 'EACCES'].includes(errorCode(error) ?? '')) throw error;
    whenFree(path, () => fs.writeFileSync(path, '', options));
  });
}

/** Syncs files to disk in batches while other work goes on. A file system commits a batch at little more cost than one file. */
class DiskSync {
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
