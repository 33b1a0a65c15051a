import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { structuredPatch } from 'diff';
import { format } from 'prettier';
import { chat, START } from './chats.js';
import { write } from './cursor.js';
import { Desk, REPOSITORY } from './desk.js';

// Replays a repository's commits as chats, keeps every fifth as a person's, and holds blame against git's own.

const MOST_COMMITS = 54;
const PERSON_EVERY = 5;
const FILES_CHECKED = 60;
const isLong = (text) => text.trim().length >= 12;
const percent = ([part, whole]) => `${((100 * part) / whole).toFixed(1)}% (${part} of ${whole})`;

/** A change as Cursor would record it: replacements, a patch, or the whole file written anew. */
function toMessages(path, before, after, style) {
  if (!before || style === 0) return [{ tool: 'Write', input: { path, contents: after } }];
  const { hunks } = structuredPatch('', '', before, after, '', '', { context: 2 });
  const side = (lines, other) =>
    lines
      .filter((line) => line[0] !== other && line[0] !== '\\')
      .map((line) => line.slice(1))
      .join('\n');
  if (style > 1)
    return hunks.map(({ lines }) => ({ edit: path, before: side(lines, '+'), after: side(lines, '-') }));
  const body = hunks.map(({ lines }) => `@@\n${lines.join('\n')}\n`).join('');
  return [{ tool: 'ApplyPatch', input: `*** Begin Patch\n*** Update File: ${path}\n${body}*** End Patch\n` }];
}

/** Gives each new commit's chat, or null for a person's. Two of three chats have no times, as in real transcripts. */
export function replay(desk, source, most = MOST_COMMITS) {
  const read = (...args) => desk.git('-C', source, ...args);
  const hashes = read('rev-list', '--first-parent', '--reverse', 'HEAD', '--', 'src')
    .trim()
    .split('\n')
    .slice(0, most);
  const authors = new Map();
  for (const [n, hash] of hashes.entries()) {
    const range = [hashes[n - 1] ?? read('hash-object', '-t', 'tree', '--stdin').trim(), hash];
    const messages = read('diff', '--name-status', '-M', ...range, '--', 'src')
      .trim()
      .split('\n')
      .flatMap((line, index) => {
        const [status, oldName, name = oldName] = line.split('\t');
        const before = status === 'A' ? '' : read('show', `${range[0]}:${oldName}`);
        rmSync(join(desk.project, oldName), { force: true });
        if (status === 'D') return [];
        const after = read('show', `${hash}:${name}`);
        const path = write(join(desk.project, name), after);
        return before === after ? [] : toMessages(path, before, after, (n + index) % 6);
      });
    const time = START + n * 3_600_000;
    const talk = chat('', [{ user: `Do step ${n}` }, ...messages, { reply: 'Done.' }], {
      created: n % 3 ? undefined : time,
    });
    const isChats = n % PERSON_EVERY !== PERSON_EVERY - 1 && messages.length > 0;
    if (isChats) desk.cursor.saveTranscript(talk);
    desk.git('add', '-A');
    const date = new Date(time + 1_800_000).toISOString();
    desk.exec('git', ['commit', '-qm', `Step ${n}`], {
      env: { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date },
    });
    authors.set(desk.git('rev-parse', 'HEAD').trim(), isChats ? talk : null);
  }
  return authors;
}

/** A made-up history that is the same everywhere: functions that share some lines are added, changed and removed. */
export function growRepository(commits) {
  const desk = new Desk();
  const files = Array.from({ length: 5 }, () => []);
  const toFunction = (name, limit) => [
    `export async function load${name}(client, options) {`,
    `  const rows = await client.query('select * from ${name}', { limit: ${limit}, order: options.order });`,
    '  if (!rows)',
    '    return;',
    `  return rows.map((row) => describe${name}(row, options.language));`,
    '}',
    '',
  ];
  for (let n = 0; n < commits; n++) {
    for (const file of [n % 5, (n * 2 + 1) % 5, (n + 3) % 4]) {
      const functions = files[file];
      if (functions.length > 1) functions[n % functions.length].limit = 100 + n;
      if (functions.length > 3 && n % 4 === 0) functions.shift();
      functions.splice(n % 3, 0, { name: `Table${n}of${file}x${functions.length}`, limit: n });
      const lines = functions.flatMap(({ name, limit }) => toFunction(name, limit));
      write(join(desk.project, `src/part${file}.ts`), lines.join('\n'));
    }
    desk.commit();
  }
  return desk.project;
}

