import type { FileEdit, Hunk, Question, Tool, ToolCall } from './chat.js';
import { ABOUT_EDIT, diffExcerpts, formatHunks, parseEdits } from './chat-edits.js';
import { parseWithheld } from './chat-withheld.js';
import {
  asArray,
  asNumber,
  asObject,
  asObjects,
  asString,
  asStrings,
  dig,
  firstString,
  formatFields,
  listLeaves,
  parseJson,
  type Json,
  type JsonObject,
} from './json.js';

interface ToolNames {
  /** The first is the name in transcripts, and the second the current one in the database. */
  names: [string, string, ...string[]];
  /** The database's numbers for the tool, the current one first. */
  numbers: [number, ...number[]];
  /** Where the subject can be. The first is its field in transcripts, and the second in the database. */
  subject: [string, string, ...string[]];
}

const FILE = [
  'target_file',
  'file_path',
  'filePath',
  'target_notebook',
  'targetFile',
  'relativeWorkspacePath',
];

export const TOOLS: Record<Exclude<Tool, 'other'>, ToolNames> = {
  shell: {
    names: ['Shell', 'run_terminal_command_v2', 'run_terminal_cmd', 'Bash'],
    numbers: [15],
    subject: ['command', 'command'],
  },
  read: {
    names: ['Read', 'read_file_v2', 'read_file', 'ReadFile'],
    numbers: [40, 5],
    subject: ['path', 'targetFile', ...FILE],
  },
  edit: {
    names: [
      'StrReplace',
      'edit_file_v2',
      'edit_file',
      'search_replace',
      'MultiEdit',
      'apply_patch',
      'ApplyPatch',
      'Edit',
      'EditNotebook',
      'MultiStrReplace',
    ],
    numbers: [38, 7],
    subject: ['path', 'relativeWorkspacePath', ...FILE],
  },
  write: {
    names: ['Write', 'edit_file_v2', 'write_file', 'create_file'],
    numbers: [38],
    subject: ['path', 'relativeWorkspacePath', ...FILE],
  },
  delete: {
    names: ['Delete', 'delete_file'],
    numbers: [11],
    subject: ['path', 'relativeWorkspacePath', ...FILE],
  },
  grep: {
    names: ['Grep', 'ripgrep_raw_search', 'grep', 'grep_search', 'rg'],
    numbers: [41, 3],
    subject: ['pattern', 'pattern', 'query'],
  },
  glob: {
    names: ['Glob', 'glob_file_search', 'file_search'],
    numbers: [42],
    subject: ['glob_pattern', 'globPattern', 'query'],
  },
  list: {
    names: ['LS', 'list_dir_v2', 'list_dir'],
    numbers: [39, 6],
    subject: ['target_directory', 'targetDirectory', 'directoryPath', 'path'],
  },
  code_search: { names: ['SemanticSearch', 'codebase_search'], numbers: [9], subject: ['query', 'query'] },
  web_search: {
    names: ['WebSearch', 'web_search'],
    numbers: [18],
    subject: ['search_term', 'searchTerm', 'query'],
  },
  web_fetch: { names: ['WebFetch', 'web_fetch'], numbers: [57], subject: ['url', 'url'] },
  lints: { names: ['ReadLints', 'read_lints'], numbers: [30], subject: ['path', 'path'] },
  todo: { names: ['TodoWrite', 'todo_write'], numbers: [35], subject: ['title', 'title'] },
  task: { names: ['Task', 'task_v2', 'Subagent'], numbers: [48], subject: ['description', 'description'] },
  plan: { names: ['CreatePlan', 'create_plan'], numbers: [43], subject: ['name', 'name'] },
  question: { names: ['AskQuestion', 'ask_question'], numbers: [51], subject: ['title', 'title'] },
  mcp: {
    names: ['CallMcpTool', 'call_mcp_tool', 'CallDynamicTool'],
    numbers: [49, 19],
    subject: ['toolName', 'toolName'],
  },
};

