import { attribute, listRemovals, SHORTEST_MOVE, type Attribution, type Credit } from './blame-attribute.js';
import type { CommitEvidence, CommitKey, StampFact } from './blame-cache.js';
import { EMPTY, type History, type LiveFile } from './blame-history.js';
import type { LedgerEdit } from './blame-ledger.js';
import type { FileChange } from './blame-rules.js';
import { claimLines, findLine, findRuns, isTelling, squash, type Text } from './blame-text.js';
import type { Origin } from './git-history.js';
import { digest } from './hash.js';
import { addToCount } from './maps.js';

// The attribution of one file in one commit, which blame, log and review share through the cache.

export interface CommitFile {
  /** Undefined for the work tree. */
  commit: Origin['commit'];
  /** Git's names for it: in the commit, in its parent, and now. */
  names: [path: string, oldPath: string, now: string];
  /** Blobs, by id or as `commit:path`. The work tree's `after` is `latest`. */
  before?: string;
  after?: string;
  latest: LiveFile;
}

/** Lines that follow one another: the first, how many, and what they have in common. */
type LineRun<T extends unknown[]> = [first: number, count: number, ...rest: T];

/** Edits are given by their ids. */
export interface FileAttribution {
  /** Lines that the file had before, with the line that the first was. */
  traced: LineRun<[was: number]>[];
  /** With each line's offset in the edit's text, counted from the line before. */
  credits: [first: number, edit: number, offsets: number[]][];
  /** New lines, with the edits that wrote what stood in their place. */
  replaced: LineRun<[edits: number[]]>[];
  /** How many lines each edit added or removed. Moving lines that another commit added does not count. */
  counts: [edit: number, lines: number][];
}

/** Lines that came from another file: git's name for it, and for each line the one that it was in `parent`. */
export interface Move {
  path: string;
  parent: string;
  lines: [line: number, was: number][];
}

const toCommitKey = ({ commit }: CommitFile): CommitKey => commit ?? { time: Infinity };

/** A shallow clone's oldest commit gets a parent when more is fetched. */
const toKey = (kind: string, { names, before }: CommitFile): string =>
  JSON.stringify([kind, names, Boolean(before)]);

/** How many of a commit's new lines each chat wrote in the same file. */
function countLinesByChat(history: History, commit: Required<CommitKey>): Record<string, number> {
  const stampFact = (): string => stampDepth(history);
  return history.cache.memo(commit, 'chats', stampFact, (evidence) => {
    evidence.facts.add('depth');
    const files = history
      .readCommit(commit.hash)
      .files.filter(({ path }) => evidence.listEdits(history.toProjectPath(path)).length > 0);
    history.load(files.flatMap(({ before, after }) => [before, after]));
    const counts: Record<string, number> = {};
    for (const { path, before, after } of files) {
      const old = new Set(history.read(before)?.lines);
      const listWriters = evidence.findWritersIn([history.toProjectPath(path)]);
      for (const line of history.read(after)?.lines.filter((text) => !old.has(text)) ?? []) {
        for (const id of new Set(listWriters(line).map(({ chat }) => chat.id))) {
          counts[id] = (counts[id] ?? 0) + 1;
        }
      }
    }
    return counts;
  });
}

/** The chats that ran a `git commit` with this hash or subject. */
function listPossibleCommitters(
  { ledger }: History,
  { hash, subject }: NonNullable<Origin['commit']>,
): string[] {
  const squashed = squash(subject);
  return ledger.commits
    .filter(
      ({ hashes, subjects }) => hashes.some((one) => hash.startsWith(one)) || subjects.includes(squashed),
    )
    .map(({ chat }) => chat.id);
}

function stampDepth(history: History): string {
  return String(history.readTip().isShallow);
}

/** Everything but the ledger that an attribution reads and that can change. */
function stampFacts(history: History, { commit, latest }: CommitFile): StampFact {
  const stamps: Record<string, StampFact> = {
    latest: () => latest.stamp(),
    head: () => history.readTip().head,
    depth: () => stampDepth(history),
    committers: () => listPossibleCommitters(history, commit!).join(),
    chat: (id) => String(countLinesByChat(history, commit!)[id] ?? 0),
    file: (path) => history.readNow(path).stamp(),
  };
  return (name) => {
    const [kind = '', ...rest] = name.split(':');
    return stamps[kind]!(rest.join(':'));
  };
}

