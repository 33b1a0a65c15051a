import { randomBytes } from 'node:crypto';
import { cpSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { Remote, writeScript } from './support/clones.js';
import { write } from './support/cursor.js';
import { ARCHIVE, Desk, filesIn, REPOSITORY, scratch } from './support/desk.js';
import { bareRemote, published, withRemote } from './support/publishing.js';

function synced() {
  const { a, remote } = withRemote();
  const talk = a.cursor.save(chat('Talk'));
  a.cam('sync', '--yes');
  a.cursor.carryOn(talk.id, turn('Later'));
  return { a, remote, talk };
}

test('cam sync works from a pre-push hook', () => {
  const { a, remote } = synced();
  writeScript(join(a.project, '.git/hooks/pre-push'), `"${process.execPath}" "${a.bin}" sync`);
  a.git('commit', '-q', '--allow-empty', '-m', 'Work');
  a.git('push', '-q');
  expect(published(a, remote)).toContain('Answer to: Later');
});

test('what a refusing pre-push hook prints is shown', () => {
  const { a } = synced();
  writeScript(join(a.project, '.git/hooks/pre-push'), 'echo 2 checks failed; exit 1');
  expect(a.run(['sync'])).toMatchObject({ status: 1, stderr: expect.stringContaining('2 checks failed') });
});

test("variables that git's hooks inherit, and log.showSignature, change nothing", () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('Talk'));
  a.exportAndCommit();
  a.git('config', 'log.showSignature', 'true');
  const env = {
    GIT_DIR: bareRemote(a),
    GIT_INDEX_FILE: 'other',
    GIT_LITERAL_PATHSPECS: '1',
    GIT_WORK_TREE: scratch(),
  };
  expect(a.run(['sync', '--yes'], { env }).stdout).toContain('git rm');
  expect(published(a, remote)).toContain('About Talk');
});

test('a lone remote that is not origin is read from and synced to', () => {
  const { remote } = synced();
  const b = new Desk({ origin: remote });
  b.git('remote', 'rename', 'origin', 'upstream');
  expect(b.json('list')).toHaveLength(1);
  b.cursor.save(chat('Mine'));
  expect(b.cam('sync', '--yes')).not.toContain('config.yml');
  expect(b.git('show', 'upstream/cam-chats:INDEX.md')).toContain('Mine');
});

test('a second push URL that missed a sync and a purge is named, and catches up with nothing new', () => {
  const { a, remote, talk } = synced();
  const mirror = bareRemote(a);
  for (const url of [remote, mirror]) a.git('remote', 'set-url', '--add', '--push', 'origin', url);
  a.cam('sync', '--yes');
  renameSync(mirror, `${mirror}.away`);
  a.cursor.carryOn(talk.id, turn('Missed'));
  expect(a.run(['sync', '--purge', '--yes'])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining(mirror),
  });
  renameSync(`${mirror}.away`, mirror);
  a.cam('sync');
  expect(published(a, mirror)).toBe(published(a, remote));
});

test('a second push URL that is ahead is named and left alone, also once git has fetched it', () => {
  const { a, remote } = synced();
  const mirror = bareRemote(a);
  for (const url of [remote, mirror]) a.git('remote', 'set-url', '--add', '--push', 'origin', url);
  a.cam('sync', '--yes');
  const b = new Desk({ id: 'desk-b', origin: remote });
  b.cursor.save(chat('Roof'));
  b.cam('sync', '--yes', '--remote', mirror);
  a.git('fetch', '-q', mirror, 'cam-chats');
  for (const flags of [[], ['--purge', '--yes']])
    expect(a.run(['sync', ...flags])).toMatchObject({ status: 3, stderr: expect.stringContaining(mirror) });
  expect(published(a, mirror)).toContain('About Roof');
});

