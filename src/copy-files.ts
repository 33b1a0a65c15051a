import { combine, isBubble, transcriptOf, type Bubble, type Copy, type Part } from './copy.js';
import { bubbleEvents, wholeRecord, type Row, type StoredChat } from './cursor-row.js';
import { blankFields } from './cursor-row-filter.js';
import { joinLines, parseTranscript } from './cursor-transcript.js';
import { CamError } from './errors.js';
import { asObject, asString, checkNesting, isEmpty, omit, parseJson, type JsonObject } from './json.js';
import type { ChatFiles } from './redact-chat.js';
import { splitLines } from './text.js';

// Turns a copy into the text of its `raw/` and `state/` files, and back. See docs/archive-format.md.

function droppedLine(part: Part): JsonObject {
  return isBubble(part)
    ? { kind: 'dropped', record: part.record }
    : { kind: 'dropped', line: part.text.trim() };
}

export function writeState(records: StoredChat | undefined, dropped: Part[] = []): string {
  const lines: JsonObject[] = [];
  if (records) {
    const { store, recovered, head, blank, bubbles } = records;
    lines.push({ kind: 'chat', store, recovered: recovered || undefined, record: head });
    if (!isEmpty(blank)) lines.push({ kind: 'blank', record: blank });
    for (const { record, order, lost } of bubbles) lines.push({ kind: 'message', lost, order, record });
  }
  return lines
    .concat(dropped.map(droppedLine))
    .map((line) => `${JSON.stringify(line)}\n`)
    .join('');
}

export function filesOf({ records, turns, dropped }: Copy): ChatFiles {
  const whole = turns
    .flatMap((turn) => turn.bubbles)
    .map((bubble) => ({ ...bubble, record: wholeRecord(bubble) }));
  const blank = blankFields(whole);
  const names = Object.keys(blank);
  const bubbles = whole.map((bubble) => ({ ...bubble, record: omit(bubble.record, names) }));
  const transcripts = turns.map(({ lines, bubbles }) =>
    lines.length > 0 ? joinLines(lines) : transcriptOf(bubbles),
  );
  return {
    raw: transcripts
      .map((text, index) => (text && !text.endsWith('\n') && index < turns.length - 1 ? `${text}\n` : text))
      .join(''),
    state: writeState(records && { ...records, blank, bubbles }, dropped),
  };
}

function toBubble(stored: Row, blank: JsonObject): Bubble {
  const { record, order, lost } = stored;
  return { record, order, lost, blank, events: bubbleEvents(stored) };
}

export function parseCopy({ raw, state }: ChatFiles): Copy {
  let records: Copy['records'];
  let blank: JsonObject = {};
  const bubbles: Bubble[] = [];
  const dropped: Part[] = [];
  for (const [index, text] of splitLines(state).entries()) {
    if (text.trim() === '') continue;
    const line = asObject(parseJson(text)) ?? {};
    checkNesting(line);
    const record = asObject(line.record);
    if (line.kind === 'dropped' && typeof line.line === 'string') dropped.push(...parseTranscript(line.line));
    else if (line.kind === 'dropped' && record) dropped.push(toBubble({ record }, {}));
    else if (line.kind === 'chat' && record) {
      records = {
        store: line.store === 'cli' ? 'cli' : 'database',
        recovered: line.recovered === true,
        head: record,
      };
    } else if (line.kind === 'blank' && record) blank = record;
    else if (line.kind === 'message' && record && records) {
      bubbles.push(toBubble({ record, order: asObject(line.order), lost: asString(line.lost) }, blank));
    } else {
      throw new CamError(
        'damaged',
        `Line ${index + 1} of its file in state/ is damaged.`,
        'Restore the file from git.',
      );
    }
  }
  const combined = combine(parseTranscript(raw), bubbles);
  return { records, turns: combined.turns, dropped: dropped.concat(combined.dropped) };
}
