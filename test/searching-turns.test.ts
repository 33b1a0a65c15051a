import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { Desk } from './support/desk.js';

let desk;
const beds = chat('Beds', [
  ...turn('Dig near the hazel', 'Dug.'),
  ...turn('Water the roses', 'Watered.'),
  ...turn('Prune the hazel and the roses', 'Pruned.'),
]);
const marked = ({ snippet, highlights }) => highlights.map(({ start, end }) => snippet.slice(start, end));

beforeAll(() => {
  desk = new Desk();
  const prompts = [
    'Corrige a configuração',
    'Đổi danh sách bệnh nhân',
    'İstanbul ışık',
    'the resume page',
    '인증을 API에서 고양이가 값을 확인합니다',
    'Tokens live in a cookie, not the database',
    'A hazel elsewhere',
  ];
  for (const saved of [beds, ...prompts.map((prompt, n) => chat(`Chat ${n}`, turn(prompt, 'OK.')))])
    desk.cursor.save(saved);
  desk.cam('export');
});

test.each([
  ['configuracao', 'configuração'],
  ['"benh nhan"', 'bệnh nhân'],
  ['doi', 'Đổi'],
  ['istanbul', 'İstanbul'],
  ['IŞIK', 'ışık'],
  ['résumé', 'resume'],
  ['인증이', '인증'],
  ['API를', 'API'],
  ['고양이는', '고양'],
  ['값이', '값'],
])('%s finds and marks %s', (query, word) => {
  const hits = desk.json('search', query);
  expect(hits.map(marked)).toEqual([[word]]);
  expect(hits[0].missing).toBeUndefined();
});

test('a hit names only the words that it really lacks', () => {
  for (const query of [['where are the tokens kept?'], ['tokens', 'kept'], ['tokens', 'db']]) {
    expect(desk.cam('search', ...query)).toMatch(/^(?![^]*Lacks)[^]*Tokens live/);
  }
  expect(desk.json('search', 'tokens', 'kept', 'walrus')).toMatchObject([{ missing: ['walrus'] }]);
});

test('--in gives each turn of that chat that matches', () => {
  const turns = (...words) => desk.json('search', ...words, '--in', beds.id).map((hit) => hit.turn);
  expect(turns('hazel')).toEqual([1, 3]);
  expect(turns('hazel', 'roses')).toEqual([3]);
  expect(turns('"water the roses"')).toEqual([2]);
  expect(turns('beds')).toEqual([]);
  expect(desk.run(['search', 'hazel', '--in', 'w9-9']).status).not.toBe(0);
});

test('a compacted turn is found by its words and by its file', () => {
  const own = new Desk();
  const edit = { edit: join(own.project, 'upload.js'), before: 'a', after: 'b' };
  const later = [...turn('Now the docs'), ...turn('Now the tests')];
  const long = chat('Long', [...turn('Why do uploads stall?', 'The zeppelin gateway.'), edit, ...later]);
  own.cursor.saveTranscript(long);
  own.cam('export');
  own.cursor.saveTranscript({ ...long, messages: [...later, ...turn('Ship it')] });
  own.cam('export');
  for (const query of [['zeppelin'], ['--file', 'upload.js'], ['zeppelin', '--in', 'w1-1']]) {
    expect(own.json('search', ...query)).toMatchObject([{ turn: null, droppedTurn: 1 }]);
  }
  expect(own.cam('search', 'zeppelin')).toContain('cam show w1-1 --dropped --turns 1');
  expect(own.cam('show', 'w1-1', '--dropped', '--turns', '1')).toContain('zeppelin');
});
