import { isDeepStrictEqual } from 'node:util';
import type { Chat, Entry, Head } from './chat.js';
import { completeTurns, lineUp } from './chat-line-up.js';
import { parseRow, wholeRecord, type Row, type StoredChat } from './cursor-row.js';
import { findBlankFields } from './cursor-row-filter.js';
import { readTodoList } from './cursor-tools.js';
import { joinLines, parseTranscript } from './cursor-transcript.js';
import { markRebuiltLines, rebuildLines } from './cursor-transcript-write.js';
import { asString, dig, omit, type JsonObject } from './json.js';
import { isoTime } from './times.js';

/** A chat in Cursor's own records: what the stores give, redaction edits and the archive keeps. */
export interface Sources {
  transcript: string;
  stored?: StoredChat;
  dropped?: ({ record: JsonObject } | { line: string })[];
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

export function parseChat({ transcript, stored, dropped = [] }: Sources): Chat {
  const rows = stored?.rows.map((row) => parseRow({ ...row, blank: stored.blank }, stored.store)) ?? [];
  const lined = lineUp(parseTranscript(transcript), rows);
  const earlier = dropped.flatMap((item) =>
    'line' in item ? parseTranscript(item.line) : [parseRow(item, stored?.store ?? 'database')],
  );
  const turns = stored?.unmarked ? completeTurns(lined.turns.map(markRebuiltLines)) : lined.turns;
  return { head: stored && parseHead(stored), turns, dropped: earlier.concat(lined.dropped) };
}

/** Rows from two versions of a chat may have left out different empty fields. */
function shareBlankFields(entries: Entry[]): Pick<StoredChat, 'blank' | 'rows'> {
  const rows = entries.map(({ source }) => source as Row);
  const [first = {}, ...others] = new Set(rows.map((row) => row.blank));
  if (others.every((other) => isDeepStrictEqual(other, first))) {
    return { blank: first, rows: rows.map(({ record, order, lost }) => ({ record, order, lost })) };
  }
  const whole = rows.map((row) => ({ record: wholeRecord(row), order: row.order, lost: row.lost }));
  const blank = findBlankFields(whole);
  const names = Object.keys(blank);
  return { blank, rows: whole.map((row) => ({ ...row, record: omit(row.record, names) })) };
}

/** The reverse of `parseChat`. A turn that only a database has gets its lines rebuilt. */
export function toSources({ head, turns, dropped }: Chat): Sources {
  const texts = turns.map(({ rows, lines }) =>
    lines.length > 0 ? joinLines(lines) : rebuildLines(rows).join(''),
  );
  return {
    transcript: texts
      .map((text, n) => (text && !text.endsWith('\n') && n < turns.length - 1 ? `${text}\n` : text))
      .join(''),
    stored: head && {
      store: head.store,
      recovered: head.recovered,
      head: { ...(head.source as JsonObject), name: head.name },
      ...shareBlankFields(turns.flatMap(({ rows }) => rows)),
    },
    dropped: dropped.map(({ source }) =>
      typeof source === 'string' ? { line: source.trim() } : { record: (source as Row).record },
    ),
  };
}
