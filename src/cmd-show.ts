import { join } from 'node:path';
import { splitAtPrompts } from './chat-events.js';
import { listModels, readDropped, readEvents } from './chat-reading.js';
import { EXIT, UsageError, type ExitCode } from './errors.js';
import { wrap } from './output.js';
import { listing } from './registry-listing.js';
import { findChat } from './registry-select.js';
import { renderTurn } from './render-text.js';
import { requireArchive, shownPath, type Session } from './session.js';
import { plural, printable } from './text.js';
import { formatMinute } from './times.js';

export interface ShowFlags {
  chat: string;
  turns?: string;
  full?: boolean;
  dropped?: boolean;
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

export function show(session: Session, flags: ShowFlags): ExitCode {
  const { out } = session;
  const archive = requireArchive(session);
  const entry = findChat(archive.chats, flags.chat);
  const chat = archive.readChat(entry.id);
  const summary = archive.summarise(entry, chat);
  const events = readEvents(chat);
  const models = listModels(events);
  const all = splitAtPrompts(flags.dropped ? readDropped(chat) : events);
  const [first, last] = parseRange(flags.turns, all.length);
  const turns = all.slice(first - 1, last);

  out.result({ ...listing({ ...entry, ...summary }), models, events: turns.flat() }, () => {
    const { style, columns } = out;
    const facts = [
      (summary.estimated ? '~' : '') + formatMinute(summary.created),
      printable(entry.workstation ?? ''),
      models.join(', '),
      plural(all.length, flags.dropped ? 'dropped turn' : 'turn'),
    ];
    return [
      ...wrap(`${entry.code}  ${summary.title}`.trim(), columns).map((line) => style.bold(line)),
      style.dim(facts.filter(Boolean).join(' · ')),
      style.dim(shownPath(session, join(session.project.pagesDir, entry.markdown))),
      ...turns.flatMap((events, index) =>
        renderTurn(events, first + index, { style, columns, full: flags.full }),
      ),
    ];
  });
  return EXIT.done;
}
