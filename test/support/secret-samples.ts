import { createHash } from 'node:crypto';

// Made-up, model-labelled samples, one a line, with ⏎ for a line break. `«shape»` is a secret that is put together
// at run time. A line that starts with `@` is a tool call as JSON. Odd lines were used to tune the rules, even ones not.

const SECRETS = String.raw`
the staging password is «human», don't share it
ok the root password for the box is «pw»
log in as maria with password «human»
I changed the password to «sym» yesterday
«human» is the wifi password
here's the token for the bot: «key»
try admin / «human» on the login page
credentials are ops@corp.test / «pw»
pw is «plain»
passphrase for the key is "«phrase»"
my mapping key is «hex», add it to the config
the client secret they sent me is «b64»
creds: deploy:«pw»
sudo password «plain»
use the key «key» for now
password for the test user should be «human»
new secret «hex64» goes in the vault
the gmail app password is «app»
API token (read only): «key»
Password - «human»
le mot de passe est «human»
das Passwort für die Datenbank lautet «pw»
a senha do banco é «human»
mi clave de acceso es «plain»
la password del server è «sym»
het wachtwoord is «human»
hasło do bazy to «pw»
пароль от сервера «human»
ось ключ доступу: «key»
veritabanı şifresi «human»
mật khẩu là «plain»
kata sandinya «human» ya
数据库密码是«pw»，帮我连一下
我的密钥：«hex»
パスワードは«human»です
APIキーは «key» を使って
비밀번호는 «human» 입니다
토큰은 «key» 이야
كلمة المرور هي «pw»
הסיסמה היא «human»
पासवर्ड «plain» है
รหัสผ่านคือ «human»
lösenordet är «pw»
heslo je «human»
ο κωδικός είναι «plain»
salasana on «pw»
a jelszó: «human»
رمز عبور «pw» است
вот токен бота «key»
mein API-Schlüssel ist «hex»
| user | password |⏎|---|---|⏎| ana | «human» |
| Service | Login | Password | Notes |⏎|--|--|--|--|⏎| Grafana | admin | «pw» | prod |
 id | name | api_key⏎----+------+--------⏎  1 | acme | «key»
email,password,role⏎kim@corp.test,«human»,admin
| SMTP password | «pw» |
| STRIPE_WEBHOOK_SECRET | «hex» | billing |
NAME     TOKEN      EXPIRES⏎ci-bot   «key»   never
+----+----------+⏎| id | password |⏎+----+----------+⏎|  1 | «plain» |
| Usuario | Contraseña |⏎|---|---|⏎| luis | «human» |
SESSION_SECRET      «hex64»
Password:⏎«human»
API key⏎«key»
Your new access token:⏎⏎    «hex»⏎⏎Store it safely.
Client secret⏎«b64»
密码：⏎«pw»
Initial admin password is shown below.⏎⏎«pw»
htpasswd -b users.db kim «human»
rabbitmqctl add_user worker «pw»
mc alias set store http://minio:9000 admin «pw»
mysqladmin -u root password '«human»'
ngrok config add-authtoken «key»
wpa_passphrase HomeNet «plain»
net user kim «human» /add
redis-cli CONFIG SET requirepass «pw»
ldapsearch -x -D cn=admin -w «pw»
zip -P «plain» out.zip a.txt
nmcli dev wifi connect Office password «human»
npm config set //r.corp.test/:_authToken «uuid»
aws ssm put-parameter --name /app/db/password --value «pw» --type SecureString
az keyvault secret set --vault-name v --name mail --value "«sym»"
kubectl create secret generic db --from-literal=pw=«pw»
ConvertTo-SecureString "«human»" -AsPlainText -Force
echo "«key»" | wrangler secret put MAPS
printf '%s' «pw» | docker secret create db -
echo -n «hex» | gcloud secrets create maps --data-file=-
echo 'kim:«human»' | sudo chpasswd
echo «key» | gh auth login --with-token
gh secret set DEPLOY <<< "«key»"
smbclient //nas/share -U kim%«plain»
openssl enc -aes-256-cbc -k «pw» -in a
https://api.geo.test/v2/search?q=Bern&key=«key»
GET /feed?apikey=«hex»&page=2 200
wss://rt.corp.test/socket?auth=«key»
https://app.corp.test/reset?token=«uuid»
https://fn.corp.test/api/run?code=«b64»
jdbc:sqlserver://db;user=sa;password=«sym»;encrypt=true
amqps://worker:«pw»@mq.corp.test/v
X-Auth-Token: «hex»
@{"element":"Password input","ref":"e12","text":"«human»"}
@{"selector":"input[type=password]","value":"«pw»"}
@{"fields":[{"name":"Email","type":"textbox","ref":"e3","value":"a@b.test"},{"name":"Password","type":"textbox","ref":"e4","value":"«plain»"}]}
@{"text":"«human»","element":"Senha"}
await page.getByLabel('Password').fill('«human»');
driver.find_element(By.ID, "pwd").send_keys("«pw»")
cy.get('[data-cy=password]').type('«plain»')
DriverManager.getConnection(url, "app", "«pw»");
new NetworkCredential("kim", "«human»")
jwt.sign(payload, '«hex»')
await bcrypt.hash('«human»', 10)
WiFi.begin("HomeNet", "«plain»");
mysqli_connect('localhost', 'root', '«pw»', 'app');
client = Weather(api_key="«hex»")
spring.datasource.password=«sym»
<property name="password">«pw»</property>
machine api.corp.test login kim password «pw»
psk="«human»"
const senha = "«human»";
ENCRYPTION_SALT=«hex»
bindpw «pw»
PresharedKey = «b64»
client-key-data: «b64»
GENERATED ROOT PASSWORD: «key»
A temporary password is generated for root@localhost: «sym»
Unseal Key 1: «b64»
login failed for kim using password '«human»'
otpauth://totp/corp:kim?secret=«b32»
@{"params":{"command":"gh auth token"},"result":{"output":"«key»\n"}}
@{"params":{"command":"printenv DB_PASSWORD"},"result":{"output":"«pw»\n"}}
INSERT INTO users (email, password) VALUES ('a@b.test', '«human»');
UPDATE users SET password = '«plain»' WHERE id = 1;
`;

