import { spawn, spawnSync, type ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Environment } from './environment.js';
import { CamError, errorCode } from './errors.js';

/** Git sets these for its hooks, and each would turn CAM's commands to another repository or other paths. */
const INHERITED =
  /^GIT_(?:DIR|COMMON_DIR|(?:IMPLICIT_)?WORK_TREE|INDEX_FILE|PREFIX|NAMESPACE|OBJECT_DIRECTORY|\w+_PATHSPECS)$/i;

const OLDEST_GIT = '2.32';

/** A partial clone fetches whatever it lacks by itself. The second variable is for a git that does not know the first. */
const NO_NETWORK = { GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: 'none' };
const LACKS_OBJECTS = /lazy fetching disabled|from promisor remote/;

function cleanVariables({ vars }: Environment): Environment['vars'] {
  return Object.fromEntries(Object.entries(vars).filter(([name]) => !INHERITED.test(name)));
}

export class GitMissing extends CamError {}

interface GitOptions {
  input?: string | Uint8Array;
  vars?: Record<string, string>;
  /** Git is stopped once it has printed more bytes than this, and what it printed so far is the answer. */
  enough?: number;
}

/** The one gateway to the git program. A failure is always thrown, and never read as "no" or as nothing. */
export class Git {
  /** Only a sync's git may reach another machine. */
  constructor(
    private readonly env: Environment,
    readonly cwd: string,
    private readonly network?: 'network',
  ) {}

  requireVersion(): void {
    const [version = ''] = /\d+\.\d+/.exec(this.run(['version'])) ?? [];
    if (version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) >= 0) return;
    throw new CamError('git', `CAM needs git ${OLDEST_GIT} or later, and this is ${version}.`, 'Update git.');
  }

  run(args: string[], options?: GitOptions): string {
    return this.spawn(args, options, [0]).stdout.toString();
  }

  /** For the commands that answer "no" with exit code 1, which gives undefined. */
  ask(args: string[], options?: GitOptions): string | undefined {
    const { status, stdout } = this.spawn(args, options, [0, 1]);
    return status === 0 ? stdout.toString() : undefined;
  }

  /** The items that a command prints with `-z`. */
  list(args: string[], options?: GitOptions): string[] {
    return splitItems(this.run(args, options));
  }

  /** The contents of blobs, by id or as `commit:path`. Undefined for one that does not exist. */
  readBlobs(names: string[]): (Buffer | undefined)[] {
    if (names.length === 0) return [];
    const { stdout } = this.spawn(['cat-file', '--batch'], { input: `${names.join('\n')}\n` }, [0]);
    let position = 0;
    return names.map(() => {
      const start = stdout.indexOf('\n', position) + 1;
      const [, type, size] = /^[\da-f]+ (\w+) (\d+)\n$/.exec(stdout.toString('utf8', position, start)) ?? [];
      position = size ? start + Number(size) + 1 : start;
      return type === 'blob' ? stdout.subarray(start, position - 1) : undefined;
    });
  }

  /** By name, without those that are missing or have more than `limit` bytes. */
  readSmallBlobs(names: string[], limit: number): Map<string, Buffer> {
    if (names.length === 0) return new Map();
    const sizes = this.run(['cat-file', '--batch-check=%(objectsize)'], {
      input: `${names.join('\n')}\n`,
    }).split('\n');
    const small = names.filter((_, index) => Number(sizes[index]) <= limit);
    return new Map(this.readBlobs(small).flatMap((bytes, index) => (bytes ? [[small[index]!, bytes]] : [])));
  }

  /** The id that each name stands for, in one call. */
  findObjects(names: string[]): (string | undefined)[] {
    const lines = this.run(['cat-file', '--batch-check=%(objectname)'], {
      input: `${names.join('\n')}\n`,
    }).split('\n');
    // A name that git does not know comes back as "<name> missing".
    return names.map((_, index) => /^[\da-f]+$/.exec(lines[index] ?? '')?.[0]);
  }

  readConfig(key: string, ...options: string[]): string | undefined {
    return this.ask(['config', ...options, '--get', key])?.trim();
  }

  /** Those of the paths that git would refuse to add. */
  listIgnored(paths: string[]): string[] {
    return splitItems(this.ask(['check-ignore', '-z', '--stdin'], { input: paths.join('\0') }) ?? '');
  }

  private spawn(
    args: string[],
    { input, vars, enough = Infinity }: GitOptions = {},
    expected: number[],
  ): { status: number; stdout: Buffer } {
    const env = { ...cleanVariables(this.env), ...(!this.network && NO_NETWORK), ...vars };
    const { status, stdout, stderr, error } = spawnSync('git', args, {
      cwd: this.cwd,
      env,
      input,
      maxBuffer: enough,
      windowsHide: true,
    });
    if (errorCode(error) === 'ENOBUFS' && stdout.length > enough) return { status: 0, stdout };
    if (error && errorCode(error) !== 'EPIPE') {
      throw new GitMissing(
        'git',
        `Could not run git in ${this.cwd}: ${error.message}.`,
        'Check that git is installed and on the PATH.',
      );
    }
    if (!this.network && LACKS_OBJECTS.test(stderr.toString())) {
      throw new CamError(
        'partial-clone',
        'This partial clone lacks files that CAM needs, and only cam sync uses the network.',
        'For the chats, run cam sync --no-push. For the history of your code, run git fetch --refetch --no-filter.',
      );
    }
    if (status !== null && expected.includes(status)) return { status, stdout };
    const command = args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith('-'));
    // An option that git does not know is the usual sign of an old one.
    if (command !== 'version') this.requireVersion();
    // A hook that refuses a push may give its reason on stdout, as test runners do.
    const said = `${command === 'push' ? stdout.toString() : ''}${stderr.toString()}`.trim();
    throw new CamError('git', `git ${command} failed in ${this.cwd}: ${said}`);
  }
}

