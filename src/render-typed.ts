import { codeBlock } from './render-markup.js';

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
    // A line with a code span before or after the code is the user's own words.
    const [first, last] = [lines.findIndex(isAligned), lines.findLastIndex(isAligned)];
    const start = lines.findLastIndex((line, index) => index < first && line.includes('`')) + 1;
    const after = lines.findIndex((line, index) => index > last && line.includes('`'));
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
export function renderTyped(text: string, outsideCode: OutsideCode): string {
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
