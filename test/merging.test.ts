import { expect, test } from '@jest/globals';
import { load } from 'js-yaml';
import { readArchive } from './support/archived.js';
import { chat, turn, turns } from './support/chats.js';
import { Desk, idsOf, twoDesks } from './support/desk.js';

const codes = (desk) =>
  desk
    .json('list')
    .map(({ code }) => code)
    .sort();

/** Both desks hold the same exported chat. */
function sharedChat(saveMore = () => undefined) {
  const [a, b] = twoDesks();
  const talk = a.cursor.save(chat('Shared', turns('one')));
  saveMore(a, talk);
  a.exportAndCommit();
  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  return { a, b, talk };
}

function finish(desk, how) {
  expect(desk.git('diff', '--name-only', '--diff-filter=U')).toBe('');
  desk.git(...(how === '--rebase' ? ['rebase', '--continue'] : ['commit', '-qm', 'Merge']));
  expect(desk.git('status', '--porcelain')).toBe('');
  expect(desk.json('doctor').findings.filter(({ kind }) => kind !== 'cursor')).toEqual([]);
}

test.each(['--no-rebase', '--rebase'])(
  'two first exports that both took w1 join with %s, and both clones reach one archive',
  (how) => {
    const [a, b] = twoDesks();
    const chats = [a, b, a, b].map((desk) => desk.cursor.save(chat('Same title')));
    for (const desk of [a, b]) desk.exportAndCommit();
    const frozen = new Desk({ origin: a.project });
    expect([a.pull(b, how), b.pull(frozen, how)]).toEqual([true, true]);

    expect(() => [JSON.parse(b.read('manifest.json')), load(b.read('registry.yaml'))]).not.toThrow();
    expect(codes(b)).toEqual(['w1-1', 'w1-2', 'w2-1', 'w2-2']);
    expect(b.json('search', 'Same')).toHaveLength(4);
    for (const desk of [a, b])
      expect(desk.run(['export']).stderr).toContain('Two workstations took w1. desk-b (Test) is now w2');
    expect(a.files()).toEqual(b.files());
    expect(chats.map((one) => a.entry(one).code)).toEqual(['w1-1', 'w2-1', 'w1-2', 'w2-2']);
    expect(Object.keys(a.files()).filter((name) => name.startsWith('markdown/'))).toHaveLength(4);
    a.cam('doctor');
  },
);

test('chats exported on two branches of one clone never share a code', () => {
  const { a } = sharedChat();
  const [earlier, later] = [chat('Earlier'), chat('Later')].map((one) => a.cursor.save(one));
  for (const [branch, { id }] of [
    ['x', later],
    ['y', earlier],
  ]) {
    a.git('checkout', '-qb', branch, 'main');
    a.cam('export', '--context', id);
    a.commit();
  }
  a.git('merge', '-q', 'x');
  a.cam('export');
  expect([earlier, later].map((one) => a.entry(one).markdown)).toEqual([
    'markdown/w1-3--earlier.md',
    'markdown/w1-2--later.md',
  ]);
});

test('a label on one side and new turns on the other merge cleanly', () => {
  const { a, b, talk } = sharedChat();
  a.cam('code', 'set', 'w1-1', 'w1.auth');
  a.commit();
  b.cursor.carryOn(talk.id, turn('two'));
  b.exportAndCommit();
  expect(b.pull(a)).toBe(true);
  b.cam('export');
  expect(b.json('list')).toMatchObject([{ code: 'w1.auth', prompts: 2 }]);
  b.cam('doctor');
});

test.each(['--no-rebase', '--rebase'])(
  'resolve keeps the longer of one chat exported at two lengths, with %s',
  (how) => {
    const { a, b, talk } = sharedChat();
    a.cursor.carryOn(talk.id, turns('two'));
    b.cursor.carryOn(talk.id, turns('two', 'three'));
    for (const desk of [a, b]) desk.exportAndCommit();
    expect(a.pull(b, how)).toBe(false);
    a.cam('resolve');
    finish(a, how);
    expect(a.json('list')).toMatchObject([{ code: 'w1-1', prompts: 3 }]);
  },
);

test.each(['--no-rebase', '--rebase'])(
  'resolve keeps both versions of a chat continued on two machines, with %s',
  (how) => {
    const { a, b, talk } = sharedChat();
    a.cursor.carryOn(talk.id, turn('from A'));
    b.cursor.carryOn(talk.id, turn('from B'));
    for (const desk of [a, b]) desk.exportAndCommit();
    const frozen = new Desk({ origin: a.project });
    for (const [desk, other] of [
      [a, b],
      [b, frozen],
    ]) {
      expect(desk.pull(other, how)).toBe(false);
      desk.cam('resolve');
      finish(desk, how);
      expect(desk.json('export').files).toEqual([]);
    }
    expect(a.files()).toEqual(b.files());
    expect(['w1-1', 'w2-1'].map((code) => a.json('show', code).events.at(-1).text)).toEqual([
      'Answer to: from A',
      'Answer to: from B',
    ]);
  },
);

test('resolve settles a chat labelled twice', () => {
  const { a, b } = sharedChat();
  for (const [desk, label] of [
    [a, 'auth'],
    [b, 'login'],
  ]) {
    desk.cam('code', 'set', 'w1-1', label);
    desk.commit();
  }
  expect(a.pull(b)).toBe(false);
  a.cam('resolve');
  finish(a);
  expect(Object.keys(a.files()).filter((name) => name.startsWith('markdown/'))).toEqual([
    'markdown/auth--shared.md',
  ]);
});

