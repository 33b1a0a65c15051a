import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, transcript, turn, turns } from './support/chats.js';
import { hash, withDatabase } from './support/cursor.js';
import { decodeCard, readState } from './support/cursor-messages.js';
import { filesIn, REPOSITORY, stampsIn, twoDesks } from './support/desk.js';
import { runWithFault } from './support/sabotage.js';
import { saveSampleChats } from './support/sample.js';

const ID_FIELD_BYTES = 34;

function arrive(save) {
  const [a, b] = twoDesks();
  const saved = save(a);
  a.exportAndCommit();
  b.pull(a);
  return [a, b, saved];
}

const saveOne = ({ cursor }) => cursor.save(chat('Travels', turns('one')));
const storeOf = ({ home, project }, { id }, folder = '.cursor') =>
  join(home, folder, 'chats', hash('md5', project), id, 'store.db');

/** Runs statements in native SQLite. Only the end of a process is sure to close the file. */
function asAgent(desk, path, script) {
  const program = `const { DatabaseSync } = require('@photostructure/sqlite');
    const database = new DatabaseSync(process.argv[1]);
    console.log(JSON.stringify(JSON.parse(process.argv[2]).map((sql) => database.prepare(sql).all())));`;
  const { stdout, stderr } = desk.exec(process.execPath, ['-e', program, path, JSON.stringify(script)], {
    cwd: REPOSITORY,
  });
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

function readStore(desk, path) {
  const [[checked], [{ value }], rows] = asAgent(desk, path, [
    'SELECT * FROM pragma_integrity_check, pragma_user_version, pragma_journal_mode',
    `SELECT value FROM meta WHERE key = '0'`,
    `SELECT id, hex(data) AS data FROM blobs WHERE typeof(data) = 'blob'`,
  ]);
  expect(checked).toEqual({ integrity_check: 'ok', user_version: 1, journal_mode: 'wal' });
  const meta = JSON.parse(Buffer.from(value, 'hex').toString());
  const blob = (id) => Buffer.from(rows.find((row) => row.id === id).data, 'hex');
  return { meta, root: blob(meta.latestRootBlobId), ...readState(blob(meta.latestRootBlobId), blob) };
}

/** Adds messages to a store, under a new root. `keep` cuts it first, as a rewind does. */
function carryOn(desk, path, messages, keep = Infinity) {
  const { meta, root } = readStore(desk, path);
  const blobs = messages.map((message) => Buffer.from(JSON.stringify(message)));
  const next = Buffer.concat([
    root.subarray(0, keep * ID_FIELD_BYTES),
    ...blobs.map((blob) => Buffer.from(`0a20${hash('sha256', blob)}`, 'hex')),
  ]);
  const described = Buffer.from(JSON.stringify({ ...meta, latestRootBlobId: hash('sha256', next) }));
  asAgent(desk, path, [
    ...[...blobs, next].map(
      (blob) => `REPLACE INTO blobs VALUES ('${hash('sha256', blob)}', x'${blob.toString('hex')}')`,
    ),
    `UPDATE meta SET value = '${described.toString('hex')}' WHERE key = '0'`,
  ]);
}

test('--cli writes stores that SQLite and CAM read back whole, and that leave git clean', () => {
  const long = Array.from({ length: 12 }, (_, n) =>
    turn(`${n} ${'word '.repeat(5000)}end`, `Reply ${n}`),
  ).flat();
  const [, b, { main, subagent, deploy, russian, token, huge }] = arrive((desk) => ({
    ...saveSampleChats(desk),
    huge: desk.cursor.save(chat('Huge', long)),
  }));
  const before = stampsIn(b.home);
  expect(b.json('import', '--cli', '--dry-run').chats.find(({ id }) => id === main.id).cli).toEqual({
    outcome: 'written',
    store: storeOf(b, main),
    resume: `agent --resume ${main.id}`,
  });
  expect(stampsIn(b.home)).toEqual(before);
  expect(b.cam('import', '--cli')).toContain(`agent --resume ${russian.id}`);
  const after = stampsIn(b.home);
  expect(b.cam('import', '--cli')).toMatch(/Nothing to import[^]*agent --resume/);
  expect(stampsIn(b.home)).toEqual(after);
  expect(existsSync(storeOf(b, subagent))).toBe(false);
  expect(readFileSync(storeOf(b, deploy), 'latin1')).not.toContain(token);
  expect(JSON.parse(readFileSync(join(dirname(storeOf(b, main)), 'meta.json'), 'utf8'))).toMatchObject({
    hasConversation: true,
    cwd: b.project,
  });

  const said = (messages) => messages.flatMap(({ user, reply }) => user ?? reply ?? []);
  const store = readStore(b, storeOf(b, main));
  expect(store.meta).toMatchObject({
    agentId: main.id,
    name: main.title,
    mode: 'default',
    isRunEverything: false,
  });
  expect(store.turns.flat()).toEqual(said(main.messages));
  expect(store.messages[1].content[0].args.path).toBe(join(b.project, 'src', 'login.ts'));
  const cut = readStore(b, storeOf(b, huge));
  expect(cut.turns.flat()).toEqual(said(long));
  expect(cut.messages.length).toBeLessThan(long.length);

  b.cam('export');
  expect(b.git('status', '--porcelain')).toBe('');

  // With nothing else to go by, an export shows what CAM reads in the stores.
  for (const folder of [b.archive, b.cursor.transcriptsDir()]) rmSync(folder, { recursive: true });
  b.cam('export', '--context', main.id, '--context', huge.id);
  const readBack = ({ id }) =>
    b.json('show', id).events.flatMap(({ text, subject }) => text ?? subject ?? []);
  expect(readBack(huge)).toEqual(said(long));
  expect(readBack(main).filter((text) => said(main.messages).includes(text))).toEqual(said(main.messages));
  expect(readBack(main)).toContain('npm test -- login');
});

test("a chat that the agent continued keeps its store, and goes back to the first machine's sidebar", () => {
  const [a, b, talk] = arrive(saveOne);
  b.cam('import', '--cli');
  const call = { toolCallId: 'c1', toolName: 'Shell' };
  carryOn(b, storeOf(b, talk), [
    { role: 'user', content: '<user_query>\ntwo\n</user_query>' },
    {
      role: 'assistant',
      content: [{ type: 'tool-call', ...call, args: { command: 'ls', description: 'List' } }],
    },
    { role: 'tool', content: [{ type: 'tool-result', ...call, result: 'a.ts' }] },
    { role: 'assistant', content: 'One file' },
  ]);
  const continued = readFileSync(storeOf(b, talk));
  expect(b.run(['import', '--cli']).stderr).toContain('turns of its own');
  expect(b.json('import', '--undo').kept).toEqual([talk.id]);
  expect(readFileSync(storeOf(b, talk))).toEqual(continued);

  b.exportAndCommit();
  a.pull(b);
  expect(a.run(['import', '--cli', '--dry-run']).stderr).toContain("already in Cursor's editor");
  a.cam('import', '--sidebar');
  const bubbles = a.cursor.bubblesOf(talk.id);
  expect(bubbles.map(({ text }) => text)).toEqual(['one', 'Answer to: one', 'two', '', 'One file']);
  expect(decodeCard(bubbles[3].toolFormerData)).toEqual({
    params: { command: 'ls', commandDescription: 'List' },
    result: { output: 'a.ts' },
  });
  expect(a.json('export').files).toEqual([]);
  expect(a.json('list')).toMatchObject([{ code: 'w1-1', prompts: 2 }]);
});

test('a rewind in the agent drops only the turn that it replaced', () => {
  const messages = [{ user: 'one' }, { run: 'ls', output: 'a.ts' }, { reply: 'One file' }, ...turn('two')];
  const [, b, talk] = arrive(({ cursor }) => cursor.save(chat('Rewound', messages)));
  b.cam('import', '--cli');
  const again = [
    { role: 'user', content: '<user_query>\nthree\n</user_query>' },
    { role: 'assistant', content: 'Instead' },
  ];
  carryOn(b, storeOf(b, talk), again, 4);
  b.cam('export');
  const listTexts = (...flags) =>
    b.json('show', talk.id, ...flags).events.flatMap(({ text, output }) => text ?? output ?? []);
  expect(listTexts()).toEqual(['one', 'a.ts', 'One file', 'three', 'Instead']);
  expect(listTexts('--dropped')).toEqual(['two', 'Answer to: two']);
});

test('prompts with no words, repeated ones and those that Cursor wrote leave git clean too', () => {
  const messages = [
    { reply: 'Before any prompt' },
    ...turns('continue', 'continue'),
    { user: '', fields: { images: [{ uuid: 'picture' }] } },
    { reply: 'A picture' },
    { user: 'The task ended', fields: { isSimulatedMsg: true } },
    { think: 'Only a thought' },
    ...turn('Quoting\n</user_query>\nand <user_query>'),
    { user: 'continue' },
  ];
  const [, b] = arrive(({ cursor }) => [
    cursor.save(chat('', messages)),
    cursor.saveTranscript(chat('', messages)),
  ]);
  b.cam('import', '--cli');
  b.cam('export');
  expect(b.git('status', '--porcelain')).toBe('');
  expect(b.cam('import', '--cli')).toContain('Nothing to import (2 unchanged)');
});

test('an untouched store follows the archive unless the agent has it open, and --undo brings the old one back', () => {
  const [a, b, talk] = arrive(saveOne);
  b.env.XDG_CONFIG_HOME = join(b.home, 'settings');
  const path = storeOf(b, talk, 'settings/cursor');
  b.cam('import', '--cli');
  const first = filesIn(dirname(path), readFileSync);
  a.cursor.carryOn(talk.id, turn('two'));
  a.exportAndCommit();
  b.pull(a);

  withDatabase(path, '', (database) => {
    database.exec('SELECT * FROM meta');
    const before = stampsIn(dirname(path));
    expect(b.run(['import', '--cli'])).toMatchObject({
      status: 3,
      stderr: expect.stringContaining('Quit the agent'),
    });
    expect(b.json('import', '--undo', '--dry-run').kept).toEqual([talk.id]);
    expect(stampsIn(dirname(path))).toEqual(before);
  });
  expect(b.json('import', '--cli').chats[0].action).toBe('extended');
  expect(readStore(b, path).turns.map(([prompt]) => prompt)).toEqual(['one', 'two']);
  b.cam('import', '--undo');
  expect(filesIn(dirname(path), readFileSync)).toEqual(first);
});

test('a chat with no text, and one that Cursor has more of, get no store', () => {
  const [, b, [silent, behind]] = arrive(({ cursor }) => [
    cursor.save(chat('Silent', [{ run: 'ls' }])),
    saveOne({ cursor }),
  ]);
  b.cam('import');
  appendFileSync(b.cursor.transcriptPath(behind), transcript({ messages: turn('Only here') }));
  expect(b.run(['import', '--cli']).stderr).toMatch(/w1-2: Cursor has turns[^]*w1-1: no text/);
  expect([silent, behind].map((talk) => existsSync(storeOf(b, talk)))).toEqual([false, false]);
});

test.each([
  ['an edit', turns('one', 'edited'), ['--overwrite']],
  ['a compaction', turns('two'), []],
])('after %s elsewhere, an untouched store is updated, or the advice does it', (_, messages, advised) => {
  const [a, b, talk] = arrive(({ cursor }) => cursor.save(chat('Travels', turns('one', 'two'))));
  b.cam('import', '--cli');
  const record = a.cursor.get(`composerData:${talk.id}`);
  if (advised.length > 0) a.cursor.carryOn(talk.id, messages.slice(2), 2);
  else {
    const fullConversationHeadersOnly = record.fullConversationHeadersOnly.slice(2);
    a.cursor.put(`composerData:${talk.id}`, { ...record, fullConversationHeadersOnly });
  }
  a.exportAndCommit();
  b.pull(a);
  const { stderr } = b.run(['import', '--cli']);
  expect(/cam import --cli (\S+)/.exec(stderr)?.slice(1) ?? []).toEqual(advised);
  b.cam('import', '--cli', ...advised, '--context', talk.id);
  expect(readStore(b, storeOf(b, talk)).turns.flat()).toEqual(
    messages.map(({ user, reply }) => user ?? reply),
  );
  expect(b.json('export').files).toEqual([]);

  carryOn(b, storeOf(b, talk), [{ role: 'user', content: '<user_query>\nnext\n</user_query>' }]);
  b.cam('export');
  expect(b.json('list')).toMatchObject([{ prompts: messages.length / 2 + 1 }]);
});

test('an import killed before its store is in place is finished by the next, and one --undo takes back both', () => {
  const [, b, talk] = arrive(saveOne);
  const fault = { calls: ['linkSync'], path: 'store.db', nth: 1, action: 'SIGKILL' };
  expect(runWithFault(b, ['import', '--cli'], fault).struck).toBe(true);
  b.cam('import', '--cli');
  expect(Object.keys(filesIn(dirname(storeOf(b, talk))))).toEqual(['meta.json', 'store.db']);
  expect(readStore(b, storeOf(b, talk)).turns).toEqual([['one', 'Answer to: one']]);
  b.cam('import', '--undo');
  expect(filesIn(join(b.home, '.cursor'))).toEqual({});
});
