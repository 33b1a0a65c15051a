import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readArchive } from './support/archived.js';
import { chat, transcript, turn, turns } from './support/chats.js';
import { Desk, filesIn, idsOf, twoDesks } from './support/desk.js';
import { withRemote } from './support/publishing.js';
import { reusable } from './support/scenes.js';

const archivedIds = (desk) => idsOf(...readArchive(desk.archive));
const startSubagent = ({ id, title }) => [
  { user: `Delegate ${title}` },
  { task: title, agent: id },
  { reply: 'Back.' },
];

/** A chat with a subagent, which has one of its own, and an unrelated chat. */
const family = reusable(() => {
  const [a, b] = twoDesks();
  const talk = chat('Private', turns('one'));
  const child = chat('Private helper', undefined, { parent: talk.id });
  const grandchild = chat('Private deputy', undefined, { parent: child.id });
  const other = chat('Public');
  talk.messages.push(...startSubagent(child));
  for (const one of [talk, child, grandchild, other]) a.cursor.save(one);
  a.exportAndCommit();
  return { a, b, talk, child, grandchild, other };
});

test.each([
  ['forget', ['forget', 'w1-1', '--yes']],
  ['a new label', ['code', 'set', 'w1-1', 'renamed']],
  ['a full export', ['export', '--full']],
])("%s leaves the user's own files, even copies of CAM's", (_, args) => {
  const { a, talk, child } = family();
  const page = `${a.read('markdown/w1-1--private.md')}\nMy own remark.\n`;
  const own = {
    'markdown/w1-1--private-annotated.md': page,
    'markdown/w1-1--private copy.md': page,
    'markdown/w1-1--private--v2.md': page,
    'markdown/review--private.md': page,
    [`markdown/subagents/${child.id}--notes.md`]: `${a.read(`markdown/subagents/${child.id}.md`)}\nMine.\n`,
    [`raw/${talk.id}/notes.txt`]: 'Mine.\n',
    [`raw/${talk.id}/subagents/README.md`]: 'Mine.\n',
    [`state/${talk.id}.jsonl.bak`]: 'Mine.\n',
    'NOTES.md': `See ${talk.id}.\n`,
  };
  for (const [name, text] of Object.entries(own)) a.write(name, text);
  a.cam(...args);
  const files = a.files();
  expect(Object.keys(own).filter((name) => files[name] !== own[name])).toEqual([]);
  expect('markdown/w1-1--private.md' in files).toBe(args[0] === 'export');
});

test('every generated page says so near its top', () => {
  const pages = Object.entries(family().a.files()).filter(([name]) => name.endsWith('.md'));
  expect(pages).toHaveLength(5);
  expect(pages.filter(([, text]) => !/generated/i.test(text.slice(0, 800))).map(([name]) => name)).toEqual(
    [],
  );
});

test('forget takes subagents at every depth, and no export brings one back', () => {
  const { a, talk, other } = family();
  a.cam('forget', talk.id, '--yes');
  expect(a.everything()).not.toMatch(/private/i);
  a.cursor.save(chat('Private latecomer', undefined, { parent: talk.id }));
  a.cam('export', '--full');
  expect(archivedIds(a)).toEqual([other.id]);
});

test('forgetting a subagent leaves its parent', () => {
  const { a, talk, child, other } = family();
  a.cam('forget', child.id, '--yes');
  expect(archivedIds(a)).toEqual(idsOf(talk, other));
});

/** Each desk has continued the chat with a subagent of its own, so B's version is a fork. */
const forked = reusable(() => {
  const [a, b] = twoDesks();
  const talk = chat('Talk', turns('one'));
  const [ours, theirs] = [a, b].map((desk, n) => {
    const helper = chat(`Helper ${n}`, undefined, { parent: talk.id });
    desk.cursor.save({ ...talk, messages: [...talk.messages, ...startSubagent(helper)] });
    return desk.cursor.save(helper);
  });
  a.exportAndCommit();
  b.pull(a);
  b.exportAndCommit();
  const fork = readArchive(b.archive).find(({ forkOf }) => forkOf === talk.id);
  return { a, b, talk, fork, ours, theirs };
});

test.each([
  ['a chat leaves the subagent that only its fork started', 'talk', ['fork', 'theirs']],
  ["a fork takes the subagent that only it started, and leaves the original's", 'fork', ['talk', 'ours']],
])('forgetting %s', (_, target, kept) => {
  const scene = forked();
  const expected = idsOf(...kept.map((name) => scene[name]));
  scene.b.cam('forget', scene[target].id, '--yes');
  expect(archivedIds(scene.b)).toEqual(expected);
  scene.b.cam('export', '--full');
  expect(archivedIds(scene.b)).toEqual(expected);
  expect(scene.b.run(['doctor'])).toMatchObject({ status: 0 });
});

