import { Archive } from './archive.js';
import { INDEX, LEGACY, MANIFEST, rawName, REGISTRY, stateName } from './archive-layout.js';
import { isOwnManifest } from './archive-manifest.js';
import type { Staging } from './archive-transaction.js';
import { sourceOf, type Copy } from './copy.js';
import { timesOf, titleOf } from './copy-chat.js';
import { parseCopy } from './copy-files.js';
import { isTextTranscript } from './cursor-transcript-files.js';
import { attempt } from './errors.js';
import { digest } from './hash.js';
import { editLine } from './json-strings.js';
import { checkSize, LIMITS } from './limits.js';
import type { PathMap } from './path-map.js';
import type { RedactRules } from './redact.js';
import { countKinds, editFiles, scrubber, scrubChat, type ChatFiles, type Secrets } from './redact-chat.js';
import type { Workstation } from './registry-codes.js';
import { slugify } from './registry-slug.js';
import type { Cache } from './user-cache.js';

export interface DraftSettings {
  workstation: Workstation;
  rules: RedactRules;
  paths: PathMap;
  cache: Cache;
}

/** An archive in the middle of a change. Reads see what has been staged. */
export class Draft extends Archive {
  /** For each chat, how many secrets of each kind this change removed. */
  readonly redactions = new Map<string, Record<string, number>>();
  readonly rulesStamp: string;

  constructor(
    readonly staging: Staging,
    readonly settings: DraftSettings,
  ) {
    super(staging);
    this.rulesStamp = digest(settings.rules.patterns.map(String), settings.rules.allow);
  }

  /** Stages a chat's files, which must be redacted already. */
  store(
    id: string,
    files: ChatFiles,
    secrets: Secrets,
    parent = this.registry.get('chat', id)?.parent,
  ): void {
    const texts = [
      [stateName(id), files.state],
      [rawName(id, parent), files.raw],
    ] as const;
    for (const [name, text] of texts) checkSize(`Its file ${name}`, Buffer.byteLength(text), LIMITS.chatFile);
    for (const [name, text] of texts) {
      if (text === '' && name === stateName(id)) this.staging.remove(name);
      else if (this.staging.read(name) !== text) this.staging.put(name, text);
    }
    if (!this.registry.get('chat', id)) this.registry.set('chat', id, { parent });
    if (secrets.size > 0) this.redactions.set(id, countKinds(secrets));
    this.settings.cache.set(`redacted:${id}`, this.redactedStamp(id), true);
  }

  /** Notes who wrote the copy, and what a chat keeps from its first export: its slug and creation time. */
  describe(id: string, copy: Copy, writer: string | undefined, fileTime: () => string): void {
    const chat = this.registry.get('chat', id);
    const known = timesOf(copy).created;
    if (!chat?.created) {
      this.registry.updateChat(id, { created: known ?? fileTime(), estimated: known ? undefined : 'true' });
    }
    if (!chat?.slug) this.registry.updateChat(id, { slug: slugify(titleOf(copy)) });
    this.registry.set('copy', id, { source: sourceOf(copy), writer });
  }

  /** Brings the Python tool's files up to CAM's rules, and keeps a copy of those that CAM replaces. */
  adopt(): void {
    const { rules, paths } = this.settings;
    const keep = (name: string): void => {
      const text = this.folder.read(name);
      if (text && !this.folder.stat(`${LEGACY}/${name}`)) {
        this.staging.put(`${LEGACY}/${name}`, editLine(text, scrubber(rules, paths)));
      }
    };
    if (this.recordsOnDisk.length === 0 && !isOwnManifest(this.folder.read(MANIFEST) ?? '')) {
      [REGISTRY, MANIFEST, INDEX].forEach(keep);
    }

    for (const { id, slug, created, parent, writer } of this.entries) {
      if (slug && created) continue;
      attempt(id, this.problems, () => {
        const source = this.fileNames(id).raw;
        const fileTime = this.fileTime(id);
        this.copyOf(id);
        const { files, secrets } = scrubChat(editFiles(this.filesOf(id), paths.fill), rules, paths);
        for (const { name } of this.filesOnDisk.get(id) ?? []) {
          if (name === rawName(id, parent) || name === stateName(id)) continue;
          if (name !== source || isTextTranscript(name)) keep(name);
          this.staging.remove(name);
        }
        this.store(id, files, secrets);
        this.describe(id, parseCopy(files), writer, () => fileTime);
      });
    }
  }

  /** Applies today's rules to a chat that was archived under older ones. */
  redactAgain(id: string): void {
    const { cache, rules } = this.settings;
    if (cache.get(`redacted:${id}`, this.redactedStamp(id))) return;
    const before = this.filesOf(id);
    const title = titleOf(parseCopy(before));
    const { files, secrets } = scrubChat(before, rules);
    if (secrets.size === 0) return cache.set(`redacted:${id}`, this.redactedStamp(id), true);
    this.store(id, files, secrets);
    this.renameIfTelling(id, secrets, titleOf(parseCopy(files)), title);
  }

  /** A file's name is for good, unless it gives away a secret, or comes from a title that had to be redacted. */
  renameIfTelling(id: string, secrets: Secrets, title: string, unredactedTitle = title): void {
    const { slug = '', file = '' } = { ...this.registry.get('chat', id) };
    const fresh = slugify(title);
    const traces = [...secrets.keys()].map((value) => slugify(value).slice(0, 12));
    const holdsSecret = traces.some((trace) => `${slug} ${file}`.includes(trace) && !fresh.includes(trace));
    if (holdsSecret || (title !== unredactedTitle && slug === slugify(unredactedTitle))) {
      this.registry.updateChat(id, { slug: fresh, file: undefined });
    }
  }

  private redactedStamp(id: string): string {
    return `${this.stampFile(id)} ${this.rulesStamp}`;
  }
}
