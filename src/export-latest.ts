import { changeArchive } from './change-archive.js';
import { CamError, UsageError } from './errors.js';
import { exportChats, LEFT_OUT } from './export-chats.js';
import { listChats } from './registry.js';
import { meansLast } from './registry-select.js';
import { createMineTest, openArchive, type Session } from './session.js';
import { compareText } from './text.js';

/** The chat that the user is in is the newest in Cursor, whether or not it has been exported. */
export async function findLatestChat(session: Session): Promise<string> {
  const {
    draft,
    result: { outcomes },
  } = await changeArchive(session, { preview: 'states' }, (draft) => exportChats(session, draft));
  const own = draft.settings.workstation.id;
  const isMine = createMineTest(session, draft);
  const isOwn = new Set(
    listChats(draft.registry)
      .filter((chat) => !chat.parent && ([chat.workstationId, chat.writer].includes(own) || isMine(chat)))
      .map(({ id }) => id),
  );
  const [newest] = outcomes.toSorted((a, b) => compareText(b.updated, a.updated));
  if (newest && LEFT_OUT[newest.standing] && newest.standing !== 'imported') {
    throw new UsageError(
      `The newest chat is ${LEFT_OUT[newest.standing]}, so it gets no code.`,
      'If you mean another, name it. cam list shows the codes.',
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
    'You have no chat here yet.',
    "If you mean a teammate's, name it. cam list shows the codes.",
  );
}

/** For the commands that act on Cursor's chats too, where `last` must not stand for an older, archived one. */
export async function expandLast(session: Session, name: string): Promise<string> {
  return meansLast(openArchive(session).chats, name) ? findLatestChat(session) : name;
}
