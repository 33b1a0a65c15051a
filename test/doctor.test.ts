import { rmSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, fakeToken, turn } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, stampsIn } from './support/desk.js';
import { saveSampleChats } from './support/sample.js';

const PAGE = 'markdown/w1-1--fix-the-login-redirect-loop.md';
const change = (desk, name, edit) => desk.write(name, edit(desk.read(name)));
const remove = (desk, name) => rmSync(join(desk.archive, name));

function healthy() {
  const desk = new Desk();
  const chats = saveSampleChats(desk);
  desk.exportAndCommit();
  return { desk, ...chats, raw: `raw/${chats.russian.id}.jsonl`, state: `state/${chats.main.id}.jsonl` };
}

function damageIn(desk, ...flags) {
  const { status, stdout } = desk.run(['doctor', '--json', ...flags]);
  const damage = JSON.parse(stdout).findings.filter(({ level }) => level === 'damage');
  expect(status).toBe(damage.length > 0 ? 1 : 0);
  return damage;
}

test.each([
  ['structure', 'a broken line in raw/', ({ desk, raw }) => change(desk, raw, (text) => text.slice(0, -20))],
  [
    'structure',
    'a broken line in state/',
    ({ desk, state }) => change(desk, state, (text) => text.replace('"message"', 'message')),
  ],
  ['count', 'a line removed', ({ desk, raw }) => change(desk, raw, (text) => text.replace(/.*\n$/, ''))],
  ['missing', 'a file removed', ({ desk, state }) => remove(desk, state)],
  [
    'conflict',
    'conflict markers',
    ({ desk, raw }) => change(desk, raw, (text) => `<<<<<<< HEAD\n${text}=======\n${text}>>>>>>> other\n`),
  ],
  ['size', 'a huge file', ({ desk, raw }) => truncateSync(join(desk.archive, raw), 95e6)],
  ['secret', 'a token', ({ desk, raw }) => change(desk, raw, (text) => text.replace('Кеш', fakeToken()))],
  [
    'markdown',
    'an edited page',
    ({ desk }) => change(desk, PAGE, (text) => text.replace('Safari drops', fakeToken())),
  ],
  ['link', 'a page removed', ({ desk }) => remove(desk, PAGE)],
  [
    'leftover',
    'a page under an old name',
    ({ desk }) => change(desk, 'registry.yaml', (text) => text.replace('code: w1-1,', 'code: w1-9,')),
  ],
  [
    'codes',
    'one code twice',
    ({ desk }) => change(desk, 'registry.yaml', (text) => text.replace('code: w1-3', 'code: w1-1')),
  ],
  ['codes', 'no registry', ({ desk }) => remove(desk, 'registry.yaml')],
  ['index', 'a broken manifest', ({ desk }) => change(desk, 'manifest.json', (text) => text.slice(9))],
  ['index', 'no INDEX.md', ({ desk }) => remove(desk, 'INDEX.md')],
  [
    'registry',
    'a broken registry',
    ({ desk }) => change(desk, 'registry.yaml', (text) => `${text}- { kind: chat, id\n  x: [`),
  ],
])('%s: %s is found, and the named repair works', (kind, _, plant) => {
  const world = healthy();
  const { desk } = world;
  plant(world);
  const before = stampsIn(desk.home);
  const finding = damageIn(desk).find((found) => found.kind === kind);
  expect(stampsIn(desk.home)).toEqual(before);

  const [program, ...args] = finding.repair.split(' ');
  desk[program](...args, ...(args[0] === 'forget' ? ['--yes'] : []));
  expect(damageIn(desk)).toEqual([]);
  expect(desk.everything()).not.toContain(fakeToken());
  expect(desk.entry(world.main).code).toMatch(/^w1-[19]$/);
});

test.each([
  ['ignored', ({ desk }) => write(join(desk.project, '.gitignore'), 'state/\n'), 'git check-ignore'],
  ['cursor', ({ desk }) => write(desk.cursor.databasePath, 'not a database'), 'Start Cursor'],
  [
    'unsafe-file',
    ({ desk }) => (
      symlinkSync(join(desk.home, '.gitconfig'), join(desk.archive, 'raw/x.jsonl')),
      join(desk.archive, 'raw/x.jsonl')
    ),
    'Remove',
  ],
])('%s is found, and goes with its cause', (kind, plant, repair) => {
  const world = healthy();
  const cause = plant(world);
  expect(damageIn(world.desk)).toMatchObject([{ kind, repair: expect.stringContaining(repair) }]);
  rmSync(cause);
  expect(damageIn(world.desk)).toEqual([]);
});

test('--fix does not hide damage to the source by rebuilding from it', () => {
  const { desk, raw } = healthy();
  change(desk, raw, (text) => text.replace(/.*\n$/, ''));
  const before = desk.files();
  expect(damageIn(desk, '--fix')).toMatchObject([{ kind: 'count' }]);
  expect(desk.files()).toEqual(before);
});

test('a hint does not fail the check', () => {
  const { desk } = healthy();
  const clone = new Desk({ origin: desk.project });
  change(clone, 'registry.yaml', (text) => text + text);
  expect(clone.json('doctor').findings).toMatchObject([
    { level: 'hint', kind: 'untidy' },
    { level: 'hint', kind: 'cursor' },
  ]);
});

test('a reply that was cut inside an emoji is no reason to call its page reformatted', () => {
  const desk = new Desk();
  desk.cursor.saveTranscript(chat('Cut', turn('Smile', 'Sure \ud83d and so on')));
  desk.cam('export');
  expect(desk.cam('doctor')).not.toContain('reformatted');
});
