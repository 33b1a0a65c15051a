import { expect, test } from '@jest/globals';
import { chat, fakeToken, turn } from './support/chats.js';
import { CodeDesk } from './support/code.js';
import { Desk, twoDesks } from './support/desk.js';
import { published, withRemote } from './support/publishing.js';

const NAME = 'Marguerite Okonkwo';
const forgetText = (desk, input, ...flags) => desk.run(['forget', '--text', ...flags], { input });

test('a forgotten text leaves every chat, title and file name, now and later, and is kept nowhere', () => {
  const desk = new Desk();
  desk.cursor.save(chat(`Letter to ${NAME}`, turn(`Write to ${NAME} today`)));
  desk.cursor.saveTranscript(chat('', turn('Who was it?', `It was ${NAME}.`)));
  desk.cam('export');
  desk.cam('search', 'okonkwo');
  expect(forgetText(desk, `${NAME}\r\n`, '--yes').status).toBe(0);
  expect(desk.everything()).not.toMatch(/okonkwo/i);

  desk.cursor.save(chat('Later', turn(`Thank ${NAME}`)));
  desk.cam('export', '--full');
  expect(desk.everything()).toContain('Thank [secret:custom]');
  expect(desk.everything() + Object.values(desk.ownFiles()).join()).not.toMatch(/okonkwo/i);
});

test.each([
  ['an empty text', '\n', ['--yes'], /6 to 10000 characters/],
  ['a short text', 'the', ['--yes'], /6 to 10000 characters/],
  ['no consent, for a text that tracked files hold', NAME, [], /tracked files hold[^]*--yes/],
])('%s is refused, and nothing changes', (_, input, flags, message) => {
  const desk = new CodeDesk();
  desk.put('AUTHORS', `${NAME}\n`);
  desk.cursor.save(chat('Letter', turn(`Write to ${NAME} about the date`)));
  desk.exportAndCommit();
  expect(forgetText(desk, input, ...flags)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
  desk.cam('export', '--full');
  expect(desk.git('status', '--porcelain')).toBe('');
});

test('an allowed value comes back, a teammate leaves it, and other markers stay', () => {
  const [a, b] = twoDesks();
  const [value, token] = [['sandbox', '4821'].join(''), fakeToken()];
  a.configure({ export: { redact: { patterns: ['falcon'] } } });
  const talk = a.cursor.save(chat('Setup', turn(`Set DB_PASSWORD=${value} and use ${token} for falcon`)));
  a.exportAndCommit();
  expect(a.everything()).not.toContain(value);

  a.configure({ export: { redact: { patterns: ['falcon'], allow: [value, 'falcon'] } } });
  a.cam('export', '--full');
  a.commit();
  b.pull(a);
  b.cam('doctor', '--fix');
  b.cam('export', '--full');
  for (const desk of [a, b]) {
    expect(desk.json('show', talk.id).events[0].text).toMatch(
      new RegExp(`^Set DB_PASSWORD=${value} and use \\[secret:[\\w-]+\\] for \\[secret:custom\\]$`),
    );
  }
});

test('status and doctor say that the branch still has a removed text, until it is purged', () => {
  const { a, remote } = withRemote();
  a.cursor.save(chat('Letter', turn(`Write to ${NAME}`)));
  a.cam('sync', '--yes');
  expect(forgetText(a, NAME, '--yes').stderr).toContain('cam sync --purge');
  a.cam('sync');
  for (const command of ['status', 'doctor']) expect(a.cam(command)).toContain('cam sync --purge');

  a.cam('sync', '--purge', '--yes');
  expect(published(a, remote)).not.toContain(NAME);
  for (const command of ['status', 'doctor']) expect(a.cam(command)).not.toContain('history still has');
});

test("they say so of the project's history until it is dismissed, and never of what git did not have", () => {
  const desk = new Desk();
  desk.cursor.save(chat('Committed'));
  desk.exportAndCommit();
  desk.cursor.save(chat('Not committed'));
  desk.cam('export');
  desk.cam('forget', 'w1-2', '--yes');
  expect(desk.cam('status')).not.toContain('history still has');

  desk.cam('forget', 'w1-1', '--yes');
  desk.commit();
  expect(desk.cam('status')).toMatch(/history still has[^]*w1-1/);
  desk.cam('doctor', '--dismiss');
  expect(desk.cam('status')).not.toContain('history still has');
});

test('a forgotten text of two lines leaves diffs, whichever marks stand between its lines', () => {
  const desk = new Desk();
  const text = 'Otter Corp owes us\nfour million';
  const edits = [
    { edit: 'a.ts', before: 'start\n', after: `start\n${text}\nthe end\n` },
    { edit: 'b.ts', before: `${text}\n`, after: 'nothing\n' },
    { edit: 'c.ts', before: 'Otter Corp owes us\nlittle\n', after: `${text}\n` },
  ];
  desk.cursor.save(chat('Before', [...turn('Go'), ...edits]));
  desk.cam('export');
  expect(forgetText(desk, text, '--yes').status).toBe(0);
  expect(desk.everything()).not.toContain('four million');
  desk.cursor.save(chat('After', [...turn('Again'), ...edits]));
  desk.cam('export');
  expect(desk.everything()).not.toContain('four million');
  expect(desk.everything()).toContain('the end');
});
