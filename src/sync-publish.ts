import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Archive } from './archive.js';
import {
  ATTRIBUTE_LINES,
  ATTRIBUTES,
  INDEX,
  MANIFEST,
  PRETTIER_CONFIG,
  PRETTIER_SETTINGS,
  TOP_FILES,
} from './archive-folder.js';
import { groupByChat, type Blobs } from './archive-gate.js';
import { hashFiles } from './branch-state.js';
import type { BranchTree } from './branch-tree.js';
import { attempt } from './errors.js';
import { readBytes, removeFile } from './files.js';
import type { Git } from './git.js';
import type { Project } from './project.js';

const FEWEST_LOOSE_BYTES = 500_000;
/** Vercel would build each push of the branch, and fail. */
const VERCEL = `${JSON.stringify({ git: { deploymentEnabled: false } })}\n`;
/** A folder outside the project may have its owner's lines in these files, which are not for the branch. */
const SETTINGS = { [ATTRIBUTES]: `${ATTRIBUTE_LINES.join('\n')}\n`, [PRETTIER_CONFIG]: PRETTIER_SETTINGS };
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

const BYTES_AT_ONCE = 64_000_000;

/** Many files go straight into a pack, which a push sends as it is. Compressing them well would double a first sync's time. */
function storeBlobs(git: Git, paths: string[]): void {
  let batch: Buffer[] = [];
  let bytes = 0;
  for (const [index, path] of paths.entries()) {
    const data = readBytes(path)!;
    batch.push(Buffer.from(`blob\ndata ${data.length}\n`), data);
    bytes += data.length;
    if (bytes < BYTES_AT_ONCE && index < paths.length - 1) continue;
    git.run(['-c', 'core.compression=1', 'fast-import', '--quiet', '--depth=0'], {
      input: Buffer.concat(batch),
    });
    [batch, bytes] = [[], 0];
  }
}

/** Git keeps each version of a growing chat whole until it is packed, and by itself waits for thousands of them. */
export function packIfNeeded(git: Git, archiveBytes: number): void {
  const looseBytes = 1024 * Number(/^size: (\d+)/m.exec(git.run(['count-objects', '-v']))?.[1]);
  if (!(looseBytes > Math.max(archiveBytes / 2, FEWEST_LOOSE_BYTES))) return;
  // This merges only small packs, and drops no object.
  if (attempt('', [], () => git.run(['repack', '-qdln', '--geometric=2'])) !== undefined) return;
  // An older git refuses that in a partial clone, but can still give the loose objects a pack of their own.
  git.run(['maintenance', 'run', '--quiet', '--task=loose-objects']);
  git.run(['prune-packed', '-q']);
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
  const names = TOP_FILES.filter((name) => !(name in SETTINGS));
  for (const { id, markdown } of archive.chats) {
    names.push(markdown, ...(readable.has(id) ? Object.values(archive.fileNames(id)) : []));
    // A chat that is damaged in this clone keeps the files that the branch has.
    if (!readable.has(id)) Object.assign(blobs, published.get(id));
  }
  const store = (input: string): string => git.run(['hash-object', '-w', '--stdin'], { input }).trim();
  const vercel = store(VERCEL);
  const own = hashFiles(project, archive.folder, names, vercel);
  storeBlobs(
    git,
    Object.keys(own).flatMap((name) => (own[name] === tree?.blobs[name] ? [] : archive.folder.resolve(name))),
  );

  for (const [name, text] of Object.entries(SETTINGS)) own[name] = store(text);
  // Hosts show a README as the branch's front page.
  return { 'vercel.json': vercel, ...blobs, ...own, 'README.md': own[INDEX]! };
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
  return git.run(['commit-tree', ...options, '-m', `[skip ci] ${subject}`, tree]).trim();
}
