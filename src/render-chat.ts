import type { Chat, Event, FileEdit } from './chat.js';
import { findPrompt, listChanges, splitAtPrompts } from './chat-events.js';
import { listModels, readDropped, readEvents, readTimes, readTitle } from './chat-reading.js';
import type { Language } from './registry.js';
import type { RegisteredChat } from './registry-chats.js';
import { toAnchor, codeInline, countWithin, fold, link, plainInline } from './render-markup.js';
import { formatCounts } from './render-step.js';
import { formatHeading, renderTurn, type TurnStyle } from './render-turn.js';
import { WORDS, type Words } from './render-words.js';

export type Relative = Pick<RegisteredChat, 'id' | 'code' | 'markdown'>;

/** Everything besides the chat itself that its Markdown depends on. */
export interface Page {
  entry: Pick<RegisteredChat, 'id' | 'code' | 'markdown' | 'workstation' | 'created'>;
  language: Language;
  parent?: Relative;
  original?: Relative;
  subagents: Relative[];
}

const PROMPTS_WORTH_A_LIST = 5;
const FILES_WORTH_A_FOLD = 12;
const FILE_LIST_BYTES = 100_000;
/** For a turn's line in the list of prompts, and its note of what is left out. */
const TURN_MARGIN = 2000;
/** GitHub previews a file of up to 1 MB. */
const LARGEST_PAGE = 990_000;
/** A large page gives up tool output first, then thinking, and prose last. */
const DETAILS = [
  { outputLines: 60, diffLines: 400, hasThinking: true, proseLength: Infinity },
  { outputLines: 16, diffLines: 80, hasThinking: true, proseLength: Infinity },
  { outputLines: 4, diffLines: 12, hasThinking: true, proseLength: Infinity },
  { outputLines: 4, diffLines: 4, hasThinking: false, proseLength: Infinity },
  { outputLines: 0, diffLines: 0, hasThinking: false, proseLength: Infinity },
  { outputLines: 0, diffLines: 0, hasThinking: false, proseLength: 50_000 },
];

/** Escaped beyond YAML's needs, for renderers that show front matter as Markdown. */
function yamlString(text: string): string {
  return JSON.stringify(text).replace(
    /[<[`\u2028\u2029]/g,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function frontMatter(chat: Chat, events: Event[], { entry }: Page): string {
  const times = readTimes(chat);
  const created = times.created ?? entry.created;
  const fields = {
    code: /^w\d/.test(entry.code) ? entry.code : yamlString(entry.code),
    id: /^[\da-f]{8}-[\da-f]{4}-/.test(entry.id) ? entry.id : yamlString(entry.id),
    workstation: entry.workstation && yamlString(entry.workstation),
    created: created?.replace(/\.\d+/, ''),
    updated: (times.updated ?? created)?.replace(/\.\d+/, ''),
    dates: times.created ? undefined : 'estimated',
    models: `[${listModels(events).map(yamlString).join(', ')}]`,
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
  const byFile = new Map<string, FileEdit[]>();
  for (const edit of listChanges(events).flatMap(({ call }) => call.edits!)) {
    (byFile.get(edit.path) ?? byFile.set(edit.path, []).get(edit.path)!).push(edit);
  }
  const items = [...byFile].map(([file, edits]) => `- ${codeInline(file)}${formatCounts(edits)}`);
  if (items.length <= FILES_WORTH_A_FOLD) {
    return items.length > 0 ? [`**${words.filesChanged}**`, items.join('\n')] : [];
  }
  const count = countWithin(items, FILE_LIST_BYTES);
  const more = count < items.length ? [`- … ${words.more(items.length - count)}`] : [];
  return [fold(`${words.filesChanged}: ${items.length}`, [[...items.slice(0, count), ...more].join('\n')])];
}

/** A turn's Markdown, its line in the list of prompts, and the size of both. */
function renderNumbered(
  events: Event[],
  number: number,
  style: TurnStyle,
): { body: string; item: string; bytes: number } {
  const prompt = findPrompt(events);
  const heading = prompt && formatHeading(prompt, number, style.words);
  const item = heading ? `${number}. [${plainInline(heading.gist)}](${toAnchor(heading.text)})` : '';
  const body = renderTurn(events, number, style);
  return { body, item, bytes: Buffer.byteLength(body + item) + 3 };
}

/** All turns at the most detail that fits. If none does, the first and the last turns at the least. */
function renderTurns(turns: Event[][], page: Page, room: number): { body: string; item: string }[] {
  const words = WORDS[page.language];
  const links = new Map(
    page.subagents.map(({ id, code, markdown }) => [id, link(code, page.entry.markdown, markdown)]),
  );
  // Where prose must go, no turn may crowd out all the others.
  const share = room / Math.min(turns.length, 4) - TURN_MARGIN;
  const takeWithin = (order: number[], detail: (typeof DETAILS)[number], bytes: number) => {
    const taken: ReturnType<typeof renderNumbered>[] = [];
    for (const index of order) {
      const turn = renderNumbered(turns[index]!, index + 1, {
        ...detail,
        turnBytes: detail === DETAILS.at(-1) ? share : Infinity,
        words,
        linkTo: (id) => links.get(id),
      });
      if ((bytes -= turn.bytes) < 0) break;
      taken.push(turn);
    }
    return taken;
  };
  const all = [...turns.keys()];
  const spoken = turns
    .flat()
    .reduce((sum, event) => sum + (event.type === 'message' ? event.text.length : 0), 0);
  for (const detail of DETAILS.filter(({ proseLength }) => spoken < room || proseLength < Infinity)) {
    const taken = takeWithin(all, detail, room);
    if (taken.length === turns.length) return taken;
  }
  const first = takeWithin(all, DETAILS.at(-1)!, room / 3);
  const last = takeWithin(all.slice(first.length).reverse(), DETAILS.at(-1)!, (room * 2) / 3).reverse();
  return [
    ...first,
    { body: `*${words.omitted(first.length + 1, turns.length - last.length, page.entry.code)}*`, item: '' },
    ...last,
  ];
}

export function renderChat(chat: Chat, page: Page): string {
  const words = WORDS[page.language];
  const events = readEvents(chat);
  const dropped = readDropped(chat).filter(({ type }) => type !== 'tool_result').length;
  const head = [
    frontMatter(chat, events, page),
    `# ${plainInline(readTitle(chat))}`,
    navigation(page, words),
    `*${words.generated}*`,
    chat.head?.recovered ? `⚠️ ${words.recovered}` : '',
    dropped > 0 ? `*${words.dropped(dropped, page.entry.code)}*` : '',
    ...filesSection(events, words),
  ];
  const turns = renderTurns(
    splitAtPrompts(events),
    page,
    LARGEST_PAGE - Buffer.byteLength(head.join('\n\n')),
  );
  const items = turns.map(({ item }) => item).filter(Boolean);
  const contents = items.length < PROMPTS_WORTH_A_LIST ? [] : [`**${words.prompts}**`, items.join('\n')];
  return `${[...head, ...contents, ...turns.map(({ body }) => body)].filter(Boolean).join('\n\n')}\n`;
}
