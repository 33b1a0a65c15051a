import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { beforeEach, expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { Desk } from './support/desk.js';

let desk;
let first;
const indexFiles = () => Object.keys(desk.ownFiles()).filter((path) => /\.(?:words|text)$/.test(path));
const indexText = () =>
  indexFiles()
    .map((path) => readFileSync(path, 'utf8'))
    .join();
const countIndexed = () => desk.run(['search', 'walrus', '--verbose']).stderr.split('Indexing').length - 1;

beforeEach(() => {
  desk = new Desk();
  first = chat('One', turn('A walrus with a tuba'));
  for (const saved of [first, chat('Two', turn('Another walrus'))]) desk.cursor.save(saved);
  desk.cam('export');
});

test('only changed chats are indexed again', () => {
  expect([countIndexed(), countIndexed()]).toEqual([2, 0]);
  desk.cursor.save({ ...first, messages: [...first.messages, ...turn('And a piano')] });
  desk.cam('export');
  expect(countIndexed()).toBe(1);
  expect(desk.json('search', 'piano')).toMatchObject([{ turn: 2 }]);
  expect(indexFiles()).toHaveLength(4);
});

test('a damaged, deleted or unwritable index changes no result', () => {
  const hits = desk.json('search', 'walrus');
  const folder = dirname(indexFiles()[0]);
  for (const damage of [
    (text) => text.replaceAll('walrus', 'walnut'),
    (text) => text.slice(0, 70),
    () => '',
  ]) {
    for (const path of indexFiles()) writeFileSync(path, damage(readFileSync(path, 'utf8')));
    expect(desk.json('search', 'walrus')).toEqual(hits);
  }
  rmSync(folder, { recursive: true });
  writeFileSync(folder, 'A file in the place of the folder');
  expect(desk.json('search', 'walrus')).toEqual(hits);
});

test('searches that run at once leave a whole index', async () => {
  const runs = await Promise.all([1, 2, 3].map(() => desk.start(['search', 'walrus'])));
  expect(runs).toMatchObject(runs.map(() => ({ status: 0, stderr: '' })));
  expect(countIndexed()).toBe(0);
});

test('a forget leaves no text of the chat in the index', () => {
  countIndexed();
  expect(indexText()).toContain('tuba');
  desk.cam('forget', first.id, '--yes');
  expect(indexText()).not.toContain('tuba');
  expect(desk.json('search', 'tuba')).toEqual([]);
});
