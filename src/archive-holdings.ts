import type { Archive } from './archive.js';
import type { Holdings } from './merge-place.js';

/** The archive as the merge rules see it. */
export function toHoldings(
  archive: Archive,
  machine?: Holdings['machine'],
  forgottenHere?: Map<string, unknown>,
): Holdings {
  const { registry } = archive;
  const forks = archive.groupForks();
  return {
    read: (id) => (registry.get('chat', id) && archive.hasFiles(id) ? archive.readChat(id) : undefined),
    listForks: (id) => forks.get(id) ?? [],
    isForgotten: (id) => registry.isForgotten(id) || forgottenHere?.has(id) === true,
    machine,
  };
}
