import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { chat, transcript, turn, uuid } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, filesIn, scratch } from './support/desk.js';

const FIRST_SEED = Number(process.env.FUZZ_SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.SIMULATIONS ?? 2) }, (_, n) => FIRST_SEED + n);
const STEPS = Number(process.env.SIMULATION_STEPS ?? 60);
const markersIn = (text) => text.match(/said\d+x/g) ?? [];

/** Three clones of one repository, and people who do things in Cursor and in git at random. */
class World {
  constructor(seed) {
    this.seed = seed;
    this.draws = 0;
    this.exported = new Set();
    const first = new Desk();
    this.origin = scratch();
    first.git('commit', '-q', '--allow-empty', '-m', 'Start');
    first.git('clone', '-q', '--bare', '.', this.origin);
    this.desks = ['a', 'b', 'c'].map((id) => new Desk({ id, name: `app-${id}`, origin: this.origin }));
    for (const desk of this.desks) {
      desk.cursor.open();
      desk.git('branch', 'side');
    }
  }

  pick(items) {
    return items[parseInt(uuid(`${this.seed} ${this.draws++}`).slice(0, 8), 16) % items.length];
  }

  newTurn() {
    const say = () => `said${this.draws++}x`;
    const [prompt, reply] = turn(this.pick([say(), say(), 'continue']), say());
    return [prompt, { run: 'npm test', output: say() }, reply];
  }

  /** Cursor goes on from the database if the chat is there, and writes the transcript from it. */
  carryOn(desk, isEdit) {
    const { cursor } = desk;
    const id = this.pick(this.heldBy(desk));
    if (!id) return;
    const path = cursor.transcriptPath({ id });
    const stored = cursor.bubblesOf(id);
    const lines = existsSync(path) ? readFileSync(path, 'utf8').split(/(?<=\n)/) : [];
    const prompts =
      stored.length > 0
        ? stored.map(({ type }) => type === 1)
        : lines.map((line) => line.includes('user_query'));
    const keep = isEdit ? this.pick([...prompts.keys()].filter((index) => prompts[index])) : prompts.length;
    if (stored.length === 0) {
      write(path, lines.slice(0, keep).join(''));
      return appendFileSync(path, transcript({ messages: this.newTurn() }));
    }
    cursor.carryOn(id, this.newTurn(), keep);
    const messages = cursor
      .bubblesOf(id)
      .map(({ type, text }) => (type === 1 ? { user: text } : text ? { reply: text } : { run: 'npm test' }));
    if (lines.length > 0) cursor.saveTranscript({ id, messages });
  }

  heldBy({ cursor }) {
    const stored = cursor.sql('SELECT composerId FROM composerHeaders').map(({ composerId }) => composerId);
    return [
      ...new Set([
        ...stored,
        ...Object.keys(filesIn(cursor.transcriptsDir())).map((name) => name.split('/')[0]),
      ]),
    ].sort();
  }

  export(desk) {
    desk.exportAndCommit();
    const { cursor } = desk;
    const held = JSON.stringify([
      filesIn(cursor.transcriptsDir()),
      this.heldBy(desk).map((id) => cursor.bubblesOf(id).map(({ text }) => text)),
    ]);
    const archived = new Set(markersIn(desk.everything()));
    expect(markersIn(held).filter((marker) => !archived.has(marker))).toEqual([]);
    for (const marker of archived) this.exported.add(marker);
    expect(desk.json('export', '--full').files).toEqual([]);
  }

  join(desk, how, ...source) {
    let { status } = desk.exec('git', [how, ...source]);
    for (let round = 0; status !== 0; round++) {
      expect(round).toBeLessThan(STEPS);
      desk.cam('resolve');
      ({ status } = desk.exec(
        'git',
        how === 'rebase' ? ['rebase', '--continue'] : ['commit', '-qm', 'Merge'],
      ));
    }
  }

  sync(desk, how = 'merge') {
    desk.git('checkout', '-q', 'main');
    desk.git('fetch', '-q');
    this.join(desk, how, 'origin/main');
    desk.git('push', '-q');
  }

  actions = {
    start: (desk) => {
      const talk = chat(this.pick(['Bug', 'Feature']), this.newTurn(), {
        id: uuid(`${this.seed} ${this.draws}`),
        created: Date.UTC(2026, 0, 1, this.draws),
      });
      const store = this.pick(['database', 'transcript', 'both']);
      if (store !== 'transcript') desk.cursor.save(talk);
      if (store !== 'database') desk.cursor.saveTranscript(talk);
    },
    continue: (desk) => this.carryOn(desk, false),
    edit: (desk) => this.carryOn(desk, true),
    lose: (desk) => {
      const id = this.pick(this.heldBy(desk)) ?? 'none';
      rmSync(desk.cursor.transcriptPath({ id }), { force: true });
      desk.cursor.sql('DELETE FROM cursorDiskKV WHERE instr(key, ?)', id);
      desk.cursor.sql('DELETE FROM composerHeaders WHERE composerId = ?', id);
    },
    export: (desk) => this.heldBy(desk).length > 0 && this.export(desk),
    switch: (desk) => desk.git('checkout', '-q', this.pick(['main', 'side'])),
    pull: (desk) => this.sync(desk, this.pick(['merge', 'rebase'])),
    import: (desk) => {
      if (!existsSync(desk.archive)) return;
      desk.cam('import', ...this.pick([[], ['--sidebar'], ['--sidebar']]));
    },
    label: (desk) => {
      const entry = this.pick(desk.json('list'));
      if (entry)
        expect([0, 2]).toContain(
          desk.run(['code', 'set', entry.id, this.pick(['red', 'green', 'blue'])]).status,
        );
      desk.commit();
    },
  };

  step() {
    const desk = this.pick(this.desks);
    const name = this.pick(
      'start continue continue continue edit edit lose export export export export switch pull pull pull import import import label'.split(
        ' ',
      ),
    );
    this.actions[name](desk);
  }
}

test.each(SEEDS)('three clones lose no message and end identical, seed %d', (seed) => {
  const world = new World(seed);
  for (const desk of world.desks) world.actions.start(desk);
  for (let step = 0; step < STEPS; step++) world.step();

  for (const desk of world.desks) {
    desk.git('checkout', '-q', 'main');
    world.join(desk, 'merge', 'side');
    world.sync(desk);
    world.actions.start(desk);
    world.export(desk);
    world.sync(desk);
  }
  for (const desk of world.desks) {
    world.sync(desk);
    desk.cam('doctor');
  }

  const [a, b, c] = world.desks.map((desk) => desk.files());
  expect(b).toEqual(a);
  expect(c).toEqual(a);
  const truth = new Set(
    markersIn(
      Object.keys(a)
        .filter((name) => name.endsWith('.jsonl'))
        .map((name) => a[name])
        .join(),
    ),
  );
  expect([...world.exported].filter((marker) => !truth.has(marker))).toEqual([]);
  const chats = world.desks[0].json('list');
  expect(new Set(chats.map(({ code }) => code)).size).toBe(chats.length);
  expect(Object.keys(a).filter((name) => name.startsWith('markdown/'))).toEqual(
    chats.map(({ markdown }) => markdown).sort(),
  );
});
