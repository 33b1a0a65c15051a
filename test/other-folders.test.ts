import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { expect, test } from '@jest/globals';
import { chat, uuid } from './support/chats.js';
import { hash, withDatabase, write } from './support/cursor.js';
import { Desk, idsOf } from './support/desk.js';

function started() {
  const desk = new Desk();
  desk.git('commit', '-q', '--allow-empty', '-m', 'Start');
  return { desk, own: desk.cursor.save(chat('Own')) };
}
const saveIn = ({ cursor }, folder, record) =>
  cursor.save(chat('Elsewhere'), { workspace: cursor.open(folder), record });

test("a worktree that Cursor has removed is this project's only on its chats' word", () => {
  const { desk, own } = started();
  const [ours, theirs, unsure] = ['a1', 'b2', 'c3'].map((name) =>
    join(desk.home, '.cursor/worktrees/my-app', name),
  );
  const kept = saveIn(desk, ours, { trackedGitRepos: [{ repoPath: desk.project }] });
  const written = chat('');
  desk.cursor.saveTranscript(written, ours);
  saveIn(desk, theirs, { trackedGitRepos: [{ repoPath: join(desk.home, 'client/my-app') }] });
  desk.cursor.saveTranscript(chat(''), unsure);

  const { stderr } = desk.run(['export']);
  expect(desk.ids()).toEqual(idsOf(own, kept, written));
  expect(stderr).toContain(`also: [${JSON.stringify(unsure)}]`);
  expect(stderr).not.toContain(theirs);
});

test('another repository at the path of a deleted worktree stays out', () => {
  const { desk, own } = started();
  const folder = join(desk.home, 'spare');
  desk.git('worktree', 'add', '-q', folder);
  rmSync(folder, { recursive: true });
  desk.git('init', '-q', folder);
  desk.cursor.saveTranscript(saveIn(desk, folder), folder);
  desk.cam('export');
  expect(desk.ids()).toEqual([own.id]);
});

test.each([
  ['a separate git folder', (desk) => desk.git('init', '-q', '--separate-git-dir', join(desk.home, 'apart'))],
  [
    "a submodule's git folder",
    (desk) => [
      desk.git('init', '-q', '--separate-git-dir', join(desk.home, 'modules')),
      desk.git('config', 'core.worktree', desk.project),
    ],
  ],
])("a worktree of a checkout with %s exports that checkout's chats", (_, setApart) => {
  const { desk, own } = started();
  setApart(desk);
  const cwd = join(desk.home, 'hotfix');
  desk.git('worktree', 'add', '-q', cwd);
  expect(JSON.parse(desk.run(['export', '--json'], { cwd }).stdout).chats).toMatchObject([{ id: own.id }]);
});

test("on an SSH host, the transcripts of the project's own workspace file are found", () => {
  const desk = new Desk();
  const files = [
    [desk.project, 'dev', '.'],
    [dirname(desk.project), 'team', 'my-app'],
    [dirname(desk.project), 'other', 'other'],
  ];
  const chats = files.map(([folder, name, path]) => {
    const talk = chat('');
    desk.cursor.saveTranscript(
      talk,
      write(join(folder, `${name}.code-workspace`), JSON.stringify({ folders: [{ path }] })),
    );
    return talk;
  });
  desk.cam('export');
  expect(desk.ids()).toEqual(idsOf(chats[0], chats[1]));
});

test("another project's odd path neither crashes the export nor joins it", () => {
  const { desk, own } = started();
  mkdirSync(`${desk.project}#2`);
  for (const suffix of ['#2', '?x', '%', '\ud800', '\0', `/../${'long'.repeat(200)}`.replace('/../', '-')]) {
    const path = desk.project.replaceAll('\\', '/').replace(/^(?!\/)/, '/') + suffix;
    for (const uri of [{ scheme: 'file', path }, { external: `file://${path}` }])
      desk.cursor.save(chat('Odd'), { workspace: { id: 'gone', uri } });
  }
  desk.cam('export');
  expect(desk.ids()).toEqual([own.id]);
});

test.each(['vscode-remote://ssh-remote%2Bbox/srv/my-app', 'old/my-app'])(
  'export and doctor name %s, with a line that works',
  (place) => {
    const { desk, own } = started();
    const talk = saveIn(desk, place.includes(':') ? place : join(desk.home, place));
    const [line] = /project: \{ also: .* \}/.exec(desk.run(['export']).stderr);
    expect(desk.cam('doctor')).toContain(line);
    write(join(desk.project, 'config/workstations/local.yml'), line);
    expect(desk.run(['export']).stderr).toBe('');
    expect(desk.ids()).toEqual(idsOf(own, talk));
  },
);

test("the command-line agent's failures, subagents and bare turns are read", () => {
  const desk = new Desk();
  const field = (number, bytes) =>
    new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(Buffer.from(bytes)).finish();
  const save = (id, makeRoot, meta) =>
    withDatabase(
      join(desk.home, '.config/Cursor/chats', hash('md5', desk.project), id, 'store.db'),
      'CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB); CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT);',
      (database) => {
        const put = (bytes) => {
          database.exec(
            `REPLACE INTO blobs VALUES ('${hash('sha256', bytes)}', x'${Buffer.from(bytes).toString('hex')}')`,
          );
          return Buffer.from(hash('sha256', bytes), 'hex');
        };
        const described = JSON.stringify({ latestRootBlobId: put(makeRoot(put)).toString('hex'), ...meta });
        database.exec(`INSERT INTO meta VALUES ('0', '${described}')`);
      },
    );
  const call = { toolCallId: '1', toolName: 'StrReplace' };
  const messages = [
    { role: 'user', content: '<user_query>\nChange it\n</user_query>' },
    {
      role: 'assistant',
      content: [{ type: 'tool-call', ...call, args: { path: 'a.ts', old_string: 'a', new_string: 'b' } }],
    },
    {
      role: 'tool',
      content: [{ type: 'tool-result', ...call, result: 'Not found' }],
      providerOptions: { cursor: { highLevelToolCallResult: { isError: true } } },
    },
  ];
  const [parent, child] = [uuid('parent'), uuid('child')];
  save(parent, (put) => Buffer.concat(messages.map((message) => field(1, put(JSON.stringify(message))))));
  const turn = (put) =>
    field(
      1,
      Buffer.concat([field(1, put(field(1, 'Which file?'))), field(2, put(field(1, field(1, 'That one.'))))]),
    );
  save(child, (put) => field(8, put(turn(put))), { subagentInfo: { parentAgentId: parent } });
  desk.cam('export');

  expect(desk.json('search', '--failed')).toMatchObject([{ id: parent }]);
  expect(desk.markdown({ id: parent })).not.toContain('Files changed');
  expect(desk.json('show', child)).toMatchObject({
    parent,
    events: [{ text: 'Which file?' }, { text: 'That one.' }],
  });
});
