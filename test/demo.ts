import { join } from 'node:path';
import { turn } from './support/chats.js';
import { Remote } from './support/clones.js';
import { write } from './support/cursor.js';
import { ARCHIVE, Desk } from './support/desk.js';
import { saveSampleChats } from './support/sample.js';

// Runs the real CLI on made-up Cursor data in temporary folders, and leaves them there to be read.

function show(desk, ...args) {
  console.log(
    `\n$ cam ${args.map((word) => (word.includes(' ') ? `"${word}"` : word)).join(' ')}\n${desk.cam(...args).trimEnd()}`,
  );
}

const origin = new Remote().path;
const [laptop, desktop] = [new Desk({ origin }), new Desk({ origin, name: 'elsewhere/the app' })];
write(join(laptop.project, 'config/workstations/local.yml'), 'workstation:\n  label: Laptop\n');
write(join(laptop.project, '.gitignore'), 'config/workstations/\n');
const { main, fix } = saveSampleChats(laptop);
for (const [text, subject] of [
  [fix.before, 'Add the login'],
  [fix.after, 'Keep Safari logged in'],
]) {
  write(fix.path, text);
  laptop.git('add', '-A');
  laptop.git('commit', '-qm', subject);
}

console.log(`On the laptop, in ${laptop.project}`);
show(laptop, 'export');
show(laptop, 'code', 'set', 'w1-1', 'w1.auth');
laptop.commit();

desktop.pull(laptop);
console.log(`\nOn the desktop, after git pull, in ${desktop.project}`);
show(desktop, 'list');
show(desktop, 'blame', 'src/login.ts:5');
show(desktop, 'log');
show(desktop, 'search', 'why was Safari logged out?');
show(desktop, 'import', '--dry-run');

console.log('\nBack on the laptop, the chats move to a branch of their own, and one goes on');
laptop.cursor.carryOn(
  main.id,
  turn('Does it work on iOS too?', 'Yes, the cookie is set the same way there.'),
);
show(laptop, 'sync', '--yes');
laptop.git('rm', '-rq', ARCHIVE);
laptop.commit();

desktop.pull(laptop);
console.log('\nOn the desktop');
show(desktop, 'sync');

console.log(`\nTo try more, run cam in the laptop's folder with HOME=${laptop.home}\nRead the result:`);
for (const name of ['INDEX.md', laptop.entry(main).markdown])
  console.log(`  ${join(laptop.project, '.cam', name)}`);
