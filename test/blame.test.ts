import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, START, uuid } from './support/chats.js';
import { BACKOFF, commitAt, CodeDesk, LOGIN, MINE } from './support/code.js';
import { write } from './support/cursor.js';

const long = (lines) => lines.filter(({ text }) => text.trim().length >= 12);
const authors = (lines) => [...new Set(long(lines).map((line) => line.chat))];
const patch = (path, text) =>
  `*** Begin Patch\n*** Add File: ${path}\n${text.replace(/^(?=.)/gm, '+')}*** End Patch\n`;

test('finds the edits of every store and shape, whatever the line ends and slashes', () => {
  const desk = new CodeDesk();
  desk.configure({ export: { include: { paths: ['C:\\Code\\App'] } } });
  const shapes = {
    database: (path, text) => ({ edit: path, before: '', after: text }),
    replaced: (path, text) => ({ edit: path, before: '// todo\n', after: text }),
    written: (path, contents) => ({ tool: 'Write', input: { path, contents } }),
    patched: (path, text) => ({ tool: 'ApplyPatch', input: patch(path, text) }),
    windows: (_, text) => ({
      tool: 'Write',
      input: { path: 'C:\\Code\\App\\src\\windows.ts', contents: text.replaceAll('\n', '\r\n') },
    }),
  };
  const talks = Object.entries(shapes).map(([name, shape]) => {
    const text = LOGIN.replaceAll('session', name);
    const path = desk.put(
      `src/${name}.ts`,
      name === 'written' ? `\ufeff${text.replaceAll('\n', '\r\n')}` : text,
    );
    const talk = chat(name, [{ user: `Write ${name}` }, shape(path, text), { reply: 'Done.' }]);
    if (name === 'database') desk.cursor.save(talk);
    else desk.cursor.saveTranscript(talk);
    return talk;
  });
  desk.exportAndCommit();
  expect(talks.map(({ title }) => authors(desk.json('blame', `src/${title}.ts`)))).toEqual(
    talks.map(({ id }) => [id]),
  );
});

test('one line gives the prompt, the reason, the edit, the commit and the chat before, in one screen', () => {
  const desk = new CodeDesk();
  desk.edit('Login', 'src/login.ts', LOGIN);
  desk.commit();
  const talk = desk.edit('Safari', 'src/login.ts', LOGIN.replace("'strict'", "'lax'"), {
    prompt: 'Safari users are logged out after the redirect',
    reason: 'A strict cookie is not sent after a redirect from another site.',
  });
  desk.cam('export');
  desk.git('commit', '-qam', 'Keep Safari logged in');
  const screen = desk.exec(process.execPath, [desk.bin, 'blame', 'login.ts:3'], {
    cwd: join(desk.project, 'src'),
  }).stdout;
  for (const part of [
    /Asked +Safari users are logged out/,
    /Said +\(reply, turn 1\) A strict cookie is not sent/,
    /- +const sameSitePolicy = 'strict';\n +\+ +const sameSitePolicy = 'lax';/,
    /Commit +\w{7} Keep Safari logged in/,
    /Earlier +w1-1 turn 1/,
    /cam show w1-2 --turns 1/,
  ]) {
    expect(screen).toMatch(part);
  }
  expect(screen.split('\n').length).toBeLessThan(25);
  expect(desk.json('blame', 'src/login.ts:3')).toMatchObject([
    { line: 3, chat: talk.id, code: 'w1-2', turn: 1 },
  ]);
});

