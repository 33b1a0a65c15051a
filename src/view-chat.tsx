import { nameChat, type Archive } from './archive.js';
import type { Event } from './chat.js';
import { groupEdits, isTaskOf, splitAtPrompts } from './chat-events.js';
import { describeTurns } from './chat-gist.js';
import { outlineTurn } from './chat-outline.js';
import { listModels, readDropped, readEvents } from './chat-reading.js';
import { attempt } from './errors.js';
import { digest } from './hash.js';
import { getOrAdd } from './maps.js';
import type { RegisteredChat } from './registry.js';
import { inReadingOrder, type Listed, type Summary } from './registry-listing.js';
import { isOutsideProject } from './review-code.js';
import { oneLine } from './text.js';
import { formatDay, formatMinute } from './times.js';
import { Cache } from './user-cache.js';
import {
  FactLine,
  Later,
  Pager,
  Person,
  To,
  toAddress,
  toChat,
  toFile,
  toReview,
  useWords,
  type Html,
  type ViewPage,
} from './view-layout.js';
import { markWords } from './view-prose.js';
import { TurnBody, type TurnContext } from './view-turn.js';

// A chat's page, with its outline.

/** A longer chat is served in parts, so that its first screen comes at once. */
const PART = { turns: 150, events: 3000, characters: 1_000_000 };
const DEEPEST_SUBAGENT = 3;
const FILES_NAMED = 15;

export interface ChatRequest {
  /** The part that has this turn is shown. With `turns`, exactly those are. */
  turn?: number;
  turns?: [first: number, last: number];
  dropped?: boolean;
  /** Words to mark in that turn. */
  marks?: string[];
}

/** All that the page needs of a chat, without the records that it was parsed from. */
interface ShownChat {
  summary: Summary;
  events: Event[];
  hasDropped: boolean;
}

function measureEvent(event: Event): number {
  if (event.type === 'tool_result') return Math.min(event.output.length, 8000);
  return event.type === 'tool_call'
    ? (event.edits ?? [])
        .flatMap(({ hunks }) => hunks)
        .reduce((sum, { lines }) => sum + 40 * lines.length, 100)
    : event.text.length;
}

/** The first and the last turn of the part that has one. */
function findPart(turns: Event[][], wanted: number): [number, number] {
  let [first, events, characters] = [1, 0, 0];
  for (const [index, turn] of turns.entries()) {
    events += turn.length;
    characters += turn.reduce((sum, event) => sum + measureEvent(event), 0);
    const isFull = index + 2 - first >= PART.turns || events >= PART.events || characters >= PART.characters;
    if (!isFull || index + 1 === turns.length) continue;
    if (index + 1 >= wanted) return [first, index + 1];
    [first, events, characters] = [index + 2, 0, 0];
  }
  return [first, turns.length];
}

/** Each subagent stands at the first call that started it. */
function placeSubagents(archive: Archive, parent: string, depth = 0): TurnContext {
  const waiting = new Set(
    archive.list(archive.chats.filter((chat) => depth < DEEPEST_SUBAGENT && chat.parent === parent)),
  );
  const known = new Map<Listed, Event[]>();
  const read = (entry: Listed): Event[] =>
    getOrAdd(
      known,
      entry,
      () => attempt(nameChat(entry), archive.problems, () => readEvents(archive.readChat(entry.id))) ?? [],
    );
  return {
    findSubagent(call) {
      const entry = [...waiting].find((one) =>
        call.subagent ? call.subagent === one.id : isTaskOf(call, read(one)),
      );
      if (!entry) return undefined;
      waiting.delete(entry);
      return (
        <Subagent entry={entry} events={read(entry)} context={placeSubagents(archive, entry.id, depth + 1)} />
      );
    },
  };
}

function Subagent({
  entry,
  events,
  context,
}: {
  entry: Listed;
  events: Event[];
  context: TurnContext;
}): Html {
  return (
    <details class="card">
      <summary>
        {useWords().page.tools.task} <b>{entry.title}</b>
      </summary>
      <p class="quiet">
        <To to={toChat(entry.id)}>{entry.code}</To>
      </p>
      <TurnBody events={events} {...context} />
    </details>
  );
}

function ChatTurn({
  events,
  number,
  context,
}: {
  events: Event[];
  number: number;
  context: TurnContext;
}): Html {
  const { time, commits } = outlineTurn(events, number);
  return (
    <section class="turn" id={`turn-${number}`}>
      <h2>
        <a href={`#turn-${number}`} data-item>
          {useWords().turn(number)}
        </a>
        {time && <time datetime={time}>{formatMinute(time)}</time>}
      </h2>
      <TurnBody events={events} {...context} />
      {commits.map(
        ({ hash, subject }) =>
          hash && (
            <p class="made">
              <To to={toReview(hash)} class="hash">
                {hash.slice(0, 7)}
              </To>{' '}
              {subject}
            </p>
          ),
      )}
    </section>
  );
}

