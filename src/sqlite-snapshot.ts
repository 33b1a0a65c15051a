import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { CamError } from './errors.js';
import { exists, ifPresent, stampFile, whenFree } from './files.js';

// The format is described in https://www.sqlite.org/fileformat2.html#the_write_ahead_log

const WAL_HEADER_SIZE = 32;
const FRAME_HEADER_SIZE = 24;
const MAGIC = 0x377f0682;
const VERSION = 3_007_000;

type Checksum = [number, number];

export interface Commits {
  /** Where the newest version of each page starts in the log. */
  pages: Map<number, number>;
  /** The database's size in pages after the last commit. Undefined when there was no commit. */
  pageCount?: number;
}

function checksum(
  view: DataView,
  start: number,
  end: number,
  [a, b]: Checksum,
  littleEndian: boolean,
): Checksum {
  for (let offset = start; offset < end; offset += 8) {
    a = (a + view.getInt32(offset, littleEndian) + b) | 0;
    b = (b + view.getInt32(offset + 4, littleEndian) + a) | 0;
  }
  return [a, b];
}

function holds(view: DataView, offset: number, [a, b]: Checksum): boolean {
  return view.getInt32(offset) === a && view.getInt32(offset + 4) === b;
}

function isPageSize(size: number): boolean {
  return size >= 512 && size <= 65_536 && (size & (size - 1)) === 0;
}

/** One generation of a write-ahead log. A restart of the log changes its header. */
class WriteAheadLog {
  private position = WAL_HEADER_SIZE;

  private constructor(
    private readonly fd: number,
    readonly header: Buffer,
    readonly pageSize: number,
    private readonly littleEndian: boolean,
    private sum: Checksum,
  ) {}

  /** SQLite ignores a log whose header does not hold, and so does this. */
  static open(fd: number): WriteAheadLog | undefined {
    const header = Buffer.alloc(WAL_HEADER_SIZE);
    if (readSync(fd, header, 0, WAL_HEADER_SIZE, 0) < WAL_HEADER_SIZE) return undefined;
    const view = new DataView(header.buffer, header.byteOffset);
    const [magic, version, pageSize] = [view.getUint32(0), view.getUint32(4), view.getUint32(8)];
    const littleEndian = magic === MAGIC;
    const sum = checksum(view, 0, 24, [0, 0], littleEndian);
    const valid =
      (magic | 1) === (MAGIC | 1) && version === VERSION && isPageSize(pageSize) && holds(view, 24, sum);
    return valid ? new WriteAheadLog(fd, header, pageSize, littleEndian, sum) : undefined;
  }

  /** The commits since the last call. A frame counts only if its salts and running checksum hold. */
  readCommits(): Commits {
    const commits: Commits = { pages: new Map() };
    const frame = Buffer.alloc(FRAME_HEADER_SIZE + this.pageSize);
    const view = new DataView(frame.buffer, frame.byteOffset);
    const pending = new Map<number, number>();
    let { position, sum } = this;
    while (readSync(this.fd, frame, 0, frame.length, position) === frame.length) {
      if (view.getUint32(0) === 0 || frame.compare(this.header, 16, 24, 8, 16) !== 0) break;
      sum = checksum(view, 0, 8, sum, this.littleEndian);
      sum = checksum(view, FRAME_HEADER_SIZE, frame.length, sum, this.littleEndian);
      if (!holds(view, 16, sum)) break;
      pending.set(view.getUint32(0), position + FRAME_HEADER_SIZE);
      position += frame.length;
      if (view.getUint32(4) === 0) continue;
      for (const [page, offset] of pending) commits.pages.set(page, offset);
      pending.clear();
      commits.pageCount = view.getUint32(4);
      this.position = position;
      this.sum = sum;
    }
    return commits;
  }

  /** Names the last commit read. */
  get stamp(): string {
    return `${this.header.toString('hex')}:${this.position}:${this.sum.join()}`;
  }
}

const HEADER_SIZE = 100;
/** SQLite's largest page, so that none straddles two blocks. */
const BLOCK_SIZE = 65_536;
const BLOCKS_KEPT = 64;
const JOURNAL_MAGIC = 'd9d505f920a163d7';

function readHead(path: string, length: number): string {
  // Looking first is far cheaper than a failed open, and this runs after every read.
  const fd = exists(path) ? ifPresent(() => whenFree(path, () => openSync(path, 'r'))) : undefined;
  if (fd === undefined) return '';
  try {
    const bytes = Buffer.alloc(length);
    return bytes.toString('hex', 0, readSync(fd, bytes, 0, length, 0));
  } finally {
    closeSync(fd);
  }
}

/**
 * The pages of a database as of one commit, read without any lock. A writer may overwrite them at any
 * time, so whoever reads asks `isIntact` afterwards.
 */
export class Snapshot {
  readonly pageSize: number;
  readonly pageCount: number;
  /** Pages fetched from disk since the last `isIntact`. */
  readonly unverified = new Set<number>();

