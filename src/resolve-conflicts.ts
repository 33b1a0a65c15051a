import { basename } from 'node:path';
import { nameChat } from './archive.js';
import { showsForgottenChat } from './archive-derived.js';
import type { Draft } from './archive-draft.js';
import { REGISTRY, TOP_FILES } from './archive-folder.js';
import { isOwnRegistry, parseRegistry } from './archive-registry.js';
import type { ArchiveTransaction } from './archive-transaction.js';
import { findCommit } from './branch-tree.js';
import { changeArchive } from './change-archive.js';
import { mergeVersions, sortForksFirst, type ArchivedVersion } from './change-merge.js';
import { attempt, type Problem } from './errors.js';
import { realPath } from './files.js';
import { Git, splitItems } from './git.js';
import { hasConflictMarkers, splitConflict } from './git-conflict-markers.js';
import { IN_UTF8 } from './git-history.js';
import { findTopLevel } from './git-repository.js';
import { addToList, getOrAdd } from './maps.js';
import { relativePath } from './path-rules.js';
import { listChats, Registry } from './registry.js';
import type { Session } from './session.js';
import { compareText } from './text.js';

/** A file that git stopped at. Its folder is the archive's, or a place that one side moved the archive from. */
export interface Unmerged {
  path: string;
  folder: string;
  /** Within that folder. */
  name: string;
  /** Our version's blob, then theirs. A side that has no such file is left out. */
  blobs: string[];
}

const TOP_NAMES = TOP_FILES.join('|').replaceAll('.', '\\.');
const ARCHIVE_FILE = new RegExp(`^(.*?/)??((?:raw|state)/.+\\.jsonl|markdown/.+\\.md|${TOP_NAMES})$`);
/** Any of these may be left over from an earlier operation, so each counts only if it has the blob in question. */
const HEADS = ['HEAD', 'MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REBASE_HEAD', 'MERGE_AUTOSTASH', 'refs/stash'];

/** `git` runs at the top level, and `archive` is the archive's path from there, with a final slash. */
export function listUnmerged(git: Git, archive: string): Unmerged[] {
  const files = new Map<string, Unmerged>();
  for (const item of git.list(['ls-files', '--unmerged', '-z'])) {
    const [, blob = '', stage, path = ''] = /^\d+ (\w+) (\d)\t(.*)$/s.exec(item) ?? [];
    const [, folder = '', name] = path.startsWith(archive)
      ? ['', archive, path.slice(archive.length)]
      : (ARCHIVE_FILE.exec(path) ?? []);
    if (name === undefined) continue;
    const file = getOrAdd(files, path, (): Unmerged => ({ path, folder, name, blobs: [] }));
    if (stage !== '1') file.blobs.push(blob);
  }
  return [...files.values()];
}

/** Another folder counts as this archive's former place if it holds chats of this archive, and is no archive itself. */
function listOwnUnmerged(git: Git, archive: string, registry: string): Unmerged[] {
  const all = listUnmerged(git, archive);
  const holdsOwnChat = ({ folder, name }: Unmerged): boolean =>
    folder !== archive && name.endsWith('.jsonl') && registry.includes(basename(name, '.jsonl'));
  const former = [...new Set(all.filter(holdsOwnChat).map(({ folder }) => folder))].filter(
    (folder) => !git.ask(['rev-parse', '-q', '--verify', `:0:${folder}${REGISTRY}`]),
  );
  return all.filter(({ folder }) => folder === archive || former.includes(folder));
}

/** Whether a conflict was committed or staged with its markers. */
function hasStagedMarkers(git: Git, archive: string): boolean {
  const pattern = ['-E', '-e', '^(<{7,8}|>{7,8})( |$)'];
  const places = ['raw', 'state', REGISTRY].map((name) => `:(literal)${archive}${name}`);
  return splitItems(git.ask(['grep', '--cached', '-lz', ...pattern, '--', ...places]) ?? '').length > 0;
}

/**
 * Gives a function that reads files of the archive that a blob of `name` came from. Git may have merged one of
 * a chat's two files cleanly, so only that side's commit has both as they were.
 */
function createSideReader(
  git: Git,
): (blob: string, name: string, wanted: string[]) => (string | undefined)[] | undefined {
  const trees = new Map<string, Map<string, string[]>>();
  const listBlobs = (commit: string): Map<string, string[]> => {
    const paths = new Map<string, string[]>();
    for (const item of git.list(['ls-tree', '-rz', commit])) {
      const [, blob = '', path = ''] = /^\d+ \w+ (\w+)\t(.*\.(?:jsonl|yaml))$/.exec(item) ?? [];
      if (path) addToList(paths, blob, path);
    }
    return paths;
  };
  let heads: string[] | undefined;
  return (blob, name, wanted) => {
    const readFrom = (commits: string[]): (string | undefined)[] | undefined => {
      for (const commit of commits) {
        const path = getOrAdd(trees, commit, () => listBlobs(commit))
          .get(blob)
          ?.find((found) => found.endsWith(name));
        const names = path && wanted.map((other) => `${commit}:${path.slice(0, -name.length)}${other}`);
        if (names) return git.readBlobs(names).map((bytes) => bytes?.toString());
      }
      return undefined;
    };
    heads ??= HEADS.flatMap((head) => findCommit(git, head) ?? []);
    // A squash merge or an older stash leaves no head behind.
    const search = [
      'log',
      '--all',
      '--reflog',
      '--diff-merges=first-parent',
      '--no-show-signature',
      '-s',
      '--format=%H',
      IN_UTF8,
      `--find-object=${blob}`,
    ];
    const files = readFrom(heads) ?? readFrom(git.run(search).split('\n').filter(Boolean));
    if (files) return files;
    // Git takes a forgotten chat and a similar new one for a rename, and offers the one as a side of the other.
    const paths = [...trees.values()].flatMap((tree) => tree.get(blob) ?? []);
    return paths.length > 0 && paths.every((path) => basename(path) !== basename(name)) ? [] : undefined;
  };
}

