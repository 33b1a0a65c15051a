import { join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { findWords } from '../src/chat-gist.js';
import { parseChat } from '../src/cursor-parse.js';
import { compareChats } from '../src/merge-chats.js';
import { Matcher } from '../src/merge-match.js';
import { PathMap } from '../src/path-map.js';
import { renderProse } from '../src/render-prose.js';
import { chat, turn, turns } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk } from './support/desk.js';
import { toHtml } from './support/html.js';

const userLine = (text) => ({
  line: JSON.stringify({ role: 'user', message: { content: [{ type: 'text', text }] } }),
});
const texts = (desk, talk, wanted) =>
  desk
    .json('show', talk.id)
    .events.filter(({ role }) => role === wanted)
    .map(({ text }) => text);

describe.each(['database', 'transcript'])('decisions in a %s', (store) => {
  const steps = Array.from({ length: 90 }, (_, n) => `Move table ${n}`);
  const plan = (name) => ({
    name,
    overview: 'In two phases',
    plan: `# ${name}\n\n${steps.map((step) => `- ${step}\n`).join('')}`,
  });
  const options = [
    { id: 'pg', label: 'Postgres' },
    { id: 'my', label: 'MySQL' },
  ];
  const talk = chat('Migration', [
    { user: 'Plan the migration' },
    {
      tool: 'AskQuestion',
      input: { questions: [{ id: 'db', prompt: 'Which database?', options }] },
      result: { answers: [{ questionId: 'db', selectedOptionIds: ['pg'] }] },
    },
    { tool: 'CreatePlan', input: plan('First draft') },
    { tool: 'CreatePlan', input: plan('Final plan') },
    {
      user: 'Final plan\n\nImplement the plan as specified, it is attached for your reference. Do NOT edit the plan file itself.',
    },
    { tool: 'TodoWrite', input: { todos: [{ id: 'a', content: 'Copy the rows', status: 'pending' }] } },
    { tool: 'TodoWrite', input: { merge: true, todos: [{ id: 'a', status: 'completed' }] } },
    {
      tool: 'CallMcpTool',
      input: { server: 'db', toolName: 'query', arguments: { sql: 'select 1' } },
      result: { result: JSON.stringify({ content: [{ type: 'text', text: 'one row\nin 2 ms' }] }) },
    },
    {
      tool: 'WebSearch',
      input: { search_term: 'pgloader' },
      result: {
        references: [{ title: 'The manual', url: 'https://example.com', chunk: 'It streams\nthe rows' }],
      },
    },
    { reply: 'Done.' },
  ]);
  let desk, page;

  beforeAll(() => {
    desk = new Desk();
    desk.configure({ export: { include: { servers: ['db'] } } });
    desk.cursor[store === 'database' ? 'save' : 'saveTranscript'](talk);
    desk.cam('export');
    page = desk.markdown(talk);
  });

  test('a plan is whole and outside any fold, and a handoff has the latest', () => {
    const open = page.replace(/<details>[^]*?<\/details>/g, '');
    for (const shown of [open, desk.cam('show', talk.id)])
      expect(shown.match(/- Move table \d+$/gm)).toHaveLength(180);
    expect(desk.cam('handoff', talk.id)).toMatch(/## Latest plan: Final plan[^]*- Move table 89/);
    expect(desk.json('search', 'phases')).toMatchObject([{ id: talk.id }]);
  });

  test('questions, to-dos and results are words, not JSON', () => {
    expect(page).toContain(
      `Which database?\n\n- [${store === 'database' ? 'x' : ' '}] Postgres\n- [ ] MySQL`,
    );
    for (const shown of [page, desk.cam('show', talk.id, '--full')]) {
      expect(shown).toContain('- [x] Copy the rows');
      expect(shown).toContain('sql: select 1');
      expect(shown).not.toMatch(/\\n|\{"|^\s*"\w+":/m);
      if (store === 'database') expect(shown).toMatch(/one row\n *in 2 ms[^]*It streams\n *the rows/);
    }
  });

  test("a button's prompt gets a short heading", () => {
    expect(page).toContain('## 2. Implement the plan: Final plan ·');
  });
});

test("Cursor's own turns are marked, and never numbered, counted or quoted as the user's", () => {
  const desk = new Desk();
  const notice =
    '<system_notification>\n<task>\nstatus: error\ntitle: Run the build\n</task>\n</system_notification>';
  const around = (own) => [...turn('Start it'), own, { reply: 'It failed.' }, ...turn('Why?')];
  const chats = [
    userLine(`${notice}\n<user_query>Say how it went.</user_query>`),
    userLine('<user_query>Go on with the next step.</user_query>'),
    userLine('So far, the user asked for a build.'),
  ].map((own) => chat('', around(own)));
  for (const talk of chats) desk.cursor.saveTranscript(talk);
  chats.push(
    desk.cursor.save(chat('Stored', around({ user: 'The task ended.', fields: { isSimulatedMsg: true } }))),
  );
  desk.cam('export');

  for (const talk of chats) {
    expect(desk.entry(talk).prompts).toBe(2);
    expect(texts(desk, talk, 'user')).toEqual(['Start it', 'Why?']);
    expect(desk.markdown(talk)).toMatch(/## 1\. Start it[^]*From Cursor[^]*It failed\.\n\n## 2\. Why\?/);
  }
  expect(desk.markdown(chats[0])).toContain('From Cursor: Run the build (error)');
  expect(desk.cam('handoff', chats[3].id)).not.toContain('The task ended');
  expect(desk.json('export', '--full').files).toEqual([]);
});

test("a prompt is whole, though it quotes Cursor's tags or is only in the editor's format", () => {
  const desk = new Desk();
  const quoting = [
    'Why do\n<user_query>\none\n</user_query>\nand\n<user_query>\ntwo\n</user_query>\nshow up?',
    'Strip </user_query> and <user_query> here',
    'Is <system_reminder>this</system_reminder> sent?\n[REDACTED]',
    'It starts with\n<user_query>\nand never ends',
  ];
  const quoted = chat('', turns(...quoting));
  desk.cursor.saveTranscript(quoted);
  const paragraph = (key, ...nodes) => ({ type: 'paragraph', [key]: nodes });
  const rich = [
    {
      root: {
        children: [paragraph('children', { text: 'First' }, { type: 'linebreak' }, { text: 'second' })],
      },
    },
    {
      type: 'doc',
      content: [
        paragraph('content', { type: 'mention', attrs: { label: 'a.ts' } }),
        paragraph('content', { text: 'why?' }),
      ],
    },
  ];
  const stored = desk.cursor.save(
    chat(
      'Rich',
      rich.flatMap((one) => [{ user: '', fields: { richText: JSON.stringify(one) } }, { reply: 'Yes' }]),
    ),
  );
  desk.cam('export');
  expect(texts(desk, quoted, 'user')).toEqual(quoting);
  expect(texts(desk, stored, 'user')).toEqual(['First\nsecond', '@a.ts\nwhy?']);
});

test.each(['database', 'cli'])(
  'what was sent along with a prompt is shown, though the %s speaks',
  (store) => {
    const desk = new Desk();
    const sent =
      '<terminal_selection>\nTypeError: boom\n</terminal_selection>\n<user_query>\nFix it\n</user_query>';
    const talk = chat('Selection', turn('Fix it', 'Done.'));
    if (store === 'database') desk.cursor.save(talk);
    else
      desk.cursor.saveCliChat(talk.id, [
        ['user', sent],
        ['assistant', 'Done.'],
      ]);
    desk.cursor.saveTranscript({ ...talk, messages: [userLine(sent), { reply: 'Done.' }] });
    desk.cam('export');
    expect(desk.json('show', talk.id).source).toBe(store);
    expect(texts(desk, talk, 'user')).toEqual(['Fix it']);
    expect(desk.markdown(talk)).toMatch(/terminal_selection[^]*TypeError: boom[^]*Done\./);
  },
);

test('in a text transcript, what may be a reply is one', () => {
  const desk = new Desk();
  const lines = [
    'user:',
    'Which?',
    '',
    'assistant:',
    '[Thinking] Look first.',
    '[Tool call] Read',
    '  path: a',
    '',
    'assistant:',
    '[Thinking] ',
    'Reading on.',
    '[Tool call] Read',
    '  path: b',
    '',
    'assistant:',
    '[Thinking] Now answer.',
    'The second.',
  ];
  write(join(desk.cursor.transcriptsDir(), 'old.txt'), lines.join('\n'));
  desk.cam('export');
  expect(texts(desk, { id: 'old' }, 'assistant')).toEqual(['Reading on.', 'Now answer.\nThe second.']);
});

test('titles are words wherever the chat has any', () => {
  const desk = new Desk();
  const cases = [
    [['-----------\nThe build is slow'], 'The build is slow'],
    [['## Error Type\nRuntime Error\n\n## Error Message\nCannot read the cart'], 'Cannot read the cart'],
    [['@src/app/page.tsx:10-20 center this'], 'center this'],
    [['/var/log/app/error.log', 'Why does it crash?'], 'Why does it crash?'],
    [['```js\nfoo();\n```\nWhat does this do?'], 'What does this do?'],
    [
      ['Implement the plan as specified, it is attached for your reference.', 'Now add tests'],
      'Now add tests',
    ],
    [['# Add a dark theme\nWith a toggle'], 'Add a dark theme'],
    [['src/cart.ts is slow'], 'src/cart.ts is slow'],
    [['修复登录'], '修复登录'],
    [['a.ts'], 'a.ts'],
    [['```js\nfoo();\n```'], 'foo();'],
  ].map(([prompts, title]) => [chat('', turns(...prompts)), title]);
  for (const [talk] of cases) desk.cursor.saveTranscript(talk);
  desk.cam('export');
  const listed = new Map(desk.json('list').map(({ id, title }) => [id, title]));
  expect(cases.map(([{ id }]) => listed.get(id))).toEqual(cases.map(([, title]) => title));
});

test('a page stays under 1 MB, giving up tool output before prose, and folds a long list of files', () => {
  const desk = new Desk();
  const output = 'a line of output, of ordinary length\n'.repeat(60);
  const busy = desk.cursor.save(
    chat(
      'Busy',
      Array.from({ length: 500 }, (_, n) => [
        { user: `Step ${n}` },
        { run: 'make', output },
        { edit: `f${n}.c`, before: 'a', after: 'b' },
        { reply: `Finished ${n}.` },
      ]).flat(),
    ),
  );
  const wordy = chat(
    '',
    Array.from({ length: 300 }, (_, n) => turn(`Ask ${n}`, 'много слов '.repeat(400))).flat(),
  );
  desk.cursor.saveTranscript(wordy);
  desk.cam('export');

  const [first, second] = [busy, wordy].map((talk) => desk.markdown(talk));
  for (const page of [first, second]) expect(Buffer.byteLength(page)).toBeLessThan(1_000_000);
  expect(first.match(/^Finished \d+\.$/gm)).toHaveLength(500);
  expect(first).toContain('<summary>Files changed: 500</summary>');
  expect(second).toMatch(/## 1\. Ask 0[^]*Turns \d+–\d+ are left out[^]*## 300\. Ask 299/);
});

test('$ and ~ stay text, and code and links keep theirs', () => {
  const desk = new Desk();
  const talk = desk.cursor.save(
    chat('Signs', turn('Cost?', 'From $5 to $9, in ~2 or ~3 days: `$a ~b` https://example.com/~kim/$1')),
  );
  desk.cam('export');
  expect(desk.markdown(talk)).toContain(
    'From \\$5 to \\$9, in \\~2 or \\~3 days: `$a ~b` https://example.com/~kim/$1',
  );
  expect(toHtml(desk.markdown(talk))).toContain('From $5 to $9, in ~2 or ~3 days');
});

describe('a prompt reads as typed', () => {
  const render = (text) => toHtml(renderProse(text, 'prompt'));
  const source = (text) => renderProse(text, 'prompt').replace(/^> ?/gm, '');

  test.each([
    'File "pkg/__init__.py"\ny = a*b*c\n# comment\nrun("\\.")',
    'cd C:\\app\\\nls \\\\host\\*.ts \\`a\\` \\<b> &amp; <i>',
    'handlers[0](event) ![a](b)\n[x]: y',
    '> app@1.0.0 build\n---\n===\n***\na | b\n--- | ---',
    '- old\n+ new\n context',
    '1. yes\n3. no',
    'echo $A $B ~/a ~/b `open\nclosed`',
    'https://example.com/__a__/b\nand on',
  ])('%j', (text) => {
    const shown = render(text)
      .replace(/<\/?(?:blockquote|p|br|a)\b[^>]*>/g, '')
      .replace(/&(\w+);/g, (_, name) => ({ lt: '<', gt: '>', amp: '&', quot: '"' })[name]);
    expect(shown.replace(/ +$/gm, '').replaceAll('\u00a0', ' ').trim()).toBe(text);
  });

  test.each([
    'Rename snake_case_name and _private in src/*.ts, as in a * b * c',
    'See C:\\app, #12, items[0] & a < b for $5',
    'Use `__init__` and `a*b*c`\n\n```py\n# comment\n  x = a*b*c\n```',
    'Do this:\n1. First\n   - with `care`\n2. Second\n\n3. Third',
  ])('and is not escaped without need: %j', (text) => expect(source(text)).toBe(text));

  test('with indented lines in a code block, and the words around them outside it', () => {
    const code = 'def __init__(self):\n    a = 1\n\n    return a*b*c\n    ~~~~^^^';
    expect(source(`Why does \`f\` fail?\n${code}\nFix \`f\``)).toBe(
      `Why does \`f\` fail?\n\n\`\`\`text\n${code}\n\`\`\`\n\nFix \`f\``,
    );
  });

  test('with its numbers, and a fence that is indented or left open', () => {
    expect(render('1. yes\n\n5. no')).toContain('<p>5. no</p>');
    expect(source('1. Run\n   ```sh\n   ls\n   ```\n```\na*b*')).toBe(
      '1. Run\n\n```sh\nls\n```\n\n```\na*b*\n```',
    );
  });
});

test('one giant turn keeps its request and its outcome', () => {
  const desk = new Desk();
  const steps = Array.from({ length: 700 }, (_, n) => ({ reply: `Step ${n}: ${'word '.repeat(400)}` }));
  const talk = chat('', [{ user: 'Do it all' }, ...steps, { reply: 'All done.' }]);
  desk.cursor.saveTranscript(talk);
  desk.cam('export');
  expect(Buffer.byteLength(desk.markdown(talk))).toBeLessThan(1_000_000);
  expect(desk.markdown(talk)).toMatch(/## 1\. Do it all[^]*Step 0:[^]*are left out here[^]*All done\.\n$/);
});

test("escape codes in a tool's arguments reach neither the page nor the terminal", () => {
  const desk = new Desk();
  const toolArgs = JSON.stringify({ 'name\x1b[2J': 'value\x1b[2J' });
  const talk = desk.cursor.save(
    chat('Codes', [{ user: 'Go' }, { tool: 'CallMcpTool', input: { server: 's', toolName: 't', toolArgs } }]),
  );
  desk.cam('export');
  expect(desk.markdown(talk)).toContain('name: value');
  expect(desk.cam('show', talk.id, '--full')).toContain('name: value');
});

test.each([
  [{ text: 'Tell the user.' }, { text: 'Tell the user.', isSimulatedMsg: true }],
  [{ text: 'What is\n\nfor?' }, { text: 'What is </user_query> for?' }],
])('a command-line prompt that was archived as %j is mended, and nothing is dropped', (old, now) => {
  const versionOf = (prompt) => {
    const rows = [
      { type: 1, ...prompt },
      { type: 2, text: 'Done.' },
    ].map((record) => ({ record }));
    return parseChat({ transcript: [], stored: { store: 'cli', recovered: false, head: {}, rows } });
  };
  const matcher = new Matcher(
    { patterns: [], allow: [] },
    new PathMap({ project: ['/app'], home: ['/home/kim'] }),
  );
  const { turns, dropped } = compareChats(versionOf(old), versionOf(now), matcher).merge();
  expect([turns[0].rows[0].events, dropped]).toEqual([versionOf(now).turns[0].rows[0].events, []]);
});

test("a form's heading in bold is no title either", () => {
  expect(findWords('**Error Type**\nBuild Error\nThe module was not found')).toBe('The module was not found');
});
