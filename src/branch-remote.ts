import { resolve } from 'node:path';
import { DEFAULT_BRANCH } from './branch-state.js';
import { findCommit } from './branch-tree.js';
import { namePlace, type ChosenRemote } from './clone-schema.js';
import { namesPlace } from './config.js';
import { attempt, CamError, UsageError } from './errors.js';
import { exists } from './files.js';
import { Git, nameRepository, withoutCredentials } from './git.js';
import { digest } from './hash.js';
import { isInside } from './path-rules.js';
import type { Session } from './session.js';

export interface Destination extends ChosenRemote {
  ref: string;
  /** As messages name it and as consent is recorded: `cam-chats at git@example.com:team/app.git`. */
  place: string;
  /** What to fetch from, to see what was pushed. */
  source: string;
}

function checkNames(git: Git, remote: string, branch: string): void {
  if (!remote || remote.startsWith('-')) {
    throw new UsageError(`"${remote}" cannot be a remote's name or URL.`);
  }
  if (/^-|^HEAD$/.test(branch) || git.ask(['check-ref-format', `refs/heads/${branch}`]) === undefined) {
    throw new UsageError(`"${branch}" cannot be a branch's name.`);
  }
}

/** `base` is where a relative path starts. */
function describeDestination(git: Git, named: string, branch: string, base: string): Destination {
  checkNames(git, named, branch);
  const remotes = git.run(['remote']).split('\n');
  const listUrls = (name: string, ...options: string[]): string[] =>
    git
      .run(['remote', 'get-url', ...options, '--', name])
      .trim()
      .split('\n');
  const isName = remotes.includes(named);
  const isPath = !isName && exists(resolve(base, named));
  if (!isName && !isPath && !/[:/\\]/.test(named)) {
    throw new CamError(
      'not-found',
      `This repository has no remote named ${named}.`,
      'Add one with git remote add, or run: cam sync --remote NAME|URL',
    );
  }
  const name = isPath ? resolve(base, named) : named;
  const urls = isName
    ? listUrls(name, '--push', '--all')
    : [git.run(['ls-remote', '--get-url', '--', name]).trim()];
  const isTracked = isName && listUrls(name)[0] === urls[0];
  const ownUrls =
    name === 'origin'
      ? urls
      : remotes.includes('origin')
        ? [...listUrls('origin'), ...listUrls('origin', '--push')]
        : [];
  const url = urls.map(withoutCredentials).join(' and ');
  return {
    name,
    branch,
    url,
    ref: isTracked ? `refs/remotes/${name}/${branch}` : `refs/cam/${digest(urls, branch).slice(0, 12)}`,
    isPrivate: !urls.some((one) => ownUrls.map(nameRepository).includes(nameRepository(one))),
    place: namePlace({ branch, url }),
    source: isTracked || !isName ? name : urls[0]!,
  };
}

export function toChosenRemote({ name, branch, url, ref, isPrivate }: Destination): ChosenRemote {
  return { name, branch, url, ref, isPrivate };
}

/** The flags win, then what this clone chose, then its git config, and then what the team's config names. */
export function findDestination(
  { env, project }: Session,
  git: Git,
  flags: { remote?: string; branch?: string },
): Destination {
  const { workTreeDir, root, home, config, clone } = project;
  const chosen = home === 'branch' ? clone.record.choice?.remote : undefined;
  if (!isInside(workTreeDir, root) && flags.remote === undefined && !chosen) {
    throw new UsageError(
      `export.output_dir keeps these chats outside the project, in ${workTreeDir}.`,
      'To send them anywhere, say where: cam sync --remote NAME|URL',
    );
  }
  const remote =
    flags.remote ?? chosen?.name ?? git.readConfig('cam.remote') ?? config.sync.remote ?? 'origin';
  const branch =
    flags.branch ?? chosen?.branch ?? git.readConfig('cam.branch') ?? config.sync.branch ?? DEFAULT_BRANCH;
  return describeDestination(git, remote, branch, flags.remote ? env.cwd : project.scope.mainRoot);
}

/** The place that the config names. One that this clone cannot find yet counts as private. */
export function findTeamRemote({ env, project }: Session): ChosenRemote | undefined {
  if (!namesPlace(project.config)) return undefined;
  const { remote: name = 'origin', branch = DEFAULT_BRANCH } = project.config.sync;
  const found = attempt(name, [], () =>
    describeDestination(new Git(env, project.root), name, branch, project.scope.mainRoot),
  );
  return found ? toChosenRemote(found) : { name, branch, url: name, isPrivate: name !== 'origin' };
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
export function checkNewBranch(git: Git, { isPrivate, url, branch }: Destination, isEmpty: boolean): void {
  if (!isPrivate && isEmpty) {
    throw new CamError(
      'unsafe',
      `${url} has no branch yet, so ${branch} would become its default one.`,
      'Push your project first.',
    );
  }
  if (
    !isPrivate &&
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
