import { parentPort, workerData } from 'node:worker_threads';
import { takeSnapshot } from './cursor-db-chat.js';
import type { ThreadAnswer, ThreadRequest, ThreadSetup } from './local-thread.js';
import { PathMap } from './path-map.js';
import { redactChat } from './redact-chat.js';
import { KnownSecrets } from './redact-known.js';
import { loadSqlite, type SqliteReader } from './sqlite-reader.js';

// The far side of `ReadingThread`. It answers in order, and as JSON, which crosses faster than objects do.

const setup = workerData as ThreadSetup;

const rules = { ...setup, known: new KnownSecrets() };

/** What a secret does to a chat depends on the chats before it, so rows that hold one go back as they are. */
function answer(database: SqliteReader, request: ThreadRequest): ThreadAnswer {
  rules.known.add(request.traces);
  const snapshot = takeSnapshot(database, request);
  const { sources, secrets } = redactChat(
    { transcript: [], stored: snapshot.stored },
    rules,
    PathMap.for(request.places),
  );
  const areRowsClear = secrets.size === 0;
  const stored = areRowsClear ? sources.stored : snapshot.stored;
  return { ...snapshot, stored, areRowsClear, sought: rules.known.listHashes() };
}

void loadSqlite().then((open) => {
  const database = open(setup.database);
  parentPort!.on('message', (request: ThreadRequest) => {
    try {
      parentPort!.postMessage(JSON.stringify(answer(database, request)));
    } catch {
      parentPort!.postMessage(undefined);
    }
  });
});
