import { joinFolder, listQuotedWrites } from './chat-shell.js';
import { findAll, type Span } from './text.js';

// Where a text quotes a file: in a patch, as an attachment or a citation, in a here-document or as a search's hits.

/** A span of a text that is from a file. */
export interface Quote extends Span {
  path: string;
  isDiff?: true;
}

const PATCH_HEADER = /^(?:\*\*\* (?:(?:Add|Update) File: (.*))?|diff --git \S+ (?:b\/)?(.*)).*\r?\n?/gm;
const ATTACHED =
  /(<(code_selection|file_contents|file)\b[^>]{0,500}?path="([^"]{1,500})"[^>]{0,200}>)((?:(?!<\/?\2\b)[^]){0,200000})(?=<\/\2>)/g;
/** A reply quotes a file in a fence that starts with its lines and its path: `1:2:.env`. */
const CITATION = /```(\d+):(\d+):([^\n]{1,500}?)\r?\n/g;
const LONGEST_PATH = 260;
/** Most texts have none of these, and need no closer look. */
const MAY_QUOTE = /\*\*\* |diff --git |path="|```\d|<</;
const PATH = String.raw`(?:\{\{cam:[a-z:-]+\}\}|\w:(?=[\\/]))?`;
/** As in `config/.env:3:KEY=value`, which is plain enough to count in any output. */
const PLAIN_HIT = new RegExp(
  String.raw`(?<=^|\n)((${PATH}[^\s:]{1,260}):(?:\d+:|(?=\w+ ?=)))(?!\d+\b)[^\n]+`,
  'g',
);
const HIT = new RegExp(String.raw`^(${PATH}[^\s:][^:]{0,260}):`);
const NUMBERED = /^\s*\d+[:-]/;
const WORKSPACE = /^<workspace_result workspace_path="([^"]*)"/;

function findPatched(text: string): Quote[] {
  const headers = findAll(PATCH_HEADER, text);
  return headers.flatMap(({ 0: line, 1: added, 2: changed, index }, at) => {
    const path = (added ?? changed)?.trim();
    const next = headers[at + 1]?.index ?? text.length;
    const end = text[next - 1] === '\n' ? next - 1 : next;
    return path ? [{ path, start: index + line.length, end, isDiff: true as const }] : [];
  });
}

/** How many lines a citation has. The file may have fences of its own, and the reply may leave lines out. */
function countCitedLines(lines: string[], stated: number): number {
  const isClosing = (line = ''): boolean => /^\s*`{3,}\s*$/.test(line);
  if (isClosing(lines[1]) && /^\[(?:withheld|secret):/.test(lines[0]!)) return 1;
  let depth = 1;
  const balanced = lines.findIndex((line) => {
    if (/^\s*```/.test(line)) depth += isClosing(line) ? -1 : 1;
    return depth === 0;
  });
  const count = balanced < 0 ? lines.findLastIndex((line) => /^\s*```/.test(line)) : balanced;
  if (count < 0) return lines.length;
  return stated > count && isClosing(lines[stated]) ? stated : count;
}

function findCited(text: string): Quote[] {
  const openings = findAll(CITATION, text);
  return openings.map(({ 0: opening, 1: first, 2: last, 3: path, index }, at) => {
    const start = index + opening.length;
    const lines = text
      .slice(start, openings[at + 1]?.index)
      .replace(/\n$/, '')
      .split('\n');
    const count = countCitedLines(lines, Number(last) - Number(first) + 1);
    return { path: path!, start, end: start + lines.slice(0, count).join('\n').length };
  });
}

/** The file before a hit. `3-x: y` is a numbered line below a heading, where `3-x.md:y` names a file. */
function findFileOfHit(line: string): string | undefined {
  return NUMBERED.test(line) && !/^\d+-[^\s:]*\.\w+:/.test(line) ? undefined : HIT.exec(line)?.[1];
}

/** A file's name may have hyphens too, so only a file that has a hit is known before its context. */
function findFileOfContext(line: string, files: Set<string | undefined>): string | undefined {
  for (let at = line.indexOf('-'); at >= 0 && at <= LONGEST_PATH; at = line.indexOf('-', at + 1)) {
    if (files.has(line.slice(0, at))) return line.slice(0, at);
  }
  return undefined;
}

/**
 * A search names a file before each hit (`a.md:3:text`, `a.md:text`), before its context (`a.md-4-text`), or in a heading.
 * Gives the lines of the files that `isWanted` selects.
 */
export function findQuotedHits(
  output: string,
  startFolder: string,
  isWanted: (path: string) => boolean,
): Quote[] {
  const lines = output.split('\n');
  const named = lines.map(findFileOfHit);
  const files = new Set(named);
  const quotes: Quote[] = [];
  let folder = startFolder;
  let offset = 0;
  let heading: string | undefined;
  lines.forEach((line, index) => {
    const workspace = line.startsWith('<') && WORKSPACE.exec(line)?.[1];
    const own = findFileOfContext(line, files) ?? named[index];
    const file = own ?? (NUMBERED.test(line) ? heading : undefined);
    if (workspace) folder = workspace;
    else if (file) {
      const path = joinFolder(folder, file);
      const name = own?.length ?? 0;
      const prefix = isWanted(path) && (own ? /^.(?:\d+[:-])?/ : NUMBERED).exec(line.slice(name));
      const start = prefix ? name + prefix[0].length : line.length;
      // A bare number is a count of hits.
      if (/\D/.test(line.slice(start))) {
        quotes.push({ path, start: offset + start, end: offset + line.trimEnd().length });
      }
    } else if (!/^\s*(?:--|\.{3})\s*$/.test(line)) {
      heading = NUMBERED.test(lines[index + 1] ?? '') ? line.trim() : undefined;
    }
    offset += line.length + 1;
  });
  return quotes;
}

export function findPlainHits(text: string): Quote[] {
  return findAll(PLAIN_HIT, text).map(({ 0: all, 1: prefix, 2: path, index }) => ({
    path: path!,
    start: index + prefix!.length,
    end: index + all.length,
  }));
}

/** The quotes that name their file in a way that any text may. A command's here-documents are read with the command. */
export function findQuotes(text: string, isCommand: boolean): Quote[] {
  if (!MAY_QUOTE.test(text)) return [];
  const attached = findAll(ATTACHED, text).map(({ 0: all, 1: tag, 3: path, index }) => ({
    path: path!,
    start: index + tag!.length,
    end: index + all.length,
  }));
  const written = !isCommand && text.includes('<<') ? listQuotedWrites(text) : [];
  return [...findPatched(text), ...attached, ...findCited(text), ...written];
}
