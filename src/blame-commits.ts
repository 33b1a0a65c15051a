import {
  attribute,
  CLOCK_SLACK_MS,
  isInTime,
  isRedone,
  isWrite,
  listCutNow,
  supersedes,
  type FileChange,
} from './blame-attribute.js';
import { EMPTY, type History } from './blame-history.js';
import type { Ledger, LedgerEdit, RecordedEdit } from './blame-ledger.js';
import { isTelling, squash } from './blame-text.js';
import type { Git } from './git.js';
import { listCommits, listSubjects, type Commit } from './git-history.js';
import type { RegisteredChat } from './registry.js';

/** What one chat has to do with one commit. */
export interface ChatLink {
  chat: RegisteredChat;
  /** The commit's lines that it added or removed, by the turn that did so. */
  lines: Map<number, number>;
  /** The turn in which it ran `git commit`. */
  committedIn?: number;
}

/** Stands in a link for any turn that the chat no longer has. */
export const DROPPED = 0;
const COMMITS_AT_ONCE = 25;
const DAY_MS = 86_400_000;
const SHORTEST_TELLING_SUBJECT = 14;

const placeTurn = ({ turn, isDropped }: RecordedEdit): number => (isDropped ? DROPPED : turn);

export function countLines({ lines }: ChatLink): number {
  return [...lines.values()].reduce((sum, count) => sum + count, 0);
}

/** Edits that took out what the commit took out. That is all the evidence there is for a commit that adds nothing. */
function listRemovals(
  ledger: Ledger,
  change: FileChange,
  writers: Set<LedgerEdit>,
): { edit: LedgerEdit; count: number }[] {
  const { paths, before, after } = change;
  const removals = ledger.listEdits(paths.at(-1)!).flatMap((edit) => {
    if (!isInTime(edit, change) || (isWrite(edit) ? writers.has(edit) : edit.marks.includes('+'))) return [];
    const removed = isWrite(edit)
      ? listCutNow(ledger, change, edit)
      : edit.removed.split('\n').filter(isTelling);
    const gone = removed.filter((line) => before.stream.includes(line) && !after.stream.includes(line));
    return gone.length * 2 > removed.length && !isRedone(edit, change, gone)
      ? { edit, count: gone.length }
      : [];
  });
  return removals.filter(
    ({ edit }) =>
      !removals.some(({ edit: other }) => supersedes(other, edit) && other.removed === edit.removed),
  );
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
          (subject.length < SHORTEST_TELLING_SUBJECT ? CLOCK_SLACK_MS : DAY_MS / 24))
    );
  });
}

function linkCommit(
  history: History,
  commit: Commit,
  nameNow: (commit: Commit, path: string) => string,
  isUnique: (commit: Commit, subject: string) => boolean,
): ChatLink[] {
  const { ledger } = history;
  const links = new Map<RegisteredChat, ChatLink>();
  const link = (chat: RegisteredChat): ChatLink =>
    links.get(chat) ?? links.set(chat, { chat, lines: new Map() }).get(chat)!;
  const count = (edit: LedgerEdit, more: number): void => {
    const [{ lines }, turn] = [link(edit.chat), placeTurn(edit)];
    lines.set(turn, (lines.get(turn) ?? 0) + more);
  };

  const sources = history.listSources(commit);
  for (const file of sources) {
    const [before, after] = [history.read(file.before) ?? EMPTY, history.read(file.after) ?? EMPTY];
    const paths = [...new Set([file.path, file.oldPath])].map((path) => history.toProjectPath(path));
    const change: FileChange = {
      paths,
      before,
      after,
      authored: commit.authored,
      time: commit.time,
      latest: () => history.read(`HEAD:${nameNow(commit, file.path)}`),
      readVersions: (side) =>
        history.readVersions(commit.hash, [file.path, file.oldPath, nameNow(commit, file.path)], side),
      // Whoever moves a chat's lines to another file has not written them.
      isElsewhere: (path, line) =>
        [commit.hash, `${commit.hash}^`, 'HEAD'].some((version) => history.holds(version, path, line)) ||
        sources.some((other) => history.read(other.before)?.stream.includes(line)),
      countLinesByChat: (id) => history.countLinesByChat(commit, id),
    };
    const writers = [...attribute(ledger, change).credits.values()].map(({ edit }) => edit);
    for (const edit of writers) count(edit, 1);
    for (const removal of listRemovals(ledger, change, new Set(writers))) count(removal.edit, removal.count);
  }
  for (const deed of listCommitters(ledger, commit, isUnique)) link(deed.chat).committedIn = placeTurn(deed);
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
    if (history.read(`HEAD:${path}`)) return path;
    renames ??= listCommits(history.git, ['HEAD'], options);
    return renames
      .filter(({ time }) => time >= commit.time)
      .reduce((name, { files }) => files.find(({ oldPath }) => oldPath === name)?.path ?? name, path);
  };
}

/** The chats behind each commit, the one that wrote most first. No answer depends on the other commits asked about. */
export function linkCommits(history: History, commits: Commit[]): ChatLink[][] {
  const [nameNow, isUnique] = [followRenames(history, commits), checkSubjects(history.git)];
  return commits.map((commit, index) => {
    if (index % COMMITS_AT_ONCE === 0) {
      const files = commits
        .slice(index, index + COMMITS_AT_ONCE)
        .flatMap((one) => history.listSources(one).map((file) => ({ one, ...file })));
      history.load(files.flatMap(({ path, before, after }) => [before, after, `HEAD:${path}`]));
      const edited = files.filter(
        ({ path }) => history.ledger.listEdits(history.toProjectPath(path)).length > 0,
      );
      history.load(edited.map(({ one, path }) => `HEAD:${nameNow(one, path)}`));
    }
    return linkCommit(history, commit, nameNow, isUnique);
  });
}
