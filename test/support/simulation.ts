import { expect } from '@jest/globals';
import { describeEvents, readArchive } from './archived.js';
import { isGap } from './ledger.js';

// A simulation runs thousands of commands. With the CLI kept loaded, it tries three times as many seeds.
delete process.env.REAL_PROCESSES;

const FIRST_SEED = Number(process.env.FUZZ_SEED ?? 1);
export const SEEDS = Array.from({ length: Number(process.env.SIMULATIONS ?? 1) }, (_, n) => FIRST_SEED + n);
export const STEPS = Number(process.env.SIMULATION_STEPS ?? 40);

export const weigh = (actions) => actions.flatMap(([weight, action]) => Array(weight).fill(action));

/** What can happen at a desk, after how likely it is. */
export const IN_BOTH_HOMES = [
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

const asShown = (messages) => messages.map((text) => (isGap(text) ? '[forgotten]' : text));

export function expectWhole(world) {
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
