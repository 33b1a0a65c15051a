import { readFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { describeEvents, describeRow, readArchive, readTranscript } from './support/archived.js';
import { chat, transcript, turn, turns, uuid } from './support/chats.js';
import { BRANCH, Remote } from './support/clones.js';
import { write } from './support/cursor.js';
import { Desk, twoDesks } from './support/desk.js';
import { runWithFault, WHILE_MOVING } from './support/sabotage.js';
import { runAndSettle } from './support/scenes.js';

const RUDE = turn('Gerald is a walrus', 'Noted about the walrus');
const TALK = [...turn('one'), ...RUDE, ...turn('three')];

const STORES = {
  database: (desk, talk) => desk.cursor.save(talk),
  transcript: (desk, talk) => desk.cursor.saveTranscript(talk),
  both: (desk, talk) => desk.cursor.saveTranscript(desk.cursor.save(talk)),
  cli: (desk, { id, messages }) =>
    desk.cursor.saveCliChat(
      id,
      messages.map(({ user, reply }) =>
        user ? ['user', `<user_query>\n${user}\n</user_query>`] : ['assistant', reply],
      ),
    ),
};

const forgetTurns = (desk, { id }, numbers, ...flags) =>
  desk.cam('forget', id, '--turns', numbers, '--yes', ...flags);
const goOn = (talk, ...prompts) => ({ ...talk, messages: [...talk.messages, ...turns(...prompts)] });

function outline(messages) {
  return messages
    .filter((text) => !text.startsWith('Answer to'))
    .map((text) => text.replace(/^\[forgotten:\w+\]$/, 'GAP'))
    .join(', ');
}

/** Every archived chat, as in `['one, GAP, three']`, so that a fork shows too. */
const readOutlines = (desk) =>
  readArchive(desk.archive)
    .map(({ live }) => outline(live))
    .sort();

function expectGone(desk, words = /walrus/i) {
  const files = Object.entries({ ...desk.files(), ...desk.ownFiles() });
  expect(files.filter((file) => words.test(file.join('\n'))).map(([name]) => name)).toEqual([]);
}

function exported(store, messages = TALK, desk = new Desk(), title = 'Talk') {
  const talk = chat(title, messages);
  STORES[store](desk, talk);
  desk.cam('export');
  return { desk, talk };
}

describe.each(Object.keys(STORES))('from the store "%s"', (store) => {
  test('a turn leaves a gap, which stays as the chat goes on', () => {
    const { desk, talk } = exported(store);
    forgetTurns(desk, talk, '2');
    expectGone(desk);
    STORES[store](desk, goOn(talk, 'four'));
    desk.cam('export');
    expect(readOutlines(desk)).toEqual(['one, GAP, three, four']);
    expect(desk.cam('show', talk.id, '--turns', '3')).toContain('Answer to: three');
    expect(desk.json('export', '--full').files).toEqual([]);
    expectGone(desk);
    desk.cam('doctor');
  });

  test('of equal prompts, only the chosen one goes', () => {
    const equal = ['Done.', 'Done.', 'walrus', 'Done.', 'Done.'].flatMap((reply) => turn('continue', reply));
    const { desk, talk } = exported(store, equal);
    forgetTurns(desk, talk, '3');
    forgetTurns(desk, talk, '4');
    STORES[store](desk, { ...talk, messages: [...equal, ...turn('continue', 'Done.')] });
    desk.cam('export');
    const done = 'continue, Done.';
    expect(readOutlines(desk)).toEqual([[done, done, 'GAP', 'GAP', done, done].join(', ')]);
    expectGone(desk);
  });

  test('a last turn that was still running does not come back when it ends', () => {
    const { desk, talk } = exported(store, [...turn('one'), RUDE[0]]);
    forgetTurns(desk, talk, '2');
    STORES[store](desk, { ...talk, messages: TALK });
    desk.cam('export');
    expect(readOutlines(desk)).toEqual(['one, GAP, three']);
    expectGone(desk);
  });

  test('a title and a slug made from the turn go with it', () => {
    const { desk, talk } = exported(store, [...RUDE, ...turn('two')], new Desk(), 'Walrus remarks');
    expect(desk.entry(talk).markdown).toContain('walrus');
    forgetTurns(desk, talk, '1');
    expectGone(desk);
    STORES[store](desk, goOn(talk, 'three'));
    desk.cam('export');
    expect(readOutlines(desk)).toEqual(['GAP, two, three']);
    expectGone(desk);
  });
});

test.each(['database', 'transcript'])("a turn's subagents go, and another turn's stay: %s", (store) => {
  const desk = new Desk();
  const id = uuid('parent');
  const [rude, fine] = ['Look up the walrus', 'Look up the tests'].map((task) =>
    chat(task, turn(task), { parent: id }),
  );
  const start = (prompt, { title, id: agent }) => [{ user: prompt }, { task: title, agent }, { reply: 'Ok' }];
  const talk = chat('Talk', [...start('one', fine), ...start('two', rude)], { id });
  for (const one of [talk, rude, fine]) STORES[store](desk, one);
  desk.cam('export');
  expect(desk.everything()).toContain(`${rude.id}.jsonl`);
  forgetTurns(desk, talk, '2');
  expectGone(desk);
  desk.cam('export', '--full');
  expectGone(desk);
  expect(readArchive(desk.archive).map((one) => one.id)).toEqual([id, fine.id]);
});

test('a turn stays out after a compaction, and so does one that was already dropped', () => {
  const { desk, talk } = exported('transcript', [...turn('zebra'), ...TALK]);
  desk.commit();
  forgetTurns(desk, talk, '3');
  desk.cursor.saveTranscript({ id: talk.id, messages: [...RUDE, ...turns('three', 'four')] });
  desk.cam('export');
  expect(readOutlines(desk)).toEqual(['GAP, three, four']);
  expect(desk.cam('show', talk.id, '--dropped')).toContain('zebra');
  forgetTurns(desk, talk, '1', '--dropped');
  expectGone(desk, /walrus|zebra/i);
  expect(outline(readArchive(desk.archive)[0].dropped)).toBe('GAP, one');
});

test('of dropped turns with equal prompts, only the chosen one goes', () => {
  const { desk, talk } = exported('both', [
    ...turn('one'),
    ...turn('continue', 'walrus'),
    ...turn('continue', 'fine'),
  ]);
  desk.commit();
  desk.cursor.carryOn(talk.id, turn('two'), 2);
  desk.cursor.saveTranscript({ ...talk, messages: turns('one', 'two') });
  desk.cam('export');
  forgetTurns(desk, talk, '1', '--dropped');
  desk.cam('export', '--full');
  expectGone(desk);
  expect(outline(readArchive(desk.archive)[0].dropped)).toBe('GAP, continue, fine');
});

describe.each([
  ['transcript', ['import']],
  ['database', ['import', '--sidebar']],
])('with a teammate, in the %s', (store, importing) => {
  function share(desks) {
    const { talk } = exported(store, TALK, desks[0]);
    desks[1].cursor.open();
    return talk;
  }

  function carryOn({ cursor }, talk, prompt) {
    if (store === 'database') return cursor.carryOn(talk.id, turn(prompt));
    const before = readFileSync(cursor.transcriptPath(talk), 'utf8');
    const added = readFileSync(cursor.saveTranscript({ id: talk.id, messages: turn(prompt) }), 'utf8');
    write(cursor.transcriptPath(talk), before + added);
  }

  const readCursor = ({ cursor }, talk) =>
    outline(
      store === 'database'
        ? cursor.bubblesOf(talk.id).map(describeRow)
        : readTranscript(readFileSync(cursor.transcriptPath(talk), 'utf8')),
    );

  function shareOnBranch() {
    const remote = new Remote();
    const [a, b] = ['ann', 'ben'].map((id) => remote.clone(id));
    b.git('config', 'user.email', 'ben@example.com');
    const talk = share([a, b]);
    for (const desk of [a, b]) desk.cam('sync', '--yes');
    return { remote, a, b, talk };
  }

  test('who still has the turn in Cursor, it stays there and is never sent again', () => {
    const { remote, a, b, talk } = shareOnBranch();
    b.cam(...importing);
    carryOn(b, talk, 'four');
    b.hook();
    forgetTurns(a, talk, '2');
    for (const desk of [a, b, a]) desk.cam('sync', '--yes');
    a.cam(...importing);
    for (const desk of [a, b]) {
      expect(readOutlines(desk)).toEqual(['one, GAP, three, four']);
      expect(readCursor(desk, talk)).toBe('one, Gerald is a walrus, Noted about the walrus, three, four');
      expectGone(desk);
    }
    expect(remote.git(['grep', '-hi', '-e', 'walrus', '-e', 'Answer to: four', BRANCH])).not.toMatch(
      /walrus/i,
    );
  });

  test('a chat with a gap is imported and goes on, and its owner hears once who asked', () => {
    const { a, b, talk } = shareOnBranch();
    forgetTurns(b, talk, '2');
    b.cam(...importing);
    expect(readCursor(b, talk)).toBe('one, GAP, three');
    carryOn(b, talk, 'four');
    const sync = (desk) => Object.values(desk.run(['sync', '--yes'])).join('\n');
    expect(sync(b)).not.toContain('was forgotten by');
    expect(sync(a)).toMatch(/A turn of your chat w1-1 was forgotten by Test/);
    expect(sync(a)).not.toContain('was forgotten by');
    expect(readOutlines(a)).toEqual(['one, GAP, three, four']);
    expectGone(a);
  });

  test('a git merge keeps the gap and the new turn', () => {
    const [a, b] = twoDesks();
    const talk = share([a, b]);
    a.commit();
    b.pull(a);
    b.cam(...importing);
    carryOn(b, talk, 'four');
    b.exportAndCommit();
    forgetTurns(a, talk, '2');
    a.commit();
    runAndSettle(b, 'pull', a.project, 'main');
    b.exportAndCommit();
    expect(readOutlines(b)).toEqual(['one, GAP, three, four']);
    expectGone(b);
    b.cam('doctor');
  });

  test('replies go that an edit to the same prompt has dropped meanwhile', () => {
    const { a, b, talk } = shareOnBranch();
    b.cam(...importing);
    const again = turn(RUDE[0].user, 'Let us be kind');
    if (store === 'database') a.cursor.carryOn(talk.id, again, 2);
    else a.cursor.saveTranscript({ ...talk, messages: [...turn('one'), ...again] });
    a.cam('export');
    forgetTurns(b, talk, '2');
    for (const desk of [b, a]) desk.cam('sync', '--yes');
    expect(readOutlines(a)).toHaveLength(1);
    expectGone(a, /Noted about/);
  });

  test('copies in forks go too, even in one that is made later', () => {
    const { a, b, talk } = shareOnBranch();
    b.cam(...importing);
    carryOn(a, talk, 'from A');
    carryOn(b, talk, 'from B');
    a.cam('export');
    forgetTurns(a, talk, '2');
    for (const desk of [a, b, a]) desk.cam('sync', '--yes');
    expect(readOutlines(a)).toEqual(['one, GAP, three, from A', 'one, GAP, three, from B']);
    const fork = readArchive(a.archive).find(({ forkOf }) => forkOf);
    forgetTurns(a, fork, '3');
    for (const desk of [a, b]) desk.cam('sync', '--yes');
    expect(readOutlines(b)).toEqual(['one, GAP, GAP, from A', 'one, GAP, GAP, from B']);
    expectGone(b, /walrus|Answer to: three/i);
  });
});

test('two gaps in a row are two turns, though only the second is in the database', () => {
  const messages = [
    ...turn('one'),
    ...turn('continue', 'Left'),
    ...turn('continue', 'Right'),
    ...turn('four'),
  ];
  const { desk, talk } = exported('transcript', messages);
  desk.cursor.save({ ...talk, messages: messages.toSpliced(2, 2) });
  desk.cam('export');
  forgetTurns(desk, talk, '2-3');
  expect(desk.cam('show', talk.id, '--turns', '4')).toContain('Answer to: four');
  expect(desk.json('export', '--full').files).toEqual([]);
});

test.each([1, 2, 3, 4])('a forget that is killed at its move number %d can be run again', (nth) => {
  const { desk, talk } = exported('both', [...RUDE, ...turns('two', 'three')], new Desk(), 'Walrus remarks');
  const args = ['forget', talk.id, '--turns', '1,3', '--yes'];
  expect(runWithFault(desk, args, { ...WHILE_MOVING, nth, action: 'SIGKILL' }).struck).toBe(true);
  desk.cam(...args);
  expect(readOutlines(desk)).toEqual(['GAP, two, GAP']);
  expectGone(desk);
});

test('a refusal changes nothing', () => {
  const { desk, talk } = exported('both');
  const before = desk.files();
  const refused = [
    ...['4', '0', '2,4', '2-9', '3-2', '', ' ', '2,', '-', 'two'].map((range) => [
      `--turns=${range}`,
      '--yes',
    ]),
    ['--turns', '1', '--dropped', '--yes'],
    ['--dropped', '--yes'],
    ['--turns', '2'],
  ];
  for (const flags of refused) {
    expect({ flags, status: desk.run(['forget', talk.id, ...flags]).status }).toEqual({ flags, status: 2 });
  }
  desk.cam('export', '--full');
  expect(desk.files()).toEqual(before);
});

test('search, show, blame and handoff no longer give the words', () => {
  const desk = new Desk();
  const code = 'export function addUpInvoices(invoices) {\n  return invoices.reduce(addAmount, 0);\n}\n';
  const edit = { edit: write(`${desk.project}/sum.js`, code), before: '', after: code };
  const { talk } = exported('both', [...turn('one'), RUDE[0], edit, RUDE[1], ...turn('three')], desk);
  desk.commit();
  const commands = [
    ['search', 'Gerald'],
    ['show', talk.id],
    ['blame', 'sum.js:2'],
    ['handoff', talk.id],
  ];
  const listTelling = () => commands.filter((args) => /walrus/.test(desk.run(args).stdout));
  expect(listTelling()).toEqual(commands);
  forgetTurns(desk, talk, '2');
  expect(listTelling()).toEqual([]);
  expect(desk.cam('search', 'three')).toContain('Talk');
  expectGone(desk);
});

describe('after an edit that repeats the prompt of a later turn', () => {
  const tests = { run: 'npm test', output: 'ok' };
  const again = (reply, ...steps) => [{ user: 'continue' }, ...steps, { reply }];
  const BEFORE = [...turns('one', 'two'), ...again('Noted about the walrus', tests, { run: 'feed walrus' })];

  /** Ann has edited the chat. Ben's Cursor and archive are from before that. */
  function edit() {
    const remote = new Remote();
    const [a, b] = ['ann', 'ben'].map((id) => remote.clone(id));
    const { talk } = exported('transcript', BEFORE, a);
    for (const desk of [a, b]) desk.cam('sync', '--yes');
    b.cam('import');
    a.cursor.saveTranscript({ ...talk, messages: [...turn('one'), ...again('Edited', tests)] });
    a.cam('sync', '--yes');
    return { a, b, talk };
  }

  test('its replies are a dropped turn of their own, which can stay or go by itself', () => {
    const { a, talk } = edit();
    const show = () => describeEvents(a.json('show', talk.id, '--dropped', '--turns', '2').events);
    forgetTurns(a, talk, '1', '--dropped');
    expectGone(a, /Answer to: two/);
    expect(show()).toEqual(['$ feed walrus', 'Noted about the walrus']);
    expect(a.cam('show', talk.id, '--dropped')).toContain('── Turn 2 ──\n> [prompt sent again]');
    forgetTurns(a, talk, '2', '--dropped');
    expectGone(a);
    expect(readOutlines(a)).toEqual(['one, continue, $ npm test, Edited']);
  });

  test('its forgotten replies go from behind another dropped turn, which stays', () => {
    const { a, b, talk } = edit();
    forgetTurns(b, talk, '3');
    for (const desk of [b, a]) desk.cam('sync', '--yes');
    expectGone(a);
    expect(readArchive(a.archive).find(({ id }) => id === talk.id).dropped).toEqual([
      'two',
      'Answer to: two',
      expect.stringMatching(/^\[forgotten:/),
    ]);
  });

  test.each([
    ['changes nothing', [], ['one, GAP']],
    [
      'is a fork if it goes on',
      turn('four'),
      ['one, GAP', 'one, two, continue, $ npm test, $ feed walrus, Noted about the walrus, four'],
    ],
  ])('and is forgotten, a copy from before the edit %s', (_, added, outlines) => {
    const { a, b, talk } = edit();
    forgetTurns(a, talk, '2');
    a.cam('sync', '--yes');
    b.cam('sync', '--yes');
    b.cursor.saveTranscript({ ...talk, messages: [...BEFORE, ...added] });
    b.cam('sync', '--yes');
    expect(readOutlines(b)).toEqual(outlines);
  });
});

test('forgotten replies go from behind another dropped turn where an earlier CAM did not mark their start', () => {
  const [a, b] = twoDesks();
  const { talk } = exported('transcript', [...turns('one', 'two'), ...turn('continue', 'walrus')], a);
  a.commit();
  b.pull(a);
  a.cursor.saveTranscript({ ...talk, messages: [...turn('one'), ...turn('continue', 'Edited')] });
  a.cam('export');
  const state = `state/${talk.id}.jsonl`;
  a.write(state, a.read(state).replace('"withoutPrompt":true,', ''));
  a.commit();
  forgetTurns(b, talk, '3');
  b.commit();
  runAndSettle(a, 'pull', b.project, 'main');
  a.cam('export');
  expectGone(a);
  expect(a.read(state)).toContain('Answer to: two');
});

test('the title of a forgotten chat leaves the cache with the turn of its fork that gave it', () => {
  const [a, b] = twoDesks();
  const talk = chat('', RUDE);
  a.cursor.saveTranscript(goOn(talk, 'from A'));
  a.exportAndCommit();
  b.pull(a);
  b.cursor.saveTranscript(goOn(talk, 'from B'));
  b.exportAndCommit();
  b.cam('forget', talk.id, '--yes');
  b.cam('export');
  forgetTurns(b, readArchive(b.archive)[0], '1');
  expect(readOutlines(b)).toEqual(['GAP, from B']);
  expectGone(b);
});

test.each([1, 20])(
  'the name that an import took from a forgotten prompt of %d sentences stays out',
  (count) => {
    const [a, b] = twoDesks();
    const { talk } = exported('transcript', turn('Gerald is a walrus. '.repeat(count).trim(), 'Noted'), a);
    a.commit();
    b.pull(a);
    b.cursor.open();
    b.cam('import', '--sidebar');
    forgetTurns(b, talk, '1');
    b.cursor.carryOn(talk.id, turn('two'));
    b.cam('export');
    expect(readOutlines(b)).toEqual(['GAP, two']);
    expectGone(b);
  },
);

test('a turn that is forgotten in a fork stays out of the original on a branch without the fork', () => {
  const [a, b] = twoDesks();
  const talk = chat('', [...turn('one'), ...RUDE]);
  a.cursor.saveTranscript(goOn(talk, 'from A'));
  a.exportAndCommit();
  b.pull(a);
  b.git('branch', 'side');
  b.cursor.saveTranscript(goOn(talk, 'from B'));
  b.exportAndCommit();
  forgetTurns(
    b,
    readArchive(b.archive).find(({ forkOf }) => forkOf),
    '2',
  );
  b.commit();
  b.git('checkout', '-q', 'side');
  b.cam('export');
  expectGone(b);
});

test('equal turns that are forgotten in two chats stay out of both', () => {
  const desk = new Desk();
  const talks = [1, 2].map(() => exported('transcript', TALK, desk).talk);
  for (const talk of talks) forgetTurns(desk, talk, '2');
  for (const talk of talks) desk.cursor.saveTranscript(goOn(talk, 'four'));
  desk.cam('export');
  expect(readOutlines(desk)).toEqual(['one, GAP, three, four', 'one, GAP, three, four']);
});

const work = (prompt, reply) => [{ user: prompt }, { run: 'npm test', output: 'ok' }, { reply }];

test('a compaction that drops a turn and adds an equal one makes no fork beside a forget', () => {
  const [a, b] = twoDesks();
  const [done, kept] = [work('continue', 'Done.'), work('continue', 'Half way')];
  const talk = chat('');
  // With no times, only their order tells equal turns apart.
  const save = ({ cursor }, ...turns) =>
    write(cursor.transcriptPath(talk), transcript({ messages: turns.flat() }));
  save(a, done, kept, RUDE);
  a.exportAndCommit();
  b.pull(a);
  forgetTurns(a, talk, '3');
  a.commit();
  b.cam('import');
  save(b, kept, RUDE, done);
  b.exportAndCommit();
  runAndSettle(b, 'pull', a.project);
  expect(readOutlines(b)).toEqual(['continue, $ npm test, Half way, GAP, continue, $ npm test, Done.']);
});

test('a copy from before a forgotten edit does not bring back the turns that the edit dropped', () => {
  const [a, b] = twoDesks();
  const messages = [...work('continue', 'First'), ...work('continue', 'Second'), ...work('three', 'Third')];
  const { talk } = exported('transcript', messages, a);
  forgetTurns(a, talk, '2');
  a.commit();
  b.pull(a);
  b.cam('import');
  b.cursor.saveTranscript({ ...talk, messages: work('continue', 'Anew') });
  b.cam('export');
  forgetTurns(b, talk, '1');
  b.commit();
  a.pull(b);
  a.cam('export');
  expect(readOutlines(a)).toEqual(['GAP']);
});

test('a copy from before a compaction makes no fork when a later turn with its first prompt is forgotten', () => {
  const [a, b] = twoDesks();
  const [first, second, third] = [work('continue', 'First'), work('two', 'Second'), work('three', 'Third')];
  const { talk } = exported('transcript', [...first, ...second, ...third], a);
  forgetTurns(a, talk, '1-2');
  a.commit();
  b.pull(a);
  b.cam('import');
  const path = b.cursor.transcriptPath(talk);
  const [, gap] = readFileSync(path, 'utf8').split(/(?<=\n)/);
  write(path, gap + transcript({ messages: [...work('four', 'Fourth'), ...work('continue', 'Last')] }));
  b.cam('export');
  forgetTurns(b, talk, '3');
  b.commit();
  a.pull(b);
  a.cam('export');
  expect(readOutlines(a)).toEqual(['GAP, four, $ npm test, Fourth, GAP']);
});

test('a sidebar import shows a gap, though an edit has left the forgotten prompt in the database', () => {
  const { desk, talk } = exported('database');
  forgetTurns(desk, talk, '2');
  desk.cursor.carryOn(talk.id, [], 2);
  desk.cam('import', '--sidebar', talk.id);
  expect(outline(desk.cursor.bubblesOf(talk.id).map(describeRow))).toBe('one, GAP, three');
});

test('an edit of a forgotten turn is archived, though a dropped turn has the same words', () => {
  const [a, b] = twoDesks();
  const talk = chat('', [...turn('one'), ...turn('continue', 'Done.')]);
  const save = ({ cursor }, messages) => cursor.saveTranscript({ id: talk.id, messages });
  for (const messages of [talk.messages, [...turn('one'), ...RUDE]]) {
    save(a, messages);
    a.exportAndCommit();
  }
  forgetTurns(a, talk, '2');
  a.commit();
  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  b.cursor.carryOn(talk.id, turn('continue', 'Done.'), 2);
  save(b, talk.messages);
  b.cam('export');
  expect(readOutlines(b)).toEqual(['one, continue, Done.']);
});

test('a turn that is forgotten in a fork of a forgotten fork stays out of the first chat', () => {
  const [a, b] = twoDesks();
  const talk = chat('', [...turn('one'), ...RUDE]);
  const diverge = (shared, name) => {
    a.cursor.saveTranscript(goOn(shared, `${name} from A`));
    a.exportAndCommit();
    b.pull(a);
    b.cursor.saveTranscript(goOn(shared, `${name} from B`));
    b.exportAndCommit();
    a.pull(b);
    return readArchive(b.archive).find(({ forkOf }) => forkOf === shared.id);
  };
  const fork = diverge(talk, 'three');
  const last = diverge({ ...goOn(talk, 'three from B'), id: fork.id }, 'four');
  a.cam('forget', fork.id, '--yes');
  forgetTurns(a, last, '2');
  expectGone(a);
});

test("a turn that is forgotten in a duplicate is not brought back by the other chat's transcript", () => {
  const desk = new Desk();
  const messages = TALK.map((message, index) => ({ ...message, id: uuid(`shared ${index}`) }));
  const [first, duplicate] = ['First', 'Copy'].map((title) => desk.cursor.save(chat(title, messages)));
  desk.cam('export');
  forgetTurns(desk, duplicate, '2');
  desk.cursor.sql('DELETE FROM cursorDiskKV WHERE instr(key, ?)', first.id);
  desk.cursor.saveTranscript(goOn(first, 'four'));
  desk.cam('export');
  expectGone(desk);
});

test('an imported chat still waits on a branch without it, once its last turn is forgotten', () => {
  const [a, b] = twoDesks();
  const { talk } = exported('transcript', TALK, a);
  a.commit();
  b.git('branch', 'side');
  b.pull(a);
  b.cam('import');
  forgetTurns(b, talk, '3');
  b.commit();
  b.git('checkout', '-q', 'side');
  b.cursor.saveTranscript(chat('', turn('own')));
  b.cam('export');
  expect(readOutlines(b)).toEqual(['own']);
});

test("an import on a branch from before the forget leaves none of the turn's words in a cache", () => {
  const [a, b] = twoDesks();
  const talk = chat('', [...RUDE, ...turn('two')]);
  a.cursor.saveTranscript(talk);
  a.exportAndCommit();
  b.pull(a);
  b.git('branch', 'side');
  forgetTurns(b, talk, '1');
  b.commit();
  b.git('checkout', '-q', 'side');
  b.cam('import');
  expect(b.json('import').chats).toMatchObject([{ action: 'unchanged', title: 'Gerald is a walrus' }]);
  b.git('checkout', '-q', 'main');
  b.cam('export');
  expect(Object.values(b.ownFiles()).join()).not.toContain('walrus');
});

/** B has made a fork on `main`. Both desks have a branch `side` from before it. */
function forkBesideBranch() {
  const [a, b] = twoDesks();
  const { talk } = exported('transcript', [...RUDE, ...turn('two')], a);
  a.commit();
  b.pull(a);
  b.cam('import');
  for (const desk of [a, b]) desk.git('branch', 'side');
  a.cursor.saveTranscript(goOn(talk, 'from A'));
  a.exportAndCommit();
  b.pull(a);
  b.cursor.saveTranscript(goOn(talk, 'from B'));
  b.exportAndCommit();
  return { a, b, talk };
}

test("a forgotten turn's words leave the caches of a fork that only another branch has", () => {
  const { b, talk } = forkBesideBranch();
  expect(b.json('search', 'walrus')).not.toEqual([]);
  expect(readOutlines(b)).toHaveLength(2);
  b.git('checkout', '-q', 'side');
  forgetTurns(b, talk, '1');
  expect(Object.values(b.ownFiles()).join()).not.toContain('walrus');
});

test('an imported fork that this branch lacks has the gaps of its original, even in a cache', () => {
  const { a, b, talk } = forkBesideBranch();
  a.pull(b);
  a.cam('import');
  a.git('checkout', '-q', 'side');
  forgetTurns(a, talk, '1');
  expect(a.cam('export')).toContain('1 imported');
  expectGone(a);
});

test("a fork that its own desk has imported is still a fork on another branch, and has the original's gaps", () => {
  const { b, talk } = forkBesideBranch();
  const fork = readArchive(b.archive).find(({ forkOf }) => forkOf);
  rmSync(b.cursor.transcriptPath(talk));
  b.cam('import');
  b.git('checkout', '-q', 'side');
  forgetTurns(b, talk, '1');
  b.cam('export');
  expect(readArchive(b.archive).find(({ id }) => id === fork.id).forkOf).toBe(talk.id);
  expectGone(b);
});

test("a page's name that git brings back without the chat's files loses the forgotten words again", () => {
  const { desk, talk } = exported('both', [...RUDE, ...turn('two')], new Desk(), 'Walrus remarks');
  const findRecord = () => /^.*kind: chat.*$/m.exec(desk.read('registry.yaml'))[0];
  const record = findRecord();
  forgetTurns(desk, talk, '1');
  desk.cam('export');
  desk.write('registry.yaml', desk.read('registry.yaml').replace(findRecord(), record));
  desk.cam('export');
  expectGone(desk);
});

describe.each(['database', 'transcript'])('for a chat from the %s', (store) => {
  test.each([
    [1, '1-3', 'GAP, GAP, GAP'],
    [1, '1-2', 'GAP, GAP, continue, Right'],
    [2, '1-3', 'GAP, GAP, GAP'],
    [2, '2-3', 'continue, Left, GAP, GAP'],
  ])(
    'a transcript that took %d turns before a forget of %s, and a sidebar that took the gaps, bring no words back',
    (taken, numbers, expected) => {
      const [a, b] = twoDesks();
      const replies = numbers === '2-3' ? ['Left', 'A walrus', 'Right'] : ['A walrus', 'Left', 'Right'];
      const messages = replies.flatMap((reply) => turn('continue', reply));
      const { talk } = exported(store, messages.slice(0, 2 * taken), a);
      a.commit();
      b.cursor.open();
      b.pull(a);
      b.cam('import');
      STORES[store](a, { ...talk, messages: [...messages, ...turn('four')] });
      a.cam('export');
      forgetTurns(a, talk, numbers);
      a.commit();
      b.pull(a);
      b.cam('import');
      b.cam('import', '--sidebar');
      b.cursor.carryOn(talk.id, turn('five'));
      b.cam('export');
      expectGone(b);
      expect(readOutlines(b)).toEqual([`${expected}, four, five`]);
    },
  );
});
