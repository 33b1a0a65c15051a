import { escapeRegExp } from './text.js';
import { findAll, toSpan, uniteSpans, type Span } from './text-edits.js';

/** A word or a phrase. It is always text, never a pattern. */
export interface Term {
  pattern: RegExp;
  /** Matches a chat's stored JSON whenever `pattern` can match its text, so most chats need no parsing. */
  hint: RegExp | undefined;
}

const SNIPPET_LENGTH = 160;
const LEAD = 40;

function compileTerm(text: string): Term {
  const words = text.normalize('NFC').trim().split(/\s+/);
  // Russian is mostly typed without the dots on ё.
  const literal = (word: string): string => escapeRegExp(word).replace(/[её]/giu, '[её]');
  const flags = /^[ -~]*$/.test(text) ? 'i' : 'iu';
  const longest = (words.join(' ').match(/[\p{L}\d]+/gu) ?? []).sort((a, b) => b.length - a.length)[0];
  return {
    pattern: new RegExp(words.map(literal).join(String.raw`\s+`), `g${flags}`),
    hint: longest ? new RegExp(literal(longest), flags) : undefined,
  };
}

/** Words in any order, and phrases in double quotes. */
export function parseQuery(query: string): Term[] {
  return findAll(/"([^"]*)"|«([^»]*)»|“([^”]*)”|\S+/g, query)
    .map((match) => match[1] ?? match[2] ?? match[3] ?? match[0])
    .filter((text) => text.trim())
    .map(compileTerm);
}

/** An accented letter has two spellings, which matters only to a query that has one. */
export function comparable(text: string, terms: Term[]): string {
  return terms.some(({ pattern }) => pattern.unicode) ? text.normalize('NFC') : text;
}

/** False only if the terms cannot all be in this stored text. An escape could hide any character. */
export function mayMatch(stored: string[], terms: Term[]): boolean {
  const texts = stored.map((text) => comparable(text, terms));
  return (
    terms.every(({ hint }) => !hint || texts.some((text) => hint.test(text))) ||
    texts.some((text) => text.includes('\\u'))
  );
}

export interface Snippet {
  snippet: string;
  highlights: Span[];
}

export function cutSnippet(text: string, terms: Term[]): Snippet {
  const first = Math.min(
    ...terms.map(({ pattern }) => text.search(pattern)).filter((index) => index >= 0),
    text.length,
  );
  const from = first === text.length || first <= LEAD ? 0 : first - LEAD;
  const wordStart = from === 0 ? 0 : from + Math.max(0, text.slice(from, first).search(/(?<=\s)\S/));
  const window = text
    .slice(wordStart, wordStart + SNIPPET_LENGTH)
    .replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
  const snippet = `${wordStart > 0 ? '…' : ''}${window.replace(/\s+/g, ' ').trim()}${wordStart + SNIPPET_LENGTH < text.length ? '…' : ''}`;
  return {
    snippet,
    highlights: uniteSpans(terms.flatMap(({ pattern }) => findAll(pattern, snippet).map(toSpan))),
  };
}