export interface Resolution {
  draft: Draft;
  merged: Set<string>;
  forked: Set<string>;
  /** Names within the archive. */
  staged: string[];
  /** One side had removed the archive from the work tree. */
  wasRemoved: boolean;
}

/** A registry's records may stand in any order, so every version of it is simply kept. */
function concatenateRegistries(transaction: ArchiveTransaction, others: string[]): void {
  const text = transaction.read(REGISTRY) ?? '';
  const versions = [
    ...(hasConflictMarkers(text) ? splitConflict(text) : [text]),
    ...others.filter(isOwnRegistry),
  ];
  if (versions.length > 1) {
    transaction.put(REGISTRY, versions.map((version) => `${version.trimEnd()}\n`).join(''));
  }
}

/** Each side of a chat's conflict, and the work tree's version if an earlier run or an export has left one. */
function listVersions(
  draft: Draft,
  id: string,
  unmerged: Unmerged[],
  git: Git | undefined,
  readSide?: ReturnType<typeof createSideReader>,
): ArchivedVersion[] {
  const names = draft.fileNames(id);
  const raws = splitConflict(draft.folder.read(names.raw) ?? '');
  const states = splitConflict(draft.folder.read(names.state) ?? '');
  const writer = draft.registry.get('copy', id)?.writer;
  const sides = unmerged.flatMap(({ name, blobs }) =>
    blobs.map((blob, side): ArchivedVersion => {
      const [raw = '', state = '', registry = ''] =
        readSide!(blob, name, [names.raw, names.state, REGISTRY]) ??
        [names.raw, names.state].map((other, index) =>
          other === name ? git!.run(['cat-file', 'blob', blob]) : [raws, states][index]![side],
        );
      const records = isOwnRegistry(registry)
        ? splitConflict(registry).flatMap((text) => parseRegistry(text, REGISTRY))
        : [];
      return { files: { raw, state }, writer: new Registry(records).get('copy', id)?.writer };
    }),
  );
  const working = [0, 1].map((side): ArchivedVersion => ({
    files: { raw: raws[side]!, state: states[side]! },
    writer,
  }));
  const isMarked = raws[0] !== raws[1] || states[0] !== states[1];
  // The same order on every clone, whichever way the merge goes: the chat's first workstation comes first.
  const owner = draft.registry.get('chat', id)?.workstation;
  const key = ({ files, writer }: ArchivedVersion): string =>
    `${writer === owner ? 0 : 1}${files.raw}${files.state}`;
  const sorted = (sides.length > 0 || !isMarked ? sides : working).sort((a, b) =>
    compareText(key(a), key(b)),
  );
  const byText = new Map<string, ArchivedVersion>();
  for (const version of isMarked ? sorted : [...sorted, working[0]!]) {
    const text = version.files.raw + version.files.state;
    if (text && !byText.has(text)) byText.set(text, version);
  }
  return [...byText.values()];
}

function settleChats(
  draft: Draft,
  unmerged: Unmerged[],
  git: Git | undefined,
): Pick<Resolution, 'merged' | 'forked'> & { failed: Set<string> } {
  const readSide = git && createSideReader(git);
  const result = { merged: new Set<string>(), forked: new Set<string>() };
  const byName = new Map<string, Unmerged[]>();
  for (const file of unmerged) addToList(byName, file.name, file);
  const settle = (id: string): true => {
    const names = Object.values(draft.fileNames(id));
    const files = names.flatMap((name) => byName.get(name) ?? []);
    if (files.length > 0 || names.some((name) => hasConflictMarkers(draft.folder.read(name) ?? ''))) {
      const versions = listVersions(draft, id, files, git, readSide);
      for (const fork of versions.length > 0 ? mergeVersions(draft, id, versions) : []) {
        result.forked.add(fork);
      }
      result.merged.add(id);
    }
    return true;
  };
  // One side of a fork may belong in another fork that is still in conflict, so a chat that fails is tried again.
  for (let waiting = sortForksFirst(draft.registry, listChats(draft.registry)); ;) {
    const problems: Problem[] = [];
    const failed = waiting.filter((entry) => !attempt(nameChat(entry), problems, () => settle(entry.id)));
    if (failed.length === waiting.length) {
      draft.problems.push(...problems);
      return { ...result, failed: new Set(failed.map(({ id }) => id)) };
    }
    waiting = failed;
  }
}

