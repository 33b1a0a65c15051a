import { isDeepStrictEqual } from 'node:util';
import type { Draft } from './archive-draft.js';
import { MANIFEST } from './archive-folder.js';
import { realPath } from './files.js';
import { Git } from './git.js';
import { findTopLevel } from './git-repository.js';
import { LIMITS } from './limits.js';
import type { Session } from './session.js';

// One branch forgets a chat and adds a similar one, such as its fork, while another continues it. Git takes
// that for a rename, and merges the forgotten chat's new turns into the other chat without a conflict.

const COMMITS_SEARCHED = 50;

/** A chat's files in one commit, and the manifest beside them. */
interface CommittedChat {
  texts: string[];
  manifest: string;
}

/** What commits have held in a chat's files, the newest first. `git` runs in the archive. */
function readHistory(git: Git, names: string[]): CommittedChat[] {
  // A rebase leaves a commit as it was made only in the reflog, and what is being merged may be on no branch.
  const starts = ['--all', '--reflog', '--ignore-missing', 'MERGE_HEAD', 'FETCH_HEAD'];
  const options = [...starts, '--full-history', `--max-count=${COMMITS_SEARCHED}`];
  const commits = git.run(['rev-list', ...options, '--', ...names.map((name) => `:(literal)${name}`)]);
  return commits
    .split('\n')
    .filter(Boolean)
    .map((commit) => {
      const blobs = git.readBlobs([MANIFEST, ...names].map((name) => `${commit}:./${name}`));
      const [manifest = '', ...texts] = blobs.map((blob) => String(blob ?? ''));
      return { texts, manifest };
    });
}

const splitAllLines = (texts: string[]): string[] => texts.flatMap((text) => text.split('\n'));

const countBytes = (texts: string[]): number => Buffer.byteLength(texts.join(''));

/** Whether a manifest gives a chat a size. A merged one may list it twice, and either line may be the right one. */
function readSizes(manifest: string): (id: string, bytes: number) => boolean {
  const listed = new Set<string>();
  for (const entry of manifest.split(/^[ \t]+"chat:/m)) {
    const [id] = entry.split('"', 1);
    for (const bytes of entry.match(/(?<="bytes": ?)\d+/g) ?? []) listed.add(`${id} ${bytes}`);
  }
  return (id, bytes) => listed.has(`${id} ${bytes}`);
}

/** Whether CAM itself wrote these texts, so that only the manifest is out of date. */
function wasExported(id: string, texts: string[], history: CommittedChat[]): boolean {
  return history.some(
    (old) => isDeepStrictEqual(old.texts, texts) && readSizes(old.manifest)(id, countBytes(texts)),
  );
}

/** Whether a chat has gained lines, and all of them are foreign. */
function hasGainedOnly(foreign: Set<string>, before: string[], now: string[]): boolean {
  const own = new Set(splitAllLines(before));
  const gained = splitAllLines(now).filter((line) => !own.has(line));
  return gained.length > 0 && gained.every((line) => foreign.has(line));
}

/**
 * Puts back each chat that git has spliced so. The merged manifest tells: it still lists the forgotten chat,
 * and gives the other the size that it had.
 */
export function undoSplices({ env, project }: Session, draft: Draft): void {
  const { manifest, registry, transaction } = draft;
  const forgotten = [...manifest.keys()].filter((id) => registry.isForgotten(id));
  if (forgotten.length === 0 || project.home === 'branch' || !findTopLevel(realPath(transaction.dir))) return;
  const isListed = readSizes(transaction.read(MANIFEST, LIMITS.index)!);
  const suspects = draft.chats.filter(({ id }) => manifest.has(id) && !isListed(id, draft.measure(id)));
  if (suspects.length === 0) return;

  const git = new Git(env, transaction.dir);
  const listNames = (id: string): string[] => Object.values(draft.fileNames(id));
  const foreign = new Set(
    forgotten.flatMap((id) => readHistory(git, listNames(id))).flatMap(({ texts }) => splitAllLines(texts)),
  );
  for (const { id, code } of suspects) {
    const names = listNames(id);
    const history = readHistory(git, names);
    const before = history.find(({ texts }) => countBytes(texts) === manifest.get(id)!.bytes)?.texts;
    const now = names.map((name) => transaction.read(name) ?? '');
    if (!before || !hasGainedOnly(foreign, before, now) || wasExported(id, now, history)) continue;
    for (const [index, name] of names.entries()) {
      if (now[index] !== before[index]) transaction.put(name, before[index]!);
    }
    draft.lostText.add(id);
    draft.notes.push(`Git had merged a forgotten chat's turns into ${code}, which is now as it was.`);
  }
}
