import * as v from 'valibot';
import { isSafeId } from './chat.js';
import { getOrAdd } from './maps.js';
import { compareText, oneLine, printable } from './text.js';

export const FORMAT_VERSION = 2;
/** The Python tool's archive has no version of its own. */
export const PYTHON_FORMAT = 0;
export const LANGUAGES = ['en', 'ru'] as const;
export type Language = (typeof LANGUAGES)[number];

export const AUTOMATIC_CODE = /^w([1-9]\d{0,5})-([1-9]\d{0,8})$/;
/** A code starts a file name, so it must be valid on every system and free of `--`. */
export const CODE =
  /^(?!(?:con|prn|aux|nul|com\d|lpt\d)\.)(?!.*(?:--|\.\.))[a-z\d](?:[\w.-]{0,58}[a-z\d])?$/i;

const id = v.pipe(v.string(), v.check(isSafeId, 'letters, digits, ".", "-" and "_", with no ".."'));
const count = v.pipe(v.string(), v.regex(/^[1-9]\d{0,5}$/, 'a whole number from 1'), v.transform(Number));
const code = v.pipe(v.string(), v.regex(CODE, 'a code such as w1.git.001'));
const automaticCode = v.pipe(v.string(), v.toLowerCase(), v.regex(AUTOMATIC_CODE, 'a code such as w1-11'));
const file = v.optional(
  v.pipe(v.string(), v.regex(/^markdown\/(?:subagents\/)?[^\\/:\p{Cc}]+\.md$/u, 'a file in markdown/')),
);
const hashes = v.pipe(v.string(), v.regex(/^[\da-f]{12}(?: [\da-f]{12})*$/, 'hashes with spaces between'));
const record = <K extends string, E extends v.ObjectEntries>(kind: K, entries: E) =>
  v.object({ kind: v.literal(kind), id, rev: v.optional(count, '1'), ...entries });

/** Facts that different workstations change separately are separate records, so that a merge keeps both. */
export const RecordSchema = v.variant('kind', [
  record('format', { version: count }),
  record('project', { name: v.string(), language: v.picklist(LANGUAGES), folder: v.optional(v.string()) }),
  record('workstation', {
    index: count,
    label: v.optional(v.string()),
    person: v.optional(id),
    name: v.optional(v.string()),
  }),
  record('chat', {
    code: v.optional(automaticCode),
    workstation: v.optional(id),
    slug: v.optional(
      v.pipe(v.string(), v.regex(/^[a-z\d][a-z\d-]{0,99}$/, 'lower-case letters, digits and "-"')),
    ),
    created: v.optional(v.pipe(v.string(), v.isoTimestamp('a time such as 2026-05-04T10:00:00Z'))),
    estimated: v.optional(v.picklist(['true', 'false'])),
    parent: v.optional(id),
    fork_of: v.optional(id),
    file,
  }),
  record('copy', { source: v.picklist(['database', 'cli', 'transcript']), writer: v.optional(id) }),
  record('label', { code: v.optional(code), file }),
  record('forgotten', { code: v.optional(automaticCode), fork_of: v.optional(id), by: v.optional(id) }),
  record('retired', {}),
  record('turn', {
    chat: id,
    original: v.optional(id),
    by: v.optional(id),
    row: v.optional(id),
    prompt: hashes,
    before: v.optional(hashes),
    replies: v.optional(hashes),
    copy: v.optional(count),
    title: v.optional(hashes),
    tasks: v.optional(hashes),
  }),
  record('allowed', { value: v.string() }),
]);

export type AnyRecord = v.InferOutput<typeof RecordSchema>;
export type RecordKind = AnyRecord['kind'];
export type RecordOf<K extends RecordKind> = Extract<AnyRecord, { kind: K }>;
export type TurnRecord = RecordOf<'turn'>;
export type ChatRecord = RecordOf<'chat'>;
type Fields<K extends RecordKind> = Omit<RecordOf<K>, 'kind' | 'id' | 'rev'>;

/** The fields of each kind of record, in the order in which they are written. */
export const FIELD_NAMES = new Map(
  RecordSchema.options.map(({ entries }) => [entries.kind.literal, Object.keys(entries)]),
);
const PER_CHAT: RecordKind[] = ['chat', 'copy', 'label'];

/** One line of YAML. A value is quoted unless it reads as the same text in any YAML parser. */
export function formatRecord(item: AnyRecord): string {
  const values = item as Record<string, string | number | undefined>;
  const fields = FIELD_NAMES.get(item.kind)!.flatMap((name) => {
    const value = values[name];
    const isPlain =
      typeof value === 'number' ||
      name === 'estimated' ||
      /^(?!(?:true|false|null|yes|no|on|off|y|n)$)[a-z][\w.-]*$/i.test(value ?? '');
    return value === undefined ? [] : [`${name}: ${isPlain ? value : JSON.stringify(value)}`];
  });
  return `- { ${fields.join(', ')} }`;
}

/** The current revision of each record. The same lines give the same registry, in any order. */
export class Registry {
  private readonly records = new Map<RecordKind, Map<string, AnyRecord>>(
    [...FIELD_NAMES.keys()].map((kind) => [kind, new Map()]),
  );
  private readonly loaded = new Set<AnyRecord>();
  private readonly sorted = new Map<RecordKind, AnyRecord[]>();
  /** Every chat that has named each parent, in this revision or an earlier one. */
  private readonly children = new Map<string, Set<string>>();

