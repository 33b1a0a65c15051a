import { appendFileSync, cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readArchive, readVersions } from './support/archived.js';
import { chat, turn, turns } from './support/chats.js';
import { ARCHIVE, filesIn, scratch, twoDesks } from './support/desk.js';
import { BOTH_WAYS, divergeChat, listUnmerged, reusable } from './support/scenes.js';

const diverged = reusable(divergeChat);

function popIntoConflict({ a, b }) {
  a.git('reset', '-q', 'HEAD~');
  a.git('stash', '-q');
  expect(a.pull(b)).toBe(true);
  a.exec('git', ['stash', 'pop']);
}

const STOPS = {
  'a stash pop': popIntoConflict,
  'a pull with --autostash': ({ a, b }) => {
    a.git('reset', '-q', 'HEAD~');
    a.pull(b, '--rebase', '--autostash');
  },
  'a squash merge': ({ a, b }) => a.pull(b, '--squash'),
  'a cherry-pick': ({ a, b }) => {
    a.git('fetch', '-q', b.project, 'main');
    a.exec('git', ['cherry-pick', 'FETCH_HEAD']);
  },
};

test.each([
  ...Object.keys(STOPS).map((stop) => [stop, 'a stale REBASE_HEAD']),
  ['a stash pop', 'no other state'],
])('resolve keeps both versions after %s, with %s', (stop, state) => {
  const scene = diverged();
  const { a, talk } = scene;
  STOPS[stop](scene);
  if (state.includes('REBASE_HEAD')) a.git('update-ref', 'REBASE_HEAD', 'HEAD~');
  expect(listUnmerged(a)).toContain(talk.id);
  const advice = a.cam('resolve');
  expect(readVersions(a.archive, talk)).toEqual(BOTH_WAYS);
  expect(listUnmerged(a)).toBe('');
  expect(advice).not.toContain('rebase --continue');
});

test.each(['a', 'b'])('resolve keeps both versions when desk %s has moved the archive', (mover) => {
  const scene = diverged();
  const { a, b, talk } = scene;
  scene[mover].git('mv', ARCHIVE, 'chats');
  scene[mover].commit();
  a.configure({ export: { output_dir: 'chats' } });
  expect(a.pull(b)).toBe(false);
  a.cam('resolve');
  expect(readVersions(join(a.project, 'chats'), talk)).toEqual(BOTH_WAYS);
  expect(listUnmerged(a)).toBe('');
  expect(filesIn(a.archive)).toEqual({});
});

const REFUSALS = [
  // Git's own switch for testing safe.directory without a second user.
  [
    'refuses a repository of another owner',
    () => ({ GIT_TEST_ASSUME_DIFFERENT_OWNER: '1' }),
    /safe\.directory/,
  ],
  ['is not on the PATH', () => ({ PATH: scratch() }), /\bgit\b/i],
];

test.each(REFUSALS)('when git %s, resolve says so and changes nothing', (_, env, reason) => {
  const { a, b } = diverged();
  expect(a.pull(b)).toBe(false);
  const files = a.files();
  expect(a.run(['resolve'], { env: env() })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(reason),
  });
  expect(a.files()).toEqual(files);
});

test.each(REFUSALS)('when git %s, export still archives a chat', (_, env) => {
  const { a } = diverged();
  const fresh = a.cursor.save(chat('Fresh'));
  expect(a.run(['export'], { env: env() })).toMatchObject({ status: 0 });
  expect(readVersions(a.archive, fresh)).toEqual(['About Fresh']);
});

test.each([
  ['the registry', () => 'registry.yaml', '- { kind: [\n'],
  ['a chat', ({ id }) => `raw/${id}.jsonl`, 'not JSON\n'],
])('doctor does not advise restoring %s over work that is not committed', (_, name, damage) => {
  const { a, talk } = diverged();
  a.cursor.carryOn(talk.id, turn('uncommitted'));
  a.cursor.save(chat('Fresh'));
  a.cam('export');
  expect(readArchive(a.archive)).toHaveLength(4);
  appendFileSync(join(a.archive, name(talk)), damage);
  const { status, stdout } = a.run(['doctor', '--json']);
  const repairs = JSON.parse(stdout).findings.map(({ repair }) => repair);
  expect(status).toBe(1);
  expect(repairs.filter((repair) => /\bgit\b.* (?:checkout|restore|reset|clean)\b/.test(repair))).toEqual([]);
});