test("forget takes a chat out of legacy/, and leaves the other chats and the user's files there", () => {
  const desk = new Desk();
  const chats = [chat('Layoffs', turn('Plan the layoffs')), chat('Parser', turn('Mend the parser'))];
  const entries = chats.map(({ id, title }, n) => ({
    id,
    title,
    code: `w1-${n + 1}`,
    file: `markdown/w1-${n + 1}--${title.toLowerCase()}.md`,
  }));
  for (const [n, { id, title, file }] of entries.entries()) {
    desk.write(`raw/${id}.jsonl`, transcript(chats[n]));
    desk.write(file, `# ${title}\n\n${id}\n\n${chats[n].messages[0].user}\n`);
  }
  desk.write(
    'registry.yaml',
    `chats:\n${entries.map(({ id, code, title }) => `  ${id}:\n    code: ${code}\n    title: ${title}\n`).join('')}`,
  );
  desk.write('manifest.json', JSON.stringify({ chats: entries }, undefined, 2));
  desk.write(
    'INDEX.md',
    `# Chats\n\n${entries.map(({ code, title, file }) => `- [${code}](${file}) ${title}\n`).join('')}`,
  );
  desk.cam('export');
  expect(desk.read('legacy/INDEX.md')).toContain('Layoffs');
  desk.write('legacy/mine.txt', 'Mine.\n');

  desk.cam('forget', 'w1-1', '--yes');
  expect(
    Object.entries(desk.files())
      .filter((file) => /layoffs/i.test(file.join()))
      .map(([name]) => name),
  ).toEqual([]);
  for (const name of ['INDEX.md', 'registry.yaml', 'manifest.json'])
    expect(desk.read(`legacy/${name}`)).toContain('Parser');
  expect(JSON.parse(desk.read('legacy/manifest.json')).chats).toEqual([entries[1]]);
  expect(desk.read('legacy/mine.txt')).toBe('Mine.\n');
});

test("forgetting a fork spares another machine's version that has the same prompt in it", () => {
  const [a, b] = twoDesks();
  const talk = chat('Talk', turns('one', 'continue'));
  a.cursor.save({ ...talk, messages: turns('one', 'continue', 'from A') });
  a.exportAndCommit();
  b.pull(a);
  b.cursor.save({ ...talk, messages: turns('one', 'continue', 'continue') });
  b.cam('export');
  b.cam('forget', 'w2-1', '--yes');
  b.commit();
  const c = new Desk();
  cpSync(b.archive, c.archive, { recursive: true });
  c.cursor.save({ ...talk, messages: turns('one', 'continue', 'from C') });
  c.cam('export');
  expect(c.everything()).toContain('from C');
});

/** Both desks have the archive of `main`. A has forgotten the diary on the branch `x`, and B has seen that branch. */
function forgetOnBranch() {
  const { a, remote } = withRemote();
  const [diary] = [chat('Diary'), chat('Roof')].map((one) => a.cursor.save(one));
  a.exportAndCommit();
  a.git('push', '-q');
  a.git('switch', '-qc', 'x');
  a.cam('forget', diary.id, '--yes');
  a.commit();
  a.git('push', '-q', 'origin', 'x');
  const b = new Desk({ id: 'desk-b', origin: remote });
  b.git('switch', '-q', 'x');
  b.cam('export');
  for (const desk of [a, b]) desk.git('switch', '-q', 'main');
  return { a, b, remote, diary };
}

test('a machine that has only seen a forget is told how to take it back', () => {
  const { b, diary } = forgetOnBranch();
  b.cursor.open();
  b.cam('import', '--sidebar');
  b.cursor.carryOn(diary.id, turn('Carried on'));
  expect(b.run(['export']).stderr).toContain(`cam export --context ${diary.id}`);
  expect(b.everything()).not.toContain('Carried on');
  b.cam('export', '--context', diary.id);
  expect(b.everything()).toContain('Carried on');
});

test('the first sync names a chat whose forget it has only seen, and a later one can still take it in', () => {
  const { b, diary } = forgetOnBranch();
  expect(b.run(['sync', '--yes']).stderr).toContain('w1-1 is left out');
  expect(b.git('show', 'origin/cam-chats:registry.yaml')).not.toContain(diary.id);
  b.cam('export', '--context', diary.id);
  expect(b.json('sync', '--yes').sent).toMatchObject([{ id: diary.id, code: 'w1-1' }]);
});

