import type { Archive } from './archive.js';
import type { ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { rawName, REGISTRY, stateName } from './archive-folder.js';
import { formatRegistry } from './archive-registry.js';
import type { ArchiveTransaction } from './archive-transaction.js';
import { mergeVersions, type ArchivedVersion } from './change-merge.js';
import { CamError } from './errors.js';
import type { Registry } from './registry.js';

/** What another archive brings: the branch's, or one in the work tree. */
export interface Arrival {
  /** Both registries in one. */
  registry: Registry;
  /** Chats whose files replace this archive's. */
  taken: Iterable<[id: string, files: ChatFiles]>;
  /** Chats that both have changed, with the version that keeps the id first. */
  merged: Map<string, ArchivedVersion[]>;
}

/** Stages the registry and the files, before a draft is opened on them. */
export function stageArrival(
  transaction: ArchiveTransaction,
  own: Archive,
  { registry, taken, merged }: Arrival,
): void {
  const text = formatRegistry(registry, own.recordsOnDisk);
  if (text) transaction.put(REGISTRY, text);
  const locateRaw = (id: string): string => {
    const name = rawName(id, registry.get('chat', id)?.parent);
    // One side may have filed a subagent under a fork.
    for (const file of own.filesOnDisk.get(id) ?? []) {
      if (file.name !== name && file.name !== stateName(id)) transaction.remove(file.name);
    }
    return name;
  };
  for (const [id, { raw, state }] of taken) {
    transaction.put(locateRaw(id), raw);
    if (state) transaction.put(stateName(id), state);
    else transaction.remove(stateName(id));
  }
  for (const id of merged.keys()) locateRaw(id);
}

/** Neither side may replace the other unread, so damage stops the change. */
function mergeChat(draft: Draft, id: string, versions: ArchivedVersion[]): string[] {
  try {
    return mergeVersions(draft, id, versions);
  } catch (error) {
    if (!(error instanceof CamError) || error.kind !== 'damaged') throw error;
    throw new CamError(
      'damaged',
      `${draft.registry.get('chat', id)?.code} (${id}) has changed on both sides, and cannot be merged. ${error.message}`,
      'If cam doctor finds that damage here, mend or delete the file. Otherwise mend it where it came from.',
    );
  }
}

/** Gives the ids of the new forks. */
export function mergeArrival(draft: Draft, { merged }: Arrival): string[] {
  const isFork = (id: string): number => Number(draft.registry.get('chat', id)?.fork_of !== undefined);
  // Forks come first, so that they are sound when their originals are compared with them.
  return [...merged]
    .sort(([a], [b]) => isFork(b) - isFork(a))
    .flatMap(([id, versions]) => mergeChat(draft, id, versions));
}
