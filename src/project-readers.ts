import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import picomatch from 'picomatch';
import { VIEW } from './branch-view.js';
import type { WithheldReason } from './chat-withheld.js';
import { hasSlug } from './cursor-slug-folders.js';
import { attempt } from './errors.js';
import { canonicalPath, exists, readText } from './files.js';
import { Git, IgnoreChecker } from './git.js';
import { findTopLevel } from './git-repository.js';
import { LIMITS } from './limits.js';
import { getOrAdd } from './maps.js';
import { PathMap } from './path-map.js';
import {
  isInside,
  isUri,
  listAncestors,
  pathRules,
  relativePath,
  resolvePath,
  toPath,
  withSlashes,
} from './path-rules.js';
import type { Session } from './session.js';
import { applyEdits } from './text.js';

/** No file has a longer name, so such a text names none. */
const LONGEST_PATH = 4096;
/** Each folder of a path costs a look at the disk, and no project is this deep. */
const MOST_FOLDERS = 100;

/** Why the repository's readers could not read a file themselves. Undefined if they could. */
type ReadersVerdict = WithheldReason | undefined;

/** Where a chat was held. */
export interface ChatOrigin {
  /** The project's folder, as the chat spells it. */
  root?: string;
  /** That of the folder in which its transcript lies. */
  slug?: string;
}

/** A file of the repository, by its name from the top of a checkout. */
interface CheckedOutFile {
  top: string;
  name: string;
}

/** An exception is a file, a folder or a glob. The folders above it are never read as a glob. */
function matchException(pattern: string, root: string, home: string): (path: string) => boolean {
  const locate = (path: string): string => canonicalPath(resolvePath(path, root, home));
  const { base, glob } = picomatch.scan(withSlashes(pattern));
  const [literal, folder] = [locate(pattern), locate(base)];
  const matches = glob ? picomatch([glob, `${glob}/**`], { dot: true }) : () => false;
  return (path) => isInside(path, literal) || (isInside(path, folder) && matches(relativePath(folder, path)));
}

/** Tells which files have other readers than the repository. Git is started only once there is a path to ask about. */
export class FileReaders {
  /** By the project's folder in a chat's checkout, then by path. */
  private readonly verdicts = new Map<string, Map<string, ReadersVerdict>>();
  private readonly pathMaps = new Map<string, PathMap>();
  private readonly top: string;
  private readonly exceptions: ((path: string) => boolean)[];
  private readonly checkers = new Map<string, IgnoreChecker>();
  private readonly rules = new Map<string, Ignore>();

  constructor(private readonly session: Session) {
    const { scope, repository, config } = session.project;
    this.top = repository?.top ?? scope.realRoot;
    this.exceptions = config.export.include.paths.map((path) =>
      matchException(path, scope.realRoot, session.env.home),
    );
  }

  /** Verdicts on these paths, among others. They are spelled as the chat has them. */
  async judge(named: string[], { root, slug }: ChatOrigin): Promise<ReadonlyMap<string, ReadersVerdict>> {
    const { scope } = this.session.project;
    const real = root && !isUri(root) && scope.checkouts.length > 1 && canonicalPath(root);
    const base = scope.checkouts.find((folder) => folder === real && exists(folder)) ?? scope.realRoot;
    const verdicts = getOrAdd(this.verdicts, base, () => new Map<string, ReadersVerdict>());
    const byCheckout = new Map<string, Map<string, string>>();
    for (const path of named) {
      if (verdicts.has(path) || path.length > LONGEST_PATH) continue;
      const place = this.place(path, base, slug);
      verdicts.set(path, typeof place === 'object' ? undefined : place);
      if (typeof place === 'object') getOrAdd(byCheckout, place.top, () => new Map()).set(path, place.name);
    }
    for (const [top, names] of byCheckout) {
      const answers = await this.judgeNames(top, [...names.values()]);
      [...names.keys()].forEach((path, index) => verdicts.set(path, answers[index]));
    }
    return verdicts;
  }

  close(): void {
    for (const checker of this.checkers.values()) checker.close();
  }

