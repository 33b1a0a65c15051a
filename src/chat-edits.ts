import { pairUp } from './pairing.js';

export interface DiffLine {
  mark: ' ' | '+' | '-';
  text: string;
}

const CONTEXT = 3;

function splitFile(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

function compareLines(before: string, after: string): DiffLine[] {
  return pairUp(splitFile(before), splitFile(after), (a, b) => a === b).map(([old, now]) => {
    if (old === undefined) return { mark: '+', text: now };
    return { mark: now === undefined ? '-' : ' ', text: old };
  });
}

function formatLines(lines: DiffLine[]): string {
  return lines.map(({ mark, text }) => mark + text).join('\n');
}

/** The changes between two versions of a whole file. */
export function diffFiles(before: string, after: string): string {
  return formatHunks(compareLines(before, after));
}

/** The changes between two excerpts, whose place in the file is not known. */
export function diffExcerpts(before: string, after: string): string {
  return formatLines(compareLines(before, after));
}

/** Keeps the changed lines and a few around them, under `@@` headers. */
export function formatHunks(lines: DiffLine[]): string {
  const shown = new Uint8Array(lines.length);
  lines.forEach(({ mark }, index) => {
    if (mark !== ' ') shown.fill(1, Math.max(0, index - CONTEXT), index + CONTEXT + 1);
  });
  const hunks: string[] = [];
  let oldLine = 1;
  let newLine = 1;
  for (let start = 0; start < lines.length;) {
    const change = shown.indexOf(1 - shown[start]!, start);
    const run = lines.slice(start, change < 0 ? undefined : change);
    const oldCount = run.filter(({ mark }) => mark !== '+').length;
    const newCount = run.filter(({ mark }) => mark !== '-').length;
    if (shown[start]) hunks.push(hunk(oldLine, oldCount, newLine, newCount, formatLines(run)));
    oldLine += oldCount;
    newLine += newCount;
    start += run.length;
  }
  return hunks.join('\n');
}

export function hunk(
  oldStart: number,
  oldCount: number,
  newStart: number,
  newCount: number,
  body: string,
): string {
  const range = (start: number, count: number): string =>
    `${count ? start : Math.max(0, start - 1)},${count}`;
  return `@@ -${range(oldStart, oldCount)} +${range(newStart, newCount)} @@\n${body}`;
}

export function diffStat(diff: string): { added: number; removed: number } {
  return { added: diff.match(/^\+/gm)?.length ?? 0, removed: diff.match(/^-/gm)?.length ?? 0 };
}
