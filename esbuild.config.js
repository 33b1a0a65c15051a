// Bundles src/ into dist/. Loading some 200 separate modules took longer than most commands' own work.
import { hash } from 'node:crypto';
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const { dependencies, optionalDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

const sources = [
  'package.json',
  ...readdirSync('src')
    .sort()
    .map((name) => `src/${name}`),
];
const sourceHash = hash('sha256', sources.map((path) => readFileSync(path, 'utf8')).join(''));

rmSync('dist', { recursive: true, force: true });
const options = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  // What is installed with CAM stays outside, and what is in devDependencies is bundled.
  // A static import of the former would load it for every command.
  external: Object.keys({ ...dependencies, ...optionalDependencies }),
  // jsonc-parser's `main` is a UMD file, whose imports a bundler cannot follow.
  mainFields: ['module', 'main'],
  alias: {
    // The same engine, without the CommonJS code that loads its WebAssembly. sqlite-reader.ts does that.
    'sql.js': 'sql.js/dist/sql-wasm-browser.js',
    // One library measures all text. The two versions of string-width that yargs brings take 30 ms to load.
    'string-width': 'fast-string-width',
  },
  define: { 'process.env.CAM_BUILD': JSON.stringify(sourceHash) },
  lineLimit: 120,
  minifyWhitespace: true,
  minifySyntax: true,
  metafile: true,
};
const builds = await Promise.all([
  build({ ...options, entryPoints: ['src/loader.ts'], outfile: 'dist/main.js', format: 'esm' }),
  // As CommonJS, the reading thread starts without Node's loader for modules.
  build({
    ...options,
    entryPoints: ['src/local-worker.ts'],
    outfile: 'dist/local-worker.cjs',
    format: 'cjs',
    define: { ...options.define, 'import.meta.url': 'moduleUrl' },
    banner: { js: '"use strict"; const moduleUrl = require("node:url").pathToFileURL(__filename);' },
  }),
  // A function that src/loader.ts calls, since only a script can be started from compiled code.
  build({
    ...options,
    entryPoints: ['src/main.ts'],
    outfile: 'dist/bundle.js',
    format: 'cjs',
    define: { ...options.define, 'import.meta.url': 'moduleUrl' },
    banner: { js: '(function (module, require, moduleUrl, loadPackage) { "use strict";' },
    footer: { js: '})' },
    legalComments: 'none',
  }),
  build({ ...options, entryPoints: ['any-ascii'], outfile: 'dist/any-ascii.cjs', format: 'cjs' }),
  build({
    ...options,
    entryPoints: ['highlight.js/lib/common'],
    mainFields: ['main'],
    conditions: ['require'],
    outfile: 'dist/highlight.cjs',
    format: 'cjs',
  }),
  build({
    entryPoints: [{ in: 'src/view-browser.ts', out: 'view' }, 'src/view.css'],
    outdir: 'dist',
    bundle: true,
    minify: true,
    metafile: true,
  }),
]);

// Such a script cannot import by itself.
const script = readFileSync('dist/bundle.js', 'utf8').replace(/\bimport\((?=\s*")/g, 'loadPackage(');
// It is read as Latin-1, which is quickest. Only regular expressions and comments are not ASCII by now.
const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
writeFileSync('dist/bundle.js', script.replace(/[\u0080-\uffff]/g, escape));

copyFileSync('node_modules/sql.js/dist/sql-wasm-browser.wasm', 'dist/sql-wasm.wasm');

const packages = builds
  .flatMap(({ metafile }) => Object.keys(metafile.inputs))
  .flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);

/** protobuf has no licence file. It is under Apache 2.0, as TypeScript is, with a BSD notice atop one module. */
function readLicence(folder) {
  if (folder.endsWith('@bufbuild/protobuf')) {
    const [notice] = /^(?:\/\/.*\n)+/.exec(readFileSync(`${folder}/dist/esm/wire/varint.js`, 'utf8'));
    return `${notice}\n${readFileSync('node_modules/typescript/LICENSE.txt', 'utf8')}`;
  }
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return readFileSync(`${folder}/${file}`, 'utf8');
}

const licences = [...new Set(packages)]
  .sort()
  .map((folder) => `${folder.split('node_modules/').at(-1)}\n\n${readLicence(folder)}`);
writeFileSync('dist/THIRD-PARTY-LICENCES.txt', licences.join('\n\n'));
