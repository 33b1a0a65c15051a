import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, turn, turns } from './support/chats.js';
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
