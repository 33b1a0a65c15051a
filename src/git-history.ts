import { CamError, UsageError } from './errors.js';
import type { Git } from './git.js';
import { getOrAdd } from './maps.js';

// What git knows of commits and lines. Paths are relative to the top level, where `git` must run.

export interface ChangedFile {
  path: string;
  /** Its name in the parent. */
  oldPath: string;
  /** Blobs. Undefined where there is no such file. */
  before?: string;
  after?: string;
}

export interface Commit {
  hash: string;
  subject: string;
  body: string;
  /** The author's. */
  name: string;
  email: string;
  authored: number;
  /** The later of its two dates, since an amend keeps the first. */
  time: number;
  files: ChangedFile[];
}

/** Where a line of a file comes from. With no `commit`, from the work tree. */
export interface Origin {
  commit?: Pick<Commit, 'hash' | 'subject' | 'authored' | 'time'>;
  path: string;
  /** The commit and path that hold the version before. */
  previous?: [commit: string, path: string];
  /** Pairs of a line there and that line in the version that was asked about, from 0. */
  lines: [there: number, here: number][];
}

/** Whatever `i18n.logOutputEncoding` says. */
export const IN_UTF8 = '--encoding=UTF-8';

const RAW = ['-z', '--raw', '-M', '--no-abbrev'];
const LOG = [
  'log',
  ...RAW,
  '--root',
  '--no-show-signature',
  '--no-follow',
  IN_UTF8,
  '--format=%x01%H%n%an%n%ae%n%at%n%ct%n%s%n%b',
];

/** The items of `--raw -z` output. A file's are `:100644 100644 <blob> <blob> R90`, then its one or two names. */
function parseRaw(output: string): (ChangedFile | string)[] {
  const items = output.split('\0');
  const ifFile = (mode = '', blob?: string): string | undefined =>
    mode.startsWith('100') ? blob : undefined;
  const parsed: (ChangedFile | string)[] = [];
  for (let index = 0; index < items.length; index++) {
    const [, oldMode, newMode, before, after, status] =
      /^\n?:(\d+) (\d+) (\w+) (\w+) (\w)/.exec(items[index]!) ?? [];
    if (status) {
      const oldPath = items[++index]!;
      const path = status === 'R' || status === 'C' ? items[++index]! : oldPath;
      parsed.push({ path, oldPath, before: ifFile(oldMode, before), after: ifFile(newMode, after) });
    } else parsed.push(items[index]!);
  }
  return parsed;
}

/** The files that differ between two commits, or else a commit and the work tree, where a changed file's blob is all zeros. */
export function listDifferences(git: Git, from: string, to?: string): ChangedFile[] {
  const args = ['diff', ...RAW, '--no-relative', '--ignore-submodules', from, ...(to ? [to] : []), '--'];
  return parseRaw(git.run(args, { vars: { GIT_OPTIONAL_LOCKS: '0' } })).filter(
    (item) => typeof item !== 'string',
  );
}

/** `options` are CAM's own. A revision can never be taken for one. */
export function listCommits(
  git: Git,
  revisions: string[],
  options: string[] = [],
  paths: string[] = [],
): Commit[] {
  const only = paths.map((path) => `:(literal)${path}`);
  const output = git.run([...LOG, ...options, '--end-of-options', ...revisions, '--', ...only]);
  const commits: Commit[] = [];
  for (const item of parseRaw(output)) {
    if (typeof item !== 'string') {
      commits.at(-1)!.files.push(item);
    } else if (item.startsWith('\x01')) {
      const [hash = '', name = '', email = '', authored, committed, subject = '', ...body] = item
        .slice(1)
        .split('\n');
      const time = Math.max(Number(authored), Number(committed)) * 1000;
      commits.push({
        hash,
        name,
        email,
        subject,
        body: body.join('\n'),
        authored: Number(authored) * 1000,
        time,
        files: [],
      });
    }
  }
  return commits;
}

/** A very long history is cut here, to stay quick. */
const MOST_SUBJECTS = 20_000;

export function listSubjects(
  git: Git,
  revision: string,
  most = MOST_SUBJECTS,
): Pick<Commit, 'hash' | 'authored' | 'subject'>[] {
  const options = ['-z', '--no-show-signature', IN_UTF8, '--format=%H%n%at%n%s', `--max-count=${most}`];
  return git.list(['log', ...options, '--ignore-missing', revision, '--']).map((item) => {
    const [hash = '', authored, subject = ''] = item.split('\n');
    return { hash, authored: Number(authored) * 1000, subject };
  });
}

export function hasCommits(git: Git): boolean {
  return resolveCommit(git, 'HEAD') !== undefined;
}

export function isMerge(git: Git, hash: string): boolean {
  return resolveCommit(git, `${hash}^2`) !== undefined;
}

