import type { Entry } from './chat.js';
import { findPrompt, isLostRow, listSteps, message } from './chat-events.js';
import { readPromptMinute } from './chat-line-up.js';
import { mayStopAt, type Cut, type OpenEnds } from './chat-unfinished.js';
import { readGapKey } from './chat-withheld.js';
import { addToCount, addToList } from './maps.js';
import { describeEntry, type Match, type Matcher } from './merge-match.js';
import { byFit, byKey, fromStart, pairUp } from './pairing.js';

/** One message's fate between an older and a newer version. */
export interface Change {
  old?: Entry;
  now?: Entry;
  kind: Match['growth'] | 'added' | 'missing';
  secrets?: Match['secrets'];
}

/** The id where it is the database's own, and so tells equal messages apart. */
export function rowId(entry: Entry | undefined): string | undefined {
  return entry?.store === 'database' && !entry.rebuilt ? entry.id : undefined;
}

/** Whether `short`, with which `long` starts, is an earlier form of it rather than another message. */
function isUnfinished(short: Entry, long: Entry, cut: Cut, ends: OpenEnds): boolean {
  if (short.id === long.id || listSteps(short.events)[0]?.result?.status === 'running') return true;
  if (rowId(short) && rowId(long)) return false;
  // What CAM rebuilt lacks the visible reasoning that Cursor puts on further lines.
  return (short.rebuilt && cut === 'line') || mayStopAt(cut, short.events[0], ends);
}

export function compareEntries(old: Entry[], now: Entry[], matcher: Matcher, ends: OpenEnds): Change[] {
  if (old.length === now.length && old.every((entry, index) => entry === now[index])) {
    return old.map((entry) => ({ old: entry, now: entry, kind: 'same' }));
  }
  const [oldIds, nowIds] = [old, now].map((entries) => new Set(entries.map(({ id }) => id)));
  // A lost message can stand for any other, unless its own row is there to be found.
  const isMisplaced = (lost: Entry, other: Entry, ids: Set<string>): boolean =>
    isLostRow(lost) && lost.id !== other.id && ids.has(lost.id);
  const compare = (a: Entry, b: Entry): Match | undefined => {
    const match = matcher.matchEntries(a, b);
    const [short, long] = match?.growth === 'shorter' ? [b, a] : [a, b];
    return !match?.cut || isUnfinished(short, long, match.cut, ends) ? match : undefined;
  };
  const fits = (a: Entry, b: Entry): boolean =>
    !isMisplaced(a, b, nowIds!) && !isMisplaced(b, a, oldIds!) && compare(a, b) !== undefined;
  const pairs = pairUp(old, now, [
    byKey((entry) => rowId(entry) && entry.id + describeEntry(entry)),
    fromStart(fits),
    byKey(describeEntry),
    byFit(fits),
  ]);
  return pairs.flatMap(([a, b]): Change[] => {
    const match = a && b && compare(a, b);
    if (match) return [{ old: a, now: b, kind: match.growth, secrets: match.secrets }];
    const apart: Change[] = [
      { old: a, kind: 'missing' },
      { now: b, kind: 'added' },
    ];
    return apart.filter((change) => change.old ?? change.now);
  });
}

/** Whether a message that says something had one of these fates. */
export function hasChange(changes: Change[], ...kinds: Change['kind'][]): boolean {
  return changes.some(
    ({ kind, old, now }) => kinds.includes(kind) && (now?.events.length || old?.events.length),
  );
}

export function listMissing(changes: Change[]): Entry[] {
  return changes.flatMap(({ kind, old }) => (kind === 'missing' && old?.events.length ? [old] : []));
}

export function listAdded(changes: Change[]): Entry[] {
  return changes.flatMap(({ kind, now }) => (kind === 'added' && now?.events.length ? [now] : []));
}

const hasBuiltPlan = ({ events }: Entry): boolean =>
  events.some((event) => event.type === 'tool_call' && event.plan?.built);

/** The older side's text is kept wherever it says as much: it may be better redacted, or not yet pruned. */
export function mergeEntries(changes: Change[], cut: boolean): Entry[] {
  return changes.flatMap(({ old, now, kind }) => {
    if (!old || !now) return now ?? (cut ? [] : old!);
    // A plan that is marked as built is not updated from its file again, so the mark must be taken over.
    const kept = kind === 'grown' || (hasBuiltPlan(now) && !hasBuiltPlan(old)) ? now : old;
    return kept.padding === now.padding ? kept : { ...kept, padding: now.padding };
  });
}

