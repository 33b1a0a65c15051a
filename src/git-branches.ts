import type { Git } from './git.js';

const USUAL = ['refs/remotes/origin', 'refs/heads'].flatMap((folder) =>
  ['main', 'master', 'trunk'].map((name) => `${folder}/${name}`),
);

/** The branch that a team merges into: the remote's, or else a local one of a usual name. */
export function findDefaultBranch(git: Git): string | undefined {
  const listed = git.run(['for-each-ref', '--format=%(refname) %(symref)', 'refs/remotes/*/HEAD', ...USUAL]);
  const refs = new Map(listed.split('\n').map((line) => line.split(' ') as [string, string]));
  const heads = [...refs.keys()].filter((ref) => ref.endsWith('/HEAD'));
  const ref = ['refs/remotes/origin/HEAD', ...USUAL, ...heads].find((one) => refs.has(one));
  return ref && (refs.get(ref) || ref);
}

export function shortenBranch(ref: string): string {
  return ref.replace(/^refs\/(?:heads|remotes\/[^/]+)\//, '');
}

/** Options that make git walk every local and remote branch, but those of these names. */
export function selectBranches(except: string[]): string[] {
  return [
    ...except.map((name) => `--exclude=${name}`),
    '--branches',
    ...except.map((name) => `--exclude=*/${name}`),
    '--exclude=*/HEAD',
    '--remotes',
  ];
}

/** Names a commit's branch, among those that `selectBranches` gave. A commit of none of them gets no name. */
export function nameBranches(git: Git, branches: string[], hashes: string[]): Map<string, string> {
  const base = findDefaultBranch(git);
  const outside = base ? [`^${base}`] : [];
  const current = git.ask(['symbolic-ref', '-q', '--short', 'HEAD'])?.trim();
  const unmerged = new Set(
    git.run(['rev-list', '--stdin'], { input: [...hashes, ...outside].join('\n') }).split('\n'),
  );
  const names = new Map(
    hashes.flatMap((hash) => (base && !unmerged.has(hash) ? [[hash, shortenBranch(base)] as const] : [])),
  );
  const wanted = new Set(hashes);
  // The checked-out branch wins over others that have the commit too.
  for (const tips of [current ? [`refs/heads/${current}`] : [], branches]) {
    if (names.size === hashes.length || tips.length === 0) continue;
    for (const line of git
      .run(['log', '--ignore-missing', '--no-show-signature', '--format=%H %S', ...tips, ...outside, '--'])
      .split('\n')) {
      const [hash = '', ref = ''] = line.split(' ');
      if (wanted.has(hash) && !names.has(hash)) names.set(hash, shortenBranch(ref));
    }
  }
  return names;
}
