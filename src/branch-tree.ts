import { REGISTRY } from './archive-folder.js';
import type { Blobs } from './archive-gate.js';
import { isOwnRegistry, parseRegistry } from './archive-registry.js';
import { CamError } from './errors.js';
import type { Git } from './git.js';
import { checkSize, LIMITS } from './limits.js';
import type { AnyRecord } from './registry.js';

/** One commit of the chats branch. */
export interface BranchTree {
  tip: string;
  blobs: Blobs;
  modes: Map<string, string>;
  records: AnyRecord[];
}

const UNSAFE_NAME = /(?:^|\/)(?:\.{0,2}|\.git)(?:\/|$)|[\\\n]/i;

/** A clone made with `--filter=blob:none` would fetch each file by itself. To pack them, git asks for all at once. */
function fetchMissingBlobs(git: Git, tip: string): void {
  const missing = git
    .run(['rev-list', '--objects', '--no-walk', '--missing=print', tip])
    .match(/(?<=^\?)\w+/gm);
  if (missing) {
    git.run(['pack-objects', '-q', '--stdout', '--window=0'], { input: `${missing.join('\n')}\n` });
  }
}

/** Anyone who can push can write the branch, so it is checked here, before anything is taken from it. */
export function readBranchTree(git: Git, tip: string, name: string): BranchTree {
  fetchMissingBlobs(git, tip);
  const files = git.list(['ls-tree', '-rlz', '--full-tree', tip]).map((item) => {
    const [, mode = '', blob = '', size, path = ''] = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s.exec(item) ?? [];
    return { mode, blob, path, size: Number(size) };
  });
  const registry = files.find(({ path }) => path === REGISTRY);
  checkSize(`${REGISTRY} on ${name}`, registry?.size || 0, LIMITS.index);
  const text = registry ? String(git.readBlobs([registry.blob])[0]) : '';
  if (!isOwnRegistry(text)) {
    throw new CamError(
      'unsafe',
      `The branch ${name} is not an archive of CAM's, so it was left alone.`,
      'Choose another with: cam sync --branch NAME',
    );
  }
  const records = parseRegistry(text, `${REGISTRY} on ${name}`);
  for (const { mode, path, size } of files) {
    if (!mode.startsWith('100') || UNSAFE_NAME.test(path)) {
      const what = mode.startsWith('100')
        ? 'a path that leads out of the archive'
        : 'a symbolic link or a submodule';
      throw new CamError(
        'unsafe',
        `${path} on ${name} is ${what}, so nothing was taken from that branch.`,
        'Remove it there.',
      );
    }
    checkSize(`${path} on ${name}`, size, LIMITS.chatFile);
  }
  const blobs = Object.fromEntries(files.map(({ path, blob }) => [path, blob]));
  return { tip, records, blobs, modes: new Map(files.map(({ path, mode }) => [path, mode])) };
}

export function findCommit(git: Git, name: string): string | undefined {
  return git.ask(['rev-parse', '-q', '--verify', `${name}^{commit}`])?.trim();
}

/** False after a purge, and for another branch altogether. */
export function followsFrom(git: Git, tip: string | undefined, base: string | undefined): boolean {
  if (base === undefined || tip === base) return true;
  return (
    tip !== undefined &&
    git.findObjects([base, tip]).every(Boolean) &&
    git.ask(['merge-base', '--is-ancestor', base, tip]) !== undefined
  );
}

/** Whether a shallow fetch has left out so much that git cannot tell if `tip` follows from `base`. */
export function isTooShallow(git: Git, tip: string, base: string | undefined): boolean {
  if (followsFrom(git, tip, base)) return false;
  // Git takes the oldest commit that it has for a root, but that still names its parent.
  const roots = git.run(['rev-list', '--max-parents=0', tip]).trim().split('\n');
  return roots.some((root) => /^tree \w+\nparent /.test(git.run(['cat-file', 'commit', root])));
}
