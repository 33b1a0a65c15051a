import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { readArchive, readTranscript, readVersions } from './support/archived.js';
import { chat, transcript, turn, turns } from './support/chats.js';
import { twoDesks } from './support/desk.js';
import {
  appendCommand,
  CONTENT_WRITES,
  IS_SWEEP,
  runWithFault,
  WHILE_IMPORTING,
  WHILE_MOVING,
  WHILE_STAGING,
} from './support/sabotage.js';
import {
  BOTH_WAYS,
  divergeChat,
  listUnmerged,
  reusable,
  runAndSettle,
  shareChats,
} from './support/scenes.js';

const diverged = reusable(divergeChat);
const find = (desk, { id }) => readArchive(desk.archive).find((one) => one.id === id);

describe('git changes the archive while CAM writes it', () => {
  /** Desk A's branch `theirs` has a turn, a label and a forget from desk B. A has a turn yet to export. */
  const setUp = reusable(() => {
    const scene = shareChats();
    const { a, b, talk } = scene;
    b.cursor.carryOn(talk.id, turn('from B'));
    b.cam('export');
    b.cam('code', 'set', 'w1-1', 'theirs');
    b.cam('forget', 'w1-2', '--yes');
    b.commit();
    a.git('fetch', '-q', b.project, 'main:theirs');
    a.cursor.carryOn(talk.id, turn('from A'));
    return scene;
  });
  const PULL = ['pull', '-q', '--no-edit', '.', 'theirs'];
  const COMMANDS = {
    export: [['export'], ({ a, talk }) => expect(readVersions(a.archive, talk)).toEqual(BOTH_WAYS)],
    'code set': [
      ['code', 'set', 'w1-3', 'ours'],
      ({ a, other }) => expect(find(a, other).label).toBe('ours'),
    ],
    forget: [['forget', 'w1-3', '--yes'], ({ a, other }) => expect(find(a, other)).toBeUndefined()],
  };

  /** Runs `check` after a race at the given points, or in a sweep at every point. */
  function race(prepare, args, command, points, check) {
    const anywhere = { calls: CONTENT_WRITES, path: '' };
    const tried = IS_SWEEP
      ? runWithFault(prepare().a, args, anywhere).calls.map((_, n) => ({ ...anywhere, nth: n + 1 }))
      : points;
    for (const point of tried) {
      const scene = prepare();
      const { status, struck, calls } = runWithFault(scene.a, args, {
        ...point,
        command: ['git', ...command],
      });
      expect(struck).toBe(true);
      // It may stop and say so, but success must mean that the job is done.
      // Once the archive is written, git comes after the command, and what it undoes takes another run.
      const isAfter =
        IS_SWEEP && !calls.slice(point.nth - 1).some(({ path }) => path.includes(WHILE_MOVING.path));
      if (status !== 0 || (isAfter && command[0] === 'stash')) scene.a.cam(...args);
      check(scene);
    }
  }

  function expectTheirWork({ a, talk, diary }) {
    expect(readVersions(a.archive, talk)).toContain('one, from B');
    expect(find(a, talk).label).toBe('theirs');
    expect(a.read('registry.yaml')).toContain(`kind: forgotten, id: ${diary.id}`);
    expect(a.everything()).not.toContain('About Diary');
  }

  test.each(Object.keys(COMMANDS))('a pull during %s loses the work of neither side', (name) => {
    const [args, expectOurWork] = COMMANDS[name];
    race(setUp, args, PULL, [WHILE_STAGING, WHILE_MOVING], (scene) => {
      // Git refuses a pull over files that CAM has already replaced.
      scene.a.commit();
      runAndSettle(scene.a, ...PULL);
      expectTheirWork(scene);
      expectOurWork(scene);
    });
  });

  test.each(Object.keys(COMMANDS))('a checkout during %s loses nothing of the new branch', (name) => {
    const [args, expectOurWork] = COMMANDS[name];
    race(setUp, args, ['checkout', '-q', 'theirs'], [WHILE_STAGING], (scene) => {
      // Git refuses the checkout once CAM has begun to move its files in.
      if (scene.a.git('branch', '--show-current') !== 'theirs\n') {
        scene.a.commit();
        runAndSettle(scene.a, ...PULL);
      }
      expectTheirWork(scene);
      expectOurWork(scene);
    });
  });

  test('a stash during an export leaves a sound archive, and can be popped', () => {
    const withLabel = () => {
      const scene = setUp();
      scene.a.cam('code', 'set', 'w1-3', 'stashed');
      scene.a.git('add', '-A');
      scene.a.cursor.save(chat('Fresh'));
      return scene;
    };
    race(withLabel, ['export'], ['stash', '-q'], [WHILE_STAGING, WHILE_MOVING], ({ a, talk, other }) => {
      expect(a.run(['doctor'])).toMatchObject({ status: 0 });
      a.commit();
      runAndSettle(a, 'stash', 'pop');
      expect(readVersions(a.archive, talk)).toEqual(['one, from A']);
      expect(find(a, other).label).toBe('stashed');
    });
  });
});

