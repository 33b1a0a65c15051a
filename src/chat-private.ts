import type { Chat } from './chat.js';
import { joinEvents, listEntries, listTexts } from './chat-events.js';
import { findFencedLines } from './text.js';

const MARK = /#private\b/i;
const CODE_SPAN = /(`+)[^`].*?\1/g;
/** After any bullet, mentions and slash commands. `#private-notes` is another word, and `#private = 1` is code. */
const AS_FIRST_WORD =
  /^[^\p{L}\d@/#.]*(?:\d+[.)] +)?(?:[@/]\S+\s+)*[*_(["]*#private(?![a-z\d(]|[-_]\w|\s*=)/iu;
/** `this.#private` and `/page#private` are not words. Chinese and Japanese put no space before one. */
const AS_LAST_WORD = /(?<![a-z\d#/]|[\w\])]\.)#private(?!\()[^\p{L}\d]*$/iu;

export const isPrivateTitle = (title = ''): boolean => MARK.test(title);

/** Pasted with no fence: an indented line that ends a statement, or that follows the start or end of one. */
function isIndentedCode(line: string, previous = ''): boolean {
  return /^\s/.test(line) && (/;\s*$/.test(line) || /[{};]\s*$/.test(previous));
}

function isPrivatePrompt(prompt: string): boolean {
  if (!/#private/i.test(prompt)) return false;
  const lines = prompt.split(/\r\n?|\n/);
  const fenced = findFencedLines(lines);
  return lines.some((line, index) => {
    if (fenced.has(index) || !/#private/i.test(line) || isIndentedCode(line, lines[index - 1])) return false;
    const prose = line.replace(CODE_SPAN, 'code');
    return AS_FIRST_WORD.test(prose) || AS_LAST_WORD.test(prose);
  });
}

/** Whether its title holds `#private`, or a line of a prompt starts or ends with it outside code. */
export function isMarkedPrivate(chat: Chat): boolean {
  return (
    isPrivateTitle(chat.head?.name) || listTexts(joinEvents(listEntries(chat)), 'user').some(isPrivatePrompt)
  );
}
