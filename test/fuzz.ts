import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';

// The property tests and the simulation, for much longer and from a new seed, and faults and races at every
// write instead of a few, with each command in a process of its own. Any variable can be overridden.
// Arguments select test files: `npm run fuzz -- simulation`.
const settings = {
  FUZZ_SEED: String(randomInt(1e9)),
  FUZZ_RUNS: '5000',
  FAULT_SWEEP: '1',
  REAL_PROCESSES: '1',
  SIMULATIONS: '8',
  SIMULATION_STEPS: '150',
};
const env = { ...settings, ...process.env };

console.log(`To repeat this run: FUZZ_SEED=${env.FUZZ_SEED} npm run fuzz`);
process.exitCode =
  spawnSync(['npm test --', ...process.argv.slice(2)].join(' '), {
    env,
    shell: true,
    stdio: 'inherit',
  }).status ?? 1;
