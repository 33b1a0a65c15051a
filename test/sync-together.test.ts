import { expect, test } from '@jest/globals';
import { readVersions } from './support/archived.js';
import { chat, turn, turns } from './support/chats.js';
import { BRANCH, GIT_STEPS, killAfterGit, Remote } from './support/clones.js';
import { Desk } from './support/desk.js';
import { withRemote } from './support/publishing.js';
import { IS_SWEEP, runWithFault } from './support/sabotage.js';
import { checkpoint } from './support/scenes.js';

test('four clones that sync at the same moment all succeed, and no published code or label changes', async () => {
  const remote = new Remote();
  const desks = ['d', 'c', 'b', 'a'].map((id) => remote.clone(id));
  const shared = chat('Shared', turns('one'));
  for (const desk of desks) desk.cursor.save(shared);
  const rounds = IS_SWEEP ? 10 : 2;
  for (let round = 0; round < rounds; round++) {
    for (const [index, desk] of desks.entries()) {
      const { id } = desk.cursor.save(chat(`Chat ${round} ${index}`));
      desk.cursor.carryOn(shared.id, turn(`from ${index}`));
      if (round !== 1 || index > 1) continue;
      desk.cam('export');
      desk.cam('code', 'set', id, 'wanted');
    }
    const results = await Promise.all(desks.map((desk) => desk.start(['sync', '--yes'])));
    expect(results.filter(({ status }) => status !== 0)).toEqual([]);
  }
  const tip = remote.tip();
  for (const desk of desks) desk.cam('sync');
  expect(remote.tip()).toBe(tip);
  for (const desk of desks) expect(desk.files()).toEqual(desks[0].files());
  expect(readVersions(desks[0].archive, shared)).toEqual(
    [0, 1, 2, 3].map((index) => `one${`, from ${index}`.repeat(rounds)}`),
  );

  expect([remote.countCommits(), remote.countCommits('--merges')]).toEqual([4 * rounds, 0]);
  const [codes, labels] = [remote.readCodes(), remote.readCodes('label')];
  expect(new Set(Object.values(codes)).size).toBe(4 * rounds + 4);
  expect(Object.values(labels)).toEqual(['wanted']);
  for (const commit of remote.git(['rev-list', BRANCH]).split('\n')) {
    expect(codes).toMatchObject(remote.readCodes('chat', commit));
    expect(labels).toMatchObject(remote.readCodes('label', commit));
  }
});

test('a label that was moved to another chat stays there when someone else has pushed first', () => {
  const remote = new Remote();
  const [a, b] = [remote.clone('a'), remote.clone('b')];
  const [first, second] = [a.cursor.save(chat('First')), a.cursor.save(chat('Second'))];
  a.cam('sync', '--yes');
  a.cam('code', 'set', first.id, 'auth');
  a.cam('sync');
  a.cam('code', 'set', first.id, 'old-auth');
  a.cam('code', 'set', second.id, 'auth');
  b.cursor.save(chat('Third'));
  b.cam('sync', '--yes');
  a.cam('sync');
  expect(remote.readCodes('label')).toEqual({ [first.id]: 'old-auth', [second.id]: 'auth' });
});

test.each([
  ['as often', ['one'], ['two']],
  ['more often', ['one'], ['twp', 'two']],
  ['less often', ['onw', 'one'], ['two']],
])('a clone that labels a chat %s yields to a published label until it has seen it', (_, first, second) => {
  const remote = new Remote();
  const [a, b] = [remote.clone('a'), remote.clone('b')];
  const { id } = a.cursor.save(chat('Talk'));
  for (const desk of [a, b]) desk.cam('sync', '--yes');
  for (const label of first) a.cam('code', 'set', id, label);
  a.cam('sync');
  for (const label of second) b.cam('code', 'set', id, label);
  expect(b.run(['sync', '--yes']).stderr).toContain('published as one, so it loses the label two');
  expect(remote.readCodes('label')).toEqual({ [id]: 'one' });

  b.cam('code', 'set', id, 'two');
  a.cursor.carryOn(id, turn('more'));
  a.cam('sync');
  b.cam('sync', '--yes');
  expect(a.run(['sync']).stderr).toBe('');
  expect(a.json('list')).toMatchObject([{ code: 'two' }]);
});

test("a label in the work tree's archive replaces a published one only if its history has that", () => {
  const { a, remote } = withRemote();
  const [seen, unseen, removed] = ['Seen', 'Unseen', 'Removed'].map((title) => a.cursor.save(chat(title)));
  a.cam('export');
  a.cam('code', 'set', seen.id, 'shared');
  a.cam('code', 'set', removed.id, 'stale');
  a.commit();
  a.git('push', '-q');
  const b = new Desk({ id: 'desk-b', origin: remote });
  a.cam('code', 'set', unseen.id, 'onw');
  a.cam('sync', '--no-push');
  a.cam('code', 'set', unseen.id, 'one');
  a.cam('code', 'unset', removed.id);
  a.cam('sync', '--yes');
  b.cam('code', 'set', seen.id, 'renamed');
  for (const label of ['twp', 'two']) b.cam('code', 'set', unseen.id, label);
  expect(b.run(['sync', '--yes']).stderr).toContain('loses the label two');
  expect(
    b
      .json('list')
      .map(({ code }) => code)
      .sort(),
  ).toEqual(['one', 'renamed', 'w1-3']);
});

test('after a kill at any step, the next sync publishes what an undisturbed one would', () => {
  const remote = new Remote();
  const [a, b] = [remote.clone('a'), remote.clone('b')];
  const talk = b.cursor.save(a.cursor.save(chat('Talk', turns('one'))));
  for (const desk of [a, b]) desk.cam('sync', '--yes');
  a.cursor.carryOn(talk.id, turn('from A'));
  a.cam('sync');
  b.cursor.carryOn(talk.id, turn('from B'));
  b.cam('export');
  const reset = checkpoint(b, remote.owner);
  const readOutcome = () => [remote.countCommits(), remote.git(['ls-tree', '-r', BRANCH])];
  const renames = { calls: ['renameSync'], path: IS_SWEEP ? '' : 'state.json', action: 'SIGKILL' };
  const { calls } = runWithFault(b, ['sync'], renames);
  const expected = readOutcome();
  expect(readVersions(b.archive, talk)).toEqual(['one, from A', 'one, from B']);

  const steps = process.platform === 'win32' ? [] : GIT_STEPS;
  for (const kill of [
    ...steps.map((step) => () => killAfterGit(b, ['sync'], step)),
    ...calls.map((_, index) => () => runWithFault(b, ['sync'], { ...renames, nth: index + 1 }).struck),
  ]) {
    reset();
    expect(kill()).toBe(true);
    b.cam('sync');
    expect(readOutcome()).toEqual(expected);
  }
});
