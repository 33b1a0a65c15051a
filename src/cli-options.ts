import type { Argv } from 'yargs';
import type { Session } from './session.js';
import { UsageError, type ExitCode } from './errors.js';
import type { OutputFlags } from './output.js';
import type { ProjectFlags } from './project.js';

export type GlobalFlags = ProjectFlags & OutputFlags;

/** What the command line asks for. Each command's code is loaded only when it runs. */
export type Action = ((session: Session) => Promise<ExitCode>) | 'hook';

export type Parser = Argv<GlobalFlags>;
export type Choose = (action: Action) => void;

/** Given twice, an option counts as last given. */
const last = <T>(value: T | T[]): T => (Array.isArray(value) ? value.at(-1)! : value);
export const text = (describe: string) =>
  ({ type: 'string', requiresArg: true, coerce: last<string>, describe }) as const;
export const flag = (describe: string) => ({ type: 'boolean', describe }) as const;
export const positive = (name: string, describe: string) =>
  ({
    type: 'number',
    requiresArg: true,
    describe,
    coerce(value: number | number[]): number {
      const number = last(value);
      if (Number.isInteger(number) && number > 0) return number;
      throw new UsageError(`--${name} must be a whole number from 1.`);
    },
  }) as const;

export const CHAT = {
  type: 'string',
  demandOption: true,
  describe: 'A code, a chat id, or the start of one',
} as const;
const MASK = text("Only codes that fit, such as 'w1-*'");
const SINCE = text('Only chats updated since a date (2026-05-04) or an age (7d)');
export const FILTERS = {
  mask: MASK,
  since: SINCE,
  workstation: text('Only from this workstation: its label, id or w1'),
  mine: flag("Only your own, by git's user.email"),
} as const;
export const ACCEPT_SETTINGS = flag('Go on without a privacy setting that has vanished');
export const SELECTION = {
  context: {
    type: 'string',
    requiresArg: true,
    describe: 'Only this chat; may be repeated',
    coerce: (value: string | string[]) => [value].flat(),
  },
  mask: MASK,
  'dry-run': flag('Show what would happen, and write nothing'),
} as const;
