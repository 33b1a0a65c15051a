import type { Event } from './chat.js';
import { splitAtPrompts } from './chat-events.js';
import { readEvents, readTitle } from './chat-reading.js';
import { CamError } from './errors.js';
import { ANSWER_BYTES, count, defineTool, flag, measureBytes, takeBytes, text } from './mcp-tool.js';
import { findChat } from './registry-select.js';
import { renderTurn } from './render-text.js';
import { plural } from './text.js';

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

export const readTool = defineTool<{ chat: string; turn?: number; page?: number; full?: boolean }>({
  name: 'read',
  description: 'Read the turn of a past chat that a hit names, or the whole chat one page at a time.',
  properties: {
    chat: text('A code such as w1-11, or a chat id'),
    turn: count('The turn; all of them by default'),
    page: count('The page; 1 by default'),
    full: flag('Give a long turn whole, in pages, instead of shortening its tool output'),
  },
  required: ['chat'],
  answer: ({ chat: name, turn, page = 1, full }, archive) => {
    const { id, code } = findChat(archive.chats, name);
    const cited = code || id;
    const chat = archive.readChat(id);
    const all = splitAtPrompts(readEvents(chat));
    if (turn && turn > all.length) {
      throw new CamError('not-found', `${cited} has only ${plural(all.length, 'turn')}.`);
    }
    const first = turn ?? 1;
    const turns = all.slice(first - 1, turn).map((events, index) => {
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
