import type { Event } from './chat.js';
import { findPrompt } from './chat-events.js';
import { plainInline, toAnchor } from './render-markup.js';
import { formatHeading, renderPageTurn, type TurnStyle } from './render-turn.js';
import type { Words } from './render-words.js';

// A page below its head: the list of prompts and the turns, within a number of bytes.

type Context = Pick<TurnStyle, 'words' | 'linkTo'>;

interface RenderedTurn {
  body: string;
  /** Its line in the list of prompts. */
  item: string;
}

const PROMPTS_WORTH_A_LIST = 5;
/** For a turn's line in the list of prompts, and its note of what is left out. */
const TURN_MARGIN = 2000;
const MOST_DETAIL = { outputLines: 60, diffLines: 400, hasThinking: true };
/** A large page gives up tool output first, then thinking, and prose last. */
const WITH_WHOLE_PROSE = [
  MOST_DETAIL,
  { outputLines: 16, diffLines: 80, hasThinking: true },
  { outputLines: 4, diffLines: 12, hasThinking: true },
  { outputLines: 4, diffLines: 4, hasThinking: false },
  { outputLines: 0, diffLines: 0, hasThinking: false },
];
const LEAST_DETAIL = { outputLines: 0, diffLines: 0, hasThinking: false, proseLength: 50_000 };

/** Renders the turns of these indexes, for as long as they fit. */
function renderWithin(turns: Event[][], indexes: number[], style: TurnStyle, bytes: number): RenderedTurn[] {
  const taken: RenderedTurn[] = [];
  for (const index of indexes) {
    const [events, number] = [turns[index]!, index + 1];
    const prompt = findPrompt(events);
    const heading = prompt && formatHeading(prompt, number, style.words);
    const item = heading ? `${number}. [${plainInline(heading.gist)}](${toAnchor(heading.text)})` : '';
    const body = renderPageTurn(events, heading, style);
    if ((bytes -= Buffer.byteLength(body) + Buffer.byteLength(item) + 3) < 0) break;
    taken.push({ body, item });
  }
  return taken;
}

function joinTurns(turns: RenderedTurn[], words: Words): string {
  const items = turns.map(({ item }) => item).filter(Boolean);
  const contents = items.length < PROMPTS_WORTH_A_LIST ? [] : [`**${words.prompts}**`, items.join('\n')];
  return `${['', ...contents, ...turns.map(({ body }) => body).filter(Boolean)].join('\n\n')}\n`;
}

function withWholeProse(detail: typeof MOST_DETAIL, context: Context): TurnStyle {
  return { ...detail, ...context, proseLength: Infinity, turnBytes: Infinity };
}

/** Undefined unless every turn fits. */
function renderAll(turns: Event[][], style: TurnStyle, room: number): string | undefined {
  const taken = renderWithin(turns, [...turns.keys()], style, room);
  return taken.length === turns.length ? joinTurns(taken, style.words) : undefined;
}

/** Undefined unless every turn fits with nothing given up. */
export function renderWholeBody(turns: Event[][], context: Context, room: number): string | undefined {
  return renderAll(turns, withWholeProse(MOST_DETAIL, context), room);
}

/** All turns at the most detail that fits. If none does, the first and the last turns at the least. */
export function renderBody(turns: Event[][], context: Context, room: number, code: string): string {
  // Where prose must go, no turn may crowd out all the others.
  const least = { ...LEAST_DETAIL, ...context, turnBytes: room / Math.min(turns.length, 4) - TURN_MARGIN };
  const spoken = turns
    .flat()
    .reduce((sum, event) => sum + (event.type === 'message' ? event.text.length : 0), 0);
  const fuller = spoken < room ? WITH_WHOLE_PROSE.map((detail) => withWholeProse(detail, context)) : [];
  for (const style of [...fuller, least]) {
    const body = renderAll(turns, style, room);
    if (body !== undefined) return body;
  }
  const all = [...turns.keys()];
  const first = renderWithin(turns, all, least, room / 3);
  const last = renderWithin(turns, all.slice(first.length).reverse(), least, (room * 2) / 3).reverse();
  const note = context.words.omitted(first.length + 1, turns.length - last.length, code);
  return joinTurns([...first, { body: `*${note}*`, item: '' }, ...last], context.words);
}
