import { join } from 'node:path';
import type { Archive } from './archive.js';
import { recoverArchive, withCloneLock } from './change-archive.js';
import { EXIT, UsageError, type ExitCode } from './errors.js';
import { exists } from './files.js';
import { applyImport } from './import-apply.js';
import { ImportCache } from './import-cache.js';
import { planImport, type ImportOptions, type ImportStep } from './import-plan.js';
import type { CliObstacle } from './import-plan-cli.js';
import { undoImport } from './import-undo.js';
import { nameFirst, wrap } from './output.js';
import { chatRows, tally } from './output-reports.js';
import type { RegisteredChat } from './registry.js';
import { selectChats, withSubagents, type Selection } from './registry-select.js';
import { checkSidebar } from './restore-sidebar-check.js';
import { findArchived, listFiltered, requireArchive, type PeopleFilters, type Session } from './session.js';
import { loadWriter } from './sqlite-writer.js';
import { plural } from './text.js';

export interface ImportFlags extends Selection, PeopleFilters {
  dryRun?: boolean;
  overwrite?: boolean;
  sidebar?: boolean;
  cli?: boolean;
  undo?: boolean;
}

const CHATS_NAMED = 10;
const OBSTACLES: Record<CliObstacle, string> = {
  'own-turns': "the agent's store has turns of its own, which an import never replaces",
  'in-editor': "already in Cursor's editor on this machine. Continue there",
  elsewhere: 'the agent already has a store for another folder. Resume there',
  unexported: 'Cursor has turns that the archived chat lacks. Run cam export first',
  diverged:
    "Cursor's copy and the archived chat have diverged. Run cam export to keep both, then cam import --cli --overwrite CHAT",
  'no-text': 'no text to resume from',
};

function resumeCommand({ entry, cli }: ImportStep): string | undefined {
  const hasStore = cli && ['written', 'current', 'own-turns'].includes(cli.outcome);
  return hasStore ? `agent --resume ${entry.id}` : undefined;
}

function warnOfObstacles({ out }: Session, steps: ImportStep[]): void {
  for (const [obstacle, reason] of Object.entries(OBSTACLES)) {
    const names = steps.flatMap(({ entry, cli }) =>
      cli?.outcome === obstacle ? entry.code || entry.id : [],
    );
    if (names.length > 0) out.warn(`No store is written for ${nameFirst(names, CHATS_NAMED)}: ${reason}.`);
  }
}

function resumeLines({ project }: Session, steps: ImportStep[]): string[] {
  const commands = steps.flatMap((step) => {
    const command = resumeCommand(step);
    return command ? `  ${(step.entry.code || '-').padEnd(8)} ${command}` : [];
  });
  // Anywhere else, the agent starts an empty chat without a word.
  return commands.length > 0
    ? [`To continue one, run its command in ${project.scope.realRoot}:`, ...commands]
    : [];
}

async function undo(session: Session, dryRun: boolean): Promise<ExitCode> {
  const { out } = session;
  const { undone, kept } = await undoImport(session, dryRun);
  for (const { name } of kept) {
    out.warn(`${name} was continued, renamed or otherwise used since the import, so it was left as it is.`);
  }
  const idsOf = (chats: { id: string }[]): string[] => chats.map(({ id }) => id);
  out.summary({ dryRun, undone: idsOf(undone), kept: idsOf(kept) }, () => [
    `${dryRun ? 'Would undo' : 'Undid'} the import of ${plural(undone.length, 'chat')}.`,
  ]);
  return EXIT.done;
}

/** After transcripts alone were written, the one way to go on that works on this machine. */
function describeWayOn({ project: { cursor } }: Session, steps: ImportStep[]): string | undefined {
  const name = ({ entry }: ImportStep): string => entry.code || entry.id;
  const lagging = steps.filter(({ sidebarLags }) => sidebarLags).map(name);
  if (lagging.length > 0) {
    return `The sidebar still lacks turns of ${plural(lagging.length, 'chat')}, so typing there would make a fork. Quit Cursor, and run: cam import --sidebar ${lagging.slice(0, CHATS_NAMED).join(' ')}`;
  }
  const newest = steps.findLast(
    ({ action, entry }) => !entry.parent && action !== 'unchanged' && action !== 'diverged',
  );
  if (!newest) return undefined;
  return !exists(cursor.database) && exists(join(cursor.cliDir, 'chats'))
    ? `To continue ${name(newest)} in the terminal, run: cam import --cli ${name(newest)}`
    : `To continue ${name(newest)}, type @${name(newest)} in a new chat, and pick its page.`;
}

