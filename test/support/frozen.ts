import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hash, write } from './cursor.js';
import { Desk, filesIn, REPOSITORY } from './desk.js';

// A workstation as a released CAM left it: see test/frozen/README.md.

export const STATE =
  {
    darwin: 'Library/Application Support/cam',
    win32: 'AppData/Local/cam/State',
  }[process.platform] ?? '.local/state/cam';

const digest = (...parts) => hash('sha256', JSON.stringify(parts)).slice(0, 32);

/** What each `{{name}}` stands for on this desk. CAM 2.0 named its state folders by hashes of paths. */
export function listPlaceholders(desk) {
  const remote = join(desk.home, 'chats.git');
  const inJson = (path) => JSON.stringify(path).slice(1, -1);
  return {
    slug: desk.cursor.transcriptsDir().split(/[\\/]/).at(-2),
    memory: digest({ common: join(desk.project, '.git'), below: '' }),
    'work-tree': digest(desk.archive),
    copy: digest(join(desk.project, '.git/cam/archive')),
    place: digest(['cam-chats', remote.replace(/\.git$/, '')]),
    ref: digest([remote], 'cam-chats').slice(0, 12),
    home: inJson(desk.home),
  };
}

export function thaw(name) {
  const desk = new Desk();
  const frozen = join(REPOSITORY, 'test/frozen', name);
  const values = listPlaceholders(desk);
  const fill = (text) => text.replace(/\{\{([a-z-]+)\}\}/g, (_, key) => values[key]);
  const folders = {
    project: desk.project,
    clone: join(desk.project, '.git/cam'),
    state: join(desk.home, STATE),
    transcripts: desk.cursor.transcriptsDir(),
  };
  for (const [from, to] of Object.entries(folders)) {
    for (const [file, text] of Object.entries(filesIn(join(frozen, from))))
      write(join(to, fill(file)), fill(text));
  }
  const read = (file) => fill(readFileSync(join(frozen, file), 'utf8'));
  desk.cursor.open();
  for (const [table, row] of JSON.parse(read('database.json'))) {
    const columns = Object.keys(row);

    desk.cursor.sql(
      `REPLACE INTO ${table} (${columns}) VALUES (${columns.map(() => '?')})`,
      ...Object.values(row),
    );
  }
  desk.commit();
  if (name.endsWith('branch')) {
    desk.remote = join(desk.home, 'chats.git');
    desk.git('init', '-q', '--bare', desk.remote);
    desk.exec('git', ['fast-import', '--quiet'], { cwd: desk.remote, input: read('branch.txt') });
    desk.git('fetch', '-q', desk.remote, `cam-chats:refs/cam/${values.ref}`);
    desk.git('config', 'cam.remote', desk.remote);
    desk.git('config', 'cam.branch', 'cam-chats');
    desk.archive = join(desk.project, '.git/cam/archive');
  }
  return desk;
}
