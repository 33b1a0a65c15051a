import type { SecretCandidate } from './redact-verdict.js';
import { findAll } from './text.js';

// Credentials that a URL, a header or a command gives away by its syntax.

/** A pattern that starts with a command's name and its first arguments, which may go on in further lines. */
function inCommand(name: RegExp, rest: RegExp, ...ends: string[]): RegExp {
  const end = [`${name.source} `, ...ends].join('|');
  const between = String.raw`(?:(?!${end})[^\n]|(?<=\\\r?)\n){0,600}?(?<=\s)(?<!\bdate )`;
  return new RegExp(`${name.source} ${between}${rest.source}`, 'g');
}

/** Many commands have a `-p`. For curl and mysql these signs prove nothing, since they stand in quoted data too. */
const NEXT_COMMAND = /&& |\| |\$\(|mkdir /.source;

const COOKIES =
  /(?=[^\n"']{0,300}?=[^\s"'\\;]{8})([\w.-]{1,100}=[^\s"'\\;]{1,4000}(?:; [\w.-]{1,100}=[^\s"'\\;]{1,4000}){0,50})/
    .source;

/** The option by which each command takes a password. */
const PASSWORD_OPTIONS = {
  'redis-cli': '-a',
  '(?:docker|az) login': '-p',
  'mongo(?:sh|dump|restore)': '-p',
  sqlcmd: '-P',
};

/** Each pattern ends with the secret, as its only group. The hint is a cheap test that comes first. */
const SYNTAX: {
  kind: string;
  hint: RegExp;
  pattern: RegExp;
  least: number;
}[] = [
  {
    kind: 'password',
    least: 1,
    hint: /:\/\//,
    pattern:
      /:\/\/[^\s:/@"'<>]{0,200}:(?!\d{1,5}[/?#])((?:(?!@[\w-]{1,63}[.:][\w.:-]{1,200}[/?,])[^\s"'<>\\]){1,200})(?=@(?!sha256:)[\w[$])/g,
  },
  {
    kind: 'authorization',
    least: 8,
    hint: /uthorization|UTHORIZATION/,
    pattern:
      /authorization\\{0,3}["']?\]? ?[:=,] {0,4}\\{0,3}["'`]?(?:(?:Bearer|Basic|Token|Bot|(?:Api-?)?Key|SSWS|Digest) {1,4}|(?=[A-Za-z\d+/=]{20}))([\w.~+/=:-]{8,8000})/gi,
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
    hint: /ookie["']?: /,
    pattern: new RegExp(`cookie["']?: ["']?${COOKIES}`, 'gi'),
  },
  {
    kind: 'authorization',
    least: 8,
    hint: /curl /,
    pattern: inCommand(/curl/, new RegExp(`(?:-b|--cookie) ["']?${COOKIES}`)),
  },
  // A key in the place of the user's name.
  {
    kind: 'key',
    least: 20,
    hint: /curl /,
    pattern: inCommand(/curl/, /(?:-u|--user) ["']?([\w-]{20,200})(?=:(?:[\s"']|$))/),
  },
  {
    kind: 'password',
    least: 4,
    hint: /curl /,
    pattern: inCommand(/curl/, /(?:-u|--user) ["']?[^\s:"']{1,100}:([^\s"'\\]{1,200})/),
  },
  {
    kind: 'password',
    least: 4,
    hint: /mysql/,
    pattern: inCommand(
      /mysql(?:dump|admin)?/,
      /-p(?!\d+:\d|(?:rint0?|ath|erm|rune)\b)["']?([^\s"'\\]{1,200})/,
    ),
  },
  {
    kind: 'password',
    least: 6,
    hint: / --/,
    pattern: / --(?:password|token|api-key|secret) ["']?(?=[^\s"']{0,100}\d)([^\s"'\\-][^\s"'\\]{1,400})/g,
  },
  {
    kind: 'password',
    least: 4,
    hint: /word>|Key>|token>|secret>/,
    pattern: /<(?:password|apiKey|token|secret)>([^\s<]{1,400})(?=<\/)/gi,
  },
  {
    kind: 'password',
    least: 4,
    hint: /(?:ssh|store|key|require)pass /,
    pattern: /(?:sshpass -p|-(?:store|key)pass|(?<=^|\n|--)requirepass) ["']?([^\s"'\\]{1,200})/g,
  },
  ...Object.entries(PASSWORD_OPTIONS).map(([command, option]) => ({
    kind: 'password',
    least: 4,
    hint: new RegExp(`${command} `),
    pattern: inCommand(
      new RegExp(command),
      new RegExp(String.raw`${option} ["']?(?!-)([^\s"'\\]{1,200})`),
      NEXT_COMMAND,
    ),
  })),
  {
    kind: 'password',
    least: 4,
    hint: /-stdin|sudo -S|vercel env/,
    pattern:
      /echo (?:-n )?["']?([^\s"'\\]{1,200})(?=["']? ?\| ?(?:[^\n|]{0,100}--password-stdin|sudo -S|vercel env add \w{0,60}(?:KEY|TOKEN|SECRET|PASSWORD) ))/g,
  },
  // Python's requests and smtplib.
  {
    kind: 'password',
    least: 4,
    hint: /auth=\(|\.login\(/,
    pattern: /(?:auth=|\.login)\(["'][^\s"']{1,100}["'], ?["']([^\s"'\\]{1,200})(?=["']\))/g,
  },
  // Google's app passwords are four groups of four letters, which unlike words have rare letters or no vowel.
  {
    kind: 'password',
    least: 19,
    hint: /pp [Pp]assword/,
    pattern:
      /[Aa]pp [Pp]assword[^\n]{0,30}?\W(?=[a-z ]{0,18}(?:[qxzj]|[^\Waeiouy]{4}))([a-z]{4}(?: [a-z]{4}){3})\b/g,
  },
  // Four or more words that make no sentence.
  {
    kind: 'password',
    least: 16,
    hint: /assphrase/,
    pattern:
      /[Pp]assphrase(?: is|:) ["'`]?((?:\b(?!(?:with|from|when|that|into|only|your|must|\w+ed|\w+ly)\b)[a-z]{4,12} ?){3,11}\b[a-z]{4,12})(?=["'`.,\r\n]|$)/g,
  },
  // Oracle's `user/password@host`.
  {
    kind: 'password',
    least: 4,
    hint: /sqlplus |oracle:thin:/,
    pattern: /(?:sqlplus (?:-\w )?|oracle:thin:)\w{1,60}\/([^\s@"']{1,200})(?=@)/g,
  },
  // Services that take their key as part of the path, and Azure's functions.
  {
    kind: 'key',
    least: 20,
    hint: /\/v[23]\/|code=/,
    pattern:
      /(?:(?:alchemy\.com|alchemyapi\.io|infura\.io)(?:\/ws)?\/v[23]\/|\/api\/[\w/-]{1,100}\?code=)([\w%+/=-]{20,200})/g,
  },
  // A user name that is an address.
  {
    kind: 'password',
    least: 4,
    hint: /:\/\//,
    pattern:
      /(?:smtp|imap|ftp|mysql|postgres(?:ql)?)s?:\/\/[\w.+-]{1,100}@[\w.-]{1,100}:([^\s@/"'\\]{1,200})(?=@\w)/g,
  },
  // Go's address of a MySQL database.
  { kind: 'password', least: 4, hint: /@tcp\(/, pattern: /\w:([^\s:"'`\\]{1,200})(?=@tcp\()/g },
  {
    kind: 'password',
    least: 4,
    hint: /identified |IDENTIFIED /,
    pattern: /identified (?<!\b(?:is|are|be) identified )(?:with \w{1,40} )?by '([^\s']{1,200})(?=')/gi,
  },
  // A variable's default, in a shell or in Spring.
  {
    kind: 'password',
    least: 4,
    hint: /(?:PASSWORD|SECRET|TOKEN|API_KEY):/,
    pattern: /\$\{\w{0,60}(?:PASSWORD|SECRET|TOKEN|API_KEY):[-=]?(?![-=?+]|\d{1,3}:)([^\s"'}]{1,200})(?=\})/g,
  },
  { kind: 'key', least: 20, hint: /:\/\//, pattern: /https?:\/\/(\w{20,200})(?=@\w)/g },
  {
    kind: 'key',
    least: 20,
    hint: /[?&](?:sig|X-)/,
    pattern: /[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=([\w%+/=-]{20,600})/g,
  },
];

/** Hints spell out their letter case, since ignoring it would make this half as slow again. */
const ANY_HINT = new RegExp([...new Set(SYNTAX.map(({ hint }) => hint.source))].join('|'));

export function findBySyntax(text: string): SecretCandidate[] {
  if (!ANY_HINT.test(text)) return [];
  return SYNTAX.filter(({ hint }) => hint.test(text)).flatMap(({ kind, pattern, least }) =>
    findAll(pattern, text).flatMap((match): SecretCandidate[] => {
      const value = match[1]!;
      const end = match.index + match[0].length;
      const name = kind === 'password' ? kind : 'key';
      return value.length < least
        ? []
        : [{ value, name, place: 'slot', start: end - value.length, end, kind }];
    }),
  );
}
