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
  | 'plan'
  | 'question'
  | 'mcp'
  | 'other';

/** `lost` stands in the place of what could not be read; `unknown` is a line of a kind new to CAM. */
export type Role = 'user' | 'assistant' | 'cursor' | 'error' | 'lost' | 'unknown';

export interface Message {
  type: 'message';
  role: Role;
  text: string;
  /** ISO 8601, in UTC, like every time in the model. */
  time?: string;
  model?: string;
  tokens?: { input: number; output: number };
  /** Cursor wrote it in the user's place, as when a background task ends. Readers get it with the role `cursor`. */
  byCursor?: boolean;
  /** Names of attached images and files. */
  attachments?: string[];
  /** What Cursor sent along with a prompt, in wrappers that are not its standard preamble. */
  wrappers?: { tag: string; text: string }[];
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

export interface Plan {
  name: string;
  overview: string;
  /** Markdown. */
  text: string;
  todos: Todo[];
  /** Its file was read once it was built, and this is what that said. */
  built?: 'unchanged' | 'changed';
}

export interface Question {
  id: string;
  prompt: string;
  options: { id: string; label: string; chosen?: boolean }[];
  /** In the user's own words. */
  answer?: string;
}

export interface Hunk {
  /** Line numbers, where the store gives them. */
  oldStart?: number;
  newStart?: number;
  /** A line above the change, by which a patch finds its place. */
  heading?: string;
  /** Each starts with `+`, `-` or a space. */
  lines: string[];
}

export interface FileEdit {
  action: 'add' | 'update' | 'delete';
  path: string;
  movedFrom?: string;
  hunks: Hunk[];
  /** Its text is not archived, so it has no hunks. */
  withheld?: { marker: string; added: number; removed: number };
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
  edits?: FileEdit[];
  /** First and last line of a partial read. */
  range?: string;
  subagent?: string;
  plan?: Plan;
  questions?: Question[];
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

/** A tool call with its result. */
export interface Step {
  call: ToolCall;
  result?: ToolResult;
}

export type Store = 'database' | 'cli' | 'transcript';

/** One message, as one of Cursor's stores has it. */
export interface Entry {
  /** The database's id for it. Other stores have none, so there it is a hash that equal messages share. */
  id: string;
  store: Store;
  events: Event[];
  startsTurn: boolean;
  /** CAM made it from the other store's record of the turn, so it says nothing of its own. */
  rebuilt: boolean;
  /** The first of some dropped replies whose prompt stayed in the chat. They are not of the dropped turn before. */
  withoutPrompt?: boolean;
  /** A transcript's lines around it that hold no message. Cursor drops them freely, so they are never compared. */
  padding?: { before: string; after: string; errors: Message[] };
  /** The store's own record, for restoring. Only `cursor-*` and `restore-*` look inside. */
  source: unknown;
}

/** A prompt and what followed it, in a database's rows and in the transcript's lines. Either may be empty. */
export interface Tracks {
  rows: Entry[];
  lines: Entry[];
}

export interface Turn extends Tracks {
  /** What only the lines say: the whole turn, or the end that Cursor has not saved yet. */
  unsaved: Event[];
  /** The prompt, where the lines say more of it than its row does. */
  prompt?: Message;
}

/** What a database says of a chat as a whole. */
export interface Head {
  store: Exclude<Store, 'transcript'>;
  name?: string;
  created?: string;
  updated?: string;
  model?: string;
  todos: Todo[];
  /** Cursor lost the list of messages, so they are in order of time. */
  recovered: boolean;
  source: unknown;
}

/** One version of a chat, Cursor's or the archive's. It is redacted, and its paths are placeholders. */
export interface Chat {
  head?: Head;
  turns: Turn[];
  /** Messages that Cursor removed in an edit or a compaction. */
  dropped: Entry[];
}

const SAFE_ID = /^(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))(?!.*\.\.)\w(?:[\w.-]{0,198}[\w-])?$/i;

/** Whether an id can be a file name on every system, and never leads out of its folder. */
export function isSafeId(id: string): boolean {
  return SAFE_ID.test(id);
}

/** A chat's id as Cursor spells it in transcript file names. CAM uses that spelling everywhere. */
export function toChatId(composerId: string): string {
  const escape = (character: string): string =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '_$&');
  return composerId.replace(/[^\w.-]/gu, escape).slice(0, 200);
}
