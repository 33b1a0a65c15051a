import type { Event } from './chat.js';
import { findAll } from './text.js';

const TAG = /<\/?think(?:ing)?>/g;

/**
 * Older transcripts have the thinking inside the reply, between tags. A tag in a code fence or in the middle of a
 * sentence is the reply's own.
 */
export function separateThinking(event: Event): Event[] {
  if (event.type !== 'message' || event.role !== 'assistant' || !event.text.includes('<think')) {
    return [event];
  }
  const events: Event[] = [];
  let [part, isThinking] = ['', false];
  const endPart = (): void => {
    const text = part.replace(/^\s*\n|^ (?! )/, '').trimEnd();
    if (text) events.push(isThinking ? { type: 'thinking', text, time: event.time } : { ...event, text });
    [part, isThinking] = ['', !isThinking];
  };
  let isFenced = false;
  for (const line of event.text.split('\n')) {
    // Thinking often leaves a fence open, so only the reply's count.
    if (!isThinking && /^\s*(?:```|~~~)[^`]*$/.test(line)) isFenced = !isFenced;
    let position = 0;
    for (const { 0: tag, index: at } of findAll(TAG, line)) {
      const isQuoted = line[at - 1] === '`' && line[at + tag.length] === '`';
      const opens = !isFenced && (at === position || line.slice(at + tag.length).trim() === '');
      if (isQuoted || (tag[1] === '/' ? !isThinking : isThinking || !opens)) continue;
      part += line.slice(position, at);
      position = at + tag.length;
      endPart();
    }
    part += `${line.slice(position)}\n`;
  }
  endPart();
  return events;
}
