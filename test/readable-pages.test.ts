import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { Desk } from './support/desk.js';
import { toHtml } from './support/html.js';

const range = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const unfolded = (page) => page.replace(/<details>[^]*?<\/details>/g, '');
const gitButton = (files) =>
  `Commit these.\n${range(files, (n) => `- src/file${n}.ts (modified)`).join('\n')}\n\nExecute the selected diff-tab commit action.`;
const commitTurn = (subject, files = 1) => [
  { user: gitButton(files) },
  { run: `git commit -m "${subject}"`, output: '' },
  ...turn('', 'Committed.').slice(1),
];

function exported(messages, desk = new Desk()) {
  const talk = chat('Talk', messages);
  desk.cursor.save(talk);
  desk.cam('export');
  return { desk, page: desk.markdown(talk) };
}

test('a link to a file becomes its path, while web links and code stay', () => {
  const reply = [
    'See [`src/a.ts`](src/a.ts), [the page](app/(shop)/[id]/page.tsx#L3) and [notes](<my notes.md>).',
    'Read [the guide](https://example.com/a), `[x](kept.md)` and handlers[name](event).',
    '| File |\n| --- |\n| [b](./b.ts) |',
    '```md\n[y](fenced.md)\n```',
  ];
  const { page } = exported(turn('Where?', reply.join('\n\n')));
  const html = toHtml(page);
  expect(html.match(/(?<=href=")[^"]+/g)).toEqual(['../INDEX.md', 'https://example.com/a']);
  expect(page).toContain(
    'See `src/a.ts`, the page (`app/(shop)/[id]/page.tsx#L3`) and notes (`my notes.md`).',
  );
  for (const kept of ['[x](kept.md)', '[y](fenced.md)', 'handlers[name](event)'])
    expect(html).toContain(kept);
});

test.each([
  ['a log', range(60, (n) => `[info] pasted${n}`).join('\n')],
  ['a fence', `\`\`\`js\n${range(60, (n) => `pasted${n}();`).join('\n\n')}\n\`\`\``],
  ['a document', range(60, (n) => `Part pasted${n} of the brief.`).join('\n\n')],
])('%s is folded, and the words around it are not', (_, paste) => {
  const { page } = exported(turn(`Look at this\nIt came up today:\n${paste}\n\nthen mend it`, 'Done.'));
  expect(page.match(/pasted\d+/g).length).toBeGreaterThanOrEqual(60);
  expect(unfolded(page)).toMatch(/> It came up today:[^]*> then mend it/);
  expect(unfolded(page)).not.toContain('pasted30');
});

test('sentences that touch pasted code are not set as code', () => {
  const { page } = exported(
    turn('Why does this fail\nfor item in items:\n    use(item)\nIt worked before', 'So.'),
  );
  expect(toHtml(page).match(/<pre><code[^>]*>([^<]*)/)[1]).toBe('for item in items:\n    use(item)\n');
});

test('headings tell turns with the same prompt apart', () => {
  const { page } = exported([
    ...commitTurn('Add the gate'),
    ...commitTurn('Paint the fence', 40),
    ...turn('go on', 'Dug the pond.'),
    ...turn('go on', 'Planted the hedge.'),
    ...turn(`${range(12, (n) => `[info] line ${n}`).join('\n')}\n\nstill down`, 'Looking.'),
  ]);
  expect(page.match(/(?<=^## \d\. ).*(?= · )/gm)).toEqual([
    'Git action → Add the gate',
    'Git action → Paint the fence',
    'go on',
    'go on → Planted the hedge.',
    'still down',
  ]);
});

test('a shortened edit keeps its changed lines, on the page and in show', () => {
  const lines = range(900, (n) => `route(${n});`);
  const changed = lines.map((line, n) => (n % 300 === 299 ? `guarded${line}` : line));
  const desk = new Desk();
  const edit = { edit: join(desk.project, 'a.js'), before: lines.join('\n'), after: changed.join('\n') };
  const { page } = exported([{ user: 'Guard them' }, edit], desk);
  for (const shown of [page, desk.cam('show', 'w1-1')]) {
    expect(shown.match(/\+guarded/g)).toHaveLength(3);
    expect(shown).not.toContain('route(150)');
  }
});

test("a long chat's handoff is mostly its last turns, with the most changed files first", () => {
  const desk = new Desk();
  const edit = (name, n) => ({ edit: join(desk.project, name), before: `a${n}`, after: `b${n}` });
  const work = range(30, (n) => [
    { user: `Task ${n}` },
    ...turn('', 'Let me look around. '.repeat(40)).slice(1),
    edit(`once${n}.ts`, n),
    ...(n < 5 ? [edit('often.ts', n)] : []),
    ...turn('', `Outcome ${n}.`).slice(1),
  ]);
  exported([...turn('The old brief. '.repeat(900)), ...work.flat(), ...commitTurn('Ship it', 40)], desk);
  const brief = desk.cam('handoff', 'w1-1', '--tokens', '1000');
  expect(brief.length).toBeLessThanOrEqual(4000);
  expect(brief.match(/The old brief/g).length).toBeLessThan(30);
  expect(brief).toMatch(/## Files changed\n\n- `often.ts` \+5 −5 in 5 edits/);
  expect(brief).toMatch(/Outcome 15\.[^]*Outcome 29\.[^]*Committed `Ship it`/);
  expect(brief).not.toMatch(/\(modified\)|look around/);
});
