import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readArchive } from './support/archived.js';
import { chat, turn, turns } from './support/chats.js';
import { BRANCH, Remote } from './support/clones.js';
import { ARCHIVE, Desk, idsOf } from './support/desk.js';
import { thaw } from './support/frozen.js';
import { published, withRemote } from './support/publishing.js';
import { checkpoint } from './support/scenes.js';

let scene;

/** A has B's chats, of which B's Cursor has none any more. A has labelled one and forgotten another, and not yet published that. */
function team() {
  if (scene) return (scene.reset(), scene);
  const remote = new Remote();
  const [a, b] = [remote.clone('a'), remote.clone('b')];
  const [roof, wages] = ['Roof', 'Wages'].map((title) =>
    b.cursor.save(chat(title, turns(`${title} one`, `${title} two`))),
  );
  b.cam('sync', '--yes');
  rmSync(b.cursor.userDir, { recursive: true });
  const fence = a.cursor.save(chat('Fence'));
  a.cam('sync', '--yes');
  const older = a.files();
  a.cursor.carryOn(fence.id, turn('Second coat'));
  a.cam('sync');
  a.cam('code', 'set', roof.id, 'slates');
  a.cam('forget', wages.id, '--yes');
  const reset = checkpoint(a, b, remote.owner);
  a.cam('sync');
  scene = { remote, a, b, roof, fence, older, reset, expected: remote.git(['ls-tree', '-r', BRANCH]) };
  return (reset(), scene);
}

const DAMAGE = {
  emptied: () => '',
  'cut at a line': (text) =>
    text
      .split(/(?<=\n)/)
      .slice(0, -1)
      .join(''),
  altered: (text) => text.replace(/two|rev: 1|true/, '3'),
  'added to': (text) => `${text}{broken\n`,
  deleted: () => undefined,
};
const FILES = ['raw/ID.jsonl', 'state/ID.jsonl', 'registry.yaml', '.prettierrc'];

test.each(FILES.flatMap((name) => Object.keys(DAMAGE).map((how) => [name, how])))(
  '%s, %s in the copy, changes nothing that a sync sends',
  (file, how) => {
    const { remote, a, roof, expected } = team();
    const name = file.replace('ID', roof.id);
    const text = DAMAGE[how](a.read(name));
    if (text === undefined) rmSync(join(a.archive, name));
    else a.write(name, text);
    a.cam('sync');
    expect(remote.git(['ls-tree', '-r', BRANCH])).toBe(expected);
    a.cam('doctor');
  },
);

test('nor do old files that are put back, a stray one, or damage that the hook meets first', () => {
  const { remote, a, fence, older, expected } = team();
  for (const name of [`raw/${fence.id}.jsonl`, `state/${fence.id}.jsonl`, 'registry.yaml'])
    a.write(name, older[name]);
  a.write('raw/00000000-0000-4000-8000-000000000000.jsonl', older[`raw/${fence.id}.jsonl`]);
  rmSync(a.cursor.userDir, { recursive: true });
  a.hook();
  a.cam('sync');
  expect(remote.git(['ls-tree', '-r', BRANCH])).toBe(expected);
});

test('a copy that is deleted whole comes back, and its unpublished forget still holds', () => {
  const { remote, a, roof, fence } = team();
  rmSync(a.archive, { recursive: true });
  a.cam('sync');
  expect([a.ids(), Object.keys(remote.readCodes()).sort()]).toEqual([idsOf(roof, fence), idsOf(roof, fence)]);
});

test("CAM 2.0's copy, whose files cannot be checked, takes nothing from the branch and makes no fork of an edit", () => {
  const desk = thaw('v1-branch');
  const before = readArchive(desk.archive);
  const gate = desk.json('list').find(({ title }) => title === 'Gate');
  for (const folder of ['raw', 'state']) desk.write(`${folder}/${gate.id}.jsonl`, '');
  rmSync(desk.cursor.transcriptsDir(), { recursive: true });
  desk.cam('sync');
  expect(readArchive(desk.archive)).toEqual(before);
});