/** One `git check-ignore` that stays open, since an export learns of paths chat by chat, and starting git costs more than asking it. */
export class IgnoreChecker {
  private running: { child: ChildProcessWithoutNullStreams; chunks: AsyncIterator<string> } | undefined;
  private isUnusable = false;

  constructor(
    private readonly env: Environment,
    private readonly cwd: string,
  ) {}

  /**
   * For each path, whether it is untracked and ignored, or undefined if git refuses it, as it does one in a submodule.
   * Undefined as a whole if git answers nothing here.
   */
  async check(paths: string[]): Promise<(boolean | undefined)[] | undefined> {
    let answers: (boolean | undefined)[] = [];
    while (answers.length < paths.length && !this.isUnusable) {
      // Git never refuses the first of these, so no answer to it means that git does not work.
      const [probe, ...given] = await this.ask(['.gitignore', ...paths.slice(answers.length)]);
      this.isUnusable = probe === undefined;
      answers = answers.concat(given);
      if (answers.length === paths.length) break;
      // Git exits at the path that it refuses. Another one is started for the rest.
      this.close();
      answers.push(undefined);
    }
    return this.isUnusable ? undefined : answers;
  }

  close(): void {
    const child = this.running?.child;
    this.running = undefined;
    child?.stdin.end();
    child?.stdout.destroy();
    child?.stderr.destroy();
    child?.unref();
  }

  private start(): NonNullable<IgnoreChecker['running']> {
    const child = spawn('git', ['check-ignore', '-z', '--stdin', '--verbose', '--non-matching'], {
      cwd: this.cwd,
      env: { ...cleanVariables(this.env), ...NO_NETWORK, GIT_FLUSH: '1' },
      windowsHide: true,
    });
    // A failure shows as output that ends early.
    for (const source of [child, child.stdin]) source.on('error', () => undefined);
    child.stderr.resume();
    return {
      child,
      chunks: child.stdout.setEncoding('utf8')[Symbol.asyncIterator]() as AsyncIterator<string>,
    };
  }

  /** The answers that git gave before it exited, if it did. */
  private async ask(paths: string[]): Promise<boolean[]> {
    const { child, chunks } = (this.running ??= this.start());
    child.stdin.write(paths.map((path) => `./${path.replaceAll('\0', '')}\0`).join(''));
    // Four fields for each: the file of the rule, its line, the rule, and the path.
    const fields = [''];
    while (fields.length <= 4 * paths.length) {
      const next = await chunks.next();
      if (next.done) break;
      fields.push(...(fields.pop() + next.value).split('\0'));
    }
    return paths
      .slice(0, Math.floor((fields.length - 1) / 4))
      .map((_, index) => /^[^!]/.test(fields[4 * index + 2]!));
  }
}

export function splitItems(output: string): string[] {
  return output.split('\0').filter(Boolean);
}

/** A URL as it may be shown and remembered. */
export function withoutCredentials(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/i, '$1');
}

/** The same for each way to reach one repository: `git@host:team/app.git` and `https://host/team/app`. */
export function nameRepository(url: string): string {
  return url
    .replace(/^[a-z+]+:\/\//i, '')
    .replace(/^[^/]*@/, '')
    .replace(/^([^/]{2,}):(?!\d+\/)/, '$1/')
    .replace(/(?:\/?\.git)?\/*$/, '');
}
