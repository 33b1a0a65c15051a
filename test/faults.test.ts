import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, turns } from './support/chats.js';
import { Desk, idsOf } from './support/desk.js';
import { IS_SWEEP, runWithFault } from './support/sabotage.js';
import { checkpoint } from './support/scenes.js';

const posixTest = process.platform === 'win32' ? test.skip : test;

/** An archive with work waiting: an edited chat and a new one. `reset` goes back to that point. */
function pendingExport() {
  const desk = new Desk({ id: 'desk' });
  const save = (talk) => desk.cursor.saveTranscript(desk.cursor.save(talk));
  const edited = chat('Edited', turns('one', 'two'));
  save(edited);
  desk.cam('export');
  save({ ...edited, messages: turns('one', 'TWO') });
  save(chat('New'));
  const reset = checkpoint(desk);
  const before = desk.files();
  desk.cam('export');
  const after = desk.files();
  reset();
  return { desk, before, after, reset };
}

test.each(['SIGKILL', 'ENOSPC'])(
  '%s at any write leaves old or new files, and the next export gives the undisturbed bytes',
  (action) => {
    const { desk, before, after, reset } = pendingExport();
    const { calls } = runWithFault(desk, ['export'], {});
    expect(calls.length).toBeGreaterThan(15);
    for (let nth = action === 'SIGKILL' || IS_SWEEP ? 1 : 3; nth <= calls.length; nth += IS_SWEEP ? 1 : 4) {
      reset();
      expect(runWithFault(desk, ['export'], { nth, action }).struck).toBe(true);
      const files = Object.entries(desk.files()).filter(([name]) => !name.startsWith('.cam-staging/'));
      expect(files.filter(([name, text]) => text !== before[name] && text !== after[name])).toEqual([]);
      expect(desk.git('status', '--porcelain', '--untracked-files')).not.toContain('staging');
      desk.cam('export');
      expect(desk.files()).toEqual(after);
    }
  },
);

test('a commit that was cut short is not finished over files that have changed since', () => {
  const { desk, after } = pendingExport();
  runWithFault(desk, ['export'], { calls: ['renameSync'], path: '.cam-staging', nth: 1, action: 'SIGKILL' });
  desk.write(
    'registry.yaml',
    desk.read('registry.yaml').replace('index: 1', 'index: 1, label: Edited by hand'),
  );
  desk.cam('export');
  expect(desk.read('INDEX.md')).toContain('Edited by hand');
  expect(Object.keys(desk.files())).toEqual(Object.keys(after));
});

test.each([
  ['ENOSPC', 1, 'The disk is full'],
  ['EROFS', 1, 'read-only'],
  ...(process.platform === 'win32' ? [] : [['SIGINT', 130, 'Interrupted']]),
])('%s gives a clear message and leaves the archive as it was', (action, status, message) => {
  const { desk, before } = pendingExport();
  const result = runWithFault(desk, ['export'], {
    calls: ['writeFileSync'],
    path: '.cam-staging',
    nth: 3,
    action,
  });
  expect(result).toMatchObject({ status, stderr: expect.stringContaining(message) });
  expect(desk.files()).toEqual(before);
});

test('a first export that fails leaves no archive behind', () => {
  const desk = new Desk();
  desk.cursor.save(chat('First'));
  expect(
    runWithFault(desk, ['export'], {
      calls: ['writeFileSync'],
      path: '.cam-staging',
      nth: 3,
      action: 'ENOSPC',
    }).status,
  ).toBe(1);
  expect(existsSync(join(desk.project, 'docs'))).toBe(false);
});

// Root may write anywhere, and Windows ignores a folder's mode.
(process.getuid?.() ? test : test.skip)(
  'an archive without write permission is named, and can still be read',
  () => {
    const { desk, before } = pendingExport();
    chmodSync(desk.archive, 0o555);
    const result = desk.run(['export']);
    desk.cam('list');
    chmodSync(desk.archive, 0o755);
    expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining('Check the permissions') });
    expect(desk.files()).toEqual(before);
  },
);

test('a transcript that vanishes in mid-run is named, and the others are exported', () => {
  const desk = new Desk();
  const [kept, gone] = [chat('Kept'), chat('Gone')].map((one) => desk.cursor.save(one));
  desk.cursor.saveTranscript(gone);
  const result = runWithFault(desk, ['export'], {
    calls: ['readFileSync'],
    path: `${gone.id}.jsonl`,
    nth: 1,
    action: 'vanish',
  });
  expect(result).toMatchObject({ status: 3, stderr: expect.stringContaining(`${gone.id}.jsonl vanished`) });
  expect(desk.ids()).toEqual([kept.id]);
  desk.cam('export');
  expect(desk.ids()).toEqual(idsOf(kept, gone));
});

test('exports that run at once take turns', async () => {
  const desk = new Desk();
  const chats = Array.from({ length: 20 }, (_, n) => desk.cursor.save(chat(`Chat ${n}`)));
  const results = await Promise.all([1, 2, 3, 4].map(() => desk.start(['export'])));
  expect(results.map(({ status }) => status)).toEqual([0, 0, 0, 0]);
  expect(desk.json('code', 'list').map(({ id, code }) => [id, code])).toEqual(
    chats.map(({ id }, n) => [id, `w1-${n + 1}`]),
  );
  expect(desk.json('doctor').findings).toEqual([]);
});

posixTest('a reader that leaves early is no error', () => {
  const desk = new Desk();
  desk.cursor.save(chat('Long', turns(...Array.from({ length: 3000 }, (_, n) => `prompt ${n}`))));
  desk.cam('export');
  const result = desk.exec('bash', [
    '-o',
    'pipefail',
    '-c',
    '"$0" "$1" show w1-1 | head -1',
    process.execPath,
    desk.bin,
  ]);
  expect(result).toEqual({ status: 0, stdout: 'w1-1  Long\n', stderr: '' });
});
