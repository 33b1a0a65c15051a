import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { isGone, readStalled, until, useTunnel, writeScript } from './support/clones.js';
import { write } from './support/cursor.js';
import { Desk, idsOf, REPOSITORY } from './support/desk.js';
import { bareRemote, published, withRemote } from './support/publishing.js';

const fire = (desk, event) => desk.run(['hooks', 'run'], { input: JSON.stringify(event) });
const locateRequest = (desk) => join(desk.project, '.git/cam/cache/sync-request.json');
const isIdle = (desk) => !existsSync(locateRequest(desk));
const readBackground = (desk) =>
  JSON.parse(readFileSync(join(desk.project, '.git/cam/cache/last-sync.json'), 'utf8'));

test('the hook writes nothing in the middle of a git operation or for a cloud agent, and catches up', () => {
  const { a } = withRemote();
  const talk = a.cursor.save(chat('Talk'));
  a.cam('hooks', 'install');
  for (const name of ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'BISECT_LOG']) {
    const marker = write(join(a.project, '.git', name), a.git('rev-parse', 'HEAD'));
    fire(a, {});
    rmSync(marker);
  }
  fire(a, { conversation_id: 'bc-1' });
  expect(a.files()).toEqual({});
  fire(a, {});
  expect(a.ids()).toEqual([talk.id]);
});

test("a session's end syncs at once, and only with consent", async () => {
  const { a, remote } = withRemote();
  writeScript(join(a.project, '.git/hooks/pre-push'), '');
  expect(a.cam('hooks', 'install', '--sync')).toContain('pre-push');
  a.cursor.save(chat('First'));
  fire(a, { hook_event_name: 'sessionEnd' });
  await until(() => isIdle(a));
  expect(a.cam('status')).toContain('has not published there');
  expect(a.run(['doctor']).stdout).toContain('waits');
  expect(published(a, remote) + a.everything()).toBe('');

  a.cam('sync', '--yes');
  a.cursor.save(chat('Second'));
  fire(a, { hook_event_name: 'sessionEnd' });
  await until(() => isIdle(a));
  expect(published(a, remote)).toContain('Second');
});

/** A clone that syncs in the background, on a clock that the test moves. */
function onTheClock(prepare = () => undefined) {
  const { a, remote } = withRemote();
  const prepared = prepare(a, remote);
  const talk = a.cursor.save(chat('Talk'));
  a.cam('hooks', 'install', '--sync');
  a.cam('sync', '--yes');
  let offset = 0;
  a.env.NODE_OPTIONS = `--require ${JSON.stringify(join(REPOSITORY, 'test/support/clock.cjs'))}`;
  a.env.CLOCK_OFFSET = join(a.home, 'offset');
  const pass = (seconds) => write(a.env.CLOCK_OFFSET, String((offset += seconds * 1000)));
  const say = (words, event = 'stop') => {
    a.cursor.carryOn(talk.id, turn(words));
    fire(a, { hook_event_name: event });
  };
  const secondsLeft = () =>
    Math.round((JSON.parse(readFileSync(locateRequest(a), 'utf8')).due - Date.now() - offset) / 20_000) * 20;
  return { a, remote, prepared, pass, say, secondsLeft };
}

test('the last turn is published after two quiet minutes, and at most five after a turn, with no further hook', async () => {
  const { a, remote, pass, say, secondsLeft } = onTheClock();
  const left = ['one', 'two', 'three'].map((words, index) => {
    pass(index && 100);
    say(words);
    return secondsLeft();
  });
  expect(left).toEqual([120, 120, 100]);
  a.cursor.carryOn(a.cursor.save(chat('Diary')).id, turn('#private'));
  expect(published(a, remote)).not.toContain('Answer to: one');
  pass(100);
  await until(() => isIdle(a));
  expect(published(a, remote)).toContain('Answer to: three');
  expect(published(a, remote)).not.toContain('Diary');
});

test('the last turn is published though its worktree is removed meanwhile', async () => {
  const { a, remote, pass } = onTheClock();
  const worktree = join(a.home, 'fix');
  a.git('worktree', 'add', '-qb', 'fix', worktree);
  a.cursor.save(chat('Fix'));
  renameSync(remote, `${remote}.away`);
  a.run(['hooks', 'run'], { cwd: worktree, input: JSON.stringify({ hook_event_name: 'sessionEnd' }) });
  // A first try shows that the waiting process has started.
  await until(() => a.json('status').waiting);
  a.git('worktree', 'remove', '--force', worktree);
  renameSync(`${remote}.away`, remote);
  await until(() => pass(30) && isIdle(a));
  expect(published(a, remote)).toContain('About Fix');
});

