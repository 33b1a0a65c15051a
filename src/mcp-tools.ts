import { readLog } from './blame-log.js';
import { printBlame, printLog } from './blame-print.js';
import { parseTarget, reportBlame } from './blame-request.js';
import type { Event } from './chat.js';
import { splitAtPrompts } from './chat-events.js';
import { outlineTurn } from './chat-outline.js';
import { readDropped, readEvents, readTitle } from './chat-reading.js';
import { readBriefed } from './cmd-handoff.js';
import { findHits, nameTurn, requireQuestion } from './cmd-search.js';
import { CamError } from './errors.js';
import { ANSWER_BYTES, AS_JSON, defineTool, measureBytes, takeBytes } from './mcp-tool.js';
import {
  CHAT,
  CHATS,
  count,
  FILTERS,
  flag,
  QUERY,
  RANGE,
  required,
  REVISIONS,
  SEARCH,
  text,
} from './options.js';
import { requireShared } from './project-files.js';
import { inReadingOrder, listing, markFork, type Listed } from './registry-listing.js';
import { DEFAULT_TOKENS, renderHandoff } from './render-handoff.js';
import { renderOutline, renderTurn } from './render-text.js';
import { printReview } from './review-print.js';
import { readReview, redactSource } from './review-report.js';
import type { Hit } from './search-archive.js';
import { findArchived, listFiltered } from './session.js';
import { plural } from './text.js';
import { formatDay } from './times.js';

/** One chat's hundreds of edits must not leave the other hits without room. */
const CALLS_GIVEN = 20;
const MOST_SHORTENINGS = 5;

function describeHit(hit: Hit & { moreCalls?: number }): string {
  const { code, id, author, updated, snippet, missing, calls = [], moreCalls } = hit;
  return [
    `${code || id}, ${nameTurn(hit)}: ${markFork(hit)} (${[formatDay(updated), author].filter(Boolean).join(', ')})`,
    snippet,
    missing && `Lacks: ${missing.join(', ')}`,
    ...calls.map((call) => `${nameTurn(call)}: ${call.summary}`),
    moreCalls && `and ${moreCalls} more calls`,
  ]
    .filter(Boolean)
    .join('\n  ');
}

function describeChat(chat: Listed): string {
  const facts = [
    formatDay(chat.updated),
    chat.author,
    plural(chat.prompts, 'turn'),
    chat.parent && 'subagent',
  ];
  return `${chat.code || chat.id}: ${markFork(chat)} (${facts.filter(Boolean).join(', ')})`;
}

export const searchTool = defineTool({
  name: 'search',
  description:
    "Search this project's past chats for why something was done or what was decided. Gives ranked hits, one for each chat. Pass a hit's code and turn to read.",
  options: {
    query: text(QUERY),
    ...SEARCH,
    limit: count('The most hits to give; 10 by default'),
    ...AS_JSON,
  },
  answer: ({ query = '', ...flags }, archive, session) => {
    const { limit = flags.in ? undefined : 10 } = flags;
    requireQuestion(query, flags);
    const entries = findHits(session, archive, query, { ...flags, limit }).hits.map((hit) =>
      hit.calls && hit.calls.length > CALLS_GIVEN
        ? { ...hit, calls: hit.calls.slice(0, CALLS_GIVEN), moreCalls: hit.calls.length - CALLS_GIVEN }
        : hit,
    );
    return { entries, texts: entries.map(describeHit) };
  },
});

export const listTool = defineTool({
  name: 'list',
  description: "List this project's past chats, newest first.",
  options: { limit: count('The most chats to give; 50 by default'), ...FILTERS, ...AS_JSON },
  answer: ({ limit = 50, ...filters }, archive, session) => {
    const all = inReadingOrder(listFiltered(session, archive, filters));
    const chats = all.slice(0, limit);
    const notes = all.length > limit ? [`${all.length - limit} older chats are left out.`] : [];
    return { entries: chats.map(listing), texts: chats.map(describeChat), notes };
  },
});

export const handoffTool = defineTool({
  name: 'handoff',
  description:
    'A brief of past chats to continue their work from: the request, files changed, open to-dos and the last turns.',
  options: {
    chats: CHATS,
    tokens: count('The budget; by default as much as fits in an answer'),
  },
  answer: ({ chats, tokens = DEFAULT_TOKENS }, archive, session) => {
    const briefed = readBriefed(session, archive, chats);
    // A cut would lose the last turns, which matter most, so the budget is lowered instead.
    let budget = Math.min(tokens, ANSWER_BYTES / 4);
    let brief = renderHandoff(briefed, budget);
    for (let tries = 0; tries < MOST_SHORTENINGS && measureBytes(brief) > ANSWER_BYTES; tries++) {
      budget = Math.floor((0.95 * Math.min(budget, brief.length / 4) * ANSWER_BYTES) / measureBytes(brief));
      brief = renderHandoff(briefed, budget);
    }
    return brief;
  },
});

