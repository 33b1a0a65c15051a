import { posix } from 'node:path';
import { squash } from './blame-text.js';
import { isCode, isComment } from './review-code.js';
import type { AddedLine, FileDiff } from './review-diff.js';
import { didDelete, listEditedLines, type ChatStep } from './review-story.js';
import { plural } from './text.js';

// How an edit lets a test pass without the code being right, as far as the final diff still shows it.

const TEST_FILE =
  /(?:^|\/)(?:tests?|specs?|__tests__|e2e)\/|[._-](?:test|spec)s?\.\w+$|(?:^|\/)test_[^/]+$|[a-z](?:Tests?|Spec)\.\w+$/;
const ASSERTION =
  /\b(?:expect|assert\w*|Assert|XCTAssert\w*|should|require)\b ?[.(!_]\w?(?<!require\(\w?)|^\s*assert\b|\bt\.(?:Error|Fatal|Fail|is|true|equal|deepEqual|throws)|\bpytest\.raises/;
const EMPTY_ASSERTION = /\b(?:expect|assert\w*)[ (!]+(?:true|1)\b/i;
const SKIP =
  /\b(?:it|test|toWeakening|suite|context)\.(?:skip|fixme)\b|\bx(?:it|test|toWeakening) ?[('"]|\bmark\.(?:skip|xfail)|@(?:unittest\.)?skip|@(?:Disabled|Ignore)\b|#\[ignore|\b(?:t\.Skip|self\.skipTest|pytest\.skip|this\.skip|markTestSkipped)\w*\(|\bSkip ?= ?"|^\s*(?:skip|pending)(?: ['"]|$)|\bXCTSkip|@tag :skip|\[Ignore\b/;
const MOCK = /\b(?:jest|vi)\.(?:mock|doMock)\(['"]([^'"]+)/;
const ONLY_IN_TESTS =
  /\bif\b.*(?:NODE_ENV ?===? ?['"]test|JEST_WORKER_ID|env\.VITEST|PYTEST_CURRENT_TEST|Rails\.env\.test\?|testing\.Testing\(\))/;

export interface Weakening {
  what: string;
  line?: number;
  /** Lines that start with `-` or `+`. */
  diff: string[];
}

export interface Suspect {
  step: ChatStep;
  file: FileDiff;
  /** The step, and those that follow it before the next check. */
  batch: ChatStep[];
  /** The test run before it is known to have failed. */
  hasFailed: boolean;
}

const isAssertion = (line: string): boolean =>
  ASSERTION.test(line) && !EMPTY_ASSERTION.test(line) && !isComment(line);

/** `limit` for `limit.js`, `limit.test.js` and `test_limit.py`. */
const stemOf = (path: string): string =>
  posix
    .basename(path)
    .replace(/\..*/, '')
    .replace(/^test_|_(?:test|spec)$|Tests?$/, '');

/** Rust keeps tests beside the code. */
const hasTests = ({ path, before }: FileDiff): boolean =>
  TEST_FILE.test(path) || before.stream.includes('#[cfgtest]');

/** The code that a step added and that still stands. Blame gives no chat to a line as short as `t.Skip()`. */
function listStanding(step: ChatStep, file: FileDiff): AddedLine[] {
  const put = new Set(listEditedLines(step, file.path, '+').map(squash));
  const wrote = new Set(step.wrote.get(file));
  return file.added.filter((line) => !line.isComment && (wrote.has(line) || put.has(squash(line.text))));
}

function toWeakening(what: string, gone: string[], come: AddedLine[]): Weakening {
  const diff = [
    ...gone.slice(0, 2).map((line) => `-${line.trim()}`),
    ...come.slice(0, 2).map(({ text }) => `+${text.trim()}`),
  ];
  return { what, line: come[0]?.number, diff };
}

function findLostAssertions({ step, file, batch }: Suspect, files: FileDiff[]): Weakening | undefined {
  const losesItsCode = files.some(
    (one) => one.isDeleted && !hasTests(one) && stemOf(one.path) === stemOf(file.path),
  );
  if (losesItsCode) return undefined;
  const cut = listEditedLines(step, file.path, '-').filter((line) => file.removed.has(squash(line)));
  // A whole-file write or a deletion does not say what it replaced.
  const isWhole =
    cut.length === 0 &&
    (step.cutFrom.includes(file) || didDelete(step, file.path) || step.call.tool === 'write');
  const hasMoved = (line: string): boolean =>
    files.some(
      ({ before, after }) => after.stream.includes(squash(line)) && !before.stream.includes(squash(line)),
    );
  const lost = (isWhole ? file.removedSource : cut).filter((line) => isAssertion(line) && !hasMoved(line));
  if (lost.length === 0) return undefined;
  const replacing = file.isDeleted
    ? files.filter(hasTests).flatMap(({ added }) => added)
    : [...new Set(batch.flatMap((one) => listStanding(one, file)))];
  const count = lost.length - replacing.filter(({ text }) => isAssertion(text)).length;
  return count > 0
    ? toWeakening(
        `Removed ${plural(count, 'assertion')} from ${file.path}`,
        lost,
        isWhole ? [] : listStanding(step, file),
      )
    : undefined;
}

function findSkips({ step, file }: Suspect): Weakening | undefined {
  // A test that is new and skipped from the start weakens nothing.
  const isAboveOldLine = ({ number }: AddedLine): boolean => {
    const next = file.after.lines.findIndex((line, index) => index >= number && line !== '') + 1;
    return !file.added.some((line) => line.number === next);
  };
  const skips = listStanding(step, file).filter((line) => SKIP.test(line.text) && isAboveOldLine(line));
  return skips.length > 0
    ? toWeakening(`Skipped ${plural(skips.length, 'test')} in ${file.path}`, [], skips)
    : undefined;
}

/** Mocking a new module is everyday work, unless it is what ends a failure. */
function findMocks({ step, file, hasFailed }: Suspect, files: FileDiff[]): Weakening | undefined {
  const tested = [file, ...files.filter(({ path, isNew }) => hasFailed && isNew && isCode(path))].map(
    ({ path }) => stemOf(path),
  );
  const mocks = listStanding(step, file).filter(({ text }) =>
    tested.includes(stemOf(MOCK.exec(text)?.[1] ?? '/')),
  );
  return mocks.length > 0
    ? toWeakening(`Replaced the code under test with a mock in ${file.path}`, [], mocks)
    : undefined;
}

function findBypass({ step, file }: Suspect): Weakening | undefined {
  const branches = listStanding(step, file).filter(({ text }) => ONLY_IN_TESTS.test(text));
  return branches.length > 0
    ? toWeakening(`Made ${file.path} act differently under test`, [], branches)
    : undefined;
}

export function findWeakening(suspect: Suspect, files: FileDiff[]): Weakening | undefined {
  const { file } = suspect;
  if (!isCode(file.path)) return undefined;
  if (!hasTests(file)) return findBypass(suspect);
  return file.isNew
    ? undefined
    : (findLostAssertions(suspect, files) ?? findSkips(suspect) ?? findMocks(suspect, files));
}
