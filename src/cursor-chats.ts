import { toChatId, isSafeId } from './chat-id.js';
import type { StoredChat } from './cursor-row.js';
import { readCliChat } from './cursor-cli-store.js';
import { fingerprintChat, readDatabaseChat, readOrder } from './cursor-db-chat.js';
import { findCliChats, type CliChat } from './cursor-find-cli.js';
import { findDatabaseChats, NO_FINDINGS, type DatabaseChat } from './cursor-find-database.js';
import { findSlugFolders, placeTranscripts } from './cursor-find-transcripts.js';
import type { CursorPaths } from './cursor-paths.js';
import { Survey } from './cursor-survey.js';
import { isTextTranscript } from './cursor-transcript-files.js';
import type { Problem } from './errors.js';
import { exists, stampFile, statFile } from './files.js';
import { digest } from './hash.js';
import type { ProjectScope } from './project-scope.js';
import { loadSqlite, type OpenDatabase, type SqliteReader } from './sqlite-reader.js';
import { compareText } from './text.js';
import type { Cache } from './user-cache.js';

/** One chat of this project, with every place where Cursor keeps it. */
export interface LocalChat {
  id: string;
  parent?: string;
  /** The folders that it ran in. */
  roots: string[];
  database?: DatabaseChat;
  cli?: CliChat;
  /** Paths, the one that Cursor writes to first. */
  transcripts: string[];
}

function newestFirst(a: string, b: string): number {
  const time = (path: string): number => statFile(path)?.mtimeMs ?? 0;
  return (
    Number(isTextTranscript(a)) - Number(isTextTranscript(b)) || time(b) - time(a) || b.length - a.length
  );
}

/** This project's chats in all of Cursor's stores: one chat for each id. */
export class CursorChats {
  readonly chats = new Map<string, LocalChat>();
  /** Stores that could not be read. Any chat may then be more than it seems. */
  readonly problems: Problem[];
  readonly notes: string[];
  private database: SqliteReader | undefined;

  private constructor(
    private readonly survey: Survey,
    private readonly open: OpenDatabase | undefined,
  ) {
    this.problems = survey.problems;
    this.notes = survey.notes;
  }

  /** `isOurs` names chats that belong here whatever their slug says, such as those already archived. */
  static async find(
    cursor: CursorPaths,
    scope: ProjectScope,
    cache: Cache,
    isOurs: (id: string) => boolean,
  ): Promise<CursorChats> {
    const survey = new Survey(cursor, scope, cache);
    const folders = findSlugFolders(survey);
    for (const { files, root, twins } of folders) {
      if (twins.size === 0) for (const { id } of files) survey.transcriptRoots.set(id, root);
    }
    const cliChats = findCliChats(survey);
    const hasDatabase = exists(cursor.database) || survey.workspaces.length > 0;
    const open = hasDatabase || cliChats.some(({ root }) => root) ? await loadSqlite() : undefined;
    const reader = exists(cursor.database) ? open?.(cursor.database) : undefined;
    const findings = open && hasDatabase ? findDatabaseChats(survey, open, reader) : NO_FINDINGS;

    const found = new CursorChats(survey, open);
    if (findings.holdsChats) found.database = reader;
    else reader?.close();
    for (const database of findings.chats) {
      const chat = found.add(
        toChatId(database.composerId),
        database.root,
        database.parent && toChatId(database.parent),
      );
      chat.database = database;
    }
    for (const cli of cliChats) if (cli.root) found.add(toChatId(cli.id), cli.root).cli = cli;

    const foreign = new Set([
      ...findings.foreign,
      ...cliChats.filter(({ root }) => !root).map(({ id }) => id),
    ]);
    const tieOf = (id: string): 'ours' | 'foreign' | undefined => {
      if (found.chats.has(id) || isOurs(id)) return 'ours';
      return foreign.has(id) ? 'foreign' : undefined;
    };
    for (const { id, root, parent, path } of placeTranscripts(survey, folders, tieOf)) {
      found.add(toChatId(id), root, parent && toChatId(parent)).transcripts.push(path);
    }
    for (const chat of found.chats.values()) chat.transcripts.sort(newestFirst);
    return found;
  }

  sorted(): LocalChat[] {
    return [...this.chats.values()].sort((a, b) => compareText(a.id, b.id));
  }

  /** Changes whenever the chat may have. */
  fingerprint({ database, cli, transcripts, roots }: LocalChat): string {
    const files = cli ? [...transcripts, cli.store, `${cli.store}-wal`] : transcripts;
    return digest(
      database && this.fingerprintRows(database.composerId),
      database?.listed,
      cli?.described,
      roots,
      files.map(stampFile),
    );
  }

  readRecords({ id, database, cli }: LocalChat): StoredChat | undefined {
    const records = database && readDatabaseChat(this.database, database.composerId, database.listed);
    if (records?.bubbles.length || !cli) return records;
    const store = this.open!(cli.store);
    try {
      return readCliChat(store, id, cli.described);
    } finally {
      store.close();
    }
  }

  /** Whether the database has this chat under another folder, such as a second clone of the project. */
  isStoredElsewhere(id: string): boolean {
    return (
      !this.chats.get(id)?.database && (this.database?.read((query) => readOrder(query, id)).length ?? 0) > 0
    );
  }

  /** Where a chat comes from, as the user is told. The archive never holds this. */
  sourceOf({ database, cli, transcripts }: LocalChat): string {
    if (database) return `cursor-db:${database.composerId}@${this.survey.cursor.database}`;
    return cli ? `cursor-cli:${cli.id}@${cli.store}` : (transcripts[0] ?? '');
  }

  close(): void {
    this.database?.close();
  }

  /** While the database has had no commit at all, no chat in it needs a look. */
  private fingerprintRows(composerId: string): string | undefined {
    const { database } = this;
    if (!database) return undefined;
    const commit = digest(database.read(() => database.stamp));
    return this.survey.cache.memo(`rows:${composerId}`, commit, () =>
      database.read((query) => fingerprintChat(query, composerId)),
    );
  }

  private add(id: string, root: string, parent?: string): LocalChat {
    const chat = this.chats.get(id) ?? { id, roots: [], transcripts: [] };
    if (!chat.roots.includes(root)) chat.roots.push(root);
    if (parent && parent !== id && isSafeId(parent)) chat.parent ??= parent;
    this.chats.set(id, chat);
    return chat;
  }
}