test('lines that a person wrote, that a rewrite kept, or that a failed edit proposed, get no chat', () => {
  const desk = new CodeDesk();
  const path = desk.put('src/a.ts', MINE);
  commitAt(desk, START, 'By hand');
  const rewrite = chat('Rewrite', [
    { user: 'Add it' },
    { tool: 'Write', input: { path, contents: MINE + LOGIN } },
  ]);
  desk.cursor.saveTranscript({ ...rewrite, created: undefined });
  desk.cursor.save(
    chat('Failed', [{ user: 'Try' }, { edit: path, before: '', after: BACKOFF, status: 'error' }]),
  );
  desk.put('src/a.ts', MINE + LOGIN + BACKOFF);
  desk.cam('export');
  for (const step of [() => undefined, () => desk.commit()]) {
    step();
    const named = desk.json('blame', 'src/a.ts').filter((line) => line.chat);
    expect(named.map(({ text }) => `${text}\n`).join('')).toBe(LOGIN);
    expect(authors(named)).toEqual([rewrite.id]);
  }
  expect(desk.json('log', 'HEAD').at(-1)).toMatchObject({ subject: 'By hand', chats: [] });
});

test('a line keeps its chat through a move, a squash, a rename and a formatter', () => {
  const desk = new CodeDesk();
  const login = desk.edit('Login', 'src/all.ts', LOGIN);
  desk.commit();
  const backoff = desk.edit('Backoff', 'src/all.ts', LOGIN + BACKOFF);
  desk.exportAndCommit();
  desk.put('src/all.ts', LOGIN);
  desk.put('src/retry.ts', BACKOFF);
  desk.commit();
  expect(authors(desk.json('blame', 'src/retry.ts'))).toEqual([backoff.id]);
  expect(desk.json('log', 'HEAD^!')).toMatchObject([{ chats: [] }]);

  desk.git('checkout', '-q', '--orphan', 'squashed');
  mkdirSync(join(desk.project, 'packages'));
  desk.git('mv', 'src', 'packages/core');
  const formatted = LOGIN.replaceAll("'", '"')
    .replaceAll(';', '')
    .replace('(request, response)', '(\n\trequest,\n\tresponse,\n)');
  desk.put('packages/core/all.ts', formatted.replace(/^ {2}/gm, '\t'));
  desk.commit();
  expect(authors(desk.json('blame', 'packages/core/all.ts'))).toEqual([login.id]);
});

(process.platform === 'win32' ? test.skip : test).each(['a "quoted" é', 'a\ttab', 'an \x1b escape'])(
  'a line keeps its chat in a file named %j, which git escapes, and after its rename',
  (name) => {
    const desk = new CodeDesk();
    const login = desk.edit('Login', `src/${name}.ts`, LOGIN);
    desk.commit();
    const backoff = desk.edit('Backoff', `src/${name}.ts`, LOGIN + BACKOFF);
    desk.exportAndCommit();
    expect(authors(desk.json('blame', `src/${name}.ts`))).toEqual([login.id, backoff.id]);
    desk.git('mv', `src/${name}.ts`, 'src/plain.ts');
    desk.commit();
    expect(authors(desk.json('blame', 'src/plain.ts'))).toEqual([login.id, backoff.id]);
  },
);

test("a subagent's line and commit name its parent too", () => {
  const desk = new CodeDesk();
  const parent = desk.cursor.save(chat('Parent', [{ user: 'Delegate' }, { reply: 'Done.' }]));
  const subagent = desk.edit('Child', 'src/a.ts', LOGIN, { parent: parent.id });
  desk.exportAndCommit();
  expect(desk.json('blame', 'src/a.ts:2')).toMatchObject([{ chat: subagent.id, parent: { id: parent.id } }]);
  expect(desk.json('log')[0].chats.map(({ id }) => id)).toEqual([subagent.id, parent.id]);
});

