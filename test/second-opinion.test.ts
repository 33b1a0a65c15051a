import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { scrubText } from '../src/redact-chat.js';
import { listEnvSecrets } from '../src/redact-env.js';
import { KnownSecrets } from '../src/redact-known.js';
import { SecondOpinion } from '../src/redact-opinion.js';
import { chat, fakeToken, turn } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk } from './support/desk.js';

const NAME = 'lighthouse';

test.each([
  ['src/main.ts', NAME, true],
  ['README.md', NAME, true],
  ['src/main.ts', fakeToken('', 20), false],
  ['notes/exported.md', NAME, false],
  ['.specstory/history/a.json', NAME, false],
  ['deploy/secrets.yaml', NAME, false],
])('with %s committed, the local password %s stays in a prompt: %s', (file, value, stays) => {
  const desk = new Desk();
  write(join(desk.project, file), `Welcome to ${value}\n`);
  desk.commit();
  write(join(desk.project, '.env'), `DATABASE_URL=postgres://app:${value}@localhost/app\n`);
  const talk = desk.cursor.save(chat('Start', turn(`Set up ${value} for me`)));
  desk.cam('export');
  expect(desk.markdown(talk).includes(value)).toBe(stays);
  expect(desk.json('export', '--full').files).toEqual([]);
});

function allOpen(traces = [], answers = new Map()) {
  const searches = [];
  const opinion = new SecondOpinion(answers, () => ({
    tip: 'a',
    search: (values) => (searches.push(values), new Set(values)),
  }));
  return { searches, rules: { patterns: [], allow: [], known: new KnownSecrets(traces, 6, opinion) } };
}

test('values are searched for together, once one turns up, and never again', () => {
  const answers = new Map();
  const first = allOpen([], answers);
  for (const value of [NAME, 'harbour']) first.rules.known.learn(value, 'env');
  scrubText('Nothing of note', first.rules);
  expect(first.searches).toEqual([]);
  scrubText(`the ${NAME}`, first.rules);
  expect(first.searches).toEqual([[NAME, 'harbour']]);

  const later = allOpen(first.rules.known.traces, answers);
  expect(scrubText('the harbour', later.rules)).toBe('the harbour');
  expect(later.searches).toEqual([]);
  expect([...answers.keys()].join()).not.toContain(NAME);
});

test('a value that was learned with no second opinion stops spreading, but goes where it is called a password', () => {
  const old = new KnownSecrets();
  old.learn(NAME, 'env');
  const text = `the ${NAME}\nDB_PASSWORD=${NAME}`;
  expect(scrubText(text, allOpen(old.traces).rules)).toBe(`the ${NAME}\nDB_PASSWORD=[secret:password]`);
});

test('a forgotten text goes from within a word, though it is allowed, in the open and known already', () => {
  const { rules } = allOpen();
  rules.known.learn(NAME, 'env');
  expect(rules.known.learn(NAME, 'custom')).toBe(true);
  expect(scrubText(`${NAME} my${NAME}s`, { ...rules, allow: [NAME] })).toBe(
    '[secret:custom] my[secret:custom]s',
  );
});

test.each(['\n', '\r\n', '\r'])('a .env is read with %j as its line end', (end) => {
  expect(listEnvSecrets(['# local', 'PORT=3000', 'DB_PASSWORD=swordfish', 'A=1'].join(end))).toEqual([
    'swordfish',
  ]);
});

test('a word that the code takes up later stays in new chats, and is not restored in old ones', () => {
  const desk = new Desk();
  write(join(desk.project, 'a.ts'), 'nothing\n');
  desk.commit();
  write(join(desk.project, '.env'), `DB_PASSWORD=${NAME}\n`);
  const talk = desk.cursor.save(chat('Start', turn(`Try ${NAME}`)));
  desk.cam('export');
  write(join(desk.project, 'a.ts'), `${NAME}\n`);
  desk.git('commit', '-qm', 'Name it', 'a.ts');
  const later = desk.cursor.save(chat('Later', turn(`Rename ${NAME}`)));
  desk.cam('export', '--full');
  expect(desk.markdown(talk)).toContain('Try [secret:');
  expect(desk.markdown(later)).toContain(`Rename ${NAME}`);
  expect(desk.everything()).not.toContain(`Try ${NAME}`);
});

test('a rare word is found behind thousands of hits of a common one, and of hits that do not count', () => {
  const desk = new Desk();
  write(join(desk.project, 'a.md'), 'periwinkle\n'.repeat(5000));
  write(join(desk.project, 'b.ts'), 'request\n'.repeat(20_000));
  write(join(desk.project, 'c.ts'), `${NAME}\n`);
  desk.commit();
  write(join(desk.project, '.env'), `A_PASSWORD=request\nB_PASSWORD=${NAME}\nC_PASSWORD=periwinkle\n`);
  const talk = desk.cursor.save(chat('Start', turn(`See request, ${NAME}, periwinkle`)));
  desk.cam('export');
  expect(desk.markdown(talk)).toContain(`See request, ${NAME}, [secret:`);
});
