import type { Draft } from './archive-draft.js';
import { changeArchive } from './change-archive.js';
import type { ChoiceFlags } from './clone-choice.js';
import { CamError, type ExitCode } from './errors.js';
import { chooseForExport, exportChats, LEFT_OUT, type Outcome } from './export-chats.js';
import { expandLast } from './export-latest.js';
import { withholdInArchived } from './export-withhold.js';
import { addToCount } from './maps.js';
import { chatRows, commitAdvice, describeForks, tally } from './output-reports.js';
import { listChats } from './registry.js';
import type { Selection } from './registry-select.js';
import { shownPath, type Session } from './session.js';
import { describeTask, findOtherHome } from './session-status.js';
import { oneLine, plural } from './text.js';

export interface ExportFlags extends Selection, ChoiceFlags {
  dryRun?: boolean;
  full?: boolean;
  yes?: boolean;
  /** The chat whose turn has just ended. */
  focus?: string;
}

const ACTIONS: Partial<Record<Outcome['standing'], string>> = { new: 'new', diverged: 'forked' };

const MOST_NAMED = 3;

function nothingFound({ project }: Session): string {
  return [
    `Found no Cursor chats for ${project.root}. CAM looked in:`,
    `  ${project.cursor.transcriptsDir}`,
    `  ${project.cursor.database}`,
    'If Cursor keeps its data elsewhere, set --cursor-dir or --cursor-user-data-dir.',
    'If it opened the project under another path, set --project, or project.also in the config.',
  ].join('\n');
}

type Removed = { code: string; kinds: Record<string, number> };

function listKinds(chats: Removed[]): string {
  const totals = new Map<string, number>();
  for (const [kind, count] of chats.flatMap(({ kinds }) => Object.entries(kinds))) {
    addToCount(totals, kind, count);
  }
  return [...totals]
    .sort()
    .map(([kind, count]) => `${count} ${kind}`)
    .join(', ');
}

function sumUpSecrets(chats: Removed[]): string {
  const where =
    chats.length > MOST_NAMED ? plural(chats.length, 'chat') : chats.map(({ code }) => code).join(', ');
  return `Secrets removed from ${where}: ${listKinds(chats)}.`;
}

function report(session: Session, draft: Draft, outcomes: Outcome[], dryRun: boolean): void {
  const { out, project } = session;
  const byTarget = new Map(
    outcomes.filter(({ written }) => written).map((outcome) => [outcome.target, outcome]),
  );
  const entries = listChats(draft.registry);
  const chats = entries.flatMap(({ id, code, markdown }) => {
    const outcome = byTarget.get(id);
    return outcome
      ? [
          {
            id,
            code,
            title: outcome.title,
            action: ACTIONS[outcome.standing] ?? 'updated',
            source: outcome.source,
            markdown,
          },
        ]
      : [];
  });
  const secrets = entries.flatMap(({ id, code }) =>
    draft.redactions.has(id) ? [{ id, code, kinds: draft.redactions.get(id)! }] : [],
  );
  for (const chat of secrets) out.debug(sumUpSecrets([chat]));
  const left = outcomes.flatMap(({ standing }) => LEFT_OUT[standing] ?? []);
  const unchanged = outcomes.filter(({ written }) => !written).length - left.length;
  const files = draft.transaction.changed;
  const archive = project.home === 'branch' ? "this clone's copy" : shownPath(session, project.archiveDir);

  out.summary(
    { dryRun, archive: project.archiveDir, chats, unchanged, secrets, files, problems: draft.problems },
    () => {
      const counts = tally([
        ...chats.map(({ action }) => action),
        ...left,
        ...Array<string>(unchanged).fill('unchanged'),
      ]);
      const lines = chatRows(
        out,
        chats.map(({ action, code, title }) => [action, code, title]),
      );
      if (chats.length > 0) lines.push(`${dryRun ? 'Would export' : 'Exported'} to ${archive}: ${counts}.`);
      else if (files.length > 0) {
        lines.push(
          `No new messages, but ${dryRun ? 'would update' : 'updated'} ${plural(files.length, 'file')} in ${archive}.`,
        );
      } else lines.push(`Nothing new to export${counts && ` (${counts})`}.`);
      lines.push(
        ...describeForks(
          entries.filter(({ id }) => byTarget.get(id)?.standing === 'diverged' && !draft.formerChats.has(id)),
        ),
      );
      if (secrets.length > 0) lines.push(sumUpSecrets(secrets));
      if (draft.recordsOnDisk.length === 0 && chats.length > 0) {
        lines.push('Whoever can read this repository can read these chats. Look them over first.');
      }
      if (dryRun) return [...lines, 'This was a dry run, so nothing was written.'];
      if (draft.problems.some(({ kind }) => kind === 'conflict')) {
        return [...lines, `Next: ${out.style.cyan('cam resolve')}`];
      }
      return files.length > 0 ? [...lines, commitAdvice(session, 'Export Cursor chats')] : lines;
    },
  );
}

/** What is archived already was once judged fit, so taking it out needs a yes. */
async function offerToWithhold(
  session: Session,
  chats: { code: string; subjects: string[] }[],
  { yes, dryRun }: ExportFlags,
): Promise<void> {
  const { out } = session;
  const rows = chats.flatMap(({ code, subjects }) =>
    subjects.map((subject): [string, string, string] => ['withhold', code, oneLine(subject)]),
  );
  out.inform([
    ...chatRows(out, rows, Infinity),
    `That archived text is from places with other readers${yes && !dryRun ? ', and is now withheld' : ''}.`,
  ]);
  if (yes ?? dryRun) return;
  if (await out.askYes('Withhold it, for good?')) {
    await changeArchive(session, {}, (draft) => withholdInArchived(session, draft, true));
  } else {
    out.note(
      'It stays. To withhold it, run cam export --full --yes. To keep some of it, first add that to export.include.',
    );
  }
}

export async function exportCommand(session: Session, flags: ExportFlags): Promise<ExitCode> {
  const { out } = session;
  const { dryRun = false, full } = flags;
  const recordChoice = await chooseForExport(session, flags);
  if (!session.isUnattended) for (const task of findOtherHome(session)) out.note(describeTask(task));
  const context =
    flags.context && (await Promise.all(flags.context.map((name) => expandLast(session, name))));
  const { draft, result } = await changeArchive(
    session,
    { full, preview: dryRun ? 'all' : undefined },
    async (draft) => {
      recordChoice();
      const exported = await exportChats(session, draft, { ...flags, context, clearsMarks: true });
      return {
        ...exported,
        archived: full ? await withholdInArchived(session, draft, flags.yes ?? false) : [],
      };
    },
  );
  const exitCode = out.problems(draft.problems);
  if (result.outcomes.length === 0 && draft.settings.memory.forgotten.size === 0) {
    const message =
      draft.problems.length > 0 ? 'No chat could be read, so no archive was made.' : nothingFound(session);
    if (!draft.exists) throw new CamError('not-found', message);
    if (draft.problems.length === 0) out.note(message);
  }

  report(session, draft, result.outcomes, dryRun);
  if (result.archived.length > 0) await offerToWithhold(session, result.archived, flags);
  return exitCode;
}
