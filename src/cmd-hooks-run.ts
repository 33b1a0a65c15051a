import { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { findWait } from './clone-choice.js';
import { logRun } from './clone-files.js';
import { exportCommand } from './cmd-export.js';
import type { Environment } from './environment.js';
import { CamError, EXIT, explain, type ExitCode } from './errors.js';
import { isBetweenBranches } from './git-repository.js';
import { asObject, asString, parseJson, type JsonObject } from './json.js';
import { Output } from './output.js';
import { discoverRoot, type ProjectFlags } from './project.js';
import { openSession, refreshSession } from './session-open.js';
import { requestSync } from './sync-schedule.js';
import { oneLine } from './text.js';

const STDIN_PATIENCE_MS = 500;

/** What Cursor says of the event. Run by hand, there may be nothing, and no end to it. */
async function readEvent({ stdin }: Environment): Promise<JsonObject> {
  if (stdin.isTTY) return {};
  const input = await Promise.race([text(stdin), sleep(STDIN_PATIENCE_MS, undefined, { ref: false })]);
  if (input === undefined) stdin.unref?.();
  return asObject(parseJson(input ?? '')) ?? {};
}

/** A cloud agent runs the project's hooks too, and would commit whatever they write. Its ids start with `bc-`. */
function isCloudAgent({ vars }: Environment, event: JsonObject): boolean {
  const ids = [event.conversation_id, event.session_id, vars.CURSOR_CONVERSATION_ID];
  return event.is_background_agent === true || ids.some((id) => asString(id)?.startsWith('bc-'));
}

async function exportAndSync(
  env: Environment,
  out: Output,
  flags: ProjectFlags,
  event: JsonObject,
): Promise<ExitCode> {
  const session = { ...openSession(env, out, flags), isUnattended: true };
  if (session.project.clone.record.choice) await refreshSession(session);
  // `cam status` and `cam doctor` say what waits.
  if (findWait(session)) return EXIT.done;
  const { home, archiveDir } = session.project;
  try {
    // A write would get in git's way, and the next run on a branch catches up.
    if (home === 'work-tree' && isBetweenBranches(env, archiveDir)) return EXIT.done;
    return await exportCommand(session, {
      focus: event.hook_event_name === 'stop' ? asString(event.conversation_id) : undefined,
    });
  } finally {
    // Whatever stopped the export stops the sync too, which notes it for `cam status`.
    if (session.project.clone.record.syncsInBackground) {
      requestSync(session, flags, event.hook_event_name === 'sessionEnd');
    }
  }
}

/**
 * An export as Cursor's hooks run it. Other output could be sent to the agent as a prompt, and exit code 2
 * would block it, so whatever happens this prints `{}` and succeeds. `cam doctor` shows what went wrong.
 */
export async function runHook(env: Environment, flags: ProjectFlags): Promise<ExitCode> {
  let said = '';
  const sink = new Writable({
    write(chunk, _encoding, done) {
      said += String(chunk);
      done();
    },
  });
  let failure: string | undefined;
  try {
    const event = await readEvent(env);
    const out = await Output.create({ ...env, stdout: sink, stderr: sink }, { quiet: true });
    if (!isCloudAgent(env, event) && (await exportAndSync(env, out, flags, event)) !== EXIT.done) {
      failure = said;
    }
  } catch (error) {
    failure = `${said}${error instanceof CamError ? explain(error) : String(error)}`;
  }
  try {
    logRun(env, discoverRoot(env), 'hook', failure && oneLine(failure, 1000));
  } catch (error) {
    env.stderr.write(`cam could not log this run: ${String(error)}\n${failure ?? ''}`);
  }
  env.stdout.write('{}\n');
  return EXIT.done;
}
