import type { Chat, Turn } from './chat.js';
import { joinEvents, listReplies, mainEntries } from './chat-events.js';
import { readPromptMinute } from './chat-line-up.js';
import { isDistinctive } from './chat-reading.js';
import { readGapKey } from './chat-withheld.js';
import { derivedId, digest } from './hash.js';
import { addToCount } from './maps.js';
import { compareChats, type Comparison } from './merge-chats.js';
import { hasChange, rowId, subtractWithRebuilt } from './merge-entries.js';
import { describeEntry, type Matcher } from './merge-match.js';
import type { TurnComparison } from './merge-turns.js';
import type { Secrets } from './redact-chat.js';

// The rules of docs/merging.md: where a version of a chat goes. No message is ever lost on either side.

export type Standing = 'new' | 'same' | 'ahead' | 'edited' | 'behind' | 'diverged' | 'forgotten';

export interface Placement {
  standing: Standing;
  /** The archived chat that holds this version: the chat itself, or a fork of it. */
  target: string;
  /** That chat as it should be, and whether the archive must change for it. */
  chat?: Chat;
  isNews: boolean;
  /** For each of its turns, whether the placed version has it. */
  inCursor: boolean[];
  /** Secrets that only the comparison revealed. */
  secrets: Secrets;
}

/** What the rules need to know of the archive. */
export interface Holdings {
  read(id: string): Chat | undefined;
  listForks(id: string): string[];
  isForgotten(id: string): boolean;
  /** Absent where two archives meet: neither may then drop the other's messages. */
  machine?: {
    wroteLast(id: string): boolean;
    /** Tells the keys of the turns that this machine's Cursor has had of a chat. */
    recall(id: string): (turnKey: string) => boolean;
    /** Cursor has a chat of this id, as it has for a fork once that is imported. */
    isInCursor(id: string): boolean;
  };
}

interface ComparedChat {
  target: string;
  held: Chat;
  version: Chat;
  comparison: Comparison;
  standing: Standing;
}

/** The closer the fit, the earlier. */
const PREFERENCE: Standing[] = ['same', 'ahead', 'behind', 'edited', 'diverged'];

function leaveAsItIs(standing: Standing, target: string): Placement {
  return { standing, target, isNews: false, inCursor: [], secrets: new Map() };
}

/**
 * A plain import adds turns to the transcript alone. If the chat was then continued in Cursor, which goes on
 * from its database, those turns were never part of it.
 */
function findSkippedTurns(turns: TurnComparison[], hasHad: (turn: Turn) => boolean): Set<Turn | undefined> {
  const isStored = ({ now }: TurnComparison): boolean => Boolean(now?.rows.length);
  const isHeld = ({ old, changes }: TurnComparison): boolean =>
    old !== undefined && !hasChange(changes, 'added');
  const last = turns.findLastIndex(isStored);
  const between = last < 0 || isHeld(turns[last]!) ? [] : turns.slice(turns.findIndex(isStored), last);
  return new Set(
    between
      .filter((turn) => turn.now && !isStored(turn) && isHeld(turn) && !hasHad(turn.old!))
      .map(({ now }) => now),
  );
}

/** A transcript may keep the turns that an edit cut from the database. Once dropped, they stay dropped. */
function findCutTurns(turns: TurnComparison[], { dropped }: Chat, matcher: Matcher): Turn[] {
  const last = turns.findLastIndex(({ now }) => now?.rows.length);
  const unstored = turns
    .slice(0, Math.max(last, 0))
    .flatMap(({ old, now }) => (!old && now!.rows.length === 0 ? now! : []));
  const lines = unstored.flatMap((turn) => turn.lines.filter(({ events }) => events.length > 0));
  const news = new Set(subtractWithRebuilt(lines, dropped, matcher, false));
  return unstored.filter((turn) => dropped.length > 0 && !turn.lines.some((line) => news.has(line)));
}

/** Whether two turns that read alike are surely one: by their row, their time, or words that nobody says twice. */
function isSurelyOneTurn(old: Turn, now: Turn): boolean {
  const listMarks = ({ rows, lines }: Turn): string[] =>
    [rowId(rows[0]), readPromptMinute(rows), readPromptMinute(lines)].flatMap((mark) => mark ?? []);
  return (
    listMarks(old).some((mark) => listMarks(now).includes(mark)) ||
    joinEvents(mainEntries(old)).some((event) => event.type === 'message' && isDistinctive(event.text))
  );
}

/**
 * After two copies have parted, each may get its own "continue" and "Done". To take those for one turn would splice
 * the copies. Gives the index where they part, if only such turns are paired after it.
 */