  /** Gives a verdict, or else the file about which git must be asked. */
  private place(named: string, base: string, slug: string | undefined): ReadersVerdict | CheckedOutFile {
    const { env, project } = this.session;
    const { scope, repository, cursor, workTreeDir, root, clone } = project;
    const paths = getOrAdd(this.pathMaps, base, () =>
      PathMap.for({ ...scope.listPlaces(), project: [base] }),
    );
    const filled = applyEdits(named, paths.fill(named)).replace(/^\$\{?HOME\}?(?=\/)/, '~');
    const typed = resolvePath(
      isUri(filled) ? toPath(filled) : filled.replace(/(?<!^\w:.*)\\/g, '/'),
      base,
      env.home,
    );
    if (typed.split(/[\\/]/).length > MOST_FOLDERS) return 'outside';
    // A name that is too long, or a folder that this user may not look into, is judged as it is typed.
    const path = isAbsolute(typed) ? (attempt(typed, [], () => canonicalPath(typed)) ?? typed) : typed;
    const inCursor = (name: string): string[] => cursor.projectsDirs.map((dir) => join(dirname(dir), name));
    if (inCursor('plans').some((folder) => isInside(typed, folder)) || /^\/dev\//.test(typed)) {
      return undefined;
    }

    // Cursor removes its worktrees, `worktrees/<repository>/<name>`, and git then forgets them.
    const removed = inCursor('worktrees')
      .map((folder) => join(folder, basename(repository?.mainTop ?? this.top)))
      .filter((folder) => isInside(typed, folder))
      .map((folder) => canonicalPath(join(folder, relativePath(folder, typed).split('/')[0]!)))
      .filter((folder) => !exists(folder));
    const tops = [...(repository?.checkouts ?? []), this.top, ...removed];
    // The longest, since a worktree may lie within the main checkout.
    const [top] = tops.filter((folder) => isInside(path, folder)).sort((a, b) => b.length - a.length);
    const isExcepted = (one: string): boolean => this.exceptions.some((matches) => matches(one));
    if (isExcepted(path)) return undefined;
    if (!top) {
      return slug && listAncestors(typed).some((folder) => hasSlug(folder, slug)) ? undefined : 'outside';
    }

    const rules = pathRules(top);
    const name = withSlashes(rules.relative(top, path));
    const here = rules.join(this.top, name);
    if (isExcepted(here)) return undefined;
    const own = [workTreeDir, join(root, VIEW)].map(canonicalPath).concat(clone.dir);
    if (own.some((folder) => isInside(here, folder))) return 'cam';
    const isThere = top === this.top || exists(top);
    const isNested = repository && isThere && attempt(path, [], () => findTopLevel(path)) !== top;
    if (isNested || /(?:^|\/)\.git(?:\/|$)/.test(name)) return 'outside';
    return ignore.isPathValid(name) ? { top: isThere ? top : this.top, name } : undefined;
  }

  /** Whether the ignore file in a folder of a checkout lists a file of that checkout. */
  private isListed(file: string, folder: string, { top, name }: CheckedOutFile): boolean {
    const path = join(top, folder, file);
    const rules = getOrAdd(this.rules, path, () => ignore().add(readText(path, LIMITS.config) ?? ''));
    const below = folder ? relativePath(folder, name) : name;
    return ignore.isPathValid(below) && rules.ignores(below);
  }

  private async judgeNames(top: string, names: string[]): Promise<ReadersVerdict[]> {
    const { env, project } = this.session;
    const answers =
      project.repository &&
      (await getOrAdd(this.checkers, top, () => new IgnoreChecker(env, top)).check(names));
    const verdicts = names.map((name, index): ReadersVerdict => {
      // An export needs no git, and then goes by the rules at the top.
      if (!answers) return this.isListed('.gitignore', '', { top, name }) ? 'ignored' : undefined;
      if (answers[index] === undefined) return 'outside';
      return answers[index] ? 'ignored' : undefined;
    });
    // A `.cursorignore` that is not committed is missing from a worktree, so this checkout's counts too.
    const folders = [...new Set(['', relative(this.top, project.scope.realRoot)])];
    const isHidden = (name: string): boolean =>
      [...new Set([top, this.top])].some((checkout) =>
        folders.some((folder) => this.isListed('.cursorignore', folder, { top: checkout, name })),
      );
    const hidden = new Set(names.filter((name, index) => !verdicts[index] && isHidden(name)));
    if (answers && hidden.size > 0) {
      const literals = [...hidden].map((name) => `:(literal)${name}`);
      for (const tracked of new Git(env, top).list(['ls-files', '-z', '--', ...literals])) {
        hidden.delete(tracked);
      }
    }
    return names.map((name, index) => (hidden.has(name) ? 'ignored' : verdicts[index]));
  }
}
