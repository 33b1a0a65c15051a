import { CHAT, FILTERS, flag, positive, text, type Choose, type Parser } from './cli-options.js';
import { UsageError } from './errors.js';

export function defineAsking(cli: Parser, choose: Choose): Parser {
  return cli
    .command(
      'blame [file]',
      'Say which chat wrote each line, and why',
      (y) =>
        y
          .positional('file', {
            type: 'string',
            describe: 'FILE, FILE:LINE or FILE:FROM-TO',
          })
          .example('$0 blame src/login.ts:42', 'Why is this line so?')
          .example('$0 blame src/login.ts', 'The whole file'),
      (flags) => {
        // As with git, the file may follow `--`.
        const [file, ...more] = [flags.file ?? [], flags._.slice(1).map(String)].flat();
        if (file === undefined || more.length > 0) throw new UsageError('Give one file.');
        choose(async (session) => (await import('./cmd-blame.js')).blame(session, file));
      },
    )
    .command(
      'log [revisions..]',
      'List commits with the chats behind them',
      (y) =>
        y
          .positional('revisions', {
            type: 'string',
            array: true,
            describe: "A range such as main..HEAD, or one commit's hash",
          })
          .options({
            markdown: flag("For a pull request's description"),
            ...FILTERS,
            since: text('Only since a date (2026-05-04) or an age (7d)'),
            limit: positive('limit', 'The most commits to look at (500)'),
          })
          .example('$0 log main..HEAD --markdown', "A branch's story")
          .example('$0 log --since 7d --mine', 'What did I do last week?'),
      (flags) => {
        const revisions = [...(flags.revisions ?? []), ...flags._.slice(1).map(String)];
        choose(async (session) => (await import('./cmd-log.js')).log(session, { ...flags, revisions }));
      },
    )
    .command(
      'search [words..]',
      'Search the archive',
      (y) =>
        y
          .positional('words', {
            type: 'string',
            array: true,
            describe: 'A question, words in any order, or "quoted phrases"',
          })
          .options({
            file: text('Only chats that changed this file'),
            failed: flag('Only tool calls that ended in an error'),
            ...FILTERS,
            limit: positive('limit', 'The most hits to show (20)'),
          })
          .example('$0 search "why did we drop Redis?"', '')
          .example('$0 search login "session cookie"', '')
          .example('$0 search --file src/login.ts', ''),
      (flags) => {
        const words = [...(flags.words ?? []), ...flags._.slice(1).map(String)];
        choose(async (session) => (await import('./cmd-search.js')).search(session, { ...flags, words }));
      },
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
      'handoff <chats..>',
      'Print a brief to start a new chat from',
      (y) =>
        y
          .positional('chats', { ...CHAT, array: true })
          .options({ tokens: positive('tokens', 'The budget, at 4 characters a token (8000)') })
          .example('$0 handoff w1-11 --tokens 4000', ''),
      ({ chats, tokens }) =>
        choose(async (session) => (await import('./cmd-handoff.js')).handoff(session, chats, tokens)),
    );
}
