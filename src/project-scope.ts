import { join, relative } from 'node:path';
import { errorCode } from './errors.js';
import { realPath } from './files.js';
import { findCommonDir, findTopLevel, isRepository, listWorktrees } from './git-layout.js';
import type { Places } from './path-map.js';
import { isInside, isUri, listAncestors, samePath, toPath } from './path-rules.js';

/** Another folder that this user may not look into is simply not one of this project's. */
function resolved(location: string): string {
  try {
    return isUri(location) ? location : realPath(location);
  } catch (error) {
    if (errorCode(error) === undefined) throw error;
    return location;
  }
}

/** Which folders' chats belong to the project. */
export class ProjectScope {
  /** The project's folder in each spelling, its other checkouts, and `project.also`. */
  readonly roots: string[];
  readonly realRoot: string;
  /** The project's folder in each checkout of its repository, the main one first. */
  readonly checkouts: string[];
  readonly mainRoot: string;
  /** The git folder that its checkouts share, and the project's place in each. */
  readonly repository: { common: string; below: string } | undefined;
  private readonly answers = new Map<string, string | undefined>();

  constructor(
    readonly root: string,
    private readonly also: string[],
    private readonly home: string,
  ) {
    const real = (this.realRoot = resolved(root));
    const top = findTopLevel(real);
    const checkouts = top ? listWorktrees(top).map((checkout) => join(checkout, relative(top, real))) : [];
    const common = top && findCommonDir(top);
    this.repository = common ? { common, below: relative(top, real) } : undefined;
    this.checkouts = checkouts;
    this.mainRoot = checkouts[0] ?? real;
    this.roots = [...new Set([root, real, ...checkouts, ...also])];
  }

  /** The root, as that location spells it, that a location belongs under. Undefined for another project's. */
  rootOf(location: string): string | undefined {
    if (!this.answers.has(location)) this.answers.set(location, this.findRoot(location));
    return this.answers.get(location);
  }

  /** The folders to hide in a chat that ran under the given roots. */
  listPlaces(chatRoots: string[] = []): Places {
    const own = chatRoots.length > 0 ? chatRoots : [this.root];
    const others = [...own, ...this.also].filter((location) => !/\.code-workspace$/.test(location));
    const foreignHomes = this.also.flatMap(
      (location) => /^(?:\/home|\/Users|\w:\\Users)[\\/][^\\/]+/i.exec(toPath(location)) ?? [],
    );
    const projects = [...others, this.mainRoot].filter((location) => !samePath(location, this.root));
    return {
      project: [this.root, ...projects],
      home: [this.home, resolved(this.home), ...foreignHomes],
    };
  }

  private findRoot(location: string): string | undefined {
    const direct = this.roots.find((root) => samePath(root, location));
    if (direct) return direct;
    const real = resolved(location);
    const root = [...this.roots, ...this.findCheckout(real)].find((candidate) => this.holds(candidate, real));
    if (root === undefined || real === location) return root;
    return listAncestors(location).find((folder) => samePath(resolved(folder), root)) ?? root;
  }

  /** A git folder that was set apart does not name its main checkout, but that checkout names it. */
  private findCheckout(location: string): string[] {
    const top = isUri(location) || !this.repository ? undefined : findTopLevel(location);
    return top && findCommonDir(top) === this.repository?.common ? [join(top, this.repository!.below)] : [];
  }

  private holds(root: string, location: string): boolean {
    if (samePath(root, location)) return true;
    // A home folder under git, for dotfiles, does not own everything in it.
    if (!isInside(location, root) || isInside(resolved(this.home), root)) return false;
    return (
      isUri(location) ||
      !listAncestors(location).some((folder) => !isInside(root, folder) && isRepository(folder))
    );
  }
}
