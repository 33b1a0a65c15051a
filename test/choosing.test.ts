import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, filesIn, idsOf, scratch, stampsIn } from './support/desk.js';
import { bareRemote, published, withRemote } from './support/publishing.js';

function commitConfig(desk, text) {
  write(join(desk.project, 'config/config.yml'), text);
  desk.commit();
}

describe('the hook', () => {
  test.each([[['export']], [['init']], [['hooks', 'install']], [['sync', '--no-push']]])(
    'waits on a new machine until %j has chosen',
    (command) => {
      const { a } = withRemote();
      const talk = a.cursor.save(chat('Talk'));
      a.hook();
      expect(a.takeable()).toBe('');
      for (const asking of ['status', 'doctor'])
        expect(a.cam(asking)).toMatch(/Nobody has chosen[^]*cam export/);
      a.cam(...command);
      a.cursor.carryOn(talk.id, turn('Later'));
      a.hook();
      expect(a.cam('show', talk.id)).toContain('Later');
      expect(a.json('status').waiting).toBeNull();
    },
  );

  test.each([
    ['another folder', 'project: { also: [../client] }'],
    ['a lost pattern', 'export: { redact: { patterns: [] } }'],
    ['an allowed value', 'export: { redact: { patterns: [ACME], allow: [hunter] } }'],
    ['another place', 'export: { redact: { patterns: [ACME] }, output_dir: public }'],
  ])('waits after a pull brings %s, and --yes does not accept that', (_, change) => {
    const desk = new Desk();
    commitConfig(desk, 'workstation: { label: Team }\nexport: { redact: { patterns: [ACME] } }');
    desk.cursor.save(chat('First'));
    desk.exportAndCommit();
    commitConfig(desk, `workstation: { label: Team }\n${change}`);
    desk.git('remote', 'add', 'origin', bareRemote(desk));
    desk.cursor.save(chat('Second'));
    desk.hook();
    for (const args of [
      ['export'],
      ['sync', '--yes'],
      ['init'],
      ['hooks', 'install'],
      ['code', 'set', 'mine'],
    ]) {
      expect(desk.run(args)).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('--accept-settings'),
      });
    }
    expect(desk.git('status', '--porcelain')).toBe('');
    expect(desk.cam('status')).toContain('cam export --accept-settings');
    desk.cam('export', '--accept-settings');
    desk.cursor.save(chat('Third'));
    desk.hook();
    expect(desk.takeable()).toContain('About Third');
  });

  test("goes on after a new pattern, and after a change in the user's own config", () => {
    const desk = new Desk();
    desk.cursor.save(chat('First'));
    desk.cam('export');
    commitConfig(desk, 'export: { redact: { patterns: [ACME] } }');
    const other = new Desk({ home: desk.home, name: 'old' });
    desk.configure({ project: { also: [other.project] } });
    other.cursor.save(chat('Elsewhere', turn('For ACME')));
    desk.hook();
    expect(desk.everything()).toContain('For [secret:custom]');
  });
});

test.each([
  ['project.also', 'project: { also: [../client] }'],
  [
    'project.root',
    (desk) => `project: { root: ../client }\nexport: { output_dir: ${JSON.stringify(desk.archive)} }`,
  ],
])("a tracked %s that reaches another repository needs a yes even at a clone's first export", (_, config) => {
  const desk = new Desk();
  new Desk({ home: desk.home, name: 'client' }).cursor.save(chat('Walrus'));
  commitConfig(desk, `workstation: { label: Team }\n${config.call?.(null, desk) ?? config}`);
  expect(desk.run(['export']).status).toBe(1);
  expect(desk.takeable()).not.toContain('Walrus');
});

