import { join } from 'node:path';
import { raw } from 'hono/html';
import { nameChat, type Archive } from './archive.js';
import { reportBlame, type BlameReport, type LineReport } from './blame-request.js';
import { listChanges } from './chat-events.js';
import { readEvents } from './chat-reading.js';
import { attempt, CamError } from './errors.js';
import { exists, realPath } from './files.js';
import { Git } from './git.js';
import { addToList, getOrAdd } from './maps.js';
import { withSlashes } from './path-rules.js';
import { requireShared } from './project-files.js';
import type { Session } from './session.js';
import { clip, compareText, printable } from './text.js';
import { formatDay } from './times.js';
import { Cache } from './user-cache.js';
import { Diff, highlightLines } from './view-code.js';
import {
  FactLine,
  Person,
  To,
  toAddress,
  toChat,
  toColour,
  toFile,
  toReview,
  useSite,
  useWords,
  type Html,
  type ViewPage,
} from './view-layout.js';
import { Prose, Typed } from './view-prose.js';
import type { ViewWords } from './view-words.js';

// The project's files, with the chats that wrote them in the margin.

const MOST_CHANGED = 12;
const MOST_ENTRIES = 2000;

function Path({ path }: { path: string }): Html {
  const parts = path.split('/').filter(Boolean);
  return (
    <h1 class="path">
      {parts.length > 0 ? <To to="/file/">{useSite().project}</To> : useWords().files}
      {parts.map((part, index) => (
        <>
          {' '}
          /{' '}
          {index + 1 < parts.length ? (
            <To to={toFile(`${parts.slice(0, index + 1).join('/')}/`)}>{part}</To>
          ) : (
            part
          )}
        </>
      ))}
    </h1>
  );
}

function Folder({
  folder,
  files,
  chatsOf,
}: {
  folder: string;
  files: string[];
  chatsOf: Map<string, string[]>;
}): Html {
  const words = useWords();
  const entries = new Map<string, Set<string>>();
  for (const path of files) {
    const name = /^[^/]+\/?/.exec(path.slice(folder.length))![0];
    const chats = getOrAdd(entries, name, () => new Set());
    for (const id of chatsOf.get(path) ?? []) chats.add(id);
  }
  const sorted = [...entries].sort(
    ([a], [b]) => Number(b.endsWith('/')) - Number(a.endsWith('/')) || compareText(a, b),
  );
  const changed = files
    .filter((path) => chatsOf.has(path))
    .sort((a, b) => chatsOf.get(b)!.length - chatsOf.get(a)!.length);
  return (
    <div class="overview">
      <div>
        <Path path={folder} />
        <ul class="box rows tight">
          {sorted.slice(0, MOST_ENTRIES).map(([name, { size }]) => (
            <li>
              <To to={toFile(folder + name)} class={name.endsWith('/') ? 'title' : undefined} data-item>
                {printable(name)}
              </To>
              {size > 0 && <span class="quiet">{words.countChats(size)}</span>}
            </li>
          ))}
          {sorted.length > MOST_ENTRIES && (
            <li class="quiet">{words.page.more(sorted.length - MOST_ENTRIES)}</li>
          )}
        </ul>
      </div>
      <aside class="side" aria-label={words.mostChanged}>
        <h2>{words.mostChanged}</h2>
        <ul id="part" class="tight">
          {changed.slice(0, MOST_CHANGED).map((path) => (
            <li>
              <To to={toFile(path)} title={path}>
                {path.split('/').slice(-2).join('/')}
              </To>
              <To to={toAddress('', { file: path })} class="quiet">
                {words.edits(chatsOf.get(path)!.length)}
              </To>
            </li>
          ))}
          {changed.length === 0 && <li class="quiet">—</li>}
        </ul>
      </aside>
    </div>
  );
}

/** For each file, a chat's id for each edit that it made there. */
function mapEditedFiles({ project, out }: Session, archive: Archive): Map<string, string[]> {
  const cache = Cache.load(join(project.cacheDir, 'files'), out.debug);
  const chatsOf = new Map<string, string[]>();
  for (const chat of archive.chats) {
    const read = (): string[] =>
      listChanges(readEvents(archive.readChat(chat.id))).flatMap(({ call }) =>
        call.edits!.map(({ path }) => withSlashes(path)),
      );
    for (const path of attempt(nameChat(chat), archive.problems, () =>
      cache.memo(chat.id, archive.stampChat(chat.id), read),
    ) ?? []) {
      addToList(chatsOf, path, chat.id);
    }
  }
  cache.keepOnly(new Set(archive.chats.map(({ id }) => id)));
  cache.save();
  return chatsOf;
}

