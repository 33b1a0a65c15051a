import type { Chat } from './chat.js';
import { joinEvents, listEntries, listTexts } from './chat-events.js';

export const isPrivateTitle = (title = ''): boolean => /#private\b/i.test(title);

/** Whether its title holds `#private`, or one of its prompts starts with it. */
export function isMarkedPrivate(chat: Chat): boolean {
  const prompts = listTexts(joinEvents(listEntries(chat)), 'user');
  return isPrivateTitle(chat.head?.name) || prompts.some((prompt) => /^\s*#private\b/i.test(prompt));
}
