import { changeArchive } from './change-archive.js';
import { CamError, UsageError } from './errors.js';
import { exportChats, LEFT_OUT } from './export-chats.js';
import { listChats } from './registry.js';
import { meansLast } from './registry-select.js';
import { createMineTest, openArchive, type Session } from './session.js';
import { compareText } from './text.js';

/** The chat that the user is in is the newest in Cursor, whether or not it has been exported. `leftOut` says why it cannot be. */
export async function findLatestChat(session: Session): Promise<{ id: string; leftOut?: string }> {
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
  const inCursor = outcomes
    .filter(({ id, standing }) => standing !== 'imported' && !draft.gate.screening.parents.has(id))
    .map(({ id, target, updated, standing }) => ({ id, target, updated, leftOut: LEFT_OUT[standing] }));
  const targets = new Set(outcomes.map(({ target }) => target));
  const archivedOnly = draft
    .list()
    .flatMap(({ id, updated }) => (targets.has(id) ? [] : { id, target: id, updated, leftOut: undefined }));
  const [latest] = [...inCursor, ...archivedOnly]
    .filter(({ target, leftOut }) => leftOut ?? isOwn.has(target))
    .sort((a, b) => compareText(b.updated, a.updated) || compareText(b.id, a.id));
  if (latest) return latest;
  throw new CamError(
    'not-found',
    'You have no chat here yet.',
    "If you mean a teammate's, name it. cam list shows the codes.",
  );
}

/** Naming a chat lifts what keeps it out, which `last` must not do unawares. */
export async function findLatestToExport(session: Session): Promise<string> {
  const { id, leftOut } = await findLatestChat(session);
  if (!leftOut) return id;
  throw new UsageError(
    `Your latest chat (${id}) is ${leftOut}, so it is not exported.`,
    'If you mean another, name it. cam list shows the codes.',
  );
}

/** For an export, where `last` must not stand for an older, archived chat. */
export async function expandLast(session: Session, name: string): Promise<string> {
  return meansLast(openArchive(session).chats, name) ? findLatestToExport(session) : name;
}