  constructor(lines: AnyRecord[] = []) {
    for (const line of lines) {
      const rival = this.get(line.kind, line.id);
      const wins =
        !rival || (line.rev - rival.rev || compareText(formatRecord(rival), formatRecord(line))) > 0;
      if (wins) this.store(line);
      this.loaded.add(line);
    }
    for (const line of lines) {
      // Two workstations gave one chat a code each. The code that lost must not be given again.
      const winner = line.kind === 'chat' ? this.get('chat', line.id) : undefined;
      if (winner?.rev === line.rev && 'code' in line && line.code && line.code !== winner.code) {
        this.set('retired', line.code, {});
      }
    }
    for (const forgotten of this.all('forgotten')) this.forget(forgotten.id);
  }

  get<K extends RecordKind>(kind: K, id: string): RecordOf<K> | undefined {
    return this.records.get(kind)!.get(id) as RecordOf<K> | undefined;
  }

  /** In order of creation, then of id. */
  all<K extends RecordKind>(kind: K): RecordOf<K>[] {
    const key = (item: AnyRecord): string =>
      `${PER_CHAT.includes(kind) ? (this.get('chat', item.id)?.created ?? '~') : ''} ${item.id}`;
    const sorted = getOrAdd(this.sorted, kind, () =>
      [...this.records.get(kind)!.values()]
        .map((item) => ({ item, key: key(item) }))
        .sort((a, b) => compareText(a.key, b.key))
        .map(({ item }) => item),
    );
    return [...sorted] as RecordOf<K>[];
  }

  /** Makes a new revision, if anything changes. One run makes at most one revision of a record. */
  set<K extends RecordKind>(kind: K, id: string, fields: Fields<K>): void {
    const old = this.get<RecordKind>(kind, id);
    const next = { ...fields, kind, id, rev: old?.rev ?? 1 } as unknown as AnyRecord;
    const isSame = (name: string): boolean =>
      old?.[name as keyof AnyRecord] === next[name as keyof AnyRecord];
    if (FIELD_NAMES.get(kind)!.every(isSame)) return;
    if (old && this.loaded.has(old)) next.rev++;
    this.store(next);
  }

  /** The revision is the version, so that the newer format wins any merge. */
  setFormat(version: number): void {
    if (this.get('format', 'format')?.version === version) return;
    this.store({ kind: 'format', id: 'format', rev: version, version });
  }

  updateChat(id: string, fields: Partial<Fields<'chat'>>): void {
    this.set('chat', id, { ...this.get('chat', id), ...fields });
  }

  /** Leaves only the chat's id, its code and its original, and does the same for its subagents. */
  forget(id: string, by?: string): void {
    const { code, fork_of } = { ...this.get('chat', id) };
    if (!this.isForgotten(id)) this.set('forgotten', id, { code, fork_of, by });
    this.remove(id);
    for (const child of this.children.get(id) ?? []) {
      if (this.get('chat', child)?.parent === id) this.forget(child);
    }
  }

  /** Leaves no trace of a chat. */
  remove(id: string): void {
    for (const kind of PER_CHAT) this.records.get(kind)!.delete(id);
    this.sorted.clear();
  }

  isForgotten(id: string): boolean {
    return this.get('forgotten', id) !== undefined;
  }

  list(): AnyRecord[] {
    return [...FIELD_NAMES.keys()].flatMap((kind) => this.all(kind));
  }

  lines(): string[] {
    return this.list().map(formatRecord);
  }

  private store(item: AnyRecord): void {
    this.records.get(item.kind)!.set(item.id, item);
    this.sorted.clear();
    if (item.kind !== 'chat' || !item.parent) return;
    getOrAdd(this.children, item.parent, () => new Set<string>()).add(item.id);
  }
}

/** All that the registry knows of one chat. */
export interface RegisteredChat {
  id: string;
  /** The label, or else the automatic code. Empty for a chat that no export has adopted yet. */
  code: string;
  automaticCode: string;
  /** The path within the archive. */
  markdown: string;
  slug?: string;
  workstationId?: string;
  /** Its label, or else its id. */
  workstation?: string;
  /** How people know that workstation. */
  author?: string;
  /** Git's `user.name` there. */
  userName?: string;
  parent?: string;
  forkOf?: string;
  /** The code of the chat that it is a fork of. */
  forkOfCode?: string;
  created?: string;
  writer?: string;
  source?: string;
}

/** In order of creation. */
export function listChats(registry: Registry): RegisteredChat[] {
  return registry.all('chat').map((chat) => {
    const label = registry.get('label', chat.id);
    const copy = registry.get('copy', chat.id);
    const code = label?.code ?? chat.code ?? '';
    const name = chat.parent ? `subagents/${chat.id}` : code && chat.slug ? `${code}--${chat.slug}` : chat.id;
    return {
      id: chat.id,
      code,
      automaticCode: chat.code ?? '',
      markdown: (label?.code ? label.file : chat.file) ?? `markdown/${name}.md`,
      slug: chat.slug,
      workstationId: chat.workstation,
      workstation: registry.get('workstation', chat.workstation ?? '')?.label ?? chat.workstation,
      author: chat.workstation && nameWorkstation(registry, chat.workstation),
      userName: registry.get('workstation', chat.workstation ?? '')?.name,
      parent: chat.parent,
      forkOf: chat.fork_of,
      forkOfCode:
        chat.fork_of &&
        (registry.get('label', chat.fork_of)?.code ?? registry.get('chat', chat.fork_of)?.code),
      created: chat.created,
      writer: copy?.writer,
      source: copy?.source,
    };
  });
}

/** How people know a workstation. */
export function nameWorkstation(registry: Registry, id: string | undefined): string {
  const { label, name } = { ...registry.get('workstation', id ?? '') };
  return oneLine(printable(label ?? name ?? id ?? 'a teammate'));
}
