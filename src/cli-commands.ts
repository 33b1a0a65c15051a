import type { Argv } from 'yargs';
import type { Session } from './session.js';
import { UsageError, type ExitCode } from './errors.js';
import type { OutputFlags } from './output.js';
import type { ProjectFlags } from './project.js';

export type GlobalFlags = ProjectFlags & OutputFlags;

/** What the command line asks for. Each command's code is loaded only when it runs. */
export type Action = ((session: Session) => Promise<ExitCode>) | 'hook';

/** Given twice, an option counts as last given. */
const last = <T>(value: T | T[]): T => (Array.isArray(value) ? value.at(-1)! : value);
export const text = (describe: string) =>
  ({ type: 'string', requiresArg: true, coerce: last<string>, describe }) as const;
export const flag = (describe: string) => ({ type: 'boolean', describe }) as const;
const positive = (name: string, describe: string) =>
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

const CHAT = {
  type: 'string',
  demandOption: true,
  describe: 'A code, a chat id, or the start of one',
} as const;
const MASK = text("Only codes that fit, such as 'w1-*'");
const SINCE = text('Only chats updated since a date (2026-05-04) or an age (7d)');
const FILTERS = {
  mask: MASK,
  since: SINCE,
  workstation: text('Only from this workstation: its label, id or w1'),
  mine: flag("Only your own, by git's user.email"),
} as const;
const ACCEPT_SETTINGS = flag('Go on without a privacy setting that has vanished');
const SELECTION = {
  context: {
    type: 'string',
    requiresArg: true,
    describe: 'Only this chat; may be repeated',
    coerce: (value: string | string[]) => [value].flat(),
  },
  mask: MASK,
  'dry-run': flag('Show what would happen, and write nothing'),
} as const;

export function defineCommands(cli: Argv<GlobalFlags>, choose: (action: Action) => void): Argv<GlobalFlags> {
  return cli
    .command(
      'export',
      "Write this project's chats into the archive",
      (y) =>
        y
          .options({
            ...SELECTION,
            full: flag('Read every chat again, ignoring the cache'),
            'accept-settings': ACCEPT_SETTINGS,
          })
          .example('$0 export', 'Export what is new')
          .example("$0 export --mask 'w1-*'", ''),
      (flags) => choose(async (session) => (await import('./cmd-export.js')).exportCommand(session, flags)),
    )
    .command(
      'sync',
      'Export, and exchange chats with the chats branch',
      (y) =>
        y
          .options({
            'dry-run': SELECTION['dry-run'],
            yes: { ...flag('Do not ask'), alias: 'y' },
            push: flag('With --no-push, only receive'),
            remote: text("A remote's name or a URL (origin)"),
            branch: text('The branch there (cam-chats)'),
            purge: flag("Replace the branch's history with one commit"),
            'accept-settings': ACCEPT_SETTINGS,
            background: { type: 'boolean', hidden: true },
          })
          .example('$0 sync', '')
          .example('$0 sync --remote ~/chats.git', 'Keep them apart'),
      (flags) => choose(async (session) => (await import('./cmd-sync.js')).sync(session, flags)),
    )
    .command(
      'import',
      'Bring archived chats to this workstation',
      (y) =>
        y
          .options({
            ...SELECTION,
            ...FILTERS,
            overwrite: flag('Replace a transcript that has diverged'),
            sidebar: flag("Also write Cursor's database; quit Cursor first"),
            undo: {
              ...flag('Take back the last import'),
              conflicts: ['context', 'overwrite', ...Object.keys(FILTERS)],
            },
          })
          .example('$0 import --dry-run', 'Preview')
          .example('$0 import --sidebar --context w1-11', ''),
      (flags) => choose(async (session) => (await import('./cmd-import.js')).importChats(session, flags)),
    )
    .command(
      'status',
      "Compare Cursor's chats with the archive",
      (y) => y.example('$0 status', ''),
      () => choose(async (session) => (await import('./cmd-status.js')).status(session)),
    )
    .command(
      'list',
      'List archived chats',
      (y) => y.options(FILTERS).example('$0 list --since 7d', ''),
      (flags) => choose(async (session) => (await import('./cmd-list.js')).list(session, flags)),
    )
    .command(
      'show <chat>',
      'Read a chat',
      (y) =>
        y
          .positional('chat', CHAT)
          .options({
            turns: text('Only these turns: 3, 2-5, 4- or last'),
            full: flag('Include thinking and whole output'),
            dropped: flag('Show what edits and compaction removed'),
          })
          .example('$0 show w1-11 --turns 2-5', ''),
      (flags) => choose(async (session) => (await import('./cmd-show.js')).show(session, flags)),
    )
    .command(
      'search [words..]',
      'Search the archive',
      (y) =>
        y
          .positional('words', {
            type: 'string',
            array: true,
            describe: 'Words in any order, and "quoted phrases"',
          })
          .options({
            file: text('Only chats that changed this file'),
            failed: flag('Only tool calls that ended in an error'),
            ...FILTERS,
            limit: positive('limit', 'The most hits to show (20)'),
          })
          .example('$0 search login "session cookie"', '')
          .example('$0 search --file src/login.ts', ''),
      (flags) => {
        const words = [...(flags.words ?? []), ...flags._.slice(1).map(String)];
        choose(async (session) => (await import('./cmd-search.js')).search(session, { ...flags, words }));
      },
    )
    .command(
      'handoff <chats..>',
      'Print a brief to start a new chat from',
      (y) =>
        y
          .positional('chats', { ...CHAT, array: true })
          .options({ tokens: positive('tokens', 'The budget, at 4 characters a token (8000)') })
          .example('$0 handoff w1-11 --tokens 4000', ''),
      ({ chats, tokens }) =>
        choose(async (session) => (await import('./cmd-handoff.js')).handoff(session, chats, tokens)),
    )
    .command('code', 'Label chats: set, unset, list', (y) => defineCodeCommands(y, choose))
    .command(
      'forget <chat>',
      'Remove a chat from the archive for good',
      (y) =>
        y
          .positional('chat', CHAT)
          .options({ yes: { ...flag('Do not ask'), alias: 'y' } })
          .example('$0 forget w1-11', ''),
      ({ chat, yes }) =>
        choose(async (session) => (await import('./cmd-forget.js')).forget(session, chat, yes ?? false)),
    )
    .command(
      'resolve',
      "Settle the archive's conflicts in a git merge",
      (y) => y.example('git pull || $0 resolve', ''),
      () => choose(async (session) => (await import('./cmd-resolve.js')).resolve(session)),
    )
    .command(
      'doctor',
      'Check the set-up and the archive',
      (y) => y.options({ fix: flag('Rebuild what is derived') }).example('$0 doctor --fix', ''),
      ({ fix }) => choose(async (session) => (await import('./cmd-doctor.js')).doctor(session, fix ?? false)),
    )
    .command(
      'init',
      'Write a config for this workstation',
      (y) =>
        y.options({ mcp: flag('Also add the MCP server to .cursor/mcp.json') }).example('$0 init --mcp', ''),
      ({ mcp }) => choose(async (session) => (await import('./cmd-init.js')).init(session, mcp ?? false)),
    )
    .command(
      'paths',
      'Show where CAM looks',
      (y) => y.example('$0 paths --project ~/work/my-app', ''),
      () => choose(async (session) => (await import('./cmd-paths.js')).paths(session)),
    )
    .command('hooks', 'Export after each turn: install, uninstall', (y) => defineHookCommands(y, choose))
    .command(
      'mcp',
      'Serve the archive to agents, over MCP on stdio',
      (y) => y.example('$0 mcp --project ~/work/my-app', ''),
      () => choose(async (session) => (await import('./cmd-mcp.js')).mcp(session)),
    );
}

