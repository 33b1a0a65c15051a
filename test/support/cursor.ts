import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { URI } from 'vscode-uri';
import { bubble, transcript, uuid } from './chats.js';
import { connect } from './statements.js';

const KEY_VALUE_TABLES = ['ItemTable', 'cursorDiskKV']
  .map((name) => `CREATE TABLE ${name} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);`)
  .join('');
const HEADERS_TABLE = `CREATE TABLE composerHeaders (composerId TEXT PRIMARY KEY, workspaceId TEXT, createdAt INTEGER,
  lastUpdatedAt INTEGER, isArchived INTEGER, isSubagent INTEGER, recency INTEGER, checkpointAt INTEGER,
  subagentTypeName TEXT, value TEXT);`;
const USER_DIRS = { darwin: 'Library/Application Support/Cursor/User', win32: 'AppData/Roaming/Cursor/User' };

export const hash = (algorithm, data) => createHash(algorithm).update(data).digest('hex');

export function write(path, data) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, data);
  return path;
}

export function withDatabase(path, schema, work) {
  const isNew = !existsSync(path);
  mkdirSync(dirname(path), { recursive: true });
  const database = connect(path);
  try {
    database.exec(`PRAGMA synchronous=OFF; ${isNew ? `PRAGMA journal_mode=WAL; ${schema}` : ''}`);
    return work(database);
  } finally {
    database.close();
  }
}

/** Cursor's files in a scratch home, written with native SQLite. */
export class Cursor {
  constructor(home, project) {
    this.home = home;
    this.project = project;
    this.userDir = join(home, USER_DIRS[process.platform] ?? '.config/Cursor/User');
    this.databasePath = join(this.userDir, 'globalStorage/state.vscdb');
  }

  transcriptsDir(folder = this.project) {
    const slug = folder
      .replace(/^[A-Z]:/, (drive) => drive.toLowerCase())
      .split(/[^A-Za-z0-9]+/)
      .filter(Boolean)
      .join('-');
    return join(this.home, '.cursor/projects', slug, 'agent-transcripts');
  }

  transcriptPath({ id, parent }, folder) {
    return join(this.transcriptsDir(folder), parent ? `${parent}/subagents` : id, `${id}.jsonl`);
  }

  saveTranscript(chat, folder) {
    return write(this.transcriptPath(chat, folder), chat.text ?? transcript(chat));
  }

  /** Writes a chat of the command-line agent afresh. A message is a role and its content. */
  saveCliChat(id, messages) {
    withDatabase(
      join(this.home, '.cursor/chats', hash('md5', this.project), id, 'store.db'),
      'CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB); CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)',
      (store) => {
        const put = (bytes) => {
          store.prepare('REPLACE INTO blobs VALUES (?, ?)').run(hash('sha256', bytes), bytes);
          return hash('sha256', bytes);
        };
        const ids = messages.map(([role, content]) => put(Buffer.from(JSON.stringify({ role, content }))));
        const meta = { latestRootBlobId: put(Buffer.from(ids.map((one) => `0a20${one}`).join(''), 'hex')) };
        store
          .prepare(`REPLACE INTO meta VALUES ('0', ?)`)
          .run(Buffer.from(JSON.stringify(meta)).toString('hex'));
      },
    );
  }

  /** Uses the connection that `keepOpen` holds, if there is one. */
  database(work) {
    return this.connection
      ? work(this.connection)
      : withDatabase(this.databasePath, KEY_VALUE_TABLES + HEADERS_TABLE, work);
  }

  /** Like a running Cursor: what is written meanwhile stays in the write-ahead log. */
  keepOpen(work) {
    return this.database((connection) => {
      const outer = this.connection;
      this.connection = connection;
      try {
        return work(connection);
      } finally {
        this.connection = outer;
      }
    });
  }

  sql(statement, ...parameters) {
    return this.database((database) => {
      database.statements ??= {};
      database.statements[statement] ??= database.prepare(statement);
      return database.statements[statement].all(...parameters).map((row) => ({ ...row }));
    });
  }

  put(key, value, table = 'cursorDiskKV') {
    const isPlain = typeof value !== 'object' || value === null || ArrayBuffer.isView(value);
    this.sql(`INSERT INTO ${table} VALUES (?, ?)`, key, isPlain ? value : JSON.stringify(value));
  }

