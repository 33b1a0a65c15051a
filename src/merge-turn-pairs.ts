import type { Chat, Turn } from './chat.js';
import { findPrompt, isLostRow, mainEntries } from './chat-events.js';
import { completeTurns, moveRows } from './chat-line-up.js';
import { hashWords } from './chat-reading.js';
import { findOpenEnds } from './chat-unfinished.js';
import { listDroppedGaps, readGapKey } from './chat-withheld.js';
import { hasChange, rowId } from './merge-entries.js';
import { describeEntry, wasMisread, type Matcher } from './merge-match.js';
import { compareLoneTurn, compareTurns, type TurnComparison } from './merge-turns.js';
import { byFit, byKey, fromStart, pairUp, type Pass } from './pairing.js';
import { squeeze } from './text.js';

// Which turn of one version of a chat is which turn of another.

function haveSamePrompt(old: Turn, now: Turn, matcher: Matcher): boolean {
  const firsts = [
    [old.rows[0], now.rows[0]],
    [old.lines[0], now.lines[0]],
    [mainEntries(old)[0], mainEntries(now)[0]],
  ];
  return firsts.some(([a, b]) => {
    if (!a || !b) return false;
    if (isLostRow(a) || isLostRow(b)) return true;
    const [left, right] = [findPrompt(a.events)?.text, findPrompt(b.events)?.text];
    if (left === undefined || right === undefined) return left === right;
    if (wasMisread(a, b)) return true;
    if (matcher.matchTexts(left, right)?.growth === 'same') return true;
    return a.store !== b.store && squeeze(matcher.normalise(left)) === squeeze(matcher.normalise(right));
  });
}

/** Equal gaps are not told apart: once their words are gone, a row may be lined up with any of them. */
const turnId = (turn: Turn): string | undefined => (readGapKey(turn) ? undefined : rowId(turn.rows[0]));

const hashPrompt = (turn: Turn): string =>
  hashWords(findPrompt(mainEntries(turn)[0]?.events ?? [])?.text ?? '');

/** What tells one "continue" from the next: its row's id, or failing that its time. */
function identifyTurn({ rows, lines }: Turn): string | undefined {
  const prompt = findPrompt((rows[0] ?? lines[0])?.events ?? []);
  const mark = rowId(rows[0]) ?? prompt?.time;
  return mark && `${mark} ${prompt?.text}`;
}

/** If the other version has a turn's rows in a later one of several equal turns, that is their place. */
function moveRowsAsIn(others: Turn[], turns: Turn[], matcher: Matcher): Turn[] {
  if (turns.every(({ rows }) => rows.length > 0)) return turns;
  const places = new Map(others.map((turn, index) => [turnId(turn), index]));
  let inStep: number | undefined;
  const moved = moveRows(turns, (turn) => {
    const place = turnId(turn) ? places.get(turnId(turn)) : undefined;
    inStep ??= fromStart<Turn>((a, b) => haveSamePrompt(a, b, matcher))(turns, others).length;
    return place !== undefined && place < inStep ? place : undefined;
  });
  return moved === turns ? turns : completeTurns(moved);
}

export interface PairedTurns {
  turns: TurnComparison[];
  /** False if the versions share no row id, as when Cursor has given all rows new ones. */
  idsHold: boolean;
}

/** Pairs turns by id where they have one, and by content otherwise. For `partAt`, see `compareChats`. */
export function pairTurns(older: Chat, newer: Chat, matcher: Matcher, partAt = Infinity): PairedTurns {
  const old = moveRowsAsIn(newer.turns, older.turns, matcher);
  const now = moveRowsAsIn(older.turns, newer.turns, matcher);
  const ends = findOpenEnds(old, now);
  const compared = new Map<Turn, TurnComparison>();
  const compare = (a: Turn, b: Turn): TurnComparison =>
    compared.get(b)?.old === a
      ? compared.get(b)!
      : compared.set(b, compareTurns(a, b, matcher, ends)).get(b)!;
  const agree = (a: Turn, b: Turn): boolean =>
    haveSamePrompt(a, b, matcher) &&
    !(hasChange(compare(a, b).changes, 'added') && hasChange(compare(a, b).changes, 'missing'));
  const oldKeys = new Set(old.map(identifyTurn));
  const idsHold = now.some((turn) => rowId(turn.rows[0]) && oldKeys.has(identifyTurn(turn)));
  const areOtherRows = (a: Turn, b: Turn): boolean =>
    Boolean(turnId(a) && turnId(b)) && turnId(a) !== turnId(b);
  // A gap stands for any turn with its prompt, and a turn that equals a dropped one may be that one.
  // So neither decides which other turns are partners.
  const dropped = new Set([...older.dropped, ...newer.dropped].map(describeEntry));
  const isAmbiguous = (turn: Turn): boolean =>
    readGapKey(turn) !== undefined ||
    [turn.rows, turn.lines].some(
      (entries) => entries.length > 0 && entries.every((entry) => dropped.has(describeEntry(entry))),
    );
  const byContent = (key: (turn: Turn) => string) =>
    byKey<Turn>((turn) => (isAmbiguous(turn) || (idsHold && turnId(turn)) ? undefined : key(turn)));

  // Two gaps are sure partners only where no other turn has their prompt, not even a dropped gap.
  const droppedGaps = new Set([older, newer].flatMap(listDroppedGaps));
  const pairGaps: Pass<Turn> = (left, right) => {
    const answered = [...left, ...right].flatMap((turn) => (readGapKey(turn) ? [] : hashPrompt(turn)));
    const repeated = new Set<string | undefined>([...droppedGaps, ...answered]);
    return byKey<Turn>((turn) => (repeated.has(readGapKey(turn)) ? undefined : readGapKey(turn)))(
      left,
      right,
    );
  };

  const pairs = pairUp(old, now, [
    byKey((turn) => (readGapKey(turn) ? undefined : identifyTurn(turn))),
    fromStart(agree),
    byContent((turn) => mainEntries(turn).map(describeEntry).join('\n')),
    byContent((turn) => turn.lines.map(({ id }) => id).join()),
    pairGaps,
    byFit((a, b) => !(idsHold && areOtherRows(a, b)) && agree(a, b)),
    byFit((a, b) => !areOtherRows(a, b) && haveSamePrompt(a, b, matcher)),
  ]);
  const parted = pairs.splice(partAt);
  const turns = pairs.map(([a, b]) => (a && b ? compare(a, b) : compareLoneTurn(a, b)));
  for (const [a] of parted) if (a) turns.push(compareLoneTurn(a, undefined));
  for (const [, b] of parted) if (b) turns.push(compareLoneTurn(undefined, b));
  return { turns, idsHold };
}
