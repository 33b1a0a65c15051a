import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { BRANCH, Remote } from './support/clones.js';
import { write } from './support/cursor.js';
import { filesIn, stampsIn } from './support/desk.js';

function startSyncing() {
  const remote = new Remote();
  const desk = remote.clone('a');
  const talk = desk.cursor.save(chat('Talk'));
  desk.cam('sync', '--yes');
  const edit = (text, name = 'app.txt') => write(join(desk.project, name), text);
  return { remote, desk, talk, edit };
}

test('a day on feature branches never shows CAM to git, makes no git object and loses nothing', () => {
  const { remote, desk, talk, edit } = startSyncing();
  const linked = join(desk.home, 'linked');
  const prompts = [];
  const chatAfter = (command, cwd = desk.project) => {
    desk.git(...command.split(' ').map((word) => (word === 'LINKED' ? linked : word)));
    const look = () => [
      desk.git('-C', cwd, 'status', '--porcelain', '-uall'),
      stampsIn(join(desk.project, '.git/objects')),
    ];
    const before = look();
    prompts.push(`after ${command}`);
    desk.cursor.carryOn(talk.id, turn(prompts.at(-1)));
    expect(desk.run(['hooks', 'run'], { cwd, input: '{"hook_event_name":"stop"}' }).stdout).toBe('{}\n');
    expect(look()).toEqual(before);
    expect(desk.everything()).toContain(`Answer to: ${prompts.at(-1)}`);
  };
  chatAfter('switch -qc feature');
  edit('two\n');
  chatAfter('stash -qu');
  desk.git('switch', '-q', 'main');
  edit('other\n', 'other.txt');
  desk.commit();
  desk.git('switch', '-q', 'feature');
  chatAfter('stash pop');
  desk.commit();
  chatAfter('rebase main');
  chatAfter('switch -q --detach HEAD~');
  desk.git('switch', '-q', 'main');
  chatAfter('merge --squash feature');
  desk.commit();
  chatAfter('worktree add -q LINKED feature', linked);
  desk.git('worktree', 'remove', linked);
  chatAfter('clean -xfdq');

  desk.cam('sync');
  const published = remote.everything();
  expect(prompts.filter((prompt) => !published.includes(prompt))).toEqual([]);
  const paths = desk.git('log', '--branches', '--name-only', '--format=').trim().split('\n');
  expect([...new Set(paths)].sort()).toEqual(['app.txt', 'other.txt']);
  expect(Object.values(filesIn(join(desk.project, '.cam/markdown'))).join()).toContain(prompts.at(-1));
});

test("a sync in the middle of a rebase touches nothing of the user's", () => {
  const { remote, desk, edit } = startSyncing();
  desk.git('fetch');
  const other = remote.clone('b');
  other.cursor.save(chat('Theirs'));
  other.cam('sync', '--yes');
  edit('stashed\n');
  desk.git('stash');
  for (const branch of ['left', 'right']) {
    desk.git('switch', '-qc', branch, 'main');
    edit(`${branch}\n`);
    desk.commit();
  }
  expect(desk.exec('git', ['rebase', 'left']).status).toBe(1);
  desk.cursor.save(chat('Mine'));

  const isCams = (name) => /^(?:\.cam|cam|objects)\/|origin\/cam-chats$/.test(name);
  const look = () =>
    [desk.project, join(desk.project, '.git')]
      .flatMap((folder) => Object.entries(stampsIn(folder)))
      .filter(([name]) => !isCams(name));
  const before = look();
  desk.cam('sync');
  expect(look()).toEqual(before);
  expect(Object.keys(remote.readCodes())).toHaveLength(3);
  expect(desk.git('push', '--all', '--dry-run', '--porcelain')).not.toContain(BRANCH);
});

test("commits are the user's, signed with their SSH key, and skip CI", () => {
  const { remote, desk, talk } = startSyncing();
  const key = join(desk.home, 'key');
  desk.git('config', 'gpg.format', 'ssh');
  desk.git('config', 'user.signingKey', key);
  desk.git('config', 'commit.gpgSign', 'true');
  desk.cursor.carryOn(talk.id, turn('Signed'));
  // With no key yet, nothing goes out unsigned.
  expect([desk.run(['sync']).status, remote.countCommits()]).toEqual([1, 1]);

  expect(desk.exec('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]).status).toBe(0);
  desk.cam('sync');
  const signers = write(join(desk.home, 'signers'), `test@example.com ${readFileSync(`${key}.pub`, 'utf8')}`);
  expect(
    remote.git(['-c', `gpg.ssh.allowedSignersFile=${signers}`, 'log', '-1', '--format=%G? %ae %s', BRANCH]),
  ).toBe('G test@example.com [skip ci] Sync 1 chat');
});
