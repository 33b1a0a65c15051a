import type { Archive } from './archive.js';
import { recallTurns, type Memory } from './clone-schema.js';
import { findChats, type LocalChat } from './cursor-chats.js';
import { Survey } from './cursor-survey.js';
import { ReadAhead } from './local-thread.js';
import { readVersion, type LocalVersion, type Shortcuts } from './local-version.js';
import type { Holdings } from './merge-place.js';
import { PathMap, type Places } from './path-map.js';
import type { RedactRules } from './redact.js';
import type { Session } from './session.js';
import { Cache } from './user-cache.js';

/** This project's chats in Cursor. */
export interface LocalChats {
  survey: Survey;
  chats: Map<string, LocalChat>;
  read: (chat: LocalChat, shortcuts?: Shortcuts) => LocalVersion;
  ahead: ReadAhead;
}

/** Opens Cursor's stores for the length of `work`. Chats that are `ours` belong here whatever their slug says. */
export async function withLocalChats<T>(
  session: Session,
  {
    ours,
    focus,
    readsAll = false,
    rules = session.project.config.export.redact,
    cache = Cache.load(session.project.exportCache, session.out.debug),
  }: { ours: string[]; focus?: string; readsAll?: boolean; rules?: RedactRules; cache?: Cache },
  work: (local: LocalChats) => Promise<T> | T,
): Promise<T> {
  const { cursor, scope } = session.project;
  const listPlaces = ({ sightings }: LocalChat): Places =>
    scope.listPlaces([...new Set(sightings.map(({ root }) => root))]);
  const read: LocalChats['read'] = (chat, shortcuts) =>
    readVersion(chat, rules, PathMap.for(listPlaces(chat)), shortcuts);
  const ahead = new ReadAhead(cursor.database, rules, listPlaces, session.out.debug);
  let survey: Survey | undefined;
  try {
    if (readsAll) ahead.expectAll();
    survey = new Survey(cursor, scope, cache, new Set(ours), session.out.debug);
    survey.focus = focus;
    return await work({ survey, chats: await findChats(survey), read, ahead });
  } finally {
    ahead.close();
    survey?.close();
  }
}

/** How this machine stands to the archive's chats. */
export function describeMachine(
  { registry }: Archive,
  { chats }: LocalChats,
  workstation: string,
  memory: Memory,
): NonNullable<Holdings['machine']> {
  const wroteLast = (id: string): boolean => registry.get('copy', id)?.writer === workstation;

  return {
    wroteLast,
    isInCursor: (id) => chats.has(id),
    recall(id) {
      const turns = recallTurns(memory, id);
      return (key) => turns.has(key);
    },
  };
}
