// Loaded with --require. Makes the archive's pages ignore letter case, as they do on Windows and macOS.
/* global require */
/* eslint-disable @typescript-eslint/no-require-imports */
const fs = require('node:fs');
const { basename, dirname, join } = require('node:path');

function onDisk(path) {
  if (typeof path !== 'string' || !/markdown.[^\\/]+\.md$/.test(path) || !fs.existsSync(dirname(path)))
    return path;
  const name = fs
    .readdirSync(dirname(path))
    .find((one) => one.toLowerCase() === basename(path).toLowerCase());
  return name ? join(dirname(path), name) : path;
}

for (const name of ['statSync', 'lstatSync', 'readFileSync', 'rmSync', 'renameSync']) {
  const original = fs[name];
  fs[name] = (...args) => original(...args.map(onDisk));
}
require('node:module').syncBuiltinESMExports();
