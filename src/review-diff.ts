import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { blameFile } from './blame-file.js';
import { squashFile, type History } from './blame-history.js';
import type { LedgerEdit } from './blame-ledger.js';
import { isTelling, splitSource, squash, traceLines, type Text } from './blame-text.js';
import { readText } from './files.js';
import type { Git } from './git.js';
import { LIMITS } from './limits.js';
import { isInside } from './path-rules.js';
import { isSecretFile } from './redact-files.js';
import { checkFileCount, type Range, type RangeFile } from './review-range.js';
import type { Session } from './session.js';
import { printable } from './text.js';

// A range's final diff, with the edit that wrote each added line.

export interface AddedLine {
  /** From 1. */
  number: number;
  text: string;
  edit?: LedgerEdit;
  commit?: string;
}

export interface FileDiff {
  /** Relative to the project. */
  path: string;
  isNew: boolean;
  isDeleted: boolean;
  source: string[];
  before: Text;
  after: Text;
  /** Without the lines that are blank, or that only moved or were reformatted. */
  added: AddedLine[];
  /** The squashed lines that are gone. */
  removed: Set<string>;
  /** The same lines as they were written. */
  removedSource: string[];
}

const GENERATED_PATH =
  /(?:^|\/)(?:dist|vendor|node_modules|__generated__|__snapshots__)\/|(?:[.-]lock(?:\.\w+)?|\.lockb|\.min\.\w+|\.map|\.snap|\.pb\.go|_pb2\.py|\.g\.dart|\.generated\.\w+|(?:^|\/)go\.sum)$/i;
const GENERATED_MARK = /@generated|\bgenerated\b.{0,80}\bdo not edit/i;

/** Those that the project's attributes mark, as hosts read them. */
function listMarkedGenerated(git: Git, paths: string[]): Set<string> {
  const items = git
    .run(['check-attr', '-z', '--stdin', 'linguist-generated'], { input: paths.join('\0') })
    .split('\0');
  return new Set(
    items.filter((_, index) => index % 3 === 0 && ['set', 'true'].includes(items[index + 2] ?? '')),
  );
}

/** One that is too large is left out. */
function readBlobTexts(git: Git, names: (string | undefined)[]): Map<string | undefined, string | undefined> {
  const ids = names.filter((id) => id !== undefined);
  const sizes =
    ids.length > 0
      ? git.run(['cat-file', '--batch-check=%(objectsize)'], { input: `${ids.join('\n')}\n` }).split('\n')
      : [];
  const small = ids.filter((_, index) => Number(sizes[index]) <= LIMITS.sourceFile);
  return new Map(git.readBlobs(small).map((bytes, index) => [small[index], bytes?.toString()]));
}

function readWorkTreeText(file: string): string | undefined {
  const stats = lstatSync(file, { throwIfNoEntry: false });
  return stats?.isFile() && stats.size <= LIMITS.sourceFile ? readText(file, Infinity) : undefined;
}

/** Lines count as moved between files where two telling ones went together. */
function dropMoved(diff: FileDiff, goneFrom: Map<string, FileDiff[]>): AddedLine[] {
  const telling = diff.added.filter(({ number }) => isTelling(diff.after.lines[number - 1]!));
  const isGoneElsewhere = (line: AddedLine | undefined): boolean =>
    line !== undefined &&
    (goneFrom.get(diff.after.lines[line.number - 1]!)?.some((other) => other !== diff) ?? false);
  const moved = new Set(
    telling.filter(
      (line, index) =>
        isGoneElsewhere(line) && (isGoneElsewhere(telling[index - 1]) || isGoneElsewhere(telling[index + 1])),
    ),
  );
  let isInMove = false;
  return diff.added.filter((line) => {
    if (isTelling(diff.after.lines[line.number - 1]!)) isInMove = moved.has(line);
    return !isInMove;
  });
}

