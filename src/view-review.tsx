import { raw } from 'hono/html';
import type { Archive } from './archive.js';
import { readLog, type LogEntry } from './blame-log.js';
import { findCanned } from './chat-gist.js';
import { markFork } from './registry-listing.js';
import { findChat } from './registry-select.js';
import type { ReviewHunk } from './review-diff.js';
import type { Review, ReviewedChat } from './review-report.js';
import { groupHunks, nameHunks } from './review-summary.js';
import type { Session } from './session.js';
import { oneLine, printable } from './text.js';
import { formatDay } from './times.js';
import { Diff, highlightLines } from './view-code.js';
import {
  FactLine,
  Notice,
  Pager,
  Person,
  To,
  toAddress,
  toChat,
  toFile,
  toReview,
  useSite,
  useWords,
  type Html,
  type ViewPage,
} from './view-layout.js';
import { Typed } from './view-prose.js';
import type { ViewWords } from './view-words.js';

// The pages of `cam log` and `cam review`.

/** A larger review opens with its code folded. */
const MOST_OPEN_LINES = 600;

function RangeForm({ action, range }: { action: string; range?: string }): Html {
  const [{ base }, words] = [useSite(), useWords()];
  return base === undefined ? (
    <></>
  ) : (
    <form class="filters" action={`${base}/${action}`}>
      <input name="range" value={range} placeholder={words.range} aria-label={words.range} />
      <button>{words.show}</button>
    </form>
  );
}

function CommitList({
  entries,
  notes,
  range,
  more,
}: {
  entries: LogEntry[];
  notes: string[];
  range?: string;
  more: string | false;
}): Html {
  const words = useWords();
  return (
    <div class="narrow">
      <h1>{words.commits}</h1>
      <RangeForm action="commits" range={range} />
      <ol id="part" class="box rows commits">
        {entries.map(({ commit, subject, date, branch, chats }) => (
          <li>
            <To to={toReview(commit!)} class="title" data-item>
              {subject}
            </To>
            <FactLine
              items={[
                <span class="hash">{commit!.slice(0, 7)}</span>,
                formatDay(date),
                branch && <To to={toReview(branch)}>{printable(branch)}</To>,
              ]}
            />
            {chats.map((chat) => (
              <div class="behind">
                <FactLine
                  items={[
                    <To to={toChat(chat.id, chat.turns[0])}>
                      <b>{chat.code}</b> {markFork(chat)}
                    </To>,
                    chat.author && <Person name={chat.author} />,
                    chat.lines > 0 && words.lines(chat.lines),
                  ]}
                />
              </div>
            ))}
          </li>
        ))}
        {entries.length === 0 && <li class="quiet">{words.noCommits}</li>}
      </ol>
      {more ? <Pager next={[more, words.older]} /> : notes.map((note) => <p class="quiet">{note}</p>)}
    </div>
  );
}

/** With `chat`, the commits of any branch that it had a part in. */
export function showCommits(
  session: Session,
  archive: Archive,
  { range, chat, limit }: { range?: string; chat?: string; limit: number },
  words: ViewWords,
): ViewPage {
  const [only] = chat ? archive.list([findChat(archive.chats, chat)]) : [];
  const since = only && !only.estimated ? only.created : undefined;
  const most = only ? 4 * limit : limit;
  const { entries, notes } = readLog(session, archive, {
    revisions: range ? [range] : [],
    all: only !== undefined,
    since,
    limit: most,
  });
  const commits = entries.filter(({ commit }) => commit);
  const shown = commits.filter(({ chats }) => !only || chats.some(({ id }) => id === only.id));
  const more = commits.length === most && toAddress('commits', { range, chat, limit: 2 * limit });
  return {
    title: words.commits,
    section: 'commits',
    body: <CommitList entries={shown} notes={notes} range={range} more={more} />,
  };
}

function Hunks({ hunks, isOpen }: { hunks: ReviewHunk[]; isOpen: boolean }): Html {
  const words = useWords();
  return (
    <>
      {groupHunks(hunks).map(([file, own]) => {
        const rows = own.map(({ from, to, lines }) => {
          const left = to - from + 1 - lines.length;
          return (
            highlightLines(lines, file)
              .map((line, index) => `<ins data-line="${from + index}">${line}</ins>`)
              .join('') + (left > 0 ? `<span class="gap">${words.page.more(left)}</span>` : '')
          );
        });
        return (
          <details class="file" open={isOpen}>
            <summary class="name">
              {printable(file)}{' '}
              <span class="quiet">+{own.reduce((sum, { from, to }) => sum + to - from + 1, 0)}</span>
            </summary>
            <pre class="diff">{raw(rows.join('<span class="gap">⋯</span>'))}</pre>
            <p class="quiet open">
              <To to={toFile(file, own[0]!.from)}>{nameHunks(own)[0]}</To>
            </p>
          </details>
        );
      })}
    </>
  );
}

