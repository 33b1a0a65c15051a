import { join } from 'node:path';
import type { ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { MANIFEST, REGISTRY, type ArchiveFolder } from './archive-folder.js';
import { parseRegistry } from './archive-registry.js';
import type { ArchiveTransaction } from './archive-transaction.js';
import { hashBlob, hashFiles, readBase } from './branch-state.js';
import { mergeVersions } from './change-merge.js';
import { attempt, type Problem } from './errors.js';
import { readBytes, writeAtomic } from './files.js';
import { Git } from './git.js';
import { LIMITS } from './limits.js';
import type { Project } from './project.js';
import type { Session } from './session.js';

// Damage stays in its clone: a file of the clone's copy counts only if the branch has it or a transaction wrote it.

/** A second copy of the registry, since labels and forgets that are not yet published are nowhere else. */
const SPARE_REGISTRY = '.registry-spare';
const ABSENT = '-';
const FILES = ['raw', 'state'] as const;

const shorten = (blob: string | undefined): string => blob?.slice(0, 12) ?? ABSENT;

/** A folder outside the project is the user's, and may change by a pull of its own. */
export function isOwnCopy({ home, archiveDir, workTreeDir }: Project): boolean {
  return home === 'branch' && archiveDir !== workTreeDir;
}

/** Those of the files that are not as CAM wrote them or, if it never did, as the branch has them. */
function findStrange(project: Project, folder: ArchiveFolder, names: string[]): Set<string> {
  const { tip, blobs: published = {} } = { ...readBase(project) };
  const { written = {} } = project.clone.record;
  const own = hashFiles(
    project,
    folder,
    names.filter((name) => written[name]),
  );
  const asInGit = hashFiles(
    project,
    folder,
    names.filter((name) => !written[name]),
    tip,
  );
  const isSound = (name: string): boolean =>
    written[name]?.split(' ').includes(shorten(own[name])) ?? asInGit[name] === published[name];
  return new Set(names.filter((name) => !isSound(name)));
}

/** Whether the last version that CAM wrote of a file may be missing from the branch. */
function isUnpublished(project: Project, name: string, published: string): boolean {
  const last = project.clone.record.written?.[name]?.split(' ').at(-1);
  return last !== ABSENT && last !== shorten(hashBlob(Buffer.from(published)));
}

/** Undoes an editor's blank lines, line endings or byte order mark. True if that gives the very file that CAM wrote. */
function restoreLayout(project: Project, transaction: ArchiveTransaction, name: string): boolean {
  const hashes = project.clone.record.written?.[name]?.split(' ');
  const text = attempt(name, [], () => transaction.read(name));
  if (!hashes || text === undefined) return false;
  const bare = text.replace(/^\uFEFF/, '');
  const lines = bare.split(/\r*\n/).filter((line) => line.trim());
  // Cursor's transcripts have either line ending, and may lack the last.
  const original = ['\n', '\r\n']
    .flatMap((end) => [lines.join(end), bare.trimEnd()].flatMap((body) => [body + end, body]))
    .find((one) => hashes.includes(shorten(hashBlob(Buffer.from(one)))));
  if (original !== undefined) transaction.put(name, original);
  return original !== undefined;
}

/** Keeps damaged files where their owner can look at them, until the next forget. Gives the words that say where. */
function setAside({ cacheDir }: Project, transaction: ArchiveTransaction, names: string[]): string {
  const kept = names.flatMap((name) => {
    const path = join(cacheDir, 'damaged', name);
    const bytes = transaction.stat(name) && readBytes(transaction.locate(name));
    if (bytes?.length && transaction.isReal) writeAtomic(path, bytes, 'private');
    transaction.remove(name);
    return bytes?.length ? path : [];
  });
  return kept.length > 0 ? ` The damaged text is kept in ${kept.join(' and ')}.` : '';
}

/** Undefined where git has pruned them, or a partial clone lacks them. The next sync then brings them. */
function readPublished<T>(read: () => T): T | undefined {
  return attempt('', [], read);
}

/** A conflict is left for `cam resolve`, and a newer format for a newer CAM. */
function isDamagedRegistry(text: string): boolean {
  const problems: Problem[] = [];
  attempt(REGISTRY, problems, () => parseRegistry(text, REGISTRY));
  return problems[0]?.kind === 'damaged';
}

/** Comes before the archive is read. Gives what to tell the user. */
export function mendRegistry({ env, project }: Session, transaction: ArchiveTransaction): string[] {
  if (project.home !== 'branch' || !findStrange(project, transaction, [REGISTRY]).size) return [];
  const blob = readBase(project)?.blobs[REGISTRY];
  const published = blob
    ? readPublished(() => new Git(env, project.root).readBlobs([blob])[0]?.toString())
    : undefined;
  const text = transaction.read(REGISTRY, LIMITS.index) ?? '';

  if (!isOwnCopy(project) || !project.clone.record.written) {
    // What cannot be checked may add to the published records, and never takes one away.
    if (!published) return [];
    const lines = text.split('\n');
    if (isDamagedRegistry(text)) {
      const where = setAside(project, transaction, [REGISTRY]);
      const whole = lines.filter((line) => line.startsWith('- ') && !isDamagedRegistry(line));
      transaction.put(REGISTRY, [...whole, published].join('\n'));
      return [`The registry was damaged, and is restored from its whole lines and the branch.${where}`];
    }
    const known = new Set(lines);
    if (published.split('\n').some((line) => !known.has(line))) {
      transaction.put(REGISTRY, `${text.trimEnd()}\n${published}`);
    }
    return [];
  }
  const spare = findStrange(project, transaction, [SPARE_REGISTRY]).size
    ? undefined
    : transaction.read(SPARE_REGISTRY, LIMITS.index);
  const where = setAside(project, transaction, [REGISTRY]);
  const sound = spare ?? published;
  if (sound) transaction.put(REGISTRY, sound);
  else delete project.clone.record.base;
  return [`The registry in this clone's copy was damaged, and is restored.${where}`];
}

/**
 * Whether a CAM that left no hashes here changed the chat: an older one, or another clone's in a shared folder.
 * It would have put the chat's new size in the manifest, which damage does not.
 */
function isListedChange(draft: Draft, id: string, published: ChatFiles | undefined): boolean {
  const bytes = draft.measure(id);
  if (published && bytes === Buffer.byteLength(published.raw + published.state)) return false;
  // After a merge the manifest can list a chat twice, which parsing it would hide.
  return (draft.folder.read(MANIFEST, LIMITS.index) ?? '')
    .split('"chat:')
    .some((entry) => entry.startsWith(`${id}"`) && Number(/"bytes": *(\d+)/.exec(entry)?.[1]) === bytes);
}

/** Puts each chat with a strange file back to what the branch has, and merges in whatever is still sound of it. */
export function mendChats({ project, isUnattended }: Session, draft: Draft): void {
  if (project.home !== 'branch') return;
  const base = readBase(project);
  const listNames = (id: string): string[] => Object.values(draft.fileNames(id));
  const strange = findStrange(
    project,
    draft.folder,
    draft.chats.flatMap(({ id }) => listNames(id)),
  );
  for (const name of strange) if (restoreLayout(project, draft.transaction, name)) strange.delete(name);
  const canCheck = isOwnCopy(project) && project.clone.record.written !== undefined;

  for (const { id, code, writer } of draft.chats.filter((chat) =>
    listNames(chat.id).some((name) => strange.has(name)),
  )) {
    const published = readPublished(() => draft.shared.read(id));
    const isReadable = attempt(id, [], () => draft.readChat(id)) !== undefined;
    // Of a chat that this clone meets for the first time, there is no better version.
    const isNew = !published && !listNames(id).some((name) => project.clone.record.written?.[name]);
    const isAccepted = !canCheck && isReadable && (isNew || isListedChange(draft, id, published));
    if (isAccepted && !published) continue;
    if (!isAccepted) {
      const names = draft.fileNames(id);
      const files = FILES.filter((file) => strange.has(names[file]));
      const where = setAside(
        project,
        draft.transaction,
        files.map((file) => names[file]),
      );
      const damaged = `${code || id} was damaged in this clone's copy`;
      if (published && !files.some((file) => isUnpublished(project, names[file], published[file]))) {
        draft.notes.push(`${damaged}, and is restored from the branch.${where}`);
      } else {
        const loss = published ? 'Any turns that were not yet published are' : 'The chat is';
        // Nobody reads what the hook prints.
        (isUnattended ? draft.settings.record.notices : draft.notes).push(
          `${damaged}. ${loss} lost, unless ${published ? 'Cursor still has them' : 'Cursor or the branch has it'}.${where}`,
        );
      }
    }
    const rest = attempt(id, [], () => draft.readFiles(id));
    const isMore = rest && FILES.some((file) => rest[file] && rest[file] !== published?.[file]);
    if (!published) {
      // So that the next sync merges the branch's version in, and does not take the rest for newer.
      for (const name of listNames(id)) delete base?.blobs[name];
      continue;
    }
    draft.takeFiles(id, published);
    if (isMore) {
      attempt(id, draft.problems, () =>
        mergeVersions(draft, id, [
          { files: published, writer },
          { files: rest, writer },
        ]),
      );
    }
  }
}

/** A chat that neither the branch nor Cursor could bring back leaves no record without files. */
export function dropLostChats({ project }: Session, draft: Draft): void {
  if (!isOwnCopy(project)) return;
  for (const { id } of draft.registry.all('chat')) {
    if (!draft.hasFiles(id) && !draft.shared.has(id)) draft.registry.remove(id);
  }
}

/** Notes the finished draft's files beside those that are there now, since a kill may leave either. Gives the function that drops the latter. */
export function noteWritten({ project }: Session, draft: Draft): () => void {
  const { record } = draft.settings;
  const { transaction } = draft;
  const registry = project.home === 'branch' ? transaction.read(REGISTRY, LIMITS.index) : undefined;
  if (registry === undefined) return () => undefined;
  const names = [REGISTRY, ...draft.chats.flatMap(({ id }) => Object.values(draft.fileNames(id)))];
  if (isOwnCopy(project)) {
    transaction.update(SPARE_REGISTRY, registry);
    names.push(SPARE_REGISTRY);
  }
  const blobs = hashFiles(project, transaction, names);
  const written = Object.fromEntries(names.map((name) => [name, shorten(blobs[name])]));
  const before = record.written;
  if (before) {
    const both = names.map((name) => [
      name,
      [...new Set([...(before[name] ?? ABSENT).split(' '), written[name]])].join(' '),
    ]);
    record.written = { ...before, ...(Object.fromEntries(both) as typeof written) };
  }
  return () => void (record.written = written);
}
