import { expect, test } from '@jest/globals';
import { editLine } from '../src/json-strings.js';
import { PathMap } from '../src/path-map.js';
import { redactChat, scrubText } from '../src/redact-chat.js';
import { applyEdits } from '../src/text.js';
import { fakeToken } from './support/chats.js';

const RULES = { patterns: [], allow: [] };
const redact = (text, rules = RULES) => scrubText(text, rules);
const HEX = '0123456789abcdef';
const token = (parts, length, alphabet) => fakeToken(parts.replaceAll(' ', ''), length, alphabet);
const value = fakeToken('', 12);

test.each([
  ['openai', token('s k-proj-', 60)],
  ['openai', token('s k-', 48)],
  ['anthropic', token('s k-ant-api03-', 90)],
  ['huggingface', token('h f_', 34)],
  ['aws', token('AK IA', 16, 'ABCDEFGH234')],
  ['google', token('AI za', 35)],
  ['azure', token('abc8 Q~', 34)],
  ['digitalocean', token('do p_v1_', 64, HEX)],
  ['github', token('gh o_', 36)],
  ['github', token('github _pat_', 82)],
  ['gitlab', token('gl pat-', 20)],
  ['npm', token('np m_', 36)],
  ['pypi', token('py pi-AgEI', 60)],
  ['stripe', token('s k_live_', 24)],
  ['stripe', token('wh sec_', 32)],
  ['slack', token('xo xb-1234567890-', 24)],
  ['slack', token('hooks.sl ack.com/services/T0/B0/', 24)],
  ['discord', `${token('M', 25)}.${token('', 6)}.${token('', 30)}`],
  ['telegram', token('123456789:A A', 33)],
  ['sendgrid', `${token('S G.', 22)}.${token('', 43)}`],
  ['jwt', `${token('ey J', 30)}.${token('ey J', 60)}.${token('', 43)}`],
  [
    'private-key',
    [
      '-----BEGIN RSA PRIV',
      `ATE KEY-----\n${token('', 64)}\n${token('', 20)}\n-----END RSA PRIV`,
      'ATE KEY-----',
    ].join(''),
  ],
  ['private-key', ['-----BEGIN PRIV', `ATE KEY-----\\n${token('', 64)}\\n${token('', 64)}`].join('')],
])('a token of the kind %s is removed wherever it stands', (kind, secret) => {
  for (const [before, after] of [
    ['', ''],
    ['see ', ', ok'],
    ['"', '"'],
    ['a\\n', ' '],
    ['?t=', '&b'],
    ['ключ:', '。'],
  ]) {
    expect(redact(before + secret + after)).toBe(`${before}[secret:${kind}]${after}`);
  }
});

