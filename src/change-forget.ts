import type { Draft } from './archive-draft.js';
import { applyGaps, findOriginal, listConcerned, listGapRecords } from './archive-gaps.js';
import { parseRegistry } from './archive-registry.js';
import type { Chat } from './chat.js';
import { findPrompt, listEvents } from './chat-events.js';
import { hashWords, readTitle } from './chat-reading.js';
import { listDroppedGaps, readGapKey } from './chat-withheld.js';
import { toSources } from './cursor-parse.js';
import { attempt } from './errors.js';
import { digest } from './hash.js';
import { formatRecord, nameWorkstation, type TurnRecord } from './registry.js';
import { slugify } from './registry-codes.js';
import { isOwnWorkstation, type Session } from './session.js';

// Taking forgotten turns out of the archive.

/** A record that this clone has seen on any branch holds on this one too. Gives those that are new to the clone. */
function exchangeTurnRecords(draft: Draft): TurnRecord[] {
  const { registry, settings } = draft;
  const { forgottenTurns } = settings.memory;
  const fresh = registry.all('turn').filter(({ id }) => !forgottenTurns.has(id));
  for (const record of fresh) forgottenTurns.set(record.id, formatRecord(record));
  const lacking = [...forgottenTurns].flatMap(([id, line]) => (registry.get('turn', id) ? [] : line));
  for (const record of lacking.length > 0 ? parseRegistry(lacking.join('\n'), 'state.json') : []) {
    if (record.kind === 'turn') registry.set('turn', record.id, record);
  }
  return fresh;
}

/** Whether a forgotten turn of the parent's gave a subagent its task. */
export function wasStartedByForgottenTurn({ registry }: Draft, parent: string, subagent: Chat): boolean {
  const tasks = listGapRecords(registry, parent).own.flatMap((record) => record.tasks?.split(' ') ?? []);
  const prompt = tasks.length > 0 ? findPrompt(listEvents({ turns: subagent.turns.slice(0, 1) })) : undefined;
  return prompt !== undefined && tasks.includes(hashWords(prompt.text));
}

function putGapsInChat(draft: Draft, id: string): void {
  const { registry } = draft;
  const before = draft.readChat(id);
  const { parent, slug } = { ...registry.get('chat', id) };
  if (parent && wasStartedByForgottenTurn(draft, parent, before)) return registry.forget(id);
  const after = applyGaps(before, listGapRecords(registry, id));
  if (after !== before) {
    draft.store(id, toSources(after), new Map());
    draft.lostText.add(id);
  }
  // The slug is of the first title that the chat had. The turn which gave that may have been dropped since.
  const mayRevealTurn =
    after.turns.slice(0, 1).some(readGapKey) ||
    listDroppedGaps(after).length > 0 ||
    (after !== before && slug === slugify(readTitle(before)));
  if (mayRevealTurn && slug && slug !== slugify(readTitle(after))) draft.rename(id, readTitle(after));
}

/** Has the caches forget each chat that a new record concerns, with its original and its forks. */
function clearCachesOfTurns({ registry, settings: { cache }, lostText }: Draft): void {
  const records = registry.all('turn');
  // The cache itself says what it was cleared of, since a kill may come between the archive's change and that.
  const cleared = new Set(cache.get<string[]>('cleared-turns', ''));
  const uncleared = records.filter(({ id }) => !cleared.has(id));
  if (uncleared.length === 0) return;
  cache.set(
    'cleared-turns',
    '',
    records.map(({ id }) => id),
  );
  const originals = new Set(uncleared.flatMap((record) => listConcerned(registry, record)));
  for (const id of originals) lostText.add(id);
  for (const { id } of registry.all('chat')) {
    if (originals.has(findOriginal(registry, id))) lostText.add(id);
  }
}

/** Gives every archived chat its gaps. One is looked at only when it or the records have changed. */
export function applyForgottenTurns(session: Session, draft: Draft): void {
  const { registry, settings } = draft;
  for (const { chat, by } of exchangeTurnRecords(draft)) {
    const { code = chat, workstation } = { ...registry.get('chat', chat) };
    tellOwner(session, draft, workstation, by, `A turn of your chat ${code}`);
  }
  const records = registry.all('turn').map(({ id }) => id);
  if (records.length === 0) return;
  clearCachesOfTurns(draft);
  const recordsStamp = digest(records);
  for (const { id } of registry.all('chat')) {
    // A merge can bring back the old slug, and leave the chat's files alone.
    const stamp = (): string => digest(draft.stampChat(id), registry.get('chat', id)?.slug, recordsStamp);
    if (settings.cache.get(`gaps:${id}`, stamp())) continue;
    attempt(id, draft.problems, () => {
      putGapsInChat(draft, id);
      if (registry.get('chat', id)) settings.cache.set(`gaps:${id}`, stamp(), true);
    });
  }
}

/** Leaves word for the next sync, if someone else has removed something of this person's. */
export function tellOwner(
  session: Session,
  draft: Draft,
  owner: string | undefined,
  by: string | undefined,
  what: string,
): void {
  const { registry, settings } = draft;
  if (
    session.project.home !== 'branch' ||
    !owner ||
    by === settings.workstation.id ||
    draft.formerChats.size === 0
  ) {
    return;
  }
  const notice = `${what} was forgotten by ${nameWorkstation(registry, by)}, so it has left the archive. Cursor still has it.`;
  if (isOwnWorkstation(session, registry, owner) && !settings.record.notices.includes(notice)) {
    settings.record.notices.push(notice);
  }
}
