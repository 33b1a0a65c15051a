import { attribute, CLOCK_SLACK_MS, supersedes } from './blame-attribute.js';
import type { Deed } from './blame-deeds.js';
import { EMPTY, type History } from './blame-history.js';
import type { Edit, Ledger } from './blame-ledger.js';
import { isTelling, squash, type Text } from './blame-text.js';
import type { Commit } from './git-history.js';
import type { RegisteredChat } from './registry-chats.js';

/** What one chat has to do with one commit. */
export interface Link {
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

const placeTurn = ({ turn, isDropped }: Deed): number => (isDropped ? DROPPED : turn);

export function countLines({ lines }: Link): number {
  return [...lines.values()].reduce((sum, count) => sum + count, 0);
}

/** Edits that took out what the commit took out. That is all the evidence there is for a commit that adds nothing. */
function listRemovals(ledger: Ledger, path: string, before: Text, after: Text, { time }: Commit) {
  const removals = ledger.listEdits(path).flatMap((edit) => {
    const removed =
      (edit.time ?? 0) <= time + CLOCK_SLACK_MS && !edit.marks.includes('+')
        ? edit.removed.split('\n').filter(isTelling)
        : [];
    const gone = removed.filter((line) => before.stream.includes(line) && !after.stream.includes(line));
    return gone.length * 2 > removed.length ? { edit, count: gone.length } : [];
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
  isUnique: (subject: string) => boolean,
): Ledger['commits'] {
  const byHash = commits.filter(({ hashes }) => hashes.some((hash) => commit.hash.startsWith(hash)));
  // A squash lists the subjects that it took in, and a host adds the pull request's number.
  const subjects = [
    commit.subject.replace(/ \(#\d+\)$/, ''),
    ...(commit.body.match(/(?<=^\* | {4}).+/gm) ?? []),
  ].map(squash);
  const byMessage = commits.filter(({ subjects: written, time }) => {
    const subject = written.find((one) => subjects.includes(one));
    if (!subject || (time ?? 0) > commit.time + CLOCK_SLACK_MS) return false;
    const isTelling = subject.length >= SHORTEST_TELLING_SUBJECT && isUnique(subject);
    return (
      isTelling ||
      (time !== undefined &&
        Math.abs(commit.authored - time) <
          (subject.length < SHORTEST_TELLING_SUBJECT ? CLOCK_SLACK_MS : DAY_MS / 24))
    );
  });
  return byHash.length > 0 ? byHash : byMessage;
}

function linkCommit(
  history: History,
  commit: Commit,
  nameNow: (path: string) => string,
  isUnique: (subject: string) => boolean,
): Link[] {
  const { ledger } = history;
  const links = new Map<RegisteredChat, Link>();
  const link = (chat: RegisteredChat): Link =>
    links.get(chat) ?? links.set(chat, { chat, lines: new Map() }).get(chat)!;
  const count = (edit: Edit, more: number): void => {
    const [{ lines }, turn] = [link(edit.chat), placeTurn(edit)];
    lines.set(turn, (lines.get(turn) ?? 0) + more);
  };

  const sources = history.listSources(commit);
  for (const file of sources) {
    const [before, after] = [history.read(file.before) ?? EMPTY, history.read(file.after) ?? EMPTY];
    const paths = [...new Set([file.path, file.oldPath])].map((path) => history.toProjectPath(path));
    const { credits } = attribute(ledger, {
      paths,
      before,
      after,
      time: commit.time,
      latest: () => history.read(`HEAD:${nameNow(file.path)}`),
      // Whoever moves a chat's lines to another file has not written them.
      isElsewhere: (path, line) =>
        [commit.hash, `${commit.hash}^`, 'HEAD'].some((version) => history.holds(version, path, line)) ||
        sources.some((other) => history.read(other.before)?.stream.includes(line)),
      weigh: (id) => history.weigh(commit, id),
    });
    for (const { edit } of credits.values()) count(edit, 1);
    for (const removal of listRemovals(ledger, paths.at(-1)!, before, after, commit)) {
      count(removal.edit, removal.count);
    }
  }
  for (const deed of listCommitters(ledger, commit, isUnique)) link(deed.chat).committedIn = placeTurn(deed);
  return [...links.values()].sort((a, b) => countLines(b) - countLines(a));
}

/** The chats behind each commit, the one that wrote most first. The commits must come newest first. */
export function linkCommits(history: History, commits: Commit[]): Link[][] {
  const subjects = new Map<string, number>();
  for (const { subject } of commits) subjects.set(squash(subject), (subjects.get(squash(subject)) ?? 0) + 1);
  const renamed = new Map<string, string>();
  const nameNow = (path: string): string => renamed.get(path) ?? path;
  return commits.map((commit, index) => {
    if (index % COMMITS_AT_ONCE === 0) {
      const files = commits.slice(index, index + COMMITS_AT_ONCE).flatMap((one) => history.listSources(one));
      history.load(files.flatMap(({ path, before, after }) => [before, after, `HEAD:${nameNow(path)}`]));
    }
    const links = linkCommit(history, commit, nameNow, (subject) => (subjects.get(subject) ?? 0) < 2);
    for (const { path, oldPath } of commit.files) if (path !== oldPath) renamed.set(oldPath, nameNow(path));
    return links;
  });
}
