import { expect, test } from '@jest/globals';
import { readArchive } from './support/archived.js';
import { expectWhole, SEEDS, STEPS } from './support/simulation.js';
import { SyncWorld } from './support/sync-world.js';
import { World } from './support/world.js';

const HOMES = {
  'work tree': {
    create: (seed) => new World(seed),
    exchange(world, desk) {
      world.export(desk);
      world.pullAndPush(desk);
      world.export(desk);
    },
  },
  branch: { create: (seed) => new SyncWorld(seed), exchange: (world, desk) => world.sync(desk) },
};

const AFTER_A_FORGET = [
  (world, desk, id) => world.carryOn(desk, { id }),
  // A turn that is repeated word for word is not archived again, and rightly becomes a fork once the first is dropped.
  (world, desk, id) => world.carryOn(desk, { id, isEdit: true, mayRepeat: false }),
  (world, desk, id) => world.compact(desk, id),
];

test.each(SEEDS.flatMap((seed) => Object.keys(HOMES).map((home) => [home, seed])))(
  'clones that take turns at a chat make no fork, whoever forgets turns meanwhile, in the %s, seed %d',
  (home, seed) => {
    const { create, exchange } = HOMES[home];
    const world = create(`${home} ${seed}`);
    const [a, b, c] = world.desks;
    const id = world.start(a);
    for (const kind of ['equal prompt', 'unique']) world.carryOn(a, { id, kind });
    for (const desk of [a, b, c]) exchange(world, desk);
    world.import(b, 'import');
    for (let round = 0; round < Math.ceil(STEPS / 15); round++) {
      const talker = [b, c, a][round % 3];
      const forgetter = world.pick(world.desks.filter((desk) => desk !== talker));
      exchange(world, talker);
      // Each starts from the archived chat, so that only a forget can make two versions differ.
      if (world.isBehindAnEdit(talker, id)) world.lose(talker, id);
      world.import(talker, talker === b ? 'import' : 'import --sidebar');
      exchange(world, forgetter);
      world.forgetTurn(forgetter, id);
      AFTER_A_FORGET[(seed + round + 1) % 3](world, talker, id);
      for (const desk of [forgetter, talker]) exchange(world, desk);
      expect(readArchive(talker.archive).map((one) => one.id)).toEqual([id]);
    }
    for (const desk of [...world.desks, ...world.desks]) exchange(world, desk);
    expect(world.forgottenWords.size).toBeGreaterThan(0);
    expectWhole(world);
  },
);
