import yargs from 'yargs';
import { defineAsking } from './cli-ask.js';
import { defineCarrying } from './cli-carry.js';
import { defineSetup, defineUpkeep } from './cli-maintain.js';
import { flag, text, type Action, type Choose, type Parser } from './cli-options.js';
import { reportFailure, runInSession } from './cli-run.js';
import { openArchive } from './session.js';
import type { Environment } from './environment.js';
import { attempt, EXIT, UsageError, type ExitCode, type Problem } from './errors.js';
import { Output } from './output.js';
import { openProject } from './project.js';
import { VERSION } from './package-info.js';

const GLOBAL_OPTIONS = {
  config: { ...text('The config file'), alias: 'c' },
  project: text('The project folder'),
  'cursor-dir': text('In place of ~/.cursor/projects'),
  'cursor-user-data-dir': text("Cursor's User folder"),
  json: flag('Print one JSON document'),
  quiet: flag('Print only results, warnings and errors'),
  verbose: flag('Say what CAM looks at, and why it chooses as it does'),
};
/** In the order in which they are listed, the daily ones first. */
const JOBS = [
  { heading: 'Carry chats', first: 'export', define: defineCarrying },
  { heading: 'Ask the archive', first: 'blame', define: defineAsking },
  { heading: 'Look after it', first: 'code', define: defineUpkeep },
  { heading: 'Set up', first: 'init', define: defineSetup },
];
const TAKES_A_CHAT = /^(?:show|handoff|forget|code (?:set|unset))\b|--context$/;

function createParser(env: Environment, choose: Choose): Parser {
  const cli = yargs()
    .scriptName('cam')
    .usage('Keep Cursor chats in your git repository.\n\n$0 <command> [options]')
    // Left to itself, yargs takes the version from the host project and the language from the locale.
    .version(VERSION)
    .locale('en')
    .parserConfiguration({ 'parse-positional-numbers': false, 'dot-notation': false })
    .options(GLOBAL_OPTIONS)
    .group([...Object.keys(GLOBAL_OPTIONS), 'help', 'version'], 'Global options:')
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
  for (const { define } of JOBS) define(cli, choose);
  return cli.completion('completion', 'Print a script for shell completion');
}

/** yargs knows only one list of commands. */
function groupCommands(help: string): string {
  return JOBS.reduce(
    (text, { heading, first }) => text.replace(new RegExp(`^(?= {2}cam ${first} )`, 'm'), `\n${heading}:\n`),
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
  const problems: Problem[] = [];
  const out = await Output.create(env, { verbose: args.includes('--verbose') });
  const codes = attempt('', problems, () => codesStarting(env, out, args.at(-1) ?? '')) ?? [];
  for (const { message } of problems) out.debug(message);
  out.result(codes, () => codes);
  return EXIT.done;
}

export async function runCommand(args: string[], env: Environment): Promise<ExitCode> {
  try {
    if (wantsCode(args)) return await completeCode(args, env);
    let action: Action | undefined;
    let help = '';
    const parser: Parser = createParser(env, (chosen) => {
      action = chosen;
      // Next, yargs lays out a help text that no one will see. That is quicker with no wrapping.
      parser.wrap(null);
    });
    const flags = await parser.parseAsync(
      args.length > 0 ? args : ['--help'],
      {},
      (_error, _flags, output) => void (help = output),
    );
    if (action === 'hook') return await (await import('./cmd-hooks-run.js')).runHook(env, flags);
    if (action) return await runInSession(env, flags, action);
    env.stdout.write(`${flags._.length === 0 ? groupCommands(help) : help}\n`);
    return args.length > 0 ? EXIT.done : EXIT.usage;
  } catch (error) {
    // The arguments could not be parsed, and this is a good enough guess for saying so.
    return reportFailure(await Output.create(env, { json: args.includes('--json') }), error);
  }
}