test.each([
  ['has the chat', () => undefined],
  ['has no archive', (desk) => desk.git('switch', '-qc', 'early', 'main~')],
])("the first sync publishes this machine's own forget from a branch that %s", (_, prepare) => {
  const { a, remote, diary } = forgetOnBranch();
  const c = new Desk({ id: 'desk-c', origin: remote });
  prepare(a);
  a.cam('sync', '--yes');
  c.cam('sync', '--yes');
  expect(c.json('list')).toMatchObject([{ code: 'w1-2' }]);
  expect(c.git('show', 'origin/cam-chats:registry.yaml')).toMatch(new RegExp(`forgotten.*${diary.id}`));
});

/** B has merged A's forget into `main`, and taken it back there. */
function forgetAndTakeBack() {
  const { a, b, diary } = forgetOnBranch();
  b.cursor.save(diary);
  b.git('merge', '-q', 'x');
  b.write('registry.yaml', b.read('registry.yaml').replace(/.*kind: forgotten.*\n/, ''));
  b.cam('export', '--context', diary.id);
  b.commit();
  return { a, b, diary };
}

test('the first sync does not make a forget final that a teammate has taken back', () => {
  const { a, b, diary } = forgetAndTakeBack();
  a.pull(b);
  expect(a.run(['sync', '--yes']).stderr).toContain(`cam export --context ${diary.id}`);
  a.git('switch', '-qc', 'old', 'x~');
  a.cam('sync');
  expect(a.git('show', 'origin/cam-chats:registry.yaml')).not.toContain(diary.id);
});

test('a forget that was taken back stays so once the archive has left the work tree', () => {
  const { a, b, diary } = forgetAndTakeBack();
  b.cam('sync', '--yes');
  b.git('rm', '-rqf', b.archive);
  b.commit();
  a.pull(b);
  a.cam('sync', '--yes');
  expect(a.git('show', 'origin/cam-chats:registry.yaml')).toMatch(new RegExp(`kind: chat.*${diary.id}`));
});

test("after a forget, no cache or leftover of CAM's holds the chat's words, in either home", () => {
  const { a, remote } = withRemote();
  const b = new Desk({ id: 'desk-b', origin: remote });
  const diary = chat('Walrus', [
    ...turn('Walrus one'),
    { edit: join(a.project, 'a.txt'), before: '', after: 'walrus\n' },
  ]);
  a.cursor.saveTranscript({ ...diary, messages: turn('Walrus one') });
  b.cursor.save(diary);
  b.cursor.save(chat('Other'));
  b.exportAndCommit();
  a.pull(b);
  const useCaches = () =>
    [['import'], ['export'], ['search', 'walrus'], ['log'], ['status']].map((args) => a.cam(...args));
  useCaches();
  a.cam('sync', '--yes');
  useCaches();
  // An undo record keeps a file in base64.
  const readOwn = () =>
    JSON.stringify(a.ownFiles()).replace(/(?<="before\\":\\")[\w+/=]{40,}/g, (text) =>
      Buffer.from(text, 'base64'),
    );
  expect(readOwn()).toMatch(/walrus/i);
  a.cam('forget', diary.id, '--yes');
  expect(readOwn() + JSON.stringify(filesIn(join(a.project, '.cam')))).not.toMatch(/walrus/i);
});

test("a forgotten fork's page goes in a merge with a side that only gave its original a label", () => {
  const [a, b] = twoDesks();
  const id = '00000000-0000-4000-8000-000000000000';
  const talk = chat('Talk', turns('one', 'from A'), { id });
  a.cursor.save(talk);
  a.exportAndCommit();
  b.pull(a);
  b.cursor.save({ ...talk, messages: turns('one', 'the merger') });
  b.cam('export');
  // This one keeps the other two apart in the manifest, so that git drops the fork's line.
  b.cursor.save({ ...talk, id: id.replace(/0$/, '1'), messages: turns('other') });
  b.exportAndCommit();
  a.pull(b);
  a.cam('code', 'set', id, 'blue');
  a.commit();
  b.cam('forget', 'w2-1', '--yes');
  b.commit();
  expect(a.pull(b)).toBe(false);
  a.cam('resolve');
  expect(a.git('ls-files', '--unmerged')).toBe('');
  expect(a.everything()).not.toContain('merger');
});
