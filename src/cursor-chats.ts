import { isSafeId, type Store } from './chat.js';
import type { DatabaseRequest, DatabaseSnapshot } from './cursor-db-chat.js';
import type { Start, StoredChat } from './cursor-row.js';
import { findCliChats } from './cursor-store-cli.js';
import { findDatabaseChats } from './cursor-store-database.js';
import { findSdkChats } from './cursor-store-sdk.js';
import { findTranscripts } from './cursor-store-transcripts.js';
import type { Survey } from './cursor-survey.js';
import type { Transcript } from './cursor-transcript-files.js';
import { statFile } from './files.js';
import { compareText } from './text.js';

/** How a long chat starts in each store. Once the archive has that, it need not be read or redacted again. */
export interface Settled {
  rows?: Start;
  /** `count` is that of its messages. */
  lines?: Start & { count: number };
}

/** One place where Cursor keeps a chat. */
export interface Sighting {
  id: string;
  parent?: string;
  /** From a list of chats, so it is known even where the chat cannot be read. */
  title?: string;
  /** When it began, if its store says. */
  created?: number;
  /** The project's folder, as the chat spells it. */
  root: string;
  store: Store;
  /** As the user is told. The archive never holds this. */
  address: string;
  file: string;
  /** Changes whenever the chat may have. */
  fingerprint(): unknown;
  /** The ids of its prompts, where the store gives ids. A duplicate of a chat has the same. */
  listPromptIds?(): string[];
  /** While the chat still has that start, a store may skip it. */
  read(known?: Settled): { stored: StoredChat } | { transcript: Transcript };
  /** If another thread can read it: what to ask for, and where to tell what it saw. */
  inThread?: { request: DatabaseRequest; note(seen: DatabaseSnapshot): void };
}

/** Finds this project's chats in one store. The survey has what the stores before it learned. */
export type FindChats = (survey: Survey) => Promise<Sighting[]> | Sighting[];

/** The one that knows most about a chat comes first. */
const STORES: FindChats[] = [findDatabaseChats, findCliChats, findSdkChats, findTranscripts];

/** One chat of this project, with every place where Cursor keeps it. */
export interface LocalChat {
  id: string;
  parent?: string;
  sightings: [Sighting, ...Sighting[]];
}

/** A former folder gives only the chats that began before CAM noticed the move, and their subagents. */
function isAfterDeparture(
  { scope, ours }: Survey,
  { id, parent = '', root, created, file }: Sighting,
): boolean {
  const departure = scope.findDeparture(root);
  if (departure === undefined || ours.has(id) || ours.has(parent)) return false;
  const { birthtimeMs = 0, mtimeMs = 0 } = { ...statFile(file) };
  return (created ?? Math.min(birthtimeMs || Infinity, mtimeMs)) > departure;
}

/** This project's chats in all of Cursor's stores, in order of id. */
export async function findChats(survey: Survey): Promise<Map<string, LocalChat>> {
  const chats = new Map<string, LocalChat>();
  for (const find of STORES) {
    for (const sighting of await find(survey)) {
      const { id, parent } = sighting;
      if (isAfterDeparture(survey, sighting)) {
        survey.debug(`Left out ${id}: it began in ${sighting.root} after the project had moved`);
        survey.foreign.add(id);
        continue;
      }
      survey.debug(`Found ${id} in ${sighting.address}`);
      survey.ours.add(id);
      if (chats.has(id)) chats.get(id)!.sightings.push(sighting);
      else chats.set(id, { id, sightings: [sighting] });
      if (parent && parent !== id && isSafeId(parent)) chats.get(id)!.parent ??= parent;
    }
  }
  return new Map([...chats].sort(([a], [b]) => compareText(a, b)));
}
