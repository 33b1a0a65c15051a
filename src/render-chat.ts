import type { Chat, Event } from './chat.js';
import { groupEdits, splitAtPrompts } from './chat-events.js';
import { countDropped, listModels, readEvents, readTimes, readTitle } from './chat-reading.js';
import type { Language, RegisteredChat } from './registry.js';
import { codeInline, countWithin, fold, link, plainInline, toAnchor } from './render-markup.js';
import { formatCounts } from './render-step.js';
import { listHeadings, renderPageTurn, type TurnStyle } from './render-turn.js';
import { WORDS, type Words } from './render-words.js';

// A page below its head: the list of prompts and the turns, within a number of bytes.

type Context = Pick<TurnStyle, 'words' | 'linkTo'>;

interface RenderedTurn {
  /** Encoded at once, since a page has a limit in bytes. */
  body: Buffer;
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
  const headings = listHeadings(turns, style.words);
  for (const index of indexes) {
    const [events, number] = [turns[index]!, index + 1];
    const heading = headings[index];
    const item = heading ? `${number}. [${plainInline(heading.gist)}](${toAnchor(heading.text)})` : '';
    const body = Buffer.from(renderPageTurn(events, heading, style));
    if ((bytes -= body.length + Buffer.byteLength(item) + 3) < 0) break;
    taken.push({ body, item });
  }
  return taken;
}

function joinTurns(turns: RenderedTurn[], words: Words): Buffer {
  const items = turns.map(({ item }) => item).filter(Boolean);
  const contents = items.length < PROMPTS_WORTH_A_LIST ? [] : [`**${words.prompts}**`, items.join('\n')];
  const blocks = [...contents.map((text) => Buffer.from(text)), ...turns.map(({ body }) => body)];
  const end = Buffer.from('\n');
  return Buffer.concat([...blocks.flatMap((block) => (block.length > 0 ? [end, end, block] : [])), end]);
}

function withWholeProse(detail: typeof MOST_DETAIL, context: Context): TurnStyle {
  return { ...detail, ...context, proseLength: Infinity, turnBytes: Infinity };
}

/** Undefined unless every turn fits. */
function renderAll(turns: Event[][], style: TurnStyle, room: number): Buffer | undefined {
  const taken = renderWithin(turns, [...turns.keys()], style, room);
  return taken.length === turns.length ? joinTurns(taken, style.words) : undefined;
}

/** Undefined unless every turn fits with nothing given up. */
function renderWholeBody(turns: Event[][], context: Context, room: number): Buffer | undefined {
  return renderAll(turns, withWholeProse(MOST_DETAIL, context), room);
}

/** All turns at the most detail that fits. If none does, the first and the last turns at the least. */
function renderBody(turns: Event[][], context: Context, room: number, code: string): Buffer {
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
  return joinTurns([...first, { body: Buffer.from(`*${note}*`), item: '' }, ...last], context.words);
}

export type Relative = Pick<RegisteredChat, 'id' | 'code' | 'markdown'>;

/** Everything besides the chat itself that its Markdown depends on. */
export interface Page {
  entry: Pick<RegisteredChat, 'id' | 'code' | 'markdown' | 'workstation' | 'created'>;
  language: Language;
  parent?: Relative;
  original?: Relative;
  subagents: Relative[];
}

/** What the top of a page says of the chat. */
export interface Outline {
  title: string;
  times: { created?: string; updated?: string };
  models: string[];
  isRecovered: boolean;
  dropped: number;
  filesSection: string[];
}

/** A page with no codes or links in it yet. */
interface UncodedPage {
  outline: Outline;
  body: Buffer;
}

const FILES_WORTH_A_FOLD = 12;
const FILE_LIST_BYTES = 100_000;
/** GitHub previews a file of up to 1 MB. */
const LARGEST_PAGE = 990_000;

