import type { Secret } from './redact-marker.js';
import { isStandIn } from './redact-values.js';
import { findAll } from './text-edits.js';

// Credentials that a URL, a header or a command gives away by its syntax.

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
      /:\/\/[^\s:/@"'<>]{0,200}:(?!\d{1,5}[/?#])((?:(?!@[\w-]{1,63}[.:][\w.:-]{1,200}[/?,])[^\s"'<>\\]){1,200})(?=@[\w[$])/g,
  },
  {
    kind: 'authorization',
    least: 8,
    hint: /authorization/i,
    pattern:
      /authorization\\{0,3}["']?\]? ?[:=,] {0,4}\\{0,3}["'`]?(?:(?:Bearer|Basic|Token|Bot|ApiKey|Digest) {1,4}|(?=[A-Za-z\d+/=]{20}))([\w.~+/=:-]{8,8000})/gi,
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
    pattern: /mysql(?:dump|admin)? [^\n]{0,200}?(?<= )-p(?!\d+:\d)["']?([^\s"'\\]{1,200})/g,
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
    hint: /sshpass|redis-cli|docker login/,
    pattern:
      /(?:sshpass -p|redis-cli [^\n]{0,100}?(?<= )-a|docker login [^\n]{0,100}?(?<= )-p) ["']?([^\s"'\\]{1,200})/g,
  },
  { kind: 'key', least: 20, hint: /:\/\//, pattern: /https?:\/\/(\w{20,200})(?=@\w)/g },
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
    findAll(pattern, text).flatMap((match) => {
      const value = match[1]!;
      const end = match.index + match[0].length;
      const real = value.length >= least && !isStandIn(value);
      return real ? [{ start: end - value.length, end, kind }] : [];
    }),
  );
}
