import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { parseSince } from '../src/registry-select.js';
import { chat, turn, turns } from './support/chats.js';
import { Remote } from './support/clones.js';
import { CodeDesk, LOGIN } from './support/code.js';
import { Desk, twoDesks } from './support/desk.js';

function become(desk, name) {
  desk.git('config', 'user.name', name);
  desk.git('config', 'user.email', `${name.replace(/\W/g, '')}@example.com`);
  return desk;
}

function team() {
  const remote = new Remote();
  const [ana, ben] = [become(remote.clone('desk-a'), 'Ana Lópes'), become(remote.clone('desk-b'), 'Ben')];
  ana.cursor.save(chat('Roof'));
  ana.cam('sync', '--yes');
  ben.cursor.save(chat('Fence'));
  ben.cam('sync', '--yes');
  return { ana, ben };
}

test('people are shown and selected by their git name, unless a label says otherwise', () => {
  const { ana, ben } = team();
  for (const args of [['list'], ['show', 'w1-1'], ['search', 'roof']])
    expect(ben.cam(...args)).toContain('Ana Lópes');
  expect(ben.read('INDEX.md')).toMatch(/^## 2026-05\n[^]*\| Ana Lópes \|/m);
  expect(ben.json('list', '--author', 'LOPE')).toMatchObject([{ title: 'Roof', workstation: 'desk-a' }]);
  expect(ben.run(['list', '--author', 'cy']).stderr).toContain('The archive has: Ana Lópes, Ben');

  ana.configure({ workstation: { id: 'desk-a', label: 'Laptop' } });
  ana.cam('sync');
  expect(ana.json('list', '--author', 'ana')).toMatchObject([{ author: 'Laptop' }]);
});

test("status counts teammates' chats, and neither it nor sync urges importing them", () => {
  const { ana } = team();
  expect(ana.cam('sync')).not.toContain('import');
  expect(ana.cam('status')).toBe('1 up to date, 1 by teammates. The archive is on the chats branch.\n');
  for (let n = 0; n < 30; n++) ana.cursor.save(chat(`New ${n}`));
  const lines = ana.cam('status').split('\n');
  expect(lines.length).toBeLessThan(16);
  expect(lines).toContain('The archive lacks the latest of 30 chats. Run: cam sync');
  expect(ana.cam('status', '--all').match(/New \d+/g)).toHaveLength(30);
});

test("last is your own latest chat, also before it is exported, unless it is a chat's label", () => {
  const { ana } = team();
  ana.cam('sync');
  expect(ana.json('show', 'last').title).toBe('Roof');
  ana.cursor.save(chat('Older'));
  ana.cursor.save(chat('Newest'));
  expect(ana.json('export', 'LAST').chats).toMatchObject([{ title: 'Newest' }]);
  const unwanted = ana.cursor.save(chat('Unwanted'));
  expect(ana.json('forget', 'last', '--yes').forgotten).toMatchObject([{ id: unwanted.id }]);
  ana.cam('code', 'set', 'w1-1', 'last');
  expect(ana.json('show', 'last').title).toBe('Roof');
});

test('forget last takes a private chat, archived or not, which export last and code set refuse', () => {
  const desk = new Desk();
  const [kept, late] = ['Kept', 'Late'].map((title) => desk.cursor.save(chat(title)));
  desk.exportAndCommit();
  desk.cursor.carryOn(late.id, turn('#private'));
  for (const args of [
    ['export', 'last'],
    ['code', 'set', 'roof'],
  ])
    expect(desk.run(args)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('is private, so it is not exported'),
    });
  expect(desk.json('forget', 'last', '--yes').forgotten).toEqual([{ id: late.id, code: 'w1-2' }]);

  const never = desk.cursor.save(chat('Wages #private'));
  expect(desk.run(['forget', 'last', '--turns', '1', '--yes']).stderr).toContain('is not in the archive');
  expect(desk.cam('forget', 'last', '--yes')).toContain(`Forgot ${never.id} "Wages #private"`);
  expect(desk.ids()).toEqual([kept.id]);
  expect(JSON.stringify(desk.files())).not.toMatch(/wages/i);
});

test('import takes a chat as an argument, and ends with one way to go on', () => {
  const { ben } = team();
  expect(ben.cam('import', 'w1-1').trimEnd().split('\n').at(-1)).toMatch(/^To continue w1-1, type @w1-1/);
  expect(ben.run(['import', 'w1-1', '--undo']).status).toBe(2);
});

