import type { Archive } from './archive.js';
import type { Session } from './session.js';
import { type Copy } from './copy.js';
import { filesOf, parseCopy, writeState } from './copy-files.js';
import type { CursorChats, LocalChat } from './cursor-chats.js';
import { readTranscript } from './cursor-transcript-files.js';
import { digest } from './hash.js';
import { checkSize, LIMITS } from './limits.js';
import { PathMap } from './path-map.js';
import { compareCopies } from './merge-chats.js';
import type { Holdings } from './merge-place.js';
import { Matcher } from './merge-match.js';
import { scrubChat, type ChatFiles, type Secrets } from './redact-chat.js';
import type { Imports } from './user-state.js';

/** Cursor's copy of a chat, in the form that it would have in the archive. */
export interface LocalCopy {
  copy: Copy;
  files: ChatFiles;
  /** The transcript as Cursor has it. Its lines answer to those of `files.raw`, one for one. */
  transcript: string;
  secrets: Secrets;
  matcher: Matcher;
  /** False if Cursor keeps the chat in a form that a sidebar import cannot add to. */
  isExtensible: boolean;
}

/** Reads chats from Cursor, redacted and with placeholders. */
export class LocalReader {
  private readonly pathMaps = new Map<string, PathMap>();

  constructor(
    private readonly session: Session,
    readonly cursor: CursorChats,
  ) {}

  read(chat: LocalChat): LocalCopy {
    const rules = this.session.project.config.export.redact;
    const paths = this.pathsFor(chat.roots);
    const matcher = new Matcher(rules, paths);
    const [transcript = '', ...older] = chat.transcripts.map(readTranscript);
    const records = this.cursor.readRecords(chat);
    const state = writeState(records?.bubbles.length ? records : undefined);
    checkSize('Its file in state/', state.length, LIMITS.chatFile);
    const { files, secrets } = scrubChat({ raw: transcript, state }, rules, paths);
    // Cursor leaves a chat's older file behind when it changes layout, and that may hold earlier turns.
    const copy = older.reduce(
      (newer, raw) =>
        compareCopies(parseCopy(scrubChat({ raw, state: '' }, rules, paths).files), newer, matcher).merge(),
      parseCopy(files),
    );
    return {
      copy,
      files,
      transcript,
      secrets,
      matcher,
      isExtensible: state === '' || records?.isListed === true,
    };
  }

  /** The files for a copy. Cursor's own text serves where it is already complete. */
  filesFor(copy: Copy, local: LocalCopy, chat: LocalChat): ChatFiles {
    const isAsRead =
      copy === local.copy &&
      chat.transcripts.length === 1 &&
      copy.dropped.length === 0 &&
      copy.turns.every(({ lines }) => lines.length > 0);
    return isAsRead ? local.files : filesOf(copy);
  }

  private pathsFor(roots: string[]): PathMap {
    const paths =
      this.pathMaps.get(roots.join('\n')) ?? new PathMap(this.session.project.scope.listPlaces(roots));
    this.pathMaps.set(roots.join('\n'), paths);
    return paths;
  }
}

export function fingerprintOf({ raw, state }: ChatFiles): string {
  return digest(raw, state);
}

/** The archive as the plan sees it. With no workstation, no copy counts as anyone's own. */
export function holdingsOf(
  archive: Archive,
  own?: { workstation: string; imports: Imports; cursor: CursorChats },
): Holdings {
  const { registry } = archive;
  const forks = registry.all('chat').filter((chat) => chat.fork_of);
  return {
    copyOf: (id) => (registry.get('chat', id) && archive.hasFiles(id) ? archive.copyOf(id) : undefined),
    forksOf: (id) => forks.filter((fork) => fork.fork_of === id).map((fork) => fork.id),
    isForgotten: (id) => registry.isForgotten(id),
    isInCursor: (id) => own?.cursor.chats.has(id) ?? false,
    isOwn(id) {
      if (!own) return false;
      const imported = own.imports.copies.get(id);
      return (
        registry.get('copy', id)?.writer === own.workstation ||
        (imported !== undefined && imported === fingerprintOf(archive.filesOf(id)))
      );
    },
  };
}
