import { findAll, toSpan, type Span } from './text.js';

// Splits a shell command into pipelines, stages and words.

const LONGEST = 500_000;
const MOST_WORDS = 10_000;
const MOST_UNCLOSED = 20;
/** An operator, or a quoted or plain word. */
const TOKEN =
  /\$?\(|[)`]|\d?>>?&?|&>>?|<{1,3}|\|\||&&|[;&|\n]|(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|<>()`"'\\])+/gs;
const SEPARATORS = new Set([';', '&', '&&', '||', '\n']);

export interface Word extends Span {
  text: string;
}
export type Pipeline = Word[][];

/** The span is its body. */
export interface HereDocument extends Span {
  /** Where its `<<` stands. */
  operator: number;
}

export const unquote = (word: string): string => word.replace(/"((?:\\.|[^"\\])*)"|'([^']*)'/gs, '$1$2');

export function findHereDocuments(text: string): HereDocument[] {
  if (!text.includes('<<')) return [];
  const found: HereDocument[] = [];
  const opening = /<<-? ?["'\\]?(\w{1,60})[^\n]{0,500}\n/g;
  for (let match, unclosed = 0; unclosed < MOST_UNCLOSED && (match = opening.exec(text));) {
    const start = opening.lastIndex;
    const closing = new RegExp(String.raw`\n[ \t]*${match[1]}(?=["')]*\r?(?:\n|$))`, 'g');
    closing.lastIndex = start - 1;
    const end = closing.exec(text)?.index;
    if (end === undefined) unclosed++;
    else {
      found.push({ operator: match.index, start, end: Math.max(start, end) });
      opening.lastIndex = closing.lastIndex;
    }
  }
  return found;
}

/** The bodies of the `documents` are no words of the command. */
export function splitPipelines(command: string, documents: HereDocument[]): Pipeline[] {
  let bare = '';
  for (const { start, end } of documents) bare += command.slice(bare.length, start) + ' '.repeat(end - start);
  bare = (bare + command.slice(bare.length))
    .slice(0, LONGEST)
    .replace(/\\\r?\n/g, ({ length }) => ' '.repeat(length));
  const pipelines: Pipeline[] = [[[]]];
  for (const match of findAll(TOKEN, bare).slice(0, MOST_WORDS)) {
    const [text] = match;
    if (SEPARATORS.has(text)) pipelines.push([[]]);
    else if (text === '|') pipelines.at(-1)!.push([]);
    else {
      pipelines
        .at(-1)!
        .at(-1)!
        .push({ text, ...toSpan(match) });
    }
  }
  return pipelines;
}