function readAfter(history: History, { commit, after, latest }: CommitFile): Text {
  return commit ? (history.read(after) ?? EMPTY) : latest.text();
}

function openChange(history: History, file: CommitFile, evidence: CommitEvidence): FileChange {
  const { commit, latest } = file;
  const names = [...new Set(file.names)];
  const noting = <T>(fact: string, value: T): T => {
    evidence.facts.add(fact);
    return value;
  };
  const holdsNow = (path: string | undefined, line: string): boolean =>
    path !== undefined && noting(`file:${path}`, history.readNow(path).text().stream.includes(line));
  let counts: Record<string, number> | undefined;
  let committers: string[] | undefined;
  return {
    paths: names.map((name) => history.toProjectPath(name)),
    before: history.read(file.before) ?? EMPTY,
    after: readAfter(history, file),
    authored: commit?.authored ?? Infinity,
    evidence,
    latest: () => noting('latest', latest.text()),
    readVersions: (side) =>
      commit
        ? noting(side === 'earlier' ? 'depth' : 'head', history.readVersions(commit.hash, names, side))
        : [],
    isElsewhere: (other, line) =>
      (commit !== undefined && history.holds(commit.hash, other, line)) ||
      holdsNow(history.toGitPath(other), line),
    countLinesByChat: (id) =>
      commit ? noting(`chat:${id}`, (counts ??= countLinesByChat(history, commit))[id] ?? 0) : 0,
    isCommitter: (id) =>
      commit !== undefined &&
      noting('committers', (committers ??= listPossibleCommitters(history, commit)).includes(id)),
  };
}

/** For each stretch of new lines, the edits that wrote the lines which the commit took out there. */
function listReplaced(
  { before, after, paths, evidence }: FileChange,
  { traced }: Attribution,
): FileAttribution['replaced'] {
  const [kept, listWriters] = [new Set(traced.values()), evidence.findWritersIn(paths)];
  const spans: FileAttribution['replaced'] = [];
  let first = 0;
  for (let end = 0; end <= after.lines.length; end++) {
    if (end < after.lines.length && !traced.has(end)) continue;
    const from = (traced.get(first - 1) ?? -1) + 1;
    const gone =
      end > first
        ? before.lines
            .slice(from, traced.get(end))
            .filter((text, n) => !kept.has(from + n) && isTelling(text))
        : [];
    const edits = new Set(gone.flatMap(listWriters).map(({ id }) => id));
    if (edits.size > 0) spans.push([first, end - first, [...edits]]);
    first = end + 1;
  }
  return spans;
}

/** The other files from which the commit only moved a chat's lines here. Those lines are not new in it. */
function listFormerFiles(
  history: History,
  hash: string,
  change: FileChange,
  { credits }: Attribution,
): Set<string> {
  const own = new Set(change.evidence.listEdits(...change.paths));
  const balance = new Map<string, number>();
  let olds: (Text | undefined)[] | undefined;
  for (const [line, { edit }] of credits) {
    const text = change.after.lines[line]!;
    if (own.has(edit) || !isTelling(text)) continue;
    if (!olds) {
      const blobs = history.listSources(history.readCommit(hash)).map(({ before }) => before);
      history.load(blobs);
      olds = blobs.map((blob) => history.read(blob));
    }
    const isOld =
      history.holds(`${hash}^`, edit.path, text) || olds.some((old) => old?.stream.includes(text));
    addToCount(balance, edit.path, isOld ? 1 : -1);
  }
  return new Set([...balance].flatMap(([path, sum]) => (sum >= 0 ? path : [])));
}

