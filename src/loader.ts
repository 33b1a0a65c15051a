// Starts the bundle from V8's compiled code, since compiling takes longer than most commands' own work.
// Node 20 keeps no such cache by itself. Like Python's, it lies beside the code, if that folder can be written.

// An import of these would load all that they can offer.
const { mkdirSync, readFileSync, renameSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { createRequire } = process.getBuiltinModule('node:module');
const { fileURLToPath } = process.getBuiltinModule('node:url');
const { setFlagsFromString } = process.getBuiltinModule('node:v8');
const { Script } = process.getBuiltinModule('node:vm');

type Bundle = typeof import('./main.js');
type Wrapper = (
  module: { exports?: Bundle },
  require: NodeJS.Require,
  url: string,
  load: (name: string) => Promise<unknown>,
) => void;

/** Finding out whether a run has compiled more takes about 10 ms. */
const SHARE_OF_RUNS_THAT_ADD = 0.1;

const locate = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

function ifPossible<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

// Node's own modules have compiled code too, which holds only until a flag is set.
const require = createRequire(import.meta.url);
for (const name of ['child_process', 'crypto', 'net', 'os', 'stream/consumers', 'timers/promises']) {
  require(name);
}
// Optimising SQLite's code takes longer than CAM spends running it, and Node waits for that before it exits.
setFlagsFromString('--liftoff-only');
// The garbage collector's helpers would mostly wait for a core, and nearly every pattern that runs once runs often.
setFlagsFromString('--no-parallel-scavenge --no-regexp-tier-up');
// Node 20 also spends a quarter of an export on optimising JavaScript too early and too far. Later versions lack the budget.
if (process.versions.v8.startsWith('11.')) {
  setFlagsFromString('--interrupt-budget=1000000 --no-turbo-inline-array-builtins --no-turbo-loop-peeling');
  setFlagsFromString('--max-inlined-bytecode-size=60 --max-inlined-bytecode-size-cumulative=120');
}

// V8 keeps only the functions that have run, so each command has a file of its own.
// `hooks install` or a `--help` must not be the run that fills it.
const [first = '', second] = process.argv.slice(2);
const isCommand = /^[a-z]{1,12}$/.test(first) && !process.argv.includes('--help');
const command = first === 'hooks' && second === 'run' ? 'hook' : isCommand ? first : 'other';
const cacheFile = locate(`compiled/${command}-${process.version}-${process.arch}`);
const cachedData = ifPossible(() => readFileSync(cacheFile));
const script = new Script(readFileSync(locate('bundle.js'), 'latin1'), {
  filename: locate('bundle.js'),
  cachedData,
});

const bundle: { exports?: Bundle } = {};
(script.runInThisContext() as Wrapper)(bundle, require, import.meta.url, (name) => import(name));

export const { runCli, processEnvironment } = bundle.exports!;

/** The run that filled the file may have had nothing to do, as a first hook often has, so later runs add to it. */
function saveCompiledCode(): void {
  const loaded = script.cachedDataRejected === false ? cachedData!.length : 0;
  if (loaded > 0 && Math.random() > SHARE_OF_RUNS_THAT_ADD) return;
  const compiled = script.createCachedData();
  if (compiled.length <= loaded) return;
  const temporary = `${cacheFile}.${process.pid}`;
  mkdirSync(locate('compiled'), { recursive: true });
  writeFileSync(temporary, compiled, { flush: true });
  renameSync(temporary, cacheFile);
}

export async function main(): Promise<void> {
  const exitCode = await runCli(process.argv.slice(2), processEnvironment());
  process.exitCode = exitCode;
  // With nothing left to do, this spares Node taking its heap apart.
  process.once('beforeExit', () => process.exit());
  if (exitCode === 0) ifPossible(saveCompiledCode);
}
