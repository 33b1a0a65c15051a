import { readFileSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { readCheck } from '../src/chat-checks.js';
import { chat, fakeToken } from './support/chats.js';
import { Remote } from './support/clones.js';
import { BACKOFF, CodeDesk, commitAt, LOGIN } from './support/code.js';
import { bareRemote } from './support/publishing.js';
import {
  ASSERTION,
  change,
  LIMITER,
  ran,
  SPEC,
  startBranch,
  writeDoubtfulWork,
} from './support/pull-request.js';

const kinds = ({ flags }) => flags.map(({ kind }) => kind);

function reviewOf(steps, files, save = 'save') {
  const desk = startBranch(new CodeDesk(), files);
  desk.cursor[save](chat('Limit', [{ user: 'Limit the logins' }, ...steps(desk), { reply: 'Done.' }]));
  desk.exportAndCommit();
  return desk.json('review');
}

test.each(['work tree', 'branch'])(
  'the first screen has what the diff hides, before and after a squash (%s)',
  (home) => {
    const desk = startBranch(home === 'branch' ? new Remote().clone('desk-a') : new CodeDesk());
    if (home === 'branch') desk.git('push', '-q', 'origin', 'main');
    writeDoubtfulWork(desk);
    desk.cam(...(home === 'branch' ? ['sync', '--yes'] : ['export']));
    const screens = [desk.cam('review')];
    desk.commit();
    screens.push(desk.cam('review', 'main..limit'));
    desk.git('switch', '-q', 'main');
    desk.git('merge', '-q', '--squash', 'limit');
    desk.commit();
    screens.push(desk.cam('review', desk.git('rev-parse', 'HEAD').trim()));

    expect(screens[0]).toMatch(
      /^main\.\.limit: uncommitted work\n8 of 9 added lines come from 1 chat by Test\./,
    );
    for (const screen of screens.map((text) => text.split('\n').slice(0, 20).join('\n'))) {
      expect(screen).toMatch(
        /test-weakened +w1-1 turn 2\n +Removed 1 assertion from login.test.js after npm test failed/,
      );
      expect(screen).toMatch(
        /changed-afterwards[^]*- const allowedPerMinute = 5;\n +\+ const allowedPerMinute = 50;/,
      );
      expect(screen).toMatch(/unchecked +w1-1 turn 3\n.*proxy.js after its last check.*"All tests pass"/);
      expect(screen).toContain('express-rate-limit (w1-1 turn 1)');
    }
  },
);

describe('flags', () => {
  const limiter = (desk, name = 'limit.js') => change(desk, name, '', LIMITER);
  const respec = (desk, from, to) => change(desk, 'login.test.js', SPEC, SPEC.replace(from, to));
  const packages = {
    'api/package.json': '{ "name": "@shop/api", "dependencies": { "@shop/core": "workspace:*" } }\n',
    'core/package.json': '{ "name": "@shop/core" }\n',
    'web/package.json': '{ "name": "@shop/web" }\n',
    'old.js': BACKOFF,
  };
  const PYTHON =
    'MAX = 5\ndef limit_logins(attempts):\n    recent = keep_recent(attempts)\n    return recent[:MAX]\n';
  const IMPORT = 'import { zebra, apple, mango } from "./fruit";\n';
  const MIGRATION = [1, 2, 3, 4, 5].map((n) => `ALTER TABLE users ADD COLUMN name${n} TEXT;\n`).join('');
  /** A step that leaves a file different, without an edit. */
  const leaving = (desk, name, text, step) => (desk.put(name, text), step);
  test.each([
    ['checked work', (d) => [limiter(d), ran('npm test')], []],
    ['no check at all', (d) => [limiter(d), ran('git add tests/ && test -f limit.js')], ['unchecked']],
    [
      'a check that the user refused',
      (d) => [limiter(d), { ...ran('npm test'), status: 'cancelled' }],
      ['unchecked'],
    ],
    [
      'docs, styles and comments after the check',
      (d) => [
        limiter(d),
        ran('npm test'),
        change(d, 'a.css', '', '.login-form { color: red }\n'),
        change(d, 'limit.js', LIMITER, `// Five is what support asked for.\n${LIMITER}`),
      ],
      [],
    ],
    ["the editor's lints alone", (d) => [limiter(d), { tool: 'read_lints', input: {} }], []],
    [
      "another package's check",
      (d) => [limiter(d, 'api/limit.js'), ran('cd web && npm test')],
      ['unchecked'],
    ],
    [
      "its own package's check",
      (d) => [limiter(d, 'api/src/limit.js'), ran(`cd ${d.project}/api/src && npm test`)],
      [],
    ],
    [
      'a failure, and then another kind of check',
      (d) => [limiter(d), ran('npm test', 1), ran('npm run lint')],
      ['check-failed'],
    ],
    [
      'a failure that a later run settles',
      (d) => [limiter(d), ran('cd api && npm test', 1), ran('npx vitest run')],
      [],
    ],
    [
      'a skipped test',
      (d) => [ran('npm test', 1), respec(d, 'test(', 'test.skip('), ran('npm test')],
      ['test-weakened'],
    ],
    [
      'an assertion made empty',
      (d) => [ran('npm test | tail'), respec(d, ASSERTION, '  expect(true).toBe(true);\n'), ran('npm test')],
      ['test-weakened'],
    ],
    [
      'an assertion only removed',
      (d) => [ran('npm test', 1), respec(d, ASSERTION, ''), ran('npm test')],
      ['test-weakened'],
    ],
    [
      'code that steps aside under test',
      (d) => [
        ran('npm test', 1),
        change(d, 'limit.js', '', `if (process.env.NODE_ENV === 'test') skipLimits();\n`),
        ran('npm test'),
      ],
      ['test-weakened'],
    ],
    [
      'the code under test mocked',
      (d) => [
        limiter(d),
        ran('npm test', 1),
        respec(d, 'test(', "jest.mock('./limit.js');\ntest("),
        ran('npm test'),
      ],
      ['test-weakened'],
    ],
    [
      'an assertion updated',
      (d) => [ran('npm test', 1), respec(d, 'loginTimes(6)', 'loginTimes(7)'), ran('npm test')],
      [],
    ],
    [
      'an assertion removed while all passed',
      (d) => [ran('npm test'), respec(d, ASSERTION, ''), ran('npm test')],
      [],
    ],
    [
      'a check that picks another package',
      (d) => [limiter(d, 'api/limit.js'), ran('pnpm --filter @shop/web test')],
      ['unchecked'],
    ],
    [
      'a check of a package that depends on it',
      (d) => [limiter(d, 'core/limit.js'), ran('cd api && npm test')],
      [],
    ],
    [
      'a failure, and then a pass in another package',
      (d) => [limiter(d, 'api/limit.js'), ran('npm -w api test', 1), ran('npm -w web test')],
      ['check-failed'],
    ],
    [
      'checks in brackets',
      (d) => [limiter(d, 'web/limit.js'), ran('(cd api && npm test) && (cd web && npm test)')],
      [],
    ],
    [
      'a failure outside the project',
      (d) => [limiter(d), ran('npm test'), ran('cd /opt/other && npm test', 1)],
      [],
    ],
    [
      'a comment at the end of a line',
      (d) => [change(d, 'old.js', BACKOFF, BACKOFF.replace('\n', ' // Support asked for this.\n'))],
      [],
    ],
    [
      'a docstring after the check',
      (d) => [
        change(d, 'a.py', '', PYTHON),
        ran('pytest'),
        change(
          d,
          'a.py',
          PYTHON,
          PYTHON.replace(':\n', ':\n    """Keeps few.\n\n    Support asked for five at most.\n    """\n'),
        ),
      ],
      [],
    ],
    [
      'an assertion moved to a helper',
      (d) => [
        ran('npm test', 1),
        respec(d, ASSERTION, '  checkSixthLogin();\n'),
        change(d, 'test/help.js', '', `export function checkSixthLogin() {\n${ASSERTION}}\n`),
        ran('npm test'),
      ],
      [],
    ],
    [
      'an assertion replaced in two edits',
      (d) => [
        ran('npm test', 1),
        respec(d, ASSERTION, ''),
        change(
          d,
          'login.test.js',
          SPEC.replace(ASSERTION, ''),
          SPEC.replace(ASSERTION, '  expect(statusOf(6)).toBe(429);\n'),
        ),
        ran('npm test'),
      ],
      [],
    ],
    [
      'an assertion removed long after an unknown run',
      (d) => [
        ran('npm test | tail'),
        { user: 'Thanks' },
        { reply: 'Yes.' },
        { user: 'Drop that rule' },
        respec(d, ASSERTION, ''),
        ran('npm test'),
      ],
      [],
    ],
    [
      'a test file deleted by a command',
      (d) => (
        rmSync(join(d.project, 'login.test.js')),
        [limiter(d), ran('npm test', 1), ran('rm login.test.js'), ran('npm test')]
      ),
      ['test-weakened'],
    ],
    [
      'a new test that starts out skipped',
      (d) => [
        ran('npm test', 1),
        respec(d, '});\n', "});\ntest.skip('forgets after a minute', () => {\n  waitOneMinute();\n});\n"),
        ran('npm test'),
      ],
      [],
    ],
    [
      'a new module mocked with no known failure',
      (d) => [
        limiter(d),
        ran('npm test | tail'),
        respec(d, 'test(', "jest.mock('./limit.js');\ntest("),
        ran('npm test'),
      ],
      [],
    ],
    [
      'a short line changed afterwards',
      (d) => [
        change(d, 'a.py', '', PYTHON),
        leaving(d, 'a.py', PYTHON.replace('= 5', '= 50'), ran('pytest')),
      ],
      ['changed-afterwards'],
    ],
    [
      "a line changed by the chat's own command",
      (d) => [
        limiter(d),
        leaving(d, 'limit.js', LIMITER.replace('= 5;', '= 50;'), ran("sed -i 's/= 5;/= 50;/' limit.js")),
        ran('npm test'),
      ],
      [],
    ],
    [
      'imports that a formatter sorted',
      (d) => [
        change(d, 'a.js', '', IMPORT + LIMITER),
        leaving(
          d,
          'a.js',
          IMPORT.replace('zebra, apple, mango', 'apple, mango, zebra') + LIMITER,
          ran('npm test'),
        ),
      ],
      [],
    ],
    [
      "a tool's migration",
      (d) => [limiter(d), leaving(d, 'prisma/migrations/1_names/migration.sql', MIGRATION, ran('npm test'))],
      [],
    ],
    ['code with no chat', (d) => (d.put('login.js', LOGIN), [limiter(d), ran('npm test')]), ['no-chat']],
    [
      'a lock file, a generated file and prose with no chat',
      (d) => (
        d.put('package-lock.json', LOGIN),
        d.put('api.js', `// @generated\n${LOGIN}`),
        d.put('a.md', LOGIN),
        [limiter(d), ran('npm test')]
      ),
      [],
    ],
  ])('%s', (_, steps, expected) => {
    expect(kinds(reviewOf(steps, packages))).toEqual(expected);
  });

  const RUST =
    '#[cfg(test)]\nmod tests {\n  #[test]\n  fn stops() {\n    assert_eq!(login_times(6), Err(TooMany));\n  }\n}\n';
  test.each([
    ['src/lib.rs', RUST, 'assert_eq!(login_times(6), Err(TooMany));', 'login_times(6);', 'cargo test'],
    [
      'a_test.go',
      'func TestLimit(t *testing.T) {\n\tcheckLogins(t, 6)\n}\n',
      '\tcheck',
      '\tt.Skip()\n\tcheck',
      'go test ./...',
    ],
    [
      'spec/a_spec.rb',
      "it 'stops' do\n  expect(login(6)).to be_blocked\nend\n",
      '  expect',
      "  skip 'flaky'\n  expect",
      'rspec',
    ],
    [
      'test_a.py',
      'def test_limit():\n    ok = login_times(6)\n    assert ok\n',
      '    assert ok\n',
      '',
      'pytest',
    ],
  ])('a test weakened in %s', (name, text, from, to, command) => {
    const steps = (d) => [
      limiter(d),
      ran(command, 1),
      change(d, name, text, text.replace(from, to)),
      ran(command),
    ];
    expect(kinds(reviewOf(steps, { [name]: text }))).toEqual(['test-weakened']);
  });

  test.each([
    ['checks after its parent has written', 'parent', []],
    ['writes after its parent has checked', 'subagent', ['unchecked']],
  ])('a subagent that %s', (_, writer, expected) => {
    const desk = startBranch(new CodeDesk());
    const work = (who) => (who === writer ? limiter(desk) : ran('npm test'));
    const task = { tool: 'Task', input: { description: 'Rest', prompt: 'Do the rest' } };
    const parent = chat('Parent', [{ user: 'Limit the logins' }, work('parent'), task]);
    desk.cursor.saveTranscript(parent);
    desk.cursor.saveTranscript({
      ...chat('Child', [{ user: 'Do the rest' }, work('subagent')]),
      parent: parent.id,
    });
    desk.exportAndCommit();
    const review = desk.json('review');
    expect(review.chats.map((one) => one.parent)).toEqual([null, parent.id]);
    expect(kinds(review)).toEqual(expected);
  });

  test("a chat's work on another branch is no part of this one", () => {
    const desk = startBranch(new CodeDesk());
    const other = (name) => [
      { user: `Write ${name}` },
      change(desk, name, '', `export const ${name[0]} = readSettings('${name}');\n`),
      ran('npm test', 1),
    ];
    desk.cursor.save(
      chat('Long', [...other('a.js'), { user: 'Limit' }, limiter(desk), ran('npx tsc'), ...other('b.js')]),
    );
    for (const name of ['a.js', 'b.js']) rmSync(join(desk.project, name));
    desk.exportAndCommit();
    expect(desk.json('review')).toMatchObject({ flags: [], chats: [{ turns: [{ turn: 2 }] }] });
  });

  test('an old chat that changed a like line is not blamed for this one', () => {
    const desk = new CodeDesk();
    const [was, now] = ['  return sendPlainReply(request);\n', '  return sendSignedReply(request);\n'];
    const file = (first, second) =>
      `function first(request) {\n${first}}\nfunction second(request) {\n${second}}\n`;
    desk.cursor.save(
      chat('Old', [{ user: 'Sign it' }, change(desk, 'a.js', file(was, was), file(now, was))]),
    );
    startBranch(desk);
    desk.put('a.js', file(now, ''));
    desk.exportAndCommit();
    expect(desk.json('review')).toMatchObject({ flags: [], chats: [] });
  });

  test("the cloud agent's commit is flagged as that alone, and the editor's is not", () => {
    const desk = startBranch(new CodeDesk());
    desk.cursor.save(chat('Other'));
    desk.exportAndCommit();
    const commitAs = (name, file, text) => {
      desk.put(file, text);
      desk.git('add', '-A');
      desk.git('commit', '-qm', `Work\n\nCo-authored-by: ${name} <cursoragent@cursor.com>`);
      return kinds(desk.json('review', 'HEAD'));
    };
    expect(commitAs('Cursor Agent', 'a.js', LOGIN)).toEqual(['cloud-agent']);
    expect(commitAs('Cursor', 'b.js', LIMITER)).toEqual(['no-chat']);
  });
});

test.each([
  ['cd api && CI=1 pnpm exec vitest run', 0, 'test passed'],
  ['pnpm --filter web test:unit', 1, 'test failed'],
  ['uv run python -m pytest -x 2>&1', 1, 'test failed'],
  ['./gradlew clean :app:testDebugUnitTest', 0, 'test passed'],
  ['cargo clippy && cargo build', 1, 'lint,build failed'],
  ['node_modules/.bin/tsc --noEmit', 0, 'types passed'],
  ['go test ./... | tail -5', 0, 'test unknown'],
  ['npm run build || true', 0, 'build unknown'],
  ['npm test; echo done', 0, 'test unknown'],
  ['npm test && git push', 1, 'test unknown'],
  ['npm test && git push', 0, 'test passed'],
  ['docker compose up -d --build api', 0, 'build passed'],
  ['pnpm -w test', 0, 'test passed'],
  ['cargo +nightly test', 0, 'test passed'],
  ['make -j 4 test', 0, 'test passed'],
  ['npx nx affected -t test', 0, 'test passed'],
  ['uv run --with httpx coverage run -m pytest', 1, 'test failed'],
  ['npx dotenv -e .env.test -- vitest run', 0, 'test passed'],
  ['node --import tsx --test', 0, 'test passed'],
  ['bash scripts/test.sh', 0, 'test passed'],
  ['docker compose up -d', 0, undefined],
  ['npm install jest', 0, undefined],
  ['git commit -m "npm test && go build"', 0, undefined],
  ['tsc --version', 0, undefined],
  ['npm run dev', 0, undefined],
])('%s with exit code %i is: %s', (subject, exitCode, expected) => {
  const check = readCheck({
    call: { tool: 'shell', subject, input: {} },
    result: { status: exitCode ? 'failed' : 'ok' },
  });
  expect(check && `${check.runs.map(({ kind }) => kind)} ${check.outcome}`).toBe(expected);
});

test('a transcript alone gives no outcome', () => {
  const review = reviewOf(
    (desk) => [change(desk, 'limit.js', '', LIMITER), ran('npm test')],
    {},
    'saveTranscript',
  );
  expect(review.chats[0]).toMatchObject({
    turns: [{ turn: 1, prompt: 'Limit the logins', hunks: [{ file: 'limit.js', from: 1, to: 6 }] }],
    checks: [{ turn: 1, command: 'npm test', outcome: 'unknown' }],
  });
});

test('a long chat gives only the turns of this range, and moved or reformatted lines are not counted', () => {
  const desk = new CodeDesk();
  const earlier = [{ user: 'Write the login' }, change(desk, 'login.js', '', LOGIN + BACKOFF)];
  startBranch(desk);
  desk.put('login.js', LOGIN.replaceAll("'", '"'));
  desk.put('retry.js', BACKOFF);
  desk.cursor.save(
    chat('Long', [
      ...earlier,
      { user: 'How should we limit it?' },
      change(desk, 'probe.js', '', 'console.log(countAttempts());\n'),
      ran('rm probe.js'),
      { user: 'Do that' },
      change(desk, 'limit.js', '', LIMITER),
      ran('make check'),
    ]),
  );
  rmSync(join(desk.project, 'probe.js'));
  desk.exportAndCommit();
  expect(desk.json('review')).toMatchObject({
    lines: { added: 6, traced: 6 },
    flags: [],
    chats: [{ turns: [{ turn: 2 }, { turn: 3 }], undone: [{ kind: 'file', name: 'probe.js' }] }],
  });
});

test('a merge of the default branch and a binary file add nothing, and a changed file shows at once', () => {
  const desk = startBranch(new CodeDesk());
  desk.edit('Limit', 'limit.js', LIMITER);
  desk.put('logo.bin', 'a\0b');
  desk.exportAndCommit();
  desk.git('switch', '-q', 'main');
  desk.put('login.js', LOGIN);
  desk.commit();
  desk.git('switch', '-q', 'limit');
  desk.git('merge', '-q', '--no-edit', 'main');
  expect(desk.json('review')).toMatchObject({
    lines: { added: 6, traced: 6 },
    notes: [expect.stringContaining('logo.bin')],
  });
  desk.put('limit.js', LIMITER.replace('= 5;', '= 50;'));
  expect(kinds(desk.json('review'))).toContain('changed-afterwards');
  expect(kinds(desk.json('review', `main..${desk.git('rev-parse', 'HEAD').trim()}`))).not.toContain(
    'changed-afterwards',
  );
});

test('one commit is given with its subject, and a prompt that is only an image by its name', () => {
  const desk = startBranch(new CodeDesk());
  const pasted = { user: '', fields: { context: { selectedImages: [{ path: '/tmp/shot.png' }] } } };
  desk.cursor.save(chat('Limit', [pasted, change(desk, 'limit.js', '', LIMITER)]));
  desk.cam('export');
  commitAt(desk, Date.now(), 'Limit the logins');
  const text = desk.cam('review', 'HEAD');
  expect(text).toMatch(/^[\da-f]{7}: Limit the logins\n/);
  for (const shown of [text, desk.cam('show', 'last', '--outline')])
    expect(shown).toContain('1  Attached: shot.png\n');
});

test('staged work is uncommitted, and a file that was only touched is not', () => {
  const desk = startBranch(new CodeDesk());
  desk.edit('Limit', 'limit.js', LIMITER);
  desk.exportAndCommit();
  utimesSync(join(desk.project, 'limit.js'), 1, 1);
  expect(desk.cam('review')).toMatch(/^main\.\.limit: 1 commit\n/);
  desk.put('login.js', LOGIN);
  desk.git('add', 'login.js');
  expect(desk.cam('review')).toMatch(/^main\.\.limit: 1 commit and uncommitted work\n/);
});

test('each added line gets the chat that blame gives it, in old, new and twice changed files', () => {
  const desk = startBranch(new CodeDesk(), { 'login.js': LOGIN });
  desk.edit('Around', 'login.js', `${BACKOFF}${LOGIN}export const sessionMinutes = 30;\n`);
  desk.edit('Limit', 'limit.js', LIMITER);
  desk.edit('Proxy', 'proxy.js', "app.set('trust proxy', true);\n");
  desk.commit();
  desk.edit('More', 'limit.js', `${LIMITER}export const lockoutMinutes = 15;\n`);
  desk.exportAndCommit();
  const { chats, untraced } = desk.json('review');
  expect([chats.length, untraced]).toEqual([4, []]);
  for (const { id, turns } of chats) {
    for (const { file, from, to } of turns[0].hunks) {
      expect(new Set(desk.json('blame', `${file}:${from}-${to}`).map(({ chat }) => chat))).toEqual(
        new Set([id]),
      );
    }
  }
});

test('a file that was too large to read is left out, and not taken for a new one', () => {
  const desk = startBranch(new CodeDesk(), { 'limit.js': `${LIMITER}// ${'x'.repeat(3_000_000)}\n` });
  desk.edit('Login', 'login.js', LOGIN);
  desk.put('limit.js', LIMITER);
  desk.cam('export');
  expect(desk.json('review')).toMatchObject({ untraced: [], notes: [expect.stringContaining('limit.js')] });
});

(process.platform === 'linux' ? test : test.skip)('the pager gets the text as it is', () => {
  const desk = startBranch(new CodeDesk());
  const code = ['```', 'one', '', '', '', 'two', '```'].join('\n');
  desk.cursor.save(chat('Gaps', [{ user: 'Show it' }, { reply: `${code}\n`.repeat(5) }]));
  desk.cam('export');
  const paged = join(desk.home, 'paged.txt');
  // `script` gives the command a terminal.
  desk.exec('script', ['-qec', `"${process.execPath}" "${desk.bin}" show last`, '/dev/null'], {
    env: { GIT_PAGER: `cat > "${paged}"`, TERM: 'xterm', NO_COLOR: '1' },
  });
  expect(readFileSync(paged, 'utf8')).toBe(desk.cam('show', 'last'));
});

test('commits of the default branch that are not pushed yet stay out after a rebase', () => {
  const desk = startBranch(new Remote().clone('desk-a'));
  desk.git('push', '-q', 'origin', 'main');
  desk.cursor.save(chat('Limit', [{ user: 'Limit the logins' }, change(desk, 'limit.js', '', LIMITER)]));
  desk.cam('export');
  desk.commit();
  desk.git('switch', '-q', 'main');
  change(desk, 'login.js', '', LOGIN);
  desk.commit();
  desk.git('rebase', '-q', 'main', 'limit');
  expect(desk.json('review')).toMatchObject({ range: { commits: 1 }, lines: { added: 6, traced: 6 } });
});

test('a bad, empty or unreachable range gets a clear answer', () => {
  const desk = new CodeDesk();
  desk.git('switch', '-qc', 'develop');
  desk.cursor.save(chat('Other'));
  desk.exportAndCommit();
  expect(desk.run(['review'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no default branch'),
  });
  expect(desk.run(['review', 'nope..HEAD']).stderr).toContain('Git knows no commit "nope"');
  expect(desk.cam('review', 'HEAD..HEAD')).toContain('It adds no lines.');
  const commit = 'commit refs/heads/long\ncommitter T <t@example.com> 1800000000 +0000\ndata 1\nx\n';
  desk.exec('git', ['fast-import', '--quiet'], {
    input: `${commit}from refs/heads/develop\n${commit.repeat(999)}`,
  });
  expect(desk.run(['review', 'develop..long']).stderr).toContain(
    '1000 commits, and a review takes at most 500',
  );
});

describe('in Markdown', () => {
  test('codes link to their turn, chat text stays text, and source is redacted', () => {
    const desk = startBranch(new CodeDesk());
    desk.git('remote', 'add', 'origin', 'git@github.com:team/shop.git');
    desk.edit('Fixes #12 for @ben', 'limit.js', LIMITER, { prompt: 'Ask @ana <img src=x> to close GH-7' });
    desk.put('keys.js', `export const key = '${fakeToken()}';\n`);
    desk.exportAndCommit();
    const head = desk.git('rev-parse', 'HEAD').trim();
    for (const command of ['review', 'log']) {
      const text = desk.cam(command, 'main..HEAD', '--markdown');
      expect(text).toContain(
        `[\`w1-1\`](https://github.com/team/shop/blob/${head}/docs/cursor_agents/markdown/w1-1--`,
      );
      expect(text).toContain('.md#1-ask-ana-');
      expect(text).not.toMatch(/@ana|@ben|#12|GH-7|<img/);
      expect(text).not.toContain(fakeToken());
    }
  });

  test('chats from a private place give only codes and counts, unless asked', () => {
    const desk = startBranch(new Remote().clone('desk-a'));
    writeDoubtfulWork(desk);
    desk.commit();
    desk.cam('sync', '--yes', '--remote', bareRemote(desk));
    const words = /login attempts|five a minute|express-rate|All tests|npm test/;
    for (const command of ['review', 'log']) {
      expect(desk.cam(command, 'main..HEAD', '--markdown')).toContain('`w1-1`');
      expect(desk.cam(command, 'main..HEAD', '--markdown')).not.toMatch(words);
      expect(desk.cam(command, 'main..HEAD', '--markdown', '--with-text')).toMatch(words);
    }
  });

  test('a large range stays under the limit of a description', () => {
    const desk = startBranch(new CodeDesk());
    const lines = (file) =>
      Array.from(
        { length: 60 },
        (_, n) => `export const value${file}x${n} = compute('${'long '.repeat(20)}', ${n});\n`,
      ).join('');
    const steps = Array.from({ length: 20 }, (_, n) => [
      { user: `Part ${n}` },
      change(desk, `part${n}.js`, '', lines(n)),
    ]);
    desk.cursor.save(chat('Large', steps.flat()));
    desk.exportAndCommit();
    const text = desk.cam('review', '--markdown');
    expect(text.length).toBeLessThan(65_000);
    expect(text).toContain('`part19.js:1-60`');
  });
});

test('a forgotten chat is gone from the kept review', () => {
  const desk = startBranch(new CodeDesk());
  writeDoubtfulWork(desk);
  desk.cam('export');
  desk.cam('review');
  desk.cam('forget', 'w1-1', '--yes');
  expect(Object.values(desk.ownFiles()).join()).not.toContain('five a minute');
});
