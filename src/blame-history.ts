import { join, relative } from 'node:path';
import { CommitCache } from './blame-cache.js';
import type { Ledger } from './blame-ledger.js';
import { splitSource, squash, toText, type Text } from './blame-text.js';
import { readText, statFile } from './files.js';
import { Git } from './git.js';
import { listCommits, readTip, type ChangedFile, type Commit } from './git-history.js';
import { sha256 } from './hash.js';
import { LIMITS } from './limits.js';
import { isInside } from './path-rules.js';
import type { Session } from './session.js';

export const EMPTY = toText([]);
const GENERATED =
  /(?:[.-]lock(?:\.\w+)?|\.min\.\w+|\.map|\.(?:png|jpe?g|gif|webp|ico|pdf|zip|woff2?|mp[34]))$/i;
const MOST_KEPT = 12_000_000;
const MOST_VERSIONS = 50;
const MOST_NEWEST_VERSIONS = 100;

/** A file as one commit left it. */
export interface FileVersion {
  authored: number;
  text: Text;
}
export type FileSide = 'earlier' | 'later' | 'newest';

export function squashFile(text: string): Text {
  return toText(splitSource(text).map(squash));
}

/** A file that git may not have. Its stamp is cheaper than its text, and each is made when first asked for. */
export interface LiveFile {
  stamp(): string;
  text(): Text;
}

export function toLiveFile(read: () => string | undefined): LiveFile {
  let [stamp, text]: [string?, Text?] = [];
  return {
    stamp: () => (stamp ??= sha256(read() ?? '').slice(0, 16)),
    text: () => (text ??= squashFile(read() ?? '')),
  };
}

/** A repository's files as blame compares them, each version read once. */
export class History {
  readonly git: Git;
  readonly cache: CommitCache;
  private readonly texts = new Map<string, Text | undefined>();
  private readonly commits = new Map<string, Commit>();
  private readonly workTree = new Map<string, LiveFile>();
  private readonly projectPaths = new Map<string, string>();
  private tip?: { head: string; isShallow: boolean };
  private readonly changes = new Map<string, Commit[]>();
  private kept = 0;

  constructor(
    private readonly session: Session,
    readonly top: string,
    readonly ledger: Ledger,
  ) {
    this.git = new Git(session.env, top);
    this.cache = new CommitCache(session, ledger);
  }

  /** `head` is empty before the first commit. */
  readTip(): { head: string; isShallow: boolean } {
    return (this.tip ??= readTip(this.git));
  }

  /** Spares `readCommit` a run of git for commits that are at hand. */
  noteCommits(commits: Commit[]): void {
    for (const commit of commits) this.commits.set(commit.hash, commit);
  }

  readCommit(hash: string): Commit {
    if (!this.commits.has(hash)) this.noteCommits(listCommits(this.git, [hash], ['--no-walk']));
    return this.commits.get(hash)!;
  }

  /** A path of git's, as chats name it. */
  toProjectPath(path: string): string {
    const name =
      this.projectPaths.get(path) ??
      relative(this.session.project.scope.realRoot, join(this.top, path)).replaceAll('\\', '/');
    this.projectPaths.set(path, name);
    return name;
  }

  toGitPath(projectPath: string): string | undefined {
    const path = join(this.session.project.scope.realRoot, projectPath);
    return isInside(path, this.top) ? relative(this.top, path).replaceAll('\\', '/') : undefined;
  }

  /** Reads blobs, by id or as `commit:path`, in two calls however many they are. */
  load(names: (string | undefined)[]): void {
    if (this.kept > MOST_KEPT) {
      this.texts.clear();
      this.kept = 0;
    }
    const wanted = [...new Set(names)].filter(
      (name): name is string => name !== undefined && !this.texts.has(name) && !name.includes('\n'),
    );
    const blobs = this.git.readSmallBlobs(wanted, LIMITS.sourceFile);
    for (const name of wanted) {
      const bytes = blobs.get(name);
      this.texts.set(name, bytes && !bytes.includes(0) ? squashFile(bytes.toString()) : undefined);
      this.kept += bytes?.length ?? 0;
    }
  }

  /** Undefined for a file that is missing, binary or too large. */
  read(name: string | undefined): Text | undefined {
    if (name !== undefined && !this.texts.has(name)) this.load([name]);
    return this.texts.get(name ?? '');
  }

  /**
   * A file's versions before a commit, or between it and HEAD, the nearest first; or its newest, which are read once
   * for all commits. `paths` are git's names for it.
   */
  readVersions(hash: string, paths: string[], side: FileSide): FileVersion[] {
    const most = side === 'newest' ? MOST_NEWEST_VERSIONS : MOST_VERSIONS;
    const [range, ...options] = {
      earlier: [`${hash}^@`, `--max-count=${most}`],
      later: [`${hash}..HEAD`, '--ancestry-path', '--reverse', '--ignore-missing'],
      newest: ['HEAD', `--max-count=${most}`, '--ignore-missing'],
    }[side];
    const key = [range, ...paths].join('\0');
    const commits = this.changes.get(key) ?? listCommits(this.git, [range!], options, paths);
    this.changes.set(key, commits);
    const versions = commits
      .filter(({ files }) => files.length > 0)
      .slice(0, most)
      .map(({ authored, files }) => ({ authored, blob: files.find(({ after }) => after)?.after }));
    this.load(versions.map(({ blob }) => blob));
    return versions.map(({ authored, blob }) => ({ authored, text: this.read(blob) ?? EMPTY }));
  }

  /** Whether a chat's file has a line in a commit. */
  holds(commit: string, projectPath: string, line: string): boolean {
    const path = this.toGitPath(projectPath);
    return this.read(path === undefined ? undefined : `${commit}:${path}`)?.stream.includes(line) ?? false;
  }

  /** A file of the work tree, by git's name for it. */
  readNow(path: string): LiveFile {
    const read = (): string | undefined => {
      const file = join(this.top, path);
      const stats = statFile(file);
      return stats?.isFile() && stats.size <= LIMITS.sourceFile ? readText(file, Infinity) : undefined;
    };
    if (!this.workTree.has(path)) this.workTree.set(path, toLiveFile(read));
    return this.workTree.get(path)!;
  }

  /** The files of a commit that a chat may have written. The archive's own pages quote every edit. */
  listSources({ files }: Commit): ChangedFile[] {
    const { root, workTreeDir } = this.session.project;
    return files.filter(({ path, before, after }) => {
      const name = this.toProjectPath(path);
      if (before === after || isInside(join(root, name), workTreeDir)) return false;
      return !GENERATED.test(path) || this.ledger.listEdits(name).length > 0;
    });
  }
}