describe('Cursor writes a transcript during an import', () => {
  const setUp = reusable(() => {
    const [a, b] = twoDesks();
    const chats = ['First', 'Second', 'Third'].map((title) => chat(title, turns('one', 'two')));
    for (const one of chats) a.cursor.saveTranscript(one);
    a.exportAndCommit();
    b.pull(a);
    b.cursor.open();
    return { a, b, chats };
  });

  test.each([
    ['is behind', turns('one'), []],
    ['is behind, with --sidebar', turns('one'), ['--sidebar']],
    ['has diverged, with --overwrite', turns('one', 'mine'), ['--overwrite']],
    ['did not exist', undefined, []],
  ])('the new turn stays the last of a transcript that %s', (_, messages, flags) => {
    const { b, chats } = setUp();
    if (messages) for (const one of chats) b.cursor.saveTranscript({ ...one, messages });
    const paths = chats.map((one) => b.cursor.transcriptPath(one));
    const command = appendCommand(transcript({ messages: turn('meanwhile') }), ...paths);
    expect(runWithFault(b, ['import', ...flags], { ...WHILE_IMPORTING, command }).commandStatus).toBe(0);
    for (const path of paths) {
      const held = readTranscript(readFileSync(path, 'utf8'));
      expect(held.slice(-2)).toEqual(['meanwhile', 'Answer to: meanwhile']);
      expect(held).toEqual([...new Set(held)]);
    }
  });
});

describe.each([
  ['--no-rebase', ['commit', '-q', '--no-edit']],
  ['--rebase', ['rebase', '--continue']],
])('a hook fires in a pull with %s', (how, finish) => {
  test.each(['before', 'after'])('%s resolve, and every turn is kept once', (when) => {
    const { a, b, talk } = diverged();
    const fresh = chat('Fresh');
    const fireHook = () => {
      a.cursor.carryOn(talk.id, turn('later'));
      a.cursor.save(fresh);
      expect(a.run(['hooks', 'run'], { input: '{}' })).toMatchObject({ status: 0, stdout: '{}\n' });
    };
    expect(a.pull(b, how)).toBe(false);
    if (when === 'before') fireHook();
    a.cam('resolve');
    if (when === 'after') fireHook();
    expect(listUnmerged(a)).toBe('');
    a.git(...finish);

    // What was committed must stand by itself, since that is what others get.
    expect(b.pull(a)).toBe(true);
    expect(readVersions(b.archive, talk).map((text) => text.replace(', later', ''))).toEqual(BOTH_WAYS);
    expect(b.run(['doctor'])).toMatchObject({ status: 0 });
    a.cam('export');
    expect(readVersions(a.archive, talk)).toEqual(['one, from A, later', 'one, from B']);
    expect(readVersions(a.archive, fresh)).toEqual(['About Fresh']);
  });
});
