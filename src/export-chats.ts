import { nameChat } from './archive.js';
import type { Draft } from './archive-draft.js';
import { toHoldings } from './archive-holdings.js';
import type { Chat, Store } from './chat.js';
import { listDamage } from './chat-events.js';
import { isSafeId } from './chat-id.js';
import { readTimes, readTitle } from './chat-reading.js';
import { startsSubagent } from './chat-subagents.js';
import type { LocalChat } from './cursor-chats.js';
import { parseChat, toSources } from './cursor-parse.js';
import { attempt, CamError } from './errors.js';
import { listParents, selectLocalChats } from './export-select.js';
import { statFile } from './files.js';
import { digest } from './hash.js';
import { describeMachine, withLocalChats, type LocalChats, type LocalVersion } from './local-chats.js';
import { listTurnKeys } from './merge-memory.js';
import { placeChat, type Holdings, type Placement, type Standing } from './merge-place.js';
import { distinctive, removeValues } from './redact-chat.js';
import { chooseIndex } from './registry-codes.js';
import type { Selection } from './registry-select.js';
import type { Session } from './session.js';
import { plural } from './text.js';
import { rememberTurns } from './user-memory.js';

interface Verdict {
  /** The archived chat that holds it: itself, or a fork. */
  target: string;
  standing: Standing;
  written: boolean;
  title: string;
  /** When Cursor last changed it. */
  updated: string;
}

/** What became of one of Cursor's chats. `status`, a dry run and a real export all report these. */
export interface Outcome extends Verdict {
  id: string;
  source: string;
  store: Store;
}

interface Job {
  session: Session;
  draft: Draft;
  local: LocalChats;
  holdings: Holdings;
}

/** Brings Cursor's chats into a draft of the archive, one at a time. */
export async function exportChats(
  session: Session,
  draft: Draft,
  selection: Selection = {},
): Promise<Outcome[]> {
  const { env, out } = session;
  const { cache, workstation, memory } = draft.settings;
  await out.progress('Looking for chats');
  const ours = [...draft.chats.map(({ id }) => id), ...(selection.context ?? [])];
  return withLocalChats(session, { ours, cache }, async (local) => {
    for (const note of local.survey.notes) out.warn(note);
    draft.problems.push(...local.survey.problems);
    const holdings = toHoldings(draft, describeMachine(session, draft, local, workstation.id, memory));
    const chats = selectLocalChats(draft, local.chats, selection);
    const outcomes: Outcome[] = [];
    for (const [index, chat] of chats.entries()) {
      await out.progress(`Reading chat ${index + 1} of ${chats.length}`);
      const [{ address, store }] = chat.sightings;
      const verdict = attempt(nameSubject(draft, chat), draft.problems, () =>
        exportIfChanged({ session, draft, local, holdings }, chat),
      );
      if (typeof verdict === 'object') {
        outcomes.push({ id: chat.id, source: address, store, ...verdict });
        out.debug(
          `${chat.id}: ${verdict.standing}, ${verdict.written ? 'written to' : 'held by'} ${verdict.target}`,
        );
      } else out.debug(`Left out ${chat.id}: it is ${verdict ?? 'unreadable'}`);
      await env.breathe();
    }
    return outcomes;
  });
}

/** Skips a chat while nothing that its verdict depends on has changed. A branch switch changes the archive's side. */
function exportIfChanged(job: Job, chat: LocalChat): Verdict | 'empty' | 'forgotten' {
  const { draft, holdings, local, session } = job;
  const { cache, workstation, memory } = draft.settings;
  if (!isSafeId(chat.id)) throw new CamError('unsafe', 'Its id cannot be used as a file name.');
  if (holdings.isForgotten(chat.id) && holdings.listForks(chat.id).length === 0) return 'forgotten';

  const inCursor = digest(chat.sightings.map((sighting) => [sighting.root, sighting.fingerprint()]));
  const stamp = (target: string): string => {
    const held = [...new Set([chat.id, target, ...holdings.listForks(chat.id)])].sort();
    const archived = held.map((id) => [
      draft.stampChat(id),
      draft.registry.get('copy', id)?.writer,
      memory.turns.has(id),
      local.chats.has(id),
    ]);
    return digest(inCursor, archived, draft.rulesStamp, workstation.id, session.project.config.project.also);
  };
  const known = cache.get<Verdict | 'empty'>(`export:${chat.id}`, stamp(chat.id));
  if (known) return known;

  const verdict = exportChat(job, chat);
  if (verdict === 'empty') cache.set(`export:${chat.id}`, stamp(chat.id), verdict);
  else if (verdict !== 'forgotten' && local.survey.problems.length === 0) {
    const standing = verdict.written && verdict.standing !== 'behind' ? 'same' : verdict.standing;
    cache.set(`export:${chat.id}`, stamp(verdict.target), { ...verdict, standing, written: false });
  }
  return verdict;
}

