import { lstatSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';
import { CamError } from './errors.js';
import { ifPresent, readText, stampFrom } from './files.js';
import { LIMITS } from './limits.js';

/** The archive's files, by their names within it. An archive comes from a pull, so no link is followed. */
export class ArchiveFolder {
  private readonly checkedFolders = new Set(['.']);

  constructor(readonly dir: string) {}

  read(name: string, limit: number = LIMITS.chatFile): string | undefined {
    return this.stat(name) && readText(this.locate(name), limit);
  }

  stat(name: string): Stats | undefined {
    this.checkFolder(posix.dirname(name));
    const stats = ifPresent(() => lstatSync(this.locate(name), { throwIfNoEntry: false }));
    if (stats?.isSymbolicLink()) throw this.linkError(name);
    return stats;
  }

  stamp(name: string): string {
    return stampFrom(this.stat(name));
  }

  resolve(name: string): string {
    return join(this.dir, name);
  }

  /** Gives the path of a folder in the archive, having checked that it leads nowhere else. */
  checkFolder(name: string): string {
    if (!this.checkedFolders.has(name)) this.stat(name);
    this.checkedFolders.add(name);
    return this.resolve(name);
  }

  linkError(name: string): CamError {
    return new CamError(
      'unsafe',
      `${this.resolve(name)} is a symbolic link, which CAM does not follow in an archive.`,
      'Remove it.',
    );
  }

  /** Where the current version of a file is. */
  protected locate(name: string): string {
    return this.resolve(name);
  }
}