test("the sync after a teammate forgot someone's own chat tells them who asked, even if the hook took it in", () => {
  const { a, b } = team();
  a.configure({ workstation: { id: 'a', label: 'Ana' } });
  a.cam('sync');
  b.git('fetch', '-q');
  b.hook();
  expect(b.run(['sync']).stderr).toContain('Your chat w1-2 was forgotten by Ana');
  expect(b.run(['sync']).stderr).toBe('');
});

test.each([
  ['cam resolve', (ben) => expect(ben.cam('resolve')).toContain('cam sync') ?? ben.cam('doctor')],
  ['git add', (ben) => ben.git('add', '-A')],
])('an open branch that merges the removal of the archive, settled by %s, loses no chat', (_, settle) => {
  const { a, remote } = withRemote();
  const [roof, shed] = ['Roof', 'Shed'].map((title) => a.cursor.save(chat(title)));
  a.exportAndCommit();
  a.git('push', '-q');
  const ben = new Desk({ id: 'ben', origin: remote });
  ben.git('switch', '-qc', 'fence');
  const fence = ben.cursor.save(chat('Fence'));
  ben.exportAndCommit();
  rmSync(ben.cursor.userDir, { recursive: true });
  a.cam('sync', '--yes');
  a.git('rm', '-rqf', ARCHIVE);
  a.commit();
  expect(ben.pull(a)).toBe(false);
  settle(ben);
  ben.commit();
  expect(Object.values(ben.run(['doctor'])).join()).not.toContain('cam forget');
  expect(ben.cam('sync', '--yes')).toContain('git rm');
  expect(ben.ids()).toEqual(idsOf(roof, shed, fence));
  expect(published(a, remote)).toContain('About Fence');
});

test.each([
  ['broken', () => '{broken\n'],
  ['emptied', DAMAGE.emptied],
  ['cut', DAMAGE['cut at a line']],
])('a first sync does not advise removing an archive in which a chat is %s', (_, harm) => {
  const { a } = withRemote();
  const [lost] = ['Lost', 'Kept'].map((title) => a.cursor.save(chat(title)));
  a.exportAndCommit();
  rmSync(a.cursor.userDir, { recursive: true });
  a.write(`state/${lost.id}.jsonl`, harm(a.read(`state/${lost.id}.jsonl`)));
  expect(a.run(['sync', '--yes'])).toMatchObject({
    status: 3,
    stdout: expect.not.stringContaining('git rm'),
  });
  a.git('checkout', '.');
  expect(a.cam('sync', '--yes')).toContain('git rm');
  expect(a.ids()).toHaveLength(2);
});

test('nor one in which a chat was cut before an export noted its new size', () => {
  const { a } = withRemote();
  const { id } = a.cursor.save(chat('Lost', turns('One', 'Two')));
  a.exportAndCommit();
  rmSync(a.cursor.userDir, { recursive: true });
  a.write(`state/${id}.jsonl`, DAMAGE['cut at a line'](a.read(`state/${id}.jsonl`)));
  a.cursor.saveTranscript(chat('Gate'));
  a.run(['export']);
  expect(a.run(['sync', '--yes'])).toMatchObject({
    status: 3,
    stdout: expect.not.stringContaining('git rm'),
    stderr: expect.stringContaining('cut short'),
  });
});

/** A has a turn and a chat that are neither published nor in Cursor. */
function withOnlyCopies() {
  const { a, remote } = withRemote();
  a.archive = join(a.project, '.git/cam/archive');
  const fence = a.cursor.save(chat('Fence'));
  a.cam('sync', '--yes');
  a.cursor.carryOn(fence.id, turn('Second coat'));
  const gate = a.cursor.save(chat('Gate'));
  a.cam('export');
  rmSync(a.cursor.userDir, { recursive: true });
  const names = [fence, gate].flatMap(({ id }) => [`raw/${id}.jsonl`, `state/${id}.jsonl`]);
  return { a, remote, names };
}

test('blank lines, line endings and a byte order mark lose nothing that is unpublished', () => {
  const { a, remote, names } = withOnlyCopies();
  for (const name of names) a.write(name, `\uFEFF${a.read(name).replaceAll('\n', '\r\n\r\n')}`);
  expect(a.run(['sync'])).toMatchObject({ status: 0, stderr: expect.not.stringContaining('damaged') });
  for (const words of ['Second coat', 'About Gate']) expect(published(a, remote)).toContain(words);
});