test('bad input gets a clear answer', () => {
  const desk = new CodeDesk();
  const talk = desk.edit('Login', 'src/a.ts', LOGIN);
  desk.cam('export');
  // Neither the file nor the repository has a commit yet.
  expect(desk.json('blame', 'src/a.ts:2')).toMatchObject([{ chat: talk.id, commit: null }]);
  expect(desk.run(['log']).stderr).toContain('no commit yet');
  expect(desk.json('blame', 'src/a.ts:5-').map(({ line }) => line)).toEqual([5, 6]);
  desk.put('logo.png', 'PNG\0\0');
  desk.put('huge.txt', 'line\n'.repeat(500_000));
  write(join(desk.home, 'outside.ts'), LOGIN);
  for (const [target, message] of [
    ['gone.ts', 'There is no file'],
    ['src', 'is not a file'],
    ['logo.png', 'is binary'],
    ['huge.txt', '2 MB'],
    ['src/a.ts:99', 'has 6 lines, so it has no line 99'],
    ['src/a.ts:4-2', 'no lines 4-2. Put the lower number first'],
    ['../../outside.ts', 'outside the project'],
  ]) {
    const { status, stderr } = desk.run(['blame', target]);
    expect([status > 0, stderr]).toEqual([true, expect.stringContaining(message)]);
  }
});

test('an edit that only gives a line a brace has not written it', () => {
  const desk = new CodeDesk();
  desk.put('src/a.ts', 'for (const language of supportedLanguages)\n  registerLanguage(language);\n');
  commitAt(desk, START, 'By hand');
  desk.edit(
    'Braces',
    'src/a.ts',
    'for (const language of supportedLanguages) {\n  registerLanguage(language);\n}\n',
  );
  desk.exportAndCommit();
  expect(authors(desk.json('blame', 'src/a.ts'))).toEqual([null]);
});

test("a transcript's edit of part of a line wrote that line, but not one where a person did the same", () => {
  const desk = new CodeDesk();
  const other = 'const laterInMilliseconds = 2 ** tries * 100 + jitter;\n';
  const path = desk.put('src/a.ts', LOGIN + BACKOFF);
  commitAt(desk, START, 'By hand');
  let text = LOGIN + BACKOFF;
  const replace = (title, old_string, new_string, replace_all = false) => {
    const talk = chat(title, [
      { user: title },
      { tool: 'StrReplace', input: { path, old_string, new_string, replace_all } },
    ]);
    desk.cursor.saveTranscript({ ...talk, created: undefined });
    desk.put('src/a.ts', (text = text.replaceAll(old_string, new_string)));
    return talk.id;
  };
  const cap = replace('Cap', '2 ** tries * 100', 'Math.min(9000, 2 ** tries * 100)');
  const rename = replace('Rename', 'sessionId', 'sessionToken', true);
  desk.exportAndCommit();
  expect(desk.json('log', 'HEAD^!')[0].chats.map(({ id }) => id)).toEqual([rename, cap]);

  for (const added of [other, other.replace('2 ** tries * 100', 'Math.min(9000, $&)')]) {
    desk.put('src/a.ts', text + added);
    desk.commit();
  }
  const named = desk.json('blame', 'src/a.ts').filter((line) => line.chat);
  expect(named.map((line) => [line.line, line.chat])).toEqual([
    [2, rename],
    [4, rename],
    [5, rename],
    [8, cap],
  ]);
  expect(desk.cam('blame', 'src/a.ts:8')).toContain('+Math.min(9000');
});

test('an edit that a compaction dropped keeps its chat, and one that was sent again gives way', () => {
  const desk = new CodeDesk();
  const [login, retry] = [desk.put('src/login.ts', LOGIN), desk.put('src/retry.ts', BACKOFF)];
  const save = (talk, ...messages) => {
    desk.cursor.save({
      ...talk,
      messages: messages.map((one) => ({ ...one, id: uuid(JSON.stringify(one)) })),
    });
    desk.cam('export');
  };
  const [compacted, resent] = [chat('Compacted'), chat('Sent again')];
  const rest = [{ user: 'Thanks' }, { reply: 'Welcome.' }];
  save(compacted, { user: 'Let people log in' }, { edit: login, before: '', after: LOGIN }, ...rest);
  save(compacted, ...rest, { user: 'Go on' }, { reply: 'Done.' });
  save(resent, ...rest, { user: 'Retry' }, { edit: retry, before: '// todo\n', after: BACKOFF });
  save(resent, ...rest, { user: 'Retry it' }, { tool: 'Write', input: { path: retry, contents: BACKOFF } });
  desk.commit();

  expect(desk.json('blame', 'src/login.ts:2')).toMatchObject([
    { chat: compacted.id, turn: null, droppedTurn: 1, why: { prompt: 'Let people log in' } },
  ]);
  expect(desk.cam('blame', 'src/login.ts:2')).toMatch(/w1-1 dropped[^]*cam show w1-1 --dropped --turns 1/);
  expect(desk.cam('show', 'w1-1', '--dropped', '--turns', '1')).toContain('Let people log in');
  expect(desk.json('blame', 'src/retry.ts:2')).toMatchObject([{ turn: 2, why: { prompt: 'Retry it' } }]);
  expect(desk.json('log', 'HEAD')[0].chats).toMatchObject([
    { id: compacted.id, lines: 6, turns: [] },
    { id: resent.id, lines: 4, turns: [2] },
  ]);
});

