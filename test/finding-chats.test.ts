import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { nativeSpelling } from '../src/path-rules.js';
import { chat, transcript, turn, turns, uuid } from './support/chats.js';
import { hash, withDatabase, write } from './support/cursor.js';
import { Desk, idsOf, twoDesks } from './support/desk.js';

const UNBOUND = { header: false, record: { workspaceIdentifier: undefined } };

test('a chat is found in any one store, index or era', () => {
  const desk = new Desk();
  const { cursor } = desk;
  const workspace = cursor.open();
  const [table, list, old, selected, unlisted, inline, chunked, tab, flat, logged] = Array.from(
    { length: 10 },
    (_, n) => chat(`Era ${n}`),
  );
  cursor.save(table);
  for (const one of [list, old, selected]) cursor.save(one, UNBOUND);
  cursor.put(
    'composer.composerHeaders',
    { allComposers: [{ composerId: list.id, workspaceIdentifier: workspace }] },
    'ItemTable',
  );
  const allComposers = [
    { composerId: old.id },
    { composerId: inline.id, name: inline.title, conversation: cursor.bubbles(inline) },
  ];
  cursor.putInWorkspace(workspace, 'composer.composerData', {
    allComposers,
    selectedComposerIds: [selected.id, uuid('draft')],
  });
  cursor.save(unlisted, { header: false });
  cursor.save(chunked, { record: { fullConversationHeadersOnly: [], headerLog: { chunkCount: 2 } } });
  [...cursor.bubbles(chunked), { bubbleId: 'stale' }].forEach(({ bubbleId, type }, n) =>
    cursor.put(`composerConvHeaders:${chunked.id}:00000${n}`, [{ bubbleId, type }]),
  );
  const bubbles = [
    { type: 'user', delegate: { a: 'About Era 7' } },
    { type: 'ai', rawText: 'Answer to: About Era 7' },
  ];
  cursor.putInWorkspace(workspace, 'workbench.panel.aichat.view.aichat.chatdata', {
    tabs: [{ tabId: tab.id, bubbles }],
  });
  write(join(cursor.transcriptsDir(), `${flat.id}.jsonl`), transcript(flat));
  cursor.save(chat('A draft', []));
  cursor.put(`composerData:${uuid('deleted')}`, null);
  cursor.keepOpen(() => {
    cursor.save(logged);
    desk.cam('export');
  });

  const all = [table, list, old, selected, unlisted, inline, chunked, tab, flat, logged];
  expect(desk.ids()).toEqual(idsOf(...all));
  for (const one of all)
    expect(desk.markdown(one)).toMatch(
      new RegExp(`## 1. About ${one.title}.*\n\nAnswer to: About ${one.title}\n$`),
    );
  expect(desk.json('status').chats.find(({ id }) => id === table.id).source).toBe(
    `cursor-db:${table.id}@${cursor.databasePath}`,
  );
});

test('a chat of the command-line agent is read in the order of its root blob, with what compaction archived', () => {
  const desk = new Desk();
  const id = uuid('cli');
  const folder = join(desk.home, '.cursor/chats', hash('md5', desk.project), id);
  withDatabase(
    join(folder, 'store.db'),
    'CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB); CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)',
    (store) => {
      const blob = (bytes) => (
        store.prepare('INSERT INTO blobs VALUES (?, ?)').run(hash('sha256', bytes), bytes),
        Buffer.from(hash('sha256', bytes), 'hex')
      );
      const field = (number, bytes) => Buffer.concat([Buffer.from([number * 8 + 2, 32]), blob(bytes)]);
      const message = (role, content) => field(1, Buffer.from(JSON.stringify({ role, content })));
      message('user', 'A superseded message');
      const root = Buffer.concat([
        message('system', 'System prompt'),
        message('user', '<user_info>linux</user_info>'),
        message('user', [{ type: 'text', text: '<user_query>\nRun the tests\n</user_query>' }]),
        message('assistant', [
          { type: 'reasoning', text: 'Easy' },
          { type: 'tool-call', toolCallId: 'a', toolName: 'Shell', args: { command: 'npm test' } },
          { type: 'tool-call', toolCallId: 'b', toolName: 'Read', args: { path: 'a.ts' } },
        ]),
        message('tool', [
          { type: 'tool-result', toolCallId: 'a', result: 'Exit code: 1\n2 failed' },
          { type: 'tool-result', toolCallId: 'b', result: 'private file text' },
        ]),
        field(
          13,
          Buffer.concat([
            message('user', '<user_query>\nBefore compaction\n</user_query>'),
            message('assistant', 'Noted'),
          ]),
        ),
      ]);
      const meta = {
        name: 'From the terminal',
        latestRootBlobId: blob(root).toString('hex'),
        blobEncryptionKey: 'key-of-this-chat',
      };
      store
        .prepare(`INSERT INTO meta VALUES ('0', ?)`)
        .run(Buffer.from(JSON.stringify(meta)).toString('hex'));
    },
  );
  desk.cam('export');

  expect(desk.json('show', id)).toMatchObject({
    title: 'From the terminal',
    source: 'cli',
    events: [
      { text: 'Before compaction' },
      { text: 'Noted' },
      { text: 'Run the tests' },
      { type: 'thinking' },
      { tool: 'shell' },
      { status: 'failed', exitCode: 1 },
      { tool: 'read' },
      { output: '' },
    ],
  });
  expect(desk.everything()).not.toMatch(/superseded|System prompt|private file text|key-of-this-chat/);
});

