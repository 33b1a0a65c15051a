import { asObject, checkNesting, parseJson, unwrapJson, type Json, type JsonObject } from './json.js';
import { formatMarker } from './redact-marker.js';

// Some files are secret as a whole, whatever their lines look like.

const NAMES = String.raw`(?:[\w-]{0,60}(?<!process|meta)\.env(?:[.-](?!example|sample|template|dist|d\.ts|[jt]s\b)[\w-]{1,30}){0,3}|\.envrc|\.dev\.vars|\.npmrc|\.pypirc|[._]netrc|\.pgpass|\.htpasswd|\.git-credentials|id_(?:rsa|dsa|ecdsa|ed25519)|[\w.-]{1,80}\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|tfvars)|\.aws[\\/]credentials|(?:credentials|secrets|mcp-auth|service-account)\.(?:json|ya?ml|toml)|kubeconfig)`;
const SECRET_PATH = new RegExp(String.raw`(?:^|[\\/])${NAMES}$`, 'i');
/** In a commit's message, `more` and `type` are English. `git diff` is withheld file by file. */
const PRINTERS = String.raw`cat|bat|head|tail|(?:less|more|type)(?<!git commit [^\n;&|]{0,200})|nl|strings|base64|xxd|Get-Content|gc|(?<!git )diff|git show|(?:sed|awk|grep|rg)(?: -\S{1,30}){0,5} [^\s-]\S{0,200}`;
const PRINTS_SECRET_FILE = new RegExp(
  String.raw`(?:^|[\s;&|("'])(?:${PRINTERS}) (?:[^\n;&|]{0,300}?[\s\\/"':])?${NAMES}(?![\w.-])`,
  'i',
);
const ATTACHED =
  /(<(code_selection|file_contents|file)\b[^>]{0,500}?path="([^"]{1,500})"[^>]{0,200}>)((?:(?!<\/?\2\b)[^]){0,200000})(?=<\/\2>)/g;
/** A reply quotes a file in a fence that starts with its lines and its path: `1:2:.env`. */
const CITED = /(```\d+:\d+:([^\n]{1,500}?)\r?\n)((?:(?!```)[^]){0,50000}?)(?=\n```)/g;
const HERE_DOCUMENT = new RegExp(
  String.raw`(?<=^|\n)((?=[^\n]{0,300}(?:>|tee) ?(?:[^\s]{0,200}[\\/])?${NAMES}(?![\w.-]))[^\n]{0,300}<<-? ?["']?(\w{1,30})["']?[^\n]{0,300}\n)(?:(?!<<)[^]){0,50000}?(?=\n\2(?:\n|$))`,
  'gi',
);
const GREP_HIT = new RegExp(
  String.raw`(?<=^|\n)((?:[^\s:]{0,200}[\\/])?${NAMES}:(?:\d+:)?)(?=\w+ ?=)[^\n]+`,
  'gi',
);
const PATCH_SECTION = /^((?:\*\*\* (?:Add|Update) File: |diff --git )(.*)\n)([^]*)$/;
/** Each of `NAMES` holds one of these, which are far cheaper to look for. */
const HINT =
  /\.(?:env|dev\.vars|npmrc|pypirc|pgpass|htpasswd|pem|key|p8|p12|pfx|ppk|jks|tfvars)|netrc|id_(?:rsa|dsa|ec|ed)|credentials|secrets\.|-auth\.|-account\.|kubeconfig/i;

const PATH_FIELDS = new Set([
  'path',
  'file',
  'file_path',
  'filePath',
  'target_file',
  'targetFile',
  'relativeWorkspacePath',
]);
const CONTENT_FIELD =
  /^(?:contents?|output(?:Raw)?|result|diff|patch|code_edit|(?:old|new)_?string|streamingContent|text|lines?)$/i;
const WITHHELD = formatMarker('file');

export function isSecretFile(path: string): boolean {
  return SECRET_PATH.test(path.slice(-200));
}

function namesSecretFile(fields: JsonObject | undefined): boolean {
  for (const name in fields) {
    const field = fields[name];
    if (typeof field !== 'string' || !(name === 'command' || PATH_FIELDS.has(name)) || !HINT.test(field)) {
      continue;
    }
    if (name === 'command' ? PRINTS_SECRET_FILE.test(field) : SECRET_PATH.test(field.slice(-200))) {
      return true;
    }
  }
  return false;
}

function touchesSecretFile(object: JsonObject): boolean {
  if (namesSecretFile(object)) return true;
  const { params, rawArgs, uri } = object;
  return (
    Boolean(params || rawArgs || uri) &&
    [params, rawArgs, uri].some((stored) => {
      const fields = asObject(unwrapJson(stored));
      // An MCP tool's own arguments are one level down.
      return (
        namesSecretFile(fields) || namesSecretFile(asObject(unwrapJson(fields?.toolArgs ?? fields?.args)))
      );
    })
  );
}

/** Replaces the contents of secret files in a JSON value, and reports each text that it withholds. */
export function withholdInValue<T>(value: T, withheld: (text: string) => void): T {
  const withhold = (text: string): string => {
    if (text.trim() === WITHHELD || text.trim() === '') return text;
    withheld(text);
    return WITHHELD;
  };
  const inText = (text: string): string =>
    text
      .split(/(?=^\*\*\* |^diff --git )/m)
      .map((section) => {
        const [, header, path = '', body = ''] = PATCH_SECTION.exec(section) ?? [];
        return SECRET_PATH.test(path.slice(-200)) ? `${header}${withhold(body).trimEnd()}\n` : section;
      })
      .join('')
      .replace(ATTACHED, (all, open: string, _tag, path: string, body: string) =>
        SECRET_PATH.test(path) ? open + withhold(body) : all,
      )
      .replace(CITED, (all, open: string, path: string, body: string) =>
        SECRET_PATH.test(path) ? open + withhold(body) : all,
      )
      .replace(HERE_DOCUMENT, (all, start: string) => start + withhold(all.slice(start.length)))
      .replace(GREP_HIT, (all, start: string) => start + withhold(all.slice(start.length)));
  const visit = (node: Json, key: string, secret: boolean): Json => {
    if (typeof node === 'string') {
      if (secret && CONTENT_FIELD.test(key)) return withhold(node);
      return HINT.test(node) ? inText(node) : node;
    }
    if (typeof node !== 'object' || node === null) return node;
    if (Array.isArray(node)) return node.map((item) => visit(item, key, secret));
    const inside = secret || touchesSecretFile(node);
    let result = node;
    for (const name in node) {
      const field = node[name];
      const visited = field && visit(field, name, inside);
      if (visited !== field) result = { ...result, [name]: visited };
    }
    return result;
  };
  return visit(value as Json, '', false) as T;
}

/** A line with nothing to withhold keeps its bytes. */
export function withholdInLine(line: string, withheld: (text: string) => void): string {
  if (!HINT.test(line)) return line;
  const value = asObject(parseJson(line));
  checkNesting(value);
  let changed = false;
  const result = withholdInValue(value, (text) => {
    changed = true;
    withheld(text);
  });
  return changed ? JSON.stringify(result) + (/\r?\n$/.exec(line.slice(-2))?.[0] ?? '') : line;
}
