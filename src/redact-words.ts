import { findAll } from './text.js';

// The words by which people announce a secret. A `*` stands for any further letters.

/** `unsure` is a word such as "key", which has many other meanings. */
export type NameKind = 'password' | 'key' | 'unsure';

const WORDS: Record<string, [password: string, secretOrToken: string, key: string]> = {
  English: [
    '*password*, *passwd, passphrase*, passcode, pass, pwd, pw, bindpw, rootpw, psk, credential*, creds',
    '*token, tokens, *secret, secrets, apikey, api key, access key, secret key, private key, license key, bearer',
    'key, keys, auth, salt, appid',
  ],
  Arabic: ['كلمة المرور, كلمة السر, كلمة مرور', 'توكن, رمز الوصول', 'مفتاح'],
  Chinese: ['密码, 密碼, 口令', '密钥, 秘钥, 密鑰, 金鑰, 令牌', '凭证'],
  Czech: ['heslo, hesla, heslem', 'tokenu', 'klíč*'],
  Danish: ['adgangskode*, kodeord*', 'hemmelighed', '*nøgle*'],
  Dutch: ['*wachtwoord*', 'geheim', '*sleutel'],
  Finnish: ['salasan*', 'tokeni*', '*avain'],
  French: ['mot de passe, mdp', 'jeton', 'clé, clef'],
  German: ['*passwort*, *kennwort*, zugangsdaten', 'geheimnis', '*schlüssel'],
  Greek: ['κωδικ*, συνθηματικ*', 'διακριτικό', 'κλειδί'],
  Hebrew: ['סיסמה, סיסמא', 'טוקן, אסימון', 'מפתח'],
  Hindi: ['पासवर्ड', 'टोकन', 'कुंजी'],
  Hungarian: ['jelsz*', 'titok', '*kulcs*'],
  Indonesian: ['kata sandi*, sandi, sandinya, kata laluan', 'tokennya, rahasia', 'kunci*'],
  Italian: ["parola d'ordine, credenziali", 'segreto', 'chiave'],
  Japanese: ['パスワード, 暗証番号, パスフレーズ', 'トークン, シークレット, 秘密鍵', 'キー, 鍵'],
  Korean: ['비밀번호, 비번, 암호, 패스워드', '토큰, 시크릿', '키'],
  Norwegian: ['passord*', 'hemmelighet', '*nøkkel*'],
  Persian: ['رمز, گذرواژه, پسورد', 'توکن', 'کلید'],
  Polish: ['hasło, hasła, hasłem, haslo', 'sekret', 'klucz*'],
  Portuguese: ['senha*, palavra passe, credenciais', 'segredo', 'chave'],
  Romanian: ['parola, parolă', 'secretul, tokenul', 'cheie, cheia'],
  Russian: ['парол*', 'токен*, секрет*', 'ключ*'],
  Spanish: ['contraseña*, contrasena*, clave, credenciales', 'secreto', 'llave'],
  Swedish: ['*lösenord*', 'hemlighet', '*nyckel*'],
  Thai: ['รหัสผ่าน', 'โทเค็น, โทเคน', 'คีย์'],
  Turkish: ['şifre*, sifre*, parola*', 'belirteç', 'anahtar*'],
  Ukrainian: ['парол*', 'токен*', 'ключ*'],
  Vietnamese: ['mật khẩu, mat khau', 'mã bí mật', 'khóa, khoá'],
};

/** Commands and functions that take a password as a plain argument, or from a pipe. Spelled as `toWords` gives them. */
const PASSWORD_TAKERS = [
  'rabbitmqctl, mc alias set, net user, ldapsearch, ldapadd, ldapmodify, smbclient, zip p, unzip p, 7z, openssl enc',
  'log in with, log in as, login with, login as, sign in with, sign in as, vault login, cargo login, fernet, new stripe',
  'secure string, sudo s, sshpass, requirepass, docker login, identified by, wifi connect',
  'secret put, secret set, secrets set, secret create, secrets create, create secret, env add, kv put, secrets versions add',
  'get connection, mysqli, mysql connect, new pdo, new sequelize, wi fi begin, jwt sign, jwt encode, jwt verify',
  'bcrypt hash, bcrypt compare, hashpw, basic auth, httpbasic auth, auth basic, create hmac, twilio',
].join(', ');

