import type { Json } from './json.js';

/** One vocabulary for the tool names of transcripts, the database and the command-line agent. */
export type Tool =
  | 'shell'
  | 'read'
  | 'edit'
  | 'write'
  | 'delete'
  | 'grep'
  | 'glob'
  | 'list'
  | 'code_search'
  | 'web_search'
  | 'web_fetch'
  | 'lints'
  | 'todo'
  | 'task'
  | 'mcp'
  | 'other';

/** `lost` stands in the place of what could not be read; `unknown` is a line of a kind new to CAM. */
export type Role = 'user' | 'assistant' | 'error' | 'lost' | 'unknown';

export interface Message {
  type: 'message';
  role: Role;
  text: string;
  /** ISO 8601, in UTC, like every time in the model. */
  time?: string;
  model?: string;
  tokens?: { input: number; output: number };
  /** Names of attached images and files. */
  attachments?: string[];
  /** What Cursor sent along with a prompt, in wrappers that are not its standard preamble. */
  context?: { tag: string; text: string }[];
}

export interface Thinking {
  type: 'thinking';
  text: string;
  time?: string;
}

export interface Todo {
  id: string;
  content: string;
  status: string;
}

export interface ToolCall {
  type: 'tool_call';
  id?: string;
  tool: Tool;
  /** Cursor's own name for the tool. */
  name: string;
  /** The command, path, pattern or query. */
  subject: string;
  input: Json;
  time?: string;
  /** Files that the call changes. */
  files?: string[];
  diff?: string;
  /** First and last line of a partial read. */
  range?: string;
  subagent?: string;
  todos?: { items: Todo[]; merge: boolean };
}

/** Directly follows its call. Transcripts have none. */
export interface ToolResult {
  type: 'tool_result';
  callId?: string;
  status: 'ok' | 'failed' | 'cancelled' | 'running';
  output: string;
  exitCode?: number;
}

export type Event = Message | Thinking | ToolCall | ToolResult;

/** A chat as it is shown: paths are relative, and no text holds a terminal escape code. */
export interface Chat {
  title: string;
  created?: string;
  updated?: string;
  models: string[];
  events: Event[];
  todos: Todo[];
  /** Messages that Cursor removed in an edit or a compaction. */
  dropped: Event[];
  /** Cursor lost the list of messages, so they are in order of time. */
  recovered: boolean;
}

/** A tool call with its result. */
export interface Step {
  call: ToolCall;
  result?: ToolResult;
}

export function isMessage(event: Event | undefined, role: Role): event is Message {
  return event?.type === 'message' && event.role === role;
}

export function listTexts(events: Event[], role: Role): string[] {
  return events.filter((event) => isMessage(event, role)).map(({ text }) => text);
}

export function stepAt(events: Event[], index: number): Step | undefined {
  const [call, next] = [events[index], events[index + 1]];
  if (call?.type !== 'tool_call') return undefined;
  return { call, result: next?.type === 'tool_result' ? next : undefined };
}

export function listSteps(events: Event[]): Step[] {
  return events.map((_, index) => stepAt(events, index)).filter((step) => step !== undefined);
}

/** Each turn starts with a prompt. Anything before the first prompt belongs to the first turn. */
export function splitAtPrompts(events: Event[]): Event[][] {
  const starts = [...events.keys()].filter((index) => isMessage(events[index], 'user'));
  if (events.length > 0) starts[0] = 0;
  return starts.map((start, turn) => events.slice(start, starts[turn + 1]));
}

export function findPrompt(turn: Event[]): Message | undefined {
  return turn.find((event) => isMessage(event, 'user'));
}

/** The steps that did change a file, as far as the record tells. */
export function listChanges(events: Event[]): Step[] {
  return listSteps(events).filter(
    ({ call, result }) => call.files && result?.status !== 'failed' && result?.status !== 'cancelled',
  );
}

export function filesChanged(events: Event[]): string[] {
  return [...new Set(listChanges(events).flatMap(({ call }) => call.files ?? []))];
}
