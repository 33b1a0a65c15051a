import type { Archive } from './archive.js';
import type { Draft } from './archive-draft.js';
import { changeArchive } from './change-archive.js';
import { withdrawRefused } from './change-withdraw.js';
import { EXIT, UsageError, type ExitCode } from './errors.js';
import { exportChats } from './export-chats.js';
import { commitAdvice } from './output-reports.js';
import { listChats } from './registry.js';
import { findChat, withCode, withSubagents, type Selectable } from './registry-select.js';
import { openArchive, type Session } from './session.js';
import { plural } from './text.js';

type Target = Selectable & { forkOf?: string; title?: string };

/** Forgotten chats are among them, so that a retry never lands on another chat with a similar name. */
function listArchived({ project }: Session, archive: Archive): Target[] {
  return [
    ...archive.chats.map((chat) => ({ ...chat, title: archive.manifest.get(chat.id)?.title })),
    ...archive.registry.all('forgotten').map(({ id, code = '' }) => ({
      id,
      code: project.clone.state.forgotten.get(id) ?? code,
      automaticCode: code,
    })),
  ];
}

/** A chat that is not archived yet goes by the code that a dry run gives it. One that has none, as over a limit, goes by its id. */
async function listUnarchived(session: Session, archive: Archive): Promise<Target[]> {
  const { draft, result } = await changeArchive(session, { preview: 'states' }, (draft) =>
    exportChats(session, draft),
  );
  const titles = new Map(result.outcomes.map(({ target, title }) => [target, title]));
  const coded = listChats(draft.registry).map((chat) => ({ ...chat, title: titles.get(chat.id) }));
  const uncoded = result.found
    .filter((id) => !draft.registry.get('chat', id))
    .map((id) => ({ id, code: '', automaticCode: '' }));
  return [...coded, ...uncoded].filter(({ id }) => !archive.has(id) && !archive.registry.isForgotten(id));
}

/** Such as `w1-3 "Fix the login" and 2 subagents`. `all` has the chat itself, and those that go with it. */
function describeForgotten(chat: Target, all: Target[]): string {
  const name = `${chat.code || chat.id}${chat.title ? ` "${chat.title}"` : ''}`;
  const noun = all.some(({ forkOf }) => forkOf === chat.id) ? 'related chat' : 'subagent';
  return all.length > 1 ? `${name} and ${plural(all.length - 1, noun)}` : name;
}

/** Gives the chats that went. With no archive yet, only the clone remembers. */
function forgetChat(draft: Draft, chat: Target, previewed: Target[]): Target[] {
  const { memory, record, workstation } = draft.settings;
  // The user goes by the dry run's list, so its codes must not move up.
  for (const { id, automaticCode } of previewed) {
    if (automaticCode) record.codes.set(id, [workstation.id, automaticCode]);
  }
  draft.refileSubagents();
  if (draft.exists) draft.registry.forget(chat.id, workstation.id);
  withdrawRefused(draft);
  const gone = [chat, ...draft.chats.filter(({ id }) => id !== chat.id && draft.registry.isForgotten(id))];
  for (const { id, code } of gone) {
    memory.forgotten.set(id, code);
    draft.lostText.add(id);
  }
  // Until a sync has seen it published, since this archive may be left behind or lost.
  record.ownForgets = [...new Set([...record.ownForgets, chat.id])];
  return gone;
}

export async function forget(
  session: Session,
  { chat: name, yes }: { chat: string; yes?: boolean },
): Promise<ExitCode> {
  const { out, project } = session;
  const archive = openArchive(session);
  const archived = listArchived(session, archive);
  const isArchived = withCode(archived, name) ?? archived.some(({ id }) => id === name);
  const unarchived = isArchived ? [] : await listUnarchived(session, archive);
  const known = [...archived, ...unarchived];
  const chat = findChat(known, name);
  if (!yes && !archive.registry.isForgotten(chat.id)) {
    const described = describeForgotten(chat, withSubagents(known, [chat]));
    const isAgreed = await out.askYes(`Forget ${described} on every workstation?`);
    if (isAgreed === undefined) {
      throw new UsageError(`Forgetting ${described} needs your consent. Run it on a terminal, or add --yes.`);
    }
    if (!isAgreed) {
      out.summary({ forgotten: [] }, () => ['Nothing was forgotten.']);
      return EXIT.done;
    }
  }

  const { draft, result: chats } = await changeArchive(session, {}, (draft) =>
    forgetChat(draft, chat, unarchived.includes(chat) ? unarchived : []),
  );
  for (const { code } of draft.chats.filter(({ forkOf }) => forkOf === chat.id)) {
    out.warn(
      `${code} diverged from this chat and shares its first messages. To remove it too, run: cam forget ${code}`,
    );
  }
  const exitCode = out.problems(draft.problems);
  const history =
    project.home === 'branch'
      ? "The branch's history has what was published, until cam sync --purge. Cursor keeps its own copy."
      : 'Git history still has what was committed, and Cursor keeps its own copy.';
  out.summary({ forgotten: chats.map(({ id, code }) => ({ id, code })) }, () => [
    `Forgot ${describeForgotten(chat, chats)}.`,
    ...(draft.exists
      ? [history, commitAdvice(session, 'Forget a Cursor chat')]
      : ['It will never be exported. Cursor keeps its own copy.']),
  ]);
  return exitCode;
}
