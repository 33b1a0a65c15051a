import type { ExitCode } from './errors.js';
import {
  ACCEPT_SETTINGS,
  CHAT,
  CHATS,
  count,
  DRY_RUN,
  FILTERS,
  flag,
  list,
  QUERY,
  RANGE,
  REVISIONS,
  SEARCH,
  SELECTION,
  SOME_CHATS,
  text,
  YES,
  type Option,
  type Options,
  type Values,
} from './options.js';
import type { Session } from './session.js';

/** `rest` has the words after `--`. */
type RunCommand<Flags> = (session: Session, flags: Flags & { rest: string[] }) => Promise<ExitCode>;

export interface Command {
  /** With its arguments, as in `show <chat>`. */
  usage: string;
  /** Empty for one that help leaves out. */
  describe: string;
  positionals?: Options;
  options?: Options;
  /** A command line after `cam`, and what it is for. */
  examples?: [string, string?][];
  /** Each command's code is loaded only when it runs. The hook opens a session of its own. */
  run?: RunCommand<never> | 'hook';
  commands?: Command[];
}

/** Gives `run` the types of the command's own options. */
function command<P extends Options = Record<never, Option>, O extends Options = Record<never, Option>>(
  definition: Omit<Command, 'positionals' | 'options' | 'run'> & {
    positionals?: P;
    options?: O;
    run: RunCommand<Values<P & O>>;
  },
): Command {
  return definition;
}

/** Chats as plain arguments mean the same as `--context`. */
function withNamedChats<F extends { chats?: string[]; context?: string[] }>(flags: F): F {
  return flags.chats?.length ? { ...flags, context: [...flags.chats, ...(flags.context ?? [])] } : flags;
}

const CARRY = [
  command({
    usage: 'export [chats..]',
    describe: "Write this project's chats into the archive",
    positionals: { chats: SOME_CHATS },
    options: {
      ...SELECTION,
      full: flag("Read every chat again, under today's rules"),
      yes: { ...YES, describe: 'With --full, withhold what it lists' },
      acceptSettings: ACCEPT_SETTINGS,
    },
    examples: [
      ['export', 'Export what is new'],
      ['export last', 'Only your latest chat'],
    ],
    run: async (session, flags) =>
      (await import('./cmd-export.js')).exportCommand(session, withNamedChats(flags)),
  }),
  command({
    usage: 'sync',
    describe: 'Export, and exchange chats with the chats branch',
    options: {
      dryRun: DRY_RUN,
      yes: YES,
      push: flag('Send too; --no-push only receives'),
      remote: text("A remote's name or a URL (origin)"),
      branch: text('The branch there (cam-chats)'),
      purge: flag("Replace the branch's history with one commit"),
      acceptSettings: ACCEPT_SETTINGS,
      whenDue: { ...text("Wait for the hook's request with this id"), hidden: true },
      background: { ...flag('With no one to ask'), hidden: true },
    },
    examples: [['sync'], ['sync --remote ~/chats.git', 'Keep them apart']],
    run: async (session, flags) => (await import('./cmd-sync.js')).sync(session, flags),
  }),
  command({
    usage: 'import [chats..]',
    describe: 'Bring archived chats to this workstation',
    positionals: { chats: SOME_CHATS },
    options: {
      ...SELECTION,
      ...FILTERS,
      overwrite: flag('Replace a transcript that has diverged'),
      sidebar: flag("Also write Cursor's database; quit Cursor first"),
      cli: { ...flag('Also write stores for agent --resume'), conflicts: ['sidebar'] },
      undo: {
        ...flag('Take back the last import'),
        conflicts: ['context', 'overwrite', 'cli', ...Object.keys(FILTERS)],
      },
    },
    examples: [['import --dry-run', 'Preview'], ['import w1-11 --sidebar'], ['import last --cli']],
    run: async (session, flags) =>
      (await import('./cmd-import.js')).importChats(session, withNamedChats(flags)),
  }),
  command({
    usage: 'status',
    describe: 'Say what needs doing',
    options: { all: flag('List each chat that differs from the archive') },
    examples: [['status']],
    run: async (session, { all }) => (await import('./cmd-status.js')).status(session, all),
  }),
];

const WITH_TEXT = flag('Quote chats even if they live in a private place');
const PAGER = flag("Use git's pager; --no-pager does not");

const HTML = flag('Print a web page, as one file to pass on');

