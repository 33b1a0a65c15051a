import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { chat, fakeToken, transcript, turn, turns } from './support/chats.js';
import { write } from './support/cursor.js';
import { stampsIn, twoDesks } from './support/desk.js';
import { saveSampleChats } from './support/sample.js';

const states = (desk) => desk.json('status').chats.map(({ state }) => state);
const prompts = (desk, name, ...options) =>
  desk
    .json('show', name, ...options)
    .events.filter(({ role }) => role === 'user')
    .map(({ text }) => text);

const STORES = {
  transcripts: (desk, talk) => desk.cursor.saveTranscript(talk),
  'the database': (desk, talk) => desk.cursor.save(talk),
  'both stores': (desk, talk) => [desk.cursor.saveTranscript(talk), desk.cursor.save(talk)],
};

describe.each(Object.keys(STORES))('a chat in %s', (store) => {
  /** Desk A has exported three turns, and desk B has pulled them. */
  function setUp() {
    const [a, b] = twoDesks();
    const talk = chat('Talk', []);
    const hold = (desk, messages) => STORES[store](desk, { ...talk, messages });
    hold(a, turns('one', 'two', 'three'));
    a.exportAndCommit();
    b.pull(a);
    return { a, b, talk, hold };
  }

  test('that is behind or emptied changes nothing in the archive', () => {
    const { a, hold } = setUp();
    const before = stampsIn(a.archive);
    for (const [messages, state] of [
      [turns('one'), 'behind'],
      [[...turns('one', 'two'), ...turn('three', 'Answer')], 'behind'],
    ]) {
      hold(a, messages);
      expect(states(a)).toEqual([state]);
      a.cam('export');
    }
    a.cursor.sql('DELETE FROM cursorDiskKV');
    hold(a, []);
    expect(states(a)).toEqual(['archive-only']);
    a.cam('export');
    expect(stampsIn(a.archive)).toEqual(before);
  });

  test('that is ahead updates the archive, and import leaves it', () => {
    const { b, talk, hold } = setUp();
    hold(b, [...turns('one', 'two'), ...turn('three', 'Answer to: three, now finished'), ...turn('four')]);
    expect(states(b)).toEqual(['ahead']);
    expect(b.json('import').chats).toMatchObject([{ action: 'unchanged' }]);
    b.cam('export');
    expect(b.json('list')).toMatchObject([{ code: 'w1-1', prompts: 4, messages: 8 }]);
    for (const name of [b.entry(talk).markdown, `raw/${talk.id}.jsonl`])
      expect(b.read(name)).toMatch(/now finished[^]*to: four/);
    expect(b.json('show', 'w1-1', '--dropped').events).toEqual([]);
    expect(b.json('export', '--full').files).toEqual([]);
  });

  test('that is edited or compacted by its writer is followed, and dropped messages stay', () => {
    const { a, talk, hold } = setUp();
    hold(a, turns('one', 'TWO'));
    expect(states(a)).toEqual(['edited']);
    expect(a.json('import', '--overwrite').chats).toMatchObject([{ action: 'unchanged' }]);
    a.cam('export');
    hold(a, turn('TWO', 'A second try'));
    a.cam('export');

    expect(a.ids()).toEqual([talk.id]);
    expect(a.json('show', 'w1-1').events.map(({ text }) => text)).toEqual(['TWO', 'A second try']);
    expect(a.read(`raw/${talk.id}.jsonl`)).not.toContain('Answer to');
    expect(
      a
        .json('show', 'w1-1', '--dropped')
        .events.map(({ text }) => text)
        .sort(),
    ).toEqual(
      [
        'one',
        'two',
        'three',
        // In the database, the second try's prompt is another row.
        ...(store === 'transcripts' ? [] : ['TWO']),
        ...['one', 'two', 'three', 'TWO'].map((prompt) => `Answer to: ${prompt}`),
      ].sort(),
    );
    expect(a.markdown(talk)).not.toContain('three');
    expect(a.json('export', '--full').files).toEqual([]);
  });

  test('that differs in any other way is kept as one fork, however often export runs', () => {
    const { b, talk, hold } = setUp();
    const original = b.read(`raw/${talk.id}.jsonl`);
    hold(b, turns('one', 'other'));
    expect(states(b)).toEqual(['diverged']);
    b.cam('export');
    expect(b.json('export', '--full').files).toEqual([]);
    hold(b, turns('one', 'other', 'more'));
    b.cam('export');

    expect(b.read(`raw/${talk.id}.jsonl`)).toBe(original);
    expect(
      b
        .json('list')
        .map(({ code, forkOf }) => [code, forkOf])
        .sort(),
    ).toEqual([
      ['w1-1', null],
      ['w2-1', talk.id],
    ]);
    expect(prompts(b, 'w2-1')).toEqual(['one', 'other', 'more']);
    expect(
      b
        .json('import')
        .chats.map(({ action }) => action)
        .sort(),
    ).toEqual(['diverged', 'unchanged']);

    b.cam('forget', 'w2-1', '--yes');
    b.cam('export');
    expect(b.ids()).toEqual([talk.id]);
  });

  test('from before an edit made elsewhere makes no fork', () => {
    const { a, b, talk, hold } = setUp();
    hold(b, turns('one', 'two', 'three'));
    hold(a, turns('one', 'TWO'));
    a.exportAndCommit();
    b.pull(a);
    expect(b.json('export').files).toEqual([]);
    expect(b.ids()).toEqual([talk.id]);
  });
});

