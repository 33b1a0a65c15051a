import type { Chat, Entry, Turn } from './chat.js';
import { isLostRow } from './chat-events.js';
import { completeTurns } from './chat-line-up.js';
import { OPENER } from './chat-placeholders.js';
import { parseChat } from './cursor-parse.js';
import { joinLines } from './cursor-transcript.js';
import { editLine } from './json-strings.js';
import type { LocalVersion } from './local-version.js';
import { addWordlessPrompts, compareChats } from './merge-chats.js';
import type { Matcher } from './merge-match.js';
import type { PathMap } from './path-map.js';
import { buildRows } from './restore-rows.js';
import { splitLines } from './text.js';

// What each of Cursor's stores lacks of an archived chat.

/** Where the archived messages start that Cursor's database lacks. */
export interface Position {
  turn: number;
  skip: number;
}

function keepOnly(chat: Chat, track: 'rows' | 'lines'): Chat {
  const turns = chat.turns.filter((turn) => turn[track].length > 0);
  return {
    turns: completeTurns(turns.map((turn) => ({ lines: [], rows: [], [track]: turn[track] }))),
    dropped: [],
  };
}

/** A transcript with this machine's paths. */
export function fillTranscript(text: string, paths: PathMap): string {
  return splitLines(text)
    .map((line) => (line.includes(OPENER) ? editLine(line, paths.fill) : line))
    .join('');
}

/** Cursor's transcript with what it lacks added. Undefined if it is not simply behind. */
export function extendTranscript(
  archived: Chat,
  { transcript, matcher }: LocalVersion,
  paths: PathMap,
): string | undefined {
  const comparison = compareChats(
    parseChat({ transcript: transcript.redacted }),
    keepOnly(archived, 'lines'),
    matcher,
  );
  if (comparison.relation !== 'ahead') return undefined;
  // Cursor's own lines keep their secrets and their bytes.
  const originals = splitLines(transcript.original);
  const own = new Map<string, string[]>();
  splitLines(transcript.redacted).forEach((text, index) =>
    (own.get(text.trim()) ?? own.set(text.trim(), []).get(text.trim())!).push(originals[index]!),
  );
  const merged = joinLines(comparison.merge().turns.flatMap((turn) => turn.lines));
  const lines = splitLines(merged).map((text) => {
    const original = own.get(text.trim())?.shift();
    return original === undefined
      ? fillTranscript(text, paths)
      : original.trimEnd() + text.slice(text.trimEnd().length);
  });
  return lines.join('');
}

/** A turn's rows: the original ones, and built ones for what only the transcript has. */
function restoreTurn(id: string, { rows, unsaved, prompt }: Turn, index: number): Entry[] {
  const recovered = prompt && isLostRow(rows[0]!) ? buildRows([prompt], `${id}:${index}:prompt`) : [];
  return [...recovered, ...rows.filter((row) => !isLostRow(row)), ...buildRows(unsaved, `${id}:${index}`)];
}

export function listAdditions(id: string, { turns }: Chat, { turn, skip }: Position): Entry[] {
  return turns
    .slice(turn)
    .flatMap((one, index) => restoreTurn(id, one, turn + index).slice(index === 0 ? skip : 0));
}

/** Where to go on from, if Cursor's database has none of the chat or only its start. */
export function findSidebarPosition(
  id: string,
  archived: Chat,
  local: Chat,
  matcher: Matcher,
): Position | undefined {
  const held = addWordlessPrompts(keepOnly(local, 'rows'), archived, matcher);
  const turn = held.turns.length - 1;
  if (turn < 0) return { turn: 0, skip: 0 };
  if (!['same', 'behind'].includes(compareChats(archived, held, matcher).relation)) return undefined;
  const readable = held.turns[turn]!.rows.filter((row) => !isLostRow(row));
  const restored = listAdditions(
    id,
    { ...archived, turns: archived.turns.slice(0, turn + 1) },
    { turn, skip: 0 },
  );
  // Built rows and real ones divide a turn differently, so one kind cannot be continued with the other.
  const continues = readable.every(({ rebuilt }, index) => rebuilt === (restored[index]?.rebuilt ?? false));
  const position = continues ? { turn, skip: readable.length } : { turn: turn + 1, skip: 0 };
  return listAdditions(id, archived, position).length > 0 ? position : undefined;
}
