import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, turn, turns } from './support/chats.js';
import { hash } from './support/cursor.js';
import { decode, decodeCard, readSidebarState } from './support/cursor-messages.js';
import { Desk, twoDesks } from './support/desk.js';

function importToSidebar(save) {
  const [a, b] = twoDesks();
  const saved = save(a);
  a.exportAndCommit();
  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  return [b, saved];
}

test("a transcript's calls get Cursor's keys, edits their binary, and the memory its turns", () => {
  const [b, [written, stored]] = importToSidebar(({ cursor, project }) => {
    const path = join(project, 'a.ts');
    const edit = { edit: path, before: 'one\n', after: 'two\nthree\n' };
    const talk = chat('', [
      { user: 'Go' },
      {
        tool: 'Shell',
        input: { command: 'ls', description: 'List', working_directory: project, block_until_ms: 9 },
      },
      { tool: 'Read', input: { path, offset: '3', limit: 'all' } },
      { tool: 'Grep', input: { pattern: 'x', '-i': true, '-A': 2, head_limit: 5, output_mode: 'content' } },
      { tool: 'Glob', input: { glob_pattern: '*.ts', target_directory: project } },
      { tool: 'Write', input: { path, contents: 'one\n' } },
      edit,
      { reply: 'Done' },
      ...turn('Ещё', 'Да'),
    ]);
    cursor.saveTranscript(talk);
    return [talk, cursor.save(chat('Stored', [{ user: 'Go' }, edit, { ...edit, status: 'error' }]))];
  });
  const listCards = ({ id }) => b.cursor.bubblesOf(id).flatMap(({ toolFormerData }) => toolFormerData ?? []);
  const path = join(b.project, 'a.ts');

  expect(listCards(written).map((card) => decodeCard(card).params)).toEqual([
    { command: 'ls', cwd: b.project, commandDescription: 'List' },
    { targetFile: path, offset: 3 },
    { pattern: 'x', outputMode: 'content', caseInsensitive: true, headLimit: 5 },
    { globPattern: '*.ts', targetDirectory: b.project },
    { relativeWorkspacePath: path, contentsAfterEdit: 'one\n' },
    { relativeWorkspacePath: path },
  ]);
  const [done, failed] = listCards(stored);
  for (const { toolCallBinary } of [listCards(written).at(-1), done]) {
    expect(decode('ToolCall', Buffer.from(toolCallBinary, 'base64')).edit).toMatchObject({
      args: { path },
      result: {
        success: { path, added: 2, removed: 1, diff: expect.stringContaining('-one\n+two\n+three') },
      },
    });
  }
  expect(failed.toolCallBinary).toBeUndefined();
  expect(readSidebarState(b.cursor, written.id).turns).toEqual([
    ['Go', 'Done'],
    ['Ещё', 'Да'],
  ]);
  expect(b.cursor.get(`composerData:${written.id}`)).toMatchObject({
    newlyCreatedFiles: [],
    newlyCreatedFolders: [],
    subComposerIds: [],
    subagentComposerIds: [],
    todos: [],
    trackedGitRepos: [],
    usageData: {},
  });
  expect(b.json('export').files).toEqual([]);
});

test('--undo leaves a chat that was renamed or has a draft, and a step that a newer chat shares', () => {
  const [b, chats] = importToSidebar(({ cursor }) =>
    ['renamed', 'renamed in its header', 'typed in', 'drafted', 'opened'].map((name) =>
      cursor.save(chat(name, turns(name))),
    ),
  );
  const { cursor } = b;
  const [renamed, inHeader, typed, drafted, opened] = chats.map(({ id }) => id);
  const change = (id, fields) =>
    cursor.put(`composerData:${id}`, { ...cursor.get(`composerData:${id}`), ...fields });
  change(renamed, { name: 'Mine' });
  cursor.sql(
    `UPDATE composerHeaders SET value = json_set(value, '$.name', 'Mine') WHERE composerId = ?`,
    inHeader,
  );
  change(typed, { text: 'Not sent yet' });
  cursor.put(`composerDraft:${drafted}`, { text: 'Not sent yet' });
  change(opened, { richText: '{"root":{"children":[{"type":"paragraph","children":[]}]}}' });

  const field = (tag, bytes) => Buffer.concat([Buffer.from([tag, bytes.length]), bytes]);
  const idOf = (bytes) => Buffer.from(hash('sha256', bytes), 'hex');
  const step = field(0x0a, field(0x0a, Buffer.from('Answer to: opened')));
  const ownTurn = field(0x0a, field(0x12, idOf(step)));
  cursor.put(`agentKv:blob:${hash('sha256', ownTurn)}`, ownTurn);
  cursor.save(chat('Newer'), {
    record: { conversationState: `~${field(0x42, idOf(ownTurn)).toString('base64')}` },
  });

  const { undone, kept } = b.json('import', '--undo');
  expect([undone, kept.sort()]).toEqual([[opened], [renamed, inHeader, typed, drafted].sort()]);
  expect(readSidebarState(cursor, typed).turns).toEqual([['typed in', 'Answer to: typed in']]);
  expect(cursor.sql(`SELECT key FROM cursorDiskKV WHERE instr(value, 'opened')`)).toEqual([
    { key: `agentKv:blob:${hash('sha256', step)}` },
  ]);
});

(process.platform === 'linux' ? test : test.skip)(
  'from WSL, a database on a Windows drive is refused',
  () => {
    const desk = new Desk();
    desk.cursor.save(chat('Any'));
    desk.cam('export');
    const args = ['import', '--sidebar', '--cursor-user-data-dir', '/mnt/c/Users/nobody/Cursor/User'];
    const env = { WSL_DISTRO_NAME: 'Ubuntu' };
    expect(desk.run(args, { env })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('Windows side'),
    });
    expect(desk.run(args.slice(0, 2), { env }).status).toBe(0);
  },
);
