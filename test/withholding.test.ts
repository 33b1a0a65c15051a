import { readdirSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readCommand } from '../src/chat-shell.js';
import { convertTextTranscript } from '../src/cursor-transcript-text.js';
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
  ['cat notes.txt 2>/dev/null', ['notes.txt']],
  ['git -C ../client diff', ['../client']],
  ['cd ../client && git log -p', ['../client']],
  ['cd ../client && rg x', ['../client']],
  ['cd /tmp && ls; cd - && cat a.ts', ['a.ts']],
  ['(cd /tmp && ls); cat a.ts', ['a.ts']],
  ['cd ../client && npm test | grep x', []],
  ['cat notes.txt | wc -l', []],
  ['cat notes.txt > copy.txt', []],
  ['source vars.sh && npm test', []],
  ["sed -i 's/a/b/' notes.txt", []],
])('%s prints %j', (command, files) => {
  expect(readCommand(command).printed).toEqual(files);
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

/** Exports, and gives the `gone-…` words that were archived and the `kept-…` words that were not. */
function findMisjudged(desk, ...inputs) {
  desk.cam('export');
  const archived = desk.everything();
  const words = JSON.stringify(inputs).match(/(?:gone|kept)-[a-z]+/g);
  return words.filter((word) => archived.includes(word) === word.startsWith('gone'));
}

const run = (command, output = '') => ({ run: command, output });
const tool = (name, input, result) => ({ tool: name, input, result });
const hitsIn = (folder, content) => ({
  success: {
    workspaceResults: {
      [folder]: { content: { matches: [{ file: 'a.ts', matches: [{ lineNumber: 1, content }] }] } },
    },
  },
});

test.each([
  [
    'what a command writes',
    () => [
      run("cd ../client && cat > a.py <<'EOF'\ngone-moved\nEOF"),
      run('cat <<EOF | sudo tee /etc/a.cpp\ncout << "gone-shifted";\nEOF'),
      run("ssh box 'cat > /etc/motd <<EOF\ngone-quoted\nEOF'"),
      run("echo 'gone-echoed' >> ~/.ssh/config && echo kept-said"),
      run("python3 - > notes/out <<'EOF'\nkept-script\nEOF"),
      run("cat > a.ts <<'EOF'\nkept-source\nEOF"),
    ],
  ],
  [
    'what CAM prints',
    () => [
      run('timeout 10 cam show 3', 'gone-timed'),
      run('bash -c "cam list"', 'gone-nested'),
      run('cam export >/dev/null && npm test', 'kept-tests'),
    ],
  ],
  [
    'the hits of searches',
    (desk) => [
      run('grep -rnC1 x .', './notes/a.md-1-gone-before\n./notes/a.md:2:gone-hit\n./a.ts:1:kept-hit'),
      run('cd notes/.. && grep -r x .', './notes/my file.md:gone-unnumbered'),
      run('rg --heading -n x', 'notes/a.md\n1:gone-headed\n--\n7-gone-further\n\na.ts\n1:kept-headed'),
      tool('Grep', { pattern: 'x' }, hitsIn(join(desk.home, 'other'), 'gone-workspace')),
      tool(
        'grep_search',
        { query: 'x' },
        {
          internal: {
            results: [{ resource: 'notes/a.md', results: [{ match: { previewText: 'gone-previewed' } }] }],
          },
        },
      ),
      tool('Grep', { pattern: 'x' }, hitsIn(desk.project, 'kept-workspace')),
    ],
  ],
  [
    'the answers of servers',
    (desk) => [
      tool('user-mail-search', {}, { result: 'gone-bare' }),
      tool('SearchConversations', { query: 'x' }, { result: 'gone-chats' }),
      tool('mcp-docs-internal-search', {}, { result: 'gone-longer' }),
      tool('mcp-db-query', { server: 'docs' }, { result: 'gone-argument' }),
      tool('mcp-docs-search', { namespace: 'react', path: '/guide/intro' }, { result: 'kept-route' }),
      tool('mcp-docs-read_file', { path: '/etc/hosts' }, { result: 'gone-file' }),
      tool('mcp-wiki-get-page', {}, { result: 'kept-starred' }),
      mcp(`project-0-${basename(desk.project)}-docs`, 'kept-scoped'),
    ],
  ],
  [
    'citations of files that have fences',
    () => [
      { reply: '```1:9:notes/a.md\nintro\n```sh\ngone-named\n```\n```\nkept-after' },
      { reply: '```1:4:notes/a.md\nintro\n```\ngone-bare\n```\n```\nkept-later' },
    ],
  ],
])('%s are judged by where the text is from', (_, makeSteps) => {
  const desk = new CodeDesk();
  desk.configure({ export: { include: { servers: ['docs', 'wiki*'] } } });
  desk.put('.gitignore', 'notes/\n');
  const steps = makeSteps(desk);
  desk.cursor.save(work(...steps));
  expect(findMisjudged(desk, steps)).toEqual([]);
  expect(desk.json('export', '--full', '--yes').files).toEqual([]);
});

test('in a text transcript, each result is judged by its own call', () => {
  const desk = new CodeDesk();
  desk.put('.gitignore', 'notes/\n');
  const text = [
    'user:\n<user_query>\nGo\n</user_query>\n\nassistant:',
    '[Tool call] CallMcpTool\n  server: mail\n[Tool call] Grep\n  pattern: x\n[Tool call] Shell\n  command: npm test\n',
    '[Tool result] CallMcpTool\ngone-mail\n\n[Tool result] Grep\nnotes/a.md\n  1:gone-hit\n\n[Tool result] Shell\nkept-tests\n',
  ].join('\n');
  const talk = work();
  desk.cursor.saveTranscript(talk);
  const file = readdirSync(desk.home, { recursive: true }).find((name) => name.endsWith(`${talk.id}.jsonl`));
  write(join(desk.home, file), convertTextTranscript(text).join(''));
  expect(findMisjudged(desk, text)).toEqual([]);
});

test('a file goes by the ignore rules of its own checkout, and a path that git refuses spoils no other', () => {
  const desk = new CodeDesk();
  desk.put('pkg/.gitignore', 'local.txt\n');
  desk.commit();
  desk.git('worktree', 'add', '-q', '../second');
  write(join(desk.project, '../second/.gitignore'), 'dump/\n');
  desk.git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},sub`);
  const removed = join(desk.home, '.cursor/worktrees', basename(desk.project), 'abc');
  const steps = [
    edit('sub/a.c', 'gone-submodule'),
    edit('pkg/local.txt', 'gone-after'),
    edit('dump/a.csv', 'kept-main'),
    edit('../second/dump/a.csv', 'gone-second'),
    edit(join(removed, 'a.ts'), 'kept-removed'),
    edit(join(removed, 'pkg/local.txt'), 'gone-removed'),
    edit(join(removed, '../../client/abc/a.ts'), 'gone-client'),
  ];
  desk.cursor.save(work(...steps));
  expect(findMisjudged(desk, steps)).toEqual([]);
});

test('brackets in the folders of an exception are no glob', () => {
  const desk = new CodeDesk();
  desk.configure({ export: { include: { paths: ['../Team (old)', '../linked/*.md'] } } });
  write(join(desk.project, '../Box (Team)/a.md'), '');
  symlinkSync(join(desk.project, '../Box (Team)'), join(desk.project, '../linked'), 'junction');
  const steps = [
    edit('../Team (old)/a', 'kept-folder'),
    edit('../linked/a.md', 'kept-glob'),
    edit('../linked/a.ts', 'gone-other'),
  ];
  desk.cursor.save(work(...steps));
  expect(findMisjudged(desk, steps)).toEqual([]);
});
