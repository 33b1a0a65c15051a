import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { countBlame, growRepository } from './support/bench-blame.js';
import { chat, START } from './support/chats.js';
import { BACKOFF, CodeDesk, commitAt, LOGIN, MINE } from './support/code.js';
import { stampsIn } from './support/desk.js';

const FILE = 'src/a.ts';
const DAY = 86_400_000;
const EXTRA = 'export const longestSessionInHours = 12;\n';
const rewrite = (desk, contents) => ({ tool: 'Write', input: { path: join(desk.project, FILE), contents } });
const replace = (desk, before, after) => ({ edit: join(desk.project, FILE), before, after });

/** A transcript, which has no times unless `created` is given. */
function record(desk, steps, created?) {
  const talk = chat('Work', [{ user: `Work ${JSON.stringify(steps).length}` }, ...steps]);
  desk.cursor.saveTranscript({ ...talk, created });
  desk.cam('export');
  return talk.id;
}

function commit(desk, text, day = 0, subject = `Day ${day}`) {
  desk.put(FILE, text);
  commitAt(desk, START + day * DAY, subject);
}

const chatOf = (desk, text, file = FILE) =>
  desk.json('blame', file).find((line) => line.text.includes(text)).chat;
const logged = (desk) => desk.json('log', 'HEAD').map(({ chats }) => chats.map(({ id }) => id));

test('the accuracy benchmark holds on a small history', async () => {
  const { personsLines, personsCommits, ...shares } = await countBlame(growRepository(15));
  for (const [name, [part, whole]] of Object.entries(shares)) {
    expect([name, whole > 10, part / whole >= 0.98]).toEqual([name, true, true]);
  }
  expect(personsLines[1]).toBeGreaterThan(10);
  expect([personsLines[0], personsCommits]).toEqual([0, [0, 3]]);
});

test('a write that is dated before a commit keeps its lines, though only part of it was committed', () => {
  const desk = new CodeDesk();
  const id = record(desk, [rewrite(desk, LOGIN + BACKOFF)], START - DAY);
  commit(desk, LOGIN);
  commit(desk, LOGIN + BACKOFF, 1);
  expect(logged(desk)).toEqual([[id], [id]]);
});

test("a write with no time keeps its lines when the chat's next change is in the commit", () => {
  const desk = new CodeDesk();
  const id = record(desk, [rewrite(desk, LOGIN + EXTRA), replace(desk, '}\n', `}\n${BACKOFF}`)]);
  commit(desk, LOGIN + BACKOFF);
  commit(desk, LOGIN + BACKOFF + EXTRA, 1);
  expect(chatOf(desk, 'createRandomIdentifier')).toBe(id);
});

test("a rewrite does not take a person's lines, even after what it added is gone again", () => {
  const desk = new CodeDesk();
  commit(desk, LOGIN);
  const id = record(desk, [rewrite(desk, LOGIN + EXTRA)]);
  commit(desk, LOGIN + EXTRA, 1);
  expect(logged(desk)).toEqual([[id], []]);
  commit(desk, LOGIN + MINE, 2);
  expect(logged(desk)).toEqual([[], [id], []]);
});

test("a second rewrite by the same chat does not hand the first a person's lines", () => {
  const desk = new CodeDesk();
  commit(desk, LOGIN);
  const id = record(desk, [rewrite(desk, LOGIN + EXTRA), rewrite(desk, LOGIN + EXTRA + BACKOFF)]);
  commit(desk, LOGIN + EXTRA + BACKOFF, 1);
  expect(logged(desk)).toEqual([[id], []]);
});

test('one line that arrives later does not outweigh the rest of a replacement, but most lines do', () => {
  for (const [first, rest, isChats] of [
    [LOGIN, EXTRA, true],
    [MINE, LOGIN, false],
  ]) {
    const desk = new CodeDesk();
    const id = record(desk, [replace(desk, '// todo\n', first + rest)]);
    commit(desk, first);
    commit(desk, first + rest, 1);
    expect(logged(desk)[1]).toEqual(isChats ? [id] : []);
  }
});

test('a later rewrite with no time leaves lines with the chat that wrote and committed them', () => {
  const desk = new CodeDesk();
  commit(desk, LOGIN + MINE);
  // It is known first, and never committed.
  record(desk, [rewrite(desk, LOGIN + MINE + BACKOFF + EXTRA)]);
  const id = record(desk, [
    rewrite(desk, LOGIN + MINE + BACKOFF),
    { run: 'git commit -am "Retry with a backoff"' },
  ]);
  commit(desk, LOGIN + MINE + BACKOFF, 1, 'Retry with a backoff');
  expect(chatOf(desk, '2 ** tries')).toBe(id);
});

test('of two rewrites in one commit, each gets the lines that it was the first to have', () => {
  const desk = new CodeDesk();
  commit(desk, LOGIN + MINE);
  const ids = [BACKOFF, BACKOFF + EXTRA].map((more, n) =>
    record(desk, [rewrite(desk, LOGIN + MINE + more)], START + (n + 1) * 3_600_000),
  );
  commit(desk, LOGIN + MINE + BACKOFF + EXTRA, 1);
  expect(['2 ** tries', 'longestSession'].map((text) => chatOf(desk, text))).toEqual(ids);
});

