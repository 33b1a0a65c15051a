import { join } from 'node:path';
import type { Draft } from './archive-draft.js';
import { changeArchive } from './change-archive.js';
import { EXIT, UsageError, type ExitCode } from './errors.js';
import { chooseForExport, exportChats } from './export-chats.js';
import { findLatestToExport } from './export-latest.js';
import { table } from './output.js';
import { commitAdvice } from './output-reports.js';
import { listChats } from './registry.js';
import { assignCodes, labelChat, unlabelChat } from './registry-codes.js';
import { findChat, meansLast, withCode } from './registry-select.js';
import { findArchived, openArchive, requireArchive, shownPath, type Session } from './session.js';

function reportCode(session: Session, draft: Draft, id: string): ExitCode {
  const { out } = session;
  const { code, automaticCode, markdown } = listChats(draft.registry).find((entry) => entry.id === id)!;
  const exitCode = out.problems(draft.problems);
  out.summary({ id, code, automaticCode, markdown }, () => [
    code === automaticCode
      ? `${out.style.bold(code)} has no label.`
      : `${automaticCode} is now ${out.style.bold(code)}.`,
    shownPath(session, join(session.project.pagesDir, markdown)),
    ...(draft.transaction.changed.length > 0 ? [commitAdvice(session, 'Label a Cursor chat')] : []),
  ]);
  return exitCode;
}

async function applyLabel(
  session: Session,
  code: string,
  choose: (draft: Draft) => Promise<string> | string,
): Promise<ExitCode> {
  const { draft, result } = await changeArchive(session, {}, async (draft) => {
    const id = await choose(draft);
    assignCodes(draft.registry, draft.settings.workstation);
    labelChat(draft.registry, id, code, draft.settings.workstation);
    return id;
  });
  return reportCode(session, draft, result);
}

async function labelLatest(session: Session, code: string): Promise<ExitCode> {
  const recordChoice = await chooseForExport(session, {});
  const id = await findLatestToExport(session);
  return applyLabel(session, code, async (draft) => {
    recordChoice();
    const { outcomes } = await exportChats(session, draft, { context: [id] });
    return outcomes.find((outcome) => outcome.id === id)?.target ?? id;
  });
}

export async function setCode(
  session: Session,
  first: string,
  second: string | undefined,
): Promise<ExitCode> {
  if (second !== undefined) {
    if (meansLast(openArchive(session).chats, first)) return labelLatest(session, second);
    requireArchive(session);
    return applyLabel(session, second, ({ chats }) => findChat(chats, first).id);
  }
  const holder = withCode(openArchive(session).list(), first);
  if (holder) {
    const answer = await session.out.ask(`${first} is "${holder.title}". Its new code: `);
    if (answer === '') return EXIT.done;
    if (answer === undefined) {
      throw new UsageError(
        `A chat already has the code ${first}. To give it another, run: cam code set ${first} NEW_CODE`,
      );
    }
    return applyLabel(session, answer, () => holder.id);
  }
  return labelLatest(session, first);
}

export async function unsetCode(session: Session, name: string): Promise<ExitCode> {
  requireArchive(session);
  const { draft, result } = await changeArchive(session, {}, (draft) => {
    const { id } = findArchived(session, draft, name);
    unlabelChat(draft.registry, id);
    return id;
  });
  return reportCode(session, draft, result);
}

export function listCodes(session: Session): ExitCode {
  const { out } = session;
  const archive = requireArchive(session);
  const chats = archive
    .list()
    .map(({ id, code, automaticCode, title }) => ({ id, code, automaticCode, title }));
  out.result(chats, () => {
    const rows = chats.map(({ id, code, automaticCode, title }) => [
      automaticCode || '-',
      code === automaticCode ? '' : code,
      id.slice(0, 8),
      title,
    ]);
    return table([['CODE', 'LABEL', 'ID', 'TITLE'], ...rows], {
      columns: out.columns,
      flexible: 3,
      dress: (cell, _, row) => (row === 0 ? out.style.dim(cell) : cell),
    });
  });
  return out.problems(archive.problems);
}
