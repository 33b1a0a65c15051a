import { join } from 'node:path';
import { write } from './support/cursor.js';
import { ARCHIVE, twoDesks } from './support/desk.js';
import { saveSampleChats } from './support/sample.js';

// Runs the real CLI on made-up Cursor data in temporary folders, and leaves them there to be read.

function show(desk, ...args) {
  console.log(`\n$ cam ${args.join(' ')}\n${desk.cam(...args).trimEnd()}`);
}

const [laptop, desktop] = twoDesks({ id: undefined });
write(join(laptop.project, 'config/workstations/local.yml'), 'workstation:\n  label: Laptop\n');
write(join(laptop.project, '.gitignore'), 'config/workstations/\n');
const { main } = saveSampleChats(laptop);

console.log(`On the laptop, in ${laptop.project}`);
show(laptop, 'export');
show(laptop, 'code', 'set', 'w1-1', 'w1.auth');
laptop.commit();

desktop.pull(laptop);
console.log(`\nOn the desktop, after git pull, in ${desktop.project}`);
show(desktop, 'list');
show(desktop, 'search', 'safari', 'cookie');
show(desktop, 'import', '--dry-run');

console.log(`\nTo try more, run cam in the laptop's folder with HOME=${laptop.home}\nRead the result:`);
for (const name of ['INDEX.md', laptop.entry(main).markdown])
  console.log(`  ${join(laptop.project, ARCHIVE, name)}`);
