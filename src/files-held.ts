import { statSync } from 'node:fs';
import { errorCode } from './errors.js';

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
