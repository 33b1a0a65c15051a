import { CamError } from './errors.js';

const MB = 1_000_000;

export const LIMITS = {
  /** Git hosts refuse files of 100 MB. */
  chatFile: 90 * MB,
  /** A chat's database rows shrink on the way into the archive, so they may start larger. */
  chatRows: 400 * MB,
  line: 32 * MB,
  linesInChat: 500_000,
  /** A file that `blame` reads. */
  sourceFile: 2 * MB,
  config: 1 * MB,
  index: 32 * MB,
  nesting: 200,
} as const;

export function checkSize(what: string, bytes: number, limit: number): void {
  if (bytes <= limit) return;
  throw new CamError(
    'too-large',
    `${what} is ${Math.ceil(bytes / MB)} MB, over the limit of ${limit / MB} MB.`,
  );
}

/** A chat's lines, if they are within the limits. */
export function checkLines(lines: string[]): string[] {
  if (lines.length > LIMITS.linesInChat) {
    throw new CamError('too-large', `It has more lines than the limit of ${LIMITS.linesInChat}.`);
  }
  const longest = lines.findIndex(({ length }) => length > LIMITS.line);
  if (longest >= 0) checkSize(`Line ${longest + 1}`, lines[longest]!.length, LIMITS.line);
  return lines;
}
