import { relative } from 'node:path';
import type { Credit } from './blame-attribute.js';
import { attributeFiles, findMoves, listCredits, type CommitFile } from './blame-commit.js';
import { toLiveFile, type History } from './blame-history.js';
import type { LedgerEdit } from './blame-ledger.js';
import type { Text } from './blame-text.js';
import { blameLines, type Origin } from './git-history.js';
import { digest } from './hash.js';

export interface BlamedLine {
  /** The commit that added its text, seen through any that only reformatted or moved it. */
  commit?: Origin['commit'];
  credit?: Credit;
  /** The edits that wrote what stood in its place before. */
  listEarlier?: () => LedgerEdit[];
}

/** Each commit that merely reformatted lines costs one more run of `git blame`. */
const MOST_STEPS_BACK = 40;

/** A line with no text of its own, such as a blank or `);`, goes with the chat's lines around it. */
function fillGaps(blamed: BlamedLine[], { lines }: Text): void {
  for (let start = 0; start < lines.length; start++) {
    let end = start;
    while (end < lines.length && lines[end] === '') end++;
    const [above, below] = [blamed[start - 1], blamed[end]];
    const isWithin =
      above?.credit && (end === lines.length || below?.credit?.edit.chat === above.credit.edit.chat);
    for (let line = start; isWithin && line < end; line++) {
      if (blamed[line]?.commit?.hash === above.commit?.hash) blamed[line] = above;
    }
    start = end;
  }
}

/** `git blame` of a commit, or of the work tree with its stamp. Only a shallow clone's answer can change. */
function readOrigins(history: History, path: string, version: string | undefined, stamp = ''): Origin[] {
  const { head, isShallow } = history.readTip();
  const run = (): Origin[] => blameLines(history.git, path, version);
  if (isShallow) return run();
  const isFixed = version !== undefined && /^[\da-f]{40,}\^?$/.test(version);
  if (version !== undefined && !isFixed && version !== 'HEAD') return run();
  return history.cache.open(digest(version, path)).memo('origins', isFixed ? '' : `${head} ${stamp}`, run);
}

/**
 * Traces each line of a file, in the work tree or in the commit `version`, to the commit that added it, and from
 * there to a chat. With `only`, lines outside that range (from 0, without its end) may be left untraced.
 */
export function blameFile(
  history: History,
  file: string,
  text: string,
  isInGit: boolean,
  version?: string,
  only?: [from: number, end: number],
): BlamedLine[] {
  const { git, ledger, top } = history;
  const path = relative(top, file).replaceAll('\\', '/');
  const latest = toLiveFile(() => text);
  const { lines: squashed } = latest.text();
  const blamed = squashed.map((): BlamedLine => ({}));
  const isTracked = (): boolean =>
    isInGit &&
    history.readTip().head !== '' &&
    git.list(['ls-files', '-z', '--', `:(literal)${path}`]).length > 0;
  const whole: Origin = { path, lines: squashed.map((_, line) => [line, line]) };
  // A blank line goes with its neighbours, so the range takes those in.
  let [from, end] = only ?? [0, Infinity];
  while (from > 0 && !squashed[from]) from--;
  while (end < squashed.length && !squashed[end - 1]) end++;

  // Each job asks about some lines of one version, and knows which lines of the work tree they became.
  const jobs = [
    {
      path,
      origins: version || isTracked() ? readOrigins(history, path, version, latest.stamp()) : [whole],
      becomes: new Map([...squashed.keys()].slice(from, end).map((line) => [line, [line]])),
    },
  ];
  const movers = new Map<number, BlamedLine>();
  for (const { path, origins, becomes } of jobs) {
    const asked = origins.filter(({ lines }) => lines.some(([, here]) => becomes.has(here)));
    const files = asked.map(({ commit, previous, path: then }): CommitFile => ({
      commit,
      names: [then, previous?.[1] ?? then, path],
      before: previous?.join(':'),
      after: commit && `${commit.hash}:${then}`,
      latest,
    }));
    for (const [index, attribution] of attributeFiles(history, files).entries()) {
      const { commit, previous, lines: pairs } = asked[index]!;
      const credits = listCredits(history, attribution);
      const traced = new Map(
        attribution.traced.flatMap((span) =>
          Array.from({ length: span[1] }, (_, n) => [span[0] + n, span] as const),
        ),
      );
      const older = new Map<number, number[]>();
      for (const [there, here] of pairs) {
        const [lines, span] = [becomes.get(here), traced.get(there)];
        if (!lines) continue;
        const listEarlier = (): LedgerEdit[] =>
          attribution.replaced
            .find(([first, count]) => there >= first && there < first + count)?.[2]
            .map((id) => ledger.findEdit(id)!) ?? [];
        for (const line of lines) blamed[line] = { commit, credit: credits.get(there), listEarlier };
        if (!span) continue;
        const was = span[2] + there - span[0];
        older.set(was, [...(older.get(was) ?? []), ...lines]);
      }
      if (previous && older.size > 0 && jobs.length <= MOST_STEPS_BACK) {
        jobs.push({ path, origins: readOrigins(history, previous[1], previous[0]), becomes: older });
      }
      for (const move of isInGit ? findMoves(history, files[index]!, credits) : []) {
        const [moved, sources] = [new Map<number, number[]>(), new Map(move.lines)];
        for (const [there, here] of pairs) {
          const [lines, was] = [becomes.get(here), sources.get(there)];
          if (!lines || was === undefined) continue;
          moved.set(was, lines);
          for (const line of lines) if (!movers.has(line)) movers.set(line, blamed[line]!);
        }
        if (moved.size > 0 && jobs.length <= MOST_STEPS_BACK) {
          jobs.push({
            path: move.path,
            origins: readOrigins(history, move.path, move.parent),
            becomes: moved,
          });
        }
      }
    }
  }
  // Moving a person's lines does not make them a chat's. Between chats they go with the commit, as in `git blame`.
  for (const [line, mover] of movers) {
    const { credit } = blamed[line]!;
    if (credit) blamed[line] = { ...mover, listEarlier: () => [credit.edit] };
  }
  fillGaps(blamed, latest.text());
  history.cache.save();
  return blamed;
}
