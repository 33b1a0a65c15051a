import { readSync } from 'node:fs';

// The format is described in https://www.sqlite.org/fileformat2.html#the_write_ahead_log

export const WAL_HEADER_SIZE = 32;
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

export function isPageSize(size: number): boolean {
  return size >= 512 && size <= 65_536 && (size & (size - 1)) === 0;
}

/** One generation of a write-ahead log. A restart of the log changes its header. */
export class WriteAheadLog {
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
