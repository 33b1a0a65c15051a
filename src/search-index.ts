import { join } from 'node:path';
import type { Archive } from './archive.js';
import { listEvents, splitAtPrompts } from './chat-events.js';
import { readDropped } from './chat-reading.js';
import { attempt, describeProblem, type Problem } from './errors.js';
import { listFolder, readBytes, removeFolder, writeAtomic } from './files.js';
import { digest, sha256 } from './hash.js';
import { BUILD } from './package-info.js';
import { readTurnText, type TurnText } from './search-passages.js';
import { writePostings } from './search-postings.js';
import type { Session } from './session.js';

// Each chat has two files, named by its id and a digest of its stamp. A name therefore always means the same content, so runs
// need no lock, and whatever has another name is out of date.

const SEAL_LENGTH = 64;

type Part = 'words' | 'text';

function nameEntry(archive: Archive, id: string): string {
  return `${id}@${digest(BUILD, archive.stampChat(id))}`;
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

/** The first bytes are a checksum, which shows a write that a crash cut short. */
function writeSealed(path: string, text: string): void {
  const body = Buffer.from(text);
  writeAtomic(path, Buffer.concat([Buffer.from(sha256(body)), body]), 'cache');
}

/** Gives each chat's postings and text from the cache, and makes those that it lacks. */
export class SearchIndex {
  private readonly folder: string;

  constructor(
    private readonly session: Session,
    private readonly archive: Archive,
  ) {
    this.folder = join(session.project.cacheDir, 'search');
    tryCache(session, () => {
      // A chat that cannot be read is reported when it is searched.
      const names = new Set(archive.chats.map(({ id }) => attempt(id, [], () => nameEntry(archive, id))));
      for (const { name } of listFolder(this.folder)) {
        if (!names.has(name.replace(/(?<=@\w+)\..*/, ''))) removeFolder(join(this.folder, name));
      }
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
    const chat = this.archive.readChat(id);
    const current = splitAtPrompts(listEvents(chat));
    const turns = [...current, ...splitAtPrompts(readDropped(chat))].map(readTurnText);
    const made = {
      words: writePostings(turns, current.length),
      text: turns.map((turn) => JSON.stringify(turn)).join('\n'),
    };
    tryCache(this.session, () => {
      for (const which of ['words', 'text'] as const) {
        writeSealed(locate(which), made[which]);
        // A forget or a redaction may have pruned the index while this chat was being read.
        if (nameEntry(this.archive, id) !== name) removeFolder(locate(which));
      }
    });
    return made[part];
  }
}
