import { parseEnv } from 'node:util';
import { findSecrets } from './redact.js';
import { isRandom } from './redact-shape.js';
import { classifyName, isLiteralSecret } from './redact-values.js';

/** What local set-ups use as passwords, and chats use as words. */
const EVERYDAY =
  /^(?:postgres(?:ql)?|mysql|mariadb|redis|mongo(?:db)?|rabbitmq|minio(?:admin)?|supabase|keycloak|elastic|grafana|session|docker|develop(?:ment)?|production|localhost|default|testing|enabled|disabled|admin(?:istrator)?)$/i;
const NOT_PRIVATE = /public|publishable|model/i;

/** The real secrets of an `.env` file: values with a secret's name, generated ones, and those inside URLs. */
export function listEnvSecrets(text: string): string[] {
  // Node ends an unquoted value at any `#`, where Docker and the shell go on.
  const quoted = text
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .replace(/^([\w .-]+=)([^\s"'`#]+#[^\s']*)/gm, "$1'$2'");
  const settings = Object.entries(parseEnv(quoted) as Record<string, string>);
  const ordinary = new Set(
    settings.flatMap(([name, value]) => [
      ...name.toLowerCase().split('_'),
      ...(classifyName(name) ? [] : [value]),
    ]),
  );
  return settings
    .flatMap(([name, value]) => {
      const kind = /_(?:salt|pepper)$/i.test(name) ? 'key' : classifyName(name);
      // `DB_PASSWORD=shop` beside `DB_NAME=shop` or `SHOP_URL` is the project's name more than it is a secret.
      if (
        kind &&
        isLiteralSecret(kind === 'key' ? 'password' : kind, value) &&
        !(ordinary.has(value) && /^\p{L}+$/u.test(value))
      ) {
        return value;
      }
      if (/^[\w+/=.-]{16,}$/.test(value) && isRandom(value) && !NOT_PRIVATE.test(name)) return value;
      return findSecrets(value, { patterns: [], allow: [] }).map(({ start, end }) => value.slice(start, end));
    })
    .flatMap((value) => [value, ...(/^[^#]{10,}(?=#)/.exec(value) ?? [])])
    .filter((value) => !EVERYDAY.test(value));
}