test('an edit to the very copy that was imported is followed, and one to an older copy forks', () => {
  const [a, b] = twoDesks();
  const [followed, forked] = [chat('', turns('one', 'two')), chat('', turns('uno', 'dos'))];
  for (const talk of [followed, forked]) a.cursor.saveTranscript(talk);
  a.exportAndCommit();
  b.pull(a);
  b.cam('import');
  a.cursor.saveTranscript({ ...forked, messages: turns('uno', 'dos', 'tres') });
  a.exportAndCommit();
  b.pull(a);
  b.cursor.saveTranscript({ ...followed, messages: turns('one', 'TWO') });
  b.cursor.saveTranscript({ ...forked, messages: turns('uno', 'DOS') });
  b.cam('export');

  expect(['w1-1', 'w1-2', 'w2-1'].map((code) => prompts(b, code))).toEqual([
    ['one', 'TWO'],
    ['uno', 'dos', 'tres'],
    ['uno', 'DOS'],
  ]);
});

test("import extends a transcript where it is, and keeps Cursor's own lines with their secrets", () => {
  const [a, b] = twoDesks();
  const talk = chat('', turn(`Use ${fakeToken()}`));
  const flat = write(`${a.cursor.transcriptsDir()}/${talk.id}.jsonl`, transcript(talk).trimEnd());
  a.exportAndCommit();
  b.pull(a);
  b.cam('import');
  const more = transcript({ messages: turn('And then?') });
  appendFileSync(b.cursor.transcriptPath(talk), `\n${more}`);
  b.exportAndCommit();
  a.pull(b);

  expect(a.json('import').chats).toMatchObject([{ action: 'extended' }]);
  expect(readFileSync(flat, 'utf8')).toBe(transcript(talk) + more);
  a.cam('export');
  expect(a.git('status', '--porcelain')).toBe('');
});

test.each([
  ['the flag', ['--overwrite'], {}],
  ['the config', [], { import: { overwrite_existing: true } }],
])('a diverged transcript is replaced only by %s, undoably', (_, flags, config) => {
  const [a, b] = twoDesks();
  const talk = chat('', turns('one', 'two'));
  a.cursor.saveTranscript(talk);
  a.exportAndCommit();
  b.pull(a);
  const path = b.cursor.saveTranscript({ ...talk, messages: turns('one', 'mine') });
  const mine = readFileSync(path, 'utf8');

  expect(b.run(['import']).stderr).toContain('diverged');
  expect(readFileSync(path, 'utf8')).toBe(mine);
  b.configure(config);
  b.cam('import', ...flags);
  expect(readFileSync(path, 'utf8')).toBe(transcript(talk));
  b.cam('import', '--undo');
  expect(readFileSync(path, 'utf8')).toBe(mine);
});

test("a chat first exported from its transcript gains the database's detail later, and survives new row ids", () => {
  const [desk] = twoDesks();
  const talk = chat('Detail', [{ user: 'go' }, { run: 'ls', output: 'the output' }, { reply: 'Done' }]);
  const path = desk.cursor.saveTranscript({
    ...talk,
    messages: talk.messages.with(2, { reply: 'Done\n\nVisible reasoning' }),
  });
  desk.cam('export');
  desk.cursor.save(talk);
  desk.cam('export');
  expect(desk.json('show', 'w1-1').events.map((event) => event.text ?? event.output)).toEqual([
    'go',
    undefined,
    'the output',
    'Done',
  ]);

  rmSync(path);
  desk.cursor.save({
    ...talk,
    messages: talk.messages.map((message, n) => ({ ...message, id: `new-${n}` })),
  });
  expect(desk.json('export').files).toEqual([]);
});

test('a secret marker does not swallow an edit, or rewrite the rest of the chat', () => {
  const [desk] = twoDesks();
  const talk = chat('', [...turn('continue', 'We continue'), ...turn(fakeToken(), 'Got it')]);
  desk.cursor.saveTranscript(talk);
  desk.cam('export');
  desk.cursor.saveTranscript({ ...talk, messages: talk.messages.with(2, { user: 'continue' }) });
  desk.cam('export');
  expect(desk.json('show', 'w1-1').events.map(({ text }) => text)).toEqual([
    'continue',
    'We continue',
    'continue',
    'Got it',
  ]);
});

