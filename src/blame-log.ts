import { join, resolve } from 'node:path';
import type { Archive } from './archive.js';
import { CLOCK_SLACK_MS } from './blame-cache.js';
import { attributeFiles, type CommitFile, type FileAttribution } from './blame-commit.js';
import { openHistory, type History } from './blame-history.js';
import type { CallPlace, Ledger } from './blame-ledger.js';
import { squash } from './blame-text.js';
import { DEFAULT_BRANCH } from './branch-state.js';
import { CamError, UsageError } from './errors.js';
import { exists } from './files.js';
import type { Git } from './git.js';
import { nameBranches, selectBranches } from './git-branches.js';
import { checkRevision, isMerge, listCommits, listSubjects, type Commit } from './git-history.js';
import { addToCount, getOrAdd } from './maps.js';
import type { RegisteredChat } from './registry.js';
import type { Listed } from './registry-listing.js';
import { hasNamePart, parseSince } from './registry-select.js';
import { listFiltered, type PeopleFilters, type Session } from './session.js';
import { compareText, plural, printable } from './text.js';

/** What one chat has to do with one commit. */
interface ChatLink {
  chat: RegisteredChat;
  /** The commit's lines that it added or removed, by the turn that did so. */
  lines: Map<number, number>;
  /** The turn in which it ran `git commit`. */
  committedIn?: number;
}

/** Stands in a link for any turn that the chat no longer has. */
const DROPPED = 0;
const HOUR_MS = 3_600_000;
const SHORTEST_TELLING_SUBJECT = 14;

const placeTurn = ({ turn, isDropped }: CallPlace): number => (isDropped ? DROPPED : turn);

function countLines({ lines }: ChatLink): number {
  return [...lines.values()].reduce((sum, count) => sum + count, 0);
}

