import { findCursorChats, requireArchive, type Session } from './session.js';
import { EXIT, UsageError, type ExitCode } from './errors.js';
import { commitAdvice } from './output-reports.js';
import { findChat, withSubagents, type Selectable } from './registry-select.js';
import { changeArchive } from './change-archive.js';
import { plural } from './text.js';

/** A chat that was never exported, as one over a limit, can be kept out too, by its whole id. */
async function unarchived(session: Session, id: string): Promise<Selectable[]> {
  const cursor = await findCursorChats(session, undefined);
  cursor.close();
  return cursor.chats.has(id) ? [{ id, code: '', automaticCode: '' }] : [];
}

export async function forget(session: Session, name: string, yes: boolean): Promise<ExitCode> {
  const { out } = session;
  const archive = requireArchive(session);
  const isArchived = archive.entries.some(({ id, code }) => id === name || code === name);
  const known: Selectable[] = [...archive.entries, ...(isArchived ? [] : await unarchived(session, name))];
  const chat = findChat(known, name);
  const chats = withSubagents(known, [chat]);
  const title = archive.manifest.get(chat.id)?.title;
  const described = `${chat.code || chat.id}${title ? ` "${title}"` : ''}${chats.length > 1 ? ` and ${plural(chats.length - 1, 'subagent')}` : ''}`;

  const answer = yes ? 'yes' : await out.ask(`Forget ${described} on every workstation? [y/N] `);
  if (answer === undefined) {
    throw new UsageError(`Forgetting ${described} needs your consent. Run it on a terminal, or add --yes.`);
  }
  if (!/^y(?:es)?$/i.test(answer)) {
    out.summary({ forgotten: [] }, () => ['Nothing was forgotten.']);
    return EXIT.done;
  }

  const draft = await changeArchive(session, {}, ({ registry }) => registry.forget(chat.id));
  for (const { code } of archive.entries.filter(({ forkOf }) => forkOf === chat.id)) {
    out.warn(
      `${code} diverged from this chat and shares its first messages. To remove it too, run: cam forget ${code}`,
    );
  }
  const exitCode = out.problems(draft.problems);
  out.summary({ forgotten: chats.map(({ id, code }) => ({ id, code })) }, () => [
    `Forgot ${described}.`,
    'Git history still has what was committed, and Cursor keeps its own copy.',
    commitAdvice(session, 'Forget a Cursor chat'),
  ]);
  return exitCode;
}
