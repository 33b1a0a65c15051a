import createParser, { type Env, type Token } from 'markdown-it';
import { codeBlock, quote } from './render-markup.js';
import { renderTyped } from './render-typed.js';
import { findAll } from './text.js';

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
  const env: Env = {};
  const tokens = strictParser.parse(`- before\n\n${markdown}\n\nafter\n`, env);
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
  if (!NEEDS_PARSING.test(text) && !PAIRED_SIGNS.test(text)) return wrap(text);
  for (const escape of [escapeOutsideCode, escapeMarkup]) {
    const markdown = wrap(rewrite(text, escape));
    if (isContained(markdown)) return markdown;
  }
  return wrap(codeBlock(text));
}
