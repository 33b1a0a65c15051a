import { isDeepStrictEqual } from 'node:util';
import type { Archive } from './archive.js';
import type { Chat, Entry } from './chat.js';
import { findPrompt } from './chat-events.js';
import { isMarkedPrivate } from './chat-private.js';
import { readGapKey } from './chat-withheld.js';
import { recallTurns, type Memory } from './clone-schema.js';
import { findChats, type LocalChat, type Settled } from './cursor-chats.js';
import { parseChat } from './cursor-parse.js';
import type { Start, StoredChat } from './cursor-row.js';
import { Survey } from './cursor-survey.js';
import { toTranscript } from './cursor-transcript.js';
import { joinWokenSubagent, type Transcript } from './cursor-transcript-files.js';
import { ReadAhead, type ThreadAnswer } from './local-thread.js';
import { compareChats } from './merge-chats.js';
import { Matcher } from './merge-match.js';
import { GAP_KEY, type Holdings } from './merge-place.js';
import { PathMap, type Places } from './path-map.js';
import type { RedactRules } from './redact.js';
import { redactChat, type Secrets } from './redact-chat.js';
import type { Session } from './session.js';
import { Cache } from './user-cache.js';

/** This project's chats in Cursor. */
export interface LocalChats {
  survey: Survey;
  chats: Map<string, LocalChat>;
  read: (chat: LocalChat, shortcuts?: Shortcuts) => LocalVersion & { isMarked: boolean; withoutGaps: Chat };
  ahead: ReadAhead;
}

/** Opens Cursor's stores for the length of `work`. Chats that are `ours` belong here whatever their slug says. */
export async function withLocalChats<T>(
  session: Session,
  {
    ours,
    archive,
    focus,
    readsAll = false,
    rules = session.project.config.export.redact,
    cache = Cache.load(session.project.exportCache, session.out.debug),
  }: {
    ours: string[];
    archive?: Archive;
    focus?: string;
    readsAll?: boolean;
    rules?: RedactRules;
    cache?: Cache;
  },
  work: (local: LocalChats) => Promise<T> | T,
): Promise<T> {
  const { cursor, scope } = session.project;
  const listPlaces = ({ sightings }: LocalChat): Places =>
    scope.listPlaces([...new Set(sightings.map(({ root }) => root))]);
  const read: LocalChats['read'] = (chat, shortcuts) => {
    const version = readVersion(chat, rules, PathMap.for(listPlaces(chat)), shortcuts);
    return {
      ...version,
      chat: archive?.applyGaps(chat.id, version.chat) ?? version.chat,
      withoutGaps: version.chat,
      isMarked: isMarkedPrivate(version.chat),
    };
  };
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
      return (key) => key === GAP_KEY || turns.has(key);
    },
  };
}

/** Cursor's version of a chat, in the form that it would have in the archive. */
export interface LocalVersion {
  chat: Chat;
  secrets: Secrets;
  matcher: Matcher;
  /** The lines that were read of the transcript, as Cursor has them and redacted. They answer to each other. */
  transcript: { original: string[]; redacted: string[] };
  /** Where the transcript is one file. `skipped` counts the messages before those lines. */
  file?: { skipped: number; describeStart: NonNullable<Transcript['describeStart']> };
  /** False if Cursor keeps the chat in a form that a sidebar import cannot add to. */
  isExtensible: boolean;
  start?: Start;
}

/** What spares a read some of its work. */
export interface Shortcuts {
  known?: Settled & { archived: Chat };
  /** The first sighting, as another thread has read it. */
  early?: ThreadAnswer;
}

const FEWEST_SETTLED_LINES = 200;

const listLines = ({ turns }: Pick<Chat, 'turns'>): Entry[] => turns.flatMap(({ lines }) => lines);

