import { unescape } from 'node:querystring';
import type { Secret } from './redact-marker.js';
import { hashValue, type SecondOpinion } from './redact-opinion.js';
import type { Span } from './text.js';

/** All that is kept of a secret: part of a hash of its start, its length, a hash of it all, and its kind. */
export type Trace = [start: number, length: number, hash: string, kind: string];

export interface KnownSecret extends Secret {
  /** The user asked for this very text to go, so nothing spares it. */
  isForgotten?: boolean;
}

const FORGOTTEN = 'custom';
const BASE = 0x01000193;
const START_BITS = 16;
const WORD_CHARACTER = /[\p{L}\d]/u;

/** A plain word or number is a secret only where it stands alone. */
export function isPartOfWord(text: string, { start, end }: Span): boolean {
  const before = text
    .slice(Math.max(0, start - 2), start)
    .replace(/\\[nrt]/, '')
    .slice(-1);
  return /^(?:\p{L}+|\d+)$/u.test(text.slice(start, end)) && WORD_CHARACTER.test(before + text.charAt(end));
}

/** One side of a diff without its marks, and where each of its characters stands in the diff. */
function readSide(
  diff: string,
  end: string,
  otherSide: string,
): { side: string; locate: (at: number) => number } {
  const starts: { inSide: number; inDiff: number }[] = [];
  let [side, offset] = ['', 0];
  for (const line of diff.split(end)) {
    if (!line.startsWith(otherSide)) {
      const marks = /^[ +-]/.test(line) ? 1 : 0;
      starts.push({ inSide: side.length, inDiff: offset + marks });
      side += line.slice(marks) + end;
    }
    offset += line.length + end.length;
  }
  const locate = (at: number): number => {
    const { inSide, inDiff } = starts.findLast((start) => start.inSide <= at)!;
    return inDiff + at - inSide;
  };
  return { side, locate };
}

/**
 * Values that are known to be secrets, found again in any text in time linear in its length, however many
 * there are. A rolling hash picks the places where one may start, so the values themselves are never kept.
 */
export class KnownSecrets {
  /** In the order in which they were learned. */
  readonly traces: Trace[] = [];
  private readonly lengths: (number[] | undefined)[] = new Array<undefined>(1 << START_BITS);
  private readonly mayStart = new Uint8Array(1 << START_BITS);
  private readonly kinds = new Map<string, string>();
  private hasForgotten = false;

  /** `shortest` is the length of the hashed start. Without an `opinion`, no value is spared. */
  constructor(
    traces: Trace[] = [],
    private readonly shortest = 6,
    readonly opinion?: SecondOpinion,
  ) {
    this.add(traces);
  }

  add(traces: Trace[]): void {
    for (const trace of traces) this.keep(trace);
  }

  listHashes(): string[] {
    return [...this.kinds.keys()];
  }

  /** Tells whether the value was new. */
  learn(value: string, kind: string): boolean {
    if (value.length < this.shortest) return false;
    if (kind !== FORGOTTEN) this.opinion?.expect(value);
    const known = this.kinds.get(hashValue(value));
    if (known === FORGOTTEN || (known && kind !== FORGOTTEN)) return false;
    // A file of the archive spells it as JSON does, once or twice over.
    const escape = (text: string): string => JSON.stringify(text).slice(1, -1);
    // A URL spells it with percent signs, and may be where it was learned.
    const encoded = encodeURIComponent(Buffer.from(value).toString());
    const strictly = encoded.replace(
      /[!'()*]/g,
      (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
    );
    const inUrls = [encoded, strictly, unescape(value)];
    const inShell = value.replace(/[!$&]/g, '\\$&');
    const spellings = new Set([
      value,
      escape(value),
      escape(escape(value)),
      ...inUrls,
      inShell,
      escape(inShell),
    ]);
    for (const spelling of spellings) {
      if (spelling.length < this.shortest) continue;
      let rolling = 0;
      for (let index = 0; index < this.shortest; index++) {
        rolling = (Math.imul(rolling, BASE) + spelling.charCodeAt(index)) | 0;
      }
      this.keep([Math.imul(rolling, BASE) >>> (32 - START_BITS), spelling.length, hashValue(spelling), kind]);
    }
    return true;
  }

  find(text: string): KnownSecret[] {
    const found = this.findEverywhere(text);
    if (this.hasForgotten) found.push(...this.findInDiff(text));
    for (const { start, end, isForgotten } of found) {
      if (!isForgotten) this.opinion?.expect(text.slice(start, end));
    }
    return found.filter(
      ({ start, end, isForgotten }) => isForgotten || !this.opinion?.isOpen(text.slice(start, end)),
    );
  }

  /** A diff puts a mark before each line of a forgotten text, and may put the other side's lines between them. */
  private findInDiff(text: string): KnownSecret[] {
    // A file of the archive spells a line's end as JSON does.
    const ends = ['\n', '\\n'].filter((end) => text.includes(`${end}+`) || text.includes(`${end}-`));
    return ends.flatMap((end) =>
      ['+', '-'].flatMap((otherSide) => {
        const { side, locate } = readSide(text, end, otherSide);
        return this.findEverywhere(side)
          .filter((secret) => secret.isForgotten && side.slice(secret.start, secret.end).includes(end))
          .map((secret) => ({ ...secret, start: locate(secret.start), end: locate(secret.end - 1) + 1 }));
      }),
    );
  }

  private findEverywhere(text: string): KnownSecret[] {
    const { shortest, mayStart } = this;
    const found: KnownSecret[] = [];
    if (this.traces.length === 0) return found;
    let weight = 1;
    for (let index = 0; index < shortest; index++) weight = Math.imul(weight, BASE);
    for (let end = 0, rolling = 0; end < text.length; end++) {
      const start = end - shortest + 1;
      rolling =
        (Math.imul(rolling, BASE) +
          text.charCodeAt(end) -
          (start > 0 ? Math.imul(weight, text.charCodeAt(start - 1)) : 0)) |
        0;
      const key = Math.imul(rolling, BASE) >>> (32 - START_BITS);
      if (mayStart[key] === 1 && start >= 0) found.push(...this.confirm(text, start, this.lengths[key]!));
    }
    return found;
  }

  /** Every value that starts here, since a longer one may yet be spared. */
  private confirm(text: string, start: number, lengths: number[]): KnownSecret[] {
    const found: KnownSecret[] = [];
    for (const length of lengths) {
      const [value, end] = [text.slice(start, start + length), start + length];
      const kind = value.length === length ? this.kinds.get(hashValue(value)) : undefined;
      if (kind === FORGOTTEN) found.push({ start, end, kind, isForgotten: true });
      else if (kind && !isPartOfWord(text, { start, end })) found.push({ start, end, kind });
    }
    return found;
  }

  private keep(trace: Trace): void {
    const [start, length, hash, kind] = trace;
    const lengths = (this.lengths[start] ??= []);
    // The longest comes first, since one secret may begin another.
    if (!lengths.includes(length)) {
      lengths.splice(lengths.findLastIndex((other) => other > length) + 1, 0, length);
    }
    this.mayStart[start] = 1;
    this.hasForgotten ||= kind === FORGOTTEN;
    if (this.kinds.get(hash) !== FORGOTTEN) this.kinds.set(hash, kind);
    this.traces.push(trace);
  }
}
