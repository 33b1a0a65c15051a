export interface Span {
  start: number;
  end: number;
}

export interface Edit extends Span {
  text: string;
}

export function toSpan(match: RegExpExecArray): Span {
  return { start: match.index, end: match.index + match[0].length };
}

/** All matches of a global pattern. Unlike `matchAll`, it does not copy the pattern on each call. */
export function findAll(pattern: RegExp, text: string): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    if (match[0] === '') pattern.lastIndex++;
    else matches.push(match);
  }
  return matches;
}

/** Sorts spans, and lets the first of any that overlap cover them all. */
export function uniteSpans<T extends Span>(spans: T[]): T[] {
  if (spans.length < 2) return spans;
  const united: T[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const last = united.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else united.push({ ...span });
  }
  return united;
}

/** The edits must be in order and apart. */
export function applyEdits(text: string, edits: Edit[]): string {
  if (edits.length === 0) return text;
  let result = '';
  let position = 0;
  for (const edit of edits) {
    result += text.slice(position, edit.start) + edit.text;
    position = edit.end;
  }
  return result + text.slice(position);
}