/** Cursor spells one tool as `MultiStrReplace` and as `multi_str_replace`. */
const foldToolName = (name: string): string => name.toLowerCase().replaceAll('_', '');

// Where two tools share a name or a number, it means the first.
const KNOWN = new Map<string | number | undefined, Tool>(
  (Object.entries(TOOLS) as [Tool, ToolNames][])
    .flatMap(([tool, { names, numbers }]) =>
      [...names, ...names.map(foldToolName), ...numbers].map((key) => [key, tool] as const),
    )
    .reverse(),
);

export function identifyTool(name: string, number?: number): Tool {
  if (name.startsWith('mcp-') || name.startsWith('mcp_')) return 'mcp';
  return KNOWN.get(name) ?? KNOWN.get(foldToolName(name)) ?? KNOWN.get(number) ?? 'other';
}

const BEFORE = ['old_string', 'oldString', 'old_str', 'oldText'];
const AFTER = [
  'new_string',
  'newString',
  'new_str',
  'newText',
  'contents',
  'content',
  'file_text',
  'fileText',
  'code_edit',
  'codeEdit',
  'streamingContent',
  'contentsAfterEdit',
];
const PATCH = ['patch', 'patch_content', 'patchContent', 'diff', 'input'];
export const PATCH_END = /^\*\*\* End Patch\r?$/m;
const UNREAD_EDIT = "CAM could not find this edit's text. The call's arguments were:";

/** The body of a patch, in Cursor's own form or as a unified diff of one file. */
function findPatch(input: Json): string | undefined {
  const text = asString(input) ?? firstString(asObject(input), PATCH) ?? '';
  if (/^\s*\*\*\* /m.test(text)) {
    return text
      .split(PATCH_END, 1)[0]!
      .replace(/^\*\*\* Begin Patch\r?\n?/gm, '')
      .trim();
  }
  const start = text.search(/^@@/m);
  return start < 0 ? undefined : text.slice(start).trimEnd();
}

/** Shows arguments that CAM does not know as unchanged lines, so that they are kept, searched and withheld as a diff is. */
function listUnreadArguments(fields: JsonObject): Hunk[] {
  const unread = Object.entries(fields).filter(
    ([name, value]) =>
      !ABOUT_EDIT.test(name) &&
      (asString(value) ?? (typeof value === 'object' && listLeaves(value).length > 0)),
  );
  const lines = formatFields(Object.fromEntries(unread)).split('\n');
  return unread.length > 0 ? [{ heading: UNREAD_EDIT, lines: lines.map((line) => ` ${line}`) }] : [];
}

/** Each of an edit's texts has a marker of its own, with its share of the counts. */
function readWithheld(input: Json): FileEdit['withheld'] {
  const parts = listLeaves(input).flatMap((text) => parseWithheld(text) ?? []);
  const sum = (side: 'added' | 'removed'): number => parts.reduce((total, part) => total + part[side], 0);
  return parts[0] && { marker: parts[0].marker, added: sum('added'), removed: sum('removed') };
}

/** The change that a call's own arguments spell out, as a patch or as replacements. */
export function diffArguments(input: Json): string | undefined {
  const fields = asObject(input) ?? {};
  const patch = findPatch(input);
  if (patch) return patch;
  const withheld = readWithheld(input);
  if (withheld) return `${withheld.marker} +${withheld.added} -${withheld.removed}`;
  const replacements = [fields, ...readList(fields.edits)].flatMap((edit) => {
    const [before = '', after = ''] = [BEFORE, AFTER].map((names) => firstString(edit, names));
    return before || after ? diffExcerpts(before, after) : [];
  });
  return formatHunks(replacements.length > 0 ? replacements : listUnreadArguments(fields)) || undefined;
}

/** A `.txt` transcript has a number as text. */
function readNumber(value: Json | undefined): number | undefined {
  return asNumber(typeof value === 'string' ? parseJson(value) : value);
}

