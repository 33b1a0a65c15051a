import { parentPort, workerData } from 'node:worker_threads';
import { readDatabaseChat } from './cursor-db-chat.js';
import type { Request } from './cursor-db-thread.js';
import { loadSqlite } from './sqlite-reader.js';

// The far side of `DatabaseThread`. It answers in order, and as JSON, which crosses faster than objects do.

const database = (await loadSqlite())(workerData as string);

parentPort!.on('message', (request: Request) => {
  try {
    parentPort!.postMessage(JSON.stringify(readDatabaseChat(database, ...request)));
  } catch {
    parentPort!.postMessage(undefined);
  }
});
