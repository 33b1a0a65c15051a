import type { Launcher } from './cursor-launcher.js';
import { asString, dig, type Json } from './json.js';

// What CAM writes in hooks.json and mcp.json. A team commits those files, so one entry has to serve every
// system, and end quietly where CAM is missing. No shell's syntax for that is another's, so Node does it.

export const HOOK_EVENTS = ['stop', 'sessionEnd'];
export const WORKSPACE_FOLDER = '${workspaceFolder}';

/** A JavaScript string with nothing that sh, cmd.exe or PowerShell acts on between double quotes. */
function quoteInert(text: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `'${text.replace(/[^\w ./:@+-]/g, escape)}'`;
}

/** The script may hold no `"`, `$`, `%`, `!` or backtick. */
export function formatHookCommand(launcher: Launcher): string {
  const script =
    launcher.kind === 'global'
      ? "const run = require('child_process').spawnSync(process.argv.slice(1).join(' '), { shell: true, stdio: [0] }); " +
        "console.log(run.status === 0 ? String(run.stdout).trim() : '{}')"
      : `import(require('url').pathToFileURL(${quoteInert(launcher.script)})).catch(() => console.log('{}'))`;
  return `node -e "${script}" cam hooks run`;
}

/** Also true for the plain `cam hooks run` and `node …/bin/cam.js hooks run` of CAM 1.0. */
export function isCamHook(entry: Json): boolean {
  return /(?:^cam|^node -e ".*" cam|bin\/cam\.js['"]?) hooks run$/.test(
    asString(dig(entry, 'command')) ?? '',
  );
}

const SAY_MISSING = "console.error('CAM did not start. Is it installed?')";
const IMPORT_SCRIPT = `import(require('url').pathToFileURL(process.argv[1])).catch(() => ${SAY_MISSING})`;
/** On Windows `cam` is `cam.cmd`, which only a shell can start. */
const SPAWN_GLOBAL = [
  "const shell = process.platform === 'win32'",
  "const args = process.argv.slice(2).map((arg) => shell ? JSON.stringify(arg.replaceAll(path.sep, '/')) : arg)",
  "const [cam, ...rest] = shell ? ['cam ' + args.join(' ')] : ['cam', ...args]",
  `if (require('child_process').spawnSync(cam, rest, { shell, stdio: 'inherit' }).status !== 0) ${SAY_MISSING}`,
].join('; ');

export function formatMcpCommand(launcher: Launcher): { command: string; args: string[] } {
  const start =
    launcher.kind === 'global'
      ? [SPAWN_GLOBAL, 'cam']
      : [
          IMPORT_SCRIPT,
          launcher.kind === 'project' ? `${WORKSPACE_FOLDER}/${launcher.script}` : launcher.script,
        ];
  return { command: 'node', args: ['-e', ...start, 'mcp', '--project', WORKSPACE_FOLDER] };
}
