import { relative, resolve } from 'node:path';
import { requireArchive, shownPath, type Session } from './session.js';
import { UsageError, type ExitCode } from './errors.js';
import { exists } from './files.js';
import { fit, wrap } from './output-layout.js';
import { isInside } from './path-rules.js';
import { searchArchive, type Hit } from './search-archive.js';
import { listFiltered, type PeopleFilters } from './session-filters.js';
import { plural } from './text.js';
import { applyEdits } from './text-edits.js';
import { formatDay } from './times.js';

export interface SearchFlags extends PeopleFilters {
  words: string[];
  file?: string;
  failed?: boolean;
  limit?: number;
}

const HITS_SHOWN = 20;

/** A path as the chats name it: relative to the project, with forward slashes. */
function projectPath({ env, project }: Session, file: string): string {
  const typed = file.replaceAll('\\', '/');
  const absolute = resolve(env.cwd, typed);
  const root = [project.root, project.scope.realRoot].find((folder) => isInside(absolute, folder));
  const isFromHere = exists(absolute) || /^(?:\.|\/|\w:)/.test(typed);
  return (root && isFromHere ? relative(root, absolute).replaceAll('\\', '/') : typed).replace(/\/$/, '');
}

function hitLines(session: Session, hit: Hit, hasWords: boolean): string[] {
  const { style, columns } = session.out;
  const width = columns && columns - 2;
  const marks = hit.highlights.map((span) => ({
    ...span,
    text: style.bold(style.yellow(hit.snippet.slice(span.start, span.end))),
  }));
  const snippet = wrap(applyEdits(hit.snippet, marks), width);
  const calls = (hit.calls ?? []).map(({ turn, summary }) => fit(`turn ${turn}: ${summary}`, width));
  const place = shownPath(session, resolve(session.project.pagesDir, hit.markdown));
  const code = hit.code || hit.id.slice(0, 8);
  const facts = `${formatDay(hit.updated)}, turn ${hit.turn}`;
  const title = fit(hit.title, columns && columns - code.length - facts.length - 4);
  return [
    `${style.bold(code)}  ${title}  ${style.dim(facts)}`,
    ...[...(hasWords ? snippet : []), ...calls, style.dim(place)].map((line) => `  ${line}`),
    '',
  ];
}

export function search(session: Session, flags: SearchFlags): ExitCode {
  const { out } = session;
  const loose = flags.words.join(' ').trim();
  if (!loose.replaceAll('"', '') && !flags.file && !flags.failed) {
    throw new UsageError('Give words to search for, --file or --failed.');
  }
  const archive = requireArchive(session);
  const chats = listFiltered(session, archive, flags);
  const question = { file: flags.file && projectPath(session, flags.file), failed: flags.failed };
  // The shell removes the quotes around a phrase, which leaves one argument with spaces in it.
  const phrased = flags.words
    .map((word) => (/\s/.test(word.trim()) && !word.includes('"') ? `"${word}"` : word))
    .join(' ')
    .trim();
  let found = searchArchive(archive, chats, { ...question, query: phrased });
  if (found.length === 0 && phrased !== loose) {
    found = searchArchive(archive, chats, { ...question, query: loose });
    if (found.length > 0) out.note('No chat has that exact phrase. These have its words:');
  }
  const hits = found.slice(0, flags.limit ?? HITS_SHOWN);
  out.result(hits, () => hits.flatMap((hit) => hitLines(session, hit, loose !== '')).slice(0, -1));
  if (found.length === 0) out.note(`Nothing found in ${plural(chats.length, 'chat')}.`);
  if (found.length > hits.length) out.note(`${found.length - hits.length} more; raise --limit to see them.`);
  return out.problems(archive.problems);
}