const ASK = [
  command({
    usage: 'view [target]',
    describe: 'Open the chats, code and reviews in a browser',
    positionals: { target: text('A chat, FILE, FILE:LINE or a range') },
    options: {
      port: count('The port; by default a free one'),
      open: flag('Open the browser; --no-open does not'),
    },
    examples: [['view'], ['view src/login.ts:42'], ['view main..HEAD']],
    run: async (session, flags) => (await import('./cmd-view.js')).view(session, flags),
  }),
  command({
    usage: 'review [range]',
    describe: 'See a branch through the chats that wrote it',
    positionals: { range: text(RANGE) },
    options: {
      patch: { ...flag('Show the added lines under each turn'), alias: 'p' },
      markdown: flag('For a pull request or a CI summary'),
      html: { ...HTML, conflicts: ['markdown'] },
      withText: WITH_TEXT,
      pager: PAGER,
    },
    examples: [['review', 'This branch, with uncommitted work'], ['review main..feature --markdown']],
    run: async (session, flags) => (await import('./cmd-review.js')).review(session, flags),
  }),
  command({
    usage: 'blame [file]',
    describe: 'Say which chat wrote each line, and why',
    positionals: { file: text('FILE, FILE:LINE or FILE:FROM-TO') },
    examples: [
      ['blame src/login.ts:42', 'Why is this line so?'],
      ['blame src/login.ts', 'The whole file'],
    ],
    run: async (session, { file = [], rest }) =>
      (await import('./cmd-blame.js')).blame(session, [file, rest].flat()),
  }),
  command({
    usage: 'log [revisions..]',
    describe: 'List commits with the chats behind them',
    positionals: { revisions: list(REVISIONS) },
    options: {
      markdown: flag("For a pull request's description"),
      withText: WITH_TEXT,
      ...FILTERS,
      all: flag('Of every branch'),
      limit: { ...count('The most commits to look at (500)'), alias: 'n' },
    },
    examples: [
      ['log main..HEAD --markdown', "A branch's story"],
      ['log --since 7d --mine', 'What did I do last week?'],
    ],
    run: async (session, { revisions = [], rest, ...flags }) =>
      (await import('./cmd-log.js')).log(session, { ...flags, revisions: [...revisions, ...rest] }),
  }),
  command({
    usage: 'search [words..]',
    describe: 'Search the archive',
    positionals: { words: list(QUERY) },
    options: { ...SEARCH, limit: count('The most hits to show (20)') },
    examples: [
      ['search "why did we drop Redis?"'],
      ['search login "session cookie"'],
      ['search --file src/login.ts'],
    ],
    run: async (session, { words = [], rest, ...flags }) =>
      (await import('./cmd-search.js')).search(session, { ...flags, words: [...words, ...rest] }),
  }),
  command({
    usage: 'list',
    describe: 'List archived chats',
    options: FILTERS,
    examples: [['list --since 7d']],
    run: async (session, flags) => (await import('./cmd-list.js')).listArchive(session, flags),
  }),
  command({
    usage: 'show <chat>',
    describe: 'Read a chat',
    positionals: { chat: CHAT },
    options: {
      turns: text('Only these turns: 3, 2-5, 4- or last'),
      full: flag('Include thinking and whole output'),
      dropped: flag('Show what edits and compaction removed'),
      outline: { ...flag('Each turn in a line or two'), conflicts: ['full', 'html'] },
      html: HTML,
      pager: PAGER,
    },
    examples: [['show last --outline'], ['show w1-11 --turns 2-5']],
    run: async (session, flags) => (await import('./cmd-show.js')).show(session, flags),
  }),
  command({
    usage: 'handoff <chats..>',
    describe: 'Print a brief to start a new chat from',
    positionals: { chats: CHATS },
    options: { tokens: count('The budget, at 4 characters a token (8000)') },
    examples: [['handoff w1-11 --tokens 4000']],
    run: async (session, { chats, tokens }) =>
      (await import('./cmd-handoff.js')).handoff(session, chats, tokens),
  }),
];

