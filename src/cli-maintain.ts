import { CHAT, flag, type Choose, type Parser } from './cli-options.js';

function defineCodeCommands(cli: Parser, choose: Choose): Parser {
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

function defineHookCommands(cli: Parser, choose: Choose): Parser {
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

export function defineUpkeep(cli: Parser, choose: Choose): Parser {
  return cli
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
      (y) => y.example('$0 resolve', 'After a git pull that stopped at conflicts'),
      () => choose(async (session) => (await import('./cmd-resolve.js')).resolve(session)),
    )
    .command(
      'doctor',
      'Check the set-up and the archive',
      (y) => y.options({ fix: flag('Rebuild what is derived') }).example('$0 doctor --fix', ''),
      ({ fix }) => choose(async (session) => (await import('./cmd-doctor.js')).doctor(session, fix ?? false)),
    );
}

export function defineSetup(cli: Parser, choose: Choose): Parser {
  return cli
    .command(
      'init',
      'Write a config for this workstation',
      (y) =>
        y.options({ mcp: flag('Also add the MCP server to .cursor/mcp.json') }).example('$0 init --mcp', ''),
      ({ mcp }) => choose(async (session) => (await import('./cmd-init.js')).init(session, mcp ?? false)),
    )
    .command('hooks', 'Export after each turn: install, uninstall', (y) => defineHookCommands(y, choose))
    .command(
      'mcp',
      'Serve the archive to agents, over MCP on stdio',
      (y) => y.example('$0 mcp --project ~/work/my-app', ''),
      () => choose(async (session) => (await import('./cmd-mcp.js')).mcp(session)),
    )
    .command(
      'paths',
      'Show where CAM looks',
      (y) => y.example('$0 paths --project ~/work/my-app', ''),
      () => choose(async (session) => (await import('./cmd-paths.js')).paths(session)),
    );
}
