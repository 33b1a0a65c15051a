import { readFileSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, transcript, turn, turns } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, filesIn, scratch, stampsIn, twoDesks } from './support/desk.js';
import { saveSampleChats } from './support/sample.js';

test('an export with no config writes the whole layout and ends with the git command', () => {
  const desk = new Desk();
  const { main, subagent, deploy, russian } = saveSampleChats(desk);
  const summary = desk.cam('export');

  expect(Object.keys(desk.files()).sort()).toEqual(
    [
      '.gitattributes',
      '.npmignore',
      '.prettierrc',
      'INDEX.md',
      'manifest.json',
      'registry.yaml',
      'markdown/w1-1--fix-the-login-redirect-loop.md',
      `markdown/subagents/${subagent.id}.md`,
      'markdown/w1-3--set-up-the-deploy-workflow.md',
      'markdown/w1-4--pochemu-sborka-stala-medlennoy.md',
      `raw/${main.id}.jsonl`,
      `raw/${main.id}/subagents/${subagent.id}.jsonl`,
      `raw/${deploy.id}.jsonl`,
      `raw/${russian.id}.jsonl`,
      ...[main, subagent, deploy].map(({ id }) => `state/${id}.jsonl`),
    ].sort(),
  );
  expect(summary).toContain('Whoever can read this repository');
  expect(summary.trim().split('\n').slice(-2)).toEqual([
    'Next: git add docs/cursor_agents',
    '      git commit -m "Export Cursor chats"',
  ]);
  expect(desk.entry(subagent)).toMatchObject({ code: 'w1-2', parent: main.id, title: subagent.title });
  expect(desk.markdown(main)).toContain(`Find other cookie writers → [w1-2](subagents/${subagent.id}.md)`);
  expect(desk.markdown(subagent)).toContain('Subagent of [w1-1](../w1-1--fix-the-login-redirect-loop.md)');
  expect(desk.json('doctor').findings).toEqual([]);
});

test('a second export writes nothing, in another zone and locale, with new file times and no cache', () => {
  const desk = new Desk();
  saveSampleChats(desk);
  const undated = chat('', turn('No timestamp here'), { created: undefined });
  const path = desk.cursor.saveTranscript(undated);
  utimesSync(path, new Date('2026-02-03T23:30:00Z'), new Date('2026-02-03T23:30:00Z'));
  desk.cam('export');
  const before = stampsIn(desk.archive);

  utimesSync(path, new Date(), new Date());
  const env = { TZ: 'Pacific/Kiritimati', LC_ALL: 'tr_TR.UTF-8' };
  for (const args of [['export'], ['export', '--full']])
    expect(desk.run(args, { env }).stdout).toBe('Nothing new to export (5 unchanged).\n');
  expect(stampsIn(desk.archive)).toEqual(before);
  expect(desk.entry(undated)).toMatchObject({ created: '2026-02-03T23:30:00.000Z', estimated: true });
});

test('dry runs and status write nothing anywhere, and predict the real run', () => {
  const [a, b] = twoDesks({ id: undefined });
  saveSampleChats(a);
  const before = stampsIn(a.home);
  const predicted = a.json('export', '--dry-run');
  expect(a.json('status').chats.map(({ state }) => state)).toEqual(['new', 'new', 'new', 'new']);
  expect(stampsIn(a.home)).toEqual(before);
  expect(a.json('export').chats).toEqual(predicted.chats);

  a.commit();
  b.pull(a);
  const untouched = stampsIn(b.home);
  const preview = b.json('import', '--dry-run');
  expect(stampsIn(b.home)).toEqual(untouched);
  expect(b.json('import').chats).toEqual(preview.chats);
});

test('import restores transcripts and subagents with the new paths, and an export after it changes nothing', () => {
  const [a, b] = twoDesks();
  const { main, subagent } = saveSampleChats(a);
  a.exportAndCommit();
  b.pull(a);
  b.cam('import');

  const restored = readFileSync(b.cursor.transcriptPath(main), 'utf8');
  expect(restored).toContain(JSON.stringify(join(b.project, 'src', 'login.ts')));
  expect(restored).not.toContain('{{cam');
  expect(readFileSync(b.cursor.transcriptPath(subagent), 'utf8')).toBe(transcript(subagent));
  b.cam('export');
  expect(b.git('status', '--porcelain')).toBe('');
});

