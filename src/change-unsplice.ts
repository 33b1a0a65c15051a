import type { Draft } from './archive-draft.js';
import { MANIFEST } from './archive-layout.js';
import { realPath } from './files.js';
import { Git } from './git.js';
import { findTopLevel } from './git-layout.js';
import { LIMITS } from './limits.js';
import type { Session } from './session.js';

// One branch forgets a chat and adds a similar one, such as its fork, while another continues it. Git takes
// that for a rename, and merges the forgotten chat's new turns into the other chat without a conflict.

const COMMITS_SEARCHED = 50;

/** What commits have held in some of the archive's files, the newest first. `git` runs in the archive. */
function readHistory(git: Git, names: string[]): string[][] {
  // A rebase leaves a commit as it was made only in the reflog, and what is being merged may be on no branch.
  const starts = ['--all', '--reflog', '--ignore-missing', 'MERGE_HEAD', 'FETCH_HEAD'];
  const options = [...starts, '--full-history', `--max-count=${COMMITS_SEARCHED}`];
  const commits = git.run(['rev-list', ...options, '--', ...names.map((name) => `:(literal)${name}`)]);
  return commits
    .split('\n')
    .filter(Boolean)
    .map((commit) =>
      git.readBlobs(names.map((name) => `${commit}:./${name}`)).map((blob) => String(blob ?? '')),
    );
}

const listLines = (texts: string[]): string[] => texts.flatMap((text) => text.split('\n'));

/**
 * Puts back each chat that git has spliced so. The merged manifest tells: it still lists the forgotten chat,
 * and gives the other the size that it had.
 */
export function undoSplices({ env, project }: Session, draft: Draft): void {
  const { manifest, registry, transaction } = draft;
  const forgotten = [...manifest.keys()].filter((id) => registry.isForgotten(id));
  if (forgotten.length === 0 || project.home === 'branch' || !findTopLevel(realPath(transaction.dir))) return;
  // A merged manifest may list a chat twice, and either line may be the right one.
  const text = transaction.read(MANIFEST, LIMITS.index)!;
  const listedSizes = new Set(text.match(/(?<="bytes": ?)\d+/g)?.map(Number));
  const suspects = draft.chats.filter(({ id }) => manifest.has(id) && !listedSizes.has(draft.measure(id)));
  if (suspects.length === 0) return;

  const git = new Git(env, transaction.dir);
  const listNames = (id: string): string[] => Object.values(draft.fileNames(id));
  const foreign = forgotten.flatMap((id) => readHistory(git, listNames(id)).flat());
  for (const { id, code } of suspects) {
    const names = listNames(id);
    const before = readHistory(git, names).find(
      (texts) => Buffer.byteLength(texts.join('')) === manifest.get(id)!.bytes,
    );
    const explained = new Set(listLines([...foreign, ...(before ?? [])]));
    const now = names.map((name) => transaction.read(name) ?? '');
    if (!before || !listLines(now).every((line) => explained.has(line))) continue;
    for (const [index, name] of names.entries()) {
      if (now[index] !== before[index]) transaction.put(name, before[index]!);
    }
    draft.hasLostText = true;
    draft.notes.push(`Git had merged a forgotten chat's turns into ${code}, which is now as it was.`);
  }
}
