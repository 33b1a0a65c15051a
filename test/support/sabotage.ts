import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY, scratch } from './desk.js';

export const CONTENT_WRITES = ['writeFileSync', 'appendFileSync', 'renameSync'];
export const WRITES = [...CONTENT_WRITES, 'rmSync', 'mkdirSync'];
/** `npm run fuzz` sets this, to try every point of a run instead of a few. */
export const IS_SWEEP = Boolean(process.env.FAULT_SWEEP);

/** The archive has been read, and nothing in it has changed yet. */
export const WHILE_STAGING = { calls: ['writeFileSync'], path: '.cam-staging', nth: 1 };
/** The files of a change are being moved into place. */
export const WHILE_MOVING = { calls: ['renameSync'], path: '.cam-staging', nth: 1 };
export const WHILE_IMPORTING = { calls: CONTENT_WRITES, path: 'agent-transcripts', nth: 1 };

/**
 * Runs CAM with a fault at an exact point: the `nth` of the `calls` on a matching `path`. An `action` comes before
 * that call, and is a signal, an error code or `vanish`. A `command`, such as `['git', 'pull']`, comes after it.
 * `times` repeats it on the calls that follow. CAM's `pauses` for a held file are listed, and take no time.
 * The result also has the matching `calls`, whether the fault `struck`, and the command's `commandStatus`.
 */
export function runWithFault(desk, args, fault) {
  const preload = JSON.stringify(join(REPOSITORY, 'test/support/saboteur.cjs'));
  const report = join(scratch(), 'report.jsonl');
  const result = desk.run(args, {
    env: {
      NODE_OPTIONS: `--require ${preload}`,
      SABOTAGE: JSON.stringify({ calls: WRITES, report, ...fault }),
    },
  });
  const notes = readFileSync(report, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const strike = notes.find(({ struck }) => struck);
  return {
    ...result,
    calls: notes.filter(({ call }) => call),
    pauses: notes.flatMap(({ pause }) => pause ?? []),
    struck: Boolean(strike),
    commandStatus: strike?.status,
  };
}

/** A command that adds text to files, as Cursor does to a transcript. */
export function appendCommand(text, ...paths) {
  const script = `const [text, ...paths] = process.argv.slice(1);
    for (const path of paths) {
      fs.mkdirSync(require('path').dirname(path), { recursive: true });
      fs.appendFileSync(path, text);
    }`;
  return [process.execPath, '-e', script, text, ...paths];
}
