import type { Chat, Event, FileEdit, Message } from './chat.js';
import { isMessage, listChanges } from './chat-events.js';
import { listModels, readDropped, readEvents, readTimes, readTitle } from './chat-reading.js';
import type { Language } from './registry.js';
import type { RegisteredChat } from './registry-chats.js';
import { toAnchor, codeInline, escapeHtml, fold, link, plainInline } from './render-markup.js';
import { renderProse } from './render-prose.js';
import { formatCounts } from './render-step.js';
import { WORDS, type Words } from './render-words.js';
import { clippedBlock, renderWork } from './render-work.js';
import { takeGist } from './text.js';
import { formatMinute } from './times.js';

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
/** With its number and time, a heading then fits one line on GitHub. */
const HEADING_LENGTH = 46;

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
  return items.length > 0 ? [`**${words.filesChanged}**`, items.join('\n')] : [];
}

function formatHeading(prompt: Message, number: number, words: Words): { gist: string; text: string } {
  const gist = takeGist(prompt.text, HEADING_LENGTH) || words.prompt;
  return { gist, text: `${number}. ${gist}${prompt.time ? ` · ${formatMinute(prompt.time)}` : ''}` };
}

function promptBlocks(prompt: Message, number: number, words: Words): string[] {
  const { gist, text } = formatHeading(prompt, number, words);
  const headingSaysAll = prompt.text === '' || plainInline(gist) === prompt.text;
  return [
    `## ${plainInline(text)}`,
    headingSaysAll ? '' : renderProse(prompt.text, 'prompt'),
    prompt.attachments ? `*${words.attached}:* ${prompt.attachments.map(codeInline).join(', ')}` : '',
    ...(prompt.wrappers ?? []).map(({ tag, text }) =>
      fold(`${words.context}: ${escapeHtml(tag)}`, clippedBlock(text, words)),
    ),
  ];
}

function noticeBlocks(role: keyof Words['notices'], text: string, words: Words): string[] {
  const notice = `⚠️ **${words.notices[role]}:**`;
  return role === 'error' || /^[\w ']+$/.test(text)
    ? [`${notice} ${plainInline(text)}`]
    : [notice, ...clippedBlock(text, words)];
}

function conversation(events: Event[], { entry, subagents }: Page, words: Words): string[] {
  const linkTo = (id: string): string | undefined => {
    const subagent = subagents.find((candidate) => candidate.id === id);
    return subagent && link(subagent.code, entry.markdown, subagent.markdown);
  };
  let prompts = 0;
  let workStart = 0;
  return events.flatMap((event, index) => {
    if (event.type !== 'message') {
      const goesOn = index + 1 < events.length && events[index + 1]?.type !== 'message';
      return goesOn ? [] : [renderWork(events.slice(workStart, index + 1), words, linkTo)];
    }
    workStart = index + 1;
    if (event.role === 'user') return promptBlocks(event, ++prompts, words);
    return event.role === 'assistant'
      ? [renderProse(event.text, 'reply')]
      : noticeBlocks(event.role, event.text, words);
  });
}

function contents(events: Event[], words: Words): string[] {
  const prompts = events.filter((event) => isMessage(event, 'user'));
  if (prompts.length < PROMPTS_WORTH_A_LIST) return [];
  const items = prompts.map((prompt, index) => {
    const { gist, text } = formatHeading(prompt, index + 1, words);
    return `${index + 1}. [${plainInline(gist)}](${toAnchor(text)})`;
  });
  return [`**${words.prompts}**`, items.join('\n')];
}

export function renderChat(chat: Chat, page: Page): string {
  const words = WORDS[page.language];
  const events = readEvents(chat);
  const dropped = readDropped(chat).filter(({ type }) => type !== 'tool_result').length;
  const blocks = [
    frontMatter(chat, events, page),
    `# ${plainInline(readTitle(chat))}`,
    navigation(page, words),
    `*${words.generated}*`,
    chat.head?.recovered ? `⚠️ ${words.recovered}` : '',
    dropped > 0 ? `*${words.dropped(dropped, page.entry.code)}*` : '',
    ...filesSection(events, words),
    ...contents(events, words),
    ...conversation(events, page, words),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}
