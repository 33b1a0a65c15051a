import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { applyPatch } from 'diff';
import { parseLines } from './support/archived.js';
import { chat } from './support/chats.js';
import { Desk } from './support/desk.js';

const LINES = Array.from({ length: 24_000 }, (_, n) => (n % 4 === 3 ? '}\n' : `call(${n});\n`));
const every = (step, change) => LINES.flatMap((line, n) => (n % step === 1 ? change(line) : [line]));
const EDITS = [
  ['scattered changes', every(40, (line) => [`// ${line}`]), 600, 600],
  ['scattered insertions', every(20, (line) => [line, `log(); ${line}`]), 1200, 0],
  ['scattered removals', every(20, () => []), 0, 1200],
  [
    'a block at each end',
    ['first\n', ...LINES, ...Array.from({ length: 1500 }, (_, n) => `more(${n});\n`)],
    1501,
    0,
  ],
].map(([name, after, added, removed]) => ({ name, after: after.join(''), added, removed, talk: chat(name) }));
const before = LINES.join('');
let desk;

beforeAll(() => {
  desk = new Desk();
  for (const { talk, after } of EDITS)
    desk.cursor.save({
      ...talk,
      messages: [{ user: 'Edit it' }, { edit: join(desk.project, 'big.js'), before, after }],
    });
  desk.cam('export');
});

test.each(EDITS)(
  'the diff of $name in a large file has just those lines',
  ({ talk, after, added, removed }) => {
    const { diff } = parseLines(desk.read(`state/${talk.id}.jsonl`)).at(-1).record.toolFormerData;
    const count = (sign) => diff.split('\n').filter((line) => line.startsWith(sign)).length;
    expect([count('+'), count('-')]).toEqual([added, removed]);
    expect(applyPatch(before, `${diff.trimEnd()}\n`) === after).toBe(true);
  },
);