function defineCodeCommands(cli: Argv<GlobalFlags>, choose: (action: Action) => void): Argv<GlobalFlags> {
  return cli
    .command(
      'set <chat> [code]',
      'Label a chat. With only a code, your latest chat',
      (y) =>
        y
          .positional('chat', CHAT)
          .positional('code', { type: 'string', describe: 'The label' })
          .example('$0 code set w1-11 w1.git.001', '')
          .example('$0 code set w1.git.002', 'Label your latest chat'),
      ({ chat, code }) =>
        choose(async (session) => (await import('./cmd-code.js')).setCode(session, chat, code)),
    )
    .command(
      'unset <chat>',
      'Go back to the automatic code',
      (y) => y.positional('chat', CHAT).example('$0 code unset w1.git.001', ''),
      ({ chat }) => choose(async (session) => (await import('./cmd-code.js')).unsetCode(session, chat)),
    )
    .command(
      'list',
      'List codes and labels',
      (y) => y.example('$0 code list', ''),
      () => choose(async (session) => (await import('./cmd-code.js')).listCodes(session)),
    )
    .example('$0 code set w1-11 w1.git.001', '')
    .demandCommand(1, 'Choose one of: set, unset, list.');
}

function defineHookCommands(cli: Argv<GlobalFlags>, choose: (action: Action) => void): Argv<GlobalFlags> {
  return cli
    .command(
      'install',
      'Add the export to .cursor/hooks.json',
      (y) =>
        y
          .options({ sync: flag('Also sync in the background, in this clone') })
          .example('$0 hooks install --sync', ''),
      ({ sync }) => choose(async (session) => (await import('./cmd-hooks.js')).installHooks(session, sync)),
    )
    .command(
      'uninstall',
      'Take it out again',
      (y) => y.example('$0 hooks uninstall', ''),
      () => choose(async (session) => (await import('./cmd-hooks.js')).uninstallHooks(session)),
    )
    .command('run', false, {}, () => choose('hook'))
    .example('$0 hooks install', '')
    .demandCommand(1, 'Choose one of: install, uninstall.');
}
