import { beforeAll, describe, expect, test } from '@jest/globals';
import { describeEvents, describeRow, parseLines, readArchive } from './support/archived.js';
import { chat, uuid } from './support/chats.js';
import { Desk, twoDesks } from './support/desk.js';
import { runAndSettle } from './support/scenes.js';

/** `c2` is the prompt "continue" and the reply "Step 2.", `d2` has the reply "Done.", and `x2` is like no other. */
function messages(names) {
  return names
    .split(' ')
    .filter(Boolean)
    .flatMap((name) => [
      { id: uuid(`${name} prompt`), user: name[0] === 'x' ? `Task ${name}` : 'continue' },
      { id: uuid(`${name} reply`), reply: name[0] === 'd' ? 'Done.' : `Step ${name.slice(1)}.` },
    ]);
}
const texts = (list) => list.map(({ user, reply }) => user ?? reply);

/** What Cursor holds at three exports, and what has been dropped by then. */
const HISTORIES = [
  ['compacted', ['x0 c1 c2 c3 c4', 'c3 c4 c5', 'c3 c4 c5'], 'x0 c1 c2'],
  ['compacted twice', ['x0 c1 c2 c3', 'c2 c3 c4', 'c4 c5'], 'x0 c1 c2 c3'],
  ['compacted in the middle', ['x0 c1 c2 c3 c4', 'x0 c3 c4', 'x0 c3 c4 c5'], 'c1 c2'],
  ['edited', ['x0 c1 c2 c3', 'x0 c1 x4', 'x0 c1 x4 c5'], 'c2 c3'],
  ['compacted, with equal replies', ['x0 d1 d2 d3 x4', 'd3 x4 d5', 'd3 x4 d5'], 'x0 d1 d2'],
  ['edited, with equal replies', ['x0 d1 d2 d3', 'x0 d1 x4', 'x0 d1 x4 d5'], 'd2 d3'],
  ['edited twice, dropping equal turns', ['x0 d1', 'x0 x2 d3', 'x0 x2 x4'], 'd1 d3'],
  ['only continued, with equal replies', ['d0', 'd0 d1', 'd0 d1 d2 d3'], ''],
];

describe.each(['database', 'transcript', 'both'])('a chat of "continue" prompts in store: %s', (store) => {
  const chats = new Map(HISTORIES.map(([name]) => [name, chat(name)]));
  let desk, archived;

  beforeAll(() => {
    desk = new Desk();
    for (const round of [0, 1, 2]) {
      for (const [name, versions] of HISTORIES) {
        const talk = { ...chats.get(name), messages: messages(versions[round]) };
        if (store !== 'transcript')
          desk.cursor.save(talk, { record: { lastUpdatedAt: talk.created + round + 1 } });
        if (store !== 'database') desk.cursor.saveTranscript({ ...talk, created: undefined });
      }
      desk.exportAndCommit();
    }
    archived = readArchive(desk.archive);
  });

  // With neither ids nor times, a turn that is said again after an edit is the same turn.
  const tellable = HISTORIES.filter(([name]) => store !== 'transcript' || !name.startsWith('edited twice'));

  test.each(tellable)('that is %s drops exactly what went', (name, versions, gone) => {
    const { id } = chats.get(name);
    expect(archived.filter((one) => one.id === id || one.forkOf === id)).toMatchObject([
      { live: texts(messages(versions[2])), dropped: texts(messages(gone)) },
    ]);
    // Where messages have ids, equal words do not stand in for the very rows.
    const rows = store === 'transcript' ? [] : parseLines(desk.read(`state/${id}.jsonl`));
    expect(
      rows.filter(({ kind, record }) => kind === 'dropped' && record).map(({ record }) => record.bubbleId),
    ).toEqual(store === 'transcript' ? [] : messages(gone).map((message) => message.id));
  });
});

