import type { Event, ToolCall } from './chat.js';
import { isMessage, isTyped, listChanges, readNote } from './chat-events.js';
import { findCanned } from './chat-gist.js';
import { addToCount } from './maps.js';
import { lastSegment } from './path-rules.js';
import { foldLetters, splitWords, stem, UNSPACED } from './search-words.js';
import { escapeRegExp, findAll, findFencedLines, printable } from './text.js';

// Chooses what a chat said about one line of code. Pure: turns and a hunk in, quotes out.

export interface SaidQuote {
  turn: number;
  source: 'prompt' | 'plan' | 'reply';
  text: string;
}

/** The edit that wrote the line. */
export interface LinePlace {
  turn: number;
  call: ToolCall;
  path: string;
  /** The line's hunk, as in a diff, and its index there. */
  lines: string[];
  index: number;
  /** The lines that it took the place of. */
  replaced: string[];
}

interface Speech extends SaidQuote {
  /** Only on the reply before the edit: how many lines were changed from there up to and with that edit. */
  linesLed?: number;
  /** A reply in the midst of the work, which may be a guess that was given up, or about another step. */
  isAside?: boolean;
}

interface SpeechPart extends Speech {
  heading: string;
  /** How many passages follow it in its prompt, plan or reply. */
  following: number;
}

const MOST_CHARACTERS = 1800;
const MOST_QUOTES = 5;
const PASSAGE_LENGTH = 320;
/** Anything longer without a full stop is a paste. */
const LONGEST_SENTENCE = 700;
/** A line this long may be the start of a wrapped sentence. */
const WRAPPED_LINE = 55;
/** A prompt of more lines may hold a pasted log, so only its list items and finished sentences count. */
const TYPED_LINES = 12;
/** A shorter reply that names nothing and gives no cause is a mere "Let me fix that now". */
const SHORTEST_LEAD = 80;
const TURNS_BEFORE = 12;
const TURNS_AFTER = 1;
/** A plan that is more turns older than the edit was most likely for other work. */
const RECENT_PLAN = 5;
/** Bounds the time that a long chat takes. The edit's own turn and the plans are read first. */
const MOST_READ = 150_000;
const MOST_READ_OF_ONE = 40_000;
const NEIGHBOURS = 3;
/** What is said of a change of up to this many lines is said of each of them. */
const SMALL_CHANGE = 15;
const NAME_WEIGHT = 2;
const WORD_WEIGHT = 0.7;
const LOWEST_SCORE = 1.5;
const SHARE_OF_BEST = 0.45;

const CAUSE =
  /\b(?:because|so that|otherwise|caus(?:e[sd]?|ing)|due to|reason|(?:problem|issue|bug) (?:is|was)|in order to|porque|para que|parce qu\w*|afin|sinon|weil|damit|sonst|omdat)\b|perché|ponieważ|çünkü|потому|чтобы|иначе|так как|из-за|因为|所以|否则|导致|ため|ので|原因|때문|위해/i;
/** Words that often come with a reason, but also without one. */
const HINT_OF_CAUSE =
  /\b(?:since|so(?! far| on)|instead|rather than|why|avoid\w*|prevent\w*|ensur\w*|to (?:keep|make|stop|allow|let|match)|must|never|cannot|can['’]t|(?:does|did|is|was|wo)(?:n['’]t| not)|no longer|requires?|needs?|fail\w*|breaks?|broke\w*|problem|bug|evitar?)\b|避免|防止/i;
/** Says that the agent is about to look, which is no reason for what it then wrote. */
const LOOKING =
  /^(?:(?:now|first|next),? )?(?:let me |let['’]s |i['’]ll )?(?:also |first |now )?(?:check|look|read|search|inspect|investigat|verify|explor)(?:e|ing)? (?!.*(?:[:;.] |—))/i;