test('a push URL that a sync in the background missed is named, and tried again', async () => {
  const {
    a,
    prepared: mirror,
    pass,
    say,
  } = onTheClock((desk, remote) => {
    const second = bareRemote(desk);
    for (const url of [remote, second]) desk.git('remote', 'set-url', '--add', '--push', 'origin', url);
    return second;
  });
  renameSync(mirror, `${mirror}.away`);
  say('missed', 'sessionEnd');
  await until(() => a.json('status').waiting?.includes(mirror));
  renameSync(`${mirror}.away`, mirror);
  await until(() => pass(30) && isIdle(a));
  expect(published(a, mirror)).toContain('Answer to: missed');
});

test('a sync in the background tries again when the network is back', async () => {
  const { a, remote, pass, say } = onTheClock();
  renameSync(remote, `${remote}.away`);
  say('offline', 'sessionEnd');
  await until(() => a.json('status').waiting);
  renameSync(`${remote}.away`, remote);
  await until(() => pass(30) && isIdle(a));
  expect(published(a, remote)).toContain('Answer to: offline');
});

(process.platform === 'win32' ? test.skip : test).each([
  ['its time is up', ({ pass }) => pass(301)],
  ['a person syncs', ({ a }) => a.cam('sync')],
])(
  'a sync in the background whose connection has stalled is ended, with its ssh, when %s',
  async (_, end) => {
    const scene = onTheClock(useTunnel);
    const { a, remote, prepared: stall, pass, say } = scene;
    write(stall, '');
    say('stalled', 'sessionEnd');
    await until(() => readStalled(stall));
    const ssh = readStalled(stall);
    rmSync(stall);
    end(scene);
    await until(() => isGone(ssh));
    await until(() => pass(30) && isIdle(a));
    expect(published(a, remote)).toContain('Answer to: stalled');
  },
);

test('a vanished setting stops the hook and its sync, and status says so', () => {
  const { a } = withRemote();
  a.cursor.save(chat('Talk'));
  a.configure({ export: { redact: { patterns: ['Bluebird'] } } });
  a.cam('hooks', 'install', '--sync');
  a.cam('export');
  a.configure({ export: {} });
  a.cursor.save(chat('Bluebird'));
  fire(a, { hook_event_name: 'sessionEnd' });
  expect(a.json('list')).toHaveLength(1);
  expect(a.json('status').waiting).toContain('no longer in force');
});

test('in the background, a signing key and an unreadable database make a sync wait', () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('First'));
  a.cam('sync', '--yes');
  a.cursor.saveTranscript(chat('Second'));
  a.cam('export');
  a.git('config', 'commit.gpgsign', 'true');
  a.run(['sync', '--background']);
  expect(readBackground(a).message).toContain('Signing');
  a.git('config', 'commit.gpgsign', 'false');
  write(a.cursor.databasePath, 'Not a database. '.repeat(500));
  a.run(['sync', '--background']);
  expect(readBackground(a).message).toContain('database');
  expect(published(a, remote)).not.toContain('Second');
});

test('a new clone reads the branch offline, by person, workstation and date, also over MCP', () => {
  const { a, remote } = withRemote();
  const mine = a.cursor.save(chat('Topic one'));
  a.cam('sync', '--yes');
  const b = new Desk({ id: 'desk-b', origin: remote });
  b.git('config', 'user.email', 'other@example.com');
  const theirs = b.cursor.save(chat('Topic two', undefined, { created: Date.UTC(2026, 8, 1) }));
  b.cam('sync', '--yes');
  const c = new Desk({ id: 'desk-c', origin: remote });
  rmSync(remote, { recursive: true });

  const messages = [
    {
      id: 1,
      method: 'initialize',
      params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } },
    },
    { id: 2, method: 'tools/call', params: { name: 'search', arguments: { query: 'topic' } } },
  ];
  const input = messages.map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`).join('');
  expect(c.run(['mcp'], { input }).stdout).toContain('Topic two');
  for (const [filter, wanted] of [
    [['--mine'], mine],
    [['--workstation', 'w2'], theirs],
    [['--since', '2026-08-01'], theirs],
  ]) {
    for (const command of [['list'], ['search', 'topic'], ['import', '--dry-run']]) {
      const found = c.json(...command, ...filter);
      expect(idsOf(...(found.chats ?? found))).toEqual([wanted.id]);
    }
  }
  expect(c.git('status', '--porcelain')).toBe('');
  c.configure({ export: { output_dir: join(c.home, 'outside') } });
  expect(c.json('status').home).toBe('work-tree');
});
