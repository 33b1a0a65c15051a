import { expect, test } from '@jest/globals';
import { chat } from './support/chats.js';
import { Desk } from './support/desk.js';

// Text built to make a pattern backtrack. Work that grew with its square would run into the step's limit.
const LONG = process.env.FUZZ_RUNS ? 1_000_000 : 500_000;
const UNITS = [
  'a',
  ' ',
  '\n',
  '`',
  '` ``',
  '[',
  '![',
  '<',
  '<a_b>',
  '<user_query>',
  '</user_query>',
  '\\',
  '"',
  '>',
  '- ',
  '|',
  '*',
  '/',
  '.',
  '-',
  '#',
  '\x1b]',
  '\x1b[',
  '{{cam:',
  '[secret:',
  'password=',
  'token: ',
  'key="',
  'a://b:',
  '://',
  '@',
  'eyJ',
  'sk-',
  'curl ',
  'curl -b ',
  'key_a',
  'mysql ',
  'authorization: ',
  'Bearer ',
  'cat .env ',
  '.env',
  '<file path=".env">',
  '> .env <<A\n',
  `-----BEGIN PRIV${'ATE'} KEY-----`,
  'password=a1',
];

test.each([0, 1, 2, 3])('hostile text is exported and read in linear time, part %d', (part) => {
  const desk = new Desk();
  const units = UNITS.filter((_, index) => index % 4 === part);
  for (const unit of units) {
    const [long, parsed] = [LONG, 90_000].map((length) => `.env x${unit.repeat(length / unit.length)}x`);
    desk.cursor.saveTranscript(
      chat('', [{ user: long }, { reply: parsed }, { user: parsed }, { run: long }, { read: long }]),
    );
  }
  expect(desk.json('export').chats).toHaveLength(units.length);
  expect(desk.json('search', 'env', 'x')).toHaveLength(units.length);
});
