import { spawnSync } from 'node:child_process';
import type { Environment } from './environment.js';
import { CamError, errorCode } from './errors.js';
import { LIMITS } from './limits.js';

/** The one gateway to the git program. */
export class Git {
  constructor(
    private readonly env: Environment,
    private readonly cwd: string,
  ) {}

  /** The output, or undefined when git's answer is no. */
  ask(args: string[], input?: string): string | undefined {
    const { status, stdout } = this.spawn(args, input);
    return status === 0 ? stdout : undefined;
  }

  run(args: string[], input?: string): string {
    const { status, stdout, stderr } = this.spawn(args, input);
    if (status !== 0) throw new CamError('git', `git ${args[0]} failed in ${this.cwd}: ${stderr.trim()}`);
    return stdout;
  }

  /** Those of the paths that git would refuse to add. */
  ignored(paths: string[]): string[] {
    return this.ask(['check-ignore', '-z', '--stdin'], paths.join('\0'))?.split('\0').filter(Boolean) ?? [];
  }

  private spawn(
    args: string[],
    input: string | undefined,
  ): { status: number | null; stdout: string; stderr: string } {
    const result = spawnSync('git', args, {
      cwd: this.cwd,
      env: this.env.vars,
      input,
      encoding: 'utf8',
      maxBuffer: LIMITS.chatFile * 2,
    });
    if (result.error && errorCode(result.error) !== 'EPIPE') {
      throw new CamError(
        'git',
        `Could not run git in ${this.cwd}: ${result.error.message}.`,
        'Check that git is installed.',
      );
    }
    return result;
  }
}
