import type { Chat } from './chat.js';
import { joinEvents, listEntries, listTexts } from './chat-events.js';
import { findFencedLines } from './text.js';

const MARK = /#private\b/i;
const CODE_SPAN = /(`+)[^`].*?\1/g;
/** After any mentions and slash commands. `#private-notes` is another word, and `#private = 1` is code. */
const AS_FIRST_WORD = /^\s*(?:[@/]\S+\s+)*#private\b(?![(;]|-\w|\s*=)/i;
const AS_LAST_WORD = /\s#private[.!?,:)]*$/i;

export const isPrivateTitle = (title = ''): boolean => MARK.test(title);

function isPrivatePrompt(prompt: string): boolean {
  if (!MARK.test(prompt)) return false;
  const lines = prompt.split(/\r\n?|\n/);
  const fenced = findFencedLines(lines);
  return lines.some((line, index) => {
    if (fenced.has(index) || !MARK.test(line)) return false;
    const prose = line.replace(CODE_SPAN, 'code').trimEnd();
    return AS_FIRST_WORD.test(prose) || AS_LAST_WORD.test(prose);
  });
}

/** Whether its title holds `#private`, or a line of a prompt starts or ends with it outside code. */
export function isMarkedPrivate(chat: Chat): boolean {
  return (
    isPrivateTitle(chat.head?.name) || listTexts(joinEvents(listEntries(chat)), 'user').some(isPrivatePrompt)
  );
}
