import { join } from 'node:path';
import { Remote } from './support/clones.js';
import { write } from './support/cursor.js';
import { startBranch, writeDoubtfulWork } from './support/pull-request.js';
import { saveSampleChats } from './support/sample.js';

// Runs the real CLI on a made-up team's chats in temporary folders, and leaves them there to be read.

function show(desk, ...args) {
  const typed = args.map((word) => (word.includes(' ') ? `"${word}"` : word)).join(' ');
  console.log(`\n$ cam ${typed}\n${desk.cam(...args).trimEnd()}`);
}

function commit(desk, subject) {
  desk.git('add', '-A');
  desk.git('commit', '-qm', subject);
}

const remote = new Remote();
const [ana, ben] = ['Ana', 'Ben'].map((name) => {
  const desk = remote.clone(name.toLowerCase(), { name: 'shop' });
  desk.git('config', 'user.name', name);
  desk.git('config', 'user.email', `${name}@example.com`);
  return desk;
});

console.log('Ana fixes a bug with Cursor, and shares her chats');
const { fix } = saveSampleChats(ana);
write(fix.path, fix.before);
commit(ana, 'Add the login');
write(fix.path, fix.after);
commit(ana, 'Keep Safari logged in');
ana.git('push', '-q');
show(ana, 'sync', '--yes');

console.log('\nBen pulls, and wonders about a line');
ben.git('pull', '-q');
show(ben, 'list');
show(ben, 'blame', 'src/login.ts:5');
show(ben, 'search', 'why was Safari logged out?');
show(ben, 'import', 'w1-1', '--dry-run');

console.log('\nBen opens a pull request, and Ana reviews it');
startBranch(ben);
writeDoubtfulWork(ben);
commit(ben, 'Limit login attempts');
ben.git('push', '-q', 'origin', 'main', 'limit');
ben.cam('sync', '--yes');
ana.git('pull', '-q');
ana.git('switch', '-q', 'limit');
show(ana, 'review');

const cam = `node "${ana.bin}" view --project "${ana.project}"`;
console.log(`\nThe chats are pages in ${join(ana.project, '.cam')}. To see all this in a browser, run:`);
console.log(process.platform === 'win32' ? cam : `HOME="${ana.home}" ${cam}`);
