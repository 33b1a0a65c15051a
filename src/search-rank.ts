import { addToCount, getOrAdd } from './maps.js';
import type { Listed } from './registry-listing.js';
import { FIELD, FIELD_COUNT, FIELD_WEIGHTS, type Field } from './search-passages.js';
import {
  findTerm,
  readOutline,
  writePostings,
  type IndexedChat,
  type Occurrences,
} from './search-postings.js';
import { isFraming, type SearchQuery, type Term } from './search-query.js';

/** What one chat has of a query. The lists follow the order of its terms. */
export interface Evidence {
  chat: Listed;
  outline: IndexedChat;
  inTurns: Occurrences[];
  inTitle: Occurrences[];
}

interface WordsFound {
  /** For keywords: 2 if the chat has them all as whole words, 1 if some are only inside others. Otherwise 0. */
  tier: number;
  /** The words worth naming: it has neither them nor another word for them, and they say what is asked about. */
  missing: string[];
}

export interface Ranked extends WordsFound {
  evidence: Evidence;
  relevance: number;
  /** The indexes and scores of the turns that match, the best first. */
  turns: [index: number, score: number][];
}

/** How soon repeats stop counting. */
const K1 = 1.2;
/** How much a text's length counts against it. BM25's usual 0.75 favours remarks of three words too much. */
const B = 0.5;
const MATCH_WEIGHTS = { whole: 1, alike: 0.5, inside: 0.3 } as const;
const VAGUE_WORD = 0.3;
/** One turn usually holds the answer, but a chat that returns to a subject is about it. */
const BEST_TURNS = [1, 0.25, 0.1];
const WHOLE_CHAT = 0.4;
const TITLE = 0.6;
const INHERITED_TURN = 0.3;
/** A prompt that was edited is there twice, and the later wording should win. */
const DROPPED_TURN = 0.7;
const SUBAGENT = 0.8;
const LENT_TO_PARENT = 0.3;
const EACH_FURTHER_RELATIVE = 0.6;

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

export function gatherEvidence(
  chat: Listed,
  postings: string,
  terms: Term[],
  onlyFailures: boolean,
): Evidence {
  const title = onlyFailures ? '' : chat.title.normalize('NFC');
  const titlePostings = writePostings([{ passages: [[FIELD.prose, title]], calls: [] }]);
  const inTurns = terms.map((term) => findTerm(postings, term));
  for (const found of onlyFailures ? inTurns : []) {
    for (const kind of ['whole', 'alike', 'inside'] as const) {
      found[kind] = found[kind].filter((slot) => slot % FIELD_COUNT === FIELD.failure);
    }
  }
  const inTitle = terms.map((term) => findTerm(titlePostings, term));
  return { chat, outline: readOutline(postings), inTurns, inTitle };
}

/** The mean length of each field, in the turns that have it. */
function measureFields(all: Evidence[]): number[] {
  const fields = Array.from({ length: FIELD_COUNT }, () => ({ words: 0, slots: 0 }));
  for (const { outline } of all) {
    outline.lengths.forEach((length, slot) => {
      fields[slot % FIELD_COUNT]!.words += length;
      fields[slot % FIELD_COUNT]!.slots += Number(length > 0);
    });
  }
  return fields.map(({ words, slots }) => words / slots || 1);
}

/** BM25's term frequency for each turn. Each field levels off by itself, so no log can outweigh a sentence. */
function weighTurns(found: Occurrences, lengths: number[], means: number[]): Map<number, number> {
  const slots = new Map<number, number>();
  for (const kind of ['whole', 'alike', 'inside'] as const) {
    const counts = new Map<number, number>();
    for (const slot of found[kind]) addToCount(counts, slot);
    for (const [slot, count] of counts) {
      const field = (slot % FIELD_COUNT) as Field;
      const frequency = (count * (K1 + 1)) / (count + K1 * (1 - B + (B * lengths[slot]!) / means[field]!));
      slots.set(slot, Math.max(slots.get(slot) ?? 0, frequency * FIELD_WEIGHTS[field] * MATCH_WEIGHTS[kind]));
    }
  }
  // The fields add up less than fully, so that two of a question's words beat one that is said twice.
  const turns = new Map<number, number>();
  for (const [slot, strength] of slots) {
    const turn = Math.floor(slot / FIELD_COUNT);
    turns.set(turn, Math.hypot(turns.get(turn) ?? 0, strength));
  }
  return turns;
}

/** BM25's inverse document frequency. */
function measureRarity(holders: number, all: number): number {
  return Math.log(1 + (all - holders + 0.5) / (holders + 0.5));
}

function weighTitle({ whole, alike, inside }: Occurrences): number {
  if (whole.length > 0) return MATCH_WEIGHTS.whole;
  return alike.length > 0 ? MATCH_WEIGHTS.alike : inside.length > 0 ? MATCH_WEIGHTS.inside : 0;
}

/** Whether a chat or a turn has the term of this index. */
type HasTerm = (index: number, kind: keyof typeof MATCH_WEIGHTS) => boolean;

/** Undefined if none of the telling words is there. */
function compareWords(has: HasTerm, { terms, isKeywords }: SearchQuery): WordsFound | undefined {
  const hasPart = (part: string): boolean =>
    has(
      terms.findIndex(({ stems }) => stems[0] === part),
      'whole',
    );
  const hasParts = ({ parts }: Term): boolean => parts.length > 0 && parts.every(hasPart);
  const telling = [...terms.keys()].filter((index) => terms[index]!.isTelling);
  const notWhole = telling.filter((index) => !has(index, 'whole') && !hasParts(terms[index]!));
  const absent = notWhole.filter((index) => !has(index, 'inside'));
  if (absent.length > 0 && absent.length === telling.length) return undefined;
  return {
    tier: isKeywords ? Number(absent.length === 0) + Number(notWhole.length === 0) : 0,
    missing: absent
      .filter((index) => !has(index, 'alike'))
      .map((index) => terms[index]!.word)
      .filter((word) => !isFraming(word)),
  };
}

