import { OPENER } from './chat-placeholders.js';
import { editLine, editValue, type EditFinder } from './json-strings.js';
import type { PathMap } from './path-map.js';
import { findSecrets, type RedactRules } from './redact.js';
import { watchCalls } from './redact-calls.js';
import { withholdInLine, withholdInValue } from './redact-files.js';
import { isPartOfWord, KnownSecrets } from './redact-known.js';
import { formatMarker, SECRET_MARKER } from './redact-marker.js';
import type { SecondOpinion } from './redact-opinion.js';
import { UUID } from './redact-shape.js';
import { isSecret, toKind } from './redact-verdict.js';
import { applyEdits, findAll, toSpan, uniteSpans, type Edit } from './text.js';

/** A transcript, which keeps its bytes, beside any JSON. */
interface Redactable {
  transcript: string[];
}

const SHORTEST_VALUE = 4;

/** Each secret's value, with its kind. Only ever held in memory. */
export type Secrets = Map<string, string>;

function mapSources<T extends Redactable>(
  sources: T,
  line: (text: string) => string,
  rest: (value: T) => T,
): T {
  const transcript = sources.transcript.map(line);
  return { ...rest({ ...sources, transcript: [] }), transcript };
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
  const find: EditFinder = (text, key) => {
    const hidden = paths?.hide(text) ?? [];
    const found = findSecrets(text, rules, key);
    if (found.length === 0) return hidden;
    for (const { start, end, kind } of found) secrets.set(text.slice(start, end), kind);
    const redacted = found.map(({ start, end, kind }): Edit => ({ start, end, text: formatMarker(kind) }));
    return uniteSpans([...redacted, ...hidden]);
  };
  // Most strings are short, and are their field's last one again: a role, a status, a folder.
  const last = new Map<string | undefined, [text: string, edits: Edit[]]>();
  return (text, key) => {
    const known = last.get(key);
    if (known?.[0] === text) return known[1];
    const edits = find(text, key);
    last.set(key, [text, edits]);
    return edits;
  };
}

export function scrubText(text: string, rules: RedactRules, paths?: PathMap): string {
  return applyEdits(text, scrubber(rules, paths)(text));
}

/**
 * Makes a chat safe to commit. Without a path map, it is taken to hold placeholders already.
 * With `clearTexts`, all but the transcript has been through this before, and held no secret. Those are its messages'
 * texts, which the transcript repeats.
 */
export function redactChat<T extends Redactable>(
  sources: T,
  rules: RedactRules,
  paths?: PathMap,
  clearTexts?: ReadonlySet<unknown>,
): { sources: T; secrets: Secrets } {
  const secrets: Secrets = new Map();
  const inFiles: Secrets = new Map();
  const note = (contents: string): void => {
    secrets.set(contents, 'file');
    for (const { start, end, kind } of findSecrets(contents, rules)) {
      inFiles.set(contents.slice(start, end), kind);
    }
  };
  const withheld = mapSources(
    sources,
    (line) => withholdInLine(line, note),
    (rest) => (clearTexts ? rest : withholdInValue(rest, note)),
  );
  const find = scrubber(rules, paths, secrets);
  const opinion = rules.known?.opinion;
  const inCalls: Secrets = new Map();
  const findAndWatch = (): EditFinder => {
    const watch = watchCalls((evidence) => {
      const { value, name } = evidence;
      if (isSecret(evidence, opinion) && !rules.allow.includes(value)) inCalls.set(value, toKind(name));
    });
    return (text, key) => {
      watch(text, key);
      return key === 'text' && clearTexts?.has(text) && !text.includes(OPENER) ? [] : find(text, key);
    };
  };
  const scrubbed = mapSources(
    withheld,
    (line) => editLine(line, findAndWatch()),
    (rest) => (clearTexts ? rest : editValue(rest, findAndWatch())),
  );
  for (const [value, kind] of inCalls) if (!secrets.has(value)) secrets.set(value, kind);
  const learned = distinctive(new Map([...secrets, ...inFiles]));
  for (const [value, kind] of learned) rules.known?.learn(value, kind);
  let result = removeValues(removeValues(scrubbed, inCalls), learned, opinion);
  // Removing one secret can change how the text around it reads, so a second look may find another.
  for (let known = 0; secrets.size > known;) {
    known = secrets.size;
    result = editSources(result, scrubber(rules, undefined, secrets));
  }
  return { sources: result, secrets };
}

/** Letters with a digit or with a sign that no name has. A short value must mix more than that. */
function isUnusual(value: string): boolean {
  const hasSign = /[!#%^&*+?~](?=[\p{L}\d])/u.test(value.slice(1));
  const hasDigit = /\d/.test(value);
  if (value.length >= 10) return /\p{L}/u.test(value) && (hasDigit || hasSign);
  return /\p{Lu}/u.test(value) && /\p{Ll}/u.test(value) && hasDigit && (hasSign || /\d\p{L}/u.test(value));
}

/** Secrets that cannot be mistaken for ordinary words, and so are removed wherever else they stand. */
export function distinctive(secrets: Secrets): Secrets {
  return new Map(
    [...secrets].filter(
      ([value, kind]) =>
        kind !== 'custom' &&
        kind !== 'file' &&
        /^\S{8,4000}$/.test(value) &&
        isUnusual(value) &&
        !UUID.test(value),
    ),
  );
}

/** With an `opinion`, those that the project's code holds in the open stay. */
export function removeValues<T extends Redactable>(sources: T, secrets: Secrets, opinion?: SecondOpinion): T {
  if (secrets.size === 0) return sources;
  const known = new KnownSecrets([], SHORTEST_VALUE, opinion);
  for (const [value, kind] of secrets) known.learn(value, kind);
  return editSources(sources, (text) => {
    // What a custom pattern matched may be a short number, which ids and times hold too.
    const found = known.find(text).filter((span) => !isPartOfWord(text, span));
    const markers =
      found.length > 0
        ? findAll(SECRET_MARKER, text).map((match) => ({ ...toSpan(match), text: match[0] }))
        : [];
    return uniteSpans([
      ...markers,
      ...found.map(({ start, end, kind }) => ({ start, end, text: formatMarker(kind) })),
    ]);
  });
}

export function countKinds(secrets: Secrets): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const kind of [...secrets.values()].sort()) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}
