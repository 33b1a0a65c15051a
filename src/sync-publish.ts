import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Archive } from './archive.js';
import { INDEX, MANIFEST, TOP_FILES } from './archive-folder.js';
import { groupByChat, type Blobs } from './archive-gate.js';
import type { Destination } from './branch-remote.js';
import { hashFiles } from './branch-state.js';
import type { BranchTree } from './branch-tree.js';
import { removeFile } from './files.js';
import type { Git } from './git.js';
import type { Project } from './project.js';

/** Vercel would build each push of the branch, and fail. */
const VERCEL = `${JSON.stringify({ git: { deploymentEnabled: false } })}\n`;
/** The private index must not be shaped by the settings of the user's own. */
const PLAIN_INDEX = ['core.splitIndex', 'core.sparseCheckout', 'core.fsmonitor', 'core.ignoreCase'].flatMap(
  (key) => ['-c', `${key}=false`],
);

/** The branch's files that CAM did not write, such as a LICENSE. They stay in the next commit. */
function listOthersFiles(git: Git, { registry }: Archive, { blobs }: BranchTree): Blobs {
  const manifest = blobs[MANIFEST] ? String(git.readBlobs([blobs[MANIFEST]])[0]) : '';
  const own = new Set(manifest.match(/(?<=")markdown\/[^"]+/g));
  for (const [id, files] of groupByChat(blobs)) {
    if (registry.get('chat', id) ?? registry.isForgotten(id)) for (const name in files) own.add(name);
  }
  return Object.fromEntries(Object.entries(blobs).filter(([name]) => !own.has(name)));
}

/** Stores the archive's files in git, and gives the blobs of the branch's next commit. */
export function storeFiles(
  git: Git,
  project: Project,
  archive: Archive,
  tree: BranchTree | undefined,
): Blobs {
  const readable = new Set(archive.list().map(({ id }) => id));
  const published = groupByChat(tree?.blobs);
  const blobs = tree ? listOthersFiles(git, archive, tree) : {};
  const names = [...TOP_FILES];
  for (const { id, markdown } of archive.chats) {
    names.push(markdown, ...(readable.has(id) ? Object.values(archive.fileNames(id)) : []));
    // A chat that is damaged in this clone keeps the files that the branch has.
    if (!readable.has(id)) Object.assign(blobs, published.get(id));
  }
  const known = tree ? hashFiles(project, archive, names, tree.tip) : {};
  const changed = names.filter(
    (name) => archive.folder.stat(name) && (!tree || known[name] !== tree.blobs[name]),
  );
  const input = changed.map((name) => `${archive.folder.resolve(name)}\n`).join('');
  // A push compresses them anew, so doing it well here would be wasted.
  const ids = git
    .run(['-c', 'core.looseCompression=1', 'hash-object', '-w', '--no-filters', '--stdin-paths'], { input })
    .split('\n');
  Object.assign(blobs, known, Object.fromEntries(changed.map((name, index) => [name, ids[index]])));
  blobs['vercel.json'] ??= git.run(['hash-object', '-w', '--stdin'], { input: VERCEL }).trim();
  // Hosts show a README as the branch's front page.
  return { ...blobs, 'README.md': blobs[INDEX]! };
}

export function isSigning(git: Git): boolean {
  return git.readConfig('commit.gpgSign', '--type=bool') === 'true';
}

/** Gives the id of a tree of these files. Those that the branch has keep their modes. */
export function writeTree(git: Git, project: Project, blobs: Blobs, old: BranchTree | undefined): string {
  const vars = { GIT_INDEX_FILE: join(project.cacheDir, `index-${randomUUID()}`) };
  mkdirSync(project.cacheDir, { recursive: true, mode: 0o700 });
  const input = Object.entries(blobs)
    .map(([name, blob]) => `${old?.modes.get(name) ?? '100644'} ${blob}\t${name}\0`)
    .join('');
  git.run([...PLAIN_INDEX, 'update-index', '-z', '--index-info'], { input, vars });
  const tree = git.run([...PLAIN_INDEX, 'write-tree'], { vars }).trim();
  removeFile(vars.GIT_INDEX_FILE);
  return tree;
}

export function makeCommit(git: Git, tree: string, parent: string | undefined, subject: string): string {
  const options = [...(parent ? ['-p', parent] : []), ...(isSigning(git) ? ['-S'] : [])];
  return git.run(['commit-tree', ...options, '-m', `${subject} [skip ci]`, tree]).trim();
}

/** Always under a lease: without one, a push would bring back the history of a branch that has just been deleted. */
export function push(
  git: Git,
  { name, branch, ref }: Destination,
  commit: string,
  tip: string | undefined,
): void {
  const target = `refs/heads/${branch}`;
  const options = [
    '-q',
    '--no-follow-tags',
    '--recurse-submodules=no',
    `--force-with-lease=${target}:${tip ?? ''}`,
  ];
  git.run(['push', ...options, '--', name, `${commit}:${target}`]);
  git.run(['update-ref', ref, commit]);
}
