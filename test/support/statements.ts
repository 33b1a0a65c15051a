import { DatabaseSync } from '@photostructure/sqlite';

/**
 * Replaces a connection's `prepare` with one that leaves no statement behind. A real one keeps the file open after
 * `close`, until it is collected, and Windows cannot remove an open file. `exec` keeps nothing, so values go in and
 * rows come out through functions.
 */
function avoidStatements(database) {
  let parameters, rows;
  database.function('parameter', (index) => parameters[index]);
  database.function('emit', { varargs: true }, (...row) => rows.push(row));
  const select = (values, from) => {
    rows = [];
    database.exec(`SELECT emit(${values}) FROM ${from}`);
    return rows;
  };
  const prepare = (sql) => {
    let count = 0;
    const text = sql.replace(/'[^']*'|\?/g, (found) => (found === '?' ? `parameter(${count++})` : found));
    const all = (...values) => {
      parameters = values;
      const pragma = /^PRAGMA (\w+)$/.exec(text)?.[1];
      if (pragma) return select(pragma, `pragma_${pragma}`).map(([value]) => ({ [pragma]: value }));
      if (!/^\s*SELECT/i.test(text)) return (database.exec(text), []);
      database.exec(`DROP TABLE IF EXISTS temp.result; CREATE TEMP TABLE result AS ${text}`);
      const names = select('name', "pragma_table_info('result')").flat();
      // The second of two columns with one name is `value:1`.
      return select(names.map((name) => `"${name}"`).join(), 'result').map((row) =>
        Object.fromEntries(names.map((name, index) => [name.replace(/:\d+$/, ''), row[index]])),
      );
    };
    return { all, run: all, get: (...values) => all(...values)[0] };
  };
  Object.defineProperty(database, 'prepare', { value: prepare });
}

export function connect(path) {
  const database = new DatabaseSync(path);
  if (process.platform === 'win32') avoidStatements(database);
  return database;
}
