import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, fakeToken, turn, turns } from './support/chats.js';
import { Desk, stampsIn, twoDesks } from './support/desk.js';
import { SAFE_TAGS, tagsIn, toHtml } from './support/html.js';
import { saveSampleChats } from './support/sample.js';

test('awkward titles give distinct, readable, portable names and a whole table', () => {
  const desk = new Desk();
  const titles = ['Same', 'Same', 'Исправить вход', '修复登录', '🚀', 'CON', 'a | <b>b</b> ](x) `', '...'];
  for (const title of titles) desk.cursor.save(chat(title));
  desk.cam('export');

  const slugs = ['same', 'same', 'ispravit-vkhod', 'xiufudenglu', 'rocket', 'con', 'a-b-b-b-x', 'chat'];
  expect(Object.keys(desk.files()).filter((name) => name.startsWith('markdown/'))).toEqual(
    slugs.map((slug, n) => `markdown/w1-${n + 1}--${slug}.md`),
  );
  const html = toHtml(desk.read('INDEX.md'));
  expect(html.match(/<td/g)).toHaveLength(titles.length * 5);
  expect(html).toContain('">a | &lt;b&gt;b&lt;/b&gt; ](x) `</a>');
});

test('chat text stays text: the next message renders normally, and code reads as written', () => {
  const desk = new Desk();
  const hostile = [
    '```js\nunclosed',
    '<!-- unclosed',
    '<script>alert(1)</script>',
    '</details>',
    '![x](https://example.com/x.png)',
    '[x]: https://example.com',
    '## 9. A prompt',
    'Title\n===',
    '- list',
    '    <i>code</i>',
  ];
  const code = '<div>\n\t```\n![a](b) &amp; </details>\n````';
  const talk = desk.cursor.save(
    chat('Hostile', [
      ...hostile.flatMap((text) => [
        { user: text },
        { think: text },
        { run: text, output: text },
        { reply: text },
        { reply: '**still bold**' },
      ]),
      { run: 'cat', output: code },
      { reply: 'Use `Map<K, V>` in\n\n```html\n<b>&amp;</b>\n```' },
    ]),
  );
  desk.cam('export');

  const html = toHtml(desk.markdown(talk));
  expect(tagsIn(html).filter((tag) => !SAFE_TAGS.includes(tag))).toEqual([]);
  for (const pattern of [/<p><strong>still bold<\/strong><\/p>/g, /<h2>/g])
    expect(html.match(pattern)).toHaveLength(hostile.length);
  for (const pattern of [/<details>/g, /<\/details>/g])
    expect(html.match(pattern)).toHaveLength(hostile.length + 1);
  expect(html).toContain(
    `>${code.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')}\n</code>`,
  );
  expect(html).toContain('<code>Map&lt;K, V&gt;</code>');
  expect(html).toContain('<code class="language-html">&lt;b&gt;&amp;amp;&lt;/b&gt;\n');
});

test('a long chat lists its prompts, and long output is clipped with a note but kept whole in state/', () => {
  const desk = new Desk();
  const output = Array.from({ length: 500 }, (_, n) => `line ${n}.`).join('\n');
  const talk = desk.cursor.save(
    chat('Long', [...turns('Один?', 'two', 'three', 'four', 'five'), { run: 'build', output }], {
      created: Date.parse('2026-05-04T09:00Z'),
    }),
  );
  desk.cam('export');
  const markdown = desk.markdown(talk);
  expect(markdown).toContain('1. [Один?](#1-один--2026-05-04-0900-utc)');
  expect(markdown).toContain('\n## 1. Один? · 2026-05-04 09:00 UTC\n');
  expect(markdown).toMatch(/line 0\.[^]*more characters are left out[^]*line 499\./);
  expect(markdown).not.toContain('line 250.');
  expect(desk.cam('show', 'w1-1', '--full')).toContain('line 250.');
});

