import type { Chat } from './chat.js';
import { listEvents, listTexts } from './chat-events.js';
import type { LocalChat } from './cursor-chats.js';
import { CamError } from './errors.js';
import { stampFile } from './files.js';
import { digest } from './hash.js';
import { inspectCliStore, isStoreOpen } from './restore-cli-store.js';
import type { OpenDatabase } from './sqlite-reader.js';

// Whether a chat gets a store from which the command-line agent can resume it.

/** Why a chat gets no store. */
export type CliObstacle = 'own-turns' | 'in-editor' | 'elsewhere' | 'unexported' | 'diverged' | 'no-text';

export interface CliStep {
  /** `current` is a store that an earlier import wrote from the same chat. */
  outcome: 'written' | 'current' | CliObstacle;
  path: string;
  /** The store's, before it was read. */
  stamp: string;
  /** A fingerprint of the archived chat. */
  version: string;
}

export function storeIsOpen(path: string): CamError {
  return new CamError(
    'busy',
    `The agent has ${path} open, or did not close it, so it was left as it is.`,
    'Quit the agent and run the import again.',
  );
}

/** `inTheWay` is given if Cursor's version of the chat must be dealt with first. */
export function planCliStore(
  open: OpenDatabase,
  path: string,
  archived: Chat,
  found: LocalChat | undefined,
  inTheWay: CliObstacle | undefined,
): CliStep {
  const events = listEvents(archived);
  const [stamp, version] = [stampFile(path), digest(events)];
  const decide = (): CliStep['outcome'] => {
    const held = inspectCliStore(open, path);
    if (held.hasOwnTurns) return 'own-turns';
    // An export reads one store of a chat, so turns in a second one would never reach the archive.
    const other = found?.sightings.find(({ store, file }) => store !== 'transcript' && file !== path);
    if (other) return other.store === 'database' ? 'in-editor' : 'elsewhere';
    if (held.version === version) return 'current';
    if (inTheWay) return inTheWay;
    const texts = [...listTexts(events, 'user'), ...listTexts(events, 'assistant')];
    if (!texts.some((text) => text.trim())) return 'no-text';
    if (isStoreOpen(path)) throw storeIsOpen(path);
    return 'written';
  };
  return { outcome: decide(), path, stamp, version };
}
