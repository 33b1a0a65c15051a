import { nameChat, type Archive } from './archive.js';
import { attempt } from './errors.js';
import { getOrAdd } from './maps.js';
import { foldName } from './path-rules.js';
import type { Listed } from './registry-listing.js';
import { SearchIndex } from './search-index.js';
import { FIELD, type Passage, type TurnText } from './search-passages.js';
import type { IndexedChat } from './search-postings.js';
import { parseQuery, type SearchQuery } from './search-query.js';
import { gatherEvidence, rankChats, rankTurns, type Ranked } from './search-rank.js';
import { cutSnippet, findSpot, listPatterns, type Snippet, type TermPattern } from './search-snippet.js';
import type { Session } from './session.js';
import { compareText } from './text.js';

export interface TurnNumber {
  turn: number | null;
  /** In place of `turn`, where Cursor has removed it: its number in `cam show --dropped`. */
  droppedTurn?: number;
}

/** A turn that is known to answer the query, such as the one that made a commit. */
export interface PinnedHit extends TurnNumber {
  id: string;
  snippet: string;
}

export interface SearchRequest {
  query: string;
  /** Only chats that changed this file, given relative to the project. The empty path is the project's folder. */
  file?: string;
  /** Earlier names of `file`. */
  formerPaths?: string[];
  /** Only tool calls that ended in an error. */
  failed?: boolean;
  /** These come first, in their order, unless a filter leaves their chat out. */
  pinned?: PinnedHit[];
  /** A hit for each turn that matches, in their order, instead of one for each chat. */
  byTurn?: boolean;
  limit: number;
}

export interface Hit extends Snippet, TurnNumber {
  id: string;
  code: string;
  title: string;
  author?: string;
  forkOfCode?: string;
  updated: string;
  markdown: string;
  score: number;
  /** The chat lacks the telling words in `missing`. */
  partial?: true;
  missing?: string[];
  /** For `file` and `failed`, each call that answers the question. */
  calls?: (TurnNumber & { summary: string })[];
}

type HitPlace = Pick<Hit, keyof TurnNumber | 'calls' | keyof Snippet> & { closeness: number };

/** How many chats, and turns of each, are read to see how near the words stand to each other. */
const CHATS_READ = 20;
const TURNS_READ = 4;
/** Above any tier plus any relevance. */
const PINNED_SCORE = 3;
const TURN_THAT_CHANGED_FILE = 2;

function touchesFile(paths: string[], { file, formerPaths = [] }: SearchRequest): boolean {
  const isWanted = (wanted: string): boolean =>
    paths
      .map(foldName)
      .some(
        (path) => !wanted || path === wanted || path.endsWith(`/${wanted}`) || path.startsWith(`${wanted}/`),
      );
  return file === undefined || [file, ...formerPaths].map(foldName).some(isWanted);
}

function hasMatch(passages: Passage[], pattern: RegExp): boolean {
  return passages.some(([, text]) => text.search(pattern) >= 0);
}

/** Of the calls that failed, only those that have the most of the query's words. */
function listCalls(
  turns: Map<number, TurnText>,
  question: SearchRequest,
  query: SearchQuery,
  termPatterns: TermPattern[],
) {
  const calls = [...turns].flatMap(([index, { calls, passages }]) =>
    calls
      .filter((call) => (call.failure !== undefined) === Boolean(question.failed))
      .filter(({ paths }) => touchesFile(paths, question))
      .map(({ summary, failure }) => {
        const own = failure === undefined ? [] : [passages[failure]!];
        const words = termPatterns
          .slice(0, query.terms.length)
          .filter(({ pattern }) => hasMatch(own, pattern));
        return { index, summary, passages: own, words: words.length };
      })
      .filter((call) => !question.failed || query.phrases.every((phrase) => hasMatch(call.passages, phrase))),
  );
  if (!question.failed || query.terms.length === 0) return calls;
  const most = calls.reduce((count, { words }) => Math.max(count, words), 1);
  return calls.filter(({ words }) => words === most);
}