test.each([
  'PASSWORD=§',
  "auth: { pass: '§' }",
  '- name: DB_PASSWORD\n  value: §',
  "const apiKey =\n  '§';",
  'process.env.API_KEY || "§"',
  'API_KEY_V2=§',
  'openai_key = "§"',
  'const API_KEY: &str = "§";',
  '<password>§</password>',
  'export DB_PASS="§"',
  'API_KEY=§\nNEXT=1',
  '+STRIPE_KEY=§',
  'aws_secret_access_key = §',
  '  password: §\n  user: app',
  'token: "§"',
  '{"clientSecret": "§", "a": 1}',
  '{\\"api_key\\":\\"§\\"}',
  "const apiKey: string = '§';",
  "'password' => '§',",
  'X-Api-Key: §',
  'Server=db;Password=§;Pooling=true',
  'https://x.example/?access_token=§&page=2',
  'postgres://app:§@db:5432/app',
  'redis://:§@cache',
  'curl -H "Authorization: Bearer §"',
  'authorization: Basic §',
  'curl -u kim:§ https://x.example',
  'mysql -u root -p§ app',
  'login --password §',
  '//registry.example/:_authToken=§',
  'secret: |\n  §\nnext: 1',
  'Cookie: sid=§',
  '**Password:** `§`',
  'api_key: Optional[str] = "§"',
  'api_key: str | None = "§"',
  'api_key: str = Field(default="§")',
  'const apiKey string = "§"',
  'var jwtSecret = []byte("§")',
  'const char password[] = "§";',
  'API_KEY = b"§"',
  'key = os.getenv("API_KEY") or "§"',
  'process.env.JWT_SECRET ||\n  "§";',
  'apiKey:\n  "§",',
  '-const apiKey =\n-  "§";',
  '-  - name: DB_PASSWORD\n-    value: "§"',
  'DB_PASSWORD_LOCAL=§',
  'API_KEY_WEATHER=§',
  'GITHUB_PAT=§',
  'DB_PW=§',
  'PULL_SECRET=§',
  'mysql -e "SELECT a || b" -p§',
  'curl -d "a && b" -u kim:§ x.example',
  'curl -d $(a $(b)) -u kim:§ x.example',
  'curl -d at=$(date) -u kim:§ x.example',
  "CREATE USER app WITH PASSWORD '§';",
  "CREATE USER 'app'@'%' IDENTIFIED BY '§';",
  "define('DB_PASSWORD', '§');",
  'os.getenv("DB_PASSWORD", "§")',
  'password=${DB_PASSWORD:§}',
  'PASSWORD: ${DB_PASSWORD:-§}',
  'env: [{"name": "DB_PASSWORD", "value": "§"}]',
  '<add key="SmtpPassword" value="§" />',
  'FROM node\nENV DB_PASSWORD §',
  '#define WIFI_PASSWORD "§"',
  "storePassword '§'",
  'my password is §, I think',
  'curl https://x.example \\\n  -u kim:§ \\\n  -d a=1',
  'mysql -h db \\\r\n  -p§ app',
  'Authorization: Api-Key §',
  'smtp://kim@x.example:§@smtp.x.example:587',
  'root:§@tcp(db:3306)/app',
  'postgresql://kim@server:§@db.example/app',
  'setx DB_PASSWORD "§"',
  'gh secret set API_KEY --body "§"',
  'dotnet user-secrets set "Db:Password" "§"',
  "sqlcmd -S db -U sa -P '§'",
  'mongosh -u kim -p § app',
  'redis-cli -h cache -a § ping',
  'echo "§" | docker login -u kim --password-stdin',
  'keytool -storepass § -list',
  'port 6379\nrequirepass §',
  'get(url, auth=("kim", "§"))',
  "await page.fill('#password', '§');",
  'source.setPassword("§");',
  'const API_KEY: &\'static str = "§";',
  'variable "db_password" {\n  type = string\n  default = "§"\n}',
  '12|  - name: DB_PASSWORD\n13|    value: "§"',
  "if (password !== '§') {",
  'Пароль: §',
  '密码：§',
])('the value goes from %j', (template) => {
  expect(
    redact(template.replace('§', value))
      .replace(/\[secret:[a-z]+\]/, '§')
      .replace('Cookie: §', 'Cookie: sid=§'),
  ).toBe(template);
});

test.each([
  'swordfish',
  'hunter2',
  'p@ss/w0rd!#x',
  'Tr0ub4dor&3',
  'S3cr3t.Pa55',
  'CorrectHorseBattery',
  '123456',
  'Ab(9x',
])('the password %s goes too', (password) => {
  for (const template of [
    'DB_PASSWORD=§',
    'POSTGRES_PASSWORD: §',
    '"password": "§"',
    'mongodb://app:§@db.example/app',
  ]) {
    expect(redact(template.replace('§', password))).toBe(template.replace('§', '[secret:password]'));
  }
});