describe("the team's place", () => {
  function withTeamPlace() {
    const { a, remote } = withRemote();
    const place = bareRemote(a);
    commitConfig(a, `sync:\n  remote: ${JSON.stringify(place)}\n`);
    a.cursor.save(chat('Merger'));
    return { a, remote, place };
  }

  test('keeps a new clone out of the work tree, which still asks before it publishes', () => {
    const { a, remote, place } = withTeamPlace();
    a.cam('export');
    expect(a.run(['sync']).status).toBe(2);
    // A branch without the file changes nothing.
    a.git('checkout', '-q', 'HEAD~');
    a.cam('sync', '--yes');
    expect(published(a, place)).toContain('Merger');
    expect(a.takeable() + published(a, remote)).not.toContain('Merger');
  });

  test('does so too while the work tree still has an archive', () => {
    const { a, remote } = withRemote();
    a.cursor.save(chat('Old'));
    a.exportAndCommit();
    commitConfig(a, 'sync: { branch: chats }');
    a.git('push', '-q');
    const b = new Desk({ origin: remote });
    b.cursor.save(chat('Merger'));
    b.cam('hooks', 'install');
    b.hook();
    expect(b.run(['export'])).toMatchObject({ status: 1, stderr: expect.stringContaining('cam sync') });
    expect(b.takeable()).not.toContain('Merger');
    expect(b.json('sync', '--yes')).toMatchObject({ branch: 'chats', sent: { length: 2 } });
  });

  test('yields to --remote, which prints the lines to commit', () => {
    const { a, place } = withTeamPlace();
    const other = bareRemote(a);
    expect(a.cam('sync', '--yes', '--remote', other)).toContain(
      `  sync:\n    remote: ${JSON.stringify(other)}`,
    );
    expect(published(a, place)).toBe('');
    for (const remote of [place, 'origin'])
      expect(a.run(['sync', '--yes', '--remote', remote]).stderr).toContain('used to go to');
  });

  test.each([
    ['sync: { branch: chats }', 'upstream', ['--branch', 'chats']],
    ['sync: { remote: origin }', 'origin', ['--remote', 'origin']],
  ])('%s is known to be where a clone syncs through %s', (config, name, flags) => {
    const { a } = withRemote();
    if (name !== 'origin') a.git('remote', 'rename', 'origin', name);
    commitConfig(a, config);
    a.cursor.save(chat('Talk'));
    expect(a.cam('sync', '--yes', ...flags)).not.toContain('commit these lines');
    expect(a.cam('status')).not.toContain('another place');
    a.cam('sync', '--yes', '--branch', 'elsewhere');
    expect(a.cam('status')).toContain(`another place. Run: cam sync --remote ${name} --branch`);
  });

  test("is not taken from an application's own section of that name", () => {
    const desk = new Desk();
    commitConfig(desk, 'key: !env KEY\nsync: { remote: warehouse, interval: 5 }\ngit: { branch: main }');
    desk.cursor.save(chat('Talk'));
    expect(desk.run(['export']).stderr).toBe('');
    expect(desk.takeable()).toContain('About Talk');
  });
});

describe('a clone that is renamed', () => {
  test('keeps its private place, its codes, its forgets and its undo', () => {
    const { a, remote } = withRemote();
    const place = bareRemote(a);
    const [kept, gone] = [chat('Kept'), chat('Gone')].map((one) => a.cursor.save(one));
    a.cam('sync', '--yes', '--remote', place);
    const b = new Desk({ origin: remote });
    b.cursor.save(chat('Theirs'));
    b.cam('sync', '--yes', '--remote', place);
    a.cam('forget', gone.id, '--yes');
    a.cam('sync', '--purge', '--yes');
    a.cam('import');
    const moved = a.moveTo('shop');
    const fresh = moved.cursor.save(chat('Fresh'));
    moved.hook();
    moved.cam('sync');
    expect([moved.entry(kept).code, moved.entry(fresh).code]).toEqual(['w1-1', 'w1-3']);
    expect(published(moved, place)).not.toContain('Gone');
    expect(moved.takeable() + published(moved, remote)).toBe('');
    expect(moved.json('import', '--undo').undone).toHaveLength(1);
  });

  test('gets the chats that began in its old folder before the move, unless another clone stands there', () => {
    const desk = new Desk();
    const first = desk.cursor.save(chat('First'));
    desk.cam('export');
    const late = desk.cursor.save(chat('Late'));
    const copy = desk.moveTo('copy', { copy: true });
    const moved = desk.moveTo('shop');
    moved.cam('export');
    desk.cursor.save(chat('Unrelated', undefined, { created: Date.now() + 60_000 }));
    moved.cam('export');
    expect(moved.ids()).toEqual(idsOf(first, late));
    new Desk({ home: desk.home });
    copy.cam('export');
    expect(copy.ids()).toEqual(idsOf(first));
  });
});

test('a copy of a clone does not publish an unsent chat that was marked private in the original', () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('Open'));
  a.cam('sync', '--yes');
  const diary = a.cursor.save(chat('Diary'));
  a.hook();
  const copy = a.moveTo('copy', { copy: true });
  a.cursor.carryOn(diary.id, turn('#private'));
  a.hook();
  copy.cam('sync');
  expect(published(a, remote)).not.toContain('Diary');
});

