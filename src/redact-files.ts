import { ABOUT_EDIT } from './chat-edits.js';
import { joinFolder, readCommand } from './chat-shell.js';
import { findQuotedHits, findPlainHits, findQuotes, type Quote } from './redact-quotes.js';
import { applyEdits, uniteSpans } from './text.js';
import { parseWithheld } from './chat-withheld.js';
import {
  asObject,
  asString,
  checkNesting,
  firstString,
  parseJson,
  unwrapJson,
  type Json,
  type JsonObject,
} from './json.js';
import { formatMarker } from './redact-marker.js';

// Some files stay out as a whole, whatever their lines look like: secret ones, and those that have other readers.

const NAMES = String.raw`(?:[\w-]{0,60}(?<!process|meta)\.env(?:[.-](?!example|sample|template|dist|d\.ts|[jt]s\b)[\w-]{1,30}){0,3}|\.envrc|\.dev\.vars|\.npmrc|\.pypirc|[._]netrc|\.pgpass|\.htpasswd|\.git-credentials|id_(?:rsa|dsa|ecdsa|ed25519)|[\w.-]{1,80}\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|tfvars)|\.aws[\\/]credentials|(?:credentials|secrets|mcp-auth|service-account)\.(?:json|ya?ml|toml)|kubeconfig)`;
const SECRET_PATH = new RegExp(String.raw`(?:^|[\\/])${NAMES}$`, 'i');
/** Each of `NAMES` holds one of these, which are far cheaper to look for. */
const HINT =
  /\.(?:env|dev\.vars|npmrc|pypirc|pgpass|htpasswd|pem|key|p8|p12|pfx|ppk|jks|tfvars)|netrc|id_(?:rsa|dsa|ec|ed)|credentials|secrets\.|-auth\.|-account\.|kubeconfig/i;

/** A tool may mean a web route by `path`, unless its name speaks of files. */
const ROUTE = /^\/[^.]*$/;
const SEARCHES_FILES = /grep|^rg$/i;
const WORKS_ON_FILES = /file|read|write|edit|replace|patch|notebook/i;

const PATH_FIELDS = new Set([
  'path',
  'file',
  'file_path',
  'filePath',
  'target_file',
  'targetFile',
  'relativeWorkspacePath',
  'target_notebook',
  'resource',
]);
const CONTENT_FIELD =
  /^(?:contents?|output(?:Raw)?|result|diff|patch(?:_?content)?|code_?edit|edits|(?:old|new)_?(?:str|string|text)|file_?text|streamingContent|(?:preview)?text|lines?)$/i;

const EDIT_TOOL =
  /^(?:(?:multi_?)?(?:str|search)_?replace|(?:multi_?)?edit|write|create_?file|apply_?patch)/i;
const MAY_WRITE = /<<|echo|printf/i;
const OUTPUT_FIELD = /^(?:content|output(?:Raw)?|result|text)$/;

/** Which files stay out. */
export interface FilePolicy {
  /** False for a text that surely names none of them. */
  mayName(text: string): boolean;
  /** What stands for a file's text, or undefined if the file may stay. `field` holds that text, or is `diff` or `output`. */
  findMarker(path: string): ((text: string, field: string) => string) | undefined;
  /** Whether a line such as `file:3:text` counts in any output. A compiler prints those too, so otherwise only a search's do. */
  readsAllOutput?: true;
}
type Marker = ReturnType<FilePolicy['findMarker']>;

/** What a call tells about all the values below it. */
export interface CallContext {
  /** Set if it names a withheld file, whose contents they are. */
  marker?: Marker;
  /** Where its command and its relative paths start. */
  folder?: string;
  /** Where the paths of its hits start, if it is a search. */
  searched?: string[];
  takesRoutes?: boolean;
  /** The arguments whose command has been read, since a walk meets them again below their call. */
  read?: JsonObject;
}

function addTool(name: string, outer: CallContext): CallContext {
  if (SEARCHES_FILES.test(name)) return { ...outer, searched: [''] };
  return WORKS_ON_FILES.test(name) ? outer : { ...outer, takesRoutes: true };
}

function addArguments(fields: JsonObject | undefined, policy: FilePolicy, outer: CallContext): CallContext {
  let context = outer;
  for (const name in fields) {
    const field = fields[name];
    if (typeof field !== 'string') continue;
    if (name === 'command') {
      const folder = firstString(fields, ['cwd', 'working_directory']) ?? context.folder;
      if (folder !== context.folder) context = { ...context, folder };
      if (fields === context.read || !policy.mayName(field)) continue;
      const { printed, searched } = readCommand(field, folder);
      const marker = context.marker ?? printed.map((path) => policy.findMarker(path)).find(Boolean);
      context = { ...context, read: fields, marker, searched: [...new Set(searched)] };
    } else if (PATH_FIELDS.has(name) && !context.marker && policy.mayName(field)) {
      if (context.takesRoutes && ROUTE.test(field) && !isSecretFile(field)) continue;
      const marker = policy.findMarker(joinFolder(context.folder ?? '', field));
      if (marker) context = { ...context, marker };
    }
  }
  return context;
}

