import { join } from 'node:path';
import { removeFolder } from './files.js';

// Caches that hold chat text live in one folder for each archive, so that they can be dropped together.

function locateFolder(cacheFile: string): string {
  return cacheFile.replace(/\.json$/, '-text');
}

export function locateTextCache(cacheFile: string, name: string): string {
  return join(locateFolder(cacheFile), name);
}

/** For when text has left the archive: after a `forget`, or a redaction. */
export function dropTextCaches(cacheFile: string): void {
  removeFolder(locateFolder(cacheFile));
}
