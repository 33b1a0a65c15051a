import { sha256 } from './hash.js';
import { isPlainName } from './redact-shape.js';

/** The project's code, as its readers see it. */
export interface OpenCode {
  tip: string;
  /** Those of the values that it holds. Undefined if git failed. */
  search(values: string[]): Set<string> | undefined;
}

/**
 * A plain word or name that the project's code holds in the open is no secret from the archive's readers.
 * A search is costly, so it waits until a value turns up in a chat, and is repeated only after the code has changed.
 */
export class SecondOpinion {
  private readonly expected = new Set<string>();
  /** Null where there is no code to ask, or git failed. */
  private code: OpenCode | null | undefined;

  /** `answers` is kept between runs. For a value's hash it has true, or the tip that did not hold the value. */
  constructor(
    private readonly answers: Map<string, boolean | string>,
    private readonly openCode: () => OpenCode | undefined,
  ) {}

  /** Has the value join the next search, should there be one. */
  expect(value: string): void {
    if (isPlainName(value)) this.expected.add(value);
  }

  isOpen(value: string): boolean {
    if (!isPlainName(value)) return false;
    const answerOn = (one: string): boolean | string | undefined => this.answers.get(hashValue(one));
    if (answerOn(value) === true) return true;
    if (this.code === undefined) this.code = this.openCode() ?? null;
    if (!this.code || answerOn(value) === this.code.tip) return false;
    const { tip } = this.code;
    const values = [...this.expected.add(value)].filter(
      (one) => answerOn(one) !== true && answerOn(one) !== tip,
    );
    this.expected.clear();
    const open = this.code.search(values);
    if (open) for (const asked of values) this.answers.set(hashValue(asked), open.has(asked) || tip);
    else this.code = null;
    return open?.has(value) ?? false;
  }
}

/** All that is stored of a value. */
export function hashValue(value: string): string {
  return sha256(value).slice(0, 16);
}
