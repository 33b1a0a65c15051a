import { nameChat, type Archive } from './archive.js';
import type { Chat } from './chat.js';
import { listEvents } from './chat-events.js';
import { readTimes } from './chat-reading.js';
import { rememberTurns, type Memory } from './clone-schema.js';
import { parseChat, toSources, type Sources } from './cursor-parse.js';
import type { Workspace } from './cursor-workspaces.js';
import { attempt, CamError, toProblem } from './errors.js';
import { clearSwapFiles, replaceIfUnchanged, stampFile } from './files.js';
import { fillTranscript, listAdditions, storeIsOpen, type CliStep, type ImportStep } from './import-plan.js';
import { PathMap } from './path-map.js';
import { listUndoDirs } from './project.js';
import { editSources } from './redact-chat.js';
import { buildCliFiles, isStoreOpen, locateDescription } from './restore-cli-store.js';
import {
  addNote,
  closeUndoRecord,
  listSavedFiles,
  openUndoRecord,
  readNotes,
  saveFile,
} from './restore-journal.js';
import type { ChatFacts } from './restore-rows.js';
import { lastRowid, SidebarWriter } from './restore-sidebar.js';
import type { Session } from './session.js';
import { loadCreator, loadWriter, type CreateDatabase } from './sqlite-writer.js';

function changedMeanwhile(what: string): CamError {
  return new CamError(
    'busy',
    `${what} changed during the import, so Cursor's version was left as it is.`,
    'Run the import again.',
  );
}

/** Carries out a plan, and gives the steps that were done. One whose chat changed meanwhile goes to `problems`. */
export async function applyImport(
  session: Session,
  archive: Archive,
  plan: ImportStep[],
  memory: Memory,
  workspace: Workspace | undefined,
): Promise<ImportStep[]> {
  const { env, out, project } = session;
  const paths = new PathMap(project.scope.listPlaces());
  const undoDirs = listUndoDirs(session);
  const record = openUndoRecord(undoDirs);
  const steps = new Set(plan);
  const noteChat = ({ entry }: ImportStep) => ({
    id: entry.id,
    name: nameChat(entry),
    turns: memory.turns.get(entry.id),
  });
  const readPlanned = ({ entry, stamp }: ImportStep): Sources => {
    const sources = archive.readSources(entry.id);
    if (archive.stampChat(entry.id) !== stamp) throw changedMeanwhile('The archived chat');
    return sources;
  };
  const readForCursor = (step: ImportStep): { chat: Chat; facts: ChatFacts } => {
    const { entry, title } = step;
    const chat = parseChat(editSources(readPlanned(step), paths.fill));
    const { created = entry.created ?? archive.fileTime(entry.id), updated = created } = readTimes(chat);
    return { chat, facts: { id: entry.id, parent: entry.parent, title, created, updated, head: chat.head } };
  };
  const orSkip = <T>(step: ImportStep, work: () => T): T | undefined => {
    const result = attempt(nameChat(step.entry), archive.problems, work);
    if (result === undefined) steps.delete(step);
    return result;
  };

  // First, so that no kill can leave a teammate's chat in Cursor with nothing to say whose it is.
  for (const { entry, end, action } of plan) {
    const workstation = archive.registry.get('workstation', entry.workstationId ?? '');
    if (
      workstation &&
      action !== 'unchanged' &&
      action !== 'diverged' &&
      !project.clone.record.codes.has(entry.id)
    ) {
      memory.imported.set(entry.id, { workstation, code: entry.automaticCode, forkOf: entry.forkOf, end });
    }
  }
  project.clone.save();

  // An unfinished record names the files that a killed run was swapping.
  for (const { path } of readNotes(record).flatMap(({ chats }) => chats.flatMap(listSavedFiles))) {
    clearSwapFiles(path);
  }

  const writeTranscripts = (): void => {
    for (const step of steps) {
      const { transcript } = step;
      const text =
        transcript &&
        orSkip(step, () => {
          if (transcript.text !== undefined) return transcript.text;
          const sources = readPlanned(step);
          // If the file in raw/ is gone, the lines are rebuilt from state/.
          const { transcript: lines } =
            sources.transcript.length > 0 ? sources : toSources(parseChat(sources));
          return fillTranscript(lines, paths);
        });
      if (!transcript || text === undefined) continue;
      const { path, stamp } = transcript;
      const saved = saveFile(path, text);
      addNote(record, { chats: [{ ...noteChat(step), transcript: saved }] }, saved.before !== undefined);
      if (!replaceIfUnchanged(path, text, stamp)) {
        archive.problems.push(toProblem(changedMeanwhile(path), nameChat(step.entry)));
        steps.delete(step);
      }
    }
  };

  const writeCliStore = (
    create: CreateDatabase,
    step: ImportStep,
    { path, stamp, version }: CliStep,
  ): true => {
    const { chat, facts } = readForCursor(step);
    const files = buildCliFiles(create, facts, listEvents(chat), project.scope.realRoot, version);
    if (isStoreOpen(path)) throw storeIsOpen(path);
    if (stampFile(path) !== stamp) throw changedMeanwhile(path);
    const cli = {
      store: saveFile(path, files.store),
      description: saveFile(locateDescription(path), files.description),
    };
    addNote(
      record,
      { chats: [{ ...noteChat(step), cli }] },
      cli.description.before !== undefined || cli.store.before !== undefined,
    );
    // The store comes last, since a retry takes it for the sign that the chat is done.
    const isWritten =
      replaceIfUnchanged(cli.description.path, files.description, stampFile(cli.description.path)) &&
      replaceIfUnchanged(path, files.store, stamp);
    if (!isWritten) throw changedMeanwhile(path);
    return true;
  };

  if (workspace && plan.some(({ sidebar }) => sidebar)) {
    const path = project.cursor.database;
    const transact = await loadWriter();
    await transact(path, async (transaction) => {
      const rowid = lastRowid(transaction.query);
      const writer = new SidebarWriter(transaction, workspace);
      const listed: string[] = [];
      addNote(record, { chats: [], database: { path, rowid, lists: [] } });
      for (const [index, step] of plan.entries()) {
        const { entry, sidebar } = step;
        await out.progress(`Writing chat ${index + 1} of ${plan.length}`);
        const read = sidebar && orSkip(step, () => readForCursor(step));
        if (!read) continue;
        const { chat, facts } = read;
        const database = writer.add(facts, listAdditions(entry.id, chat, sidebar), listEvents(chat));
        addNote(record, { chats: [{ ...noteChat(step), database }] });
        if (!entry.parent) listed.push(database.composerId);
        await env.throwIfInterrupted();
      }
      addNote(
        record,
        { chats: [], database: { path, rowid, lists: writer.addToProject(listed, env.now()) } },
        true,
      );
      // Before the commit: a retry that found the rows there would take the chat for one with no transcript.
      writeTranscripts();
    });
  } else writeTranscripts();

  for (const [index, step] of [...steps].entries()) {
    const { cli } = step;
    if (cli?.outcome !== 'written') continue;
    await out.progress(`Writing chat ${index + 1} of ${plan.length}`);
    const create = await loadCreator();
    orSkip(step, () => writeCliStore(create, step, cli));
  }

  for (const { entry, turnKeys } of steps) if (turnKeys.length > 0) rememberTurns(memory, entry.id, turnKeys);
  project.clone.save();
  closeUndoRecord(undoDirs);
  return [...steps];
}
