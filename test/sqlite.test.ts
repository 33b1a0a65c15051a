import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { loadSqlite } from '../src/sqlite-reader.js';
import { chat, turns } from './support/chats.js';
import { Desk, REPOSITORY, scratch } from './support/desk.js';
import { connect } from './support/statements.js';

// The native package keeps a closed database's file open until its statements are collected.
const RUNS = { numRuns: Math.min(fc.readConfigureGlobal().numRuns, 1500) };
const open = await loadSqlite();
const ALL_ROWS = 'SELECT key, hex(value) AS value FROM kv ORDER BY key';

const key = fc.nat(30);
const operation = fc.oneof(
  {
    weight: 5,
    arbitrary: fc
      .tuple(key, fc.nat(20_000), fc.nat(9))
      .map(
        ([id, size, digit]) =>
          `REPLACE INTO kv VALUES (${id}, CAST(printf('%.*c', ${size}, '${digit}') AS BLOB))`,
      ),
  },
  key.map((id) => `DELETE FROM kv WHERE key >= ${id}`),
  fc.constantFrom('PASSIVE', 'RESTART', 'TRUNCATE').map((mode) => `PRAGMA wal_checkpoint(${mode})`),
  fc.constantFrom('VACUUM', 'PRAGMA incremental_vacuum'),
);
const operations = fc.array(operation, { maxLength: 25, size: 'max' });
const pageSize = fc.constantFrom(512, 1024, 4096, 16_384, 65_536);

function create(path, size, mode) {
  const database = connect(path);
  database.exec(`PRAGMA page_size=${size}; PRAGMA auto_vacuum=INCREMENTAL; PRAGMA synchronous=OFF; PRAGMA cache_size=2;
    CREATE TABLE kv (key UNIQUE, value); PRAGMA journal_mode=${mode}`);
  return database;
}

const nativeRows = (database) =>
  database
    .prepare(ALL_ROWS)
    .all()
    .map((row) => `${row.key} ${row.value}`);
const readRows = (query) => Array.from(query(ALL_ROWS), (row) => row.join(' '));

test('the reader returns what native SQLite does, for any page size and any state of the log', () => {
  const folder = scratch();
  const damage = fc.record({
    kind: fc.constantFrom('none', 'uncommitted', 'torn', 'flipped'),
    at: fc.double({ min: 0, max: 1, noNaN: true }),
  });
  let run = 0;
  fc.assert(
    fc.property(pageSize, operations, damage, (size, statements, { kind, at }) => {
      const [live, copy] = ['live', 'copy'].map((name) => join(folder, `${name}-${run++}`));
      const writer = create(live, size, 'WAL');
      for (const statement of statements) writer.exec(statement);
      if (kind === 'uncommitted') writer.exec(`BEGIN; REPLACE INTO kv VALUES (99, zeroblob(500000))`);
      copyFileSync(live, copy);
      const log = existsSync(`${live}-wal`) ? readFileSync(`${live}-wal`) : Buffer.alloc(0);
      const position = Math.floor(log.length * at);
      if (kind === 'flipped') log[position] ^= 1;
      writeFileSync(`${copy}-wal`, kind === 'torn' ? log.subarray(0, position) : log);
      writer.close();

      // Cutting a log that was partly checkpointed can damage the database. Both must then refuse it.
      const outcome = (read) => {
        try {
          return read();
        } catch (error) {
          expect(error.message).toMatch(/malformed|no such table/);
          return 'damaged';
        }
      };
      const reader = open(copy);
      const actual = outcome(() => reader.read(readRows));
      reader.close();
      const native = connect(copy);
      expect(actual).toEqual(outcome(() => nativeRows(native)));
      native.close();
      for (const path of [live, copy]) rmSync(path);
    }),
    RUNS,
  );
});

test('a read that a writer interrupts gives one commit, never a mixture', () => {
  const folder = scratch();
  let run = 0;
  fc.assert(
    fc.property(
      pageSize,
      fc.constantFrom('WAL', 'DELETE'),
      operations,
      operations,
      key,
      (size, mode, before, during, row) => {
        const path = join(folder, String(run++));
        const writer = create(path, size, mode);
        for (const statement of before) writer.exec(statement);
        const first = nativeRows(writer);
        const reader = open(path);
        const actual = reader.read((query) => {
          const rows = [];
          for (const found of query(ALL_ROWS)) {
            if (rows.push(found.join(' ')) > row % first.length)
              for (const statement of during.splice(0)) writer.exec(statement);
          }
          return rows;
        });
        expect([first, nativeRows(writer)]).toContainEqual(actual);
        reader.close();
        writer.close();
        rmSync(path);
      },
    ),
    RUNS,
  );
});

test('beside a writer that commits and checkpoints without rest, no chat is torn and the writer never waits', async () => {
  const desk = new Desk();
  const chats = [1, 2, 3].map((n) => desk.cursor.save(chat(`Busy ${n}`, turns(...'abcdefghijklmnopqrst'))));
  const writer = spawn(process.execPath, [
    join(REPOSITORY, 'test/support/busy-writer.js'),
    desk.cursor.databasePath,
  ]);
  const exited = once(writer, 'exit');
  const seen = new Set();
  try {
    const [first] = await Promise.race([once(writer.stdout, 'data'), exited]);
    expect(String(first)).toBe('writing\n');
    for (let run = 0; run < 5; run++) {
      rmSync(desk.archive, { recursive: true, force: true });
      desk.cam('export');
      for (const { id } of chats) {
        const versions = desk.read(`state/${id}.jsonl`).match(/version \d+/g);
        expect(versions).toEqual(Array(40).fill(versions[0]));
        seen.add(versions[0]);
      }
    }
  } finally {
    writer.stdin.end();
  }
  expect(await exited).toEqual([0, null]);
  expect(seen.size).toBeGreaterThan(4);
});
