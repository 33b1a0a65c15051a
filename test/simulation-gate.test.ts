import { expect, test } from '@jest/globals';
import { GateWorld } from './support/gate-world.js';
import { SEEDS, STEPS, weigh } from './support/simulation.js';

const AT_THE_GATE = weigh([
  [6, (world, desk) => world.talk(desk)],
  [3, (world, desk) => world.run(desk, 'export')],
  [2, (world, desk) => world.run(desk, 'sync', '--yes')],
  [1, (world, desk) => world.run(desk, 'sync', '--yes', '--remote', world.private)],
  [3, (world, desk) => world.keepOut(desk, 'mark')],
  [1, (world, desk) => world.keepOut(desk, 'forget')],
  [2, (world, desk) => world.move(desk, false)],
  [1, (world, desk) => world.move(desk, true)],
  [1, (world) => world.addMachine()],
  [2, (world) => world.changeTeamConfig()],
  [4, (world, desk) => world.pullAndPush(desk)],
]);

test.each(SEEDS)(
  'no chat goes anywhere that nobody chose, as clones move and configs change, seed %d',
  (seed) => {
    const world = new GateWorld(seed);
    const [a, b] = [world.addMachine(), world.addMachine()];
    // Whatever the seed, each hazard comes once.
    const opening = [
      () => world.run(a, 'export'),
      () => world.run(b, 'sync', '--yes', '--remote', world.private),
      () => world.pullAndPush(a),
      () => world.talk(a, a.chats[0]),
      () => world.keepOut(a, 'mark'),
      () => world.move(b, false),
      () => world.changeTeamConfig({ project: { also: ['../client'] } }),
      () => world.pullAndPush(a),
      () => world.changeTeamConfig({}),
      () => world.pullAndPush(a),
      () => world.move(a, true),
      () => world.pullAndPush(world.addMachine()),
    ];
    const atRandom = () => world.pick(AT_THE_GATE)(world, world.pick(world.desks));
    for (const step of [...opening, ...Array(STEPS).fill(atRandom)]) {
      step();
      world.expectInvariant();
    }
    // An export that wrote nothing at all would pass the rest.
    expect(world.expectInvariant().length).toBeGreaterThan(3);
  },
);
