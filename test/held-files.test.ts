import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, jest, test } from '@jest/globals';
import { whenFree } from '../src/files.js';
import { chat } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, idsOf, scratch } from './support/desk.js';
import { runWithFault, WHILE_MOVING } from './support/sabotage.js';

test.each([
  ['renameSync', '.cam-staging'],
  ['readFileSync', 'agent-transcripts'],
  ['rmSync', 'journal-'],
])('%s waits for a file that is held for a moment', (call, path) => {
  const desk = new Desk();
  desk.cursor.open();
  desk.cursor.saveTranscript(chat(''));
  const result = runWithFault(desk, ['export'], { calls: [call], path, nth: 1, times: 3, action: 'EBUSY' });
  expect(result).toMatchObject({ status: 0, stderr: '', pauses: { length: 3 } });
  expect(desk.read('INDEX.md')).toContain('w1-1');
});

test('a file that stays held is named, and the next run says that it finished the job', () => {
  const desk = new Desk();
  const talk = desk.cursor.save(chat('Talk'));
  const { status, stderr, pauses } = runWithFault(desk, ['export'], {
    ...WHILE_MOVING,
    nth: 2,
    times: 99,
    action: 'EBUSY',
  });
  expect(status).toBe(1);
  expect(stderr).toMatch(/\.jsonl is held open by another program\. Close it.*finishes it/);
  expect(pauses.reduce((sum, pause) => sum + pause)).toBeGreaterThan(2000);
  expect(desk.run(['export'])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('left half done'),
  });
  expect(desk.ids()).toEqual(idsOf(talk));
});

test('many held files cost one wait, not one each', () => {
  const desk = new Desk();
  for (const one of [chat(''), chat(''), chat('')]) desk.cursor.saveTranscript(one);
  const fault = { calls: ['readFileSync'], path: 'agent-transcripts', nth: 1, times: 999, action: 'EBUSY' };
  const { stderr, pauses } = runWithFault(desk, ['export'], fault);
  expect(stderr.match(/held open/g)).toHaveLength(3);
  expect(pauses.reduce((sum, pause) => sum + pause)).toBeLessThan(5000);
});

test.each([
  ['win32', 'EPERM', 0o644, 2],
  ['win32', 'EACCES', 0o644, 2],
  ['win32', 'EPERM', 0o444, 1],
  ['linux', 'EACCES', 0o644, 1],
])('on %s, %s for a file of mode %d is tried %d times', (platform, code, mode, tries) => {
  const path = write(join(scratch(), 'page.md'), '');
  chmodSync(path, mode);
  const call = jest.fn().mockImplementationOnce(() => {
    throw Object.assign(new Error(code), { code });
  });
  if (tries === 1) expect(() => whenFree(path, call, platform)).toThrow(code);
  else whenFree(path, call, platform);
  expect(call).toHaveBeenCalledTimes(tries);
});
