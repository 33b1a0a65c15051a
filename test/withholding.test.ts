import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { listPrintedFiles } from '../src/chat-commands.js';
import { chat, turn, turns } from './support/chats.js';
import { CodeDesk, LOGIN } from './support/code.js';
import { write } from './support/cursor.js';
import { Desk, twoDesks } from './support/desk.js';

const edit = (path, text) => ({ edit: path, before: 'old line\n', after: `${text}\nsecond line\n` });
const work = (...steps) => chat('Work', [{ user: 'Go on' }, ...steps, { reply: 'Done.' }]);
const mcp = (server, text) => ({
  tool: 'CallMcpTool',
  input: { server, toolName: 'search', arguments: { query: 'the question' } },
  result: { result: JSON.stringify({ content: [{ type: 'text', text }] }) },
});

test.each(['save', 'saveTranscript'])(
  'edits of files with other readers keep only their path and size (%s)',
  (save) => {
    const desk = new CodeDesk();
    desk.put('.gitignore', 'notes/\nkept.log\n');
    desk.put('.cursorignore', 'drafts/\n');
    desk.put('kept.log', 'tracked\n');
    desk.git('add', '-f', 'kept.log');
    desk.commit();
    desk.git('init', '-q', 'vendor/client');
    desk.git('worktree', 'add', '-q', '../second');
    const inProject = (name) => join(desk.project, name);
    const withheld = {
      sibling: inProject('../client/a.ts'),
      prefixed: `${desk.project}-other/a.ts`,
      tilde: '~/.ssh/config',
      climbing: 'src/../../client/b.ts',
      nested: inProject('vendor/client/c.ts'),
      gitignored: inProject('notes/salary.md'),
      cursorignored: inProject('drafts/letter.md'),
    };
    const kept = {
      ordinary: inProject('src/a.ts'),
      relative: 'src/b.ts',
      forced: inProject('kept.log'),
      worktree: inProject('../second/src/c.ts'),
      planned: join(desk.home, '.cursor/plans/a.plan.md'),
    };
    const talk = work(
      ...Object.entries({ ...withheld, ...kept }).map(([name, path]) => edit(path, `text-${name}`)),
    );
    desk.cursor[save](talk);
    desk.cam('export');

    expect([...new Set(desk.everything().match(/(?<=text-)[a-z]+/g))].sort()).toEqual(
      Object.keys(kept).sort(),
    );
    expect(desk.markdown(talk)).toMatch(/notes\/salary\.md[^]*\[withheld:ignored\\?\] \+2 -1/);
    expect(desk.json('export', '--full').files).toEqual([]);
  },
);

test.each([
  ['cat notes.txt', ['notes.txt']],
  ['cd ../client && head -n 20 a.ts | sort', ['../client/a.ts']],
  ['sudo grep -A 3 Host ~/.ssh/config', ['~/.ssh/config']],
  ['bash -c "cat /etc/hosts"', ['/etc/hosts']],
  ['source vars.sh; printenv', ['vars.sh']],
  ['grep -q X notes.txt && npm test', []],
  ['cat notes.txt | wc -l', []],
  ['cat notes.txt > copy.txt', []],
  ['source vars.sh && npm test', []],
  ["sed -i 's/a/b/' notes.txt", []],
])('%s prints %j', (command, files) => {
  expect(listPrintedFiles(command)).toEqual(files);
});

test('output is withheld if it is a withheld file, an MCP answer or from CAM, but for the exceptions', () => {
  const desk = new CodeDesk();
  desk.configure({ export: { include: { paths: ['../library', 'notes/*.txt'], servers: ['docs'] } } });
  desk.put('.gitignore', 'notes/\n');
  desk.cursor.save(
    work(
      { run: 'cat notes/a.md', output: 'gone-printed' },
      { run: 'npx cam show w1-2', output: 'gone-shown' },
      mcp('user-mail', 'gone-mail'),
      mcp('cam', 'gone-served'),
      { run: 'grep -q X notes/a.md && npm test', output: 'kept-tests' },
      { run: 'cat notes/b.txt', output: 'kept-pattern' },
      edit(join(desk.project, '../library/a.ts'), 'kept-folder'),
      mcp('user-docs', 'kept-docs'),
    ),
  );
  desk.cam('export');
  const found = new Set(desk.everything().match(/(?:gone|kept)-[a-z]+/g));
  expect([...found].sort()).toEqual(['kept-docs', 'kept-folder', 'kept-pattern', 'kept-tests']);
  expect(desk.everything()).toContain('the question');
});

test('archived text is withheld only after export --full has listed it and got a yes', () => {
  const desk = new CodeDesk();
  const talk = desk.cursor.save(work(edit(join(desk.project, 'notes/a.md'), 'the salaries')));
  desk.exportAndCommit();
  desk.put('.gitignore', 'notes/\n');
  desk.cursor.carryOn(talk.id, [{ user: 'More' }, edit(join(desk.project, 'notes/a.md'), 'the bonuses')]);
  desk.cam('export');
  expect(desk.everything()).not.toContain('the bonuses');

  const { stdout, stderr } = desk.run(['export', '--full']);
  expect(stdout + stderr).toMatch(/withhold +w1-1 +notes\/a\.md/);
  expect(desk.everything()).toContain('the salaries');
  expect(desk.run(['export', '--full', '--yes']).stderr).toContain('git history still has');
  expect(desk.everything()).not.toContain('the salaries');
  desk.cam('export', '--full');
  expect(desk.everything()).not.toContain('the salaries');
});

test('two machines that ignore different files hold one and the same chat', () => {
  const [a, b] = twoDesks();
  write(join(a.project, '.git/info/exclude'), 'notes/\n');
  const talk = work(edit('notes/a.md', 'the salaries'));
  a.cursor.save(talk);
  a.exportAndCommit();
  b.pull(a);
  b.cursor.save({ ...talk, messages: [...talk.messages, ...turn('And then')] });
  b.cam('export');
  expect(b.ids()).toEqual([talk.id]);
  expect(b.markdown(talk)).toContain('And then');
  expect(b.everything()).not.toContain('the salaries');
});

test('a withheld edit takes no line from the chat that wrote it', () => {
  const desk = new CodeDesk();
  const first = desk.edit('Login', 'src/login.ts', LOGIN);
  desk.cam('export');
  desk.put('.gitignore', 'src/\n');
  desk.edit('Safari', 'src/login.ts', LOGIN.replace('strict', 'lax'));
  desk.cam('export');
  desk.put('.gitignore', '');
  desk.commit();
  expect(desk.everything()).toContain('[withheld:ignored]');
  expect(desk.cam('blame', 'src/login.ts:2')).toContain(desk.entry(first).code);
});

test.each([
  ['goes', [], false, false],
  ['stays once it is committed', [], true, true],
  ['stays if it edited a file', [edit('a.ts', 'changed')], false, true],
])('a last turn that was edited away %s', (_, steps, isCommitted, stays) => {
  const desk = new Desk();
  const talk = desk.cursor.save(chat('Talk', [...turn('one'), ...turn('a rude remark'), ...steps]));
  desk.cursor.saveTranscript(talk);
  desk.cam('export');
  if (isCommitted) desk.commit();
  desk.cursor.carryOn(talk.id, turns('a polite one'), 2);
  for (const flags of [[], ['--full']]) {
    desk.cam('export', ...flags);
    expect(desk.everything().includes('rude remark')).toBe(stays);
  }
  expect(desk.markdown(talk)).toContain('a polite one');
});
