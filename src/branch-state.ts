import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { Archive } from './archive.js';
import { REGISTRY, type ArchiveFolder } from './archive-folder.js';
import { groupByChat, type Blobs } from './archive-gate.js';
import type { ProjectRecord } from './clone-schema.js';
import { readBytes } from './files.js';
import type { Project } from './project.js';
import type { RegisteredChat } from './registry.js';
import { Cache } from './user-cache.js';

// What a clone knows of the chats branch, without asking git.

export const DEFAULT_BRANCH = 'cam-chats';

type Base = NonNullable<ProjectRecord['base']>;

/** Pages are left out: they are derived, and their names come from titles. */
export function toBase(tip: string, blobs: Blobs, folder: string | undefined): Base {
  const sources = Object.entries(blobs).filter(
    ([name]) => name === REGISTRY || /^(?:raw|state)\//.test(name),
  );
  return { folder, tip, blobs: Object.fromEntries(sources) };
}

function nameOutsideFolder({ archiveDir, workTreeDir, config }: Project): string | undefined {
  return archiveDir === workTreeDir ? config.export.output_dir : undefined;
}

/** The commit that the archive last took in or published, unless the config has since replaced that folder. */
export function readBase(project: Project): Base | undefined {
  const { base } = project.clone.record;
  return base?.folder === nameOutsideFolder(project) ? base : undefined;
}

/** Only once the archive on disk has all of that commit. */
export function setBase(project: Project, commit: { tip: string; blobs: Blobs } | undefined): void {
  project.clone.record.base = commit && toBase(commit.tip, commit.blobs, nameOutsideFolder(project));
}

const MOST_PURGED_TIPS = 20;

/** A further push URL that missed the purge may still have that commit, and can lose nothing by catching up. */
export function notePurged({ clone: { record } }: Project, tip: string): void {
  record.purgedTips = [...new Set([...record.purgedTips, tip])].slice(-MOST_PURGED_TIPS);
}

export function sameBlobs(a: Blobs | undefined, b: Blobs | undefined): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

/** `sampleId` is any id in the repository, whose length tells SHA-1 from SHA-256. */
const chooseHash = (sampleId: string): string => (sampleId.length > 40 ? 'sha256' : 'sha1');

/** The id that git would give a file. */
export function hashBlob(bytes: Buffer, sampleId = ''): string {
  return createHash(chooseHash(sampleId)).update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
}

const hashCaches = new WeakMap<ArchiveFolder, Cache>();

/** The ids that git would give these files, worked out without making an object. */
export function hashFiles(project: Project, folder: ArchiveFolder, names: string[], sampleId = ''): Blobs {
  if (names.length === 0) return {};
  const cache = hashCaches.get(folder) ?? Cache.load(join(project.cacheDir, 'hashes'));
  hashCaches.set(folder, cache);
  const hash = (name: string): string =>
    hashBlob(readBytes(folder.locate(name)) ?? Buffer.alloc(0), sampleId);
  const present = names.filter((name) => folder.stat(name));
  const blobs = present.map((name) => [
    name,
    cache.memo(`${chooseHash(sampleId)} ${name}`, folder.stamp(name), () => hash(name)),
  ]);
  cache.save();
  return Object.fromEntries(blobs) as Blobs;
}

/** Pages and indexes are left out, since they are derived from these files. */
export function hashRegistryAndChats(
  project: Project,
  archive: Archive,
  sampleId: string | undefined,
): Blobs {
  const names = archive.chats.flatMap(({ id }) => Object.values(archive.fileNames(id)));
  return hashFiles(project, archive.folder, [REGISTRY, ...names], sampleId);
}

/** What the archive has that the branch lacks, as far as this clone knows. */
export function findUnpublished(
  project: Project,
  archive: Archive,
): { chats: RegisteredChat[]; isAnything: boolean } {
  const base = readBase(project);
  const blobs = hashRegistryAndChats(project, archive, base?.tip);
  const [ours, published] = [groupByChat(blobs), groupByChat(base?.blobs)];
  const chats = archive.chats.filter(({ id }) => ours.has(id) && !sameBlobs(ours.get(id), published.get(id)));
  return { chats, isAnything: chats.length > 0 || blobs[REGISTRY] !== base?.blobs[REGISTRY] };
}
