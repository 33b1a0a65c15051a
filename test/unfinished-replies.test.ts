import { describe, expect, test } from '@jest/globals';
import { describeEvents, readArchive } from './support/archived.js';
import { chat, turn, uuid } from './support/chats.js';
import { Desk, twoDesks } from './support/desk.js';

/** A turn with the prompt "continue". Its rows' ids come from `name`. */
const step = (reply, name = reply) =>
  turn('continue', reply).map((message, n) => ({ ...message, id: uuid(`${name} ${n}`) }));
const texts = (messages) => messages.map(({ user, reply }) => user ?? reply);
const show = (desk, { id }) => describeEvents(desk.json('show', id).events);

describe.each(['database', 'transcript', 'both'])('in store: %s', (store) => {
  function hold(desk, talk, messages) {
    if (store !== 'transcript') desk.cursor.save({ ...talk, messages });
    if (store !== 'database') desk.cursor.saveTranscript({ id: talk.id, messages });
    desk.exportAndCommit();
  }

  test.each([
    ['inside a word', [...step('Step 6'), ...step('Later')], step('Step 61')],
    ['between words', [...step('Done'), ...step('Later')], step('Done with the parser')],
    ['at the end of a line', [...step('Done.'), ...step('Later')], step('Done.\n\nOne test fails.')],
    ['as the last of its copy', step('Step 6'), [...step('Step 61'), ...step('Later')]],
  ])('a finished reply that stops %s is not taken for a longer one', (_, short, long) => {
    const [a, b] = twoDesks();
    const [one, other] = [chat('Short first'), chat('Long first')];
    hold(a, one, short);
    hold(a, other, long);
    b.pull(a);
    hold(b, one, long);
    hold(b, other, short);
    for (const [{ id }, first, second] of [
      [one, short, long],
      [other, long, short],
    ]) {
      const archive = readArchive(b.archive);
      expect(archive.filter((held) => held.id === id)).toMatchObject([{ live: texts(first), dropped: [] }]);
      expect(archive.filter((held) => held.forkOf === id)).toMatchObject([{ live: texts(second) }]);
    }
  });

  test('a last reply that was still being written is completed', () => {
    const [desk, talk] = [new Desk(), chat('Growing')];
    const whole = [...step('Done with the parser', 'same'), ...step('Later')];
    hold(desk, talk, step(store === 'database' ? 'Done wi' : 'Done with', 'same'));
    hold(desk, talk, whole);
    expect(readArchive(desk.archive)).toMatchObject([{ live: texts(whole), dropped: [] }]);
  });
});

test('rows that stop inside a word are completed by the transcript that follows them', () => {
  const desk = new Desk();
  const talk = desk.cursor.save(chat('Streaming', step('Done wi')));
  desk.cam('export');
  desk.cursor.saveTranscript({ ...talk, messages: [...step('Done with it'), { reply: 'And more' }] });
  desk.cam('export');
  expect(readArchive(desk.archive)).toMatchObject([
    { live: ['continue', 'Done with it', 'And more'], dropped: [] },
  ]);
});

test('a reply that only the transcript has is shown, though it starts like the saved one', () => {
  const desk = new Desk();
  const talk = desk.cursor.save(chat('Lagging', step('Step 6')));
  desk.cursor.saveTranscript({ ...talk, messages: [...step('Step 6'), { reply: 'Step 61' }] });
  desk.cam('export');
  expect(show(desk, talk)).toEqual(['continue', 'Step 6', 'Step 61']);
});

test("a turn is lined up with its own lines, not with an earlier turn's that start alike", () => {
  const desk = new Desk();
  const talk = desk.cursor.save(chat('Compacted', [...step('Step 6'), ...step('Later')]));
  const written = ['Step 61', 'Step 6', 'Later'].flatMap((reply) => step(`${reply}\n\nReasoning`));
  desk.cursor.saveTranscript({ ...talk, messages: written });
  desk.cam('export');
  expect(show(desk, talk).filter((text) => text !== 'continue')).toEqual([
    'Step 61\n\nReasoning',
    'Step 6',
    'Later',
  ]);
});