/** Reads and redacts, merges, and writes. */
function exportChat(job: Job, found: LocalChat): Verdict | 'empty' | 'forgotten' {
  const { draft, holdings, local } = job;
  const version = local.read(found);
  const { chat } = version;
  if (
    chat.turns.every(
      ({ lines, rows }) => lines.length === 0 && rows.every(({ events }) => events.length === 0),
    )
  ) {
    return 'empty';
  }

  const parent = chooseParent(job, found, chat);
  const placement = placeChat(found.id, chat, holdings, version.matcher);
  const { standing, target, isNews } = placement;
  if (standing === 'forgotten' || parent === false) return 'forgotten';
  const described = { title: readTitle(chat), updated: readTimes(chat).updated ?? readFileTime(found) };
  // With a store unreadable, what looks like an edit may be only the part that could be read.
  const isDoubtful =
    local.survey.problems.length > 0 && !chat.head && ['edited', 'diverged'].includes(standing);
  if (isDoubtful && holdings.read(found.id)?.head) {
    return { ...described, target: found.id, standing: 'behind', written: false };
  }

  warn(job, found, chat, placement);
  const archived = isNews ? write(draft, found, version, placement, parent) : placement.chat;
  if (archived) {
    const keys = listTurnKeys(archived).filter((_, index) => placement.inCursor[index]);
    rememberTurns(draft.settings.memory, target, keys);
    const isUnclaimed = standing === 'same' && !draft.registry.get('chat', target)?.workstation;
    if (isUnclaimed || (isNews && standing !== 'behind')) claim(draft, found, target, archived);
  }
  return { ...described, target, standing, written: isNews };
}

/** False for a subagent of a forgotten chat, unless a fork that outlives that chat started it. */
function chooseParent(
  { draft, holdings, local }: Job,
  found: LocalChat,
  chat: Chat,
): string | undefined | false {
  const { id, parent } = found;
  const record = draft.registry.get('chat', id);
  if (record || !parent) return record?.parent;
  if (draft.registry.get('chat', parent)) return parent;
  if (!listParents(local.chats, found).some((above) => holdings.isForgotten(above))) return parent;
  const startedIt = (fork: string): boolean =>
    startsSubagent(holdings.read(fork) ?? { turns: [], dropped: [] }, id, chat);
  return holdings.listForks(parent).find(startedIt) ?? false;
}

function write(
  draft: Draft,
  found: LocalChat,
  version: LocalVersion,
  placement: Placement,
  parent: string | undefined,
): Chat {
  const { target, standing, secrets } = placement;
  const isNew = !draft.registry.get('chat', target);
  // The archived messages that were kept may repeat a secret that only the new ones give away.
  const revealed = standing === 'new' ? secrets : new Map([...distinctive(version.secrets), ...secrets]);
  const sources = removeValues(toSources(placement.chat!), revealed);
  draft.store(target, sources, version.secrets, isNew ? parent : undefined);
  const stored = revealed.size > 0 ? parseChat(sources) : placement.chat!;
  if (!isNew) draft.renameIfTelling(target, revealed, readTitle(stored));
  else if (target !== found.id) draft.registry.updateChat(target, { fork_of: found.id });
  return stored;
}

function claim(draft: Draft, found: LocalChat, target: string, chat: Chat): void {
  const { registry, settings } = draft;
  const { workstation } = settings;
  const record = registry.get('chat', target);
  // An adopted chat's code may be another workstation's, and must keep its prefix.
  if (
    !record?.workstation &&
    (!record?.code || record.code.startsWith(`w${chooseIndex(registry, workstation)}-`))
  ) {
    registry.updateChat(target, { workstation: workstation.id });
  }
  draft.describe(target, chat, workstation.id, () => readFileTime(found));
}

function warn({ session, draft, holdings }: Job, found: LocalChat, chat: Chat, placement: Placement): void {
  const subject = nameSubject(draft, found);
  if (placement.standing === 'diverged' && placement.isNews && holdings.machine?.wroteLast(found.id)) {
    session.out.warn(
      `${subject}: the archive has turns under this workstation's id that this machine never had, so both versions are kept. ` +
        `If two machines share the id "${draft.settings.workstation.id}", set another workstation.id in the config of one.`,
    );
  }
  const reasons = listDamage(chat);
  if (reasons.length === 0) return;
  // Damage counts once: when it first enters the archive.
  const held = holdings.read(placement.target);
  const message = `${plural(reasons.length, 'message')} could not be read: ${[...new Set(reasons)].join('; ')}.`;
  if (placement.isNews && listDamage(placement.chat!).length > (held ? listDamage(held).length : 0)) {
    draft.problems.push({
      kind: 'damaged',
      subject,
      message: `${message} The rest is exported, and the place is marked.`,
    });
  } else session.out.warn(`${subject}: ${message} The archive keeps what it had.`);
}

function nameSubject({ registry }: Draft, { id, sightings }: LocalChat): string {
  return `${nameChat({ ...registry.get('chat', id), id })} from ${sightings[0].address}`;
}

/** Stands in where a chat has no times of its own. */
function readFileTime({ sightings }: LocalChat): string {
  const { file } = sightings.find(({ store }) => store !== 'database') ?? sightings[0];
  return new Date(Math.floor((statFile(file)?.mtimeMs ?? 0) / 1000) * 1000).toISOString();
}
