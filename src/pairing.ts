import { diffArrays } from 'diff/lib/diff/array.js';

type Pair<T> = [T, T] | [T, undefined] | [undefined, T];

/** The positions of two partners. */
type Link = [left: number, right: number];

/** One way to find partners in two lists. Its links ascend on both sides. */
export type Pass<T> = (left: T[], right: T[]) => Link[];

/** Between long lists, a search for more differences than this would not be near linear. */
const MOST_DIFFERENCES = 200;
const SHORT_LIST = 20;

/** Lines up two lists in order. Each pass looks only between the partners that surer ones found. */
export function pairUp<T>(left: T[], right: T[], [pass, ...weaker]: Pass<T>[]): Pair<T>[] {
  if (!pass || left.length === 0 || right.length === 0) {
    return [...left.map((a): Pair<T> => [a, undefined]), ...right.map((b): Pair<T> => [undefined, b])];
  }
  const pairs: Pair<T>[] = [];
  let [l, r] = [0, 0];
  for (const [i, j] of [...pass(left, right), [left.length, right.length] as Link]) {
    if (l < i || r < j) {
      for (const pair of pairUp(left.slice(l, i), right.slice(r, j), weaker)) pairs.push(pair);
    }
    if (i < left.length) pairs.push([left[i]!, right[j]!]);
    [l, r] = [i + 1, j + 1];
  }
  return pairs;
}

/** The longest run of links that ascends on the right too, by patience sorting. */
function keepAscending(links: Link[]): Link[] {
  interface Chain {
    link: Link;
    previous?: Chain;
  }
  const ends: Chain[] = [];
  for (const link of links) {
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle]!.link[1] < link[1]) low = middle + 1;
      else high = middle;
    }
    ends[low] = { link, previous: ends[low - 1] };
  }
  const run: Link[] = [];
  for (let chain = ends.at(-1); chain; chain = chain.previous) run.push(chain.link);
  return run.reverse();
}

/** Pairs the items whose key occurs just once on each side. */
export function byKey<T>(key: (item: T) => string | undefined): Pass<T> {
  const REPEATED = -1;
  const locate = (items: T[]): Map<string, number> => {
    const places = new Map<string, number>();
    items.map(key).forEach((name, index) => name && places.set(name, places.has(name) ? REPEATED : index));
    return places;
  };
  return (left, right) => {
    const places = locate(right);
    const links = Array.from(locate(left), ([name, index]): Link => [index, places.get(name) ?? REPEATED]);
    return keepAscending(links.filter((link) => !link.includes(REPEATED)));
  };
}

/** Pairs items from the start, for as long as they fit. */
export function fromStart<T>(fits: (a: T, b: T) => boolean): Pass<T> {
  return (left, right) => {
    const links: Link[] = [];
    for (let n = 0; n < left.length && n < right.length && fits(left[n]!, right[n]!); n++) links.push([n, n]);
    return links;
  };
}

/** Pairs as many items as fit. Of long lists that differ much, it pairs just a common start and end. */
export function byFit<T>(fits: (a: T, b: T) => boolean): Pass<T> {
  return (left, right) => {
    const maxEditLength = Math.min(left.length, right.length) > SHORT_LIST ? MOST_DIFFERENCES : Infinity;
    const changes = diffArrays(left, right, { comparator: fits, maxEditLength });
    if (!changes) {
      const start = fromStart(fits)(left, right);
      const end = fromStart(fits)(left.slice(start.length).reverse(), right.slice(start.length).reverse());
      return start.concat(end.reverse().map(([n]): Link => [left.length - 1 - n, right.length - 1 - n]));
    }
    const links: Link[] = [];
    let [l, r] = [0, 0];
    for (const { count, added, removed } of changes) {
      for (let n = 0; !added && !removed && n < count; n++) links.push([l + n, r + n]);
      [l, r] = [added ? l : l + count, removed ? r : r + count];
    }
    return links;
  };
}