function findParting(
  { turns, relation, restoresDropped }: Comparison,
  had: (turn: Turn) => boolean,
): number | undefined {
  if (restoresDropped) return undefined;
  const isPaired = ({ old, now }: TurnComparison): boolean => Boolean(old && now);
  // Cursor may remove turns from before one that it had, but it inserts none. A row would have told if it were that one.
  const isSure = ({ old, now }: TurnComparison): boolean =>
    Boolean(
      old && now && (isSurelyOneTurn(old, now) || (relation !== 'ahead' && had(old) && !rowId(now.rows[0]))),
    );
  const shared = Math.max(turns.findIndex(isPaired), turns.findLastIndex(isSure));
  const parting = turns.findIndex((turn, index) => index > shared && !isPaired(turn));
  return parting >= 0 && parting < turns.findLastIndex(isPaired) ? parting : undefined;
}

function compareWithArchived(
  localId: string,
  target: string,
  read: Chat,
  archive: Holdings,
  matcher: Matcher,
): ComparedChat[] {
  const { machine } = archive;
  const held = archive.read(target);
  if (!held) return [];
  const [keys, hasHad] = [listTurnKeys(held), machine?.recall(target)];
  // The turns that this machine had are known by their messages, since a comparison may divide them anew.
  const known = new Set(
    held.turns.flatMap(({ rows, lines }, index) => (hasHad?.(keys[index]!) ? [...rows, ...lines] : [])),
  );
  const had = (turn: Turn): boolean => mainEntries(turn).some((entry) => known.has(entry));
  let [version, comparison] = [read, compareChats(held, read, matcher)];
  const skipped = new Set(
    machine && [...findSkippedTurns(comparison.turns, had), ...findCutTurns(comparison.turns, held, matcher)],
  );
  if (skipped.size > 0) {
    version = {
      ...read,
      turns: comparison.turns.flatMap(({ now }) => (now && !skipped.has(now) ? now : [])),
    };
    comparison = compareChats(held, version, matcher);
  }
  const parting = findParting(comparison, had);
  if (parting !== undefined) comparison = compareChats(held, version, matcher, parting);

  const { relation, turns, superseded, restoresDropped, added } = comparison;
  const cutsOthers =
    relation === 'different' && turns.some(({ old, changes }) => hasChange(changes, 'missing') && !had(old!));
  // A gap may stand for someone's edit. To cut it and put dropped turns back would undo that edit.
  const cutsGap = turns.some(({ old, now }) => !now && readGapKey(old!));
  const undoesOthers =
    (superseded || (restoresDropped && cutsGap)) && !(machine?.wroteLast(target) && held.turns.every(had));
  // Two chats of Cursor's must not take turns at overwriting one archived chat.
  const isTaken =
    target !== localId && machine?.isInCursor(target) && (relation === 'different' || added.length > 0);
  const standing =
    cutsOthers || undoesOthers || isTaken ? 'diverged' : relation === 'different' ? 'edited' : relation;
  return [{ target, held, version, comparison, standing }];
}

function placeIn(localId: string, candidate: ComparedChat, { machine }: Holdings): Placement {
  const { target, held, version, comparison, standing } = candidate;
  const inCursor = listTurnsInCursor(comparison, version, false);
  const isRetitled =
    comparison.retitled &&
    target === localId &&
    machine !== undefined &&
    inCursor.every(Boolean) &&
    machine.wroteLast(target);
  if (standing !== 'ahead' && standing !== 'edited' && !comparison.richer && !isRetitled) {
    return { ...leaveAsItIs(standing, target), chat: held, inCursor };
  }
  return {
    standing: standing === 'same' ? 'ahead' : standing,
    target,
    chat: comparison.merge(),
    isNews: true,
    inCursor: listTurnsInCursor(comparison, version, true),
    secrets: comparison.secrets,
  };
}

/** A fork's id comes from its first message of its own, so every workstation makes the same fork. */
function placeInFork(
  localId: string,
  { target, version, comparison }: ComparedChat,
  archive: Holdings,
  matcher: Matcher,
): Placement {
  const own = new Set(comparison.added);
  const names = version.turns.map(mainEntries).flatMap((entries) =>
    entries.map((entry, index) => {
      const text = matcher.normalise(describeEntry(entry));
      // Anyone can say "continue", so the start of the answer counts too, if there is one yet.
      const [reply] = entry.startsTurn ? listReplies(entries.slice(index)) : [];
      const plain = derivedId('fork', target, text);
      return { entry, plain, id: reply ? derivedId(plain, matcher.normalise(reply).slice(0, 40)) : plain };
    }),
  );
  const first = names.find(({ entry }) => own.has(entry));
  const id = first?.id ?? derivedId('fork', target, matcher.normalise(describeEntry(comparison.added[0]!)));
  // A forgotten fork may be named after another of these messages. That counts only on a machine that had the fork.
  const keys = listTurnKeys(version);
  const hadIt = (name: string): boolean =>
    archive.isForgotten(name) && (!archive.machine || keys.some(archive.machine.recall(name)));
  if (
    [id, first?.plain ?? id].some((name) => archive.isForgotten(name)) ||
    names.some((name) => hadIt(name.id) || hadIt(name.plain))
  ) {
    return leaveAsItIs('forgotten', target);
  }
  // The shared messages are taken from the archive, where they may be better redacted.
  const forked = { ...comparison.merge(), dropped: version.dropped };
  const placed = placeChat(id, forked, archive, matcher, localId);
  const secrets = new Map([...comparison.secrets, ...placed.secrets]);
  return { ...placed, standing: placed.standing === 'new' ? 'diverged' : placed.standing, secrets };
}

