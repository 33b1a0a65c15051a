import { dirname, isAbsolute, join } from 'node:path';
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
import { PathMap } from './path-map.js';
import { isInside, isUri, listAncestors, pathRules, resolvePath, toPath } from './path-rules.js';
import type { Session } from './session.js';
import { applyEdits } from './text.js';

/** No file has a longer name, so such a text names none. */
const LONGEST_PATH = 4096;

/** A file that the repository's readers could not read themselves, and why. */
type Verdict = WithheldReason | undefined;

/** Tells which files have other readers than the repository. Git is started only once there is a path to ask about. */
export class FileReaders {
  private readonly verdicts = new Map<string, Verdict>();
  private readonly paths: PathMap;
  private readonly top: string;
  private readonly isExcepted: (path: string) => boolean;
  private checker: IgnoreChecker | undefined;
  private rules: { cursor: Ignore; git: Ignore } | undefined;

  constructor(private readonly session: Session) {
    const { env, project } = session;
    const { scope, repository, config } = project;
    this.paths = new PathMap(scope.listPlaces());
    this.top = repository?.top ?? scope.realRoot;
    const globs = config.export.include.paths.map((path) =>
      canonicalPath(resolvePath(path, scope.realRoot, env.home)).replaceAll('\\', '/'),
    );
    const matches =
      globs.length > 0
        ? picomatch(
            globs.flatMap((glob) => [glob, `${glob}/**`]),
            { dot: true },
          )
        : undefined;
    this.isExcepted = (path) => matches?.(path.replaceAll('\\', '/')) ?? false;
  }

  /** For a path that `learn` has been given. */
  judge(path: string): Verdict {
    return this.verdicts.get(path);
  }

  /** The paths are as chats have them. `slug` is that of the folder in which a chat's transcript lies. */
  async learn(named: Iterable<string>, slug?: string): Promise<void> {
    const inside = new Map<string, string>();
    for (const path of new Set(named)) {
      if (this.verdicts.has(path) || path.length > LONGEST_PATH) continue;
      const { verdict, name } = this.place(path, slug);
      this.verdicts.set(path, verdict);
      if (name) inside.set(path, name);
    }
    if (inside.size === 0) return;
    const ignored = await this.findIgnored([...inside.values()]);
    for (const [path, name] of inside) if (ignored.has(name)) this.verdicts.set(path, 'ignored');
  }

  close(): void {
    this.checker?.close();
  }

  /** Gives a verdict, or else the name from the top of the repository under which git must be asked. */
  private place(named: string, slug: string | undefined): { verdict?: Verdict; name?: string } {
    const { env, project } = this.session;
    const { scope, repository, cursor, workTreeDir, root, clone } = project;
    const filled = applyEdits(named, this.paths.fill(named)).replace(/^\$\{?HOME\}?(?=\/)/, '~');
    const typed = resolvePath(
      isUri(filled) ? toPath(filled) : filled.replace(/(?<!^\w:.*)\\/g, '/'),
      scope.realRoot,
      env.home,
    );
    // A name that is too long, or a folder that this user may not look into, is judged as it is typed.
    const path = isAbsolute(typed) ? (attempt(typed, [], () => canonicalPath(typed)) ?? typed) : typed;
    const plans = cursor.projectsDirs.map((dir) => join(dirname(dir), 'plans'));
    if (this.isExcepted(path) || plans.some((folder) => isInside(typed, folder)) || /^\/dev\//.test(typed)) {
      return {};
    }

    const tops = repository?.checkouts.concat(this.top) ?? [this.top];
    // The longest, since a worktree may lie within the main checkout.
    const [top] = tops.filter((folder) => isInside(path, folder)).sort((a, b) => b.length - a.length);
    if (!top) {
      return slug && listAncestors(typed).some((folder) => hasSlug(folder, slug))
        ? {}
        : { verdict: 'outside' };
    }

    const rules = pathRules(top);
    const name = rules.relative(top, path).replaceAll('\\', '/');
    const here = rules.join(this.top, name);
    const own = [workTreeDir, join(root, VIEW)].map(canonicalPath).concat(clone.dir);
    if (own.some((folder) => isInside(here, folder))) return { verdict: 'cam' };
    const isNested = repository && attempt(path, [], () => findTopLevel(path)) !== top && exists(top);
    if (isNested || /(?:^|\/)\.git(?:\/|$)/.test(name)) return { verdict: 'outside' };
    return ignore.isPathValid(name) ? { name } : {};
  }

  private async findIgnored(names: string[]): Promise<Set<string>> {
    const { env, project } = this.session;
    const { repository, scope } = project;
    const read = (file: string): Ignore => ignore().add(readText(file, LIMITS.config) ?? '');
    this.rules ??= {
      cursor: read(join(scope.realRoot, '.cursorignore')),
      git: read(join(this.top, '.gitignore')),
    };
    const { cursor, git } = this.rules;
    const answers = repository && (await (this.checker ??= new IgnoreChecker(env, this.top)).check(names));
    // An export needs no git, and then goes by the rules at the top.
    const ignored = names.filter((name, index) => answers?.[index] ?? git.ignores(name));
    const hidden = names.filter((name) => {
      const rules = pathRules(this.top);
      const own = rules.relative(scope.realRoot, rules.join(this.top, name)).replaceAll('\\', '/');
      return ignore.isPathValid(own) && !ignored.includes(name) && cursor.ignores(own);
    });
    const listTracked = (): string[] =>
      new Git(env, this.top).list(['ls-files', '-z', '--', ...hidden.map((name) => `:(literal)${name}`)]);
    const tracked = (answers && hidden.length > 0 && listTracked()) || [];
    return new Set([...ignored, ...hidden.filter((name) => !tracked.includes(name))]);
  }
}
