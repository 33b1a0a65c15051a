import { createHash } from 'node:crypto';
import { join } from 'node:path';
import * as v from 'valibot';
import type { Archive } from './archive.js';
import { REGISTRY } from './archive-folder.js';
import { readBytes } from './files.js';
import type { RegisteredChat } from './registry.js';
import { Cache } from './user-cache.js';
import { readState, writeState } from './user-state.js';

// What a clone knows of the chats branch. It lives in `cam/` inside the git folder, beside the clone's copy.

export const DEFAULT_BRANCH = 'cam-chats';
export const DEFAULT_REF = `refs/remotes/origin/${DEFAULT_BRANCH}`;

/** The id of each file's blob, by its name in the archive. */
export type Blobs = Record<string, string>;

const StateSchema = v.object({
  /** Set by the first sync: the archive folder that is synced, and the ref that follows the remote's branch. */
  synced: v.optional(v.object({ folder: v.string(), ref: v.string(), privatePlace: v.optional(v.string()) })),
  /** The commit that a folder last took in or published. */
  base: v.optional(
    v.object({ folder: v.string(), tip: v.string(), blobs: v.record(v.string(), v.string()) }),
  ),
  /** What the user agreed to publish to. `settings` is cleared when the branch vanishes or is purged. */
  consent: v.optional(v.object({ place: v.string(), settings: v.optional(v.string()) })),
  /** The stamp of a work-tree archive that has nothing more to take in. */
  takenIn: v.optional(v.string()),
});
export type BranchState = v.InferOutput<typeof StateSchema>;

const BackgroundSchema = v.object({
  isOn: v.boolean(),
  /** When the hook last started a sync. */
  started: v.optional(v.number()),
  /** Why that sync did not finish. */
  waiting: v.optional(v.string()),
});
type Background = v.InferOutput<typeof BackgroundSchema>;

export function readBranchState(cloneDir: string | undefined): BranchState {
  return (cloneDir && readState(join(cloneDir, 'sync.json'), StateSchema)) || {};
}

/** The caller must be the archive's only writer. */
export function updateBranchState(cloneDir: string, change: BranchState): void {
  const [old, path] = [readBranchState(cloneDir), join(cloneDir, 'sync.json')];
  if (JSON.stringify(old) !== JSON.stringify({ ...old, ...change })) writeState(path, { ...old, ...change });
}

export function readBackground(cloneDir: string | undefined): Background {
  return (cloneDir && readState(join(cloneDir, 'background.json'), BackgroundSchema)) || { isOn: false };
}

export function updateBackground(cloneDir: string, change: Partial<Background>): void {
  writeState(join(cloneDir, 'background.json'), { ...readBackground(cloneDir), ...change });
}

/** The base, unless it is that of a folder which the config has since replaced. */
export function readBase(cloneDir: string | undefined, folder: string): BranchState['base'] {
  const { base } = readBranchState(cloneDir);
  return base?.folder === folder ? base : undefined;
}

/** Each chat's blobs by its id: `raw/<id>.jsonl`, `raw/<parent>/subagents/<id>.jsonl` and `state/<id>.jsonl`. */
export function groupByChat(blobs: Blobs = {}): Map<string, Blobs> {
  const chats = new Map<string, Blobs>();
  for (const name of Object.keys(blobs).sort()) {
    const id = /^(?:raw|state)\/(?:[^/]+\/subagents\/)?([^/]+)\.jsonl$/.exec(name)?.[1];
    if (id) chats.set(id, { ...chats.get(id), [name]: blobs[name]! });
  }
  return chats;
}

export function sameBlobs(a: Blobs | undefined, b: Blobs | undefined): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

/**
 * The ids that git would give these files, worked out without making an object.
 * `sampleId` is any id in the repository, whose length tells SHA-1 from SHA-256.
 */
export function hashFiles(cloneDir: string, { folder }: Archive, names: string[], sampleId = ''): Blobs {
  const cache = Cache.load(join(cloneDir, 'hashes'));
  const algorithm = sampleId.length > 40 ? 'sha256' : 'sha1';
  const hash = (name: string): string => {
    const bytes = readBytes(folder.resolve(name)) ?? Buffer.alloc(0);
    return createHash(algorithm).update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
  };
  const present = names.filter((name) => folder.stat(name));
  const blobs = present.map((name) => [
    name,
    cache.memo(name, algorithm + folder.stamp(name), () => hash(name)),
  ]);
  cache.save();
  return Object.fromEntries(blobs) as Blobs;
}

/** Pages and indexes are left out, since they are derived from these files. */
export function hashRegistryAndChats(
  cloneDir: string,
  archive: Archive,
  sampleId: string | undefined,
): Blobs {
  const names = archive.chats.flatMap(({ id }) => Object.values(archive.fileNames(id)));
  return hashFiles(cloneDir, archive, [REGISTRY, ...names], sampleId);
}

/** What the archive has that the branch lacks, as far as this clone knows. */
export function findUnpublished(
  cloneDir: string,
  archive: Archive,
): { chats: RegisteredChat[]; isAnything: boolean } {
  const base = readBase(cloneDir, archive.folder.dir);
  const blobs = hashRegistryAndChats(cloneDir, archive, base?.tip);
  const [ours, published] = [groupByChat(blobs), groupByChat(base?.blobs)];
  const chats = archive.chats.filter(({ id }) => ours.has(id) && !sameBlobs(ours.get(id), published.get(id)));
  return { chats, isAnything: chats.length > 0 || blobs[REGISTRY] !== base?.blobs[REGISTRY] };
}
