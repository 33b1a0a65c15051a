import { join } from 'node:path';
import { REPOSITORY } from './desk.js';

export const WRITES = ['writeFileSync', 'renameSync', 'rmSync', 'mkdirSync'];

/** Runs CAM with a fault at an exact point: a signal, an error code, or a file that vanishes. */
export function runWithFault(desk, args, fault) {
  const preload = JSON.stringify(join(REPOSITORY, 'test/support/saboteur.cjs'));
  return desk.run(args, {
    env: { NODE_OPTIONS: `--require ${preload}`, SABOTAGE: JSON.stringify({ calls: WRITES, ...fault }) },
  });
}
