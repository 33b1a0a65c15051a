import { addToList } from './maps.js';

// Finds the stretches that two texts share, whatever a formatter has done to either.

/** Lines as one stream, without what formatters change: blanks, quotes, commas, semicolons and brackets. */
export interface Text {
  lines: string[];
  stream: string;
  /** Where each line starts in the stream, and last the stream's length. */
  starts: number[];
}

/** Whole lines of a file, from `first` up to `end`, that stand in a source from its offset `at`. */
export interface Run {
  first: number;
  end: number;
  at: number;
  length: number;
}

/** A line's start is looked up by a long key, and by a short one unless very many lines share that. */
const [SHORT_KEY, LONG_KEY] = [6, 24];
const MOST_PLACES = 40;
const SHORTEST_TELLING = 9;

/** What formatters change, with the `{" "}` that they put into JSX, and the escapes of a notebook's JSON. */
const LAYOUT = /\{["'] ["']\}|\\+[nrt]?|[\s,;'"`()|]+/g;

export function squash(line: string): string {
  const decoded = line.includes('\\u')
    ? line.replace(/\\u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
    : line;
  return decoded.replace(LAYOUT, '');
}

/** 52 bits, so that lines can be looked up and remembered without their text. */
export function hashLine(line: string): number {
  let [low, high] = [0x811c9dc5, line.length];
  for (let at = 0; at < line.length; at++) {
    const code = line.charCodeAt(at);
    low = Math.imul(low ^ code, 0x01000193);
    high = Math.imul(high ^ code, 0x5bd1e995) ^ (high >>> 15);
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0);
}

/** Whether a squashed line is long enough to say anything by itself. */
export function isTelling(line: string): boolean {
  return line.length >= SHORTEST_TELLING && /[\p{L}\d]/u.test(line);
}

export function toText(lines: string[]): Text {
  const starts = [0];
  for (const line of lines) starts.push(starts.at(-1)! + line.length);
  return { lines, starts, stream: lines.join('') };
}

export function splitSource(text: string): string[] {
  return text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);
}

/** The line that holds an offset of the stream. */
export function findLine({ starts }: Text, offset: number): number {
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (starts[middle]! <= offset) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** For each place where a file has some squashed text, the lines that hold it. */
export function findPlaces(file: Text, text: string): number[][] {
  const places: number[][] = [];
  for (let at = file.stream.indexOf(text); at >= 0; at = file.stream.indexOf(text, at + text.length)) {
    const [first, last] = [findLine(file, at), findLine(file, at + text.length - 1)];
    places.push(Array.from({ length: last - first + 1 }, (_, n) => first + n));
  }
  return places;
}

const indexes = new WeakMap<Text, Map<string, number[]>>();

function indexStarts(file: Text): Map<string, number[]> {
  const index = new Map<string, number[]>();
  for (const [line, text] of file.lines.entries()) {
    for (const length of text ? [SHORT_KEY, LONG_KEY] : []) {
      addToList(index, file.stream.slice(file.starts[line], file.starts[line]! + length), line);
    }
  }
  indexes.set(file, index);
  return index;
}

/** A line that ends inside one of the source's was cut short by someone, unless that one was wrapped anew. */
function dropCutLine(file: Text, source: Text, first: number, end: number, shift: number): number {
  const lastStart = source.starts[findLine(source, file.starts[end]! + shift)]! - shift;
  if (lastStart === file.starts[end]) return end;
  const last = findLine(file, file.starts[end]! - 1);
  return file.starts[last]! > lastStart ? end : Math.max(first, last);
}

/** Every run starts where a line starts on both sides, as it still does after lines are joined or wrapped. */
export function findRuns(file: Text, source: Text): Run[] {
  const index = indexes.get(file) ?? indexStarts(file);
  const reached = new Map<number, number>();
  const runs: Run[] = [];
  for (const [line, text] of source.lines.entries()) {
    const at = source.starts[line]!;
    const lookUp = (length: number): number[] => index.get(source.stream.slice(at, at + length)) ?? [];
    const few = text ? lookUp(SHORT_KEY) : [];
    for (const first of few.length <= MOST_PLACES ? few : lookUp(LONG_KEY).slice(0, MOST_PLACES)) {
      const start = file.starts[first]!;
      const shift = at - start;
      if ((reached.get(shift) ?? 0) > start) continue;
      let stop = start;
      while (
        stop < file.stream.length &&
        file.stream.charCodeAt(stop) === source.stream.charCodeAt(stop + shift)
      ) {
        stop++;
      }
      reached.set(shift, stop);
      const whole = findLine(file, stop);
      const end = whole > first ? dropCutLine(file, source, first, whole, shift) : first;
      if (file.starts[end]! > start) runs.push({ first, end, at, length: file.starts[end]! - start });
    }
  }
  return runs;
}

/** One line of a file, and the offset at which a source has it. */
export interface TextMatch {
  line: number;
  at: number;
  run: Run;
}

/** Gives each part of the source to one line, unless it is `reusable`. The runs must come best first. */
export function claimLines(file: Text, source: Text, runs: Run[], reusable = false): Map<number, TextMatch> {
  const claims = new Map<number, TextMatch>();
  const used = new Uint8Array(source.stream.length);
  for (const run of runs) {
    for (let line = run.first; line < run.end; line++) {
      const [at, { length }] = [run.at + file.starts[line]! - file.starts[run.first]!, file.lines[line]!];
      if (length === 0 || claims.has(line) || (!reusable && (used[at] || used[at + length - 1]))) continue;
      used.fill(1, at, at + length);
      claims.set(line, { line, at, run });
    }
  }
  return claims;
}

/** For each line of a file that its earlier version had too, moved or reformatted, the line that it was. */
export function traceLines(after: Text, before: Text): Map<number, number> {
  const traced = new Map<number, number>();
  const [now, old] = [after.lines, before.lines];
  const shortest = Math.min(now.length, old.length);
  let [head, tail] = [0, 0];
  while (head < shortest && now[head] === old[head]) head++;
  while (head + tail < shortest && now.at(-1 - tail) === old.at(-1 - tail)) tail++;
  for (let line = 0; line < head; line++) if (now[line]) traced.set(line, line);
  for (let back = 1; back <= tail; back++) {
    if (now.at(-back)) traced.set(now.length - back, old.length - back);
  }

  // Only the part between the first and the last change needs a search.
  const [file, source] = [
    toText(now.slice(head, now.length - tail)),
    toText(old.slice(head, old.length - tail)),
  ];
  const runs = source.stream ? findRuns(file, source).sort((a, b) => b.length - a.length) : [];
  for (const { line, at } of claimLines(file, source, runs).values()) {
    traced.set(head + line, head + findLine(source, at));
  }
  return traced;
}