test('a secret is gone from every file and name, every line still parses, and the summary never prints it', () => {
  const desk = new Desk();
  const [token, password, plain] = [fakeToken(), fakeToken('', 14), 'just some words'];
  const env = join(desk.project, '.env');
  const talk = chat(`Use ${token}`, [
    { user: `Try ${token}` },
    {
      run: `curl -H "X: ${token}"`,
      output: `\x1b[1m${token.slice(0, 9)}\x1b[0m${token.slice(9)}\nurl=postgres://app:${password}@db/app`,
    },
    { edit: join(desk.project, 'a.ts'), before: 'a', after: `const key = '${token}';` },
    {
      tool: 'Mcp',
      input: {
        body: JSON.stringify({ nested: JSON.stringify({ text: `\n${token}`, password: 'swordfish' }) }),
      },
    },
    { edit: env, before: 'A=1', after: `A=1\nGREETING=${plain}` },
    { run: 'cat .env.local', output: `GREETING=${plain}` },
    { tool: 'ApplyPatch', input: `*** Begin Patch\n*** Add File: ${env}\n+GREETING=${plain}\n*** End Patch` },
    { reply: `I used ${password} to log in.` },
  ]);
  desk.cursor.save(talk);
  desk.cursor.saveTranscript(talk);
  const summary = desk.cam('export');

  expect(summary).toMatch(/Secrets removed from w1-1: \d+ file, \d github, 2 password\./);
  for (const secret of [token.slice(9), password, plain, 'swordfish', desk.home])
    expect(`${summary}${desk.everything()}`.toLowerCase()).not.toContain(secret.toLowerCase());
  expect(desk.entry(talk)).toMatchObject({ title: 'Use [secret:github]', markdown: 'markdown/w1-1--use.md' });
  for (const folder of ['raw', 'state'])
    for (const line of desk.read(`${folder}/${talk.id}.jsonl`).trim().split('\n'))
      expect(JSON.parse(line)).toBeInstanceOf(Object);
  expect(desk.json('export', '--full').files).toEqual([]);
  desk.cam('doctor');
});

test('a pattern added later cleans every archived chat, and no chat diverges or leaks again for it', () => {
  const [a, b] = twoDesks();
  const talk = a.cursor.save(chat('Project Falcon plans', turn('Tell me about Project Falcon today')));
  const gone = a.cursor.saveTranscript(chat('', turn('Also Project Falcon')));
  a.exportAndCommit();
  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  rmSync(gone);

  a.configure({ export: { redact: { patterns: ['(?i)project falcon', '[0-9a-f]{8}-'] } } });
  a.exportAndCommit();
  expect(a.everything()).not.toMatch(/falcon/i);
  expect(a.json('status').chats.map(({ state }) => state)).toEqual(['same', 'archive-only']);

  b.pull(a);
  expect(b.json('status').chats.map(({ state }) => state)).toEqual(['same', 'same']);
  b.cursor.carryOn(talk.id, turn('More on Project Falcon'));
  b.cam('export');
  expect(b.markdown(talk)).toContain('More on [secret:custom]');
  expect(b.everything()).not.toMatch(/falcon/i);
  expect(b.ids()).toHaveLength(2);
  b.cam('doctor');
});

test('autocrlf and a hook that trims trailing spaces cause no false damage and no rewrite', () => {
  const desk = new Desk();
  saveSampleChats(desk);
  desk.cursor.save(chat('Spaces', turn('go', 'Two spaces  \n\n```\ncode \n```')));
  desk.git('config', 'core.autocrlf', 'true');
  desk.exportAndCommit();
  const committed = desk.files();
  rmSync(desk.archive, { recursive: true });
  desk.git('checkout', '.');
  expect(desk.files()).toEqual(committed);

  for (const [name, text] of Object.entries(committed))
    desk.write(name, (name.endsWith('.md') ? text.replace(/ +$/gm, '') : text).replaceAll('\n', '\r\n'));
  desk.write('manifest.json', committed['manifest.json']);
  for (const name of Object.keys(committed).filter((name) => name.endsWith('.jsonl')))
    desk.write(name, committed[name]);
  const before = stampsIn(desk.archive);
  expect(desk.json('doctor').findings).toEqual([]);
  desk.cam('export', '--full');
  expect(stampsIn(desk.archive)).toEqual(before);
});

