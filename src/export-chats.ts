import type { Draft } from './archive-draft.js';
import { toHoldings } from './archive-holdings.js';
import { startPage } from './archive-pages.js';
import { groupByChat, readBase } from './branch-state.js';
import { isSafeId, type Store } from './chat.js';
import { isMarkedPrivate } from './chat-private.js';
import type { LocalChat } from './cursor-chats.js';
import { attempt, CamError } from './errors.js';
import { exportChat, nameSubject, type ExportJob, type Verdict } from './export-chat.js';
import { findPrivateMark, listAncestry, refuseIfUnscreened, screenTitles } from './export-screen.js';
import { selectLocalChats } from './export-select.js';
import { digest } from './hash.js';
import { describeMachine, withLocalChats } from './local-chats.js';
import type { ThreadAnswer } from './local-thread.js';
import type { Selection } from './registry-select.js';
import type { Session } from './session.js';

/** What became of one of Cursor's chats. `status`, a dry run and a real export all report these. */
export interface Outcome extends Verdict {
  id: string;
  source: string;
  store: Store;
}

/** Brings Cursor's chats into a draft of the archive, one at a time. Empty and forgotten ones have no outcome. */
export async function exportChats(
  session: Session,
  draft: Draft,
  selection: Selection & { focus?: string } = {},
): Promise<Outcome[]> {
  const { env, out } = session;
  const { cache, workstation, memory, rules } = draft.settings;
  await out.progress('Looking for chats');
  const ours = [...draft.chats.map(({ id }) => id), ...(selection.context ?? [])];
  const readsAll = cache.isNew && !selection.context && !selection.mask;
  return withLocalChats(session, { ours, rules, cache, focus: selection.focus, readsAll }, async (local) => {
    for (const note of local.survey.notes) out.warn(note);
    draft.problems.push(...local.survey.problems);
    const holdings = toHoldings(
      draft,
      describeMachine(session, draft, local, workstation.id, memory),
      memory.forgotten,
    );
    const job = { session, draft, local, holdings };
    const { chats, named } = selectLocalChats(draft, local.chats, selection);
    if (selection.lifts) for (const id of named) lift(job, id);
    screenTitles(draft, local.chats);
    screenAncestry(job, chats);

    const outcomes: Outcome[] = [];
    const isUnread = ({ id }: LocalChat): boolean => !cache.has(`export:${id}`) && !holdings.isForgotten(id);
    const failed = new Set<string>();
    let count = 0;
    for await (const { chat, early } of local.ahead.walk(chats, isUnread)) {
      await out.progress(`Reading chat ${++count} of ${chats.length}`);
      const [{ address, store }] = chat.sightings;
      const verdict = attempt(nameSubject(draft, chat), draft.problems, () => {
        refuseIfUnscreened(draft, local.chats, chat, failed);
        return exportIfChanged(job, chat, early);
      });
      if (!verdict) failed.add(chat.id);
      out.debug(
        `${chat.id}: ${verdict?.standing ?? 'unreadable'}${verdict?.written ? `, written to ${verdict.target}` : ''}`,
      );
      if (verdict && verdict.standing !== 'empty' && verdict.standing !== 'forgotten') {
        outcomes.push({ id: chat.id, source: address, store, ...verdict });
      }
      if (verdict) explainOmission(job, chat.id, verdict, named.includes(chat.id));
      if (verdict?.standing === 'new' && draft.transaction.isWriting) {
        await startPage(
          draft,
          verdict.target,
          session.project.config.export.index_language ?? draft.language,
        );
      }
      await env.throwIfInterrupted();
    }
    // So that a sync holds back the private chats' subagents and forks too, which Cursor may not have.
    for (const { id } of draft.registry.all('chat')) {
      const mark = findPrivateMark(draft, local.chats, id);
      if (mark) memory.private.set(id, mark);
    }
    return outcomes;
  });
}

