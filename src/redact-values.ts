import { isWordForPassword, type NameKind } from './redact-words.js';

// Judges whether a name is a secret's, and whether its value is a real one.

const PASSWORD_NAME =
  /(?:password|passwd|passphrase|(?:^|_)pwd|(?:db|user|admin|root|smtp|mail|mysql|pg|redis|ftp|auth)_?(?:pass|pw))$/;
const KEY_NAME =
  /(?:secret|token|credentials?|^pass|secret_key_base|(?:api|access|secret|private|signing|encryption|master|license|account|auth|client|app|service|role|session|subscription)_?key)$/;
const HARMLESS_NAME =
  /(?:public|publishable|primary|foreign|partition|sort|cache|storage|page|next|input|output|continuation|public_key|site|gpg|max|cancellation|[be]os|pad)_(?:key|token)$/;
/** In Kubernetes, these hold a secret's name. */
const NAMES_A_SECRET = /(?:existing|imagePull|tls)Secret$/;
/** `API_KEY_WEATHER` says whose secret it is, where `API_KEY_HEADER` is about one. */
const QUALIFIED_NAME =
  /(?:PASSWORD|SECRET|API_KEY|_TOKEN)_(?!IDS?$|UR[LI]|NAME|FILE|PATH|HASH|ARN|HEADER|PREFIX|REGEX|PATTERN|ADDR|MINT|CHARS|ALGO|TYPE|VERSION)[A-Z\d]+$|(?:HUB|GH|LAB|GIT|AZURE|ADO|DEVOPS|TABLE)_PAT$/;

