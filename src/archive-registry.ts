import * as v from 'valibot';
import { CamError } from './errors.js';
import { refuseConflictMarkers } from './git-conflict-markers.js';
import { sha256 } from './hash.js';
import { asObject, asString } from './json.js';
import { FORMAT_VERSION, formatRecord, RecordSchema, type AnyRecord, type Registry } from './registry.js';
import { readUnitedRecords } from './registry-recover.js';
import type { Cache } from './user-cache.js';
import { parseYaml } from './yaml.js';

const HEADER = `# CAM's registry: one record a line, so that git can merge it. You may edit the records.
# For each kind and id the highest rev wins. Comments are dropped when CAM next changes this file.
`;

/** Records from a file that a merge interleaved, which the next write replaces. */
const recovered = new WeakSet<AnyRecord[]>();

export function checkFormatVersion(version: unknown, path: string): void {
  if (!(Number(version) > FORMAT_VERSION)) return;
  throw new CamError(
    'newer-format',
    `${path} is in archive format ${Number(version)}, and this CAM knows only up to ${FORMAT_VERSION}.`,
    'Update CAM; nothing was changed.',
  );
}

/** Tells CAM's registry, even a damaged one, from the Python tool's. */
export function isOwnRegistry(text: string): boolean {
  return /\bkind["']?: *["']?(?:format|project)\b/.test(text);
}

export function parseRegistry(text: string, path: string, cache?: Cache): AnyRecord[] {
  // Parsing YAML is slow, and most runs find the registry as the last one did.
  const known = cache?.get<AnyRecord[]>('registry', sha256(text));
  if (known) return known;
  refuseConflictMarkers(text, path);
  const fail = (fault: string): never => {
    throw new CamError('damaged', `${path} is damaged: ${fault}.`, 'Mend it, or restore it from git.');
  };
  const parsed = parseYaml(text);
  // A union can also be valid YAML, with a record that has lost its first line to another.
  const isWhole = 'value' in parsed && [parsed.value].flat().every((item) => asObject(item)?.kind);
  const united = isWhole ? undefined : readUnitedRecords(text);
  const value = united ?? ('fault' in parsed ? fail(parsed.fault) : parsed.value);
  if (!Array.isArray(value)) return fail('it is not a list of records');
  const items = value.map(asObject);
  for (const item of items) if (item?.kind === 'format') checkFormatVersion(item.version, path);
  const records = items.map((item, index) => {
    const result = v.safeParse(RecordSchema, item);
    if (result.success) return result.output;
    const [issue] = result.issues;
    const allowed = issue.kind === 'validation' ? issue.message : issue.expected;
    const fault =
      issue.received === 'undefined' ? 'is missing' : `is ${issue.received}, but must be ${allowed}`;
    return fail(
      `in record ${index + 1} (${asString(item?.id) ?? 'no id'}), ${v.getDotPath(issue) ?? 'kind'} ${fault}`,
    );
  });
  if (united) recovered.add(records);
  else cache?.set('registry', sha256(text), records);
  return records;
}

/** Undefined when the file already says exactly this, which leaves its comments and layout alone. */
export function formatRegistry(registry: Registry, onDisk: AnyRecord[]): string | undefined {
  const body = registry.lines().join('\n');
  return !recovered.has(onDisk) && body === onDisk.map(formatRecord).join('\n')
    ? undefined
    : `${HEADER}${body}\n`;
}