test('a person who types one line of an edit that is gone does not get its chat', () => {
  const desk = new CodeDesk();
  record(desk, [replace(desk, '// todo\n', LOGIN)]);
  commit(desk, `${MINE}const sessionId = createRandomIdentifier(32);\n`);
  expect(logged(desk)).toEqual([[]]);
});

test('a line that chats wrote in many files names none of them by itself', () => {
  const desk = new CodeDesk();
  const line = "import { useEffect } from 'react';\n";
  record(
    desk,
    ['a', 'b', 'c'].map((name) => ({
      edit: join(desk.project, `src/${name}.ts`),
      before: '// todo\n',
      after: line,
    })),
  );
  commit(desk, line + MINE);
  expect(logged(desk)).toEqual([[]]);
});

test("an edit that is dated after a commit does not get that commit's lines", () => {
  const desk = new CodeDesk();
  commit(desk, LOGIN);
  record(desk, [replace(desk, '// todo\n', LOGIN)], START + DAY);
  expect(logged(desk)).toEqual([[]]);
});

test.each([false, true])(
  'a formatter that wraps a changed line after a squash takes nothing away (at once: %s)',
  (isAtOnce) => {
    const desk = new CodeDesk();
    const change = ['sameSite: sameSitePolicy', 'sameSite: policies.forCookies'];
    const ids = [record(desk, [rewrite(desk, LOGIN)]), record(desk, [replace(desk, ...change)])];
    const squashed = LOGIN.replace(...change);
    if (!isAtOnce) commit(desk, squashed);
    const wrapped = squashed.replace(
      "cookie('session', sessionId, { sameSite: ",
      'cookie(\n"session",\nsessionId,\n{\nsameSite:\n',
    );
    commit(desk, wrapped, 1);
    expect(['createRandomIdentifier', 'forCookies'].map((text) => chatOf(desk, text))).toEqual(ids);
  },
);

test('a space that a formatter spells out in JSX changes nothing', () => {
  const desk = new CodeDesk();
  const id = record(desk, [rewrite(desk, '<p>Known by: {people.join(separator)}</p>\n')]);
  commit(desk, '<p>\n  Known by:{" "}\n  {people.join(separator)}\n</p>\n');
  expect(chatOf(desk, 'people.join')).toBe(id);
});

test('the lines of a notebook cell are found in its JSON', () => {
  const desk = new CodeDesk();
  const lines = [
    'for name in ["Köln", "Graz"]:\n',
    '\tprint(f"{name}\\n", totals[name])\n',
    'totals.plot(kind="bar")',
  ];
  const json = JSON.stringify({ cells: [{ cell_type: 'code', source: lines }] }, null, 1);
  const target_notebook = desk.put('a.ipynb', json.replace('ö', '\\u00f6'));
  const input = { target_notebook, is_new_cell: true, old_string: '', new_string: lines.join('') };
  const id = record(desk, [{ tool: 'EditNotebook', input }]);
  desk.commit();
  expect(['for name', 'print', 'plot', 'cell_type'].map((text) => chatOf(desk, text, 'a.ipynb'))).toEqual([
    id,
    id,
    id,
    null,
  ]);
});

test('a new turn changes the cached answer only for the commits that it could have written', () => {
  const desk = new CodeDesk();
  const cache = join(desk.project, '.git/cam/cache/archives');
  const stamps = () => Object.entries(stampsIn(cache)).filter(([name]) => name.includes('/commits/'));
  commit(desk, LOGIN);
  desk.put('src/moved.ts', BACKOFF);
  commit(desk, LOGIN, 1);
  const first = record(desk, [rewrite(desk, LOGIN)]);
  expect(logged(desk)).toEqual([[], [first]]);

  const before = stamps();
  record(desk, [rewrite(desk, LOGIN + EXTRA)], START + 2 * DAY);
  expect([logged(desk), before.length, stamps()]).toEqual([[[], [first]], 2, before]);

  const second = record(desk, [{ edit: join(desk.project, 'src/unsaved.ts'), before: '', after: BACKOFF }]);
  expect(logged(desk)).toEqual([[second], [first]]);
});

test("log and blame, asked again, need no file's old text, and log no edit's either", () => {
  const desk = new CodeDesk();
  const id = record(desk, [rewrite(desk, LOGIN)]);
  commit(desk, LOGIN);
  const ask = () => [logged(desk), desk.json('blame', `${FILE}:2`)];
  const answers = ask();
  const blob = desk.git('rev-parse', `HEAD:${FILE}`).trim();
  rmSync(join(desk.project, '.git/objects', blob.slice(0, 2), blob.slice(2)));
  const cache = join(desk.project, '.git/cam/cache/archives');
  const listTexts = () => Object.keys(stampsIn(cache)).filter((name) => name.includes('/edit-texts/'));
  rmSync(join(cache, listTexts()[0]));
  expect([logged(desk), listTexts()]).toEqual([[[id]], []]);
  expect(ask()).toEqual(answers);
});
