import { listPrintedFiles } from './chat-commands.js';
import { ABOUT_EDIT } from './chat-edits.js';
import { parseWithheld } from './chat-withheld.js';
import {
  asObject,
  asString,
  checkNesting,
  dig,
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

const ATTACHED =
  /(<(code_selection|file_contents|file)\b[^>]{0,500}?path="([^"]{1,500})"[^>]{0,200}>)((?:(?!<\/?\2\b)[^]){0,200000})(?=<\/\2>)/g;
/** A reply quotes a file in a fence that starts with its lines and its path: `1:2:.env`. */
const CITED = /(```\d+:\d+:([^\n]{1,500}?)\r?\n)((?:(?!```)[^]){0,50000}?)(?=\n```)/g;
const HERE_DOCUMENT =
  /(?<=^|\n)((?=[^\n]{0,300}?(?:>|tee(?: -a)?) ?["']?([^\s"'<>|;&]{1,300}))[^\n]{0,300}<<-? ?["']?(\w{1,30})["']?[^\n]{0,300}\n)(?:(?!<<)[^]){0,50000}?(?=\n\3(?:\n|$))/g;
/** As in `config/.env:3:KEY=value`, from a search of a whole folder. */
const GREP_HIT =
  /(?<=^|\n)(((?:\{\{cam:[a-z:-]+\}\}|\w:)?[^\s:]{1,260}):(?:\d+:|(?=\w+ ?=)))(?!\d+\b)[^\n]+/g;
const SEARCH = /\b(?:[ef]?grep|rg|ag)\b/;
const PATCH_SECTION = /^((?:\*\*\* (?:Add|Update) File: |diff --git \S+ (?:b\/)?)(.*)\n)([^]*)$/;

const PATH_FIELDS = new Set([
  'path',
  'file',
  'file_path',
  'filePath',
  'target_file',
  'targetFile',
  'relativeWorkspacePath',
  'target_notebook',
]);
const CONTENT_FIELD =
  /^(?:contents?|output(?:Raw)?|result|diff|patch(?:_?content)?|code_?edit|edits|(?:old|new)_?(?:str|string|text)|file_?text|streamingContent|text|lines?)$/i;

const EDIT_TOOL =
  /^(?:(?:multi_?)?(?:str|search)_?replace|(?:multi_?)?edit|write|create_?file|apply_?patch)/i;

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

function listNamedFiles(fields: JsonObject | undefined, policy: FilePolicy): string[] {
  const paths: string[] = [];
  for (const name in fields) {
    const field = fields[name];
    if (
      typeof field !== 'string' ||
      !(name === 'command' || PATH_FIELDS.has(name)) ||
      !policy.mayName(field)
    ) {
      continue;
    }
    const folder = firstString(fields, ['cwd', 'working_directory']);
    paths.push(
      ...(name === 'command' ? listPrintedFiles(folder ? `cd '${folder}'; ${field}` : field) : [field]),
    );
  }
  return paths;
}

/** The marker for all the contents below an object that names a withheld file, itself or in its arguments. */
export function findMarkerOf(object: JsonObject, policy: FilePolicy): Marker {
  const { params, rawArgs, uri } = object;
  const paths = listNamedFiles(object, policy);
  for (const stored of params || rawArgs || uri ? [params, rawArgs, uri] : []) {
    const fields = asObject(unwrapJson(stored));
    // An MCP tool's own arguments are one level down.
    paths.push(
      ...listNamedFiles(fields, policy),
      ...listNamedFiles(asObject(unwrapJson(fields?.toolArgs ?? fields?.args)), policy),
    );
  }
  return paths.map((path) => policy.findMarker(path)).find(Boolean);
}

/** The files that a text quotes: in a patch, as an attachment or a citation, in a here-document or as a search's hits. */
function withholdInText(text: string, policy: FilePolicy, isSearch: boolean): string {
  const replace = (all: string, start: string, path: string, field: string): string => {
    const body = all.slice(start.length);
    const marker = body.trim() && !parseWithheld(body) && policy.findMarker(path);
    return marker ? start + marker(body, field) : all;
  };
  const withheld = text
    .split(/(?=^\*\*\* |^diff --git )/m)
    .map((section) => {
      const [, header, path = ''] = PATCH_SECTION.exec(section) ?? [];
      const replaced = header ? replace(section, header, path.trim(), 'diff') : section;
      return replaced === section ? section : `${replaced}\n`;
    })
    .join('')
    .replace(ATTACHED, (all, open: string, _tag, path: string) => replace(all, open, path, 'output'))
    .replace(CITED, (all, open: string, path: string) => replace(all, open, path, 'output'));
  const written = withheld.includes('<<')
    ? withheld.replace(HERE_DOCUMENT, (all, start: string, path: string) =>
        replace(all, start, path, 'output'),
      )
    : withheld;
  return isSearch
    ? written.replace(GREP_HIT, (all, start: string, path: string) => replace(all, start, path, 'output'))
    : written;
}

/** Replaces the contents of a policy's files in a JSON value. `inherited` is for a result whose call is elsewhere. */
export function withholdFiles<T>(value: T, policy: FilePolicy, inherited?: Marker): T {
  const isSearch =
    policy.readsAllOutput ??
    SEARCH.test(JSON.stringify(dig(value as Json, 'toolFormerData', 'params') ?? ''));
  const visit = (node: Json, key: string, marker: Marker, isInEdit = false): Json => {
    if (typeof node === 'string') {
      if (marker && (isInEdit ? !ABOUT_EDIT.test(key) : CONTENT_FIELD.test(key))) {
        return node.trim() === '' || parseWithheld(node) ? node : marker(node, key);
      }
      return policy.mayName(node) ? withholdInText(node, policy, isSearch) : node;
    }
    if (typeof node !== 'object' || node === null) return node;
    if (Array.isArray(node)) {
      const items = node.map((item) => visit(item, key, marker, isInEdit));
      return items.some((item, index) => item !== node[index]) ? items : node;
    }
    const inside = marker ?? findMarkerOf(node, policy);
    const isEdit = node.type === 'tool_use' && EDIT_TOOL.test(asString(node.name) ?? '');
    let result = node;
    for (const name in node) {
      const field = node[name];
      const visited = field && visit(field, name, inside, isInEdit || (isEdit && name === 'input'));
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
