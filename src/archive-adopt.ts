import { MANIFEST, REGISTRY, type ArchiveFolder } from './archive-folder.js';
import { listFolder } from './files.js';
import { parseJson } from './json.js';
import { LIMITS } from './limits.js';
import { AUTOMATIC_CODE, CODE, type Registry } from './registry.js';
import { parseYaml } from './yaml.js';

// Chats that the registry does not know: the Python tool's, whose own files have no documented shape.

export interface Stray {
  id: string;
  parent?: string;
}

const CODE_LIKE = /^w\d+[.-]/i;
const CODE_FIELD = /code|label$|context/i;

export function listMarkdown(folder: ArchiveFolder): string[] {
  return ['markdown', 'markdown/subagents'].flatMap((below) =>
    listFolder(folder.checkFolder(below))
      .filter((entry) => entry.isFile() && entry.name.endsWith('.md'))
      .map(({ name }) => `${below}/${name}`),
  );
}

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
    codes.set(id, [...(codes.get(id) ?? []), code]);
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
