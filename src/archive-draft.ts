import { Archive, listAllowed } from './archive.js';
import {
  formatChatLines,
  parseChatLines,
  type ChatFiles,
  type ChatLines,
  type SavedLines,
} from './archive-chat-files.js';
import { rawName, stateName } from './archive-folder.js';
import { Gate, type SharedChats } from './archive-gate.js';
import type { ArchiveTransaction, Parked } from './archive-transaction.js';
import type { Chat, Entry } from './chat.js';
import { mainStore, startsSubagent } from './chat-events.js';
import { readTimes, readTitle } from './chat-reading.js';
import { recallTurns, rememberTurns, type Memory, type ProjectRecord, type Removal } from './clone-schema.js';
import { parseChat, type Sources } from './cursor-parse.js';
import { attempt } from './errors.js';
import { listAncestry } from './gate.js';
import { digest } from './hash.js';
import { checkLines, checkSize, LIMITS } from './limits.js';
import { listTurnKeys } from './merge-place.js';
import type { PathMap } from './path-map.js';
import type { RedactRules } from './redact.js';
import { countKinds, redactChat, removeValues, type Secrets } from './redact-chat.js';
import { listChats, type Registry } from './registry.js';
import { describeClash, settleCodes, slugify, type Workstation } from './registry-codes.js';
import type { Listed, Summary } from './registry-listing.js';
import type { Outline } from './render-chat.js';
import type { Cache } from './user-cache.js';

/** A chat counts as the size of its files. */
const MOST_BYTES = 16_000_000;

interface Kept {
  id: string;
  stamp: string;
  chat: Chat;
  bytes: number;
}

/** Spares parsing a chat again for its merge and its page: the latest always, and others as memory allows. */
class KeptChats {
  private readonly chats = new Map<string, Kept>();
  private latest: Kept | undefined;
  private bytes = 0;

  get(id: string, stamp: string): Chat | undefined {
    const kept = this.latest?.id === id ? this.latest : this.chats.get(id);
    return kept?.stamp === stamp ? kept.chat : undefined;
  }

  /** The chat that goes over the limit is kept too, since the largest are the dearest to parse again. */
  set(kept: Kept): void {
    this.delete(kept.id);
    this.latest = kept;
    if (this.bytes > MOST_BYTES) return;
    this.bytes += kept.bytes;
    this.chats.set(kept.id, kept);
  }

  delete(id: string): void {
    this.bytes -= this.chats.get(id)?.bytes ?? 0;
    this.chats.delete(id);
  }
}

export interface DraftSettings {
  workstation: Workstation;
  rules: Required<RedactRules>;
  paths: PathMap;
  cache: Cache;
  memory: Memory;
  record: ProjectRecord;
  /** False where only the chats' states are wanted. */
  writesPages: boolean;
  /** It is in the git folder, where nobody adds lines of their own to its settings files. */
  isOwnCopy: boolean;
}

/** An archive in the middle of a change. Reads see what has been staged. */
export class Draft extends Archive {
  /** For each chat, how many secrets of each kind this change removed. */
  readonly redactions = new Map<string, Record<string, number>>();
  /** What the user is told once the change is made. */
  readonly notes = this.clashes.map(describeClash);

  /** The chats that the archive had when it was read. */
  readonly formerChats = new Map(this.chats.map((chat) => [chat.id, chat]));
  /** The chats from which text has been taken out, which no cache may keep either. */
  readonly lostText = new Set<string>();
  /** What this change takes out on purpose, which git's history may still have. */
  readonly removals = new Map<string, { what: Removal; values: string[] }>();
  shared: SharedChats;
  readonly gate: Gate;
  readonly keptChats = new KeptChats();
  /** New chats' pages, which wait for their codes. */
  readonly startedPages = new Map<
    string,
    { stamp: string; outline: Outline; body: Parked; summary: Summary }
  >();

  /** Of the chat that was read last. */
  savedLines: SavedLines = new Map();
  /** Spares reading a long chat back, to look for the secrets that are new. */
  private lastStored: { stamp: string; sources: Sources; files: ChatLines } | undefined;

  constructor(
    readonly transaction: ArchiveTransaction,
    readonly settings: DraftSettings,
    findShared: (archive: Archive) => SharedChats,
  ) {
    super(transaction, settings.cache);
    this.shared = findShared(this);
    this.gate = new Gate(this, settings.memory, { has: (id) => this.shared.has(id) });
    this.adoptAllowed();
  }

  get rulesStamp(): string {
    const { patterns, allow } = this.settings.rules;
    return digest(patterns.map(String), allow);
  }

