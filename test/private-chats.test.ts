import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, turn, turns, uuid } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, filesIn, twoDesks } from './support/desk.js';
import { published, withRemote } from './support/publishing.js';
import { divergeChat, runAndSettle } from './support/scenes.js';

const markPrivate = (desk, { id }) => desk.cursor.carryOn(id, turn('#private from here on'));

test('a private chat and its subagents stay out, through a compaction too, until it is named', () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('Open', turn('What does #private mean?')));
  a.cursor.save(chat('Hush #Private'));
  const diary = a.cursor.save(chat('Diary', turns('Hush one', '#private Hush two')));
  const helper = a.cursor.save(chat('Hush helper', undefined, { parent: diary.id }));
  a.cam('export', '--context', helper.id, '--dry-run');
  expect(a.run(['code', 'set', 'mine']).stderr).toContain('private');
  a.cam('sync', '--yes');
  a.cursor.carryOn(diary.id, turn('Hush three'), 2);
  a.cam('export', '--context', helper.id);
  a.cam('export', '--context', diary.id, '--dry-run');
  a.cam('sync');
  expect(a.json('status').chats.filter(({ state }) => state === 'private')).toHaveLength(3);
  expect(published(a, remote)).toContain('What does #private mean');
  expect(published(a, remote)).not.toMatch(/hush|diary/i);

  a.cam('export', '--context', diary.id);
  a.cam('sync');
  expect(published(a, remote)).toMatch(/Hush three/);
  expect(published(a, remote)).toMatch(/Hush helper/);
});

test('what is not yet published is withdrawn, from subagents too, and the rest is named', () => {
  const { a, remote } = withRemote();
  const old = a.cursor.save(chat('Old'));
  const helper = a.cursor.save(chat('Helper', undefined, { parent: old.id }));
  a.cam('sync', '--yes');
  const fresh = a.cursor.save(chat('Hush'));
  for (const { id } of [old, helper]) a.cursor.carryOn(id, turn('Hush more'));
  a.cam('export');
  for (const one of [old, fresh]) markPrivate(a, one);
  expect(a.json('sync', '--dry-run').sent).toEqual([]);
  expect(a.run(['sync']).stderr).toContain('cam forget w1-1');
  expect(published(a, remote)).not.toMatch(/hush/i);
  expect(JSON.stringify(filesIn(join(a.project, '.cam')))).not.toMatch(/hush/i);
});

test("the first sync leaves out a chat that became private in the work tree's archive", () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('Open'));
  const diary = a.cursor.save(chat('Hush'));
  a.cursor.save(chat('Hush helper', undefined, { parent: diary.id }));
  a.cam('export');
  markPrivate(a, diary);
  expect(a.json('sync', '--dry-run').sent).toMatchObject([{ title: 'Open' }]);
  a.cam('sync', '--yes');
  expect(published(a, remote)).not.toMatch(/hush/i);
});

test('a fork is private with its chat, even when it is exported alone', () => {
  const { a, b, talk } = divergeChat();
  runAndSettle(a, 'pull', '-q', b.project, 'main');
  a.cam('import', '--sidebar');
  const fork = a.json('list').find(({ forkOf }) => forkOf === talk.id);
  a.cursor.carryOn(fork.id, turn('Hush'));
  markPrivate(a, talk);
  a.cam('export', '--context', fork.id);
  expect(a.everything()).not.toContain('Hush');
});

test('on another branch a forgotten chat stays out, codes hold, and an imported chat keeps its owner', () => {
  const { a, remote } = withRemote();
  const b = new Desk({ id: 'desk-b', origin: remote });
  b.git('config', 'user.email', 'other@example.com');
  const theirs = b.cursor.save(chat('Theirs'));
  b.exportAndCommit();
  a.git('switch', '-qc', 'feature');
  a.pull(b);
  const [gone, kept] = [chat('Hush'), chat('Kept')].map((one) => a.cursor.save(one));
  a.cam('export');
  a.cam('import', '--sidebar');
  a.cam('forget', gone.id, '--yes');
  a.commit();
  a.git('switch', '-q', 'main');
  a.cam('export');
  expect(a.json('list')).toMatchObject([{ id: kept.id, code: 'w2-2' }]);
  a.cursor.carryOn(theirs.id, turn('Carried on'));
  a.cam('sync', '--yes');
  expect(a.entry(theirs).code).toBe('w1-1');
  expect(published(a, remote)).not.toMatch(/hush|other@example/i);
});

