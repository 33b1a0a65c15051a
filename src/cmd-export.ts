import type { Draft } from './archive-draft.js';
import { changeArchive } from './change-archive.js';
import { CamError, type ExitCode } from './errors.js';
import { exportChats, LEFT_OUT, type Outcome } from './export-chats.js';
import { guardExport, type PrivacyFlags } from './export-guards.js';
import { chatRows, commitAdvice, tally } from './output-reports.js';
import { refuseSiteArchive } from './project-site.js';
import { listChats } from './registry.js';
import type { Selection } from './registry-select.js';
import { shownPath, type Session } from './session.js';
import { plural } from './text.js';

export interface ExportFlags extends Selection, PrivacyFlags {
  dryRun?: boolean;
  full?: boolean;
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
    totals.set(kind, (totals.get(kind) ?? 0) + count);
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
  const files = dryRun ? undefined : draft.transaction.changed;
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
      else if (files?.length) {
        lines.push(`No new messages, but updated ${plural(files.length, 'file')} in ${archive}.`);
      } else lines.push(`Nothing new to export${counts && ` (${counts})`}.`);
      if (secrets.length > 0) lines.push(sumUpSecrets(secrets));
      if (draft.recordsOnDisk.length === 0 && chats.length > 0) {
        lines.push('Whoever can read this repository can read these chats. Look them over first.');
      }
      if (dryRun) return [...lines, 'This was a dry run, so nothing was written.'];
      if (draft.problems.some(({ kind }) => kind === 'conflict')) {
        return [...lines, `Next: ${out.style.cyan('cam resolve')}`];
      }
      return files?.length ? [...lines, commitAdvice(session, 'Export Cursor chats')] : lines;
    },
  );
}

export async function exportCommand(session: Session, flags: ExportFlags): Promise<ExitCode> {
  const { out, project } = session;
  if (!flags.dryRun) await guardExport(session, flags);
  else if (project.home === 'work-tree') refuseSiteArchive(session);
  const { draft, result: outcomes } = await changeArchive(session, flags, async (draft) => {
    const { outcomes } = await exportChats(session, draft, { ...flags, clearsMarks: true });
    if (outcomes.length > 0) return outcomes;
    if (!draft.exists && draft.settings.memory.forgotten.size === 0) {
      out.problems(draft.problems);
      throw new CamError(
        'not-found',
        draft.problems.length > 0 ? 'No chat could be read, so no archive was made.' : nothingFound(session),
      );
    }
    if (
      draft.problems.length === 0 &&
      draft.settings.memory.forgotten.size + draft.registry.all('forgotten').length === 0
    ) {
      out.note(nothingFound(session));
    }
    return outcomes;
  });
  const exitCode = out.problems(draft.problems);
  if (project.isBranchWaiting) out.note('origin has a chats branch. To move to it, run cam sync.');
  report(session, draft, outcomes, flags.dryRun ?? false);
  return exitCode;
}