test('a shallow fetch is not taken for a purge, and does not hide one', () => {
  const { a, remote, talk } = synced();
  const b = new Desk({ id: 'desk-b', origin: remote });
  const mine = b.cursor.save(chat('Mine'));
  b.cam('sync', '--yes');
  const syncAfter = (...flags) => {
    for (const words of ['One', 'Two']) {
      a.cursor.carryOn(talk.id, turn(words));
      a.cam('sync', '--yes', ...(words === 'One' ? flags : []));
    }
    b.git('fetch', '-q', '--depth=1');
    b.cam('list');
    b.cursor.carryOn(mine.id, turn('More'));
    return b.run(['sync']).status;
  };
  expect([syncAfter(), syncAfter('--purge')]).toEqual([0, 2]);
});

test('a remote that was added with --mirror=push gets the chats branch, and no other', () => {
  const { a } = withRemote();
  const place = bareRemote(a);
  a.git('remote', 'add', '--mirror=push', 'vault', place);
  a.cursor.save(chat('Talk'));
  a.cam('sync', '--yes', '--remote', 'vault');
  expect(a.git('-C', place, 'for-each-ref', '--format=%(refname)')).toBe('refs/heads/cam-chats\n');
});

test('a reader follows a purge after git has pruned the old commits', () => {
  const { a, remote, talk } = synced();
  const b = new Desk({ origin: remote });
  b.cam('list');
  a.cursor.save(chat('Other'));
  a.cam('forget', talk.id, '--yes');
  a.cam('sync', '--purge', '--yes');
  for (const command of ['fetch -q', 'reflog expire --expire=now --all', 'gc -q --prune=now'])
    b.git(...command.split(' '));
  expect(b.json('list')).toMatchObject([{ title: 'Other' }]);
  expect(JSON.stringify(b.ownFiles())).not.toContain('About Talk');
});

test.each(['a URL', 'a named remote'])(
  "git push --mirror does not carry a private place's chats, at %s, also after a gc",
  (how) => {
    const { a, remote } = withRemote();
    const place = bareRemote(a);
    if (how !== 'a URL') a.git('remote', 'add', 'chats', place);
    const talk = a.cursor.save(chat('Merger'));
    a.cam('sync', '--yes', '--remote', how === 'a URL' ? place : 'chats');
    a.git('push', '-q', '--mirror', 'origin');
    expect(a.git('-C', remote, 'log', '--all', '-p')).not.toContain('Merger');
    a.git('gc', '-q', '--prune=now');
    a.cursor.carryOn(talk.id, turn('Later'));
    a.cam('sync');
    expect(a.git('-C', place, 'rev-list', '--count', 'cam-chats')).toBe('2\n');
  },
);

test('fetching a private remote leaves no ref for git push --mirror to carry', () => {
  const { a } = withRemote();
  a.git('remote', 'add', 'vault', bareRemote(a));
  a.cursor.save(chat('Merger'));
  a.cam('sync', '--yes', '--remote', 'vault');
  a.git('fetch', '-q', '--all');
  expect(a.git('for-each-ref')).not.toContain('cam-chats');
  a.git('fetch', '-q', 'vault', 'cam-chats:refs/remotes/vault/cam-chats');
  a.cam('list');
  expect(a.git('for-each-ref')).not.toContain('cam-chats');
});

test('in a blobless clone only cam sync uses the network', () => {
  const remote = new Remote();
  remote.git(['config', 'uploadpack.allowFilter', 'true']);
  const [a, b] = [remote.clone('a'), remote.clone('b')];
  a.cursor.save(chat('Talk'));
  a.cam('sync', '--yes');
  for (const name of ['.git', 'app.txt']) rmSync(join(b.project, name), { recursive: true });
  b.git('clone', '-q', '--filter=blob:none', String(pathToFileURL(remote.path)), '.');
  const packs = () => Object.keys(filesIn(join(b.project, '.git/objects/pack')));
  const before = packs();
  b.cursor.save(chat('Mine'));
  for (const args of [['list'], ['export'], ['status']])
    expect(b.run(args).stderr).toContain('cam sync --no-push');
  expect([packs(), b.git('status', '--porcelain')]).toEqual([before, '']);
  b.cam('sync', '--yes');
  expect(
    b
      .json('list')
      .map(({ code }) => code)
      .sort(),
  ).toEqual(['w1-1', 'w2-1']);
});

