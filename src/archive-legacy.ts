import { dump } from 'js-yaml';
import type { Draft } from './archive-draft.js';
import { INDEX, LEGACY, MANIFEST, REGISTRY } from './archive-folder.js';
import { listTranscripts } from './cursor-transcript-files.js';
import { asObject, parseJson } from './json.js';
import { splitLines } from './text.js';
import { parseYaml } from './yaml.js';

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
