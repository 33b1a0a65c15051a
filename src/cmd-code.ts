import { join } from 'node:path';
import type { Draft } from './archive-draft.js';
import { changeArchive } from './change-archive.js';
import { CamError, EXIT, UsageError, type ExitCode } from './errors.js';
import { chooseForExport, exportChats, LEFT_OUT } from './export-chats.js';
import { table } from './output.js';
import { commitAdvice } from './output-reports.js';
import { listChats } from './registry.js';
import { assignCodes, labelChat, unlabelChat } from './registry-codes.js';
import { findChat, withCode } from './registry-select.js';
import { openArchive, requireArchive, shownPath, type Session } from './session.js';
import { compareText } from './text.js';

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

/** The chat that the user is in is the newest in Cursor, whether or not it has been exported. */
async function latestChat(session: Session): Promise<string> {
  const {
    draft,
    result: { outcomes },
  } = await changeArchive(session, { preview: 'states' }, (draft) => exportChats(session, draft));
  const own = draft.settings.workstation.id;
  const isOwn = new Set(
    listChats(draft.registry)
      .filter(({ workstationId, writer, parent }) => !parent && [workstationId, writer].includes(own))
      .map(({ id }) => id),
  );
  const [newest] = outcomes.toSorted((a, b) => compareText(b.updated, a.updated));
  if (newest && LEFT_OUT[newest.standing] && newest.standing !== 'imported') {
    throw new UsageError(
      `The newest chat is ${LEFT_OUT[newest.standing]}, so it gets no code.`,
      'To label another, run: cam code set CHAT CODE',
    );
  }
  const inCursor = new Set(outcomes.map(({ target }) => target));
  const archivedOnly = draft.list().filter(({ id }) => !inCursor.has(id));
  const [latest] = [...outcomes, ...archivedOnly.map(({ id, updated }) => ({ id, target: id, updated }))]
    .filter(({ target }) => isOwn.has(target))
    .sort((a, b) => compareText(b.updated, a.updated) || compareText(b.id, a.id));
  if (latest) return latest.id;
  throw new CamError(
    'not-found',
    'This workstation has no chat to label.',
    'To label one from elsewhere, run: cam code set CHAT CODE',
  );
}

async function label(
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

export async function setCode(
  session: Session,
  first: string,
  second: string | undefined,
): Promise<ExitCode> {
  if (second !== undefined) {
    requireArchive(session);
    return label(session, second, ({ chats }) => findChat(chats, first).id);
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
    return label(session, answer, () => holder.id);
  }
  const recordChoice = await chooseForExport(session, {});
  const id = await latestChat(session);
  return label(session, first, async (draft) => {
    recordChoice();
    const { outcomes } = await exportChats(session, draft, { context: [id] });
    return outcomes.find((outcome) => outcome.id === id)?.target ?? id;
  });
}

export async function unsetCode(session: Session, name: string): Promise<ExitCode> {
  requireArchive(session);
  const { draft, result } = await changeArchive(session, {}, ({ chats, registry }) => {
    const { id } = findChat(chats, name);
    unlabelChat(registry, id);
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