function ChatView({
  archive,
  entry,
  chat,
  request,
}: {
  archive: Archive;
  entry: Listed;
  chat: ShownChat;
  request: ChatRequest;
}): Html {
  const words = useWords();
  const { id, code, author, created, estimated } = entry;
  const { turn = 1, dropped, marks = [] } = request;
  const { events, hasDropped } = chat;
  const all = splitAtPrompts(events);
  const [first, last] = request.turns ?? findPart(all, turn);
  const turns = all.slice(first - 1, last);
  const context = placeSubagents(archive, id);
  const related = (label: string, other: string | undefined): Html | undefined => {
    const found = archive.chats.find((one) => one.id === other);
    return (
      found && (
        <>
          {label} <To to={toChat(found.id)}>{found.code}</To>
        </>
      )
    );
  };
  const siblings = inReadingOrder(archive.list()).filter(({ depth }) => depth === 0);
  const at = siblings.findIndex((one) => one.id === id);
  const toSibling = (other: Listed | undefined): [string, string] | false =>
    at >= 0 && other !== undefined && [toChat(other.id), oneLine(other.title, 40)];
  const files = [...groupEdits(events)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([path]) => path)
    .filter((path) => !isOutsideProject(path));

  return (
    <div class="chat">
      <header>
        <h1>{entry.title}</h1>
        <FactLine
          items={[
            <b>{code}</b>,
            author && <Person name={author} />,
            estimated ? `~${formatDay(created)}` : formatMinute(created),
            dropped ? words.dropped : words.turns(all.length),
            listModels(events).join(', '),
            related(words.page.subagentOf, entry.parent),
            related(words.page.forkOf, entry.forkOf),
            !dropped && !request.turns && hasDropped && (
              <To to={toChat(id, undefined, { dropped: 1 })}>{words.dropped}</To>
            ),
          ]}
        />
        {estimated && <p class="quiet">{words.noTimes}</p>}
      </header>
      <nav class="outline" aria-label={words.outline}>
        <h2>{words.outline}</h2>
        <ol>
          {describeTurns(turns, 70).map((gist, index) => (
            <li>
              <a href={`#turn-${first + index}`}>
                <span>{first + index}</span>
                {gist || words.page.prompt}
              </a>
            </li>
          ))}
        </ol>
      </nav>
      <article>
        {turns.map((one, index) => {
          const shown = <ChatTurn events={one} number={first + index} context={context} />;
          return first + index === turn ? markWords(shown, marks) : shown;
        })}
        {!request.turns && (
          <Pager
            previous={
              first > 1
                ? [toChat(id, first - 1, { dropped: dropped && 1 }), words.earlier]
                : toSibling(siblings[at - 1])
            }
            next={
              last < all.length
                ? [toChat(id, last + 1, { dropped: dropped && 1 }), words.later]
                : toSibling(siblings[at + 1])
            }
          />
        )}
      </article>
      <aside aria-label={words.page.filesChanged}>
        <Later title={words.commits} from={toAddress('commits', { chat: id })} />
        {files.length > 0 && (
          <section class="side">
            <h2>{words.page.filesChanged}</h2>
            <ul>
              {files.slice(0, FILES_NAMED).map((path) => (
                <li>
                  <To to={toFile(path)} title={path}>
                    {path.split('/').slice(-2).join('/')}
                  </To>
                </li>
              ))}
            </ul>
            {files.length > FILES_NAMED && <p class="quiet">{words.page.more(files.length - FILES_NAMED)}</p>}
          </section>
        )}
      </aside>
    </div>
  );
}

/** `memory` keeps the last chat, since a long one is asked for again for each of its parts. */
export function showChat(
  archive: Archive,
  found: RegisteredChat,
  request: ChatRequest,
  memory = Cache.empty(''),
): ViewPage {
  const stamp = digest(found, archive.stampChat(found.id), request.dropped);
  const chat = memory.memo('last chat', stamp, (): ShownChat => {
    const whole = archive.readChat(found.id);
    return {
      summary: archive.summarise(found, whole),
      events: request.dropped ? readDropped(whole) : readEvents(whole),
      hasDropped: whole.dropped.length > 0,
    };
  });
  const entry = { ...found, ...chat.summary };
  return {
    title: entry.title,
    body: <ChatView archive={archive} entry={entry} chat={chat} request={request} />,
  };
}
