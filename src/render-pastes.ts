import { isProse } from './chat-gist.js';
import { findFencedLines } from './text.js';

// Which parts of a long prompt are folded. What a person types mostly stands before, between or after what they paste.

export interface PromptPart {
  lines: string[];
  isFolded: boolean;
}

const LONG_PASTE = 20;
const LONG_PROMPT = 40;
/** The most lines that stay open at each end of a long prompt, and of a paste with no blank line beside it. */
const PROMPT_END = 8;
const PASTE_END = 2;
const LINE_LENGTH = 120;

/** About the lines that they take on a page. */
function measure(lines: string[]): number {
  return lines.reduce((sum, line) => sum + 1 + Math.floor(line.length / LINE_LENGTH), 0);
}

/** Each with the blank lines after it. A fenced block is one paragraph. */
function splitParagraphs(lines: string[]): string[][] {
  const fenced = findFencedLines(lines);
  const paragraphs: string[][] = [];
  let isOver = true;
  lines.forEach((line, index) => {
    const isInside = fenced.has(index) || fenced.has(index - 1);
    if (!isInside && line.trim() && (isOver || fenced.has(index + 1))) paragraphs.push([]);
    paragraphs.at(-1)?.push(line);
    // Code goes on after a blank line.
    isOver = isInside ? !fenced.has(index) : !line.trim() && (isOver || !/^\s/.test(lines[index + 1] ?? ''));
  });
  return paragraphs;
}

/** Sentences that touch a paste stay open, unless the paste is itself sentences. */
function foldParagraph(paragraph: string[]): PromptPart[] {
  if (measure(paragraph) <= LONG_PASTE) return [{ lines: paragraph, isFolded: false }];
  const lines = paragraph.slice(0, paragraph.findLastIndex((line) => line.trim()) + 1);
  const countOpen = (from: string[]): number => {
    const count = from.findIndex((line) => !isProse(line));
    return count >= 0 && count <= PASTE_END ? count : Number(/[:?]$/.test(from[0]!) && lines.length > 2);
  };
  const [start, end] = [countOpen(lines), lines.length - countOpen(lines.toReversed())];
  const isFolded = measure(lines.slice(start, end)) > LONG_PASTE;
  return [
    { lines: lines.slice(0, start), isFolded: false },
    { lines: lines.slice(start, end), isFolded },
    { lines: paragraph.slice(end), isFolded: false },
  ];
}

function foldMiddle(parts: PromptPart[]): PromptPart[] {
  const countOpen = (from: PromptPart[]): number => {
    let left = PROMPT_END;
    return from.findIndex(({ lines }) => (left -= measure(lines)) < 0);
  };
  const [start, end] = [countOpen(parts), parts.length - countOpen(parts.toReversed())];
  return parts.map(({ lines }, index) => ({ lines, isFolded: index >= start && index < end }));
}

/** Each long paste is folded. If that leaves too much, as with a pasted document, all but the prompt's ends are. */
export function splitPastes(text: string): PromptPart[] {
  const lines = text.split('\n');
  if (measure(lines) <= LONG_PASTE) return [{ lines, isFolded: false }];
  const parts = splitParagraphs(lines).flatMap(foldParagraph);
  const open = parts.flatMap((part) => (part.isFolded ? [] : part.lines));
  const joined: PromptPart[] = [];
  for (const part of measure(open) > LONG_PROMPT ? foldMiddle(parts) : parts) {
    const last = joined.at(-1);
    const isBlank = part.lines.every((line) => !line.trim());
    if (last && (isBlank || last.isFolded === part.isFolded)) {
      for (const line of part.lines) last.lines.push(line);
    } else if (!isBlank) joined.push(part);
  }
  return joined;
}
