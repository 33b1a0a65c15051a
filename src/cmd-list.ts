import type { ExitCode } from './errors.js';
import { fit, table } from './output.js';
import { inReadingOrder, listing, markFork } from './registry-listing.js';
import { HOW_TO_GET_ONE, listFiltered, openArchive, type PeopleFilters, type Session } from './session.js';
import { oneLine } from './text.js';
import { formatDay } from './times.js';

export function listArchive(session: Session, filters: PeopleFilters): ExitCode {
  const { out, project } = session;
  const archive = openArchive(session);
  const chats = inReadingOrder(listFiltered(session, archive, filters));
  if (chats.length === 0) {
    out.note(
      archive.exists
        ? 'No chats match.'
        : `There is no archive in ${project.archiveDir} yet. ${HOW_TO_GET_ONE}`,
    );
  }
  out.result(chats.map(listing), () => {
    const rows = chats.map((chat) => [
      '↳ '.repeat(chat.depth) + (chat.code || chat.id.slice(0, 8)),
      oneLine(markFork(chat)),
      (chat.estimated ? '~' : '') + formatDay(chat.updated),
      fit(chat.author ?? '-', out.columns && 14),
      String(chat.messages).padStart(4),
    ]);
    const dress = (cell: string, column: number, row: number): string =>
      row === 0 ? out.style.dim(cell) : column === 0 ? out.style.bold(cell) : cell;
    return rows.length > 0
      ? table([['CODE', 'TITLE', 'DATE', 'AUTHOR', 'MSGS'], ...rows], {
          columns: out.columns,
          flexible: 1,
          dress,
        })
      : [];
  });
  return out.problems(archive.problems);
}
