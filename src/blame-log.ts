import { resolve } from 'node:path';
import type { Archive } from './archive.js';
import { countLines, DROPPED, linkCommits, type ChatLink } from './blame-commits.js';
import { History } from './blame-history.js';
import { loadLedger } from './blame-ledger.js';
import { CamError, UsageError } from './errors.js';
import { exists } from './files.js';
import type { Git } from './git.js';
import { checkRevision, hasCommits, isShallow, listCommits } from './git-history.js';
import { findTopLevel } from './git-repository.js';
import type { Listed } from './registry-listing.js';
import { parseSince } from './registry-select.js';
import type { Session } from './session.js';
import { listFiltered, type PeopleFilters } from './session-filters.js';
import { compareText, plural, printable } from './text.js';

export interface LogRequest extends PeopleFilters {
  revisions: string[];
  limit: number;
}

export interface LoggedChat {
  id: string;
  code: string;
  title: string;
  markdown: string;
  parent: string | null;
  /** How many of the commit's lines it wrote, and the turns that did, the one that wrote most first. */
  lines: number;
  turns: number[];
  /** Whether it ran the `git commit`. */
  committed: boolean;
}

/** A commit, or with none a chat that led to none. */
export interface LogEntry {
  commit: string | null;
  subject: string;
  date: string;
  chats: LoggedChat[];
}

export const COMMIT_HASH = /^[\da-f]{7,64}$/i;

function describeLinks(links: ChatLink[], listed: Map<string, Listed>): LoggedChat[] {
  const all = new Map(links.map((link) => [link.chat.id, link]));
  // A subagent's work names its parent too.
  for (const { chat } of all.values()) {
    const parent = listed.get(chat.parent ?? '');
    if (parent && !all.has(parent.id)) all.set(parent.id, { chat: parent, lines: new Map() });
  }
  return [...all.values()].map((link) => {
    const { id, code, markdown, parent = null } = link.chat;
    const turns = [...link.lines].sort(([, a], [, b]) => b - a).map(([turn]) => turn);
    const { committedIn } = link;
    return {
      id,
      code,
      title: listed.get(id)?.title ?? '',
      markdown,
      parent,
      lines: countLines(link),
      turns: [...new Set([...turns, committedIn ?? DROPPED])].filter((turn) => turn !== DROPPED),
      committed: committedIn !== undefined,
    };
  });
}

export function openHistory(session: Session, archive: Archive): History {
  const { realRoot } = session.project.scope;
  const top = findTopLevel(realRoot);
  if (!top) throw new CamError('not-found', `${realRoot} is not in a git repository, so it has no commits.`);
  return new History(session, top, loadLedger(session, archive));
}

/** A branch or a tag may be named `1234` or `cafe`. */
function isHash(git: Git, revision: string): boolean {
  return (
    /^[\da-f]{4,64}$/i.test(revision) && !git.ask(['rev-parse', '--symbolic-full-name', revision])?.trim()
  );
}

export function isMerge(git: Git, hash: string): boolean {
  return git.ask(['rev-parse', '-q', '--verify', `${hash}^2`]) !== undefined;
}

/** `git log` takes paths too, so people will try one. */
function requireRevision({ env }: Session, git: Git, revision: string): void {
  try {
    checkRevision(git, revision);
  } catch (error) {
    const isPath =
      error instanceof CamError && error.kind === 'not-found' && exists(resolve(env.cwd, revision));
    if (!isPath) throw error;
    throw new UsageError(
      `${revision} is a path, not a commit. For the chats that changed it, use: cam search --file PATH`,
    );
  }
}

/** Commits, newest first, with the chats behind them. Without revisions, also the chats that led to none. */
export function readLog(
  session: Session,
  archive: Archive,
  request: LogRequest,
  history = openHistory(session, archive),
): { entries: LogEntry[]; notes: string[] } {
  const { revisions, limit, since, mine, workstation } = request;
  const { git } = history;
  for (const revision of revisions) requireRevision(session, git, revision);
  const from = since === undefined ? undefined : parseSince(since, session.env.now());
  const isOne = revisions.length > 0 && revisions.every((revision) => isHash(git, revision));
  const options = [
    ...(isOne ? ['--no-walk'] : [`--max-count=${limit + 1}`]),
    ...(from ? [`--since=${from}`] : []),
  ];
  const isEmpty = revisions.length === 0 && !hasCommits(git);
  const found = isEmpty ? [] : listCommits(git, revisions.length > 0 ? revisions : ['HEAD'], options);
  const commits = found.slice(0, limit);
  const links = linkCommits(history, commits);

  const listed = new Map(archive.list().map((chat) => [chat.id, chat]));
  const wanted = new Set(
    listFiltered(session, archive, { ...request, since: undefined }).map(({ id }) => id),
  );
  const email = mine && !workstation ? git.readConfig('user.email')?.toLowerCase() : undefined;
  const all = commits.map(({ hash, subject, time }, index): LogEntry => ({
    commit: hash,
    subject: printable(subject),
    date: new Date(time).toISOString(),
    chats: describeLinks(links[index]!, listed),
  }));
  const entries = all.filter(
    ({ chats }, index) =>
      (!mine && !workstation && !request.mask) ||
      chats.some(({ id }) => wanted.has(id)) ||
      commits[index]!.email.toLowerCase() === email,
  );

  const linked = new Set(all.flatMap(({ chats }) => chats.map(({ id }) => id)));
  const oldest = found.length > limit ? all.at(-1)!.date : (from ?? '');
  const loose = [...listed.values()].filter(
    ({ id, parent, updated }) =>
      revisions.length === 0 && !parent && wanted.has(id) && !linked.has(id) && updated >= oldest,
  );
  for (const chat of loose.sort((a, b) => compareText(b.updated, a.updated))) {
    const place = entries.findIndex(({ date }) => date < chat.updated);
    const entry = {
      commit: null,
      subject: chat.title,
      date: chat.updated,
      chats: describeLinks([{ chat, lines: new Map() }], listed),
    };
    entries.splice(place < 0 ? entries.length : place, 0, entry);
  }
  const notes = [
    isEmpty && 'This repository has no commit yet.',
    found.length > limit &&
      `Only the newest ${plural(limit, 'commit')} ${limit === 1 ? 'was' : 'were'} looked at. Raise the limit to see more.`,
    ...(isOne ? revisions : [])
      .filter((hash) => isMerge(git, hash))
      .map((hash) => `${hash} is a merge. The commits that it brought in are ${hash}^..${hash}.`),
    isShallow(git) && 'This clone is shallow, so its oldest commit stands for all before it.',
  ];
  return { entries, notes: notes.filter((note) => note !== false) };
}
