import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Archive } from './archive.js';
import { INDEX, MANIFEST, REGISTRY } from './archive-folder.js';
import { readLastRun } from './clone-files.js';
import {
  askVersion,
  findLauncher,
  formatHookCommand,
  formatMcpCommand,
  GLOBAL,
  INSTALLED,
  listHookCommands,
  locateOwnScript,
  readSettings,
  WORKSPACE_FOLDER,
  type Launcher,
} from './cursor-settings.js';
import { damage, hint, type Finding } from './doctor-archive.js';
import { attempt, describeProblem, type Problem } from './errors.js';
import { exists, realPath } from './files.js';
import { Git } from './git.js';
import { findTopLevel } from './git-repository.js';
import { asObject, dig } from './json.js';
import { withLocalChats } from './local-chats.js';
import { shellWord } from './output.js';
import { listAncestors } from './path-rules.js';
import { discoverRoot } from './project.js';
import type { Session } from './session.js';
import { describeUnseenTitles, reportHome } from './session-status.js';

interface SettingsEntry {
  kind: 'hook' | 'mcp';
  name: string;
  /** The command that writes it. */
  install: string;
  isWrittenFor: (launcher: Launcher) => boolean;
  askVersion: (launcher: Launcher) => string | undefined;
}

/** These files come with a clone, so nothing is run but what CAM would write, and no program that the clone holds. */
function tryEntry({ env, project: { root } }: Session, entry: SettingsEntry): Finding[] {
  const { kind, name, install } = entry;
  const launcher = [GLOBAL, INSTALLED, findLauncher(env, root)].find(entry.isWrittenFor);
  if (!launcher) {
    return [hint(kind, `${name} is not as this CAM writes it, so it was not tried.`, install)];
  }
  if (launcher.kind !== 'global') {
    const script = resolve(root, launcher.script);
    if (exists(script) && realPath(script) !== locateOwnScript(env)) {
      const repair = `If you trust this project, run: node ${shellWord(script, env.platform)} doctor`;
      return [hint(kind, `${name} starts the project's own CAM, which this one does not run.`, repair)];
    }
  }
  if (entry.askVersion(launcher)) return [];
  const needed = launcher.kind === 'global' ? 'cam on the PATH' : launcher.script;
  const message = `${name} does not start CAM here. It needs node on the PATH, and ${needed}.`;
  return [hint(kind, message, `Install what is missing, or run: ${install}`)];
}

function checkHook(session: Session): Finding[] {
  const { env, project } = session;
  const commands = listHookCommands(project.root);
  const findings = commands.flatMap((command) =>
    tryEntry(session, {
      kind: 'hook',
      name: 'The hook in .cursor/hooks.json',
      install: 'cam hooks install',
      isWrittenFor: (launcher) => formatHookCommand(launcher) === command,
      askVersion: (launcher) => askVersion(env, formatHookCommand(launcher), project.root),
    }),
  );
  const run = readLastRun(env, project.root, 'hook') ?? readLastRun(env, discoverRoot(env), 'hook');
  if (run?.message !== undefined) {
    const message = `The export hook failed at ${run.time}: ${run.message}`;
    findings.push(hint('hook', message, 'Run cam export to see whether it still does.'));
  } else if (!run && commands.length > 0) {
    const repair =
      "Finish a turn in Cursor. If this stays, check that the workspace is trusted and node is on Cursor's PATH.";
    findings.push(hint('hook', 'The export hook has never run in this folder.', repair));
  }
  return findings;
}

function checkMcp(session: Session): Finding[] {
  const { env, project } = session;
  const server = asObject(dig(readSettings(project.root, 'mcp.json'), 'mcpServers', 'cam'));
  if (!server) return [];
  return tryEntry(session, {
    kind: 'mcp',
    name: 'The server in .cursor/mcp.json',
    install: 'cam init --mcp',
    isWrittenFor: (launcher) =>
      isDeepStrictEqual(formatMcpCommand(launcher), { command: server.command, args: server.args }),
    askVersion(launcher) {
      const { command, args } = formatMcpCommand(launcher);
      return askVersion(env, [
        command,
        ...args.map((arg) => arg.replace(WORKSPACE_FOLDER, () => project.root)),
      ]);
    },
  });
}

/** Whether Cursor can start CAM from the project's hook and MCP entries. */
function checkEntries(session: Session): Finding[] {
  const problems: Problem[] = [];
  return [
    ...[checkHook, checkMcp].flatMap((check) => attempt('', problems, () => check(session)) ?? []),
    ...problems.map(({ message, repair = '' }) => hint('settings', message, repair)),
  ];
}

async function checkCursor(session: Session, archive: Archive | undefined): Promise<Finding[]> {
  const ours = archive?.chats.map(({ id }) => id) ?? [];
  const { survey: found, chats } = await withLocalChats(session, { ours }, (local) => local);
  const unseen = describeUnseenTitles(session);
  const isAbsent = chats.size === 0 && found.problems.length === 0;
  return [
    ...found.problems.map((problem) =>
      damage(
        'cursor',
        describeProblem(problem),
        'Start Cursor once so that it repairs its files, or set the right folder (see cam paths).',
      ),
    ),
    ...[...found.notes].map((note) => hint('cursor', note, 'See docs/troubleshooting.md.')),
    ...(unseen ? [hint('titles', unseen, 'See docs/troubleshooting.md.')] : []),
    ...(isAbsent
      ? [
          hint(
            'cursor',
            'Cursor has no chats for this project on this machine.',
            'If it should, compare the folders in cam paths.',
          ),
        ]
      : []),
  ];
}

function checkGit(session: Session, archive: Archive | undefined): Finding[] {
  const { env, project } = session;
  if (project.repository) new Git(env, project.root).requireVersion();
  const pending =
    archive && !project.clone.damage
      ? reportHome(session, archive).tasks.map(({ message, command }) => hint('sync', message, command))
      : [];
  return project.home === 'branch' ? pending : [...pending, ...checkTracking(session, archive)];
}

function checkTracking({ env, project: { archiveDir } }: Session, archive: Archive | undefined): Finding[] {
  if (!findTopLevel(archiveDir)) {
    return [hint('git', `${archiveDir} is not in a git repository, so it does not travel.`, 'git init')];
  }
  const names = [
    REGISTRY,
    MANIFEST,
    INDEX,
    ...(archive?.chats ?? []).flatMap(({ id, markdown }) => [
      archive!.fileNames(id).raw,
      archive!.fileNames(id).state,
      markdown,
    ]),
  ];
  const git = new Git(env, listAncestors(archiveDir).find(exists)!);
  const [first, ...others] = git.listIgnored(names.map((name) => join(archiveDir, name)));
  if (!first) return [];
  const repair = `Remove the rule that this shows: git check-ignore -v ${shellWord(first, env.platform)}`;
  return [
    damage(
      'ignored',
      `git ignores ${first}${others.length > 0 ? ` and ${others.length} more files of the archive` : ''}.`,
      repair,
    ),
  ];
}

export async function checkSetup(session: Session, archive: Archive | undefined): Promise<Finding[]> {
  const problems: Problem[] = [];
  return [
    ...(await checkCursor(session, archive)),
    ...(attempt('', problems, () => checkGit(session, archive)) ?? []),
    ...problems.map(({ message, repair }) =>
      damage('git', message, repair ?? 'Do as git says, and run cam doctor again.'),
    ),
    ...checkEntries(session),
  ];
}