test.each([
  '6ba7b810-9dad-11d1-80b4-00c04fd430c8',
  `commit ${token('', 40, HEX)}`,
  `"integrity": "sha512-${token('', 86)}=="`,
  'password: string',
  'o={onToken:null,range:!0,password:!0,line:1}',
  'arn:aws:secretsmanager:eu-west-1:1:secret:app-1a2b3c',
  '"output_token": "NextPageMarker"',
  'authorization = base64.decodebytes(x)',
  "SET_TOKEN: 'SET_TOKEN'",
  'auth: "firebase"',
  'render_pass: shadow',
  'docker run --name mysql -p3306:3306 mysql',
  'key: base64UrlEncodeV2Bytes',
  'Authorization: Bearer access_token',
  "shown ? 'password' : 'text'",
  'def f(password=password):',
  '"next-auth": "workspace:*"',
  "QUERY_KEY = 'projects'",
  "resetPassword: '/reset-password'",
  "errors.password = 'Must be at least 8 characters'",
  'accessKey: s3Config.s3AccessKey',
  'http://localhost:3000?email=a@b.com',
  'password: SecretStr',
  'password?: string;',
  'token: Token,',
  'token = getToken()',
  'const token = await fetchToken();',
  'API_KEY=${API_KEY}',
  'API_KEY=$API_KEY',
  'API_KEY=',
  'password = input("Password: ")',
  'apiKey: process.env.API_KEY,',
  'token=self.token',
  'connect(password=db_password)',
  'if (token === other) {',
  'secret: ${{ secrets.TOKEN }}',
  'API_KEY=<your key>',
  'API_KEY=your-api-key-here',
  'password: "Password is required"',
  'max_tokens: 4096000000',
  'credentials: "same-origin"',
  'PWD=/srv/app',
  'bypass: everything',
  'const password = req.body.password;',
  'password: z.string().min(8),',
  'Authorization: `Bearer ${token}`',
  'postgres://app:${DB_PASSWORD}@db/app',
  'http://localhost:3000/a@b.c',
  'task-runner-with-a-very-long-name',
  'class="sk-fading-circle-spinner-large"',
  'key: "a-react-list-key"',
  'the secret: nobody knows it',
  'PRIVATE_KEY=./keys/app.pem',
  'token => token.trim()',
  'password: hashedPassword',
  'let token: Option<String> = None;',
  'password = models.CharField(max_length=128)',
  'token = tokens[0]',
  'const STORAGE_KEY = "user-settings";',
  'password: form.password1,',
  'ssh://git@github.com:org/repo',
  '"jsonwebtoken": "^9.0.2-beta"',
  'SyntaxError: Unexpected token: identifier',
  "SyntaxError: Unexpected token 'function'",
  '--- PASS: TestParseV2Header (0.00s)',
  '- Token: base64-encoded',
  'Reset the admin password:\n  `npm run db:seed`',
  'if password != password2:',
  'The password is Argon2id hashed',
  'az login && mkdir -p infra/k8s/overlays',
  'curl x.example \\\n  -d at=$(date -u +%H:%M:%SZ)',
  `Cache restored from key: ${token('', 40, HEX)}`,
  'PASSWORD_ALGORITHM = "PBKDF2WithHmacSHA256"',
  '${GITHUB_TOKEN:-unset}',
  "typeof password === 'undefined'",
  'docker://node:20-slim@sha256:0a1b2c3d',
  'gh secret set API_KEY --repo team/app',
  'Set requirepass before you start it',
  'Пароль: минимум 8 символов',
  "'password' => 'required|string|min:8',",
  "'password' => 'hashed',",
  '"password": "Contraseña",',
  'showPassword: "Show",',
  "resetPassword: '/reset-password/:token'",
  "FORGOT_PASSWORD: 'ForgotPassword',",
  "SET_TOKEN = 'auth/SET_TOKEN'",
  '<Login :token="authToken" />',
  'existingSecret: postgres-credentials',
  'PWD=/srv/App/Current',
  'OPENAI_API_KEY=sk-proj-...',
  'find /var/lib/mysql -print',
  'API_KEY_HEADER=X-Weather-Key-V2x',
  '${DB_PASSWORD:?missing} ${API_TOKEN:0:4}',
  "Users are identified by 'email'",
  "Identified by 'email' in the table",
  '<Token>keyword</Token>',
  'The password is stored in argon2id form',
  'secret:\n  "description": "text"',
  `Cache key: ${token('', 40, HEX)}`,
  `Two children with the same key, ${token('', 24, HEX)}`,
])('ordinary text is left alone: %s', (text) => {
  expect(redact(text)).toBe(text);
});

