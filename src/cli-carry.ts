import { ACCEPT_SETTINGS, FILTERS, flag, SELECTION, text, type Choose, type Parser } from './cli-options.js';

export function defineCarrying(cli: Parser, choose: Choose): Parser {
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
            push: flag('Send too; --no-push only receives'),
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
            cli: { ...flag('Also write stores for agent --resume'), conflicts: 'sidebar' },
            undo: {
              ...flag('Take back the last import'),
              conflicts: ['context', 'overwrite', 'cli', ...Object.keys(FILTERS)],
            },
          })
          .example('$0 import --dry-run', 'Preview')
          .example('$0 import --sidebar --context w1-11', '')
          .example('$0 import --cli --context w1-11', ''),
      (flags) => choose(async (session) => (await import('./cmd-import.js')).importChats(session, flags)),
    )
    .command(
      'status',
      "Compare Cursor's chats with the archive",
      (y) => y.example('$0 status', ''),
      () => choose(async (session) => (await import('./cmd-status.js')).status(session)),
    );
}