test("an imported chat is this machine's to export once its last prompt is sent again", () => {
  const [a, b] = twoDesks();
  const [left, resent] = ['Left', 'Resent'].map((title) => b.cursor.save(chat(title, turn('Go', 'Theirs'))));
  for (const talk of [left, resent])
    b.cursor.saveTranscript({ ...talk, messages: [...turn('Go', 'Theirs\n\nWhy'), { reply: 'Unsaved' }] });
  b.exportAndCommit();
  a.git('switch', '-qc', 'feature');
  a.pull(b);
  a.cam('import');
  a.git('switch', '-q', 'main');
  a.cursor.saveTranscript({ ...resent, messages: turn('Go', 'Mine') });
  a.cam('export');
  expect(a.ids()).toEqual([resent.id]);
});

const remove = (cursor, key) => cursor.sql('DELETE FROM cursorDiskKV WHERE instr(key, ?)', key);

test.each([
  ["the chat's record is not JSON", (cursor, id) => cursor.put(`composerData:${id}`, '{"name":')],
  ["the chat's record and messages are gone", remove],
  [
    'the chat cannot be read at all',
    (cursor, id) =>
      cursor.carryOn(id, [
        { reply: 'Deep', fields: { context: JSON.parse('['.repeat(300) + ']'.repeat(300)) } },
      ]),
  ],
  ['its own record is not JSON', (cursor, _, id) => cursor.put(`composerData:${id}`, '{"name":')],
  [
    'its own header is not JSON',
    (cursor, _, id) => cursor.sql("UPDATE composerHeaders SET value = '{' WHERE composerId = ?", id),
  ],
])("a private chat's subagent stays out when %s", (_, damage) => {
  const desk = new Desk();
  const open = desk.cursor.save(chat('Open'));
  const diary = desk.cursor.save(chat('Diary #private'));
  const helper = desk.cursor.save(chat('Hush helper', undefined, { parent: diary.id }));
  damage(desk.cursor, diary.id, helper.id);
  desk.run(['export']);
  desk.run(['export', '--context', helper.id]);
  expect(desk.ids()).toEqual([open.id]);
});

test('a new subagent waits, and is named, while its parent cannot be read', () => {
  const desk = new Desk();
  const parents = ['#private Diary', 'Open'].map((prompt) => desk.cursor.save(chat('Talk', turn(prompt))));
  const helpers = parents.map(({ id }, n) =>
    desk.cursor.save(chat(`Helper ${n}`, undefined, { parent: id })),
  );
  const tooDeep = { reply: 'Deep', fields: { context: JSON.parse('['.repeat(300) + ']'.repeat(300)) } };
  for (const { id } of parents) desk.cursor.carryOn(id, [tooDeep]);
  const { stderr } = desk.run(['export']);
  for (const { id } of helpers) expect(stderr).toMatch(new RegExp(`${id}.*may be private`));
  expect(filesIn(join(desk.archive, 'raw'))).toEqual({});

  for (const { id } of parents) desk.cursor.carryOn(id, [], 2);
  desk.cam('export');
  expect(desk.ids().sort()).toEqual([parents[1].id, helpers[1].id].sort());
});

test.each([
  [true, 'Draft my notice #private'],
  [true, 'Draft my notice\r\n\r\n#PRIVATE\r\nThanks'],
  [true, '/ask @notes.md #private: draft it'],
  [true, 'Between us (really) #private.'],
  [true, '```js\nlet a;\n```\n#private'],
  [true, '- **#private** draft it'],
  [true, '草稿，#private。'],
  [true, 'Draft it (#private) 🙏'],
  [true, '#private; draft it'],
  [false, 'class Safe {\n    #private\n}'],
  [false, 'Why is `#private` undefined, and this.#private'],
  [false, 'Explain `const x = #private`'],
  [false, 'See\n```js\nclass Safe {\n#private\n}\n```'],
  [false, 'class Safe {\n  #private = 1;\n}'],
  [false, '#private-notes is our channel, and #privateer too'],
])('the mark counts (%s) in %j', (counts, prompt) => {
  const desk = new Desk();
  desk.cursor.save(chat('Open'));
  desk.cursor.save(chat('Notice', turn(prompt, 'Done')));
  const { stderr } = desk.run(['export']);
  expect([desk.ids().length === 1, stderr.includes('Kept out "Notice"')]).toEqual([counts, counts]);
  expect(desk.run(['export']).stderr).toBe('');
});