test.each([
  'API key: §',
  'ENV API_KEY §',
  "define('SECRET', '§');",
  'my token is §',
  '{"name":"API_KEY","value":"§"}',
  'stripeKey: "§"',
  'https://§@git.example/a',
])('a generated value goes from %j', (template) => {
  for (const generated of [fakeToken('', 24), token('', 32, HEX)]) {
    expect(redact(template.replace('§', generated))).toBe(template.replace('§', '[secret:key]'));
  }
});

test.each([
  ["curl x.example -H 'cookie: sid=§'", "curl x.example -H 'cookie: [secret:authorization]'"],
  ["curl x.example \\\n -b 'sid=§'", "curl x.example \\\n -b '[secret:authorization]'"],
  ['Cookie: theme=dark; sid=§', 'Cookie: [secret:authorization]'],
  ['curl -u §§: x.example', 'curl -u [secret:key]: x.example'],
  ['MAIL_PASSWORD=abcd efgh ijkl mnop\nA=1', 'MAIL_PASSWORD=[secret:password]\nA=1'],
])('all of the credential goes from %j', (template, redacted) => {
  expect(redact(template.replaceAll('§', value))).toBe(redacted);
});

test('a JSON value is judged by the name that stands before it', () => {
  const list = (password) => [
    { name: 'DB_PASSWORD', value: password },
    { name: 'DB_USER', value: 'swordfish' },
  ];
  const sources = (password) => ({ transcript: [JSON.stringify(list(password))], stored: list(password) });
  expect(redactChat(sources('swordfish'), RULES).sources).toEqual(sources('[secret:password]'));
});

test('a password goes where a URL or a shell spells it otherwise', () => {
  const stored = [`PASSWORD=${value}!`, `${value}%21`, `${value}\\!`];
  expect(JSON.stringify(redactChat({ transcript: [], stored }, RULES).sources)).not.toContain(value);
});

test('a password with a comma goes whole from a connection string', () => {
  expect(redact(`Server=db;Password=${value},x9;Pooling=true`)).toBe(
    'Server=db;Password=[secret:password];Pooling=true',
  );
});

test('a very long value goes whole', () => {
  expect(redact(`SESSION_TOKEN=${token('', 9000)} ok`)).toBe('SESSION_TOKEN=[secret:key] ok');
});

test('allowed values stay, and a pattern of the user never touches an id', () => {
  const rules = { patterns: [/[\da-f]{8}-[\da-f]{4}|\d{6}/g], allow: ['postgres'] };
  const id = '6ba7b810-9dad-11d1-80b4-00c04fd430c8';
  const line = (text, pin) =>
    `${JSON.stringify({ bubbleId: id, createdAt: 1790000000000, text, input: { pin } })}\n`;
  expect(
    JSON.stringify(
      redactChat(
        { transcript: [], stored: JSON.parse(line('PASSWORD=postgres 6ba7b810-9dad', 123456)) },
        rules,
      ).sources.stored,
    ),
  ).toBe(line('PASSWORD=postgres [secret:custom]', '[secret:custom]').trim());
});

test.each([
  [{ name: 'Write', input: { path: '/a/.env.production', contents: 'X=words' } }, false],
  [{ name: 'Write', input: { path: 'C:\\a\\id_ed25519', contents: 'X=words' } }, false],
  [{ name: 'Shell', input: { command: "cat > .env <<'EOF'\nX=words\nEOF\nls" } }, false],
  [
    {
      text: '<attached_files><code_selection path="/a/.env" lines="1-1">\nX=words\n</code_selection></attached_files>',
    },
    false,
  ],
  [{ params: { command: 'grep -rn X .' }, result: { output: './.env:1:X=words' } }, false],
  [
    {
      params: { command: 'git diff' },
      result: { output: 'diff --git a/.env b/.env\n--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n+X=words' },
    },
    false,
  ],
  [{ name: 'Write', input: { path: '/a/.env-prod', contents: 'X=words' } }, false],
  [{ params: { toolArgs: { path: '/a/.env' } }, result: { result: 'X=words' } }, false],
  [{ text: '```1:2:.env\nX=words\n```' }, false],
  [{ params: { command: "git commit -m 'Add more .env docs'" }, result: { output: 'X=words' } }, true],
  ...[
    'cat .env',
    'head -20 ~/.netrc',
    'grep -i X .env',
    'docker exec app more .env',
    'export $(cat .env | xargs) && printenv',
    'ssh box "cat /srv/.env"',
    'git show HEAD~1:.env',
    'diff .env .env.example',
  ].map((command) => [{ params: { command }, result: { output: 'X=words' } }, false]),
  [{ name: 'Write', input: { path: '/a/.env.example', contents: 'X=words' } }, true],
  [{ params: { command: 'grep -rn process.env src' }, result: { output: 'X=words' } }, true],
  [{ params: { command: 'rg item.key src' }, result: { output: 'X=words' } }, true],
])('the contents in %j are kept: %s', (line, kept) => {
  expect(
    redactChat({ transcript: [JSON.stringify(line)] }, RULES).sources.transcript[0].includes('X=words'),
  ).toBe(kept);
});

