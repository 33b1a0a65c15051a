import { afterAll } from '@jest/globals';
import fc from 'fast-check';
import { removeScratch } from './desk.js';

// `npm run fuzz` sets these for a longer run with a new seed.
fc.configureGlobal({
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: Number(process.env.FUZZ_RUNS ?? 200),
});
afterAll(removeScratch);
