import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat } from './support/chats.js';
import { ARCHIVE, Desk, scratch } from './support/desk.js';
import { bareRemote, published, withRemote } from './support/publishing.js';

function expectRefusal(desk, args, reason, status = 2) {
  const result = desk.run(args);
  expect(result.stderr.replace(/\s+/g, ' ')).toContain(reason);
  expect(result.status).toBe(status);
}

test('nothing is sent without consent, and consent is for one push URL, branch and set of settings', () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('First'));
  expect(a.cam('sync', '--dry-run', '--yes')).toContain('First');
  expectRefusal(a, ['sync'], 'has not published there');

  expect(published(a, remote)).toBe('');
  a.cam('sync', '--yes');

  a.cursor.save(chat('Second'));
  const other = bareRemote(a);
  a.git('push', '-q', other, 'main');
  a.git('config', 'remote.origin.pushurl', other);
  expectRefusal(a, ['sync'], 'has not published there');
  a.git('config', '--unset', 'remote.origin.pushurl');
  a.git('config', `url.${other}.pushInsteadOf`, remote);
  expectRefusal(a, ['sync'], 'has not published there');
  a.git('config', '--remove-section', `url.${other}`);
  expectRefusal(a, ['sync', '--branch', 'chats'], 'has not published there');
  a.configure({ project: { also: [scratch()] } });
  expectRefusal(a, ['sync'], 'settings that decide');
  expect(published(a, remote) + published(a, other)).not.toContain('Second');

  a.configure({ project: {} });
  a.cam('sync');
  expect(published(a, remote)).toContain('Second');
});

test('a purged or vanished branch needs consent again, also after a sync that only receives', () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('First'));
  a.cam('sync', '--yes');
  const b = new Desk({ id: 'desk-b', origin: remote });
  expectRefusal(b, ['sync', '--purge'], 'needs your consent');
  b.cam('sync', '--purge', '--yes');
  a.cursor.save(chat('Second'));
  a.cam('sync', '--no-push');
  expectRefusal(a, ['sync'], 'purged');
  expect(published(a, remote)).not.toContain('Second');

  a.git('push', '-q', 'origin', ':cam-chats');
  expectRefusal(b, ['sync'], 'vanished');
  expect(published(a, remote)).toBe('');
});

test("chats never start the project's own remote, nor leave an outside archive unless --remote says where", () => {
  const a = new Desk({ id: 'desk-a' });
  const remote = bareRemote(a);
  a.git('remote', 'add', 'origin', remote);
  a.cursor.save(chat('Talk'));
  expectRefusal(a, ['sync', '--yes'], 'default one', 1);
  expectRefusal(a, ['sync', '--yes', '--remote', `${remote}/`], 'default one', 1);
  a.git('commit', '-q', '--allow-empty', '-m', 'Start');
  a.git('push', '-q', 'origin', 'main');
  a.configure({ export: { output_dir: scratch() } });
  expectRefusal(a, ['sync', '--yes'], 'say where');
  expect(published(a, remote)).toBe('');
});

test("the first sync moves the archive over, and an old branch's is taken in only on request", () => {
  const { a, remote } = withRemote();
  const [kept, gone] = [chat('Kept'), chat('Gone')].map((one) => a.cursor.save(one));
  a.cam('export');
  a.cam('code', 'set', kept.id, 'keeper');
  a.cam('forget', gone.id, '--yes');
  a.commit();
  a.git('push', '-q');
  const b = new Desk({ id: 'desk-b', origin: remote });
  b.cursor.save(chat('Left behind'));
  expect(a.cam('sync', '--yes')).toContain(`git rm -rqf ${ARCHIVE}`);
  expect(a.json('list')).toMatchObject([{ code: 'keeper', automaticCode: 'w1-1' }]);
  expect(a.git('show', 'origin/cam-chats:registry.yaml')).toContain(gone.id);

  b.git('fetch', '-q');
  expect(b.run(['export']).stderr).toContain('origin has a chats branch');
  b.commit();
  a.pull(b);
  a.cam('sync', '--background');
  expect(a.json('status').waiting).toContain('holds what the chats branch lacks');
  expect(a.run(['sync']).stderr).toContain('was not taken in');
  expect(published(a, remote)).not.toContain('Left behind');
  a.cam('sync', '--yes');
  expect(published(a, remote)).toContain('Left behind');
  expect(published(a, remote)).not.toContain('About Gone');
});

test('a private remote does not lapse with a new clone in the same folder', () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('Talk'));
  a.cam('sync', '--yes', '--remote', bareRemote(a));
  rmSync(join(a.project, '.git/cam'), { recursive: true });

  for (const args of [['sync', '--yes'], ['export'], ['code', 'set', 'mine']]) {
    expectRefusal(a, args, 'used to go to', 1);
  }
  a.cam('hooks', 'run');
  expect(published(a, remote) + a.everything()).toBe('');
  a.cam('sync', '--yes', '--accept-settings');
  expect(published(a, remote)).toContain('About Talk');
});

test('patterns do not lapse, even if the only sync that had them failed', () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('Talk'));
  a.cam('sync', '--yes');
  a.cursor.save(chat('Bluebird'));
  a.configure({ export: { redact: { patterns: ['Bluebird'] } } });
  a.git('remote', 'set-url', 'origin', `${remote}-missing`);
  expect(a.run(['sync']).status).toBe(1);
  a.git('remote', 'set-url', 'origin', remote);
  a.configure({ export: {} });
  expectRefusal(a, ['sync', '--yes'], 'no longer in force', 1);
  expect(published(a, remote)).not.toContain('Bluebird');
});

test('two projects never share a place, however it is written, and a declined sync claims none', () => {
  const { a } = withRemote();
  const b = new Desk({ id: 'desk-a', name: 'other', home: a.home });
  a.cursor.save(chat('Of one'));
  b.cursor.save(chat('Of the other'));
  const place = bareRemote(a);
  expectRefusal(b, ['sync', '--remote', place], 'needs your consent');
  a.cam('sync', '--yes', '--remote', place);
  expectRefusal(b, ['sync', '--yes', '--remote', place.replace(/\.git$/, '')], 'another project', 1);
  expect(published(a, place)).not.toContain('Of the other');

  const [folder, link] = [scratch(), join(scratch(), 'link')];
  symlinkSync(folder, link, 'junction');
  a.configure({ export: { output_dir: join(folder, 'chats') } });
  a.cam('export');
  b.configure({ export: { output_dir: join(link, 'chats') } });
  expectRefusal(b, ['export'], 'another project', 1);
});

test.each([['--yes'], ['--no-push']])(
  'a private place holds after a first sync %s that sent nothing',
  (flag) => {
    const { a, remote } = withRemote();
    const place = bareRemote(a);
    a.cursor.save(chat('Older'));
    a.exportAndCommit();
    a.cursor.save(chat('Diary'));
    a.git('-C', place, 'config', 'receive.maxInputSize', '1');
    expect(a.run(['sync', flag, '--remote', place]).status).toBe(flag === '--yes' ? 1 : 0);
    a.cam('export');
    expect(a.git('status', '--porcelain', '--', ARCHIVE)).toBe('');

    a.git('-C', place, 'config', '--unset', 'receive.maxInputSize');
    expect(a.cam('sync', '--yes')).toContain('git rm');
    expect(published(a, remote)).toBe('');
    expect(published(a, place)).toContain('Diary');
  },
);