/** Escaped beyond YAML's needs, for renderers that show front matter as Markdown. */
function yamlString(text: string): string {
  return JSON.stringify(text).replace(
    /[<[`\u2028\u2029]/g,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function frontMatter({ times, models }: Outline, { entry }: Page): string {
  const created = times.created ?? entry.created;
  const fields = {
    code: /^w\d/.test(entry.code) ? entry.code : yamlString(entry.code),
    id: /^[\da-f]{8}-[\da-f]{4}-/.test(entry.id) ? entry.id : yamlString(entry.id),
    workstation: entry.workstation && yamlString(entry.workstation),
    created: created?.replace(/\.\d+/, ''),
    updated: (times.updated ?? created)?.replace(/\.\d+/, ''),
    dates: times.created ? undefined : 'estimated',
    models: `[${models.map(yamlString).join(', ')}]`,
  };
  return [
    '---',
    ...Object.entries(fields).flatMap(([name, value]) => (value ? [`${name}: ${value}`] : [])),
    '---',
  ].join('\n');
}

function navigation({ entry, parent, original, subagents }: Page, words: Words): string {
  const to = ({ code, markdown }: Relative): string => link(code, entry.markdown, markdown);
  return [
    link(words.allChats, entry.markdown, 'INDEX.md'),
    parent && `${words.subagentOf} ${to(parent)}`,
    original && `${words.forkOf} ${to(original)}`,
    subagents.length > 0 && `${words.subagents}: ${subagents.map(to).join(', ')}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

function filesSection(events: Event[], words: Words): string[] {
  const items = [...groupEdits(events)].map(([file, edits]) => `- ${codeInline(file)}${formatCounts(edits)}`);
  if (items.length <= FILES_WORTH_A_FOLD) {
    return items.length > 0 ? [`**${words.filesChanged}**`, items.join('\n')] : [];
  }
  const count = countWithin(items, FILE_LIST_BYTES);
  const more = count < items.length ? [`- … ${words.more(items.length - count)}`] : [];
  return [fold(`${words.filesChanged}: ${items.length}`, [[...items.slice(0, count), ...more].join('\n')])];
}

function outlineChat(chat: Chat, events: Event[], words: Words): Outline {
  return {
    title: readTitle(chat),
    times: readTimes(chat),
    models: listModels(events),
    isRecovered: chat.head?.recovered === true,
    dropped: countDropped(chat),
    filesSection: filesSection(events, words),
  };
}

function renderHead(outline: Outline, page: Page): string[] {
  const words = WORDS[page.language];
  return [
    frontMatter(outline, page),
    `# ${plainInline(outline.title)}`,
    navigation(page, words),
    `*${words.generated}*`,
    outline.isRecovered ? `⚠️ ${words.recovered}` : '',
    outline.dropped > 0 ? `*${words.dropped(outline.dropped, page.entry.code)}*` : '',
    ...outline.filesSection,
  ];
}

function joinPage(head: string[], body: Buffer): Buffer {
  return Buffer.concat([Buffer.from(head.filter(Boolean).join('\n\n')), body]);
}

export function renderChat(chat: Chat, page: Page): Buffer {
  const { entry, language, subagents } = page;
  const events = readEvents(chat);
  const head = renderHead(outlineChat(chat, events, WORDS[language]), page);
  const links = new Map(
    subagents.map(({ id, code, markdown }) => [id, link(code, entry.markdown, markdown)]),
  );
  const room = LARGEST_PAGE - Buffer.byteLength(head.join('\n\n'));
  const context = { words: WORDS[language], linkTo: (id: string) => links.get(id) };
  return joinPage(head, renderBody(splitAtPrompts(events), context, room, entry.code));
}

/** Undefined if the turns depend on codes: they link to a subagent, or may have to make room for the head. */
export function renderWithoutCodes(chat: Chat, language: Language): UncodedPage | undefined {
  const words = WORDS[language];
  const events = readEvents(chat);
  if (events.some((event) => event.type === 'tool_call' && event.subagent)) return undefined;
  const body = renderWholeBody(splitAtPrompts(events), { words, linkTo: () => undefined }, LARGEST_PAGE / 2);
  return body && { outline: outlineChat(chat, events, words), body };
}

/** Gives the same bytes as `renderChat`. */
export function addCodes({ outline, body }: UncodedPage, page: Page): Buffer {
  return joinPage(renderHead(outline, page), body);
}