/** Naming a chat takes back what this machine remembers against it. A mark or a record that still stands sets it again. */
function lift({ session, draft, local }: ExportJob, id: string): void {
  const { memory } = draft.settings;
  const origin = memory.imported.get(id);
  if (origin) origin.end = '';
  for (const [chat, mark] of memory.private) if (mark === id) memory.private.delete(chat);
  if (session.project.home === 'branch' && draft.registry.isForgotten(id)) return;
  // Cursor may lack a teammate's chat, and the archive a forgotten one.
  const known = [...draft.chats, ...local.chats.values()];
  const family = new Set([id]);
  for (const one of family) {
    memory.forgotten.delete(one);
    for (const chat of known) if (chat.parent === one) family.add(chat.id);
  }
  memory.ownForgets = memory.ownForgets.filter((one) => !family.has(one));
}

/** A subagent or a fork that is selected on its own is still as private as the chat that it comes from. */
function screenAncestry({ draft, local }: ExportJob, chats: LocalChat[]): void {
  const selected = new Set(chats.map(({ id }) => id));
  for (const id of new Set(chats.flatMap((chat) => listAncestry(draft, local.chats, chat.id)))) {
    const above = selected.has(id) ? undefined : local.chats.get(id);
    if (above && isMarkedPrivate(local.read(above).chat)) draft.settings.memory.private.set(id, id);
  }
}

/** Skips a chat while nothing that its verdict depends on has changed. A branch switch changes the archive's side. */
function exportIfChanged(job: ExportJob, chat: LocalChat, early?: ThreadAnswer): Verdict {
  const { draft, holdings, local, session } = job;
  const { cache, workstation, memory } = draft.settings;
  const { id } = chat;
  if (!isSafeId(id)) throw new CamError('unsafe', 'Its id cannot be used as a file name.');
  if (holdings.isForgotten(id) && holdings.listForks(id).length === 0) {
    return { target: id, standing: 'forgotten', written: false, title: '', updated: '' };
  }

  const inCursor = digest(chat.sightings.map((sighting) => [sighting.root, sighting.fingerprint()]));
  const stamp = (target: string): string => {
    const held = [...new Set([id, target, ...holdings.listForks(id)])].sort();
    const archived = held.map((one) => [
      draft.stampChat(one),
      draft.registry.get('copy', one)?.writer,
      memory.turns.has(one),
      local.chats.has(one),
    ]);
    const remembered = [findPrivateMark(draft, local.chats, id), memory.imported.get(id)?.end];
    return digest(
      inCursor,
      archived,
      remembered,
      draft.rulesStamp,
      workstation.id,
      session.project.config.project.also,
    );
  };
  const known = cache.get<Verdict>(`export:${id}`, stamp(id));
  if (known) return known;

  const verdict = exportChat(job, chat, early);
  if (verdict.standing !== 'forgotten' && local.survey.problems.length === 0) {
    const standing = verdict.written && verdict.standing !== 'behind' ? 'same' : verdict.standing;
    cache.set(`export:${id}`, stamp(verdict.target), { ...verdict, standing, written: false });
  }
  return verdict;
}

/** Speaks up where the user would otherwise take a chat for exported, or for removed. */
function explainOmission(
  { session, draft, local }: ExportJob,
  id: string,
  { standing }: Verdict,
  isNamed: boolean,
): void {
  const { out, project } = session;
  const code = draft.registry.get('chat', id)?.code;
  if (standing === 'forgotten' && code) {
    out.warn(
      `${code} was forgotten on another branch, so it is not updated. To remove it here too, run: cam forget ${code}\n` +
        `To take the forget back on this machine, run: cam export --context ${id}`,
    );
  } else if (standing === 'forgotten' && isNamed && project.home === 'work-tree') {
    out.warn(`${id} is forgotten. To take that back, first delete its "forgotten" line from registry.yaml.`);
  } else if (standing === 'private' && isNamed) {
    const mark = findPrivateMark(draft, local.chats, id);
    out.warn(
      mark === id
        ? `${id} is private while its title or one of its prompts says #private.`
        : `${id} is private, as it comes from the private chat ${mark}.`,
    );
  }
  if (standing !== 'private' || !code) return;
  if (
    project.home === 'work-tree' ||
    groupByChat(readBase(project.cloneDir, project.archiveDir)?.blobs).has(id)
  ) {
    out.warn(
      `${code} is private now, so it is no longer updated. The archive still has what was exported. To remove that, run: cam forget ${code}`,
    );
  }
}