function summaryLines(
  session: Session,
  steps: ImportStep[],
  dryRun: boolean,
  { sidebar, cli }: ImportOptions,
): string[] {
  const { out } = session;
  const shown = steps.filter(({ action }) => action !== 'unchanged');
  const changed = shown.filter(({ action }) => action !== 'diverged').length;
  const counts = tally(
    steps.map(({ action, sidebarLags }) =>
      action === 'unchanged' && sidebarLags ? 'behind in the sidebar' : action,
    ),
  );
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

  if (changed > 0) lines.push('cam import --undo takes this back.');
  if (cli) return [...lines, ...resumeLines(session, steps)];
  const next = sidebar
    ? changed > 0 && 'Start Cursor to find them in the sidebar.'
    : describeWayOn(session, steps);
  return next ? [...lines, ...wrap(next, out.columns, { hard: false })] : lines;
}

/** The chats that are named or fit the mask, as far as the other filters let them through, with their subagents. */
function selectToImport(session: Session, archive: Archive, flags: ImportFlags): RegisteredChat[] {
  const { since, workstation, author, mine, mask } = flags;
  const filters = { since, workstation, author, mine };
  const isFiltered = Object.values(filters).some((filter) => filter !== undefined);
  const fitting = new Set(
    (isFiltered ? listFiltered(session, archive, filters) : archive.chats).map(({ id }) => id),
  );
  const context = flags.context?.map((name) => findArchived(session, archive, name).id);
  const selected = selectChats(archive.chats, { context, mask }).filter(({ id }) => fitting.has(id));
  return withSubagents(archive.chats, selected);
}

async function importSelected(session: Session, flags: ImportFlags, dryRun: boolean): Promise<ExitCode> {
  const { env, out, project } = session;
  const options = {
    overwrite: flags.overwrite ?? project.config.import.overwrite_existing,
    sidebar: flags.sidebar ?? (!flags.cli && project.config.import.sidebar),
    cli: flags.cli ?? false,
  };
  const archive = requireArchive(session);
  const entries = selectToImport(session, archive, flags);
  const workspace = options.sidebar ? await checkSidebar(env, project.cursor, project.scope) : undefined;
  if (workspace) await loadWriter();
  const cache = new ImportCache(session, archive, options);
  const plan = await planImport(session, archive, entries, options, cache);
  const steps = dryRun || plan.length === 0 ? plan : await applyImport(session, archive, plan, workspace);
  if (!dryRun) cache.save(steps);

  if (steps.some(({ action }) => action === 'diverged')) {
    const remedy = options.overwrite
      ? "CAM never replaces a message in Cursor's database"
      : '--overwrite replaces its transcript';
    out.warn(
      `A diverged chat was left as Cursor has it. An export keeps both versions in the archive; ${remedy}.`,
    );
  }
  warnOfObstacles(session, steps);
  const exitCode = out.problems(archive.problems);
  const chats = steps.map((step) => ({
    id: step.entry.id,
    code: step.entry.code || null,
    title: step.title,
    action: step.action,
    transcript: step.transcript?.path,
    sidebar: step.sidebar !== undefined,
    cli: step.cli && { outcome: step.cli.outcome, store: step.cli.path, resume: resumeCommand(step) },
  }));
  out.summary({ dryRun, chats, problems: archive.problems }, () =>
    summaryLines(session, steps, dryRun, options),
  );
  return exitCode;
}

export function importChats(session: Session, flags: ImportFlags): Promise<ExitCode> {
  if (flags.undo && flags.context) {
    throw new UsageError('--undo takes back the whole last import, so it takes no chat.');
  }
  const dryRun = flags.dryRun ?? false;
  const work = (): Promise<ExitCode> =>
    flags.undo ? undo(session, dryRun) : importSelected(session, flags, dryRun);
  if (dryRun) return work();
  return withCloneLock(session, () => {
    recoverArchive(session);
    return work();
  });
}
