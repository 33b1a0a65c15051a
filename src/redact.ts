import { findAssignments, findSecretField, NAME_HINTS } from './redact-assignments.js';
import { searchForHints } from './redact-hints.js';
import type { KnownSecret, KnownSecrets } from './redact-known.js';
import { SECRET_MARKER, type Secret } from './redact-marker.js';
import { findNearWords } from './redact-nearby.js';
import type { SecondOpinion } from './redact-opinion.js';
import { findBySyntax, SYNTAX_HINTS } from './redact-syntax.js';
import { findKnownTokens, findPrefixedTokens, findPrivateKeys, longWords } from './redact-tokens.js';
import { isSecret } from './redact-verdict.js';
import { findAll, hasUnprintable, toSpan, uniteSpans, UNPRINTABLE, type Span } from './text.js';

export interface RedactRules {
  /** Global regular expressions for more secrets. */
  patterns: RegExp[];
  /** Exact values to leave. */
  allow: string[];
  /** Values that other chats or the project's `.env` files have given away. */
  known?: KnownSecrets;
}

/** Fields that tie records together. No rule may change them. */
const STRUCTURE_FIELD =
  /^(?:role|type|kind|store|status|(?:bubble|serverBubble|toolCall|modelCall|request|agent)Id|(?:c|\w+C)omposerIds?|\w+(?:At|Ms|Time))$/;
const ID_LIKE = /^(?:[a-z_-]+|[\d:.TZ-]+|[\da-f]{8}-[^ ]+|(?:call|tool|task)[^ ]+)$/;
const ALREADY_REPLACED = new RegExp(String.raw`${SECRET_MARKER.source}|\{\{cam:[a-z:-]{1,30}\}\}`, 'g');
const SHORTEST_WITH_CONTEXT = 10;
const findHints = searchForHints([...SYNTAX_HINTS, ...NAME_HINTS]);

/** The secrets in one decoded string, in order. `key` names the JSON field that holds it, if any. */
export function findSecrets(text: string, rules: RedactRules, key?: string): Secret[] {
  if (key !== undefined && text.length < 200 && STRUCTURE_FIELD.test(key) && ID_LIKE.test(text)) return [];
  const found = hasUnprintable(text) ? findBehindEscapes(text, rules, key) : findPlain(text, rules, key);
  if (found.length === 0) return found;
  // Never starting inside a marker is what makes a second redaction change nothing.
  const replaced = new Uint8Array(text.length);
  for (const { start, end } of findAll(ALREADY_REPLACED, text).map(toSpan)) replaced.fill(1, start, end);
  const fresh = found.filter(({ start }) => !replaced[start]);
  const isAllowed = ({ start, end }: Span): boolean => rules.allow.includes(text.slice(start, end));
  // A forgotten text goes even from within an allowed value.
  const forgotten = fresh.filter(({ isForgotten }) => isForgotten);
  return uniteSpans([...forgotten, ...uniteSpans(fresh).filter((secret) => !isAllowed(secret))]);
}

/** Of rules that find the same secret, the first names its kind. */
function findBuiltIn(text: string, opinion: SecondOpinion | undefined): Secret[] {
  const hints = findHints(text);
  const words = longWords(text);
  const inWords = (find: (text: string, word: Span) => Secret[]): Secret[] =>
    words.length > 0 ? words.flatMap((word) => find(text, word)) : [];
  return [
    ...findPrivateKeys(text),
    ...inWords(findKnownTokens),
    ...findBySyntax(text, hints).filter((candidate) => isSecret(candidate)),
    ...findAssignments(text, hints),
    ...inWords(findPrefixedTokens),
    ...findNearWords(text).filter((candidate) => isSecret(candidate, opinion)),
  ];
}

function findPlain(text: string, { known, patterns }: RedactRules, key: string | undefined): KnownSecret[] {
  const found: KnownSecret[] = text.length < SHORTEST_WITH_CONTEXT ? [] : findBuiltIn(text, known?.opinion);
  if (key !== undefined) found.push(...findSecretField(text, key));
  for (const secret of known?.find(text) ?? []) found.push(secret);
  for (const pattern of patterns) {
    for (const match of findAll(pattern, text)) found.push({ ...toSpan(match), kind: 'custom' });
  }
  return found;
}

/** Colour codes can split a secret, which the Markdown would then join again by dropping them. */
function findBehindEscapes(text: string, rules: RedactRules, key: string | undefined): KnownSecret[] {
  const gaps = findAll(UNPRINTABLE, text).map(toSpan);
  const direct = findPlain(text, rules, key);
  if (gaps.length === 0) return direct;
  let next = 0;
  let shift = 0;
  const original = (offset: number): number => {
    for (let gap = gaps[next]; gap && gap.start <= offset + shift; gap = gaps[++next]) {
      shift += gap.end - gap.start;
    }
    return offset + shift;
  };
  const hidden = uniteSpans(findPlain(text.replace(UNPRINTABLE, ''), rules, key));
  return hidden
    .map((secret) => ({ ...secret, start: original(secret.start), end: original(secret.end - 1) + 1 }))
    .concat(direct);
}
