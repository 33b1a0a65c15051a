import { sha256 } from './hash.js';
import { isPlainName } from './redact-shape.js';

/** Those of the values that the project's code holds. Undefined if there is no code to ask yet, or git failed. */
export type CodeSearch = (values: string[]) => Set<string> | undefined;

/**
 * A plain word or name that the project's code holds in the open is no secret from the archive's readers.
 * A search is costly, so it waits until a value turns up in a chat, and is made once for each value.
 */
export class SecondOpinion {
  private readonly expected = new Set<string>();
  private hasFailed = false;

  /** `answers` is kept between runs, and has hashes as its keys. */
  constructor(
    private readonly answers: Map<string, boolean>,
    private readonly search: CodeSearch,
  ) {}

  /** Has the value join the next search, should there be one. */
  expect(value: string): void {
    if (isPlainName(value) && !this.answers.has(hashValue(value))) this.expected.add(value);
  }

  isOpen(value: string): boolean {
    if (!isPlainName(value)) return false;
    const hash = hashValue(value);
    if (!this.answers.has(hash) && !this.hasFailed) {
      const values = [...this.expected.add(value)];
      this.expected.clear();
      const open = this.search(values);
      if (open) for (const asked of values) this.answers.set(hashValue(asked), open.has(asked));
      else this.hasFailed = true;
    }
    return this.answers.get(hash) ?? false;
  }
}

/** All that is stored of a value. */
export function hashValue(value: string): string {
  return sha256(value).slice(0, 16);
}
