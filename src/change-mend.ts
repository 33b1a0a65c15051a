import { join } from 'node:path';
import type { ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { MANIFEST, REGISTRY, type ArchiveFolder } from './archive-folder.js';
import { parseRegistry } from './archive-registry.js';
import type { ArchiveTransaction } from './archive-transaction.js';
import { hashBlob, hashFiles, readBase } from './branch-state.js';
import { mergeVersions } from './change-merge.js';
import type { ProjectRecord } from './clone-schema.js';
import { attempt, type Problem } from './errors.js';
import { readBytes, writeAtomic } from './files.js';
import { Git } from './git.js';
import { LIMITS } from './limits.js';
import type { Project } from './project.js';
import type { RegisteredChat } from './registry.js';
import type { Session } from './session.js';

// Damage stays in its clone: a file of the clone's copy counts only if the branch has it or a transaction wrote it.

/** A second copy of the registry, since labels and forgets that are not yet published are nowhere else. */
const SPARE_REGISTRY = '.registry-spare';
const ABSENT = '-';
export const CHAT_FILES = ['raw', 'state'] as const;

const shorten = (blob: string | undefined): string => blob?.slice(0, 12) ?? ABSENT;

/** A folder outside the project is the user's, and may change by a pull of its own. */
export function isOwnCopy({ home, archiveDir, workTreeDir }: Project): boolean {
  return home === 'branch' && archiveDir !== workTreeDir;
}

/** Whether `written` covers every change that a CAM has made to the archive. */
function isOnlyWriter(project: Project): boolean {
  return isOwnCopy(project) && project.clone.record.written !== undefined;
}

function listWritten({ written }: ProjectRecord, key: string): string[] {
  return written?.[key]?.split(' ') ?? [];
}

/** Those of the files that are not as CAM wrote them or, if it never did, as the branch has them. */
function findAltered(project: Project, folder: ArchiveFolder, names: string[]): Set<string> {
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
  const last = listWritten(project.clone.record, name).at(-1);
  return last !== ABSENT && last !== shorten(hashBlob(Buffer.from(published)));
}

/** Undoes an editor's blank lines, line endings or byte order mark. True if that gives the very file that CAM wrote. */
function restoreLayout(project: Project, transaction: ArchiveTransaction, name: string): boolean {
  const hashes = listWritten(project.clone.record, name);
  const text = attempt(name, [], () => transaction.read(name));
  if (hashes.length === 0 || text === undefined) return false;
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

/** A registry that others may write can add to the published records, and never takes one away. */
function completeRegistry(project: Project, transaction: ArchiveTransaction, published: string): string[] {
  const text = transaction.read(REGISTRY, LIMITS.index) ?? '';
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

/** Comes before the archive is read. Gives what to tell the user. */
export function mendRegistry({ env, project }: Session, transaction: ArchiveTransaction): string[] {
  const isAltered = (name: string): boolean => findAltered(project, transaction, [name]).size > 0;
  if (project.home !== 'branch' || !isAltered(REGISTRY)) return [];
  const blob = readBase(project)?.blobs[REGISTRY];
  const published = blob && readPublished(() => new Git(env, project.root).readBlobs([blob])[0]?.toString());
  if (!isOnlyWriter(project)) return published ? completeRegistry(project, transaction, published) : [];

  const spare = isAltered(SPARE_REGISTRY) ? undefined : transaction.read(SPARE_REGISTRY, LIMITS.index);
  const where = setAside(project, transaction, [REGISTRY]);
  const sound = spare ?? published;
  if (sound) transaction.put(REGISTRY, sound);
  else delete project.clone.record.base;
  return [`The registry in this clone's copy was damaged, and is restored.${where}`];
}

/** The key in `written` for the size of a chat's two files. */
const toSizeKey = (id: string): string => `size:${id}`;

/**
 * For a folder that other CAMs may write too. One that changed a chat has put a new size in the manifest.
 * Damage leaves a size that is not listed there, or the very one that this clone or the branch gave the chat.
 */
function createOtherWriterTest(draft: Draft): (id: string, published: ChatFiles | undefined) => boolean {
  // After a merge the manifest can list a chat twice, which parsing it would hide.
  const entries = (draft.folder.read(MANIFEST, LIMITS.index) ?? '').split('"chat:');
  const listed = new Set(
    entries.map((entry) => `${entry.split('"', 1)[0]} ${/"bytes": *(\d+)/.exec(entry)?.[1]}`),
  );
  return (id, published) => {
    const known = listWritten(draft.settings.record, toSizeKey(id)).map(Number);
    if (published) known.push(Buffer.byteLength(published.raw + published.state));
    const bytes = draft.measure(id);
    return listed.has(`${id} ${bytes}`) && !known.includes(bytes);
  };
}

/** Sets a chat's altered files aside, and says what that loses. */
function discardAltered(
  { project, isUnattended }: Session,
  draft: Draft,
  { id, code }: RegisteredChat,
  altered: Set<string>,
  published: ChatFiles | undefined,
): void {
  const names = draft.fileNames(id);
  const files = CHAT_FILES.filter((file) => altered.has(names[file]));
  const where = setAside(
    project,
    draft.transaction,
    files.map((file) => names[file]),
  );
  const damaged = `${code || id} was damaged in this clone's copy`;
  if (published && !files.some((file) => isUnpublished(project, names[file], published[file]))) {
    draft.notes.push(`${damaged}, and is restored from the branch.${where}`);
    return;
  }
  const loss = published
    ? 'Any turns that were not yet published are lost, unless Cursor still has them'
    : 'The chat is lost, unless Cursor or the branch has it';
  // Nobody reads what the hook prints.
  (isUnattended ? draft.settings.record.notices : draft.notes).push(`${damaged}. ${loss}.${where}`);
}

/** Goes back to the branch's version, and merges in whatever the chat's files still hold. */
function restorePublished(draft: Draft, { id, writer }: RegisteredChat, published: ChatFiles): void {
  const rest = attempt(id, [], () => draft.readFiles(id));
  draft.takeFiles(id, published);
  if (!rest || !CHAT_FILES.some((file) => rest[file] && rest[file] !== published[file])) return;
  const versions = [published, rest].map((files) => ({ files, writer }));
  attempt(id, draft.problems, () => mergeVersions(draft, id, versions));
}

/** Puts each chat with an altered file back to what the branch has, and keeps whatever is still sound of it. */
export function mendChats(session: Session, draft: Draft): void {
  const { project } = session;
  if (project.home !== 'branch') return;
  const listNames = (id: string): string[] => Object.values(draft.fileNames(id));
  const altered = findAltered(
    project,
    draft.folder,
    draft.chats.flatMap(({ id }) => listNames(id)),
  );
  for (const name of altered) if (restoreLayout(project, draft.transaction, name)) altered.delete(name);
  if (altered.size === 0) return;
  const isOtherWriters = createOtherWriterTest(draft);

  for (const chat of draft.chats.filter(({ id }) => listNames(id).some((name) => altered.has(name)))) {
    const { id } = chat;
    const published = readPublished(() => draft.shared.read(id));
    // Of a chat that this clone meets for the first time, there is no better version.
    const isNew = !published && !listNames(id).some((name) => project.clone.record.written?.[name]);
    const isAccepted =
      !isOnlyWriter(project) &&
      (isNew || isOtherWriters(id, published)) &&
      attempt(id, [], () => draft.readChat(id)) !== undefined;
    if (!isAccepted) discardAltered(session, draft, chat, altered, published);
    if (published) restorePublished(draft, chat, published);
    // So that the next sync merges the branch's version in, and does not take the rest for newer.
    else if (!isAccepted) for (const name of listNames(id)) delete readBase(project)?.blobs[name];
  }
}

/** A chat that neither the branch nor Cursor could bring back leaves no record without files. */
export function dropLostChats({ project }: Session, draft: Draft): void {
  if (!isOwnCopy(project)) return;
  for (const { id } of draft.registry.all('chat')) {
    if (!draft.hasFiles(id) && !draft.shared.has(id)) draft.registry.remove(id);
  }
}

/**
 * Adds the finished draft's hashes to `written`, beside the old ones, since a kill may leave either file.
 * Gives the function that drops the old ones once the change is made.
 */
export function noteWritten({ project }: Session, draft: Draft): () => void {
  const { record } = draft.settings;
  const { transaction } = draft;
  const registry = project.home === 'branch' ? transaction.read(REGISTRY, LIMITS.index) : undefined;
  if (registry === undefined) return () => undefined;
  const names = [REGISTRY, ...draft.chats.flatMap(({ id }) => Object.values(draft.fileNames(id)))];
  const written: Record<string, string> = {};
  if (isOwnCopy(project)) {
    transaction.update(SPARE_REGISTRY, registry);
    names.push(SPARE_REGISTRY);
  } else {
    for (const { id } of draft.chats) written[toSizeKey(id)] = String(draft.measure(id));
  }
  const blobs = hashFiles(project, transaction, names);
  for (const name of names) written[name] = shorten(blobs[name]);
  const before = record.written;
  if (before) {
    for (const [key, value] of Object.entries(written)) {
      before[key] = [...new Set([...(before[key] ?? ABSENT).split(' '), value])].join(' ');
    }
  }
  return () => void (record.written = written);
}
