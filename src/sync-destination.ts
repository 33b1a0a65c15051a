import { resolve } from 'node:path';
import { DEFAULT_BRANCH, readBranchState } from './branch-state.js';
import { findCommit } from './branch-tree.js';
import { CamError, UsageError } from './errors.js';
import { exists } from './files.js';
import { nameRepository, withoutCredentials, type Git } from './git.js';
import { digest } from './hash.js';
import { isInside } from './path-rules.js';
import type { Session } from './session.js';

export interface Destination {
  /** A remote's name, or a URL. */
  remote: string;
  branch: string;
  /** Where a push goes, without credentials. */
  url: string;
  /** Both, as messages name them and as consent is recorded: `cam-chats at git@example.com:team/app.git`. */
  place: string;
  /** What to fetch from, to see what was pushed. */
  source: string;
  /** The local ref that follows the branch. */
  ref: string;
  /** Whether it is the project's own repository, and not a place for chats alone. */
  isOwn: boolean;
}

function checkNames(git: Git, remote: string, branch: string): void {
  if (!remote || remote.startsWith('-')) {
    throw new UsageError(`"${remote}" cannot be a remote's name or URL.`);
  }
  if (/^-|^HEAD$/.test(branch) || git.ask(['check-ref-format', `refs/heads/${branch}`]) === undefined) {
    throw new UsageError(`"${branch}" cannot be a branch's name.`);
  }
}

export function findDestination(
  { env, project }: Session,
  git: Git,
  flags: { remote?: string; branch?: string },
): Destination {
  const named = flags.remote ?? git.readConfig('cam.remote') ?? 'origin';
  const branch = flags.branch ?? git.readConfig('cam.branch') ?? DEFAULT_BRANCH;
  checkNames(git, named, branch);
  const { workTreeDir, root, cloneDir } = project;
  if (
    !isInside(workTreeDir, root) &&
    flags.remote === undefined &&
    readBranchState(cloneDir).synced?.folder !== workTreeDir
  ) {
    throw new UsageError(
      `export.output_dir keeps these chats outside the project, in ${workTreeDir}.`,
      'To send them anywhere, say where: cam sync --remote NAME|URL',
    );
  }

  const remotes = git.run(['remote']).split('\n');
  const listUrls = (name: string, ...options: string[]): string[] =>
    git
      .run(['remote', 'get-url', ...options, '--', name])
      .trim()
      .split('\n');
  const isName = remotes.includes(named);
  const isPath = !isName && exists(resolve(env.cwd, named));
  if (!isName && !isPath && !/[:/\\]/.test(named)) {
    throw new CamError(
      'not-found',
      `This repository has no remote named ${named}.`,
      'Add one with git remote add, or run: cam sync --remote NAME|URL',
    );
  }
  const remote = isPath ? resolve(env.cwd, named) : named;
  const urls = isName
    ? listUrls(remote, '--push', '--all')
    : [git.run(['ls-remote', '--get-url', '--', remote]).trim()];
  const isTracked = isName && listUrls(remote)[0] === urls[0];
  const originUrls =
    remote === 'origin'
      ? urls
      : remotes.includes('origin')
        ? [...listUrls('origin'), ...listUrls('origin', '--push')]
        : [];
  const url = urls.map(withoutCredentials).join(' and ');
  return {
    remote,
    branch,
    url,
    place: `${branch} at ${url}`,
    source: isTracked || !isName ? remote : urls[0]!,
    ref: isTracked ? `refs/remotes/${remote}/${branch}` : `refs/cam/${digest(urls, branch).slice(0, 12)}`,
    isOwn: urls.some((one) => originUrls.map(nameRepository).includes(nameRepository(one))),
  };
}

/** The branch's tip, now in this repository. Undefined if the remote has no such branch. */
export function fetchBranch(
  git: Git,
  { source, branch, ref }: Destination,
): { tip?: string; isEmpty: boolean } {
  const heads = git.run(['ls-remote', '--heads', '--', source]);
  const listed = heads
    .split('\n')
    .find((line) => line.endsWith(`\trefs/heads/${branch}`))
    ?.split('\t')[0];
  const known = findCommit(git, ref);
  if (listed === undefined && known) git.run(['update-ref', '-d', ref]);
  if (listed === undefined || listed === known) return { tip: listed, isEmpty: heads === '' };
  const quietly = [
    '-q',
    '--no-write-fetch-head',
    '--no-tags',
    '--no-prune',
    '--no-recurse-submodules',
    '--no-auto-gc',
    '--refmap=',
  ];
  git.run(['fetch', ...quietly, '--', source, `+refs/heads/${branch}:${ref}`]);
  return { tip: findCommit(git, ref), isEmpty: false };
}

/** Refuses to start the branch where it would get in the user's way. */
export function checkNewBranch(git: Git, { isOwn, url, branch }: Destination, isEmpty: boolean): void {
  if (isOwn && isEmpty) {
    throw new CamError(
      'unsafe',
      `${url} has no branch yet, so ${branch} would become its default one.`,
      'Push your project first.',
    );
  }
  if (
    isOwn &&
    findCommit(git, `refs/heads/${branch}`) &&
    !git.readBlobs([`refs/heads/${branch}:registry.yaml`])[0]
  ) {
    throw new CamError(
      'unsafe',
      `${branch} is a branch of your own.`,
      'Choose another with: cam sync --branch NAME',
    );
  }
}
