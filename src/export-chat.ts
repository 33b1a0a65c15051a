import { nameChat } from './archive.js';
import type { Draft } from './archive-draft.js';
import type { Chat } from './chat.js';
import { listDamage, startsSubagent } from './chat-events.js';
import { isUnchangedSinceImport } from './chat-imported.js';
import { isMarkedPrivate } from './chat-private.js';
import { readTimes, readTitle } from './chat-reading.js';
import { rememberTurns, type Memory } from './clone-schema.js';
import type { LocalChat } from './cursor-chats.js';
import { parseChat, toSources, withRebuiltLines } from './cursor-parse.js';
import { statFile } from './files.js';
import type { Refusal } from './gate.js';
import { findSettled, type LocalChats, type LocalVersion, type Settled } from './local-chats.js';
import type { ThreadAnswer } from './local-thread.js';
import { listTurnKeys, placeChat, type Holdings, type Placement, type Standing } from './merge-place.js';
import { distinctive, removeValues } from './redact-chat.js';
import type { Registry } from './registry.js';
import { chooseIndex } from './registry-codes.js';
import type { Session } from './session.js';
import { plural } from './text.js';

export interface Verdict {
  /** The archived chat that holds it: itself, or a fork. */
  target: string;
  standing: Standing | Refusal['reason'] | 'empty';
  written: boolean;
  title: string;
  /** When Cursor last changed it. */
  updated: string;
}

export interface ExportJob {
  session: Session;
  draft: Draft;
  local: LocalChats;
  holdings: Holdings;
}

/** Reads and redacts one chat, merges it, and writes it. */
export function exportChat(job: ExportJob, found: LocalChat, early?: ThreadAnswer): Verdict {
  const { draft, holdings, local } = job;
  const { gate } = draft;
  const { cache, memory } = draft.settings;
  const settled = cache.get<Settled>(`settled:${found.id}`, draft.stampChat(found.id));
  if (settled) {
    job.session.out.debug(
      `${found.id}: ${settled.rows?.length ?? 0} rows and ${settled.lines?.count ?? 0} lines are settled`,
    );
  }
  const version = local.read(found, {
    early,
    known: settled && { ...settled, archived: draft.readChat(found.id) },
  });
  const { chat } = version;
  const described = { title: readTitle(chat), updated: readTimes(chat).updated ?? readFileTime(found) };
  const leave = (standing: Verdict['standing']): Verdict => ({
    ...described,
    target: found.id,
    standing,
    written: false,
  });

  if (isMarkedPrivate(chat)) memory.private.set(found.id, found.id);
  if (
    chat.turns.every(
      ({ lines, rows }) => lines.length === 0 && rows.every(({ events }) => events.length === 0),
    )
  ) {
    return leave('empty');
  }
  const parent = chooseParent(job, found, chat);
  if (parent) gate.screening.parents.set(found.id, parent);
  const origin = draft.registry.get('chat', found.id) ? undefined : memory.imported.get(found.id);
  if (origin && isUnchangedSinceImport(chat, origin.end)) gate.screening.unchangedImports.add(found.id);

  const placement = placeChat(found.id, chat, holdings, version.matcher);
  const { standing, target, isNews } = placement;
  // A forgotten chat of Cursor's may go on as a fork that outlives it.
  const refusal = gate.judge(draft.registry.get('chat', target) ? target : found.id);
  if (refusal ?? standing === 'forgotten') return leave(refusal?.reason ?? 'forgotten');
  // With a store unreadable, what looks like an edit may be only the part that could be read.
  const isDoubtful =
    local.survey.problems.length > 0 && !chat.head && ['edited', 'diverged'].includes(standing);
  if (isDoubtful && holdings.read(found.id)?.head) return leave('behind');

  warn(job, found, chat, placement);
  const archived = isNews ? write(draft, found, version, placement, parent) : placement.chat;
  // A chat that was archived by itself may turn out to be a subagent.
  if (found.parent && !parent && draft.registry.get('chat', found.parent)) {
    draft.refile(found.id, found.parent);
  }
  if (origin && target === found.id) fileAsImported(draft.registry, target, origin);
  if (archived) {
    const keys = listTurnKeys(archived).filter((_, index) => placement.inCursor[index]);
    rememberTurns(draft.settings.memory, target, keys);
    const isUnclaimed = standing === 'same' && !draft.registry.get('chat', target)?.workstation;
    if (isUnclaimed || (isNews && standing !== 'behind')) recordAsOwn(draft, found, target, archived);
  }
  const settles =
    archived && target === found.id && standing !== 'diverged' && findSettled(version, archived);
  if (settles) cache.set(`settled:${target}`, draft.stampChat(target), settles);
  return { ...described, target, standing, written: isNews };
}

