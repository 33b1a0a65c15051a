import { statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, transcript, turn } from './support/chats.js';
import { Desk } from './support/desk.js';

const capped = (megabytes) => ({ env: { NODE_OPTIONS: `--max-old-space-size=${megabytes}` } });
const prose = (bytes) => 'A line of <b>text</b> with `code` and a key: value.\n'.repeat(bytes / 52);

test('a chat of 45 MB with a line of 5 MB is exported whole', () => {
  const desk = new Desk();
  const talk = chat('', [
    ...turn('big', prose(5e6)),
    ...Array.from({ length: 100 }, (_, n) => turn(`part ${n}`, prose(4e5))).flat(),
  ]);
  const path = desk.cursor.saveTranscript(talk);
  expect(desk.run(['export'], capped(700)).status).toBe(0);
  expect(statSync(join(desk.archive, `raw/${talk.id}.jsonl`)).size).toBe(statSync(path).size);
  expect(desk.entry(talk).prompts).toBe(101);
});

test.each([
  ['a file', 'over the limit of 90 MB', (cursor, bad) => truncateSync(cursor.saveTranscript(bad), 91e6)],
  [
    'a line',
    'Line 2 is 34 MB, over the limit of 32 MB',
    (cursor, bad) => cursor.saveTranscript({ ...bad, messages: turn('x', 'y'.repeat(33e6)) }),
  ],
  [
    'a row',
    'over the limit of 32 MB',
    (cursor, bad) => cursor.save({ ...bad, messages: turn('x', 'y'.repeat(33e6)) }),
  ],
  [
    'the number of lines',
    'more lines than the limit',
    (cursor, bad) => cursor.saveTranscript({ ...bad, text: '{}\n'.repeat(5e6) }),
  ],
  [
    'nesting in a line',
    'limit of 200 levels',
    (cursor, bad) =>
      cursor.saveTranscript({ ...bad, text: `${transcript(bad)}${'['.repeat(1e5)}${']'.repeat(1e5)}\n` }),
  ],
  [
    'nesting in a row',
    'limit of 200 levels',
    (cursor, bad) => {
      cursor.save({ ...bad, messages: [{ user: 'x', id: 'deep' }] });
      cursor.put(
        `bubbleId:${bad.id}:deep`,
        `{"type":1,"text":"x","context":${'['.repeat(1e5)}${']'.repeat(1e5)}}`,
      );
    },
  ],
])('past the limit for %s, that chat alone is refused by name, and can be forgotten', (_, message, plant) => {
  const desk = new Desk();
  const [good, bad] = [desk.cursor.save(chat('Good')), chat('Bad')];
  plant(desk.cursor, bad);
  const { status, stderr } = desk.run(['export'], capped(200));
  expect(status).toBe(3);
  expect(stderr).toContain(bad.id);
  expect(stderr).toContain(message);
  expect(desk.ids()).toEqual([good.id]);
  desk.cam('forget', bad.id, '--yes');
  desk.cam('export');
});