/** Words of English and of programming languages that say nothing about a line. */
const FILLER = new Set(
  `the and for with from that this not are was has have can will you your its all any into than then when only use get set
  new add run def let var const function func class return import export default async await self true false none null nil
  undefined else elif try catch except finally while str string int number bool boolean float dict list void type interface
  public private static final pub mut impl struct len div span name value data result item index src app lib main com www
  http https`.split(/\s+/),
);
/** `retry_count`, `--no-cache`, `os.environ`, `0.0.0.0` or a plain word. */
const NAME = /[\w$]+(?:[.-][\w$]+)*/g;
const IS_CODE_NAME = /[a-z][A-Z]|[A-Za-z\d][_.-][A-Za-z\d]|^[A-Z]{4,}$|^\d{3,}/;
const SENTENCE_END = /(?<=[.!?][*_)"”]{0,3})(?<!\b(?:e\.g|i\.e|vs|etc|\d)\.) (?![a-z])|(?<=[。！？])/;
const BLOCK_START = /^\s*(?:[-*+•]\s+(?:\[[ x]\] )?|\d+[.)]\s+|>\s*|\|)/;
/** The keys of a plan file's front matter. */
const PLAN_FIELD = /^[ -]*(?:id|name|overview|todos|content|status|isProject):/gm;
const HEADING = /^\s*(?:#{1,6} |\*\*[^*]+\*\*:?(?: \([^)]*\))?:?\s*$)/;

const countChanged = (call: ToolCall): number =>
  (call.edits ?? [])
    .flatMap(({ hunks }) => hunks)
    .reduce((sum, { lines }) => sum + lines.filter((line) => line[0] === '+').length, 0);

function readPlan({ plan, edits = [] }: ToolCall): string[] {
  if (plan) return [plan.overview, plan.text, plan.todos.map(({ content }) => `- ${content}`).join('\n')];
  return edits
    .filter(({ path }) => path.endsWith('.plan.md'))
    .flatMap(({ hunks }) => hunks)
    .map(({ lines }) => lines.flatMap((line) => (line[0] === '-' ? [] : line.slice(1))).join('\n'))
    .map((text) => text.replace(PLAN_FIELD, '- '));
}

/** The prompts and replies near the edit, and every plan up to it, in order. */
function listSpeeches(turns: Event[][], place: LinePlace): Speech[] {
  const speeches: Speech[] = [];
  for (const [index, events] of turns.slice(0, place.turn + TURNS_AFTER).entries()) {
    const turn = index + 1;
    const add = (source: SaidQuote['source'], text?: string): void => {
      const isNear = source === 'plan' ? turn <= place.turn : turn >= place.turn - TURNS_BEFORE;
      if (text && isNear) speeches.push({ turn, source, text: text.slice(0, MOST_READ_OF_ONE) });
    };
    let changed = 0;
    for (const event of events) {
      if (event.type === 'tool_call') {
        for (const text of readPlan(event)) add('plan', text);
        add('reply', readNote(event).summary);
        if (turn === place.turn) changed += countChanged(event);
        const lead = event === place.call && speeches.findLast(({ source }) => source === 'reply');
        if (lead && lead.turn === turn) lead.linesLed = changed;
      } else if (isMessage(event, 'assistant') && event.text.trim()) {
        add('reply', event.text);
        changed = 0;
      } else if (isTyped(event)) add('prompt', findCanned(event.text) ? undefined : event.text);
    }
    const replies = speeches.filter((speech) => speech.turn === turn && speech.source === 'reply');
    for (const reply of replies.slice(1, -1)) reply.isAside = reply.linesLed === undefined;
  }
  const distance = ({ turn, source }: Speech): number =>
    source === 'plan' ? 0.5 : Math.abs(turn - place.turn);
  let left = MOST_READ;
  const read = new Set(
    speeches
      .toReversed()
      .sort((a, b) => distance(a) - distance(b))
      .filter(({ text }) => (left -= text.length) >= 0),
  );
  return speeches.filter((speech) => read.has(speech));
}

/** Paragraphs, list items and table rows, each under its heading. Fenced code and pasted logs are left out. */
function splitParagraphs({ text, source }: Speech): { heading: string; text: string }[] {
  const lines = printable(text).split('\n');
  const fenced = findFencedLines(lines);
  const blocks: { heading: string; text: string; isItem: boolean }[] = [];
  let [heading, isOpen] = ['', false];
  for (const [index, line] of lines.entries()) {
    const words = line.replace(BLOCK_START, '').replace(/\s+/g, ' ').replace(/ \|$/, '').trim();
    const isItem = BLOCK_START.test(line);
    if (fenced.has(index) || /^[-|:= ]*$|^(?:```|~~~)/.test(words)) isOpen = false;
    else if (HEADING.test(line)) [heading, isOpen] = [line.slice(0, 200), false];
    else {
      if (isOpen && !isItem) blocks.at(-1)!.text += ` ${words}`;
      else blocks.push({ heading, text: words, isItem });
      isOpen = line.length >= WRAPPED_LINE;
    }
  }
  return source === 'prompt' && lines.length > TYPED_LINES
    ? blocks.filter(
        (block) => block.isItem || /[^\s.][.!?](?: |$)|[。！？]/.test(block.text) || CAUSE.test(block.text),
      )
    : blocks;
}

function splitPassages(speech: Speech): SpeechPart[] {
  const passages = splitParagraphs(speech).flatMap(({ heading, text }) => {
    const parts: string[] = [];
    for (const sentence of text.length > PASSAGE_LENGTH ? text.split(SENTENCE_END) : [text]) {
      const last = parts.at(-1);
      if (last && last.length + sentence.length < PASSAGE_LENGTH) {
        parts[parts.length - 1] += (/[。！？]$/.test(last) ? '' : ' ') + sentence;
      } else parts.push(sentence.trim());
    }
    return parts
      .filter((part) => part.length <= LONGEST_SENTENCE && isStatement(part))
      .map((part) => ({ heading, text: part }));
  });
  return passages.map((one, index) => ({ ...speech, ...one, following: passages.length - 1 - index }));
}

/** More than a bare name, a line of pasted code or an announcement. */
function isStatement(text: string): boolean {
  const prose = text.replace(/`[^`]*`/g, '');
  return (
    (UNSPACED.test(prose) || (prose.match(/(?:^|[ *])[^ !-@[-`{-~]{2}/g)?.length ?? 0) >= 4) &&
    (prose.match(/[{}=;<>\\[\]]/g)?.length ?? 0) * 20 < prose.length &&
    !LOOKING.test(text)
  );
}

/** The lines that open the blocks around the line, such as its function's signature. */
function listEnclosing({ lines, index }: LinePlace): string[] {
  const indent = (line = ''): number => line.slice(1).search(/[^\s)}\]]/);
  let depth = indent(lines[index]);
  const enclosing: string[] = [];
  for (let at = index - 1; at >= 0 && depth > 0; at--) {
    const own = indent(lines[at]);
    if (own < 0 || own >= depth || lines[at]![0] === '-') continue;
    depth = own;
    enclosing.push(lines[at]!.split('(')[0]!);
  }
  return enclosing;
}

/** What to look for, in lower case, with its weight. A name as code spells it says more than a word of it. */
function weighTerms(place: LinePlace): Map<string, number> {
  const { lines, index, path, replaced } = place;
  const terms = new Map<string, number>();
  const add = (term: string, weight: number): void => {
    if (weight > (terms.get(term) ?? 0)) terms.set(term, weight);
  };
  const read = (texts: string[], weight: number): void => {
    for (const text of texts.map((one) => one.slice(0, 300))) {
      const names = (text.match(NAME) ?? []).flatMap((name) => [name, ...name.split('.')]);
      for (const name of names) if (IS_CODE_NAME.test(name)) add(foldLetters(name), NAME_WEIGHT * weight);
      for (const [whole, ...parts] of splitWords(text)) {
        for (const word of parts.length > 0 ? parts : [whole]) {
          if (FILLER.has(word) || word.length < (UNSPACED.test(word) ? 2 : 3)) continue;
          // The stem is looked for at the start of words, so "retry" must lose its last letter.
          add(word.length > 4 ? stem(word).replace(/(?<=...)i$/, '') : word, WORD_WEIGHT * weight);
        }
      }
    }
  };
  const text = (line: string): string => line.slice(1);
  const around = lines.slice(Math.max(0, index - NEIGHBOURS), index + NEIGHBOURS + 1);
  read([text(lines[index] ?? '')], 1);
  read(replaced.slice(-NEIGHBOURS).map(text), 0.6);
  read(around.filter((line) => line[0] !== ' ').map(text), 0.5);
  read([...around, ...listEnclosing(place)].map(text), 0.33);
  read([lastSegment(path).replace(/\.\w+$/, '')], 0.3);
  add(foldLetters(lastSegment(path)), 0.6);
  return terms;
}

/**
 * For each passage, the weight of the terms in it. A term that the chat uses everywhere counts for less.
 * Another turn must name something of the line itself, or a name beside it.
 */
function measureMatches(passages: SpeechPart[], terms: Map<string, number>, turn: number): number[] {
  const choices = [...terms.keys()]
    .sort((a, b) => b.length - a.length)
    .map(
      (term) =>
        `${/^\w/.test(term) ? '\\b' : ''}${escapeRegExp(term)}${/^\w{1,3}$|\d$/.test(term) ? '(?=s?\\b)' : ''}`,
    );
  const pattern = new RegExp(choices.join('|'), 'g');
  const find = (text: string): Set<string> =>
    new Set(findAll(pattern, foldLetters(text)).map(([term]) => term));
  const found = passages.map(({ text }) => find(text));
  const uses = new Map<string, number>();
  for (const [index, some] of found.entries()) {
    const use = passages[index]!.turn === turn ? 0.3 : 1;
    for (const term of some) addToCount(uses, term, use);
  }
  const weigh = (some: Iterable<string>): number =>
    [...some].reduce((sum, term) => sum + terms.get(term)! / Math.sqrt(0.7 + (uses.get(term) ?? 0) / 7), 0);
  return found.map((some, index) =>
    [...some].some((term) => passages[index]!.turn === turn || terms.get(term)! >= WORD_WEIGHT)
      ? weigh(some) + weigh([...find(passages[index]!.heading)].filter((term) => !some.has(term))) / 2
      : 0,
  );
}

/** `age` is in turns before the edit. A plan or a request holds for longer than a reply does. */
function weighOtherTurn(source: SaidQuote['source'], age: number): number {
  if (source === 'plan') return age <= RECENT_PLAN ? 0.9 : 0.5;
  return age === 1 || (source === 'prompt' && age > 0 && age <= RECENT_PLAN) ? 0.65 : 0.4;
}

function scorePassage(passage: SpeechPart, match: number, place: LinePlace, linesOfTurn: number): number {
  const { turn, source, text, heading, linesLed, isAside, following } = passage;
  const statesCause = CAUSE.test(text) || CAUSE.test(heading);
  const hasCause = statesCause || HINT_OF_CAUSE.test(text);
  const share = (lines: number): number => Math.min(1, Math.sqrt(SMALL_CHANGE / lines));
  // The less else a turn did, the more surely its words are about this line.
  const focus = turn === place.turn ? share(linesOfTurn) : 0;
  const weight = (hasCause ? 1.6 : 1) * (isAside ? 0.6 + 0.2 * focus : 1);
  if (turn !== place.turn) return match * weighOtherTurn(source, place.turn - turn) * weight;
  // The last words before a small change, and the cause given for it, need name nothing in it.
  const leads = linesLed !== undefined && (match > 0 || hasCause || text.length >= SHORTEST_LEAD);
  const lead = leads ? (share(linesLed) * LOWEST_SCORE) / (1 + following / 2) : 0;
  const cause = statesCause ? focus : hasCause && match > 0 ? focus / 2 : 0;
  return (match * (1 + focus) + lead + cause) * weight;
}

/** Whether most words of `text` are in `other`, as when a summary repeats the plan. */
function repeats(text: string, other: string): boolean {
  const known = new Set(splitWords(other).map(([word]) => word));
  const words = splitWords(text);
  return words.filter(([word]) => known.has(word)).length >= 0.8 * words.length;
}

/** The passages about the line, the most telling first. None, if nothing is clearly about it. */
export function selectQuotes(turns: Event[][], place: LinePlace): SaidQuote[] {
  const passages = listSpeeches(turns, place).flatMap(splitPassages);
  const matches = measureMatches(passages, weighTerms(place), place.turn);
  const linesOfTurn = listChanges(turns[place.turn - 1]!).reduce(
    (sum, { call }) => sum + countChanged(call),
    0,
  );
  const ranked = passages
    .map((passage, index) => ({
      ...passage,
      score: scorePassage(passage, matches[index]!, place, linesOfTurn),
    }))
    .filter(({ score }) => score >= LOWEST_SCORE)
    .sort((a, b) => b.score - a.score);
  const quotes: SaidQuote[] = [];
  let left = MOST_CHARACTERS;
  for (const { turn, source, text, score, linesLed, following } of ranked) {
    const isOutdone = score < ranked[0]!.score * SHARE_OF_BEST || quotes.length >= MOST_QUOTES;
    const leadsToEdit = linesLed !== undefined && following === 0;
    if ((isOutdone && !leadsToEdit) || text.length > left) continue;
    if (quotes.some((quote) => repeats(text, quote.text))) continue;
    quotes.push({ turn, source, text });
    left -= text.length;
  }
  return quotes;
}
