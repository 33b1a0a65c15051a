import { expect, test } from '@jest/globals';
import { describeEvents, readArchive } from './support/archived.js';
import { GateWorld } from './support/gate-world.js';
import { isGap } from './support/ledger.js';
import { SyncWorld } from './support/sync-world.js';
import { World } from './support/world.js';

const FIRST_SEED = Number(process.env.FUZZ_SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.SIMULATIONS ?? 1) }, (_, n) => FIRST_SEED + n);
const STEPS = Number(process.env.SIMULATION_STEPS ?? 40);

const weigh = (actions) => actions.flatMap(([weight, action]) => Array(weight).fill(action));

/** What can happen at a desk, after how likely it is. */
const IN_BOTH_HOMES = [
  [2, (world, desk) => world.start(desk)],
  [8, (world, desk) => world.carryOn(desk)],
  [4, (world, desk) => world.carryOn(desk, { isEdit: true })],
  [1, (world, desk) => world.lose(desk)],
  [7, (world, desk) => world.export(desk)],
  [4, (world, desk) => world.import(desk)],
  [2, (world, desk) => world.label(desk)],
  [1, (world, desk) => world.forget(desk)],
  [3, (world, desk) => world.forgetTurn(desk)],
  [2, (world, desk) => world.compact(desk)],
];
const IN_WORK_TREE = weigh([
  ...IN_BOTH_HOMES,
  [3, (world, desk) => world.exportDuring(desk, world.pick(['pull', 'stash', 'checkout']))],
  [2, (world, desk) => desk.git('checkout', '-q', world.pick(['main', 'side']))],
  [6, (world, desk) => world.pullAndPush(desk, world.pick(['merge', 'rebase']))],
]);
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

const asShown = (messages) => messages.map((text) => (isGap(text) ? '[forgotten]' : text));

function expectWhole(world) {
  const [desk] = world.desks;
  const [a, b, c] = world.desks.map((one) => one.files());
  expect(b).toEqual(a);
  expect(c).toEqual(a);
  desk.cam('doctor');
  const archive = readArchive(desk.archive);
  world.ledger.expectComplete(archive);
  world.expectForgotten(desk, {});
  expect(world.received.get(desk).sort()).toEqual([...world.forgottenWords.keys()].sort());

  const chats = desk.json('list');
  expect(chats.map(({ id }) => id).sort()).toEqual(archive.map(({ id }) => id).sort());
  expect(new Set(chats.map(({ code }) => code)).size).toBe(chats.length);
  expect(Object.keys(a).filter((name) => name.startsWith('markdown/'))).toEqual(
    chats.map(({ markdown }) => markdown).sort(),
  );
  // The ledger has read the files. CAM must show the same, above all for the chats that had a hard life.
  for (const { id, live, dropped } of archive.filter((one) => one.forkOf || one.dropped.length > 0)) {
    const show = (...flags) => describeEvents(desk.json('show', id, ...flags).events);
    expect(show()).toEqual(asShown(live));
    if (dropped.length > 0) expect(show('--dropped').sort()).toEqual(asShown(dropped).sort());
  }
  // Git alone may have brought the last record. CAM clears its caches at the next command that writes.
  desk.cam('export');
  world.expectForgotten(desk);
}

test.each(SEEDS)('three clones lose no message, invent none and end identical, seed %d', (seed) => {
  const world = new World(seed);
  disturbEverything(world);
  for (let step = 0; step < STEPS; step++) world.pick(IN_WORK_TREE)(world, world.pick(world.desks));
  bringTogether(world);
  expectWhole(world);
});

test.each(SEEDS)(
  'so do three clones that sync, purge, go offline, stall, are damaged and are killed, seed %d',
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
  (world, desk, id) => world.carryOn(desk, { id, isEdit: true }),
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
