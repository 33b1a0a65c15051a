import type { Message } from './chat.js';
import {
  asObject,
  asObjects,
  asString,
  checkNesting,
  dig,
  firstString,
  parseJson,
  type JsonObject,
} from './json.js';
import { lastSegment } from './path-rules.js';
import { findAll } from './text.js';
import { isoTime } from './times.js';

/** What Cursor sends with every prompt. Its own transcript writer leaves these out as well. */
const PREAMBLE = new Set(
  `user_info project_layout rules always_applied_workspace_rules agent_requestable_workspace_rules user_rules
  agent_skills available_skills cloud_instructions cloud_task_instructions open_and_recently_viewed_files
  system_reminder system-reminder instructions_update mcp_instructions mcp_file_system mcp_file_system_servers
  git_status agent_transcripts cursor_rules_context plugin_info available_subagent_types
  available_subagent_models dynamic_tools`.split(/\s+/),
);
/** Wrappers around the contents of files. Only the files' names are shown. */
const ATTACHMENTS = new Set(['attached_files', 'code_selection', 'uploaded_documents', 'image_files']);
const OPENING_TAG = /<([a-z]{1,30}(?:[_-][a-z]{1,30}){1,8}|timestamp|rules)(?: [^<>]{0,500})?>/g;

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const TIMESTAMP =
  /([a-z]{3})[a-z]{0,6}\.? (\d{1,2}),? (\d{4}),? (?:at )?(\d{1,2}):(\d\d)(?::\d\d)?\s?([ap]m)? ?\((?:UTC|GMT)(?:([+−-])(\d{1,2})(?::?(\d\d))?)?\)/i;

function parseTimestamp(text: string): string | undefined {
  const [, name = '', day, year, hour, minute, half, sign, zoneHours = 0, zoneMinutes = 0] =
    TIMESTAMP.exec(text.slice(0, 100)) ?? [];
  const month = MONTHS.indexOf(name.toLowerCase());
  if (month < 0) return isoTime(text.trim());
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === 'pm' ? 12 : 0) : Number(hour);
  const offset = (sign === '+' ? 1 : -1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  return isoTime(Date.UTC(Number(year), month, Number(day), hours, Number(minute) - offset));
}

export function formatTimestamp(time: string): string {
  const date = new Date(time);
  const weekday = ['Sun', 'Mon', 'Tues', 'Wednes', 'Thurs', 'Fri', 'Satur'][date.getUTCDay()]!;
  const [, day, month, year] = date.toUTCString().split(' ');
  const hours = date.getUTCHours();
  const clock = `${hours % 12 || 12}:${time.slice(14, 16)} ${hours < 12 ? 'AM' : 'PM'}`;
  return `${weekday}day, ${month} ${Number(day)}, ${year}, ${clock} (UTC)`;
}

interface Section {
  /** Undefined for the text between wrappers. */
  tag?: string;
  opening?: string;
  text: string;
}

/**
 * A query can quote its own tags, singly or in pairs. Cursor puts the real ones on lines of their own, so it
 * ends at the closing tag that balances it and that no stray one follows.
 */
function findClosingTag(text: string, tag: string, from: number): number {
  const last = text.lastIndexOf(`</${tag}>`);
  if (tag !== 'user_query' || last < from) return text.indexOf(`</${tag}>`, from);
  const tags = findAll(
    /^\r?\n/.test(text.slice(from, from + 2)) ? /^<\/?user_query>/gm : /<\/?user_query>/g,
    text,
  ).filter(({ index }) => index > from);
  let depth = 1;
  const balancing = tags.find(([found], index) => {
    depth = found[1] === '/' ? Math.max(0, depth - 1) : depth + 1;
    return depth === 0 && tags[index + 1]?.[0][1] !== '/';
  });
  return balancing?.index ?? last;
}

function splitSections(text: string): Section[] {
  const sections: Section[] = [];
  const unclosed = new Set<string>();
  let position = 0;
  for (const { 0: opening, 1: tag = '', index } of findAll(OPENING_TAG, text)) {
    if (index < position || unclosed.has(tag) || unclosed.size > 50) continue;
    // In the middle of a sentence, a tag is the user's own text.
    if (tag !== 'user_query' && index > position && !/[\n\]>]/.test(text[index - 1]!)) continue;
    const start = index + opening.length;
    const end = findClosingTag(text, tag, start);
    if (end < 0) {
      unclosed.add(tag);
      continue;
    }
    sections.push({ text: text.slice(position, index) }, { tag, opening, text: text.slice(start, end) });
    position = end + `</${tag}>`.length;
  }
  return [...sections, { text: text.slice(position) }];
}

