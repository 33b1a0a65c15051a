import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { chat, turn } from './chats.js';

const MESSAGES = 100;
const OTHER_PROJECTS_PER_CHAT = 4;
const BYTES_PER_CHAT = 10_000_000;
/** A real message carries about this many empty lists. */
const EMPTY_LISTS = Object.fromEntries(
  Array.from({ length: 70 }, (_, n) => [`unusedContextFieldNo${n}`, []]),
);

const withEmptyLists = (message) => ({ ...message, fields: EMPTY_LISTS });

let state = 1;
const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
const word = () =>
  Math.floor(random() ** 4 * 5e8 + 36)
    .toString(36)
    .replace(/\d/g, (digit) => 'aeiouaeiou'[digit]);
const PROSE = Array.from({ length: 100_000 }, (_, n) => word() + (n % 11 ? ' ' : '. ')).join('');
const CODE = Array.from(
  { length: 20_000 },
  (_, n) => `  const ${word()} = await ${word()}.${word()}("${word()}", ${n});\n`,
).join('');

function text(pool, mean) {
  const start = Math.floor(random() * pool.length * 0.8);
  return pool.slice(start, start + 20 + Math.floor(-Math.log(random()) * mean)).trim();
}

const newLines = () =>
  Array.from({ length: 5 }, () => `  const ${word()} = ${word()}.${word()}(${word()});\n`).join('');

export function longChat(title, folder, length = MESSAGES) {
  const turns = Array.from({ length: length / 10 }, (_, n) => {
    const file = join(folder, `src/module${n % 10}.ts`);
    const source = text(CODE, 4000);
    const work = () => [
      { think: text(PROSE, 600) },
      { read: file, contents: text(CODE, 7000) },
      { run: 'npm test', output: text(CODE, 2500) },
    ];
    return [
      { user: text(PROSE, 250) },
      ...work(),
      { reply: text(PROSE, 700) },
      { edit: file, before: source, after: `${source}\n${newLines()}` },
      ...work(),
      { reply: text(PROSE, 700) },
    ];
  });
  return chat(title, turns.flat().map(withEmptyLists));
}

export const laterTurn = (prompt) => turn(prompt).map(withEmptyLists);

/** The project's chats, among four times as many of another project, and blobs up to 10 MB for each. */
export function fillDatabase({ cursor, project, home }, count) {
  const other = cursor.open(join(home, 'other'));
  const chats = [];
  cursor.keepOpen(() => {
    for (let n = 0; n < count; n++) {
      cursor.sql('BEGIN');
      chats.push(cursor.save(longChat(`Task number${n}x`, project)));
      cursor.saveTranscript(chats[n]);
      for (let more = 0; more < OTHER_PROJECTS_PER_CHAT; more++)
        cursor.save(longChat('Other', join(home, 'other')), { workspace: other });
      while (cursor.sql('PRAGMA page_count')[0].page_count * 4096 < (n + 1) * BYTES_PER_CHAT)
        cursor.put(`agentKv:blob:${random().toString(16).slice(2)}`, Buffer.from(text(CODE, 30_000)));
      cursor.sql('COMMIT');
    }
    cursor.sql('PRAGMA wal_checkpoint(TRUNCATE)');
  });
  return chats;
}

/** One commit for each chat, with the lines that its edits added. */
export function commitEdits(desk, chats) {
  mkdirSync(join(desk.project, 'src'));
  for (const { title, messages } of chats) {
    for (const { edit, before, after } of messages) {
      if (edit) appendFileSync(edit, after.slice(before.length + 1));
    }
    desk.git('add', 'src');
    desk.git('commit', '-qm', title);
  }
}