  get(key, table = 'cursorDiskKV') {
    const [row] = this.sql(`SELECT CAST(value AS TEXT) AS value FROM ${table} WHERE key = ?`, key);
    return row && JSON.parse(row.value);
  }

  /** A chat's messages, in the order of its list. */
  bubblesOf(id) {
    return this.keepOpen(() =>
      (this.get(`composerData:${id}`)?.fullConversationHeadersOnly ?? []).map(({ bubbleId }) =>
        this.get(`bubbleId:${id}:${bubbleId}`),
      ),
    );
  }

  /** Every row of every table, exactly. */
  dump() {
    const rows = (table) =>
      this.sql(`SELECT *, typeof(value) AS type, hex(value) AS value FROM ${table} ORDER BY 1`);
    return ['ItemTable', 'cursorDiskKV', 'composerHeaders'].flatMap(rows).map((row) => JSON.stringify(row));
  }

  /** Registers a folder, file or URI as Cursor does on opening it. `earlier` gives the id of a former clone. */
  open(location = this.project, earlier = '') {
    const uri = (location.includes('://') ? URI.parse(location) : URI.file(location)).toString();
    const id = hash('md5', `${location}${existsSync(location) ? statSync(location).ino : ''}${earlier}`);
    const key = location.endsWith('.code-workspace') ? 'workspace' : 'folder';
    write(join(this.userDir, 'workspaceStorage', id, 'workspace.json'), JSON.stringify({ [key]: uri }));
    this.database(() => undefined);
    return { id, uri: { external: uri } };
  }

  putInWorkspace(workspace, key, value) {
    withDatabase(
      join(this.userDir, 'workspaceStorage', workspace.id, 'state.vscdb'),
      KEY_VALUE_TABLES,
      (database) => database.prepare('INSERT INTO ItemTable VALUES (?, ?)').run(key, JSON.stringify(value)),
    );
  }

  bubbles({ id, created, messages }, first = 0) {
    const saveContent = (text) => {
      const key = `composer.content.${hash('sha256', text)}`;
      this.put(key, text);
      return key;
    };
    return messages.map((message, index) =>
      bubble(
        message,
        message.id ?? uuid(`${id} ${first + index}`),
        created + (first + index) * 60_000,
        saveContent,
      ),
    );
  }

  /** `record` overrides fields of the chat's row, and `header: false` leaves it out of the header table. */
  save(chat, { workspace = this.open(), header = true, record = {} } = {}) {
    this.keepOpen(() => {
      const bubbles = this.bubbles(chat);
      for (const row of bubbles.toReversed()) this.put(`bubbleId:${chat.id}:${row.bubbleId}`, row);
      const head = {
        composerId: chat.id,
        name: chat.title,
        createdAt: chat.created,
        lastUpdatedAt: chat.created + bubbles.length * 60_000,
        subagentInfo: chat.parent && { parentComposerId: chat.parent },
        workspaceIdentifier: workspace,
      };
      const order = bubbles.map(({ bubbleId, type }) => ({ bubbleId, type }));
      this.put(`composerData:${chat.id}`, {
        _v: 17,
        ...head,
        fullConversationHeadersOnly: order,
        blobEncryptionKey: 'key-of-this-chat',
        conversationState: '~',
        ...record,
      });
      if (header)
        this.sql(
          'REPLACE INTO composerHeaders (composerId, workspaceId, value) VALUES (?, ?, ?)',
          chat.id,
          workspace.id,
          JSON.stringify(head),
        );
    });
    return chat;
  }

  /** Goes on with a chat that the database holds, however it got there. `keep` cuts it first, as an edit does. */
  carryOn(id, messages, keep = Infinity) {
    this.keepOpen(() => {
      const record = this.get(`composerData:${id}`);
      const kept = record.fullConversationHeadersOnly.slice(0, keep);
      const named = messages.map((message) => ({
        id: uuid(JSON.stringify([message, kept.length])),
        ...message,
      }));
      const added = this.bubbles({ id, created: record.createdAt, messages: named }, kept.length);
      for (const row of added) this.put(`bubbleId:${id}:${row.bubbleId}`, row);
      const fullConversationHeadersOnly = [
        ...kept,
        ...added.map(({ bubbleId, type }) => ({ bubbleId, type })),
      ];
      this.put(`composerData:${id}`, {
        ...record,
        fullConversationHeadersOnly,
        lastUpdatedAt: record.lastUpdatedAt + 60_000,
      });
    });
  }
}