test('a chat forgotten on one side stays forgotten, with a subagent that the other side added', () => {
  const { a, b, talk } = sharedChat((desk) => desk.cursor.save(chat('Kept')));
  a.cam('forget', talk.id, '--yes');
  a.commit();
  b.cursor.carryOn(talk.id, turn('two'));
  b.cursor.save(chat('Shared helper', undefined, { parent: talk.id }));
  b.exportAndCommit();
  expect(b.pull(a)).toBe(false);
  b.cam('resolve');
  finish(b);
  b.cam('export', '--full');
  expect(codes(b)).toEqual(['w1-2']);
  expect(b.everything()).not.toMatch(/shared/i);
});

test('conflict markers that were committed are named, never imported, and resolved from the markers', () => {
  const { a, b, talk } = sharedChat();
  a.cursor.carryOn(talk.id, turn('from A'));
  b.cursor.carryOn(talk.id, turn('from B'));
  for (const desk of [a, b]) desk.exportAndCommit();
  a.pull(b);
  expect(a.run(['export'])).toMatchObject({
    status: 3,
    stdout: expect.stringMatching(/Next: cam resolve\n$/),
  });
  a.commit();

  const fresh = new Desk({ origin: a.project });
  expect(fresh.run(['import'])).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/\.jsonl has git conflict markers. Run: cam resolve/),
  });
  expect(fresh.json('paths').transcripts.exists).toBe(false);
  fresh.cam('resolve');
  expect(fresh.json('search', 'from')).toHaveLength(2);
  fresh.cam('doctor');
});

test("resolve unites a registry that git could not, and leaves the user's own conflicts", () => {
  const [a, b] = twoDesks();
  const chats = [a, b].map((desk) => desk.cursor.save(chat('Mine')));
  for (const desk of [a, b]) {
    desk.cam('export');
    desk.write('.gitattributes', '');
    desk.write('NOTES.md', desk.home);
    desk.commit();
  }
  expect(a.pull(b)).toBe(false);
  expect(a.run(['list']).stderr).toContain('cam resolve');
  expect(a.run(['resolve'])).toMatchObject({ status: 3, stderr: expect.stringContaining('NOTES.md') });
  expect(a.git('diff', '--name-only', '--diff-filter=U')).toBe('docs/cursor_agents/NOTES.md\n');
  expect(a.ids()).toEqual(idsOf(...chats));
});

test.each([
  ['a fork of it', 1, ['three'], ['two', 'f', 'from A']],
  ['the fork where one side of it belongs', 0, ['two', 'g'], ['two', 'g', 'from A']],
])('a fork is settled though %s is in conflict too', (_, original, third, editedFork) => {
  const [a, b] = twoDesks();
  const hold = (desk, id, prompts) => {
    desk.cursor.saveTranscript({ id, messages: turns(...prompts) });
    desk.exportAndCommit();
  };
  const ids = [chat('').id];
  b.cursor.open();
  hold(a, ids[0], ['one']);
  for (const [index, prompts] of [
    [0, ['two', 'f']],
    [original, third],
  ]) {
    const other = new Desk({ id: `other-${ids.length}`, origin: a.project });
    hold(other, ids[index], prompts);
    a.pull(other);
    ids.push(a.ids().find((id) => !ids.includes(id)));
  }
  b.pull(a);
  a.cam('import');
  hold(a, ids[1], editedFork);
  hold(a, ids[2], [...third, 'from A']);
  hold(b, ids[1], ['two', 'f', 'from B']);
  hold(b, ids[2], [...third, 'from B']);
  expect(b.pull(a)).toBe(false);
  b.cam('resolve');
  finish(b);
  const versions = readArchive(b.archive).map(({ live }) =>
    live.filter((text) => !text.startsWith('Answer')),
  );
  expect(versions).toEqual(
    expect.arrayContaining([editedFork, ['two', 'f', 'from B'], [...third, 'from A'], [...third, 'from B']]),
  );
});

test('a chat that a rebase discards with the merge commit that added it comes back with the next export', () => {
  const { a, b, talk } = sharedChat();
  for (const desk of [a, b]) {
    desk.cursor.carryOn(talk.id, turn(desk === a ? 'from A' : 'from B'));
    desk.exportAndCommit();
  }
  expect(b.pull(a)).toBe(false);
  b.cam('resolve');
  const added = b.cursor.save(chat('Added in the merge'));
  b.exportAndCommit();
  a.cursor.save(chat('Later'));
  a.exportAndCommit();
  expect(b.pull(a, '--rebase')).toBe(false);
  b.cam('resolve');
  b.git('rebase', '--continue');
  const listIds = () => readArchive(b.archive).map(({ id }) => id);
  expect(listIds()).not.toContain(added.id);
  b.cam('export');
  expect(listIds()).toContain(added.id);
  b.cam('doctor');
});

test('a fork whose files outlive its record is a fork again after the next export', () => {
  const { a, b, talk } = sharedChat();
  for (const desk of [a, b]) desk.cursor.carryOn(talk.id, turn(desk === a ? 'from A' : 'from B'));
  a.exportAndCommit();
  b.pull(a);
  b.cam('export');
  b.git('stash', '-q');
  b.cam('export');
  expect(readArchive(b.archive).flatMap(({ forkOf }) => forkOf ?? [])).toEqual([talk.id]);
});
