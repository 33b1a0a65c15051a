import { availableParallelism } from 'node:os';
import type { LocalChat } from './cursor-chats.js';
import type { Survey } from './cursor-survey.js';
import type { Answer, ReadingThread } from './local-thread.js';
import type { Places } from './path-map.js';
import type { RedactRules } from './redact.js';

const FEWEST_FOR_A_THREAD = 24;
/** These are read by the caller, while the thread starts. */
const FIRST_CHATS = 6;
const CHATS_AHEAD = 8;

interface Context {
  survey: Survey;
  rules: RedactRules;
  listPlaces: (chat: LocalChat) => Places;
}

/** Gives chats in order. If many have to be read whole, another thread reads them a few ahead. */
export async function* readAhead(
  chats: LocalChat[],
  isUnread: (chat: LocalChat) => boolean,
  { survey, rules, listPlaces }: Context,
): AsyncGenerator<{ chat: LocalChat; early?: Answer }> {
  const unread = chats.filter((chat) => chat.sightings[0].inThread && isUnread(chat));
  if (unread.length < FEWEST_FOR_A_THREAD || availableParallelism() < 2) {
    return yield* chats.map((chat) => ({ chat }));
  }
  const { ReadingThread } = await import('./local-thread.js');
  const thread = new ReadingThread(survey.cursor.database, rules, survey.debug);
  const queue = unread.slice(FIRST_CHATS).reverse();
  const started = new Map<LocalChat, ReturnType<ReadingThread['request']>>();
  try {
    for (const chat of chats) {
      while (started.size < CHATS_AHEAD && queue.length > 0) {
        const next = queue.pop()!;
        started.set(next, thread.request(next.sightings[0].inThread!.request, listPlaces(next)));
      }
      const early = await started.get(chat)?.();
      started.delete(chat);
      if (early) chat.sightings[0].inThread!.note(early);
      yield { chat, early };
    }
  } finally {
    await thread.close();
  }
}