test('export then import at the same path gives back the transcript byte for byte', () => {
  const desk = new Desk();
  const path = JSON.stringify(join(desk.project, 'a.ts')).slice(1, -1);
  const lines = [
    '\uFEFF',
    '{"type":"metadata","metadata":{"overview":"Odd bytes"}}',
    `{ "role": "user", "message": { "content": "<user_query>\\ncaf\\u00e9 \\/ ${path} {{cam:project}} {{cam:!\\n</user_query>" } }`,
    '',
    '{"role":"assistant","message":{"content":[{"type":"text","text":"Same"}]},"big":12345678901234567890}',
    '{"role":"assistant","message":{"content":[{"type":"text","text":"Same"}]},"big":12345678901234567890}',
    '{"type":"turn_ended","status":"success"}',
  ];
  const file = desk.cursor.saveTranscript(chat('', [], { text: lines.join('\r\n') }));
  const original = readFileSync(file);
  desk.cam('export');
  rmSync(file);
  desk.cam('import');

  expect(desk.everything()).not.toContain(path);
  expect(readFileSync(file)).toEqual(original);
});

test('--context and --mask select chats with their subagents, and nothing matching is an error', () => {
  const [a, b] = twoDesks();
  const { main, subagent, deploy } = saveSampleChats(a);
  expect(a.json('export', '--context', main.id.slice(0, 8)).chats.map(({ id }) => id)).toEqual([
    main.id,
    subagent.id,
  ]);
  expect(a.json('export', '--mask', 'w1-*').chats).toHaveLength(2);
  for (const selection of [
    ['--mask', 'w2-*'],
    ['--context', 'w1-9'],
  ]) {
    for (const command of ['export', 'import']) expect(a.run([command, ...selection]).status).toBe(1);
  }
  a.commit();
  b.pull(a);
  b.cam('import', '--context', 'w1-1', '--context', 'W1-3');
  expect(Object.keys(filesIn(b.cursor.transcriptsDir())).sort()).toEqual(
    [
      `${main.id}/${main.id}.jsonl`,
      `${main.id}/subagents/${subagent.id}.jsonl`,
      `${deploy.id}/${deploy.id}.jsonl`,
    ].sort(),
  );
});

test('the language is kept by the archive, and derived files come back the same with no Cursor', () => {
  const [a, b] = twoDesks();
  const { main } = saveSampleChats(a);
  a.configure({ export: { index_language: 'RU' } });
  a.exportAndCommit();
  expect(a.read('INDEX.md')).toContain('| Код | Название |');
  expect(a.markdown(main)).toContain('**Изменённые файлы**');

  b.pull(a);
  for (const name of ['markdown', 'INDEX.md', 'manifest.json'])
    rmSync(join(b.archive, name), { recursive: true });
  b.cam('doctor', '--fix');
  expect(b.files()).toEqual(a.files());
});

test('an archive in a repository of its own gets the git command for that repository', () => {
  const desk = new Desk();
  const archive = join(scratch(), 'private chats');
  desk.configure({ export: { output_dir: archive } });
  desk.cursor.save(chat('Kept apart'));
  expect(desk.cam('export')).toContain(`git -C '${archive}' add .\n      git -C '${archive}' commit`);
  expect(Object.keys(filesIn(archive))).toContain('markdown/w1-1--kept-apart.md');
  expect(filesIn(desk.project)).toEqual({});
});

test('the cache follows a branch switch, an update in place, and its own damage', () => {
  const [desk] = twoDesks();
  const talk = desk.cursor.save(chat('Cached', turns('one')));
  desk.exportAndCommit();
  desk.git('branch', 'earlier');
  desk.cursor.carryOn(talk.id, turn('two'));
  desk.exportAndCommit();
  desk.git('checkout', '-q', 'earlier');
  desk.cam('export');
  expect(desk.markdown(talk)).toContain('Answer to: two');

  desk.cursor.sql(
    `UPDATE cursorDiskKV SET value = replace(value, 'to: two', 'to: two, and more') WHERE key LIKE 'bubbleId:%'`,
  );
  desk.cam('export');
  expect(desk.markdown(talk)).toContain('Answer to: two, and more');

  const [cache] = Object.keys(desk.ownFiles()).filter((path) => /export-\w+$/.test(path));
  write(cache, '[1,\n2]');
  expect(desk.json('export').files).toEqual([]);
});
