import { readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readArchive, readVersions } from './support/archived.js';
import { chat, turn, turns } from './support/chats.js';
import { write } from './support/cursor.js';
import { filesIn, twoDesks } from './support/desk.js';
import {
  CONTENT_WRITES,
  IS_SWEEP,
  runWithFault,
  WHILE_IMPORTING,
  WHILE_MOVING,
  WRITES,
} from './support/sabotage.js';
import { BOTH_WAYS, divergeChat, listUnmerged, reusable } from './support/scenes.js';

const inConflict = reusable(() => {
  const scene = divergeChat();
  expect(scene.a.pull(scene.b)).toBe(false);
  return scene;
});

/** Desk A has pulled three chats of desk B's, and has the start of one in a transcript. */
const pulled = reusable(() => {
  const [b, a] = twoDesks();
  const talk = chat('Talk', turns('one', 'two'));
  const chats = [talk, chat('Helper', undefined, { parent: talk.id }), chat('Other', turns('three', 'four'))];
  for (const one of chats) b.cursor.saveTranscript(b.cursor.save(one));
  b.exportAndCommit();
  a.pull(b);
  a.cursor.open();
  a.cursor.saveTranscript({ ...talk, messages: turns('one') });
  return { a, b, chats };
});

const archiveAndIndex = ({ a }) => ({ files: a.files(), index: a.git('ls-files', '--stage') });
const cursorData = ({ a: { cursor }, chats }) => ({
  transcripts: filesIn(cursor.transcriptsDir()),
  rows: chats.map(({ id }) => cursor.bubblesOf(id).map(({ text }) => text)),
  listed: cursor.sql('SELECT composerId FROM composerHeaders ORDER BY 1'),
});

test.each([
  ['resolve', inConflict, archiveAndIndex],
  ['forget w1-1 --yes', pulled, archiveAndIndex],
  ['code set w1-1 label', pulled, archiveAndIndex],
  ['import', pulled, cursorData],
  ['import --sidebar', pulled, cursorData],
])('%s, cut short and run again, ends as an undisturbed run does', (line, setUp, observe) => {
  const args = line.split(' ');
  const calls = IS_SWEEP ? WRITES : CONTENT_WRITES;
  const scene = setUp();
  const before = observe(scene);
  const whole = runWithFault(scene.a, args, { calls });
  const expected = observe(scene);
  expect(whole.status).toBe(0);
  expect(expected).not.toEqual(before);

  const last = whole.calls.findLastIndex(({ path }) => /\.cam-staging|agent-transcripts/.test(path)) + 1;
  const faults = IS_SWEEP
    ? whole.calls.flatMap((_, n) => ['SIGKILL', 'ENOSPC'].map((action) => ({ action, nth: n + 1 })))
    : [
        { action: 'ENOSPC', nth: last - 1 },
        { action: 'SIGKILL', nth: last },
      ];
  for (const fault of faults) {
    setUp();
    expect(runWithFault(scene.a, args, { calls, ...fault }).struck).toBe(true);
    const { status, stderr } = scene.a.run(args);
    expect({ fault, failure: status === 0 ? '' : stderr }).toEqual({ fault, failure: '' });
    expect({ fault, ...observe(scene) }).toEqual({ fault, ...expected });
  }
});

test("resolve fails on git's index lock, and then stages both versions", () => {
  const { a, b, talk } = inConflict();
  const lock = write(join(a.project, '.git/index.lock'), '');
  expect(a.run(['resolve'])).toMatchObject({ status: 1, stderr: expect.stringContaining('index.lock') });
  rmSync(lock);
  a.cam('resolve');
  expect(listUnmerged(a)).toBe('');
  a.git('commit', '-q', '--no-edit');
  expect(a.git('status', '--porcelain')).toBe('');
  expect(b.pull(a)).toBe(true);
  expect(readVersions(b.archive, talk)).toEqual(BOTH_WAYS);
});

test('forgetting a chat again succeeds, changes nothing and points at no other chat', () => {
  const { a, chats } = pulled();
  a.cam('code', 'set', 'w1-1', 'private');
  a.cam('forget', 'private', '--yes');
  const files = a.files();
  for (const name of ['private', chats[0].id]) {
    const { status, stdout, stderr } = a.run(['forget', name, '--yes']);
    expect(stdout + stderr).not.toContain('w1-3');
    expect({ name, status }).toEqual({ name, status: 0 });
  }
  expect(a.files()).toEqual(files);
});

test('a forget that was killed is finished by the next export', () => {
  const { a, chats } = pulled();
  expect(
    runWithFault(a, ['forget', 'w1-1', '--yes'], { ...WHILE_MOVING, nth: 2, action: 'SIGKILL' }).struck,
  ).toBe(true);
  a.cam('export');
  expect(readArchive(a.archive).map(({ id }) => id)).toEqual([chats[2].id]);
  expect(a.everything()).not.toMatch(/Answer to: one|About Helper/);
});

test('after a retried sidebar import, an edit of any imported chat is followed and not forked', () => {
  const { a, chats } = pulled();
  expect(
    runWithFault(a, ['import', '--sidebar'], { ...WHILE_IMPORTING, nth: 3, action: 'SIGKILL' }).struck,
  ).toBe(true);
  a.cam('import', '--sidebar');
  const [talk, , other] = chats;
  for (const one of [talk, other]) {
    a.cursor.carryOn(one.id, turn('edited'), 2);
    rmSync(a.cursor.transcriptPath(one), { force: true });
  }
  a.cam('export');
  expect([talk, other].map((one) => readVersions(a.archive, one))).toEqual([
    ['one, edited'],
    ['three, edited'],
  ]);
});

test('one undo takes back an import that needed two runs', () => {
  const scene = pulled();
  const before = cursorData(scene);
  expect(runWithFault(scene.a, ['import'], { ...WHILE_IMPORTING, nth: 3, action: 'ENOSPC' }).status).not.toBe(
    0,
  );
  scene.a.cam('import');
  scene.a.cam('import', '--undo');
  expect(cursorData(scene)).toEqual(before);
});

test('undo keeps a turn that was added between the two runs of an import', () => {
  const [a, b] = twoDesks();
  const talk = chat('Talk', turns('one'));
  b.cursor.saveTranscript(talk);
  b.exportAndCommit();
  a.pull(b);
  a.cam('import');
  // As a kill just before the end leaves it.
  const record = Object.keys(filesIn(a.home)).find((name) => name.endsWith('/00000001.json'));
  renameSync(join(a.home, record), join(a.home, record.replace(/json$/, 'unfinished')));
  a.cursor.saveTranscript({ ...talk, messages: turns('one', 'mine') });
  b.cursor.saveTranscript({ ...talk, messages: turns('one', 'mine', 'theirs') });
  b.exportAndCommit();
  a.pull(b);
  a.cam('import');
  a.run(['import', '--undo']);
  expect(readFileSync(a.cursor.transcriptPath(talk), 'utf8')).toContain('mine');
});
