import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, fakeToken, turn, uuid } from './support/chats.js';
import { Desk } from './support/desk.js';

const manyTurns = (count, fields = () => undefined) =>
  Array.from({ length: count }, (_, n) =>
    turn(`Prompt ${n}`).map((message) => ({ ...message, fields: fields(n) })),
  ).flat();

/** One desk exports step by step with its cache, and the other reads everything each time. */
function twins(talk) {
  const desks = [new Desk({ id: 'desk' }), new Desk({ id: 'desk' })];
  const step = (change) => {
    for (const [index, desk] of desks.entries()) {
      change(desk.cursor);
      desk.cam('export', ...(index === 0 ? [] : ['--full']));
    }
    expect(desks[0].files()).toEqual(desks[1].files());
  };
  step((cursor) => cursor.saveTranscript(cursor.save(talk)));
  return { desk: desks[0], step };
}

test('a long chat whose start is not read again gives the same files as one that is', () => {
  // A field that is empty in all of the first batch, but not later.
  const talk = chat(
    'Long',
    manyTurns(260, (n) => ({ isAgentic: n === 250 })),
  );
  const { desk, step } = twins(talk);
  const goOn = (messages, keep) => {
    talk.messages = [...talk.messages.slice(0, keep), ...messages];
    step((cursor) => {
      cursor.carryOn(talk.id, messages, keep);
      cursor.saveTranscript(talk);
    });
  };
  goOn(turn(`Use ${fakeToken()}`));
  goOn(turn('And again'));
  expect(desk.everything()).not.toContain(fakeToken());

  step((cursor) => {
    const { bubbleId } = cursor.get(`composerData:${talk.id}`).fullConversationHeadersOnly[1];
    const key = `bubbleId:${talk.id}:${bubbleId}`;
    cursor.put(key, { ...cursor.get(key), text: 'Answer to: Prompt 0, at length' });
  });
  expect(desk.markdown(talk)).toContain('Prompt 0, at length');
  goOn(turn('Edited'), 500);
  expect(desk.entry(talk).prompts).toBe(251);
  desk.cam('doctor');
});

test('--verbose shows how little of a continued long chat is read', () => {
  const talk = chat('Long', manyTurns(260));
  const desk = new Desk();
  desk.cursor.saveTranscript(desk.cursor.save(talk));
  desk.cam('export');
  desk.cursor.carryOn(talk.id, turn(`Use ${fakeToken()}`));
  expect(desk.run(['export', '--verbose']).stderr).toContain('320 rows and 518 lines are settled');
  desk.cursor.carryOn(talk.id, turn('After a secret'));
  expect(desk.run(['export', '--verbose']).stderr).toContain('322 rows');
});

test('chats read in a thread give the same files and the same failures as chats read without one', () => {
  const talks = Array.from({ length: 30 }, (_, n) =>
    chat(`Chat ${n}`, [...turn(`Use ${fakeToken()}`), { edit: 'a.ts', before: 'a\n', after: `b${n}\n` }]),
  );
  const last = talks.reduce((a, b) => (a.id > b.id ? a : b));
  last.messages.push({
    reply: 'Deep',
    fields: { context: JSON.parse('['.repeat(300) + '1' + ']'.repeat(300)) },
  });
  const [atOnce, inParts] = [new Desk({ id: 'desk' }), new Desk({ id: 'desk' })];
  for (const { cursor } of [atOnce, inParts])
    cursor.keepOpen(() => talks.forEach((talk) => cursor.save(talk)));
  inParts.run(['export', ...talks.slice(0, 15).flatMap(({ id }) => ['--context', id])]);
  for (const desk of [atOnce, inParts]) {
    expect(desk.run(['export'])).toMatchObject({
      status: 3,
      stderr: expect.stringContaining('nested deeper'),
    });
  }
  expect(atOnce.ids()).toHaveLength(29);
  expect(atOnce.files()).toEqual(inParts.files());
});

test("the hook after one chat's turn takes other chats' new turns, and leaves their late rows to the session's end", () => {
  const desk = new Desk();
  const [ended, other, late] = ['Ended', 'Other', 'Late'].map((title) => desk.cursor.save(chat(title)));
  desk.cam('export');
  for (const { id } of [ended, late]) {
    const { bubbleId } = desk.cursor.get(`composerData:${id}`).fullConversationHeadersOnly[1];
    const row = desk.cursor.get(`bubbleId:${id}:${bubbleId}`);
    desk.cursor.put(`bubbleId:${id}:${bubbleId}`, { ...row, text: `${row.text}, finished` });
  }
  desk.cursor.carryOn(other.id, turn('Also finished'));
  const hook = (name) => {
    desk.run(['hooks', 'run'], {
      input: JSON.stringify({ hook_event_name: name, conversation_id: ended.id }),
    });
    return [ended, other, late].map((one) => desk.markdown(one).includes('finished'));
  };
  expect([hook('stop'), hook('sessionEnd')]).toEqual([
    [true, true, false],
    [true, true, true],
  ]);
});

test('a secret that only a transcript gives away goes from the chats that a thread has read meanwhile', () => {
  const [desk, value] = [new Desk(), fakeToken('', 20)];
  const idOf = (n) => `${String(n).padStart(8, '0')}${uuid(n).slice(8)}`;
  desk.cursor.saveTranscript(chat('Named', turn(`DB_PASSWORD=${value}`), { id: idOf(10) }));
  desk.cursor.keepOpen(() => {
    for (let n = 0; n < 30; n++) {
      const prompt = `Look at ${join(desk.project, 'a.ts')}${n > 10 ? ` and try ${value}` : ''}`;
      if (n !== 10) desk.cursor.save(chat(`Chat ${n}`, turn(prompt), { id: idOf(n) }));
    }
  });
  desk.cam('export');
  expect(desk.ids()).toHaveLength(30);
  expect(desk.everything()).not.toContain(value);
  expect(desk.everything()).not.toContain(desk.home);
  desk.cam('doctor');
});

test('pages that wait on disk for their codes are those that doctor would write', () => {
  const desk = new Desk();
  const reply = 'Many words. '.repeat(38_000);
  for (let n = 0; n < 37; n++) desk.cursor.saveTranscript(chat(`Chat ${n}`, turn(`Prompt ${n}`, reply)));
  desk.cam('export');
  desk.cam('doctor');
  expect(desk.git('status', '--short', '--ignored', '-uall')).not.toContain('staging');
});

const onLinux = process.platform === 'linux' && process.arch === 'x64' ? test : test.skip;

function exportUnder(desk, limit) {
  return desk.exec('sh', ['-c', `ulimit ${limit} && exec "$@"`, 'sh', process.execPath, desk.bin, 'export']);
}

onLinux('a large export needs few open files', () => {
  const desk = new Desk();
  desk.cursor.keepOpen(() => {
    for (let n = 0; n < 60; n++) desk.cursor.save(chat(`Chat ${n}`));
  });
  expect(exportUnder(desk, '-n 64')).toMatchObject({ status: 0, stderr: '' });
});

// The limit lets this version of Node start, and little more.
const onNode20 = process.versions.node.startsWith('20.') ? onLinux : test.skip;

onNode20('too little memory is a plain error even where the reading thread starts first', () => {
  const desk = new Desk();
  desk.cursor.save(chat('Talk'));
  desk.cursor.put('agentKv:blob:large', { text: 'x'.repeat(20_000_000) });
  expect(exportUnder(desk, '-v 1200000')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^error: .*ulimit -v/),
  });
});
