import { addToList } from './maps.js';

// Most texts hold no secret. One pass tells which rules have any reason to look at a text.

/** The hints that a text holds, as they were listed. */
export type Hints = readonly string[];

const START_LENGTH = 3;
const STARTS = 1 << (5 * START_LENGTH);

/** A character's last five bits are the same in both letter cases. */
const addToStart = (start: number, code: number): number => ((start << 5) | (code & 31)) & (STARTS - 1);

function standsAt(text: string, position: number, hint: string): boolean {
  if (position < 0 || position + hint.length > text.length) return false;
  for (let index = 0; index < hint.length; index++) {
    if ((text.charCodeAt(position + index) | 32) !== (hint.charCodeAt(index) | 32)) return false;
  }
  return true;
}

/**
 * Gives the search for some ASCII hints of three characters or more, in any letter case. It misses none, and rarely
 * takes one sign for another. A pattern of that many alternatives is four times slower.
 */
export function searchForHints(hints: string[]): (text: string) => Hints {
  const isStart = new Uint8Array(STARTS);
  const byStart = new Map<number, string[]>();
  for (const hint of new Set(hints)) {
    const start = [...hint.slice(0, START_LENGTH)].reduce(
      (sum, one) => addToStart(sum, one.charCodeAt(0)),
      0,
    );
    isStart[start] = 1;
    addToList(byStart, start, hint);
  }
  return (text) => {
    const found: string[] = [];
    for (let end = 0, start = 0; end < text.length; end++) {
      start = addToStart(start, text.charCodeAt(end));
      if (isStart[start] === 0) continue;
      for (const hint of byStart.get(start)!) {
        if (standsAt(text, end + 1 - START_LENGTH, hint) && !found.includes(hint)) found.push(hint);
      }
    }
    return found;
  };
}
