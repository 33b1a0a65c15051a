import { diffArrays } from 'diff/lib/diff/array.js';

export type Pair<T> = [T, T] | [T, undefined] | [undefined, T];

/** Past this many differences only a common start and end are paired, which keeps the time near linear. */
const MAX_DIFFERENCES = 1000;

/** Lines up two lists in order. An item without a partner is paired with undefined. */
export function pairUp<T>(left: T[], right: T[], matches: (a: T, b: T) => boolean): Pair<T>[] {
  const pairs: Pair<T>[] = [];
  let l = 0;
  let r = 0;
  while (l < left.length && r < right.length && matches(left[l]!, right[r]!)) {
    pairs.push([left[l++]!, right[r++]!]);
  }
  const changes =
    l < left.length && r < right.length
      ? diffArrays(left.slice(l), right.slice(r), { comparator: matches, maxEditLength: MAX_DIFFERENCES })
      : undefined;
  for (const { count, added, removed } of changes ?? []) {
    for (let n = 0; n < count; n++) {
      if (added) pairs.push([undefined, right[r++]!]);
      else if (removed) pairs.push([left[l++]!, undefined]);
      else pairs.push([left[l++]!, right[r++]!]);
    }
  }
  let tail = 0;
  while (
    l + tail < left.length &&
    r + tail < right.length &&
    matches(left.at(-1 - tail)!, right.at(-1 - tail)!)
  ) {
    tail++;
  }
  while (l + tail < left.length) pairs.push([left[l++]!, undefined]);
  while (r + tail < right.length) pairs.push([undefined, right[r++]!]);
  while (l < left.length) pairs.push([left[l++]!, right[r++]!]);
  return pairs;
}
