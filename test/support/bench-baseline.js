// The baseline: read the project's messages with native SQLite, parse them, and write them out again.
/* global process */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';

const [path, workspaceId, output] = process.argv.slice(2);
const database = new DatabaseSync(path);
const messages = database.prepare('SELECT value FROM cursorDiskKV WHERE key >= ? AND key < ?');
mkdirSync(output, { recursive: true });
for (const { composerId: id } of database
  .prepare('SELECT composerId FROM composerHeaders WHERE workspaceId = ?')
  .all(workspaceId)) {
  const rows = messages.all(`bubbleId:${id}:`, `bubbleId:${id};`);
  writeFileSync(
    join(output, `${id}.jsonl`),
    rows.map(({ value }) => JSON.stringify(JSON.parse(value))).join('\n'),
  );
}
database.close();
