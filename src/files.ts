import fs, { statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { errorCode } from './errors.js';
import { checkSize, LIMITS } from './limits.js';
import { listAncestors } from './path-rules.js';
import { splitLines } from './text.js';

/** Only "it is not there" becomes undefined. Any other failure to read is thrown. */
export function ifPresent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

export function statFile(path: string): fs.Stats | undefined {
  return ifPresent(() => fs.statSync(path, { throwIfNoEntry: false }));
}

export function exists(path: string): boolean {
  return statFile(path) !== undefined;
}

export function realPath(path: string): string {
  return ifPresent(() => fs.realpathSync.native(path)) ?? path;
}

export function readText(path: string, limit: number): string | undefined {
  return readBytes(path, limit)?.toString();
}

/** Line by line, since one letter beyond Latin-1 doubles the memory that its whole string takes. */
export function readLines(path: string, most?: number): string[] | undefined {
  const bytes = readBytes(path, LIMITS.chatFile);
  return bytes && splitLines(bytes, most);
}

export function readBytes(path: string, limit = Infinity): Buffer | undefined {
  const stats = statFile(path);
  if (!stats) return undefined;
  checkSize(path, stats.size, limit);
  return ifPresent(() => whenFree(path, () => fs.readFileSync(path)));
}

/** Sorted, so that no result depends on the file system's order. */
export function listFolder(path: string): fs.Dirent[] {
  const entries = ifPresent(() => fs.readdirSync(path, { withFileTypes: true })) ?? [];
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Changes whenever the file does, and survives a rename. */
export function stampFile(path: string): string {
  return stampFrom(statFile(path));
}

export function stampFrom(stats: fs.Stats | undefined): string {
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}` : 'absent';
}

export function moveFile(from: string, to: string): void {
  whenFree(to, () => fs.renameSync(from, to));
}

function deleteFile(path: string): void {
  whenFree(path, () => fs.rmSync(path, { force: true }));
}

export function removeFolder(path: string): void {
  whenFree(path, () => fs.rmSync(path, { recursive: true, force: true }));
}

/** Leaves the old file or the new one, whatever happens. A private file is for its owner alone. */
export function writeAtomic(path: string, data: string | Uint8Array, access?: 'private' | 'cache'): void {
  const target = realPath(path);
  const temporary = `${target}.${process.pid}.tmp`;
  const mode = access ? 0o600 : statFile(target)?.mode;
  fs.mkdirSync(dirname(target), { recursive: true, mode: access && 0o700 });
  try {
    // A cache is private too. Its seal shows if a crash has torn it, so it need not wait for the disk.
    fs.writeFileSync(temporary, data, { flush: access !== 'cache', mode });
    moveFile(temporary, target);
  } catch (error) {
    deleteFile(temporary);
    throw naming(path, error);
  }
}

/** Removes what `replaceIfUnchanged` keeps beside a file while it works, and leaves if it is killed. */
export function clearSwapFiles(path: string): void {
  for (const side of ['new', 'old']) deleteFile(`${realPath(path)}.cam-${side}`);
}

/**
 * Writes a file that another program may be writing too, unless it has changed since its stamp was taken.
 * A second link to the old file shows a write that lands in the very moment of the swap.
 */
export function replaceIfUnchanged(path: string, data: string | Uint8Array, stamp: string): boolean {
  const target = realPath(path);
  const [fresh, old] = [`${target}.cam-new`, `${target}.cam-old`];
  fs.mkdirSync(dirname(target), { recursive: true });
  try {
    clearSwapFiles(path);
    fs.writeFileSync(fresh, data, { flush: true, mode: statFile(target)?.mode });
    if (stampFile(target) !== stamp) return false;
    if (stamp === stampFrom(undefined)) {
      fs.linkSync(fresh, target);
      return true;
    }
    whenFree(target, () => fs.linkSync(target, old));
    moveFile(fresh, target);
    if (stampFile(old) === stamp) return true;
    moveFile(old, target);
    return false;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw naming(path, error);
  } finally {
    clearSwapFiles(path);
  }
}

/** An error from a file descriptor does not say which file it was. */
function naming(path: string, error: unknown): unknown {
  const failure = error as NodeJS.ErrnoException;
  if (failure.syscall && !failure.path) failure.message += ` '${path}'`;
  return error;
}

/** Removes a file, then each folder below `stop` that this leaves empty. */
export function removeFile(path: string, stop: string = dirname(path)): void {
  deleteFile(path);
  for (
    let folder = dirname(path);
    folder.length > stop.length && folder.startsWith(stop);
    folder = dirname(folder)
  ) {
    if (listFolder(folder).length > 0) return;
    ifPresent(() => whenFree(folder, () => fs.rmdirSync(folder)));
  }
}

/** About three seconds in all. A virus scanner lets go within the first few. */
const PAUSES_MS = [10, 20, 50, 100, 200, 400, 800, 1500];
/** After waiting in vain, CAM does not wait again for this long, or a thousand locked files would take an hour. */
const IMPATIENCE_MS = 60_000;
let gaveUpAt = -Infinity;

function isReadOnly(path: string): boolean {
  try {
    return (statSync(path).mode & 0o200) === 0;
  } catch {
    // Windows refuses even a look at a file that is open while it is being deleted.
    return false;
  }
}

/** Windows has the same codes for a file that is open elsewhere as for one that is forbidden. */
function mayBeHeld(path: string, error: unknown, platform: NodeJS.Platform): boolean {
  const code = errorCode(error);
  const isDenied = code === 'EPERM' || code === 'EACCES';
  return code === 'EBUSY' || (isDenied && platform === 'win32' && !isReadOnly(path));
}

/** Runs a call on a file, and tries again while another program holds that file open. */
export function whenFree<T>(path: string, call: () => T, platform = process.platform): T {
  for (let tries = 0; ; tries++) {
    try {
      return call();
    } catch (error) {
      if (!mayBeHeld(path, error, platform)) throw error;
      if (tries === PAUSES_MS.length) gaveUpAt = performance.now();
      if (performance.now() - gaveUpAt < IMPATIENCE_MS) {
        const doubt = errorCode(error) === 'EBUSY' ? '' : ', or Windows denies access to it';
        const message = `${path} is held open by another program${doubt}`;
        throw Object.assign(error as Error, { code: 'EBUSY', message });
      }
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSES_MS[tries]);
    }
  }
}

/** The same before and after the folder is created. */
export function canonicalPath(path: string): string {
  const existing = listAncestors(path).find(exists);
  return existing ? join(realPath(existing), relative(existing, path)) : path;
}