const hide = (project, home, text) =>
  applyEdits(text, new PathMap({ project: [project], home: [home] }).hide(text));

test.each([
  ['cd /app && cat /app/a.ts.', 'cd {{cam:project}} && cat {{cam:project}}/a.ts.'],
  ['file:///app/a.ts', '{{cam:project:uri}}/a.ts'],
  ['/home/kim/.cursor/projects/app/x', '{{cam:home}}/.cursor/projects/{{cam:project:slug}}/x'],
  [
    '在/home/kim目录, a\\n/home/kim, PATH=/bin:/home/kim/bin',
    '在{{cam:home}}目录, a\\n{{cam:home}}, PATH=/bin:{{cam:home}}/bin',
  ],
  ['{{cam:home}}', '{{cam:!home}}'],
  ...['sqlite:///', 'unix://', '/@fs', '[INFO]', 'Loading...', '_', 'cc -isystem'].map((before) => [
    `${before}/home/kim/a`,
    `${before}{{cam:home}}/a`,
  ]),
  [
    '~/.other/projects/-home-kim-x \\/home\\/kim',
    '~/.other/projects/-{{cam:home:slug}}-x {{cam:home:slashed}}',
  ],
  ...[
    'src/app/page.tsx',
    '/apple',
    '/app-api',
    '/app.bak',
    './app',
    '@/app',
    '**/app',
    'http://app',
    'https://x.example/app',
    'the app',
    '/home/kimberly',
  ].map((text) => [text, text]),
])('only whole paths become placeholders: %s', (text, hidden) => {
  expect(hide('/app', '/home/kim', text)).toBe(hidden);
});

test('each Windows spelling has a placeholder, comes back as it was, and is translated elsewhere', () => {
  const [windows, linux] = [
    ['C:\\Users\\Kim\\app', 'C:\\Users\\Kim'],
    ['/srv/app', '/root'],
  ].map(([project, home]) => new PathMap({ project: [project], home: [home] }));
  const spellings = [
    'c:\\Users\\Kim\\app\\a\\b.ts',
    'C:\\Users\\Kim\\app\\a\\b.ts',
    'C:/Users/Kim/app/a/b.ts',
    '/c:/Users/Kim/app/a/b.ts',
    '/c/Users/Kim/app/a/b.ts',
    'c:\\\\Users\\\\Kim\\\\app\\\\a\\\\b.ts',
  ];
  const line = JSON.stringify([
    ...spellings,
    'file:///c%3A/Users/Kim/app/a',
    JSON.stringify({ path: spellings[0] }),
  ]);
  const hidden = editLine(line, windows.hide);
  expect(hidden).not.toContain('Kim');
  expect(editLine(hidden, windows.fill)).toBe(line);
  expect(JSON.parse(editLine(hidden, linux.fill))).toEqual([
    ...spellings.map(() => '/srv/app/a/b.ts'),
    'file:///srv/app/a',
    '{"path":"/srv/app/a/b.ts"}',
  ]);
  expect(hide('C:\\Users\\Kim\\app', 'C:\\Users\\Kim', 'c:\\users\\kim\\x')).toBe('{{cam:home:win}}\\x');
});
