import { join } from 'node:path';
import { Archive } from './archive.js';
import type { ChatFiles } from './archive-chat-files.js';
import { ArchiveFolder, REGISTRY } from './archive-folder.js';
import { Gate } from './archive-gate.js';
import type { ArchiveTransaction } from './archive-transaction.js';
import { readBranchState, updateBranchState } from './branch-state.js';
import { changeWhileLocked } from './change-archive.js';
import { mergeArrival, stageArrival, type Arrival } from './change-take-in.js';
import { findShared } from './change-withdraw.js';
import { isMarkedPrivate } from './chat-private.js';
import { Git } from './git.js';
import { hasCommits } from './git-history.js';
import { digest } from './hash.js';
import { Matcher } from './merge-match.js';
import { placeChat, type Holdings } from './merge-place.js';
import { PathMap } from './path-map.js';
import { formatRecord, type RegisteredChat, type Registry } from './registry.js';
import { settleLabels, uniteRegistries } from './registry-unite.js';
import { openArchive, type Session } from './session.js';
import { readBaseRegistry } from './sync-receive.js';
import { loadMemory, saveMemory } from './user-memory.js';

// An archive in the work tree, taken into the clone's copy: at the first sync, or as an old branch left it.

export interface WorkTreeNews {
  archive: Archive;
  /** Its registry, less the labels that must yield, and what to say of those. */
  labelled: { registry: Registry; notes: string[] };
  stamp: string;
  /** The chats that it has more of, or has labelled or forgotten. */
  chats: RegisteredChat[];
  forgotten: string[];
}

/** Whether the work tree's registry has had this text in the history of HEAD. */
function wasCommitted({ env, project }: Session, text: string): boolean {
  const git = new Git(env, project.root);
  const path = `:(literal)${join(project.workTreeDir, REGISTRY)}`;
  const search = ['log', '-1', '--format=%H', '--full-history', `-S${text}`, 'HEAD', '--', path];
  return hasCommits(git) && git.run(search) !== '';
}

/**
 * This machine's own forgets, on whichever branch. A published one is final, so one that someone has since taken
 * back is not among them, and its chat merely stays out.
 */
function listOwnForgets(session: Session, { registry }: Archive): string[] {
  const isTakenBack = (id: string): boolean =>
    !registry.isForgotten(id) &&
    wasCommitted(session, formatRecord({ kind: 'forgotten', id, rev: 1 }).replace(/ rev.*/, ''));
  return loadMemory(session.project).ownForgets.filter((id) => !isTakenBack(id));
}

/** Undefined if no such archive has changed since it was taken in, on this branch or by a forget on another. */
export function findWorkTreeNews(session: Session): WorkTreeNews | undefined {
  const { project } = session;
  if (project.workTreeDir === project.archiveDir) return undefined;
  const archive = new Archive(new ArchiveFolder(project.workTreeDir));
  const memory = loadMemory(project);
  const stamp = digest(
    archive.folder.stamp(REGISTRY),
    // A chat that was left out is news once its forget is taken back.
    archive.chats.map(({ id }) => (memory.forgotten.has(id) ? '' : archive.stampChat(id))),
  );
  const own = openArchive(session);
  const isTakenIn = own.exists && stamp === readBranchState(project.cloneDir).takenIn;
  if ((!archive.exists || isTakenIn) && memory.ownForgets.length === 0) return undefined;

  let base: Registry | undefined;
  const labelled = settleLabels(own.registry, archive.registry, (label) => {
    base ??= readBaseRegistry(session, new Git(session.env, project.root));
    // A first sync that could not push has left the work tree's earlier label in the copy.
    const isEarlier =
      base.get('label', label.id)?.rev !== label.rev &&
      archive.registry.get('label', label.id)!.rev > label.rev;
    return isEarlier || wasCommitted(session, formatRecord(label)) ? label : undefined;
  });
  const gate = new Gate(archive, memory, findShared(session, archive, ''));
  const forks = own.groupForks();
  const holdings: Holdings = {
    read: (id) => (own.has(id) && own.hasFiles(id) ? own.readChat(id) : undefined),
    listForks: (id) => forks.get(id) ?? [],
    isForgotten: (id) => own.registry.isForgotten(id),
  };
  const matcher = new Matcher(project.config.export.redact, new PathMap(project.scope.listPlaces()));

  const hasNews = ({ id }: RegisteredChat): boolean => {
    if (gate.judge(id) ?? own.registry.isForgotten(id)) return false;
    const isHeld = own.hasFiles(id);
    if (
      isHeld &&
      (labelled.registry.get('label', id)?.rev ?? 0) > (own.registry.get('label', id)?.rev ?? 0)
    ) {
      return true;
    }
    if (isHeld && digest(archive.readFiles(id)) === digest(own.readFiles(id))) return false;
    const chat = archive.readChat(id);
    if (isMarkedPrivate(chat)) memory.private.set(id, id);
    return !isHeld || placeChat(id, chat, holdings, matcher).isNews;
  };
  const chats = archive.chats.filter(hasNews);

  const forgotten = archive.registry
    .all('forgotten')
    .flatMap(({ id }) => (own.registry.isForgotten(id) ? [] : id));
  return { archive, labelled, stamp, chats: chats.filter(({ id }) => !gate.judge(id)), forgotten };
}

/** The caller must be the archive's only writer. */
export async function takeInWorkTree(
  session: Session,
  { archive, labelled, stamp, chats, forgotten }: WorkTreeNews,
): Promise<void> {
  const { cloneDir } = session.project;
  const ownForgets = listOwnForgets(session, archive);
  // So that their codes are never given again.
  for (const id of ownForgets) if (labelled.registry.get('chat', id)) labelled.registry.forget(id);
  for (const note of labelled.notes) session.out.note(note);
  if (chats.length + forgotten.length + ownForgets.length > 0) {
    const prepare = (transaction: ArchiveTransaction): Arrival => {
      const own = new Archive(transaction);
      const wanted = new Set(chats.map(({ id }) => id));
      for (const { id } of archive.chats) if (!wanted.has(id)) labelled.registry.remove(id);
      const { registry, notes } = uniteRegistries(own.registry, labelled.registry);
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
    await changeWhileLocked(session, { prepare }, (draft, arrival) => {
      mergeArrival(draft, arrival);
      for (const id of ownForgets) draft.registry.forget(id);
      for (const { id } of chats) draft.gate.survivors.add(id);
    });
  }
  const memory = loadMemory(session.project);
  memory.ownForgets = [];
  saveMemory(session.project, memory);
  updateBranchState(cloneDir!, { takenIn: stamp });
}