/** The lines before the last prompt of the user's, which is read the same way whatever came before it. */
function findSettledLines({
  chat: { turns },
  transcript: { original, redacted },
  file,
}: LocalVersion): Settled['lines'] {
  const last = turns.findLastIndex(({ lines }) => {
    const prompt = findPrompt(lines[0]?.events ?? []);
    return prompt && !prompt.byCursor && !prompt.attachments;
  });
  const before = listLines({ turns: turns.slice(0, Math.max(0, last)) });
  if (!file || before.length < FEWEST_SETTLED_LINES) return undefined;
  const rest = toTranscript(listLines({ turns: turns.slice(last) }));
  const length = original.length - rest.length;
  // Lines that were dropped would put the count out.
  const isWhole =
    toTranscript(before.slice(file.skipped)).length === length &&
    isDeepStrictEqual(redacted.slice(length), rest);
  return isWhole ? { count: before.length, ...file.describeStart(length) } : undefined;
}

/** What a later read may take from `archived`, which has just taken this version in. */
export function findSettled(version: LocalVersion, archived: Chat): Settled | undefined {
  const { chat, start: rows } = version;
  // The archive no longer has the rows and lines that a gap stands for.
  if (archived.turns.some(readGapKey)) return undefined;
  const lines = findSettledLines(version);
  if (!lines) return rows && { rows };
  const held = listLines(archived);
  const isHeld = (line: Entry, index: number): boolean =>
    (line.source === held[index]?.source || String(held[index]?.source).includes('[withheld:')) &&
    line.padding?.after === held[index]?.padding?.after;
  return listLines(chat).slice(0, lines.count).every(isHeld) ? { rows, lines } : rows && { rows };
}

/** Each file is a version of the whole transcript, but a woken subagent's two are one. */
function listTranscriptVersions(files: { lines: string[]; isSubagents: boolean }[]): string[][] {
  const [own, later] = [true, false].map((wanted) => files.find(({ isSubagents }) => isSubagents === wanted));
  const joined = own && later && joinWokenSubagent(own.lines, later.lines);
  const others = joined ? files.filter((file) => file !== own && file !== later) : files;
  return [...(joined ? [joined] : []), ...others.map(({ lines }) => lines)];
}

export function readVersion(
  local: LocalChat,
  rules: RedactRules,
  paths: PathMap,
  { known, early }: Shortcuts = {},
): LocalVersion {
  const matcher = new Matcher(rules, paths);
  const files: (Transcript & { isSubagents: boolean })[] = [];
  const hasOneFile = local.sightings.filter(({ store }) => store === 'transcript').length === 1;
  let stored: StoredChat | undefined;
  for (const sighting of local.sightings) {
    const found =
      (sighting === local.sightings[0] && early) || sighting.read(hasOneFile ? known : { rows: known?.rows });
    if ('transcript' in found) {
      files.push({ ...found.transcript, isSubagents: sighting.parent !== undefined });
    } else if (found.stored.rows.length > 0) stored ??= found.stored;
  }
  const [original = [], ...older] = listTranscriptVersions(files);
  const { skipped = [], start } = { ...stored };
  const { turns = [] } = { ...known?.archived };
  const rows = turns.flatMap((turn) => turn.rows).slice(0, skipped.length);
  if (skipped.some((id, index) => rows[index]?.id !== id)) return readVersion(local, rules, paths);
  const { skipsStart, describeStart } = { ...(hasOneFile ? files[0] : undefined) };
  const count = skipsStart ? known!.lines!.count : 0;

  const unredacted = { transcript: original, stored: stored && { ...stored, skipped: undefined } };
  // With no rows in the database, they may be another store's.
  const areRowsClear = stored === early?.stored && early?.areRowsClear;
  const clearTexts = areRowsClear ? new Set(stored!.rows.map(({ record }) => record.text)) : undefined;
  const { sources, secrets } = redactChat(unredacted, rules, paths, clearTexts);
  // Cursor leaves a chat's older file behind when it changes layout, and that may hold earlier turns.
  const chat = older.reduce(
    (newer, transcript) =>
      compareChats(parseChat(redactChat({ transcript }, rules, paths).sources), newer, matcher).merge(),
    parseChat(sources, { rows, lines: listLines({ turns }).slice(0, count) }),
  );
  const isExtensible = !stored || stored.isListed === true;
  return {
    chat,
    secrets,
    matcher,
    transcript: { original, redacted: sources.transcript },
    file: describeStart && { skipped: count, describeStart },
    isExtensible,
    start,
  };
}
