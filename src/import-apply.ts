import { nameChat, type Archive } from './archive.js';
import { toChatId } from './chat-id.js';
import type { Session } from './session.js';
import { storedEvents, timesOf } from './copy-chat.js';
import { parseCopy } from './copy-files.js';
import { SidebarWriter, type SidebarChat } from './restore-sidebar.js';
import { lastRowid } from './restore-sidebar-undo.js';
import type { Workspace } from './cursor-workspaces.js';
import { readBytes, writeAtomic } from './files.js';
import { sha256 } from './hash.js';
import { asString } from './json.js';
import { PathMap } from './path-map.js';
import { additionsFrom, restorableTurns, wholeTranscript, type Position } from './import-additions.js';
import { loadWriter } from './sqlite-writer.js';
import { fillText, type ImportStep } from './import-plan.js';
import { newUndoFile, type UndoRecord } from './import-undo.js';
import { Imports, writeState } from './user-state.js';

function sidebarChat(
  archive: Archive,
  { entry, title }: ImportStep,
  position: Position,
  paths: PathMap,
): SidebarChat {
  const { raw, state } = archive.filesOf(entry.id);
  const copy = parseCopy({ raw: fillText(raw, paths), state: fillText(state, paths) });
  const head = copy.records?.head ?? {};
  const original = asString(head.composerId) ?? '';
  const { created = entry.created ?? archive.fileTime(entry.id), updated = created } = timesOf(copy);
  return {
    composerId: toChatId(original) === entry.id ? original : entry.id,
    title: asString(head.name) ?? title,
    createdAt: Date.parse(created),
    lastUpdatedAt: Date.parse(updated),
    parent: entry.parent,
    head,
    additions: additionsFrom(restorableTurns(copy, entry.id), position),
    events: storedEvents(copy),
  };
}

/** Carries out a plan. The undo record is safely on disk before anything of Cursor's changes. */
export async function applyImport(
  session: Session,
  archive: Archive,
  plan: ImportStep[],
  workspace: Workspace | undefined,
): Promise<void> {
  const { env, out, project } = session;
  const steps = plan.filter(({ transcript, sidebar }) => transcript ?? sidebar);
  if (steps.length === 0) return;
  const paths = new PathMap(project.scope.listPlaces());
  const imports = new Imports(env);
  const decodeText = ({ entry, transcript }: ImportStep): string =>
    transcript?.text ?? fillText(wholeTranscript(archive.filesOf(entry.id)), paths);
  const chats = steps.map((step): UndoRecord['chats'][number] => ({
    id: step.entry.id,
    name: nameChat(step.entry),
    imported: imports.copies.get(step.entry.id),
    transcript: step.transcript && {
      path: step.transcript.path,
      before: readBytes(step.transcript.path)?.toString('base64'),
      after: sha256(decodeText(step)),
    },
  }));
  const undoFile = newUndoFile(project.stateDir);

  if (workspace && steps.some(({ sidebar }) => sidebar)) {
    const { database: path } = project.cursor;
    await (
      await loadWriter()
    )(path, async (transaction) => {
      const rowid = lastRowid(transaction.query);
      const writer = new SidebarWriter(transaction, workspace);
      for (const [index, step] of steps.entries()) {
        await out.progress(`Writing chat ${index + 1} of ${steps.length}`);
        if (step.sidebar) {
          chats[index]!.database = writer.add(sidebarChat(archive, step, step.sidebar, paths));
        }
        await env.breathe();
      }
      const listed = chats.flatMap(({ database }, index) =>
        database && !steps[index]!.entry.parent ? [database.composerId] : [],
      );
      writeState(undoFile, {
        chats,
        database: { path, rowid, lists: writer.addToProject(listed, env.now()) },
      } satisfies UndoRecord);
    });
  } else {
    writeState(undoFile, { chats } satisfies UndoRecord);
  }

  for (const step of steps) {
    if (step.transcript) writeAtomic(step.transcript.path, decodeText(step));
    if (step.fingerprint) {
      imports.copies.set(step.entry.id, step.fingerprint);
    }
  }
  imports.save();
}
