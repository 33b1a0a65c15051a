import { mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { hasSlug, mayHoldSlug } from '../src/cursor-slug-folders.js';
import { shellWord } from '../src/output.js';
import { chat, turn } from './support/chats.js';
import { Desk, idsOf, REPOSITORY } from './support/desk.js';

const listPages = (desk) => readdirSync(join(desk.archive, 'markdown'));

function labelledOnCaseBlindDisk(title = 'Talk') {
  const desk = new Desk();
  desk.env.NODE_OPTIONS = `--require ${JSON.stringify(join(REPOSITORY, 'test/support/case-blind.cjs'))}`;
  const talk = desk.cursor.save(chat(title));
  desk.cam('code', 'set', 'w1.git.001');
  return { desk, talk };
}

test('a label that changes only in case keeps its page, until the name turns out to hold a secret', () => {
  const { desk } = labelledOnCaseBlindDisk('Ask bluebird');
  const { markdown } = desk.json('code', 'set', 'w1-1', 'w1.GIT.001');
  expect(markdown).toBe('markdown/w1.git.001--ask-bluebird.md');
  expect(desk.read(markdown)).toContain('w1.GIT.001');

  desk.configure({ export: { redact: { patterns: ['bluebird'] } } });
  desk.cam('export');
  expect(listPages(desk)).toEqual(['w1.GIT.001--ask.md']);
});

test('a page that git left under another case is neither deleted nor called damage, and can be forgotten', () => {
  const { desk } = labelledOnCaseBlindDisk();
  renameSync(
    join(desk.archive, 'markdown/w1.git.001--talk.md'),
    join(desk.archive, 'markdown/w1.GIT.001--talk.md'),
  );
  desk.cam('export', '--full');
  expect(listPages(desk)).toHaveLength(1);
  expect(desk.json('doctor').ok).toBe(true);
  desk.cam('forget', 'w1-1', '--yes');
  expect(desk.everything()).not.toContain('About Talk');
});

test("a Windows folder's slug, and those of its subfolders, are matched in any case", () => {
  expect(hasSlug('c:\\work\\app', 'C-Work-app')).toBe(true);
  expect(mayHoldSlug('c:\\work\\app', 'C-work-app-api')).toBe(true);
  expect(mayHoldSlug('c:\\work\\app', 'C-work-apple')).toBe(false);
  expect(mayHoldSlug('/work/app', 'Work-app-api')).toBe(false);
});

test('search --file minds neither case nor how an accent is stored', () => {
  const desk = new Desk();
  const edit = { edit: join(desk.project, 'src', 'Re\u0301sume\u0301.ts'), before: 'a', after: 'b' };
  const talk = desk.cursor.save(chat('Talk', [{ user: 'Change it' }, edit]));
  desk.cam('export');
  expect(desk.cam('search', '--file', 'SRC/r\u00e9sum\u00e9.ts', '--json')).toContain(talk.id);
});

test("a folder that is decomposed on disk and composed in Cursor's records is one folder", () => {
  const desk = new Desk({ name: 'cafe\u0301s' });
  const composed = desk.project.normalize('NFC');
  mkdirSync(join(desk.project, 'api'));
  const [written, below] = [chat('', turn(`Open ${composed}/a.ts and ${desk.project}/b.ts`)), chat('')];
  desk.cursor.saveTranscript(written, composed);
  desk.cursor.saveTranscript(below, join(composed, 'api'));
  desk.cam('export');
  expect(desk.ids()).toEqual(idsOf(written, below));

  const stored = desk.cursor.save(chat('Stored', turn(`Open ${composed}/c.ts`)), {
    workspace: desk.cursor.open(composed),
  });
  desk.cam('export');
  expect(desk.ids()).toEqual(idsOf(written, below, stored));
  expect(desk.everything().normalize('NFC')).not.toMatch(/caf\u00e9s\/\w\.ts/);
  expect(desk.json('paths').transcripts.path).toBe(desk.cursor.transcriptsDir(composed));
});

test.each([
  ['docs/chats', 'docs/chats'],
  ['C:\\my app', '"C:\\my app"'],
  ['@scope/chats', '"@scope/chats"'],
  ["C:\\$it's", "'C:\\$it''s'"],
])('advice for Windows spells %s as %s', (path, word) => {
  expect(shellWord(path, 'win32')).toBe(word);
});
