import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** From the bottom up. A file may import from its own layer and those below. See docs/architecture.md. */
const LAYERS = [
  ['chat', 'chat-*'],
  [
    'files',
    'processes',
    'path-*',
    'redact',
    'redact-*',
    'sqlite-*',
    'git',
    'git-*',
    'user-*',
    'project-scope',
    'output',
    'options',
    'clone-schema',
  ],
  ['gate', 'registry', 'registry-*', 'merge-*', 'render-*'],
  ['cursor-*'],
  ['restore-*', 'archive', 'archive-*'],
  [
    'config',
    'clone',
    'clone-choice',
    'clone-files',
    'clone-upgrade',
    'branch-*',
    'project',
    'project-files',
    'project-home',
    'project-readers',
    'project-secrets',
    'project-site',
    'session',
    'session-status',
    'output-reports',
  ],
  ['change-*', 'local-*'],
  [
    'export-*',
    'import-*',
    'resolve-*',
    'sync-*',
    'blame-*',
    'review-*',
    'doctor-*',
    'search-*',
    'session-open',
  ],
  ['cmd-*', 'mcp-*', 'view-*'],
  ['cli', 'cli-*', 'main', 'loader'],
];
/** Data in, data out. */
const PURE = [
  'blame-said',
  'chat',
  'chat-*',
  'gate',
  'merge-*',
  'render-*',
  'redact',
  'redact-*',
  'registry',
  'registry-*',
  'path-*',
];
const IMPURE = ['node:fs', 'node:child_process', './files.js', './git.js', './sqlite-*'];

const filesOf = (names) => names.map((name) => `src/${name}.{ts,tsx}`);
const forbid = (group, message) => ['error', { patterns: [{ group, message }] }];
const importsAbove = (layer) => ({
  'no-restricted-imports': forbid(
    LAYERS.slice(layer + 1)
      .flat()
      .map((name) => `./${name}.js`),
    'Imports run downwards only.',
  ),
});

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ['src/**'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      ...importsAbove(-1),
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      curly: ['error', 'multi-line'],
    },
  },
  {
    files: filesOf(['view-browser']),
    languageOptions: { parserOptions: { projectService: false, project: 'tsconfig.browser.json' } },
  },
  ...LAYERS.slice(0, -1).map((names, layer) => ({ files: filesOf(names), rules: importsAbove(layer) })),
  { files: filesOf(LAYERS.at(-1)), rules: { 'no-restricted-imports': 'off' } },
  {
    files: filesOf(PURE),
    rules: { '@typescript-eslint/no-restricted-imports': forbid(IMPURE, 'This layer is pure.') },
  },
);
