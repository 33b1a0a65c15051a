import { resolve } from 'node:path';
import { REGISTRY } from './archive-folder.js';
import { DEFAULT_BRANCH } from './branch-state.js';
import { findCommit, followsFrom, isTooShallow } from './branch-tree.js';
import { namePlace, type ChosenRemote } from './clone-schema.js';
import { namesPlace, type Config } from './config.js';
import type { Environment } from './environment.js';
import { attempt, CamError, UsageError, type Problem } from './errors.js';
import { exists } from './files.js';
import { Git, nameRepository, withoutCredentials } from './git.js';
import { shellWord } from './output.js';
import { isInside, withSlashes } from './path-rules.js';
import { findOwnRemote } from './project-home.js';
import type { Session } from './session.js';

export interface Destination extends ChosenRemote {
  /** With any credentials. The first is the one that CAM reads from. */
  urls: string[];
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
  const own = findOwnRemote(git);
  const ownUrls =
    name === own ? urls : remotes.includes(own) ? [...listUrls(own), ...listUrls(own, '--push')] : [];
  const url = urls.map(withoutCredentials).join(' and ');
  return {
    name,
    branch,
    url,
    urls,
    ref: isTracked ? `refs/remotes/${name}/${branch}` : undefined,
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
    flags.remote ?? chosen?.name ?? git.readConfig('cam.remote') ?? config.sync.remote ?? findOwnRemote(git);
  const branch =
    flags.branch ?? chosen?.branch ?? git.readConfig('cam.branch') ?? config.sync.branch ?? DEFAULT_BRANCH;
  return describeDestination(git, remote, branch, flags.remote ? env.cwd : project.scope.mainRoot);
}

/** The place that the config names. One that this clone cannot find yet counts as private. */
export function findTeamRemote({ env, project }: Session): ChosenRemote | undefined {
  if (!namesPlace(project.config)) return undefined;
  const { remote, branch = DEFAULT_BRANCH } = project.config.sync;
  const git = new Git(env, project.root);
  const found = attempt('', [], () =>
    describeDestination(git, remote ?? findOwnRemote(git), branch, project.scope.mainRoot),
  );
  const name = remote ?? 'origin';
  return found ? toChosenRemote(found) : { name, branch, url: name, isPrivate: name !== 'origin' };
}

/** Whether the config leads to this place, as it does to the project's own remote when it names none. Git is not asked. */
export function isTeamPlace({ sync }: Config, { name, url, branch, isPrivate }: ChosenRemote): boolean {
  if (branch !== (sync.branch ?? DEFAULT_BRANCH)) return false;
  if (sync.remote === undefined) return !isPrivate;
  // The config may say `../chats.git`, where the choice has the whole path.
  const toEnding = (remote: string): string =>
    `/${nameRepository(withSlashes(remote)).replace(/^[./]+/, '')}`;
  const ending = toEnding(sync.remote);
  return [name, url].some((one) => toEnding(one).endsWith(ending));
}

/** The command that takes a clone to this place. It names the branch too, since a clone remembers its last one. */
export function formatSyncCommand({ platform }: Environment, { name, branch }: ChosenRemote): string {
  return `cam sync --remote ${shellWord(name, platform)} --branch ${shellWord(branch, platform)}`;
}

/** Every branch that a remote has, by its full name. */
function listHeads(git: Git, source: string): Map<string, string> {
  const lines = git.run(['ls-remote', '--heads', '--', source]).split('\n').filter(Boolean);
  return new Map(lines.map((line) => line.split('\t').reverse() as [string, string]));
}

const FETCH = [
  'fetch',
  '-q',
  '--no-write-fetch-head',
  '--no-tags',
  '--no-prune',
  '--no-recurse-submodules',
  '--no-auto-gc',
  '--refmap=',
];

/** Fetches the branch's history if `base` may be in the part that is missing. `--unshallow` would fetch the code's too. */
function deepen(git: Git, { source, branch }: Destination, tip: string, base: string | undefined): void {
  if (isTooShallow(git, tip, base)) {
    git.run([...FETCH, '--depth=1000000000', '--', source, `refs/heads/${branch}`]);
  }
}

/** The branch's tip, now in this repository. `known` is a commit of it that was fetched before. */
export function fetchBranch(
  git: Git,
  destination: Destination,
  known: string | undefined,
): { tip?: string; isEmpty: boolean } {
  const { source, branch, ref, isPrivate } = destination;
  const heads = listHeads(git, source);
  const tip = heads.get(`refs/heads/${branch}`);
  const [have, followed] = [known, ref].map((name) => name && findCommit(git, name));
  if (tip && tip !== have && tip !== followed) {
    // With no ref to go by, git would fetch the whole history again.
    const options = have ? [`--negotiation-tip=${have}`] : [];
    git.run([...FETCH, ...options, '--', source, `refs/heads/${branch}`]);
    // It was purged between the two calls.
    if (!findCommit(git, tip)) return fetchBranch(git, destination, known);
  }
  if (tip) deepen(git, destination, tip, known);
  if (followed !== (isPrivate ? undefined : tip)) updateTrackingRef(git, destination, tip);
  return { tip, isEmpty: heads.size === 0 };
}

/** Moves the ref that follows the branch. A private place keeps none, since `git push --mirror` sends every ref. */
export function updateTrackingRef(
  git: Git,
  { ref, isPrivate }: Pick<ChosenRemote, 'ref' | 'isPrivate'>,
  tip: string | undefined,
): void {
  if (ref) git.run(tip && !isPrivate ? ['update-ref', ref, tip] : ['update-ref', '-d', ref]);
}

/** Keeps the user's own `git fetch` from making a ref to a private place, through any remote that leads there. */
export function stopFetching(git: Git, { urls, branch }: Destination): void {
  const exclusion = `^refs/heads/${branch}`;
  for (const [, name = '', url = ''] of git.run(['remote', '-v']).matchAll(/^(.+)\t(.+) \(fetch\)/gm)) {
    if (!urls.map(nameRepository).includes(nameRepository(url))) continue;
    const key = `remote.${name}.fetch`;
    const refspecs = git.ask(['config', '--get-all', key])?.split('\n');
    if (!refspecs || refspecs.includes(exclusion)) continue;
    git.run(['update-ref', '-d', `refs/remotes/${name}/${branch}`]);
    git.run(['config', '--add', key, exclusion]);
  }
}

/** Always under a lease: without one, a push would bring back the history of a branch that has just been deleted. */
function pushTo(git: Git, where: string, branch: string, commit: string, expected: string | undefined): void {
  const target = `refs/heads/${branch}`;
  // A first push has no earlier versions, so looking for deltas would be wasted.
  const config = expected ? [] : ['-c', 'pack.window=0'];
  // Git takes no refspec for a remote that was added with --mirror=push.
  if (git.readConfig(`remote.${where}.mirror`) !== undefined) {
    config.push('-c', `remote.${where}.mirror=false`);
  }
  const options = [
    '-q',
    '--no-follow-tags',
    '--recurse-submodules=no',
    `--force-with-lease=${target}:${expected ?? ''}`,
  ];
  git.run([...config, 'push', ...options, '--', where, `${commit}:${target}`]);
}

export function pushBranch(
  git: Git,
  destination: Destination,
  commit: string,
  tip: string | undefined,
): void {
  const { name, urls, branch } = destination;
  pushTo(git, urls.length > 1 ? urls[0]! : name, branch, commit, tip);
  updateTrackingRef(git, destination, commit);
}

/** Brings a remote's further push URLs to the commit that its first one has, whichever syncs and purges they missed. */
export function updateMirrors(
  git: Git,
  destination: Destination,
  tip: string,
  purgedTips: string[],
): Problem[] {
  const { urls, branch } = destination;
  const problems: Problem[] = [];
  for (const url of urls.slice(1)) {
    attempt(withoutCredentials(url), problems, () => {
      const theirs = listHeads(git, url).get(`refs/heads/${branch}`);
      deepen(git, destination, tip, theirs);
      if (![tip, ...purgedTips].some((known) => followsFrom(git, known, theirs))) {
        throw new CamError(
          'git',
          `Its ${branch} has commits that the first push URL lacks, so it was left behind.`,
          'Have whoever made them sync to the first URL, unless they are from before a purge. Then delete that branch there, and sync again.',
        );
      }
      if (theirs !== tip) pushTo(git, url, branch, tip, theirs);
    });
  }
  return problems;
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
    !git.readBlobs([`refs/heads/${branch}:${REGISTRY}`])[0]
  ) {
    throw new CamError(
      'unsafe',
      `${branch} is a branch of your own.`,
      'Choose another with: cam sync --branch NAME',
    );
  }
}
