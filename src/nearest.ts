import { distance as editDistance } from 'fastest-levenshtein';

/** The candidate that `word` is most likely a slip for, within `reach` edits. */
export function nearest(word: string, candidates: string[], reach = Infinity): string | undefined {
  const wanted = word.toLowerCase().slice(0, 100);
  return candidates
    .map((candidate) => ({ candidate, distance: editDistance(wanted, candidate.toLowerCase()) }))
    .filter(({ distance }) => distance <= reach)
    .sort((a, b) => a.distance - b.distance)[0]?.candidate;
}
