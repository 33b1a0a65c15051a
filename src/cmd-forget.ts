import type { Archive } from './archive.js';
import { changeArchive } from './change-archive.js';
import { withdrawRefused } from './change-withdraw.js';
import { EXIT, UsageError, type ExitCode } from './errors.js';
import { withLocalChats } from './local-chats.js';
import { commitAdvice } from './output-reports.js';
import { findChat, withSubagents, type Selectable } from './registry-select.js';
import { requireArchive, type Session } from './session.js';
import { plural } from './text.js';
import { loadMemory } from './user-memory.js';

/** Forgotten chats are among the candidates, so that a retry never lands on another chat with a similar name. */
async function findTarget(session: Session, archive: Archive, name: string): Promise<Selectable> {
  const { forgotten } = loadMemory(session.project);
  const known: Selectable[] = [
    ...archive.chats,
    ...archive.registry
      .all('forgotten')
      .map(({ id, code = '' }) => ({ id, code: forgotten.get(id) ?? code, automaticCode: code })),
  ];
  if (known.some(({ id, code }) => id === name || code === name)) return findChat(known, name);
  // A chat that was never exported, as one over a limit, can be kept out too, by its whole id.
  const isInCursor = await withLocalChats(session, { ours: [] }, ({ chats }) => chats.has(name));
  return isInCursor ? { id: name, code: '', automaticCode: '' } : findChat(known, name);
}

/** Such as `w1-3 "Fix the login" and 2 subagents`. `all` has the chat itself, and those that go with it. */
function describeForgotten(
  chat: Selectable,
  title: string | undefined,
  all: (Selectable & { forkOf?: string })[],
): string {
  const name = `${chat.code || chat.id}${title ? ` "${title}"` : ''}`;
  const noun = all.some(({ forkOf }) => forkOf === chat.id) ? 'related chat' : 'subagent';
  return all.length > 1 ? `${name} and ${plural(all.length - 1, noun)}` : name;
}

export async function forget(
  session: Session,
  { chat: name, yes }: { chat: string; yes?: boolean },
): Promise<ExitCode> {
  const { out, project } = session;
  const archive = requireArchive(session);
  const chat = await findTarget(session, archive, name);
  const title = archive.manifest.get(chat.id)?.title;

  if (!yes && !archive.registry.isForgotten(chat.id)) {
    const described = describeForgotten(chat, title, withSubagents<Selectable>(archive.chats, [chat]));
    const answer = await out.ask(`Forget ${described} on every workstation? [y/N] `);
    if (answer === undefined) {
      throw new UsageError(`Forgetting ${described} needs your consent. Run it on a terminal, or add --yes.`);
    }
    if (!/^y(?:es)?$/i.test(answer)) {
      out.summary({ forgotten: [] }, () => ['Nothing was forgotten.']);
      return EXIT.done;
    }
  }

  const { draft, result: chats } = await changeArchive(session, {}, (draft) => {
    draft.refileSubagents();
    const related = draft.chats.filter(({ id }) => id !== chat.id);
    const { memory } = draft.settings;
    draft.registry.forget(chat.id);
    withdrawRefused(draft);
    const gone = [chat, ...related.filter(({ id }) => draft.registry.isForgotten(id))];
    for (const { id, code } of gone) {
      memory.forgotten.set(id, code);
      draft.lostText.add(id);
    }
    if (project.home === 'work-tree') memory.ownForgets = [...new Set([...memory.ownForgets, chat.id])];
    return gone;
  });
  for (const { code } of draft.chats.filter(
    ({ id, forkOf }) => forkOf === chat.id && !draft.registry.isForgotten(id),
  )) {
    out.warn(
      `${code} diverged from this chat and shares its first messages. To remove it too, run: cam forget ${code}`,
    );
  }
  const exitCode = out.problems(draft.problems);
  out.summary({ forgotten: chats.map(({ id, code }) => ({ id, code })) }, () => [
    `Forgot ${describeForgotten(chat, title, chats)}.`,
    project.home === 'branch'
      ? "The branch's history has what was published, until cam sync --purge. Cursor keeps its own copy."
      : 'Git history still has what was committed, and Cursor keeps its own copy.',
    commitAdvice(session, 'Forget a Cursor chat'),
  ]);
  return exitCode;
}
