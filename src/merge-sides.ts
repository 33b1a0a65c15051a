import type { Chat } from './chat.js';
import { compareChats } from './merge-chats.js';
import type { Matcher } from './merge-match.js';
import { placeChat, type Holdings } from './merge-place.js';
import type { Secrets } from './redact-chat.js';

/** One archive's version of a chat. */
export interface Side {
  chat: Chat;
  writer: string | undefined;
}

export interface Settlement extends Side {
  id: string;
  secrets: Secrets;
}

/**
 * Settles two archives' versions of one chat: one keeps the id, and the other is placed as an export would
 * place it. The first side keeps the id, unless the other way round spares a fork. A fork comes first in the result.
 */
export function mergeSides(
  id: string,
  first: Side,
  second: Side,
  archive: Holdings,
  matcher: Matcher,
): Settlement[] {
  const place = (keeper: Side, other: Side) => {
    const holdings = {
      ...archive,
      read: (wanted: string) => (wanted === id ? keeper.chat : archive.read(wanted)),
    };
    return { keeper, other, ...placeChat(id, other.chat, holdings, matcher) };
  };
  const forward = place(first, second);
  const backward = forward.standing === 'diverged' && forward.isNews ? place(second, first) : undefined;
  const { keeper, other, target, standing, chat, isNews, secrets } =
    backward && !(backward.standing === 'diverged' && backward.isNews) ? backward : forward;

  const kept: Settlement = { id, ...keeper, secrets };
  if (isNews) {
    const written = {
      id: target,
      chat: chat!,
      secrets,
      writer: (standing === 'behind' ? keeper : other).writer,
    };
    return target === id ? [written] : [written, kept];
  }
  if (standing !== 'diverged' || target !== id) return [kept];
  // The other side is from before an edit, or lacks turns. What it alone has dropped stays.
  const { newlyDropped } = compareChats(keeper.chat, other.chat, matcher);
  return [{ ...kept, chat: { ...keeper.chat, dropped: [...keeper.chat.dropped, ...newlyDropped] } }];
}
