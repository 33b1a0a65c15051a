import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { chat, turn, turns } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, stampsIn } from './support/desk.js';
import { saveSampleChats } from './support/sample.js';

let desk;
let sample;
const found = (...args) => desk.json('search', ...args).map(({ code }) => code);
const complete = (...args) =>
  desk.json('search', ...args).flatMap(({ code, partial }) => (partial ? [] : code));

beforeAll(() => {
  desk = new Desk();
  sample = saveSampleChats(desk);
  const todos = [
    { id: '1', content: 'Write docs', status: 'pending' },
    { id: '2', content: 'Fix bug', status: 'pending' },
  ];
  const log = `${'noise\n'.repeat(9000)}needle in the \x1b[1mhay\x1b[0mstack a.*b --force\n${'noise\n'.repeat(9000)}`;
  desk.cursor.save(
    chat('修复登录', [
      { user: '请修复登录页面 cafe\u0301' },
      { run: 'build', output: log },
      { reply: 'Ещё один cookie' },
    ]),
  );
  desk.cursor.save(
    chat('Long work', [
      ...turn('The first request'),
      { tool: 'todo_write', input: { todos } },
      { tool: 'todo_write', input: { merge: true, todos: [{ id: '2', status: 'completed' }] } },
      { edit: join(desk.project, 'src/other/login.ts'), before: 'a', after: 'b', status: 'error' },
      { edit: join(desk.project, 'docs.md'), before: 'a', after: 'b' },
      ...Array.from({ length: 40 }, (_, n) =>
        turn(`Step ${n}`, `Reply ${n}. ${'Words and more words. '.repeat(100)}End ${n}.`),
      ).flat(),
    ]),
  );
  desk.cam('export');
  // These commands need the archive alone.
  for (const folder of [desk.cursor.userDir, join(desk.home, '.cursor')]) rmSync(folder, { recursive: true });
});

test('search takes words in any order, case and script, and phrases', () => {
  expect(complete('safari', 'COOKIE')).toEqual(['w1-1']);
  expect(found('СБОРКА', 'почему')).toEqual(['w1-4']);
  for (const word of ['登录', 'еще', 'café', 'needle', 'haystack']) expect(found(word)).toEqual(['w1-5']);
  for (const phrase of ['session cookie', '"session  cookie"']) expect(found(phrase)).toEqual(['w1-1']);
  expect(found('"cookie session"')).toEqual([]);
  expect(complete('safari', 'needle')).toEqual([]);
});

test('a query is text, never a pattern or an option', () => {
  expect([found('a.*b'), found('s.f.ri'), found('(['), found('role')]).toEqual([['w1-5'], [], [], []]);
  expect(desk.cam('search', '--', '--force')).toContain('w1-5');
});

test('hits are ranked, one for each chat, with a snippet and a place', () => {
  const hits = desk.json('search', 'cookie');
  expect(hits.map(({ code }) => code)).toEqual(['w1-1', 'w1-2', 'w1-5']);
  for (const { snippet, highlights } of hits)
    expect(snippet.slice(highlights[0].start, highlights[0].end)).toMatch(/^cookies?$/);
  expect(desk.cam('search', 'theme', 'Lax')).toMatch(
    /, turn 2\n.*\n {2}docs\/cursor_agents\/markdown\/w1-1--fix-the-login-redirect-loop.md/,
  );
  expect([
    found('cookie', '--limit', '1'),
    found('cookie', '--mask', 'w1-5'),
    found('cookie', '--since', '2100-01-01'),
  ]).toEqual([['w1-1'], ['w1-5'], []]);
});

test('--file finds the chats that changed a file, and --failed the calls that failed', () => {
  for (const file of [
    'src/login.ts',
    './src/login.ts',
    'login.ts',
    'src\\login.ts',
    join(desk.project, 'src/login.ts'),
  ])
    expect(found('--file', file)).toEqual(['w1-1']);
  expect(found('--file', 'gin.ts')).toEqual([]);
  expect(desk.json('search', '--failed').map(({ calls }) => calls)).toEqual([
    [{ turn: 1, summary: 'Edited src/other/login.ts +1 −1, failed' }],
    [{ turn: 1, summary: 'Ran `npm test -- login`, exit 1: Received: "/login"' }],
  ]);
});

