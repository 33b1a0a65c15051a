// Rewrites every message of some chats, in one commit, and checkpoints, as fast as it can until stdin closes.
/* global process, setImmediate */
import { DatabaseSync } from '@photostructure/sqlite';

const path = process.argv[2];
// The connection that saved the chats closes only when it is collected, and may lock the file just as this one opens it.
const database = new DatabaseSync(path, { timeout: 10_000 });
database.exec('PRAGMA synchronous=OFF');
const rewrite = database.prepare(
  `REPLACE INTO cursorDiskKV SELECT key, json_set(value, '$.text', ?) FROM cursorDiskKV WHERE key LIKE 'bubbleId:%'`,
);
// From here on, any wait for a lock is an error.
database.exec('PRAGMA busy_timeout=0');
let running = true;
process.stdin.on('end', () => (running = false)).resume();

for (let version = 1; running; version++) {
  rewrite.run(`version ${version} ${'x'.repeat((version % 7) * 900)}`);
  database.exec(`PRAGMA wal_checkpoint(${['PASSIVE', 'RESTART', 'TRUNCATE'][version % 3]})`);
  if (version === 1) process.stdout.write('writing\n');
  await new Promise(setImmediate);
}