/** Adds what an object says of the files below it, itself or in its arguments. */
export function readContext(object: JsonObject, policy: FilePolicy, outer: CallContext = {}): CallContext {
  const { name, params, rawArgs, uri, input } = object;
  if (!(params || rawArgs || uri || input)) return addArguments(object, policy, outer);
  const isCall = typeof name === 'string';
  const stored =
    params || rawArgs || uri ? [params, rawArgs, uri].map((one) => asObject(unwrapJson(one))) : [];
  let context = isCall
    ? addTool(firstString(stored.find(Boolean) ?? asObject(input), ['toolName']) ?? name, outer)
    : outer;
  context = addArguments(object, policy, context);
  for (const fields of stored) {
    // An MCP tool's own arguments are one level down.
    const inner = asObject(unwrapJson(fields?.toolArgs ?? fields?.args));
    context = addArguments(inner, policy, addArguments(fields, policy, context));
  }
  return context;
}

function withholdInText(
  text: string,
  key: string,
  policy: FilePolicy,
  { folder, searched = [] }: CallContext,
): string {
  const quotes: Quote[] = [
    ...findQuotes(text, key === 'command'),
    ...(key === 'command' && MAY_WRITE.test(text) ? readCommand(text, folder).written : []),
    ...(OUTPUT_FIELD.test(key)
      ? searched.flatMap((start) => findQuotedHits(text, start, (path) => Boolean(policy.findMarker(path))))
      : []),
    ...(policy.readsAllOutput ? findPlainHits(text) : []),
  ];
  const edits = quotes.flatMap(({ path, start, end, isDiff }) => {
    const body = text.slice(start, end);
    const marker = body.trim() && !parseWithheld(body) && policy.findMarker(path);
    return marker ? [{ start, end, text: marker(body, isDiff ? 'diff' : 'output') }] : [];
  });
  return edits.length > 0 ? applyEdits(text, uniteSpans(edits)) : text;
}

/** Replaces the contents of a policy's files in a JSON value. `inherited` is for a result whose call is elsewhere. */
export function withholdFiles<T>(value: T, policy: FilePolicy, inherited: CallContext = {}): T {
  const visit = (node: Json, key: string, context: CallContext, isInEdit = false): Json => {
    if (typeof node === 'string') {
      if (context.marker && (isInEdit ? !ABOUT_EDIT.test(key) : CONTENT_FIELD.test(key))) {
        return node.trim() === '' || parseWithheld(node) ? node : context.marker(node, key);
      }
      return policy.mayName(node) ? withholdInText(node, key, policy, context) : node;
    }
    if (typeof node !== 'object' || node === null) return node;
    if (Array.isArray(node)) {
      const items = node.map((item) => visit(item, key, context, isInEdit));
      return items.some((item, index) => item !== node[index]) ? items : node;
    }
    const inside = readContext(node, policy, context);
    const isEdit = node.type === 'tool_use' && EDIT_TOOL.test(asString(node.name) ?? '');
    let result = node;
    for (const name in node) {
      const field = node[name];
      // A search files its hits under the folder that their paths start from.
      const below = key === 'workspaceResults' ? { marker: inside.marker, folder: name } : inside;
      const visited = field && visit(field, name, below, isInEdit || (isEdit && name === 'input'));
      if (visited !== field) result = { ...result, [name]: visited };
    }
    return result;
  };
  return visit(value as Json, '', inherited) as T;
}

/** A line with nothing to withhold keeps its bytes. */
export function changeLine(line: string, change: (value: JsonObject) => JsonObject): string {
  const value = asObject(parseJson(line));
  checkNesting(value);
  const result = value && change(value);
  return result === value ? line : JSON.stringify(result) + (/\r?\n$/.exec(line.slice(-2))?.[0] ?? '');
}

export function isSecretFile(path: string): boolean {
  return SECRET_PATH.test(path.slice(-200));
}

function secretFiles(withheld: (text: string) => void): FilePolicy {
  const marker = (text: string): string => {
    withheld(text);
    return formatMarker('file');
  };
  return {
    mayName: (text) => HINT.test(text),
    findMarker: (path) => (isSecretFile(path) ? marker : undefined),
    readsAllOutput: true,
  };
}

/** Replaces the contents of secret files in a JSON value, and reports each text that it withholds. */
export function withholdInValue<T>(value: T, withheld: (text: string) => void): T {
  return withholdFiles(value, secretFiles(withheld));
}

export function withholdInLine(line: string, withheld: (text: string) => void): string {
  return HINT.test(line) ? changeLine(line, (value) => withholdInValue(value, withheld)) : line;
}
