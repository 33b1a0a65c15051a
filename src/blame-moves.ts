import { SHORTEST_MOVE, type Attribution, type FileChange } from './blame-attribute.js';
import type { History } from './blame-history.js';
import { claimLines, findLine, findRuns, isTelling } from './blame-text.js';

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