/** What makes a key or a token another thing, as in "public key" and `nextPageToken`. */
const HARMLESS_BEFORE =
  /(?:^| )(?:public|pub|publishable|site|host|primary|foreign|partition|sort|cache|storage|object|idempotency|page|next|continuation|sync|cancellation|recv|gpg|pgp|same|duplicate|unique|restored from|saved with)(?: key)? $/;
/** What makes the value after it a fact about a secret, as in "token id" and "fixed the password in commit". */
const HARMLESS_AFTER =
  /(?:^| )(?:u?u?ids?|sid|hash(?:es|ed)?|digest|checksum|(?:finger|thumb)print|sha\d*|md5|commit|etag|version|address|contract|mint|file|path|branch|user(?:name)?|name|request|trace|nonce|integrity) $/;
/** What may stand between a label and its value. */
const LINKS =
  /^(?:is|was|to|now|be|value|data|string|fill|type|send keys|est|ist|lautet|es|é|è|to jest|je|är|er|on|là|adalah|este|είναι|это|[^\0-\u052f]{1,4}|\d)?$/;

/** As in "the password for the staging database is". */
const OWNER = /^(?:for|of|d[aeou]|del|für|voor|для|от)(?: \S+){1,4}$/;

const LETTER = 'a-z\\u00c0-\\u052f';

function compile(list: string): string {
  const words = list.split(', ').map((word) => {
    // Scripts such as Chinese put no space between words.
    if (/^[^\0-\u052f]/.test(word)) return word;
    const [start, end] = [
      word.startsWith('*') ? '' : `(?<![${LETTER}])`,
      word.endsWith('*') ? `[${LETTER}]{0,6}` : '',
    ];
    return `${start}${word.replaceAll('*', '')}${end}(?![${LETTER}])`;
  });
  return words.join('|');
}

const listColumn = (index: number): string =>
  compile(
    Object.values(WORDS)
      .map((row) => row[index])
      .join(', '),
  );
const KINDS: NameKind[] = ['password', 'password', 'key', 'unsure'];
const MENTION = new RegExp(
  `(${compile(PASSWORD_TAKERS)})|(${listColumn(0)})|(${listColumn(1)})|(${listColumn(2)})`,
  'g',
);
const PASSWORD_WORD = new RegExp(`^(?:${listColumn(0).replaceAll('{0,6}', '{0,1}')})$`);

/** `dbPassword`, `DB_PASSWORD` and `**db-password**:` all give `db password `. */
function toWords(text: string): string {
  return `${text} `
    .replace(/\\[nrt]/g, ' ')
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/(?:[^\p{L}\p{M}\d']|(?<!\bd)')+/gu, ' ');
}

/** A telling word. It is a label if nothing but a word such as "is" follows it. */
export interface Mention {
  name: NameKind;
  isLabel: boolean;
}

/** The telling words of a short text, less those that it shows to be about something else. */
export function findMentions(text: string): Mention[] {
  const words = toWords(text);
  const endsInLink = /(?::| is)[\s"'`*]*$/.test(text);
  return findAll(MENTION, words).flatMap((match) => {
    const group = match.slice(1).findIndex(Boolean);
    const [before, after] = [words.slice(0, match.index), words.slice(match.index + match[0].length)];
    const name = KINDS[group]!;
    if (name !== 'password' && HARMLESS_BEFORE.test(before)) return [];
    const isLabel = group > 0 && (LINKS.test(after.trim()) || (endsInLink && OWNER.test(after.trim())));
    // Anywhere else, "pass" is a verb.
    return isLabel || match[0] !== 'pass' ? { name, isLabel } : [];
  });
}

/** Whether the text announces an id, a hash or the like. */
export function endsHarmlessly(text: string): boolean {
  // In `connect(user, '…')`, the word is another argument.
  if (/, ?["']$/.test(text)) return false;
  return HARMLESS_AFTER.test(
    toWords(text)
      .replace(/ is $/, ' ')
      .replace(/bcrypt hash $/, ''),
  );
}

/** As a form's label is, in a file of translations. */
export function isWordForPassword(value: string): boolean {
  return value.length < 20 && PASSWORD_WORD.test(value.toLowerCase());
}
