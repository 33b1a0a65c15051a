import { expect, test } from '@jest/globals';
import { chat } from './support/chats.js';
import { CodeDesk } from './support/code.js';

const SHELVES = `export function reshelve(books) {
  const parkingOffset = 700000;
  return books.map((book) => book.slot + parkingOffset);
}
`;
const WHY = '`parkingOffset` moves every book aside first, because two books may never share a slot.';
const CHORES = Array.from(
  { length: 40 },
  (_, n) => `- Step ${n}: tidied the lamps and chairs as agreed.`,
).join('\n');
const EDIT = Symbol('the edit');
const GO = { user: 'Go ahead' };

/** Archives a chat that writes a file, and blames one line of it. */
function blame(messages, { code = SHELVES, before = '', line = 2 } = {}) {
  const desk = new CodeDesk();
  const path = desk.put('shelves.js', code);
  const edit = { edit: path, before, after: code };
  desk.cursor.save(
    chat(
      'Library',
      messages.map((one) => (one === EDIT ? edit : one)),
    ),
  );
  desk.cam('export');
  const target = `shelves.js:${line}`;
  return { ...desk.json('blame', target)[0].why, print: () => desk.cam('blame', target) };
}

test('the part of a long summary that is about the line is quoted, and the rest is not', () => {
  const { said, reason, print } = blame([GO, { reply: 'On it.' }, EDIT, { reply: `${CHORES}\n- ${WHY}` }]);
  expect(said).toEqual([{ turn: 1, source: 'reply', text: WHY }]);
  expect(print().replace(/\s+/g, ' ')).toContain(`Said (reply, turn 1) ${WHY} Edit`);
  expect(reason).toMatch(/^On it\. … - Step 0/);
});

test.each([
  [
    'plan',
    { tool: 'CreatePlan', input: { name: 'Library', overview: 'Tidy up', plan: `${CHORES}\n- ${WHY}` } },
  ],
  ['prompt', { user: `${CHORES}\n\n${WHY}` }],
])('a reason that is only in an earlier %s is found', (source, message) => {
  const start = source === 'plan' ? [{ user: 'Plan it' }, message] : [message];
  const { said } = blame([...start, { reply: 'Ready.' }, GO, EDIT]);
  expect(said).toEqual([{ turn: 1, source, text: WHY }]);
});

test('nothing is said where nothing is about the line', () => {
  const { said, print } = blame([GO, { reply: 'Let me write that for you now.' }, EDIT, { reply: CHORES }]);
  expect(said).toEqual([]);
  expect(print()).not.toMatch(/Said|lamps/);
});

test('the reply before a small edit counts even if it names nothing in it', () => {
  const text = 'The database rejects two rows in one place, so everything has to get out of the way first.';
  expect(blame([GO, { reply: text }, EDIT]).said).toEqual([{ turn: 1, source: 'reply', text }]);
});

test('fenced code and a pasted log are not quoted', () => {
  const log = 'step failed while loading parkingOffset from cache\n12ms\n'.repeat(10);
  const code = '```js\n// we set the parkingOffset up here once more\n```';
  expect(blame([{ user: log }, EDIT, { reply: code }]).said).toEqual([]);
});

test('a reason that is given twice is quoted once', () => {
  expect(blame([GO, { reply: WHY }, EDIT, { reply: `Done: ${WHY}` }]).said).toHaveLength(1);
});

test('a prompt that is shown under Asked is not printed again', () => {
  const { said, print } = blame([{ user: WHY }, EDIT]);
  expect(said).toEqual([{ turn: 1, source: 'prompt', text: WHY }]);
  expect(print()).not.toContain('Said');
});

test('quotes are whole sentences, and 1,800 characters at most', () => {
  const sentences = [...'abcdefghijkl'].map(
    (letter) =>
      `The parkingOffset is there because ${Array.from({ length: 70 }, (_, n) => `${letter}x${n}`).join(' ')} ends.`,
  );
  const texts = blame([GO, EDIT, { reply: sentences.join(' ') }]).said.map(({ text }) => text);
  expect(texts.length).toBeGreaterThan(2);
  expect(sentences).toEqual(expect.arrayContaining(texts));
  expect(texts.join('').length).toBeLessThanOrEqual(1800);
});

test.each([
  ['Die Lampen und Stühle sind jetzt aufgeräumt.', 'Mit parkingOffset rückt jedes Buch zuerst zur Seite.'],
  ['Лампы и стулья теперь стоят на местах.', 'Сначала parkingOffset сдвигает все книги в сторону.'],
  ['灯和椅子都已经整理好了。', '先用parkingOffset把每本书移开，两本书不能同位。'],
])('a name finds its passage in another language: %s', (other, text) => {
  const { said } = blame([GO, EDIT, { reply: `${other}\n\n${text}\n\n${other}` }]);
  expect(said.map((quote) => quote.text)).toEqual([text]);
});

test('a quote cannot send escape sequences to the terminal', () => {
  const { print } = blame([GO, EDIT, { reply: WHY.replace('aside', '\x1b[2Jaside') }]);
  expect(print()).toContain('book aside');
});

test('a shortened edit keeps its changed lines, and drops context instead', () => {
  const write = (kind) =>
    Array.from(
      { length: 14 },
      (_, n) => `const shelfNumber${n} = '${n >= 5 && n < 8 ? kind : 'kept'}';\n`,
    ).join('');
  const { edit } = blame([GO, EDIT], { before: write('old'), code: write('new'), line: 8 });
  expect(edit).toHaveLength(7);
  expect(edit.filter((line) => line[0] !== ' ')).toEqual([
    ...[5, 6, 7].map((n) => `-const shelfNumber${n} = 'old';`),
    ...[5, 6, 7].map((n) => `+const shelfNumber${n} = 'new';`),
  ]);
});
