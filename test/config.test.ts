import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { findCursorPaths } from '../src/cursor-paths.js';
import { toCursorSlug } from '../src/path-rules.js';
import { chat } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, filesIn, REPOSITORY } from './support/desk.js';

/** A copy of CAM in the project, as people clone it into `tools/cam/`. */
function cloneCamInto(desk) {
  const folder = join(desk.project, 'tools/cam');
  for (const name of ['bin', 'dist', 'package.json'])
    cpSync(join(REPOSITORY, name), join(folder, name), { recursive: true });
  symlinkSync(join(REPOSITORY, 'node_modules'), join(folder, 'node_modules'), 'junction');
  desk.exec('git', ['init', '-q'], { cwd: folder });
  desk.bin = join(folder, 'bin/cam.js');
  return folder;
}

function withConfig(text) {
  const desk = new Desk();
  desk.env.CAM_CONFIG = write(join(desk.home, 'cam.yml'), text);
  return desk;
}

test("the first config that exists wins, in the project and then in CAM's own folder", () => {
  const desk = new Desk();
  const own = cloneCamInto(desk);
  const names = [
    `config/workstations/${hostname()}.yml`,
    'config/workstations/local.yml',
    'config/config.yml',
  ];
  const found = [desk.project, own].flatMap((folder) =>
    names.map((name) => write(join(folder, name), 'workstation:\n')),
  );
  const [flag, variable] = ['flag', 'variable'].map((name) => write(join(desk.home, `${name}.yml`), ''));
  const used = (args, env) => JSON.parse(desk.run([...args, 'paths', '--json'], { env, cwd: own }).stdout);

  expect(used(['-c', flag], { CAM_CONFIG: variable }).config.path).toBe(flag);
  expect(used([], { CAM_CONFIG: variable }).config.path).toBe(variable);
  for (const file of found) {
    expect(used([]).config.path).toBe(file);
    rmSync(file);
  }
  write(join(desk.project, 'config/config.yml'), 'database: <%= ENV["DB"] %>: x');
  expect(used([])).toMatchObject({ config: null, project: { path: desk.project } });
  expect(desk.run(['paths', '-c', 'gone.yml'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('gone.yml'),
  });
});

test("a team's config.yml counts when it holds only patterns, and an application's export section does not", () => {
  const desk = new Desk();
  desk.cursor.save(chat('Ship the Bluebird'));
  const file = join(desk.project, 'config/config.yml');
  write(file, 'export:\n  output_dir: build\n');
  expect(desk.json('paths').config).toBeNull();
  write(file, 'export:\n  redact:\n    patterns: [Bluebird]\n');
  desk.cam('export');
  expect(desk.json('list')[0].title).toBe('Ship the [secret:custom]');
});

test.each(
  [
    ['export:\n  index_language: de', 'export.index_language must be en or ru, not "de"'],
    ['workstation:\n  index: zero', 'workstation.index must be a whole number from 1'],
    ['import:\n  sidebar: maybe', 'import.sidebar must be true or false'],
    ['export:\n  ouput_dir: x', 'Did you mean export.output_dir?'],
    ['redact:\n  patterns: [a]', 'Did you mean export.redact?'],
    ['export.output_dir: x', 'must be written as a section'],
    [
      "export:\n  redact:\n    patterns: ['(']",
      'export.redact.patterns (item 1) must be a regular expression',
    ],
    ['project:\n  root: "D:\\work"', 'single quotes'],
    ['export:\n  output_dir: .', 'a folder of its own'],
    ['- a list', 'a set of sections'],
    [Buffer.from('\uFEFFworkstation:', 'utf16le'), 'not valid YAML'],
    [`# ${'x'.repeat(1_000_001)}`, 'over the limit of 1 MB'],
  ].map(([text, message]) => ({ text, message })),
)('a bad config is refused: $message', ({ text, message }) => {
  const desk = withConfig(text);
  const { status, stderr } = desk.run(['paths']);
  expect(status).toBe(2);
  expect(stderr).toContain(desk.env.CAM_CONFIG);
  expect(stderr).toContain(message);
});

test('a config as people type it reads like a clean one', () => {
  const desk = withConfig(
    '\uFEFF---\r\n\r\nWorkstation:\r\n  ID: 01234567\r\n  index: "03"\r\n  label:\r\nimport:\r\n  Sidebar: No\r\ntelemetry_colour: red\r\n',
  );
  const talk = desk.cursor.save(chat('Typed'));
  expect(desk.run(['export']).stderr).toContain('unknown key telemetry_colour is ignored');
  expect(desk.entry(talk)).toMatchObject({ code: 'w3-1', workstation: '01234567' });
});

test('the example configs are valid, as they are and with every key switched on', () => {
  const examples = [
    'config.example.yml',
    ...readdirSync(join(REPOSITORY, 'config/workstations'))
      .filter((name) => name.includes('example'))
      .map((name) => `workstations/${name}`),
  ];
  expect(examples).toHaveLength(4);
  for (const text of examples.map((name) => readFileSync(join(REPOSITORY, 'config', name), 'utf8'))) {
    for (const variant of [text, text.replace(/^( +)# /gm, '$1')])
      expect(withConfig(variant).run(['paths'])).toMatchObject({ status: 0, stderr: '' });
  }
});

test('init writes an ignored config once, and keeps the bulk of the archive out of the index', () => {
  const desk = new Desk();
  write(join(desk.project, '.gitignore'), 'dist');
  desk.cam('init');
  const files = filesIn(desk.project);
  expect(desk.git('status', '--porcelain')).toBe(
    '?? .cursorignore\n?? .cursorindexingignore\n?? .gitignore\n',
  );
  expect(files['.gitignore']).toMatch(/^dist\n/);
  expect(files['.cursorindexingignore']).toContain('/docs/cursor_agents/raw/\n/docs/cursor_agents/state/\n');
  expect(desk.json('paths').config.path).toBe(join(desk.project, 'config/workstations/local.yml'));
  expect(desk.json('init').written).toEqual([]);
});

test("flags move the project and Cursor's folders", () => {
  const [source, desk] = [new Desk(), new Desk()];
  source.cursor.save(chat('Stored'));
  source.cursor.saveTranscript(chat(''));
  const flags = [
    '--project',
    source.project,
    '--cursor-dir',
    join(source.home, '.cursor/projects'),
    '--cursor-user-data-dir',
    source.cursor.userDir,
  ];
  desk.cam(...flags.slice(0, 2), 'export', ...flags.slice(2));
  expect(source.ids()).toHaveLength(2);
});

test.each([
  ['/Users/you/projects/my-app', 'Users-you-projects-my-app'],
  ['D:/work/my-app', 'd-work-my-app'],
  ['C:\\Users\\Kim\\My App', 'c-Users-Kim-My-App'],
  ['\\\\wsl.localhost\\Debian\\home\\kim\\app', 'wsl-localhost-Debian-home-kim-app'],
  ['/home/kim/Работа/my_app.v2/', 'home-kim-my-app-v2'],
])('%s has the slug %s', (path, slug) => {
  expect(toCursorSlug(path)).toBe(slug);
});

test.each([
  [
    'darwin',
    '/Users/kim',
    {},
    '/Users/kim/Library/Application Support/Cursor/User/globalStorage/state.vscdb',
    '/Users/kim/.cursor/projects/p/agent-transcripts',
  ],
  [
    'linux',
    '/home/kim',
    {},
    '/home/kim/.config/Cursor/User/globalStorage/state.vscdb',
    '/home/kim/.cursor/projects/p/agent-transcripts',
  ],
  [
    'linux',
    '/home/kim',
    { XDG_CONFIG_HOME: '/x', CURSOR_DATA_DIR: '/y' },
    '/x/Cursor/User/globalStorage/state.vscdb',
    '/y/projects/p/agent-transcripts',
  ],
  [
    'win32',
    'C:\\Users\\Kim',
    { APPDATA: 'E:\\Data' },
    'E:\\Data\\Cursor\\User\\globalStorage\\state.vscdb',
    'C:\\Users\\Kim\\.cursor\\projects\\p\\agent-transcripts',
  ],
])("Cursor's folders on %s", (platform, home, vars, database, transcriptsDir) => {
  expect(findCursorPaths({ platform, home, vars }, '/p', {})).toMatchObject({ database, transcriptsDir });
});
