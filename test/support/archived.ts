import { basename } from 'node:path';
import { load } from 'js-yaml';
import { filesIn } from './desk.js';

// A reader of the archive that follows docs/archive-format.md and shares no code with CAM.
// A message is its text, and a tool call is `$` and its command.

export const parseLines = (text = '') =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

function describeLine({ message }) {
  return message.content.map(({ text, input }) =>
    input ? `$ ${input.command}` : (/<user_query>\n([^]*)\n<\/user_query>/.exec(text)?.[1] ?? text),
  );
}

export function describeRow({ text, toolFormerData }) {
  if (!toolFormerData) return text;
  const { params } = toolFormerData;
  return `$ ${(typeof params === 'string' ? JSON.parse(params) : params).command}`;
}

export const describeEvents = (events) =>
  events.filter(({ type }) => type !== 'tool_result').map(({ text, subject }) => text ?? `$ ${subject}`);
export const readTranscript = (text) => parseLines(text).flatMap(describeLine);

/** What remains of `messages` when each of `others` cancels one equal message. */
export function subtract(messages, others) {
  const rest = [...others];
  return messages.filter((message) => {
    const index = rest.indexOf(message);
    if (index >= 0) rest.splice(index, 1);
    return index < 0;
  });
}

/** A dropped message that both of Cursor's stores had may be there as a record and as a line. It counts once. */
function readDropped(state) {
  const all = parseLines(state).filter(({ kind }) => kind === 'dropped');
  const rows = all.flatMap(({ record }) => (record ? describeRow(record) : []));
  const lines = all.flatMap(({ line }) => readTranscript(line));
  const dropped = [...rows, ...subtract(lines, rows)];
  const droppedIds = all.flatMap(({ record }) => record?.bubbleId ?? []);
  return { dropped, droppedIds, droppedTwice: subtract([...rows, ...lines], dropped) };
}

/** The ids of the records of forgotten turns. */
export function listTurnRecords(registry = '[]') {
  return load(registry).flatMap(({ kind, id }) => (kind === 'turn' ? id : []));
}

/** Each chat that has a file in `raw/`, with its `live` and its `dropped` messages. */
export function readArchive(folder) {
  const files = filesIn(folder);
  const records = load(files['registry.yaml'] ?? '[]').sort((a, b) => b.rev - a.rev);
  return Object.keys(files)
    .filter((name) => /^raw\/.*\.jsonl$/.test(name))
    .map((name) => {
      const id = basename(name, '.jsonl');
      const find = (kind) => records.find((record) => record.kind === kind && record.id === id);
      return {
        id,
        forkOf: find('chat')?.fork_of,
        label: find('label')?.code,
        live: readTranscript(files[name]),
        rowIds: parseLines(files[`state/${id}.jsonl`]).flatMap(({ kind, record }) =>
          kind === 'message' ? record.bubbleId : [],
        ),
        ...readDropped(files[`state/${id}.jsonl`]),
      };
    });
}

/** The prompts of a chat and of each of its forks, as in `['one, from A', 'one, from B']`. */
export function readVersions(folder, { id }) {
  return readArchive(folder)
    .filter((chat) => chat.id === id || chat.forkOf === id)
    .map(({ live }) => live.filter((text) => !text.startsWith('Answer to')).join(', '))
    .sort();
}
