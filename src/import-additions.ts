import { unsavedEvents, type Copy, type Turn } from './copy.js';
import { filesOf, parseCopy } from './copy-files.js';
import type { Row } from './cursor-row.js';
import { buildBubbles, isBuiltId } from './restore-build-rows.js';
import { joinLines, type Line } from './cursor-transcript.js';
import { compareCopies } from './merge-chats.js';
import type { Matcher } from './merge-match.js';
import type { ChatFiles } from './redact-chat.js';

/** Where the archived messages start that Cursor's database lacks. */
export interface Position {
  turn: number;
  skip: number;
}

function onlyStore(copy: Copy, store: keyof Turn): Copy {
  const turns = copy.turns
    .filter((turn) => turn[store].length > 0)
    .map((turn) => ({ lines: [], bubbles: [], [store]: turn[store] }));
  return { turns, dropped: [] };
}

/**
 * Cursor's transcript with what it lacks added. `own` gives Cursor's original text for one of its lines,
 * and `filled` an archived line with this machine's paths. Undefined if it is not simply behind.
 */
export function extendTranscript(
  archived: Copy,
  local: Copy,
  matcher: Matcher,
  own: (line: Line) => string | undefined,
  filled: (text: string) => string,
): string | undefined {
  const comparison = compareCopies(onlyStore(local, 'lines'), onlyStore(archived, 'lines'), matcher);
  if (comparison.relation !== 'ahead') return undefined;
  const lines = comparison.merge().turns.flatMap((turn) => turn.lines);
  return joinLines(
    lines.map((line) => ({
      ...line,
      before: filled(line.before),
      text: own(line) ?? filled(line.text),
      after: filled(line.after),
    })),
  );
}

/** Each turn's rows: the original ones, and built ones for what only the transcript has. */
export function restorableTurns({ turns }: Copy, id: string): Row[][] {
  return turns.map((turn, index) => [
    ...turn.bubbles.filter(({ lost }) => !lost),
    ...buildBubbles(unsavedEvents(turn, turns[index - 1]), `${id}:${index}`),
  ]);
}

/** Where to go on from, if Cursor's database has none of the chat or only its start. */
export function sidebarPosition(
  id: string,
  archived: Copy,
  local: Copy | undefined,
  matcher: Matcher,
): Position | undefined {
  const held = local && onlyStore(local, 'bubbles');
  const last = held?.turns.at(-1)?.bubbles;
  if (!held || !last) return { turn: 0, skip: 0 };
  const comparison = compareCopies(archived, held, matcher);
  if (comparison.relation !== 'same' && comparison.relation !== 'behind') {
    return undefined;
  }

  const turns = restorableTurns(archived, id);
  const turn = held.turns.length - 1;
  const readable = last.filter(({ lost }) => !lost);
  // Built rows and real ones divide a turn differently, so one kind cannot be continued with the other.
  const continues = readable.every(
    ({ record }, index) => isBuiltId(record.bubbleId) === isBuiltId(turns[turn]?.[index]?.record.bubbleId),
  );
  const position = continues ? { turn, skip: readable.length } : { turn: turn + 1, skip: 0 };
  return additionsFrom(turns, position).length > 0 ? position : undefined;
}

export function additionsFrom(turns: Row[][], { turn, skip }: Position): Row[] {
  return [...(turns[turn]?.slice(skip) ?? []), ...turns.slice(turn + 1).flat()];
}

/** The archived transcript, or one written from `state/` if its file is gone. */
export function wholeTranscript(files: ChatFiles): string {
  return files.raw || filesOf(parseCopy(files)).raw;
}
