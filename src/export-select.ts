import type { Draft } from './archive-draft.js';
import type { LocalChat } from './cursor-chats.js';
import { listAncestry } from './export-screen.js';
import { chooseIndex } from './registry-codes.js';
import { findChat, selectChats, type Selection } from './registry-select.js';

/** The chats of Cursor's that an export should look at, each before its subagents and forks. */
export function selectLocalChats(
  draft: Draft,
  chats: Map<string, LocalChat>,
  selection: Selection,
): { chats: LocalChat[]; named: string[] } {
  const { registry, settings } = draft;
  // A chat with no code yet fits a mask that takes in any code that it could get, such as `w1-*`.
  const automaticCode = selection.mask ? `w${chooseIndex(registry, settings.workstation)}-999999999` : '';
  const unarchived = [...chats.values()]
    .filter(({ id }) => !registry.get('chat', id))
    .map(({ id, parent }) => ({ id, parent, code: '', automaticCode, forkOf: undefined }));
  // A forget can be taken back by the chat's whole id, even if neither Cursor nor this archive has the chat.
  const remembered = (selection.context ?? [])
    .filter((id) => settings.memory.forgotten.has(id))
    .map((id) => ({ id, code: '', automaticCode: '', forkOf: undefined }));
  const candidates = [...draft.chats, ...unarchived, ...remembered];
  const ids = new Set(selectChats(candidates, selection).flatMap(({ id, forkOf }) => [id, forkOf]));
  const selected = [...chats.values()]
    .filter(({ id }) => ids.has(id))
    .map((chat) => ({ chat, depth: listAncestry(draft, chats, chat.id).length }))
    .sort((a, b) => a.depth - b.depth)
    .map(({ chat }) => chat);
  return { chats: selected, named: (selection.context ?? []).map((name) => findChat(candidates, name).id) };
}

/** The ids of a subagent's parent, of that one's parent, and so on. */
export function listParents(chats: Map<string, LocalChat>, chat: LocalChat): string[] {
  const parents: string[] = [];
  for (let id = chat.parent; id && !parents.includes(id); id = chats.get(id)?.parent) parents.push(id);
  return parents;
}
