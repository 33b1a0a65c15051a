import { Archive } from './archive.js';
import {
  formatChatLines,
  joinChatLines,
  parseChatLines,
  splitChatFiles,
  type ChatFiles,
  type ChatLines,
} from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import {
  INDEX,
  LEGACY,
  MANIFEST,
  NPM_IGNORE,
  rawName,
  REGISTRY,
  stateName,
  type ArchiveFolder,
} from './archive-folder.js';
import type { Entry, Turn } from './chat.js';
import { parseChat, toSources } from './cursor-parse.js';
import { filterAgain } from './cursor-row-filter.js';
import { rebuildLines, REBUILT } from './cursor-transcript.js';
import { isTextTranscript } from './cursor-transcript-files.js';
import { attempt } from './errors.js';
import { hasConflictMarkers } from './git-conflict-markers.js';
import { editLine } from './json-strings.js';
import { LIMITS } from './limits.js';
import { editSources, redactChat, scrubber } from './redact-chat.js';
import { FORMAT_VERSION, PYTHON_FORMAT } from './registry.js';

// The one place that knows what older formats look like. Everything past it sees format 2.

/** CAM 1.0 left the lines that it rebuilt unmarked. They are those that it would write again. */
function markRebuiltLines(turn: Turn): Turn {
  const rebuilt = rebuildLines(turn.rows);
  // A patch is spelled more strictly now, and Cursor's own turns as Cursor spells them.
  const comparable = (line: string): string =>
    line
      .replace(`,"${REBUILT}":true}`, '}')
      .replace(/"name":"ApplyPatch".*|(?<=<user_query>)\\n|\\n(?=<\/user_query>)/g, '')
      .trimEnd();
  const isRebuilt = ({ source }: Entry, index: number): boolean =>
    comparable(source as string) === comparable(rebuilt[index]!);
  if (rebuilt.length !== turn.lines.length || !turn.lines.every(isRebuilt)) return turn;
  return {
    ...turn,
    lines: turn.lines.map((line, index) => ({ ...line, rebuilt: true, source: rebuilt[index] })),
  };
}

/**
 * A chat's files in today's form, or the very same object if they are so already. Each file is judged by itself,
 * since a merge of an old branch can bring one into an archive of any format.
 */
export function upgradeChatLines(files: ChatLines): ChatLines {
  const head = files.state.find((line) => /\S/.test(line)) ?? '';
  if (!/"kind": ?"chat"/.test(head) || /"marked": ?true/.test(head)) return files;
  const sources = parseChatLines(files);
  // CAM 1.0 also kept fields that it did not know.
  const filtered = { ...sources, ...filterAgain(sources.stored!, sources.dropped) };
  const chat = parseChat(filtered);
  return formatChatLines(toSources({ ...chat, turns: chat.turns.map(markRebuiltLines) }));
}

export function upgradeChatFiles(files: ChatFiles): ChatFiles {
  const lines = splitChatFiles(files);
  const current = upgradeChatLines(lines);
  return current === lines ? files : joinChatLines(current);
}

/** Gives the Python tool's chats CAM's layout and redaction, and keeps a copy of each file that this replaces. */
export function adoptPythonFiles(draft: Draft): void {
  const { folder, transaction } = draft;
  const { rules, paths } = draft.settings;
  const keep = (name: string): void => {
    const text = folder.read(name);
    if (text && !folder.stat(`${LEGACY}/${name}`)) {
      transaction.put(`${LEGACY}/${name}`, editLine(text, scrubber(rules, paths)));
    }
  };
  if (draft.format === PYTHON_FORMAT) [REGISTRY, MANIFEST, INDEX].forEach(keep);
  for (const { id, slug, created, parent, writer } of draft.chats) {
    if (slug && created) continue;
    attempt(id, draft.problems, () => {
      const source = draft.fileNames(id).raw;
      const fileTime = draft.fileTime(id);
      const { sources, secrets } = redactChat(editSources(draft.readSources(id), paths.fill), rules, paths);
      const chat = parseChat(sources);
      for (const { name } of draft.filesOnDisk.get(id) ?? []) {
        if (name === rawName(id, parent) || name === stateName(id)) continue;
        if (name !== source || isTextTranscript(name)) keep(name);
        transaction.remove(name);
      }
      draft.store(id, sources, secrets);
      draft.describe(id, chat, writer, () => fileTime);
    });
  }
}

export function isOutdated({ format }: Archive): boolean {
  return format < FORMAT_VERSION;
}

/**
 * Whether a page or an index may differ from today's only because an older CAM wrote it. The upgrade writes them
 * all anew. `text` is empty for a file that is missing, and format 1 had no `.npmignore`.
 */
export function awaitsUpgrade(archive: Archive, name: string, text: string): boolean {
  return isOutdated(archive) && (text !== '' || name === NPM_IGNORE) && !hasConflictMarkers(text);
}

/** Moves the archive to today's format, which older CAMs refuse. So only a person's command does it. */
export function upgradeFormat(draft: Draft): void {
  if (isOutdated(draft)) {
    draft.notes.push(
      `This upgrades the archive to format ${FORMAT_VERSION}. Teammates must update CAM before they can read or write it.`,
    );
  }
  draft.registry.setFormat(FORMAT_VERSION);
}

/** The same without parsing the registry, which the hook would otherwise do twice. */
export function isFolderOutdated(folder: ArchiveFolder): boolean {
  const current = new RegExp(`kind: format, id: format, rev: \\d+, version: ${FORMAT_VERSION} }`);
  return !current.test(folder.read(REGISTRY, LIMITS.index) ?? '') && isOutdated(new Archive(folder));
}
