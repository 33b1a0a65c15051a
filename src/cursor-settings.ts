import { spawnSync, type SpawnSyncOptions } from 'node:child_process';
import { delimiter, isAbsolute, join } from 'node:path';
import { findNodeAtLocation, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import type { Environment } from './environment.js';
import { CamError } from './errors.js';
import { exists, readText, realPath, writeAtomic } from './files.js';
import { asArray, asObject, asString, dig, parseJson, type Json, type JsonObject } from './json.js';
import { LIMITS } from './limits.js';
import { PACKAGE_NAME, VERSION } from './package-info.js';
import { isInside, relativePath, withSlashes } from './path-rules.js';

/** How Cursor can start CAM. Never through npx, which would fetch the unrelated package `cam`. */
export type Launcher = { kind: 'project' | 'absolute'; script: string } | { kind: 'global' };

export const GLOBAL: Launcher = { kind: 'global' };
export const INSTALLED = { kind: 'project', script: `node_modules/${PACKAGE_NAME}/bin/cam.js` } as const;

export const ABSOLUTE_LAUNCHER_WARNING =
  "CAM is installed neither in this project nor globally, so the entry holds this machine's path to it. Install CAM and run this again before you commit that file.";

const PATIENCE_MS = 20_000;

/** The variables as Cursor would have them, with no way for a program in the project to stand in for `node` or `cam`. */
function cursorVariables({ vars }: Environment): Environment['vars'] {
  const name = Object.keys(vars).find((key) => key.toUpperCase() === 'PATH') ?? 'PATH';
  // npm puts a package's own bin folder on the PATH only while one of its scripts runs.
  const folders = (vars[name] ?? '')
    .split(delimiter)
    .filter((folder) => isAbsolute(folder.replace(/^"/, '')) && !/node_modules[\\/]\.bin$/.test(folder));
  return { ...vars, [name]: folders.join(delimiter), NoDefaultCurrentDirectoryInExePath: '1' };
}

/** The version of the CAM that a shell's line, or a program with its arguments, starts. `--version` does no work. */
export function askVersion(env: Environment, command: string | string[], cwd = env.home): string | undefined {
  const options: SpawnSyncOptions = {
    cwd,
    env: cursorVariables(env),
    timeout: PATIENCE_MS,
    windowsHide: true,
  };
  const { stdout } =
    typeof command === 'string'
      ? spawnSync(`${command} --version`, { ...options, shell: true })
      : spawnSync(command[0]!, [...command.slice(1), '--version'], options);
  return /^\d+\.\d+\.\d+\S*$/.exec(String(stdout).trim())?.[0];
}

export function locateOwnScript({ camDir }: Environment): string {
  return realPath(join(camDir, 'bin', 'cam.js'));
}

export function findLauncher(env: Environment, root: string): Launcher {
  const script = locateOwnScript(env);
  if (exists(join(root, INSTALLED.script))) return INSTALLED;
  if (isInside(script, realPath(root))) {
    return { kind: 'project', script: relativePath(realPath(root), script) };
  }
  // Only running it shows what is behind a shim, such as Volta's, pnpm's or `cam.cmd`.
  if (askVersion(env, 'cam') === VERSION) return GLOBAL;
  return { kind: 'absolute', script: withSlashes(script) };
}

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

/** Whether an entry runs CAM's hook, whoever wrote it: through `node -e`, as plain `cam`, or by its path. */
export function isCamHook(entry: Json): boolean {
  return /(?:^cam|^node -e ".*" cam|bin\/cam\.js['"]?) hooks run$/.test(
    asString(dig(entry, 'command')) ?? '',
  );
}

const SAY_MISSING = "console.error('CAM did not start. Is it installed?')";
/** A variable that the client left as it is stands for the current folder. */
const IMPORT_SCRIPT = `import(require('url').pathToFileURL(process.argv[1].replace(/^[$][{][a-zA-Z]+[}]/, '.'))).catch(() => ${SAY_MISSING})`;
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

/** The parts of each of the project's `.cursor/*.json` files that CAM changes, and what they must be. */
const SHAPES = {
  'hooks.json': { objects: [['hooks']], arrays: HOOK_EVENTS.map((event) => ['hooks', event]) },
  'mcp.json': { objects: [['mcpServers']], arrays: [] },
};
type SettingsName = keyof typeof SHAPES;

interface Fault {
  offset: number;
  cause: string;
}

export function locateSettings(root: string, name: SettingsName): string {
  return join(root, '.cursor', name);
}

function findSyntaxFault(text: string): Fault | undefined {
  const faults: Fault[] = [];
  visit(text, {
    onComment: (offset) => void faults.push({ offset, cause: 'JSON allows no comments' }),
    onError(code, offset) {
      const comma = /^[\]}]/.test(text.slice(offset)) ? /,\s*$/.exec(text.slice(0, offset)) : null;
      // `CloseBraceExpected` becomes `close brace expected`.
      const words = printParseErrorCode(code)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase();
      if (comma) faults.push({ offset: comma.index, cause: 'a comma after the last item' });
      else faults.push({ offset, cause: text.startsWith('<<<<<<<', offset) ? 'a git conflict' : words });
    },
  });
  return faults[0];
}

function findShapeFault(text: string, name: SettingsName): Fault | undefined {
  const tree = parseTree(text)!;
  if (tree.type !== 'object') return { offset: tree.offset, cause: 'the file must hold an object' };
  for (const type of ['object', 'array'] as const) {
    for (const keys of SHAPES[name][`${type}s`]) {
      const node = findNodeAtLocation(tree, keys);
      if (node && node.type !== type && node.type !== 'null') {
        return { offset: node.offset, cause: `"${keys.join('.')}" must be an ${type}` };
      }
    }
  }
  return undefined;
}

function loadSettings(root: string, name: SettingsName): { text: string; settings: JsonObject } {
  const path = locateSettings(root, name);
  const text = (readText(path, LIMITS.config) ?? '').replace(/^\uFEFF/, '');
  if (text.trim() === '') return { text, settings: {} };
  // As `>` writes it in Windows PowerShell.
  const fault = text.includes('\0')
    ? { offset: 0, cause: 'the file is UTF-16, and must be saved as UTF-8' }
    : (findSyntaxFault(text) ?? findShapeFault(text, name));
  const settings = asObject(parseJson(text));
  if (settings && !fault) return { text, settings };
  const line = text.slice(0, fault?.offset ?? 0).split('\n').length;
  throw new CamError(
    'unreadable',
    `${path}, line ${line}: ${fault?.cause ?? 'not JSON'}. The file was left as it is.`,
    'Mend it and run this again.',
  );
}

/** Empty if there is no such file. */
export function readSettings(root: string, name: SettingsName): JsonObject {
  return loadSettings(root, name).settings;
}

/** Tells whether that changed anything. */
export function changeSettings(
  root: string,
  name: SettingsName,
  change: (settings: JsonObject) => JsonObject,
): boolean {
  const { text, settings } = loadSettings(root, name);
  const after = change(settings);
  if (JSON.stringify(after) === JSON.stringify(settings)) return false;
  const json = `${JSON.stringify(after, null, /^[ \t]+(?=")/m.exec(text)?.[0] ?? 2)}\n`;
  writeAtomic(locateSettings(root, name), text.includes('\r\n') ? json.replaceAll('\n', '\r\n') : json);
  return true;
}

/** The commands of CAM's own entries in the project's hooks. */
export function listHookCommands(root: string): string[] {
  const settings = readSettings(root, 'hooks.json');
  const entries = HOOK_EVENTS.flatMap((event) => asArray(dig(settings, 'hooks', event))).filter(isCamHook);
  return [...new Set(entries.map((entry) => asString(dig(entry, 'command'))!))];
}
