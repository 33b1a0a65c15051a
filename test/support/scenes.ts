import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join, sep } from 'node:path';
import { chat, turn, turns } from './chats.js';
import { scratch, twoDesks } from './desk.js';

/** The project's folder itself stays, since Cursor names a workspace after its inode. */
function empty(folder, project) {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    if (`${project}${sep}`.startsWith(`${path}${sep}`)) empty(path, project);
    else rmSync(path, { recursive: true });
  }
}

/** Gives a function that puts the desks' homes back as they are now. */
export function checkpoint(...desks) {
  const saved = desks.map(({ home, config }) => {
    const copy = scratch();
    cpSync(home, copy, { recursive: true });
    return { copy, config };
  });
  return () =>
    desks.forEach((desk, index) => {
      empty(desk.home, desk.project);
      cpSync(saved[index].copy, desk.home, { recursive: true });
      desk.config = saved[index].config;
    });
}

/** Builds a scene of desks `a` and `b` once, and hands it out afresh at each call. */
export function reusable(build) {
  let scene, reset;
  return () => {
    reset?.();
    scene ??= build();
    reset ??= checkpoint(scene.a, scene.b);
    return scene;
  };
}

/** Both desks have three chats in Cursor and in the archive: `talk` is w1-1, `diary` w1-2 and `other` w1-3. */
export function shareChats([a, b] = twoDesks()) {
  const [talk, diary, other] = [chat('Talk', turns('one')), chat('Diary'), chat('Other')].map((one) =>
    a.cursor.save(one),
  );
  a.exportAndCommit();
  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  for (const one of [talk, diary, other]) rmSync(b.cursor.transcriptPath(one));
  return { a, b, talk, diary, other };
}

export const BOTH_WAYS = ['one, from A', 'one, from B'];

/** Each desk has continued `talk` in its own way, and has committed that. */
export function divergeChat() {
  const scene = shareChats();
  scene.a.cursor.carryOn(scene.talk.id, turn('from A'));
  scene.b.cursor.carryOn(scene.talk.id, turn('from B'));
  for (const desk of [scene.a, scene.b]) desk.exportAndCommit();
  return scene;
}

export const listUnmerged = (desk) => desk.git('diff', '--name-only', '--diff-filter=U');

/** Runs a git command that may stop in a conflict, and settles that as the manual says. */
export function runAndSettle(desk, ...args) {
  const { status, stderr } = desk.exec('git', args);
  if (status !== 0 && !listUnmerged(desk)) throw new Error(`git ${args.join(' ')} failed:\n${stderr}`);
  if (status !== 0) desk.cam('resolve');
  desk.git('commit', '-q', '--allow-empty', '-m', 'Settle');
}