  /** A value that a teammate has restored is left here too, unless a pattern asks for it. */
  private adoptAllowed(): void {
    const { rules } = this.settings;
    rules.allow = listAllowed(rules, this.registry);
  }

  override readSources(id: string): Sources {
    this.savedLines.clear();
    return parseChatLines(this.readLines(id), this.savedLines);
  }

  override readChat(id: string): Chat {
    return this.keptChats.get(id, this.stampChat(id)) ?? this.keep(id, super.readChat(id));
  }

  /** The registry lacks a fork that was imported on another branch, but the clone remembers its original. */
  override applyGaps(id: string, chat: Chat, replaced?: Map<Entry, Entry[]>): Chat {
    const { imported } = this.settings.memory;
    const originals = listAncestry(id, (one) => ({
      forkOf: this.registry.get('chat', one) ? undefined : imported.get(one)?.forkOf,
    }));
    return originals.reduce((version, one) => super.applyGaps(one, version, replaced), chat);
  }

  /** Goes on with a registry that another archive's has been united with. */
  replaceRegistry(registry: Registry): void {
    this.registry = registry;
    this.adoptAllowed();
    this.notes.push(...settleCodes(registry).map(describeClash));
    this.chats = listChats(registry);
  }

  /** Stages another archive's files of a chat. */
  takeFiles(id: string, files: ChatFiles): void {
    const names = { raw: rawName(id, this.registry.get('chat', id)?.parent), state: stateName(id) };
    // One side may have filed a subagent under a fork.
    for (const { name } of this.filesOnDisk.get(id) ?? []) {
      if (name !== names.raw && name !== names.state) this.transaction.remove(name);
    }
    this.filesOnDisk.set(
      id,
      Object.values(names).map((name) => ({ id, name, path: this.folder.resolve(name) })),
    );

    this.transaction.put(names.raw, files.raw);
    if (files.state) this.transaction.put(names.state, files.state);
    else this.transaction.remove(names.state);
  }

  /** Once the change is finished, readers of the draft see the archive as it will be. */
  noteFinished(listed: Listed[]): void {
    this.chats = listChats(this.registry);
    for (const chat of listed) this.manifest.set(chat.id, chat);
  }

  keep(id: string, chat: Chat): Chat {
    this.keptChats.set({ id, stamp: this.stampChat(id), chat, bytes: this.measure(id) });
    return chat;
  }

  /** Stages a chat's files. Its sources must be redacted already, of the given secrets. */
  store(
    id: string,
    sources: Sources,
    secrets: Secrets,
    parent = this.registry.get('chat', id)?.parent,
  ): void {
    const { transaction } = this;
    const files = formatChatLines(sources, this.savedLines);
    checkLines(files.raw);
    // The messages that a merge kept are only as well redacted as they were.
    const checked = this.settings.cache.get<number>(`redacted:${id}`, this.stampRedaction(id));
    const contents = [
      { name: stateName(id), lines: files.state },
      { name: rawName(id, parent), lines: files.raw },
    ].map((file) => ({ ...file, size: file.lines.reduce((sum, line) => sum + Buffer.byteLength(line), 0) }));
    for (const { name, size } of contents) checkSize(`Its file ${name}`, size, LIMITS.chatFile);
    for (const { name, lines, size } of contents) {
      if (size === 0 && name === stateName(id)) transaction.remove(name);
      else if (transaction.stat(name)?.size !== size || transaction.read(name) !== lines.join('')) {
        transaction.put(name, lines);
      }
    }
    this.registry.updateChat(id, { parent });
    this.lastStored = { stamp: id + this.stampChat(id), sources, files };
    if (secrets.size > 0) this.redactions.set(id, countKinds(secrets));
    if (checked !== undefined) this.noteRedacted(id, checked);
  }

  /** Notes who wrote the chat, and what it keeps from its first export: its slug and creation time. */
  describe(id: string, chat: Chat, writer: string | undefined, fileTime: () => string): void {
    const record = this.registry.get('chat', id);
    if (!record?.created) {
      const { created } = readTimes(chat);
      this.registry.updateChat(id, {
        created: created ?? fileTime(),
        estimated: created ? undefined : 'true',
      });
    }
    if (!record?.slug) this.registry.updateChat(id, { slug: slugify(readTitle(chat)) });
    this.registry.set('copy', id, { source: mainStore(chat), writer });
  }

