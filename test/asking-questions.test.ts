import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { Desk } from './support/desk.js';

let desk;
const titles = (...args) => desk.json('search', ...args).map(({ title }) => title);

beforeAll(() => {
  desk = new Desk();
  const decision = [
    ...turn('Tidy the readme'),
    ...turn('Are workspaces still needed?', 'No. I dropped them, because hoisting breaks the image.'),
  ];
  const parent = chat('Packages', decision);
  const fork = chat('Copy', [...decision, ...turn('Now paint the footer')]);
  const plan = { name: 'Ledger', overview: 'Keep an outbox table', plan: '# Ledger', todos: [] };
  const chats = [
    parent,
    fork,
    ...[1, 2, 3].map((n) =>
      chat(`Helper ${n}`, turn(`Check hoisting in part ${n}`, 'Hoisting is on.'), { parent: parent.id }),
    ),
    chat('Log', [{ user: 'Install' }, { run: 'npm ci', output: 'workspace dropped outbox\n'.repeat(500) }]),
    chat('Plan', [{ user: 'Think first' }, { tool: 'create_plan', input: plan }]),
    chat('URLs', turn('Shorten the URLs, all URLs')),
    chat('Policies', [{ user: 'Look' }, { run: 'psql', output: 'rls is on' }]),
    chat('Names', turn('Where is refreshAccessToken called? It has a timeout.')),
    chat('Сборка', turn('Мы отключили кеширование зависимостей')),
    chat('支付', turn('回调签名验证总是失败')),
    chat('住所', turn('郵便番号を半角に変換しました')),
    chat('Apart', turn(`The walrus left. ${'Then more. '.repeat(30)}The piano stayed.`, 'Yes')),
    chat('Near', turn(`The walrus left. The piano stayed. ${'Then more. '.repeat(31)}`, 'Yes')),
    chat('Failures', [
      { user: 'Try it' },
      { run: 'make one', output: 'linker exploded', exit: 1 },
      { run: 'make two', output: 'disk full', exit: 1 },
      { edit: join(desk.project, 'src/invoiceTotals.ts'), before: 'a', after: 'b' },
    ]),
  ];
  for (const saved of chats) desk.cursor.save(saved);
  desk.cam('export');
  const record = `kind: chat, id: "${fork.id}",`;
  desk.write(
    'registry.yaml',
    desk.read('registry.yaml').replace(record, `${record} fork_of: "${parent.id}",`),
  );
});

test('a question finds the turn that answers it, in one argument or many', () => {
  const question = 'why did we drop the workspace?';
  const { stdout, stderr } = desk.run(['search', question, '--json']);
  expect(stderr).toBe('');
  const hits = JSON.parse(stdout);
  expect(hits[0]).toMatchObject({ title: 'Packages', turn: 2 });
  expect(desk.json('search', ...question.split(' '))).toEqual(hits);
});

test('a hit says which telling words it lacks, and needs one of them', () => {
  expect(desk.json('search', "why didn't the footer get a zeppelin?")).toMatchObject([
    { title: 'Copy', partial: true, missing: ['zeppelin'] },
  ]);
  expect(desk.cam('search', 'footer', 'zeppelin')).toContain('Lacks: zeppelin');
  expect(titles('what did we decide about the zeppelin?')).toEqual([]);
});

test.each([
  ['how are access tokens refreshed?', 'Names'],
  ['refresh_access_token', 'Names'],
  ['when does it time out?', 'Names'],
  ['почему отключена зависимость?', 'Сборка'],
  ['为什么签名失败？', '支付'],
  ['なぜ郵便番号を変換する？', '住所'],
  ['who touched the invoice total?', 'Failures'],
  ['outbox', 'Plan'],
])('%s finds %s first', (question, title) => {
  expect(titles(question)[0]).toBe(title);
});

test('whole words beat parts of words, and near words beat far ones', () => {
  expect(titles('rls')).toEqual(['Policies', 'URLs']);
  expect(titles('piano', 'walrus')).toEqual(['Near', 'Apart']);
});

test('forks and subagents do not crowd out the chat that they came from', () => {
  expect(titles('what did hoisting break?')[0]).toBe('Packages');
  expect(titles('footer')).toEqual(['Copy']);
});

test('--failed with words gives only the calls that have them', () => {
  expect(desk.json('search', '--failed', 'linker')).toMatchObject([
    { calls: [{ summary: expect.stringContaining('make one') }] },
  ]);
  expect(titles('--failed', 'walrus')).toEqual([]);
});
