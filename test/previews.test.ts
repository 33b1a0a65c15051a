import { expect, test } from '@jest/globals';
import { chat, turn, turns } from './support/chats.js';
import { Desk, stampsIn } from './support/desk.js';
import { published, withRemote } from './support/publishing.js';

test('a dry run of an export says exactly what the export then does, also for a new pattern', () => {
  const desk = new Desk();
  const talk = desk.cursor.save(chat('Ticket', turn('See ACME-4471')));
  desk.exportAndCommit();
  desk.configure({ export: { redact: { patterns: ['ACME-\\d+'] } } });
  desk.cursor.save(chat('Helper', undefined, { parent: talk.id }));
  const before = [stampsIn(desk.home), desk.ownFiles()];
  const preview = desk.json('export', '--dry-run');
  expect([stampsIn(desk.home), desk.ownFiles()]).toEqual(before);
  expect(preview.secrets).toHaveLength(1);
  expect(desk.json('export')).toEqual({ ...preview, dryRun: false });
});

test("so does one of a first sync, with a teammate's codes, a fork and a work tree's archive in the way", () => {
  const { a, remote } = withRemote();
  const b = new Desk({ id: 'desk-b', origin: remote });
  const talk = a.cursor.save(chat('Talk', turns('one', 'from A')));
  a.cam('sync', '--yes');
  b.cursor.save(chat('Older'));
  b.exportAndCommit();
  b.cursor.save({ ...talk, messages: turns('one', 'from B') });
  const { received, forked, sent } = b.json('sync', '--dry-run');
  expect(sent.map(({ code }) => code).sort()).toEqual(['w2-1', 'w2-2']);
  expect(b.json('sync', '--yes')).toMatchObject({ received, forked, sent });
});

test('after a first sync is declined, its chats can be read and forgotten by the listed codes', () => {
  const { a, remote } = withRemote();
  for (const title of ['Login', 'Rant']) a.cursor.save(chat(title));
  const { status, stderr } = a.run(['sync']);
  const [, code] = /(\S+) +Rant/.exec(stderr);
  expect([status, a.cam('show', code)]).toEqual([2, expect.stringContaining('About Rant')]);
  a.cam('forget', code, '--yes');
  a.cam('sync', '--yes');
  expect(published(a, remote)).toContain('About Login');
  expect(published(a, remote) + a.takeable()).not.toMatch(/rant/i);
});

test("a chat is forgotten by a dry run's code before there is an archive", () => {
  const desk = new Desk();
  const [, , work] = ['Diary', 'Rant', 'Work'].map((title) => desk.cursor.save(chat(title)));
  for (const { code } of desk.json('export', '--dry-run').chats.slice(0, 2))
    desk.cam('forget', code, '--yes');
  expect(desk.takeable()).toBe('');
  desk.cam('export');
  expect(desk.ids()).toEqual([work.id]);
});
