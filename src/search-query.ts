import { isFraming, isStopWord, listAlike } from './search-vocabulary.js';
import { fold, splitWords, stem, UNSPACED, type Spellings } from './search-words.js';
import { escapeRegExp } from './text.js';
import { findAll } from './text-edits.js';

export interface Term {
  word: string;
  /** Stems that count as the word itself: its own, and `timeout` for either word of "time out". */
  stems: string[];
  /** Stems of other words for it. They help a chat's rank, but make no hit. */
  alike: string[];
  /** Whether it is also looked for inside longer words. */
  matchesInside: boolean;
  /** A hit needs one telling word, and is partial unless it has them all. */
  isTelling: boolean;
  /** Stems that together stand for a name in camelCase. */
  parts: string[];
}

export interface SearchQuery {
  terms: Term[];
  /** Every hit must hold these. */
  phrases: RegExp[];
  /** A hit is better for holding these as typed: `res.cookie`, or the whole query. */
  literals: RegExp[];
  /** A few words and no sentence, so chats that have them all come first. */
  isKeywords: boolean;
}

const QUOTED_PHRASE = /"([^"]*)"|«([^»]*)»|“([^”]*)”/g;
const CONTRACTION = /(?<=\p{L})['’](?:s|re|ve|d|ll|m)\b|\b[a-z]+n['’]t\b/giu;
const ASKS = /[?？]$|^(?:wh(?:y|at|en|ere|ich|o)|how|did|does|почему|зачем|как|когда|где|что|кто)\s/i;
const MOST_KEYWORDS = 3;
const LONGEST_PHRASE = 4;
const MOST_TERMS = 64;
const LONGEST_QUERY = 2000;

export function isSentence(text: string): boolean {
  return ASKS.test(text.trim()) || text.trim().split(/\s+/).length > LONGEST_PHRASE;
}

/** A query is always text, never a pattern. */
export function toPattern(text: string): string {
  return escapeRegExp(text.trim())
    .replace(/\s+/g, String.raw`\s+`)
    .replace(/[её]/gi, '[её]');
}

function listTerms(words: Spellings[], isKeywords: boolean): Term[] {
  const isVague = (word: string): boolean => isFraming(word) || (word.length < 2 && !UNSPACED.test(word));
  const all = words.map(([word]) => word);
  const meant = all.filter((word) => !isStopWord(word));
  const kept = meant.length > 0 ? meant : all;
  const sharp = kept.filter((word) => !isVague(word));
  const telling = sharp.length > 0 && !isKeywords ? sharp : kept;
  const terms = new Map<string, Term>();
  const add = (word: string, more: Partial<Term>): void => {
    if (terms.get(stem(word))?.isTelling) return;
    terms.set(stem(word), {
      word,
      stems: [stem(word)],
      alike: listAlike(word),
      matchesInside: false,
      isTelling: false,
      parts: [],
      ...more,
    });
  };
  words.forEach(([word, ...humps], index) => {
    if (!kept.includes(word)) return;
    const parts = humps.filter((part) => !isStopWord(part));
    const joined = [all[index - 1]?.concat(word), all[index + 1] && word + all[index + 1]];
    add(word, {
      stems: [word, ...joined.filter((other) => other !== undefined)].map(stem),
      matchesInside: kept.length === 1 || word.length >= (isKeywords ? 2 : 4) || UNSPACED.test(word),
      isTelling: telling.includes(word),
      parts: parts.length > 1 ? parts.map(stem) : [],
    });
    for (const part of parts) add(part, {});
  });
  return [...terms.values()].slice(0, MOST_TERMS);
}

/** A question or words in any order, with phrases in double quotes. */
export function parseQuery(typed: string): SearchQuery {
  const text = typed.normalize('NFC').slice(0, LONGEST_QUERY).trim();
  const phrases = findAll(QUOTED_PHRASE, text).map((match) => match[1] ?? match[2] ?? match[3]!);
  const loose = text.replace(QUOTED_PHRASE, ' ').replaceAll('"', ' ').trim();
  const words = splitWords(text.replace(CONTRACTION, ''));
  const isKeywords = words.length <= MOST_KEYWORDS && !ASKS.test(text);
  const chunks = loose.split(/\s+/).filter(Boolean);
  const signed = chunks.filter((chunk) => /[!-/:-@[-`{-~]./.test(chunk));
  // In `a.*b` or `=>` the signs are all there is to go by.
  const isAllSigns = words.length === 0 || (isKeywords && words.every(([word]) => word.length < 3));
  if (isAllSigns) phrases.push(...(words.length === 0 ? chunks : signed));
  const literals = [...signed, ...(words.length > 1 ? [loose] : [])].map((one) => one.replace(/[?,.]$/, ''));
  const compile = (texts: string[]): RegExp[] =>
    [...new Set(texts.map(fold))].filter((one) => one.trim()).map((one) => new RegExp(toPattern(one), 'gi'));
  return {
    terms: listTerms(words, isKeywords),
    phrases: compile(phrases),
    literals: compile(literals),
    isKeywords,
  };
}
