import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat } from './support/chats.js';
import { Desk, REPOSITORY, twoDesks } from './support/desk.js';

const PRETTIER = join(REPOSITORY, 'node_modules/prettier/bin/prettier.cjs');
const format = (desk, ...flags) =>
  expect(desk.exec(process.execPath, [PRETTIER, '--write', ...flags, '.']).status).toBe(0);
const codes = (desk) =>
  Object.fromEntries(desk.json('list').map(({ id, code, automaticCode }) => [id, [code, automaticCode]]));

function say(desk, title) {
  const talk = chat(title, [{ user: title }, { reply: '* one  \n* two\n\n```js\nlet a = "b"  \n```' }]);
  desk.cursor.save(talk);
  desk.cam('export');
  return talk;
}

test('Prettier, git diff --check and a final newline find nothing wrong with an export', () => {
  const desk = new Desk();
  say(desk, 'Gate');
  const before = desk.files();
  format(desk);
  expect(desk.files()).toEqual(before);
  desk.git('add', '-A');
  desk.git('diff', '--cached', '--check');
  for (const [name, text] of Object.entries(before)) desk.write(name, `${text.replace(/ +$/gm, '')}\n`);
  expect(desk.json('doctor').ok).toBe(true);
});

test.each([1, 2])('an archive reformatted on both sides opens after a merge (%i chats each)', (count) => {
  const [a, b] = twoDesks();
  say(a, 'Start');
  format(a, '--no-config');
  a.commit();
  b.pull(a);
  say(b, 'Early');
  format(b, '--no-config');
  b.commit();
  a.pull(b);
  for (const [side, desk] of [a, b].entries()) {
    for (let n = 0; n < count; n++)
      desk.cam('code', 'set', say(desk, `Work ${side} ${n}`).id, `w${side + 1}.long-label${n}`);
    format(desk, '--no-config');
    desk.commit();
  }
  const expected = { ...codes(a), ...codes(b) };
  expect(a.pull(b)).toBe(true);
  expect(codes(a)).toEqual(expected);
  expect(a.json('doctor').ok).toBe(true);
  a.cam('export');
  expect(a.read('registry.yaml')).not.toMatch(/^ /m);
  expect(codes(a)).toEqual(expected);
});
