import { Archive } from './archive.js';
import type { ChatFiles } from './archive-chat-files.js';
import { ArchiveFolder } from './archive-folder.js';
import { toHoldings } from './archive-holdings.js';
import { REGISTRY } from './archive-layout.js';
import type { ArchiveTransaction } from './archive-transaction.js';
import { readBranchState, updateBranchState } from './branch-state.js';
import { changeWhileLocked } from './change-archive.js';
import { mergeArrival, stageArrival, type Arrival } from './change-take-in.js';
import { isMarkedPrivate } from './chat-private.js';
import { digest } from './hash.js';
import { Matcher } from './merge-match.js';
import { placeChat } from './merge-place.js';
import { PathMap } from './path-map.js';
import type { RegisteredChat } from './registry-chats.js';
import { uniteRegistries } from './registry-unite.js';
import { openArchive, type Session } from './session.js';
import { loadMemory } from './user-memory.js';

// An archive in the work tree, taken into the clone's copy: at the first sync, or as an old branch left it.

export interface WorkTreeNews {
  archive: Archive;
  stamp: string;
  /** The chats that it has more of, or has labelled or forgotten. */
  chats: RegisteredChat[];
  forgotten: string[];
}

/** Undefined if there is no such archive, or if it has not changed since it was taken in. */
export function findWorkTreeNews(session: Session): WorkTreeNews | undefined {
  const { project } = session;
  if (project.workTreeDir === project.archiveDir) return undefined;
  const archive = new Archive(new ArchiveFolder(project.workTreeDir));
  const memory = loadMemory(project.memoryDir);
  const stamp = digest(
    archive.folder.stamp(REGISTRY),
    // A chat that was left out is news once its forget is taken back.
    archive.chats.map(({ id }) => (memory.forgotten.has(id) ? '' : archive.stampChat(id))),
  );
  const own = openArchive(session);
  if (!archive.exists || (own.exists && stamp === readBranchState(project.cloneDir).takenIn)) {
    return undefined;
  }

  const holdings = toHoldings(own);
  const matcher = new Matcher(project.config.export.redact, new PathMap(project.scope.listPlaces()));
  const keptOut = new Set([...memory.private.keys(), ...memory.forgotten.keys()]);
  const hasNews = ({ id }: RegisteredChat): boolean => {
    if (keptOut.has(id) || own.registry.isForgotten(id)) return false;
    const isHeld = own.hasFiles(id);
    if (isHeld && (archive.registry.get('label', id)?.rev ?? 0) > (own.registry.get('label', id)?.rev ?? 0)) {
      return true;
    }
    if (isHeld && digest(archive.readFiles(id)) === digest(own.readFiles(id))) return false;
    const chat = archive.readChat(id);
    if (isMarkedPrivate(chat)) keptOut.add(id);
    return !keptOut.has(id) && (!isHeld || placeChat(id, chat, holdings, matcher).isNews);
  };
  const chats = archive.chats.filter(hasNews);
  // A subagent stays out with its parent. A fork does so with a private chat, but outlives a forgotten one.
  for (let size = 0; size < keptOut.size;) {
    size = keptOut.size;
    for (const { id, parent = '', forkOf = '' } of archive.chats) {
      if (keptOut.has(parent) || (keptOut.has(forkOf) && !memory.forgotten.has(forkOf))) keptOut.add(id);
    }
  }
  const forgotten = archive.registry
    .all('forgotten')
    .flatMap(({ id }) => (own.registry.isForgotten(id) ? [] : id));
  return { archive, stamp, chats: chats.filter(({ id }) => !keptOut.has(id)), forgotten };
}

/** The caller must be the archive's only writer. */
export async function takeInWorkTree(
  session: Session,
  { archive, stamp, chats, forgotten }: WorkTreeNews,
): Promise<void> {
  if (chats.length + forgotten.length > 0) {
    const prepare = (transaction: ArchiveTransaction): Arrival => {
      const own = new Archive(transaction);
      const wanted = new Set(chats.map(({ id }) => id));
      for (const { id } of archive.chats) if (!wanted.has(id)) archive.registry.remove(id);
      const { registry, notes } = uniteRegistries(own.registry, archive.registry);
      for (const note of notes) session.out.note(note);
      const ids = [...wanted].filter((id) => !registry.isForgotten(id));
      const readVersion = (from: Archive, id: string) => ({
        files: from.readFiles(id),
        writer: from.registry.get('copy', id)?.writer,
      });
      const arrival = {
        registry,
        merged: new Map(
          ids
            .filter((id) => own.hasFiles(id))
            .map((id) => [id, [readVersion(own, id), readVersion(archive, id)]]),
        ),
        taken: (function* (): Iterable<[string, ChatFiles]> {
          for (const id of ids) if (!own.hasFiles(id)) yield [id, archive.readFiles(id)];
        })(),
      };
      stageArrival(transaction, own, arrival);
      return arrival;
    };
    await changeWhileLocked(session, { prepare }, mergeArrival);
  }
  updateBranchState(session.project.cloneDir!, { takenIn: stamp });
}