test('damage to what is unpublished says what is lost and where the file is, even if the hook met it', () => {
  const { a, names } = withOnlyCopies();
  for (const name of names) a.write(name, `{broken${a.read(name)}`);
  a.hook();
  const { stderr } = a.run(['sync']);
  expect(stderr).toMatch(/not yet published are lost/);
  expect(readFileSync(/The chat is lost.* kept in (.+?\.jsonl)/.exec(stderr)[1], 'utf8')).toContain(
    'About Gate',
  );
});

/** A syncs from a folder outside the project, and Cursor no longer has its chat. */
function fromOutside() {
  const { a, remote } = withRemote();
  const folder = join(a.home, 'chats');
  a.configure({ export: { output_dir: folder } });
  const { id } = a.cursor.save(chat('Roof'));
  a.cam('sync', '--yes', '--remote', 'origin');
  rmSync(a.cursor.userDir, { recursive: true });
  const edit = (name, harm) => {
    const path = join(folder, name.replace('ID', id));
    writeFileSync(path, harm(readFileSync(path, 'utf8')));
  };
  return { a, remote, edit };
}

test.each([
  ['raw/ID.jsonl', (text) => `${text}SPOILT{\n`],
  ['state/ID.jsonl', (text) => text.replaceAll('Answer', 'SPOILT')],
  ['.gitattributes', (text) => `${text}SPOILT\n`],
  ['.prettierrc', () => 'SPOILT'],
])('damage to %s in a folder outside the project is not published', (name, harm) => {
  const { a, remote, edit } = fromOutside();
  edit(name, harm);
  a.cursor.saveTranscript(chat('Gate'));
  a.cam('sync', '--yes');
  expect(published(a, remote)).toContain('About Gate');
  expect(published(a, remote)).not.toContain('SPOILT');
});

test("there, an edit that keeps an unpublished chat's size is not published, and another clone's turn is", () => {
  const { a, remote } = withRemote();
  const folder = join(a.home, 'chats');
  a.configure({ export: { output_dir: folder } });
  const [roof, gate] = ['Roof', 'Gate'].map((title) => a.cursor.save(chat(title)));
  a.cam('sync', '--yes', '--remote', 'origin');
  const other = a.moveTo('other', { copy: true });
  for (const { id } of [roof, gate]) a.cursor.carryOn(id, turn('Second coat'));
  a.cam('export');
  a.cursor.carryOn(gate.id, turn('Third coat'));
  other.configure({ export: { output_dir: folder }, project: { also: [a.project] } });
  other.cam('export', '--accept-settings');
  rmSync(a.cursor.userDir, { recursive: true });
  const path = join(folder, `state/${roof.id}.jsonl`);
  writeFileSync(path, readFileSync(path, 'utf8').replaceAll('Answer', 'SPOILT'));
  expect(a.run(['sync', '--yes']).stderr).toContain('w1-1 was damaged');
  expect(published(a, remote)).toContain('Third coat');
  expect(published(a, remote)).not.toContain('SPOILT');
});

test.each([
  ['cut', (text) => text.slice(0, -25)],
  ['zeroed', () => '\0'.repeat(300)],
])('a registry that is %s in a folder outside the project is mended from the branch', (_, harm) => {
  const { a, remote, edit } = fromOutside();
  const before = published(a, remote);
  edit('registry.yaml', harm);
  a.cam('sync');
  expect([published(a, remote), a.json('list')]).toMatchObject([before, [{ code: 'w1-1' }]]);
});

test('commands that meet a broken registry in the copy name cam sync, which mends it', () => {
  const { a } = team();
  a.write('registry.yaml', '\0\0');
  expect(a.run(['list']).stderr).toContain('cam sync');
  for (const command of ['list', 'status', 'doctor'])
    expect(Object.values(a.run([command])).join()).not.toContain('from git');
  a.cam('sync');
  a.cam('list');
});
