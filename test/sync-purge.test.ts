import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readVersions } from './support/archived.js';
import { chat, turn, turns } from './support/chats.js';
import { Remote, writeScript } from './support/clones.js';
import { checkpoint } from './support/scenes.js';

const WORD = 'zanzibar42';
let scene;

/** The word is published, in a chat of which `b` has an unpublished fork. `b` also has a new chat. */
function leakWord() {
  if (scene) return (scene.reset(), scene);
  const remote = new Remote();
  const [a, b] = [remote.clone('a'), remote.clone('b')];
  const talk = b.cursor.save(a.cursor.save(chat(`About ${WORD}`, turns(`use ${WORD} here`))));
  a.cursor.save(chat('Other'));
  for (const desk of [a, b]) desk.cam('sync', '--yes');
  a.cursor.carryOn(talk.id, turn('from A'));
  a.cam('sync');
  b.cursor.carryOn(talk.id, turn('from B'));
  b.cursor.save(chat('Innocent'));
  b.cam('sync', '--no-push');
  expect(readVersions(b.archive, talk)).toHaveLength(2);
  expect(remote.everything()).toContain(WORD);
  return (scene = { remote, a, b, talk, reset: checkpoint(a, b, remote.owner) });
}

const findWord = (remote) => remote.everything().match(new RegExp(`.{0,60}${WORD}.{0,60}`, 'gi')) ?? [];

const REMOVALS = {
  forgotten: ({ a, talk }) => a.cam('forget', talk.id, '--yes'),
  redacted: ({ a }) => a.configure({ export: { redact: { patterns: [WORD] } } }),
};

test.each([
  ['forgotten', 'only after the purge'],
  ['forgotten', 'before the purge too'],
  ['redacted', 'only after the purge'],
  ['redacted', 'before the purge too'],
])('%s text stays out of a purged branch, when a clone with a fork of it looks %s', (how, when) => {
  const { remote, a, b, talk } = leakWord();
  REMOVALS[how](scene);
  if (when === 'before the purge too') {
    a.cam('sync', '--yes');
    b.cam('sync', '--no-push');
  }
  a.cam('sync', '--purge', '--yes');
  expect([remote.countCommits(), findWord(remote)]).toEqual([1, []]);

  b.cam('sync', '--yes');
  expect([remote.countCommits(), findWord(remote)]).toEqual([2, []]);
  expect(remote.everything()).toContain('About Innocent');

  // Cursor still has the word there.
  b.cursor.carryOn(talk.id, turn('later'));
  b.cam('sync');
  expect(findWord(remote)).toEqual([]);
  expect(remote.everything().includes('Answer to: later')).toBe(how === 'redacted');
});

/** The other desk syncs after this one has made its commit, and before that arrives. */
function overtake(desk, other, flags) {
  writeScript(
    join(desk.project, '.git/hooks/pre-push'),
    `rm "$0"; cd "${other.project}"
    HOME="${other.home}" CAM_CONFIG="${other.env.CAM_CONFIG}" "${process.execPath}" "${other.bin}" sync ${flags}`,
  );
}

test('a push that a purge overtakes brings nothing back', () => {
  const { remote, a, b, talk } = leakWord();
  a.cam('forget', talk.id, '--yes');
  overtake(b, a, '--purge --yes');
  b.cam('sync', '--yes');
  expect([remote.countCommits(), findWord(remote)]).toEqual([2, []]);
});

test('a purge that a push overtakes keeps those chats, and names a fork of the forgotten one', () => {
  const { remote, a, b, talk } = leakWord();
  a.cam('forget', talk.id, '--yes');
  overtake(a, b, '--yes');
  const { stderr } = a.run(['sync', '--purge', '--yes']);
  expect(remote.countCommits()).toBe(1);
  expect(remote.everything()).toContain('About Innocent');

  a.cam('forget', /run: cam forget (\S+)/.exec(stderr)[1], '--yes');
  a.cam('sync', '--purge', '--yes');
  expect(findWord(remote)).toEqual([]);
});