/** Each turn of a ranked chat that has a telling word, as if the chat had no other turn. */
export function rankTurns({ evidence, turns }: Ranked, query: SearchQuery): Map<number, Ranked> {
  const toTurns = (slots: number[]): Set<number> =>
    new Set(slots.map((slot) => Math.floor(slot / FIELD_COUNT)));
  const holders = evidence.inTurns.map(({ whole, inside, alike }) => ({
    whole: toTurns(whole),
    inside: toTurns(inside),
    alike: toTurns(alike),
  }));
  const scores = new Map(turns);
  const ranked = new Map<number, Ranked>();
  for (const turn of evidence.outline.prints.keys()) {
    const found = compareWords((index, kind) => holders[index]?.[kind].has(turn) ?? false, query);
    const relevance = scores.get(turn) ?? 0;
    if (found) ranked.set(turn, { evidence, relevance, turns: [[turn, relevance]], ...found });
  }
  return ranked;
}

/** The chats that this one was forked from or started by, the nearest first. */
function listChatsAbove({ chat }: Evidence, byId: Map<string, Evidence>): Evidence[] {
  const ancestors: Evidence[] = [];
  let next = byId.get(chat.parent ?? chat.forkOf ?? '');
  while (next && next.chat !== chat && !ancestors.includes(next)) {
    ancestors.push(next);
    next = byId.get(next.chat.parent ?? next.chat.forkOf ?? '');
  }
  return ancestors;
}

/** A subagent's finds speak for the chat that started it, and no one family fills the first page. */
function settleFamilies(ranked: Ranked[], byId: Map<string, Evidence>): void {
  const lent = new Map<string, number>();
  for (const { evidence, relevance } of ranked) {
    const { parent } = evidence.chat;
    if (parent) lent.set(parent, Math.max(lent.get(parent) ?? 0, relevance * LENT_TO_PARENT));
  }
  for (const one of ranked) {
    const { id, parent } = one.evidence.chat;
    one.relevance = (one.relevance + (lent.get(id) ?? 0)) * (parent ? SUBAGENT : 1);
  }
  const seen = new Map<Evidence, number>();
  for (const one of ranked.toSorted((a, b) => b.relevance - a.relevance)) {
    const root = listChatsAbove(one.evidence, byId).at(-1);
    if (!root) continue;
    one.relevance *= EACH_FURTHER_RELATIVE ** (seen.get(root) ?? 0);
    addToCount(seen, root);
  }
}

/** Scores the chats that have a telling word. `weights` tells how much each term says. */
export function rankChats(all: Evidence[], query: SearchQuery): { ranked: Ranked[]; weights: number[] } {
  const { terms } = query;
  const means = measureFields(all);
  const strengths = all.map(({ inTurns, outline }) =>
    inTurns.map((found) => weighTurns(found, outline.lengths, means)),
  );
  const turnCount = sum(all.map(({ outline }) => outline.prints.length));
  const weights = terms.map(({ isTelling }, index) => {
    // A word that is in every log can still be rare in what people said, so a weak match counts as part of one.
    const shares = strengths.map((chat) => sum(Array.from(chat[index]!.values(), (one) => Math.min(1, one))));
    // One chat's subject is in many turns, yet tells that chat from the rest, so both counts matter.
    const inTurns = measureRarity(sum(shares), turnCount);
    const inChats = measureRarity(sum(shares.map((share) => Math.min(1, share))), all.length);
    return ((inTurns + inChats) / 2) * (isTelling ? 1 : VAGUE_WORD);
  });
  const weigh = (values: number[]): number => sum(values.map((value, index) => value * weights[index]!));
  const byId = new Map(all.map((evidence) => [evidence.chat.id, evidence]));

  const ranked = all.flatMap((evidence, place): Ranked[] => {
    const found = compareWords(
      (index, kind) => [evidence.inTurns[index], evidence.inTitle[index]].some((one) => one?.[kind].length),
      query,
    );
    if (!found) return [];

    const inherited = new Set(listChatsAbove(evidence, byId).flatMap(({ outline }) => outline.prints));
    const byTurn = new Map<number, number[]>();
    const inChat = terms.map(() => 0);
    strengths[place]!.forEach((turns, index) => {
      for (const [turn, full] of turns) {
        const { prints, firstDropped } = evidence.outline;
        const strength =
          full *
          (inherited.has(prints[turn]!) ? INHERITED_TURN : 1) *
          (turn < firstDropped ? 1 : DROPPED_TURN);
        getOrAdd(byTurn, turn, () => terms.map(() => 0))[index] = strength;
        inChat[index] = Math.max(inChat[index]!, strength);
      }
    });
    const scoreTurn = (values: number[]): number => {
      const coverage = weigh(values.map((value) => Math.min(1, value * 2))) / sum(weights);
      return weigh(values) * (0.5 + coverage);
    };
    const turns = Array.from(byTurn, ([turn, values]): [number, number] => [turn, scoreTurn(values)]);
    turns.sort((a, b) => b[1] - a[1] || a[0] - b[0]);
    const relevance =
      sum(BEST_TURNS.map((share, rank) => share * (turns[rank]?.[1] ?? 0))) +
      WHOLE_CHAT * weigh(inChat) +
      TITLE * weigh(evidence.inTitle.map(weighTitle));
    return [{ evidence, relevance, turns, ...found }];
  });
  settleFamilies(ranked, byId);
  return { ranked, weights };
}
