import type { FileChange } from './blame-attribute.js';
import { GAP } from './blame-deeds.js';
import type { LedgerEdit, Ledger } from './blame-ledger.js';
import { isTelling, type Text } from './blame-text.js';

// A whole-file write that only took lines out. Its record looks just like that of the write that created the file.

/** All of it is new, as also where the database has no earlier text of the file. */
export function isWrite({ marks, removed }: LedgerEdit): boolean {
  return !removed && marks.indexOf(' ') === marks.length - 1;
}

function isWhole(ledger: Ledger, edit: LedgerEdit, { stream }: Text): boolean {
  const written = ledger.readText(edit).stream;
  return written.length === stream.length + GAP.length && written.startsWith(stream);
}

/** The lines that a write lacks and no chat added. Those that one did may have come after the write. */
function listCut(ledger: Ledger, edit: LedgerEdit, { lines }: Text): string[] {
  const kept = new Set(ledger.readText(edit).lines);
  return lines.filter(
    (line) =>
      !kept.has(line) &&
      isTelling(line) &&
      !ledger.listWriters(line).some(({ path }) => path === edit.path) &&
      !ledger.readText(edit).stream.includes(line),
  );
}

/** Whether a write is exactly what the file became when it lost some of this commit's lines. */
export function cutsLater(ledger: Ledger, change: FileChange, edit: LedgerEdit): boolean {
  if (!isWrite(edit) || (edit.time ?? Infinity) <= change.authored) return false;
  const latest = change.latest();
  if (listCut(ledger, edit, change.after).every((line) => latest?.stream.includes(line))) return false;
  if (latest && isWhole(ledger, edit, latest)) return true;
  // The first look is shared by all commits, and mostly spares the second.
  return (['newest', 'later'] as const).every((side) =>
    change.readVersions(side).some(({ text }) => isWhole(ledger, edit, text)),
  );
}

/** The lines that a write took out in this commit, if that is the first to hold exactly what it wrote. */
export function listCutNow(ledger: Ledger, change: FileChange, edit: LedgerEdit): string[] {
  const cut = isWhole(ledger, edit, change.after) ? listCut(ledger, edit, change.before) : [];
  const isFirst = (): boolean =>
    change
      .readVersions('earlier')
      .every(({ authored, text }) => authored < (edit.time ?? Infinity) && !isWhole(ledger, edit, text));
  return cut.length > 0 && isFirst() ? cut : [];
}