test('one id is one chat: the database speaks, and the transcript adds what it lacks', () => {
  const desk = new Desk();
  const silent = desk.cursor.save(chat('Only turn_ended'));
  desk.cursor.saveTranscript({ ...silent, text: '{"type":"turn_ended","status":"success"}\n' });
  const lagging = desk.cursor.save(
    chat('Database lags', [{ user: 'one' }, { run: 'ls', output: 'from the database' }]),
  );
  desk.cursor.saveTranscript({
    ...lagging,
    messages: [...lagging.messages, { reply: 'Done' }, ...turn('two')],
  });
  desk.cam('export');

  expect(desk.markdown(silent)).toContain('Answer to: About Only turn_ended');
  expect(desk.read(`raw/${silent.id}.jsonl`)).toBe(
    transcript(silent).replaceAll('}\n', ',"rebuilt":true}\n'),
  );
  expect(
    desk.json('show', lagging.id).events.map((event) => event.text ?? event.output ?? event.subject),
  ).toEqual(['one', 'ls', 'from the database', 'Done', 'two', 'Answer to: two']);
});

test('an older file of the same chat adds its turns to the archive', () => {
  const desk = new Desk();
  const talk = chat('', turns('one', 'two'));
  write(
    join(desk.cursor.transcriptsDir(), `${talk.id}.txt`),
    'user:\n<user_query>\nzero\n</user_query>\n\nassistant:\nOnly in the text file\n',
  );
  desk.cursor.saveTranscript(talk);
  desk.cam('export');
  expect(desk.ids()).toEqual([talk.id]);
  expect(desk.markdown(talk)).toContain('Answer to: two');
  expect(desk.cam('show', 'w1-1', '--dropped')).toContain('Only in the text file');
  expect(desk.json('export', '--full').files).toEqual([]);
});

test('a folder with two workspace ids gives all its chats, each once', () => {
  const desk = new Desk();
  const [earlier, current] = [desk.cursor.open(desk.project, 'earlier'), desk.cursor.open()];
  const chats = [
    desk.cursor.save(chat('Old'), { workspace: earlier }),
    desk.cursor.save(chat('Both'), UNBOUND),
  ];
  for (const workspace of [earlier, current])
    desk.cursor.putInWorkspace(workspace, 'composer.composerData', {
      allComposers: [{ composerId: chats[1].id }],
    });
  desk.cam('export');
  expect(desk.ids()).toEqual(idsOf(...chats));
});

test('chats of a workspace file, a symlink, a worktree and a subfolder are found, but not of a nested repository', () => {
  const [desk] = twoDesks();
  const [link, worktree, subfolder, nested] = [
    join(desk.home, 'link'),
    join(desk.home, 'tree'),
    join(desk.project, 'api'),
    join(desk.project, 'vendor'),
  ];
  symlinkSync(desk.project, link, 'junction');
  desk.git('worktree', 'add', '-q', worktree);
  mkdirSync(subfolder);
  desk.git('init', '-q', nested);
  const file = write(
    join(desk.home, 'app.code-workspace'),
    '{ // mine\n "folders": [{ "path": "work/my-app" },], }',
  );
  const savedIn = (location) => {
    const [stored, written] = [
      chat('Stored', [{ user: 'Look' }, { read: join(location === file ? desk.project : location, 'a.ts') }]),
      chat(''),
    ];
    desk.cursor.save(stored, { workspace: desk.cursor.open(location) });
    desk.cursor.saveTranscript(written, location);
    return [stored, written];
  };
  const ours = [file, link, worktree, subfolder].flatMap(savedIn);
  savedIn(nested);
  desk.cam('export');

  expect(desk.ids()).toEqual(idsOf(...ours));
  expect([0, 2, 4, 6].map((index) => desk.json('show', ours[index].id).events[1].subject)).toEqual([
    'a.ts',
    'a.ts',
    'a.ts',
    'api/a.ts',
  ]);
});

test('a workspace shared with other projects is reported, and exported once project.also names it', () => {
  const desk = new Desk();
  const file = write(
    join(desk.home, 'all.code-workspace'),
    JSON.stringify({ folders: [{ path: 'work/my-app' }, { path: 'work/other' }] }),
  );
  const [own, shared] = [
    desk.cursor.save(chat('Own')),
    desk.cursor.save(chat('Shared'), { workspace: desk.cursor.open(file) }),
  ];
  expect(desk.run(['export']).stderr).toContain(`${nativeSpelling(file)} holds other projects too`);
  expect(desk.ids()).toEqual([own.id]);
  desk.configure({ project: { also: [file] } });
  desk.cam('export');
  expect(desk.ids()).toEqual(idsOf(own, shared));
});

