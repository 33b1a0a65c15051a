import { basename } from 'node:path';
import { REGISTRY, TOP_FILES } from './archive-layout.js';
import { splitItems, type Git } from './git.js';
import { IN_UTF8 } from './git-history.js';

/** A file that git stopped at. Its folder is the archive's, or a place that one side moved the archive from. */
export interface Unmerged {
  path: string;
  folder: string;
  /** Within that folder. */
  name: string;
  /** Our version's blob, then theirs. A side that has no such file is left out. */
  blobs: string[];
}

const FILES = TOP_FILES.join('|').replaceAll('.', '\\.');
const ARCHIVE_FILE = new RegExp(`^(.*?/)??((?:raw|state)/.+\\.jsonl|markdown/.+\\.md|${FILES})$`);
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
    if (!files.has(path)) files.set(path, { path, folder, name, blobs: [] });
    if (stage !== '1') files.get(path)!.blobs.push(blob);
  }
  return [...files.values()];
}

/** Whether a conflict was committed or staged with its markers. */
export function hasStagedMarkers(git: Git, archive: string): boolean {
  const pattern = ['-E', '-e', '^(<{7,8}|>{7,8})( |$)'];
  const places = ['raw', 'state', REGISTRY].map((name) => `:(literal)${archive}${name}`);
  return splitItems(git.ask(['grep', '--cached', '-lz', ...pattern, '--', ...places]) ?? '').length > 0;
}

/**
 * Gives a function that reads files of the archive that a blob of `name` came from. Git may have merged one of
 * a chat's two files cleanly, so only that side's commit has both as they were.
 */
export function createSideReader(
  git: Git,
): (blob: string, name: string, wanted: string[]) => (string | undefined)[] | undefined {
  const trees = new Map<string, Map<string, string[]>>();
  const listBlobs = (commit: string): Map<string, string[]> => {
    const paths = new Map<string, string[]>();
    for (const item of git.list(['ls-tree', '-rz', commit])) {
      const [, blob = '', path = ''] = /^\d+ \w+ (\w+)\t(.*\.jsonl)$/.exec(item) ?? [];
      if (path) paths.set(blob, [...(paths.get(blob) ?? []), path]);
    }
    return trees.set(commit, paths).get(commit)!;
  };
  let heads: string[] | undefined;
  return (blob, name, wanted) => {
    const readFrom = (commits: string[]): (string | undefined)[] | undefined => {
      for (const commit of commits) {
        const path = (trees.get(commit) ?? listBlobs(commit))
          .get(blob)
          ?.find((found) => found.endsWith(name));
        const names = path && wanted.map((other) => `${commit}:${path.slice(0, -name.length)}${other}`);
        if (names) return git.readBlobs(names).map((bytes) => bytes?.toString());
      }
      return undefined;
    };
    heads ??= HEADS.flatMap(
      (head) => git.ask(['rev-parse', '-q', '--verify', `${head}^{commit}`])?.trim() ?? [],
    );
    // A squash merge or an older stash leaves no head behind.
    const search = [
      'log',
      '--all',
      '--reflog',
      '--diff-merges=first-parent',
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
