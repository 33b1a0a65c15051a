import { parseChatFiles, type ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { toHoldings } from './archive-gate.js';
import { upgradeChatFiles } from './archive-upgrade.js';
import { parseChat, toSources } from './cursor-parse.js';
import { Matcher } from './merge-match.js';
import { mergeSides, type Side } from './merge-place.js';
import { redactChat, removeValues } from './redact-chat.js';

/** A chat's files as one archive has them. */
export interface ArchivedVersion {
  files: ChatFiles;
  writer: string | undefined;
}

/** Merges several archives' versions of a chat into a draft. The first keeps the id. Gives the ids of new forks. */
export function mergeVersions(draft: Draft, id: string, versions: ArchivedVersion[]): string[] {
  const { registry, settings } = draft;
  const { parent, created } = { ...registry.get('chat', id) };
  const matcher = new Matcher(settings.rules, settings.paths);
  const [first, ...others] = versions.map(({ files, writer }): Side => ({
    chat: parseChat(parseChatFiles(upgradeChatFiles(files))),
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
