import { stopwords as english } from '@orama/stopwords/english';
import { stopwords as russian } from '@orama/stopwords/russian';
import { foldLetters, listAccented, splitWords, stem, UNSPACED, type Spellings } from './search-words.js';
import { escapeRegExp, findAll } from './text.js';

const list = (text: string): string[] => text.trim().split(/\s+/);

const STOP_WORDS = new Set([
  ...english,
  ...russian,
  ...list('a also ever just really rather instead still почему это какие каких сколько наш наша наши'),
  ...list(
    '的 了 是 在 我 我们 要 吗 呢 和 什么 为什么 为 怎么 如何 の は が を に で と か も する した なぜ',
  ),
  ...list('이 가 은 는 을 를 의 에 에서 와 과 도 로 으로 왜 어떻게 무엇 어디 언제 우리'),
]);

/** They belong to the asking, as in "what did we decide about…", and seldom to the answer. */
const FRAMING = new Set(
  list(`
    chat conversation discuss discussion talk decide decision reason happen consider remember end way thing
    make made use get got go went need want try people someone something many much long
    keep kept put take took taken give gave given come came gone say said tell told know knew think thought
    чат обсуждали решили решение причина сделали происходит 理由 原因
  `).map(stem),
);

/** Words that programmers use for each other, short forms, and the past tenses that no stemmer knows. */
const ALIKE = `
  remove delete drop erase; replace switch swap migrate; choose chose chosen pick; fix solve resolve repair;
  error failure fail exception; bug issue problem; break broke broken; crash die died; hang hung stuck freeze frozen;
  slow latency performance; fast faster quick quicker speed; big large huge; duplicate twice double;
  flaky intermittent random; store save persist keep kept; show display render; hide hidden; disable off;
  start launch boot startup; stop shutdown exit; wait delay sleep; revert undo rollback; limit cap throttle;
  check verify validate; deploy release ship; upgrade update bump; image picture photo; folder directory dir;
  database db; repository repo; environment env; config configuration settings; documentation docs readme;
  auth authentication login signin; logout signout; dependency deps package library; email mail;
  parameter param argument arg; colour color; message msg; application app; production prod; development dev;
  kubernetes k8s; postgres postgresql; typescript ts; javascript js; translation i18n localization;
  write wrote written; build built; send sent; run ran; find found; lose lost; hold held; buy bought; sell sold;
  ошибка баг сбой; удалить убрать; исправить починить; настройка конфиг; папка каталог директория
`
  .split(';')
  .map((group) => list(group).map(stem));

export function isFraming(word: string): boolean {
  return FRAMING.has(stem(word));
}

/** The stems of the words that may stand for this one. */
function listAlike(word: string): string[] {
  const own = stem(word);
  return ALIKE.flatMap((group) => (group.includes(own) ? group.filter((other) => other !== own) : []));
}

export interface Term {
  word: string;
  /** Stems that count as the word itself: its own, and `timeout` for either word of "time out". */
  stems: string[];
  /** Stems of other words for it. They help a chat's rank, but make no hit. */
  alike: string[];
  /** Whether it is also looked for inside longer words. */
  matchesInside: boolean;
  /** A hit needs one telling word, and is partial unless it has them all. */
  isTelling: boolean;
  /** Stems that together stand for a name in camelCase. */
  parts: string[];
}

export interface SearchQuery {
  terms: Term[];
  /** Every hit must hold these. */
  phrases: RegExp[];
  /** A hit is better for holding these as typed: `res.cookie`, or the whole query. */
  literals: RegExp[];
  /** A few words and no sentence, so chats that have them all come first. */
  isKeywords: boolean;
}

