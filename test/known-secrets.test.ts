import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { scrubText } from '../src/redact-chat.js';
import { chat, fakeToken, turn, uuid } from './support/chats.js';
import { hash, write } from './support/cursor.js';
import { Desk } from './support/desk.js';

const madeUp = (seed, length = 16) =>
  `${Buffer.from(hash('sha512', String(seed)), 'hex')
    .toString('base64')
    .replace(/\W/g, '')
    .slice(0, length - 2)}7q`;
const redact = (text) => scrubText(text, { patterns: [], allow: [] });
const ownFiles = (desk) => JSON.stringify(desk.ownFiles());

test.each(['at once', 'named first', 'bare first'])(
  'a secret of one chat goes from every chat, exported %s',
  (order) => {
    const desk = new Desk();
    const values = Array.from({ length: 300 }, (_, n) => madeUp(n));
    const named = chat('Named', turn(values.map((value, n) => `DB${n}_PASSWORD=${value}`).join('\n')), {
      id: `f${uuid(1).slice(1)}`,
    });
    const bare = chat(`Is ${values[0]} right`, turn(`I tried x${values.join(' and ')}`), {
      id: `0${uuid(2).slice(1)}`,
    });
    for (const talk of order === 'named first' ? [named, bare] : [bare, named]) {
      desk.cursor.save(talk);
      if (order !== 'at once') desk.cam('export');
    }
    desk.cam('export');

    const kept = (desk.everything() + ownFiles(desk)).toLowerCase();
    expect(values.filter((value) => kept.includes(value.toLowerCase()))).toEqual([]);
    expect(desk.json('export', '--full').files).toEqual([]);
    expect(desk.json('list').map(({ forkOf }) => forkOf)).toEqual([null, null]);
    desk.cam('doctor');
  },
);

test('a secret goes from the kept turns of a chat that is continued in the same export', () => {
  const desk = new Desk();
  const talk = desk.cursor.save(chat('Bare', turn(`I tried ${madeUp(1)}`)));
  desk.cam('export');
  write(join(desk.project, '.env'), `API_TOKEN=${madeUp(1)}`);
  desk.cursor.carryOn(talk.id, turn('And then?'));
  desk.cam('export');
  expect(desk.everything()).not.toContain(madeUp(1));
  expect(desk.ids()).toEqual([talk.id]);
});

test("the project's .env files give their secrets away, and their ordinary settings stay", () => {
  const desk = new Desk();
  const secrets = [
    'swordfish',
    'open sesame 42',
    madeUp('url'),
    madeUp('unnamed', 32),
    'a"quoted\\one',
    madeUp('nested'),
  ];
  const ordinary = [
    'development',
    '3000',
    'postgres',
    'eu-west-1',
    'swordfishing',
    madeUp('tracked'),
    madeUp('public', 32),
    'bookshop',
    'secrets/cloud-key.json',
    'Qwen/Qwen3-30B-A3B',
  ];
  const lines = [
    '\uFEFFNODE_ENV=development',
    'PORT=3000',
    'REGION=eu-west-1',
    'DB_PASSWORD=postgres',
    'BOOKSHOP_ADMIN_PASSWORD=bookshop',
    'CLOUD_CREDENTIALS=secrets/cloud-key.json',
    'MODEL=Qwen/Qwen3-30B-A3B',
    `NEXT_PUBLIC_SITE=${ordinary[6]}`,
    `export ADMIN_PASSWORD=${secrets[0]} # for now`,
    `PASSPHRASE="${secrets[1]}"`,
    `DB_URL=postgres://app:${secrets[2]}@db/app`,
    `SIGNER=${secrets[3]}`,
    `MAIL_PASS='${secrets[4]}'`,
  ];
  write(join(desk.project, '.env.test'), `API_KEY=${ordinary[5]}`);
  write(join(desk.project, '.gitignore'), '.env\n.env.local\n');
  desk.commit();
  const talk = desk.cursor.save(
    chat('Talk', turn([...secrets, ...ordinary].map((value) => `I saw ${value} there.`).join('\n'))),
  );
  desk.cam('export');
  write(join(desk.project, '.env'), lines.join('\r\n'));
  write(join(desk.project, 'apps/web/.env.local'), `SESSION_SECRET=${secrets[5]}`);
  desk.cam('export');

  const [{ text }] = desk.json('show', talk.id).events;
  expect(text.match(/(?<=I saw ).*(?= there)/g)).toEqual([...secrets.map(() => '[secret:env]'), ...ordinary]);
  expect(secrets.filter((value) => ownFiles(desk).includes(value))).toEqual([]);
  expect(desk.json('export', '--full').files).toEqual([]);
});

