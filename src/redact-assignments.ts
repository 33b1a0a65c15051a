import type { Secret } from './redact-marker.js';
import { matchesOf } from './text-edits.js';

// Secrets with no format of their own, known by the name or the syntax around them.

const ASSIGNMENT =
  /(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?|credentials?|auth)(?:_(?:prod|production|staging|dev|test|live|\d))?(?:\\{0,3}["'`]\]?|\*\*)?(?<type>: ?(?:string|str|String))?(?<operator>[ \t]{0,40}(?::=|=>|[:=])(?:\*\*)?[ \t]{0,40})/gi;
const NAME_BEFORE = /[\w.-]{0,60}$/;
const QUOTED = /(\\{0,3}["'`])((?:(?!\1)[^\n\\]|(?!\1)\\.){1,4000})\1/y;
const BARE = /(?:[^\s"'`\\]|\\(?![nrt"\\])){1,200}/y;
/** A value is judged by its start, and only a secret is followed to its end. */
const REST_OF_VALUE = /[\w+/=.~%-]*/y;
const YAML_BLOCK = /[|>][+-]?\r?\n([ \t]{1,40})(\S[^\n]{0,4000}(?:\n\1\S[^\n]{0,4000}){0,200})/dy;

const PASSWORD_NAME = /(?:password|passwd|passphrase|(?:^|_)pwd|._pass)$/;
const KEY_NAME =
  /(?:secret|token|credentials?|(?:^|_)auth|secret_key_base|(?:api|access|secret|private|signing|encryption|master|license|account|auth|client|app|service|role|session|subscription)_?key)$/;
const HARMLESS_NAME =
  /(?:public|publishable|primary|foreign|partition|sort|cache|storage|page|next|cancellation|[be]os|pad)_(?:key|token)$/;

const REFERENCE =
  /^(?:\$[{(]|\$[A-Za-z_]+$|\$[A-Z_][A-Z0-9_]*\b|%\w+%|%\(?\w*\)?s$|[#]?\{[{\w ]|<[^>]*>?$|\[secret:|!(?:Ref|Sub|vault)\b)|\$\{\w/;
const PATH_OR_URL =
  /^(?:(?:~|\.{1,2})?\/[\w.-]+\/[a-z0-9._/-]*$|\.{1,2}\/|~\/|\/(?:home|Users|tmp|var|etc|run|opt)\/|[A-Za-z]:\\|https?:\/\/)/;
const FILLER =
  /^(?:true|false|yes|no|null|nil|none|undefined|required|optional|include|omit|same-origin|read|write|bearer|basic|redacted|[~^>=]*\d+\.\d+\.\d+(?:-[a-z\d.]+)?|[x*.•…_-]+|your[_ -].*|.*[_-]here|(?:pass(?:word)?|secret|token|(?:api_?)?key))$/i;
const TYPE_NAME =
  /^(?:string|str|text|number|int|integer|bool|boolean|bytes|any|unknown|object|varchar|char|await|new)$/i;
const EXPRESSION = /^[!&*@]{0,2}[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*(?:[(<[]|!?$)/;

type Kind = 'password' | 'key';

function kindOfName(name: string): Kind | undefined {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[.-]/g, '_')
    .toLowerCase()
    .replace(/_(?:prod|production|staging|dev|test|live|\d)$/, '');
  if (PASSWORD_NAME.test(words)) return 'password';
  if (HARMLESS_NAME.test(words)) return undefined;
  return KEY_NAME.test(words) || /^[A-Z0-9_]+_KEY$/.test(name) ? 'key' : undefined;
}

function isLiteralSecret(kind: Kind, value: string): boolean {
  if (REFERENCE.test(value) || PATH_OR_URL.test(value) || FILLER.test(value)) return false;
  // With spaces, it is a passphrase unless it talks about passwords, as a label or an error message does.
  if (/\s/.test(value)) return kind === 'password' && !/pass(?:word|phrase)|парол|^\s|\s$/i.test(value);
  return value.length >= (kind === 'password' ? 4 : 8);
}

/** Tells `password: string` and `token = getToken()` from `password: swordfish`. */
function looksLikeCode(name: string, operator: string, value: string, after: string): boolean {
  if (/^[([{=>|/]/.test(value) && operator !== '=') return !/^\/\w*[A-Z\d]/.test(value);
  const expression = EXPRESSION.exec(value)?.[0];
  if (!expression) return /^[=([{]/.test(value);
  const random = /\d.*[A-Za-z].*\d/.test(expression) || /^[A-Za-z]{24,}$/.test(expression);
  if (/[(<[]$/.test(expression)) return !random || (/[.(]$/.test(expression) && operator !== '=');
  if (/^(?:process\.env|import\.meta|os\.|self\.|this\.)/.test(value) || TYPE_NAME.test(value)) return true;
  const isConstant = /^[A-Z0-9_]+$/.test(name);
  if (isConstant && operator === '=') return false;
  if (random) return false;
  if (/\.|::|->/.test(expression) || (/^[,;)}]/.test(after) && operator !== '=')) return true;
  if (/\d/.test(value)) return /^[,)]/.test(after);
  const endsHere = /^(?:[ \t]*(?:\r?\n|\\n|#|$)|[;&"'])/.test(after);
  if (isConstant && operator.trim() === ':') return !endsHere;
  return !endsHere || (operator.trim() !== ':' && operator !== '=') || /[A-Z_!&*@]/.test(value);
}

function matchAt(pattern: RegExp, text: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(text);
}

function assignedSecret(text: string, match: RegExpExecArray): Secret | undefined {
  const before = text.slice(Math.max(0, match.index - 60), match.index).replace(/\\[nrt]/g, ' ');
  const name = (NAME_BEFORE.exec(before)?.[0] ?? '') + (/^\w+/.exec(match[0])?.[0] ?? '');
  const kind = kindOfName(name);
  if (!kind) return undefined;
  const start = match.index + match[0].length;
  const block = matchAt(YAML_BLOCK, text, start)?.indices?.[2];
  if (block) return { start: block[0], end: block[1], kind };
  const [, quote, quoted] = matchAt(QUOTED, text, start) ?? [];
  if (quote && quoted) {
    const from = start + quote.length;
    return isLiteralSecret(kind, quoted) ? { start: from, end: from + quoted.length, kind } : undefined;
  }
  const operator = match.groups?.operator ?? '';
  const word = matchAt(BARE, text, start)?.[0] ?? '';
  const value = bareValue(word, name, before);
  const end = start + value.length;
  // "Unexpected token: identifier" is a sentence, not YAML.
  if (kind === 'key' && /^[a-z]+$/.test(value) && /\w [\w.-]*$/.test(before) && operator !== '=')
    return undefined;
  if (!isLiteralSecret(kind, value) || looksLikeCode(name, operator, value, text.slice(end, end + 20)))
    return undefined;
  const rest = word.length >= 200 && value.length > 190 ? matchAt(REST_OF_VALUE, text, end)![0] : '';
  return { start, end: end + rest.length, kind };
}

/** An unquoted value, less the punctuation or the further parameters that follow it. */
function bareValue(word: string, name: string, before: string): string {
  const inList = /[?&;][\w.-]*$/.test(before) || (/[a-z]/.test(name) && /[;&]\w+=/.test(word));
  const value = inList ? word.split(/[;&]/, 1)[0]! : word;
  let end = value.length;
  while (end > 0 && ',;.)}'.includes(value[end - 1]!)) end--;
  return value.slice(0, end);
}

export function findAssignments(text: string): Secret[] {
  const secrets: Secret[] = [];
  for (const match of matchesOf(ASSIGNMENT, text)) {
    const secret = match.index < (secrets.at(-1)?.end ?? 0) ? undefined : assignedSecret(text, match);
    if (secret) secrets.push(secret);
  }
  return secrets;
}

/** A JSON field whose name marks its whole value as secret. */
export function findSecretField(text: string, key: string): Secret[] {
  if (/^(?:proxy-)?authorization$|^(?:set-)?cookie$/i.test(key)) {
    const start = /^(?:Bearer|Basic|Token|Bot) +/i.exec(text)?.[0].length ?? 0;
    return isLiteralSecret('key', text.slice(start).replaceAll(' ', ''))
      ? [{ start, end: text.length, kind: 'authorization' }]
      : [];
  }
  const kind = /pass|pwd|secret|token|key|credential|auth/i.test(key) ? kindOfName(key) : undefined;
  return kind && isLiteralSecret(kind, text) ? [{ start: 0, end: text.length, kind }] : [];
}

/** Each pattern ends with the secret, as its only group. The hint is a cheap test that comes first. */
const SYNTAX: { kind: string; hint: RegExp; pattern: RegExp; least: number }[] = [
  {
    kind: 'password',
    least: 1,
    hint: /:\/\//,
    pattern:
      /:\/\/[^\s:/@"'<>]{0,200}:(?!\d{1,5}\/)((?:(?!@[\w-]{1,63}[.:][\w.:-]{1,200}[/?,])[^\s"'<>\\]){1,200})(?=@[\w[$])/g,
  },
  {
    kind: 'authorization',
    least: 8,
    hint: /authorization/i,
    pattern:
      /authorization\\{0,3}["']?\]? ?[:=,] {0,4}\\{0,3}["'`]?(?:(?:Bearer|Basic|Token|Bot|ApiKey|Digest) {1,4}|(?=[\w+/=.-]{0,100}\d))([\w.~+/=:-]{8,8000})/gi,
  },
  {
    kind: 'authorization',
    least: 20,
    hint: /Bearer /,
    pattern: /Bearer (?=[\w.~+/=-]{0,100}\d)([\w.~+/=-]{20,8000})/g,
  },
  {
    kind: 'authorization',
    least: 8,
    hint: /Cookie: /,
    pattern: /Cookie: ([\w.-]{1,100}=[^\s"'\\;]{8,4000}(?:; [\w.-]{1,100}=[^\s"'\\;]{1,4000}){0,50})/g,
  },
  {
    kind: 'password',
    least: 4,
    hint: /curl /,
    pattern: /curl [^\n]{0,300}?(?:-u|--user) ["']?[^\s:"']{1,100}:([^\s"'\\]{1,200})/g,
  },
  {
    kind: 'password',
    least: 4,
    hint: /mysql/,
    pattern: /mysql(?:dump|admin)? [^\n]{0,200}?(?<= )-p["']?([^\s"'\\]{1,200})/g,
  },
  {
    kind: 'password',
    least: 6,
    hint: / --/,
    pattern: / --(?:password|token|api-key|secret) ["']?(?=[^\s"']{0,100}\d)([^\s"'\\-][^\s"'\\]{1,400})/g,
  },
  {
    kind: 'key',
    least: 20,
    hint: /[?&](?:sig|X-)/,
    pattern: /[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=([\w%+/=-]{20,600})/g,
  },
];

const ANY_HINT = new RegExp(SYNTAX.map(({ hint }) => hint.source).join('|'), 'i');

export function findBySyntax(text: string): Secret[] {
  if (!ANY_HINT.test(text)) return [];
  return SYNTAX.filter(({ hint }) => hint.test(text)).flatMap(({ kind, pattern, least }) =>
    matchesOf(pattern, text).flatMap((match) => {
      const value = match[1]!;
      const end = match.index + match[0].length;
      const real = value.length >= least && !REFERENCE.test(value) && !FILLER.test(value);
      return real ? [{ start: end - value.length, end, kind }] : [];
    }),
  );
}