/** A rebase changes the hash, so the message counts too: if it is telling, or was written at that time. */
function listCommitters(
  { commits }: Ledger,
  commit: Commit,
  isUnique: (commit: Commit, subject: string) => boolean,
): Ledger['commits'] {
  const byHash = commits.filter(({ hashes }) => hashes.some((hash) => commit.hash.startsWith(hash)));
  if (byHash.length > 0) return byHash;
  // A squash lists the subjects that it took in, and a host adds the pull request's number.
  const subjects = [
    commit.subject.replace(/ \(#\d+\)$/, ''),
    ...(commit.body.match(/(?<=^\* | {4}).+/gm) ?? []),
  ].map(squash);
  return commits.filter(({ subjects: written, time }) => {
    const subject = written.find((one) => subjects.includes(one));
    if (!subject || (time ?? 0) > commit.time + CLOCK_SLACK_MS) return false;
    const isTelling = subject.length >= SHORTEST_TELLING_SUBJECT && isUnique(commit, subject);
    return (
      isTelling ||
      (time !== undefined &&
        Math.abs(commit.authored - time) <
          (subject.length < SHORTEST_TELLING_SUBJECT ? CLOCK_SLACK_MS : HOUR_MS))
    );
  });
}

function linkCommit(
  { ledger }: History,
  commit: Commit,
  files: FileAttribution[],
  isUnique: (commit: Commit, subject: string) => boolean,
): ChatLink[] {
  const links = new Map<RegisteredChat, ChatLink>();
  const link = (chat: RegisteredChat): ChatLink => getOrAdd(links, chat, () => ({ chat, lines: new Map() }));
  for (const [id, count] of files.flatMap(({ counts }) => counts)) {
    const edit = ledger.findEdit(id)!;
    const [{ lines }, turn] = [link(edit.chat), placeTurn(edit)];
    addToCount(lines, turn, count);
  }
  for (const run of listCommitters(ledger, commit, isUnique)) link(run.chat).committedIn = placeTurn(run);
  return [...links.values()].sort((a, b) => countLines(b) - countLines(a));
}

/** Whether at most one commit has a subject, among those of HEAD and of the commit's own branch. */
function checkSubjects(git: Git): (commit: Commit, subject: string) => boolean {
  const list = (revision: string): ReturnType<typeof listSubjects> =>
    listSubjects(git, revision).map((one) => ({ ...one, subject: squash(one.subject) }));
  let onHead: ReturnType<typeof list> | undefined;
  return ({ hash }, subject) => {
    onHead ??= list('HEAD');
    const aside = onHead.some((one) => one.hash === hash) ? [] : list(onHead[0] ? `HEAD..${hash}` : hash);
    const [here, there] = [onHead, aside].map((some) => some.filter((one) => one.subject === subject));
    // A rebase or a cherry-pick leaves a copy with the same author time.
    const others = there!.filter(({ authored }) => !here!.some((one) => one.authored === authored));
    return here!.length + others.length < 2;
  };
}

/** The name that HEAD has for a file of one of these commits. */
function followRenames(history: History, commits: Commit[]): (commit: Commit, path: string) => string {
  const since = commits.reduce((oldest, { time }) => Math.min(oldest, time), Infinity);
  const options = ['--ignore-missing', '--reverse', '--diff-filter=R', `--max-age=${since / 1000}`];
  let renames: Commit[] | undefined;
  return (commit, path) => {
    if (exists(join(history.top, path))) return path;
    return history.cache.open(commit.hash).memo(`name:${path}`, history.readTip().head, () => {
      renames ??= listCommits(history.git, ['HEAD'], options);
      return renames
        .filter(({ time }) => time >= commit.time)
        .reduce((name, { files }) => files.find(({ oldPath }) => oldPath === name)?.path ?? name, path);
    });
  };
}

/** The chats behind each commit, the one that wrote most first. No answer depends on the other commits asked about. */
function linkCommits(history: History, commits: Commit[]): ChatLink[][] {
  const [nameNow, isUnique] = [followRenames(history, commits), checkSubjects(history.git)];
  history.noteCommits(commits);
  const files = commits.map((commit) =>
    history.listSources(commit).map(({ path, oldPath, before, after }): CommitFile => {
      const now = nameNow(commit, path);
      return { commit, names: [path, oldPath, now], before, after, latest: history.readNow(now) };
    }),
  );
  const attributions = [...attributeFiles(history, files.flat())];
  history.cache.save();
  return commits.map((commit, index) =>
    linkCommit(history, commit, attributions.splice(0, files[index]!.length), isUnique),
  );
}

export interface LogRequest extends PeopleFilters {
  revisions: string[];
  all?: boolean;
  limit: number;
}

export interface LoggedChat {
  id: string;
  code: string;
  title: string;
  author: string | null;
  forkOfCode?: string;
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
  /** The default branch if that has the commit, and otherwise one that does. */
  branch?: string;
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
    const { id, code, markdown, author = null, forkOfCode, parent = null } = link.chat;
    const turns = [...link.lines].sort(([, a], [, b]) => b - a).map(([turn]) => turn);
    const { committedIn } = link;
    return {
      id,
      code,
      title: listed.get(id)?.title ?? '',
      author,
      forkOfCode,
      markdown,
      parent,
      lines: countLines(link),
      turns: [...new Set([...turns, committedIn ?? DROPPED])].filter((turn) => turn !== DROPPED),
      committed: committedIn !== undefined,
    };
  });
}

