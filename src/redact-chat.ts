import { editLine, editValue, type EditFinder } from './json-strings.js';
import type { PathMap } from './path-map.js';
import { findSecrets, type RedactRules } from './redact.js';
import { withholdInLine, withholdInValue } from './redact-files.js';
import { formatMarker, SECRET_MARKER } from './redact-marker.js';
import { escapeRegExp, splitLines } from './text.js';
import { applyEdits, findAll, toSpan, uniteSpans, type Edit } from './text-edits.js';

/** A transcript, which keeps its bytes, beside any JSON. */
interface Redactable {
  transcript: string;
}

/** Each secret's value, with its kind. Only ever held in memory. */
export type Secrets = Map<string, string>;

const MOST_FOLLOWED = 200;

function mapSources<T extends Redactable>(
  sources: T,
  line: (text: string) => string,
  rest: (value: T) => T,
): T {
  return {
    ...rest({ ...sources, transcript: '' }),
    transcript: splitLines(sources.transcript).map(line).join(''),
  };
}

export function editSources<T extends Redactable>(sources: T, find: EditFinder): T {
  return mapSources(
    sources,
    (line) => editLine(line, find),
    (rest) => editValue(rest, find),
  );
}

/** Finds a string's secrets, and with a path map its paths as well. */
export function scrubber(
  rules: RedactRules,
  paths: PathMap | undefined,
  secrets: Secrets = new Map(),
): EditFinder {
  return (text, key) => {
    const hidden = paths?.hide(text) ?? [];
    const found = findSecrets(text, rules, key);
    if (found.length === 0) return hidden;
    for (const { start, end, kind } of found) secrets.set(text.slice(start, end), kind);
    const redacted = found.map(({ start, end, kind }): Edit => ({ start, end, text: formatMarker(kind) }));
    return uniteSpans([...redacted, ...hidden]);
  };
}

export function scrubText(text: string, rules: RedactRules, paths?: PathMap): string {
  return applyEdits(text, scrubber(rules, paths)(text));
}

/** Makes a chat safe to commit. Without a path map, it is taken to hold placeholders already. */
export function redactChat<T extends Redactable>(
  sources: T,
  rules: RedactRules,
  paths?: PathMap,
): { sources: T; secrets: Secrets } {
  const secrets: Secrets = new Map();
  const note = (contents: string): void => void secrets.set(contents, 'file');
  const withheld = mapSources(
    sources,
    (line) => withholdInLine(line, note),
    (rest) => withholdInValue(rest, note),
  );
  const scrubbed = editSources(withheld, scrubber(rules, paths, secrets));
  let result = removeValues(scrubbed, distinctive(secrets));
  // Removing one secret can change how the text around it reads, so a second look may find another.
  for (let known = 0; secrets.size > known;) {
    known = secrets.size;
    result = editSources(result, scrubber(rules, undefined, secrets));
  }
  return { sources: result, secrets };
}

/** Secrets that cannot be mistaken for ordinary words, and so are removed wherever else they stand. */
export function distinctive(secrets: Secrets): Secrets {
  const isUuid = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
  return new Map(
    [...secrets].filter(
      ([value, kind]) =>
        kind !== 'custom' &&
        /^\S{10,400}$/.test(value) &&
        /\d/.test(value) &&
        /[A-Za-z]/.test(value) &&
        !isUuid.test(value),
    ),
  );
}

export function removeValues<T extends Redactable>(sources: T, secrets: Secrets): T {
  if (secrets.size === 0) return sources;
  const values = [...secrets.keys()].slice(0, MOST_FOLLOWED).sort((a, b) => b.length - a.length);
  const pattern = new RegExp([SECRET_MARKER.source, ...values.map(escapeRegExp)].join('|'), 'g');
  return editSources(sources, (text) =>
    findAll(pattern, text).flatMap((match) => {
      const kind = secrets.get(match[0]);
      return kind === undefined ? [] : [{ ...toSpan(match), text: formatMarker(kind) }];
    }),
  );
}

export function countKinds(secrets: Secrets): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const kind of [...secrets.values()].sort()) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}
