import { nameChat, type Archive } from './archive.js';
import type { Chat } from './chat.js';
import { listEvents } from './chat-events.js';
import { readTimes } from './chat-reading.js';
import type { Clone } from './clone.js';
import { rememberTurns } from './clone-schema.js';
import { parseChat, toSources, type Sources } from './cursor-parse.js';
import type { Workspace } from './cursor-workspaces.js';
import { CamError, noteFailure, toProblem } from './errors.js';
import { clearSwapFiles, replaceIfUnchanged, stampFile } from './files.js';
import { fillTranscript, listAdditions, type ImportStep } from './import-plan.js';
import { storeIsOpen, type CliStep } from './import-plan-cli.js';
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
  type ChatChange,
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

/** Writes one import's chats to Cursor's stores, each change after its note in the undo record. */
class ImportWriter {
  /** Those that have not failed so far. */
  readonly steps: Set<ImportStep>;
  private readonly paths: PathMap;

  constructor(
    private readonly session: Session,
    private readonly archive: Archive,
    private readonly plan: ImportStep[],
    private readonly record: string,
  ) {
    this.steps = new Set(plan);
    this.paths = new PathMap(session.project.scope.listPlaces());
  }

  writeTranscripts(): void {
    for (const step of this.steps) {
      if (!step.transcript) continue;
      const { path, stamp, text: extended } = step.transcript;
      const text = extended ?? this.orSkip(step, () => this.readTranscript(step));
      if (text === undefined) continue;
      const transcript = saveFile(path, text);
      this.note(step, { transcript }, transcript.before !== undefined);
      if (!replaceIfUnchanged(path, text, stamp)) {
        this.archive.problems.push(toProblem(changedMeanwhile(path), nameChat(step.entry)));
        this.steps.delete(step);
      }
    }
  }

  async writeSidebarAndTranscripts(workspace: Workspace): Promise<void> {
    const { plan, record } = this;
    const { env, out, project } = this.session;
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
        const read = sidebar && this.orSkip(step, () => this.readForCursor(step));
        if (!read) continue;
        const { chat, facts } = read;
        const database = writer.add(facts, listAdditions(entry.id, chat, sidebar), listEvents(chat));
        this.note(step, { database });
        if (!entry.parent) listed.push(database.composerId);
        await env.throwIfInterrupted();
      }
      const lists = writer.addToProject(listed, env.now());
      addNote(record, { chats: [], database: { path, rowid, lists } }, true);
      // Before the commit: a retry that found the rows there would take the chat for one with no transcript.
      this.writeTranscripts();
    });
  }

  async writeCliStores(): Promise<void> {
    for (const [index, step] of [...this.steps].entries()) {
      const { cli } = step;
      if (cli?.outcome !== 'written') continue;
      await this.session.out.progress(`Writing chat ${index + 1} of ${this.plan.length}`);
      const create = await loadCreator();
      this.orSkip(step, () => this.writeCliStore(create, step, cli));
    }
  }

  private writeCliStore(create: CreateDatabase, step: ImportStep, { path, stamp, version }: CliStep): void {
    const { chat, facts } = this.readForCursor(step);
    const files = buildCliFiles(
      create,
      facts,
      listEvents(chat),
      this.session.project.scope.realRoot,
      version,
    );
    if (isStoreOpen(path)) throw storeIsOpen(path);
    if (stampFile(path) !== stamp) throw changedMeanwhile(path);
    const store = saveFile(path, files.store);
    const description = saveFile(locateDescription(path), files.description);
    this.note(step, { cli: { store, description } }, (description.before ?? store.before) !== undefined);
    // The store comes last, since a retry takes it for the sign that the chat is done.
    const isWritten =
      replaceIfUnchanged(description.path, files.description, stampFile(description.path)) &&
      replaceIfUnchanged(path, files.store, stamp);
    if (!isWritten) throw changedMeanwhile(path);
  }

  private note(
    { entry }: ImportStep,
    change: Pick<ChatChange, 'transcript' | 'cli' | 'database'>,
    flush = false,
  ): void {
    const turns = this.session.project.clone.state.turns.get(entry.id);
    addNote(this.record, { chats: [{ id: entry.id, name: nameChat(entry), turns, ...change }] }, flush);
  }

  private orSkip<T>(step: ImportStep, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.steps.delete(step);
      return noteFailure(error, nameChat(step.entry), this.archive.problems);
    }
  }

  private readPlanned({ entry, stamp }: ImportStep): Sources {
    const sources = this.archive.readSources(entry.id);
    if (this.archive.stampChat(entry.id) !== stamp) throw changedMeanwhile('The archived chat');
    return sources;
  }

  private readTranscript(step: ImportStep): string {
    const sources = this.readPlanned(step);
    // If the file in raw/ is gone, the lines are rebuilt from state/.
    const { transcript } = sources.transcript.length > 0 ? sources : toSources(parseChat(sources));
    return fillTranscript(transcript, this.paths);
  }

  private readForCursor(step: ImportStep): { chat: Chat; facts: ChatFacts } {
    const { entry, title } = step;
    const chat = parseChat(editSources(this.readPlanned(step), this.paths.fill));
    const { created = entry.created ?? this.archive.fileTime(entry.id), updated = created } = readTimes(chat);
    return { chat, facts: { id: entry.id, parent: entry.parent, title, created, updated, head: chat.head } };
  }
}

function rememberOrigins({ state, record }: Clone, { registry }: Archive, plan: ImportStep[]): void {
  for (const { entry, end, action } of plan) {
    const workstation = registry.get('workstation', entry.workstationId ?? '');
    if (!workstation || action === 'unchanged' || action === 'diverged') continue;
    const origin = { workstation, code: entry.automaticCode, forkOf: entry.forkOf, end };
    if (!record.codes.has(entry.id)) state.imported.set(entry.id, origin);
    else if (entry.forkOf) state.imported.set(entry.id, { ...origin, end: '', isOwn: true });
  }
}

/** Carries out a plan, and gives the steps that were done. One whose chat changed meanwhile goes to `problems`. */
export async function applyImport(
  session: Session,
  archive: Archive,
  plan: ImportStep[],
  workspace: Workspace | undefined,
): Promise<ImportStep[]> {
  const { clone } = session.project;
  const undoDirs = listUndoDirs(session);
  const record = openUndoRecord(undoDirs);
  // First, so that no kill can leave a teammate's chat in Cursor with nothing to say whose it is.
  rememberOrigins(clone, archive, plan);
  clone.save();

  // An unfinished record names the files that a killed run was swapping.
  for (const { path } of readNotes(record).flatMap(({ chats }) => chats.flatMap(listSavedFiles))) {
    clearSwapFiles(path);
  }

  const writer = new ImportWriter(session, archive, plan, record);
  if (workspace && plan.some(({ sidebar }) => sidebar)) await writer.writeSidebarAndTranscripts(workspace);
  else writer.writeTranscripts();
  await writer.writeCliStores();

  for (const { entry, turnKeys } of writer.steps) {
    if (turnKeys.length > 0) rememberTurns(clone.state, entry.id, turnKeys);
  }
  clone.save();
  closeUndoRecord(undoDirs);
  return [...writer.steps];
}