/**
 * Where one side removed the archive, as after a move to the chats branch, git has deleted every file that the
 * other side left alone. The chats that this side worked on are made whole again, and the rest go with their files.
 */
function settleRemoval(draft: Draft, git: Git, unmerged: Unmerged[]): boolean {
  const registry = unmerged.find(({ name }) => name === REGISTRY);
  if (registry?.blobs.length !== 1) return false;
  const readSide = createSideReader(git);
  for (const { id, code, automaticCode } of draft.chats) {
    const names = Object.values(draft.fileNames(id));
    if (!draft.hasFiles(id) && code === automaticCode) {
      draft.registry.remove(id);
      continue;
    }
    const texts = readSide(registry.blobs[0]!, REGISTRY, names) ?? [];
    for (const [index, name] of names.entries()) {
      if (texts[index] !== undefined && !draft.folder.stat(name)) draft.transaction.put(name, texts[index]);
    }
  }
  return true;
}

/** One side forgot a chat, and the other changed only a link in its page. No record names that page any more. */
function removeForgottenPages(draft: Draft, unmerged: Unmerged[]): void {
  for (const { name, blobs } of unmerged) {
    const wasRemoved = name.startsWith('markdown/') && blobs.length === 1;
    if (wasRemoved && showsForgottenChat(draft, name)) draft.transaction.remove(name);
  }
}

/**
 * Stages all of CAM's files, and not just those that this run wrote: the registry names them all, and an
 * earlier run or an export may have written some. Gives the names that changed in the index.
 */
function stageArchive(
  git: Git,
  prefix: string,
  draft: Draft,
  unmerged: Unmerged[],
  failed: Set<string>,
): string[] {
  const own = new Set(TOP_FILES);
  for (const { id, markdown } of listChats(draft.registry).filter((chat) => !failed.has(chat.id))) {
    for (const name of [...Object.values(draft.fileNames(id)), markdown]) own.add(name);
  }
  const differing = git
    .list([
      'ls-files',
      '-z',
      '--modified',
      '--others',
      '--exclude-standard',
      '--',
      `:(literal)${prefix || '.'}`,
    ])
    .map((path) => path.slice(prefix.length));
  const isGone = (name: string): boolean =>
    /^(?:raw|state|markdown|legacy)\//.test(name) && !draft.folder.stat(name);
  // A page that only one side has under its name is unmerged, though it may differ from nothing.
  const stopped = unmerged.flatMap(({ folder, name }) => (folder === prefix ? name : []));
  const staged = [...new Set([...differing, ...stopped, ...draft.transaction.changed])].filter(
    (name) => own.has(name) || isGone(name) || name.startsWith('legacy/'),
  );
  const isMoved = ({ folder, name }: Unmerged): boolean =>
    folder !== prefix && (own.has(name) || name.startsWith('markdown/'));
  const moved = unmerged.filter(isMoved);
  const stagedPaths = new Set(staged.map((name) => prefix + name));
  for (const { path } of unmerged.filter((file) => !isMoved(file) && !stagedPaths.has(file.path))) {
    draft.problems.push({
      kind: 'conflict',
      subject: path,
      message: 'It is still in conflict.',
      repair: 'Settle it by hand.',
    });
  }
  git.run(['update-index', '--add', '--remove', '-z', '--stdin'], {
    input: staged.map((name) => `${prefix}${name}\0`).join(''),
  });
  if (moved.length > 0) git.run(['rm', '-qf', '--', ...moved.map(({ path }) => `:(literal)${path}`)]);
  return staged;
}

/** Settles the archive's conflicts and stages the result. Run again, it finishes what was cut short. */
export async function resolveConflicts(session: Session): Promise<Resolution> {
  const folder = realPath(session.project.archiveDir);
  const top = findTopLevel(folder);
  const git = top === undefined ? undefined : new Git(session.env, top);
  const prefix = relativePath(top ?? folder, folder).replace(/.$/, '$&/');
  let unmerged: Unmerged[] = [];
  const prepare = (transaction: ArchiveTransaction): void => {
    unmerged = git ? listOwnUnmerged(git, prefix, transaction.read(REGISTRY) ?? '') : [];
    const blobs = unmerged.flatMap((file) =>
      file.folder !== prefix && file.name === REGISTRY ? file.blobs : [],
    );
    concatenateRegistries(transaction, git?.readBlobs(blobs).map(String) ?? []);
  };
  const { draft, result } = await changeArchive(session, { prepare }, (draft) => {
    removeForgottenPages(draft, unmerged);
    return {
      wasRemoved: git !== undefined && settleRemoval(draft, git, unmerged),
      ...settleChats(draft, unmerged, git),
    };
  });
  const hadConflicts =
    git && (unmerged.length > 0 || draft.transaction.changed.length > 0 || hasStagedMarkers(git, prefix));
  return {
    draft,
    ...result,
    staged: hadConflicts ? stageArchive(git, prefix, draft, unmerged, result.failed) : [],
  };
}