function Why({ report, path }: { report: LineReport; path: string }): Html {
  const words = useWords();
  const { line, chat, code, turn, droppedTurn, commit, subject, why } = report;
  const toTurn = (number: number | null | undefined): string =>
    toChat(chat!, number, { dropped: droppedTurn && 1 });
  const made = (
    <p class="made">
      {commit ? (
        <>
          <To to={toReview(commit)} class="hash">
            {commit.slice(0, 7)}
          </To>{' '}
          {subject}
        </>
      ) : (
        words.noCommit
      )}
    </p>
  );
  if (!why) {
    return (
      <>
        <h2>{words.line(line)}</h2>
        <p>{words.noChatForLine}</p>
        {made}
      </>
    );
  }
  return (
    <>
      <h2>
        <To to={toTurn(turn ?? droppedTurn)}>{why.title}</To>
      </h2>
      <FactLine
        items={[
          words.line(line),
          code,
          why.author && <Person name={why.author} />,
          words.turn(turn ?? droppedTurn!),
          why.time && formatDay(why.time),
        ]}
      />
      <h3>{words.asked}</h3>
      {[why.request?.prompt, why.prompt].map(
        (text) =>
          text && (
            <div class="prompt">
              <Typed text={clip(text, 700)} />
            </div>
          ),
      )}
      {why.said.length > 0 && <h3>{words.said}</h3>}
      {why.said.map((said) => (
        <blockquote>
          <Prose text={said.text} />
          <To to={toTurn(said.turn)} class="quiet">
            {words.turn(said.turn)}
          </To>
        </blockquote>
      ))}
      <h3>{words.edit}</h3>
      <div class="file">
        <Diff lines={why.edit} path={path} />
      </div>
      {made}
      {why.earlier.length > 0 && (
        <FactLine
          items={[
            words.before,
            ...why.earlier.map((one) => <To to={toChat(one.id, one.turn)}>{one.code}</To>),
          ]}
        />
      )}
    </>
  );
}

function Source({
  report: { path, lines },
  chosen,
  archive,
}: {
  report: BlameReport;
  chosen?: LineReport;
  archive: Archive;
}): Html {
  const words = useWords();
  const code = highlightLines(
    lines.map(({ text }) => text),
    path,
  );
  const ids = [...new Set(lines.flatMap(({ chat }) => chat ?? []))];
  const titles = new Map(
    archive.list(archive.chats.filter(({ id }) => ids.includes(id))).map(({ id, title }) => [id, title]),
  );
  const runs: LineReport[][] = [];
  for (const line of lines) {
    const [last] = runs.at(-1) ?? [];
    if (last?.chat === line.chat && last.turn === line.turn) runs.at(-1)!.push(line);
    else runs.push([line]);
  }
  const traced = lines.filter(({ chat }) => chat).length;
  return (
    <div class="blame">
      <header>
        <Path path={path} />
        {traced > 0 ? (
          <FactLine
            items={[
              words.traced(traced, lines.length),
              <To to={toAddress('', { file: path })}>{words.countChats(ids.length)}</To>,
            ]}
          />
        ) : (
          <p class="quiet">{words.noChatInFile}</p>
        )}
      </header>
      <div class={traced > 0 ? 'box source' : 'box source bare'}>
        {runs.map((run, index) => {
          const isSameChat = runs[index - 1]?.[0]!.chat === run[0]!.chat;
          const { chat, code: name, turn, droppedTurn } = run[0]!;
          const rows = run.map(
            ({ line }) =>
              `<a id="L${line}" href="?line=${line}#L${line}"${line === chosen?.line ? ' aria-current="true"' : ''}${line === run[0]!.line ? ' data-item' : ''}><i>${line}</i><code>${code[line - 1]}</code></a>`,
          );
          return (
            <div class={chat ? `run ${toColour(ids.indexOf(chat))}` : 'run'}>
              <p>
                {chat && (
                  <To
                    to={toChat(chat, turn ?? droppedTurn, { dropped: droppedTurn && 1 })}
                    title={titles.get(chat)}
                  >
                    {isSameChat ? name : <b>{name}</b>} #{turn ?? droppedTurn}{' '}
                    {!isSameChat && <span>{titles.get(chat)}</span>}
                  </To>
                )}
              </p>
              <div>{raw(rows.join(''))}</div>
            </div>
          );
        })}
      </div>
      <aside
        id="why"
        class={chosen ? 'box' : 'box idle'}
        aria-label={words.said}
        aria-live="polite"
        tabindex={0}
      >
        {chosen ? <Why report={chosen} path={path} /> : <p class="quiet">{words.chooseLine}</p>}
      </aside>
    </div>
  );
}

/** `path` is relative to the project. A folder's is empty, or ends with a slash. */
export function showFile(
  session: Session,
  archive: Archive,
  path: string,
  line: number | undefined,
  words: ViewWords,
): ViewPage {
  const { env, project } = session;
  const { realRoot } = project.scope;
  if (!project.repository) {
    throw new CamError(
      'not-found',
      `${realRoot} is not in a git repository, so CAM cannot tell which of its files may be shown.`,
    );
  }
  if (path.includes('\0')) throw new CamError('not-found', 'No file can have that name.');
  if (path === '' || path.endsWith('/')) {
    const list = (...options: string[]): string[] =>
      new Git(env, realRoot).list(['ls-files', '-z', ...options, '--', `:(literal)${path || '.'}`]);
    // Git lists a deleted file until the next commit, and a forgotten chat's title is in its file's name.
    const deleted = new Set(list('--deleted'));
    const files = list('-co', '--deduplicate', '--exclude-standard').filter(
      (name) => name.startsWith(path) && name !== path && !deleted.has(name),
    );
    if (path && files.length === 0) {
      throw new CamError('not-found', `There is no folder ${path} in the project.`);
    }
    return {
      title: path || words.files,
      section: 'files',
      body: <Folder folder={path} files={files} chatsOf={mapEditedFiles(session, archive)} />,
    };
  }
  const file = join(realRoot, path);
  if (realPath(file) !== file) {
    throw new CamError('unsafe', `${path} is a link, and the viewer follows none.`);
  }
  if (!exists(file)) throw new CamError('not-found', `There is no file ${path} in the project now.`);
  requireShared(session, file);
  const report = reportBlame(session, archive, { file }, line);
  const chosen = line ? report.lines[line - 1] : undefined;
  return {
    title: path,
    section: 'files',
    body: <Source report={report} chosen={chosen} archive={archive} />,
  };
}