function readRange(fields: JsonObject): string | undefined {
  const first = readNumber(fields.offset) ?? asNumber(fields.startLineOneIndexed);
  const limit = readNumber(fields.limit);
  const last = limit ? (first ?? 1) + limit - 1 : asNumber(fields.endLineOneIndexedInclusive);
  return first === undefined && last === undefined ? undefined : `${first ?? 1}–${last ?? ''}`;
}

/** A `.txt` transcript has a list as the text of its JSON. */
function readList(value: Json | undefined): JsonObject[] {
  return asObjects(typeof value === 'string' ? parseJson(value) : value);
}

function readQuestion(fields: JsonObject, index: number): Question {
  const options = asArray(fields.options).map((option, number) => ({
    id: asString(dig(option, 'id')) ?? String(number),
    label: asString(option) ?? firstString(asObject(option), ['label', 'text', 'id']) ?? '',
  }));
  return {
    id: asString(fields.id) ?? String(index),
    prompt: firstString(fields, ['prompt', 'question']) ?? '',
    options,
  };
}

export function readTodoList(value: Json | undefined): NonNullable<ToolCall['todos']>['items'] {
  return readList(value).map((todo) => ({
    id: asString(todo.id) ?? asString(todo.content) ?? '',
    content: asString(todo.content) ?? '',
    status: (asString(todo.status) ?? 'pending').toLowerCase().replace('todo_status_', ''),
  }));
}

/** A call in the one vocabulary, from any store's name and arguments. A stored `diff` beats the arguments'. */
export function describeCall(name: string, input: Json, number?: number, diff?: string): ToolCall {
  const fields = asObject(input) ?? {};
  const wrapped = name === 'CallDynamicTool' && fields.namespace === 'cursor' && asString(fields.toolName);
  if (wrapped) return describeCall(wrapped, fields.arguments ?? {});

  const tool = identifyTool(name, number);
  const subject = (tool === 'other' ? undefined : firstString(fields, TOOLS[tool].subject)) ?? '';
  const call: ToolCall = { type: 'tool_call', tool, name, subject, input };
  return Object.assign(call, readDetails(call, diff));
}

function readDetails({ tool, name, input, subject }: ToolCall, diff: string | undefined): Partial<ToolCall> {
  const fields = asObject(input) ?? {};
  switch (tool) {
    case 'read':
      return { range: readRange(fields) };
    case 'lints':
      return { subject: asStrings(fields.paths).join(', ') || subject };
    case 'mcp':
      return {
        subject: [firstString(fields, ['server', 'namespace']), subject || name].filter(Boolean).join('/'),
      };
    case 'todo':
      return {
        todos: { items: readTodoList(fields.todos), merge: fields.merge === true || fields.merge === 'true' },
      };
    case 'plan': {
      const [overview = '', text = ''] = [fields.overview, fields.plan].map(asString);
      return { plan: { name: subject, overview, text, todos: readTodoList(fields.todos) } };
    }
    case 'question':
      return { questions: readList(fields.questions).map(readQuestion) };
    case 'delete':
    case 'edit':
    case 'write': {
      const action = tool === 'delete' ? tool : 'update';
      const file = { action, path: subject } as const;
      const read = (): FileEdit[] => parseEdits(diff ?? diffArguments(input) ?? '', file);
      if (diff === undefined && subject && !findPatch(input) && !readWithheld(input)) {
        // Diffing is costly, and a transcript's edits are not looked at where the database has them too.
        let hunks: Hunk[] | undefined;
        return {
          edits: [
            {
              ...file,
              get hunks() {
                return (hunks ??= read()[0]!.hunks);
              },
            },
          ],
        };
      }
      const edits = read();
      return { subject: subject || edits.map(({ path }) => path).join(', '), edits };
    }
    default:
      return {};
  }
}
