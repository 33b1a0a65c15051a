import { stopwords as english } from '@orama/stopwords/english';
import { stopwords as russian } from '@orama/stopwords/russian';
import { stem } from './search-words.js';

const list = (text: string): string[] => text.trim().split(/\s+/);

const STOP_WORDS = new Set([
  ...english,
  ...russian,
  ...list('a also ever just really rather instead still почему это какие каких сколько наш наша наши'),
  ...list(
    '的 了 是 在 我 我们 要 吗 呢 和 什么 为什么 为 怎么 如何 の は が を に で と か も する した なぜ',
  ),
]);

/** They belong to the asking, as in "what did we decide about…", and seldom to the answer. */
const FRAMING = new Set(
  list(`
    chat conversation discuss discussion talk decide decision reason happen consider remember end way thing
    make made use get got go went need want try people someone something many much long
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

export function isStopWord(word: string): boolean {
  return STOP_WORDS.has(word);
}

export function isFraming(word: string): boolean {
  return FRAMING.has(stem(word));
}

/** The stems of the words that may stand for this one. */
export function listAlike(word: string): string[] {
  const own = stem(word);
  return ALIKE.flatMap((group) => (group.includes(own) ? group.filter((other) => other !== own) : []));
}