function numberTurn(index: number, { firstDropped }: IndexedChat): TurnNumber {
  return index < firstDropped ? { turn: index + 1 } : { turn: null, droppedTurn: index - firstDropped + 1 };
}

/** Reads these turns for the best one and its snippet. Gives nothing if they lack a phrase or a call that was asked for. */
function locateAnswer(
  ranked: Ranked,
  readers: Map<number, () => TurnText>,
  question: SearchRequest,
  query: SearchQuery,
  termPatterns: TermPattern[],
): HitPlace | undefined {
  const { chat, outline } = ranked.evidence;
  const title: Passage[] = [[FIELD.prose, question.byTurn ? '' : chat.title.normalize('NFC')]];
  const wantsCalls = question.file !== undefined || question.failed;
  const needed = wantsCalls || query.phrases.length > 0 ? [...readers] : [];
  const all = new Map(needed.map(([index, read]) => [index, read()]));
  const found = wantsCalls ? listCalls(all, question, query, termPatterns) : undefined;
  if (found?.length === 0) return undefined;
  const calls = found?.map(({ index, summary }) => ({ ...numberTurn(index, outline), summary }));
  if (calls && termPatterns.length === 0) {
    const { summary, ...number } = calls[0]!;
    return { ...number, calls, closeness: 0, ...cutSnippet(summary) };
  }
  const texts = [title, ...Array.from(all.values(), ({ passages }) => passages)];
  if (!query.phrases.every((phrase) => texts.some((passages) => hasMatch(passages, phrase)))) {
    return undefined;
  }

  const scores = new Map(ranked.turns);
  const withCalls = new Set(found?.map(({ index }) => index));
  const weigh = (index: number): number =>
    (scores.get(index) ?? 0.01) * (withCalls.has(index) ? TURN_THAT_CHANGED_FILE : 1);
  const withPhrase = [...all.keys()].filter((index) =>
    query.phrases.some((phrase) => hasMatch(all.get(index)!.passages, phrase)),
  );
  const indexes = question.failed ? withCalls : withPhrase.length > 0 ? withPhrase : scores.keys();
  const spots = [...indexes]
    .sort((a, b) => weigh(b) - weigh(a))
    .slice(0, TURNS_READ)
    .flatMap((index) => {
      const passages = question.failed
        ? found!.flatMap((call) => (call.index === index ? call.passages : []))
        : (readers.get(index)?.().passages ?? []);
      const spot = findSpot(passages, termPatterns);
      return spot ? [{ ...spot, index, appeal: weigh(index) * (1 + spot.closeness) }] : [];
    });
  // The title is shown anyway, so it is the snippet only when nothing else matches.
  const { text, start, closeness, index } = spots.sort((a, b) => b.appeal - a.appeal)[0] ?? {
    text: title[0]![1],
    start: 0,
    closeness: 0,
    index: undefined,
  };
  const number = index === undefined ? { turn: 1 } : numberTurn(index, outline);
  return { ...number, calls, closeness, ...cutSnippet(text, start, termPatterns) };
}

function citeChat({ id, code, title, author, forkOfCode, updated, markdown }: Listed) {
  return { id, code, title, author, forkOfCode, updated, markdown };
}

function compareRanked(a: Ranked, b: Ranked): number {
  const [one, other] = [a.evidence.chat, b.evidence.chat];
  return (
    b.tier - a.tier ||
    b.relevance - a.relevance ||
    compareText(other.updated, one.updated) ||
    compareText(one.id, other.id)
  );
}

function toHit({ evidence, tier, relevance, missing }: Ranked, place: HitPlace): Hit {
  const { turn, droppedTurn, calls, snippet, highlights } = place;
  const score = Number((tier + relevance / (relevance + 20)).toFixed(3));
  const lacks = missing.length > 0 ? { partial: true as const, missing } : {};
  return { ...citeChat(evidence.chat), turn, droppedTurn, score, ...lacks, calls, snippet, highlights };
}

function isSameTurn(a: TurnNumber, b: TurnNumber): boolean {
  return a.turn === b.turn && a.droppedTurn === b.droppedTurn;
}

