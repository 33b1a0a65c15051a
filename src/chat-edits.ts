import { structuredPatch } from 'diff/lib/patch/create.js';
import type { FileEdit, Hunk } from './chat.js';
import { parseWithheld } from './chat-withheld.js';
import { byKey } from './pairing.js';

const CONTEXT = 3;
/** The search for a shortest diff is quadratic in its length, so a longer one is taken in parts. */
const MOST_CHANGES = 1000;

/** The arguments of an edit that name its file or explain it. Any other may hold the file's text. */
export const ABOUT_EDIT =
  /^(?:(?:file_?|relativeWorkspace)?path|target_?(?:file|notebook)|explanation|instructions|description|replace_?all|cell_?(?:idx|language)|is_?new_?cell)$/i;

function splitFile(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

function diffLines(old: string[], now: string[], context: number, oldStart = 1, newStart = 1): Hunk[] {
  const rewrite = (): Hunk[] => [
    { oldStart, newStart, lines: [...old.map((line) => `-${line}`), ...now.map((line) => `+${line}`)] },
  ];
  if (old.length === 0 || now.length === 0) return old.length + now.length > 0 ? rewrite() : [];
  const options = { context, maxEditLength: MOST_CHANGES };
  const patch = structuredPatch('', '', `${old.join('\n')}\n`, `${now.join('\n')}\n`, '', '', options);
  if (patch) {
    return patch.hunks.map((hunk) => ({
      oldStart: hunk.oldStart + oldStart - 1,
      newStart: hunk.newStart + newStart - 1,
      lines: hunk.lines,
    }));
  }
  const kept = byKey<string>((line) => line)(old, now);
  if (kept.length === 0) return rewrite();
  const [i, j] = kept[kept.length >> 1]!;
  return diffLines(old.slice(0, i), now.slice(0, j), context, oldStart, newStart).concat(
    diffLines(old.slice(i + 1), now.slice(j + 1), context, oldStart + i + 1, newStart + j + 1),
  );
}

/** The changes between two versions of a whole file. */
export function diffFiles(before: string, after: string): Hunk[] {
  const [old, now] = [splitFile(before), splitFile(after)];
  // The library is slow over lines that are the same, and most of a file's start is.
  const firstChange = old.findIndex((line, index) => line !== now[index]);
  const skipped = Math.max(0, (firstChange < 0 ? old.length : firstChange) - CONTEXT);
  return diffLines(old.slice(skipped), now.slice(skipped), CONTEXT, skipped + 1, skipped + 1);
}

/** The changes between two excerpts, whose place in the file is not known. */
export function diffExcerpts(before: string, after: string): Hunk[] {
  const old = splitFile(before);
  if (before === after) return [{ lines: old.map((line) => ` ${line}`) }];
  return diffLines(old, splitFile(after), old.length).map(({ lines }) => ({ lines }));
}

/** Hunks as in a unified diff. Where their place is not known, a bare `@@` parts them. */
export function formatHunks(hunks: Hunk[]): string {
  const texts = hunks.map(({ oldStart, newStart = 1, heading, lines }, index) => {
    const range = (start: number, other: string): string => {
      const count = lines.filter((line) => !line.startsWith(other)).length;
      return `${count ? start : Math.max(0, start - 1)},${count}`;
    };
    const place = oldStart === undefined ? '' : `-${range(oldStart, '+')} +${range(newStart, '-')} @@`;
    const header = ['@@', place, heading].filter(Boolean).join(' ');
    return (header === '@@' && index === 0 ? lines : [header, ...lines]).join('\n');
  });
  return texts.join('\n');
}

function formatEdit({ hunks, withheld }: Pick<FileEdit, 'hunks' | 'withheld'>): string {
  if (!withheld) return formatHunks(hunks);
  const { marker, added, removed } = withheld;
  return added + removed > 0 ? `${marker} +${added} -${removed}` : marker;
}

/** The body of a patch as Cursor's `ApplyPatch` takes it, with a section for each file. */
export function formatPatch(edits: FileEdit[]): string {
  const sections = edits.flatMap(({ action, path, movedFrom, ...edit }) => [
    `*** ${action[0]!.toUpperCase()}${action.slice(1)} File: ${movedFrom ?? path}`,
    movedFrom && `*** Move to: ${path}`,
    formatEdit(edit),
  ]);
  return sections.filter(Boolean).join('\n');
}

/** A call's edits as people read them. One file's name is already in the call's own line. */
export function formatEdits(edits: FileEdit[] = []): string {
  return edits.length === 1 && !edits[0]!.movedFrom ? formatEdit(edits[0]!) : formatPatch(edits);
}

/** Reads what `formatHunks` or `formatPatch` wrote. `file` is the edit that a diff with no sections belongs to. */
export function parseEdits(diff: string, file: Omit<FileEdit, 'hunks'>): FileEdit[] {
  const edits: FileEdit[] = [{ ...file, hunks: [] }];
  for (const line of diff ? diff.replace(/\r$/, '').split(/\r?\n/) : []) {
    const edit = edits.at(-1)!;
    const section = line[0] === '*' && /^\*\*\* (?:(Add|Update|Delete) File|Move to): (.+)/.exec(line);
    const header = line[0] === '@' && /^@@(?: -(\d+)(,0\b)?\S* \+(\d+)(,0\b)?\S* @@)? ?(.*)/.exec(line);
    const withheld = line[0] === '[' && parseWithheld(line);
    if (withheld) edit.withheld = withheld;
    else if (section && section[1]) {
      const action = section[1].toLowerCase() as FileEdit['action'];
      edits.push({ action, path: section[2]!.trim(), hunks: [] });
    } else if (section) [edit.movedFrom, edit.path] = [edit.path, section[2]!.trim()];
    else if (header) {
      // An empty range is numbered by the line before it.
      const start = (group: number): number | undefined =>
        header[group] ? Number(header[group]) + (header[group + 1] ? 1 : 0) : undefined;
      edit.hunks.push({ oldStart: start(1), newStart: start(3), heading: header[5] || undefined, lines: [] });
    } else (edit.hunks.at(-1) ?? (edit.hunks[0] = { lines: [] })).lines.push(line);
  }
  const [first, ...sections] = edits;
  return first!.hunks.length === 0 && !first!.withheld && (sections.length > 0 || !first!.path)
    ? sections
    : edits;
}

export function countChanges(edits: FileEdit[] = []): { added: number; removed: number } {
  let [added, removed] = [0, 0];
  for (const { hunks, withheld } of edits) {
    added += withheld?.added ?? 0;
    removed += withheld?.removed ?? 0;
    for (const { lines } of hunks) {
      for (const line of lines) {
        if (line[0] === '+') added++;
        else if (line[0] === '-') removed++;
      }
    }
  }
  return { added, removed };
}
