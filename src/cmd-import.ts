import { requireArchive, type Session } from './session.js';
import { checkSidebar } from './restore-sidebar-check.js';
import { EXIT, type ExitCode } from './errors.js';
import { chatRows, tally } from './output-reports.js';
import { selectChats, withSubagents, type Selection } from './registry-select.js';
import { listFiltered, type PeopleFilters } from './session-filters.js';
import { loadWriter } from './sqlite-writer.js';
import { asOnlyWriter } from './change-archive.js';
import { applyImport } from './import-apply.js';
import { planImport, type ImportStep } from './import-plan.js';
import { undoImport } from './import-undo.js';
import { plural } from './text.js';
import { loadMemory } from './user-memory.js';

export interface ImportFlags extends Selection, PeopleFilters {
  dryRun?: boolean;
  overwrite?: boolean;
  sidebar?: boolean;
  undo?: boolean;
}

async function undo(session: Session, dryRun: boolean): Promise<ExitCode> {
  const { out } = session;
  const { undone, kept } = await undoImport(session, dryRun);
  for (const { name } of kept) out.warn(`${name} was continued since the import, so it was left as it is.`);
  const idsOf = (chats: { id: string }[]): string[] => chats.map(({ id }) => id);
  out.summary({ dryRun, undone: idsOf(undone), kept: idsOf(kept) }, () => [
    `${dryRun ? 'Would undo' : 'Undid'} the import of ${plural(undone.length, 'chat')}.`,
  ]);
  return EXIT.done;
}

function summaryLines({ out }: Session, steps: ImportStep[], dryRun: boolean, sidebar: boolean): string[] {
  const shown = steps.filter(({ action }) => action !== 'unchanged');
  const changed = shown.filter(({ action }) => action !== 'diverged').length;
  const counts = tally(steps.map(({ action }) => action));
  const lines = chatRows(
    out,
    shown.map(({ action, entry, title }) => [action, entry.code || entry.id, title]),
  );
  lines.push(
    changed > 0
      ? `${dryRun ? 'Would import' : 'Imported'}: ${counts}.`
      : `Nothing to import${counts && ` (${counts})`}.`,
  );
  if (dryRun) return [...lines, 'This was a dry run, so nothing was written.'];
  if (changed === 0) return lines;
  const next = sidebar
    ? 'Start Cursor to find them in the sidebar.'
    : 'To continue one, mention its Markdown file with @, or import with --sidebar.';
  return [...lines, next, 'cam import --undo takes this back.'];
}

async function importSelected(session: Session, flags: ImportFlags, dryRun: boolean): Promise<ExitCode> {
  const { env, out, project } = session;
  const options = {
    overwrite: flags.overwrite ?? project.config.import.overwrite_existing,
    sidebar: flags.sidebar ?? project.config.import.sidebar,
  };
  const archive = requireArchive(session);
  const isFiltered = [flags.since, flags.workstation, flags.mine].some((filter) => filter !== undefined);
  const fitting = new Set(
    (isFiltered ? listFiltered(session, archive, { ...flags, mask: undefined }) : archive.chats).map(
      ({ id }) => id,
    ),
  );
  const entries = withSubagents(
    archive.chats,
    selectChats(archive.chats, flags).filter(({ id }) => fitting.has(id)),
  );
  const workspace = options.sidebar ? await checkSidebar(env, project.cursor, project.scope) : undefined;
  if (workspace) await loadWriter();
  const memory = loadMemory(project.memoryDir);
  const plan = await planImport(session, archive, entries, memory, options);
  const steps = dryRun ? plan : await applyImport(session, archive, plan, memory, workspace);

  if (steps.some(({ action }) => action === 'diverged')) {
    const remedy = options.overwrite
      ? "CAM never replaces a message in Cursor's database"
      : '--overwrite replaces its transcript';
    out.warn(
      `A diverged chat was left as Cursor has it. An export keeps both versions in the archive; ${remedy}.`,
    );
  }
  const exitCode = out.problems(archive.problems);
  const chats = steps.map(({ entry, title, action, transcript, sidebar }) => ({
    id: entry.id,
    code: entry.code || null,
    title,
    action,
    transcript: transcript?.path,
    sidebar: sidebar !== undefined,
  }));
  out.summary({ dryRun, chats, problems: archive.problems }, () =>
    summaryLines(session, steps, dryRun, options.sidebar),
  );
  return exitCode;
}

export function importChats(session: Session, flags: ImportFlags): Promise<ExitCode> {
  const dryRun = flags.dryRun ?? false;
  const work = (): Promise<ExitCode> =>
    flags.undo ? undo(session, dryRun) : importSelected(session, flags, dryRun);
  return dryRun ? work() : asOnlyWriter(session, work);
}
