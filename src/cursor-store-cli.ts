import { join } from 'node:path';
import { toChatId } from './chat.js';
import type { Sighting } from './cursor-chats.js';
import { parseObject } from './cursor-db.js';
import type { Survey } from './cursor-survey.js';
import { attempt } from './errors.js';
import { exists, listFolder, readText, stampFile } from './files.js';
import { digest, md5 } from './hash.js';
import { asString, type JsonObject } from './json.js';
import { LIMITS } from './limits.js';
import { loadSqlite, type SqliteReader } from './sqlite-reader.js';

/** The command-line agent files a chat under the md5 of its folder. Newer ones name the folder too. */
export async function findCliChats(survey: Survey): Promise<Sighting[]> {
  const spellings = [...survey.knownFolders].flatMap((location) => [location, location.normalize('NFC')]);
  const byHash = new Map(spellings.map((location) => [md5(location), location]));
  const below = (folder: string): string[] =>
    (attempt(folder, survey.problems, () => listFolder(folder)) ?? []).map(({ name }) => name);
  const listChats = (folder: string, filedUnder?: string) =>
    below(folder).flatMap((name) => {
      const [file, meta] = [join(folder, name, 'store.db'), join(folder, name, 'meta.json')];
      if (!exists(file)) return [];
      const described =
        parseObject(attempt(meta, survey.problems, () => readText(meta, LIMITS.config))) ?? {};
      const location = filedUnder ?? asString(described.cwd);
      const root = location && survey.findRoot(location);
      if (root) return [{ name, file, described, root }];
      if (location) survey.foreign.add(name);
      survey.debug(`Left out ${file}: it ran in ${location ?? 'a folder that Cursor does not name'}`);
      return [];
    });
  const chats = survey.cursor.cliDirs.flatMap((dir) => [
    ...below(join(dir, 'chats')).flatMap((hash) => listChats(join(dir, 'chats', hash), byHash.get(hash))),
    ...listChats(join(dir, 'acp-sessions')),
  ]);
  return chats.length === 0 ? [] : chats.map(await loadBlobStores(survey));
}

/** A chat's `store.db`, with what is noted beside it. */
interface BlobStore {
  name: string;
  file: string;
  described: JsonObject;
  root: string;
  /** Where the store itself does not say which blob lists its messages. */
  rootBlob?: string;
}

export async function loadBlobStores(survey: Survey): Promise<(store: BlobStore) => Sighting> {
  const [open, { readCliChat, readCliParent }] = await Promise.all([
    loadSqlite(),
    import('./cursor-cli-chat.js'),
  ]);
  return ({ name, file, described, root, rootBlob }) => {
    const fingerprint = digest(described, rootBlob, stampFile(file), stampFile(`${file}-wal`));
    const withStore = <T>(read: (reader: SqliteReader) => T): T => {
      const reader = open(file);
      try {
        return read(reader);
      } finally {
        reader.close();
      }
    };
    // A store that cannot be read is named when its chat is.
    const parent = survey.tryRead(file, () =>
      survey.cache.memo(`parent:${file}`, fingerprint, () => withStore(readCliParent) ?? ''),
    );
    return {
      id: toChatId(name),
      parent: parent ? toChatId(parent) : undefined,
      root,
      store: 'cli',
      address: `cursor-cli:${name}@${file}`,
      file,
      fingerprint: () => fingerprint,
      read: () => ({
        stored: withStore((reader) => readCliChat(reader, toChatId(name), described, rootBlob)),
      }),
    };
  };
}
