import createParser, { type Env, type Token } from 'markdown-it';
import { isProse } from './chat-gist.js';
import { hasFileLink, unlinkFiles } from './render-links.js';
import { codeBlock, quote } from './render-markup.js';
import { findAll } from './text.js';

// People paste code and errors into a prompt without a fence, so it is read as plain text. Only its fences, its
// code spans, its links and its plain lists stay Markdown.

/** Applies an escape to one line, outside its code spans. */
type OutsideCode = (line: string, escape: (text: string) => string) => string;

/** Indented tildes are how compilers underline an error. */
const FENCE = /^(?=.{0,20}```|~~~ ?\w*$)( *(?:[-*>] |\d+\. )?)(`{3,}(?=[^`]*$)|~~~)(.*)$/;
const INDENTED = /^(?: ?\t| {2})/;
const IN_COLUMNS = /\S(?: {3}| {0,2}\t)/;
const LIST_LINE = /^( *)((?:[-*]|(\d{1,3})\.) )?(?=\S)/;
/** What makes a heading, a quote, a list, a rule, a table, a definition or an alert of the line that it starts. */
const STARTS_BLOCK =
  /^(?=#{1,6}(?:\s|$)|>|[-+*](?:\s|$)|=+$|(?=[^-]*-)[-:|\s]+$|[*_][*_\s]{2,}$|~~~|\[(?:[!^]|[^\]]*(?:\]:|$)))|(?<=^\d{1,9})(?=[.)](?:\s|$))/;
/** A link is passed over, since a backslash would become part of it. */
const INLINE =
  /\bhttps?:\/\/[^\s<[\]]*[\p{L}\d/=]|\\(?=[!-/:-@[-`{-~]|$)|<(?=[\w/!?])|&(?=#?\w+;)|(?<=\])\(|`|[$~]|\*+|_+/gu;
/** These signs mean something only where one opens and a later one closes. */
const PAIRS: [sign: string, opens: RegExp, closes: RegExp][] = [
  ['*', /\*+(?![* ])/, /\S\*/],
  ['_', /(?<![\p{L}\d_])_+/u, /\S_(?![\p{L}\d])/u],
  ['~', /~+/, /~/],
  ['$', /\$/, /\$/],
];

function escapeWithin(paragraph: string): (text: string) => string {
  const idle = PAIRS.filter(([, opens, closes]) => {
    const opener = opens.exec(paragraph);
    return !opener || !closes.test(paragraph.slice(opener.index + opener[0].length));
  }).map(([sign]) => sign);
  return (text) =>
    text.replace(INLINE, (found, index: number) => {
      if (found.startsWith('http') || idle.includes(found[0]!)) return found;
      if (found === '<') return '&lt;';
      const around = (text[index - 1] ?? '') + (text[index + found.length] ?? '');
      // As in `a * b` and `snake_case`.
      const isInert = found[0] === '*' ? around === '  ' : found[0] === '_' && /^[\p{L}\d]{2}$/u.test(around);
      return isInert ? found : found.replace(/./g, '\\$&');
    });
}

/** Where the list starts that ends a paragraph, if it would keep its shape and its numbers. */
function findList(lines: string[], previous: string): number {
  const start = lines.findIndex((line) => LIST_LINE.exec(line)?.[2]);
  // Blank lines do not end a list, which would number on from its last item.
  let last = Number(previous.match(/^\d+(?=\. )/gm)?.at(-1)) || undefined;
  const columns = [0];
  const isPlain = lines.slice(Math.max(start, 0)).every((line, index) => {
    const [lead = '', indent = '', marker, number] = LIST_LINE.exec(line) ?? [];
    const depth = columns.indexOf(indent.length);
    if (!marker) return depth > 0 && depth === columns.length - 1;
    columns.splice(depth + 1, Infinity, lead.length);
    if (!number) return depth >= 0;
    const expected = index === 0 && start > 0 ? 1 : last && last + 1;
    last = Number(number);
    return depth === 0 && last === (expected ?? last);
  });
  return start >= 0 && isPlain ? start : lines.length;
}

function renderText(lines: string[], listStart: number, outsideCode: OutsideCode): string {
  const escape = escapeWithin(lines.join('\n'));
  const leads = lines.map((line, index) => (index < listStart ? '' : LIST_LINE.exec(line)![0]));
  return lines
    .map((line, index) => {
      const [lead, next] = [leads[index]!, leads[index + 1]];
      const words = outsideCode(line.slice(lead.length), escape)
        .replace(STARTS_BLOCK, '\\')
        .replace(/^ /, '&nbsp;');
      // Markdown would run the lines together. A link would take in a backslash that touches it.
      const lineBreak =
        next === undefined || next.trim()
          ? ''
          : /:\/\/|www\./.test(words.slice(words.lastIndexOf(' ') + 1))
            ? ' \\'
            : '\\';
      return lead + words + lineBreak;
    })
    .join('\n');
}

/** Text between fences. Lines that need their white space become a code block, which also keeps them fit for grep. */
function renderUnfenced(text: string, outsideCode: OutsideCode): string[] {
  const blocks: { text: string; isCode?: boolean }[] = [];
  const addText = (lines: string[], listStart = lines.length): void => {
    if (lines.length > 0) blocks.push({ text: renderText(lines, listStart, outsideCode) });
  };
  for (const [, gap, paragraph] of text.trimEnd().matchAll(/(\n*)([^\n]+(?:\n[^\n]+)*)/g)) {
    const lines = paragraph!.split('\n');
    const previous = blocks.at(-1);
    const listStart = findList(lines, previous?.isCode ? '' : (previous?.text ?? ''));
    const isAligned = (line: string): boolean =>
      INDENTED.test(line) || (lines.length > 1 && IN_COLUMNS.test(line) && !line.includes('`'));
    if (!lines.slice(0, listStart).some(isAligned)) {
      addText(lines, listStart);
      continue;
    }
    // Sentences before or after the code are the user's own words, and so is a line with a code span.
    const [first, last] = [lines.findIndex(isAligned), lines.findLastIndex(isAligned)];
    const isOwn = (line: string): boolean => line.includes('`') || isProse(line);
    const start = lines.findLastIndex((line, index) => index < first && isOwn(line)) + 1;
    const after = lines.findIndex((line, index) => index > last && isOwn(line));
    const end = after < 0 ? lines.length : after;
    const code = lines.slice(start, end).join('\n');
    addText(lines.slice(0, start));
    if (start === 0 && previous?.isCode) previous.text += gap + code;
    else blocks.push({ text: code, isCode: true });
    addText(lines.slice(end));
  }
  return blocks.map(({ text, isCode }) => (isCode ? codeBlock(text) : text));
}

/** Markdown that reads as the text was typed. */
function renderTyped(text: string, outsideCode: OutsideCode): string {
  const lines = text.split('\n');
  const blocks: string[][] = [];
  let unfenced = '';
  for (let index = 0; index < lines.length; index++) {
    const [, lead = '', mark, info = ''] = FENCE.exec(lines[index]!) ?? [];
    unfenced += `${(mark ? lead : lines[index]!).trimEnd()}\n`;
    if (!mark) continue;
    const margin = lead.includes('>') ? /^ *> ?/ : new RegExp(`^ {0,${lead.length}}`);
    const closing = new RegExp(`^ {0,3}${mark[0]}{${mark.length},}\\s*$`);
    let code = '';
    while (++index < lines.length) {
      const line = lines[index]!.replace(margin, '');
      if (closing.test(line)) break;
      code += `${line}\n`;
    }
    blocks.push(renderUnfenced(unfenced, outsideCode), [codeBlock(code, info.trim())]);
    unfenced = '';
  }
  return [...blocks.flat(), ...renderUnfenced(unfenced, outsideCode)].join('\n\n');
}

// Chat text keeps its lists, emphasis and code, but cannot become HTML or an image, pose as a prompt's
// heading, or reach into the next message.

/** An `aside` is quoted Markdown. A `prompt` is quoted too, and reads as it was typed. */
export type ProseStyle = 'reply' | 'aside' | 'prompt';

const LARGEST_PARSED = 300_000;
/** GitHub takes two of either for a formula or a strike-through. */
const PAIRED_SIGNS = /\$[^$]*\$|~[^~]*~/;
const NEEDS_PARSING = /<|!\[|\]:|```|~~~|^[^\p{L}\n]*(?:#|[=-][ \t]*$)|^\s+\S/mu;
const ONLY_WORDS = /^\p{L}[^\n\\`*_~$<&\]]*$/u;
const STARTS_MARKUP = /\\?<(?=[A-Za-z/!?])(?!https?:\/\/[^\s<>`]+>)|!\[/g;
/** A URL runs on through a `<`, once that is escaped. */
const INLINE_LANDMARK = /\\[\\`]|`+|(?:https?:\/\/|www\.)[^\s`]*`*/g;

const blockParser = createParser({ html: false }).disable(['reference', 'inline']);
const strictParser = createParser({ html: true });
strictParser.validateLink = () => true;
/** A renderer that makes links of bare URLs takes a backtick that touches one as part of it. */
const linkingParser = createParser({ html: true, linkify: true });

function escapeMarkup(text: string): string {
  return text.replace(STARTS_MARKUP, (found) => (found === '![' ? '!\\[' : '&lt;'));
}

/** A link keeps its signs, since a backslash would become part of it. */
function escapeSigns(text: string): string {
  return text.replace(/(?:https?:\/\/|www\.)\S*|\\.|[$~]/g, (found) =>
    found.length === 1 ? `\\${found}` : found,
  );
}

/** Escapes markup everywhere but in code spans. */
function escapeOutsideCode(
  text: string,
  escape = PAIRED_SIGNS.test(text) ? (part: string) => escapeSigns(escapeMarkup(part)) : escapeMarkup,
): string {
  if (!text.includes('`')) return escape(text);
  const runs = new Map<number, number[]>();
  for (const { 0: run, index } of findAll(/`+/g, text).reverse()) {
    if (!runs.has(run.length)) runs.set(run.length, []);
    runs.get(run.length)!.push(index);
  }
  let result = '';
  let position = 0;
  INLINE_LANDMARK.lastIndex = 0;
  for (let match = INLINE_LANDMARK.exec(text); match; match = INLINE_LANDMARK.exec(text)) {
    const { 0: found, index } = match;
    if (found.startsWith('\\') || !found.endsWith('`')) continue;
    const later = found.startsWith('`') ? (runs.get(found.length) ?? []) : [];
    while (later.length > 0 && later.at(-1)! <= index) later.pop();
    const end = later.length > 0 ? later.pop()! + found.length : undefined;
    // GitHub takes a backtick that touches a URL as part of it, so that one must not open a span.
    const kept = end
      ? text.slice(index, end)
      : found.startsWith('`')
        ? escape(found)
        : escapeMarkup(found).replaceAll('`', '&#96;');
    result += escape(text.slice(position, index)) + kept;
    INLINE_LANDMARK.lastIndex = position = end ?? index + found.length;
  }
  return result + escape(text.slice(position));
}

function escapeDefinitions(text: string): string {
  return text.includes(']:') ? text.replace(/^([\s>*+\d.)-]{0,40})\[(?=[^\]]{0,1000}\]:)/gm, '$1\\[') : text;
}

