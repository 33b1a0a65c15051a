import type { Attribution, FileChange } from './blame-attribute.js';
import type { LedgerEdit, Ledger } from './blame-ledger.js';
import { isTelling } from './blame-text.js';
import { isRedone } from './blame-times.js';

// Lines of which an edit replaced only a part.

/** A transcript has only the text that was replaced and its replacement, so either end may be part of a line. */
function listEnds(ledger: Ledger, edit: LedgerEdit): { put: string; took: string; at: number }[] {
  if (!edit.removed || !edit.marks.includes('+')) return [];
  const [{ lines, starts }, removed] = [ledger.readText(edit), edit.removed.split('\n')];
  const [first, last] = [edit.marks.indexOf('+'), edit.marks.lastIndexOf('+')];
  return [
    { put: lines[first]!, took: removed[0]!, at: starts[first]! },
    { put: lines[last]!, took: removed.at(-1)!, at: starts[last]! },
  ];
}

/** An edit wrote a line of which it has only a part if undoing it gives a line that the file had. */
export function awardParts(
  ledger: Ledger,
  change: FileChange,
  own: LedgerEdit[],
  { traced, credits }: Attribution,
): void {
  const { before, after } = change;
  const open = [...after.lines.entries()].filter(
    ([line, text]) => text && !traced.has(line) && !credits.has(line),
  );
  const wasThere = (text: string): boolean =>
    before.lines.includes(text) || ledger.listWriters(text).some((writer) => own.includes(writer));
  for (const edit of open.length > 0 ? own : []) {
    for (const { put, took, at } of listEnds(ledger, edit).filter((end) => isTelling(end.put))) {
      const holders = open.filter(([, text]) => text.includes(put));
      // If the text was there already, or is there more often than the edit put it, someone has copied the change.
      if (holders.length === 0 || before.stream.includes(put) || isRedone(edit, change, [put])) continue;
      if (!edit.isRepeated && after.stream.indexOf(put) !== after.stream.lastIndexOf(put)) continue;
      for (const [line, text] of holders) {
        if (wasThere(text.split(put).join(took))) credits.set(line, { edit, at });
      }
    }
  }
}