/** Gives each measure as a part and a whole. */
export async function countBlame(source) {
  const desk = new Desk();
  desk.configure({ export: { output_dir: join(desk.home, 'archive') } });
  const authors = replay(desk, source);
  desk.cam('export');
  const squeeze = (text) => text.replace(/[\s,;'"`()|]|\\[nt"\\]?/g, '');
  const wrote = new Map(
    [...authors.values()]
      .filter(Boolean)
      .map((talk) => [talk.id, squeeze(JSON.stringify(talk.messages).replace(/\\n[+ ]/g, ''))]),
  );
  const all = desk.git('ls-files').trim().split('\n');
  const files = all.filter((_, index) => index % Math.ceil(all.length / FILES_CHECKED) === 0);

  const lines = files
    .flatMap((file) => {
      const origins = desk.git('blame', '-w', '-M', '-ls', '--root', '--', file).split('\n');
      return desk.json('blame', file).map((line, index) => ({
        ...line,
        file,
        truth: authors.get(origins[index].slice(0, 40))?.id ?? null,
        origin: origins[index].slice(0, 40),
      }));
    })
    .filter(({ text }) => isLong(text));
  const [byChats, byPerson] = [lines.filter(({ truth }) => truth), lines.filter(({ truth }) => !truth)];
  const named = byChats.filter((line) => line.chat);
  const holds = (id, { text }) => wrote.get(id).includes(squeeze(JSON.stringify(text).slice(1, -1)));
  const contested = named.filter((line) => [...wrote.keys()].filter((id) => holds(id, line)).length > 1);
  // Git calls a line new when it was only wrapped anew or moved, where CAM follows it back to an earlier commit.
  const isTyped = ({ origin, text }) =>
    desk.exec('git', ['grep', '-qF', '-e', text.trim(), `${origin}^`]).status !== 0;
  const isWrong = (line) => line.chat && !authors.get(line.commit) && isTyped(line);
  const log = desk.json('log', 'HEAD');
  const [made, personal] = [true, false].map((isChats) =>
    log.filter(({ commit }) => Boolean(authors.get(commit)) === isChats),
  );
  const counts = {
    named: [named.length, byChats.length],
    written: [named.filter((line) => holds(line.chat, line)).length, named.length],
    contested: [contested.filter((line) => line.chat === line.truth).length, contested.length],
    commits: [
      made.filter(({ commit, chats }) => chats.some(({ id }) => id === authors.get(commit).id)).length,
      made.length,
    ],
    personsLines: [byPerson.filter(isWrong).length, byPerson.length],
    personsCommits: [personal.filter(({ chats }) => chats.length > 0).length, personal.length],
  };

  desk.git('checkout', '-q', '--orphan', 'squashed');
  mkdirSync(join(desk.project, 'packages'));
  desk.git('mv', 'src', 'packages/core');
  desk.commit();
  const moved = files.map((file) => file.replace('src', 'packages/core'));
  for (const file of moved) {
    const options = {
      parser: 'typescript',
      printWidth: 70,
      useTabs: true,
      semi: false,
      trailingComma: 'none',
      arrowParens: 'avoid',
    };
    write(join(desk.project, file), await format(desk.git('show', `:${file}`), options));
  }
  desk.commit();
  // A reformatted line counts if its text is found only in lines that had a chat.
  const after = files.flatMap((file, index) => {
    const [had, lacked] = [true, false].map((hasChat) =>
      lines
        .filter((line) => line.file === file && Boolean(line.chat) === hasChat)
        .map(({ text }) => squeeze(text))
        .join(''),
    );
    return desk
      .json('blame', moved[index])
      .filter(({ text }) => isLong(text) && had.includes(squeeze(text)) && !lacked.includes(squeeze(text)));
  });
  return { ...counts, kept: [after.filter((line) => line.chat).length, after.length] };
}

/** Gives the rows of a table. */
export async function measureBlame() {
  const counts = await countBlame(REPOSITORY);
  return [
    ['Lines of 12 or more characters that a chat wrote, and that get a chat', percent(counts.named)],
    ['Of those, the chat did write that text', percent(counts.written)],
    ['Where several wrote it, the chat of the commit that `git blame` names', percent(counts.contested)],
    ['Commits made by a chat that name it', percent(counts.commits)],
    ["A person's new lines given a chat", counts.personsLines.join(' of ')],
    ["A person's commits given a chat", counts.personsCommits.join(' of ')],
    ['Lines that still have a chat after a squash, a rename and a formatter', percent(counts.kept)],
  ];
}
