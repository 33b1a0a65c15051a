import { distance } from 'fastest-levenshtein';
import { findLine, isTelling, squash, type Text } from './blame-text.js';
import type { Check, CheckKind } from './chat-checks.js';
import { listTexts } from './chat-events.js';
import { isSecretFile } from './redact-files.js';
import { isCode, isComment, isOutsideProject, stripComment } from './review-code.js';
import type { AddedLine, FileDiff } from './review-diff.js';
import { isManifest, isWithinPackage, type Packages } from './review-packages.js';
import {
  compareSteps,
  didDelete,
  didRunOn,
  listEditedLines,
  type ChatStep,
  type ReviewJob,
  type Story,
} from './review-story.js';
import { findWeakening } from './review-weakened.js';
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
  step: ChatStep;
  covers: { kind: CheckKind; folder: string }[];
}

export interface Facts extends ReviewJob {
  stories: Story[];
  /** Oldest first. */
  checks: CheckRun[];
  packages: Packages;
}

const FEWEST_LINES_WITH_NO_CHAT = 5;
const MOST_CHANGED_LINES = 5;
const MOST_LINES_COMPARED = 300;
/** The share of its characters in which another version of a line may differ. */
const MOST_DIFFERENCE = 0.35;
const CLOUD_AGENT = /^(?:co-authored-by: *)?Cursor Agent <cursoragent@cursor\.com>/im;
const REWRITES = /^(?:(?:sed|perl)(?: .*)? -\w*i|(?:cp|mv|tee|git mv) |(?:cat|echo|printf) .*>)/;
const CHANGES_MANIFEST =
  /\b(?:npm|pnpm|yarn|bun|uv|poetry|cargo|go|bundle|composer) .{0,60}\b(?:i|install|add|update|up|upgrade|get|tidy|require|version)\b/;
/** Formatters sort the words of these. */
const SORTED_LINE = /^\s*(?:import|from|use|export \{)|\bclass(?:Name)?=/;
const CLAIM =
  /[^.!\n]{0,60}\b(?:tests?|checks?|build|suite)\b[^.!\n]{0,30}\b(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b[^.!\n]{0,40}/i;

const toPlace = ({ chat, turn, isDropped }: ChatStep): Pick<Flag, 'chat' | 'turn'> => ({
  chat: chat.id,
  turn: isDropped ? null : turn,
});
const nameCommand = ({ command }: Check): string => oneLine(command, 50);

function nameFiles(paths: string[]): string {
  const names = [...new Set(paths)];
  return names.length > 2 ? `${names[0]} and ${plural(names.length - 1, 'other file')}` : names.join(' and ');
}

/** The files whose code, comments aside, an edit changed in the final diff. */
function listCodeFiles(step: ChatStep): string[] {
  const changesCode = (file: FileDiff): boolean => {
    const cut = listEditedLines(step, file.path, '-').map(stripComment).join('');
    if (cut && cut === listEditedLines(step, file.path, '+').map(stripComment).join('')) return false;
    const lines = step.wrote.get(file) ?? [];
    // A line of a docstring looks like code once it is gone, so what replaced it tells.
    const isDocstring = lines.some((line) => line.isComment && !isComment(line.text));
    return (
      lines.some((line) => !line.isComment) || (cut !== '' && !isDocstring && step.cutFrom.includes(file))
    );
  };
  return [...new Set([...step.wrote.keys(), ...step.cutFrom])]
    .filter((file) => isCode(file.path) && changesCode(file))
    .map(({ path }) => path);
}

/** The edits of a chat that no later check covers, and whether the editor's lints were read after the last. */
export function findUnchecked(
  { checks, packages }: Facts,
  { steps }: Story,
): { edits: { step: ChatStep; path: string }[]; isLinted: boolean } {
  const edits = steps
    .flatMap((step) => listCodeFiles(step).map((path) => ({ step, path })))
    .filter(
      ({ step, path }) =>
        !checks.some(
          (check) =>
            compareSteps(check.step, step) > 0 &&
            check.covers.some(({ folder }) => packages.isCoveredBy(packages.find(path), folder)),
        ),
    );
  const last = edits.at(-1)?.step;
  return {
    edits,
    isLinted: steps.some((step) => last && step.call.tool === 'lints' && compareSteps(step, last) > 0),
  };
}

function flagUnchecked(facts: Facts, story: Story): Flag[] {
  const { edits, isLinted } = findUnchecked(facts, story);
  const last = edits.at(-1)?.step;
  if (!last || isLinted) return [];
  const check = facts.checks.findLast(({ step }) => step.root === last.root && compareSteps(step, last) < 0);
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
      ...toPlace(last),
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
          check.covers.some(
            ({ kind, folder }) => kind === later.kind && isWithinPackage(folder, later.folder),
          ),
        ),
      );
  return checks.flatMap((check, index): Flag[] =>
    check.outcome === 'failed' &&
    !check.runs.every(({ folder }) => isOutsideProject(folder)) &&
    !isRunAgain(check, index)
      ? [
          {
            kind: 'check-failed',
            text: `${nameCommand(check)} failed, and was not run again.`,
            ...toPlace(check.step),
          },
        ]
      : [],
  );
}

