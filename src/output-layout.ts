import { createRequire } from 'node:module';
import type stringWidth from 'string-width';

let measure: typeof stringWidth | undefined;

/** The columns that text takes on a terminal. The tables for wide characters are slow to load. */
function measureWidth(text: string): number {
  if (/^[ -~\u00a1-\u00ac\u00ae-\u024f\u0400-\u0482…↳—−·]*$/.test(text)) return text.length;
  measure ??= (createRequire(import.meta.url)('string-width') as { default: typeof stringWidth }).default;
  return measure(text);
}

/** The longest start of a text, in whole characters, that fits. */
function cutToWidth(text: string, width: number): string {
  let used = 0;
  for (const { segment, index } of new Intl.Segmenter().segment(text.slice(0, width * 16))) {
    used += measureWidth(segment);
    if (used > width && index > 0) return text.slice(0, index);
  }
  return text.slice(0, width * 16);
}

export function fit(text: string, width: number | undefined): string {
  return width === undefined || measureWidth(text) <= width ? text : `${cutToWidth(text, width - 1)}…`;
}

/** Breaks a line at spaces, or anywhere in scripts that have none. */
export function wrap(line: string, width: number | undefined): string[] {
  const lines: string[] = [];
  let rest = line;
  while (width !== undefined && measureWidth(rest.slice(0, width * 16)) > width) {
    const start = cutToWidth(rest, width);
    const space = rest.lastIndexOf(' ', start.length);
    const cut = space > start.length / 2 ? space : start.length;
    lines.push(rest.slice(0, cut));
    rest = rest.slice(cut).trimStart();
  }
  return [...lines, rest];
}

/** Breaks a line at spaces only, so that a path stays whole and can be copied. */
export function wrapWords(line: string, width: number | undefined): string[] {
  if (!width || line.length <= width) return [line];
  const lines: string[] = [];
  for (const word of line.split(' ')) {
    if (lines.length === 0 || `${lines.at(-1)} ${word}`.length > width) lines.push(word);
    else lines[lines.length - 1] += ` ${word}`;
  }
  return lines;
}

export interface TableOptions {
  columns: number | undefined;
  /** The column that gives way when the terminal is narrow. */
  flexible: number;
  dress?: (cell: string, column: number, row: number) => string;
}

export function table(
  rows: string[][],
  { columns, flexible, dress = (cell) => cell }: TableOptions,
): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, measureWidth(row[column] ?? '')), 0),
  );
  const excess = widths.reduce((sum, width) => sum + width + 2, -2) - (columns ?? Infinity);
  if (excess > 0) widths[flexible] = Math.max(12, widths[flexible]! - excess);
  return rows.map((cells, row) =>
    cells
      .map((cell, column) => {
        const text = fit(cell, widths[column]);
        return dress(text, column, row) + ' '.repeat(Math.max(0, widths[column]! - measureWidth(text)));
      })
      .join('  ')
      .trimEnd(),
  );
}

/** A word that a shell takes as it is. */
export function shellWord(text: string, platform: NodeJS.Platform): string {
  if (/^[\w./:@+][\w./:@+-]*$/.test(text)) return text;
  return `'${text.replaceAll("'", platform === 'win32' ? "''" : `'\\''`)}'`;
}
