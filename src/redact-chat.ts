import { editJson, editLine, type EditFinder } from './json-strings.js';
import type { PathMap } from './path-map.js';
import { findSecrets, type RedactRules } from './redact.js';
import { withholdSecretFiles } from './redact-files.js';
import { formatMarker, SECRET_MARKER } from './redact-marker.js';
import { escapeRegExp, splitLines } from './text.js';
import { applyEdits, findAll, toSpan, uniteSpans, type Edit } from './text-edits.js';

/** The text of a chat's two files. `state` is always valid JSON lines; `raw` is whatever Cursor wrote. */
export interface ChatFiles {
  raw: string;
  state: string;
}

/** Each secret's value, with its kind. Only ever held in memory. */
export type Secrets = Map<string, string>;

const MOST_FOLLOWED = 200;

export function editFiles({ raw, state }: ChatFiles, find: EditFinder): ChatFiles {
  return {
    raw: splitLines(raw)
      .map((line) => editLine(line, find))
      .join(''),
    state: splitLines(state)
      .map((line) => editJson(line, find))
      .join(''),
  };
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

/** Makes a chat safe to commit. Without a path map, the files are taken to hold placeholders already. */
export function scrubChat(
  files: ChatFiles,
  rules: RedactRules,
  paths?: PathMap,
): { files: ChatFiles; secrets: Secrets } {
  const secrets: Secrets = new Map();
  const withhold = (text: string): string =>
    splitLines(text)
      .map((line) => withholdSecretFiles(line, (contents) => secrets.set(contents, 'file')))
      .join('');
  const scrubbed = editFiles(
    { raw: withhold(files.raw), state: withhold(files.state) },
    scrubber(rules, paths, secrets),
  );
  let result = removeValues(scrubbed, distinctive(secrets));
  // Removing one secret can change how the text around it reads, so a second look may find another.
  for (let known = 0; secrets.size > known;) {
    known = secrets.size;
    result = editFiles(result, scrubber(rules, undefined, secrets));
  }
  return { files: result, secrets };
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

export function removeValues(files: ChatFiles, secrets: Secrets): ChatFiles {
  if (secrets.size === 0) return files;
  const values = [...secrets.keys()].slice(0, MOST_FOLLOWED).sort((a, b) => b.length - a.length);
  const pattern = new RegExp([SECRET_MARKER.source, ...values.map(escapeRegExp)].join('|'), 'g');
  return editFiles(files, (text) =>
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
