import { listTexts } from './chat.js';
import {
  eventsOf,
  isBubble,
  mainParts,
  transcriptOf,
  unsavedEvents,
  type Bubble,
  type Part,
  type Turn,
} from './copy.js';
import { isBuiltId } from './restore-build-rows.js';
import type { Line } from './cursor-transcript.js';
import { compareParts, has, mergeParts, missingIn, type Change } from './merge-entries.js';
import type { Matcher } from './merge-match.js';

export interface TurnComparison {
  /** The changes in the store that speaks for this turn. */
  changes: Change[];
  /** Changes in either store, for the secrets that they reveal. */
  all?: Change[];
  /** The newer side has detail that the older lacks, though no new message. */
  richer: boolean;
  /** Both sides in one. To `follow` is to drop what the newer side no longer has. */
  merge(follow: boolean): Merged;
}

interface Merged {
  turn: Turn | undefined;
  dropped: Part[];
}

/** Whether CAM wrote these lines from the turn's database rows, so that they hold nothing of their own. */
function areDerived(lines: Line[], bubbles: Bubble[]): boolean {
  const derived = bubbles.length > 0 ? transcriptOf(bubbles).trimEnd() : undefined;
  return lines.map(({ text }) => text.trimEnd()).join('\n') === derived;
}

function holdsReplies(holder: Part[], replies: string[], matcher: Matcher): boolean {
  const text = matcher.normalise(listTexts(eventsOf(holder), 'assistant').join('\n'));
  return replies.every((reply) => text.includes(matcher.normalise(reply).trim()));
}

/** With no store in common only the replies can be compared, and only loosely. */
function compareAcrossStores(old: Turn, now: Turn, matcher: Matcher): TurnComparison | undefined {
  const repliesOf = (part: Part): string[] => listTexts(part.events, 'assistant');
  const stored = now.bubbles.flatMap(repliesOf);
  const added = now.bubbles.filter((bubble) => !holdsReplies(old.lines, repliesOf(bubble), matcher));
  const missing = old.lines.filter(
    (line) => repliesOf(line).length > 0 && !stored.some((reply) => holdsReplies([line], [reply], matcher)),
  );
  if (added.length === 0 || missing.length === 0) return undefined;
  return {
    changes: [
      ...missing.map((old): Change => ({ kind: 'missing', old })),
      ...added.map((now): Change => ({ kind: 'added', now })),
    ],
    richer: true,
    merge: () => ({ turn: now, dropped: old.lines.slice(1) }),
  };
}

/** How two transcripts of a turn fit: `replace` is Cursor's own in the place of one that CAM wrote. */
type Fit = 'absent' | 'agree' | 'replace' | 'clash';

/** One turn as two copies have it, each in one store or in both. */
class SharedTurn implements TurnComparison {
  readonly changes: Change[];
  readonly all: Change[];
  readonly richer: boolean;
  private readonly lines: Change<Line>[];
  private readonly bubbles: Change<Bubble>[];
  private readonly bothStored: boolean;
  private readonly fit: Fit;
  /** The store that speaks for the turn, if the two sides have one in common. */
  private readonly judge: keyof Turn | undefined;

  constructor(
    private readonly old: Turn,
    private readonly now: Turn,
    private readonly matcher: Matcher,
  ) {
    this.lines = compareParts(old.lines, now.lines, matcher);
    this.bubbles = compareParts(old.bubbles, now.bubbles, matcher);
    this.all = [...this.lines, ...this.bubbles];
    this.bothStored = old.bubbles.length > 0 && now.bubbles.length > 0;
    this.fit = this.fitOfLines();
    this.judge = this.chooseJudge();
    this.changes = this.judgedChanges();
    const linesGained = this.fit === 'replace' || (this.fit !== 'clash' && has(this.lines, 'added', 'grown'));
    this.richer = linesGained || has(this.bubbles, 'added', 'grown');
  }