test("my-app-api beside my-app stays out, and a home folder's repository owns no subfolder", () => {
  const desk = new Desk();
  const [ours, inSubfolder] = [chat(''), chat('')];
  for (const name of ['my-app-api', 'my-app/web']) mkdirSync(join(desk.home, 'work', name));
  desk.cursor.saveTranscript(ours);
  desk.cursor.saveTranscript(inSubfolder, join(desk.project, 'web'));
  desk.cursor.saveTranscript(chat(''), `${desk.project}-api`);
  desk.cursor.save(chat('Theirs'), { workspace: desk.cursor.open(`${desk.project}-api`) });
  desk.cam('export');
  expect(desk.ids()).toEqual(idsOf(ours, inSubfolder));

  desk.git('init', '-q', desk.home);
  const dotfiles = desk.cursor.save(chat('Dotfiles'), { workspace: desk.cursor.open(desk.home) });
  expect(desk.json('export', '--project', desk.home).chats.map(({ id }) => id)).toEqual([dotfiles.id]);
});

test('of two folders with one slug, only what is tied to this one is exported', () => {
  const desk = new Desk({ name: 'shop' });
  const twin = join(desk.home, 'work/Проекты/shop');
  const reading = (folder) => chat('', [{ user: 'Look' }, { read: join(folder, 'a.ts') }]);
  const [byPath, byDatabase, unplaced] = [reading(desk.project), desk.cursor.save(chat('Ours')), chat('')];
  const theirs = [reading(twin), desk.cursor.save(chat('Theirs'), { workspace: desk.cursor.open(twin) })];
  for (const one of [byPath, byDatabase, unplaced, ...theirs]) desk.cursor.saveTranscript(one);

  expect(desk.run(['export']).stderr).toContain(`cam export --context ${unplaced.id}`);
  expect(desk.ids()).toEqual(idsOf(byPath, byDatabase));
  desk.cam('export', '--context', unplaced.id);
  expect(desk.run(['export']).stderr).toBe('');
  expect(desk.ids()).toEqual(idsOf(byPath, byDatabase, unplaced));

  rmSync(desk.cursor.userDir, { recursive: true });
  rmSync(desk.archive, { recursive: true });
  desk.cam('export');
  expect(desk.ids()).toEqual([byPath.id]);
});

test('both cases of a drive letter are found, and a remote URI counts only when project.also names it', () => {
  const desk = new Desk();
  const remote = `vscode-remote://ssh-remote%2Bbox/${desk.project.replaceAll('\\', '/').replace(/^\//, '')}`;
  const [lower, upper, overSsh] = [
    chat(''),
    chat(''),
    desk.cursor.save(chat('Remote'), { workspace: desk.cursor.open(remote) }),
  ];
  desk.cursor.saveTranscript(lower, 'c:\\work\\app');
  write(
    join(desk.home, '.cursor/projects/C-work-app/agent-transcripts', `${upper.id}.jsonl`),
    transcript(upper),
  );
  desk.configure({ project: { also: ['C:\\work\\app'] } });
  desk.cam('export');
  expect(desk.ids()).toEqual(idsOf(lower, upper));

  desk.configure({ project: { also: [remote.replace('%2B', '+')] } });
  desk.cam('export');
  expect(desk.ids()).toEqual(idsOf(lower, upper, overSsh));
});

test('a subagent whose parent is gone is exported', () => {
  const desk = new Desk();
  const [stored, written] = [
    desk.cursor.save(chat('Orphan', undefined, { parent: uuid('gone') })),
    chat('', turn('Alone'), { parent: uuid('gone') }),
  ];
  desk.cursor.saveTranscript(written);
  desk.cam('export');
  for (const { id } of [stored, written])
    expect(desk.read('INDEX.md')).toContain(`(markdown/subagents/${id}.md)`);
  desk.cam('doctor');
});

test('with no chats, export says where it looked and creates no archive', () => {
  const desk = new Desk();
  for (const prepare of [
    () => undefined,
    () => desk.cursor.save(chat('Other'), { workspace: desk.cursor.open(desk.home) }),
  ]) {
    prepare();
    const { status, stderr } = desk.run(['export']);
    expect(status).toBe(1);
    for (const text of [desk.cursor.databasePath, desk.cursor.transcriptsDir(), '--cursor-user-data-dir'])
      expect(stderr).toContain(text);
    expect(existsSync(join(desk.project, 'docs'))).toBe(false);
  }
});

test('a schema or a store that CAM does not know is named', () => {
  const desk = new Desk();
  const talk = desk.cursor.save(chat('Moved on'));
  write(
    join(
      desk.cursor.userDir,
      'globalStorage/anysphere.cursor-agent-host/sessions',
      talk.id,
      'session.sqlite',
    ),
    '',
  );
  expect(desk.run(['export']).stderr).toContain('agent-host store that CAM cannot read');

  rmSync(desk.archive, { recursive: true });
  desk.cursor.sql('ALTER TABLE cursorDiskKV RENAME TO chatsV2');
  const { status, stderr } = desk.run(['export']);
  expect(status).toBe(1);
  expect(stderr).toMatch(/schema that CAM does not know.*chatsV2/);
  expect(stderr).not.toContain('Found no');
});