test('a rewrite with no time that only took lines out gets that commit, and none of the lines that it kept', () => {
  const desk = new CodeDesk();
  const path = desk.put('src/a.ts', LOGIN + MINE);
  commitAt(desk, START, 'By hand');
  const talk = chat('Cut', [{ user: 'Cut it' }, { tool: 'Write', input: { path, contents: LOGIN } }]);
  desk.cursor.saveTranscript({ ...talk, created: undefined });
  desk.cam('export');
  for (const text of [LOGIN, LOGIN + BACKOFF, LOGIN, BACKOFF + LOGIN]) {
    desk.put('src/a.ts', text);
    expect(authors(desk.json('blame', 'src/a.ts'))).toEqual([null]);
    desk.commit();
  }
  expect(desk.json('log', 'HEAD').map(({ chats }) => chats.length)).toEqual([0, 0, 0, 1, 0]);
});

test('a write keeps its lines when what was added to them is taken out again', () => {
  const desk = new CodeDesk();
  const path = desk.put('src/a.ts', LOGIN + BACKOFF);
  const talk = chat('Login', [
    { user: 'Log in' },
    { tool: 'Write', input: { path, contents: LOGIN } },
    { edit: path, before: '}\n', after: `}\n${BACKOFF}` },
  ]);
  desk.cursor.saveTranscript({ ...talk, created: undefined });
  desk.exportAndCommit();
  desk.put('src/a.ts', LOGIN);
  desk.commit();
  expect(authors(desk.json('blame', 'src/a.ts'))).toEqual([talk.id]);
  expect(desk.json('log', 'HEAD').map(({ chats }) => chats.length)).toEqual([0, 1]);
});

test("a chat that moves a person's lines to another file has not written them", () => {
  const desk = new CodeDesk();
  const all = desk.put('src/all.ts', MINE + LOGIN);
  commitAt(desk, START, 'By hand');
  desk.edit('Backoff', 'src/all.ts', MINE + LOGIN + BACKOFF);
  desk.commit();
  desk.put('src/all.ts', MINE);
  const mover = chat('Move', [
    { user: 'Split it' },
    { edit: all, before: MINE + LOGIN + BACKOFF, after: MINE },
    { tool: 'Write', input: { path: desk.put('src/new.ts', LOGIN + BACKOFF), contents: LOGIN + BACKOFF } },
  ]);
  desk.cursor.saveTranscript({ ...mover, created: undefined });
  desk.cam('export');
  for (const step of [() => undefined, () => desk.commit()]) {
    step();
    expect(desk.json('blame', 'src/new.ts:1-5')).toMatchObject(
      Array(5).fill({ chat: null, subject: 'By hand' }),
    );
    expect(desk.json('blame', 'src/new.ts:8')).toMatchObject([
      { chat: mover.id, why: { earlier: [{ code: 'w1-1' }] } },
    ]);
  }
  expect(desk.json('log', 'HEAD').map(({ chats }) => chats.map(({ code }) => code))).toEqual([
    ['w1-2'],
    ['w1-1'],
    [],
  ]);
});
