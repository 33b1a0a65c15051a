/* eslint-disable no-control-regex -- finding control characters is this module's job */
import { distance as editDistance } from 'fastest-levenshtein';

/** Terminal escape sequences, control characters and direction overrides. */
export const UNPRINTABLE =
  /\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|(?:\x1b\[|\x9b)[0-?]{0,64}[ -/]{0,4}[@-~]|\x1b[()][0-~]|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const SUSPECT = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/;

export function hasUnprintable(text: string): boolean {
  return SUSPECT.test(text);
}

/** Text that is safe for a terminal and for Markdown. */
export function printable(text: string): string {
  return hasUnprintable(text) ? text.replace(UNPRINTABLE, '').replace(/\r\n?/g, '\n') : text;
}

/** Cuts between whole characters, and marks the cut. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text
    .slice(0, Math.max(0, length - 1))
    .replace(/[\ud800-\udbff]$/, '')
    .trimEnd()}…`;
}

export function oneLine(text: string, length = 200): string {
  const start = text.trimStart().slice(0, length * 8);
  return clip(start.replace(/\s{2,}|[^\S ]/g, ' ').trim(), length);
}

/** The start of a text's first line, cut between words where it has any. */
export function takeGist(text: string, length: number): string {
  const line = oneLine(text.trimStart().split('\n', 1)[0]!, length + 1);
  if (line.length <= length) return line;
  const space = line.lastIndexOf(' ');
  return space > length / 2 ? `${line.slice(0, space).replace(/[.,:;]+$/, '')}…` : clip(line, length);
}

/** For texts that may differ in their white space alone. */
export function squeeze(text: string): string {
  return text.replace(/\s+/g, '');
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** The same order in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Lines with their line ends, so that joining them gives the text back. */
export function splitLines(text: string | Buffer, most = Infinity): string[] {
  const lines: string[] = [];
  for (let start = 0; start < text.length && lines.length < most;) {
    const end = text.indexOf('\n', start) + 1 || text.length;
    lines.push(typeof text === 'string' ? text.slice(start, end) : text.toString('utf8', start, end));
    start = end;
  }
  return lines;
}

/** The numbers of the lines inside code fences. A fence that is not closed before a line that `breaks` holds none. */
export function findFencedLines(lines: string[], breaks?: (index: number) => boolean): Set<number> {
  const fenced = new Set<number>();
  let open: { mark: string; index: number } | undefined;
  for (const [index, line] of lines.entries()) {
    // Indented tildes are how compilers underline an error.
    const [, mark, info] = /^(?:\s*(?=`))?(`{3,}(?=[^`]*$)|~{3,})\s*(\S?)/.exec(line) ?? [];
    if (breaks?.(index)) open = undefined;
    else if (!open) open = mark ? { mark, index } : undefined;
    else if (mark?.startsWith(open.mark) && !info) {
      for (let inside = open.index + 1; inside < index; inside++) fenced.add(inside);
      open = undefined;
    }
  }
  return fenced;
}

/** Equal but for what git's line-end conversion and whitespace hooks change. */
export function sameLayoutAside(a: string, b: string): boolean {
  const tidy = (text: string): string =>
    text
      .trim()
      .split('\n')
      .map((line) => line.trimEnd())
      .join('\n');
  return a === b || tidy(a) === tidy(b);
}

/** What no formatter changes. Prettier rewrites marks, list numbers and, in code, `0XFF` and `.50`. */
export function stripFormatting(text: string): string {
  return text
    .replace(/^[ \t>]*\d+[.)] /gm, '')
    .replace(/[^\p{L}1-9]+/gu, '')
    .toLowerCase();
}

export interface Span {
  start: number;
  end: number;
}

export interface Edit extends Span {
  text: string;
}

export function toSpan(match: RegExpExecArray): Span {
  return { start: match.index, end: match.index + match[0].length };
}

/** All matches of a global pattern. Unlike `matchAll`, it does not copy the pattern on each call. */
export function findAll(pattern: RegExp, text: string): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    if (match[0] === '') pattern.lastIndex++;
    else matches.push(match);
  }
  return matches;
}

/** Sorts spans, and lets the first of any that overlap cover them all. */
export function uniteSpans<T extends Span>(spans: T[]): T[] {
  if (spans.length < 2) return spans;
  const united: T[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const last = united.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else united.push({ ...span });
  }
  return united;
}

/** The edits must be in order and apart. */
export function applyEdits(text: string, edits: Edit[]): string {
  if (edits.length === 0) return text;
  let result = '';
  let position = 0;
  for (const edit of edits) {
    result += text.slice(position, edit.start) + edit.text;
    position = edit.end;
  }
  return result + text.slice(position);
}

/** The candidate that `word` is most likely a slip for, within `reach` edits. */
export function nearest(word: string, candidates: string[], reach = Infinity): string | undefined {
  const wanted = word.toLowerCase().slice(0, 100);
  return candidates
    .map((candidate) => ({ candidate, distance: editDistance(wanted, candidate.toLowerCase()) }))
    .filter(({ distance }) => distance <= reach)
    .sort((a, b) => a.distance - b.distance)[0]?.candidate;
}
