import stringWidth from 'fast-string-width';
import wrapAnsi from 'wrap-ansi';

/** The columns that text takes on a terminal. The patterns for wide characters are slow to compile. */
function measureWidth(text: string): number {
  return /^[ -~\u0400-\u0482…↳—−·•]*$/.test(text) ? text.length : stringWidth(text);
}

export function fit(text: string, width: number | undefined): string {
  if (width === undefined || measureWidth(text) <= width) return text;
  const options = { hard: true, wordWrap: false, trim: false };
  return `${wrapAnsi(text.slice(0, Math.max(1, width) * 16), Math.max(1, width - 1), options).split('\n')[0]}…`;
}

/** Breaks a line at spaces, and keeps its indent. With `hard` off, a long path stays whole and can be copied. */
export function wrap(line: string, width: number | undefined, { hard = true } = {}): string[] {
  if (!width || measureWidth(line) <= width) return [line];
  return wrapAnsi(line, Math.max(2, width), { hard, trim: false })
    .split('\n')
    .map((row, index) => (index === 0 ? row.trimEnd() : row.trim()))
    .filter(Boolean);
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
  if (/^[\w./:+][\w./:@+-]*$/.test(text)) return text;
  if (platform !== 'win32') return `'${text.replaceAll("'", `'\\''`)}'`;
  // cmd.exe knows only double quotes. PowerShell expands between them, and takes curly quotes for straight ones.
  return /[$`"“”„]|\\$/.test(text) ? `'${text.replace(/['‘’‚‛]/g, '$&$&')}'` : `"${text}"`;
}
