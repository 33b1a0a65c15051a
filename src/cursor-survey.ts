import type { CursorPaths } from './cursor-paths.js';
import { judgeClaim, listWorkspaces, type Claim, type Workspace } from './cursor-workspaces.js';
import type { Problem } from './errors.js';
import type { ProjectScope } from './project-scope.js';
import type { Cache } from './user-cache.js';

/** What one survey through Cursor's stores has learned so far. */
export class Survey {
  readonly problems: Problem[] = [];
  /** Things the user should know, where nothing failed. */
  readonly notes: string[] = [];
  readonly workspaces: Workspace[];
  /** Every folder that Cursor is known to have opened, for any project. */
  readonly knownFolders: Set<string>;
  /** The root under which each transcript of this project was found. */
  readonly transcriptRoots = new Map<string, string>();
  private readonly claims = new Map<string, Claim>();

  constructor(
    readonly cursor: CursorPaths,
    readonly scope: ProjectScope,
    readonly cache: Cache,
  ) {
    this.workspaces = listWorkspaces(cursor.userDir, this.problems);
    this.knownFolders = new Set([...scope.roots, ...this.workspaces.map(({ location }) => location)]);
  }

  claim(location: string): Claim {
    const claim = this.claims.get(location) ?? judgeClaim(location, this.scope);
    this.claims.set(location, claim);
    return claim;
  }

  claimByTranscript(id: string): Claim {
    const root = this.transcriptRoots.get(id);
    return root === undefined ? 'foreign' : { root };
  }

  reportShared(location: string): void {
    const note = `The workspace ${location} holds other projects too, so its chats are left out. To export them, add its path to project.also in the config.`;
    if (!this.notes.includes(note)) this.notes.push(note);
  }
}
