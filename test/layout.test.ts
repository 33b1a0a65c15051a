import { expect, test } from '@jest/globals';
import { fit, wrap } from '../src/output.js';
import { chat } from './support/chats.js';
import { Desk } from './support/desk.js';

test('wide text is cut and wrapped by columns', () => {
  expect(fit('修复登录页面', 7)).toBe('修复登…');
  expect(fit('Привет, long world', 10)).toBe('Привет, l…');
  expect(wrap('修复登录页面', 5)).toEqual(['修复', '登录', '页面']);
});

test('wrapping keeps an indent and an empty line, and can keep a path whole', () => {
  expect(wrap('  one two three four', 9)).toEqual(['  one two', 'three', 'four']);
  expect(wrap('', 9)).toEqual(['']);
  expect(wrap('see /a/long/path/name now', 9, { hard: false })).toEqual(['see', '/a/long/path/name', 'now']);
});

test('a list lines up after a Chinese title', () => {
  const desk = new Desk();
  for (const title of ['修复登录页面', 'Twelve chars']) desk.cursor.save(chat(title));
  desk.cam('export');
  expect(desk.cam('list').match(/(?:修复登录页面|Twelve chars) {2}\S/g)).toHaveLength(2);
});