test('two projects of one repository each have an archive and a consent of their own', () => {
  const { a, remote } = withRemote();
  const [shop, payroll] = ['shop', 'payroll'].map((name) => {
    mkdirSync(join(a.project, name));
    const talk = a.cursor.save(chat(name), { workspace: a.cursor.open(join(a.project, name)) });
    return { talk, run: (...args) => a.run([...args, '--project', name]) };
  });
  expect(shop.run('sync', '--yes').status).toBe(0);
  expect(payroll.run('list').stdout).toBe('');
  expect(payroll.run('sync', '--yes')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--branch'),
  });
  expect(payroll.run('sync', '--branch', 'payroll').status).toBe(2);
  expect(published(a, remote)).not.toContain('payroll');
  for (const { talk, run } of [shop, payroll])
    expect(idsOf(...JSON.parse(run('list', '--json').stdout))).toEqual([talk.id]);
});

describe('damaged private state', () => {
  function damage(isBackupToo) {
    const { a, remote } = withRemote();
    const place = bareRemote(a);
    const pay = a.cursor.save(chat('Pay', [...turn('Otter'), ...turn('#private')]));
    a.cursor.save(chat('Open'));
    a.cam('sync', '--yes', '--remote', place);
    a.cursor.carryOn(pay.id, turn('Otter again'), 2);
    a.cursor.save(chat('Later'));
    const files = Object.keys(a.ownFiles()).filter((path) => path.endsWith('state.json'));
    for (const path of files.filter((one) => isBackupToo || one.includes('.git')))
      write(path, readFileSync(path, 'utf8').slice(0, -30));
    a.hook();
    for (const args of [['export'], ['sync', '--yes', '--accept-settings']]) {
      expect(a.run(args)).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(/private or forgotten[^]*cam doctor --fix/),
      });
    }
    expect(a.run(['doctor']).status).toBe(1);
    expect(a.takeable() + published(a, remote) + published(a, place)).not.toContain('Later');
    return { a, remote, place };
  }

  test('stops all that could publish, and is restored from its backup', () => {
    const { a, place } = damage(false);
    expect(a.json('list')).toHaveLength(1);
    a.cam('doctor', '--fix');
    a.cam('sync', '--yes');
    expect(published(a, place)).toContain('Later');
    expect(published(a, place)).not.toContain('Otter');
  });

  test('without a backup, keeps the marks and the place that can still be read', () => {
    const { a, remote, place } = damage(true);
    expect(a.run(['doctor', '--fix']).status).toBe(1);
    a.cam('doctor', '--fix', '--accept-settings');
    expect(a.run(['sync', '--yes']).stderr).toContain('used to go to');
    a.cam('sync', '--yes', '--remote', place);
    expect(published(a, remote) + published(a, place)).not.toContain('Otter');
  });

  test('is not taken for damage if a newer CAM wrote it', () => {
    const desk = new Desk();
    write(join(desk.project, '.git/cam/state.json'), '{"version": 99}');
    expect(desk.run(['export'])).toMatchObject({ status: 1, stderr: expect.stringContaining('Update CAM') });
  });
});

test("a project without git has its choice in the user's state folder", () => {
  const desk = new Desk();
  rmSync(join(desk.project, '.git'), { recursive: true });
  const folder = scratch();
  desk.configure({ export: { output_dir: folder } });
  desk.cursor.save(chat('Talk'));
  desk.cam('export');
  desk.configure({ export: {} });
  desk.hook();
  expect([stampsIn(desk.project), Object.keys(filesIn(folder))]).toEqual([
    {},
    expect.arrayContaining(['INDEX.md']),
  ]);
});

test('the later turns of a chat from a clone with a private place stay out of another clone when that folder is gone', () => {
  const { a } = withRemote();
  a.cursor.save(chat('First'));
  a.exportAndCommit();
  const copy = a.moveTo('copy', { copy: true });
  const talk = copy.cursor.save(chat('Talk'));
  copy.exportAndCommit();
  a.pull(copy);
  copy.cam('sync', '--yes', '--remote', bareRemote(a));
  copy.cursor.carryOn(talk.id, turn('Merger'));
  copy.moveTo('gone');
  a.cam('export');
  // Also when CAM can no longer read what that clone chose.
  const backups = Object.entries(a.ownFiles()).filter(
    ([path, text]) => /clones/.test(path) && text.includes('"isPrivate":true'),
  );
  expect(backups).toHaveLength(1);
  write(backups[0][0], '{');
  a.cam('export');
  expect(a.takeable()).not.toContain('Merger');
});

test("a copy of a clone never takes the original's chats, also once the original has moved", () => {
  const { a, remote } = withRemote();
  a.cam('init');
  a.cursor.save(chat('Merger'));
  const copy = a.moveTo('copy', { copy: true });
  a.cam('sync', '--yes', '--remote', bareRemote(a));
  a.moveTo('shop');
  copy.cam('sync', '--yes');
  expect(published(copy, remote)).toBe('');
});

