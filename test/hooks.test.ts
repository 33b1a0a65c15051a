import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chat } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, REPOSITORY } from './support/desk.js';

const settings = (desk, name) => JSON.parse(readFileSync(join(desk.project, '.cursor', name), 'utf8'));

const findings = (desk) =>
  desk
    .json('doctor')
    .findings.filter(({ kind }) => kind === 'hook')
    .map(({ message }) => message);

function withCamInstalled() {
  const desk = new Desk();
  mkdirSync(join(desk.project, 'node_modules'));
  symlinkSync(REPOSITORY, join(desk.project, 'node_modules/cursor-agents-manager'), 'junction');
  return desk;
}

/** Through a shell in the project's folder, with the event on stdin. */
function runAsCursor(desk, event) {
  const { command } = settings(desk, 'hooks.json').hooks[event].at(-1);
  return desk.exec(command, [], {
    shell: true,
    input: `\uFEFF${JSON.stringify({ hook_event_name: event, transcript_path: null })}`,
  });
}

test('the installed hook exports, prints {} and commits nothing', () => {
  const desk = withCamInstalled();
  desk.cam('hooks', 'install');
  expect(findings(desk)).toEqual(['The export hook has never run in this folder.']);
  for (const event of ['stop', 'sessionEnd']) {
    const talk = desk.cursor.save(chat(event));
    expect(runAsCursor(desk, event)).toEqual({ status: 0, stdout: '{}\n', stderr: '' });
    expect(desk.entry(talk).title).toBe(event);
  }
  expect(findings(desk)).toEqual([]);
  expect(desk.git('rev-list', '--all') + desk.git('ls-files')).toBe('');
});

test('a failing hook never blocks the agent, and doctor shows its last failure', () => {
  const desk = new Desk();
  desk.cursor.save(chat('Talk'));
  expect(desk.run(['hooks', 'install']).stderr).toContain("this machine's path");
  desk.configure({ export: { index_language: 'xx' } });
  expect(runAsCursor(desk, 'stop')).toEqual({ status: 0, stdout: '{}\n', stderr: '' });

  desk.configure({ export: {} });
  const failures = () => desk.json('doctor').findings.filter(({ kind }) => kind === 'hook');
  expect(failures()).toMatchObject([{ message: expect.stringContaining('index_language') }]);
  runAsCursor(desk, 'stop');
  expect(failures()).toEqual([]);
});

test("install, uninstall and init --mcp keep the user's own entries", () => {
  const desk = withCamInstalled();
  const own = {
    version: 1,
    hooks: { stop: [{ command: './notify.sh' }], afterFileEdit: [{ command: 'fmt' }] },
  };
  write(join(desk.project, '.cursor/hooks.json'), `\uFEFF${JSON.stringify(own)}`);
  write(join(desk.project, '.cursor/mcp.json'), JSON.stringify({ mcpServers: { other: { url: 'x' } } }));

  expect([1, 2].map(() => desk.json('hooks', 'install').changed)).toEqual([true, false]);
  expect(settings(desk, 'hooks.json').hooks.stop).toHaveLength(2);
  desk.cam('hooks', 'uninstall');
  expect(settings(desk, 'hooks.json')).toEqual(own);

  desk.cam('init', '--mcp');
  const args = [
    '-e',
    expect.any(String),
    '${workspaceFolder}/node_modules/cursor-agents-manager/bin/cam.js',
    'mcp',
    '--project',
    '${workspaceFolder}',
  ];
  expect(settings(desk, 'mcp.json')).toEqual({
    mcpServers: { other: { url: 'x' }, cam: { type: 'stdio', command: 'node', args } },
  });
});

test.each([
  ['hooks.json', '{\n"hooks": {', ['hooks', 'install'], 'line 2: close brace expected'],
  ['hooks.json', '{\n"version": 1,\n}', ['hooks', 'install'], 'line 2: a comma after the last item'],
  [
    'hooks.json',
    '{"hooks": {\n\n"stop": "x"}}',
    ['hooks', 'uninstall'],
    'line 3: "hooks.stop" must be an array',
  ],
  ['mcp.json', '{\r\n// Ours\r\n}', ['init', '--mcp'], 'line 2: JSON allows no comments'],
  ['mcp.json', '[]', ['init', '--mcp'], 'line 1: the file must hold an object'],
])('%s holding %j is reported and left as it is', (name, text, args, cause) => {
  const desk = new Desk();
  const path = write(join(desk.project, '.cursor', name), text);
  expect(desk.run(args)).toMatchObject({ status: 1, stderr: expect.stringContaining(`${path}, ${cause}`) });
  expect(readFileSync(path, 'utf8')).toBe(text);
});

const onLinux = process.platform === 'linux' && process.arch === 'x64' ? test : test.skip;

onLinux('too little memory for WebAssembly is a plain error, which the hook keeps for doctor', () => {
  const desk = new Desk();
  desk.cursor.save(chat('Talk'));
  desk.cam('init');
  const limited = (...args) =>
    desk.exec('sh', ['-c', 'ulimit -v 4000000 && exec "$@"', 'sh', process.execPath, desk.bin, ...args]);
  expect(limited('export')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^error: .*ulimit -v.*\n$/),
  });
  expect(limited('hooks', 'run')).toEqual({ status: 0, stdout: '{}\n', stderr: '' });
  expect(desk.files()).toEqual({});
  expect(desk.run(['doctor']).stdout).toContain('WebAssembly');
});
