import { rmSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { Desk } from './support/desk.js';
import { saveSampleChats } from './support/sample.js';

const pages = (desk) => Object.keys(desk.files()).filter((name) => /^markdown\/[^/]+$/.test(name));

test('a label renames the file, fixes every link, and lasts through exports and a new title', () => {
  const desk = new Desk();
  const { main, subagent } = saveSampleChats(desk);
  desk.cam('export');
  desk.cam('code', 'set', 'w1-1', 'w1.git.001');
  desk.cursor.save({ ...main, title: 'A better title' });
  desk.cam('export');

  const name = 'w1.git.001--fix-the-login-redirect-loop.md';
  expect(desk.entry(main)).toMatchObject({
    code: 'w1.git.001',
    title: 'A better title',
    markdown: `markdown/${name}`,
  });
  expect(desk.everything()).not.toContain('w1-1--');
  expect(desk.markdown(subagent)).toContain(`(../${name})`);
  expect(desk.json('show', 'w1-1').id).toBe(main.id);
  expect(desk.json('code', 'list')[0]).toMatchObject({ code: 'w1.git.001', automaticCode: 'w1-1' });

  desk.cam('code', 'unset', 'w1.git.001');
  expect(pages(desk)).toContain('markdown/w1-1--fix-the-login-redirect-loop.md');
  expect(desk.everything()).not.toContain('w1.git.001');
  desk.cam('doctor');
});

test('with only a code, the latest chat is labelled, even before its first export', () => {
  const desk = new Desk();
  const older = desk.cursor.save(chat('Older'));
  desk.cam('export');
  const [skipped, latest] = [chat('Not asked for'), chat('Latest')].map((one) => desk.cursor.save(one));
  desk.cam('code', 'set', 'w1.now');
  expect([older, skipped, latest].map((one) => desk.entry(one)?.code)).toEqual(['w1-1', undefined, 'w1.now']);

  const taken = desk.run(['code', 'set', 'w1-1']);
  expect(taken).toMatchObject({ status: 2, stderr: expect.stringContaining('cam code set w1-1 NEW_CODE') });
});

test.each([
  ['w2.git.001', "another workstation's"],
  ['w2-7', "another workstation's"],
  ['W1-2', 'already has'],
  ['../up', 'cannot be a code'],
  ['a--b', 'cannot be a code'],
  ['con.1', 'cannot be a code'],
])('the label %s is refused', (label, reason) => {
  const desk = new Desk();
  for (const title of ['One', 'Two']) desk.cursor.save(chat(title));
  desk.cam('export');
  const before = desk.files();
  expect(desk.run(['code', 'set', 'w1-1', label])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(reason),
  });
  expect(desk.files()).toEqual(before);
});

test('codes go in order of creation, skip labels, and are never reused', () => {
  const desk = new Desk();
  desk.configure({ workstation: { index: 4 } });
  const chats = ['a', 'b', 'c'].map((name) => chat('', turn(name)));
  const paths = chats.toReversed().map((one) => desk.cursor.saveTranscript(one));
  desk.cam('export');
  expect(chats.map((one) => desk.entry(one).code)).toEqual(['w4-1', 'w4-2', 'w4-3']);

  desk.cam('code', 'set', 'w4-1', 'w4-4');
  desk.cam('forget', 'w4-3', '--yes');
  for (const path of paths) rmSync(path);
  desk.configure({ workstation: { index: 9 } });
  const next = desk.cursor.save(chat('Next'));
  desk.cam('export');
  expect(desk.entry(next).code).toBe('w4-5');
});

test('list filters by mask, date and workstation', () => {
  const desk = new Desk();
  desk.configure({ workstation: { id: 'lap', label: 'Laptop' } });
  for (const [title, day] of [
    ['May', '2026-05-04'],
    ['June', '2026-06-04'],
  ])
    desk.cursor.save(chat(title, undefined, { created: Date.parse(day) }));
  desk.cam('export');
  const titles = (...args) => desk.json('list', ...args).map(({ title }) => title);

  expect(titles()).toEqual(['June', 'May']);
  expect(titles('--mask', 'w1-[1]')).toEqual(['May']);
  for (const since of ['2026-06-01', '2026/6/1', '2026-06', '2026-06-01 10:00'])
    expect(titles('--since', since)).toEqual(['June']);
  for (const name of ['laptop', 'lap', 'w1']) expect(titles('--workstation', name)).toHaveLength(2);
  for (const since of ['01/06/2026', '2026-02-31'])
    expect(desk.run(['list', '--since', since])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('year first'),
    });
  expect(desk.run(['list', '--workstation', 'desktop']).status).toBe(1);
});
