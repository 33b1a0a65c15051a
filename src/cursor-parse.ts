import type { Chat, Entry, Head, Tracks } from './chat.js';
import { completeTurns, lineUp } from './chat-line-up.js';
import { parseRow, shareBlankFields, type Row, type StoredChat } from './cursor-row.js';
import { readTodoList } from './cursor-tools.js';
import { parseTranscript, rebuildLines, toTranscript } from './cursor-transcript.js';
import { asString, dig, type JsonObject } from './json.js';
import { splitLines } from './text.js';
import { isoTime } from './times.js';

/** A chat in Cursor's own records: what the stores give, redaction edits and the archive keeps. */
export interface Sources {
  /** Its lines, each with its line end. */
  transcript: string[];
  stored?: StoredChat;
  dropped?: (({ record: JsonObject } | { line: string }) & Pick<Entry, 'withoutPrompt'>)[];
}

function parseHead({ store, head, recovered }: StoredChat): Head {
  return {
    store,
    name: asString(head.name),
    created: isoTime(head.createdAt),
    updated: isoTime(head.lastUpdatedAt),
    model: asString(dig(head, 'modelConfig', 'modelName')),
    todos: readTodoList(head.todos),
    recovered,
    source: head,
  };
}

/** If git takes a chat's two files in mid-change, the old transcript ends with turns that the new state has dropped. */
function withoutListed(lines: Entry[], listed: Entry[]): Entry[] {
  const ids = listed.filter(({ store }) => store === 'transcript').map(({ id }) => id);
  let shared = 0;
  while (shared < lines.length && lines.at(-1 - shared)!.id === ids.at(-1 - shared)) shared++;
  const start = lines.findIndex(({ startsTurn }, index) => startsTurn && index >= lines.length - shared);
  return start < 0 ? lines : lines.slice(0, start);
}

/** `before` is the start of the chat, where the sources hold only the rest. */
export function parseChat(
  { transcript, stored, dropped = [] }: Sources,
  before: Tracks = { rows: [], lines: [] },
): Chat {
  const rows =
    stored?.rows.map(({ record, order, lost, lacks }) =>
      parseRow({ record, order, lost, lacks, blank: stored.blank }, stored.store),
    ) ?? [];
  const lined = lineUp(
    before.lines.concat(parseTranscript(transcript)),
    before.rows.concat(rows),
    stored?.transcriptOnly,
  );
  const earlier = dropped.flatMap((item) => {
    const entries =
      'line' in item ? parseTranscript(splitLines(item.line)) : [parseRow(item, stored?.store ?? 'database')];
    return item.withoutPrompt ? entries.map((entry) => ({ ...entry, withoutPrompt: true })) : entries;
  });

  return {
    head: stored && parseHead(stored),
    turns: lined.turns,
    dropped: earlier.concat(withoutListed(lined.dropped, earlier)),
  };
}

/** Gives the turns that only a database has the lines that the archive will hold for them. */
export function withRebuiltLines(chat: Chat): Chat {
  if (chat.turns.every(({ lines }) => lines.length > 0)) return chat;
  const turns = chat.turns.map((turn) =>
    turn.lines.length > 0 ? turn : { ...turn, lines: parseTranscript(rebuildLines(turn.rows)) },
  );
  return { ...chat, turns: completeTurns(turns) };
}

/** The reverse of `parseChat`. A turn that only a database has gets its lines rebuilt. */
export function toSources({ head, turns, dropped }: Chat): Sources {
  const lines = turns.flatMap((turn) =>
    turn.lines.length > 0 ? turn.lines : parseTranscript(rebuildLines(turn.rows)),
  );
  return {
    transcript: toTranscript(lines),
    stored: head && {
      store: head.store,
      recovered: head.recovered,
      head: { ...(head.source as JsonObject), name: head.name },
      transcriptOnly: [...turns.keys()].filter((index) => turns[index]!.rows.length === 0),
      ...shareBlankFields(turns.flatMap(({ rows }) => rows.map(({ source }) => source as Row))),
    },
    dropped: dropped.map(({ source, withoutPrompt }) => ({
      withoutPrompt,
      ...(typeof source === 'string' ? { line: source.trim() } : { record: (source as Row).record }),
    })),
  };
}
