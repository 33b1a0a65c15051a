import { adoptStrays } from './archive-adopt.js';
import type { ArchiveFolder } from './archive-folder.js';
import { MANIFEST, rawName, REGISTRY, stateName } from './archive-layout.js';
import { parseManifest } from './archive-manifest.js';
import { isOwnRegistry, parseRegistry } from './archive-registry.js';
import type { Chat } from './chat.js';
import { isSafeId } from './chat-id.js';
import { hasConflictMarkers, RESOLVE_ADVICE } from './git-conflict-markers.js';
import { damageOf, partsOf, type Copy } from './copy.js';
import { chatOf } from './copy-chat.js';
import { parseCopy } from './copy-files.js';
import { isTextTranscript, listTranscripts, type TranscriptFile } from './cursor-transcript-files.js';
import { convertTextTranscript } from './cursor-transcript-text.js';
import { attempt, CamError, type Problem } from './errors.js';
import { LIMITS } from './limits.js';
import type { ChatFiles } from './redact-chat.js';
import { Registry, type AnyRecord, type Language } from './registry.js';
import { settleCodes } from './registry-codes.js';
import { listChats, type RegisteredChat } from './registry-chats.js';
import { summarise, type Listed, type Summary } from './registry-listing.js';

/** An archive as readers see it: forgotten chats are gone and codes are unique, even right after a merge. */
export class Archive {
  readonly registry: Registry;
  /** The records as the file has them, superseded ones included. */
  readonly recordsOnDisk: AnyRecord[];
  readonly manifest: Map<string, Summary>;
  /** Files that were refused. */
  readonly problems: Problem[] = [];
  /** Codes that had to move after a merge. */
  readonly clashes: string[];
  /** Each chat's files in raw/ and state/, forgotten chats' too. */
  readonly filesOnDisk = new Map<string, TranscriptFile[]>();
  /** Chats that have files but no record, as in the Python tool's archives. */
  readonly strays: string[];
  /** In order of creation. Their Markdown paths are those on disk, which a write may yet rename. */
  readonly entries: RegisteredChat[];

  constructor(readonly folder: ArchiveFolder) {
    const registryText = folder.read(REGISTRY, LIMITS.index) ?? '';
    this.manifest = parseManifest(folder.read(MANIFEST, LIMITS.index) ?? '', folder.resolve(MANIFEST));
    const isOwn = isOwnRegistry(registryText) || (this.manifest.size > 0 && registryText.trim() !== '');
    this.recordsOnDisk = isOwn ? parseRegistry(registryText, folder.resolve(REGISTRY)) : [];
    this.registry = new Registry(this.recordsOnDisk);
    this.listFiles('raw');
    this.listFiles('state');

    const files = [...this.filesOnDisk].map(([id, [first]]) => ({ id, parent: first?.parent }));
    for (const { id, parent } of files) if (this.registry.isForgotten(parent ?? '')) this.registry.forget(id);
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
    this.entries = listChats(this.registry).map((entry) => ({ ...entry, markdown: markdown.get(entry.id)! }));
  }

  get exists(): boolean {
    return this.recordsOnDisk.length > 0 || this.filesOnDisk.size > 0;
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

  stampFile(id: string): string {
    const { raw, state } = this.fileNames(id);
    return `${this.folder.stamp(raw)} ${this.folder.stamp(state)}`;
  }

  hasFiles(id: string): boolean {
    return this.stampFile(id) !== 'absent absent';
  }

  filesOf(id: string): ChatFiles {
    const names = this.fileNames(id);
    const [raw, state] = [names.raw, names.state].map((name) => {
      const text = this.folder.read(name);
      if (text && hasConflictMarkers(text)) {
        throw new CamError('conflict', `${this.folder.resolve(name)} ${RESOLVE_ADVICE}`);
      }
      return text;
    });
    if (raw === undefined && state === undefined) {
      throw new CamError(
        'missing',
        `${this.folder.resolve(names.raw)} is missing.`,
        `Restore it from git, or run cam forget ${id}.`,
      );
    }
    return {
      raw: raw && isTextTranscript(names.raw) ? convertTextTranscript(raw) : (raw ?? ''),
      state: state ?? '',
    };
  }

  copyOf(id: string): Copy {
    return parseCopy(this.filesOf(id));
  }

  /** Reads a chat from its files. */
  load({ id, created }: RegisteredChat): { chat: Chat; summary: Summary } {
    const copy = this.copyOf(id);
    const chat = chatOf(copy);
    return {
      chat,
      summary: summarise(chat, created ?? this.fileTime(id), {
        lost: damageOf(copy).length,
        records: partsOf(copy).length,
        bytes: this.sizeOf(id),
      }),
    };
  }

  /** Uses the manifest wherever it is up to date. A chat that cannot be read goes to `problems`. */
  list(entries: RegisteredChat[] = this.entries): Listed[] {
    return entries.flatMap((entry) => {
      const summary = attempt(nameChat(entry), this.problems, () => {
        const known = this.manifest.get(entry.id);
        return known?.bytes === this.sizeOf(entry.id) ? known : this.load(entry).summary;
      });
      return summary ? [{ ...entry, ...summary }] : [];
    });
  }

  fileTime(id: string): string {
    return new Date(this.folder.stat(this.fileNames(id).raw)?.mtimeMs ?? 0).toISOString();
  }

  private sizeOf(id: string): number {
    return Object.values(this.fileNames(id)).reduce(
      (sum, name) => sum + (this.folder.stat(name)?.size ?? 0),
      0,
    );
  }

  private listFiles(below: string): void {
    const refuse = (name: string, message: string): void =>
      void this.problems.push({ kind: 'unsafe', subject: `${below}/${name}`, message });
    const onLink = (name: string): void => refuse(name, this.folder.linkError(`${below}/${name}`).message);
    for (const file of listTranscripts(this.folder.checkFolder(below), onLink)) {
      if (!isSafeId(file.id) || !isSafeId(file.parent ?? 'none')) {
        refuse(file.name, 'Its name is not a chat id, so it was left alone.');
      } else {
        this.filesOnDisk.set(file.id, [
          ...(this.filesOnDisk.get(file.id) ?? []),
          { ...file, name: `${below}/${file.name}` },
        ]);
      }
    }
  }
}

/** How messages refer to a chat. */
export function nameChat({ id, code }: { id: string; code?: string }): string {
  return code ? `${code} (${id})` : id;
}
