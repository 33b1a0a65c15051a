import { relative } from 'node:path';
import {
  attribute,
  SHORTEST_MOVE,
  type Attribution,
  type Credit,
  type FileChange,
} from './blame-attribute.js';
import { EMPTY, squashFile, type History } from './blame-history.js';
import type { LedgerEdit } from './blame-ledger.js';
import { claimLines, findLine, findRuns, isTelling, type Text } from './blame-text.js';
import { blameLines, type Origin } from './git-history.js';

/** Lines that came from another file: git's name for it, and for each line the one that it was in `parent`. */
export interface Move {
  path: string;
  parent: string;
  lines: Map<number, number>;
}

/** The lines that a chat took out of another file in the same commit, or with no `hash` in the work tree. */
export function findMoves(
  history: History,
  hash: string | undefined,
  { paths, after }: FileChange,
  { credits }: Attribution,
): Move[] {
  const texts = new Set([...credits.keys()].map((line) => after.lines[line]!).filter(isTelling));
  const sources = [...new Set([...credits.values()].map(({ edit }) => edit.chat))]
    .flatMap((chat) => history.ledger.listRemovers(chat.id))
    .filter(
      ({ path, removed }) =>
        !paths.includes(path) && removed.split('\n').filter((line) => texts.has(line)).length > 1,
    );
  const parent = hash ? `${hash}^` : 'HEAD';
  return [...new Set(sources.map(({ path }) => path))].flatMap((source) => {
    const path = history.toGitPath(source);
    const old = path && history.read(`${parent}:${path}`);
    if (!old) return [];
    const isGone = (line: string): boolean =>
      isTelling(line) && !(hash ? history.holds(hash, source, line) : history.holdsNow(source, line));
    const runs = findRuns(after, old)
      .filter(
        ({ first, end, length }) =>
          length >= SHORTEST_MOVE && after.lines.slice(first, end).filter(isGone).length > 1,
      )
      .sort((a, b) => b.length - a.length);
    const moved = [...claimLines(after, old, runs).values()].filter(({ line }) => credits.has(line));
    return { path, parent, lines: new Map(moved.map(({ line, at }) => [line, findLine(old, at)])) };
  });
}

export interface BlamedLine {
  /** The commit that added its text, seen through any that only reformatted or moved it. */
  commit?: Origin['commit'];
  credit?: Credit;
  /** The edits that wrote what stood in its place before. */
  listEarlier?: () => LedgerEdit[];
}

/** Each commit that merely reformatted lines costs one more run of `git blame`. */
const MOST_STEPS_BACK = 40;

/** The squashed lines that a commit took out between the kept lines on either side of one. */
function listReplaced({ traced }: Attribution, before: Text, after: Text, line: number): string[] {
  const findKept = (step: number, limit: number): number => {
    for (let at = line; at >= 0 && at < after.lines.length; at += step) {
      if (traced.has(at)) return traced.get(at)!;
    }
    return limit;
  };
  const kept = new Set(traced.values());
  const [from, to] = [findKept(-1, -1), findKept(1, before.lines.length)];
  return before.lines.filter(
    (text, index) => index > from && index < to && !kept.has(index) && isTelling(text),
  );
}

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

/** Traces each line of a file in the work tree to the commit that added it, and from there to a chat. */
export function blameFile(
  history: History,
  file: string,
  text: string,
  isInGit: boolean,
  version?: string,
): BlamedLine[] {
  const { git, ledger, top } = history;
  const path = relative(top, file).replaceAll('\\', '/');
  const latest = squashFile(text);
  const blamed = latest.lines.map((): BlamedLine => ({}));
  const isTracked =
    isInGit &&
    git.ask(['rev-parse', '-q', '--verify', 'HEAD']) !== undefined &&
    git.list(['ls-files', '-z', '--', `:(literal)${path}`]).length > 0;
  const whole: Origin = { path, lines: latest.lines.map((_, line) => [line, line]) };

  // Each job asks about some lines of one version, and knows which lines of the work tree they became.
  const jobs = [
    {
      path,
      origins: version || isTracked ? blameLines(git, path, version) : [whole],
      becomes: new Map(latest.lines.map((_, line) => [line, [line]])),
    },
  ];
  const movers = new Map<number, BlamedLine>();
  for (const { path, origins, becomes } of jobs) {
    const asked = origins.filter(({ lines }) => lines.some(([, here]) => becomes.has(here)));
    const name = ({ commit, path }: Origin): string | undefined => commit && `${commit.hash}:${path}`;
    history.load(asked.flatMap((origin) => [name(origin), origin.previous?.join(':')]));
    for (const origin of asked) {
      const { commit, previous } = origin;
      const [before, after] = [
        history.read(previous?.join(':')) ?? EMPTY,
        commit ? (history.read(name(origin)) ?? EMPTY) : latest,
      ];
      const names = [...new Set([origin.path, previous?.[1] ?? path, path])];
      const paths = names.map((one) => history.toProjectPath(one));
      const change: FileChange = {
        paths,
        before,
        after,
        authored: commit?.authored ?? Infinity,
        time: commit?.time ?? Infinity,
        latest: () => latest,
        readVersions: (side) => (commit ? history.readVersions(commit.hash, names, side) : []),
        isElsewhere: (other, line) =>
          history.holdsNow(other, line) || (commit !== undefined && history.holds(commit.hash, other, line)),
        countLinesByChat: (id) => (commit ? history.countLinesByChat(commit.hash, id) : 0),
      };
      const attribution = attribute(ledger, change);

      const older = new Map<number, number[]>();
      for (const [there, here] of origin.lines) {
        const [lines = [], was] = [becomes.get(here), attribution.traced.get(there)];
        const listEarlier = (): LedgerEdit[] => {
          const own = new Set(paths.flatMap((one) => ledger.listEdits(one)));
          return listReplaced(attribution, before, after, there).flatMap((line) =>
            ledger.listWriters(line).filter((edit) => own.has(edit)),
          );
        };
        for (const line of lines) {
          blamed[line] = { commit, credit: attribution.credits.get(there), listEarlier };
        }
        if (was !== undefined && lines.length > 0) older.set(was, [...(older.get(was) ?? []), ...lines]);
      }
      if (
        previous &&
        jobs.length <= MOST_STEPS_BACK &&
        [...older.keys()].some((line) => isTelling(before.lines[line]!))
      ) {
        jobs.push({ path, origins: blameLines(git, previous[1], previous[0]), becomes: older });
      }
      for (const move of isInGit ? findMoves(history, commit?.hash, change, attribution) : []) {
        const moved = new Map<number, number[]>();
        for (const [there, here] of origin.lines) {
          const [lines, was] = [becomes.get(here), move.lines.get(there)];
          if (!lines || was === undefined) continue;
          moved.set(was, lines);
          for (const line of lines) if (!movers.has(line)) movers.set(line, blamed[line]!);
        }
        if (moved.size > 0 && jobs.length <= MOST_STEPS_BACK) {
          jobs.push({ path: move.path, origins: blameLines(git, move.path, move.parent), becomes: moved });
        }
      }
    }
  }
  // Moving a person's lines does not make them a chat's. Between chats they go with the commit, as in `git blame`.
  for (const [line, mover] of movers) {
    const { credit } = blamed[line]!;
    if (credit) blamed[line] = { ...mover, listEarlier: () => [credit.edit] };
  }
  fillGaps(blamed, latest);
  return blamed;
}
