import { join, relative } from 'node:path';
import * as v from 'valibot';
import { isSafeId } from './chat.js';
import type { Environment } from './environment.js';
import { explain, UsageError } from './errors.js';
import { exists, readText, statFile } from './files.js';
import { findMainCheckout } from './git-repository.js';
import { asObject, dig, omit, type JsonObject } from './json.js';
import { LIMITS } from './limits.js';
import { isInside, resolvePath } from './path-rules.js';
import { LANGUAGES } from './registry.js';
import { nearest, oneLine, printable } from './text.js';
import { parseYaml } from './yaml.js';

// Each schema's message says what is allowed.
const path = v.optional(v.string('a path'));
const name = v.optional(
  v.pipe(
    v.string('one line of text'),
    v.transform((value) => oneLine(printable(value))),
  ),
);
const yesOrNo = v.optional(
  v.pipe(
    v.string('true or false'),
    v.regex(/^(?:true|false|yes|no|on|off)$/i, 'true or false'),
    v.transform((value) => /^(?:true|yes|on)$/i.test(value)),
  ),
  'false',
);
const oneOrMany = <T>(item: v.GenericSchema<string, T>) =>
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
function compilePattern(source: string): RegExp | undefined {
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
      id: v.optional(v.pipe(v.string(ID), v.check(isSafeId, ID))),
      label: name,
      index: v.optional(
        v.pipe(v.string(WHOLE_NUMBER), v.regex(/^0*[1-9]\d{0,5}$/, WHOLE_NUMBER), v.transform(Number)),
      ),
    }),
    project: section({ root: path, name, also: oneOrMany(v.string('a path or a workspace URI')) }),
    cursor: section({ home: path, transcripts_dir: path, user_data_dir: path }),
    export: section({
      output_dir: path,
      index_language: v.optional(
        v.pipe(v.string('en or ru'), v.toLowerCase(), v.picklist(LANGUAGES, 'en or ru')),
      ),
      redact: section({
        patterns: oneOrMany(
          v.pipe(
            v.string(PATTERN),
            v.check((source) => compilePattern(source) !== undefined, PATTERN),
            v.transform((source) => compilePattern(source)!),
          ),
        ),
        allow: oneOrMany(v.string('a value to leave as it is')),
      }),
      include: section({
        paths: oneOrMany(v.string('a path, or a pattern such as notes/*.md')),
        servers: oneOrMany(v.string("an MCP server's name")),
      }),
    }),
    sync: section({
      remote: v.optional(v.string("a remote's name or a URL")),
      branch: v.optional(v.string("a branch's name")),
    }),
    import: section({ overwrite_existing: yesOrNo, sidebar: yesOrNo }),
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
function normalise(value: unknown): unknown {
  if (typeof value === 'string') return /^(?:null|~|)$/i.test(value.trim()) ? undefined : value;
  if (Array.isArray(value)) return value.map(normalise).filter((item) => item !== undefined);
  const fields = asObject(value);
  return (
    fields &&
    Object.fromEntries(
      Object.entries(fields).map(([key, field]) => [
        key.toLowerCase().replaceAll('-', '_'),
        normalise(field),
      ]),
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
function checkConfig(document: unknown, file: string, warn: (message: string) => void): Config {
  const value = normalise(document) ?? {};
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

export const LOCAL_CONFIG = join('config', 'workstations', 'local.yml');
const SHARED_CONFIG = join('config', 'config.yml');

function readConfigText(file: string): string {
  try {
    return readText(file, LIMITS.config) ?? '';
  } catch (error) {
    throw new UsageError(`Could not read the config. ${explain(error)}`);
  }
}

const hasSection = (text: string, name: string): boolean =>
  new RegExp(String.raw`^\uFEFF?(?:\s*\{\s*)?["']?${name}["']?\s*:`, 'im').test(text);

/** One that is over the limit is an application's own. */
function readSharedText(file: string): string {
  return (statFile(file)?.size ?? Infinity) > LIMITS.config ? '' : readConfigText(file);
}

/** Many applications have a `config/config.yml` of their own. A team's for CAM may hold only its patterns. */
function isForCam(file: string): boolean {
  const text = readSharedText(file);
  return (
    hasSection(text, 'workstation') ||
    (hasSection(text, 'export') && /\bredact\b[^]*\bpatterns\b/i.test(text))
  );
}

export function findConfigFile(env: Environment, flag: string | undefined, root: string): string | undefined {
  const named = flag ?? (env.vars.CAM_CONFIG || undefined);
  if (named !== undefined) {
    const file = resolvePath(named, env.cwd, env.home);
    if (statFile(file)?.isFile()) return file;
    throw new UsageError(
      `The config ${file}, named by ${flag === undefined ? 'CAM_CONFIG' : '--config'}, does not exist.`,
    );
  }
  const short = env.hostname.split('.')[0]!;
  const hosts = [...new Set([env.hostname, short, short.toLowerCase()])].map((host) =>
    join('config', 'workstations', `${host}.yml`),
  );
  const main = findMainCheckout(env, root);
  const search = (folder: string, twin = folder): string | undefined =>
    // A worktree lacks what git ignores, so the main checkout's own files come before any that it has.
    [twin, folder].flatMap((base) => [...hosts, LOCAL_CONFIG].map((name) => join(base, name))).find(exists) ??
    [folder, twin].map((base) => join(base, SHARED_CONFIG)).find(folder === env.camDir ? exists : isForCam);
  const camTwin =
    main && isInside(env.camDir, main.top) ? join(main.mainTop, relative(main.top, env.camDir)) : undefined;
  return search(root, main?.twin) ?? search(env.camDir, camTwin);
}

function parseConfig(text: string, file: string): unknown {
  const parsed = parseYaml(text);
  if ('value' in parsed) return parsed.value;
  // In "D:\work", YAML takes the backslash for an escape.
  const hint = /"[^"\n]*\\/.test(text) ? " Put a value with backslashes in 'single quotes'." : '';
  throw new UsageError(`${file} is not valid YAML: ${parsed.fault}.${hint}`);
}

/** An application's file need not be YAML that CAM can read, so then that section is read by itself. */
function readSyncSection(text: string): JsonObject | undefined {
  const section = /^\uFEFF?sync *:.*(?:\r?\n(?:[ \t#].*)?)*/im.exec(text)?.[0] ?? '';
  const [parsed] = [text, section].map(parseYaml).filter((one) => 'value' in one);
  return asObject(asObject(normalise(parsed?.value))?.sync);
}

/** What the project's `config/config.yml` says for the whole team: its patterns, and its place. */
function readTeamSettings(file: string, warn: (message: string) => void): Config {
  const [text, isCams] = [readSharedText(file), isForCam(file)];
  const sync = /\bsync\b/i.test(text) ? readSyncSection(text) : undefined;
  const isPlace = Object.entries(sync ?? {}).every(
    ([key, value]) => ['remote', 'branch'].includes(key) && typeof value !== 'object',
  );
  if (!isPlace && isCams) warn(`${file}: sync is ignored, since it holds more than a remote and a branch.`);
  const patterns = isCams
    ? dig(asObject(normalise(parseConfig(text, file))), 'export', 'redact', 'patterns')
    : undefined;
  return checkConfig({ export: { redact: { patterns } }, sync: isPlace ? sync : undefined }, file, warn);
}

/** The config that the search found, with the team's settings from each of these folders beside it. */
export function loadConfig(
  file: string | undefined,
  folders: string[],
  warn: (message: string) => void,
): Config {
  const teamFiles = folders.map((folder) => join(folder, SHARED_CONFIG)).filter(exists);
  const document = file === undefined ? undefined : parseConfig(readConfigText(file), file);
  const own = teamFiles.includes(file ?? '') ? omit(asObject(normalise(document)) ?? {}, ['sync']) : document;
  const config = checkConfig(own, file ?? '', warn);
  const { redact } = config.export;
  for (const team of teamFiles.map((one) => readTeamSettings(one, warn))) {
    const known = new Set(redact.patterns.map(String));
    redact.patterns.push(...team.export.redact.patterns.filter((pattern) => !known.has(String(pattern))));
    if (!namesPlace(config)) config.sync = team.sync;
  }
  return config;
}

export function namesPlace({ sync }: Config): boolean {
  return (sync.remote ?? sync.branch) !== undefined;
}
