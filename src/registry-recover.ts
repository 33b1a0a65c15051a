import { asObject, asString } from './json.js';
import { AUTOMATIC_CODE, FIELD_NAMES } from './registry.js';
import { parseYaml } from './yaml.js';

// Reads a registry that a formatter and then a merge have garbled.
//
// Prettier gives each field a line. Where both sides then add a record, git's union keeps the lines that they
// start and end with only once:
//
//   - {
//       kind: copy,
//       id: ours,
//       id: theirs,
//       rev: 1,
//       source: database,
//     }

type LooseRecord = Record<string, unknown>;

/** A run of fields in a record's order. `isCut` means that no `}` follows it, as with `id: ours` above. */
interface Piece {
  fields: LooseRecord;
  isCut: boolean;
}

const RECORD_FIELDS: ReadonlyMap<unknown, string[]> = FIELD_NAMES;
/** The last field that a record of each kind nearly always has, where that is not its last. */
const LAST_USUAL: Record<string, string> = { chat: 'created', label: 'code', workstation: 'index' };

function readMapping(text: string): LooseRecord | undefined {
  const parsed = parseYaml(text);
  return 'value' in parsed ? asObject(parsed.value) : undefined;
}

function comesAfter(key: string, last: string, kind: unknown): boolean {
  return (kind ? [RECORD_FIELDS.get(kind) ?? []] : [...RECORD_FIELDS.values()]).some(
    (keys) => keys.includes(last) && keys.indexOf(key) > keys.indexOf(last),
  );
}

function splitPieces(text: string): Piece[] | undefined {
  const pieces: Piece[] = [];
  let open: Piece | undefined;
  // A long value goes on in lines that do not start with a key.
  const lines = text
    .replace(/^[ \t]*#.*/gm, '')
    .trim()
    .split(/\s*\n\s*(?=- \{|\}|[a-z_]+:\s)/);
  for (const line of lines) {
    if (line === '- {' || line === '}') {
      if (open && line === '}') open.isCut = false;
      open = undefined;
      continue;
    }
    const isWhole = line.startsWith('- ');
    const fields = readMapping(isWhole ? line.slice(2) : `{ ${line} }`);
    const [key, ...others] = Object.keys(fields ?? {});
    if (!key || (!isWhole && (others.length > 0 || !line.startsWith(`${key}:`)))) return undefined;
    if (isWhole && !fields?.kind) return undefined;
    if (open && !isWhole && comesAfter(key, Object.keys(open.fields).at(-1)!, open.fields.kind)) {
      Object.assign(open.fields, fields);
    } else {
      pieces.push({ fields: fields!, isCut: !isWhole });
      open = isWhole ? undefined : pieces.at(-1);
    }
  }
  return pieces;
}

function couldBeOfKind(fields: LooseRecord, kind: unknown): boolean {
  if (!Object.keys(fields).every((key) => RECORD_FIELDS.get(kind)?.includes(key))) return false;
  const isAutomatic = AUTOMATIC_CODE.test(asString(fields.code) ?? '');
  // A wrong guess at `forgotten` would delete a chat.
  if (kind === 'forgotten') return isAutomatic && 'id' in fields;
  if (kind === 'chat') return 'created' in fields || 'slug' in fields || !('id' in fields);
  if (kind === 'retired') return AUTOMATIC_CODE.test(asString(fields.id) ?? '');
  return kind === 'copy' ? 'source' in fields || 'writer' in fields : kind !== 'label' || !isAutomatic;
}

function pick(fields: LooseRecord, keys: string[]): LooseRecord {
  return Object.fromEntries(keys.filter((key) => key in fields).map((key) => [key, fields[key]]));
}

/** Gives a piece with no `kind` the first fields of an earlier record. False if it cannot tell which. */
function restoreStarts(pieces: Piece[]): boolean {
  for (const [index, piece] of pieces.entries()) {
    if (piece.fields.kind) continue;
    const donor = pieces.findLast(({ fields }, at) => at < index && couldBeOfKind(piece.fields, fields.kind));
    // Without an id, only the record just above can be its own. A guess could swap two chats' codes.
    if (!donor || (!piece.fields.id && donor !== pieces[index - 1])) return false;
    const keys = RECORD_FIELDS.get(donor.fields.kind)!;
    const start = keys.indexOf(Object.keys(piece.fields)[0]!);
    piece.fields = { ...pick(donor.fields, keys.slice(0, start)), ...piece.fields };
  }
  return true;
}

/** Gives a piece with no closing brace the last fields of a later record. False if none is closed. */
function restoreEnds(pieces: Piece[]): boolean {
  for (const [index, { fields, isCut }] of pieces.entries()) {
    if (!isCut) continue;
    const closed = pieces.slice(index + 1).filter((other) => !other.isCut);
    if (closed.length === 0) return false;
    const isSubagent = fields.kind === 'chat' && 'created' in fields && !fields.code;
    const donor =
      closed.find((other) => other.fields.kind === fields.kind && (!isSubagent || other.fields.parent))
        ?.fields ?? {};
    const keys = RECORD_FIELDS.get(fields.kind) ?? [];
    const rest = keys.slice(keys.indexOf(Object.keys(fields).at(-1)!) + 1);
    // Past the usual fields, the rest may be the other side's alone. Only a subagent has no code.
    const usual = LAST_USUAL[String(fields.kind)];
    const shared = !usual || rest.includes(usual) ? rest : isSubagent ? ['parent'] : [];
    // Only a transcript lacks times.
    const isUndated = pieces.some(
      ({ fields: other }) => other.id === fields.id && other.source === 'transcript',
    );
    Object.assign(
      fields,
      pick(donor, isUndated ? [...shared, ...rest.filter((key) => key === 'estimated')] : shared),
    );
  }
  return true;
}

/** The records of a registry that was reformatted and then united. Undefined if it is damaged in another way. */
export function readUnitedRecords(text: string): LooseRecord[] | undefined {
  const pieces = splitPieces(text);
  if (!pieces?.length || !restoreStarts(pieces) || !restoreEnds(pieces)) return undefined;
  return pieces.map(({ fields }) => fields);
}
