import { cpSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, idsOf, REPOSITORY, scratch } from './support/desk.js';

test('a first hook that had nothing to do does not leave later ones without compiled code', () => {
  const copy = scratch();
  for (const name of ['bin', 'dist', 'package.json']) {
    cpSync(join(REPOSITORY, name), join(copy, name), {
      recursive: true,
      filter: (path) => path !== join(REPOSITORY, 'dist/compiled'),
    });
  }
  const desk = new Desk();
  const first = desk.cursor.save(chat('First'));
  desk.cam('export');
  const second = desk.cursor.save(chat('Second'));
  const everyRunAdds = write(join(copy, 'random.cjs'), 'Math.random = () => 0;');
  const sizeAfterHook = (event) => {
    const args = ['--require', everyRunAdds, join(copy, 'bin/cam.js'), 'hooks', 'run'];
    expect(desk.exec(process.execPath, args, { input: JSON.stringify(event) }).stdout).toBe('{}\n');
    const [name] = readdirSync(join(copy, 'dist/compiled'));
    return statSync(join(copy, 'dist/compiled', name)).size;
  };

  const idle = sizeAfterHook({ is_background_agent: true });
  expect(sizeAfterHook({})).toBeGreaterThan(idle * 1.5);
  expect(desk.ids()).toEqual(idsOf(first, second));
});
