import type { Archive } from './archive.js';
import type { ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { upgradeChatFiles } from './archive-upgrade.js';
import type { Memory } from './clone-schema.js';
import { CamError } from './errors.js';
import { exists } from './files.js';
import { findRefusal, listAncestry, Screening, type GateFacts, type Refusal } from './gate.js';
import type { Git } from './git.js';
import type { Holdings } from './merge-place.js';

const READ_AT_ONCE = 40;

/** The id of each file's blob, by its name in the archive. */
export type Blobs = Record<string, string>;

/** Each chat's blobs by its id: `raw/<id>.jsonl`, `raw/<parent>/subagents/<id>.jsonl` and `state/<id>.jsonl`. */
export function groupByChat(blobs: Blobs = {}): Map<string, Blobs> {
  const chats = new Map<string, Blobs>();
  for (const name of Object.keys(blobs).sort()) {
    const id = /^(?:raw|state)\/(?:[^/]+\/subagents\/)?([^/]+)\.jsonl$/.exec(name)?.[1];
    if (id) chats.set(id, { ...chats.get(id), [name]: blobs[name]! });
  }
  return chats;
}

/** What git already has of an archive's chats. The rest can still be taken back without a trace. */
export interface SharedChats {
  /** The commit of the chats branch that this is about. */
  tip?: string;
  has(id: string): boolean;
  /** Undefined where git has no one version to go back to. */
  read(id: string): ChatFiles | undefined;
}

export function* readChatBlobs(
  git: Git,
  chats: Map<string, Blobs>,
  ids: string[],
): Iterable<[string, ChatFiles]> {
  for (let start = 0; start < ids.length; start += READ_AT_ONCE) {
    const batch = ids.slice(start, start + READ_AT_ONCE);
    const texts = git.readBlobs(batch.flatMap((id) => Object.values(chats.get(id)!)));
    for (const id of batch) {
      const files = { raw: '', state: '' };
      for (const name of Object.keys(chats.get(id)!)) {
        const text = texts.shift();
        if (!text) throw new CamError('missing', `Git does not have the published ${name}.`, 'Run: cam sync');
        files[name.startsWith('raw/') ? 'raw' : 'state'] = text.toString();
      }
      yield [id, upgradeChatFiles(files)];
    }
  }
}

function readOne(git: Git, id: string, blobs: Blobs | undefined): ChatFiles | undefined {
  const [[, files] = []] = blobs ? readChatBlobs(git, new Map([[id, blobs]]), [id]) : [];
  return files;
}

/** What a commit of the chats branch has. */
export function sharedOnBranch(git: Git, commit: { tip: string; blobs: Blobs } | undefined): SharedChats {
  let chats: Map<string, Blobs> | undefined;
  const find = (id: string): Blobs | undefined => (chats ??= groupByChat(commit?.blobs)).get(id);
  return { tip: commit?.tip, has: (id) => find(id) !== undefined, read: (id) => readOne(git, id, find(id)) };
}

/** What git's index has or, failing that, any ref. `git` runs in the archive. */
export function sharedInWorkTree(git: Git): SharedChats {
  const conflicted = new Set<string>();
  const toChats = (items: string[]): Map<string, Blobs> => {
    const blobs: Blobs = {};
    for (const item of items) {
      // "100644 <blob> <stage>\t<name>" from the index, and "100644 blob <blob>\t<name>" from a tree.
      const [, blob = '', stage = '0', name = ''] = /^\d+ (?:blob )?(\w+)(?: (\d))?\t(.*)$/s.exec(item) ?? [];
      if (stage !== '0') conflicted.add(name);
      blobs[name] = blob;
    }
    return groupByChat(blobs);
  };
  const findInRefs = (id: string): Blobs | undefined => {
    const newest = [
      'rev-list',
      '--all',
      '--full-history',
      '-1',
      '--',
      `raw/${id}.jsonl`,
      `raw/*/${id}.jsonl`,
    ];
    const commit = git.run(newest).trim();
    return commit ? toChats(git.list(['ls-tree', '-rz', commit, '--', 'raw', 'state'])).get(id) : undefined;
  };
  let chats: Map<string, Blobs | undefined> | undefined;
  const find = (id: string): Blobs | undefined => {
    if (!exists(git.cwd)) return undefined;
    chats ??= toChats(git.list(['ls-files', '-sz', '--', 'raw', 'state']));
    if (!chats.has(id)) chats.set(id, findInRefs(id));
    return chats.get(id);
  };
  return {
    has: (id) => find(id) !== undefined,
    read: (id) =>
      Object.keys(find(id) ?? {}).some((name) => conflicted.has(name))
        ? undefined
        : readOne(git, id, find(id)),
  };
}

/** In a folder that git does not keep, the only sign is that another workstation has written the chat. */
export function sharedInPlainFolder(archive: Archive, workstation: string): SharedChats {
  const listWriters = (id: string): (string | undefined)[] => [
    archive.registry.get('chat', id)?.workstation,
    archive.registry.get('copy', id)?.writer,
  ];
  return { has: (id) => listWriters(id).some((writer) => writer !== workstation), read: () => undefined };
}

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
      outlivesOriginal: (id) =>
        this.survivors.has(id) ||
        (memory.imported.has(id) && !memory.imported.get(id)!.isOwn) ||
        shared.has(id),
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
