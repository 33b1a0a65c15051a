import { join } from 'node:path';
import { shownPath, type Session } from './session.js';
import { ABSOLUTE_LAUNCHER_WARNING, changeSettings, findLauncher } from './cursor-settings.js';
import { EXIT, type ExitCode } from './errors.js';
import { asArray, asObject, asString, dig, type Json, type JsonObject } from './json.js';
import { shellWord } from './output-layout.js';

const EVENTS = ['stop', 'sessionEnd'];
const TIMEOUT_SECONDS = 120;

function isOurs(entry: Json): boolean {
  return /(?:^cam|bin\/cam\.js'?) hooks run$/.test(asString(dig(entry, 'command')) ?? '');
}

/** Keeps the user's own entries, and puts `entry` in the place of CAM's. */
function withEntry(settings: JsonObject, entry: JsonObject | undefined): JsonObject | undefined {
  const hooks = asObject(settings.hooks ?? {});
  if (!hooks || EVENTS.some((event) => !Array.isArray(hooks[event] ?? []))) return undefined;
  if (!entry && !EVENTS.some((event) => asArray(hooks[event]).some(isOurs))) return settings;
  const changed = EVENTS.map((event): [string, Json | undefined] => {
    const entries = asArray(hooks[event]).flatMap((other): Json[] =>
      isOurs(other) ? (entry ? [entry] : []) : [other],
    );
    if (entry && !entries.includes(entry)) entries.push(entry);
    return [event, entries.length > 0 ? entries : undefined];
  });
  return { version: 1, ...settings, hooks: { ...hooks, ...Object.fromEntries(changed) } };
}

function hooksFile({ project }: Session): string {
  return join(project.root, '.cursor', 'hooks.json');
}

export function installHooks(session: Session): ExitCode {
  const { env, out, project } = session;
  const launcher = findLauncher(env, project.root);
  const command = `${launcher.kind === 'global' ? 'cam' : `node ${shellWord(launcher.script, env.platform)}`} hooks run`;
  const file = hooksFile(session);
  const changed = changeSettings(file, (settings) =>
    withEntry(settings, { command, timeout: TIMEOUT_SECONDS }),
  );
  if (launcher.kind === 'absolute') out.warn(ABSOLUTE_LAUNCHER_WARNING);
  out.summary({ file, command, changed }, () => [
    `${changed ? 'Installed the hooks' : 'The hooks are already'} in ${shownPath(session, file)}.`,
    'Cursor will export after each turn. CAM never commits: that stays with you.',
    'Whoever can read this repository can read the chats that you commit.',
  ]);
  return EXIT.done;
}

export function uninstallHooks(session: Session): ExitCode {
  const file = hooksFile(session);
  const changed = changeSettings(file, (settings) => withEntry(settings, undefined));
  session.out.summary({ file, changed }, () => [
    changed ? `Removed CAM's hooks from ${shownPath(session, file)}.` : "CAM's hooks were not installed.",
  ]);
  return EXIT.done;
}