test.each(['full', 'partial'])(
  "in a %s clone, many syncs leave git's objects near the archive's size",
  (kind) => {
    const { a, remote, talk } = synced();
    if (kind === 'partial') {
      a.git('-C', remote, 'config', 'uploadpack.allowFilter', 'true');
      a.git('config', 'remote.origin.promisor', 'true');
      a.git('config', 'remote.origin.partialclonefilter', 'blob:none');
    }
    for (let round = 0; round < 15; round++) {
      a.cursor.carryOn(talk.id, turn('Go on', randomBytes(30_000).toString('hex').replace(/.{6}/g, '$& ')));
      a.cam('sync');
    }
    const measure = (folder) =>
      Object.values(filesIn(join(a.project, folder), (path) => statSync(path).size)).reduce((x, y) => x + y);
    expect(measure('.git/objects') / measure('.git/cam/archive')).toBeLessThan(2);
  },
);

test('an old git is named plainly', () => {
  const { a } = synced();
  const folder = scratch();
  writeScript(
    join(folder, 'git'),
    '[ "$1" = version ] && echo git version 2.9.5 && exit; PATH=${PATH#*:}; exec git "$@"',
  );
  expect(a.run(['sync'], { env: { PATH: folder + delimiter + a.env.PATH } }).stderr).toContain(
    'needs git 2.32 or later, and this is 2.9',
  );
});

test("the project's attributes, npm pack and git archive all stop at the archive", () => {
  const desk = new Desk();
  write(join(desk.project, '.gitattributes'), '*.jsonl filter=lfs diff=lfs merge=lfs -text\n');
  write(join(desk.project, 'package.json'), '{"name": "widget", "version": "1.0.0", "files": ["docs"]}');
  const { id } = desk.cursor.save(chat('Talk'));
  desk.exportAndCommit();
  expect(desk.git('check-attr', '-a', `${ARCHIVE}/raw/${id}.jsonl`)).not.toContain('lfs');
  expect(desk.git('archive', 'HEAD')).not.toContain('About Talk');
  const { stdout } = desk.exec('npm pack --dry-run --json --offline', [], { shell: true });
  expect(stdout).toContain('package.json');
  expect(stdout).not.toContain('cursor_agents');
});

test('a sparse checkout that leaves the archive out gets no new one, until it is added', () => {
  const { a } = withRemote();
  a.cursor.save(chat('Old'));
  a.exportAndCommit();
  a.git('sparse-checkout', 'set', '--cone', 'src');
  a.cursor.save(chat('New'));
  a.hook();
  for (const args of [['export'], ['sync', '--yes'], ['list']])
    expect(a.run(args).stderr).toContain(`git sparse-checkout add ${ARCHIVE}`);
  expect(a.files()).toEqual({});
  a.git('sparse-checkout', 'add', ARCHIVE);
  expect(a.json('export').chats).toMatchObject([{ code: 'w1-2' }]);
});

test("init's lines in .cursorignore let the pages through", () => {
  const { a } = synced();
  a.cam('init');
  const rules = readFileSync(join(a.project, '.cursorignore'), 'utf8').match(/^!.*/gm);
  expect(
    a.git('ls-files', '-o', '--exclude-standard', ...rules.map((rule) => `--exclude=${rule}`)),
  ).toContain('.cam/markdown/w1-1');
});

test('a CAM that is not built says how to build it, and its hook still succeeds', () => {
  const folder = scratch();
  for (const name of ['bin', 'package.json'])
    cpSync(join(REPOSITORY, name), join(folder, name), { recursive: true });
  const desk = new Desk({ bin: join(folder, 'bin/cam.js') });
  expect(desk.run(['export'])).toMatchObject({ status: 1, stderr: expect.stringContaining('npm install') });
  expect(desk.run(['hooks', 'run'])).toMatchObject({ status: 0, stdout: '{}\n' });
});
