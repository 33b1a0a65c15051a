import type { Draft } from './archive-draft.js';
import type { Chat, Entry, Head, Step, Tool, ToolCall } from './chat.js';
import { isMessage, listEntries, listSteps } from './chat-events.js';
import { completeTurns } from './chat-line-up.js';
import { readable } from './chat-reading.js';
import { readCommand } from './chat-shell.js';
import { formatWithheld, parseWithheld, type WithheldReason } from './chat-withheld.js';
import { toSources } from './cursor-parse.js';
import { parseRow, type Row } from './cursor-row.js';
import { parseTranscript } from './cursor-transcript.js';
import { attempt } from './errors.js';
import { asNumber, asObject, asObjects, dig, firstString, parseJson, type JsonObject } from './json.js';
import { getOrAdd } from './maps.js';
import { lastSegment } from './path-rules.js';
import { FileReaders, type ChatOrigin } from './project-readers.js';
import { changeLine, readContext, withholdFiles, type FilePolicy } from './redact-files.js';
import type { Session } from './session.js';
import { escapeRegExp, splitLines } from './text.js';

// The archive's readers are the repository's, so text from places with other readers stays out. See docs/redaction.md.

const ANSWERS_FROM_MCP = /^(?:fetch|list|read)_?mcp_?resources?$/i;
/** It searches the chats of every project. */
const QUOTES_OTHER_CHATS = /^search_?conversations$/i;
/** Where a message's own text may quote a file. */
const QUOTES_FILES =
  /```\d+:\d+:|<(?:code_selection|file_contents|file)\b|\*\*\* (?:Add|Update) File|diff --git |<</;
/** What these carry of a file is never archived, or is no file's text. */
const NAME_NO_TEXT: Tool[] = [
  'glob',
  'list',
  'delete',
  'todo',
  'task',
  'plan',
  'question',
  'web_search',
  'web_fetch',
];

function describeSize(text: string, field: string): Parameters<typeof formatWithheld>[1] {
  const lines = splitLines(text);
  const count = (mark: string): number =>
    lines.filter((line) => line.startsWith(mark) && !line.startsWith(mark.repeat(3))).length;
  if (/^(?:diff|patch)/.test(field)) return { added: count('+'), removed: count('-') };
  if (/^old/i.test(field)) return { added: 0, removed: lines.length };
  return /^(?:new|code_?edit|file_?text|streaming|contents$)/i.test(field)
    ? { added: lines.length, removed: 0 }
    : lines.length;
}

const markAs = (reason: WithheldReason) => (text: string, field: string) =>
  formatWithheld(reason, describeSize(text, field));

/** The servers whose answers may stay, and the names of the project's folders, which Cursor puts before its servers' names. */
interface Servers {
  included: string[];
  folders: string[];
}

/** None of Cursor's own tools has a hyphen in its name. */
const namesItsServer = ({ name }: ToolCall): boolean => /^mcp_|-/.test(name);

/**
 * Cursor spells a server as `mail`, `user-mail` or `project-0-app-mail`, in an argument or within a name such as
 * `mcp-mail-search` or `mcp_mail_search`. `mcp-mail-archive-search` may be another server's, so only `mail*` fits it.
 */
function isFromServer(call: ToolCall, server: string, folders: string[]): boolean {
  const loosely = (text: string): string =>
    text
      .split(/[-_ .]+/)
      .map(escapeRegExp)
      .join('[-_ .]+');
  const scope = String.raw`(?:user-|project-\d+-(?:(?:${folders.map(loosely).join('|')})-)?)?`;
  const own =
    scope +
    server
      .replace(/^user-/, '')
      .split('*')
      .map(loosely)
      .join('.*');
  if (namesItsServer(call)) {
    return new RegExp(`^(?:(?:mcp-)?${own}-[^-]+|mcp_${own}_.+)$`, 'i').test(call.name);
  }
  const named = firstString(asObject(call.input), ['server', 'serverName', 'namespace']) ?? '';
  return new RegExp(`^${own}$`, 'i').test(named);
}

/** Why the whole answer to a call stays out, whatever files it names. */
function judgeAnswer(call: ToolCall, { included, folders }: Servers): WithheldReason | undefined {
  if (call.tool === 'shell') {
    return /\bcam\b/.test(call.subject) && readCommand(call.subject).printsCam ? 'cam' : undefined;
  }
  if (QUOTES_OTHER_CHATS.test(call.name)) return 'outside';
  const isMcp = call.tool === 'mcp' || (call.tool === 'other' && namesItsServer(call));
  if (!isMcp && !ANSWERS_FROM_MCP.test(call.name)) return undefined;
  if (isFromServer(call, 'cam', folders)) return 'cam';
  return included.some((server) => server === '*' || isFromServer(call, server, folders)) ? undefined : 'mcp';
}

function withholdAnswer(record: JsonObject, reason: WithheldReason, { call, result }: Step): JsonObject {
  const data = asObject(record.toolFormerData);
  if (!data || !result?.output.trim() || parseWithheld(result.output)) return record;
  const output = formatWithheld(reason, splitLines(result.output).length);
  const { exitCode, exitCodeV2, rejected } = asObject(data.result) ?? {};
  const kept = call.tool === 'shell' ? { exitCode, exitCodeV2, rejected, output } : output;
  return { ...record, toolFormerData: { ...data, result: kept, error: undefined } };
}

/** Spares most messages a walk through their records. */
function mayHoldText({ events, source }: Entry): boolean {
  const isLine = typeof source === 'string';
  // A row never keeps what was read or attached.
  const isEmptyRead =
    !isLine && listSteps(events).every(({ call, result }) => call.tool === 'read' && result?.output === '');
  return events.some((event) => {
    if (event.type === 'tool_call') return !isEmptyRead && !NAME_NO_TEXT.includes(event.tool);
    if (event.type === 'tool_result') return isLine;
    if (isMessage(event, 'user')) return isLine && QUOTES_FILES.test(source);
    return event.text.includes('```') && QUOTES_FILES.test(event.text);
  });
}

