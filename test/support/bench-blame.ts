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
const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}% (${part} of ${whole})`;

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
function replay(desk, source) {
  const read = (...args) => desk.git('-C', source, ...args);
  const hashes = read('rev-list', '--first-parent', '--reverse', 'HEAD', '--', 'src')
    .trim()
    .split('\n')
    .slice(0, MOST_COMMITS);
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

/** Gives the rows of a table. */
export async function measureBlame() {
  const desk = new Desk();
  desk.configure({ export: { output_dir: join(desk.home, 'archive') } });
  const authors = replay(desk, REPOSITORY);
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
  const rows = [
    [
      'Lines of 12 or more characters that a chat wrote, and that get a chat',
      percent(named.length, byChats.length),
    ],
    [
      'Of those, the chat did write that text',
      percent(named.filter((line) => holds(line.chat, line)).length, named.length),
    ],
    [
      'Where several wrote it, the chat of the commit that `git blame` names',
      percent(contested.filter((line) => line.chat === line.truth).length, contested.length),
    ],
    [
      'Commits made by a chat that name it',
      percent(
        made.filter(({ commit, chats }) => chats.some(({ id }) => id === authors.get(commit).id)).length,
        made.length,
      ),
    ],
    ["A person's new lines given a chat", `${byPerson.filter(isWrong).length} of ${byPerson.length}`],
    [
      "A person's commits given a chat",
      `${personal.filter(({ chats }) => chats.length > 0).length} of ${personal.length}`,
    ],
  ];

  desk.git('checkout', '-q', '--orphan', 'squashed');
  mkdirSync(join(desk.project, 'packages'));
  desk.git('mv', 'src', 'packages/core');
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
  const share = (some) => some.filter((line) => line.chat).length / some.length;
  const after = moved.flatMap((file) => desk.json('blame', file)).filter(({ text }) => isLong(text));
  rows.push([
    'Share of lines with a chat after a squash, a rename and a formatter, against before',
    `${((100 * share(after)) / share(lines)).toFixed(1)}%`,
  ]);
  return rows;
}
