import { resolve } from 'node:path';
import type { Archive } from './archive.js';
import { UsageError, type ExitCode } from './errors.js';
import { exists } from './files.js';
import { fit, wrap } from './output.js';
import { isInside, relativePath, withSlashes } from './path-rules.js';
import { markFork } from './registry-listing.js';
import { searchArchive, type Hit, type TurnNumber } from './search-archive.js';
import { findCommitChats, listFormerNames } from './search-git.js';
import { isSentence } from './search-query.js';
import {
  findArchived,
  listFiltered,
  requireArchive,
  shownPath,
  type PeopleFilters,
  type Session,
} from './session.js';
import { applyEdits, plural } from './text.js';
import { formatDay } from './times.js';

export interface SearchFlags extends PeopleFilters {
  words: string[];
  file?: string;
  failed?: boolean;
  in?: string;
  limit?: number;
}

const HITS_SHOWN = 20;

/** A path as the chats name it: relative to the project, with forward slashes. */
function projectPath({ env, project }: Session, file: string): string {
  const typed = withSlashes(file);
  const absolute = resolve(env.cwd, typed);
  const root = [project.root, project.scope.realRoot].find((folder) => isInside(absolute, folder));
  const isFromHere = exists(absolute) || /^(?:\.|\/|\w:)/.test(typed);
  return (root && isFromHere ? relativePath(root, absolute) : typed).replace(/\/$/, '');
}

export function nameTurn({ turn, droppedTurn }: TurnNumber): string {
  return droppedTurn ? `dropped turn ${droppedTurn}` : `turn ${turn}`;
}

function hitLines(session: Session, hit: Hit, hasWords: boolean, isInChat: boolean): string[] {
  const { style, columns } = session.out;
  const width = columns && columns - 2;
  const marks = hit.highlights.map((span) => ({
    ...span,
    text: style.bold(style.yellow(hit.snippet.slice(span.start, span.end))),
  }));
  const snippet = wrap(applyEdits(hit.snippet, marks), width);
  const calls = (hit.calls ?? []).map((call) =>
    fit(isInChat ? call.summary : `${nameTurn(call)}: ${call.summary}`, width),
  );
  const lacks = hit.missing ? [style.dim(fit(`Lacks: ${hit.missing.join(', ')}`, width))] : [];
  const details = [...(hasWords ? snippet : []), ...lacks, ...calls].map((line) => `  ${line}`);
  if (isInChat) return [style.bold(`${hit.code} ${nameTurn(hit)}`), ...details, ''];
  const place = shownPath(session, resolve(session.project.pagesDir, hit.markdown));
  const code = hit.code || hit.id.slice(0, 8);
  const facts = [hit.author && fit(hit.author, columns && 16), formatDay(hit.updated), nameTurn(hit)]
    .filter(Boolean)
    .join(', ');
  const title = fit(markFork(hit), columns && columns - code.length - facts.length - 4);
  return [
    `${style.bold(code)}  ${title}  ${style.dim(facts)}`,
    ...details,
    `  ${style.dim(hit.droppedTurn ? `cam show ${code} --dropped --turns ${hit.droppedTurn}` : place)}`,
    '',
  ];
}

export function requireQuestion(query: string, { file, failed }: Omit<SearchFlags, 'words'>): void {
  if (!query.replace(/["«»“”]/g, '').trim() && !file && !failed) {
    throw new UsageError('Give words to search for, --file or --failed.');
  }
}

/** What `cam search` and the MCP tool share, so that they give the same. */
export function findHits(
  session: Session,
  archive: Archive,
  query: string,
  flags: Omit<SearchFlags, 'words'>,
): { hits: Hit[]; total: number; searched: number } {
  const only = flags.in === undefined ? undefined : findArchived(session, archive, flags.in);
  const byTurn = only !== undefined;
  const { failed, limit = byTurn ? Infinity : HITS_SHOWN } = flags;
  const chats = listFiltered(session, archive, flags).filter(({ id }) => !only || id === only.id);
  const file = flags.file ? projectPath(session, flags.file) : undefined;
  const formerPaths = file ? listFormerNames(session, file) : undefined;
  const pinned = findCommitChats(session, archive, query);
  return {
    ...searchArchive(session, archive, chats, { query, file, formerPaths, pinned, failed, byTurn, limit }),
    searched: chats.length,
  };
}

export function search(session: Session, flags: SearchFlags): ExitCode {
  const { out } = session;
  const loose = flags.words.join(' ').trim();
  // The shell removes the quotes around a phrase or a question, which leaves one argument with spaces in it.
  const isPhrase = (word: string): boolean =>
    /\s/.test(word.trim()) && !word.includes('"') && !isSentence(word);
  const phrased = flags.words
    .map((word) => (isPhrase(word) ? `"${word}"` : word))
    .join(' ')
    .trim();
  requireQuestion(loose, flags);
  const archive = requireArchive(session);
  let found = findHits(session, archive, phrased, flags);
  if (found.total === 0 && phrased !== loose) {
    // The second search meets the same problems.
    const problems = [...archive.problems];
    found = findHits(session, archive, loose, flags);
    archive.problems.splice(0, Infinity, ...problems);
    if (found.total > 0 && flags.words.length > 1) {
      out.note('No chat has that exact phrase. These have its words:');
    }
  }
  const { hits, total, searched } = found;
  out.result(hits, () =>
    hits.flatMap((hit) => hitLines(session, hit, loose !== '', flags.in !== undefined)).slice(0, -1),
  );
  if (total === 0) out.note(`Nothing found in ${flags.in ?? plural(searched, 'chat')}.`);
  if (total > hits.length) out.note(`${total - hits.length} more; raise --limit to see them.`);
  return out.problems(archive.problems);
}
