import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readArchive, readVersions } from './support/archived.js';
import { chat, turn, turns } from './support/chats.js';
import { Desk, twoDesks } from './support/desk.js';
import { BOTH_WAYS, reusable, shareChats } from './support/scenes.js';

const NOTICE = /workstation/i;
const copiedConfig = reusable(() => shareChats(twoDesks({ id: 'twin' })));

/** The second home is a copy of the first, with Cursor's data, the clone and all that CAM remembers. */
function copiedHome() {
  const [a, b] = [new Desk(), new Desk()];
  const talk = chat('Talk', turns('one'));
  a.cursor.save(talk);
  a.exportAndCommit();
  cpSync(a.home, b.home, { recursive: true, filter: (path) => path !== join(a.cursor.userDir, '..') });
  b.cursor.save(talk);
  return { a, b, talk };
}

test.each([
  ['config', copiedConfig],
  ['home', copiedHome],
])('with a copied %s, both versions of a chat are kept, and the user is told', (_, setUp) => {
  const { a, b, talk } = setUp();
  a.cursor.carryOn(talk.id, turn('from A'));
  b.cursor.carryOn(talk.id, turn('from B'));
  a.exportAndCommit();
  expect(b.pull(a)).toBe(true);
  const { stderr } = b.run(['export']);
  expect(readVersions(b.archive, talk)).toEqual(BOTH_WAYS);
  expect(stderr).toMatch(NOTICE);

  // Neither machine takes the chat back, and each goes on with its own version.
  b.commit();
  expect(a.pull(b)).toBe(true);
  a.cursor.carryOn(talk.id, turn('more'));
  a.run(['export']);
  expect(readVersions(a.archive, talk)).toEqual(['one, from A, more', 'one, from B']);
  expect(readArchive(a.archive).flatMap(({ dropped }) => dropped)).toEqual([]);
});

test('resolve keeps both versions from one workstation id, and so does the next export', () => {
  const { a, b, talk } = copiedConfig();
  a.cursor.carryOn(talk.id, turn('from A'));
  b.cursor.carryOn(talk.id, turn('from B'));
  for (const desk of [a, b]) desk.exportAndCommit();
  expect(a.pull(b)).toBe(false);
  a.cam('resolve');
  a.commit();
  expect(b.pull(a)).toBe(true);
  for (const desk of [a, b]) {
    desk.run(['export']);
    expect(readVersions(desk.archive, talk)).toEqual(BOTH_WAYS);
  }
});

test('a twin that is merely behind drops nothing', () => {
  const { a, b, talk } = copiedConfig();
  a.cursor.carryOn(talk.id, turn('from A'));
  a.exportAndCommit();
  b.pull(a);
  b.cam('export');
  expect(b.files()).toEqual(a.files());
});

test('one machine that edits a chat, also on an older branch, is not taken for two', () => {
  const { a, talk } = copiedConfig();
  a.git('branch', 'older');
  for (const [prompt, branch] of [
    ['first try', 'main'],
    ['second try', 'older'],
    ['third try', 'main'],
  ]) {
    a.git('checkout', '-q', branch);
    a.cursor.carryOn(talk.id, turn(prompt), 0);
    expect(a.run(['export'])).toMatchObject({ status: 0, stderr: expect.not.stringMatching(NOTICE) });
    expect(readVersions(a.archive, talk)).toEqual([prompt]);
    a.commit();
  }
});