/** The entries that `others` lacks. Each of those accounts for one, so equal messages are counted. */
function subtract(entries: Entry[], others: Entry[], matcher: Matcher, byId: boolean): Entry[] {
  if (entries.length === 0) return entries;
  const identity = (entry: Entry): string => {
    const [first] = entry.events;
    if (entry.store === 'transcript') return `line ${first?.type === 'message' ? first.time : ''}`;
    return `row ${byId ? rowId(entry) : ''}`;
  };
  const spare = new Map<string, Entry[]>();
  for (const other of others) addToList(spare, identity(other) + describeEntry(other), other);
  const used = new Set<Entry | undefined>();
  const left = entries.filter((entry) => {
    const twin = spare.get(identity(entry) + describeEntry(entry))?.pop();
    used.add(twin);
    return !twin;
  });
  // What remains may differ only in its redaction or its paths.
  const isSame = (a: Entry, b: Entry): boolean =>
    identity(a) === identity(b) && matcher.matchEntries(a, b)?.growth === 'same';
  const unused = others.filter((other) => !used.has(other));
  const normalised = byKey<Entry>((entry) => identity(entry) + matcher.normalise(describeEntry(entry)));
  return pairUp(unused, left, [normalised, byFit(isSame)]).flatMap(([other, entry]) => (other ? [] : entry));
}

/** What a rebuilt line keeps of each event in a row: the words and a prompt's minute, or that a call was made. */
function reduceToRebuilt(entry: Entry): Entry[] {
  const texts = entry.events.flatMap((event) => {
    if (event.type !== 'message') return event.type === 'tool_call' ? event.type : [];
    if (event.role === 'user') return `${readPromptMinute([entry])} ${event.text}`;
    return event.role === 'assistant' ? event.text : [];
  });
  return texts.map((text) => ({ ...entry, store: 'transcript', events: [message('assistant', text)] }));
}

/**
 * Like `subtract`, but also takes away the lines that CAM rebuilt from dropped rows, if those account for them all.
 * The archive does not keep such lines, but an import may have left them in Cursor.
 */
export function subtractWithRebuilt(
  all: Entry[],
  dropped: Entry[],
  matcher: Matcher,
  byId: boolean,
): Entry[] {
  // Cursor's own lines come first, or a rebuilt one would use up the dropped line that equals both.
  const ordered = all.toSorted((a, b) => Number(Boolean(a.rebuilt)) - Number(Boolean(b.rebuilt)));
  const entries = subtract(ordered, dropped, matcher, byId);
  // A gap's line is not built from its row.
  const isFromRow = (entry: Entry): boolean =>
    entry.store === 'transcript' && Boolean(entry.rebuilt) && !readGapKey({ rows: [], lines: [entry] });
  const lines = new Set(entries.filter(isFromRow));
  if (lines.size === 0) return entries;
  const rows = dropped.filter(({ store }) => store !== 'transcript');
  const left = subtract([...lines].flatMap(reduceToRebuilt), rows.flatMap(reduceToRebuilt), matcher, false);
  return left.length > 0 ? entries : entries.filter((entry) => !lines.has(entry));
}

/** For each prompt of a transcript, all that its turn says. */
function describeByPrompt(entries: Entry[]): Map<Entry, string> {
  const starts = [...entries.keys()].filter((index) => entries[index]!.startsTurn);
  const turns = starts.map((start, n) => entries.slice(start, starts[n + 1]));
  return new Map(
    turns
      .filter(([prompt]) => prompt!.store === 'transcript')
      .map((turn) => [turn[0]!, turn.map(describeEntry).join('\n')]),
  );
}

/**
 * Like `subtractWithRebuilt`. It also matches a timed and an untimed prompt, by their replies. Where `entries` may
 * have been said since, a time of theirs is believed.
 */
export function subtractDropped(
  entries: Entry[],
  others: Entry[],
  matcher: Matcher,
  { byId = false, mayBeNewer = false } = {},
): Entry[] {
  const left = subtractWithRebuilt(entries, others, matcher, byId);
  if (left.length === 0) return left;
  const [ours, theirs] = [describeByPrompt(entries), describeByPrompt(others)];
  const hasTime = ({ events }: Entry): boolean => Boolean(findPrompt(events)?.time);
  const spare = new Map<string, number>();
  for (const other of subtract(others, entries, matcher, false).filter((one) => theirs.has(one))) {
    if (hasTime(other) || !mayBeNewer) addToCount(spare, `${hasTime(other)} ${theirs.get(other)}`);
  }
  return left.filter((entry) => {
    const key = `${!hasTime(entry)} ${ours.get(entry)}`;
    addToCount(spare, key, -1);
    return spare.get(key)! < 0;
  });
}
