import type { Archive } from './archive.js';
import { findUnpublished } from './branch-state.js';
import { findHits } from './cmd-search.js';
import { attempt } from './errors.js';
import { realPath } from './files.js';
import { Git } from './git.js';
import { findTopLevel } from './git-repository.js';
import { addToCount } from './maps.js';
import { lastSegment } from './path-rules.js';
import { inReadingOrder, markFork, type Listed } from './registry-listing.js';
import { filterChats } from './registry-select.js';
import type { Session } from './session.js';
import { formatDay } from './times.js';
import {
  FactLine,
  Later,
  Notice,
  Pager,
  Person,
  To,
  toAddress,
  toChat,
  toColour,
  useSite,
  useWords,
  type Html,
  type ViewPage,
} from './view-layout.js';
import type { ViewWords } from './view-words.js';

// The first page: who has been doing what, and every chat.

const CHATS_ON_A_PAGE = 50;
const WEEK_MS = 7 * 86_400_000;
/** The epoch was a Thursday. */
const FIRST_MONDAY_MS = 4 * 86_400_000;
const WEEKS = 26;
const MOST_PEOPLE = 7;

export interface OverviewRequest {
  author?: string;
  since?: string;
  file?: string;
  page?: number;
}

/** The half year up to the newest chat, as a stack of people for each week. */
function Activity({ chats, people }: { chats: Listed[]; people: string[] }): Html {
  const words = useWords();
  const toWeek = ({ updated }: Listed): number =>
    Math.floor((Date.parse(updated) - FIRST_MONDAY_MS) / WEEK_MS);
  const toDay = (week: number): string => formatDay(new Date(week * WEEK_MS + FIRST_MONDAY_MS).toISOString());
  const first = chats.reduce((latest, chat) => Math.max(latest, toWeek(chat)), 0) - WEEKS + 1;
  const shown =
    people.length > MOST_PEOPLE + 1
      ? [...people.slice(0, MOST_PEOPLE), words.page.more(people.length - MOST_PEOPLE)]
      : people;
  const counts = Array.from({ length: WEEKS }, () => shown.map(() => 0));
  for (const chat of chats) {
    const week = counts[toWeek(chat) - first];
    if (week) week[Math.min(people.indexOf(chat.author ?? ''), shown.length - 1)]!++;
  }
  const sum = (numbers: number[]): number => numbers.reduce((total, count) => total + count, 0);
  const most = Math.max(1, ...counts.map(sum));
  return (
    <section class="box activity">
      <h2>
        {words.activity} <span class="quiet">0–{most}</span>
      </h2>
      <svg
        viewBox={`0 0 ${WEEKS * 10} ${most}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={words.activity}
      >
        {counts.flatMap((week, index) =>
          week.map(
            (count, person) =>
              count > 0 && (
                <rect
                  class={toColour(person)}
                  x={index * 10 + 1}
                  width="8"
                  y={most - sum(week.slice(0, person + 1))}
                  height={count}
                >
                  <title>{`${toDay(first + index)}, ${shown[person]}: ${words.countChats(count)}`}</title>
                </rect>
              ),
          ),
        )}
      </svg>
      <p class="axis">
        <span>{toDay(first)}</span>
        <span>{toDay(first + WEEKS - 1)}</span>
      </p>
      <p class="legend">
        {shown.map(
          (name, index) =>
            name && (
              <span class={toColour(index)}>{name === people[index] ? <Person name={name} /> : name}</span>
            ),
        )}
      </p>
    </section>
  );
}

function FilterForm({ people, request }: { people: string[]; request: OverviewRequest }): Html {
  const words = useWords();
  const periods: Record<string, string> = {
    ...(request.since && { [request.since]: request.since }),
    ...words.periods,
  };
  return (
    <form class="filters" action={`${useSite().base}/`}>
      <select name="author" aria-label={words.person}>
        <option value="">{words.everyone}</option>
        {people.filter(Boolean).map((name) => (
          <option selected={name === request.author}>{name}</option>
        ))}
      </select>
      <select name="since" aria-label={words.time}>
        {Object.entries(periods).map(([value, name]) => (
          <option value={value} selected={value === (request.since ?? '')}>
            {name}
          </option>
        ))}
      </select>
      <input name="file" value={request.file} placeholder={words.file} aria-label={words.file} />
      <button>{words.filter}</button>
    </form>
  );
}

function Overview({
  all,
  chats,
  unpublished,
  request,
}: {
  all: Listed[];
  chats: Listed[];
  unpublished: Set<string>;
  request: OverviewRequest;
}): Html {
  const words = useWords();
  const counts = new Map<string, number>();
  for (const { author = '' } of all) addToCount(counts, author);
  const people = [...counts].sort(([, a], [, b]) => b - a).map(([name]) => name);
  const { page = 1 } = request;
  const rows = inReadingOrder(chats).slice((page - 1) * CHATS_ON_A_PAGE, page * CHATS_ON_A_PAGE);
  const waiting = all.filter(({ id }) => unpublished.has(id));
  return (
    <div class="overview">
      <div>
        <h1>
          {words.chats} <span class="count">{chats.length}</span>
        </h1>
        <Activity chats={(chats.length > 0 ? chats : all).filter(({ parent }) => !parent)} people={people} />
        <FilterForm people={people} request={request} />
        {rows.length === 0 ? (
          <Notice>{words.noMatch}</Notice>
        ) : (
          <ul class="box rows">
            {rows.map((chat) => (
              <li class={chat.depth > 0 ? 'below' : undefined}>
                <To to={toChat(chat.id)} class="title" data-item>
                  {markFork(chat)}
                </To>
                <FactLine
                  items={[
                    chat.code,
                    chat.author && <Person name={chat.author} />,
                    (chat.estimated ? '~' : '') + formatDay(chat.updated),
                    words.turns(chat.prompts),
                    unpublished.has(chat.id) && <b class="tag">{words.unpublished}</b>,
                  ]}
                />
              </li>
            ))}
          </ul>
        )}
        <Pager
          previous={page > 1 && [toAddress('', { ...request, page: page - 1 }), words.newer]}
          next={
            page * CHATS_ON_A_PAGE < chats.length && [
              toAddress('', { ...request, page: page + 1 }),
              words.older,
            ]
          }
        />
      </div>
      <aside aria-label={words.mostChanged}>
        {waiting.length > 0 && (
          <section class="side">
            <h2>{words.unpublished}</h2>
            <ul>
              {waiting
                .slice(-5)
                .reverse()
                .map(({ id, title }) => (
                  <li>
                    <To to={toChat(id)}>{title}</To>
                  </li>
                ))}
            </ul>
            {waiting.length > 5 && <p class="quiet">{words.page.more(waiting.length - 5)}</p>}
          </section>
        )}
        <Later title={words.mostChanged} from="/file/" />
      </aside>
    </div>
  );
}

/** In the work tree, that is what git has not been given. */
function listUnpublished(session: Session, archive: Archive): string[] {
  const { env, project } = session;
  if (project.home === 'branch') return findUnpublished(project, archive).chats.map(({ id }) => id);
  if (!findTopLevel(realPath(project.archiveDir))) return [];
  const changed = new Git(env, project.archiveDir).list([
    '--no-optional-locks',
    'status',
    '-z',
    '--porcelain',
    '-uall',
    '--no-renames',
    '--',
    'raw',
    'state',
  ]);
  return changed.map((item) => lastSegment(item).replace(/\.jsonl$/, ''));
}

export function showOverview(
  session: Session,
  archive: Archive,
  request: OverviewRequest,
  words: ViewWords,
): ViewPage {
  const { author, since, file } = request;
  const all = archive.list();
  if (all.length === 0) {
    return {
      title: words.noArchive,
      section: 'overview',
      body: <Notice title={words.noArchive}>{words.howToGetOne}</Notice>,
    };
  }
  const changers =
    file && new Set(findHits(session, archive, '', { file, limit: Infinity }).hits.map(({ id }) => id));
  const chats = filterChats(all, { since }, session.env.now()).filter(
    (chat) => (!author || chat.author === author) && (!changers || changers.has(chat.id)),
  );
  const unpublished = new Set(attempt('', archive.problems, () => listUnpublished(session, archive)));
  return {
    title: words.overview,
    section: 'overview',
    body: <Overview all={all} chats={chats} unpublished={unpublished} request={request} />,
  };
}