const QUOTED_PHRASE = /"([^"]*)"|«([^»]*)»|“([^”]*)”/g;
const CONTRACTION = /(?<=\p{L})['’](?:s|re|ve|d|ll|m)\b|\b[a-z]+n['’]t\b/giu;
const ASKS = /[?？]$|^(?:wh(?:y|at|en|ere|ich|o)|how|did|does|почему|зачем|как|когда|где|что|кто)\s/i;
const MOST_KEYWORDS = 3;
const LONGEST_PHRASE = 4;
const MOST_TERMS = 64;
const LONGEST_QUERY = 2000;

export function isSentence(text: string): boolean {
  return ASKS.test(text.trim()) || text.trim().split(/\s+/).length > LONGEST_PHRASE;
}

/** Finds folded text, with or without accents. A query is always text, never a pattern. */
export function toPattern(text: string): string {
  return escapeRegExp(text.trim())
    .replace(/[a-zα-ωе]/g, (letter) => `[${letter}${listAccented(letter)}]`)
    .replace(/\s+/g, String.raw`\s+`);
}

function listTerms(words: Spellings[], isKeywords: boolean): Term[] {
  const isVague = (word: string): boolean => isFraming(word) || (word.length < 2 && !UNSPACED.test(word));
  const all = words.map(([word]) => word);
  const meant = all.filter((word) => !STOP_WORDS.has(word));
  const kept = meant.length > 0 ? meant : all;
  const sharp = kept.filter((word) => !isVague(word));
  const telling = sharp.length > 0 && !isKeywords ? sharp : kept;
  const terms = new Map<string, Term>();
  const add = (word: string, more: Partial<Term>): void => {
    if (terms.get(stem(word))?.isTelling) return;
    terms.set(stem(word), {
      word,
      stems: [stem(word)],
      alike: listAlike(word),
      matchesInside: false,
      isTelling: false,
      parts: [],
      ...more,
    });
  };
  words.forEach(([word, ...humps], index) => {
    if (!kept.includes(word)) return;
    const parts = humps.filter((part) => !STOP_WORDS.has(part));
    const joined = [all[index - 1]?.concat(word), all[index + 1] && word + all[index + 1]];
    add(word, {
      stems: [word, ...joined.filter((other) => other !== undefined)].map(stem),
      matchesInside: kept.length === 1 || word.length >= (isKeywords ? 2 : 4) || UNSPACED.test(word),
      isTelling: telling.includes(word),
      parts: parts.length > 1 ? parts.map(stem) : [],
    });
    for (const part of parts) add(part, {});
  });
  return [...terms.values()].slice(0, MOST_TERMS);
}

/** A question or words in any order, with phrases in double quotes. */
export function parseQuery(typed: string): SearchQuery {
  const text = typed.normalize('NFC').slice(0, LONGEST_QUERY).trim();
  const phrases = findAll(QUOTED_PHRASE, text).map((match) => match[1] ?? match[2] ?? match[3]!);
  const loose = text.replace(QUOTED_PHRASE, ' ').replaceAll('"', ' ').trim();
  const words = splitWords(text.replace(CONTRACTION, ''));
  const isKeywords = words.length <= MOST_KEYWORDS && !ASKS.test(text);
  const chunks = loose.split(/\s+/).filter(Boolean);
  const signed = chunks.filter((chunk) => /[!-/:-@[-`{-~]./.test(chunk));
  // In `a.*b` or `=>` the signs are all there is to go by.
  const isAllSigns = words.length === 0 || (isKeywords && words.every(([word]) => word.length < 3));
  if (isAllSigns) phrases.push(...(words.length === 0 ? chunks : signed));
  const literals = [...signed, ...(words.length > 1 ? [loose] : [])].map((one) => one.replace(/[?,.]$/, ''));
  const compile = (texts: string[]): RegExp[] =>
    [...new Set(texts.map(foldLetters))]
      .filter((one) => one.trim())
      .map((one) => new RegExp(toPattern(one), 'gi'));
  return {
    terms: listTerms(words, isKeywords),
    phrases: compile(phrases),
    literals: compile(literals),
    isKeywords,
  };
}
