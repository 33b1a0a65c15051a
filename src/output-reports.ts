import { findTopLevel } from './git-repository.js';
import { shellWord, table, type Output } from './output.js';
import type { RegisteredChat } from './registry.js';
import { shownPath, type Session } from './session.js';

const ROWS_SHOWN = 10;

/** Rows of state, code and title. A summary is cut after a few; `--json` has them all. */
export function chatRows(
  out: Output,
  rows: [state: string, code: string, title: string][],
  limit = ROWS_SHOWN,
): string[] {
  const { style } = out;
  const dress = (cell: string, column: number): string => {
    if (column > 0) return column === 1 ? style.bold(cell) : cell;
    return /diverged|forked|behind|kept/.test(cell) ? style.yellow(cell) : style.green(cell);
  };
  const lines = table(rows.slice(0, limit), {
    columns: out.columns && out.columns - 2,
    flexible: 2,
    dress,
  }).map((line) => `  ${line}`);
  return rows.length > limit ? [...lines, `  … and ${rows.length - limit} more`] : lines;
}

export function describeForks(forks: RegisteredChat[]): string[] {
  return forks.flatMap(({ code, forkOfCode }) =>
    forkOfCode ? `${forkOfCode} went two ways, so both are kept: ${code} is its fork.` : [],
  );
}

/** Counts such as `3 new, 1 updated`, with what did not change last. */
export function tally(states: string[]): string {
  const isIdle = (state: string): number => Number(state === 'unchanged' || state === 'up to date');
  return [...new Set(states)]
    .sort((a, b) => isIdle(a) - isIdle(b))
    .map((state) => `${states.filter((other) => other === state).length} ${state}`)
    .join(', ');
}

/** A git command line that works from the current folder, even for an archive in a repository of its own. */
export function gitOnArchive(session: Session): { git: string; path: (name?: string) => string } {
  const { env, project } = session;
  const word = (text: string): string => shellWord(text, env.platform);
  const isHere =
    findTopLevel(project.archiveDir) === findTopLevel(project.root) &&
    shownPath(session, project.root) !== project.root;
  const base = isHere ? shownPath(session, project.archiveDir) : '.';
  return {
    git: isHere ? 'git' : `git -C ${word(project.archiveDir)}`,
    path: (name) => word(name ? `${base}/${name}` : base),
  };
}

export function commitAdvice(session: Session, message: string): string {
  if (session.project.home === 'branch') return `Next: ${session.out.style.cyan('cam sync')}`;
  const { git, path } = gitOnArchive(session);
  const { cyan } = session.out.style;
  // A line each, since no way of joining commands works in sh, cmd.exe and Windows PowerShell alike.
  return `Next: ${cyan(`${git} add ${path()}`)}\n      ${cyan(`${git} commit -m "${message}"`)}`;
}
