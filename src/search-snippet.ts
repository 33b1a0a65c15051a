import { FIELD_WEIGHTS, type Passage } from './search-passages.js';
import { toPattern, type SearchQuery } from './search-query.js';
import type { Evidence } from './search-rank.js';
import { uniteSpans, type Span } from './text.js';

export interface Snippet {
  snippet: string;
  highlights: Span[];
}

/** Finds one term or phrase in a chat's text. */
export interface TermPattern {
  pattern: RegExp;
  weight: number;
}

/** The stretch of text where most of a query stands together. */
export interface Spot {
  text: string;
  start: number;
  /** From 0 to 1: the share of the query that is there, less if that is in a log. */
  closeness: number;
}

const SNIPPET_LENGTH = 160;
const SNIPPET_LEAD = 40;
const MOST_MARKS = 200;

export function listPatterns(
  query: SearchQuery,
  { inTurns, inTitle }: Evidence,
  weights: number[],
): TermPattern[] {
  const words = query.terms.map(({ word }, index) => {
    const found = [inTurns[index]!, inTitle[index]!];
    const spellings = found.flatMap((one) => [...one.spellings, ...(one.inside.length > 0 ? [word] : [])]);
    const patterns = [...new Set([word, ...spellings])]
      .sort((a, b) => b.length - a.length)
      // Two letters are inside too many words to be marked there unasked.
      .map((one) =>
        /^\w\w?$/.test(one) && query.terms.length > 1 ? `(?<!\\w)${toPattern(one)}(?!\\w)` : toPattern(one),
      );
    return { pattern: new RegExp(patterns.join('|'), 'gi'), weight: weights[index]! };
  });
  const all = weights.reduce((total, weight) => total + weight, 0) || 1;
  return [
    ...words,
    ...query.phrases.map((pattern) => ({ pattern, weight: all * 8 })),
    ...query.literals.map((pattern) => ({ pattern, weight: all / 2 / query.literals.length })),
  ];
}

function findMarks(
  text: string,
  termPatterns: TermPattern[],
): (Span & { marker: TermPattern; weight: number })[] {
  const marks = [];
  for (const marker of termPatterns) {
    const { pattern, weight } = marker;
    pattern.lastIndex = 0;
    for (let count = 0, match; count < MOST_MARKS && (match = pattern.exec(text)); count++) {
      const isInside = /^[a-zа-я]/.test(match[0]) && /[a-zа-я]/i.test(text.charAt(match.index - 1));
      marks.push({
        start: match.index,
        end: pattern.lastIndex,
        marker,
        weight: weight * (isInside ? 0.3 : 1),
      });
    }
  }
  return marks.sort((a, b) => a.start - b.start);
}

export function findSpot(passages: Passage[], termPatterns: TermPattern[]): Spot | undefined {
  const all = termPatterns.reduce((total, { weight }) => total + weight, 0);
  let best: Spot | undefined;
  for (const [field, text] of passages) {
    const marks = findMarks(text, termPatterns);
    const appeal = Math.sqrt(Math.min(1, FIELD_WEIGHTS[field]));
    marks.forEach(({ start }, first) => {
      const near = new Map<TermPattern, number>();
      for (
        let next = first;
        (marks[next]?.start ?? Infinity) < start + SNIPPET_LENGTH - SNIPPET_LEAD;
        next++
      ) {
        const { marker, weight } = marks[next]!;
        near.set(marker, Math.max(near.get(marker) ?? 0, weight));
      }
      const closeness = (appeal * [...near.values()].reduce((total, weight) => total + weight)) / all;
      if (closeness > (best?.closeness ?? 0)) best = { text, start, closeness };
    });
  }
  return best;
}

export function cutSnippet(text: string, first = 0, termPatterns: TermPattern[] = []): Snippet {
  const from = first <= SNIPPET_LEAD ? 0 : first - SNIPPET_LEAD;
  const wordStart = from === 0 ? 0 : from + Math.max(0, text.slice(from, first).search(/(?<=\s)\S/));
  const window = text
    .slice(wordStart, wordStart + SNIPPET_LENGTH)
    .replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
  const snippet = `${wordStart > 0 ? '…' : ''}${window.replace(/\s+/g, ' ').trim()}${wordStart + SNIPPET_LENGTH < text.length ? '…' : ''}`;
  const highlights = uniteSpans(findMarks(snippet, termPatterns).map(({ start, end }) => ({ start, end })));
  // A snippet is a slice, which would keep the whole turn's text alive.
  return { snippet: structuredClone(snippet), highlights };
}
