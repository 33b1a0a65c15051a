import { joinChatLines, parseChatLines, type ChatFiles, type ChatLines } from './archive-chat-files.js';
import { isOwnManifest, parseManifest } from './archive-derived.js';
import { MANIFEST, rawName, REGISTRY, stateName, type ArchiveFolder } from './archive-folder.js';
import { applyGaps, listGapRecords } from './archive-gaps.js';
import { adoptStrays } from './archive-python.js';
import { isOwnRegistry, parseRegistry } from './archive-registry.js';
import { upgradeChatLines } from './archive-upgrade.js';
import { isSafeId, type Chat, type Entry } from './chat.js';
import { parseChat, type Sources } from './cursor-parse.js';
import { isTextTranscript, listTranscripts, type TranscriptFile } from './cursor-transcript-files.js';
import { convertTextTranscript } from './cursor-transcript-text.js';
import { attempt, CamError, toProblem, type Problem } from './errors.js';
import { refuseConflictMarkers } from './git-conflict-markers.js';
import { checkLines, LIMITS } from './limits.js';
import { addToList } from './maps.js';
import type { RedactRules } from './redact.js';
import {
  FORMAT_VERSION,
  listChats,
  PYTHON_FORMAT,
  Registry,
  type AnyRecord,
  type Language,
  type RegisteredChat,
} from './registry.js';
import { settleCodes, type Clash } from './registry-codes.js';
import { summarise, type Listed, type Summary } from './registry-listing.js';
import type { Cache } from './user-cache.js';

/** An archive as readers see it: forgotten chats are gone and codes are unique, even right after a merge. */
export class Archive {
  registry: Registry;
  /** The records as the file has them, superseded ones included. */
  readonly recordsOnDisk: AnyRecord[];
  readonly manifest: Map<string, Summary>;
  /** Files that were refused. */
  readonly problems: Problem[] = [];
  /** Codes that had to move after a merge. */
  readonly clashes: Clash[];
  /** Each chat's files in raw/ and state/, forgotten chats' too. */
  readonly filesOnDisk = new Map<string, TranscriptFile[]>();
  /** Chats that have files but no record, as in the Python tool's archives. */
  readonly strays: string[];

  private current: RegisteredChat[] = [];
  private ids = new Set<string>();

  /** Chats whose files were read in an older form. */
  protected readonly upgraded = new Set<string>();

  constructor(
    readonly folder: ArchiveFolder,
    cache?: Cache,
  ) {
    const registryText = folder.read(REGISTRY, LIMITS.index) ?? '';
    this.manifest = parseManifest(folder.read(MANIFEST, LIMITS.index) ?? '', folder.resolve(MANIFEST));
    const isOwn = isOwnRegistry(registryText) || (this.manifest.size > 0 && registryText.trim() !== '');
    this.recordsOnDisk = isOwn ? parseRegistry(registryText, folder.resolve(REGISTRY), cache) : [];
    this.registry = new Registry(this.recordsOnDisk);
    this.listFiles('raw');
    this.listFiles('state');

    const files = [...this.filesOnDisk].map(([id, [first]]) => ({ id, parent: first?.parent }));
    for (const { id, parent = '' } of files) {
      if (!this.registry.get('chat', id) && this.registry.isForgotten(parent)) this.registry.forget(id);
    }
    const strays = files.filter(({ id }) => !this.registry.get('chat', id) && !this.registry.isForgotten(id));
    if (strays.length > 0) {
      adoptStrays(
        strays,
        this.registry,
        folder,
        new Set(listChats(this.registry).map(({ markdown }) => markdown)),
      );
    }
    this.strays = strays.map(({ id }) => id);

    const markdown = new Map(listChats(this.registry).map((entry) => [entry.id, entry.markdown]));
    this.clashes = settleCodes(this.registry);
    this.chats = listChats(this.registry).map((entry) => ({ ...entry, markdown: markdown.get(entry.id)! }));
  }

  /** In order of creation. Their Markdown paths are those on disk, which a write may yet rename. */
  get chats(): RegisteredChat[] {
    return this.current;
  }

  protected set chats(chats: RegisteredChat[]) {
    [this.current, this.ids] = [chats, new Set(chats.map(({ id }) => id))];
  }

  /** Whether it is among `chats`, which a chat that an export is adding is not yet. */
  has(id: string): boolean {
    return this.ids.has(id);
  }

  get exists(): boolean {
    return this.recordsOnDisk.length > 0 || this.filesOnDisk.size > 0;
  }

  /** A new archive is in today's format. */
  get format(): number {
    const version = this.registry.get('format', 'format')?.version;
    if (version) return version;
    const isOwn = this.recordsOnDisk.length > 0 || isOwnManifest(this.folder.read(MANIFEST) ?? '');
    return isOwn
      ? 1
      : this.filesOnDisk.size > 0 || this.folder.stat(REGISTRY)
        ? PYTHON_FORMAT
        : FORMAT_VERSION;
  }

  get language(): Language {
    return this.registry.get('project', 'project')?.language ?? 'en';
  }

