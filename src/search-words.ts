import { stemmer as stemEnglish } from '@orama/stemmers/english';
import { stemmer as stemRussian } from '@orama/stemmers/russian';

/** Letters, digits and whatever else is neither ASCII nor a common sign. Unicode classes are too slow here. */
const RUN = /[A-Za-z\d\u00c0-\u1fff\u2c00-\u2fff\u3005-\uffff]+/g;
const PLAIN_WORD = /^[A-Za-z\d\u0400-\u0481]+$/;
export const UNSPACED = /[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]/;
/** `parse|HTTP|Response|2`, but `URLs` is one word. */
const HUMP =
  /(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{3})(?=\d+$)|(?<=\d)(?=[A-Z][a-z]{2})/;
const LONGEST_WORD = 80;
/** The segmenter's time grows with the square of a text's length. */
const SEGMENTED_AT_ONCE = /[^]{1,200}/gu;

let segmenter: Intl.Segmenter | undefined;

const ACCENTED = /[\u0300-\u03ff\u00c0-\u024f\u1e00-\u1fffё]/g;
/** Letters that Unicode does not take apart. Russian is mostly typed without the dots on ё, but й is a letter of its own. */
const PLAIN_LETTERS: Record<string, string> = { ı: 'i', đ: 'd', ł: 'l', ø: 'o', ħ: 'h', ς: 'σ', ё: 'е' };
/** Korean joins particles, and the forms of "to do", to the noun. Only the plainest are taken from a noun of one syllable. */
const KOREAN_ENDINGS =
  /(?<=[가-힣]{2})(?:에서|에게|한테|으로|부터|까지|처럼|보다|입니다|합니다|했습니다|했어요|해주세요|해줘|하다|했다|하기|하는|하고|[이가은는을를의에와과도만로들]){1,4}$|(?<=^[가-힣])(?:에서|으로|[이은는을를에])$/;

/** In lower case, and without accents. */
export function foldLetters(text: string): string {
  return text
    .toLowerCase()
    .replace(ACCENTED, (letter) => PLAIN_LETTERS[letter] ?? letter.normalize('NFD').replace(/\p{M}/gu, ''));
}

let accentedForms: Map<string, string> | undefined;

/** The other letters that `foldLetters` turns into this one. */
export function listAccented(letter: string): string {
  if (!accentedForms) {
    accentedForms = new Map();
    const letters = String.fromCharCode(...Array(0x2000).keys());
    for (const form of letters.match(ACCENTED)!) {
      const plain = foldLetters(form);
      if (plain !== form.toLowerCase()) accentedForms.set(plain, (accentedForms.get(plain) ?? '') + form);
    }
  }
  return accentedForms.get(letter) ?? '';
}

export function stem(word: string): string {
  // Porter's rules give `deploi` for "deployed" but `deploy` for "deployment".
  if (/^[a-z]{3,30}$/.test(word)) return stemEnglish(word).replace(/y$/, 'i');
  return /^[а-я]{3,30}$/.test(word) ? stemRussian(word) : word;
}

function segment(run: string): string[] {
  const letters = run.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
  if (!UNSPACED.test(run)) return letters;
  const words = (segmenter ??= new Intl.Segmenter('zh', { granularity: 'word' }));
  return letters
    .flatMap((text) => text.match(SEGMENTED_AT_ONCE) ?? [])
    .flatMap((text) => Array.from(words.segment(text), (piece) => piece.segment));
}

/** A word without its case, accents or particles, followed by its parts if it is in camelCase. */
export type Spellings = [whole: string, ...parts: string[]];

function spell(word: string): Spellings {
  const short = word.slice(0, LONGEST_WORD);
  const parts = short.split(HUMP);
  // What has more humps than a name could is a hash or base64.
  const isName = parts.length > 1 && parts.length <= 8;
  return [foldLetters(short).replace(KOREAN_ENDINGS, ''), ...(isName ? parts.map(foldLetters) : [])];
}

/** Most runs are one word, but one with signs or without spaces may be several. */
export function splitRun(run: string): Spellings[] {
  return PLAIN_WORD.test(run) ? [spell(run)] : segment(run).map(spell);
}

/** The text must be in Unicode's composed form. */
export function listRuns(text: string): string[] {
  return text.match(RUN) ?? [];
}

export function splitWords(text: string): Spellings[] {
  return listRuns(text).flatMap(splitRun);
}
