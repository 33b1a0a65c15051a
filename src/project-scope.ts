import { join, relative } from 'node:path';
import type { Environment } from './environment.js';
import { errorCode } from './errors.js';
import { realPath } from './files.js';
import { findRepository, isRepository, type Repository } from './git-repository.js';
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

/** What the clone's state says of other folders. */
export interface KnownFolders {
  /** Where the project stood before it moved, each with the time at which CAM noticed. */
  formerRoots: Map<string, number>;
  /** Its subfolders that are projects with a private place of their own. */
  privateProjects: string[];
  /** For a folder that is gone: the clone that stood there still has the say over these chats. */
  belongElsewhere: (folder: string, chats: string[]) => boolean;
}

/** Which folders' chats belong to the project. */
export class ProjectScope {
  /** The project's folder in each spelling, its other checkouts, and `project.also`. */
  readonly roots: string[];
  readonly realRoot: string;
  /** The project's folder in each checkout of its repository, the main one first. */
  readonly checkouts: string[];
  readonly mainRoot: string;
  private readonly repository: Repository | undefined;
  /** The project's folder within its repository. */
  private readonly below: string;
  private readonly answers = new Map<string, string | undefined>();

  constructor(
    private readonly env: Environment,
    readonly root: string,
    private readonly also: string[],
    readonly known: KnownFolders,
  ) {
    const real = (this.realRoot = resolved(root));
    this.repository = findRepository(env, real);
    this.below = relative(this.repository?.top ?? real, real);
    const checkouts = (this.repository?.checkouts ?? []).map((checkout) => join(checkout, this.below));
    this.checkouts = checkouts;
    this.mainRoot = checkouts[0] ?? real;
    this.roots = [...new Set([root, real, ...checkouts, ...also, ...known.formerRoots.keys()])];
  }

  /** The root, as that location spells it, that a location belongs under. Undefined for another project's. */
  rootOf(location: string): string | undefined {
    if (!this.answers.has(location)) this.answers.set(location, this.findRoot(location));
    return this.answers.get(location);
  }

  /** If this is only a former folder of the project: the time from which its new chats are someone else's. */
  findDeparture(root: string): number | undefined {
    const isCurrent = [this.root, ...this.checkouts, ...this.also].some((other) => samePath(other, root));
    return isCurrent ? undefined : this.known.formerRoots.get(root);
  }

  /** The folders to hide in a chat that ran under the given roots. */
  listPlaces(chatRoots: string[] = []): Places {
    const own = chatRoots.length > 0 ? chatRoots : [this.root];
    const others = [...own, ...this.also, ...this.known.formerRoots.keys()].filter(
      (location) => !/\.code-workspace$/.test(location),
    );
    const foreignHomes = this.also.flatMap(
      (location) => /^(?:\/home|\/Users|\w:\\Users)[\\/][^\\/]+/i.exec(toPath(location)) ?? [],
    );
    const projects = [...others, this.mainRoot].filter((location) => !samePath(location, this.root));
    return {
      project: [this.root, ...projects],
      home: [this.env.home, resolved(this.env.home), ...foreignHomes],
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
    if (isUri(location) || !this.repository || this.repository.mainTop) return [];
    const other = findRepository(this.env, location);
    return other?.common === this.repository.common ? [join(other.top, this.below)] : [];
  }

  private holds(root: string, location: string): boolean {
    if (samePath(root, location)) return true;
    if (this.known.privateProjects.some((folder) => isInside(location, join(root, folder)))) return false;
    // A home folder under git, for dotfiles, does not own everything in it.
    if (!isInside(location, root) || isInside(resolved(this.env.home), root)) return false;
    return (
      isUri(location) ||
      !listAncestors(location).some((folder) => !isInside(root, folder) && isRepository(folder))
    );
  }
}
