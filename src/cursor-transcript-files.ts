import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { findPrompt, joinEvents } from './chat-events.js';
import type { Start } from './cursor-row.js';
import { parseTranscript, toTranscript, withoutHalfLine } from './cursor-transcript.js';
import { convertTextTranscript } from './cursor-transcript-text.js';
import { CamError } from './errors.js';
import { listFolder, readBytes } from './files.js';
import { checkLines, LIMITS } from './limits.js';
import { splitLines } from './text.js';

export interface TranscriptFile {
  id: string;
  parent?: string;
  /** Below the listed folder, with forward slashes. */
  name: string;
  path: string;
}

const TRANSCRIPT = /^(.+)\.(?:jsonl|txt)$/i;

/** The transcripts of a folder in every layout: flat, nested and subagent. */
export function listTranscripts(folder: string, onLink?: (name: string) => void): TranscriptFile[] {
  const walk = (below: string[]): TranscriptFile[] =>
    listFolder(join(folder, ...below)).flatMap((entry) => {
      const segments = [...below, entry.name];
      const id = TRANSCRIPT.exec(entry.name)?.[1];
      if (entry.name.startsWith('.')) return [];
      if (entry.isSymbolicLink() && onLink) {
        onLink(segments.join('/'));
        return [];
      }
      if (id === undefined) return !entry.isFile() && below.length < 6 ? walk(segments) : [];
      const parent = below[below.lastIndexOf('subagents') - 1];
      return [{ id, parent, name: segments.join('/'), path: join(folder, ...segments) }];
    });
  return walk([]);
}

export function transcriptName(id: string, parent: string | undefined, layout: 'flat' | 'nested'): string {
  if (parent) return `${parent}/subagents/${id}.jsonl`;
  return layout === 'flat' ? `${id}.jsonl` : `${id}/${id}.jsonl`;
}

export function isTextTranscript(path: string): boolean {
  return /\.txt$/i.test(path);
}

/**
 * A subagent that is woken writes its later turns to a top-level file. Undefined if that is only another copy of
 * its own file. After an import its own file has some of those turns too.
 */
export function joinWokenSubagent(own: string[], later: string[]): string[] | undefined {
  const [before, after] = [parseTranscript(own), parseTranscript(later)];
  const [task, first] = [before, after].map((lines) => findPrompt(joinEvents(lines))?.text);
  if (task === first || before.length === 0 || after.length === 0) return undefined;
  const repeats = (_: unknown, start: number): boolean =>
    before[start]!.id === after[0]!.id &&
    before.slice(start, start + after.length).every(({ id }, index) => id === after[index]!.id);
  const start = before.findIndex(repeats);
  return toTranscript(before.concat(after.slice(start < 0 ? 0 : before.length - start)));
}

export interface Transcript {
  /** Its whole lines, as JSONL. */
  lines: string[];
  /** Whether they come after the start that was known. */
  skipsStart?: boolean;
  /** Of the file up to the end of so many of `lines`, in bytes. */
  describeStart?: (count: number) => Start;
}

export function readTranscript(path: string, known?: Start): Transcript {
  const bytes = readBytes(path, LIMITS.chatFile);
  if (!bytes) {
    throw new CamError('unreadable', `${path} vanished while CAM was running.`, 'Run the command again.');
  }
  const start = createHash('sha256').update(bytes.subarray(0, known?.length ?? 0));
  const skipsStart = start.copy().digest('hex') === known?.digest;
  const skipped = skipsStart ? known.length : 0;
  const lines = checkLines(splitLines(bytes.subarray(skipped), LIMITS.linesInChat + 1));
  if (isTextTranscript(path)) return { lines: convertTextTranscript(lines.join('')) };

  const describeStart = (count: number): Start => {
    const hash = skipsStart ? start.copy() : createHash('sha256');
    let length = skipped;
    for (const line of lines.slice(0, count)) {
      hash.update(line);
      length += Buffer.byteLength(line);
    }
    return { length, digest: hash.digest('hex') };
  };
  return { lines: withoutHalfLine(lines), skipsStart, describeStart };
}
