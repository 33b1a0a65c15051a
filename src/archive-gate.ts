import type { Archive } from './archive.js';
import type { Draft } from './archive-draft.js';
import type { SharedChats } from './archive-shared.js';
import type { Memory } from './clone-schema.js';
import { findRefusal, listAncestry, Screening, type GateFacts, type Refusal } from './gate.js';
import type { Holdings } from './merge-place.js';

/** The gate's rule, with the facts of one archive and of what this machine remembers. */
export class Gate {
  readonly screening = new Screening();
  /** Forks that stay although their original is forgotten. */
  readonly survivors: Set<string>;
  private readonly facts: GateFacts;

  constructor(archive: Archive, memory: Memory, shared: Pick<SharedChats, 'has'>) {
    const { screening } = this;
    this.survivors = new Set(
      archive.chats.flatMap(({ id, forkOf = '' }) => (archive.registry.isForgotten(forkOf) ? id : [])),
    );
    this.facts = {
      findRelatives(id) {
        const record = archive.registry.get('chat', id);
        return {
          parent: record?.parent ?? screening.parents.get(id),
          forkOf: record?.fork_of ?? memory.imported.get(id)?.forkOf,
        };
      },
      private: memory.private,
      isForgotten: (id) => archive.registry.isForgotten(id) || memory.forgotten.has(id),
      outlivesOriginal: (id) => this.survivors.has(id) || memory.imported.has(id) || shared.has(id),
      isArchived: (id) => archive.has(id),
      keptOutPrompts: memory.keptOutPrompts,
      screening,
    };
  }

  judge(id: string): Refusal | undefined {
    return findRefusal(id, this.facts);
  }

  listAncestry(id: string): string[] {
    return listAncestry(id, this.facts.findRelatives);
  }
}

/** The archive as the merge rules see it. */
export function toHoldings(draft: Draft, machine?: Holdings['machine']): Holdings {
  const forks = draft.groupForks();
  return {
    read: (id) => (draft.registry.get('chat', id) && draft.hasFiles(id) ? draft.readChat(id) : undefined),
    listForks: (id) => forks.get(id) ?? [],
    isForgotten: (id) => draft.gate.judge(id)?.reason === 'forgotten',
    machine,
  };
}