/** One message with those texts replaced, or the very same message. `before` is the call that a transcript's result answers. */
function withholdIn(entry: Entry, policy: FilePolicy, servers: Servers, before: ToolCall | undefined): Entry {
  if (typeof entry.source === 'string') {
    const reason = before && judgeAnswer(before, servers);
    const inherited = before && readContext({ name: before.name, params: before.input }, policy);
    const context = reason ? { marker: markAs(reason) } : inherited;
    const line = changeLine(entry.source, (value) => withholdFiles(value, policy, context));
    const [parsed] = line === entry.source ? [] : parseTranscript([line]);
    return parsed ? { ...entry, ...parsed, padding: entry.padding } : entry;
  }
  const row = entry.source as Row;
  const [step] = listSteps(entry.events);
  const reason = step && judgeAnswer(step.call, servers);
  const record = withholdFiles(reason ? withholdAnswer(row.record, reason, step) : row.record, policy);
  return record === row.record
    ? entry
    : { ...entry, ...parseRow({ ...row, record }, entry.store as Head['store']) };
}

/** As a build or a test does. `known` has the answers so far, since each store has the command once. */
function touchesNoFile(command: string, known: Map<string, boolean>): boolean {
  return getOrAdd(known, command, () => {
    const { printed, searched, written } = readCommand(command, '.');
    return printed.length + searched.length + written.length === 0;
  });
}

/** The paths that a message of the commonest calls names, which needs no walk through its record. Undefined for any other. */
function listPlainPaths({ events }: Entry, commands: Map<string, boolean>): string[] | undefined {
  const paths: string[] = [];
  for (const event of events) {
    if (event.type === 'tool_result') continue;
    if (QUOTES_FILES.test(event.type === 'tool_call' ? event.subject : event.text)) return undefined;
  }
  const steps = listSteps(events);
  for (const { call, result } of steps) {
    if (call.edits) paths.push(...call.edits.flatMap(({ path, movedFrom }) => [path, movedFrom ?? path]));
    else if (call.tool === 'read') paths.push(call.subject);
    else if (call.tool !== 'shell' || !call.subject || !touchesNoFile(call.subject, commands)) {
      return undefined;
    } else if (QUOTES_FILES.test(result?.output ?? '')) return undefined;
  }
  return steps.length > 0 ? paths : undefined;
}