const LOOK_AFTER: Command[] = [
  {
    usage: 'code',
    describe: 'Label chats: set, unset, list',
    examples: [['code set w1-11 w1.git.001']],
    commands: [
      command({
        usage: 'set <chat> [code]',
        describe: 'Label a chat. With only a code, your latest chat',
        positionals: { chat: CHAT, code: text('The label') },
        examples: [['code set w1-11 w1.git.001'], ['code set w1.git.002', 'Label your latest chat']],
        run: async (session, { chat, code }) => (await import('./cmd-code.js')).setCode(session, chat, code),
      }),
      command({
        usage: 'unset <chat>',
        describe: 'Go back to the automatic code',
        positionals: { chat: CHAT },
        examples: [['code unset w1.git.001']],
        run: async (session, { chat }) => (await import('./cmd-code.js')).unsetCode(session, chat),
      }),
      command({
        usage: 'list',
        describe: 'List codes and labels',
        examples: [['code list']],
        run: async (session) => (await import('./cmd-code.js')).listCodes(session),
      }),
    ],
  },
  command({
    usage: 'forget [chat]',
    describe: 'Remove a chat, some turns or a text for good',
    positionals: { chat: text(CHAT.describe) },
    options: {
      turns: text('Only these turns: 3, or 3,5-6'),
      dropped: flag('Count them as show --dropped does'),
      text: { ...flag('A text from stdin, from every chat'), conflicts: ['turns'] },
      yes: YES,
    },
    examples: [
      ['forget w1-11'],
      ['forget w1-11 --turns 3,5-6'],
      ['forget --text', 'Asks for the text, and hides it'],
    ],
    run: async (session, flags) => (await import('./cmd-forget.js')).forget(session, flags),
  }),
  command({
    usage: 'resolve',
    describe: "Settle the archive's conflicts in a git merge",
    examples: [['resolve', 'After a git pull that stopped at conflicts']],
    run: async (session) => (await import('./cmd-resolve.js')).resolve(session),
  }),
  command({
    usage: 'doctor',
    describe: 'Check the set-up and the archive',
    options: {
      fix: flag('Rebuild what is derived'),
      dismiss: flag("Stop saying what git's history still has"),
      acceptSettings: flag('With --fix, go on without damaged private state'),
    },
    examples: [['doctor --fix']],
    run: async (session, flags) => (await import('./cmd-doctor.js')).doctor(session, flags),
  }),
];

const SET_UP: Command[] = [
  command({
    usage: 'init',
    describe: 'Set CAM up in this clone',
    options: {
      home: { ...text('Where the chats live'), choices: ['branch', 'tree'] },
      hook: flag('Export after each turn, through .cursor/hooks.json'),
      mcp: flag("Add the agent's tools to .cursor/mcp.json"),
      acceptSettings: ACCEPT_SETTINGS,
    },
    examples: [['init', 'Asks what it needs'], ['init --home branch --hook --mcp']],
    run: async (session, flags) => (await import('./cmd-init.js')).init(session, flags),
  }),
  {
    usage: 'hooks',
    describe: 'Export after each turn: install, uninstall',
    examples: [['hooks install']],
    commands: [
      command({
        usage: 'install',
        describe: 'Add the export to .cursor/hooks.json',
        options: {
          sync: flag('Also sync in the background, in this clone'),
          acceptSettings: ACCEPT_SETTINGS,
        },
        examples: [['hooks install --sync']],
        run: async (session, flags) => (await import('./cmd-hooks.js')).installHooks(session, flags),
      }),
      command({
        usage: 'uninstall',
        describe: 'Take it out again',
        examples: [['hooks uninstall']],
        run: async (session) => (await import('./cmd-hooks.js')).uninstallHooks(session),
      }),
      { usage: 'run', describe: '', run: 'hook' },
    ],
  },
  command({
    usage: 'mcp',
    describe: 'Serve the archive to agents, over MCP on stdio',
    examples: [['mcp --project ~/work/my-app']],
    run: async (session) => (await import('./cmd-mcp.js')).mcp(session),
  }),
  command({
    usage: 'paths',
    describe: 'Show where CAM looks',
    examples: [['paths --project ~/work/my-app']],
    run: async (session) => (await import('./cmd-paths.js')).paths(session),
  }),
];

/** Under their headings in the help, the daily ones first. */
export const COMMANDS: Record<string, Command[]> = {
  'Carry chats': CARRY,
  'Ask the archive': ASK,
  'Look after it': LOOK_AFTER,
  'Set up': SET_UP,
};

export const GLOBAL_OPTIONS = {
  config: { ...text('The config file'), alias: 'c' },
  project: text('The project folder'),
  cursorDir: text('In place of ~/.cursor/projects'),
  cursorUserDataDir: text("Cursor's User folder"),
  json: flag('Print one JSON document'),
  quiet: flag('Print only results, warnings and errors'),
  verbose: flag('Say what CAM looks at, and why it chooses as it does'),
};
