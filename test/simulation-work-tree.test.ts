import { expect, test } from '@jest/globals';
import { expectWhole, IN_BOTH_HOMES, SEEDS, STEPS, weigh } from './support/simulation.js';
import { World } from './support/world.js';

const IN_WORK_TREE = weigh([
  ...IN_BOTH_HOMES,
  [3, (world, desk) => world.exportDuring(desk, world.pick(['pull', 'stash', 'checkout']))],
  [2, (world, desk) => desk.git('checkout', '-q', world.pick(['main', 'side']))],
  [6, (world, desk) => world.pullAndPush(desk, world.pick(['merge', 'rebase']))],
]);

/** Whatever the seed, every writing command is killed once, and git interferes once in each way. */
function disturbEverything(world) {
  const [a, b, c] = world.desks;
  world.isRuthless = true;
  const [shared, unwanted] = [world.start(a, 'both'), world.start(a)];
  world.export(a);
  for (const desk of world.desks) world.pullAndPush(desk);
  world.import(b, 'import --sidebar');
  world.import(c, 'import');
  world.label(a);
  world.forget(a, unwanted);
  for (const desk of [a, b]) {
    world.carryOn(desk, { id: shared, kind: 'equal prompt' });
    world.export(desk);
    world.pullAndPush(desk);
  }
  world.exportDuring(c, 'pull');
  world.exportDuring(b, 'stash');
  world.exportDuring(a, 'checkout');
  world.isRuthless = false;
  expect([...world.disturbed].sort()).toEqual([
    'code set',
    'export',
    'forget',
    'git checkout',
    'git pull',
    'git stash',
    'import',
    'import --sidebar',
    'resolve',
  ]);
}

function bringTogether(world) {
  for (const desk of world.desks) {
    desk.git('checkout', '-q', 'main');
    world.join(desk, 'merge', 'side');
    world.pullAndPush(desk);
    world.start(desk);
    world.export(desk);
    expect(desk.json('export', '--full').files).toEqual([]);
    world.pullAndPush(desk);
  }
  for (const desk of world.desks) world.pullAndPush(desk);
}

test.each(SEEDS)('three clones lose no message, invent none and end identical, seed %d', (seed) => {
  const world = new World(seed);
  disturbEverything(world);
  for (let step = 0; step < STEPS; step++) world.pick(IN_WORK_TREE)(world, world.pick(world.desks));
  bringTogether(world);
  expectWhole(world);
});
