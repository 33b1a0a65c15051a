import { isDeepStrictEqual } from 'node:util';
import { nameChat } from './archive.js';
import { parseChatFiles, type ChatFiles } from './archive-chat-files.js';
import type { Draft } from './archive-draft.js';
import { wasStartedByForgottenTurn } from './change-forget.js';
import type { Chat, Entry, Turn } from './chat.js';
import {
  findPrompt,
  isTyped,
  joinEvents,
  listDamage,
  listEntries,
  listSteps,
  startsSubagent,
} from './chat-events.js';
import { isUnchangedSinceImport } from './chat-imported.js';
import { hashWords, readTimes, readTitle } from './chat-reading.js';
import { rememberTurns, type Memory } from './clone-schema.js';
import type { LocalChat, Settled } from './cursor-chats.js';
import { parseChat, toSources, withRebuiltLines } from './cursor-parse.js';
import type { OversizeChats } from './export-oversize.js';
import { restoreAllowed } from './export-restore.js';
import { withholdInChat } from './export-withhold.js';
import { statFile } from './files.js';
import type { Refusal } from './gate.js';
import { digest } from './hash.js';
import { findSettled, type LocalChats, type LocalVersion } from './local-chats.js';
import type { ThreadAnswer } from './local-thread.js';
import { listTurnKeys, placeChat, type Holdings, type Placement, type Standing } from './merge-place.js';
import type { FileReaders } from './project-readers.js';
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
  /** When Cursor last changed it. */ updated: string;
  /** Its transcript is level, but Cursor's database lacks turns from elsewhere, so typing there would fork it. */
  sidebarLags?: boolean;
}

export interface ExportJob {
  session: Session;
  draft: Draft;
  local: LocalChats;
  holdings: Holdings;
  readers: FileReaders;
  oversize: OversizeChats;
  /** Whether markers of values that are allowed by now get their text back. */
  restoresAllowed: boolean;
}

