import { rmSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { chat, turn, turns } from './support/chats.js';
import { Desk, twoDesks } from './support/desk.js';

const manyTurns = (count, fields, reply) =>
  Array.from({ length: count }, (_, n) =>
    turn(`Prompt ${n}`, reply).map((message) => ({ ...message, fields })),
  ).flat();

test("a turn with other fields leaves a long chat's earlier rows as they are, and is imported as it was", () => {
  const [a, b] = twoDesks();
  const talk = a.cursor.save(chat('Long', manyTurns(260, { lints: [], isAgentic: false })));
  const readRows = () => a.files()[`state/${talk.id}.jsonl`].trimEnd().split('\n').slice(1);
  a.cam('export');
  for (const fields of [undefined, { lints: [], isAgentic: true }, { lints: null, commits: [] }]) {
    const before = readRows();
    a.cursor.carryOn(
      talk.id,
      turn(`With ${JSON.stringify(fields)}`).map((message) => ({ ...message, fields })),
    );
    a.cam('export');
    expect(readRows().slice(0, -2)).toEqual(before);
  }
  a.cam('doctor');
  a.commit();
  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  const listFields = ({ cursor }) =>
    cursor.bubblesOf(talk.id).map(({ lints, isAgentic, commits }) => ({ lints, isAgentic, commits }));
  expect(listFields(b)).toHaveLength(526);
  expect(listFields(b)).toEqual(listFields(a));
});

test('a chat over the limit is refused unread while it only grows, and read once it is private or has shrunk', () => {
  const desk = new Desk();
  desk.cursor.save(chat('Small'));
  const thought = { think: 'Many words. '.repeat(1_300_000) };
  const talk = desk.cursor.save(
    chat('Large', [...manyTurns(2), ...Array(6).fill(thought), ...manyTurns(220)]),
  );
  const tryExport = () => {
    const { status, stderr } = desk.run(['export', '--verbose']);
    return [status, stderr.includes('over the limit of 90 MB'), stderr.includes('not read again')];
  };
  expect(tryExport()).toEqual([3, true, false]);
  expect(tryExport()).toEqual([3, true, true]);
  desk.cursor.carryOn(talk.id, turn('More'));
  expect(tryExport()).toEqual([3, true, true]);

  desk.cursor.carryOn(talk.id, turn('#private'));
  expect(tryExport()).toEqual([0, false, false]);
  desk.cursor.carryOn(talk.id, turn('Shorter'), 2);
  desk.cam('export', '--context', talk.id);
  expect(desk.markdown(talk)).toContain('Shorter');
});

test('an import compares only the chats that changed on either side since the last one', () => {
  const [a, b] = twoDesks();
  const [grown, lost, still] = ['Grown', 'Lost', 'Still'].map((title) =>
    a.cursor.save(chat(title, turns(title))),
  );
  a.exportAndCommit();
  b.pull(a);
  const listCompared = (...flags) => {
    const { stderr } = b.run(['import', '--verbose', ...flags]);
    return [grown, lost, still].filter(({ id }) => stderr.includes(`${id}: Cursor's version is`));
  };
  expect(listCompared('--cli')).toHaveLength(3);
  expect(listCompared('--cli')).toEqual([]);
  const remembered = b.json('import', '--cli');
  rmSync(`${b.project}/.git/cam/cache`, { recursive: true });
  expect(b.json('import', '--cli')).toEqual(remembered);

  a.cursor.carryOn(grown.id, turn('Later'));
  a.exportAndCommit();
  b.pull(a);
  rmSync(b.cursor.transcriptPath(lost));
  expect(listCompared('--cli')).toEqual([grown, lost]);
  b.cursor.open();
  expect(listCompared('--sidebar')).toHaveLength(3);
});
