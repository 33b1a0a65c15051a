// Bundles src/ into dist/. Loading some 200 separate modules took longer than most commands' own work.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

/** yargs lays out its help on every run. That help is ASCII, so it can do without the Unicode tables. */
const asciiWidth = {
  name: 'ascii-width',
  setup(bundler) {
    bundler.onResolve({ filter: /^string-width$/ }, ({ path }) => ({ path, namespace: 'ascii' }));
    bundler.onLoad({ filter: /./, namespace: 'ascii' }, () => ({
      contents: 'export default (text) => text.length;',
    }));
  },
};

rmSync('dist', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ['src/main.ts'],
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // These are loaded only by the commands that need them.
  external: ['@modelcontextprotocol/*', '@photostructure/sqlite', 'any-ascii', 'chalk', 'ora'],
  plugins: [asciiWidth],
  metafile: true,
});

const packages = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
);
const licences = [...new Set(packages)].sort().map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`;
});
writeFileSync('dist/THIRD-PARTY-LICENCES.txt', licences.join('\n\n'));
