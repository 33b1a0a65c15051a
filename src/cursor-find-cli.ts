import { join } from 'node:path';
import { parseObject } from './cursor-db.js';
import type { Survey } from './cursor-survey.js';
import { attempt } from './errors.js';
import { exists, listFolder, readText } from './files.js';
import { md5 } from './hash.js';
import { asString, type JsonObject } from './json.js';
import { LIMITS } from './limits.js';

export interface CliChat {
  id: string;
  store: string;
  /** Its `meta.json`. */
  described: JsonObject;
  /** Undefined for another project's chat. */
  root: string | undefined;
}

/** The command-line agent files a chat under the md5 of its folder. Newer ones name the folder too. */
export function findCliChats(survey: Survey): CliChat[] {
  const byHash = new Map([...survey.knownFolders].map((location) => [md5(location), location]));
  const below = (folder: string): string[] =>
    (attempt(folder, survey.problems, () => listFolder(folder)) ?? []).map(({ name }) => name);
  const chatsIn = (folder: string, filedUnder?: string): CliChat[] =>
    below(folder).flatMap((id) => {
      const store = join(folder, id, 'store.db');
      if (!exists(store)) return [];
      const meta = join(folder, id, 'meta.json');
      const described =
        parseObject(attempt(meta, survey.problems, () => readText(meta, LIMITS.config))) ?? {};
      const location = filedUnder ?? asString(described.cwd);
      return location ? [{ id, store, described, root: survey.scope.rootOf(location) }] : [];
    });
  return survey.cursor.cliDirs.flatMap((dir) => [
    ...below(join(dir, 'chats')).flatMap((hash) => chatsIn(join(dir, 'chats', hash), byHash.get(hash))),
    ...chatsIn(join(dir, 'acp-sessions')),
  ]);
}