test('resolve leaves alone a second archive that has the same chat', () => {
  const { a, b, talk } = diverged();
  for (const desk of [a, b]) {
    cpSync(desk.archive, join(desk.project, 'second'), { recursive: true });
    desk.commit();
  }
  expect(a.pull(b)).toBe(false);
  const files = filesIn(join(a.project, 'second'));
  a.cam('resolve');
  expect(readVersions(a.archive, talk)).toEqual(BOTH_WAYS);
  expect(filesIn(join(a.project, 'second'))).toEqual(files);
});

test('resolve puts nothing of a forgotten chat into one that git takes for its new name', () => {
  const [a, b] = twoDesks();
  const shared = ['one', 'two', 'three', 'four'];
  const talk = chat('Private', turns(...shared));
  const similar = chat('Similar', turns(...shared, 'public'));
  a.cursor.saveTranscript(talk);
  a.exportAndCommit();
  b.pull(a);
  b.cam('forget', talk.id, '--yes');
  b.cursor.saveTranscript(similar);
  b.exportAndCommit();
  a.cursor.saveTranscript({ ...talk, messages: turns(...shared, 'confidential') });
  a.exportAndCommit();
  expect(a.pull(b)).toBe(false);
  a.cam('resolve');
  expect(a.everything()).not.toContain('confidential');
  expect(readVersions(a.archive, similar)).toEqual(['one, two, three, four, public']);
});

test.each([
  [[], 'other'],
  [['--rebase'], 'other'],
  // The spliced chat is then as large as the manifest says that the forgotten one is.
  [[], 'uno'],
])(
  "a forgotten chat's new turns leave a similar chat into which git pull %j merged them cleanly (%s)",
  (flags, start) => {
    const [a, b] = twoDesks();
    const shared = ['two', 'three', 'four', 'five'];
    const [talk, similar] = ['one', start].map((first) =>
      chat(first, turns(first, ...shared), { created: undefined }),
    );
    a.cursor.saveTranscript(talk);
    a.exportAndCommit();
    b.pull(a);
    b.cam('forget', talk.id, '--yes');
    b.cursor.saveTranscript(similar);
    b.exportAndCommit();
    a.cursor.saveTranscript({ ...talk, messages: turns('one', ...shared, 'confidential') });
    a.exportAndCommit();
    b.exec('git', ['pull', '--no-edit', ...flags, a.project, 'main']);
    expect(b.read(`raw/${similar.id}.jsonl`)).toContain('confidential');
    b.cam('resolve');
    expect(b.everything()).not.toContain('confidential');
    expect(readVersions(b.archive, similar)).toEqual([`${start}, two, three, four, five`]);
    b.cam('doctor');
  },
);

/** `b` has merged a branch that forgot a chat, and has kept the manifest from before that branch. */
function mergeKeepingOldManifest(onBranch = () => undefined) {
  const [b] = twoDesks();
  const [gone, kept] = [turns('one', 'go on'), turns('two', 'three')].map((messages) =>
    chat('Undated', messages, { created: undefined }),
  );
  for (const talk of [gone, kept]) b.cursor.saveTranscript(talk);
  b.exportAndCommit();
  b.git('checkout', '-qb', 'topic');
  b.cam('forget', gone.id, '--yes');
  onBranch(b, kept);
  b.exportAndCommit();
  b.git('checkout', '-q', 'main');
  b.git('merge', '-q', '--no-ff', '--no-commit', 'topic');
  b.git('checkout', 'main', '--', `${ARCHIVE}/manifest.json`);
  b.commit();
  return { b, kept };
}

test("a chat's own turn stays, although a forgotten chat had the same and the manifest is out of date", () => {
  const { b, kept } = mergeKeepingOldManifest((desk, talk) =>
    desk.cursor.saveTranscript({ ...talk, messages: turns('two', 'three', 'go on') }),
  );
  b.cam('resolve');
  expect(readVersions(b.archive, kept)).toEqual(['two, three, go on']);
});

test('a turn that was deleted by hand is not taken for a splice, and so does not come back', () => {
  const { b, kept } = mergeKeepingOldManifest();
  const name = `raw/${kept.id}.jsonl`;
  writeFileSync(join(b.archive, name), b.read(name).replace(/^.*three.*\n/gm, ''));
  expect(b.run(['resolve']).stderr).not.toContain('Git had merged');
  expect(b.read(name)).not.toContain('three');
});
