import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Archive, nameChat } from './archive.js';
import type { ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { ArchiveFolder, REGISTRY } from './archive-folder.js';
import { Gate, toHoldings, type SharedChats } from './archive-gate.js';
import { adoptPythonFiles } from './archive-upgrade.js';
import { CHAT_FILES } from './change-mend.js';
import { takeIn, type ArchivedVersion } from './change-merge.js';
import { findShared } from './change-withdraw.js';
import { isMarkedPrivate } from './chat-private.js';
import { attempt, CamError, type Problem } from './errors.js';
import { realPath } from './files.js';
import { Git } from './git.js';
import { hasCommits } from './git-history.js';
import { findTopLevel } from './git-repository.js';
import { digest } from './hash.js';
import { Matcher } from './merge-match.js';
import { placeChat } from './merge-place.js';
import { formatRecord, type RegisteredChat, type Registry } from './registry.js';
import { settleLabels, uniteRegistries } from './registry-unite.js';
import type { Session } from './session.js';
import { readBaseRegistry } from './sync-receive.js';

// An archive in the work tree, taken into the clone's copy: at the first sync, or as an old branch left it.

/** What it has that the clone's copy lacks. */
export interface WorkTreeNews {
  archive: Archive;
  /** Its registry, less the labels that must yield, and what to say of those. */
  labelled: { registry: Registry; notes: string[] };
  stamp: string;
  /** The chats that it has more of, or has labelled. */
  chats: RegisteredChat[];
  forgotten: string[];
  /** The chats that could not be read there. */
  problems: Problem[];
}

/** Whether the work tree's registry has had this text in the history of HEAD. */
function wasInRegistry({ env, project }: Session, text: string): boolean {
  const git = new Git(env, project.root);
  const path = `:(literal)${join(project.workTreeDir, REGISTRY)}`;
  const search = [
    'log',
    '-1',
    '--no-show-signature',
    '--no-textconv',
    '--format=%H',
    '--full-history',
    `-S${text}`,
    'HEAD',
    '--',
    path,
  ];
  return hasCommits(git) && git.run(search) !== '';
}

/**
 * This machine's own forgets, on whichever branch. A published one is final, so one that someone has since taken
 * back is not among them, and its chat merely stays out.
 */
function listOwnForgets(session: Session, { registry }: Archive): string[] {
  const isTakenBack = (id: string): boolean =>
    !registry.isForgotten(id) &&
    wasInRegistry(session, formatRecord({ kind: 'forgotten', id, rev: 1 }).replace(/ rev.*/, ''));
  return session.project.clone.record.ownForgets.filter((id) => !isTakenBack(id));
}

/** The names of the archive's files that differ from git's index. */
function listModified({ env }: Session, { folder, exists }: Archive): Set<string> {
  const isInGit = exists && findTopLevel(realPath(folder.dir));
  return new Set(isInGit ? new Git(env, folder.dir).list(['ls-files', '-zm', '--', 'raw', 'state']) : []);
}

/** A file that was emptied or cut short still parses, and would replace the whole chat once the old archive is removed. */
function refuseCutChat(archive: Archive, shared: SharedChats, modified: Set<string>, id: string): void {
  const [names, bytes] = [archive.fileNames(id), archive.measure(id)];
  // The manifest alone is not enough, since each export notes the sizes that it finds.
  const isIntact =
    bytes > 0 &&
    archive.manifest.get(id)?.bytes === bytes &&
    !modified.has(names.raw) &&
    !modified.has(names.state);
  if (isIntact) return;
  const [files, inGit] = [archive.readFiles(id), shared.read(id)];
  const cut = CHAT_FILES.find(
    (file) => inGit?.[file].startsWith(files[file]) && inGit[file].slice(files[file].length).trim(),
  );
  if (!cut && (files.raw + files.state).trim()) return;
  throw new CamError(
    'damaged',
    `${archive.folder.resolve(names[cut ?? 'raw'])} is empty or cut short, so it was not taken in.`,
    'Restore it from git, and sync again.',
  );
}

/** The work tree's label replaces the copy's only if it was given in the knowledge of that one. */
function settleWorkTreeLabels(
  session: Session,
  draft: Draft,
  { registry }: Archive,
): WorkTreeNews['labelled'] {
  let base: Registry | undefined;
  return settleLabels(draft.registry, registry, (label) => {
    base ??= readBaseRegistry(session, new Git(session.env, session.project.root));
    // A first sync that could not push has left the work tree's earlier label in the copy.
    const isUnpublished =
      !draft.shared.has(label.id) ||
      (base.get('label', label.id)?.rev !== label.rev &&
        draft.recordsOnDisk.some((own) => isDeepStrictEqual(own, label)));
    const isEarlier = isUnpublished && registry.get('label', label.id)!.rev > label.rev;
    return isEarlier || wasInRegistry(session, formatRecord(label)) ? label : undefined;
  });
}

/** Undefined if no such archive has changed since it was taken in, on this branch or by a forget on another. */
export function findWorkTreeNews(session: Session, draft: Draft): WorkTreeNews | undefined {
  const { project } = session;
  const { memory, record, rules, paths, workstation } = draft.settings;
  if (project.workTreeDir === project.archiveDir) return undefined;
  const problems: Problem[] = [];
  const archive = new Archive(new ArchiveFolder(project.workTreeDir));
  const shared = findShared(session, archive, workstation.id);
  const gate = new Gate(archive, memory, shared);
  // A chat that was left out is news once its mark or its forget is taken back.
  const stamp = digest(
    archive.folder.stamp(REGISTRY),
    archive.chats.map(({ id }) => (gate.judge(id) ? '' : archive.stampChat(id))),
  );
  const isTakenIn = draft.exists && stamp === record.takenIn;
  if ((!archive.exists || isTakenIn) && record.ownForgets.every((id) => draft.registry.isForgotten(id))) {
    return undefined;
  }

  const labelled = settleWorkTreeLabels(session, draft, archive);
  const [holdings, matcher] = [toHoldings(draft), new Matcher(rules, paths)];
  const modified = listModified(session, archive);
  const hasNews = ({ id }: RegisteredChat): boolean => {
    if (gate.judge(id) ?? draft.registry.isForgotten(id)) return false;
    const isHeld = draft.has(id) && draft.hasFiles(id);
    // A merge of the commit that removed the archive can leave a record without its files.
    if (isHeld && !archive.hasFiles(id)) return false;
    refuseCutChat(archive, shared, modified, id);
    if (
      isHeld &&
      (labelled.registry.get('label', id)?.rev ?? 0) > (draft.registry.get('label', id)?.rev ?? 0)
    ) {
      return true;
    }
    if (isHeld && isDeepStrictEqual(archive.readFiles(id), draft.readFiles(id))) return false;
    const chat = archive.readChat(id);
    if (isMarkedPrivate(chat)) memory.private.set(id, id);
    return !isHeld || placeChat(id, draft.applyGaps(id, chat), holdings, matcher).isNews;
  };
  // Twice, since reading one chat can show another to be private.
  const chats = archive.chats
    .filter((chat) => attempt(nameChat(chat), problems, () => hasNews(chat)))
    .filter(({ id }) => !gate.judge(id));
  const forgotten = archive.registry
    .all('forgotten')
    .flatMap(({ id }) => (draft.registry.isForgotten(id) ? [] : id));
  return { archive, labelled, stamp, chats, forgotten, problems };
}

export function takeInWorkTree(
  session: Session,
  draft: Draft,
  { archive, labelled, chats, forgotten }: WorkTreeNews,
): void {
  const ownForgets = listOwnForgets(session, archive);
  draft.notes.push(...labelled.notes);
  if (chats.length + forgotten.length + ownForgets.length === 0) return;
  // So that their codes are never given again.
  for (const id of ownForgets) {
    if (labelled.registry.get('chat', id)) labelled.registry.forget(id, draft.settings.workstation.id);
  }
  const wanted = new Set(chats.map(({ id }) => id));
  for (const { id } of archive.chats) if (!wanted.has(id)) labelled.registry.remove(id);
  const { registry, notes } = uniteRegistries(draft.registry, labelled.registry);
  draft.notes.push(...notes);
  for (const id of ownForgets) registry.forget(id, draft.settings.workstation.id);

  const ids = [...wanted].filter((id) => !registry.isForgotten(id));
  const isHeld = new Set(ids.filter((id) => draft.has(id) && draft.hasFiles(id)));
  const readVersion = (from: Archive, id: string): ArchivedVersion => ({
    files: from.readFiles(id),
    writer: from.registry.get('copy', id)?.writer,
  });
  function* readNew(): Iterable<[string, ChatFiles]> {
    for (const id of ids) if (!isHeld.has(id)) yield [id, archive.readFiles(id)];
  }
  // The gate has let these through where they come from.
  for (const id of ids) draft.gate.survivors.add(id);
  const merged = new Map([...isHeld].map((id) => [id, [readVersion(draft, id), readVersion(archive, id)]]));
  takeIn(draft, { registry, taken: readNew(), merged });
  adoptPythonFiles(draft);
}
