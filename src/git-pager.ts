import { spawnSync } from 'node:child_process';
import type { Environment } from './environment.js';

/** Shows more than a screenful in the pager that git would use. False if the caller is to print it. */
export function showInPager(env: Environment, lines: string[]): boolean {
  const { stdin, stdout, vars, cwd } = env;
  if (!stdout.isTTY || !stdin.isTTY || vars.TERM === 'dumb' || lines.length < (stdout.rows || 24)) {
    return false;
  }
  // Git starts it, since on Windows only git knows where its shell and `less` are. This command copies its input.
  const { error } = spawnSync('git', ['--paginate', 'column', '--mode=never'], {
    cwd,
    env: vars,
    input: lines.join('\n'),
    stdio: ['pipe', 'inherit', 'inherit'],
  });
  // A reader who quits early closes the pipe.
  return !error || (error as NodeJS.ErrnoException).code === 'EPIPE';
}