function ChatStory({ chat, isOpen }: { chat: ReviewedChat; isOpen: boolean }): Html {
  const words = useWords();
  return (
    <section class="story">
      <h2>
        <To to={toChat(chat.id)}>{chat.title}</To>
      </h2>
      <FactLine
        items={[<b>{chat.code}</b>, chat.author && <Person name={chat.author} />, words.lines(chat.lines)]}
      />
      {chat.turns.map(({ turn, dropped, prompt, gist, plan, hunks }) => (
        <div class="turn">
          <h3>
            <To to={toChat(chat.id, turn, { dropped: dropped && 1 })} data-item>
              {words.turn(turn)}
            </To>
          </h3>
          <div class="prompt">
            {prompt.length <= 400 && !findCanned(prompt) ? (
              <Typed text={prompt || gist} />
            ) : (
              <details>
                <summary>{gist}</summary>
                <Typed text={prompt} />
              </details>
            )}
          </div>
          {plan && (
            <p class="card">
              <b>
                {words.page.plan}: {plan.name}.
              </b>{' '}
              {plan.overview}
            </p>
          )}
          <Hunks hunks={hunks} isOpen={isOpen} />
          {chat.checks
            .filter((check) => check.turn === turn && !dropped)
            .slice(-6)
            .map(({ command, outcome }) => (
              <p class={`check ${outcome}`}>
                <code>{oneLine(command, 100)}</code> {words.outcomes[outcome]}
              </p>
            ))}
        </div>
      ))}
      {chat.lintsOnly && <p class="quiet">{words.lintsOnly}</p>}
    </section>
  );
}

function ReviewView({ review, typed }: { review: Review; typed?: string }): Html {
  const words = useWords();
  const { range, lines, flags, chats, untraced, notes } = review;
  const cite = (id: string | null, turn: number | null): Html | false =>
    id !== null && (
      <To to={toChat(id, turn)}>
        {chats.find((chat) => chat.id === id)?.code}
        {turn && ` · ${words.turn(turn)}`}
      </To>
    );
  const undone = chats.flatMap(({ id, undone }) => undone.map((one) => ({ ...one, id })));
  const isOpen = lines.added <= MOST_OPEN_LINES;
  return (
    <div class="narrow">
      <h1>
        {words.review} <span class="range">{printable(range.name)}</span>
      </h1>
      {range.subject && <p>{range.subject}</p>}
      <RangeForm action="review" range={typed} />
      <div class="box share">
        <p>
          <b>{words.traced(lines.traced, lines.added)}</b>
        </p>
        <progress
          max={Math.max(1, lines.added)}
          value={lines.traced}
          aria-label={words.traced(lines.traced, lines.added)}
        />
        <FactLine
          items={[
            words.countChats(chats.length),
            ...[...new Set(chats.flatMap(({ author }) => author ?? []))].map((name) => (
              <Person name={name} />
            )),
            range.base && range.commits > 0 && (
              <To to={toAddress('commits', { range: `${range.base}..${range.head}` })}>
                {words.commits}: {range.commits}
              </To>
            ),
            flags.length === 0 && words.noFlags,
          ]}
        />
      </div>
      {flags.map(({ kind, text, chat, turn, file, line, diff }) => (
        <div class="box flag">
          <FactLine
            items={[
              <b class="tag">{kind}</b>,
              cite(chat, turn),
              file && <To to={toFile(file, line)}>{printable(file)}</To>,
            ]}
          />
          <p lang="en">{printable(text)}</p>
          {diff && (
            <div class="file">
              <Diff lines={diff} path={file ?? ''} />
            </div>
          )}
        </div>
      ))}
      {undone.length > 0 && (
        <div class="box flag">
          <FactLine items={[<b>{words.undone}</b>]} />
          {undone.map(({ name, id, turn }) => (
            <p>
              <code>{name}</code> {cite(id, turn)}
            </p>
          ))}
        </div>
      )}
      {chats.map((chat) => (
        <ChatStory chat={chat} isOpen={isOpen} />
      ))}
      {untraced.length > 0 && (
        <section class="story">
          <h2>{words.noChatFound}</h2>
          <Hunks hunks={untraced} isOpen={isOpen} />
        </section>
      )}
      {notes.map((note) => (
        <p class="quiet">{note}</p>
      ))}
    </div>
  );
}

export function showReview(review: Review, typed: string | undefined, words: ViewWords): ViewPage {
  return {
    title: `${words.review} ${review.range.name}`,
    section: 'review',
    body: <ReviewView review={review} typed={typed} />,
  };
}

/** A range that cannot be reviewed leaves the form, to try another. */
export function showBadRange(message: string, typed: string | undefined, words: ViewWords): ViewPage {
  return {
    title: words.review,
    section: 'review',
    body: (
      <div class="narrow">
        <h1>{words.review}</h1>
        <RangeForm action="review" range={typed} />
        <Notice>{message}</Notice>
      </div>
    ),
  };
}