test('a result that Cursor prunes later stays in the archive, and an unfinished one is completed', () => {
  const desk = new Desk();
  const talk = desk.cursor.save(
    chat('Pruned', [
      { user: 'go' },
      { run: 'ls', output: 'precious' },
      { run: 'build', output: 'step 1', status: 'loading' },
    ]),
  );
  desk.cam('export');
  expect(desk.markdown(talk)).toContain('unfinished');
  desk.cursor.save({
    ...talk,
    messages: [{ user: 'go' }, { run: 'ls' }, { run: 'build', output: 'step 1' }],
  });
  desk.cam('export');
  expect(desk.json('show', 'w1-1').events.filter(({ type }) => type === 'tool_result')).toMatchObject([
    { output: 'precious' },
    { status: 'ok' },
  ]);
  expect(desk.json('show', 'w1-1', '--dropped').events).toEqual([]);
});

test("the user's own files in the archive are left alone", () => {
  const desk = new Desk();
  const { main } = saveSampleChats(desk);
  desk.cam('export');
  const own = {
    'NOTES.md': 'Mine',
    'markdown/w1-1--my-notes.md': `About ${main.id}`,
    'markdown/copy.md': desk.markdown(main),
  };
  for (const [name, text] of Object.entries(own)) desk.write(name, text);
  desk.write('.gitattributes', `${desk.read('.gitattributes')}*.png binary\n`);
  for (const args of [
    ['code', 'set', 'w1-1', 'w1.x'],
    ['export', '--full'],
    ['doctor', '--fix'],
    ['forget', 'w1-1', '--yes'],
  ])
    desk.cam(...args);
  expect(desk.files()).toMatchObject(own);
  expect(desk.read('.gitattributes')).toContain('*.png binary');
});

test('terminal escape codes reach neither the terminal nor the Markdown', () => {
  const desk = new Desk();
  const text = 'a\x1b]0;title\x07b\x1b[31mc\x9b2Jd\u202ee\x08f';
  const talk = desk.cursor.save(
    chat(text, [{ user: text }, { run: text, output: text, exit: 1 }, { reply: text }]),
  );
  const commands = [
    ['export'],
    ['list'],
    ['show', 'w1-1', '--full'],
    ['show', 'w1-1', '--json'],
    ['search', 'bc'],
    ['search', '--failed'],
    ['handoff', 'w1-1'],
  ];
  for (const output of [
    ...commands.map((args) => desk.cam(...args)),
    desk.markdown(talk),
    desk.read('INDEX.md'),
  ]) {
    expect(output).toContain('abcdef');
    expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  }
});

test('a value that only a later message shows to be secret leaves the file name too', () => {
  const desk = new Desk();
  const key = fakeToken('', 24);
  const talk = chat('', turn(`${key} is my key`));
  desk.cursor.saveTranscript(talk);
  desk.cam('export');
  desk.cursor.saveTranscript({ ...talk, messages: [...talk.messages, ...turn(`API_KEY=${key}`)] });
  desk.cam('export');
  expect(desk.everything().toLowerCase()).not.toContain(key.toLowerCase());
  expect(desk.entry(talk).markdown).toBe('markdown/w1-1--is-my-key.md');
});

test('the secrets of many chats are summed up in one line, and listed by --verbose', () => {
  const desk = new Desk();
  for (const length of [36, 37, 38, 39])
    desk.cursor.save(chat('Token', turn(`Use ${fakeToken(undefined, length)}`, 'OK')));
  const { stdout, stderr } = desk.run(['export', '--verbose']);
  expect(stdout.match(/^Secrets.*/gm)).toEqual(['Secrets removed from 4 chats: 4 github.']);
  expect(stderr).toContain('Secrets removed from w1-3: 1 github.');
});
