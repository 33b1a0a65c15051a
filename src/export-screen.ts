import type { Draft } from './archive-draft.js';
import type { Chat, Event } from './chat.js';
import { findPrompt, joinEvents, listEvents, listTexts, mainEntries } from './chat-events.js';
import { isPrivateTitle } from './chat-private.js';
import type { LocalChat } from './cursor-chats.js';
import { CamError } from './errors.js';
import { digest } from './hash.js';
import type { Registry } from './registry.js';
import { chooseIndex } from './registry-codes.js';
import { squeeze } from './text.js';
import type { Memory } from './user-memory.js';

// What this machine remembers of a chat that the checked-out archive may not: it is private, or someone else's.

/** The chats whose privacy this one inherits: its parent, the chat that it is a fork of, and theirs. */
export function listAncestry(
  { registry, settings }: Draft,
  chats: Map<string, LocalChat>,
  id: string,
): string[] {
  const found = new Set([id]);
  for (const one of found) {
    const record = registry.get('chat', one);
    const forkOf = record?.fork_of ?? settings.memory.imported.get(one)?.forkOf;
    for (const above of [chats.get(one)?.parent, record?.parent, forkOf]) if (above) found.add(above);
  }
  return [...found].slice(1);
}

/** A chat that cannot be read never shows its mark, but its subagents must stay out all the same. */
export function screenTitles({ settings }: Draft, chats: Map<string, LocalChat>): void {
  for (const { id, sightings } of chats.values()) {
    if (sightings.some(({ title }) => isPrivateTitle(title))) settings.memory.private.set(id, id);
  }
}

/** The chat whose `#private` covers this one, if there is one. */
export function findPrivateMark(draft: Draft, chats: Map<string, LocalChat>, id: string): string | undefined {
  const marks = draft.settings.memory.private;
  if (marks.size === 0) return undefined;
  return [id, ...listAncestry(draft, chats, id)].map((one) => marks.get(one)).find(Boolean);
}

/** A chat that could not be read may have `#private` in a prompt, so its new subagents and forks wait for it. */
export function refuseIfUnscreened(
  draft: Draft,
  chats: Map<string, LocalChat>,
  { id }: LocalChat,
  unreadable: Set<string>,
): void {
  const above = listAncestry(draft, chats, id).find((one) => unreadable.has(one));
  if (!above || draft.registry.get('chat', id) || findPrivateMark(draft, chats, id)) return;
  throw new CamError('unreadable', `It comes from ${above}, which could not be read and may be private.`);
}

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

/** Files an imported chat under the workstation and, if that is free, the code that it came with. */
export function fileAsImported(
  registry: Registry,
  id: string,
  origin: NonNullable<ReturnType<Memory['imported']['get']>>,
): void {
  const { workstation, code, forkOf } = origin;
  if (!registry.get('workstation', workstation.id)) {
    registry.set('workstation', workstation.id, {
      ...workstation,
      index: chooseIndex(registry, workstation),
    });
  }
  const isFree = ![...registry.all('chat'), ...registry.all('forgotten')].some(
    (other) => other.code === code,
  );
  const fits = code.startsWith(`w${chooseIndex(registry, workstation)}-`);
  registry.updateChat(id, {
    workstation: workstation.id,
    code: isFree && fits ? code : undefined,
    fork_of: forkOf,
  });
}
