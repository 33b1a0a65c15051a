import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { chat, turn } from './support/chats.js';
import { LOGIN } from './support/code.js';
import { write } from './support/cursor.js';
import { Desk } from './support/desk.js';

let desk;
const client = new Client({ name: 'test', version: '1' });

/** Every answer is checked for its size and its notice. */
async function call(name, input) {
  const result = await client.callTool({ name, arguments: input });
  const whole = JSON.stringify(result);
  expect(Buffer.byteLength(whole)).toBeLessThan(30_000);
  if (!result.isError) expect(whole).toContain('a record of the past');
  return result.content[0].text;
}

beforeAll(async () => {
  desk = new Desk();
  const filler = (n) => turn(`第${n}步`, '这是很长的回答。😀'.repeat(400));
  desk.cursor.save(
    chat('Long work', [
      ...Array.from({ length: 12 }, (_, n) => filler(n)).flat(),
      { user: 'Should jobs go through Redis?' },
      { run: 'cat notes', output: `${'заметка "x"\n'.repeat(3000)}middle\n${'заметка\n'.repeat(3000)}` },
      { reply: 'No. Postgres is enough for the queue, and a job commits with its order.' },
      ...filler(13),
    ]),
  );
  for (let n = 0; n < 60; n++) desk.cursor.saveTranscript(chat('', turn(`标题${n} ${'长'.repeat(200)}`)));
  desk.cam('export');
  // Not started in the project, since Windows cannot remove a folder that a process is in.
  const server = {
    command: process.execPath,
    args: [desk.bin, 'mcp', '--project', desk.project],
    env: desk.env,
  };
  await client.connect(new StdioClientTransport(server));
});

afterAll(() => client.close());

test('a question leads to the turn that answers it in two calls', async () => {
  const query = 'why is the job queue not on redis?';
  const hits = JSON.parse(await call('search', { json: true, query }));
  expect(hits).toEqual(desk.json('search', query));
  expect(await call('read', { chat: hits[0].code, turn: hits[0].turn })).toMatch(
    /w1-1: Long work \(turn 13 of 14, page 1 of 1\)[^]*Postgres is enough/,
  );
});

test('answers stay small in any script, and pages lose nothing', async () => {
  expect(JSON.parse(await call('list', { json: true, limit: 1000 })).length).toBeGreaterThan(20);
  expect(JSON.parse(await call('search', { json: true, query: '标题', limit: 1000 })).length).toBeGreaterThan(
    10,
  );
  expect(await call('handoff', { chats: ['w1-1'], tokens: 100_000 })).toContain('Turn 14');
  let whole = '';
  for (let page = 1; page === 1 || whole.endsWith(`page ${page}.]`); page++) {
    whole += await call('read', { chat: 'w1-1', page });
  }
  expect(whole.match(/😀/g)).toHaveLength(13 * 400);
  expect(whole).toContain('middle');
});

test('the filters apply, and a bad request gets a clear answer', async () => {
  expect(
    JSON.parse(await call('search', { json: true, query: 'redis', mine: true, workstation: 'w1' })),
  ).toHaveLength(1);
  expect(await call('search', { query: 'redis', since: '2100-01-01' })).toContain('Nothing found');
  expect(await call('read', { chat: 'w1-1', turn: 99 })).toContain('only 14 turns');
  expect(await call('search', {})).toContain('Give words');
});

test("init --mcp writes a rule, and never replaces the user's", () => {
  const fresh = new Desk();
  const rule = join(fresh.project, '.cursor/rules/cam.mdc');
  fresh.cam('init', '--mcp');
  expect(readFileSync(rule, 'utf8')).toMatch(/alwaysApply: true[^]*`search`[^]*`blame`[^]*`log`[^]*`read`/);
  writeFileSync(rule, 'My own');
  fresh.cam('init', '--mcp');
  expect(readFileSync(rule, 'utf8')).toBe('My own');
});

test('blame and log answer, and blame reads nothing that git ignores or that lies outside', async () => {
  const path = write(join(desk.project, 'src/login.ts'), LOGIN);
  desk.cursor.save(chat('Login', [{ user: 'Add a login' }, { edit: path, before: '', after: LOGIN }]));
  write(join(desk.project, '.gitignore'), '.env\nvendor/\n');
  desk.exportAndCommit();
  expect(await call('blame', { file: 'src/login.ts', line: 3 })).toMatch(/Asked +Add a login/);
  expect(JSON.parse(await call('log', { json: true, revisions: 'HEAD' }))).toMatchObject([
    { chats: [{ title: 'Login' }] },
  ]);
  desk.git('commit', '-q', '--allow-empty', '-m', 'One more');
  const { content } = await client.callTool({ name: 'log', arguments: { limit: 1 } });
  expect(content.at(-1).text).toContain('Only the newest 1 commit');

  for (const name of ['.env', '../outside.ts', 'vendor/lib/a.ts', '.git/note'])
    write(join(desk.project, name), 'hidden');
  desk.git('init', '-q', 'vendor/lib');
  symlinkSync(join(desk.project, '.env'), join(desk.project, 'link'));
  for (const file of ['.env', '.env:1', '../outside.ts', 'vendor/lib/a.ts', '.git/note', 'link']) {
    expect(await call('blame', { file })).toContain('or ignored by git');
  }
  expect(await call('log', { revisions: '--output=leak' })).toContain('cannot be a revision');
});

test('lists are short text by default, and read has the outline', async () => {
  const found = await call('search', { query: 'postgres queue' });
  expect(found).toMatch(/^w1-1, turn 13: Long work \(.*\)\n .*Postgres is enough/m);
  expect(found).not.toMatch(/score|highlights|[{}]/);
  expect(await call('list', { limit: 1 })).toMatch(/^w1-\d+: .* \(2026-.*, Test, 1 turn\)$/m);
  const outline = await call('read', { chat: 'w1-1', outline: true });
  expect(outline).toMatch(/^13 +Should jobs go through Redis\?\n +No\./m);
  expect(outline).not.toContain('заметка');
});

test('an empty argument is none, and a wrong one is named', async () => {
  const empty = { file: '', mask: ' ', since: null, limit: 0, failed: false, unknown: '' };
  expect(await call('search', { query: 'redis', ...empty })).toBe(await call('search', { query: 'redis' }));
  expect(await call('read', { chat: 'w1-1', turn: '13' })).toContain('turn 13 of 14');
  expect(await call('search', { words: 'redis' })).toMatch(/no argument "words".*query/);
  expect(await call('list', { limit: -1 })).toContain('"limit" must be a whole number');
  expect(await call('read', { chat: '' })).toContain('"chat" is missing');
});
