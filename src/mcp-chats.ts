import { writeBrief } from './cmd-handoff.js';
import { findHits, requireQuestion, type SearchFlags } from './cmd-search.js';
import { ANSWER_BYTES, count, defineTool, FILTERS, flag, measureBytes, text } from './mcp-tool.js';
import { inReadingOrder, listing } from './registry-listing.js';
import { DEFAULT_TOKENS } from './render-handoff.js';
import { listFiltered, type PeopleFilters } from './session-filters.js';

/** One chat's hundreds of edits must not leave the other hits without room. */
const CALLS_GIVEN = 20;
const MOST_SHORTENINGS = 5;

export const searchTool = defineTool<Omit<SearchFlags, 'words'> & { query?: string }>({
  name: 'search',
  description:
    "Search this project's past chats for why something was done or what was decided. Gives ranked hits, one for each chat. Pass a hit's code and turn to read.",
  properties: {
    query: text('A question, or words in any order. "Quoted phrases" must match exactly'),
    file: text('Only chats that changed this file, relative to the project'),
    failed: flag('Only tool calls that ended in an error'),
    limit: count('The most hits to give; 10 by default'),
    ...FILTERS,
  },
  answer: ({ query = '', limit = 10, ...flags }, archive, session) => {
    requireQuestion(query, flags);
    return findHits(session, archive, query, { ...flags, limit }).hits.map((hit) =>
      hit.calls && hit.calls.length > CALLS_GIVEN
        ? { ...hit, calls: hit.calls.slice(0, CALLS_GIVEN), moreCalls: hit.calls.length - CALLS_GIVEN }
        : hit,
    );
  },
});

export const listTool = defineTool<PeopleFilters & { limit?: number }>({
  name: 'list',
  description: "List this project's past chats, newest first.",
  properties: { limit: count('The most chats to give; 50 by default'), ...FILTERS },
  answer: ({ limit = 50, ...filters }, archive, session) =>
    inReadingOrder(listFiltered(session, archive, filters))
      .slice(0, limit)
      .map(listing),
});

export const handoffTool = defineTool<{ chats: string[]; tokens?: number }>({
  name: 'handoff',
  description:
    'A brief of past chats to continue their work from: the request, files changed, open to-dos and the last turns.',
  properties: {
    chats: { type: 'array', minItems: 1, items: text('A code or a chat id') },
    tokens: count('The budget; by default as much as fits in an answer'),
  },
  required: ['chats'],
  answer: ({ chats, tokens = DEFAULT_TOKENS }, _archive, session) => {
    // A cut would lose the last turns, which matter most, so the budget is lowered instead.
    let budget = Math.min(tokens, ANSWER_BYTES / 4);
    let brief = writeBrief(session, chats, budget);
    for (let tries = 0; tries < MOST_SHORTENINGS && measureBytes(brief) > ANSWER_BYTES; tries++) {
      budget = Math.floor((0.95 * Math.min(budget, brief.length / 4) * ANSWER_BYTES) / measureBytes(brief));
      brief = writeBrief(session, chats, budget);
    }
    return brief;
  },
});
