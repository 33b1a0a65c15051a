import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from '@jest/globals';
import { chat, START, turn } from './support/chats.js';
import { Remote } from './support/clones.js';
import { BACKOFF, CodeDesk, commitAt, LOGIN, MINE } from './support/code.js';
import { Desk, filesIn } from './support/desk.js';

const story = (entries) => entries.map(({ subject, chats }) => [subject, ...chats.map(({ code }) => code)]);

function commit(desk, subject) {
  desk.git('add', 'src');
  desk.git('commit', '-qm', subject);
  return desk.git('rev-parse', 'HEAD').trim();
}

test('names the chats behind each commit, the one that wrote most first, and those that led to none', () => {
  const desk = new CodeDesk();
  desk.put('src/mine.ts', MINE);
  const base = commit(desk, 'By hand');
  desk.edit('Backoff', 'src/retry.ts', BACKOFF);
  desk.edit('Login', 'src/login.ts', LOGIN);
  const both = commit(desk, 'Two features');
  desk.edit('Remove', 'src/login.ts', LOGIN.replace(/.*sameSitePolicy = .*\n/, ''));
  commit(desk, 'Only a removal');
  desk.cursor.save(chat('A question', turn('What is a cookie?'), { created: Date.now() + 60_000 }));
  desk.cam('export');

  expect(story(desk.json('log'))).toEqual([
    ['A question', 'w1-4'],
    ['Only a removal', 'w1-3'],
    ['Two features', 'w1-2', 'w1-1'],
    ['By hand'],
  ]);
  expect(desk.json('log', `${base}..HEAD`)).toHaveLength(2);
  expect(desk.json('log', both.slice(0, 7))).toMatchObject([{ commit: both }]);
  for (const length of [7, 12, 40]) {
    expect(desk.json('search', both.slice(0, length)).map(({ code }) => code)).toEqual(['w1-2', 'w1-1']);
  }
  desk.git('mv', 'src/retry.ts', 'src/backoff.ts');
  commit(desk, 'Rename');
  expect(desk.json('search', '--file', 'src/backoff.ts')).toMatchObject([{ code: 'w1-1' }]);
});

test('a chat that ran git commit is linked by the hash in its output, or after a rebase by the message', () => {
  const desk = new CodeDesk();
  desk.put('src/a.ts', MINE);
  const hash = commit(desk, 'wip');
  desk.put('src/b.ts', LOGIN);
  commit(desk, 'Explain the cookie policy');
  desk.put('src/c.ts', BACKOFF);
  commit(desk, 'wip');
  for (const step of [
    { run: 'git commit -am wip', output: `[main ${hash.slice(0, 7)}] wip` },
    { run: 'git commit -m "Explain the cookie policy"', output: '[main 0a1b2c3] Explain the cookie policy' },
  ]) {
    desk.cursor.save(chat('Commit', [{ user: 'Commit it' }, step]));
  }
  desk.cam('export');
  expect(story(desk.json('log', 'HEAD'))).toEqual([
    ['wip'],
    ['Explain the cookie policy', 'w1-2'],
    ['wip', 'w1-1'],
  ]);
  expect(desk.json('search', '0a1b2c3d4e')).toMatchObject([{ code: 'w1-2' }]);
});

test('a shallow clone with no Cursor answers from the chats branch, and keeps no forgotten text', () => {
  const remote = new Remote();
  const desk = new CodeDesk({ origin: remote.path });
  desk.put('src/mine.ts', MINE);
  commit(desk, 'Start');
  const talk = desk.edit('Login', 'src/login.ts', LOGIN);
  commit(desk, 'Log in');
  desk.git('push', '-q', 'origin', 'HEAD');
  desk.cam('sync', '--yes');

  const clone = new Desk({ name: 'unused' });
  clone.git('clone', '-q', '--depth=1', '--no-single-branch', pathToFileURL(remote.path).href, '../clone');
  const run = (...args) => clone.run([...args, '--json'], { cwd: join(clone.project, '../clone/src') });
  expect(JSON.parse(run('blame', 'login.ts:2').stdout)).toMatchObject([{ chat: talk.id }]);
  expect(run('log', 'HEAD~3').stdout).toContain('git fetch --unshallow');

  const cached = () => Object.values(filesIn(join(desk.project, '.git/cam/cache'))).join();
  desk.cam('blame', 'src/login.ts');
  desk.cam('search', 'cookie');
  expect(cached()).toContain('sameSitePolicy');
  desk.cam('forget', talk.id, '--yes');
  expect(cached()).not.toMatch(/sameSitePolicy/i);
});

