import { readLog } from './blame-log.js';
import { printLog, printLogAsMarkdown } from './blame-print.js';
import type { ExitCode } from './errors.js';
import { requireArchive, type PeopleFilters, type Session } from './session.js';

export interface LogFlags extends PeopleFilters {
  revisions?: string[];
  markdown?: boolean;
  withText?: boolean;
  all?: boolean;
  limit?: number;
}

const COMMITS_SHOWN = 500;

export async function log(
  session: Session,
  { revisions = [], markdown, withText, limit = COMMITS_SHOWN, ...filters }: LogFlags,
): Promise<ExitCode> {
  const { out } = session;
  const archive = requireArchive(session);
  const { entries, notes } = readLog(session, archive, { ...filters, revisions, limit });
  const citing =
    markdown &&
    (await import('./review-links.js')).createCiting(
      session,
      archive,
      entries.find(({ commit }) => commit)?.commit ?? undefined,
      withText,
    );
  out.result(entries, () => (citing ? printLogAsMarkdown(entries, citing) : printLog(entries, out)));
  for (const note of entries.length > 0 || notes.length > 0 ? notes : ['No commit or chat fits.']) {
    out.note(note);
  }
  return out.problems(archive.problems);
}