/** Reads and redacts one chat, merges it, and writes it. */
export async function exportChat(job: ExportJob, found: LocalChat, early?: ThreadAnswer): Promise<Verdict> {
  const { draft, holdings, local } = job;
  const { gate } = draft;
  const { cache, memory } = draft.settings;
  const settled = cache.get<Settled>(`settled:${found.id}`, draft.stampChat(found.id));
  if (settled) {
    job.session.out.debug(
      `${found.id}: ${settled.rows?.length ?? 0} rows and ${settled.lines?.count ?? 0} lines are settled`,
    );
  }
  if (early) draft.savedLines = early.savedLines;
  const version = local.read(found, {
    early,
    known: settled && { ...settled, archived: draft.readChat(found.id) },
  });
  job.oversize.starts.set(found.id, version.start);
  const chat = withoutReplaced(version.chat, memory.replacedPrompts.get(found.id));
  const described = { title: readTitle(chat), updated: readTimes(chat).updated ?? readFileTime(found) };
  const leave = (standing: Verdict['standing']): Verdict => ({
    ...described,
    target: found.id,
    standing,
    written: false,
  });

  if (version.isMarked) memory.private.set(found.id, found.id);
  if (
    chat.turns.every(
      ({ lines, rows }) => lines.length === 0 && rows.every(({ events }) => events.length === 0),
    )
  ) {
    return leave('empty');
  }
  const parent = chooseParent(job, found, chat);
  if (parent) gate.screening.parents.set(found.id, parent);
  if (parent && wasStartedByForgottenTurn(draft, parent, chat)) draft.registry.forget(found.id);
  const origin = draft.registry.get('chat', found.id) ? undefined : memory.imported.get(found.id);
  // Its last turn may have been forgotten before the import, or since.
  if (origin && [chat, version.withoutGaps].some((one) => isUnchangedSinceImport(one, origin.end))) {
    gate.screening.unchangedImports.add(found.id);
  }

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
  const merged = isNews
    ? write(draft, found, version, await keepOut(job, found, placement), parent)
    : placement.chat;
  const archived = merged && job.restoresAllowed ? restore(draft, target, merged, version) : merged;
  // A chat that was archived by itself may turn out to be a subagent.
  if (found.parent && !parent && draft.registry.get('chat', found.parent)) {
    draft.refile(found.id, found.parent);
  }
  if (origin && target === found.id) fileAsImported(draft.registry, target, origin);
  if (archived) {
    // A fork may be there without its record, as when git took the registry back in the middle of an export.
    if (target !== found.id && !draft.registry.get('chat', target)?.fork_of) {
      draft.registry.updateChat(target, { fork_of: found.id });
    }
    const keys = listTurnKeys(archived).filter((_, index) => placement.inCursor[index]);
    rememberTurns(draft.settings.memory, target, keys);
    const isUnclaimed = standing === 'same' && !draft.registry.get('chat', target)?.workstation;
    if (isUnclaimed || (isNews && standing !== 'behind')) recordAsOwn(draft, found, target, archived);
  }
  const settles =
    archived && target === found.id && standing !== 'diverged' && findSettled(version, archived);
  if (settles) cache.set(`settled:${target}`, draft.stampChat(target), settles);
  const sidebarLags =
    chat.head?.store === 'database' &&
    placement.inCursor.at(-1) === false &&
    !holdings.machine?.wroteLast(target);
  return { ...described, target, standing, written: isNews, sidebarLags };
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

/** Drops the prompts that were replaced before git had them, with their replies. */
function withoutReplaced(chat: Chat, hashes: string | undefined): Chat {
  if (!hashes) return chat;
  const isReplaced = (entry: Entry | undefined): boolean =>
    isTyped(entry?.events[0]) && hashes.includes(hashWords(entry.events[0].text));
  let isInReplacedTurn = false;
  const dropped = chat.dropped.filter((entry) => {
    if (isTyped(entry.events[0])) isInReplacedTurn = isReplaced(entry);
    return !isInReplacedTurn;
  });
  // The transcript may still have such a turn, between those that the database has.
  const last = chat.turns.findLastIndex(({ rows }) => rows.length > 0);
  const turns = chat.turns.filter(
    ({ rows, lines }, index) => index > last || rows.length > 0 || !isReplaced(lines[0]),
  );
  return { ...chat, turns, dropped };
}

/** The messages of the chat's last turn, if the user has just replaced it by editing its prompt, and it left no trace. */
function findReplacedTurn(
  draft: Draft,
  { target, standing, chat }: Placement,
  held: Chat | undefined,
  dropped: Entry[],
): Entry[] {
  const typed = (entries: Entry[]): string[] =>
    joinEvents(entries)
      .filter(isTyped)
      .map(({ text }) => hashWords(text));
  const [prompt] = typed(dropped);
  // Each store may hold the turn once.
  const isOneTurn = [true, false].every((isLine) =>
    ['', prompt].includes(typed(dropped.filter(({ store }) => (store === 'transcript') === isLine)).join()),
  );
  if (!isOneTurn || !isTyped(dropped[0]?.events[0]) || standing === 'diverged') return [];
  const isOf = (turn: Turn): boolean =>
    [...turn.rows, ...turn.lines].some((entry) => dropped.some(({ events }) => events === entry.events));
  // A compaction drops early turns. Of one that was never archived, only the database can tell that an edit took it.
  const at = held?.turns.findIndex(isOf) ?? -1;
  const wasLast = at < 0 ? chat?.head !== undefined : held!.turns.slice(at).every(isOf);
  const didWork = listSteps(joinEvents(dropped)).some(({ call }) => call.edits ?? call.tool === 'task');
  if (!wasLast || didWork) return [];
  const shared =
    draft.has(target) && draft.shared.has(target) ? (draft.shared.read(target) ?? 'unknown') : undefined;
  const has = (files: ChatFiles): boolean =>
    joinEvents(listEntries(parseChat(parseChatFiles(files)))).some(
      (event) => isTyped(event) && hashWords(event.text) === prompt,
    );
  return shared === 'unknown' || (shared && has(shared)) ? [] : dropped;
}

/** Decides, once, what stays out of the messages that are new to the archive. */
async function keepOut(
  { session, draft, holdings, readers }: ExportJob,
  found: LocalChat,
  placement: Placement,
): Promise<Placement> {
  const { target } = placement;
  const held = holdings.read(target) ?? holdings.read(found.id);
  // A merge copies an entry to give it other padding, but keeps its events.
  const known = new Set((held ? listEntries(held) : []).map(({ events }) => events));
  const wasDropped = new Set(held?.dropped);
  let chat = placement.chat!;

  const replaced = findReplacedTurn(
    draft,
    placement,
    held,
    chat.dropped.filter((entry) => !wasDropped.has(entry)),
  );
  if (replaced.length > 0) {
    const { replacedPrompts } = draft.settings.memory;
    replacedPrompts.set(
      found.id,
      `${replacedPrompts.get(found.id) ?? ''} ${hashWords(findPrompt(replaced[0]!.events)!.text)}`.trim(),
    );
    chat = { ...chat, dropped: chat.dropped.filter((entry) => !replaced.includes(entry)) };
    if (held && draft.has(target)) draft.lostText.add(target);
    if (held && draft.has(target) && !draft.shared.has(target) && readTitle(held) !== readTitle(chat)) {
      draft.rename(target, readTitle(chat));
    }
  }
  const { file, root } = found.sightings.at(-1)!;
  const origin = { root, slug: /([^\\/]+)[\\/]agent-transcripts[\\/]/.exec(file)?.[1] };
  const withheld = await withholdInChat(session, readers, chat, ({ events }) => !known.has(events), origin);
  return { ...placement, chat: withheld.chat };
}

function restore(draft: Draft, id: string, archived: Chat, version: LocalVersion): Chat {
  const restored = restoreAllowed(archived, version, draft.settings.rules.allow);
  if (!restored) return archived;
  const sources = toSources(restored.chat);
  draft.store(id, sources, new Map());
  for (const value of restored.values) draft.registry.set('allowed', digest(value).slice(0, 16), { value });
  draft.notes.push(
    `Restored ${plural(restored.values.size, 'allowed value')} in ${draft.registry.get('chat', id)?.code ?? id}.`,
  );
  return draft.keep(id, parseChat(sources));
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
  const merged = toSources(chat);
  const sources = removeValues(removeValues(merged, secrets), revealed, draft.settings.rules.known.opinion);
  const isRedactedFurther = !isDeepStrictEqual(sources, merged);
  draft.store(target, sources, version.secrets, isNew ? parent : undefined);
  if (standing === 'new') draft.noteRedacted(target);
  else if (!isNew && revealed.size > 0) draft.noteRemoval(target, 'secret', [...revealed.keys()]);
  // Unless secrets went or turns were cut, parsing the files would give this very chat.
  const isAsMerged = !isRedactedFurther && (standing === 'new' || standing === 'ahead');
  const stored = isAsMerged ? chat : parseChat(sources);
  draft.keep(target, stored);
  if (!isNew) draft.renameIfTelling(target, revealed, readTitle(stored));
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
