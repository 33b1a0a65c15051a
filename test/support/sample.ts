import { join } from 'node:path';
import { chat, fakeToken } from './chats.js';

/** A few believable chats, for the demo, the smoke test and the README's picture. */
export function saveSampleChats({ cursor, project }) {
  const login = join(project, 'src', 'login.ts');
  const source = (lines) =>
    [
      'export async function logIn(res: Response, user: User) {',
      '  const session = await createSession(user);',
      ...lines,
      "  res.redirect('/home');",
      '}',
      '',
    ].join('\n');
  const main = chat('Fix the login redirect loop', []);
  const subagent = chat(
    'Find other cookie writers',
    [
      { user: 'List every place that sets a cookie.' },
      { run: 'git grep -n "res.cookie"', output: 'src/login.ts:3\nsrc/theme.ts:12' },
      { reply: 'Two places: `src/login.ts` and `src/theme.ts`. The theme cookie is not affected.' },
    ],
    { parent: main.id },
  );
  const before = source(["  res.cookie('sid', session.id, { sameSite: 'none' });"]);
  const after = source([
    "  res.cookie('sid', session.id, {",
    "    sameSite: 'lax',",
    '    secure: true,',
    '  });',
  ]);
  main.messages = [
    {
      user: 'After logging in on Safari I land on the login page again. Chrome is fine. Can you find out why?',
    },
    { think: 'A loop in one browser only suggests that the session cookie is being rejected.' },
    { read: login, contents: source([]) },
    {
      run: 'npm test -- login',
      exit: 1,
      output:
        'FAIL test/login.test.ts\n  ✕ keeps the session after the redirect (41 ms)\n\n    Expected: "/home"\n    Received: "/login"',
    },
    {
      reply:
        'The session cookie is sent with `SameSite=None` but without `Secure`. Safari drops such a cookie, so the next request looks logged out.',
    },
    { edit: login, before, after },
    { run: 'npm test -- login', output: 'PASS test/login.test.ts\nTests: 6 passed, 6 total' },
    {
      reply:
        'Fixed. The cookie is now:\n\n- **`SameSite=Lax`**, since nothing embeds the app\n- **`Secure`**, so it never travels over plain HTTP',
    },
    { user: 'Does anything else set cookies that way?' },
    { task: 'Find other cookie writers', agent: subagent.id },
    { reply: 'No. The only other cookie is the theme, which already uses `Lax`.' },
  ];
  const token = fakeToken();
  const deploy = chat('Set up the deploy workflow', [
    { user: `Add a deploy workflow. Use my token ${token} to test it.` },
    { run: `GH_TOKEN=${token} gh workflow run deploy`, output: '✓ Created workflow_dispatch event' },
    { reply: 'The workflow runs. Revoke that token, since it has been in a chat.' },
  ]);
  const russian = chat('', [
    { user: 'Почему сборка стала медленной?' },
    { reply: 'Кеш отключён в `tsconfig.json`. Включите `incremental`.' },
  ]);
  for (const saved of [main, subagent, deploy]) cursor.save(saved);
  for (const saved of [main, subagent, russian]) cursor.saveTranscript(saved);
  return { main, subagent, deploy, russian, token, fix: { path: login, before, after } };
}
