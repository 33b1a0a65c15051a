import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { Archive } from './archive.js';
import { CommitCache } from './blame-cache.js';
import { isMedia, mayBeGenerated } from './blame-generated.js';
import { loadLedger, type Ledger } from './blame-ledger.js';
import { splitSource, squash, toText, type Text } from './blame-text.js';
import { CamError } from './errors.js';
import { ifPresent, readText } from './files.js';
import { Git } from './git.js';
import { listCommits, readTip, type ChangedFile, type Commit } from './git-history.js';
import { findTopLevel, isRepository } from './git-repository.js';
import { sha256 } from './hash.js';
import { LIMITS } from './limits.js';
import { getOrAdd } from './maps.js';
import { isInside, relativePath } from './path-rules.js';
import type { Session } from './session.js';

export const EMPTY = toText([]);
/** Bytes of blobs. */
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

  /** `head` is empty before the first commit, and outside a repository. */
  readTip(): { head: string; isShallow: boolean } {
    return (this.tip ??= isRepository(this.top) ? readTip(this.git) : { head: '', isShallow: false });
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
    const { realRoot } = this.session.project.scope;
    return getOrAdd(this.projectPaths, path, () => relativePath(realRoot, join(this.top, path)));
  }

  toGitPath(projectPath: string): string | undefined {
    const path = join(this.session.project.scope.realRoot, projectPath);
    return isInside(path, this.top) ? relativePath(this.top, path) : undefined;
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
    const commits = getOrAdd(this.changes, key, () => listCommits(this.git, [range!], options, paths));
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

  /** A file of the work tree, by git's name for it. Undefined for one that is missing, a link or too large. */
  readWorkTree(path: string): string | undefined {
    const file = join(this.top, path);
    const stats = ifPresent(() => lstatSync(file, { throwIfNoEntry: false }));
    return stats?.isFile() && stats.size <= LIMITS.sourceFile ? readText(file, Infinity) : undefined;
  }

  readNow(path: string): LiveFile {
    return getOrAdd(this.workTree, path, () => toLiveFile(() => this.readWorkTree(path)));
  }

  wasEditedByChat(path: string): boolean {
    return this.ledger.listEdits(this.toProjectPath(path)).length > 0;
  }

  /** Whether a chat may have written a file. The archive's own pages quote every edit, so they never count. */
  isSource(path: string): boolean {
    const { root, workTreeDir } = this.session.project;
    const name = this.toProjectPath(path);
    if (isInside(join(root, name), workTreeDir)) return false;
    return !mayBeGenerated(name) || this.wasEditedByChat(path);
  }

  /** The text files of a commit that a chat may have written. */
  listSources({ files }: Commit): ChangedFile[] {
    return files.filter(
      ({ path, before, after }) => before !== after && !isMedia(path) && this.isSource(path),
    );
  }

  /** What the reader of any answer must know about this history. */
  listNotes(): string[] {
    return this.readTip().isShallow
      ? ['This clone is shallow, so its oldest commit stands for all before it.']
      : [];
  }
}

export function requireTopLevel({ project }: Session): string {
  const top = findTopLevel(project.scope.realRoot);
  if (top) return top;
  throw new CamError('not-found', `${project.root} is not in a git repository, so it has no commits.`);
}

export function openHistory(session: Session, archive: Archive): History {
  return new History(session, requireTopLevel(session), loadLedger(session, archive));
}