test('a sidebar that lacks turns is not up to date, until --sidebar brings it level', () => {
  const [a, b] = twoDesks();
  const talk = a.cursor.save(chat('Roof'));
  a.cursor.saveTranscript(talk);
  a.exportAndCommit();
  b.pull(a);
  b.cursor.save({ ...talk, messages: [...talk.messages, ...turn('Now the gutter')] });
  b.exportAndCommit();
  a.pull(b);
  for (let run = 0; run < 2; run++) expect(a.cam('import')).toContain('cam import --sidebar w1-1');
  expect(a.json('status').chats).toMatchObject([{ state: 'sidebar-behind' }]);
  expect(a.cam('status')).toContain('cam import --sidebar w1-1');
  a.cam('import', '--sidebar', 'w1-1');
  expect(a.json('status').chats).toMatchObject([{ state: 'same' }]);
});

test('a fork is announced, and marked wherever chats are listed', () => {
  const [a, b] = twoDesks();
  const talk = a.cursor.save(chat('Roof', turns('one', 'from A')));
  a.exportAndCommit();
  b.pull(a);
  b.cursor.save({ ...talk, messages: turns('one', 'from B') });
  const [, code] = /w1-1 went two ways, so both are kept: (\S+) is its fork/.exec(b.cam('export'));
  for (const args of [['list'], ['show', code], ['search', 'from']])
    expect(b.cam(...args)).toContain('(fork of w1-1) Roof');
  expect(b.read('INDEX.md')).toContain('(Diverged from w1-1)');
});

test('an outline has the prompt, the ending, the files and the commit of each turn', () => {
  const desk = new Desk();
  desk.cursor.save(
    chat('Login', [
      { user: 'Keep Safari logged in' },
      { edit: join(desk.project, 'src/login.ts'), before: '', after: LOGIN },
      { run: 'git commit -m "Use lax"', output: '[main 1a2b3c4] Use lax' },
      { reply: '## Summary\n\nThe cookie is **lax** now.\n\nMore words.' },
      ...turn('Thanks', 'Welcome.'),
    ]),
  );
  desk.cam('export');
  expect(desk.cam('show', 'last', '--outline').split('\n').slice(4, -1)).toEqual([
    '1  Keep Safari logged in',
    '   The cookie is lax now. · login.ts · commit 1a2b3c4',
    '2  Thanks',
    '   Welcome.',
  ]);
});

test('log names branches, and --all takes in every one but the chats branch', () => {
  const remote = new Remote();
  const desk = Object.setPrototypeOf(remote.clone('desk-a'), CodeDesk.prototype);
  desk.git('switch', '-qc', 'feature/login');
  desk.edit('Login', 'src/login.ts', LOGIN);
  desk.commit();
  desk.cam('sync', '--yes');
  desk.git('switch', '-q', 'main');
  desk.git('fetch', '-q');
  const branches = (...args) =>
    desk.json('log', ...args).flatMap(({ commit, branch }) => (commit ? branch : []));
  expect(branches()).toEqual(['main']);
  expect(branches('--all').sort()).toEqual(['feature/login', 'main']);
  expect(branches('feature/login', '-n', '1')).toEqual(['feature/login']);
  expect(desk.cam('log', '--all')).toMatch(/\(feature\/login\) Chats\n +w1-1 Login \(Test, /);
});

test('today and yesterday start at midnight by the local clock', () => {
  const now = new Date(2026, 2, 1, 0, 30).getTime();
  expect(parseSince('Today', now)).toBe(new Date(2026, 2, 1).toISOString());
  expect(parseSince('yesterday', now)).toBe(new Date(2026, 1, 28).toISOString());
});

test('init is the whole set-up, and publishes nothing', () => {
  const remote = new Remote();
  const desk = remote.clone('desk-a');
  desk.cursor.save(chat('Roof'));
  expect(desk.cam('init', '--home', 'branch', '--hook', '--mcp')).toContain('Next: cam sync');
  expect(readFileSync(join(desk.project, '.cursor/hooks.json'), 'utf8')).toContain('hooks run');
  expect(existsSync(join(desk.project, '.cursor/mcp.json'))).toBe(true);
  desk.hook();
  expect(desk.json('list')).toMatchObject([{ title: 'Roof' }]);
  expect(desk.takeable()).not.toContain('Roof');
  expect(remote.git(['branch', '--list'])).toBe('* main');
  expect(desk.run(['init', '--home', 'tree']).status).toBe(2);
});
