import { readLog } from './blame-log.js';
import { printLog, printLogAsMarkdown } from './blame-print.js';
import type { ExitCode } from './errors.js';
import { requireArchive, type PeopleFilters, type Session } from './session.js';

export interface LogFlags extends PeopleFilters {
  revisions?: string[];
  markdown?: boolean;
  all?: boolean;
  limit?: number;
}

const COMMITS_SHOWN = 500;

export function log(
  session: Session,
  { revisions = [], markdown, limit = COMMITS_SHOWN, ...filters }: LogFlags,
): ExitCode {
  const { out } = session;
  const archive = requireArchive(session);
  const { entries, notes } = readLog(session, archive, { ...filters, revisions, limit });
  out.result(entries, () => (markdown ? printLogAsMarkdown(entries) : printLog(entries, out)));
  for (const note of entries.length > 0 || notes.length > 0 ? notes : ['No commit or chat fits.']) {
    out.note(note);
  }
  return out.problems(archive.problems);
}
