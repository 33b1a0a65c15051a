import { posix } from 'node:path';
import { findAll, oneLine } from './text.js';

// Small pieces of Markdown, each safe for any text.

function longestBacktickRun(text: string): number {
  return findAll(/`+/g, text).reduce((longest, [run]) => Math.max(longest, run.length), 0);
}

/** One line of plain text, for a heading, a link or a table cell. */
export function plainInline(text: string, length = 400): string {
  return oneLine(text, length)
    .replace(/[\\`*[\]|~$]|&(?=#?\w+;)|#(?=#*$)|(?<![\p{L}\d])_|_(?![\p{L}\d])/gu, '\\$&')
    .replaceAll('<', '&lt;');
}

export function codeInline(text: string): string {
  const line = oneLine(text, 400) || ' ';
  const ticks = '`'.repeat(longestBacktickRun(line) + 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : ticks + line + ticks;
}

export function codeBlock(text: string, language = 'text'): string {
  const fence = '`'.repeat(Math.max(3, longestBacktickRun(text) + 1));
  return `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`;
}

export function quote(markdown: string): string {
  return markdown
    .split('\n')
    .map((line) => (line ? `> ${line}` : '>'))
    .join('\n');
}

export function escapeHtml(text: string): string {
  return text
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('![', '!&#91;');
}

export function fold(summaryHtml: string, blocks: string[]): string {
  return [`<details>\n<summary>${summaryHtml}</summary>`, ...blocks, '</details>'].join('\n\n');
}

/** How many of the first blocks fit in so many bytes, with a blank line after each. */
export function countWithin(blocks: string[], bytes: number): number {
  const over = blocks.findIndex((block) => (bytes -= Buffer.byteLength(block) + 2) < 0);
  return over < 0 ? blocks.length : over;
}

/** Both paths are within the archive. */
export function link(text: string, from: string, to: string): string {
  const path = posix.relative(`/${posix.dirname(from)}`, `/${to}`);
  return `[${plainInline(text)}](${path.replace(/[\s()<>#?%|&"'`[\]]/g, (mark) => Buffer.from(mark).toString('hex').replace(/../g, '%$&'))})`;
}

/** The anchor that GitHub gives a heading. */
export function toAnchor(heading: string): string {
  return `#${heading
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, '')
    .replaceAll(' ', '-')}`;
}

/** For a pull request, where chat text must neither notify anyone, nor close an issue, nor become a link. */
export function inertInline(text: string, length?: number): string {
  return plainInline(text, length).replace(
    /@(?=\w)|[#!](?=\d)|(?<=\bGH)-(?=\d)|(?<=\w):(?=\/\/)|(?<=www)\./gi,
    '$&&#8203;',
  );
}
