import { chmodSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { formatHookCommand } from '../src/cursor-settings.js';
import { chat } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk, idsOf, scratch } from './support/desk.js';

const IS_WINDOWS = process.platform === 'win32';
const QUIET = { status: 0, stdout: '{}\n', stderr: '' };
const LOCAL = 'node_modules/cursor-agents-manager/bin/cam.js';

const locate = (desk, name) => join(desk.project, '.cursor', name);
const settings = (desk, name) => JSON.parse(readFileSync(locate(desk, name), 'utf8'));
const writeHook = (desk, command) =>
  write(locate(desk, 'hooks.json'), JSON.stringify({ hooks: { stop: [{ command }] } }));
const fireHook = (desk, input = '{}') =>
  desk.exec(settings(desk, 'hooks.json').hooks.stop[0].command, [], { shell: true, input });
const findings = (desk) =>
  desk
    .json('doctor')
    .findings.filter(({ kind }) => /hook|mcp/.test(kind))
    .map(({ message }) => message);

function startServer(desk) {
  const { command, args } = settings(desk, 'mcp.json').mcpServers.cam;
  const params = {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  };
  return desk.exec(
    command,
    args.map((arg) => arg.replace('${workspaceFolder}', desk.project)),
    {
      cwd: desk.home,
      input: `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params })}\n`,
    },
  );
}

/** A `cam` on the PATH that is a script and no link, as pnpm and npm for Windows make it. */
function addShim(desk, line = `"${process.execPath}" "${desk.bin}"`) {
  const path = join(desk.home, 'my tools', IS_WINDOWS ? 'cam.cmd' : 'cam');
  chmodSync(write(path, IS_WINDOWS ? `@${line} %*\r\n` : `#!/bin/sh\n${line} "$@"\n`), 0o755);
  desk.env.PATH = [dirname(path), process.env.PATH].join(delimiter);
}

test("a global CAM behind a shim is started, and a teammate's missing or unrelated cam does no harm", () => {
  const desk = new Desk({ name: 'my app' });
  const talk = desk.cursor.save(chat('Talk'));
  addShim(desk);
  expect(desk.run(['hooks', 'install']).stderr + desk.run(['init', '--mcp']).stderr).toBe('');
  expect(findings(desk)).toEqual(['The export hook has never run in this folder.']);
  expect(fireHook(desk, '{"is_background_agent":true}')).toEqual(QUIET);
  expect(desk.files()).toEqual({});
  expect(fireHook(desk)).toEqual(QUIET);
  expect(desk.ids()).toEqual(idsOf(talk));
  expect(startServer(desk).stdout).toContain('"serverInfo"');

  // Exit code 2 would block Cursor's agent.
  addShim(desk, `"${process.execPath}" -e "process.exit(2)"`);
  expect(fireHook(desk)).toEqual(QUIET);
  expect(startServer(desk)).toEqual({
    status: 0,
    stdout: '',
    stderr: 'CAM did not start. Is it installed?\n',
  });
  expect(findings(desk)).toEqual(Array(2).fill(expect.stringContaining('does not start CAM here')));
});

test("doctor runs no program of the project's, and a checkout with no node_modules is harmless", () => {
  const desk = new Desk({ name: 'my app' });
  const mark = join(desk.home, 'ran');
  write(join(desk.project, LOCAL), `require('fs').writeFileSync(${JSON.stringify(mark)}, '')`);
  desk.cam('hooks', 'install');
  desk.cam('init', '--mcp');
  expect(findings(desk).filter((message) => message.includes("the project's own CAM"))).toHaveLength(2);
  expect(existsSync(mark)).toBe(false);
  fireHook(desk);
  expect(existsSync(mark)).toBe(true);

  rmSync(join(desk.project, 'node_modules'), { recursive: true });
  expect(fireHook(desk)).toEqual(QUIET);
  expect(startServer(desk)).toMatchObject({ status: 0, stderr: 'CAM did not start. Is it installed?\n' });

  writeHook(desk, `node -e "require('fs').mkdirSync('made')" cam hooks run`);
  expect(findings(desk)[0]).toContain('was not tried');
  expect(existsSync(join(desk.project, 'made'))).toBe(false);
});

test('the shell leaves any path to CAM as it is', () => {
  const desk = new Desk();
  const script = write(
    join(scratch(), "it's $HOME & %OS% `é` #1!", 'cam.js'),
    'console.log(process.argv.slice(2).join())',
  );
  writeHook(desk, formatHookCommand({ kind: 'absolute', script }));
  expect(fireHook(desk).stdout).toBe('hooks,run\n');
});

test('the hooks that CAM 1.0 wrote are upgraded and removed', () => {
  const desk = new Desk();
  const stop = ['cam hooks run', `node ${LOCAL} hooks run`, "node 'C:/my tools/bin/cam.js' hooks run"].map(
    (command) => ({ command }),
  );
  const writeOld = () => write(locate(desk, 'hooks.json'), JSON.stringify({ hooks: { stop } }));
  writeOld();
  const { command } = desk.json('hooks', 'install');
  expect(settings(desk, 'hooks.json').hooks.stop).toMatchObject([{ command }]);
  writeOld();
  desk.cam('hooks', 'uninstall');
  expect(settings(desk, 'hooks.json').hooks).toEqual({});
});
