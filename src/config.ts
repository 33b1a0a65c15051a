import * as v from 'valibot';
import { isSafeId } from './chat-id.js';
import { UsageError } from './errors.js';
import { asObject } from './json.js';
import { nearest } from './nearest.js';
import { LANGUAGES } from './registry.js';
import { oneLine, printable } from './text.js';

const text = (allowed: string) => v.string(allowed);
const path = v.optional(text('a path'));
const name = v.optional(
  v.pipe(
    text('one line of text'),
    v.transform((value) => oneLine(printable(value))),
  ),
);
const flag = v.optional(
  v.pipe(
    text('true or false'),
    v.regex(/^(?:true|false|yes|no|on|off)$/i, 'true or false'),
    v.transform((value) => /^(?:true|yes|on)$/i.test(value)),
  ),
  'false',
);
const listOf = <T>(item: v.GenericSchema<string, T>) =>
  v.optional(
    v.pipe(
      v.unknown(),
      v.transform((value) => [value].flat()),
      v.array(item),
    ),
    [],
  );
const section = <E extends v.ObjectEntries>(entries: E) =>
  v.optional(v.object(entries, 'a section with keys below it'), {} as never);

/** Python's `(?i)` prefix is understood, since configs come from the Python tool. */
function compile(source: string): RegExp | undefined {
  const body = source.replace(/^\(\?i\)/, '');
  try {
    return new RegExp(body, `gm${body === source ? '' : 'i'}${/\\p\{/.test(body) ? 'u' : ''}`);
  } catch {
    return undefined;
  }
}

const ID = 'up to 200 Latin letters, digits, ".", "-" and "_"';
const WHOLE_NUMBER = 'a whole number from 1';
const PATTERN = 'a regular expression in JavaScript syntax, in quotes';

const ConfigSchema = v.object(
  {
    workstation: section({
      id: v.optional(v.pipe(text(ID), v.check(isSafeId, ID))),
      label: name,
      index: v.optional(
        v.pipe(text(WHOLE_NUMBER), v.regex(/^0*[1-9]\d{0,5}$/, WHOLE_NUMBER), v.transform(Number)),
      ),
    }),
    project: section({ root: path, name, also: listOf(text('a path or a workspace URI')) }),
    cursor: section({ home: path, transcripts_dir: path, user_data_dir: path }),
    export: section({
      output_dir: path,
      index_language: v.optional(
        v.pipe(text('en or ru'), v.toLowerCase(), v.picklist(LANGUAGES, 'en or ru')),
      ),
      redact: section({
        patterns: listOf(
          v.pipe(
            text(PATTERN),
            v.check((source) => compile(source) !== undefined, PATTERN),
            v.transform((source) => compile(source)!),
          ),
        ),
        allow: listOf(text('a value to leave as it is')),
      }),
    }),
    import: section({ overwrite_existing: flag, sidebar: flag }),
  },
  'a set of sections, as in config/config.example.yml',
);

export type Config = v.InferOutput<typeof ConfigSchema>;

/** Every key, with dots, that a schema or a value has. */
function listKeys(node: unknown, childrenOf: (node: unknown) => object | undefined, prefix = ''): string[] {
  return Object.entries(childrenOf(node) ?? {}).flatMap(([key, child]) => [
    prefix + key,
    ...listKeys(child, childrenOf, `${prefix}${key}.`),
  ]);
}

const KNOWN_KEYS = listKeys(ConfigSchema, (schema) =>
  asObject((asObject(asObject(schema)?.wrapped) ?? asObject(schema))?.entries),
);

/** Keys in any letter case, and values left empty, mean what people intend by them. */
function tidy(value: unknown): unknown {
  if (typeof value === 'string') return /^(?:null|~|)$/i.test(value.trim()) ? undefined : value;
  if (Array.isArray(value)) return value.map(tidy).filter((item) => item !== undefined);
  const fields = asObject(value);
  return (
    fields &&
    Object.fromEntries(
      Object.entries(fields).map(([key, field]) => [key.toLowerCase().replaceAll('-', '_'), tidy(field)]),
    )
  );
}

function suggestKey(key: string): string | undefined {
  const last = (dotted: string): string => dotted.split('.').at(-1)!;
  return (
    nearest(key, KNOWN_KEYS, last(key).length > 4 ? 3 : 2) ??
    KNOWN_KEYS.find((known) => last(known) === last(key) && last(key) !== 'name')
  );
}

/** A likely typo is an error, since a mistyped `redact` would leak. Any other unknown key is a warning. */
export function checkConfig(document: unknown, file: string, warn: (message: string) => void): Config {
  const value = tidy(document) ?? {};
  const faults: string[] = [];
  const keys = listKeys(value, asObject);
  for (const key of keys.filter((found) => !KNOWN_KEYS.includes(found))) {
    const parent = key.replace(/\.?[^.]*$/, '');
    if (parent && keys.includes(parent) && !KNOWN_KEYS.some((known) => known.startsWith(`${parent}.`))) {
      continue;
    }
    const suggestion = suggestKey(key);
    if (suggestion) faults.push(`unknown key ${key}. Did you mean ${suggestion}?`);
    else warn(`${file}: unknown key ${key} is ignored.`);
  }
  for (const key of Object.keys(asObject(value) ?? {}).filter((found) => found.includes('.'))) {
    faults.push(`${key} must be written as a section, with each part on its own indented line.`);
  }
  const result = v.safeParse(ConfigSchema, Array.isArray(value) ? 'a list' : value);
  for (const issue of result.issues ?? []) {
    const key = v.getDotPath(issue) ?? 'the file';
    // A value under `redact` may be the secret itself.
    const shown =
      typeof issue.input === 'string' && !key.includes('redact') ? `, not "${oneLine(issue.input, 60)}"` : '';
    faults.push(
      `${key.replace(/\.(\d+)$/, (_, index) => ` (item ${Number(index) + 1})`)} must be ${issue.message}${shown}.`,
    );
  }
  if (!result.success || faults.length > 0) {
    throw new UsageError(faults.map((fault) => `${file}: ${fault}`).join('\n'));
  }
  return result.output;
}
