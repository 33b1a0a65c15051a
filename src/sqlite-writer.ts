import * as v from 'valibot';
import { CamError, errorCode } from './errors.js';
import { loadEngine, type Query, type SqlRow } from './sqlite-reader.js';

// Writing needs real locks and a real journal, which sql.js lacks. Only this file uses native SQLite.

/** A row as it was, exactly: each column's name, storage class and bytes. Empty if there was no row. */
export const SavedRowSchema = v.object({
  table: v.picklist(['ItemTable', 'cursorDiskKV', 'composerHeaders']),
  key: v.string(),
  columns: v.array(
    v.tuple([
      v.pipe(v.string(), v.regex(/^\w+$/)),
      v.picklist(['null', 'integer', 'real', 'text', 'blob']),
      v.string(),
    ]),
  ),
});
export type SavedRow = v.InferOutput<typeof SavedRowSchema>;
type WritableTable = SavedRow['table'];
type Value = string | number | Uint8Array | null;

const KEY_COLUMN: Record<WritableTable, string> = {
  ItemTable: 'key',
  cursorDiskKV: 'key',
  composerHeaders: 'composerId',
};

export class Transaction {
  constructor(readonly query: Query) {}

  has(table: WritableTable, key: string): boolean {
    return [...this.query(`SELECT 1 FROM ${table} WHERE ${KEY_COLUMN[table]} = ?`, key)].length > 0;
  }

  /** Inserts or updates a row, and gives what undoes that. */
  put(table: WritableTable, key: string, values: Record<string, Value>): SavedRow {
    const saved = this.save(table, key);
    this.write(
      saved.columns.length > 0,
      table,
      key,
      Object.entries(values).map(([column, value]) => [column, '?', value]),
    );
    return saved;
  }

  remove(table: WritableTable, key: string): SavedRow {
    const saved = this.save(table, key);
    this.query(`DELETE FROM ${table} WHERE ${KEY_COLUMN[table]} = ?`, key);
    return saved;
  }

  restore({ table, key, columns }: SavedRow): void {
    if (columns.length === 0) return void this.remove(table, key);
    const values = columns.map(([column, type, hex]): [string, string, Value] => [
      column,
      `CAST(unhex(?) AS ${type === 'null' ? 'blob' : type})`,
      type === 'null' ? null : hex,
    ]);
    this.write(this.has(table, key), table, key, values);
  }

  private save(table: WritableTable, key: string): SavedRow {
    const names = this.has(table, key)
      ? [...this.query('SELECT name FROM pragma_table_info(?)', table)].map(String)
      : [];
    const columns = names
      .filter((name) => name !== KEY_COLUMN[table])
      .map((name) => {
        const [row = []] = this.query(
          `SELECT typeof("${name}"), hex("${name}") FROM ${table} WHERE ${KEY_COLUMN[table]} = ?`,
          key,
        );
        return [name, ...row] as SavedRow['columns'][number];
      });
    return { table, key, columns };
  }

  /** A plain INSERT would replace a row silently, because of the tables' conflict clause. */
  private write(
    exists: boolean,
    table: WritableTable,
    key: string,
    values: [column: string, expression: string, value: Value][],
  ): void {
    const [names, expressions] = [
      values.map(([column]) => `"${column}"`).join(),
      values.map(([, expression]) => expression).join(),
    ];
    const sql = exists
      ? `UPDATE ${table} SET (${names}) = (${expressions}) WHERE ${KEY_COLUMN[table]} = ?`
      : `INSERT OR ABORT INTO ${table} (${names}, ${KEY_COLUMN[table]}) VALUES (${expressions}, ?)`;
    this.query(sql, ...values.map(([, , value]) => value), key);
  }
}

export type Transact = <T>(path: string, work: (transaction: Transaction) => Promise<T> | T) => Promise<T>;

/** Nothing else in this process may open the file meanwhile: closing it would drop SQLite's locks. */
export async function loadWriter(): Promise<Transact> {
  const { DatabaseSync } = await import('@photostructure/sqlite').catch((error: Error) => {
    throw new CamError(
      'not-found',
      `Writing to Cursor's database needs the optional package @photostructure/sqlite, which did not load (${error.message.split('\n')[0]}).`,
      'Install CAM again without --omit=optional.',
    );
  });
  return async (path, work) => {
    let database: InstanceType<typeof DatabaseSync> | undefined;
    try {
      const opened = (database = new DatabaseSync(path, { timeout: 5000 }));
      const statements = new Map<string, ReturnType<typeof opened.prepare>>();
      const query: Query = (sql, ...parameters) => {
        if (!statements.has(sql)) statements.set(sql, opened.prepare(sql));
        return (statements.get(sql)!.all(...parameters) as object[]).map(
          (row) => Object.values(row) as SqlRow,
        );
      };
      // A cache that holds the touched index pages spares SQLite from writing them over and over.
      opened.exec('PRAGMA cache_size = -30000; BEGIN IMMEDIATE');
      const result = await work(new Transaction(query));
      opened.exec('COMMIT');
      return result;
    } catch (error) {
      if (!errorCode(error)?.includes('SQLITE')) throw error;
      throw new CamError(
        'unwritable',
        `Could not write ${path}: ${(error as Error).message}. The database is as it was.`,
      );
    } finally {
      // Closing waits for the statements to be collected, so it would not end the transaction by itself.
      if (database?.isTransaction) database.exec('ROLLBACK');
      database?.close();
    }
  };
}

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
