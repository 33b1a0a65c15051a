import type { Draft } from './archive-draft.js';
import { startPage } from './archive-finish.js';
import { toHoldings } from './archive-gate.js';
import { applyForgottenTurns } from './change-forget.js';
import { isSafeId, type Store } from './chat.js';
import { isPrivateTitle } from './chat-private.js';
import {
  makeChoice,
  mustSyncFirst,
  reviewChoice,
  warnOfObjections,
  type ChoiceFlags,
} from './clone-choice.js';
import { rememberPrompts } from './clone-schema.js';
import type { LocalChat } from './cursor-chats.js';
import { CamError, noteFailure } from './errors.js';
import { exportChat, nameSubject, type ExportJob, type Verdict } from './export-chat.js';
import { OversizeChats } from './export-oversize.js';
import { isKeptOut, toPromptKeys } from './gate.js';
import { digest } from './hash.js';
import { describeMachine, withLocalChats } from './local-chats.js';
import type { ThreadAnswer } from './local-thread.js';
import { FileReaders } from './project-readers.js';
import { refuseSiteArchive } from './project-site.js';
import { chooseIndex } from './registry-codes.js';
import { findChat, selectChats, type Selection } from './registry-select.js';
import type { Session } from './session.js';
import { noteUnseenTitles } from './session-status.js';

// What an export tells the gate about Cursor's chats, and tells the user about those that the gate refuses.

/** A mark or a record that still stands sets them again. */
function clearForgetAndPrivateMarks({ session, draft }: ExportJob, id: string): void {
  const { memory, record } = draft.settings;
  draft.gate.screening.named.add(id);
  const origin = memory.imported.get(id);
  if (origin) origin.end = '';
  const cleared = [...memory.private].flatMap(([chat, mark]) => (mark === id ? chat : []));
  for (const chat of cleared) memory.private.delete(chat);

  // On the branch a forget is final.
  if (session.project.home === 'work-tree' || !draft.registry.isForgotten(id)) {
    const below = [...memory.forgotten.keys()].filter((one) => draft.gate.listAncestry(one).includes(id));
    for (const chat of below) memory.forgotten.delete(chat);
    record.ownForgets = record.ownForgets.filter((one) => !below.includes(one));
    cleared.push(...below);
  }
  for (const chat of cleared) memory.keptOutPrompts.delete(chat);
}

/** Notes the prompts of the chats that are kept out and, if there are any, those of the new chats. */
function screenPrompts({ draft, local }: ExportJob): void {
  const { gate, settings } = draft;
  const readKeys = ({ sightings: [first] }: LocalChat): string[] =>
    toPromptKeys(local.survey.tryRead(first.address, () => first.listPromptIds?.()) ?? []);
  const chats = [...local.chats.values()];
  for (const chat of chats.filter(({ id }) => isKeptOut(gate.judge(id)))) {
    rememberPrompts(settings.memory, chat.id, readKeys(chat));
  }
  if (settings.memory.keptOutPrompts.size === 0) return;
  for (const chat of chats.filter(({ id }) => !draft.has(id))) {
    gate.screening.promptKeys.set(chat.id, readKeys(chat));
  }
}

/** Finds the marks that reading the selected chats would miss: in a list's titles, and in the chats that they come from. */
function screenBeforeReading(job: ExportJob, selected: LocalChat[]): void {
  const { draft, local } = job;
  const marks = draft.settings.memory.private;
  for (const { id, sightings } of local.chats.values()) {
    if (sightings.some(({ title }) => isPrivateTitle(title))) marks.set(id, id);
  }
  const ids = new Set(selected.map(({ id }) => id));
  for (const id of new Set(selected.flatMap((chat) => draft.gate.listAncestry(chat.id)))) {
    const above = ids.has(id) ? undefined : local.chats.get(id);
    if (above && local.read(above).isMarked) marks.set(id, id);
  }
  screenPrompts(job);
}