  private readonly fd: number;
  private readonly logFd: number | undefined;
  private readonly log: WriteAheadLog | undefined;
  private readonly logPages: Map<number, number>;
  private readonly filesAtStart: string;
  private readonly held = new Map<number, Buffer>();
  private readonly blocks: { start: number; length?: number; bytes: Buffer }[] = [];
  private readonly scratch: Buffer;
  private readonly committedSince = new Set<number>();
  private smallestSince = Infinity;

  constructor(readonly path: string) {
    this.filesAtStart = this.describeFiles();
    this.fd = whenFree(path, () => openSync(path, 'r'));
    try {
      this.logFd = ifPresent(() => whenFree(`${path}-wal`, () => openSync(`${path}-wal`, 'r')));
      this.log = this.logFd === undefined ? undefined : WriteAheadLog.open(this.logFd);
      const commits = this.log?.readCommits();
      this.logPages = commits?.pages ?? new Map<number, number>();
      this.pageSize = this.log?.pageSize ?? this.readPageSize();
      this.pageCount = commits?.pageCount ?? Math.ceil(fstatSync(this.fd).size / this.pageSize);
      this.scratch = Buffer.alloc(this.pageSize);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Differs after any commit. */
  get stamp(): string {
    return `${this.filesAtStart}|${this.log?.stamp}`;
  }

  /** In rollback mode, a journal with its magic set means that the file may be half written. */
  get isMidTransaction(): boolean {
    return readHead(`${this.path}-journal`, 8) === JOURNAL_MAGIC;
  }

  /** The bytes are good until the next call. */
  page(number: number): Buffer {
    return this.held.get(number) ?? this.fetch(number, this.scratch);
  }

  /** Fetches pages in one quick pass and keeps them, which a busy writer is unlikely to disturb. */
  hold(numbers: Iterable<number>): void {
    for (const number of numbers) {
      if (number <= this.pageCount) {
        this.held.set(number, this.fetch(number, Buffer.allocUnsafe(this.pageSize)));
      }
    }
  }

  /** Whether every page fetched since the last call was still that of this snapshot's commit. */
  isIntact(): boolean {
    const fetched = [...this.unverified];
    this.unverified.clear();
    if (fetched.length === 0) return true;
    if (!this.log) return !this.isMidTransaction && this.describeFiles() === this.filesAtStart;
    // A checkpoint copies later commits into the main file, and a restart overwrites the log.
    const later = this.log.readCommits();
    for (const page of later.pages.keys()) this.committedSince.add(page);
    this.smallestSince = Math.min(this.smallestSince, later.pageCount ?? Infinity);
    const overwritten = (page: number): boolean =>
      !this.logPages.has(page) && (this.committedSince.has(page) || page > this.smallestSince);
    return (
      !fetched.some(overwritten) &&
      readHead(`${this.path}-wal`, WAL_HEADER_SIZE) === this.log.header.toString('hex')
    );
  }

  close(): void {
    closeSync(this.fd);
    if (this.logFd !== undefined) closeSync(this.logFd);
  }

  private fetch(number: number, into: Buffer): Buffer {
    const inLog = this.logPages.get(number);
    const length =
      inLog === undefined
        ? this.copyFromFile((number - 1) * this.pageSize, into)
        : readSync(this.logFd!, into, 0, this.pageSize, inLog);
    if (length < this.pageSize) into.fill(0, length);
    // The log is already applied, so the header must not send SQLite to look for one.
    if (number === 1) into.fill(1, 18, 20);
    this.unverified.add(number);
    return into;
  }

  /**
   * A chat's pages lie close together, so a block is read whole once a second of its pages is wanted.
   * A page counts as fetched when it is used, however old its block is.
   */
  private copyFromFile(offset: number, into: Buffer): number {
    const start = offset - (offset % BLOCK_SIZE);
    const slot = (start / BLOCK_SIZE) % BLOCKS_KEPT;
    const block = this.blocks[slot];
    if (block?.start !== start) {
      this.blocks[slot] = { start, bytes: block?.bytes ?? Buffer.allocUnsafe(BLOCK_SIZE) };
      return readSync(this.fd, into, 0, this.pageSize, offset);
    }
    block.length ??= readSync(this.fd, block.bytes, 0, BLOCK_SIZE, start);
    return block.bytes.copy(into, 0, offset - start, Math.max(offset - start, block.length));
  }

  private readPageSize(): number {
    const header = Buffer.alloc(HEADER_SIZE);
    if (readSync(this.fd, header, 0, HEADER_SIZE, 0) === 0) return 4096;
    const size = header.readUInt16BE(16) === 1 ? 65_536 : header.readUInt16BE(16);
    if (header.toString('latin1', 0, 15) === 'SQLite format 3' && isPageSize(size)) return size;
    throw new CamError('unreadable', `${this.path} is not a SQLite database.`);
  }

  /** File times are coarse, so the change counters in the header and in the shared memory count too. */
  private describeFiles(): string {
    const { path } = this;
    return [
      readHead(`${path}-shm`, 48),
      readHead(`${path}-wal`, WAL_HEADER_SIZE),
      stampFile(path),
      readHead(path, HEADER_SIZE),
    ].join('|');
  }
}