test('a mark withdraws from every work tree what git does not have, and no more', () => {
  const desk = new Desk();
  const [committed, staged] = ['Committed', 'Staged'].map((title) => chat(title));
  desk.cursor.save(committed);
  desk.exportAndCommit();
  const tree = join(desk.home, 'tree');
  desk.git('worktree', 'add', '-q', tree);
  desk.cursor.save(staged);
  desk.cam('export');
  desk.git('add', '-A');
  const fresh = desk.cursor.save(chat('Hush'));
  for (const { id } of [committed, staged]) desk.cursor.carryOn(id, turn('Hush more'));
  for (const cwd of [desk.project, tree]) desk.run(['export'], { cwd });
  for (const one of [committed, staged, fresh]) markPrivate(desk, one);
  desk.hook();
  expect(desk.ids()).toEqual([committed.id, staged.id].sort());
  expect(desk.takeable() + JSON.stringify(filesIn(tree))).not.toMatch(/hush/i);
  expect(desk.json('export').files).toEqual([]);
  desk.cam('doctor');
});

test.each([
  ['private', markPrivate],
  [
    'forgotten, and deleted in Cursor',
    (desk, { id }) => [
      desk.cam('export', '--context', id),
      desk.cam('forget', id, '--yes'),
      remove(desk.cursor, id),
    ],
  ],
])("Cursor's duplicate of a chat that is %s waits until it is named", (_, keepOut) => {
  const desk = new Desk();
  const messages = turn('Walrus').map((message, n) => ({ ...message, id: uuid(n) }));
  // The duplicate is read first.
  const [copy, original] = ['0', 'f'].map((start) =>
    desk.cursor.save(chat('Pay', messages, { id: start + uuid(start).slice(1) })),
  );
  desk.cursor.save(chat('Walrus helper', undefined, { parent: copy.id }));
  keepOut(desk, original);
  expect(desk.run(['export']).stderr).toContain(`cam export --context ${copy.id}`);
  expect(desk.takeable()).not.toContain('Walrus');
  desk.cam('export', '--context', copy.id);
  desk.cursor.carryOn(copy.id, turn('Carried on'));
  desk.cam('export');
  expect(desk.everything()).toContain('Carried on');
});

test('while titles cannot be read, the hook holds back a new chat and a sync asks', () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('Open'));
  a.cam('sync', '--yes');
  a.cursor.saveTranscript(chat('Walrus'));
  write(a.cursor.databasePath, 'Not a database. '.repeat(500));
  a.hook();
  expect(a.json('list')).toHaveLength(1);
  expect(a.run(['sync'])).toMatchObject({ status: 2, stderr: expect.stringContaining('titles') });
  expect(published(a, remote)).not.toContain('Walrus');
});

const onLinux = process.platform === 'linux' ? test : test.skip;

onLinux(
  "under WSL, titles come from the Windows side's database, and without one CAM says that it cannot see them",
  () => {
    const desk = new Desk();
    const [open, pay] = ['Open', 'Pay #private'].map((title) => chat(title, turn(title.slice(0, 3))));
    for (const one of [open, pay]) desk.cursor.saveTranscript(one);
    for (const args of [['export', '--dry-run'], ['doctor']])
      expect(Object.values(desk.run(args)).join()).toContain('cannot see titles');

    const profile = join(desk.home, 'c/Users/Kim');
    desk.cursor.userDir = join(profile, 'AppData/Roaming/Cursor/User');
    desk.cursor.databasePath = join(desk.cursor.userDir, 'globalStorage/state.vscdb');
    for (const one of [open, pay])
      desk.cursor.save(one, { workspace: desk.cursor.open(`vscode-remote://wsl%2Bubuntu${desk.project}`) });
    Object.assign(desk.env, {
      WSL_DISTRO_NAME: 'Ubuntu',
      PATH: `${desk.env.PATH}:${profile}/AppData/Local/Microsoft/WindowsApps`,
    });
    desk.cam('export');
    expect(desk.json('list')).toMatchObject([{ title: 'Open' }]);
  },
);
