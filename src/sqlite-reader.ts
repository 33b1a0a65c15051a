import { readFileSync } from 'node:fs';
import type { Database, SqlJsStatic, SqlValue, Statement } from 'sql.js';
import { CamError, FatalError } from './errors.js';
import { Snapshot } from './sqlite-snapshot.js';

export type SqlRow = SqlValue[];
export type Query = (sql: string, ...parameters: SqlValue[]) => Iterable<SqlRow>;
/** Opens a database for reading. Nothing is written, locked or copied. */
export type OpenDatabase = (path: string) => SqliteReader;

const ATTEMPTS = 200;
const PAUSE_MS = 5;

let engine: Promise<SqlJsStatic> | undefined;

async function startEngine(): Promise<SqlJsStatic> {
  const { default: initSqlJs } = await import('sql.js');
  const program = readFileSync(new URL('../dist/sql-wasm.wasm', import.meta.url));
  // Left to start WebAssembly itself, sql.js fails in a promise that nothing can catch.
  return new Promise((resolve, reject) => {
    const refuse = ({ message }: Error): void =>
      reject(
        new FatalError(
          'unreadable',
          `Could not start WebAssembly, which reads Cursor's database (${message}).`,
          'It reserves 10 GB of virtual memory. Raise ulimit -v, or set NODE_OPTIONS=--disable-wasm-trap-handler.',
        ),
      );
    initSqlJs({
      instantiateWasm: (imports, receive) =>
        void WebAssembly.instantiate(program, imports).then(({ instance }) => receive(instance), refuse),
    }).then(resolve, refuse);
  });
}

export function loadEngine(): Promise<SqlJsStatic> {
  return (engine ??= startEngine());
}

export async function loadSqlite(): Promise<OpenDatabase> {
  const sql = await loadEngine();
  return (path) => new SqliteReader(sql, path);
}

/**
 * sql.js wants a database as one array, but only calls `slice` on it once and then reads through `length`
 * and `subarray`. This stand-in serves those reads from disk. It is why the version of sql.js is pinned.
 */
function asByteArray(snapshot: Snapshot): Uint8Array {
  const { pageSize } = snapshot;
  const pages = {
    length: snapshot.pageCount * pageSize,
    slice: () => pages,
    subarray(start: number, end: number): Uint8Array {
      const page = snapshot.page(Math.floor(start / pageSize) + 1);
      return end - start === pageSize
        ? page
        : page.subarray(start % pageSize, (start % pageSize) + end - start);
    },
  };
  return pages as unknown as Uint8Array;
}

/** sql.js reports what SQLite refuses as a plain Error. */
function isSqliteError(error: unknown): error is Error {
  return (error as Error | undefined)?.constructor.name === 'Error' && !('syscall' in (error as Error));
}

interface Connection {
  snapshot: Snapshot;
  database: Database;
  statements: Map<string, Statement>;
}

export class SqliteReader {
  private connection: Connection | undefined;

  constructor(
    private readonly sql: SqlJsStatic,
    readonly path: string,
  ) {}

  /** Runs queries against one commit. When a writer gets in the way they run again, so keep them pure. */
  read<T>(work: (query: Query) => T): T {
    const wanted = new Set<number>();
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (attempt > 2) {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.random() * PAUSE_MS * 2);
      }
      const connection = (this.connection ??= this.connect(wanted));
      if (!connection) continue;
      let outcome: { value: T } | { error: unknown };
      try {
        outcome = { value: work((sql, ...parameters) => rows(connection, sql, parameters)) };
      } catch (error) {
        outcome = { error };
      }
      for (const page of connection.snapshot.unverified) wanted.add(page);
      const intact = connection.snapshot.isIntact();
      if (intact && 'value' in outcome) return outcome.value;
      this.close();
      if (intact && 'error' in outcome) {
        if (!isSqliteError(outcome.error)) throw outcome.error;
        throw new CamError('unreadable', `${this.path} cannot be read: ${outcome.error.message}.`);
      }
    }
    throw new CamError(
      'busy',
      `${this.path} is in the middle of a write.`,
      'Try again; if Cursor is not running, start it once so that it recovers the file.',
    );
  }

  /** Names the commit that the last read saw. */
  get stamp(): string | undefined {
    return this.connection?.snapshot.stamp;
  }

  close(): void {
    this.connection?.database.close();
    this.connection?.snapshot.close();
    this.connection = undefined;
  }

  /** The pages that a disturbed attempt needed are fetched at once, before the slower SQL runs. */
  private connect(wanted: Set<number>): Connection | undefined {
    const snapshot = new Snapshot(this.path);
    snapshot.hold([1, ...wanted]);
    if (snapshot.isIntact()) {
      // In one long transaction, SQLite does not look for changes before each statement.
      return {
        snapshot,
        database: new this.sql.Database(asByteArray(snapshot)).run('BEGIN'),
        statements: new Map(),
      };
    }
    snapshot.close();
    return undefined;
  }
}

function* rows({ database, statements }: Connection, sql: string, parameters: SqlValue[]): Iterable<SqlRow> {
  const statement = statements.get(sql) ?? database.prepare(sql);
  statements.set(sql, statement);
  try {
    statement.bind(parameters);
    while (statement.step()) yield statement.get();
  } finally {
    statement.reset();
  }
}

const decoder = new TextDecoder();

/** A value as text, whether it was stored as TEXT or as BLOB. */
export function decodeText(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  return ArrayBuffer.isView(value) ? decoder.decode(value) : undefined;
}

export function listTables(query: Query): string[] {
  return Array.from(query(`SELECT name FROM sqlite_master WHERE type = 'table'`), ([name]) => String(name));
}
