import { spawn, spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  renameSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { Cursor, write } from './cursor.js';
import { runWarm } from './warm-cli.js';

export const REPOSITORY = fileURLToPath(new URL('../..', import.meta.url));
export const ARCHIVE = 'docs/cursor_agents';
const BIN = join(REPOSITORY, 'bin/cam.js');
/** `npm run fuzz` gives each command a process of its own. */
const canRunWarm = () => process.env.JEST_WORKER_ID && !process.env.REAL_PROCESSES;
const STEP_LIMIT_MS = 120_000;
/** Without git, a desk's project is a plain folder, and the tests that need no more can still run. */
const HAS_GIT = !spawnSync('git', ['--version']).error;
const GIT_CONFIG = `
[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[pull]
rebase = false
# These spare each commit, fetch and push a process that would find nothing to do, and a wait for the disk.
[maintenance]
auto = false
[receive]
autogc = false
[core]
fsync = none
`;
const scratchFolders = [];

export function scratch() {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'cam-')));
  scratchFolders.push(folder);
  return folder;
}

/** A closed database keeps its file open until its statements are collected, and Windows cannot remove an open file. */
async function releaseDatabases() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  await sleep(1);
}

export async function removeScratch() {
  if (process.platform === 'win32') await releaseDatabases();
  for (const folder of scratchFolders.splice(0))
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** Every file below a folder but git's own, by its path with forward slashes. */
export function filesIn(folder, read = (path) => readFileSync(path, 'utf8')) {
  const names = existsSync(folder)
    ? readdirSync(folder, { recursive: true }).map((name) => name.replaceAll('\\', '/'))
    : [];
  const files = names.filter(
    (name) => !/(?:^|\/)\.git\//.test(name) && statSync(join(folder, name)).isFile(),
  );
  return Object.fromEntries(files.sort().map((name) => [name, read(join(folder, name))]));
}

/** Differs if any file below a folder is written, even with the same bytes. */
export function stampsIn(folder) {
  return filesIn(folder, (path) => `${statSync(path).ino} ${statSync(path).size} ${statSync(path).mtimeMs}`);
}

/** One workstation: a scratch home with Cursor's files, a git repository, and the built CLI. */
export class Desk {
  constructor({ name = 'my-app', id, origin, home = join(scratch(), 'home'), bin = BIN } = {}) {
    this.home = home;
    this.bin = bin;
    this.project = join(home, 'work', name);
    this.archive = join(this.project, ARCHIVE);
    this.cursor = new Cursor(home, this.project);
    this.env = {
      PATH: process.env.PATH,
      SystemRoot: process.env.SystemRoot,
      ComSpec: process.env.ComSpec,
      PATHEXT: process.env.PATHEXT,
      HOME: home,
      USERPROFILE: home,
      APPDATA: join(home, 'AppData/Roaming'),
      LOCALAPPDATA: join(home, 'AppData/Local'),
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_EDITOR: 'true',
    };
    mkdirSync(this.project, { recursive: true });
    write(join(home, '.gitconfig'), GIT_CONFIG);
    if (HAS_GIT || origin) this.git(...(origin ? ['clone', '-q', origin, '.'] : ['init', '-q']));
    if (id) this.configure({ workstation: { id } });
  }

  /** The same workstation, after its project's folder was renamed or copied. */
  moveTo(name, { copy = false } = {}) {
    const project = join(this.home, 'work', name);
    if (copy) cpSync(this.project, project, { recursive: true });
    else renameSync(this.project, project);
    const archive = join(project, relative(this.project, this.archive));
    return Object.assign(Object.create(Desk.prototype), this, {
      project,
      archive,
      cursor: new Cursor(this.home, project),
    });
  }

  /** Runs the hook as Cursor does after a turn. */
  hook() {
    return this.cam('hooks', 'run');
  }

  /** All the text that `git add -A` would take. */
  takeable() {
    const names = this.git('ls-files', '-zco', '--exclude-standard').split('\0');
    const paths = names
      .map((name) => join(this.project, name))
      .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
    return paths.map((path) => `${path}\n${readFileSync(path, 'utf8')}`).join('\n');
  }

  /** Adds to a config that lives outside the repository. */
  configure(sections) {
    this.config = { ...this.config, ...sections };
    this.env.CAM_CONFIG = write(join(this.home, 'cam.yml'), JSON.stringify(this.config));
  }

  exec(command, args, { cwd = this.project, env, input, shell } = {}) {
    const options = {
      cwd,
      shell,
      env: { ...this.env, ...env },
      input,
      encoding: 'utf8',
      timeout: STEP_LIMIT_MS,
      maxBuffer: 1e9,
    };
    const { status, stdout, stderr } = spawnSync(command, args, options);
    return { status, stdout, stderr };
  }

  /** Runs CAM, whatever comes of it. A stack trace is always a bug. */
  run(args, options) {
    const needsProcess =
      !canRunWarm() ||
      // Native SQLite keeps Cursor's database open until its process ends, and would then write to a stale log.
      args.some((arg) => arg === '--sidebar' || arg === '--undo') ||
      this.bin !== BIN ||
      options?.env ||
      options?.input !== undefined ||
      this.env.NODE_OPTIONS;
    const result = needsProcess
      ? this.exec(process.execPath, [this.bin, ...args], options)
      : runWarm('cam', args, options?.cwd ?? this.project, this.env, STEP_LIMIT_MS);
    if (/^\s+at .*:\d+:\d+\)?$/m.test(result.stderr))
      throw new Error(`cam ${args.join(' ')} crashed:\n${result.stderr}`);
    return result;
  }

  /** Runs CAM, and fails unless it succeeds. */
  cam(...args) {
    const { status, stdout, stderr } = this.run(args);
    if (status !== 0) throw new Error(`cam ${args.join(' ')} exited with ${status}:\n${stdout}${stderr}`);
    return stdout;
  }

  json(...args) {
    return JSON.parse(this.cam(...args, '--json'));
  }

  start(args) {
    const child = spawn(process.execPath, [this.bin, ...args], {
      cwd: this.project,
      env: this.env,
    });
    let stderr = '';
    child.stderr.on('data', (chunk) => (stderr += chunk));
    child.stdout.resume();
    return new Promise((resolve) =>
      child.on('close', (status, signal) => resolve({ status, signal, stderr })),
    );
  }

  git(...args) {
    const { status, stdout, stderr } = canRunWarm()
      ? runWarm('git', args, this.project, this.env, STEP_LIMIT_MS)
      : this.exec('git', args);
    if (status !== 0) throw new Error(`git ${args.join(' ')} failed:\n${stdout}${stderr}`);
    return stdout;
  }

  commit() {
    this.git('add', '-A');
    if (this.git('status', '--porcelain')) this.git('commit', '-qm', 'Chats');
  }

  exportAndCommit() {
    this.cam('export');
    this.commit();
  }

  /** Merges or rebases on another desk's work, and tells whether that went without conflict. */
  pull(other, ...options) {
    const source = typeof other === 'string' ? other : other.project;
    return (
      this.exec('git', ['pull', '-q', '--allow-unrelated-histories', ...options, source, 'main']).status === 0
    );
  }

  files() {
    return filesIn(this.archive);
  }

  /** Every file that CAM keeps for itself, by its whole path. */
  ownFiles() {
    const folders = [
      '.local',
      '.cache',
      'Library/Caches',
      'Library/Application Support/cam',
      'AppData/Local',
    ].map((name) => join(this.home, name));
    return Object.fromEntries(
      [...folders, join(this.project, '.git/cam')].flatMap((folder) =>
        Object.entries(filesIn(folder)).map(([name, text]) => [join(folder, name), text]),
      ),
    );
  }

  /** The name and the text of every file in the archive, as one string. */
  everything() {
    return Object.entries(this.files()).flat().join('\n');
  }

  entry({ id }) {
    return this.json('list').find((entry) => entry.id === id);
  }

  ids() {
    return this.json('list')
      .map(({ id }) => id)
      .sort();
  }

  markdown(chat) {
    return this.read(this.entry(chat).markdown);
  }

  read(name) {
    return readFileSync(join(this.archive, name), 'utf8');
  }

  write(name, text) {
    return relative(this.project, write(join(this.archive, name), text));
  }
}

/** Two workstations with the project at different paths, sharing a first commit. */
export function twoDesks(options = {}) {
  const a = new Desk({ id: 'desk-a', ...options });
  a.git('commit', '-q', '--allow-empty', '-m', 'Start');
  return [a, new Desk({ id: 'desk-b', name: 'elsewhere/the app', origin: a.project, ...options })];
}

export const idsOf = (...chats) => chats.map(({ id }) => id).sort();