/** The last test run before an edit, unless it passed. An unknown outcome is forgotten after the next turn. */
function findDoubtfulRun(checks: CheckRun[], edit: ChatStep): CheckRun | undefined {
  const run = checks.findLast(
    ({ covers, step }) =>
      covers.some(({ kind }) => kind === 'test') && step.root === edit.root && compareSteps(step, edit) < 0,
  );
  const isOld = run?.step.chat === edit.chat && edit.turn - run.step.turn > 1;
  return run?.outcome === 'failed' || (run?.outcome === 'unknown' && !isOld) ? run : undefined;
}

function flagWeakened({ checks, files }: Facts, { steps }: Story): Flag[] {
  const flags = new Map<FileDiff, Flag>();
  const checking = new Set(checks.map(({ step }) => step));
  for (const [index, step] of steps.entries()) {
    const touched = files.filter(
      (file) =>
        !flags.has(file) &&
        (file.isDeleted
          ? didDelete(step, file.path)
          : step.wrote.has(file) || step.call.edits?.some(({ path }) => path === file.path)),
    );
    const run = touched.length > 0 ? findDoubtfulRun(checks, step) : undefined;
    if (!run) continue;
    const next = steps.findIndex((one, place) => place > index && checking.has(one));
    const batch = steps.slice(index, next < 0 ? undefined : next);
    const hasFailed = run.outcome === 'failed';
    const after = hasFailed
      ? `${nameCommand(run)} failed`
      : `a run of ${nameCommand(run)} whose outcome is unknown`;
    for (const file of touched) {
      const found = findWeakening({ step, file, batch, hasFailed }, files);
      if (!found) continue;
      const { what, line, diff } = found;
      flags.set(file, {
        kind: 'test-weakened',
        text: `${what} after ${after}.`,
        ...toPlace(step),
        file: file.path,
        line,
        diff,
      });
    }
  }
  return [...flags.values()];
}

/** Without the files that a chat's command rewrote, as `sed -i` does. Blame sees only edits, but those had a chat. */
function listUnexplainedFiles({ files, stories }: Facts): FileDiff[] {
  const commands = stories.flatMap(({ steps }) => steps).filter(({ call }) => call.tool === 'shell');
  return files.filter(
    ({ path, added }) =>
      added.some(({ edit }) => !edit) &&
      !commands.some(
        (step) =>
          didRunOn(step, REWRITES, path) || (isManifest(path) && CHANGES_MANIFEST.test(step.call.subject)),
      ),
  );
}

/** `MAX=5` is short, but a change to it matters. */
const isWorthComparing = (squashed: string): boolean => isTelling(squashed) || /\w[=:]\w/.test(squashed);
const sortWords = (line: string): string => (line.match(/\w+/g) ?? []).sort().join();

/** Whether a text has a squashed line, even if wrapped anew. `limit=5` is not in `limit=50`. */
function holdsWhole(text: Text, line: string): boolean {
  const isBoundary = (offset: number): boolean => text.starts[findLine(text, offset)] === offset;
  for (let start = text.stream.indexOf(line); start >= 0; start = text.stream.indexOf(line, start + 1)) {
    if (isBoundary(start) && isBoundary(start + line.length)) return true;
  }
  return false;
}

/** The lines with no chat that are another version of one that a chat wrote, and that no chat replaced. */
function pairChangedLines(
  stories: Story[],
  files: FileDiff[],
): Map<AddedLine, { file: FileDiff; was: string; step: ChatStep }> {
  const pairs: ReturnType<typeof pairChangedLines> = new Map();
  const steps = stories
    .flatMap((story) => story.steps)
    .filter(({ call, result }) => call.edits && result?.status !== 'failed')
    .sort(compareSteps);
  for (const file of files.filter(({ path }) => !isSecretFile(path))) {
    const open = file.added
      .filter((line) => !line.edit && !line.isComment && isWorthComparing(squash(line.text)))
      .slice(0, MOST_LINES_COMPARED);
    const standing = new Map<string, { was: string; step: ChatStep }>();
    for (const step of open.length > 0 ? steps : []) {
      const [cut, put] = [listEditedLines(step, file.path, '-'), listEditedLines(step, file.path, '+')];
      if (step.call.tool === 'write' && cut.length === 0 && put.length > 0) standing.clear();
      for (const line of cut) standing.delete(squash(line));
      for (const line of put) standing.set(squash(line), { was: line, step });
    }
    const lost = [...standing]
      .filter(
        ([line]) =>
          isWorthComparing(line) &&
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
      const line = open[differences.indexOf(least)]!;
      const isSame =
        stripComment(line.text) === stripComment(origin.was) ||
        (SORTED_LINE.test(line.text) && sortWords(line.text) === sortWords(origin.was));
      if (least <= MOST_DIFFERENCE && !isSame) pairs.set(line, { file, ...origin });
    }
  }
  return pairs;
}

/** The gravest first. */
export function listFlags(facts: Facts): Flag[] {
  const { stories, commits } = facts;
  const files = listUnexplainedFiles(facts);
  const changed = pairChangedLines(stories, files);
  const afterwards = [...changed]
    .slice(0, MOST_CHANGED_LINES)
    .map(([{ number, text }, { file, was, step }], index): Flag => {
      const more =
        index === MOST_CHANGED_LINES - 1 && changed.size > MOST_CHANGED_LINES
          ? ` So were ${plural(changed.size - MOST_CHANGED_LINES, 'more line')}.`
          : '';
      return {
        kind: 'changed-afterwards',
        text: `${file.path}:${number} was changed afterwards, by no chat.${more}`,
        ...toPlace(step),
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
            !line.isComment,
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
