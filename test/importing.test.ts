import { appendFileSync, existsSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { isCursorProgram } from '../src/restore-sidebar-check.js';
import { chat, transcript, turn, turns } from './support/chats.js';
import { Remote } from './support/clones.js';
import { write } from './support/cursor.js';
import { readSidebarState } from './support/cursor-messages.js';
import { Desk, filesIn, scratch, stampsIn, twoDesks } from './support/desk.js';
import { runWithFault } from './support/sabotage.js';
import { saveSampleChats } from './support/sample.js';

/** Desk B has a login and a chat of its own, and has pulled desk A's chats. */
function arrive(save = saveSampleChats) {
  const [a, b] = twoDesks();
  const chats = save(a);
  a.exportAndCommit();
  b.pull(a);
  b.cursor.put('cursorAuth/accessToken', 'the login', 'ItemTable');
  b.cursor.save(chat('Their own'), { workspace: b.cursor.open(b.home) });
  return { a, b, workspace: b.cursor.open(), ...chats };
}

function memoryOf(cursor, id) {
  return cursor.keepOpen(() => readSidebarState(cursor, id).messages);
}

test('--sidebar writes the header, the records and the memory, and touches nothing else', () => {
  const { b, workspace, main, subagent, deploy, russian, token } = arrive();
  const before = b.cursor.dump();
  b.cam('import', '--sidebar');
  const { cursor } = b;

  expect(cursor.dump()).toEqual(expect.arrayContaining(before));
  expect(cursor.sql('PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
  const headers = [main, subagent, russian].map(
    ({ id }) => cursor.sql('SELECT * FROM composerHeaders WHERE composerId = ?', id)[0],
  );
  expect(headers).toMatchObject(
    [0, 1, 0].map((isSubagent) => ({ workspaceId: workspace.id, isSubagent, isArchived: 0 })),
  );
  expect(JSON.parse(headers[0].value)).toMatchObject({
    type: 'head',
    name: main.title,
    lastUpdatedAt: headers[0].recency,
    workspaceIdentifier: workspace,
  });
  expect(cursor.get(`composerData:${russian.id}`)).toMatchObject({
    name: 'Почему сборка стала медленной?',
    isNAL: true,
    context: { fileSelections: [] },
    codeBlockData: {},
  });

  const bubbles = cursor.bubblesOf(main.id);
  expect(bubbles.map(({ bubbleId }) => bubbleId)).toEqual(
    cursor.bubbles(main).map(({ bubbleId }) => bubbleId),
  );
  expect(bubbles[0]).toMatchObject({ _v: 3, text: main.messages[0].user, lints: [], isRefunded: false });
  expect(JSON.parse(bubbles[2].toolFormerData.params)).toEqual({
    targetFile: join(b.project, 'src', 'login.ts'),
  });
  expect(cursor.bubblesOf(russian.id).map(({ type, text }) => [type, text])).toEqual([
    [1, russian.messages[0].user],
    [2, russian.messages[1].reply],
  ]);

  const memory = memoryOf(cursor, deploy.id);
  expect(memory.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant']);
  expect(memory[1].content[0].toolCallId).toBe(memory[2].content[0].toolCallId);
  expect(JSON.stringify(memory)).toContain('[secret:github]');
  expect(JSON.stringify(memory)).not.toContain(token);
  b.cam('export');
  expect(b.git('status', '--porcelain')).toBe('');
});

test.each([[[]], [['--sidebar']]])(
  'the same import %j three times changes nothing after the first, and --undo restores all exactly',
  (flags) => {
    const { b } = arrive();
    b.cursor.put('glass.localAgentProjects.v1', Buffer.from('[{"id":"theirs"}]'), 'ItemTable');
    const before = b.cursor.dump();
    b.cam('import', ...flags);
    const after = stampsIn(b.home);
    for (let run = 0; run < 2; run++) expect(b.cam('import', ...flags)).toContain('Nothing to import');
    expect(stampsIn(b.home)).toEqual(after);

    b.cam('import', '--undo');
    expect(b.cursor.dump()).toEqual(before);
    expect(filesIn(b.cursor.transcriptsDir())).toEqual({});
    expect(b.run(['import', '--undo']).stderr).toContain('no import to undo');
  },
);

test('--undo takes back, latest first, imports from before and after the move to the chats branch', () => {
  const desk = new Remote().clone('a');
  const [early, late] = ['Early', 'Late'].map((title) => desk.cursor.save(chat(title)));
  desk.cam('export');
  rmSync(desk.cursor.transcriptsDir(), { recursive: true, force: true });
  rmSync(desk.cursor.databasePath);
  desk.cam('import', '--mask', desk.entry(early).code);
  desk.cam('sync', '--yes');
  desk.cam('import');

  expect(desk.json('import', '--undo').undone).toEqual([late.id]);
  expect(desk.json('import', '--undo').undone).toEqual([early.id]);
  expect(filesIn(desk.cursor.transcriptsDir())).toEqual({});
});

test("the Agents window's lists gain the chats, and keep what they had", () => {
  const { b, workspace, main } = arrive();
  b.cursor.put('glass.localAgentProjects.v1', [{ id: 'theirs' }], 'ItemTable');
  b.cursor.put('glass.localAgentProjectMembership.v1', { old: 'theirs' }, 'ItemTable');
  b.cam('import', '--sidebar');
  const projects = b.cursor.get('glass.localAgentProjects.v1', 'ItemTable');
  expect(projects).toMatchObject([{ id: 'theirs' }, { workspace }]);
  expect(b.cursor.get('glass.localAgentProjectMembership.v1', 'ItemTable')).toMatchObject({
    old: 'theirs',
    [main.id]: projects[1].id,
  });
});

test('--undo leaves alone, and names, a chat that was continued since', () => {
  const { b, main, deploy, russian } = arrive();
  b.cam('import', '--sidebar');
  b.cursor.carryOn(main.id, turn('More'));
  appendFileSync(b.cursor.transcriptPath(russian), transcript({ messages: turn('Ещё') }));
  b.cursor.put(`composerData:${deploy.id}`, {
    ...b.cursor.get(`composerData:${deploy.id}`),
    hasUnreadMessages: true,
  });

  const { stderr } = b.run(['import', '--undo']);
  for (const { id } of [main, russian]) {
    expect(stderr).toContain(id);
    expect(memoryOf(b.cursor, id).length).toBeGreaterThan(1);
    expect(existsSync(b.cursor.transcriptPath({ id }))).toBe(true);
  }
  expect(b.cursor.dump().join()).not.toContain(deploy.id);
});

test.each([
  ['the database', (cursor, talk) => cursor.save(talk)],
  ['a transcript', (cursor, talk) => cursor.saveTranscript(talk)],
])('a chat from %s goes to another path, is continued there, and comes back whole', (_, save) => {
  const talk = chat('Travels', turns('one'));
  const { a, b } = arrive((desk) => void save(desk.cursor, talk));
  b.cam('import', '--sidebar');
  b.cursor.carryOn(talk.id, [{ user: 'two' }, { read: join(b.project, 'b.ts') }, { reply: 'Read it' }]);
  b.exportAndCommit();
  a.pull(b);
  a.cursor.open();
  const own = a.cursor.bubblesOf(talk.id);
  a.cam('import', '--sidebar');
  a.cam('export');

  expect(a.git('status', '--porcelain')).toBe('');
  expect(a.json('list')).toMatchObject([{ code: 'w1-1', prompts: 2, messages: 4 }]);
  expect(Object.keys(a.files()).filter((name) => name.startsWith('markdown/'))).toHaveLength(1);
  expect(a.cursor.bubblesOf(talk.id).slice(0, own.length)).toEqual(own);
  expect(a.cursor.bubblesOf(talk.id).map(({ text }) => text)).toEqual([
    'one',
    'Answer to: one',
    'two',
    '',
    'Read it',
  ]);
  expect(readFileSync(a.cursor.transcriptPath(talk), 'utf8')).toContain(
    JSON.stringify(join(a.project, 'b.ts')),
  );
});

test('a chat makes the same round trip with a Windows path on one side', () => {
  const [a, b] = twoDesks();
  const root = 'D:\\work\\My App';
  a.configure({ project: { root }, export: { output_dir: a.archive } });
  const talk = chat('', [
    { user: `See d:\\work\\My App\\src\\a.ts and file:///d%3A/work/My%20App/b.ts` },
    { read: `${root}\\my src\\a.ts` },
  ]);
  const path = a.cursor.saveTranscript(talk, root);
  a.exportAndCommit();
  expect(a.everything()).not.toMatch(/work[\\/]+My/);

  b.pull(a);
  b.cam('import');
  expect(readFileSync(b.cursor.transcriptPath(talk), 'utf8')).toContain(
    JSON.stringify(join(b.project, 'my src', 'a.ts')),
  );
  expect(b.json('export').files).toEqual([]);
  appendFileSync(
    b.cursor.transcriptPath(talk),
    transcript({ messages: [{ user: 'two' }, { read: join(b.project, 'src', 'b.ts') }] }),
  );
  b.exportAndCommit();

  a.pull(b);
  a.cam('import');
  expect(readFileSync(path, 'utf8')).toMatch(/"path":"[dD]:\\\\work\\\\My App\\\\src\\\\b.ts"/);
  expect(readFileSync(path, 'utf8').startsWith(transcript(talk))).toBe(true);
  expect(a.json('export').files).toEqual([]);
  expect(a.json('list')).toMatchObject([{ code: 'w1-1', prompts: 2 }]);
});

test('a chat with a chunked order list is extended inline, and a diverged one is never replaced', () => {
  const [long, other] = [chat('Long', turns('one', 'two')), chat('Other', turns('one', 'two'))];
  const { b } = arrive(({ cursor }) => void [cursor.save(long), cursor.save(other)]);
  const start = { ...long, messages: turns('one') };
  b.cursor.save(start, { record: { fullConversationHeadersOnly: [], headerLog: { chunkCount: 1 } } });
  b.cursor.put(
    `composerConvHeaders:${long.id}:000000`,
    b.cursor.bubbles(start).map(({ bubbleId, type }) => ({ bubbleId, type })),
  );
  b.cursor.save({ ...other, messages: turns('one', 'mine') });
  const before = b.cursor.dump();
  b.cam('import', '--sidebar', '--overwrite');

  expect(b.cursor.bubblesOf(long.id)).toHaveLength(4);
  expect(b.cursor.dump().join()).not.toContain('composerConvHeaders');
  expect(b.cursor.bubblesOf(other.id).at(-1).text).toBe('Answer to: mine');
  b.cam('import', '--undo');
  expect(b.cursor.dump()).toEqual(before);
});

test('a chat with inline messages is left as it is in the database, and one --undo takes back the rest', () => {
  const talk = chat('Old', turns('one', 'two'));
  const { b } = arrive(({ cursor }) => void cursor.save(talk));
  b.cursor.save(
    { ...talk, messages: [] },
    { record: { conversation: b.cursor.bubbles({ ...talk, messages: turns('one') }) } },
  );
  const before = b.cursor.dump();
  expect([1, 2].map(() => b.json('import', '--sidebar').chats[0].action)).toEqual(['extended', 'unchanged']);
  expect(b.cursor.dump()).toEqual(before);
  b.cam('import', '--undo');
  expect(filesIn(b.cursor.transcriptsDir())).toEqual({});
});

test('a second clone on the same machine gets the transcripts, and leaves the first one its chats', () => {
  const { a } = arrive();
  const clone = new Desk({ home: a.home, name: 'clone', origin: a.project });
  clone.cursor.open();
  const before = a.cursor.dump();
  expect(clone.run(['import', '--sidebar'])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('under another folder'),
  });
  expect(a.cursor.dump()).toEqual(expect.arrayContaining(before));
  expect(clone.cam('import', '--sidebar')).toContain('Nothing to import');
  expect(clone.json('export').files).toEqual([]);
});

test("the model's memory keeps the newest turns that fit", () => {
  const talk = chat(
    'Huge',
    Array.from({ length: 60 }, (_, n) => turn(`prompt ${n}`, 'word '.repeat(2000))).flat(),
  );
  const { b } = arrive(({ cursor }) => void cursor.save(talk));
  b.cam('import', '--sidebar');
  const memory = memoryOf(b.cursor, talk.id);
  expect(JSON.stringify(memory).length).toBeLessThan(201_000);
  expect([memory[0], memory.at(-2)].map(({ content }) => content[0].text)).toEqual(
    [41, 59].map((n) => `<user_query>\nprompt ${n}\n</user_query>`),
  );
});

test.each([
  ['Cursor is running', ({ cursor }) => write(join(cursor.userDir, '../code.lock'), String(process.pid))],
  [
    'Open the folder in Cursor once',
    ({ cursor }) => renameSync(join(cursor.userDir, 'workspaceStorage'), join(scratch(), 'moved')),
  ],
  ['too old', ({ cursor }) => cursor.sql('DROP TABLE composerHeaders')],
  [
    'schema that CAM does not know',
    ({ cursor }) => cursor.sql('ALTER TABLE composerHeaders DROP COLUMN recency'),
  ],
  ['is not valid JSON', ({ cursor }) => cursor.put('glass.localAgentProjects.v1', '[{"id', 'ItemTable')],
  ['is not valid JSON', ({ cursor }) => cursor.put('composer.composerHeaders', '{"allCo', 'ItemTable')],
])('--sidebar stops before any write: %s', (message, prepare) => {
  const { b } = arrive();
  prepare(b);
  const before = stampsIn(b.home);
  expect(b.run(['import', '--sidebar'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
  expect(stampsIn(b.home)).toEqual(before);
});

test('the editor is told from its helpers', () => {
  const editors = [
    'cursor',
    'Cursor.exe',
    'Cursor-3.2-x86_64.AppImage',
    '/Applications/Cursor.app/Contents/MacOS/Cursor',
  ];
  const others = [
    'cursor-agent',
    'cursor-server',
    '/System/CursorUIViewService',
    '/Applications/Cursor.app/Contents/Frameworks/Cursor Helper.app/Contents/MacOS/Cursor Helper',
  ];
  expect([...editors, ...others].filter(isCursorProgram)).toEqual(editors);
});

test.each(['SIGKILL', 'ENOSPC'])(
  'an import that meets %s with its rows written but not committed leaves the database as it was',
  (action) => {
    const { b } = arrive();
    const before = b.cursor.dump();
    expect(
      runWithFault(b, ['import', '--sidebar'], {
        calls: ['writeFileSync'],
        path: 'agent-transcripts',
        nth: 2,
        action,
      }).status,
    ).not.toBe(0);
    expect(b.cursor.dump()).toEqual(before);
    expect(b.json('import', '--sidebar').chats.map(({ action }) => action)).toEqual([
      'added',
      'added',
      'added',
      'added',
    ]);
  },
);

test.each([
  [
    'an id with ..',
    (desk, { id }) => desk.write('registry.yaml', desk.read('registry.yaml').replaceAll(id, '../../escaped')),
  ],
  [
    'a parent with ..',
    (desk) =>
      desk.write(
        'registry.yaml',
        desk.read('registry.yaml').replace('code: w1-1,', 'code: w1-1, parent: "..",'),
      ),
  ],
  [
    'an absolute path',
    (desk) =>
      desk.write(
        'registry.yaml',
        desk.read('registry.yaml').replace('code: w1-1,', 'code: w1-1, file: /tmp/escaped.md,'),
      ),
  ],
  ...['raw/ID.jsonl', 'raw', 'state'].map((name) => [
    `a symlink at ${name}`,
    (desk, { id }) => {
      const [path, outside] = [join(desk.archive, name.replace('ID', id)), join(scratch(), 'outside')];
      renameSync(path, outside);
      symlinkSync(outside, path);
    },
  ]),
])('an archive with %s is refused', (_, plant) => {
  const talk = chat('Planted');
  const { b } = arrive(({ cursor }) => void cursor.save(talk));
  plant(b, talk);
  const before = stampsIn(b.home);
  for (const args of [['import', '--sidebar'], ['show', 'w1-1'], ['doctor']])
    expect([1, 3]).toContain(b.run(args).status);
  expect(stampsIn(b.home)).toEqual(before);
});