/** A branch or a tag may be named `1234` or `cafe`. */
function isHash(git: Git, revision: string): boolean {
  return (
    /^[\da-f]{4,64}$/i.test(revision) && !git.ask(['rev-parse', '--symbolic-full-name', revision])?.trim()
  );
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

/** Whether the filters keep a commit for its author, whatever its chats. */
function matchAuthor(git: Git, { mine, workstation, author, mask }: LogRequest): (commit: Commit) => boolean {
  if (workstation) return () => false;
  if (mine) {
    const own = git.readConfig('user.email')?.toLowerCase();
    return ({ email }) => email.toLowerCase() === own;
  }
  return ({ name }) => !mask && (!author || hasNamePart([name], author));
}

/** Puts each chat that led to no commit before the first entry that is older. */
function insertChats(entries: LogEntry[], chats: Listed[], listed: Map<string, Listed>): LogEntry[] {
  const waiting = chats.toSorted((a, b) => compareText(b.updated, a.updated)).reverse();
  const takeNewer = (date?: string): LogEntry[] =>
    waiting
      .splice(date === undefined ? 0 : waiting.findLastIndex(({ updated }) => updated <= date) + 1)
      .reverse()
      .map((chat) => ({
        commit: null,
        subject: chat.title,
        date: chat.updated,
        chats: describeLinks([{ chat, lines: new Map() }], listed),
      }));
  return [...entries.flatMap((entry) => [...takeNewer(entry.date), entry]), ...takeNewer()];
}

/** Commits, newest first, with the chats behind them. Without revisions, also the chats that led to none. */
export function readLog(
  session: Session,
  archive: Archive,
  request: LogRequest,
): { entries: LogEntry[]; notes: string[] } {
  const { revisions, limit, since } = request;
  const history = openHistory(session, archive);
  const { git } = history;
  for (const revision of revisions) requireRevision(session, git, revision);
  const from = since === undefined ? undefined : parseSince(since, session.env.now());
  const isOne = revisions.length > 0 && revisions.every((revision) => isHash(git, revision));
  const codeBranches = selectBranches([
    DEFAULT_BRANCH,
    session.project.clone.record.choice?.remote?.branch ?? DEFAULT_BRANCH,
  ]);
  const options = [
    ...(isOne ? ['--no-walk'] : [`--max-count=${limit + 1}`]),
    ...(from ? [`--since=${from}`] : []),
    ...(request.all ? codeBranches : []),
  ];
  const isEmpty = revisions.length === 0 && !history.readTip().head;
  const found = isEmpty ? [] : listCommits(git, revisions.length > 0 ? revisions : ['HEAD'], options);
  const commits = found.slice(0, limit);
  const links = linkCommits(history, commits);

  const listed = new Map(archive.list().map((chat) => [chat.id, chat]));
  const wanted = new Set(
    listFiltered(session, archive, { ...request, since: undefined }).map(({ id }) => id),
  );
  const branches =
    commits.length > 0
      ? nameBranches(
          git,
          codeBranches,
          commits.map(({ hash }) => hash),
        )
      : undefined;
  const all = commits.map(({ hash, subject, time }, index): LogEntry => ({
    commit: hash,
    subject: printable(subject),
    date: new Date(time).toISOString(),
    branch: branches?.get(hash),
    chats: describeLinks(links[index]!, listed),
  }));
  const isByAuthor = matchAuthor(git, request);
  const entries = all.filter(
    ({ chats }, index) => isByAuthor(commits[index]!) || chats.some(({ id }) => wanted.has(id)),
  );

  const linked = new Set(all.flatMap(({ chats }) => chats.map(({ id }) => id)));
  const oldest = found.length > limit ? all.at(-1)!.date : (from ?? '');
  const loose = [...listed.values()].filter(
    ({ id, parent, updated }) =>
      revisions.length === 0 && !parent && wanted.has(id) && !linked.has(id) && updated >= oldest,
  );
  const notes = [
    isEmpty && 'This repository has no commit yet.',
    found.length > limit &&
      `Only the newest ${plural(limit, 'commit')} ${limit === 1 ? 'was' : 'were'} looked at. Raise the limit to see more.`,
    ...(isOne ? revisions : [])
      .filter((hash) => isMerge(git, hash))
      .map((hash) => `${hash} is a merge. The commits that it brought in are ${hash}^..${hash}.`),
    ...history.listNotes(),
  ];
  return { entries: insertChats(entries, loose, listed), notes: notes.filter((note) => note !== false) };
}