function listNamedPaths(entry: Entry, servers: Servers, before: ToolCall | undefined): string[] {
  const paths: string[] = [];
  withholdIn(entry, { mayName: () => true, findMarker: (path) => void paths.push(path) }, servers, before);
  return paths;
}

/** In a transcript, a result has a line of its own, after its call's and perhaps those of other calls. */
function findAnsweredCalls(entries: Entry[]): Map<Entry, ToolCall | undefined> {
  const calls: ToolCall[] = [];
  const answered = new Map<Entry, ToolCall | undefined>();
  for (const entry of entries) {
    const { events, source } = entry;
    if (typeof source !== 'string') continue;
    for (const event of events) if (event.type === 'tool_call') calls.push(event);
    if (events.length === 0 || events.some(({ type }) => type !== 'tool_result')) continue;
    const [result] = asObjects(dig(parseJson(source), 'message', 'content'));
    answered.set(entry, calls.at(-1 - (asNumber(result?.callsSince) ?? 0)));
  }
  return answered;
}

export interface Withholding {
  chat: Chat;
  /** What was withheld: files by their paths, and answers by their tools. */
  subjects: string[];
}

/**
 * Withholds in those of a chat's messages that `isOpen` selects. The others were judged when they were first
 * archived, perhaps on a machine that ignores other files, and stay as they are.
 */
export async function withholdInChat(
  { project }: Session,
  readers: FileReaders,
  chat: Chat,
  isOpen: (entry: Entry) => boolean,
  origin: ChatOrigin = {},
): Promise<Withholding> {
  const servers = {
    included: project.config.export.include.servers,
    folders: project.scope.roots.map(lastSegment),
  };
  const entries = listEntries(chat);
  const answered = findAnsweredCalls(entries);
  const commands = new Map<string, boolean>();
  const candidates = new Map(
    entries
      .filter((entry) => mayHoldText(entry) && isOpen(entry))
      .map((entry) => [
        entry,
        listPlainPaths(entry, commands) ?? listNamedPaths(entry, servers, answered.get(entry)),
      ]),
  );
  const verdicts = await readers.judge([...candidates.values()].flat(), origin);

  const subjects = new Set<string>();
  const policy: FilePolicy = {
    mayName: () => true,
    findMarker(path) {
      const reason = verdicts.get(path);
      return reason && markAs(reason);
    },
  };
  const withholdAll = (some: Entry[]): Entry[] =>
    some.map((entry) => {
      const paths = candidates.get(entry);
      if (!paths) return entry;
      const call = listSteps(entry.events).at(-1)?.call ?? answered.get(entry);
      const file = paths.find((path) => verdicts.get(path));
      if (!file && !(call && judgeAnswer(call, servers))) return entry;
      const changed = withholdIn(entry, policy, servers, answered.get(entry));
      if (changed !== entry) subjects.add(readable(file ?? (call?.subject || call?.name) ?? ''));
      return changed;
    });
  const turns = chat.turns.map(({ rows, lines }) => ({ rows: withholdAll(rows), lines: withholdAll(lines) }));
  const dropped = withholdAll(chat.dropped);
  return {
    chat: subjects.size > 0 ? { ...chat, turns: completeTurns(turns), dropped } : chat,
    subjects: [...subjects],
  };
}

/** The archived chats that this workstation wrote last, with what today's rules would withhold in each. */
export async function withholdInArchived(
  session: Session,
  draft: Draft,
  isApplied: boolean,
): Promise<{ code: string; subjects: string[] }[]> {
  const readers = new FileReaders(session);
  const found: { code: string; subjects: string[] }[] = [];
  try {
    for (const { id, code, writer } of draft.chats) {
      const archived = writer === draft.settings.workstation.id && attempt(id, [], () => draft.readChat(id));
      const { chat, subjects = [] } = {
        ...(archived && (await withholdInChat(session, readers, archived, () => true))),
      };
      if (subjects.length === 0) continue;
      found.push({ code, subjects });
      if (!isApplied) continue;
      draft.store(id, toSources(chat!), new Map());
      draft.noteRemoval(id, 'text');
    }
  } finally {
    readers.close();
  }
  return found;
}
