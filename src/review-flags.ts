import { posix } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { findLine, isTelling, squash, type Text } from './blame-text.js';
import type { Check, CheckKind } from './chat-checks.js';
import { listTexts } from './chat-events.js';
import { isSecretFile } from './redact-files.js';
import { isCode, isComment, type AddedLine, type FileDiff } from './review-diff.js';
import { compareDeeds, type Deed, type ReviewJob, type Story } from './review-story.js';
import { oneLine, plural, printable } from './text.js';

// The few things that a reviewer must not miss. A flag that is common is not read, so each rule is narrow.

export interface Flag {
  kind: 'test-weakened' | 'check-failed' | 'changed-afterwards' | 'unchecked' | 'no-chat' | 'cloud-agent';
  text: string;
  chat: string | null;
  turn: number | null;
  file?: string;
  line?: number;
  /** Lines that start with `-` or `+`. */
  diff?: string[];
}

/** A check that a chat ran, with the package that each part of it covers. */
export interface CheckRun extends Check {
  deed: Deed;
  covers: { kind: CheckKind; folder: string }[];
}

export interface Facts extends ReviewJob {
  stories: Story[];
  /** Oldest first. */
  checks: CheckRun[];
  /** The folder of the package that holds a path of the project. */
  findPackage: (path: string) => string;
}

const FEWEST_LINES_WITH_NO_CHAT = 5;
const MOST_CHANGED_LINES = 5;
const MOST_LINES_COMPARED = 300;
const CLOUD_AGENT = /^(?:co-authored-by: *)?Cursor Agent <cursoragent@cursor\.com>/im;
const TEST_FILE =
  /(?:^|\/)(?:tests?|specs?|__tests__|e2e)\/|[._-](?:test|spec)s?\.\w+$|(?:^|\/)test_[^/]+$|[a-z](?:Tests?|Spec)\.\w+$/;