const ORDINARY = String.raw`
The password is encrypted with AES-256-GCM before it leaves.
The password is PBKDF2-hashed with 600000 rounds.
Password reset was added in v2.14.0-beta1.
The token is refreshed by useAuthToken2 on each call.
The key is user:1234:profile in Redis.
Fixed the password bug in commit 4f9a2c1e7b.
The secret is stored in us-east-1 under prod/app/db2.
Password validation lives in src/auth/Password2Form.tsx
Use a password manager such as 1Password or KeePassXC2.
The token expires at 2031-04-02T10:00:00Z.
All 128 tests pass on Node22 and Python3.12.
Passwords go through Argon2id, tokens through HMAC-SHA256.
The password field uses Material3TextField now.
See ticket AUTH-20417 for the password rules.
Send the password link to kim2031@corp.test
The key point is that x86_64-linux-gnu differs.
The password must be 12+ characters.
I pass base64Encoded data to it.
Das Passwort muss mindestens 8-stellig sein.
Le mot de passe est obligatoire.
La contraseña debe tener 8 caracteres.
A senha é criptografada com bcrypt.
Пароль хранится в PostgreSQL16 в виде хеша.
密码使用SHA256withRSA签名
パスワードは8文字以上です
비밀번호는 bcrypt로 해시됩니다
Hasło: wymagane
Şifre: en az 8 karakter
密钥保存在config/keys2.yaml中
Токен передаётся в заголовке X-Auth-Token2.
{"password": "Mot de passe", "token": "Jeton"}
{"password": "Kata sandi", "confirmPassword": "Konfirmasi"}
password: "Lösenord"
"passwordHint": "Min. 8 Zeichen"
senha: z.string().min(6),
const senha = req.body.senha;
const password = await hashPassword2(input);
token = base64url.encode(sha256(raw))
const key = crypto.pbkdf2Sync(password, salt, 100000, 32, 'sha512');
password1 = forms.CharField(widget=PasswordInput)
if (password1 !== password2) return;
secret = boto3Client.get_secret_value(SecretId=name)
apiKey: config.oauth2ApiKey,
const token = utf8ToBase64(user);
login(username, password2)
await page.getByLabel('Password').fill(user.password);
jwt.sign(payload, secret, { algorithm: 'HS256' })
bcrypt.hash(password, 12)
const SESSION_KEY = 'app_session_v3';
secretName: web-tls-2031
TOKEN_URL=https://id.corp.test/oauth2/token
const REFRESH_TOKEN = 'app:refresh-token';
passwordFile: /run/secrets/db2
KEY_ID=alias/app-2031
queryKey: ['users', 'v2']
key: 'row-1024-cell-3'
"key": "ctrl+shift+f12"
sort_key = "ORDER#2031#04"
Key: uploads/2031/04/Photo12.jpg
tokenizer = "cl100k_base"
unk_token="<unk>", sep_token="[SEP]"
token: "0x6B175474E89094C44Da98b954EedeAC495271d0F"
nextPageToken: "CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"
Idempotency-Key: 3f2b8c1e-5a7d-4e9f-8b6a-1c2d3e4f5a6b
PASS src/Login2.test.tsx
render pass: GBuffer2Pass
API_KEY=<paste-key-here>
password: {{ vault_db_password }}
DB_PASSWORD=xxxxxxxx
Authorization: Bearer YOUR_TOKEN_123
TOKEN=$(cat /run/token2)
api_key = "sk-...abcd"
password=%DB_PASSWORD%
SECRET_KEY=REPLACE_ME_32_CHARS
Key fingerprint is SHA256:Zk3Lm9Qw2Xc7Vb5Nn1Rt8Yu4Io6Pa0Sd2Fg7Hj9Kl3A
public key: MCowBQYDK2VwAyEAGb9ECWmEzf6FQbrBZ9w7lshQhqow
password_hash: $2b$12$R9h/cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW
token id 7c9e6679-7425-40de-944b-e07fc1f90ae7 was revoked
apt-key adv --recv-keys 3B4FE6ACC0B21F32
site key: 6LeIxAcTAAAAAJcZVRqyHh71UMIEGNQ_MXjiZKhI
kubectl describe secret regcred-2031 -n web
docker login -u deploy2031 registry.corp.test
ssh-keygen -t ed25519 -f deploy_key2031
echo "$TOKEN" | wrangler secret put MAPS
gh secret set DEPLOY < key2031.txt
htpasswd -c users.db operator2031
git checkout -b fix/password-reset-2031
aws secretsmanager get-secret-value --secret-id app2031-db
https://shop.test/list?key=price&sort=desc2
https://shop.test/p?code=SUMMER2031
npm i passport-oauth2@1.8.0 jsonwebtoken@9.0.2
passwd deploy2031
| Field | Type |⏎|---|---|⏎| password | varchar(255) |
| user | password |⏎|---|---|⏎| ana | (hashed) |
| Key | Value |⏎|---|---|⏎| region | eu-central-1 |
| Token | Price |⏎|---|---|⏎| stETH2 | 1800 |
| API_KEY | Required | Used by OAuth2Client |
NAME        TYPE     DATA⏎db-secret   Opaque   2
Password:⏎Permission denied, please try again.
Enter password:⏎ERROR 1045 (28000): Access denied
Token:⏎  type: string
Failed password for root from 10.0.0.12 port 52144 ssh2
@{"element":"Search box","ref":"e12","text":"iPhone15Pro"}
@{"element":"Forgot password link","ref":"e31"}
@{"params":{"command":"git rev-parse HEAD"},"result":{"output":"9d1c3b5a7e2f4c6d8b0a1e3f5c7d9b2a4e6f8c0d\n"}}
@{"params":{"command":"grep -l password src"},"result":{"output":"src/Login2.tsx\n"}}
INSERT INTO users (email, password) VALUES ($1, $2);
tokens used: 18234 (gpt-4o-2024-08-06)
`;

