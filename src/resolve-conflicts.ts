import { nameChat } from './archive.js';
import type { Draft } from './archive-draft.js';
import { REGISTRY } from './archive-layout.js';
import { isOwnRegistry, parseRegistry } from './archive-registry.js';
import { hasConflictMarkers, splitConflict } from './git-conflict-markers.js';
import { filesOf, parseCopy } from './copy-files.js';
import { attempt } from './errors.js';
import type { Git } from './git.js';
import { Matcher } from './merge-match.js';
import { settleSides, type Side } from './merge-sides.js';
import { removeValues, scrubChat } from './redact-chat.js';
import { Registry } from './registry.js';
import { holdingsOf } from './read-local-chat.js';
import { compareText } from './text.js';

const OPERATIONS = { MERGE_HEAD: 'merge', CHERRY_PICK_HEAD: 'cherry-pick', REBASE_HEAD: 'rebase' };

/** The two sides of whatever git stopped in. Paths are within the archive. */
export class Conflict {
  readonly unmerged: Set<string>;
  readonly operation: string | undefined;
  private readonly commits: [string, string] | undefined;

  constructor(private readonly git: Git) {
    const entries = git.ask(['ls-files', '--unmerged', '-z'])?.split('\0').filter(Boolean) ?? [];
    this.unmerged = new Set(entries.map((entry) => entry.slice(entry.indexOf('\t') + 1)));
    const [head, operation] =
      Object.entries(OPERATIONS).find(
        ([name]) => this.unmerged.size > 0 && git.ask(['rev-parse', '-q', '--verify', name]),
      ) ?? [];
    this.operation = operation;
    this.commits = head ? ['HEAD', head] : undefined;
  }

  /**
   * Both versions of a file. The commits are the best witness, since git may have merged one of a chat's two
   * files cleanly. A stash leaves only the index, and a conflict that was committed only its markers.
   */
  sidesOf(name: string, working: string): [string, string] {
    const show = (prefix: string): string => this.git.ask(['cat-file', 'blob', `${prefix}:./${name}`]) ?? '';
    if (this.commits) return [show(this.commits[0]), show(this.commits[1])];
    return this.unmerged.has(name) ? [show(':2'), show(':3')] : splitConflict(working);
  }
}

/** Settles each chat whose files conflict, and gives the chats that came of it. */
export function resolveChats(draft: Draft, conflict: Conflict): { id: string; isFork: boolean }[] {
  const { registry, folder, settings } = draft;
  const registries = conflict
    .sidesOf(REGISTRY, folder.read(REGISTRY) ?? '')
    .map((text) =>
      attempt(REGISTRY, [], () => new Registry(isOwnRegistry(text) ? parseRegistry(text, REGISTRY) : [])),
    );
  const conflicted = draft.entries.filter(({ id }) =>
    Object.values(draft.fileNames(id)).some(
      (name) =>
        conflict.unmerged.has(name) || hasConflictMarkers(attempt(name, [], () => folder.read(name)) ?? ''),
    ),
  );
  const sidesOf = (id: string): Side[] => {
    const names = draft.fileNames(id);
    const [raws, states] = [names.raw, names.state].map((name) =>
      conflict.sidesOf(name, folder.read(name) ?? ''),
    );
    const sides = registries.map((side, index) => ({
      files: { raw: raws![index]!, state: states![index]! },
      writer: side?.get('copy', id)?.writer,
    }));
    // The same order on every clone, whichever way the merge goes: the chat's first workstation comes first.
    const key = ({ files, writer }: (typeof sides)[number]): string =>
      `${writer === registry.get('chat', id)?.workstation ? 0 : 1}${files.raw}${files.state}`;
    return sides
      .sort((a, b) => compareText(key(a), key(b)))
      .map(({ files, writer }) => ({ copy: parseCopy(files), writer }));
  };

  // Forks come first, so that they are sound when their originals are compared with them.
  return conflicted
    .sort((a, b) => Number(!a.forkOf) - Number(!b.forkOf))
    .flatMap(
      (entry) =>
        attempt(nameChat(entry), draft.problems, () =>
          settleSides(
            entry.id,
            sidesOf(entry.id) as [Side, Side],
            holdingsOf(draft),
            new Matcher(settings.rules, settings.paths),
          ).map(({ id, copy, writer, secrets }) => {
            const isFork = !registry.get('chat', id);
            const scrubbed = scrubChat(removeValues(filesOf(copy), secrets), settings.rules);
            draft.store(id, scrubbed.files, scrubbed.secrets, entry.parent);
            if (isFork) {
              registry.updateChat(id, { fork_of: entry.id, workstation: writer ?? settings.workstation.id });
            }
            draft.describe(id, parseCopy(scrubbed.files), writer, () => entry.created ?? draft.fileTime(id));
            return { id, isFork };
          }),
        ) ?? [],
    );
}
