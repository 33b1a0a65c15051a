import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, filesIn } from './support/desk.js';

const LOCAL = 'config/workstations/local.yml';

function withWorktree() {
  const desk = new Desk();
  write(join(desk.project, 'config/config.yml'), 'workstation:\n  id: tracked\n');
  write(join(desk.project, 'app/readme'), '');
  desk.commit();
  const tree = join(desk.home, 'trees/deep/fix');
  desk.git('worktree', 'add', '-q', tree);
  desk.cursor.save(chat('Client', [{ user: 'The job is Heron' }, { reply: 'Noted.' }]));
  return { desk, tree };
}

test("a worktree exports with the main checkout's workstation, patterns and private archive", () => {
  const { desk, tree } = withWorktree();
  write(
    join(desk.project, LOCAL),
    'workstation: { id: laptop }\nexport: { output_dir: ../chats, redact: { patterns: [Heron] } }',
  );
  expect(desk.run(['export'], { cwd: tree }).status).toBe(0);
  const written = Object.values(filesIn(join(desk.project, '../chats'))).join();
  expect(written).toContain('workstation: laptop');
  expect(written).not.toContain('Heron');
  expect(desk.exec('git', ['status', '--porcelain'], { cwd: tree }).stdout).toBe('');
});

test("a project in a subfolder is the worktree's own subfolder", () => {
  const { desk, tree } = withWorktree();
  const paths = (...args) => JSON.parse(desk.run(['paths', '--json', ...args], { cwd: tree }).stdout);
  for (const root of ['app', join(desk.project, 'app')]) {
    write(join(desk.project, LOCAL), JSON.stringify({ project: { root } }));
    expect(paths().project.path).toBe(join(tree, 'app'));
  }
  const config = write(join(desk.project, 'app', LOCAL), '');
  expect(paths('--project', 'app').config.path).toBe(config);
});

test('init in a worktree puts the config in the main checkout, where git ignores it', () => {
  const { desk, tree } = withWorktree();
  mkdirSync(join(tree, 'new'));
  write(join(tree, 'new/.prettierrc'), '{}');
  desk.run(['init', '--project', 'new'], { cwd: tree });
  expect(existsSync(join(desk.project, 'new', LOCAL))).toBe(true);
  expect(desk.git('status', '--porcelain')).toBe('');
  expect(filesIn(join(tree, 'new'))).toMatchObject({
    '.cursorignore': expect.stringContaining('\n!.cam/\n!.cam/**\n'),
    '.prettierignore': expect.stringContaining('\n/docs/cursor_agents/\n'),
  });
});

test("an archived chat's last turn and its mark are seen after its worktree is removed", () => {
  const { desk, tree } = withWorktree();
  const workspace = desk.cursor.open(tree);
  const [job, pay] = ['Job', 'Pay'].map((title) => desk.cursor.save(chat(title), { workspace }));
  desk.exportAndCommit();
  desk.cursor.carryOn(job.id, turn('The last word'));
  desk.cursor.carryOn(pay.id, turn('#private My salary'));
  desk.git('worktree', 'remove', tree);
  expect(desk.run(['export']).stderr).toContain('is private now');
  expect(desk.everything()).toContain('The last word');
  expect(desk.everything()).not.toContain('salary');
});
