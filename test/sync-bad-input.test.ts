import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from '@jest/globals';
import { chat } from './support/chats.js';
import { BRANCH, Remote, writeScript } from './support/clones.js';
import { filesIn } from './support/desk.js';
import { checkpoint } from './support/scenes.js';

let scene;

/** One chat is published, and one is only in Cursor. */
function publishOne() {
  if (scene) return (scene.reset(), scene);
  const remote = new Remote();
  const desk = remote.clone('a');
  desk.cursor.save(chat('Published'));
  desk.cam('sync', '--yes');
  desk.cursor.save(chat('Waiting'));
  return (scene = { remote, desk, reset: checkpoint(desk, remote.owner) });
}

/** Puts a commit on the branch, with one entry added to its top folder or replaced there. */
function tamper(remote, mode, name, text) {
  const store = (content) => remote.git(['hash-object', '-w', '--stdin'], content);
  const entry =
    mode === '040000'
      ? `tree ${remote.git(['mktree'], `100644 blob ${store(text)}\tescaped\n`)}`
      : `blob ${store(text)}`;
  const others = remote.git(['ls-tree', BRANCH]).split('\n');
  const lines = [...others.filter((line) => !line.endsWith(`\t${name}`)), `${mode} ${entry}\t${name}`];
  const tree = remote.git(['mktree'], `${lines.join('\n')}\n`);
  const commit = remote.git(['commit-tree', '-p', BRANCH, '-m', 'By hand', tree]);
  remote.git(['update-ref', `refs/heads/${BRANCH}`, commit]);
}

test.each([
  ['no remote', ({ desk }) => desk.git('remote', 'remove', 'origin'), /no remote named origin/],
  [
    'an unreachable remote',
    ({ desk }) => desk.git('remote', 'set-url', 'origin', join(desk.home, 'missing.git')),
    /missing\.git/,
  ],
  [
    'a refused push',
    ({ remote }) => writeScript(join(remote.path, 'hooks/pre-receive'), 'echo Not on Fridays; exit 1'),
    /Not on Fridays/,
  ],
  [
    'a branch that is not an archive',
    ({ remote }) => remote.git(['branch', '-f', BRANCH, 'main']),
    /not an archive/,
  ],
  [
    'a newer format',
    ({ remote }) =>
      tamper(remote, '100644', 'registry.yaml', '- { kind: format, id: format, version: 99 }\n'),
    /Update CAM/,
  ],
  ['a tree with ..', ({ remote }) => tamper(remote, '040000', '..', 'text'), /leads out of the archive/],
  ['a symbolic link', ({ remote }) => tamper(remote, '120000', 'markdown', '../..'), /symbolic link/],
])('%s gets a clear message, and once that is mended every chat is published', (_, spoil, message) => {
  const { remote, desk } = publishOne();
  const [mend, config] = [checkpoint(remote.owner), readFileSync(join(desk.project, '.git/config'))];
  spoil(scene);
  const tip = remote.tip();
  const { status, stderr } = desk.run(['sync', '--yes']);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(message) });
  expect(remote.tip()).toBe(tip);
  expect(existsSync(join(desk.archive, '../escaped'))).toBe(false);
  expect(desk.everything()).toContain('About Published');

  mend();
  writeFileSync(join(desk.project, '.git/config'), config);
  desk.cam('sync');
  expect([remote.countCommits(), Object.keys(remote.readCodes()).length]).toEqual([2, 2]);
});

test.each(['--remote=--mirror', '--branch=--all', '--branch=a:b', '--branch=*'])(
  '%s never reaches git as an option or a pattern',
  (flag) => {
    const { remote, desk } = publishOne();
    const before = filesIn(remote.path);
    expect(desk.run(['sync', '--yes', flag]).status).toBe(2);
    expect(filesIn(remote.path)).toEqual(before);
  },
);

test.each(['--depth=1', '--depth=1 --no-single-branch', '--filter=blob:none'])(
  'a clone made with %s just works, with no fetch for each file',
  (flags) => {
    const { remote, desk } = publishOne();
    desk.cam('sync');
    remote.git(['config', 'uploadpack.allowFilter', 'true']);
    const other = remote.clone('b');
    for (const name of ['.git', 'app.txt']) rmSync(join(other.project, name), { recursive: true });
    other.git('clone', '-q', ...flags.split(' '), String(pathToFileURL(remote.path)), '.');
    other.cursor.save(chat('From a small clone'));
    other.cam('sync', '--yes');
    expect([remote.countCommits(), Object.keys(remote.readCodes()).length]).toEqual([3, 3]);
    expect(Number(/^packs: (\d+)/m.exec(other.git('count-objects', '-v'))[1])).toBeLessThan(6);
  },
);

test('a file that someone added to the branch stays as it is', () => {
  const { remote, desk } = publishOne();
  tamper(remote, '100755', 'check.sh', 'true\n');
  const before = remote.git(['ls-tree', BRANCH, 'check.sh']);
  desk.cam('sync');
  expect(remote.countCommits()).toBe(3);
  expect(remote.git(['ls-tree', BRANCH, 'check.sh'])).toBe(before);
});
