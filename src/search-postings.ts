import { digest } from './hash.js';
import { FIELD, FIELD_COUNT, type TurnText } from './search-passages.js';
import type { Term } from './search-query.js';
import { listRuns, splitRun, stem } from './search-words.js';

// A chat's words are kept as text that is searched as it is, since parsing a whole index costs more than a search.
// After a line of JSON, sorted lines say `stem word<tab>slot,slot,slot`, with a slot for each occurrence.
// A slot is one field of one turn: the turn's index times FIELD_COUNT, plus the field.

export interface IndexedChat {
  /** The number of words in each slot. */
  lengths: number[];
  /** A fingerprint of what was said in each turn, which tells the turns that a fork inherited. */
  prints: string[];
  /** The turns from this index on are those that an edit or a compaction removed. */
  firstDropped: number;
  changed: string[];
  hasFailures: boolean;
}

/** Where a term is in a chat, as a slot for each occurrence. */
export interface Occurrences {
  whole: number[];
  inside: number[];
  alike: number[];
  /** The words that matched whole, or as another word for the term. */
  spellings: string[];
}

/** More repeats than this add next to nothing to a score. */
const MOST_REPEATS = 12;
const MOST_REMEMBERED = 100_000;

/** A word's line in the making. It is kept from chat to chat, so that an occurrence costs one look-up. */
interface Line {
  head: string;
  /** Its place among the lines of the chat in hand. */
  place: number;
  lastSlot: number;
  repeats: number;
}

const linesByWord = new Map<string, Line>();
const linesByRun = new Map<string, Line[]>();

function learnRun(slice: string): Line[] {
  // A slice would keep the whole text that it was cut from alive.
  const run = ` ${slice}`.slice(1);
  const lines = splitRun(run)
    .flat()
    .map((word) => {
      const line = linesByWord.get(word) ?? {
        head: [stem(word), ' ', word, '\t'].join(''),
        place: 0,
        lastSlot: -1,
        repeats: 0,
      };
      linesByWord.set(word, line);
      return line;
    });
  linesByRun.set(run, lines);
  return lines;
}

function writeLines(turns: TurnText[]): { text: string; lengths: number[] } {
  if (linesByRun.size + linesByWord.size > 2 * MOST_REMEMBERED) {
    linesByRun.clear();
    linesByWord.clear();
  }
  const lengths = new Array<number>(turns.length * FIELD_COUNT).fill(0);
  const used: Line[] = [];
  const slots: number[][] = [];
  const addRuns = (runs: string[], slot: number): void => {
    for (const run of runs) {
      for (const line of linesByRun.get(run) ?? learnRun(run)) {
        lengths[slot]!++;
        if (used[line.place] !== line) {
          line.place = used.push(line) - 1;
          line.repeats = 1;
          slots.push([slot]);
        } else {
          line.repeats = line.lastSlot === slot ? line.repeats + 1 : 1;
          if (line.repeats <= MOST_REPEATS) slots[line.place]!.push(slot);
        }
        line.lastSlot = slot;
      }
    }
  };
  turns.forEach(({ passages }, turn) => {
    for (const [field, text] of passages.toSorted((a, b) => a[0] - b[0])) {
      addRuns(listRuns(text), turn * FIELD_COUNT + field);
    }
  });
  // One call is faster than a `join` for each word.
  const lists = JSON.stringify(slots).slice(2, -2).split('],[');
  let text = '';
  for (const { head, place } of used.sort((a, b) => (a.head < b.head ? -1 : 1))) {
    text += `${head}${lists[place]}\n`;
  }
  return { text, lengths };
}

export function writePostings(turns: TurnText[], firstDropped = turns.length): string {
  const { text, lengths } = writeLines(turns);
  const calls = turns.flatMap((turn) => turn.calls);
  const outline: IndexedChat = {
    lengths,
    prints: turns.map(({ passages }) =>
      digest(passages.filter(([field]) => field <= FIELD.prose)).slice(0, 8),
    ),
    firstDropped,
    changed: [...new Set(calls.flatMap(({ paths, failure }) => (failure === undefined ? paths : [])))],
    hasFailures: calls.some(({ failure }) => failure !== undefined),
  };
  return `${JSON.stringify(outline)}\n${text}`;
}

export function readOutline(postings: string): IndexedChat {
  return JSON.parse(postings.slice(0, postings.indexOf('\n'))) as IndexedChat;
}

/** The start of the first line that does not sort before `prefix`. */
function seekLine(postings: string, prefix: string): number {
  let [low, high] = [postings.indexOf('\n') + 1, postings.length];
  while (low < high) {
    const start = postings.lastIndexOf('\n', ((low + high) >> 1) - 1) + 1;
    if (postings.slice(start, start + prefix.length) < prefix) low = postings.indexOf('\n', start) + 1;
    else high = start;
  }
  return low;
}

function readLine(postings: string, start: number): { word: string; slots: number[]; next: number } {
  const tab = postings.indexOf('\t', start);
  const end = postings.indexOf('\n', tab);
  // The word is parsed too, because a slice would keep the whole chat's postings alive.
  const json = `["${postings.slice(postings.indexOf(' ', start) + 1, tab)}",[${postings.slice(tab + 1, end)}]]`;
  const [word, slots] = JSON.parse(json) as [string, number[]];
  return { word, slots, next: end + 1 };
}

export function findTerm(postings: string, term: Term): Occurrences {
  const found: Occurrences = { whole: [], inside: [], alike: [], spellings: [] };
  for (const kind of ['whole', 'alike'] as const) {
    for (const one of kind === 'whole' ? term.stems : term.alike) {
      for (let at = seekLine(postings, `${one} `); postings.startsWith(`${one} `, at);) {
        const { word, slots, next } = readLine(postings, at);
        found.spellings.push(word);
        for (const slot of slots) found[kind].push(slot);
        at = next;
      }
    }
  }
  let at = term.matchesInside ? postings.indexOf(term.word, postings.indexOf('\n')) : -1;
  while (at >= 0) {
    const { word, slots, next } = readLine(postings, postings.lastIndexOf('\n', at) + 1);
    const isInside = word.includes(term.word) && !found.spellings.includes(word);
    if (isInside) for (const slot of slots) found.inside.push(slot);
    at = postings.indexOf(term.word, next);
  }
  return found;
}
