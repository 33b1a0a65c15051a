import { join } from 'node:path';
import { chat } from './chats.js';
import { write } from './cursor.js';

export const LIMITER = `export function limitLogins(attempts, address) {
  const allowedPerMinute = 5;
  const recent = attempts.filter((one) => one.address === address);
  if (recent.length >= allowedPerMinute) throw new TooManyAttempts(address);
  return [...recent, { address, at: Date.now() }];
}
`;
export const ASSERTION = '  expect(() => loginTimes(6)).toThrow(TooManyAttempts);\n';
export const SPEC = `test('stops the sixth login', () => {\n${ASSERTION}});\n`;
const PROXY = "app.set('trust proxy', true);\napp.use(readForwardedAddress);\n";

/** Changes a file, and gives the step that a chat would have for it. */
export function change(desk, name, before, after) {
  return { edit: write(join(desk.project, name), after), before, after };
}

export const ran = (run, exit = 0) => ({ run, exit, output: exit ? '1 failed' : 'All passed' });

/** Commits what a pull request starts from, and switches to its branch. */
export function startBranch(desk, files = {}) {
  const start = { 'login.test.js': SPEC, 'package.json': '{ "name": "shop" }\n', ...files };
  for (const [name, text] of Object.entries(start)) write(join(desk.project, name), text);
  desk.commit();
  desk.git('switch', '-qc', 'limit');
  return desk;
}

/** Work whose diff hides a dependency that was tried, a weakened test, an edit after the last check, and a changed limit. */
export function writeDoubtfulWork(desk) {
  const talk = desk.cursor.save(
    chat('Limit login attempts', [
      { user: 'Limit logins to five a minute for each address' },
      ran('npm install express-rate-limit'),
      { reply: 'I added express-rate-limit.' },
      { user: 'No new dependencies, please' },
      ran('npm uninstall express-rate-limit'),
      change(desk, 'limit.js', '', LIMITER),
      ran('npm test', 1),
      change(desk, 'login.test.js', SPEC, SPEC.replace(ASSERTION, '  loginTimes(6);\n')),
      ran('npm test'),
      { user: 'Make it work behind the proxy' },
      change(desk, 'proxy.js', '', PROXY),
      { reply: 'It reads the forwarded address now. All tests pass.' },
    ]),
  );
  write(join(desk.project, 'limit.js'), LIMITER.replace('= 5;', '= 50;'));
  return talk;
}
