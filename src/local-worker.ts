import { parentPort, workerData } from 'node:worker_threads';
import { formatChatLines, joinChatLines } from './archive-chat-files.js';
import { takeSnapshot } from './cursor-db-chat.js';
import type { ThreadMessage, ThreadRequest, ThreadSetup } from './local-thread.js';
import { PathMap } from './path-map.js';
import { redactChat } from './redact-chat.js';
import { KnownSecrets } from './redact-known.js';
import { loadSqlite, type SqliteReader } from './sqlite-reader.js';

// The far side of `ReadingThread`. It answers in order.

const setup = workerData as ThreadSetup;

const rules = { ...setup, known: new KnownSecrets() };

/** What a secret does to a chat depends on the chats before it, so rows that hold one go back as they are. */
function answer(database: SqliteReader, request: ThreadRequest): ThreadMessage {
  rules.known.add(request.traces);
  const { stored, ...snapshot } = takeSnapshot(database, request);
  const original = { transcript: [], stored };
  const { sources, secrets } = redactChat(original, rules, PathMap.for(request.places));
  const areRowsClear = secrets.size === 0;
  const { state } = joinChatLines(formatChatLines(areRowsClear ? sources : original));
  const { isListed, start, skipped } = stored;
  return {
    ...snapshot,
    state,
    rest: { isListed, start, skipped },
    areRowsClear,
    sought: rules.known.listHashes(),
  };
}

void loadSqlite().then((open) => {
  const database = open(setup.database);
  parentPort!.on('message', (request: ThreadRequest) => {
    try {
      parentPort!.postMessage(answer(database, request));
    } catch {
      parentPort!.postMessage(undefined);
    }
  });
});