test('state/ takes only listed fields, and a restored row still has the full shape', () => {
  const [a, b] = [new Desk(), new Desk()];
  const text = 'the whole ledger';
  const fields = {
    newList: [{ body: text }],
    newObject: { inner: text, parts: [text] },
    newText: text,
    context: { novel: [text] },
  };
  const talk = chat('Fields', [
    { user: 'Sum it', fields },
    { tool: 'Shell', input: { command: 'ls', novel: text }, result: { output: 'ok', novel: text } },
  ]);
  a.cursor.save(talk, { record: { novel: { text } } });
  a.exportAndCommit();
  expect(a.everything()).not.toContain(text);

  b.pull(a);
  b.cursor.open();
  b.cam('import', '--sidebar');
  expect(b.cursor.bubblesOf(talk.id)[0]).toMatchObject({
    text: 'Sum it',
    lints: [],
    newList: [],
    newObject: { parts: [] },
  });
});

test("an unknown field's text that CAM 1.0 archived is taken out", () => {
  const desk = new Desk();
  const { id } = desk.cursor.save(chat('Old'));
  desk.cam('export');
  const name = `state/${id}.jsonl`;
  desk.write(
    name,
    desk
      .read(name)
      .replace('"marked":true,', '')
      .replace('"type":1,', '"type":1,"novel":{"snippet":"the whole ledger"},'),
  );
  desk.cam('export');
  expect(desk.everything()).not.toContain('ledger');
});

test.each([
  ['brevo', ['xkey', 'sib-', hash('sha256', 'a'), '-', madeUp(1)]],
  ['pulumi', ['pu', 'l-', hash('sha1', 'a')]],
  ['terraform', [madeUp(1, 14), '.atl', 'asv1.', madeUp(2, 67)]],
  ['mailchimp', [hash('md5', 'a'), '-u', 's14']],
  ['azure', [madeUp(1, 52), 'JQQ', 'J99', madeUp(2, 18), 'AZ', 'DO', madeUp(3, 4)]],
  ['azure', [madeUp(1, 42), '+A', 'CR', madeUp(2, 6)]],
  ['gitlab', ['gli', 'mt-', madeUp(1, 25)]],
  ['token', ['acme_', '-', madeUp(1, 10), '_', madeUp(2, 10), '-', madeUp(3, 10)]],
  ['token', ['acme_', madeUp(1, 20), '/', madeUp(2, 22), '=']],
  ['token', ['acme_live_', madeUp(3, 32)]],
  ['token', ['zt-', madeUp(4, 40)]],
  ['token', ['widget_', hash('sha256', 'b').slice(0, 48)]],
])('a token of the kind %s is removed from a sentence', (kind, parts) => {
  expect(redact(`Use ${parts.join('')} here.`)).toBe(`Use [secret:${kind}] here.`);
});

test('nearly every random tail behind an unknown prefix is recognised', () => {
  const missed = Array.from({ length: 500 }, (_, n) => `vendor_${madeUp(n, 32)}`).filter(
    (token) => redact(token) === token,
  );
  expect(missed.length).toBeLessThan(10);
});

test('a dotted value in YAML is removed', () => {
  expect(redact('db:\n  password: correct.horse.battery\n')).toBe('db:\n  password: [secret:password]\n');
});

test.each([
  'User ||--o{ PasswordResetToken : requests',
  'Session --> RefreshToken : rotates',
  '- password: **8-128 chars**',
  '- password: **required**',
  `STRIPE_KEY=sk_test_${'x'.repeat(24)}\nAI_KEY=sk-proj-your-own-api-key-goes-here\nSECRET=some-random-string`,
  'Module_0_was_resolved_to_1_but_resolveJsonModule_is_not_used_7042',
  'DB_PASSWORD=changeme\nJWT_SECRET=replace-with-a-long-random-string',
  'password: form.password\ntoken: req.headers.auth\n',
  `release-${hash('sha1', 'a')} sha256-${madeUp(1, 43)} toolu_${fakeToken('', 30)} index-${madeUp(2, 30)}.js`,
  'handle_UserAccountSettingsPanelContainer2View and test_returns_404_when_the_user_is_not_found_2',
])('%s is left alone', (text) => {
  expect(redact(text)).toBe(text);
});

test('a known secret goes in every spelling, though it is short or has no digit', () => {
  const desk = new Desk();
  const [head, tail] = [madeUp(1, 5), madeUp(2, 7)];
  const named = [['hunter', 'Gatherer'].join('!'), ['Xk29', 'pq7'].join('!')];
  write(
    join(desk.project, '.env'),
    `A_PASSWORD=${head}#${tail}\nB_TOKEN=${head}/${tail}\nDB=postgres://app:${head}%40${tail}@db/app\n`,
  );
  const spellings = [...named, ...['#', '%2F', '@'].map((sign) => head + sign + tail)];
  const bare = desk.cursor.save(chat('Bare', turn(`I tried ${spellings.join(' and ')}`)));
  desk.cursor.save(chat('Named', turn(named.map((value) => `DB_PASSWORD=${value}`).join('\n'))));
  desk.cam('export');
  expect(spellings.filter((value) => desk.markdown(bare).includes(value))).toEqual([]);
});
