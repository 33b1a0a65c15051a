import { posix } from 'node:path';
import { squash } from './blame-text.js';
import { withSlashes } from './path-rules.js';

// What kind of file a path names, and what kind of text a line holds.

const CODE =
  /\.(?:[cm]?[jt]sx?|vue|svelte|astro|py|pyi|ipynb|rb|go|rs|java|kts?|scala|swift|mm?|c|h|cc|[ch]pp|cs|fs|php|dart|exs?|erl|hs|lua|pl|r|jl|zig|clj|sol|sh|ps1|sql|tf)$/i;

/** As opposed to docs, styles, data and settings. */
export function isCode(path: string): boolean {
  return CODE.test(path);
}

export function isComment(line: string): boolean {
  return /^\s*(?:\/\/|\/\*|\*(?:\s|\/|$)|#(?![[!]|include|define|if)|--\s|<!--|\{\/\*|"""|'{3})/.test(line);
}

/** A line squashed, without its comment. */
export function stripComment(line: string): string {
  return isComment(line) ? '' : squash(line.replace(/\s(?:\/\/|#)\s.*/, ''));
}

/** The numbers of the lines that are comments, with the insides of block comments and docstrings. */
export function findComments(source: string[]): Set<number> {
  const numbers = new Set<number>();
  let closer: string | undefined;
  for (const [index, line] of source.entries()) {
    if (closer || isComment(line)) numbers.add(index + 1);
    const opening = closer ? undefined : /^\s*(?:\{?\/\*|"""|'{3}|<!--)/.exec(line)?.[0];
    const mark = opening?.trim() ?? '';
    // Quotes open a docstring only at the top or under a heading such as `def f():`. Elsewhere they end a string.
    const isDocstring = index === 0 || source[index - 1]!.trimEnd().endsWith(':');
    closer ??= mark.endsWith('/*') ? '*/' : mark === '<!--' ? '-->' : mark && isDocstring ? mark : undefined;
    if (closer && line.includes(closer, opening?.length)) closer = undefined;
  }
  return numbers;
}

/** For a path as a chat names it, which is relative to the project unless it is outside. */
export function isOutsideProject(folder: string): boolean {
  return /^(?:\.\.(?:\/|$)|[/~$]|\w:)/.test(posix.normalize(withSlashes(folder)));
}
