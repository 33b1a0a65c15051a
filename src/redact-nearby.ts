import { describeShape } from './redact-shape.js';
import { findLabelledCells } from './redact-tables.js';
import { toKind, type SecretCandidate } from './redact-verdict.js';
import { endsHarmlessly, findMentions, type Mention, type NameKind } from './redact-words.js';
import type { Span } from './text.js';

// Values that no syntax gives away. Each is found by its shape, and then the words around it are read.

/** A digit, a sign inside a word, or the middle of a passphrase. Most text has few of these. */
const SIGN_OF_VALUE = /\d|[!#%^&*@](?<=[a-z].)[A-Z]|-[a-z]{4,12}-[a-z]{4,12}-/g;
const IN_VALUE = new Uint8Array(0x10000).fill(1, 0xc0, 0x530);
for (const character of '!#$%&*+-./?@^_~') IN_VALUE[character.charCodeAt(0)] = 1;
IN_VALUE.fill(1, 48, 58).fill(1, 65, 91).fill(1, 97, 123);
/** An id, a path or a lone word has nothing around it to read. */
const CONTEXT = /[^\w./-]/;
const SHORTEST = 8;
const LONGEST = 4000;
const [REACH_BEFORE, REACH_AFTER] = [80, 50];
/** Ends the reach of a word. A marker is among them, so that a second redaction finds nothing new. */
const SENTENCE_END = /\[secret:[a-z\d-]+\]|\n|\\n|[.!?] (?=\p{Lu})|。|; | && /u;
/** `admin / …` and `kim@example.org / …` */
const USER_AND_SLASH = /(?:\badmin|\broot|@[\w.-]+)[*`]{0,2} \/ [*`]{0,2}$/;

function listValues(text: string): Span[] {
  const values: Span[] = [];
  SIGN_OF_VALUE.lastIndex = 0;
  while (SIGN_OF_VALUE.test(text)) {
    let [start, end] = [SIGN_OF_VALUE.lastIndex - 1, SIGN_OF_VALUE.lastIndex];
    while (start > 0 && IN_VALUE[text.charCodeAt(start - 1)] === 1) start--;
    while (end < text.length && IN_VALUE[text.charCodeAt(end)] === 1) end++;
    SIGN_OF_VALUE.lastIndex = end;
    // A value with nothing around it has no evidence, and one before a bracket is code.
    const isBare = end - start === text.length || text[end] === '(' || text[end] === '[';
    if (end - start >= SHORTEST && end - start <= LONGEST && !isBare) values.push(trim(text, start, end));
  }
  return values.filter(({ start, end }) => end - start >= SHORTEST);
}

/** Takes off an escape's letter, Markdown's stars, the sentence's end and a URL's next parameter. Adds base64's padding. */
function trim(text: string, start: number, end: number): Span {
  if (text[start - 1] === '\\') start++;
  if (text[end] === '=') {
    const padding = /^={1,2}(?![\w=$({[-]|["'][\w{$])/.exec(text.slice(end, end + 4));
    if (padding) return { start, end: end + padding[0].length };
    // What stands before `=` is a name.
    return { start, end: start + Math.max(0, text.slice(start, end).lastIndexOf('&')) };
  }
  while (end > start && '.?'.includes(text[end - 1]!)) end--;
  const isBold = text.startsWith('**', start) && text.endsWith('**', end);
  return isBold ? { start: start + 2, end: end - 2 } : { start, end };
}

/** Minified code and packed data are full of what looks like passwords, and people put spaces or quotes near theirs. */
function isInDenseText(text: string, { start, end }: Span): boolean {
  const isQuoted = /["']/.test(text.charAt(end)) && text[start - 1] === text[end];
  return (
    !isQuoted &&
    /^[!-~]{60}/.test(text.slice(Math.max(0, start - 60), start)) &&
    /^[!-~]{20}/.test(text.slice(end, end + 20))
  );
}

function readAround(text: string, { start, end }: Span): Mention[] {
  const lead = text.slice(Math.max(0, start - REACH_BEFORE), start);
  const before = lead.split(SENTENCE_END).at(-1)!;
  const after = text.slice(end, end + REACH_AFTER).split(SENTENCE_END, 1)[0]!;
  if (endsHarmlessly(before)) return [];
  if (USER_AND_SLASH.test(before)) return [{ name: 'password', isLabel: false }];
  if (/[\p{L}\d]/u.test(before + after)) {
    // After `id: …, `, a telling word is the next field's name.
    const following = /^["'`]?[,&:]|[:=] ?\S/.test(after) && !after.includes('|') ? [] : findMentions(after);
    return [...findMentions(before), ...following.map(({ name }) => ({ name, isLabel: false }))];
  }
  // It stands alone, so the last line with words is its label, unless that has a value of its own.
  const above =
    lead
      .replace(/```\w*/g, '')
      .split('\n')
      .findLast((line) => /\p{L}/u.test(line)) ?? '';
  return /\[secret:|=|\w: +\S/.test(above) || endsHarmlessly(above) ? [] : findMentions(above);
}

export function findNearWords(text: string): SecretCandidate[] {
  if (!CONTEXT.test(text)) return [];
  let cells: Map<number, NameKind> | undefined;
  return listValues(text).flatMap((span) => {
    const value = text.slice(span.start, span.end);
    const shape = describeShape(value);
    if (shape === 'ordinary' || (shape === 'password' && isInDenseText(text, span))) return [];
    const column = (cells ??= findLabelledCells(text)).get(span.start);
    const mentions = column ? [{ name: column, isLabel: true }] : readAround(text, span);
    // Node 20 is very slow at adding fields to a spread, and a text may hold a hundred thousand of these.
    return mentions.map(({ name, isLabel }): SecretCandidate => ({
      start: span.start,
      end: span.end,
      value,
      name,
      place: isLabel ? 'labelled' : 'near',
      kind: toKind(name),
    }));
  });
}