/** `skipped` are the files that cannot be read as lines. */
export function readDiff(
  { project }: Session,
  history: History,
  range: Range,
  changed: RangeFile[],
): { files: FileDiff[]; skipped: string[] } {
  const candidates = changed.filter(({ path, isUntracked }) => {
    const name = history.toProjectPath(path);
    if (
      name.startsWith('../') ||
      GENERATED_PATH.test(path) ||
      isInside(join(project.root, name), project.workTreeDir)
    ) {
      return false;
    }
    // Most untracked files are nobody's work.
    return !isUntracked || history.ledger.listEdits(name).length > 0;
  });
  checkFileCount(range, candidates.length);
  const marked = listMarkedGenerated(
    history.git,
    candidates.map(({ path }) => path),
  );
  const wanted = candidates.filter(({ path }) => !marked.has(path));
  const blobs = readBlobTexts(
    history.git,
    wanted.flatMap(({ before, after }) => [before, after]),
  );
  const texts = wanted.map(({ path, after, isDeleted }) => {
    const text = isDeleted ? '' : after ? blobs.get(after) : readWorkTreeText(join(history.top, path));
    return text?.includes('\0') ? undefined : text;
  });

  const read = wanted.flatMap((file, index) => {
    const text = texts[index];
    if (text === undefined || GENERATED_MARK.test(text.slice(0, 400))) return [];
    const old = blobs.get(file.before) ?? '';
    const [source, before, after] = [splitSource(text), squashFile(old), squashFile(text)];
    const traced = traceLines(after, before);
    const kept = new Set(traced.values());
    const removedSource = splitSource(old).filter((_, at) => before.lines[at] && !kept.has(at));
    const diff: FileDiff = {
      path: history.toProjectPath(file.path),
      isNew: !file.before,
      isDeleted: file.isDeleted,
      source,
      before,
      after,
      added: source.flatMap((line, at) =>
        after.lines[at] && !traced.has(at) ? { number: at + 1, text: line } : [],
      ),
      removed: new Set(removedSource.map(squash)),
      removedSource,
    };
    return { file, text, diff };
  });
  const files = read.map(({ diff }) => diff);
  const goneFrom = new Map<string, FileDiff[]>();
  for (const diff of files) {
    for (const line of diff.removed) goneFrom.set(line, [...(goneFrom.get(line) ?? []), diff]);
  }

  for (const { file, text, diff } of read) {
    diff.added = dropMoved(diff, goneFrom);
    if (diff.added.length === 0) continue;
    const blamed = blameFile(
      history,
      join(history.top, file.path),
      text,
      true,
      range.hasWorkTree ? undefined : range.head,
    );
    for (const line of diff.added) {
      const { credit, commit } = { ...blamed[line.number - 1] };
      [line.edit, line.commit] = [credit?.edit, commit?.hash];
    }
  }
  return {
    files,
    skipped: wanted
      .filter((_, index) => texts[index] === undefined)
      .map(({ path }) => history.toProjectPath(path)),
  };
}

export interface ReviewHunk {
  file: string;
  from: number;
  to: number;
  lines: string[];
}

const LINES_KEPT = 200;

/** Joins lines that only blank ones part. A long hunk keeps only its start. */
export function toHunks({ path, source, after }: FileDiff, lines: AddedLine[]): ReviewHunk[] {
  const spans: [number, number][] = [];
  for (const { number } of lines) {
    const last = spans.at(-1);
    if (last && after.starts[last[1]] === after.starts[number - 1]) last[1] = number;
    else spans.push([number, number]);
  }
  return spans.map(([from, to]) => ({
    file: path,
    from,
    to,
    lines: isSecretFile(path)
      ? []
      : source.slice(from - 1, Math.min(to, from - 1 + LINES_KEPT)).map(printable),
  }));
}

const CODE =
  /\.(?:[cm]?[jt]sx?|vue|svelte|astro|py|pyi|ipynb|rb|go|rs|java|kts?|scala|swift|mm?|c|h|cc|[ch]pp|cs|fs|php|dart|exs?|erl|hs|lua|pl|r|jl|zig|clj|sol|sh|ps1|sql|tf)$/i;

/** As opposed to docs, styles, data and settings. */
export function isCode(path: string): boolean {
  return CODE.test(path);
}

export function isComment(line: string): boolean {
  return /^\s*(?:\/\/|\/\*|\*(?:\s|\/|$)|#(?![[!]|include|define|if)|--\s|<!--|\{\/\*|"""|'{3})/.test(line);
}
