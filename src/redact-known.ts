import { unescape } from 'node:querystring';
import { sha256 } from './hash.js';
import type { Secret } from './redact-marker.js';

/** All that is kept of a secret: part of a hash of its start, its length, a hash of it all, and its kind. */
export type Trace = [start: number, length: number, hash: string, kind: string];

const BASE = 0x01000193;
const START_BITS = 16;
const WORD_CHARACTER = /[\p{L}\d]/u;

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

  /** `shortest` is the length of the hashed start. */
  constructor(
    traces: Trace[] = [],
    private readonly shortest = 6,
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
    if (value.length < this.shortest || this.kinds.has(this.hash(value))) return false;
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
      this.keep([Math.imul(rolling, BASE) >>> (32 - START_BITS), spelling.length, this.hash(spelling), kind]);
    }
    return true;
  }

  find(text: string): Secret[] {
    const { shortest, mayStart } = this;
    const found: Secret[] = [];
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
      const secret =
        mayStart[key] === 1 && start >= 0 ? this.confirm(text, start, this.lengths[key]!) : undefined;
      if (secret) found.push(secret);
    }
    return found;
  }

  private confirm(text: string, start: number, lengths: number[]): Secret | undefined {
    for (const length of lengths) {
      const [value, end] = [text.slice(start, start + length), start + length];
      const kind = value.length === length ? this.kinds.get(this.hash(value)) : undefined;
      // A plain word or number is a secret only where it stands alone.
      const isPart =
        kind &&
        /^(?:\p{L}+|\d+)$/u.test(value) &&
        WORD_CHARACTER.test(
          text
            .slice(Math.max(0, start - 2), start)
            .replace(/\\[nrt]/, '')
            .slice(-1) + text.charAt(end),
        );
      if (kind && !isPart) return { start, end, kind };
    }
    return undefined;
  }

  private hash(value: string): string {
    return sha256(value).slice(0, 16);
  }

  private keep(trace: Trace): void {
    const [start, length, hash, kind] = trace;
    const lengths = (this.lengths[start] ??= []);
    // The longest comes first, since one secret may begin another.
    if (!lengths.includes(length)) {
      lengths.splice(lengths.findLastIndex((other) => other > length) + 1, 0, length);
    }
    this.mayStart[start] = 1;
    this.kinds.set(hash, kind);
    this.traces.push(trace);
  }
}