function rewriteBlock(token: Token, source: string, escape: (text: string) => string): string {
  switch (token.type) {
    case 'code_block':
      // Indented, it would join a list that ends the message before.
      return token.level === 0 ? codeBlock(token.content) : source;
    case 'fence': {
      const isOpen = token.level === 0 && token.content.split('\n').length === source.split('\n').length;
      return isOpen ? `${source}\n${token.markup}` : source;
    }
    case 'heading_open':
      if (token.markup.startsWith('#')) {
        return escape(source).replace(token.markup, '#'.repeat(Math.min(6, token.markup.length + 2)));
      }
      return escapeDefinitions(escape(source)).replace(/([=-]+)\s*$/, token.level === 0 ? '\n$1' : '\\$1');
    case 'tr_open':
      return source
        .split(/(?<!\\)\|/)
        .map((cell) => escape(cell))
        .join('|');
    default:
      return escapeDefinitions(escape(source));
  }
}

function rewrite(text: string, escape: (text: string) => string): string {
  const lines = text.split('\n');
  const blocks: string[] = [];
  let next = 0;
  const skipTo = (line: number): void => {
    if (line > next) blocks.push(escapeMarkup(lines.slice(next, line).join('\n')));
  };
  for (const token of blockParser.parse(`${text}\n`, {})) {
    if (
      !token.map ||
      token.map[0] < next ||
      !/^(?:code_block|fence|heading_open|tr_open|paragraph_open)$/.test(token.type)
    ) {
      continue;
    }
    skipTo(token.map[0]);
    blocks.push(rewriteBlock(token, lines.slice(token.map[0], (next = token.map[1])).join('\n'), escape));
  }
  skipTo(lines.length);
  return blocks.join('\n');
}