/** Speaks up where the user would otherwise take a chat for exported, or for removed. */
function explainOmission({ session, draft, local }: ExportJob, outcome: Outcome, wasPrivate: boolean): void {
  const { out, project } = session;
  const { id, standing, title } = outcome;
  const { cause = id } = { ...draft.gate.judge(id) };
  const isNamed = draft.gate.screening.named.has(id);
  const code = draft.has(id) && draft.registry.get('chat', id)?.code;
  const staysArchived = (): boolean => Boolean(code) && draft.shared.has(id);

  if (standing === 'forgotten' && !draft.registry.isForgotten(cause) && staysArchived()) {
    out.warn(
      `${code} was forgotten on another branch, so it is not updated. To remove it here too, run: cam forget ${code}\n` +
        `To take the forget back on this machine, run: cam export --context ${cause}`,
    );
  } else if (standing === 'forgotten' && isNamed && project.home === 'work-tree') {
    out.warn(`${id} is forgotten. To take that back, first delete its "forgotten" line from registry.yaml.`);
  } else if (standing === 'private') {
    draft.settings.memory.private.set(id, cause);
    const why =
      cause === id ? 'its title or a prompt says #private' : `it comes from the private chat ${cause}`;
    if (staysArchived()) {
      out.warn(
        `${code} is private now, so it is no longer updated. Git already has its earlier turns. To remove them from the archive, run: cam forget ${code}`,
      );
    } else if (isNamed || !wasPrivate) draft.notes.push(`Kept out "${title}" (${id}): ${why}.`);
  } else if (standing === 'duplicate') {
    draft.notes.push(
      `"${title}" shares messages with a private or forgotten chat, so it waits. To export it, run: cam export --context ${id}`,
    );
  } else if (standing === 'unreadable') {
    draft.problems.push({
      kind: 'unreadable',
      subject: nameSubject(draft, local.chats.get(id)!),
      message: `It comes from ${cause}, which could not be read and may be private.`,
    });
  }
}

/** What became of one of Cursor's chats. `status`, a dry run and a real export all report these. */
export interface Outcome extends Verdict {
  id: string;
  source: string;
  store: Store;
}

/** How reports name a chat that the gate refuses. */
export const LEFT_OUT: Partial<Record<Outcome['standing'], string>> = {
  private: 'private',
  imported: 'imported',
  duplicate: 'waiting',
  untitled: 'waiting',
};

export interface ExportRequest extends Selection {
  /** The chat whose turn has just ended. */
  focus?: string;
  /** Whether naming a chat takes back what this machine remembers against it. */
  clearsMarks?: boolean;
  full?: boolean;
}

export interface ExportResult {
  /** Empty and forgotten chats have none. */
  outcomes: Outcome[];
  /** The ids of all the project's chats in Cursor. */
  found: string[];
  /** Cursor's database is there but cannot be read, so a #private in a title may have been missed. */
  areTitlesUnreadable: boolean;
}

/** The chats of Cursor's that an export should look at, each before its subagents and forks. */
function selectLocalChats(
  { draft, local }: ExportJob,
  selection: Selection,
): { chats: LocalChat[]; named: string[] } {
  const { registry, settings, gate } = draft;
  // A chat with no code yet fits a mask that takes in any code that it could get, such as `w1-*`.
  const automaticCode = selection.mask ? `w${chooseIndex(registry, settings.workstation)}-999999999` : '';
  const unarchived = [...local.chats.values()]
    .filter(({ id }) => !registry.get('chat', id))
    .map(({ id, parent }) => ({ id, parent, code: '', automaticCode, forkOf: undefined }));
  // A forget can be taken back by the chat's whole id, even if neither Cursor nor this archive has the chat.
  const remembered = (selection.context ?? [])
    .filter((id) => settings.memory.forgotten.has(id))
    .map((id) => ({ id, code: '', automaticCode: '', forkOf: undefined }));
  const candidates = [...draft.chats, ...unarchived, ...remembered];
  const ids = new Set(selectChats(candidates, selection).flatMap(({ id, forkOf }) => [id, forkOf]));
  const chats = [...local.chats.values()]
    .filter(({ id }) => ids.has(id))
    .map((chat) => ({ chat, depth: gate.listAncestry(chat.id).length }))
    .sort((a, b) => a.depth - b.depth)
    .map(({ chat }) => chat);
  return { chats, named: (selection.context ?? []).map((name) => findChat(candidates, name).id) };
}

/** Skips a chat while nothing that its verdict depends on has changed. A branch switch changes the archive's side. */
async function exportIfChanged(job: ExportJob, chat: LocalChat, early?: ThreadAnswer): Promise<Verdict> {
  const { draft, holdings, local, oversize, session } = job;
  const { cache, workstation, memory } = draft.settings;
  const { id, parent = '' } = chat;
  if (!isSafeId(id)) throw new CamError('unsafe', 'Its id cannot be used as a file name.');
  if (holdings.isForgotten(id) && holdings.listForks(id).length + holdings.listForks(parent).length === 0) {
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
    // Only reading a chat shows that it is as it was imported, so its end stands for that refusal.
    const refusal = draft.gate.judge(id);
    const remembered = [refusal?.reason === 'imported' ? undefined : refusal, memory.imported.get(id)?.end];
    return digest(archived, remembered, draft.rulesStamp, workstation.id, session.project.scope.roots);
  };
  const before = stamp(id);
  const known = cache.get<Verdict>(`export:${id}`, inCursor + before);
  if (known) return known;
  oversize.refuseAgain(chat, inCursor, before);

  const isWhole = local.survey.problems.length === 0;
  const verdict = await exportChat(job, chat, early).catch((error: unknown) => {
    if (isWhole) oversize.noteFailure(error, chat, inCursor, before);
    throw error;
  });
  if (verdict.standing !== 'forgotten' && isWhole) {
    const standing = verdict.written && verdict.standing !== 'behind' ? 'same' : verdict.standing;
    cache.set(`export:${id}`, inCursor + stamp(verdict.target), { ...verdict, standing, written: false });
  }
  return verdict;
}

