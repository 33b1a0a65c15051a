import { findMentions, type NameKind } from './redact-words.js';

// Tables as Markdown, database clients, CSV files and command-line tools print them.

const SEPARATORS = [/[|│]/, /\t/, /(?<=\S) {2,}/, /[,;]/].map(({ source }) => new RegExp(`(${source})`));
/** A few short names, with nothing that code or a row of data would have. */
const HEADER = /^(?:[\p{L}\p{M} _*`"/#|│\t,;-]){5,400}\r?$/u;
const RULE = /^[\s|│:+=─┼├┤-]+$/;
const LONGEST_NAME = 30;

interface TextTable {
  separator: RegExp;
  /** One for each cell and each separator. */
  names: (NameKind | undefined)[];
}

function readHeader(line: string): TextTable | undefined {
  const separator = SEPARATORS.find((pattern) => pattern.test(line));
  if (!separator || !HEADER.test(line)) return undefined;
  const cells = line.split(separator).map((cell) => cell.trim());
  if (cells.some((cell) => cell.length > LONGEST_NAME)) return undefined;
  const names = cells.map((cell) => findMentions(cell).find(({ isLabel }) => isLabel)?.name);
  return names.some(Boolean) ? { separator, names } : undefined;
}

/** Where the text of each cell starts whose column has a telling name. */
export function findLabelledCells(text: string): Map<number, NameKind> {
  const found = new Map<number, NameKind>();
  let table: TextTable | undefined;
  let next = 0;
  for (const line of text.split('\n')) {
    let position = next;
    next += line.length + 1;
    if (RULE.test(line)) continue;
    const cells = table ? line.split(table.separator) : [];
    if (cells.length !== table?.names.length) {
      table = readHeader(line);
      continue;
    }
    for (const [index, cell] of cells.entries()) {
      const name = table.names[index];
      if (name) found.set(position + /^(?:[\s`"']|\*\*)*/.exec(cell.slice(0, 200))![0].length, name);
      position += cell.length;
    }
  }
  return found;
}