/** Parses the result as a renderer would, between a list and a paragraph that it must leave alone. */
function isContained(markdown: string): boolean {
  const mayLoseBacktick = markdown.includes('://') && markdown.includes('`');
  return (
    isContainedFor(strictParser, markdown) && (!mayLoseBacktick || isContainedFor(linkingParser, markdown))
  );
}

function isContainedFor(parser: typeof strictParser, markdown: string): boolean {
  const env: Env = {};
  const tokens = parser.parse(`- before\n\n${markdown}\n\nafter\n`, env);
  const isLive = ({ type, tag, children }: Token): boolean =>
    type.startsWith('html') ||
    type === 'image' ||
    tag === 'h1' ||
    tag === 'h2' ||
    (children?.some(isLive) ?? false);
  return (
    !tokens.some(isLive) &&
    !env.references &&
    tokens.at(-2)?.content === 'after' &&
    tokens.at(-1)?.level === 0
  );
}

export function renderProse(source: string, style: ProseStyle): string {
  const text = source.replace(/^\s*\n|^ {1,3}(?=\S)/, '').trimEnd();
  const wrap = style === 'reply' ? (markdown: string) => markdown : quote;
  if (text.length > LARGEST_PARSED) return wrap(codeBlock(text));
  if (style === 'prompt') {
    if (ONLY_WORDS.test(text)) return wrap(text);
    // Pasted code may start with its indentation.
    const markdown = wrap(renderTyped(text.includes('\n') ? source : text, escapeOutsideCode));
    return !/[<`]|\][(:]/.test(text) || isContained(markdown) ? markdown : wrap(codeBlock(text));
  }
  if (!NEEDS_PARSING.test(text) && !PAIRED_SIGNS.test(text) && !hasFileLink(text)) return wrap(text);
  for (const escape of [escapeOutsideCode, escapeMarkup]) {
    const markdown = wrap(rewrite(text, (block) => escape(unlinkFiles(block))));
    if (isContained(markdown)) return markdown;
  }
  return wrap(codeBlock(text));
}
