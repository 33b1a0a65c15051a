import { expect, test } from '@jest/globals';
import { expectWhole, IN_BOTH_HOMES, SEEDS, STEPS, weigh } from './support/simulation.js';
import { SyncWorld } from './support/sync-world.js';

const ON_BRANCH = weigh([
  ...IN_BOTH_HOMES,
  [6, (world, desk) => world.sync(desk)],
  [2, (world, desk) => world.sync(desk, '--no-push')],
  [2, (world, desk) => world.purge(desk)],
  [2, (world, desk) => world.syncOffline(desk)],
  [3, (world, desk) => world.syncKilled(desk)],
  [2, (world, desk) => world.damage(desk)],
  [1, (world, desk) => world.syncStalled(desk)],
]);

test.each(SEEDS)(
  'three clones that sync, purge, go offline, stall, are damaged and are killed lose nothing, seed %d',
  async (seed) => {
    const world = new SyncWorld(seed);
    const [a, b] = world.desks;
    world.start(a, 'both');
    for (const desk of world.desks) world.sync(desk);
    world.import(b, 'import --sidebar');
    for (const desk of [a, b]) world.carryOn(desk);
    world.syncOffline(b);
    world.purge(a);
    world.syncKilled(b);
    world.damage(a);
    await world.syncStalled(b);
    // A step costs about twice as much here.
    for (let step = 0; step < STEPS / 2; step++) await world.pick(ON_BRANCH)(world, world.pick(world.desks));
    for (const desk of [...world.desks, ...world.desks]) world.sync(desk);
    expect(world.remote.countCommits('--merges')).toBe(0);
    expectWhole(world);
  },
);