async function exportEach(job: ExportJob, chats: LocalChat[]): Promise<Outcome[]> {
  const { session, draft, local, holdings } = job;
  const { env, out, project } = session;
  const outcomes: Outcome[] = [];
  const isUnread = ({ id }: LocalChat): boolean =>
    !draft.settings.cache.has(`export:${id}`) && !holdings.isForgotten(id) && !job.oversize.wasRefused(id);
  let count = 0;
  for await (const { chat, early } of local.ahead.walk(chats, isUnread)) {
    await out.progress(`Reading chat ${++count} of ${chats.length}`);
    const [{ address, store }] = chat.sightings;
    const verdict = await exportIfChanged(job, chat, early).catch((error: unknown) =>
      noteFailure(error, nameSubject(draft, chat), draft.problems),
    );
    out.debug(
      `${chat.id}: ${verdict?.standing ?? 'unreadable'}${verdict?.written ? `, written to ${verdict.target}` : ''}`,
    );
    if (verdict) outcomes.push({ id: chat.id, source: address, store, ...verdict });
    else draft.gate.screening.unreadable.add(chat.id);
    if (verdict?.standing === 'new' && draft.settings.writesPages) {
      await startPage(draft, verdict.target, project.config.export.index_language ?? draft.language);
    }
    await env.throwIfInterrupted();
  }
  return outcomes;
}

/** Brings Cursor's chats into a draft of the archive, one at a time. */
export async function exportChats(
  session: Session,
  draft: Draft,
  request: ExportRequest = {},
): Promise<ExportResult> {
  const { out } = session;
  const { cache, workstation, memory, rules } = draft.settings;
  await out.progress('Looking for chats');

  applyForgottenTurns(session, draft);
  const ours = [...draft.chats.map(({ id }) => id), ...(request.context ?? [])];
  const readsAll = cache.isNew && !request.context && !request.mask;
  return withLocalChats(
    session,
    { ours, archive: draft, rules, cache, focus: request.focus, readsAll },
    async (local) => {
      for (const note of local.survey.notes) out.warn(note);
      draft.problems.push(...local.survey.problems);
      const areTitlesUnreadable = local.survey.problems.some(({ hidesChats }) => hidesChats);
      const { screening } = draft.gate;
      screening.waitsForTitles = areTitlesUnreadable && session.isUnattended === true;
      for (const { id, parent } of local.chats.values()) if (parent) screening.parents.set(id, parent);

      const holdings = toHoldings(draft, describeMachine(draft, local, workstation.id, memory));
      const job = {
        session,
        draft,
        local,
        holdings,
        readers: new FileReaders(session),
        oversize: new OversizeChats(cache, out.debug),
        restoresAllowed: request.full === true && rules.allow.length > 0,
      };
      const { chats, named } = selectLocalChats(job, request);
      const wasPrivate = new Set(memory.private.keys());
      if (request.clearsMarks) for (const id of named) clearForgetAndPrivateMarks(job, id);
      screenBeforeReading(job, chats);
      const exported = await exportEach(job, chats).finally(() => job.readers.close());

      // A chat that was read later may have shown an earlier one to be its duplicate.
      screenPrompts(job);
      const outcomes = exported.map((outcome): Outcome => {
        const refusal = outcome.written ? draft.gate.judge(outcome.target) : undefined;
        return refusal ? { ...outcome, standing: refusal.reason, written: false } : outcome;
      });
      for (const outcome of outcomes) explainOmission(job, outcome, wasPrivate.has(outcome.id));
      return {
        outcomes: outcomes.filter(({ standing }) => !['empty', 'forgotten', 'unreadable'].includes(standing)),
        found: [...local.chats.keys()],
        areTitlesUnreadable,
      };
    },
  );
}

/** For the commands that export without syncing. Gives the function that records the choice. */
export async function chooseForExport(
  session: Session,
  flags: ChoiceFlags & { dryRun?: boolean },
): Promise<() => void> {
  const { project } = session;
  project.clone.requireSound();
  if (mustSyncFirst(project)) {
    throw new CamError(
      'unsafe',
      "The project's config keeps the chats on a branch, so none were written in the work tree.",
      'Run: cam sync',
    );
  }
  if (project.home === 'work-tree') refuseSiteArchive(session);
  if (!project.clone.record.choice) noteUnseenTitles(session);
  if (!flags.dryRun) return makeChoice(session, flags);
  warnOfObjections(session, reviewChoice(session));
  return () => undefined;
}