test('show gives a range of turns, and suggests the nearest code', () => {
  const text = desk.cam('show', sample.main.id.slice(0, 6), '--turns', 'last');
  expect(text).toContain('> Does anything else set cookies that way?');
  expect(text).not.toContain('Safari');
  expect(desk.json('show', 'w1-6', '--turns', '2-3').events.map(({ text }) => text.slice(0, 7))).toEqual([
    'Step 0',
    'Reply 0',
    'Step 1',
    'Reply 1',
  ]);
  expect(desk.run(['show', 'w1-1', '--turns', '9'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('has 2 turns'),
  });
  expect(desk.run(['show', 'w1_3']).stderr).toContain('Did you mean w1-3?');
});

test('a handoff holds the request, prompts, files, open to-dos and the last turns, within its budget', () => {
  const brief = desk.cam('handoff', 'w1-6', '--tokens', '2000');
  expect(brief.length).toBeLessThanOrEqual(8000);
  expect(brief).toMatch(
    /@docs\/cursor_agents\/markdown\/w1-6--long-work.md[^]*> The first request[^]*- Step 0\n[^]*- `docs.md`[^]*- \[ \] Write docs[^]*> Step 39\n\nReply 39[^]*End 39\.\n$/,
  );
  expect(brief).not.toMatch(/Fix bug|other\/login/);
  expect(desk.cam('handoff', 'w1-6').length).toBeGreaterThan(24_000);
  const both = desk.cam('handoff', 'w1-6', 'w1-1');
  expect(both.length).toBeLessThanOrEqual(32_000);
  expect(both.match(/^# w1-\d/gm)).toEqual(['# w1-6', '# w1-1']);
});

test('the official MCP client finds and reads a chat, and can reach nothing outside the archive', async () => {
  write(join(desk.project, 'docs/outside.md'), 'Not for the agent');
  const before = stampsIn(desk.project);
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [desk.bin, 'mcp'],
      cwd: desk.project,
      env: desk.env,
    }),
  );
  try {
    const call = async (name, input) => (await client.callTool({ name, arguments: input })).content[0].text;
    const { tools } = await client.listTools();
    expect(tools.map(({ name, annotations }) => [name, annotations.readOnlyHint])).toEqual(
      ['search', 'read', 'blame', 'log', 'review', 'list', 'handoff'].map((name) => [name, true]),
    );
    const [hit] = JSON.parse(await call('search', { query: 'Safari', json: true }));
    expect(await call('read', { chat: hit.code })).toContain('Safari drops such a cookie');
    expect(JSON.parse(await call('list', { json: true }))).toHaveLength(6);
    expect(await call('read', { chat: 'w1-6', page: 4 })).toMatch(
      /turns \d+-41 of 41, page 4 of 4[^]*End 39\.$/,
    );
    expect(await call('handoff', { chats: ['w1-1'] })).toContain('## First request');
    expect(await client.callTool({ name: 'read', arguments: { chat: '../outside.md' } })).toMatchObject({
      isError: true,
    });
  } finally {
    await client.close();
  }
  expect(stampsIn(desk.project)).toEqual(before);
});

test('forget asks first, removes a chat and its subagents from every file, and holds after a pull', () => {
  const a = new Desk();
  const { main, subagent } = saveSampleChats(a);
  a.exportAndCommit();
  const b = new Desk({ origin: a.project });
  b.cam('import');
  const before = a.files();
  expect(a.run(['forget', 'w1-1'])).toMatchObject({ status: 2, stderr: expect.stringContaining('--yes') });
  expect(a.files()).toEqual(before);

  expect(a.run(['forget', 'w1-1', '--yes']).stderr).toContain('git history still has');
  a.exportAndCommit();
  b.pull(a);
  b.cursor.saveTranscript({ ...main, messages: turns('More on Safari') });
  for (const name of [`raw/${main.id}.jsonl`, `markdown/subagents/${subagent.id}.md`])
    b.write(name, before[name]);
  expect(b.json('search', 'Safari')).toEqual([]);
  b.cam('export');

  expect(b.files()).toEqual(a.files());
  expect(a.everything()).not.toMatch(/cookie|redirect/i);
  expect(
    a
      .everything()
      .split('\n')
      .filter((line) => line.includes(main.id)),
  ).toEqual([expect.stringMatching(/kind: forgotten.*code: w1-1, by: \S+ }$/)]);
});

test('what a machine remembers follows a project to the folder that it moves to', () => {
  const old = new Desk();
  const [, diary, pay] = ['Open', 'Diary', 'Pay'].map((title) => old.cursor.save(chat(title)));
  old.cursor.carryOn(pay.id, turn('#private'));
  old.cam('export');
  old.cam('forget', diary.id, '--yes');
  rmSync(old.archive, { recursive: true });
  old.cursor.carryOn(pay.id, turn('My salary'), 2);
  renameSync(old.project, `${old.project}-2`);

  const moved = new Desk({ home: old.home, name: 'my-app-2' });
  moved.configure({ project: { also: [old.project] } });
  moved.cam('export');
  expect(moved.json('list').map(({ title }) => title)).toEqual(['Open']);
  moved.cam('export', '--context', pay.id);
  moved.cursor.carryOn(pay.id, turn('Lifted'));
  moved.cam('export');
  expect(moved.everything()).toContain('Lifted');
});
