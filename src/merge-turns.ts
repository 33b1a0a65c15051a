import type { Entry, Event, Tracks, Turn } from './chat.js';
import { isLostRow, joinEvents, listReplies, mainEntries } from './chat-events.js';
import { holdsReply, listReplyEvents, type OpenEnds } from './chat-unfinished.js';
import { readGapKey } from './chat-withheld.js';
import { compareEntries, hasChange, listMissing, mergeEntries, type Change } from './merge-entries.js';
import type { Matcher } from './merge-match.js';

/** One turn, as an older and a newer version of a chat have it. */
export interface TurnComparison {
  old?: Turn;
  now?: Turn;
  /** The changes in the store that speaks for this turn. */
  changes: Change[];
  /** The changes in both stores. */
  all: Change[];
  /** The newer side has detail that the older lacks, though perhaps no new message. */
  richer: boolean;
  /** Both sides in one. To `follow` is to drop what the newer side no longer has. */
  merge(follow: boolean): { turn?: Tracks; dropped: Entry[] };
}

function holdsReplies(holder: Entry[], events: Event[], matcher: Matcher, ends: OpenEnds): boolean {
  const text = matcher.normalise(listReplies(holder).join('\n'));
  return listReplyEvents(events).every((reply) =>
    holdsReply(text, matcher.normalise(reply.text), reply, ends),
  );
}

const asMissing = (old: Entry): Change => ({ kind: 'missing', old });
const asAdded = (now: Entry): Change => ({ kind: 'added', now });
const areRebuilt = (lines: Entry[]): boolean => lines.every(({ rebuilt }) => rebuilt);

/** For what is dropped of a turn that stays. */
function markWithoutPrompt(entries: Entry[]): Entry[] {
  const [first] = entries;
  return first && !first.startsTurn ? entries.with(0, { ...first, withoutPrompt: true }) : entries;
}

/** A turn that only one side has. */
export function compareLoneTurn(old: Turn | undefined, now: Turn | undefined): TurnComparison {
  const turn = (old ?? now)!;
  const change = old ? asMissing : asAdded;
  const entries = [...turn.rows, ...turn.lines];
  const isWorthKeeping = (entry: Entry): boolean =>
    entry.events.length > 0 && !isLostRow(entry) && !(entry.rebuilt && entry.padding && turn.rows.length > 0);
  return {
    old,
    now,
    changes: mainEntries(turn).map(change),
    all: entries.map(change),
    richer: false,
    merge: (follow) => (old && follow ? { dropped: entries.filter(isWorthKeeping) } : { turn, dropped: [] }),
  };
}

/** Lines against rows: only the replies can be compared, and only loosely. Undefined if they do not clash. */
function compareAcrossStores(
  old: Turn,
  now: Turn,
  matcher: Matcher,
  ends: OpenEnds,
): TurnComparison | undefined {
  const stored = listReplyEvents(joinEvents(now.rows));
  const added = now.rows.filter((row) => !holdsReplies(old.lines, row.events, matcher, ends));
  const missing = old.lines.filter(
    (line) =>
      listReplies([line]).length > 0 && !stored.some((reply) => holdsReplies([line], [reply], matcher, ends)),
  );
  if (added.length === 0 || missing.length === 0) return undefined;
  const changes = [...missing.map(asMissing), ...added.map(asAdded)];
  return {
    old,
    now,
    changes,
    all: changes,
    richer: true,
    merge: () => ({ turn: now, dropped: markWithoutPrompt(old.lines.slice(1)) }),
  };
}

/** How two transcripts of a turn fit: `replace` is another in the place of one that CAM rebuilt. */
function fitLines(
  old: Turn,
  now: Turn,
  lines: Change[],
  matcher: Matcher,
  ends: OpenEnds,
): 'absent' | 'agree' | 'replace' | 'clash' {
  if (old.lines.length === 0 || now.lines.length === 0) return 'absent';
  if (!hasChange(lines, 'added') || !hasChange(lines, 'missing')) return 'agree';
  if (old.rows.length === 0 || !areRebuilt(old.lines) || areRebuilt(now.lines)) return 'clash';
  return now.rows.length > 0 || holdsReplies(now.lines, joinEvents(old.rows), matcher, ends)
    ? 'replace'
    : 'clash';
}

export function compareTurns(old: Turn, newer: Turn, matcher: Matcher, ends: OpenEnds): TurnComparison {
  // A gap has no detail that another store could add.
  if (readGapKey(old) && readGapKey(old) === readGapKey(newer)) {
    const changes: Change[] = [{ kind: 'same', old: mainEntries(old)[0], now: mainEntries(newer)[0] }];
    return {
      old,
      now: newer,
      changes,
      all: changes,
      richer: false,
      merge: () => ({ turn: old, dropped: [] }),
    };
  }
  // Rows that an import built from the transcript tell nothing that the transcript does not.
  const now = { ...newer, rows: newer.rows.filter(({ rebuilt }) => !rebuilt) };
  const clash = old.rows.length + now.lines.length === 0 && compareAcrossStores(old, now, matcher, ends);
  if (clash) return clash;

  const lines = compareEntries(old.lines, now.lines, matcher, ends);
  const rows = compareEntries(old.rows, now.rows, matcher, ends);
  const fit = fitLines(old, now, lines, matcher, ends);
  const endsOtherwise =
    fit === 'clash' &&
    !hasChange(rows, 'added') &&
    !holdsReplies([...old.lines, ...old.rows], now.unsaved, matcher, ends);
  const rowsSpeak = old.rows.length > 0 && now.rows.length > 0 && !endsOtherwise;
  // After a plain import, the transcript has what the database still lacks.
  const transcriptHasMissingRows =
    fit !== 'absent' && !hasChange(lines, 'missing', 'shorter') && !hasChange(rows, 'added');
  let changes: Change[] = [{ kind: 'same', old: mainEntries(old)[0] }];
  if (rowsSpeak) {
    changes = rows.filter(
      ({ kind }) => !transcriptHasMissingRows || (kind !== 'missing' && kind !== 'shorter'),
    );
  } else if (fit === 'agree' || fit === 'clash') changes = lines;
  const rowsGained = hasChange(rows, 'added', 'grown');

  return {
    old,
    now: newer,
    changes,
    all: [...lines, ...rows],
    richer: rowsGained || fit === 'replace' || (fit !== 'clash' && hasChange(lines, 'added', 'grown')),
    merge(follow) {
      const isCut = follow && hasChange(changes, 'missing');
      const cutsRows = isCut && (rowsSpeak || now.rows.length === 0);
      // Over the same rows, two workstations' transcripts would otherwise replace each other for ever.
      const cutsLines = isCut || fit === 'replace' || (fit === 'clash' && rowsGained);
      const turn = {
        rows: mergeEntries(rows, cutsRows),
        lines: fit === 'clash' && !cutsLines ? old.lines : mergeEntries(lines, cutsLines),
      };
      const droppedLines = cutsLines ? listMissing(lines) : [];
      // With no lines, they are rebuilt from the new rows.
      if (
        turn.rows.length > 0 &&
        (isCut || rowsGained) &&
        areRebuilt(turn.lines) &&
        !transcriptHasMissingRows
      ) {
        turn.lines = [];
      }
      return {
        turn,
        dropped: [
          ...markWithoutPrompt(cutsRows ? listMissing(rows) : []),
          ...markWithoutPrompt(droppedLines.filter(({ rebuilt }) => !rebuilt || old.rows.length === 0)),
        ],
      };
    },
  };
}
