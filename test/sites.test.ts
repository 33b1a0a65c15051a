import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, filesIn } from './support/desk.js';

const say = (desk, title) => desk.cursor.save(chat(title, [{ user: title }, { reply: 'Done.' }]));
const moved = (desk) => Object.values(filesIn(join(desk.project, '.cursor_agents'))).join();

test.each(['mkdocs.yml', 'docs/_config.yml', 'docs/.vitepress/config.ts', 'docs/conf.py', 'docs/index.md'])(
  'with %s a new archive stays out of docs/, also once the site is gone',
  (sign) => {
    const desk = new Desk();
    write(join(desk.project, sign), '');
    say(desk, 'Prices');
    desk.cam('export');
    for (const name of [sign, 'docs']) rmSync(join(desk.project, name), { recursive: true, force: true });
    desk.cam('export');
    expect(moved(desk)).toContain('Prices');
    expect(desk.files()).toEqual({});
  },
);

test.each([true, false])('an archive in a site stops the export until moved (tracked: %s)', (isTracked) => {
  const desk = new Desk();
  say(desk, 'Prices');
  desk.cam('export');
  if (isTracked) desk.commit();
  write(join(desk.project, 'docs/CNAME'), '');
  say(desk, 'Launch');
  const { status, stderr } = desk.run(['export']);
  desk.cam('hooks', 'run');
  expect(status).toBe(1);
  expect(desk.everything()).not.toContain('Launch');
  expect(desk.ids()).toHaveLength(1);
  const { repair } = JSON.parse(desk.run(['doctor', '--json']).stdout).findings.find(
    ({ kind }) => kind === 'site',
  );
  expect(stderr).toContain(repair);
  const [command, ...args] = repair.split(' ');
  desk.exec(command, args);
  desk.cam('export');
  expect(moved(desk)).toContain('Launch');
  expect(desk.files()).toEqual({});
});

test('export.output_dir may choose a place in the site', () => {
  const desk = new Desk();
  write(join(desk.project, 'mkdocs.yml'), '');
  desk.configure({ export: { output_dir: 'docs/cursor_agents' } });
  say(desk, 'Prices');
  desk.cam('export');
  desk.cam('export');
  expect(desk.everything()).toContain('Prices');
});
