import { join } from 'node:path';
import type { Ledger, LedgerEdit } from './blame-ledger.js';
import { hashLine } from './blame-text.js';
import { getOrAdd } from './maps.js';
import type { Session } from './session.js';
import { Cache } from './user-cache.js';

// Remembers what was worked out about a commit, together with the questions that the work asked.
// A result holds for as long as those questions get the same answers.

/** Clocks differ, and a transcript's time is that of the prompt. */
export const CLOCK_SLACK_MS = 5 * 60_000;
/** A line that chats wrote in this many files says nothing about who wrote it in another. */
const FILES_OF_A_COMMON_LINE = 3;

const isInTime = (edit: LedgerEdit, time: number): boolean => (edit.time ?? 0) <= time + CLOCK_SLACK_MS;

/** An edit's id is a hash, so the sum changes whenever one of them does. */
function sumIds(edits: LedgerEdit[], time: number): number {
  return edits.reduce((sum, edit) => (isInTime(edit, time) ? sum + edit.id : sum), 0);
}

interface Questions {
  paths: Iterable<string>;
  chats: Iterable<string>;
  /** Hashes. */
  lines: Iterable<number>;
}

function sumAnswers(ledger: Ledger, time: number, { paths, chats, lines }: Questions): number {
  let sum = 0;
  for (const path of paths) sum += sumIds(ledger.listEdits(path), time);
  for (const id of chats) sum += sumIds(ledger.listEditsBy(id), time);
  for (const line of lines) sum += sumIds(ledger.listWriters(line), time);
  return sum;
}

/** A fingerprint of something outside the ledger that can change, such as `HEAD` or a file of the work tree. */
export type StampFact = (name: string) => string;

/** What work on a commit may know: the edits that are not dated after it. Every question is noted. */
export class CommitEvidence implements Questions {
  readonly paths = new Set<string>();
  readonly chats = new Set<string>();
  readonly lines = new Set<number>();
  readonly facts = new Set<string>();

  constructor(
    private readonly ledger: Ledger,
    private readonly time: number,
  ) {}

  /** The edits of one file, under any of its names. */
  listEdits(...paths: string[]): LedgerEdit[] {
    for (const path of paths) this.paths.add(path);
    const edits = new Set(paths.flatMap((path) => this.ledger.listEdits(path)));
    return [...edits].filter((edit) => isInTime(edit, this.time));
  }

  /** The edits that added a squashed line, in any file. */
  listWriters(line: string): LedgerEdit[] {
    const hash = hashLine(line);
    this.lines.add(hash);
    return this.ledger.listWriters(hash).filter((edit) => isInTime(edit, this.time));
  }

  /** Gives the look-up of a line's writers within one file, which no edit of another file can change. */
  findWritersIn(paths: string[]): (line: string) => LedgerEdit[] {
    const own = new Set(this.listEdits(...paths));
    return (line) => (own.size > 0 ? this.ledger.listWriters(line).filter((edit) => own.has(edit)) : []);
  }

  /** A chat's edits that took lines out. */
  listRemovers(chatId: string): LedgerEdit[] {
    this.chats.add(chatId);
    return this.ledger.listEditsBy(chatId).filter((edit) => isInTime(edit, this.time) && edit.removed);
  }

  isCommon(line: string): boolean {
    const paths = new Set<string>();
    return this.listWriters(line).some(({ path }) => paths.add(path).size >= FILES_OF_A_COMMON_LINE);
  }
}

interface KeptResult<T> {
  value: T;
  /** The sum of all edits in time. While it stays, no question needs asking again. */
  ledger: number;
  answers: number;
  paths: string[];
  chats: string[];
  lines: string;
  facts: [name: string, stamp: string][];
}

/** With no hash it is the work tree, of which nothing is kept. */
export interface CommitKey {
  hash?: string;
  time: number;
}

/** A file for each commit, of numbers, hashes and paths. It is in the folder that `forget` clears. */
export class CommitCache {
  private readonly files = new Map<string, Cache>();
  private readonly sums = new Map<number, number>();

  constructor(
    private readonly session: Session,
    private readonly ledger: Ledger,
  ) {}

  open(name: string): Cache {
    const { project, out } = this.session;
    return getOrAdd(this.files, name, () => Cache.load(join(project.cacheDir, 'commits', name), out.debug));
  }

  find<T>({ hash, time }: CommitKey, key: string, stampFact: StampFact): T | undefined {
    const entry = hash ? this.open(hash).get<KeptResult<T>>(key, '') : undefined;
    if (!entry?.facts.every(([name, stamp]) => stampFact(name) === stamp)) return undefined;
    const ledger = this.sumLedger(time);
    if (entry.ledger !== ledger) {
      const lines = new Float64Array(Uint8Array.from(Buffer.from(entry.lines, 'base64')).buffer);
      if (sumAnswers(this.ledger, time, { ...entry, lines }) !== entry.answers) return undefined;
      this.open(hash!).set(key, '', { ...entry, ledger });
    }
    return entry.value;
  }

  memo<T>(commit: CommitKey, key: string, stampFact: StampFact, work: (evidence: CommitEvidence) => T): T {
    const known = this.find<T>(commit, key, stampFact);
    if (known !== undefined) return known;
    const { hash, time } = commit;
    const evidence = new CommitEvidence(this.ledger, time);
    const value = work(evidence);
    if (!hash) return value;
    const entry: KeptResult<T> = {
      value,
      ledger: this.sumLedger(time),
      answers: sumAnswers(this.ledger, time, evidence),
      paths: [...evidence.paths],
      chats: [...evidence.chats],
      lines: Buffer.from(Float64Array.from(evidence.lines).buffer).toString('base64'),
      facts: [...evidence.facts].map((name) => [name, stampFact(name)]),
    };
    this.open(hash).set(key, '', entry);
    return value;
  }

  save(): void {
    for (const cache of this.files.values()) cache.save();
  }

  private sumLedger(time: number): number {
    return getOrAdd(this.sums, time, () => sumIds(this.ledger.edits, time));
  }
}