const ASSERTION =
  /\b(?:expect|assert\w*|Assert|XCTAssert\w*|should|require)\b ?[.(!_]\w?(?<!require\(\w?)|^\s*assert\b|\bt\.(?:Error|Fatal|Fail|is|true|equal|deepEqual|throws)|\bpytest\.raises/;
const EMPTY_ASSERTION = /\b(?:expect|assert\w*)[ (!]+(?:true|1)\b/i;
const SKIP =
  /\b(?:it|test|describe|suite|context)\.(?:skip|todo|fixme)\b|\bx(?:it|test|describe) ?[('"]|\bmark\.(?:skip|xfail)|@(?:unittest\.)?skip|@(?:Disabled|Ignore)\b|#\[ignore|\b(?:t\.Skip|pytest\.skip|this\.skip|markTestSkipped)\w*\(|\bSkip ?= ?"/;
const MOCK = /\b(?:jest|vi)\.(?:mock|doMock)\(['"]([^'"]+)/;
const ONLY_IN_TESTS =
  /\bif\b.*(?:NODE_ENV ?===? ?['"]test|JEST_WORKER_ID|env\.VITEST|PYTEST_CURRENT_TEST|Rails\.env\.test\?|testing\.Testing\(\))/;
const CLAIM =
  /[^.!\n]{0,60}\b(?:tests?|checks?|build|suite)\b[^.!\n]{0,30}\b(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b[^.!\n]{0,40}/i;

const at = ({ chat, turn, isDropped }: Deed): Pick<Flag, 'chat' | 'turn'> => ({
  chat: chat.id,
  turn: isDropped ? null : turn,
});
const nameCommand = ({ command }: Check): string => oneLine(command, 50);
const isWithin = (folder: string, outer: string): boolean =>
  outer === '.' || `${folder}/`.startsWith(`${outer}/`);

function nameFiles(paths: string[]): string {
  const names = [...new Set(paths)];
  return names.length > 2 ? `${names[0]} and ${plural(names.length - 1, 'other file')}` : names.join(' and ');
}

function listLines({ call }: Deed, path: string, mark: '+' | '-'): string[] {
  const edits = (call.edits ?? []).filter((edit) =>
    `/${edit.path.replaceAll('\\', '/')}`.endsWith(`/${path}`),
  );
  return edits.flatMap(({ hunks }) =>
    hunks.flatMap(({ lines }) => lines.flatMap((line) => (line[0] === mark ? line.slice(1) : []))),
  );
}

/** The files whose code, comments aside, an edit changed in the final diff. */
function listCodeFiles(deed: Deed): string[] {
  const written = [...deed.wrote]
    .filter(([, lines]) => lines.some(({ text }) => !isComment(text)))
    .map(([file]) => file);
  const cut = deed.cutFrom.filter(({ path }) =>
    listLines(deed, path, '-').some((line) => line.trim() && !isComment(line)),
  );
  return [...written, ...cut].map(({ path }) => path).filter(isCode);
}

/** The edits of a chat that no later check covers, and whether the editor's lints were read after the last. */
export function findUnchecked(
  { checks, findPackage }: Facts,
  { deeds }: Story,
): { edits: { deed: Deed; path: string }[]; isLinted: boolean } {
  const edits = deeds
    .flatMap((deed) => listCodeFiles(deed).map((path) => ({ deed, path })))
    .filter(
      ({ deed, path }) =>
        !checks.some(
          (check) =>
            compareDeeds(check.deed, deed) > 0 &&
            check.covers.some(({ folder }) => isWithin(findPackage(path), folder)),
        ),
    );
  const last = edits.at(-1)?.deed.order ?? Infinity;
  return { edits, isLinted: deeds.some(({ call, order }) => call.tool === 'lints' && order > last) };
}

function flagUnchecked(facts: Facts, story: Story): Flag[] {
  const { edits, isLinted } = findUnchecked(facts, story);
  const last = edits.at(-1)?.deed;
  if (!last || isLinted) return [];
  const check = facts.checks.findLast(({ deed }) => deed.chat === story.chat && deed.order < last.order);
  const events = story.turns.flatMap((turn) => turn.events);
  const claim = listTexts(events.slice(events.indexOf(last.call)), 'assistant')
    .map((text) => CLAIM.exec(text.slice(0, 20_000))?.[0])
    .find((one) => one && !/\b(?:not|should|if|whether|to)\b|n't/i.test(one));
  const files = nameFiles(edits.map(({ path }) => path));
  const text = check
    ? `Edited ${files} after its last check, ${nameCommand(check)}.`
    : `Edited ${files}, and no test, build or lint of that ran afterwards.`;
  return [
    {
      kind: 'unchecked',
      text: claim ? `${text} It then said "${oneLine(claim.replace(/[*`]/g, ''))}".` : text,
      ...at(last),
      file: edits.at(-1)!.path,
    },
  ];
}

function flagFailed({ checks }: Facts): Flag[] {
  const isRunAgain = (check: CheckRun, index: number): boolean =>
    checks
      .slice(index + 1)
      .some(({ covers }) =>
        covers.some((later) =>
          check.covers.some(({ kind, folder }) => kind === later.kind && isWithin(folder, later.folder)),
        ),
      );
  return checks.flatMap((check, index): Flag[] =>
    check.outcome === 'failed' && !isRunAgain(check, index)
      ? [
          {
            kind: 'check-failed',
            text: `${nameCommand(check)} failed, and was not run again.`,
            ...at(check.deed),
          },
        ]
      : [],
  );
}

/** How an edit, as far as the final diff still shows it, lets a test pass without the code being right. */
function findWeakening(
  deed: Deed,
  file: FileDiff,
  files: FileDiff[],
): { what: string; diff: string[] } | undefined {
  const added = (deed.wrote.get(file) ?? []).map(({ text }) => text).filter((line) => !isComment(line));
  const show = (what: string, gone: string[], come: string[]): ReturnType<typeof findWeakening> => ({
    what,
    diff: [
      ...gone.slice(0, 2).map((line) => `-${line.trim()}`),
      ...come.slice(0, 2).map((line) => `+${line.trim()}`),
    ],
  });
  if (!TEST_FILE.test(file.path)) {
    const branches = isCode(file.path) ? added.filter((line) => ONLY_IN_TESTS.test(line)) : [];
    return branches.length > 0
      ? show(`Made ${file.path} act differently under test`, [], branches)
      : undefined;
  }
  if (file.isNew) return undefined;
  const isAssertion = (line: string): boolean =>
    ASSERTION.test(line) && !EMPTY_ASSERTION.test(line) && !isComment(line);
  // A whole-file write or a deletion does not say what it replaced.
  const isWhole = deed.call.tool !== 'edit' && listLines(deed, file.path, '-').length === 0;
  const lost = (
    isWhole
      ? file.removedSource
      : listLines(deed, file.path, '-').filter((line) => file.removed.has(squash(line)))
  ).filter(isAssertion);
  const gained = files
    .filter(({ path }) => path === file.path || (file.isDeleted && TEST_FILE.test(path)))
    .flatMap((one) => one.added)
    .filter(({ text }) => isAssertion(text));
  const replacing = isWhole ? gained.length : added.filter(isAssertion).length;
  if (lost.length > replacing) {
    return show(
      `Removed ${plural(lost.length - replacing, 'assertion')} from ${file.path}`,
      lost,
      isWhole ? [] : added,
    );
  }

  const skips = added.filter((line) => SKIP.test(line));
  if (skips.length > 0) return show(`Skipped ${plural(skips.length, 'test')} in ${file.path}`, [], skips);
  const stem = (path: string): string => posix.basename(path).replace(/\..*/, '');
  const mocks = added.filter(
    (line) =>
      stem(MOCK.exec(line)?.[1] ?? '/') === stem(file.path) ||
      files.some(
        ({ path, isNew }) => isNew && isCode(path) && stem(path) === stem(MOCK.exec(line)?.[1] ?? '/'),
      ),
  );
  return mocks.length > 0
    ? show(`Replaced the code under test with a mock in ${file.path}`, [], mocks)
    : undefined;
}

function flagWeakened({ checks, files }: Facts, { deeds }: Story): Flag[] {
  const flags = new Map<FileDiff, Flag>();
  for (const deed of deeds.filter(({ call }) => call.edits)) {
    const run = checks.findLast(
      (check) =>
        check.covers.some(({ kind }) => kind === 'test') &&
        [deed.chat.id, deed.chat.parent].includes(check.deed.chat.id) &&
        check.deed.order < (check.deed.chat === deed.chat ? deed.order : Infinity),
    );
    if (!run || run.outcome === 'passed') continue;
    const touched = files.filter(
      (file) =>
        deed.wrote.has(file) ||
        deed.cutFrom.includes(file) ||
        (deed.call.tool !== 'edit' && deed.call.edits!.some(({ path }) => path === file.path)),
    );
    for (const file of touched.filter((one) => !flags.has(one))) {
      const found = findWeakening(deed, file, files);
      const after =
        run.outcome === 'failed'
          ? `${nameCommand(run)} failed`
          : `a run of ${nameCommand(run)} whose outcome is unknown`;
      if (found) {
        flags.set(file, {
          kind: 'test-weakened',
          text: `${found.what} after ${after}.`,
          ...at(deed),
          file: file.path,
          line: deed.wrote.get(file)?.[0]?.number,
          diff: found.diff,
        });
      }
    }
  }
  return [...flags.values()];
}

/** Whether a text has a squashed line, even if wrapped anew. `limit=5` is not in `limit=50`. */
function holdsWhole(text: Text, line: string): boolean {
  const isBoundary = (offset: number): boolean => text.starts[findLine(text, offset)] === offset;
  for (let start = text.stream.indexOf(line); start >= 0; start = text.stream.indexOf(line, start + 1)) {
    if (isBoundary(start) && isBoundary(start + line.length)) return true;
  }
  return false;
}

/** The lines with no chat that are another version of one that a chat wrote, and that no chat replaced. */
function pairChangedLines({
  files,
  stories,
}: Facts): Map<AddedLine, { file: FileDiff; was: string; deed: Deed }> {
  const pairs: ReturnType<typeof pairChangedLines> = new Map();
  const deeds = stories
    .flatMap((story) => story.deeds)
    .filter(({ call, result }) => call.edits && result?.status !== 'failed')
    .sort(compareDeeds);
  for (const file of files.filter(({ path }) => !isSecretFile(path))) {
    const open = file.added
      .filter(({ edit, text }) => !edit && isTelling(squash(text)) && !isComment(text))
      .slice(0, MOST_LINES_COMPARED);
    const standing = new Map<string, { was: string; deed: Deed }>();
    for (const deed of open.length > 0 ? deeds : []) {
      const [cut, put] = [listLines(deed, file.path, '-'), listLines(deed, file.path, '+')];
      if (deed.call.tool === 'write' && cut.length === 0 && put.length > 0) standing.clear();
      for (const line of cut) standing.delete(squash(line));
      for (const line of put) standing.set(squash(line), { was: line, deed });
    }
    const lost = [...standing]
      .filter(
        ([line]) =>
          isTelling(line) &&
          !line.includes('[secret:') &&
          !holdsWhole(file.after, line) &&
          !holdsWhole(file.before, line),
      )
      .slice(-MOST_LINES_COMPARED);
    for (const [old, origin] of lost) {
      const differences = open.map((line) =>
        pairs.has(line) || line.text.length > 500
          ? Infinity
          : distance(old, squash(line.text)) / Math.max(old.length, squash(line.text).length),
      );
      const least = Math.min(...differences);
      if (least <= 0.35) pairs.set(open[differences.indexOf(least)]!, { file, ...origin });
    }
  }
  return pairs;
}

/** The gravest first. */
export function listFlags(facts: Facts): Flag[] {
  const { stories, files, commits } = facts;
  const changed = pairChangedLines(facts);
  const afterwards = [...changed]
    .slice(0, MOST_CHANGED_LINES)
    .map(([{ number, text }, { file, was, deed }], index): Flag => {
      const more =
        index === MOST_CHANGED_LINES - 1 && changed.size > MOST_CHANGED_LINES
          ? ` So were ${plural(changed.size - MOST_CHANGED_LINES, 'more line')}.`
          : '';
      return {
        kind: 'changed-afterwards',
        text: `${file.path}:${number} was changed afterwards, by no chat.${more}`,
        ...at(deed),
        file: file.path,
        line: number,
        diff: [`-${was.trim()}`, `+${printable(text.trim())}`],
      };
    });

  const fromCloud = commits
    .filter(({ name, email, body }) => CLOUD_AGENT.test(`${name} <${email}>\n${body}`))
    .map(({ hash }) => hash);
  const chatless = files
    .filter(({ path }) => isCode(path))
    .flatMap(({ path, added }) =>
      added
        .filter(
          (line) =>
            !line.edit &&
            !changed.has(line) &&
            !fromCloud.includes(line.commit ?? '') &&
            isTelling(squash(line.text)) &&
            !isComment(line.text),
        )
        .map(() => path),
    );
  const general = (kind: Flag['kind'], applies: boolean, text: string): Flag[] =>
    applies ? [{ kind, text, chat: null, turn: null }] : [];
  return [
    ...stories.flatMap((story) => flagWeakened(facts, story)),
    ...flagFailed(facts),
    ...afterwards,
    ...stories.flatMap((story) => flagUnchecked(facts, story)),
    ...general(
      'no-chat',
      chatless.length >= FEWEST_LINES_WITH_NO_CHAT,
      `No chat was found for ${plural(chatless.length, 'line')} of code in ${nameFiles(chatless)}.`,
    ),
    ...general(
      'cloud-agent',
      fromCloud.length > 0,
      `Cursor's cloud agent made ${fromCloud
        .slice(0, 5)
        .map((hash) => hash.slice(0, 7))
        .join(', ')}${fromCloud.length > 5 ? ' and more' : ''}. Its chat is on Cursor's servers.`,
    ),
  ];
}
