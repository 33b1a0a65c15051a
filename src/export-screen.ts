import type { Draft } from './archive-draft.js';
import type { Chat } from './chat.js';
import { findPrompt, mainEntries } from './chat-events.js';
import type { LocalChat } from './cursor-chats.js';
import { listParents } from './export-select.js';
import { digest } from './hash.js';
import type { Registry } from './registry.js';
import { chooseIndex } from './registry-codes.js';
import { squeeze } from './text.js';
import type { Memory } from './user-memory.js';

// What this machine remembers of a chat that the checked-out archive may not: it is private, or someone else's.

/** A private chat's subagents and forks are private too. */
export function isPrivate(
  { registry, settings }: Draft,
  chats: Map<string, LocalChat>,
  chat: LocalChat,
): boolean {
  const { memory } = settings;
  return [chat.id, ...listParents(chats, chat)]
    .flatMap((id) => [id, registry.get('chat', id)?.fork_of ?? memory.imported.get(id)?.forkOf])
    .some((id) => id !== undefined && memory.private.has(id));
}

/** Changes when a turn is added or the last one is edited, in whichever store. */
export function markEnd({ turns }: Chat): string {
  const last = turns.at(-1);
  return digest(
    turns.length,
    squeeze((last && findPrompt(mainEntries(last)[0]?.events ?? [])?.text) ?? ''),
  ).slice(0, 12);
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
