import { readOrder } from './cursor-db-chat.js';
import type { CursorPaths } from './cursor-paths.js';
import { findSlugFolders, type SlugFolder } from './cursor-slug-folders.js';
import { judgeClaim, listWorkspaces, type Claim, type Workspace } from './cursor-workspaces.js';
import { attempt, describeProblem, type Problem } from './errors.js';
import { exists } from './files.js';
import { isUri } from './path-rules.js';
import type { ProjectScope } from './project-scope.js';
import type { SqliteReader } from './sqlite-reader.js';
import { plural } from './text.js';
import type { Cache } from './user-cache.js';

/** What one look through Cursor's stores has learned so far. It holds the database open until it is closed. */
export class Survey {
  /** Stores that could not be read. Any chat may then be more than it seems. */
  readonly problems: Problem[] = [];
  /** Things the user should know, where nothing failed. */
  readonly notes = new Set<string>();
  readonly workspaces: Workspace[];
  readonly damagedWorkspaces = new Map<string, Problem>();
  slugFolders: SlugFolder[];
  /** Every folder that Cursor is known to have opened, for any project. */
  readonly knownFolders: Set<string>;
  /** Chats that a store ties to another project. */
  readonly foreign = new Set<string>();
  database: SqliteReader | undefined;
  /** The chat whose turn has just ended, if that is why CAM runs. */
  focus: string | undefined;
  private readonly claims = new Map<string, Claim>();
  private readonly transcriptRoots = new Map<string, string>();

  constructor(
    readonly cursor: CursorPaths,
    readonly scope: ProjectScope,
    readonly cache: Cache,
    /** Chats that belong here whatever their slug says, such as those already archived. */
    readonly ours: Set<string>,
    readonly debug: (message: string) => void,
  ) {
    debug(`Project folders: ${scope.roots.join(', ')}`);
    debug(`Transcripts: ${cursor.transcriptsDir}`);
    this.workspaces = listWorkspaces(cursor.userDir, this.problems, this.damagedWorkspaces);
    this.knownFolders = new Set([...scope.roots, ...this.workspaces.map(({ location }) => location)]);
    this.slugFolders = findSlugFolders(this);
    for (const { files, root, twins } of this.slugFolders) {
      if (twins.size === 0) for (const { id } of files) this.transcriptRoots.set(id, root);
    }
  }

  claim(location: string): Claim {
    const claim =
      this.claims.get(location) ??
      this.tryRead(location, () => judgeClaim(location, this.scope, this.debug)) ??
      'foreign';
    this.claims.set(location, claim);
    return claim;
  }

  /** A chat that the archive has stays the project's when its folder is gone, and so do its subagents. */
  claimForChat(location: string, family: string[]): Claim {
    const claim = this.claim(location);
    const isOrphan = claim === 'foreign' && family.some((id) => this.ours.has(id)) && this.isGone(location);
    return isOrphan && !this.scope.known.belongElsewhere(location, family) ? { root: location } : claim;
  }

  isGone(location: string): boolean {
    return !isUri(location) && this.tryRead(location, () => exists(location)) === false;
  }

  findRoot(location: string): string | undefined {
    const claim = this.claim(location);
    return typeof claim === 'object' ? claim.root : undefined;
  }

  /** Counts a folder as one of the project's, on a store's word. */
  adopt(location: string): void {
    this.debug(`${location} was a worktree of this project`);
    this.claims.set(location, { root: location });
    this.knownFolders.add(location);
    this.slugFolders = findSlugFolders(this);
  }

  reportLikely(location: string, count: number): void {
    this.notes.add(
      `Left out ${plural(count, 'chat')} of ${location}, which may be this project. If it is, add this to the config:\n` +
        `  project: { also: [${JSON.stringify(location)}] }`,
    );
  }

  claimByTranscript(id: string): Claim {
    const root = this.transcriptRoots.get(id);
    return root === undefined ? 'foreign' : { root };
  }

  reportShared(location: string): void {
    this.notes.add(
      `The workspace ${location} holds other projects too, so its chats are left out. To export them, add its path to project.also in the config.`,
    );
  }

  /** Looks for a mere hint, often in another project's files, so a failure is told only with `--verbose`. */
  tryRead<T>(path: string, read: () => T): T | undefined {
    const problems: Problem[] = [];
    const result = attempt(path, problems, read);
    for (const problem of problems) this.debug(describeProblem(problem));
    return result;
  }

  /** Whether the database has this chat at all, be it under another folder. */
  hasRows(id: string): boolean {
    return Boolean(this.database?.read((query) => readOrder(query, id)).length);
  }

  close(): void {
    this.database?.close();
  }
}
