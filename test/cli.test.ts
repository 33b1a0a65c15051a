import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { COMMANDS as GROUPS, GLOBAL_OPTIONS } from '../src/cli-commands.js';
import type { Option } from '../src/options.js';
import { chat } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, REPOSITORY } from './support/desk.js';

const COMMANDS =
  'export,import,status,list,show,search,handoff,code,code set,code unset,code list,forget,resolve,doctor,init,paths,hooks,hooks install,hooks uninstall,mcp'.split(
    ',',
  );
const desk = new Desk();

test.each(COMMANDS)('cam %s --help fits 80 columns and has an example', (command) => {
  const help = desk.cam(...command.split(' '), '--help');
  expect(help).toMatch(new RegExp(`Examples:\n.*cam ${command}`));
  expect(help.split('\n').filter((line) => line.length > 80)).toEqual([]);
});

test("the version is CAM's own, in any project and locale", () => {
  write(join(desk.project, 'package.json'), '{"version": "9.9.9"}');
  const { version } = JSON.parse(readFileSync(join(REPOSITORY, 'package.json'), 'utf8'));
  expect(desk.cam('--version')).toBe(`${version}\n`);
  expect(desk.run(['--help'], { env: { LC_ALL: 'ru_RU.UTF-8' } }).stdout).toContain('Show version number');
});

test.each([
  [['exprot'], 'Did you mean export?'],
  [['export', '--dryrun'], 'Unknown argument'],
  [['show'], 'Not enough'],
  [['blame'], 'Give one file'],
  [['code'], 'set, unset, list'],
  [['search'], 'Give words'],
  [['search', 'x', '--limit', '0'], 'whole number'],
  [['import', '--undo', '--mask', 'w1-*'], 'mutually exclusive'],
  [['list', '--project', 'nowhere'], 'does not exist'],
])('%j is wrong usage, told on stderr and as one JSON document', (args, message) => {
  const { status, stdout, stderr } = desk.run([...args, '--json']);
  expect(status).toBe(2);
  expect(stderr).toContain(message);
  expect(JSON.parse(stdout).error).toContain(message);
});

test('--quiet prints nothing on success, and the shell can complete commands, options and codes', () => {
  for (const title of ['One', 'Two']) desk.cursor.save(chat(title));
  expect(desk.run(['export', '--quiet'])).toEqual({ status: 0, stdout: '', stderr: '' });

  const complete = (...words) =>
    desk
      .cam('--get-yargs-completions', 'cam', ...words)
      .trim()
      .split('\n');
  expect(desk.cam('completion')).toContain('--get-yargs-completions');
  expect(complete('')).toEqual(expect.arrayContaining(['export', 'handoff']));
  expect(complete('import', '--s')).toContain('--sidebar');
  for (const words of [['show'], ['code', 'set'], ['import', '--context']])
    expect(complete(...words, 'w1')).toEqual(['w1-1', 'w1-2']);
});

test('docs/commands.md has each command and each of its options once, and no other', () => {
  const page = readFileSync(join(REPOSITORY, 'docs/commands.md'), 'utf8');
  const listRows = (text) => [...text.matchAll(/^\| (?:`-\w`, )?`--(?:no-)?([\w-]+).*?\| (.*?) *\|/gm)];
  const shared = listRows(page.split('## Shared options')[1]);
  const listShared = (name) =>
    shared.flatMap(([, option, users]) => (users.split(', ').includes(name) ? option : []));
  const documented = [...page.matchAll(/^### `([a-z ]*[a-z]).*\n([^]*?)(?=^##)/gm)].map(([, name, text]) => [
    name,
    [...listRows(text).map(([, option]) => option), ...listShared(name)].sort(),
  ]);

  const listOptions = (options = {}) =>
    Object.entries<Option>(options)
      .flatMap(([key, { hidden }]) => (hidden ? [] : key.replace(/[A-Z]/g, '-$&').toLowerCase()))
      .sort();
  const flatten = ({ usage, describe, options, commands }, above = '') => {
    const name = above + usage.split(' ')[0];
    if (commands) return commands.flatMap((below) => flatten(below, `${name} `));
    return describe ? [[name, listOptions(options)]] : [];
  };
  const commands = Object.values(GROUPS)
    .flat()
    .flatMap((command) => flatten(command as never));
  expect(documented).toEqual([...commands, ['completion', []]]);
  expect(listShared('all').sort()).toEqual([...listOptions(GLOBAL_OPTIONS), 'help', 'version'].sort());
});