/** Desk B's copy has become the fork w2-1, and desk A has pulled it. */
function forked() {
  const [a, b] = twoDesks();
  const talk = a.cursor.save(chat('Forked', turns('one', 'from A')));
  a.exportAndCommit();
  b.pull(a);
  b.cursor.save({ ...talk, messages: turns('one', 'from B') });
  b.exportAndCommit();
  a.pull(b);
  return { a, b, talk, fork: b.json('show', 'w2-1').id };
}

test('a chat and its imported fork, both continued on one machine, stay two chats', () => {
  const { a, b, talk, fork } = forked();
  a.cam('import', '--sidebar');
  a.cursor.carryOn(fork, turn('A goes on'));
  a.exportAndCommit();
  b.pull(a);
  b.cam('import', '--sidebar');
  b.cursor.carryOn(talk.id, turn('B goes on'));
  b.cursor.carryOn(fork, turn('B answers'));
  b.cam('export');

  expect(['w2-1', 'w2-2'].map((code) => prompts(b, code).slice(2))).toEqual([
    ['A goes on', 'B answers'],
    ['B goes on'],
  ]);
  expect(b.json('export', '--full').files).toEqual([]);
});

test('a fork goes on being exported after its original is forgotten, and takes nothing from that', () => {
  const { a, b, talk } = forked();
  a.cam('forget', 'w1-1', '--yes');
  a.exportAndCommit();
  b.pull(a);
  b.cursor.carryOn(talk.id, turn('more'));
  b.cam('export');
  expect(prompts(b, 'w2-1')).toEqual(['one', 'from B', 'more']);
  expect(b.everything()).not.toContain('from A');
});

test('going on in Cursor after a plain import, which its database never saw, makes a fork', () => {
  const [a, b] = twoDesks();
  const talk = a.cursor.save(chat('Plain', turns('one')));
  a.exportAndCommit();
  b.pull(a);
  b.cursor.save({ ...talk, messages: turns('one', 'from B') });
  b.exportAndCommit();
  a.pull(b);
  a.cam('import');
  a.cursor.carryOn(talk.id, turn('from A'));
  appendFileSync(a.cursor.transcriptPath(talk), transcript({ messages: turn('from A') }));
  a.cam('export');

  expect(['w1-1', 'w1-2'].map((code) => prompts(a, code))).toEqual([
    ['one', 'from B'],
    ['one', 'from A'],
  ]);
  expect(a.json('export', '--full').files).toEqual([]);
});

test('a turn that an edit dropped stays dropped, though the transcript keeps it', () => {
  const [a] = twoDesks();
  const talk = a.cursor.save(chat('Talk', turns('one', 'two')));
  a.cursor.saveTranscript(talk);
  a.cam('export');
  a.cursor.carryOn(talk.id, turn('edited'), 2);
  a.cam('export');
  a.cursor.saveTranscript({ ...talk, messages: turns('one', 'two', 'edited') });
  a.cam('export');
  expect(a.ids()).toEqual([talk.id]);
  expect(prompts(a, 'w1-1')).toEqual(['one', 'edited']);
});

describe('lines that CAM rebuilt for an import', () => {
  /** Desk B has imported chats with every kind of call, which only desk A's database had. */
  function setUp(...flags) {
    const [a, b] = twoDesks();
    const { main } = saveSampleChats(a);
    const lint = { tool: 'read_lints', input: { paths: ['a.ts'] } };
    const talk = a.cursor.save(chat('Talk', [...main.messages, lint, ...turn('last')]));
    a.exportAndCommit();
    b.pull(a);
    b.cursor.open();
    b.cam('import', '--context', talk.id, ...flags);
    return { a, b, talk };
  }

  test('are no news once an edit has dropped their rows, even if the transcript goes on after them', () => {
    const { b, talk } = setUp('--sidebar');
    b.cursor.carryOn(talk.id, turn('edited'), 0);
    b.cam('export');
    expect(b.json('export', '--full').files).toEqual([]);
    appendFileSync(b.cursor.transcriptPath(talk), transcript({ messages: turn('edited') }));
    b.cam('export');
    expect(prompts(b, talk.id)).toEqual(['edited']);
    expect(prompts(b, talk.id, '--dropped').at(-1)).toBe('last');
  });

  test.each([[[]], [['--cli']]])('make no fork after an edit elsewhere (import %j)', (flags) => {
    const { a, b, talk } = setUp(...flags);
    a.cursor.carryOn(talk.id, turn('edited'), 0);
    a.exportAndCommit();
    b.pull(a);
    expect(b.json('export').files).toEqual([]);
  });

  test('are kept by an archive that never had their rows', () => {
    const { b, talk } = setUp('--sidebar');
    b.cursor.carryOn(talk.id, turn('edited'), 0);
    rmSync(b.archive, { recursive: true });
    b.cam('export');
    expect(prompts(b, talk.id, '--dropped').at(-1)).toBe('last');
  });
});
