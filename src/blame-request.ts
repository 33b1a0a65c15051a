import { resolve } from 'node:path';
import type { Archive } from './archive.js';
import { explainLine, type Explanation } from './blame-explain.js';
import { blameRange, type BlamedLine } from './blame-file.js';
import { History } from './blame-history.js';
import { loadLedger, type Ledger, type LedgerEdit } from './blame-ledger.js';
import { splitSource } from './blame-text.js';
import { CamError, UsageError } from './errors.js';
import { exists, readText, realPath, statFile } from './files.js';
import { findTopLevel } from './git-repository.js';
import { LIMITS } from './limits.js';
import { isInside, relativePath, withSlashes } from './path-rules.js';
import type { Session } from './session.js';
import { plural, printable } from './text.js';

/** One line, as `--json` and the MCP tool give it. */
export interface LineReport {
  line: number;
  text: string;
  chat: string | null;
  code: string | null;
  turn: number | null;
  /** In place of `turn`, where Cursor has removed it: its number in `cam show --dropped`. */
  droppedTurn?: number;
  /** The chat that the subagent worked for. */
  parent: { id: string; code: string } | null;
  commit: string | null;
  subject: string | null;
  /** Only where lines were asked for by number, on the first line of each edit. */
  why?: Explanation;
}

export interface BlameReport {
  /** Relative to the project. */
  path: string;
  isRange: boolean;
  lines: LineReport[];
  notes: string[];
}

const MOST_EXPLAINED = 12;

/** `FILE`, `FILE:LINE`, `FILE:FROM-TO` or `FILE:FROM-`, also as editors and hosts spell them: `a.ts:3:7`, `a.ts#L3-L9`. */
export function parseTarget(target: string, base: string): { file: string; from?: number; to?: number } {
  const [, name, from, to = from, toEnd] =
    /^(.+?)(?::L?|#L)(\d+)(?:(?:[-–,]|\.\.)L?(\d+)|(-)|:\d+)?:?$/.exec(target) ?? [];
  const locate = (path: string): string =>
    realPath(exists(resolve(base, path)) ? resolve(base, path) : resolve(base, withSlashes(path)));
  if (target.includes('\0')) throw new UsageError('That cannot be the name of a file.');
  return name && !exists(resolve(base, target))
    ? { file: locate(name), from: Number(from), to: toEnd ? Infinity : Number(to) }
    : { file: locate(target) };
}

function readSource({ project }: Session, file: string): string {
  if (!isInside(file, project.scope.realRoot)) {
    throw new CamError('unsafe', `${file} is outside the project, ${project.root}.`);
  }
  const stats = statFile(file);
  if (!stats?.isFile()) {
    throw new CamError(
      'not-found',
      stats ? `${file} is not a file.` : `There is no file ${file}.`,
      'For a folder or a deleted file, use: cam search --file PATH',
    );
  }
  const text = readText(file, LIMITS.sourceFile) ?? '';
  if (text.includes('\0')) throw new CamError('unreadable', `${file} is binary, so it has no lines.`);
  return text;
}

/** `chosen` is a line to explain, in a report of the whole file. */
export function reportBlame(
  session: Session,
  archive: Archive,
  { file, from, to }: ReturnType<typeof parseTarget>,
  chosen?: number,
): BlameReport {
  const { realRoot } = session.project.scope;
  const text = readSource(session, file);
  const path = relativePath(realRoot, file);
  const source = splitSource(text);
  if (from !== undefined && from > to!) {
    throw new UsageError(`There are no lines ${from}-${to}. Put the lower number first.`);
  }
  if (from !== undefined && (from < 1 || from > source.length)) {
    throw new UsageError(`${path} has ${plural(source.length, 'line')}, so it has no line ${from}.`);
  }
  const history = new History(session, findTopLevel(file) ?? realRoot, loadLedger(session, archive));
  const codes = new Map(archive.chats.map(({ id, code }) => [id, code]));
  const explained = new Set<LedgerEdit>();
  // An explanation looks only at the files that the line was in.
  const narrowLedger = (edit: LedgerEdit, { listEarlier }: BlamedLine): Ledger =>
    history.ledger.only([edit, ...(listEarlier?.() ?? [])].map((one) => one.path));
  const describe = (blamed: BlamedLine, line: number): LineReport => {
    const { credit, commit } = blamed;
    const { chat, turn, isDropped } = { ...credit?.edit };
    const isFirst =
      credit &&
      (from !== undefined || line === chosen) &&
      !explained.has(credit.edit) &&
      explained.add(credit.edit).size <= MOST_EXPLAINED;
    return {
      line,
      text: printable(source[line - 1]!),
      chat: chat?.id ?? null,
      code: chat?.code ?? null,
      turn: isDropped ? null : (turn ?? null),
      droppedTurn: isDropped && turn,
      parent:
        chat?.parent && codes.has(chat.parent) ? { id: chat.parent, code: codes.get(chat.parent)! } : null,
      commit: commit?.hash ?? null,
      subject: commit ? printable(commit.subject) : null,
      why: isFirst ? explainLine(archive, narrowLedger(credit.edit, blamed), credit, blamed) : undefined,
    };
  };
  const gitPath = relativePath(history.top, file);
  const lines = blameRange(history, gitPath, text, (from ?? 1) - 1, to ?? Infinity).map((blamed, index) =>
    describe(blamed, (from ?? 1) + index),
  );
  return { path, isRange: from !== undefined, lines, notes: history.listNotes() };
}