describe('a prompt that one store has twice', () => {
  const [ask, again] = [{ user: 'Run it' }, { user: 'continue' }];
  const [ran, done] = [{ reply: 'It ran.' }, { reply: 'Done.' }];
  const once = [ask, ran, again, done];
  const CASES = [
    ['at the start', [ask, ask, ran, again, done]],
    ['at the end', [ask, ran, again, again, done]],
    ['with no reply yet', [ask, ran, again, done, again]],
  ].flatMap(([where, twice]) => [
    [`${where} of the database`, chat(where, twice), once],
    [`${where} of the transcript`, chat(where, once), twice],
  ]);
  let desk;

  beforeAll(() => {
    desk = new Desk();
    for (const [, stored, lines] of CASES)
      desk.cursor.saveTranscript({ ...desk.cursor.save(stored), messages: lines });
    desk.cam('export');
  });

  test.each(CASES)('%s never doubles its reply', (_, { id }) => {
    const files = desk.files();
    const page = Object.entries(files).find(
      ([name, text]) => name.startsWith('markdown/') && text.includes(id),
    )[1];
    for (const text of [page, files[`raw/${id}.jsonl`]])
      expect(text.replace(/^## .*/gm, '').match(/It ran\.|Done\./g)).toEqual(['It ran.', 'Done.']);
  });

  test('is settled after one export', () => {
    expect(desk.json('export', '--full').files).toEqual([]);
  });
});

test('a prompt that two workstations dropped is listed once, though only one transcript gave its time', () => {
  const [a, b] = twoDesks();
  const talk = chat('', messages('x0 x1'));
  a.cursor.saveTranscript(talk);
  b.cursor.saveTranscript({ ...talk, created: undefined });
  for (const [desk, edited] of [
    [a, 'x0 x2'],
    [b, 'x0 x2 x3'],
  ]) {
    desk.exportAndCommit();
    desk.cursor.saveTranscript({ id: talk.id, messages: messages(edited) });
    desk.exportAndCommit();
  }
  runAndSettle(a, 'pull', '-q', b.project, 'main');
  expect(describeEvents(a.json('show', talk.id, '--dropped').events)).toEqual(texts(messages('x1')));
});

test.each(['d0', 'd0 x1', 'd0 d1'])(
  'rows of a turn stay with it, though "%s" has an equal turn without rows',
  (names) => {
    const [a, b] = twoDesks();
    const talk = chat('', messages(names));
    a.cursor.saveTranscript(talk);
    a.exportAndCommit();
    b.pull(a);
    b.cursor.open();
    b.cam('import', '--sidebar');
    for (const added of ['d2', 'd3']) {
      talk.messages.push(...messages(added));
      b.cursor.carryOn(talk.id, messages(added));
      b.cursor.saveTranscript(talk);
      b.exportAndCommit();
      expect(b.json('export', '--full').files).toEqual([]);
      expect(readArchive(b.archive)).toMatchObject([{ live: texts(talk.messages), dropped: [] }]);
    }
    // Only a row names its model.
    const prompts = b.json('show', talk.id).events.filter(({ role }) => role === 'user');
    expect(prompts.map(({ model }) => Boolean(model))).toEqual([
      ...names.split(' ').map(() => false),
      true,
      true,
    ]);
  },
);

test('of equal turns in a transcript, the one with the same time gets the rows', () => {
  const desk = new Desk();
  const talk = chat('', messages('d0 d1 d2'));
  desk.cursor.saveTranscript(talk);
  desk.cursor.save({ ...talk, created: talk.created + 2 * 60_000, messages: messages('d1') });
  desk.cam('export');
  const prompts = desk.json('show', talk.id).events.filter(({ role }) => role === 'user');
  expect(prompts.map(({ model }) => Boolean(model))).toEqual([false, true, false]);
});

test.each([
  ['x0 d1', 'x0 x2 d3'],
  ['x0 x2 d3', 'x0 d1'],
])('"%s" and "%s" from two workstations are two versions, though they end alike', (...versions) => {
  const desks = twoDesks();
  const { id } = chat('');
  for (const [index, desk] of desks.entries()) {
    if (index > 0) desk.pull(desks[0]);
    desk.cursor.saveTranscript({ id, messages: messages(versions[index]) });
    desk.exportAndCommit();
  }
  const lives = readArchive(desks[1].archive).map(({ live }) => live);
  expect(lives.sort()).toEqual(versions.map((names) => texts(messages(names))).sort());
  expect(desks[1].json('export', '--full').files).toEqual([]);
});

test('a first prompt that is sent again with another id is another turn', () => {
  const desk = new Desk();
  const talk = chat('');
  for (const names of ['c1', 'c2']) {
    desk.cursor.save(
      { ...talk, messages: messages(names) },
      { record: { lastUpdatedAt: talk.created + Number(names[1]) } },
    );
    desk.exportAndCommit();
  }
  const rows = parseLines(desk.read(`state/${talk.id}.jsonl`)).filter(({ record }) => record.bubbleId);
  expect(rows.map(({ kind, record }) => [kind, record.bubbleId])).toEqual([
    ...messages('c2').map(({ id }) => ['message', id]),
    ...messages('c1').map(({ id }) => ['dropped', id]),
  ]);
});

test('an import does not take the rows that an edit left behind for those of a new turn in that place', () => {
  const [a, b] = twoDesks();
  const { id } = chat('');
  b.cursor.open();
  for (const names of ['x0 x1', 'x0 x2']) {
    a.cursor.saveTranscript({ id, messages: messages(names) });
    a.exportAndCommit();
    b.pull(a);
    b.cam('import', '--sidebar');
    expect(b.cursor.bubblesOf(id).map(describeRow)).toEqual(texts(messages(names)));
    b.cursor.carryOn(id, [], 2);
    b.cursor.saveTranscript({ id, messages: messages('x0') });
  }
});

test("a teammate's next turn is archived, though a dropped turn has the same words", () => {
  const [a, b] = twoDesks();
  const { id } = chat('');
  for (const names of ['x0 d1', 'x0 x2']) {
    a.cursor.saveTranscript({ id, messages: messages(names) });
    a.exportAndCommit();
  }
  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  b.cursor.carryOn(id, messages('d3'));
  b.cursor.saveTranscript({ id, messages: messages('x0 x2 d3') });
  b.cam('export');
  expect(readArchive(b.archive)).toMatchObject([{ live: texts(messages('x0 x2 d3')) }]);
});

test("an edit of a teammate's turn is archived, though a dropped turn has the same words", () => {
  const [a, b] = twoDesks();
  const talk = chat('', messages('x0 d1'));
  a.cursor.saveTranscript({ id: talk.id, messages: talk.messages });
  a.exportAndCommit();
  a.cursor.saveTranscript({ id: talk.id, messages: messages('x0 x2') });
  a.cursor.save({ ...talk, messages: messages('x0 x2') });
  a.exportAndCommit();
  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  b.cursor.carryOn(talk.id, messages('d3'), 2);
  b.cursor.saveTranscript({ id: talk.id, messages: messages('x0 d3') });
  b.cam('export');
  expect(readArchive(b.archive)).toMatchObject([{ live: texts(messages('x0 d3')) }]);
});

describe('where git has taken the old transcript with the new state', () => {
  /** What `show` gives, once the chat has gone from the turns `before` to those of each store. */
  function showTorn({ before, database, transcript }, ...flags) {
    const desk = new Desk();
    const talk = chat('', messages(before));
    desk.cursor.saveTranscript(talk);
    desk.exportAndCommit();
    const raw = `raw/${talk.id}.jsonl`;
    const old = desk.read(raw);
    desk.cursor.save({ ...talk, messages: messages(database) });
    desk.cursor.saveTranscript({ ...talk, messages: messages(transcript) });
    desk.cam('export');
    desk.write(raw, old);
    return describeEvents(desk.json('show', talk.id, ...flags).events);
  }

  test('a turn is dropped once', () => {
    expect(showTorn({ before: 'x0 x1', database: 'x2', transcript: 'x2' }, '--dropped')).toEqual(
      texts(messages('x0 x1')),
    );
  });

  test('a turn that only the transcript has stays', () => {
    expect(showTorn({ before: 'x0', database: 'x1', transcript: 'x0 x1' })).toEqual(texts(messages('x0 x1')));
  });
});

test('two chats of one Cursor do not take turns at editing the fork of a fork', () => {
  const [a, b] = twoDesks();
  const talk = chat('');
  const save = (desk, id, names) => desk.cursor.saveTranscript({ id, messages: messages(names) });
  const exchange = (from, to) => {
    from.exportAndCommit();
    to.pull(from);
  };
  save(a, talk.id, 'x0 x1');
  exchange(a, b);
  save(b, talk.id, 'x0 d2');
  exchange(b, a);
  const fork = readArchive(a.archive).find(({ forkOf }) => forkOf).id;
  a.cam('import');
  save(b, talk.id, 'x0 d2 x3');
  exchange(b, a);
  save(a, fork, 'x0 d2 x4');
  exchange(a, b);
  b.cursor.saveTranscript({ id: talk.id, messages: messages('x0 x1 x5') });
  exchange(b, a);
  save(a, talk.id, 'x0 d2 x6');
  a.cam('export');
  const lives = readArchive(a.archive).map(({ live }) => live);
  for (const names of ['x0 d2 x4', 'x0 d2 x6']) expect(lives).toContainEqual(texts(messages(names)));
  expect(a.json('export', '--full').files).toEqual([]);
});

test('a turn that was sent again to the same words is kept in a fork once a teammate replaces the first', () => {
  const [a, b] = twoDesks();
  const talk = a.cursor.save(chat('', messages('x0 d1')));
  a.exportAndCommit();
  a.cursor.carryOn(talk.id, messages('d2'), 2);
  expect(a.json('export').files).toEqual([]);
  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  b.cursor.carryOn(talk.id, messages('x3'), 2);
  b.exportAndCommit();
  a.pull(b);
  a.cam('export');
  const rows = readArchive(a.archive).map(({ rowIds }) => rowIds);
  expect(rows).toHaveLength(2);
  for (const names of ['x0 d2', 'x0 x3']) expect(rows).toContainEqual(messages(names).map(({ id }) => id));
});

test('an edit of an imported chat is not taken for the later turn whose words it has', () => {
  const [a, b] = twoDesks();
  const { id } = chat('');
  a.cursor.saveTranscript({ id, messages: messages('x0 x1 d2') });
  a.exportAndCommit();
  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  b.cursor.carryOn(id, messages('d3'), 2);
  b.cursor.saveTranscript({ id, messages: messages('x0 d3') });
  b.cam('export');
  expect(readArchive(b.archive)).toMatchObject([
    { live: texts(messages('x0 d3')), dropped: texts(messages('x1 d2')) },
  ]);
});

test.each([
  ['a copy from before an edit makes no fork, though its transcript has lost its times', true, 1],
  ['a turn with a time is kept, though a dropped turn without one has its words', false, 2],
])('%s', (_, wasTimed, count) => {
  const [a, b] = twoDesks();
  const { id, created } = chat('');
  const save = (desk, names, isTimed) =>
    desk.cursor.saveTranscript({ id, created: isTimed ? created : undefined, messages: messages(names) });
  for (const names of ['d0', 'x1']) {
    save(a, names, wasTimed);
    a.exportAndCommit();
  }
  b.pull(a);
  save(b, 'd0', !wasTimed);
  b.cam('export');
  expect(readArchive(b.archive)).toHaveLength(count);
});
