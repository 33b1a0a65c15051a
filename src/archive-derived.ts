import * as v from 'valibot';
import type { Archive } from './archive.js';
import {
  ATTRIBUTE_LINES,
  ATTRIBUTES,
  INDEX,
  listMarkdown,
  MANIFEST,
  NPM_IGNORE,
  PRETTIER_CONFIG,
  PRETTIER_SETTINGS,
} from './archive-folder.js';
import { checkFormatVersion } from './archive-registry.js';
import { asObject, parseJson } from './json.js';
import { foldName } from './path-rules.js';
import type { RegisteredChat } from './registry.js';
import { SummarySchema, type Listed, type Summary } from './registry-listing.js';
import type { Page, Relative } from './render-chat.js';
import { renderIndex } from './render-index.js';
import { findAll } from './text.js';

const CHAT_KEY = 'chat:';

export function isOwnManifest(text: string): boolean {
  return /"formatVersion": *\d/.test(text);
}

/** Whether a formatter has put each field on a line of its own. */
export function isReformattedManifest(text: string): boolean {
  return isOwnManifest(text) && /^[ \t]+"title":/m.test(text);
}

/** A union of two reformatted manifests is no JSON, but most entries still have their fields below their key. */
function readUnited(text: string): Record<string, unknown> {
  const readFields = (part: string): unknown => {
    const lines = part.match(/^[ \t]+"\w+": (?:".*"|\w+)/gm) ?? [];
    return parseJson(`{${lines.reverse().join()}}`);
  };
  const parts = text.split(/^[ \t]+"(?=chat:)/m).slice(1);
  return {
    ...Object.fromEntries(parts.map((part) => [part.split('"', 1)[0]!, readFields(part)])),
    formatVersion: /"formatVersion": *(\d+)/.exec(text)?.[1],
  };
}

/** A merge with a branch in an older format unites the two last lines, and the first of them has no comma. */
export function joinFormats(manifest: string): string {
  return manifest.replace(/"formatVersion": *\d+(?=\s*")/g, '$&,');
}

/** The manifest is derived, so an entry that does not hold is simply worked out again. */
export function parseManifest(text: string, path: string): Map<string, Summary> {
  const manifest =
    asObject(parseJson(text) ?? parseJson(joinFormats(text))) ??
    (isReformattedManifest(text) ? readUnited(text) : {});
  checkFormatVersion(manifest.formatVersion, path);
  return new Map(
    Object.entries(manifest).flatMap(([key, value]): [string, Summary][] => {
      const result = v.safeParse(SummarySchema, value);
      return key.startsWith(CHAT_KEY) && result.success ? [[key.slice(CHAT_KEY.length), result.output]] : [];
    }),
  );
}

/** Each chat's line ends in a comma and a fixed key comes last, so any union of lines is still JSON. */
function formatManifest(chats: (Listed & { files: string[] })[], format: number): string {
  const lines = chats.map(({ id, code, parent, files, ...rest }) => {
    const fields = { code, parent, ...v.parse(SummarySchema, rest), files };
    return `  ${JSON.stringify(CHAT_KEY + id)}: ${JSON.stringify(fields)},\n`;
  });
  return `{\n${lines.join('')}  "formatVersion": ${format}\n}\n`;
}

// What the derived files should hold. Writing them and checking them both start here.

export function planPages(archive: Archive, entries: RegisteredChat[]): Map<string, Page> {
  const relatives = new Map(
    entries.map(({ id, code, markdown }): [string, Relative] => [id, { id, code, markdown }]),
  );
  const subagents = new Map<string, Relative[]>(entries.map(({ id }) => [id, []]));
  for (const { id, parent } of entries) subagents.get(parent ?? '')?.push(relatives.get(id)!);
  return new Map(
    entries.map(({ id, code, markdown, workstation, created, parent, forkOf }) => [
      id,
      {
        entry: { id, code, markdown, workstation, created },
        language: archive.language,
        parent: relatives.get(parent ?? ''),
        original: relatives.get(forkOf ?? ''),
        subagents: subagents.get(id)!,
      },
    ]),
  );
}

export function indexFiles(
  archive: Archive,
  chats: Listed[],
  keepsOwnLines = true,
): [name: string, text: string][] {
  const readOwn = (name: string): string | undefined =>
    keepsOwnLines ? archive.folder.read(name) : undefined;
  const withFiles = chats.map((chat) => ({
    ...chat,
    files: [
      ...Object.values(archive.fileNames(chat.id)).filter((name) => archive.folder.stat(name)),
      chat.markdown,
    ],
  }));
  const ownLines = (readOwn(ATTRIBUTES) ?? '')
    .split(/\r?\n/)
    .filter((line) => line.trim() && !/^[<=>|]{7}/.test(line));
  return [
    [ATTRIBUTES, `${[...new Set([...ATTRIBUTE_LINES, ...ownLines])].join('\n')}\n`],
    [PRETTIER_CONFIG, readOwn(PRETTIER_CONFIG) ?? PRETTIER_SETTINGS],
    [NPM_IGNORE, "# Keeps the chats out of the project's npm package.\n*\n"],
    [MANIFEST, formatManifest(withFiles, archive.format)],
    [INDEX, renderIndex(chats, archive.registry.get('project', 'project')?.name ?? '', archive.language)],
  ];
}

/** A merge can leave a field in the front matter twice. */
function readPageFields(archive: Archive, name: string): (field: string) => string[] {
  const head = archive.folder.read(name)?.slice(0, 2000) ?? '';
  return (field) => findAll(new RegExp(`^${field}: "?([\\w.-]+)`, 'gm'), head).map((match) => match[1]!);
}

export function showsForgottenChat(archive: Archive, name: string): boolean {
  return readPageFields(archive, name)('id').some((id) => archive.registry.isForgotten(id));
}

/**
 * Whether CAM wrote this Markdown for a chat that has since been renamed or forgotten. A person's copy has
 * the same front matter, so the name too must be one that CAM gave.
 */
function isOutdatedPage(archive: Archive, name: string, given: Set<string>): boolean {
  const listValues = readPageFields(archive, name);
  const [, code = '', slug] = /^markdown\/([^/]+?)--([^/]+)\.md$/.exec(name) ?? [];
  return listValues('id').some(
    (id) =>
      given.has(name) ||
      (name === `markdown/subagents/${id}.md` && archive.registry.isForgotten(id)) ||
      (listValues('code').map(foldName).includes(foldName(code)) && given.has(`${id} ${slug}`)),
  );
}

/** Files that must go: those of forgotten chats, and Markdown under a chat's earlier name. */
export function leftoverFiles(
  archive: Archive,
  entries: RegisteredChat[],
  earlier = new Set<string>(),
): string[] {
  const current = new Set(entries.map(({ markdown }) => markdown));

  const forgotten = [...archive.filesOnDisk]
    .filter(([id]) => archive.registry.isForgotten(id))
    .flatMap(([, files]) => files.map(({ name }) => name));
  const byFolded = new Map([...current].map((name) => [foldName(name), name]));
  const onDisk = new Set(listMarkdown(archive.folder));
  // A disk that ignores letter case lists a page under one spelling, and answers to the other too.
  const isAlias = (name: string): boolean => {
    const page = byFolded.get(foldName(name));
    return page !== undefined && !onDisk.has(page) && archive.folder.stat(page) !== undefined;
  };
  const others = [...onDisk].filter((name) => !current.has(name) && !isAlias(name));
  // After a merge the manifest can list a chat twice, which parsing it would hide.
  const manifest = others.length > 0 ? archive.folder.read(MANIFEST) : undefined;
  const given = new Set([
    ...(manifest?.match(/(?<=")markdown\/[^"]+/g) ?? []),
    ...archive.recordsOnDisk.flatMap((record) => ('slug' in record ? `${record.id} ${record.slug}` : [])),
  ]);
  const outdated = others.filter((name) => earlier.has(name) || isOutdatedPage(archive, name, given));
  return [...forgotten, ...outdated];
}