test("a revision never becomes git's option, and titles stay text in Markdown", () => {
  const desk = new CodeDesk();
  desk.edit('<img src=x> [a](b) fixes #12 @team', 'src/a.ts', LOGIN);
  commit(desk, '*Bold* | `code`');
  desk.cam('export');
  expect(desk.run(['log', '--', '--output=leak']).status).toBe(2);
  expect(existsSync(join(desk.project, 'leak'))).toBe(false);
  expect(desk.run(['log', 'nothing..HEAD']).stderr).toContain('Git knows no commit "nothing"');
  const markdown = desk.cam('log', 'HEAD', '--markdown');
  expect(markdown).toContain('`w1-1`');
  expect(markdown).not.toMatch(/(?<!\\)<img|(?<!\\)\]\(|#12|@team|(?<!\\)\*Bold/);
});

test("a person's commit does not get the chat whose closing bracket it seems to add", () => {
  const desk = new CodeDesk();
  desk.edit('Login', 'src/a.ts', LOGIN);
  commit(desk, 'By a chat');
  desk.put('src/a.ts', `// On top\n${LOGIN}function byHand() {\n  return typedByAPerson;\n}\n`);
  commit(desk, 'By hand');
  desk.cam('export');
  expect(story(desk.json('log', 'HEAD'))).toEqual([['By hand'], ['By a chat', 'w1-1']]);
});

test('a branch named like a hash, its merge and a path each get the answer that was meant', () => {
  const desk = new CodeDesk();
  desk.put('src/mine.ts', MINE);
  commit(desk, 'Start');
  desk.git('switch', '-qc', '1234');
  desk.edit('Login', 'src/login.ts', LOGIN);
  commit(desk, 'Log in');
  desk.git('switch', '-q', '-');
  desk.cam('export');
  expect(story(desk.json('log', '1234'))).toEqual([['Log in', 'w1-1'], ['Start']]);
  expect(desk.cam('log')).toContain('Login (Test, no commit here)');

  desk.git('merge', '-q', '--no-ff', '-m', 'Merge', '1234');
  const merge = desk.git('rev-parse', '--short=12', 'HEAD').trim();
  expect(desk.json('search', merge)).toMatchObject([{ code: 'w1-1' }]);
  expect(desk.run(['log', merge]).stderr).toContain(`${merge}^..${merge}`);
  expect(desk.run(['log', '--limit', '1']).stderr).toContain('newest 1 commit was');
  expect(desk.run(['log', 'src/login.ts']).stderr).toContain('cam search --file');
});

test('search --file follows a rename that is only staged, also where the project is a folder of the repository', () => {
  const desk = new CodeDesk();
  const folder = join(desk.project, 'src/app');
  const path = desk.put('src/app/a.ts', LOGIN);
  desk.cursor.saveTranscript(
    chat('Login', [{ user: 'Log in' }, { edit: path, before: '', after: LOGIN }]),
    folder,
  );
  commit(desk, 'Log in');
  desk.git('mv', 'src/app/a.ts', 'src/app/b.ts');
  commit(desk, 'Rename');
  desk.git('mv', 'src/app/b.ts', 'src/app/c.ts');
  for (const cwd of [folder, desk.project]) {
    const run = (...args) => desk.run([...args, '--project', cwd, '--json'], { cwd }).stdout;
    run('export');
    for (const file of [join(folder, 'c.ts'), '.']) {
      expect(JSON.parse(run('search', '--file', file))).toMatchObject([{ code: 'w1-1' }]);
    }
  }
});

test.each(['cp1251', 'UTF-16'])(
  'log and blame read subjects rightly where git prints them in %s',
  (encoding) => {
    const desk = new CodeDesk();
    desk.edit('Backoff', 'src/retry.ts', BACKOFF);
    commit(desk, 'Исправить вход');
    desk.cam('export');
    desk.git('config', 'i18n.logOutputEncoding', encoding);
    expect(story(desk.json('log'))).toEqual([['Исправить вход', 'w1-1']]);
    expect(desk.cam('blame', '--', 'src/retry.ts:1')).toContain('Исправить вход');
  },
);

test('a commit gets the same chats whichever others are listed', () => {
  const desk = new CodeDesk();
  const path = desk.put('src/a.ts', MINE);
  commitAt(desk, START, 'By hand');
  const contents = MINE + BACKOFF;
  desk.cursor.saveTranscript({
    ...chat('Rewrite', [{ user: 'Retry' }, { tool: 'Write', input: { path, contents } }]),
    created: undefined,
  });
  desk.put('src/a.ts', contents);
  commitAt(desk, START + 1000, 'Retry');
  desk.git('mv', 'src/a.ts', 'src/b.ts');
  const talk = desk.cursor.save(
    chat('Update', [{ user: 'Commit' }, { run: 'git commit -am "Update dependencies"' }]),
  );
  commitAt(desk, talk.created + 120_000, 'Update dependencies');
  desk.git('switch', '-qc', 'later');
  desk.put('src/version', '2');
  commitAt(desk, talk.created + 30 * 86_400_000, 'Update dependencies');
  desk.cam('export');

  for (const head of ['later', 'later~']) {
    desk.git('switch', '-q', '--detach', head);
    const all = desk.json('log', 'later');
    expect(all.map(({ chats }) => chats.map(({ title }) => title))).toEqual([[], ['Update'], ['Retry'], []]);
    expect(all.flatMap(({ commit }) => desk.json('log', commit))).toEqual(all);
  }
});

test("a rebase hands no commit to a later chat, and an amend takes that chat's lines in", () => {
  const desk = new CodeDesk();
  const soon = ({ created }) => created + 600_000;
  const byHand = (subject, text) => {
    desk.put('src/a.ts', text);
    commitAt(desk, soon(chat('Only the time')), subject);
  };
  const byChat = (subject, text) => commitAt(desk, soon(desk.edit(subject, 'src/a.ts', text)), subject);
  byHand('Start', MINE);
  byHand('Add', MINE + LOGIN);
  byHand('Remove', MINE);
  byChat('Add again', MINE + LOGIN);
  byChat('Remove again', MINE);
  byChat('Retry', MINE + BACKOFF);
  // A later chat writes the same lines and more, over a change that is never committed.
  desk.put('src/a.ts', MINE);
  desk.edit('Amend', 'src/a.ts', MINE + BACKOFF + LOGIN);
  desk.git('commit', '-qa', '--amend', '--no-edit');
  desk.git('rebase', '-q', '--force-rebase', '--root');
  desk.cam('export');

  expect(story(desk.json('log', 'HEAD'))).toEqual([
    ['Retry', 'w1-4', 'w1-3'],
    ['Remove again', 'w1-2'],
    ['Add again', 'w1-1'],
    ['Remove'],
    ['Add'],
    ['Start'],
  ]);
  expect(desk.json('blame', 'src/a.ts:4')).toMatchObject([{ code: 'w1-3' }]);
});