  merge(follow: boolean): Merged {
    const { old, now, fit } = this;
    const isCut = follow && has(this.changes, 'missing');
    const rowsChange = isCut || has(this.bubbles, 'added', 'grown');
    const cutsBubbles = isCut && (this.judge === 'bubbles' || now.bubbles.length === 0);
    // Over the same rows, two workstations' transcripts would otherwise replace each other for ever.
    const cutsLines = isCut || fit === 'replace' || (fit === 'clash' && rowsChange);
    const bubbles = mergeParts(this.bubbles, cutsBubbles);
    const lines = fit === 'clash' && !cutsLines ? old.lines : mergeParts(this.lines, cutsLines);
    const derived = (some: Line[]): boolean => bubbles.length > 0 && areDerived(some, old.bubbles);
    return {
      // With no lines, the turn's transcript is written anew from its rows.
      turn: { bubbles, lines: rowsChange && derived(lines) ? [] : lines },
      dropped: [
        ...(cutsBubbles ? missingIn(this.bubbles) : []),
        ...(cutsLines && !derived(old.lines) ? missingIn(this.lines) : []),
      ],
    };
  }

  private fitOfLines(): Fit {
    const { old, now, lines } = this;
    if (old.lines.length === 0 || now.lines.length === 0) return 'absent';
    if (!has(lines, 'added') || !has(lines, 'missing')) return 'agree';
    const saysTheSame =
      this.bothStored || holdsReplies(now.lines, listTexts(eventsOf(old.bubbles), 'assistant'), this.matcher);
    return saysTheSame && areDerived(old.lines, old.bubbles) ? 'replace' : 'clash';
  }

  private chooseJudge(): keyof Turn | undefined {
    const { old, now, fit } = this;
    const endsOtherwise =
      fit === 'clash' &&
      !has(this.bubbles, 'added') &&
      !holdsReplies([...old.lines, ...old.bubbles], listTexts(unsavedEvents(now), 'assistant'), this.matcher);
    if (this.bothStored && !endsOtherwise) return 'bubbles';
    return fit === 'agree' || fit === 'clash' ? 'lines' : undefined;
  }

  private judgedChanges(): Change[] {
    const { lines, bubbles } = this;
    if (this.judge === undefined) return [{ kind: 'same', old: mainParts(this.old)[0] }];
    if (this.judge === 'lines') return lines;
    // After a plain import, the transcript has what the database still lacks.
    const linesMakeUp = this.fit !== 'absent' && !has(lines, 'missing', 'shorter') && !has(bubbles, 'added');
    return linesMakeUp ? bubbles.filter(({ kind }) => kind !== 'missing' && kind !== 'shorter') : bubbles;
  }
}

export function compareTurns(old: Turn, newer: Turn, matcher: Matcher): TurnComparison {
  // Rows that an import built from the transcript tell nothing that the transcript does not.
  const now = { ...newer, bubbles: newer.bubbles.filter(({ record }) => !isBuiltId(record.bubbleId)) };
  const sharesNoStore = old.bubbles.length === 0 && now.lines.length === 0;
  return (
    (sharesNoStore ? compareAcrossStores(old, now, matcher) : undefined) ?? new SharedTurn(old, now, matcher)
  );
}

/** A turn that only one side has. */
export function loneTurn(turn: Turn, kind: 'added' | 'missing'): TurnComparison {
  return {
    changes: mainParts(turn).map((part) => (kind === 'added' ? { kind, now: part } : { kind, old: part })),
    richer: false,
    merge(follow) {
      if (kind === 'added' || !follow) return { turn, dropped: [] };
      const lines = areDerived(turn.lines, turn.bubbles) ? [] : turn.lines;
      return {
        turn: undefined,
        dropped: [...turn.bubbles, ...lines].filter(
          (part) => part.events.length > 0 && !(isBubble(part) && part.lost),
        ),
      };
    },
  };
}