export const blameTool = defineTool({
  name: 'blame',
  description:
    'Why lines of a file are so: the past chat and turn that wrote them, the prompt that asked, and the reason given. Use it before changing code that looks odd.',
  options: {
    file: required(text('The file, relative to the project')),
    line: count('The line; without it, the whole file with a code and turn beside each run of lines'),
    to: count('The last line of a range'),
  },
  answer: ({ file, line, to }, archive, session) => {
    const target = parseTarget(file, session.project.root);
    requireShared(session, target.file);
    const report = reportBlame(session, archive, line ? { ...target, from: line, to: to ?? line } : target);
    return [...printBlame(report, {}), ...report.notes].join('\n');
  },
});

export const logTool = defineTool({
  name: 'log',
  description: 'Commits, newest first, each with the past chats and turns behind it.',
  options: {
    revisions: text(REVISIONS),
    limit: count('The most commits to look at; 30 by default'),
    all: flag('Of every branch'),
    ...FILTERS,
    ...AS_JSON,
  },
  answer: ({ revisions = '', limit = 30, ...filters }, archive, session) => {
    const log = readLog(session, archive, {
      ...filters,
      limit,
      revisions: revisions.split(/\s+/).filter(Boolean),
    });
    return { ...log, texts: printLog(log.entries, {}) };
  },
});

export const reviewTool = defineTool({
  name: 'review',
  description:
    'A branch or a commit through the chats that wrote it: what was asked, which checks ran, and flags such as a weakened test or an edit after the last check.',
  options: { range: text(RANGE) },
  answer: ({ range }, archive, session) => {
    const review = redactSource(session, readReview(session, archive, range), archive.problems);
    return [...printReview(review, {}), ...review.notes].join('\n');
  },
});

/** Leaves room for a page's first and last lines. */
const PAGE_BYTES = ANSWER_BYTES - 2000;

interface AnswerPage {
  text: string;
  firstTurn: number;
  lastTurn: number;
}

/** The fullest form of a turn that fits on a page, since the reply that answers is usually at its end. */
function shortenTurn(events: Event[], number: number): string {
  const said = events.filter(
    (event) => event.type === 'message' || (event.type === 'tool_call' && (event.plan ?? event.questions)),
  );
  const shortened = renderTurn(events, number, {}).join('\n');
  return measureBytes(shortened) <= PAGE_BYTES
    ? `${shortened}\n\n[Tool output is shortened. Pass full: true for all of it.]`
    : `${renderTurn(said, number, {}).join('\n')}\n\n[Tool calls are left out. Pass full: true for them.]`;
}

function splitPages(turns: string[], firstNumber: number): AnswerPage[] {
  const pages: AnswerPage[] = [];
  let room = 0;
  turns.forEach((whole, index) => {
    const turn = firstNumber + index;
    let rest = index > 0 ? `\n${whole}` : whole;
    const bytes = measureBytes(rest);
    if (bytes <= room) {
      const last = pages.at(-1)!;
      last.text += rest;
      last.lastTurn = turn;
      room -= bytes;
      return;
    }
    while (rest) {
      const part = takeBytes(rest, PAGE_BYTES) || rest;
      pages.push({ text: part, firstTurn: turn, lastTurn: turn });
      room = PAGE_BYTES - measureBytes(part);
      rest = rest.slice(part.length);
    }
  });
  return pages;
}

export const readTool = defineTool({
  name: 'read',
  description:
    'Read one turn of a past chat, its outline, or the whole chat one page at a time. Start a long chat with its outline.',
  options: {
    chat: CHAT,
    turn: count('The turn; all of them by default'),
    outline: flag('Each turn in a line or two: the prompt, how it ended, the files, the commit'),
    dropped: flag("Read the turns that Cursor removed, as for a hit's dropped turn"),
    page: count('The page; 1 by default'),
    full: flag('Give a long turn whole, in pages, instead of shortening its tool output'),
  },
  answer: ({ chat: name, turn, page = 1, full, outline, dropped }, archive, session) => {
    const { id, code } = findArchived(session, archive, name);
    const cited = code || id;
    const chat = archive.readChat(id);
    const all = splitAtPrompts(dropped ? readDropped(chat) : readEvents(chat));
    if (turn && turn > all.length) {
      throw new CamError('not-found', `${cited} has only ${plural(all.length, 'turn')}.`);
    }
    const first = turn ?? 1;
    const turns = all.slice(first - 1, turn).map((events, index) => {
      if (outline) return renderOutline([outlineTurn(events, first + index)], { columns: 200 }).join('\n');
      const whole = renderTurn(events, first + index, { full: true }).join('\n');
      return turn && !full && measureBytes(whole) > PAGE_BYTES ? shortenTurn(events, turn) : whole;
    });
    const pages = splitPages(turns, first);
    const heading = `${cited}: ${readTitle(chat)}`;
    if (pages.length === 0) return `${heading} (no turns)`;
    const shown = pages[page - 1];
    if (!shown) {
      throw new CamError('not-found', `That part of ${cited} has only ${plural(pages.length, 'page')}.`);
    }
    const { firstTurn, lastTurn } = shown;
    const range = firstTurn === lastTurn ? `turn ${firstTurn}` : `turns ${firstTurn}-${lastTurn}`;
    const more = page < pages.length ? `\n\n[Goes on in page ${page + 1}.]` : '';
    return `${heading} (${range} of ${all.length}, page ${page} of ${pages.length})\n${shown.text}${more}`;
  },
});
