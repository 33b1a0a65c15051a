import { join } from 'node:path';
import type { Environment } from './environment.js';

/** Where CAM keeps what is this user's alone. The cache is always safe to delete. */
export function userFolders({ platform, home, vars }: Environment): { state: string; cache: string } {
  if (platform === 'win32') {
    const base = join(vars.LOCALAPPDATA || join(home, 'AppData', 'Local'), 'cam');
    return { state: join(base, 'State'), cache: join(base, 'Cache') };
  }
  if (platform === 'darwin') {
    return {
      state: join(home, 'Library', 'Application Support', 'cam'),
      cache: join(home, 'Library', 'Caches', 'cam'),
    };
  }
  return {
    state: join(vars.XDG_STATE_HOME || join(home, '.local', 'state'), 'cam'),
    cache: join(vars.XDG_CACHE_HOME || join(home, '.cache'), 'cam'),
  };
}
