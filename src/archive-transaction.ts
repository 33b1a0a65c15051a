import fs from 'node:fs';
import { dirname, join } from 'node:path';
import * as v from 'valibot';
import { ArchiveFolder } from './archive-folder.js';
import { explain, FatalError } from './errors.js';
import { exists, readText, removeFile, writeAtomic } from './files.js';
import { parseJson } from './json.js';
import { LIMITS } from './limits.js';
import { sameLayoutAside } from './text.js';

const STAGING = '.cam-staging';
const SYNCED_AT_ONCE = 64;

/** A file to replace, or to remove if nothing is staged, and its stamp when that was decided. */
const JournalSchema = v.array(
  v.object({ name: v.string(), staged: v.optional(v.string()), before: v.string() }),
);
type Operation = v.InferOutput<typeof JournalSchema>[number];

/**
 * Changes to the archive that take effect together. Files are written and synced in a hidden folder, a
 * journal lists them, and only then are they renamed into place. After a kill, the next run either
 * finishes the journal or finds none and starts again.
 */
export class Staging extends ArchiveFolder {
  private readonly operations = new Map<string, Operation>();
  private readonly disk: ArchiveFolder;
  private count = 0;
  private isCommitted = false;
  /** The topmost folder that staging had to create. */
  private created: string | undefined;

  /** The journal is outside the archive, where a pull cannot plant one. With none, nothing is written. */
  constructor(
    dir: string,
    private readonly journal: string | undefined,
  ) {
    super(dir);
    this.disk = new ArchiveFolder(dir);
  }

  get changed(): string[] {
    return [...this.operations.keys()];
  }

  put(name: string, text: string): void {
    const before = this.disk.stamp(name);
    this.operations.set(name, { name, before, staged: this.journal && this.write(name, text) });
  }

  /** For derived files, which git and its hooks may have reformatted. */
  update(name: string, text: string): void {
    const current = this.stat(name)?.isFile() ? this.read(name, Infinity) : undefined;
    if (current === undefined || !sameLayoutAside(current, text)) this.put(name, text);
  }

  remove(name: string): void {
    if (this.disk.stat(name)) this.operations.set(name, { name, before: this.disk.stamp(name) });
    else this.operations.delete(name);
  }

  async commit(): Promise<void> {
    if (!this.journal || this.operations.size === 0) return;

    // Removals come last, so that nothing is gone before its replacement is there.
    const operations = [...this.operations.values()].sort((a, b) => Number(!a.staged) - Number(!b.staged));
    for (let start = 0; start < operations.length; start += SYNCED_AT_ONCE) {
      await Promise.all(
        operations.slice(start, start + SYNCED_AT_ONCE).map((operation) => this.sync(operation)),
      );
    }
    writeAtomic(this.journal, JSON.stringify(operations), 'private');
    this.apply(operations);
    this.isCommitted = true;
  }

  /** Finishes a commit that was cut short, unless the archive has changed since, as by a branch switch. */
  recover(): void {
    const journal = v.safeParse(
      JournalSchema,
      parseJson((this.journal && readText(this.journal, LIMITS.index)) ?? ''),
    );
    if (journal.success) {
      const pending = journal.output.filter(({ name, staged }) =>
        exists(staged ? this.stagedPath(staged) : this.resolve(name)),
      );
      this.apply(pending.every(({ name, before }) => this.disk.stamp(name) === before) ? pending : []);
    }
    this.clear();
  }

  /** Drops whatever is staged and not part of a commit. */
  clear(): void {
    if (!this.journal || exists(this.journal)) return;
    if (exists(this.resolve(STAGING))) fs.rmSync(this.resolve(STAGING), { recursive: true });
    if (this.created) removeFile(this.resolve(STAGING), dirname(this.created));
  }

  protected override locate(name: string): string {
    const operation = this.journal && !this.isCommitted ? this.operations.get(name) : undefined;
    return operation ? this.stagedPath(operation.staged ?? 'removed') : this.resolve(name);
  }

  private stagedPath(staged: string): string {
    return join(this.dir, STAGING, staged);
  }

  private write(name: string, text: string): string {
    const staged = String(this.count++);
    try {
      if (staged === '0') {
        this.created = fs.mkdirSync(this.disk.checkFolder(STAGING), { recursive: true });
        fs.writeFileSync(this.stagedPath('.gitignore'), '*\n');
      }
      fs.writeFileSync(this.stagedPath(staged), text, { flag: 'wx' });
    } catch (error) {
      throw this.failure(name, error);
    }
    return staged;
  }

  private async sync({ name, staged }: Operation): Promise<void> {
    if (!staged) return;
    try {
      await fs.promises.appendFile(this.stagedPath(staged), '', { flush: true });
    } catch (error) {
      throw this.failure(name, error);
    }
  }

  private failure(name: string, error: unknown): FatalError {
    return new FatalError(
      'unwritable',
      `Could not write ${this.resolve(name)}, so the archive is as it was. ${explain(error)}`,
    );
  }

  private apply(operations: Operation[]): void {
    for (const { name, staged } of operations) {
      const path = this.resolve(name);
      if (staged) {
        fs.mkdirSync(dirname(path), { recursive: true });
        fs.renameSync(this.stagedPath(staged), path);
      } else {
        removeFile(path, this.dir);
      }
    }
    removeFile(this.journal!);
  }
}