function readAttachments({ tag, opening = '', text }: Section): string[] {
  if (tag === 'image_files') {
    return findAll(/^\d+\. (.+)$/gm, text).map((match) => lastSegment(match[1]!.trim()));
  }
  const named = findAll(
    /<\w{1,30} (?:[^<>]{0,200} )?path="([^"]{1,500})"(?: lines="([\d-]+)")?/g,
    opening + text,
  );
  return named.map(([, path, lines]) => (lines ? `${path}:${lines}` : path!));
}

const NOTIFICATION = /^(?:system|task|agent)_notification$/;
const CURSORS_OWN =
  /^\s*(?:<(?:system|task|agent)_notification>|The (?:beginning of the )?above subagent result is already visible|Briefly inform the user about the task result|Perform any necessary follow-up actions|\[Previous conversation summary\]|Your conversation was summarized due to)/;

/** Cursor may send its own turn again as if it had been typed, wrappers and all. */
const SECOND_WRAPPER = /^(?:\s*(?:<timestamp>[^<]{0,100}<\/timestamp>|<user_query>))+/;

/** Whether a text is one of those that Cursor sends by itself. */
export function isCursorsOwn(text: string): boolean {
  return (
    CURSORS_OWN.test(text.slice(0, 400).replace(SECOND_WRAPPER, '')) &&
    !/<\/\w+_notification>\s*[^\s<]/.test(text)
  );
}

/** What people type, Cursor wraps with line breaks. Its own turns have no such wrapper. */
function isWrappedAsTyped(text: string): boolean {
  return /<user_query>\r?\n/.test(text);
}

/** The user's words, taken out of Cursor's wrappers. */
export function parsePrompt(text: string): Message {
  const prompt: Message = { type: 'message', role: 'user', text: '' };
  const words: string[] = [];
  for (const section of splitSections(text)) {
    const { tag } = section;
    const attached = tag && ATTACHMENTS.has(tag) ? readAttachments(section) : [];
    if (tag === 'user_query') words.push(section.text.replace(/^\r?\n/, '').trimEnd());
    else if (tag === undefined) words.push(section.text.replace(/^\[Image\]$/gm, '').trim());
    else if (tag === 'timestamp') prompt.time ??= parseTimestamp(section.text);
    else if (attached.length > 0) prompt.attachments = (prompt.attachments ?? []).concat(attached);
    else if (!PREAMBLE.has(tag)) (prompt.wrappers ??= []).push({ tag, text: section.text.trim() });
  }
  prompt.text = words.filter(Boolean).join('\n\n');
  const isNotice =
    prompt.wrappers?.some(({ tag }) => NOTIFICATION.test(tag)) || (!prompt.text && !prompt.attachments);
  return isCursorsOwn(prompt.text) || (isNotice && !isWrappedAsTyped(text) && !text.includes('[Image]'))
    ? { ...prompt, byCursor: true }
    : prompt;
}

/** Lexical has `{"root":{"children":[…]}}`, and ProseMirror `{"type":"doc","content":[…]}`. */
function readNode(node: JsonObject): string {
  const type = asString(node.type) ?? '';
  if (/^(?:line|hard_?)break$/i.test(type)) return '\n';
  const mention = firstString(asObject(node.attrs), ['label', 'name']) ?? asString(node.mentionName);
  const text =
    asString(node.text) ??
    (mention
      ? `@${mention}`
      : asObjects(node.children ?? node.content)
          .map(readNode)
          .join(''));
  return /^(?:paragraph|heading|quote|code(?:_?block)?|list_?item)$/i.test(type) && !text.endsWith('\n')
    ? `${text}\n`
    : text;
}

/** The plain text of what the prompt's editor stored. */
export function readEditorText(stored = ''): string {
  const document = asObject(parseJson(stored));
  checkNesting(document);
  return document ? readNode(asObject(dig(document, 'root')) ?? document).trimEnd() : stored;
}
