import type { Chat, Event } from './chat.js';
import { findPrompt, joinEvents, listEvents, listTexts, mainEntries } from './chat-events.js';
import { digest } from './hash.js';
import { squeeze } from './text.js';

// Whether an imported chat has been continued here, which makes it this machine's to export.

/** A hash of how a chat ends, and one of how its transcript alone does, which is all that a plain import gives. */
function hashEnds({ turns }: Chat): [whole: string, transcript: string] {
  const last = turns.at(-1) ?? { rows: [], lines: [], unsaved: [] };
  const prompt = squeeze(findPrompt(mainEntries(last)[0]?.events ?? [])?.text ?? '');
  // An edit may send the same prompt again, and then only the reply differs.
  const hash = (events: Event[]): string =>
    digest(turns.length, prompt, listTexts(events, 'assistant').at(-1)?.split('\n', 1)[0]).slice(0, 12);
  return [hash(listEvents({ turns: [last] })), hash(joinEvents(last.lines))];
}

/** What an import remembers of a chat, for `isUnchangedSinceImport`. */
export function markEnd(chat: Chat): string {
  return hashEnds(chat).join(' ');
}

/** False once a turn is added or the last one is edited, in whichever store. */
export function isUnchangedSinceImport(chat: Chat, mark: string): boolean {
  return mark.includes(hashEnds(chat)[0]);
}
