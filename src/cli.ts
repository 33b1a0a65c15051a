import yargs, { type Argv, type Options as YargsOption } from 'yargs';
import { COMMANDS, GLOBAL_OPTIONS, type Command } from './cli-commands.js';
import type { Environment } from './environment.js';
import { EXIT, UsageError, type ExitCode } from './errors.js';
import type { Option, Options, Values } from './options.js';
import { Output } from './output.js';
import { VERSION } from './package-info.js';
import { openProject } from './project.js';
import { openArchive } from './session.js';
import { reportFailure, runInSession } from './session-open.js';

const TAKES_A_CHAT = /^(?:show|view|handoff|forget|import|export|code (?:set|unset))\b|--context$/;

type Choose = (run: NonNullable<Command['run']>) => void;

const nameCommand = ({ usage }: Command): string => usage.split(' ')[0]!;

/** Given twice, an option counts as last given. */
const takeLast = <T>(value: T | T[]): T => (Array.isArray(value) ? value.at(-1)! : value);

function toYargsOption(
  name: string,
  { type, describe, alias, choices, conflicts, hidden }: Option,
): YargsOption {
  const shared = {
    describe,
    hidden,
    ...(choices && { choices }),
    ...(alias && { alias }),
    ...(conflicts && { conflicts }),
  };
  if (type === 'flag') return { ...shared, type: 'boolean' };
  const coerce = {
    text: takeLast,
    list: (value: string | string[]) => [value].flat(),
    count: (value: number | number[]): number => {
      const number = takeLast(value);
      if (Number.isInteger(number) && number > 0) return number;
      throw new UsageError(`--${name} must be a whole number from 1.`);
    },
  }[type];
  return { ...shared, type: type === 'count' ? 'number' : 'string', requiresArg: true, coerce };
}

/** `dryRun` is typed as `--dry-run`, and yargs hands it back under both names. */
function toYargsOptions(options: Options): Record<string, YargsOption> {
  return Object.fromEntries(
    Object.entries(options).map(([key, option]) => {
      const name = key.replace(/[A-Z]/g, '-$&').toLowerCase();
      return [name, toYargsOption(name, option)];
    }),
  );
}

function addCommand(parent: Argv, command: Command, choose: Choose): void {
  const { usage, describe, positionals = {}, options = {}, examples = [], commands, run } = command;
  const build = (cli: Argv): void => {
    for (const [name, option] of Object.entries(positionals)) {
      cli.positional(name, { type: 'string', describe: option.describe, array: option.type === 'list' });
    }
    cli.options(toYargsOptions(options));
    for (const [line, purpose = ''] of examples) cli.example(`$0 ${line}`, purpose);
    if (!commands) return;
    for (const below of commands) addCommand(cli, below, choose);
    cli.demandCommand(
      1,
      `Choose one of: ${commands
        .filter((one) => one.describe)
        .map(nameCommand)
        .join(', ')}.`,
    );
  };
  const handle = (): void => run && choose(run);
  if (describe) parent.command(usage, describe, build, handle);
  else parent.command(usage, false, build, handle);
}

function createParser(env: Environment, choose: Choose): Argv {
  const globalOptions = toYargsOptions(GLOBAL_OPTIONS);
  const cli = yargs()
    .scriptName('cam')
    .usage('Keep Cursor chats in your git repository.\n\n$0 <command> [options]')
    // Left to itself, yargs takes the version from the host project and the language from the locale.
    .version(VERSION)
    .locale('en')
    .parserConfiguration({ 'parse-positional-numbers': false, 'dot-notation': false })
    .options(globalOptions)
    .group([...Object.keys(globalOptions), 'help', 'version'], 'Global options:')
    .alias('help', 'h')
    .wrap(Math.min(env.stdout.columns ?? 80, 100))
    .strict()
    .recommendCommands()
    .demandCommand(1, 'Give a command.')
    .fail((message: string | null, error: Error) => {
      throw new UsageError(
        `${message ?? error.message}\nRun cam --help to see the commands, or add --help to one.`,
      );
    });
  for (const command of Object.values(COMMANDS).flat()) addCommand(cli, command, choose);
  return cli.completion('completion', 'Print a script for shell completion');
}

/** yargs knows only one list of commands. */
function groupCommands(help: string): string {
  return Object.entries(COMMANDS).reduce(
    (text, [heading, [first]]) =>
      text.replace(new RegExp(`^(?= {2}cam ${nameCommand(first!)} )`, 'm'), `\n${heading}:\n`),
    help.replace('\nCommands:\n', ''),
  );
}

/** The shell passes the words typed so far, and the last is the one to complete. yargs completes all but codes. */
function wantsCode([first, , ...words]: string[]): boolean {
  return (
    first === '--get-yargs-completions' &&
    !words.at(-1)?.startsWith('-') &&
    TAKES_A_CHAT.test(words.slice(0, -1).join(' '))
  );
}

function codesStarting(env: Environment, out: Output, typed: string): string[] {
  const { chats } = openArchive({ env, out, project: openProject(env, {}, out.debug) });
  return [...new Set(chats.flatMap(({ code, automaticCode }) => [code, automaticCode]))].filter(
    (code) => code && code.startsWith(typed),
  );
}

/** A warning would land in the middle of the line being typed, so a failure is told only with --verbose. */
async function completeCode(args: string[], env: Environment): Promise<ExitCode> {
  const out = await Output.create(env, { verbose: args.includes('--verbose') });
  const codes = out.tryQuietly('', () => codesStarting(env, out, args.at(-1) ?? '')) ?? [];
  out.result(codes, () => codes);
  return EXIT.done;
}

export async function runCommand(args: string[], env: Environment): Promise<ExitCode> {
  try {
    if (wantsCode(args)) return await completeCode(args, env);
    let run = undefined as Command['run'];
    let help = '';
    const parser: Argv = createParser(env, (chosen) => {
      run = chosen;
      // Next, yargs lays out a help text that no one will see. That is quicker with no wrapping.
      parser.wrap(null);
    });
    const parsed = await parser.parseAsync(
      args.length > 0 ? args : ['--help'],
      {},
      (_error, _flags, output) => void (help = output),
    );
    const flags = parsed as Values<typeof GLOBAL_OPTIONS> & typeof parsed;
    const action = run;
    if (action === 'hook') return await (await import('./cmd-hooks-run.js')).runHook(env, flags);
    // The command's own options have been checked against its table.
    const values = { ...flags, rest: flags._.slice(1).map(String) } as never;
    if (action) return await runInSession(env, flags, (session) => action(session, values));
    env.stdout.write(`${flags._.length === 0 ? groupCommands(help) : help}\n`);
    return args.length > 0 ? EXIT.done : EXIT.usage;
  } catch (error) {
    // The arguments could not be parsed, and this is a good enough guess for saying so.
    return reportFailure(await Output.create(env, { json: args.includes('--json') }), error);
  }
}
