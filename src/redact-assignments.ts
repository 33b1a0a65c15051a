import type { Hints } from './redact-hints.js';
import type { Secret } from './redact-marker.js';
import { isJoinedWords } from './redact-shape.js';
import { classifyName, looksLikeCode, repeatsName } from './redact-values.js';
import { isSecret, toKind, type SecretCandidate } from './redact-verdict.js';
import type { NameKind } from './redact-words.js';
import { findAll } from './text.js';

// Secrets with no format of their own, known by the name that they are given.

const NAME_END =
  /(?:pass(?:word|wd|phrase)?|pwd|_pw|_pat|secret|token|key(?:_base)?|credentials?|auth)(?:_[a-z\d]{1,20})?\b/;
/** Each such name holds one of these. */
export const NAME_HINTS = ['pass', 'pwd', '_pw', '_pat', 'secret', 'token', 'key', 'credential', 'auth'];
/** As in `env["KEY"]`, `**Key**`, `key: Optional[str]`, `key string` and `key[32]`. */
const CLOSER_OR_TYPE =
  /(?:\\{0,3}["'`][\])]?|\*\*|(?:: ?(?:&(?:'static )?)?\w{1,20}(?:\[\w{1,20}\]| \| \w{1,20})?| string|\[\d{0,4}\])(?= =))?/;
const QUOTE = /\\{0,3}["'`]/.source;
/**
 * A formatter may have moved a long string to the next line, which in a diff starts with a mark.
 * After a colon, a backtick there is prose.
 */
const LINE_BREAK = /\r?\n[-+ \t][ \t]{0,40}(?!(?<=:\s{1,50})`)(?=["'`][^\n"'`]{1,4000}["'`](?! ?:))/.source;
const WRAPPER = /(?:b|\[\]byte\(|Field\((?:default=)?|SecretStr\()(?=["'])/.source;
const OPERATORS = [
  String.raw`[ \t]{0,40}(?::=|=>|(?<=\$\{\w{1,60}):-|[:=])(?:\*\*)?[ \t]{0,40}(?:${LINE_BREAK}|${WRAPPER})?`,
  // A fallback for an environment variable.
  String.raw`(?: \|\|| \?\?|(?<=[\])]) or)(?: (?=${QUOTE})|${LINE_BREAK})`,
  // define('DB_PASSWORD', '…') and getenv("DB_PASSWORD", "…")
  String.raw`(?<=(?:define|env|environ\.get|env\.fetch|property|\.fill)\(${QUOTE}[#\w.-]{1,60}${QUOTE}), ?(?=${QUOTE})`,
  String.raw`(?<=\.setPassword)\((?=${QUOTE})`,
  // A variable in Kubernetes YAML, perhaps in a diff or with line numbers, and in Terraform.
  String.raw`\r?\n[-+ \t\d|]{1,50}value: `,
  String.raw`(?<=variable "\w{1,60}") \{[^{}]{0,300}?\sdefault {1,20}= (?=")`,
  // {"name": "DB_PASSWORD", "value": "…"} and <add key="Password" value="…" />
  String.raw`(?<=(?:name|key)\W{1,8}[\w.:-]{1,60}${QUOTE}),?[-+\s]{0,40}(?:${QUOTE})?value(?:${QUOTE})?(?:: ?|=)(?=${QUOTE})`,
  // A Dockerfile, C, Gradle and SQL need only a space.
  String.raw`(?<=(?:^|\n)[-+]?ENV \w{1,60}) `,
  String.raw`(?<=#define \w{1,60}|(?:store|key)Password|(?:with|login|encrypted|(?:user|role) \w{1,60}) password) {1,40}(?=${QUOTE})`,
  // gh secret set API_KEY --body "…"
  String.raw`(?<=(?:setx|(?:secrets?|configure) set) "?[\w:]{1,60}"?) (?:--body |-b )?(?![-<])`,
];
const ASSIGNMENT = new RegExp(
  `${NAME_END.source}${CLOSER_OR_TYPE.source}(?<operator>${OPERATORS.join('|')})`,
  'gi',
);
/** In `shown ? 'password' : 'text'`, the colon assigns nothing. */
const IN_CONDITIONAL = /\? ?["'`][\w.-]*$/;
/** Nor does it in a Mermaid relation: `User ||--o{ ResetToken : requests`. */
const IN_DIAGRAM = /(?:(?:--|\.\.)(?:[|o][|{]|[|o]?>>?|[*o]) ?|\w ?->>?[+-]? ?(?=[A-Z]))(?:"[^"]*" )?[\w-]*$/;
/** Nor in Go's `--- PASS: TestParse`. And in Vue's `:token="authToken"`, the value is code. */
const IN_RESULT_OR_BINDING = /--- PASS: $|\s(?:v-bind)?:[\w-]+=$/;
const NAME_BEFORE = /[\w.-]{0,60}$/;
const QUOTED = /(\\{0,3}["'`])((?:(?!\1)[^\n\\]|(?!\1)\\.){1,4000})\1/y;
/** Google's app passwords are four groups of four letters. */
const BARE = /[a-z]{4}(?: [a-z]{4}){3}(?![^\r\n])|(?:[^\s"'`\\]|\\(?![nrt"\\])){1,200}/y;
/** A value is judged by its start, and only a secret is followed to its end. */
const REST_OF_VALUE = /(?:[\w+/=.~%-]*[\w+/=])?/y;
const YAML_BLOCK = /[|>][+-]?\r?\n([ \t]{1,40})(\S[^\n]{0,4000}(?:\n\1\S[^\n]{0,4000}){0,200})/dy;

function assigned(name: NameKind, value: string, start: number): SecretCandidate {
  return { value, name, place: 'assigned', start, end: start + value.length, kind: toKind(name) };
}

/** A token is issued, not made up, so words in code are its name: `ACCESS_TOKEN = 'app.access-token'`. */
function namesSomething(name: string, value: string): boolean {
  const [last = '', before] = name.toLowerCase().split('_').reverse();
  // `SESSION_KEY = 'app_session_v3'` says where the session is stored.
  const isStorageKey = last === 'key' && before !== undefined && value.split(/[_.:-]/).includes(before);
  return (
    repeatsName(name, value) ||
    ((isStorageKey || /(?:token|credentials?)$/i.test(name)) && isJoinedWords(value))
  );
}

function matchAt(pattern: RegExp, text: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(text);
}

function readAssignment(text: string, match: RegExpExecArray): SecretCandidate | undefined {
  const before = text.slice(Math.max(0, match.index - 60), match.index).replace(/\\[nrt]/g, ' ');
  const name = (NAME_BEFORE.exec(before)?.[0] ?? '') + (/^\w+/.exec(match[0])?.[0] ?? '');
  const kind = classifyName(name);
  if (!kind || IN_CONDITIONAL.test(before) || IN_DIAGRAM.test(before)) return undefined;
  if (IN_RESULT_OR_BINDING.test(before + match[0])) return undefined;
  const start = match.index + match[0].length;
  const block = matchAt(YAML_BLOCK, text, start)?.indices?.[2];
  if (block) {
    return kind === 'unsure'
      ? undefined
      : { ...assigned(kind, text.slice(...block), block[0]), place: 'slot' };
  }
  const [, quote, quoted] = matchAt(QUOTED, text, start) ?? [];
  if (quote && quoted) {
    return namesSomething(name, quoted) ? undefined : assigned(kind, quoted, start + quote.length);
  }
  const operator = (match.groups?.operator ?? '').replace(/^\s.*value/s, '');
  const word = matchAt(BARE, text, start)?.[0] ?? '';
  const value = bareValue(word, name, operator, before);
  const end = start + value.length;
  // A colon with no space after it mostly joins the parts of a name, as in an ARN.
  if (operator === ':' && (/:[\w.-]*$/.test(before) || !/\d/.test(value))) return undefined;
  if (name === 'PWD' && !before.endsWith(';') && value.startsWith('/')) return undefined;
  // "Unexpected token: identifier" is a sentence, not YAML.
  if (kind === 'key' && /^[a-z-]+$/.test(value) && /\w [\w.-]*$/.test(before) && operator !== '=') {
    return undefined;
  }
  const isVariable = operator === '=' && !/[a-z]/.test(name);
  if (!isVariable && namesSomething(name, value)) return undefined;
  return looksLikeCode(name, operator, value, text.slice(end, end + 20))
    ? undefined
    : assigned(kind, value, start);
}

/** An unquoted value, less the punctuation or the further parameters that follow it. */
function bareValue(word: string, name: string, operator: string, before: string): string {
  const inList = /[?&;][\w.-]*$/.test(before) || (/[a-z]/.test(name) && /[;&]\w+=/.test(word));
  const inDenseCode = /[{,(;][\w.$]*$/.test(before) && operator.length === 1 && /^[a-z.]/.test(name);
  const stop = inDenseCode ? /[,;)}]/ : inList ? /[;&]|\)\]/ : undefined;
  const value = stop ? word.split(stop, 1)[0]! : word;
  let end = value.length;
  while (end > 0 && ',;.:)}'.includes(value[end - 1]!)) end--;
  return value.slice(0, end);
}

export function findAssignments(text: string, hints: Hints): Secret[] {
  if (!hints.some((hint) => NAME_HINTS.includes(hint))) return [];
  const secrets: Secret[] = [];
  for (const match of findAll(ASSIGNMENT, text)) {
    const candidate = match.index < (secrets.at(-1)?.end ?? 0) ? undefined : readAssignment(text, match);
    if (!candidate || !isSecret(candidate)) continue;
    secrets.push({
      ...candidate,
      end: candidate.end + matchAt(REST_OF_VALUE, text, candidate.end)![0].length,
    });
  }
  return secrets;
}

/** A JSON field whose name marks its whole value as secret. */
export function findSecretField(text: string, key: string): Secret[] {
  if (/^(?:proxy-)?authorization$|^(?:set-)?cookie$/i.test(key)) {
    const start = /^(?:Bearer|Basic|Token|Bot) +/i.exec(text)?.[0].length ?? 0;
    const candidate = assigned('key', text.slice(start).replaceAll(' ', ''), start);
    return isSecret(candidate) ? [{ start, end: text.length, kind: 'authorization' }] : [];
  }
  const kind = /pass|pw|_pat|secret|token|key|credential|auth/i.test(key) ? classifyName(key) : undefined;
  return kind && !namesSomething(key, text)
    ? [assigned(kind, text, 0)].filter((field) => isSecret(field))
    : [];
}
