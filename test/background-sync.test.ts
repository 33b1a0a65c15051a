import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { chat } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, idsOf } from './support/desk.js';
import { published, withRemote } from './support/publishing.js';

const fire = (desk, event) => desk.run(['hooks', 'run'], { input: JSON.stringify(event) });
const readBackground = (desk) =>
  JSON.parse(readFileSync(join(desk.project, '.git/cam/cache/last-sync.json'), 'utf8'));

async function until(isDone) {
  for (let tries = 0; tries < 600 && !isDone(); tries++) await sleep(100);
  expect(isDone()).toBeTruthy();
}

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

test('the hook syncs after a session, seldom after a turn, and only with consent', async () => {
  const { a, remote } = withRemote();
  chmodSync(write(join(a.project, '.git/hooks/pre-push'), '#!/bin/sh\n'), 0o755);
  expect(a.cam('hooks', 'install', '--sync')).toContain('pre-push');
  a.cursor.save(chat('First'));
  fire(a, { hook_event_name: 'stop' });
  await until(() => readBackground(a).message);
  expect(a.cam('status')).toContain('has not published there');
  expect(a.run(['doctor']).stdout).toContain('waits');
  expect(published(a, remote) + a.everything()).toBe('');

  a.cam('sync', '--yes');
  a.cursor.save(chat('Second'));
  const last = readBackground(a);
  fire(a, { hook_event_name: 'stop' });
  expect(readBackground(a)).toEqual({ time: last.time });
  fire(a, { hook_event_name: 'sessionEnd' });
  await until(() => published(a, remote).includes('Second'));
  await until(() => a.json('status').unpublished.length === 0);
});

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
