import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Archive } from './archive.js';
import { listEvents, splitAtPrompts } from './chat-events.js';
import { attempt, describeProblem, type Problem } from './errors.js';
import { exists, listFolder, readBytes } from './files.js';
import { digest, sha256 } from './hash.js';
import { VERSION } from './package-info.js';
import { readTurnText, type TurnText } from './search-passages.js';
import { writePostings } from './search-postings.js';
import { openArchive, type Session } from './session.js';
import { userFolders } from './user-folders.js';

// Each chat has two files, named by a digest of its stamp. A name therefore always means the same content, so runs
// need no lock, and whatever has another name is out of date.

/** Raise it with any change to what the files hold, or to how words are split or stemmed. */
const FORMAT = 1;
/** Names the archive that a folder belongs to. */
const OWNER = 'archive';
const SEAL_LENGTH = 64;

type Part = 'words' | 'text';

function locateIndex({ env, project }: Session): string {
  return join(userFolders(env).cache, 'search', digest(project.archiveDir));
}

function nameEntry(archive: Archive, id: string): string {
  return digest(VERSION, FORMAT, id, archive.stampChat(id));
}

/** A cache that cannot be used costs time and nothing else. */
function tryCache<T>({ out }: Session, work: () => T): T | undefined {
  const problems: Problem[] = [];
  const result = attempt('The search index', problems, work);
  for (const problem of problems) out.debug(describeProblem(problem));
  return result;
}

function readSealed(path: string): string | undefined {
  const bytes = readBytes(path);
  const body = bytes?.subarray(SEAL_LENGTH);
  return body && bytes?.toString('latin1', 0, SEAL_LENGTH) === sha256(body) ? body.toString() : undefined;
}

/** The seal shows a write that a crash cut short, so this need not wait for the disk as `writeAtomic` does. */
function writeSealed(path: string, text: string): void {
  const temporary = `${path}.${process.pid}.tmp`;
  const body = Buffer.from(text);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(temporary, Buffer.concat([Buffer.from(sha256(body)), body]), { mode: 0o600 });
    renameSync(temporary, path);
  } finally {
    remove(temporary);
  }
}

function remove(path: string): void {
  rmSync(path, { recursive: true, force: true });
}

/** Removes what the index holds of chats that have changed or gone, and of archives that have. It reads no chat. */
export function pruneSearchIndex(session: Session, archive?: Archive): void {
  tryCache(session, () => {
    const folder = locateIndex(session);
    const files = listFolder(folder);
    if (files.length > 0) {
      const current = archive ?? openArchive(session);
      const names = new Set(current.chats.map(({ id }) => attempt(id, [], () => nameEntry(current, id))));
      for (const { name } of files) {
        if (!names.has(name.split('.')[0]) && !name.startsWith(OWNER)) remove(join(folder, name));
      }
    }
    for (const { name } of listFolder(dirname(folder))) {
      const other = join(dirname(folder), name);
      const owner = readSealed(join(other, OWNER));
      if (owner !== undefined && !exists(owner)) remove(other);
    }
  });
}

/** Gives each chat's postings and text from the cache, and makes those that it lacks. */
export class SearchIndex {
  private readonly folder: string;

  constructor(
    private readonly session: Session,
    private readonly archive: Archive,
  ) {
    this.folder = locateIndex(session);
    pruneSearchIndex(session, archive);
    tryCache(session, () => {
      const owner = join(this.folder, OWNER);
      if (readSealed(owner) === undefined) writeSealed(owner, session.project.archiveDir);
    });
  }

  readPostings(id: string): string {
    return this.read(id, 'words');
  }

  /** A turn is parsed only when it is asked for. */
  readTurns(id: string): (() => TurnText)[] {
    const lines = this.read(id, 'text').split('\n').filter(Boolean);
    return lines.map((line) => () => JSON.parse(line) as TurnText);
  }

  private read(id: string, part: Part): string {
    const name = nameEntry(this.archive, id);
    const locate = (which: Part): string => join(this.folder, `${name}.${which}`);
    const known = tryCache(this.session, () => readSealed(locate(part)));
    if (known !== undefined) return known;

    this.session.out.debug(`Indexing ${id}`);
    const turns = splitAtPrompts(listEvents(this.archive.readChat(id))).map(readTurnText);
    const made = { words: writePostings(turns), text: turns.map((turn) => JSON.stringify(turn)).join('\n') };
    tryCache(this.session, () => {
      for (const which of ['words', 'text'] as const) {
        writeSealed(locate(which), made[which]);
        // A forget or a redaction may have pruned the index while this chat was being read.
        if (nameEntry(this.archive, id) !== name) remove(locate(which));
      }
    });
    return made[part];
  }
}