export function placeChat(
  id: string,
  version: Chat,
  archive: Holdings,
  matcher: Matcher,
  localId = id,
): Placement {
  const [original] = compareWithArchived(localId, id, version, archive, matcher);
  // The forks of another chat of Cursor's may be that chat's, so they can be continued but not edited.
  const isOthers = id !== localId && archive.machine?.isInCursor(id);
  const forks = archive
    .listForks(id)
    .flatMap((target) => compareWithArchived(localId, target, original?.version ?? version, archive, matcher))
    .filter(({ standing }) => !isOthers || standing !== 'edited');
  if (archive.isForgotten(id)) {
    // A fork outlives its original. Only a version that goes on from it may add to it.
    const heir = forks.find(({ standing }) => standing !== 'edited' && standing !== 'diverged');
    return heir ? placeIn(localId, heir, archive) : leaveAsItIs('forgotten', id);
  }
  if (!original) {
    return {
      ...leaveAsItIs('new', id),
      chat: version,
      isNews: true,
      inCursor: version.turns.map(() => true),
    };
  }

  const rank = ({ standing }: ComparedChat): number => PREFERENCE.indexOf(standing);
  const candidates = [original, ...forks].sort(
    (a, b) => rank(a) - rank(b) || b.comparison.shared - a.comparison.shared,
  );
  if (candidates[0]!.standing !== 'diverged') return placeIn(localId, candidates[0]!, archive);
  // A version from before an edit made elsewhere has nothing that the archive lacks.
  const holder = candidates.find(({ comparison }) => comparison.superseded || comparison.added.length === 0);
  return holder ? leaveAsItIs('diverged', holder.target) : placeInFork(localId, original, archive, matcher);
}

// Cursor may drop a turn from the archive only if this machine's Cursor once had it. A turn that it never
// had is someone else's, whatever workstation id they wrote under. So a machine remembers a key for each.

/** Nothing is lost with a gap, so every machine counts as having had it. */
export const GAP_KEY = 'gap';

/** One key for each turn. Equal turns are told apart by their number. */
export function listTurnKeys({ turns }: Chat): string[] {
  const counts = new Map<string, number>();
  return turns.map((turn) => {
    const ids = mainEntries(turn)
      .map(({ id }) => id)
      .join();
    addToCount(counts, ids);
    return readGapKey(turn) ? GAP_KEY : digest(ids, counts.get(ids)).slice(0, 12);
  });
}

/**
 * For each turn of the archived chat, after the merge if there is one, whether Cursor has all of it. Cursor
 * goes on from its database, so turns that a plain import put in the transcript alone do not count.
 */
export function listTurnsInCursor(
  { turns, relation }: Comparison,
  local: Chat,
  isMerged: boolean,
): boolean[] {
  const follows = isMerged && relation === 'different';
  return turns
    .filter(({ old, now }) => (follows ? now : isMerged || old))
    .map(({ old, now, changes }) => {
      if (!old || !now) return !old;
      return (follows || !hasChange(changes, 'missing')) && (!local.head || now.rows.length > 0);
    });
}

/** One archive's version of a chat. */
export interface Side {
  chat: Chat;
  writer: string | undefined;
}

interface Settlement extends Side {
  id: string;
  secrets: Secrets;
}

/**
 * Settles two archives' versions of one chat: one keeps the id, and the other is placed as an export would
 * place it. The first side keeps the id, unless the other way round spares a fork. A fork comes first in the result.
 */
export function mergeSides(
  id: string,
  first: Side,
  second: Side,
  archive: Holdings,
  matcher: Matcher,
): Settlement[] {
  const place = (keeper: Side, other: Side) => {
    const holdings = {
      ...archive,
      read: (wanted: string) => (wanted === id ? keeper.chat : archive.read(wanted)),
    };
    return { keeper, other, ...placeChat(id, other.chat, holdings, matcher) };
  };
  const forward = place(first, second);
  const backward = forward.standing === 'diverged' && forward.isNews ? place(second, first) : undefined;
  const { keeper, other, target, standing, chat, isNews, secrets } =
    backward && !(backward.standing === 'diverged' && backward.isNews) ? backward : forward;

  const kept: Settlement = { id, ...keeper, secrets };
  if (isNews) {
    const written = {
      id: target,
      chat: chat!,
      secrets,
      writer: (standing === 'behind' ? keeper : other).writer,
    };
    return target === id ? [written] : [written, kept];
  }
  if (standing !== 'diverged' || target !== id) return [kept];
  // The other side is from before an edit, or lacks turns. What it alone has dropped stays.
  const { newlyDropped } = compareChats(keeper.chat, other.chat, matcher);
  return [{ ...kept, chat: { ...keeper.chat, dropped: [...keeper.chat.dropped, ...newlyDropped] } }];
}
