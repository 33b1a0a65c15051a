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

function exportWith(files) {
  const desk = new Desk();
  for (const [name, text] of Object.entries(files)) write(join(desk.project, name), text);
  desk.cursor.save(chat('Prices'));
  return { desk, ...desk.run(['export']) };
}

test.each([
  { 'index.html': '', '.nojekyll': '' },
  { 'index.html': '<script>window.$docsify = {}</script>' },
  { 'netlify.toml': '[build]\r\npublish = "./"\r\n' },
  { 'firebase.json': '{"hosting": {"public": "."}}' },
  { 'docs.json': '{"navigation": {}}' },
  { '.gitbook.yaml': 'root: ./\n' },
  { '.github/workflows/static.yml': "- uses: actions/upload-pages-artifact@v3\n  with:\n    path: '.'\n" },
  { '.github/workflows/a.yml': "- uses: actions/upload-pages-artifact@v3\n  with:\n    path: '.' # all\n" },
  { '.github/workflows/a.yml': '- uses: peaceiris/actions-gh-pages@v4\n  with:\n    publish_dir: ./\n' },
  { '.github/workflows/a.yml': '- uses: JamesIves/github-pages-deploy-action@v4\n  with:\n    folder: .\n' },
  { 'index.html': '', 'staticwebapp.config.json': '{}' },
  { 'index.html': '', _redirects: '' },
  { 'SUMMARY.md': '', '.gitbook/assets/a.png': '' },
])('where %j serves the whole work tree, export names cam sync instead', (files) => {
  const { desk, status, stderr } = exportWith(files);
  expect([status, stderr]).toEqual([1, expect.stringContaining('cam sync')]);
  expect(desk.takeable()).not.toContain('Prices');
});

test.each([
  [
    { 'index.html': '', 'package.json': '{}', 'netlify.toml': '[build]\npublish = "dist"\n' },
    'docs/cursor_agents',
  ],
  [{ 'index.html': '', 'package.json': '{}', 'staticwebapp.config.json': '{}' }, 'docs/cursor_agents'],
  [{ 'zensical.toml': '' }, '.cursor_agents'],
  [{ '.gitbook.yaml': 'root: ./docs/\n' }, '.cursor_agents'],
  [{ 'docs/docs.json': '{"navigation": {}}' }, '.cursor_agents'],
  [{ 'docs/_sidebar.md': '' }, '.cursor_agents'],
])('with %j the archive goes to %s', (files, folder) => {
  const { desk } = exportWith(files);
  expect(desk.json('paths').archive).toEqual({ path: join(desk.project, folder), exists: true });
});
