import { nameChat, type Archive } from './archive.js';
import { listRecordedWork, type RecordedWork } from './blame-deeds.js';
import { Ledger } from './blame-ledger.js';
import { attempt } from './errors.js';
import type { RegisteredChat } from './registry-chats.js';
import type { Session } from './session.js';
import { Cache } from './user-cache.js';
import { locateTextCache } from './user-text-caches.js';

/** Only chats that have changed are read. A chat that cannot be read goes to the archive's `problems`. */
export function loadLedger({ project, out }: Session, archive: Archive): Ledger {
  const cache = Cache.load(locateTextCache(project.cacheFile, 'deeds'), out.debug);
  const chats = archive.chats.flatMap((chat): [RegisteredChat, RecordedWork][] => {
    const read = (): RecordedWork =>
      cache.memo(chat.id, archive.stampChat(chat.id), () => listRecordedWork(archive.readChat(chat.id)));
    const deeds = attempt(nameChat(chat), archive.problems, read);
    return deeds ? [[chat, deeds]] : [];
  });
  cache.keepOnly(new Set(chats.map(([{ id }]) => id)));
  cache.save();
  return new Ledger(chats);
}
