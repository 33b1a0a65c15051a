import { parentPort, workerData } from 'node:worker_threads';
import { fingerprintChat, readDatabaseChat } from './cursor-db-chat.js';
import type { Answer, Request } from './cursor-db-thread.js';
import { loadSqlite } from './sqlite-reader.js';

// The far side of `DatabaseThread`. It answers in order, and as JSON, which crosses faster than objects do.

const database = (await loadSqlite())(workerData as string);

parentPort!.on('message', ([composerId, listed]: Request) => {
  try {
    // The fingerprint comes first, or a change between the two would be missed.
    const fingerprint = database.read((query) => fingerprintChat(query, composerId));
    const answer: Answer = {
      fingerprint,
      stamp: database.stamp,
      stored: readDatabaseChat(database, composerId, listed),
    };
    parentPort!.postMessage(JSON.stringify(answer));
  } catch {
    parentPort!.postMessage(undefined);
  }
});
