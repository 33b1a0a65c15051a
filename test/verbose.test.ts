import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, fakeToken, turn } from './support/chats.js';
import { twoDesks } from './support/desk.js';
import { reusable } from './support/scenes.js';

// Every title, message, command and output has the word "zebra", which a slug would have too.
const talk = (name, more) =>
  chat(
    `Zebra ${name}`,
    [...turn(`zebra ${name} ${fakeToken()}`), { run: 'echo zebra', output: 'zebra' }],
    more,
  );

const setUp = reusable(() => {
  const [a, b] = twoDesks();
  const [kept, forgotten] = [talk('kept'), talk('forgotten')].map((one) => a.cursor.save(one));
  a.cam('export');
  a.cam('forget', forgotten.id, '--yes');
  a.commit();
  b.pull(a);
  a.cursor.carryOn(kept.id, turn('zebra again'));
  const fresh = talk('fresh');
  a.cursor.saveTranscript(fresh);
  const empty = a.cursor.save(chat('Zebra empty', []));
  a.cursor.save(talk('foreign'), { workspace: a.cursor.open(join(a.home, 'work/another')) });
  return { a, b, kept, forgotten, fresh, empty };
});

test('--verbose says where export looked, what it took and why it left a chat out', () => {
  const { a, kept, forgotten, fresh, empty } = setUp();
  const { status, stderr } = a.run(['export', '--verbose']);
  const about = ({ id }) =>
    stderr
      .split('\n')
      .filter((line) => line.includes(id.slice(0, 8)))
      .join('\n');
  expect(status).toBe(0);
  expect(stderr).toContain('state.vscdb');
  expect(stderr).toContain('agent-transcripts');
  for (const one of [kept, fresh]) expect(about(one)).not.toBe('');
  expect(about(forgotten)).toMatch(/forg[eo]t/i);
  expect(about(empty)).toMatch(/empty|no messages/i);
  expect(stderr).toMatch(/other (?:project|workspace|folder)|not (?:of |in )?this project|another/i);
});

test.each([
  ['export', 'a'],
  ['status', 'a'],
  ['import', 'b'],
  ['forget w1-1 --yes', 'a'],
])(
  '--verbose adds to the stderr of %s, with no chat text or title, and changes nothing else',
  (line, name) => {
    const run = (...flags) => {
      const desk = setUp()[name];
      return { ...desk.run([...line.split(' '), '--json', ...flags]), names: Object.keys(desk.files()) };
    };
    const [plain, verbose] = [run(), run('--verbose')];
    expect(verbose).toEqual({ ...plain, stderr: expect.any(String) });
    expect(verbose.stderr.length).toBeGreaterThan(plain.stderr.length);
    expect(verbose.stderr).not.toMatch(/zebra/i);
    expect(verbose.stderr).not.toContain(fakeToken());
  },
);
