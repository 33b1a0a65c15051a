// What a value looks like, whatever stands around it.

export type ValueShape =
  /** Random letters and digits, as a machine issues them. */
  | 'generated'
  /** 32 or more hex digits: a key, or a hash. */
  | 'hex'
  /** A UUID, or hex as long as a commit's id. */
  | 'id'
  /** What a person makes up to satisfy a form: `Summer2031!`, `x7Kq2mZp`. */
  | 'password'
  /** As likely a user, a product or a package: `admin123`, `Ubuntu2204`, four words with hyphens. */
  | 'weak-password'
  | 'ordinary';

export const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** Prefixes of ids, hashes and public keys. */
export const PUBLIC_PREFIX =
  /^(?:sha\d*|sha3-\d+|nonce|md5|blake\w*|h1|hash|commit|rev|build|cache|chunk|id|uuid|call|tool|toolu|srvtoolu|fc|rs|msg|resp|req|run|step|thread|asst|file|chatcmpl|gen|user|org|team|prj|dpl|cs|pi|evt|sub|cus|acct|price|prod|pk|phc|pub|public|sb_publishable|task|trace|test|tmp|node|bc)[_-]/i;
const WELL_KNOWN = [
  // An address, a file or a member: `kim@example.org`, `Login2.tsx`, `form.field2`.
  /\.[a-z]\d?(?:[A-Z]?[a-z]{1,12})(?:[A-Z][a-z]{1,12}){0,3}\d?$/,
  // A package's version, a URL, a colour, an escape and a template.
  /@[\^~]?v?\d+\.\d|^\/\/|^#[\da-fA-F]+$|^%[\dA-F]{2}|^[@$&*!]+[a-z_]\w*$/,
  // A bundler's name for a variable, and a sum.
  /^\w+\$\d(?:\.|$)|^(?:this|self)\./,
  // Part of a regular expression.
  /A-Z.*0-9|a-z.*0-9|A-Za-z|a-zA-Z/,
  // A password's hash, a wallet's address and a public SSH key.
  /^\$(?:\d[a-z]?|argon2\w*|apr1)\$|^0x[\da-fA-F]{40}$|^AAAA[BCE]/,
];
/** Standards whose names have digits, and which turn up in names: `base64UrlEncode`, `HmacSHA256`. */
const STANDARD =
  /(?:sha|aes|[hre]s)-?(?:128|256|384|512)|(?:base|utf|int|float|crc|win|arm)(?:8|16|32|64)|(?:iso|rfc|pkcs|ipv|varchar|http|error|status)\d+|(?:oauth|argon|pbkdf|boto|sqlite)[23]|ed25519|x509|chacha20|i18n/gi;

export function describeShape(value: string): ValueShape {
  // Most values are paths and names in small letters, so those are told first.
  if (/^[a-z\d-]*[_./][a-z\d_./-]*$/.test(value)) return 'ordinary';
  if (UUID.test(value) || /^[\da-f]{40}$/.test(value)) return 'id';
  if (/^(?:0x)?[\da-f]{32,}$/i.test(value) && !/^0x.{40}$|^\d+$/.test(value)) return 'hex';
  if (!/\p{L}/u.test(value) || PUBLIC_PREFIX.test(value) || WELL_KNOWN.some((form) => form.test(value))) {
    return 'ordinary';
  }
  const hasDigit = /\d/.test(value.replace(STANDARD, ''));
  if (
    hasDigit &&
    /^[\w+/=.~-]{16,}$/.test(value) &&
    isRandom(value) &&
    !isJoinedWords(value) &&
    !isMostlyWords(value)
  ) {
    return 'generated';
  }
  if (/^[a-z]{4,}(?:-[a-z]{4,}){3,}$/.test(value)) return 'weak-password';
  if (value.length > 64 || value.includes('/')) return 'ordinary';
  const hasBothCases = /\p{Lu}/u.test(value) && /\p{Ll}/u.test(value);
  // A sign alone may be an operator, as in `width*2`.
  if (/[!#$%^&*+?@]/.test(value)) {
    return hasBothCases || (hasDigit && /\p{L}{3}/u.test(value)) ? 'password' : 'ordinary';
  }
  if (!hasDigit) return 'ordinary';
  if (/^\p{Lu}\p{Ll}{2,}(?:[_.-]?\p{Lu}\p{Ll}+)+[_.-]?\d{3,}$/u.test(value)) return 'password';
  if (/^\p{Lu}\p{Ll}+[_.-]?\d{3,}$/u.test(value)) return 'weak-password';
  if (/[_.-]/.test(value)) return 'ordinary';
  if (hasBothCases && (isRandom(value) || /\d\p{L}+\d/u.test(value))) return 'password';
  return /^\p{L}{3,}\d{2,}\p{L}*$|\d\p{L}+\d/u.test(value) ? 'weak-password' : 'ordinary';
}

/** As `X448KeyPairOptions` is. */
function isMostlyWords(value: string): boolean {
  const words = value.match(/[A-Z][a-z]{2,}|[a-z]{4,}/g)?.filter((word) => /[aeiou]/i.test(word)) ?? [];
  return words.join('').length >= value.length * 0.7;
}

/** Words and small numbers with marks between them: `auth_token_v2`, `colors.blue.500`, `src/Login2`. */
export function isJoinedWords(value: string): boolean {
  const isWord = /^(?:(?:[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*|[A-Z]+)\d{0,2}|\d{0,4})$/;
  return value.length <= 200 && value.split(/[_.:/-]/).every((part) => part.length < 24 && isWord.test(part));
}

/** Whether the project's code can vouch for the value, by holding it too. */
export function isPlainName(value: string): boolean {
  const isName = /^\p{L}[\p{L}\d_.-]{3,63}$/u.test(value);
  return (
    isName &&
    !UUID.test(value) &&
    !/\d\p{L}+\d|^[\da-f]{12,}$|[A-Za-z]{24}/u.test(value) &&
    (isJoinedWords(value) || !isRandom(value))
  );
}

/** For a whole value or a token's tail: random letters of both cases, or a long run of hex or base 36. */
export function isRandom(value: string): boolean {
  const countIn = (pattern: RegExp): number => value.match(pattern)?.join('').length ?? 0;
  if (/^[\da-f]{8}-[\da-f]{4}-/i.test(value)) return false;
  if (/[A-Z]/.test(value) && /[a-z]/.test(value)) {
    // A name is made of long words, or else of short ones with a mark between each two.
    const inWords = countIn(/[a-z]{4,}|[A-Z][a-z]{3}|[A-Z]{6,}|\d{5,}/g);
    const changes = countIn(/[a-z](?=[A-Z\d])|[A-Z](?=[a-z\d])|\d(?=[A-Za-z])/g);
    return inWords < value.length * 0.6 && changes >= value.length * 0.3;
  }
  return (
    value.length >= 24 && /^[a-z\d]+$/i.test(value) && (value.match(/\d+/g)?.length ?? 0) >= value.length / 12
  );
}
