import type { Hints } from './redact-hints.js';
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
const PASSWORD_OPTIONS: [commands: string[], option: string][] = [
  [['redis-cli'], '-a'],
  [['docker login', 'az login'], '-p'],
  [['mongosh', 'mongodump', 'mongorestore'], '-p'],
  [['sqlcmd'], '-P'],
];

/** Each pattern ends with the secret, as its only group. Each match holds one of the hints, which are cheaper to find. */
const SYNTAX: {
  kind: string;
  hints: string[];
  pattern: RegExp;
  least: number;
}[] = [
  {
    kind: 'password',
    least: 1,
    hints: ['://'],
    pattern:
      /:\/\/[^\s:/@"'<>]{0,200}:(?!\d{1,5}[/?#])((?:(?!@[\w-]{1,63}[.:][\w.:-]{1,200}[/?,])[^\s"'<>\\]){1,200})(?=@(?!sha256:)[\w[$])/g,
  },
  {
    kind: 'authorization',
    least: 8,
    hints: ['authorization'],
    pattern:
      /authorization\\{0,3}["']?\]? ?[:=,] {0,4}\\{0,3}["'`]?(?:(?:Bearer|Basic|Token|Bot|(?:Api-?)?Key|SSWS|Digest) {1,4}|(?=[A-Za-z\d+/=]{20}))([\w.~+/=:-]{8,8000})/gi,
  },
  {
    kind: 'authorization',
    least: 20,
    hints: ['Bearer '],
    pattern: /Bearer (?=[\w.~+/=-]{0,100}\d)([\w.~+/=-]{20,8000})/g,
  },
  {
    kind: 'authorization',
    least: 8,
    hints: ['cookie:', 'cookie":', "cookie':"],
    pattern: new RegExp(`cookie["']?: ["']?${COOKIES}`, 'gi'),
  },
  {
    kind: 'authorization',
    least: 8,
    hints: ['curl '],
    pattern: inCommand(/curl/, new RegExp(`(?:-b|--cookie) ["']?${COOKIES}`)),
  },
  // A key in the place of the user's name.
  {
    kind: 'key',
    least: 20,
    hints: ['curl '],
    pattern: inCommand(/curl/, /(?:-u|--user) ["']?([\w-]{20,200})(?=:(?:[\s"']|$))/),
  },
  {
    kind: 'password',
    least: 4,
    hints: ['curl '],
    pattern: inCommand(/curl/, /(?:-u|--user) ["']?[^\s:"']{1,100}:([^\s"'\\]{1,200})/),
  },
  {
    kind: 'password',
    least: 4,
    hints: ['mysql'],
    pattern: inCommand(
      /mysql(?:dump|admin)?/,
      /-p(?!\d+:\d|(?:rint0?|ath|erm|rune)\b)["']?([^\s"'\\]{1,200})/,
    ),
  },
  {
    kind: 'password',
    least: 6,
    hints: ['--password ', '--token ', '--api-key ', '--secret '],
    pattern: / --(?:password|token|api-key|secret) ["']?(?=[^\s"']{0,100}\d)([^\s"'\\-][^\s"'\\]{1,400})/g,
  },
  {
    kind: 'password',
    least: 4,
    hints: ['<password>', '<apiKey>', '<token>', '<secret>'],
    // `<Token>` and `<Secret>` are more often components.
    pattern: /<(?:[Pp]assword|[Aa]piKey|token|secret)>([^\s<]{1,400})(?=<\/)/g,
  },
  {
    kind: 'password',
    least: 4,
    hints: ['sshpass ', '-storepass ', '-keypass ', 'requirepass '],
    pattern: /(?:sshpass -p|-(?:store|key)pass|(?<=^|\n|--)requirepass) ["']?([^\s"'\\]{1,200})/g,
  },
  ...PASSWORD_OPTIONS.map(([commands, option]) => ({
    kind: 'password',
    least: 4,
    hints: commands,
    pattern: inCommand(
      new RegExp(`(?:${commands.join('|')})`),
      new RegExp(String.raw`${option} ["']?(?!-)([^\s"'\\]{1,200})`),
      NEXT_COMMAND,
    ),
  })),
  {
    kind: 'password',
    least: 4,
    hints: ['-stdin', 'sudo -S', 'vercel env'],
    pattern:
      /echo (?:-n )?["']?([^\s"'\\]{1,200})(?=["']? ?\| ?(?:[^\n|]{0,100}--password-stdin|sudo -S|vercel env add \w{0,60}(?:KEY|TOKEN|SECRET|PASSWORD) ))/g,
  },
  // Python's requests and smtplib.
  {
    kind: 'password',
    least: 4,
    hints: ['auth=(', '.login('],
    pattern: /(?:auth=|\.login)\(["'][^\s"']{1,100}["'], ?["']([^\s"'\\]{1,200})(?=["']\))/g,
  },
  // Google's app passwords are four groups of four letters, which unlike words have rare letters or no vowel.
  {
    kind: 'password',
    least: 19,
    hints: ['app password'],
    pattern:
      /[Aa]pp [Pp]assword[^\n]{0,30}?\W(?=[a-z ]{0,18}(?:[qxzj]|[^\Waeiouy]{4}))([a-z]{4}(?: [a-z]{4}){3})\b/g,
  },
  // Four or more words that make no sentence.
  {
    kind: 'password',
    least: 16,
    hints: ['passphrase'],
    pattern:
      /[Pp]assphrase(?: is|:) ["'`]?((?:\b(?!(?:with|from|when|that|into|only|your|must|\w+ed|\w+ly)\b)[a-z]{4,12} ?){3,11}\b[a-z]{4,12})(?=["'`.,\r\n]|$)/g,
  },
  // Oracle's `user/password@host`.
  {
    kind: 'password',
    least: 4,
    hints: ['sqlplus ', 'oracle:thin:'],
    pattern: /(?:sqlplus (?:-\w )?|oracle:thin:)\w{1,60}\/([^\s@"']{1,200})(?=@)/g,
  },
  // Services that take their key as part of the path, and Azure's functions.
  {
    kind: 'key',
    least: 20,
    hints: ['/v2/', '/v3/', '?code='],
    pattern:
      /(?:(?:alchemy\.com|alchemyapi\.io|infura\.io)(?:\/ws)?\/v[23]\/|\/api\/[\w/-]{1,100}\?code=)([\w%+/=-]{20,200})/g,
  },
  // A user name that is an address.
  {
    kind: 'password',
    least: 4,
    hints: ['://'],
    pattern:
      /(?:smtp|imap|ftp|mysql|postgres(?:ql)?)s?:\/\/[\w.+-]{1,100}@[\w.-]{1,100}:([^\s@/"'\\]{1,200})(?=@\w)/g,
  },
  // Go's address of a MySQL database.
  { kind: 'password', least: 4, hints: ['@tcp('], pattern: /\w:([^\s:"'`\\]{1,200})(?=@tcp\()/g },
  {
    kind: 'password',
    least: 4,
    hints: ['identified '],
    pattern:
      /(?:IDENTIFIED|identified(?<!\b(?:is|are|be) identified)) (?:(?:WITH|with) \w{1,40} )?(?:BY|by) '([^\s']{1,200})(?=')/g,
  },
  // A variable's default, in a shell or in Spring.
  {
    kind: 'password',
    least: 4,
    hints: ['PASSWORD:', 'SECRET:', 'TOKEN:', 'API_KEY:'],
    pattern: /\$\{\w{0,60}(?:PASSWORD|SECRET|TOKEN|API_KEY):[-=]?(?![-=?+]|\d{1,3}:)([^\s"'}]{1,200})(?=\})/g,
  },
  { kind: 'key', least: 20, hints: ['://'], pattern: /https?:\/\/(\w{20,200})(?=@\w)/g },
  {
    kind: 'key',
    least: 20,
    hints: ['sig=', '-Signature='],
    pattern: /[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=([\w%+/=-]{20,600})/g,
  },
];

export const SYNTAX_HINTS = SYNTAX.flatMap(({ hints }) => hints);

export function findBySyntax(text: string, found: Hints): SecretCandidate[] {
  if (found.length === 0) return [];
  return SYNTAX.filter(({ hints }) => hints.some((hint) => found.includes(hint))).flatMap(
    ({ kind, pattern, least }) =>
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
