import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chat } from './chats.js';
import { write } from './cursor.js';
import { Desk } from './desk.js';

export const LOGIN = `export function startsession(request, response) {
  const sessionId = createRandomIdentifier(32);
  const sameSitePolicy = 'strict';
  response.cookie('session', sessionId, { sameSite: sameSitePolicy });
  return redirectToDashboard(request, sessionId);
}
`;
export const BACKOFF = `export async function retryWithBackoff(work, tries) {
  const delayInMilliseconds = 2 ** tries * 100;
  await new Promise((done) => setTimeout(done, delayInMilliseconds));
}
`;
export const MINE = `// Typed by a person, long before any chat.
export const supportedLanguages = ['en', 'de'];
`;

export function commitAt(desk, time, subject) {
  const date = new Date(time).toISOString();
  desk.git('add', '-A');
  desk.exec('git', ['commit', '-qm', subject], { env: { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date } });
}

/** A desk whose chats really change the project's files. */
export class CodeDesk extends Desk {
  put(name, text) {
    return write(join(this.project, name), text);
  }

  edit(title, name, after, { prompt = `Work on ${title}`, reason = 'On it.', ...more } = {}) {
    const path = join(this.project, name);
    const before = existsSync(path) ? readFileSync(path, 'utf8') : '';
    write(path, after);
    const messages = [{ user: prompt }, { reply: reason }, { edit: path, before, after }, { reply: 'Done.' }];
    return this.cursor.save(chat(title, messages, more));
  }
}