  /** Applies today's rules to a chat that was archived under older ones. */
  redactAgain(id: string): void {
    const { cache, rules, memory } = this.settings;
    const known = cache.get<number>(`redacted:${id}`, this.stampRedaction(id));
    if (known === rules.known.traces.length) return;
    const stored = this.lastStored?.stamp === id + this.stampChat(id) ? this.lastStored : undefined;
    // Where only the known values are new, a search of the files spares parsing them.
    const mayHoldOne = (): boolean =>
      Object.values(stored?.files ?? this.readLines(id))
        .flat()
        .some((text) => rules.known.find(text).length > 0 || text.includes('\\u00'));
    if (known !== undefined && !mayHoldOne()) return this.noteRedacted(id);
    const original = stored?.sources ?? this.readSources(id);
    const { sources, secrets } = redactChat(original, rules);
    if (secrets.size === 0 && !this.upgraded.has(id)) return this.noteRedacted(id);
    this.lostText.add(id);
    if (secrets.size > 0) this.noteRemoval(id, 'secret', [...secrets.keys()]);
    const [before, after] = [parseChat(original), parseChat(sources)];
    const earlier = this.redactions.get(id) ?? {};
    this.store(id, sources, secrets);
    for (const [kind, count] of Object.entries(earlier)) {
      this.redactions.get(id)![kind] = count + (countKinds(secrets)[kind] ?? 0);
    }
    this.noteRedacted(id);
    this.renameIfTelling(id, secrets, readTitle(after), readTitle(before));
    // A line's id follows its text, and the turn is still one that this machine has had.
    const [had, keys] = [recallTurns(memory, id), listTurnKeys(before)];
    rememberTurns(
      memory,
      id,
      listTurnKeys(after).filter((_, index) => had.has(keys[index] ?? '')),
    );
  }

  removeSecrets(id: string, secrets: Secrets): void {
    const sources = removeValues(this.readSources(id), secrets);
    this.lostText.add(id);
    this.store(id, sources, new Map());
    this.renameIfTelling(id, secrets, readTitle(parseChat(sources)));
  }

  /** `values` are the secrets, if the text is no more than those. */
  noteRemoval(id: string, what: Removal, values: string[] = []): void {
    this.lostText.add(id);
    this.removals.set(id, { what, values: [...(this.removals.get(id)?.values ?? []), ...values] });
  }

  removeFiles(id: string): void {
    for (const name of Object.values(this.fileNames(id))) this.transaction.remove(name);
    this.redactions.delete(id);
    this.lostText.add(id);
  }

  /** A file's name is for good, unless it gives away a secret, or comes from a title that had to be redacted. */
  renameIfTelling(id: string, secrets: Secrets, title: string, unredactedTitle = title): void {
    const { slug = '', file = '' } = { ...this.registry.get('chat', id) };
    const fresh = slugify(title);
    const traces = [...secrets.keys()].map((value) => slugify(value).slice(0, 12));
    const holdsSecret = traces.some((trace) => `${slug} ${file}`.includes(trace) && !fresh.includes(trace));
    if (holdsSecret || (title !== unredactedTitle && slug === slugify(unredactedTitle))) {
      this.rename(id, title);
    }
  }

  rename(id: string, title: string): void {
    this.registry.updateChat(id, { slug: slugify(title), file: undefined });
    const label = this.registry.get('label', id);
    if (label?.file) this.registry.set('label', id, { code: label.code });
  }

  refile(id: string, parent: string): void {
    const { raw } = this.fileNames(id);
    this.store(id, this.readSources(id), new Map(), parent);
    this.transaction.remove(raw);
  }

  /** Cursor files a subagent under the chat's id, even if it was started in turns that became a fork. */
  refileSubagents(): void {
    const forks = this.groupForks();
    for (const { id, parent = '' } of forks.size > 0 ? this.registry.all('chat') : []) {
      const family = [parent, ...(forks.get(parent) ?? [])];
      if (family.length === 1) continue;
      attempt(id, this.problems, () => {
        const stamp = digest([id, ...family].map((member) => this.stampChat(member)));
        const starter = this.settings.cache.memo(`starter:${id}`, stamp, () => {
          const subagent = this.readChat(id);
          return family.find((member) => startsSubagent(this.readChat(member), id, subagent)) ?? parent;
        });
        if (starter !== parent) this.refile(id, starter);
      });
    }
  }

  /** Notes that today's rules, with this many of the known values, find nothing more in a chat. */
  noteRedacted(id: string, known = this.settings.rules.known.traces.length): void {
    this.settings.cache.set(`redacted:${id}`, this.stampRedaction(id), known);
  }

  private stampRedaction(id: string): string {
    return `${this.stampChat(id)} ${this.rulesStamp}`;
  }
}
