import { dump } from 'js-yaml';
import type { Draft } from './archive-draft.js';
import { INDEX, LEGACY, listMarkdown, MANIFEST, REGISTRY, type ArchiveFolder } from './archive-folder.js';
import { listTranscripts } from './cursor-transcript-files.js';
import { asObject, parseJson } from './json.js';
import { LIMITS } from './limits.js';
import { addToList } from './maps.js';
import { scrubText } from './redact-chat.js';
import { AUTOMATIC_CODE, CODE, type Registry } from './registry.js';
import { splitLines } from './text.js';
import { parseYaml } from './yaml.js';

// The Python tool's own files have no documented shape, so these look for chat ids and codes wherever they stand.

export interface Stray {
  id: string;
  parent?: string;
}

const CODE_LIKE = /^w\d+[.-]/i;
const CODE_FIELD = /code|label$|context/i;

/** Finds every mapping that holds one chat id and a code, whichever of them is the key. */
function collectCodes(
  node: unknown,
  key: string,
  idIn: (text: string) => string | undefined,
  tie: (id: string, code: string) => void,
  depth = 0,
): void {
  if (depth > 20) return;
  const fields = typeof node === 'object' && node !== null ? Object.entries(node) : [];
  const texts = (typeof node === 'string' ? [['', node]] : fields).filter(
    (field): field is [string, string] => typeof field[1] === 'string' && !/parent/i.test(field[0]),
  );
  const ids = new Set([key, ...texts.map(([, text]) => text)].flatMap((text) => idIn(text) ?? []));
  if (ids.size === 1) {
    const codes = [['', key], ...texts].filter(
      ([name = '', text = '']) =>
        CODE_LIKE.test(text) || (CODE_FIELD.test(name) && !/workstation/i.test(name)),
    );
    for (const [, code = ''] of codes) {
      if (CODE.test(code) && !code.endsWith('.md') && !ids.has(code)) tie([...ids][0]!, code);
    }
  }
  for (const [name, value] of fields) {
    if (!/parent/i.test(name)) collectCodes(value, name, idIn, tie, depth + 1);
  }
}

/** Registers the strays, with the codes and Markdown files that anything in the archive ties to them. */
export function adoptStrays(
  strays: Stray[],
  registry: Registry,
  folder: ArchiveFolder,
  takenFiles: Set<string>,
): void {
  const ids = new Set(strays.map(({ id }) => id));
  const idIn = (text: string): string | undefined =>
    [
      text,
      text
        .split(/[\\/]/)
        .at(-1)!
        .replace(/\.\w+$/, ''),
    ].find((name) => ids.has(name));
  const codes = new Map<string, string[]>();
  const owners = new Map<string, string>();
  const tie = (id: string, code: string): void => {
    addToList(codes, id, code);
    if (!owners.has(code)) owners.set(code, id);
  };

  const parsed = parseYaml(folder.read(REGISTRY, LIMITS.index) ?? '');
  const manifest = folder.read(MANIFEST, LIMITS.index) ?? '';
  collectCodes('value' in parsed ? parsed.value : undefined, '', idIn, tie);
  collectCodes(parseJson(manifest.replaceAll('"chat:', '"')), '', idIn, tie);

  const files = new Map<string, string>();
  // The shortest name wins, since a person's copy of a page mostly has a longer one.
  const pages = listMarkdown(folder).filter((name) => !takenFiles.has(name));
  for (const file of pages.sort((a, b) => b.length - a.length)) {
    const [, prefix = ''] = /([^/]+?)(?:--[^/]*)?\.md$/.exec(file) ?? [];
    const isCoded = CODE.test(prefix) && (CODE_LIKE.test(prefix) || file.includes('--'));
    const namedInside = (): string | undefined =>
      folder
        .read(file)
        ?.slice(0, 2000)
        .match(/[\w-]+/g)
        ?.find((word) => ids.has(word));
    const id = idIn(file) ?? owners.get(prefix) ?? (isCoded ? namedInside() : undefined);
    if (id === undefined) continue;
    if (isCoded && prefix !== id) tie(id, prefix);
    if (isCoded || !files.has(id)) files.set(id, file);
  }

  for (const { id, parent } of strays) {
    const code = codes.get(id)?.find((known) => AUTOMATIC_CODE.test(known));
    const label = codes.get(id)?.find((known) => !AUTOMATIC_CODE.test(known));
    registry.set('chat', id, { code, parent, file: label ? undefined : files.get(id) });
    if (label) registry.set('label', id, { code: label, file: files.get(id) });
  }
}

/** Takes out each record that names a chat. The Python tool's files have no documented shape. */
function prune(node: unknown, namesChat: (value: unknown) => boolean, depth = 0): unknown {
  if (typeof node !== 'object' || node === null || depth > 20) return node;
  // `{ <id>: w1-2, <id>: w1-3 }` is a list of records, where `{ id: <id>, title: … }` is one.
  const isAbout = (value: unknown): boolean => {
    const fields = Object.entries(asObject(value) ?? {});
    const isRecord = fields.every(([key]) => /^[a-z_]+$/i.test(key));
    return namesChat(value) || (isRecord && fields.some(([, field]) => namesChat(field)));
  };
  const kept = Object.entries(node)
    .filter(([key, value]) => !namesChat(key) && !isAbout(value))
    .map(([key, value]) => [key, prune(value, namesChat, depth + 1)]);
  return Array.isArray(node) ? kept.map(([, value]) => value) : Object.fromEntries(kept);
}

/** Removes forgotten chats from `legacy/`, and leaves the others as they are. */
export function forgetInLegacy({ folder, transaction, registry, recordsOnDisk }: Draft): void {
  if (!folder.stat(LEGACY)) return;
  const records = [...recordsOnDisk, ...registry.all('forgotten')].filter(({ id }) =>
    registry.isForgotten(id),
  );
  const names = new Set(records.flatMap((record) => [record.id, 'code' in record ? record.code : undefined]));
  // As in `w1-2`, `markdown/w1-2--title.md` or `raw/<id>.jsonl`.
  const namesChat = (value: unknown): boolean =>
    typeof value === 'string' &&
    value.split(/--|\.(?:md|jsonl|txt)\b|[^\w.-]/).some((word) => names.has(word));

  for (const { id, parent, name } of listTranscripts(folder.checkFolder(LEGACY))) {
    if (names.has(id) || (parent && names.has(parent))) transaction.remove(`${LEGACY}/${name}`);
  }
  for (const name of [REGISTRY, MANIFEST, INDEX]) {
    const text = folder.read(`${LEGACY}/${name}`);
    if (!namesChat(text)) continue;
    const yaml = name === REGISTRY ? parseYaml(text!) : undefined;
    const json = name === MANIFEST ? parseJson(text!) : undefined;
    let kept = splitLines(text!)
      .filter((line) => !namesChat(line))
      .join('');
    if (yaml && 'value' in yaml) kept = dump(prune(yaml.value, namesChat));
    if (json) kept = `${JSON.stringify(prune(json, namesChat), null, 2)}\n`;
    transaction.put(`${LEGACY}/${name}`, kept);
  }
}

/** Applies today's rules to the copies in `legacy/`. */
export function scrubLegacy({ folder, transaction, settings }: Draft): void {
  if (!folder.stat(LEGACY)) return;
  for (const name of [
    REGISTRY,
    MANIFEST,
    INDEX,
    ...listTranscripts(folder.checkFolder(LEGACY)).map((file) => file.name),
  ]) {
    const text = folder.read(`${LEGACY}/${name}`);
    if (text) transaction.update(`${LEGACY}/${name}`, scrubText(text, settings.rules));
  }
}