  /** The names of a chat's two files. Until an export adopts it, its transcript may be in another layout. */
  fileNames(id: string): { raw: string; state: string } {
    const usual = rawName(id, this.registry.get('chat', id)?.parent);
    const found = (this.filesOnDisk.get(id) ?? [])
      .map(({ name }) => name)
      .filter((name) => name.startsWith('raw/'));
    const isUsual = found.length === 0 || found.includes(usual) || this.folder.stat(usual);
    return {
      raw: isUsual ? usual : (found.find((name) => !isTextTranscript(name)) ?? found[0]!),
      state: stateName(id),
    };
  }

  /** Changes whenever the chat's files do. */
  stampChat(id: string): string {
    const { raw, state } = this.fileNames(id);
    return `${this.folder.stamp(raw)} ${this.folder.stamp(state)}`;
  }

  hasFiles(id: string): boolean {
    return Object.values(this.fileNames(id)).some((name) => this.folder.stat(name));
  }

  readFiles(id: string): ChatFiles {
    return joinChatLines(this.readLines(id));
  }

  protected readLines(id: string): ChatLines {
    const names = this.fileNames(id);
    const [raw, state] = [names.raw, names.state].map((name) => {
      const lines = this.folder.readLines(name, name === names.raw ? LIMITS.linesInChat + 1 : Infinity);
      refuseConflictMarkers(
        lines?.filter((line) => /^[<>]/.test(line)).join('') ?? '',
        this.folder.resolve(name),
      );
      return lines;
    });
    if (raw === undefined && state === undefined) {
      throw new CamError(
        'missing',
        `${this.folder.resolve(names.raw)} is missing.`,
        'cam doctor says where it can be restored from.',
      );
    }
    const files = {
      raw: raw && isTextTranscript(names.raw) ? convertTextTranscript(checkLines(raw).join('')) : (raw ?? []),
      state: state ?? [],
    };
    const current = upgradeChatLines(files);
    if (current !== files) this.upgraded.add(id);
    return current;
  }

  readSources(id: string): Sources {
    return parseChatLines(this.readLines(id));
  }

  readChat(id: string): Chat {
    return parseChat(this.readSources(id));
  }

  /** A version of a chat with a gap for each forgotten turn. Every version passes through this before it is compared. */
  applyGaps(id: string, chat: Chat, replaced?: Map<Entry, Entry[]>): Chat {
    const records = listGapRecords(this.registry, id);
    const held =
      records.own.length + records.others.length > 0 && this.has(id)
        ? attempt(id, [], () => this.readChat(id))
        : undefined;
    return applyGaps(chat, { ...records, archived: held && applyGaps(held, records) }, replaced);
  }

  summarise({ id, created }: Pick<RegisteredChat, 'id' | 'created'>, chat = this.readChat(id)): Summary {
    return summarise(chat, created ?? this.fileTime(id), this.measure(id));
  }

  /** The ids of each chat's forks. */
  groupForks(): Map<string, string[]> {
    const forks = new Map<string, string[]>();
    for (const { id, fork_of } of this.registry.all('chat')) {
      if (fork_of) addToList(forks, fork_of, id);
    }
    return forks;
  }

  /** Uses the manifest wherever it is up to date. A chat that cannot be read goes to `problems`. */
  list(entries: RegisteredChat[] = this.chats): Listed[] {
    return entries.flatMap((entry) => {
      const summary = attempt(nameChat(entry), this.problems, () => {
        const known = this.manifest.get(entry.id);
        return known?.bytes === this.measure(entry.id) ? known : this.summarise(entry);
      });
      return summary ? [{ ...entry, ...summary }] : [];
    });
  }

  fileTime(id: string): string {
    return new Date(this.folder.stat(this.fileNames(id).raw)?.mtimeMs ?? 0).toISOString();
  }

  /** The size of a chat's files. */
  measure(id: string): number {
    return Object.values(this.fileNames(id)).reduce(
      (sum, name) => sum + (this.folder.stat(name)?.size ?? 0),
      0,
    );
  }

  private listFiles(below: string): void {
    const refuse = (name: string, error: CamError): void =>
      void this.problems.push(toProblem(error, `${below}/${name}`));
    const onLink = (name: string): void => refuse(name, this.folder.linkError(`${below}/${name}`));
    for (const file of listTranscripts(this.folder.checkFolder(below), onLink)) {
      // The Python tool had other layouts, but it named each file by its chat. The rest are a person's own.
      const name = `${below}/${file.name}`;
      const isUsual = name === rawName(file.id, file.parent) || name === stateName(file.id);
      if (!isUsual && this.recordsOnDisk.length > 0 && !/^[\da-f]{8}-[\da-f-]{27}$/i.test(file.id)) continue;
      if (!isSafeId(file.id) || !isSafeId(file.parent ?? 'none')) {
        refuse(
          file.name,
          new CamError('unsafe', 'Its name is not a chat id, so it was left alone.', 'Remove it.'),
        );
      } else {
        addToList(this.filesOnDisk, file.id, { ...file, name });
      }
    }
  }
}

/** How messages refer to a chat. */
export function nameChat({ id, code }: { id: string; code?: string }): string {
  return code ? `${code} (${id})` : id;
}

/** The config's allowed values, and those that the archive notes as restored. */
export function listAllowed({ allow, patterns }: RedactRules, registry: Registry): string[] {
  const restored = registry.all('allowed').map(({ value }) => value);
  return [
    ...new Set([
      ...allow,
      ...restored.filter((value) => !patterns.some((pattern) => value.search(pattern) >= 0)),
    ]),
  ];
}