const WORDS = 'Copper Willow Otter Garnet Prairie Mango Thistle Raven Juniper Saffron'.split(' ');

function makeSecret(shape: string, seed: string): string {
  const bytes = createHash('sha512').update(seed).digest();
  const mixed = (length: number) =>
    `${bytes
      .toString('base64')
      .replace(/\W/g, '')
      .slice(0, length - 2)}4k`;
  const word = (n: number) => WORDS[bytes[n] % WORDS.length];
  const plain = word(0) + word(1) + (100 + bytes[2]);
  const hex = bytes.toString('hex');
  const letters = (text: string) => text.replace(/\d/g, (digit) => 'qrstuvwxyz'[digit]);
  return {
    plain,
    human: plain + '!#*'[bytes[3] % 3],
    pw: mixed(14),
    sym: `${mixed(5)}%^${hex.slice(0, 5)}Z`,
    phrase: [0, 1, 2, 3].map(word).join('-').toLowerCase(),
    app: letters(hex.slice(0, 16)).match(/.{4}/g).join(' '),
    key: mixed(36),
    hex: hex.slice(0, 32),
    hex64: hex.slice(0, 64),
    uuid: hex.slice(0, 32).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
    b64: bytes.subarray(0, 32).toString('base64'),
    b32: mixed(32)
      .toUpperCase()
      .replace(/[0189]/g, '5'),
  }[shape];
}

function parse(lines: string): { line: string; record: object; secret?: string; isHeldBack: boolean }[] {
  return lines
    .trim()
    .split('\n')
    .map((line, index) => {
      const shape = /«(\w+)»/.exec(line)?.[1];
      const secret = shape && makeSecret(shape, line);
      const text = line.replace(/«\w+»/, () => secret).replaceAll('⏎', '\n');
      const record = text.startsWith('@') ? JSON.parse(text.slice(1)) : { text };
      return { line, record, secret, isHeldBack: index % 2 === 1 };
    });
}

export const SAMPLES = [...parse(SECRETS), ...parse(ORDINARY)];
