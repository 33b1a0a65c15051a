import { expect, test } from '@jest/globals';
import { redactChat, scrubText } from '../src/redact-chat.js';
import { fakeToken } from './support/chats.js';
import { SAMPLES } from './support/secret-samples.js';

const RULES = { patterns: [], allow: [] };
const redact = (stored) => redactChat({ transcript: [], stored }, RULES).sources.stored;

function isRight({ record, secret }) {
  const text = JSON.stringify(redact(record));
  return secret
    ? !text.includes(secret.slice(0, 6)) && !text.includes(secret.slice(-7))
    : !text.includes('[secret:');
}

test.each([
  ['secrets are removed', true, 0.95],
  ['look-alikes are kept', false, 0.93],
])('of the model-labelled samples, nearly all %s', (_, areSecrets, least) => {
  const samples = SAMPLES.filter(({ secret }) => Boolean(secret) === areSecrets);
  expect(samples.filter(isRight).length / samples.length).toBeGreaterThanOrEqual(least);
});

test('a second redaction changes no sample, and a transcript is treated as a row is', () => {
  for (const { record } of SAMPLES) {
    const once = redact(record);
    expect(redact(once)).toEqual(once);
    expect(
      JSON.parse(redactChat({ transcript: [JSON.stringify(record)] }, RULES).sources.transcript[0]),
    ).toEqual(once);
  }
});

test('a private key goes without its first line, and in base64', () => {
  const [start, end] = ['BEGIN', 'END'].map((word) => `-----${word} PRIVATE KEY-----`);
  const rest = `${fakeToken('', 64)}\n${fakeToken('', 20)}\n${end}`;
  for (const text of [rest, btoa(`${start}\n${rest}`)])
    expect(scrubText(text, RULES)).toBe('[secret:private-key]');
});

test.each([
  'password Abc#12345 ',
  'a1',
  '| key | Abc#12345 |\n',
  'user,password\n',
  '-abcd',
  'token=',
  ' ',
  '密码1',
])('a megabyte of %j is read to its end', (piece) => {
  const text = `key Abc#12345\n${piece.repeat(1e6 / piece.length)}\n${fakeToken()}`;
  expect(scrubText(text, RULES).slice(-60)).toMatch(/\[secret:[\w-]+\]$/);
});
