#!/usr/bin/env node
/* global process, URL */
// An import of these would load all that they can offer, such as streams, which slows every command.
const { existsSync } = process.getBuiltinModule('node:fs');
const { fileURLToPath } = process.getBuiltinModule('node:url');

// Some package managers install from a git URL without running the build.
if (existsSync(new URL('../dist/main.js', import.meta.url))) {
  await (await import('../dist/main.js')).main();
} else {
  const folder = fileURLToPath(new URL('..', import.meta.url));
  process.stderr.write(
    `error: This copy of CAM is not built. Run "npm install" in ${folder}, or install a tarball made by "npm pack".\n`,
  );
  // Cursor's hook must print {} and succeed, whatever happens.
  if (process.argv.slice(2).join(' ') === 'hooks run') process.stdout.write('{}\n');
  else process.exitCode = 1;
}
