import { join } from 'node:path';
import { splitAtPrompts } from './chat-events.js';
import { outlineTurn } from './chat-outline.js';
import { listModels, readDropped, readEvents, REPEATED_PROMPT } from './chat-reading.js';
import { EXIT, UsageError, type ExitCode } from './errors.js';
import { showInPager } from './git-pager.js';
import { wrap } from './output.js';
import { listing, markFork } from './registry-listing.js';
import { renderOutline, renderTurn } from './render-text.js';
import { findArchived, requireArchive, shownPath, type Session } from './session.js';
import { plural } from './text.js';
import { formatMinute } from './times.js';

export interface ShowFlags {
  chat: string;
  turns?: string;
  full?: boolean;
  dropped?: boolean;
  outline?: boolean;
  html?: boolean;
  pager?: boolean;
}

/** `3`, `2-5`, `4-` or `last`, as the first and the last turn. */
export function parseRange(range: string | undefined, count: number): [number, number] {
  if (range === undefined) return [1, count];
  const match = /^(\d*)(-|–|\.\.|:)?(\d*)$/.exec(range.replace(/last/gi, String(count)).replaceAll(' ', ''));
  const first = Number(match?.[1] || 1);
  const last = match?.[2] ? Number(match[3] || count) : first;
  if ((match?.[1] || match?.[3]) && first >= 1 && first <= Math.min(last, count)) {
    return [first, Math.min(last, count)];
  }
  throw new UsageError(
    `--turns cannot be "${range}": the chat has ${plural(count, 'turn')}. Give one such as 3 or last, or a range such as 2-5 or 4-.`,
  );
}

export async function show(session: Session, flags: ShowFlags): Promise<ExitCode> {
  const { out } = session;
  const archive = requireArchive(session);
  const entry = findArchived(session, archive, flags.chat);
  const chat = archive.readChat(entry.id);
  const summary = archive.summarise(entry, chat);
  const events = readEvents(chat);
  const models = listModels(events);
  const all = splitAtPrompts(flags.dropped ? readDropped(chat) : events);
  const [first, last] = parseRange(flags.turns, all.length);
  if (flags.html) {
    const html = (await import('./view-single.js')).renderChatFile(session, archive, entry, {
      turns: [first, last],
      dropped: flags.dropped,
    });
    out.result({ html }, () => [html]);
    return out.problems(archive.problems);
  }
  const turns = all.slice(first - 1, last);

  const outline = flags.outline
    ? turns.map((events, index) => outlineTurn(events, first + index))
    : undefined;

  const print = (): string[] => {
    const { style, columns } = out;
    const facts = [
      (summary.estimated ? '~' : '') + formatMinute(summary.created),
      entry.author,
      models.join(', '),
      plural(all.length, flags.dropped ? 'dropped turn' : 'turn'),
    ];
    return [
      ...wrap(`${entry.code}  ${markFork({ ...entry, ...summary })}`.trim(), columns).map((line) =>
        style.bold(line),
      ),
      style.dim(facts.filter(Boolean).join(' · ')),
      style.dim(shownPath(session, join(session.project.pagesDir, entry.markdown))),
      ...(outline
        ? ['', ...renderOutline(outline, { style, columns })]
        : turns.flatMap((events, index) =>
            renderTurn(events, first + index, { style, columns, full: flags.full }),
          )),
    ];
  };
  const data = {
    ...listing({ ...entry, ...summary }),
    models,
    ...(outline ? { outline } : { events: turns.flat().filter((event) => event !== REPEATED_PROMPT) }),
  };
  out.result(data, () => {
    const lines = print();
    return flags.pager !== false && showInPager(session.env, lines) ? [] : lines;
  });
  return EXIT.done;
}
