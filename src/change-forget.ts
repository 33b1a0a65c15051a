import { join } from 'node:path';
import type { Draft } from './archive-draft.js';
import { rawName, stateName } from './archive-folder.js';
import { applyGaps, findOriginal, listGapRecords } from './archive-gaps.js';
import { parseRegistry } from './archive-registry.js';
import type { Chat } from './chat.js';
import { findPrompt, listEvents } from './chat-events.js';
import { hashWords, readTitle } from './chat-reading.js';
import { listDroppedGaps, readGapKey } from './chat-withheld.js';
import type { ProjectRecord } from './clone-schema.js';
import { toSources } from './cursor-parse.js';
import { attempt } from './errors.js';
import { realPath } from './files.js';
import { Git } from './git.js';
import { findLastVersion } from './git-history.js';
import { findTopLevel } from './git-repository.js';
import { digest } from './hash.js';
import { isInside, relativePath } from './path-rules.js';
import { formatRecord, nameWorkstation, type TurnRecord } from './registry.js';
import { slugify } from './registry-codes.js';
import { isOwnWorkstation, type Session } from './session.js';
import { describeLeftovers, describeTask } from './session-status.js';

// Taking turns back, and saying what git's history still has.

/** A record that this clone has seen on any branch holds on this one too. */
function exchangeTurnRecords(draft: Draft): TurnRecord[] {
  const { registry, settings } = draft;
  const { forgottenTurns } = settings.memory;
  const fresh = registry.all('turn').filter(({ id }) => !forgottenTurns.has(id));
  for (const record of fresh) forgottenTurns.set(record.id, formatRecord(record));
  const lacking = [...forgottenTurns].flatMap(([id, line]) => (registry.get('turn', id) ? [] : line));
  for (const record of lacking.length > 0 ? parseRegistry(lacking.join('\n'), 'state.json') : []) {
    if (record.kind === 'turn' && !registry.isForgotten(record.chat)) registry.set('turn', record.id, record);
  }
  return fresh;
}

/** Whether a forgotten turn of the parent's gave a subagent its task. */
export function wasStartedByForgottenTurn({ registry }: Draft, parent: string, subagent: Chat): boolean {
  const tasks = listGapRecords(registry, parent).own.flatMap((record) => record.tasks?.split(' ') ?? []);
  const prompt = tasks.length > 0 ? findPrompt(listEvents({ turns: subagent.turns.slice(0, 1) })) : undefined;
  return prompt !== undefined && tasks.includes(hashWords(prompt.text));
}

function openGaps(draft: Draft, id: string): void {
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
  const mayTell =
    after.turns.slice(0, 1).some(readGapKey) ||
    listDroppedGaps(after).length > 0 ||
    (after !== before && slug === slugify(readTitle(before)));
  if (mayTell && slug && slug !== slugify(readTitle(after))) draft.rename(id, readTitle(after));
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
  // The cache itself says what it was cleared of, since a kill may come between the archive's change and that.
  const cleared = settings.cache.get<string[]>('cleared-turns', '') ?? [];
  const uncleared = records.filter((id) => !cleared.includes(id));
  if (uncleared.length > 0) settings.cache.set('cleared-turns', '', records);
  // An original that has left the archive is still read for its forks, and its title is cached.
  for (const { chat } of registry.all('turn').filter(({ id }) => uncleared.includes(id))) {
    draft.lostText.add(findOriginal(registry, chat));
  }
  for (const { id } of registry.all('chat')) {
    const isUncleared =
      uncleared.length > 0 &&
      listGapRecords(registry, id).own.some((record) => uncleared.includes(record.id));
    if (isUncleared) draft.lostText.add(id);
    const stamp = (): string => digest(draft.stampChat(id), records);
    if (settings.cache.get(`gaps:${id}`, stamp())) continue;
    attempt(id, draft.problems, () => {
      openGaps(draft, id);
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

type Leftover = ProjectRecord['leftInHistory'][number];

/** The commit that has what was removed: the branch's last, and the newest of the project's own with that chat's files. */
function findLeftovers(
  { env, project }: Session,
  draft: Draft,
  id: string,
  values: string[],
): Pick<Leftover, 'where' | 'commit'>[] {
  const { root, workTreeDir, home } = project;
  const holds = (texts: (string | undefined)[]): boolean =>
    values.length === 0 || values.some((value) => texts.join().includes(JSON.stringify(value).slice(1, -1)));
  const found: Pick<Leftover, 'where' | 'commit'>[] = [];
  const { tip } = draft.shared;
  if (
    home === 'branch' &&
    tip &&
    draft.shared.has(id) &&
    holds(Object.values({ ...draft.shared.read(id) }))
  ) {
    found.push({ where: 'branch', commit: tip });
  }
  const folder = isInside(workTreeDir, root) ? root : workTreeDir;
  if (!findTopLevel(realPath(folder))) return found;
  const git = new Git(env, folder);
  const names = [rawName(id, draft.formerChats.get(id)?.parent), stateName(id)].map((name) =>
    relativePath(folder, join(workTreeDir, name)),
  );
  const commit = findLastVersion(git, names[0]!);
  const read = (): (string | undefined)[] =>
    git.readBlobs(names.map((name) => `${commit}:./${name}`)).map((bytes) => bytes?.toString());
  return commit && holds(values.length > 0 ? read() : []) ? [...found, { where: 'project', commit }] : found;
}

/** Notes which history still has what this change has removed, and says so. */
export function noteLeftovers(session: Session, draft: Draft): void {
  const { record } = draft.settings;
  const added = [...draft.removals].flatMap(([id, { what, values }]) => {
    const code = draft.formerChats.get(id)?.code ?? draft.registry.get('chat', id)?.code ?? id;
    // Without git's answer there is nothing to name, and `doctor` reports a git that fails.
    return (attempt(id, [], () => findLeftovers(session, draft, id, values)) ?? []).map((place) => ({
      code,
      what,
      ...place,
    }));
  });
  const isReplaced = (old: Leftover): boolean =>
    added.some(({ code, what, where }) => code === old.code && what === old.what && where === old.where);
  record.leftInHistory = [...record.leftInHistory.filter((old) => !isReplaced(old)), ...added];
  draft.notes.push(...describeLeftovers(session, added).map(describeTask));
}
