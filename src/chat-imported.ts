import type { Chat, Event } from './chat.js';
import { findPrompt, joinEvents, listEvents, listTexts, mainEntries } from './chat-events.js';
import { digest } from './hash.js';
import { squeeze } from './text.js';

// Whether an imported chat has been continued here, which makes it this machine's to export.

/** A mark for how a chat ends, and one for how its transcript alone does, which is all that a plain import gives. */
export function markEnd({ turns }: Chat): string {
  const last = turns.at(-1) ?? { rows: [], lines: [], unsaved: [] };
  const prompt = squeeze(findPrompt(mainEntries(last)[0]?.events ?? [])?.text ?? '');
  // An edit may send the same prompt again, and then only the reply tells.
  const mark = (events: Event[]): string =>
    digest(turns.length, prompt, listTexts(events, 'assistant').at(-1)?.split('\n', 1)[0]).slice(0, 12);
  return `${mark(listEvents({ turns: [last] }))} ${mark(joinEvents(last.lines))}`;
}

/** False once a turn is added or the last one is edited, in whichever store. */
export function isUnchangedSinceImport(chat: Chat, marks: string): boolean {
  return marks.includes(markEnd(chat).split(' ')[0]!);
}