/** Cursor files a subagent under a chat even if a fork started it. Once that chat is gone, it is the fork's. */
function chooseParent(
  { draft, holdings }: ExportJob,
  { id, parent }: LocalChat,
  chat: Chat,
): string | undefined {
  const record = draft.registry.get('chat', id);
  if (record || !parent) return record?.parent;
  const startedIt = (fork: string): boolean =>
    startsSubagent(holdings.read(fork) ?? { turns: [], dropped: [] }, id, chat);
  return draft.registry.get('chat', parent) ? parent : (holdings.listForks(parent).find(startedIt) ?? parent);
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
  const revealed = distinctive(standing === 'new' ? new Map<string, string>() : version.secrets);
  const chat = withRebuiltLines(placement.chat!);
  const sources = removeValues(
    removeValues(toSources(chat), secrets),
    revealed,
    draft.settings.rules.known.opinion,
  );
  draft.store(target, sources, version.secrets, isNew ? parent : undefined);
  if (standing === 'new') draft.noteRedacted(target);
  // Unless secrets went or turns were cut, parsing the files would give this very chat.
  const isAsMerged = secrets.size + revealed.size === 0 && (standing === 'new' || standing === 'ahead');
  const stored = isAsMerged ? chat : parseChat(sources);
  draft.keep(target, stored);
  if (!isNew) draft.renameIfTelling(target, revealed, readTitle(stored));
  else if (target !== found.id) draft.registry.updateChat(target, { fork_of: found.id });
  return stored;
}

function recordAsOwn(draft: Draft, found: LocalChat, target: string, chat: Chat): void {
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

function warn(
  { session, draft, holdings }: ExportJob,
  found: LocalChat,
  chat: Chat,
  placement: Placement,
): void {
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

export function nameSubject({ registry }: Draft, { id, sightings }: LocalChat): string {
  return `${nameChat({ ...registry.get('chat', id), id })} from ${sightings[0].address}`;
}

/** Stands in where a chat has no times of its own. */
function readFileTime({ sightings }: LocalChat): string {
  const { file } = sightings.find(({ store }) => store !== 'database') ?? sightings[0];
  return new Date(Math.floor((statFile(file)?.mtimeMs ?? 0) / 1000) * 1000).toISOString();
}

/** Files an imported chat under the workstation and, if that is free, the code that it came with. */
function fileAsImported(
  registry: Registry,
  id: string,
  origin: NonNullable<ReturnType<Memory['imported']['get']>>,
): void {
  const { workstation, code, forkOf } = origin;
  if (!registry.get('workstation', workstation.id)) {
    registry.set('workstation', workstation.id, {
      ...workstation,
      index: chooseIndex(registry, workstation),
    });
  }
  const isFree = ![...registry.all('chat'), ...registry.all('forgotten')].some(
    (other) => other.code === code,
  );
  const fits = code.startsWith(`w${chooseIndex(registry, workstation)}-`);
  registry.updateChat(id, {
    workstation: workstation.id,
    code: isFree && fits ? code : undefined,
    fork_of: forkOf,
  });
}