const REFERENCE =
  /^(?:\$[{(]|\$[A-Za-z_]+$|\$[A-Z_][A-Z0-9_]*\b|%\w+%|%\(?\w*\)?s$|[#]?\{[{\w ]|<[^>]*>?$|\[secret:|!(?:Ref|Sub|vault)\b)|\$\{\w/;
const PATH_OR_URL =
  /^(?:(?:~|\.{1,2})?\/[\w.-]+\/[a-z0-9._/-]*$|\/[a-z-]+$|\.{1,2}\/|~\/|\/(?:home|Users|tmp|var|etc|run|opt)\/|[A-Za-z]:\\|https?:\/\/)/;
const WALLET = /^0x[\da-f]{40}$/i;
const FILLERS = [
  // Settings and versions.
  /true|false|yes|no|null|nil|none|undefined|unset|missing|include|omit|same-origin|read|write|bearer|basic/,
  /(?:workspace|npm|catalog):.*|[~^>=]*\d+\.\d+\.\d+(?:-[a-z\d.]+)?|[\w./-]+\.(?:json|ya?ml|pem|txt|p8|p12)/,
  // Rules for a form's field, perhaps in bold.
  /\**(?:required|optional|\d{1,3}[-–+]\d{0,3}|(?:min|max)(?:imum)?\.?)\**/,
  /(?:required|nullable|sometimes)\|.*|hashed|[a-z\d]+-(?:encoded|based|signed|encrypted|hashed|generated)/,
  /argon2(?:id?|d)?|(?:sha|aes|[hr]s)-?\d{3}/,
  // Its labels.
  /show|hide|[\u3000-\ud7af\uff00-\uffef]+/,
  // Blanks, perhaps after a provider's prefix.
  /[x*.•…_-]+|(?:[a-z\d]{1,10}[_-]){1,3}x{4}[x_-]*|sk[_-](?:[a-z]{2,5}[_-])?[.…]*|\[[A-Z]+\]|redacted|placeholder|example|todo/,
  // Requests to fill something in.
  /(?:[a-z]{1,10}[_-]){0,3}your[_ -].*|.*[_-]here|(?:[a-z]+[_-])*(?:please)?change[_-]?(?:me|this|it)[a-z_!-]*/,
  /(?:change|replace)[_-]?me[\w!-]*|.*(?:\.{3}|…|\*{4}).{0,6}/,
  /(?:replace|insert|enter|generate|put[_ -]an?)[_ -][a-z_ -]*(?:\d{1,3}[a-z_ -]*)?/,
  /(?:[a-z]+[_-])*random[_-](?:string|secret|key|value)|(?:[a-z]+[_.])?(?:pass(?:word)?|secret|token|(?:api_?)?key)/,
];
const FILLER = new RegExp(`^(?:${FILLERS.map(({ source }) => source).join('|')})$`, 'i');
const TYPE_NAME =
  /^(?:string|str|text|number|int|integer|bool|boolean|bytes|any|unknown|object|varchar|char|await|new)$/i;
/** How a reference to a value starts or reads in code: `req.body.pin`, `formData.value`, `Types.String`. */
const OBJECT_NAME =
  /^(?:req|request|res|response|ctx|context|config|conf|cfg|settings|env|vars?|local|data|body|form|user|args|argv|params|props|state|options|opts|input|payload|session|result|values?|secrets|credentials|account|z|t|e|event|schema|types|typing|models|fields)\.|^[a-z]+[A-Z][a-z]+\D*$|^\D*\.(?:[a-z]+[A-Z]\D*|value|id|[Ss]tring|STRING|SecretStr)$/;
const EXPRESSION = /^[!&*@]{0,2}[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*(?:[(<[]|!?$)/;

export function classifyName(name: string): NameKind | undefined {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[.-]/g, '_')
    .toLowerCase()
    .replace(/_(?:prod|production|staging|dev|local|test|live|v?\d)$/, '');
  if (PASSWORD_NAME.test(words) || /_(?:PASS|PW)$/.test(name)) return 'password';
  if (HARMLESS_NAME.test(words) || NAMES_A_SECRET.test(name)) return undefined;
  if (KEY_NAME.test(words)) return 'key';
  return /_key$|(?:^|_)auth$/i.test(name) || QUALIFIED_NAME.test(name) ? 'unsure' : undefined;
}

/** A variable or a template, such as `${API_KEY}` or `your-key-here`. */
export function isStandIn(value: string): boolean {
  return REFERENCE.test(value) || FILLER.test(value);
}

/** A constant or a route, as in `SET_TOKEN = 'auth/SET_TOKEN'` and `resetPassword: '/reset-password/:id'`. */
export function repeatsName(name: string, value: string): boolean {
  const fold = (text: string): string => text.replace(/^.*\.|[_-]/g, '').toLowerCase();
  return !/\d/.test(value) && value.split('/').map(fold).includes(fold(name));
}

export function isLiteralSecret(kind: NameKind, value: string): boolean {
  if (isStandIn(value) || PATH_OR_URL.test(value) || WALLET.test(value) || isWordForPassword(value)) {
    return false;
  }
  if (kind === 'unsure') {
    return /^(?=.*\d)(?=.*[A-Za-z])[^\s.:]{12,}$/.test(value) && !/^(?:[a-z]+\d*[_-])+[a-z]*\d*$/.test(value);
  }
  // With spaces it is a passphrase, unless it is a sentence, as a label or an error message is.
  if (/\s/.test(value)) {
    return kind === 'password' && !/[Pp]ass(?:word|phrase)|парол|^\p{Lu}\p{Ll}* \p{Ll}|^\s|\s$/u.test(value);
  }
  return value.length >= (kind === 'password' ? 4 : 8);
}

/** Tells `password: string` and `token = getToken()` from `password: swordfish`, where no quotes do. */
export function looksLikeCode(name: string, operator: string, value: string, after: string): boolean {
  // With no spaces around it, `=` is how env files and command lines assign.
  const isTight = operator === '=';
  const isConstant = /^[A-Z0-9_]+$|\..+\./.test(name);
  const expression = EXPRESSION.exec(value)?.[0];
  if (!expression) {
    return (
      /^[=([{]/.test(value) ||
      /^[a-z_]{4,}=[^=]/.test(value) ||
      (!isTight && /^(?:[>|]|\/(?!\w*[A-Z\d]))/.test(value))
    );
  }

  const isJumbled = /\d.*[A-Za-z].*\d|^[A-Za-z]{24,}$/.test(expression);
  const isCallOrIndex = /[(<[]$/.test(expression);
  if (isCallOrIndex) {
    return isConstant && !operator.startsWith(' ')
      ? /^(?:[a-z_.]{3}|[A-Z][a-z]{3})/.test(value) && !isJumbled
      : !isJumbled || expression.endsWith('(');
  }
  if (/\.\w*(?:[Kk]ey|[Tt]oken|[Ss]ecret|[Pp]assword)$/.test(value)) return true;
  if (/^(?:process\.env|import\.meta|os\.|self\.|this\.)/.test(value) || TYPE_NAME.test(value)) return true;
  if (isJumbled || (isConstant && isTight)) return false;

  const isMember = /\.|::|->/.test(expression);
  const endsLine = /^[ \t]*(?:\r?\n|\\n|#|$)/.test(after);
  // In YAML, `password: correct.horse.battery` is a value.
  if (
    operator.trim() === ':' &&
    endsLine &&
    /^[\w!-]+(?:\.[\w!-]+)+$/.test(value) &&
    !OBJECT_NAME.test(value)
  ) {
    return false;
  }
  if (isMember || (!isTight && /^[,;)}]/.test(after))) return true;
  if (/\d/.test(value)) return /^[,)]/.test(after);

  // What is left is a plain word, which is a value only at the end of a line of YAML or of settings.
  const isSetting = (isTight || operator.trim() === ':') && /^(?:[ \t]*(?:\r?\n|\\n|#|$)|[;&"'])/.test(after);
  const isIdentifier =
    /^[a-z].*[A-Z]|[_!&*@]/.test(value) ||
    (/^[A-Z]/.test(value) && (!/pass|pwd/i.test(name) || /Pass|Str|^[A-Z]+$/.test(value)));
  return !isSetting || (!isConstant && isIdentifier);
}
