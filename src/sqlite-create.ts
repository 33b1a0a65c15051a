import { loadEngine, type SqlRow } from './sqlite-reader.js';

/** Builds a new database in memory, and gives its file. `tables` has each table's rows. */
export type CreateDatabase = (schema: string, tables: Record<string, SqlRow[]>) => Uint8Array;

/** Where a file's header says which journal it uses, and the value for the write-ahead log. */
const JOURNAL = { start: 18, end: 20, wal: 2 };

/** Nobody else has a new file open, so this needs no locks, and no native package. */
export async function loadCreator(): Promise<CreateDatabase> {
  const sql = await loadEngine();
  return (schema, tables) => {
    const database = new sql.Database();
    try {
      database.run(`BEGIN; ${schema}`);
      for (const [table, rows] of Object.entries(tables)) {
        for (const row of rows) {
          database.run(`INSERT INTO ${table} VALUES (${row.map(() => '?').join()})`, row);
        }
      }
      // sql.js has no log of its own to switch on.
      return database.run('COMMIT').export().fill(JOURNAL.wal, JOURNAL.start, JOURNAL.end);
    } finally {
      database.close();
    }
  };
}