test.each([
  [
    'git no longer ignores its folder',
    'notes',
    (desk) => write(join(desk.project, '.gitignore'), '') && desk,
  ],
  ['its relative folder leads elsewhere', '../chats', (desk) => desk.moveTo('team/app')],
])('the hook waits when a private place ends because %s', (_, folder, change) => {
  const desk = new Desk();
  mkdirSync(join(desk.home, 'work/team'));
  write(join(desk.project, '.gitignore'), 'notes\n');
  desk.configure({ export: { output_dir: folder } });
  desk.cursor.save(chat('First'));
  desk.cam('export');
  const changed = change(desk);
  changed.cursor.save(chat('Second'));
  changed.hook();
  expect(JSON.stringify(filesIn(join(desk.home, 'work')))).not.toContain('Second');
  expect(changed.cam('status')).toContain('--accept-settings');
});

test("a subfolder's project with a private place keeps its chats from the project above it", () => {
  const { a } = withRemote();
  a.cursor.save(chat('Top'));
  a.cam('export');
  mkdirSync(join(a.project, 'payroll'));
  a.cursor.save(chat('Wages'), { workspace: a.cursor.open(join(a.project, 'payroll')) });
  a.cam('sync', '--project', 'payroll', '--yes', '--remote', bareRemote(a));
  a.hook();
  expect(a.takeable()).not.toContain('Wages');
});

test('a pulled config that drops project.root needs a yes', () => {
  const desk = new Desk();
  mkdirSync(join(desk.project, 'shop'));
  commitConfig(desk, 'workstation: { label: Team }\nproject: { root: shop }');
  desk.cam('init');
  commitConfig(desk, 'workstation: { label: Team }');
  desk.cursor.save(chat('Top'));
  expect(desk.run(['export'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('project.root: shop'),
  });
});

test('status says that a chat marked private is still in the work tree while the hook waits', () => {
  const desk = new Desk();
  desk.git('commit', '-q', '--allow-empty', '-m', 'Start');
  const talk = desk.cursor.save(chat('Talk'));
  desk.cam('export');
  desk.git('switch', '-q', '--detach');
  desk.cursor.carryOn(talk.id, turn('#private'));
  desk.hook();
  expect(desk.cam('status')).toContain('still has words of w1-1');
});

test('a chat that a clone has forgotten does not go on in another clone when that folder is gone', () => {
  const first = new Desk();
  const { id } = first.cursor.save(chat('Shared'));
  first.exportAndCommit();
  const second = new Desk({ home: first.home, name: 'second', origin: first.project });
  first.cam('forget', id, '--yes');
  first.cursor.carryOn(id, turn('After the forget'));
  first.moveTo('renamed');
  second.cam('export');
  expect(second.everything()).toContain('Shared');
  expect(second.everything()).not.toContain('After the forget');
});

test('a private place holds for the chats of a former folder, though the clone chose it after the move', () => {
  const { a } = withRemote();
  const { id } = a.cursor.save(chat('Shared'));
  a.exportAndCommit();
  const second = new Desk({ home: a.home, name: 'second', origin: a.project });
  const moved = a.moveTo('renamed');
  moved.cam('sync', '--yes', '--remote', bareRemote(moved));
  a.cursor.carryOn(id, turn('Merger'));
  second.cam('export');
  expect(second.takeable()).toContain('Shared');
  expect(second.takeable()).not.toContain('Merger');
});

test('the chats of a former folder go on only in the clone that moved, while that one exists', () => {
  const first = new Desk();
  const { id } = first.cursor.save(chat('Shared'));
  first.exportAndCommit();
  const second = new Desk({ home: first.home, name: 'second', origin: first.project });
  first.cursor.carryOn(id, turn('Later'));
  const moved = first.moveTo('renamed');
  moved.cam('export');
  second.cam('export');
  expect([moved, second].map((desk) => desk.takeable().includes('Later'))).toEqual([true, false]);
  rmSync(moved.project, { recursive: true });
  second.cam('export');
  expect(second.takeable()).toContain('Later');
});

test('a copy takes back a chat that its original marks private after a move', () => {
  const original = new Desk();
  const { id } = original.cursor.save(chat('Merger'));
  original.cam('export');
  const copy = original.moveTo('copy', { copy: true });
  copy.cam('export');
  expect(copy.takeable()).toContain('Merger');
  const moved = original.moveTo('renamed');
  original.cursor.carryOn(id, turn('#private'));
  for (const desk of [moved, copy]) desk.cam('export');
  expect(copy.takeable()).not.toContain('Merger');
});