function workOut(history: History, file: CommitFile, evidence: CommitEvidence): FileAttribution {
  const change = openChange(history, file, evidence);
  const attribution = attribute(change);
  const result: FileAttribution = {
    traced: [],
    credits: [],
    replaced: listReplaced(change, attribution),
    counts: [],
  };
  const former = file.commit && listFormerFiles(history, file.commit.hash, change, attribution);
  const counts = new Map<LedgerEdit, number>();
  let offset = 0;
  for (const line of change.after.lines.keys()) {
    const [was, credit] = [attribution.traced.get(line), attribution.credits.get(line)];
    if (was !== undefined) {
      const last = result.traced.at(-1);
      if (last && last[0] + last[1] === line && last[2] + last[1] === was) last[1]++;
      else result.traced.push([line, 1, was]);
    } else if (credit) {
      const { edit, at } = credit;
      const last = result.credits.at(-1);
      if (last?.[1] === edit.id && last[0] + last[2].length === line) last[2].push(at - offset);
      else result.credits.push([line, edit.id, [at]]);
      offset = at;
      if (!former?.has(edit.path)) addToCount(counts, edit);
    }
  }
  for (const { edit, count } of listRemovals(change, new Set(counts.keys()))) counts.set(edit, count);
  return { ...result, counts: [...counts].map(([{ id }, count]) => [id, count]) };
}

const FILES_AT_ONCE = 100;

/** Gives each file's attribution in turn. It reads blobs a batch at a time, and only where nothing holds in the cache. */
export function* attributeFiles(history: History, files: CommitFile[]): Generator<FileAttribution> {
  const { cache } = history;
  for (let start = 0; start < files.length; start += FILES_AT_ONCE) {
    const batch = files.slice(start, start + FILES_AT_ONCE);
    const known = batch.map((file) =>
      cache.find<FileAttribution>(toCommitKey(file), toKey('lines', file), stampFacts(history, file)),
    );
    history.load(batch.flatMap(({ before, after }, index) => (known[index] ? [] : [before, after])));
    for (const [index, file] of batch.entries()) {
      yield (
        known[index] ??
        cache.memo(toCommitKey(file), toKey('lines', file), stampFacts(history, file), (evidence) =>
          workOut(history, file, evidence),
        )
      );
    }
  }
}

/** For each line that the file had before, the line that it was. */
export function listTraced({ traced }: FileAttribution): Map<number, number> {
  return new Map(
    traced.flatMap(([first, count, was]) =>
      Array.from({ length: count }, (_, n): [number, number] => [first + n, was + n]),
    ),
  );
}

export function listCredits({ ledger }: History, { credits }: FileAttribution): Map<number, Credit> {
  const lines = new Map<number, Credit>();
  for (const [first, id, offsets] of credits) {
    let at = 0;
    for (const [n, step] of offsets.entries()) {
      lines.set(first + n, { edit: ledger.findEdit(id)!, at: (at += step) });
    }
  }
  return lines;
}

/** The lines that a chat took out of another file in the same commit, or in the work tree. */
export function findMoves(history: History, file: CommitFile, credits: Map<number, Credit>): Move[] {
  if (credits.size === 0 || !history.readTip().head) return [];
  const chats = [...new Set([...credits.values()].map(({ edit }) => edit.chat.id))];
  const stampCredits = (): string => digest(chats, [...credits.keys()]);
  return history.cache.memo(toCommitKey(file), toKey('moves', file), stampCredits, (evidence) => {
    evidence.facts.add('credits');
    const paths = file.names.map((name) => history.toProjectPath(name));
    const removers = chats
      .flatMap((id) => evidence.listRemovers(id))
      .filter(({ path }) => !paths.includes(path));
    if (removers.length === 0) return [];
    const after = readAfter(history, file);
    const texts = new Set([...credits.keys()].map((line) => after.lines[line]!).filter(isTelling));
    const sources = removers.filter(
      ({ removed }) => removed.split('\n').filter((line) => texts.has(line)).length > 1,
    );
    const hash = file.commit?.hash;
    const parent = hash ? `${hash}^` : 'HEAD';
    return [...new Set(sources.map(({ path }) => path))].flatMap((source): Move | [] => {
      const path = history.toGitPath(source);
      const old = path && history.read(`${parent}:${path}`);
      if (!old) return [];
      const left = hash ? history.read(`${hash}:${path}`) : history.readNow(path).text();
      const isGone = (line: string): boolean => isTelling(line) && !left?.stream.includes(line);
      const runs = findRuns(after, old)
        .filter(
          ({ first, end, length }) =>
            length >= SHORTEST_MOVE && after.lines.slice(first, end).filter(isGone).length > 1,
        )
        .sort((a, b) => b.length - a.length);
      const moved = [...claimLines(after, old, runs).values()].filter(({ line }) => credits.has(line));
      return { path, parent, lines: moved.map(({ line, at }) => [line, findLine(old, at)]) };
    });
  });
}
