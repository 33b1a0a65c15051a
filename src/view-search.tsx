import type { Archive } from './archive.js';
import { findHits } from './cmd-search.js';
import { markFork } from './registry-listing.js';
import type { Hit } from './search-archive.js';
import type { Session } from './session.js';
import { formatDay } from './times.js';
import { FactLine, Notice, Person, To, toChat, useWords, type Html, type ViewPage } from './view-layout.js';
import type { ViewWords } from './view-words.js';

// The hits of `cam search`, each leading to its turn.

const MOST_MARKS = 8;

function MarkedSnippet({ snippet, highlights }: Hit): Html {
  const parts = highlights.flatMap(({ start, end }, index) => [
    snippet.slice(highlights[index - 1]?.end ?? 0, start),
    <mark>{snippet.slice(start, end)}</mark>,
  ]);
  return (
    <p>
      {parts}
      {snippet.slice(highlights.at(-1)?.end ?? 0)}
    </p>
  );
}

function Hits({ hits, total }: { hits: Hit[]; total: number }): Html {
  const words = useWords();
  return (
    <div class="narrow">
      <h1>
        {words.search}{' '}
        <span class="count" role="status">
          {total}
        </span>
      </h1>
      {hits.length === 0 ? (
        <Notice>{words.nothingFound}</Notice>
      ) : (
        <ol class="box rows">
          {hits.map((hit) => {
            const turn = hit.turn ?? hit.droppedTurn;
            const marks = [
              ...new Set(hit.highlights.map(({ start, end }) => hit.snippet.slice(start, end))),
            ].slice(0, MOST_MARKS);
            return (
              <li>
                <To
                  to={toChat(hit.id, turn, { dropped: hit.droppedTurn && 1, mark: marks.join(' ') })}
                  class="title"
                  data-item
                >
                  {markFork(hit)}
                </To>
                <MarkedSnippet {...hit} />
                <FactLine
                  items={[
                    hit.code,
                    hit.author && <Person name={hit.author} />,
                    formatDay(hit.updated),
                    turn && words.turn(turn),
                    hit.missing && `${words.lacks}: ${hit.missing.join(', ')}`,
                  ]}
                />
              </li>
            );
          })}
        </ol>
      )}
    </div>
  );
}

export function showSearch(session: Session, archive: Archive, query: string, words: ViewWords): ViewPage {
  const body = /[\p{L}\d]/u.test(query) ? (
    <Hits {...findHits(session, archive, query, {})} />
  ) : (
    <Notice title={words.search}>{words.searchHint}</Notice>
  );
  return { title: query || words.search, query, body };
}