/** The hash of the commit that a revision names, if it names one. */
export function resolveCommit(git: Git, revision: string): string | undefined {
  return git.ask(['rev-parse', '-q', '--verify', '--end-of-options', `${revision}^{commit}`])?.trim();
}

/** `head` is empty before the first commit. */
export function readTip(git: Git): { head: string; isShallow: boolean } {
  const [shallow, head = ''] = git
    .run(['rev-parse', '--is-shallow-repository', '--revs-only', 'HEAD'])
    .split('\n');
  return { head, isShallow: shallow === 'true' };
}

export function checkRevision(git: Git, revision: string): void {
  if (/^\^?-|[\0\n]|^$/.test(revision)) throw new UsageError(`"${revision}" cannot be a revision.`);
  for (const end of revision
    .replace(/^\^|\^[!@]$/, '')
    .split(/\.{2,3}/)
    .filter(Boolean)) {
    if (resolveCommit(git, end)) continue;
    const repair = readTip(git).isShallow
      ? 'This clone is shallow: git fetch --unshallow may bring it.'
      : undefined;
    throw new CamError('not-found', `Git knows no commit "${end}".`, repair);
  }
}

/** The names that a file has had, the newest first. */
export function listFormerPaths(git: Git, path: string): string[] {
  const names = hasCommits(git)
    ? git.list([
        'log',
        '-z',
        '--follow',
        '--name-only',
        '--no-show-signature',
        '--format=',
        '--',
        `:(literal)${path}`,
      ])
    : [];
  return [...new Set(names.map((name) => name.replace(/^\n/, '')))].filter((name) => name !== path);
}

/** More would make too long a command line, so then the whole file is asked about. */
const MOST_RANGES = 200;

/** Git's `-L` options for lines that are counted from 0, and in order. */
function selectLines(lines: number[]): string[] {
  const firsts = lines.filter((line, index) => lines[index - 1] !== line - 1);
  const lasts = lines.filter((line, index) => lines[index + 1] !== line + 1);
  return firsts.length > MOST_RANGES
    ? []
    : firsts.map((first, index) => `-L${first + 1},${lasts[index]! + 1}`);
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** `git blame` has no `-z`, and writes an odd name as C does: `"a\tb\033.ts"`. */
function unescapeName(name: string): string {
  const unescape = (_: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code);
  return name.startsWith('"') ? name.slice(1, -1).replace(/\\([0-7]{3}|.)/g, unescape) : name;
}

/** The origins of a file's lines, in a commit or else in the work tree. With `only`, git stops once it has traced those. */
export function blameLines(git: Git, path: string, commit?: string, only: number[] = []): Origin[] {
  const options = ['--incremental', '--root', '-w', '--no-textconv', '--no-ignore-revs-file', IN_UTF8];
  const output = git.run([
    '-c',
    'core.quotePath=false',
    'blame',
    ...options,
    ...selectLines(only),
    ...(commit ? [commit] : []),
    '--',
    path,
  ]);
  const commits = new Map<string, Origin['commit']>();
  const origins = new Map<string, Origin>();
  for (const group of output.split(/(?<=^filename .*\n)/m).filter(Boolean)) {
    const [hash = '', there, here, count] = group.slice(0, group.indexOf('\n')).split(' ');
    const read = (field: string): string => new RegExp(`^${field} (.*)`, 'm').exec(group)?.[1] ?? '';
    if (!commits.has(hash)) {
      const authored = Number(read('author-time')) * 1000;
      const time = Math.max(authored, Number(read('committer-time')) * 1000);
      commits.set(hash, /^0+$/.test(hash) ? undefined : { hash, authored, time, subject: read('summary') });
    }
    const [, parent, oldPath] = /^(\w+) (.+)/.exec(read('previous')) ?? [];
    const key = `${hash} ${read('filename')}`;
    const origin = getOrAdd(origins, key, (): Origin => ({
      commit: commits.get(hash),
      path: unescapeName(read('filename')),
      lines: [],
    }));
    if (parent) origin.previous = [parent, unescapeName(oldPath!)];
    for (let n = 0; n < Number(count); n++) origin.lines.push([Number(there) - 1 + n, Number(here) - 1 + n]);
  }
  return [...origins.values()];
}

/** The newest commit, on any ref or in a merge under way, that has a file. `name` is relative to where `git` runs. */
export function findLastVersion(git: Git, name: string): string | undefined {
  const starts = ['--all', '--ignore-missing', 'MERGE_HEAD', 'REBASE_HEAD', 'CHERRY_PICK_HEAD'];
  const search = [
    'log',
    '-1',
    '--format=%H',
    '--no-show-signature',
    '--no-renames',
    '--full-history',
    '--diff-filter=AM',
    ...starts,
  ];
  return git.run([...search, '--', `:(literal)${name}`]).trim() || undefined;
}
