import { dirname, join } from 'node:path';
import { toChatId } from './chat.js';
import type { Sighting } from './cursor-chats.js';
import { parseObject } from './cursor-db.js';
import { loadBlobStores } from './cursor-store-cli.js';
import type { Survey } from './cursor-survey.js';
import { attempt } from './errors.js';
import { exists, listFolder } from './files.js';
import { sha256 } from './hash.js';
import { asString } from './json.js';
import { toLocation } from './path-rules.js';
import { decodeText, loadSqlite, type OpenDatabase } from './sqlite-reader.js';

// A local agent of Cursor's SDK has a store like the command-line agent's. An index has its folder, title and root.

const STORE = 'sdk-agent-store';
const AGENTS =
  'SELECT agent_id, workspace_ref, name, latest_checkpoint_ref_json, created_at, updated_at FROM agents';

function readIndex(open: OpenDatabase, file: string): (string | undefined)[][] {
  const reader = open(file);
  try {
    return reader.read((query) => Array.from(query(AGENTS), (row) => row.map(decodeText)));
  } finally {
    reader.close();
  }
}

const toMilliseconds = (time = ''): number | undefined => Date.parse(time) || undefined;

export async function findSdkChats(survey: Survey): Promise<Sighting[]> {
  const { projectsDirs } = survey.cursor;
  const ourSlugs = new Set(survey.slugFolders.map(({ slug }) => slug));
  const places = projectsDirs.flatMap((dir) => [
    { folder: join(dirname(dir), STORE), mayBeOurs: true },
    ...(survey.tryRead(dir, () => listFolder(dir)) ?? []).map(({ name }) => ({
      folder: join(dir, name, STORE),
      mayBeOurs: ourSlugs.has(name),
    })),
  ]);
  const indexes = places.flatMap(({ folder, mayBeOurs }) => {
    // Damage under another project's slug is not this project's problem.
    const problems = mayBeOurs ? survey.problems : [];
    const list = (): string[] =>
      exists(folder)
        ? listFolder(folder)
            .map(({ name }) => join(folder, name, 'index.db'))
            .filter(exists)
        : [];
    return (attempt(folder, problems, list) ?? []).map((index) => ({ index, problems }));
  });
  if (indexes.length === 0) return [];

  const [open, toSighting] = await Promise.all([loadSqlite(), loadBlobStores(survey)]);
  return indexes.flatMap(({ index, problems }) =>
    (attempt(index, problems, () => readIndex(open, index)) ?? []).flatMap(
      ([name, workspace = '', title, checkpoint, created, updated]) => {
        const rootBlob = asString(parseObject(checkpoint)?.blobId);
        if (!name || !workspace || !rootBlob) return [];
        const root = survey.findRoot(toLocation(workspace) ?? workspace);
        if (!root) {
          survey.foreign.add(toChatId(name));
          survey.debug(`Left out ${name}: it ran in ${workspace}`);
          return [];
        }
        const described = {
          title: title === 'New Agent' ? undefined : title,
          createdAtMs: toMilliseconds(created),
          updatedAtMs: toMilliseconds(updated),
        };
        const file = join(dirname(index), 'agents', `agent-${sha256(name)}`, 'store.db');
        return { ...toSighting({ name, file, described, root, rootBlob }), created: described.createdAtMs };
      },
    ),
  );
}