function listPinned(chats: Listed[], { pinned = [], byTurn }: SearchRequest): Hit[] {
  return pinned.flatMap((hit, place) => {
    const { id, snippet, ...number } = hit;
    const chat = chats.find((one) => one.id === id);
    const isFirst = pinned.findIndex((one) => one.id === id && (!byTurn || isSameTurn(one, hit))) === place;
    return chat && isFirst
      ? [{ ...citeChat(chat), ...number, score: PINNED_SCORE, ...cutSnippet(snippet) }]
      : [];
  });
}

/** The turns of a chat that have the most of the query's words. The dropped ones come first, as the oldest mostly are. */
function listTurnHits(
  ranked: Ranked,
  readers: (() => TurnText)[],
  question: SearchRequest,
  query: SearchQuery,
  termPatterns: TermPattern[],
): Hit[] {
  const hits = [...rankTurns(ranked, query)].flatMap(([index, one]) => {
    const place = locateAnswer(one, new Map([[index, readers[index]!]]), question, query, termPatterns);
    return place ? [toHit(one, { ...place, ...numberTurn(index, one.evidence.outline) })] : [];
  });
  const fewest = hits.reduce((count, { missing = [] }) => Math.min(count, missing.length), Infinity);
  return hits
    .filter(({ missing = [] }) => missing.length === fewest)
    .sort((a, b) => (a.turn ?? 0) - (b.turn ?? 0));
}

/** The hits, the best chat first, and how many there are beyond the limit too. */
export function searchArchive(
  session: Session,
  archive: Archive,
  chats: Listed[],
  question: SearchRequest,
): { hits: Hit[]; total: number } {
  const query = parseQuery(question.query);
  const { file, failed = false, limit } = question;
  const index = new SearchIndex(session, archive);
  const tryChat = <T>(chat: Listed, work: () => T): T | undefined =>
    attempt(nameChat(chat), archive.problems, work);

  const gathered = chats.flatMap(
    (chat) =>
      tryChat(chat, () => gatherEvidence(chat, index.readPostings(chat.id), query.terms, failed)) ?? [],
  );
  const wanted = gathered.filter(({ outline }) =>
    failed ? outline.hasFailures : touchesFile(outline.changed, question),
  );
  const pinned = listPinned(
    wanted.map(({ chat }) => chat),
    question,
  );
  const { ranked, weights } = rankChats(wanted, query);

  if (question.byTurn) {
    const turns = ranked.flatMap((one) => {
      const { chat } = one.evidence;
      const termPatterns = listPatterns(query, one.evidence, weights);
      return (
        tryChat(chat, () => listTurnHits(one, index.readTurns(chat.id), question, query, termPatterns)) ?? []
      );
    });
    const hits = [...pinned, ...turns.filter((hit) => !pinned.some((one) => isSameTurn(one, hit)))];
    return { hits: hits.slice(0, limit), total: hits.length };
  }

  const places = new Map<Ranked, HitPlace | undefined>();
  const locate = (one: Ranked): HitPlace | undefined =>
    getOrAdd(places, one, () => {
      const { chat } = one.evidence;
      const termPatterns = listPatterns(query, one.evidence, weights);
      return tryChat(chat, () =>
        locateAnswer(one, new Map(index.readTurns(chat.id).entries()), question, query, termPatterns),
      );
    });
  // The postings cannot tell a phrase, or which call failed on which file.
  const needsText = query.phrases.length > 0 || (failed && file !== undefined);
  const found = ranked
    .filter(({ evidence }) => !pinned.some(({ id }) => id === evidence.chat.id))
    .filter((one) => !needsText || locate(one))
    .sort(compareRanked);
  for (const one of found.slice(0, CHATS_READ)) one.relevance *= 1 + (locate(one)?.closeness ?? 0);

  const hits = found
    .sort(compareRanked)
    .slice(0, limit)
    .flatMap((one): Hit[] => {
      const place = locate(one);
      return place ? [toHit(one, place)] : [];
    });
  return { hits: [...pinned, ...hits].slice(0, limit), total: pinned.length + found.length };
}
