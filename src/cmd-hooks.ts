import { resolve } from 'node:path';
import { changeState, chooseForSetUp } from './change-archive.js';
import { findWait, type ChoiceFlags } from './clone-choice.js';
import { logRun } from './clone-files.js';
import {
  ABSOLUTE_LAUNCHER_WARNING,
  changeSettings,
  findLauncher,
  formatHookCommand,
  HOOK_EVENTS,
  isCamHook,
  locateSettings,
  readSettings,
  type Launcher,
} from './cursor-settings.js';
import { EXIT, type ExitCode } from './errors.js';
import { exists } from './files.js';
import { Git } from './git.js';
import { asArray, asObject, type Json, type JsonObject } from './json.js';
import { requireRepositoryToSync, shownPath, type Session } from './session.js';
import { describeTask, toHookTask } from './session-status.js';
import { cancelSync } from './sync-schedule.js';

const TIMEOUT_SECONDS = 120;

/** Keeps the user's own entries, and puts `entry` in the place of CAM's. */
function withEntry(settings: JsonObject, entry: JsonObject | undefined): JsonObject {
  const hooks = asObject(settings.hooks) ?? {};
  if (!entry && !HOOK_EVENTS.some((event) => asArray(hooks[event]).some(isCamHook))) return settings;
  const changed = HOOK_EVENTS.map((event): [string, Json | undefined] => {
    const entries = asArray(hooks[event]).flatMap((other): Json[] =>
      isCamHook(other) ? (entry ? [entry] : []) : [other],
    );
    if (entry && !entries.includes(entry)) entries.push(entry);
    return [event, entries.length > 0 ? [...new Set(entries)] : undefined];
  });
  return { version: 1, ...settings, hooks: { ...hooks, ...Object.fromEntries(changed) } };
}

/** Tells whether that changed the file. */
export function addHooks(root: string, launcher: Launcher): boolean {
  return changeSettings(root, 'hooks.json', (settings) =>
    withEntry(settings, { command: formatHookCommand(launcher), timeout: TIMEOUT_SECONDS }),
  );
}

function explainHooks({ env, out, project }: Session): string[] {
  if (!project.clone.record.syncsInBackground) {
    const advice =
      project.home === 'branch'
        ? 'To sync in the background too, add --sync.'
        : `If you use branches, ${out.style.cyan('cam sync')} keeps chats out of them and out of git's way.`;
    return [
      'Cursor will export after each turn. CAM never commits: that stays with you.',
      'Whoever can read this repository can read the chats that you share.',
      advice,
    ];
  }
  const prePush = resolve(
    project.root,
    new Git(env, project.root).run(['rev-parse', '--git-path', 'hooks/pre-push']).trim(),
  );
  return [
    'Cursor will export after each turn.',
    'This clone will sync in the background, two minutes after the last turn.',
    ...(exists(prePush) ? [`Your pre-push hook, ${prePush}, will run on each push.`] : []),
    ...(project.clone.record.consent
      ? []
      : [`Nothing is published until you have agreed to it. Next: ${out.style.cyan('cam sync')}`]),
  ];
}

export async function installHooks(
  session: Session,
  { sync = false, ...flags }: ChoiceFlags & { sync?: boolean },
): Promise<ExitCode> {
  const { env, out, project } = session;
  if (sync) requireRepositoryToSync(session);
  // A file that cannot be changed is refused before anything else is.
  readSettings(project.root, 'hooks.json');
  const chosen = await chooseForSetUp(session, flags, { syncsInBackground: sync });
  const wait = findWait(chosen);
  const launcher = findLauncher(env, project.root);
  const command = formatHookCommand(launcher);
  const file = locateSettings(project.root, 'hooks.json');
  const changed = addHooks(project.root, launcher);
  if (launcher.kind === 'absolute') out.warn(ABSOLUTE_LAUNCHER_WARNING);

  out.summary({ file, command, changed, sync }, () => [
    `${changed ? 'Installed the hooks' : 'The hooks are already'} in ${shownPath(session, file)}.`,
    ...explainHooks(chosen),
    ...(wait ? [describeTask(toHookTask(wait))] : []),
  ]);
  return EXIT.done;
}

export async function uninstallHooks(session: Session): Promise<ExitCode> {
  const { clone, root } = session.project;
  const file = locateSettings(root, 'hooks.json');
  const changed = changeSettings(root, 'hooks.json', (settings) => withEntry(settings, undefined));
  if (clone.record.syncsInBackground) {
    await changeState(session, () => (clone.record.syncsInBackground = false));
    cancelSync(session.project);
    logRun(session.env, root, 'sync');
  }
  session.out.summary({ file, changed }, () => [
    changed ? `Removed CAM's hooks from ${shownPath(session, file)}.` : "CAM's hooks were not installed.",
  ]);
  return EXIT.done;
}
