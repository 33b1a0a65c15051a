import type { Credit } from './blame-attribute.js';
import {
  attributeFiles,
  findMoves,
  listCredits,
  listTraced,
  type CommitFile,
  type FileAttribution,
} from './blame-commit.js';
import { toLiveFile, type History, type LiveFile } from './blame-history.js';
import type { LedgerEdit } from './blame-ledger.js';
import type { Text } from './blame-text.js';
import { blameLines, type Origin } from './git-history.js';
import { digest } from './hash.js';
import { addToList } from './maps.js';

export interface BlamedLine {
  /** The commit that added its text, seen through any that only reformatted or moved it. */
  commit?: Origin['commit'];
  credit?: Credit;
  /** The edits that wrote what stood in its place before. */
  listEarlier?: () => LedgerEdit[];
}

export interface FileToBlame {
  /** Git's name for it. */
  path: string;
  latest: LiveFile;
  origins: Origin[];
  /** The lines that are asked about, from 0. The others are left untraced. */
  lines: number[];
}

/** What has been found out about one file. */
interface Findings {
  latest: LiveFile;
  blamed: BlamedLine[];
  /** For each line that a chat moved here from another file, that chat's move. */
  movers: Map<number, BlamedLine>;
  stepsBack: number;
}

/** Some lines of one version of a file, each with the lines of the latest version that it became. */
interface LinesToTrace {
  findings: Findings;
  path: string;
  origins: Origin[];
  becomes: Map<number, number[]>;
}

/** Each commit that merely reformatted lines costs one more run of `git blame`. */
const MOST_STEPS_BACK = 40;

/** A line with no text of its own, such as a blank or `);`, goes with the chat's lines around it. */
function fillGaps(blamed: BlamedLine[], { lines }: Text): void {
  for (let start = 0; start < lines.length; start++) {
    let end = start;
    while (end < lines.length && lines[end] === '') end++;
    const [above, below] = [blamed[start - 1], blamed[end]];
    const isWithin =
      above?.credit && (end === lines.length || below?.credit?.edit.chat === above.credit.edit.chat);
    for (let line = start; isWithin && line < end; line++) {
      if (blamed[line]?.commit?.hash === above.commit?.hash) blamed[line] = above;
    }
    start = end;
  }
}

/** `git blame` of a commit, or of the work tree with its stamp. Only a shallow clone's answer can change. */
export function readOrigins(
  history: History,
  path: string,
  version: string | undefined,
  stamp = '',
  only?: number[],
): Origin[] {
  const { head, isShallow } = history.readTip();
  const run = (): Origin[] => blameLines(history.git, path, version, only);
  if (isShallow) return run();
  const isFixed = version !== undefined && version !== 'HEAD';
  return history.cache
    .open(digest(version, path))
    .memo(only ? 'some lines' : 'all lines', digest(isFixed || [head, stamp], only), run);
}

/** The origins of a file whose lines all come from one commit, or with none from the work tree. */
export function toSingleOrigin(path: string, latest: LiveFile, commit?: Origin['commit']): Origin[] {
  return [{ commit, path, lines: latest.text().lines.map((_, line) => [line, line]) }];
}

/** Notes who wrote the lines that one commit added. Gives the questions about those that it only reformatted or moved. */
function answerQuestion(
  history: History,
  { findings, path, becomes }: LinesToTrace,
  { commit, previous, lines: pairs }: Origin,
  file: CommitFile,
  attribution: FileAttribution,
): LinesToTrace[] {
  const { blamed, movers } = findings;
  const asked = pairs.flatMap(([there, here]) => (becomes.get(here) ?? []).map((line) => ({ there, line })));
  const credits = listCredits(history, attribution);
  for (const { there, line } of asked) {
    const listEarlier = (): LedgerEdit[] =>
      attribution.replaced
        .find(([first, count]) => there >= first && there < first + count)?.[2]
        .map((id) => history.ledger.findEdit(id)!) ?? [];
    blamed[line] = { commit, credit: credits.get(there), listEarlier };
  }

  const next: LinesToTrace[] = [];
  const stepBack = (name: string, version: string, oldName: string, oldLines: Map<number, number>): void => {
    const older = new Map<number, number[]>();
    for (const { there, line } of asked) {
      if (oldLines.has(there)) addToList(older, oldLines.get(there)!, line);
    }
    if (older.size === 0 || findings.stepsBack++ >= MOST_STEPS_BACK) return;
    next.push({ findings, path: name, origins: readOrigins(history, oldName, version), becomes: older });
  };
  if (previous) stepBack(path, ...previous, listTraced(attribution));
  for (const move of findMoves(history, file, credits)) {
    const oldLines = new Map(move.lines);
    for (const { there, line } of asked) {
      if (oldLines.has(there) && !movers.has(line)) movers.set(line, blamed[line]!);
    }
    stepBack(move.path, move.parent, move.path, oldLines);
  }
  return next;
}

/** Answers all of them together, so that git is asked for their blobs in batches. */
function answerQuestions(history: History, questions: LinesToTrace[]): LinesToTrace[] {
  const parts = questions.flatMap((question) =>
    question.origins
      .filter(({ lines }) => lines.some(([, here]) => question.becomes.has(here)))
      .map((origin) => ({ question, origin })),
  );
  const files = parts.map(({ question, origin: { commit, previous, path } }): CommitFile => ({
    commit,
    names: [path, previous?.[1] ?? path, question.path],
    before: previous?.join(':'),
    after: commit && `${commit.hash}:${path}`,
    latest: question.findings.latest,
  }));
  return Array.from(attributeFiles(history, files), (attribution, index) =>
    answerQuestion(history, parts[index]!.question, parts[index]!.origin, files[index]!, attribution),
  ).flat();
}

/** Traces lines of each file to the commit that added them, and from there to a chat. */
export function blameFiles(history: History, files: FileToBlame[]): BlamedLine[][] {
  const first = files.map(({ path, latest, origins, lines }): LinesToTrace => ({
    findings: { latest, blamed: latest.text().lines.map(() => ({})), movers: new Map(), stepsBack: 0 },
    path,
    origins,
    becomes: new Map(lines.map((line) => [line, [line]])),
  }));
  for (let questions = first; questions.length > 0;) questions = answerQuestions(history, questions);
  history.cache.save();
  return first.map(({ findings: { blamed, movers } }) => {
    // Moving a person's lines does not make them a chat's. Between chats they go with the commit, as in `git blame`.
    for (const [line, mover] of movers) {
      const { credit } = blamed[line]!;
      if (credit) blamed[line] = { ...mover, listEarlier: () => [credit.edit] };
    }
    return blamed;
  });
}

/** The lines of a file of the work tree from `from` up to `end`, counted from 0. */
export function blameRange(
  history: History,
  path: string,
  text: string,
  from: number,
  end: number,
): BlamedLine[] {
  const latest = toLiveFile(() => text);
  const squashed = latest.text().lines;
  // A blank line goes with its neighbours, so those are traced too.
  let [above, below] = [from, end];
  while (above > 0 && !squashed[above]) above--;
  while (below < squashed.length && !squashed[below - 1]) below++;
  const isTracked =
    history.readTip().head !== '' &&
    history.git.list(['ls-files', '-z', '--', `:(literal)${path}`]).length > 0;
  const origins = isTracked
    ? readOrigins(history, path, undefined, latest.stamp())
    : toSingleOrigin(path, latest);
  const [blamed = []] = blameFiles(history, [
    { path, latest, origins, lines: [...squashed.keys()].slice(above, below) },
  ]);
  fillGaps(blamed, latest.text());
  return blamed.slice(from, end);
}
