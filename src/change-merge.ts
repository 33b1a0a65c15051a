import { parseChatFiles, type ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { listOriginals } from './archive-gaps.js';
import { toHoldings } from './archive-gate.js';
import { upgradeChatFiles } from './archive-upgrade.js';
import { parseChat, toSources } from './cursor-parse.js';
import { CamError } from './errors.js';
import { Matcher } from './merge-match.js';
import { mergeSides, type Side } from './merge-place.js';
import { redactChat, removeValues } from './redact-chat.js';
import type { Registry } from './registry.js';

/** A chat's files as one archive has them. */
export interface ArchivedVersion {
  files: ChatFiles;
  writer: string | undefined;
}

/** Merges several archives' versions of a chat into a draft. The first keeps the id. Gives the ids of new forks. */
export function mergeVersions(draft: Draft, id: string, versions: ArchivedVersion[]): string[] {
  const { registry, settings } = draft;
  const { parent, created } = { ...registry.get('chat', id) };
  const matcher = new Matcher(settings.rules, settings.paths, true);
  const [first, ...others] = versions.map(({ files, writer }): Side => ({
    chat: draft.applyGaps(id, parseChat(parseChatFiles(upgradeChatFiles(files)))),
    writer,
  }));
  const forks: string[] = [];
  let kept = first!;
  for (const other of others.length > 0 ? others : [kept]) {
    const settlements = mergeSides(id, kept, other, toHoldings(draft), matcher);
    for (const { id: target, chat, writer, secrets: revealed } of settlements) {
      const isNewFork = !registry.get('chat', target);
      const { sources, secrets } = redactChat(removeValues(toSources(chat), revealed), settings.rules);
      const stored = parseChat(sources);
      draft.store(target, sources, secrets, parent);
      if (isNewFork) {
        registry.updateChat(target, { fork_of: id, workstation: writer ?? settings.workstation.id });
      }
      draft.describe(target, stored, writer, () => created ?? draft.fileTime(target));
      if (isNewFork) forks.push(target);
      if (target === id) kept = { chat: stored, writer };
    }
  }
  return forks;
}

/** The order to merge chats in. Each is compared with its forks, so those must be sound by then. */
export function sortForksFirst<T extends { id: string }>(registry: Registry, chats: T[]): T[] {
  const depths = new Map(chats.map(({ id }) => [id, listOriginals(registry, id).length]));
  return chats.toSorted((a, b) => depths.get(b.id)! - depths.get(a.id)!);
}

/** What another archive brings: the branch's, or one in the work tree. */
export interface Arrival {
  /** Both registries in one. */
  registry: Registry;
  /** Chats whose files replace this archive's. */
  taken: Iterable<[id: string, files: ChatFiles]>;
  /** Chats that both have changed, with the version that keeps the id first. */
  merged: Map<string, ArchivedVersion[]>;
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
      'Mend that file where it came from. On the chats branch, git log shows its earlier versions.',
    );
  }
}

/** Gives the ids of the new forks. */
export function takeIn(draft: Draft, { registry, taken, merged }: Arrival): string[] {
  draft.replaceRegistry(registry);
  for (const [id, files] of taken) draft.takeFiles(id, files);
  for (const [id, [first]] of merged) draft.takeFiles(id, first!.files);
  const chats = [...merged].map(([id, versions]) => ({ id, versions, stamp: draft.stampChat(id) }));
  return sortForksFirst(registry, chats).flatMap(({ id, versions: [first, ...others], stamp }) => {
    // Merging another fork of the same chat may have added to this one.
    const files = draft.stampChat(id) === stamp ? first!.files : draft.readFiles(id);
    return mergeChat(draft, id, [{ ...first!, files }, ...others]);
  });
}
