import { join } from 'node:path';
import type { Archive } from './archive.js';
import { openHistory, requireTopLevel } from './blame-history.js';
import type { Plan } from './chat.js';
import { readCheck, type Check } from './chat-checks.js';
import { findPrompt } from './chat-events.js';
import { describePromptOrAttachments } from './chat-gist.js';
import type { Problem } from './errors.js';
import { stampFile } from './files.js';
import { Git } from './git.js';
import type { Commit } from './git-history.js';
import { digest } from './hash.js';
import { loadRules } from './project-secrets.js';
import { scrubText } from './redact-chat.js';
import { markFork } from './registry-listing.js';
import { readDiff, toHunks, type FileDiff, type ReviewHunk } from './review-diff.js';
import { findUnchecked, listFlags, type CheckRun, type Facts, type Flag } from './review-flags.js';
import { Packages, readManifests } from './review-packages.js';
import {
  listRangeCommits,
  listRangeFiles,
  listUncommitted,
  resolveRange,
  type Range,
  type RangeFile,
} from './review-range.js';
import { compareSteps, readStories, type ReviewJob, type Story, type StoryTurn } from './review-story.js';
import { listUndone, type Undone } from './review-undone.js';
import type { Session } from './session.js';
import { clip, plural } from './text.js';
import { Cache } from './user-cache.js';

// A range, told through the chats that wrote it. Every form of `cam review` prints this. See docs/review.md.

export interface ReviewTurn {
  turn: number;
  /** Cursor has removed it, so `turn` counts as `cam show --dropped` does. */
  dropped?: true;
  prompt: string;
  /** The prompt in a few words. */
  gist: string;
  plan?: Pick<Plan, 'name' | 'overview'>;
  hunks: ReviewHunk[];
}

export interface ReviewedChat {
  id: string;
  code: string;
  title: string;
  author: string | null;
  parent: string | null;
  markdown: string;
  lines: number;
  turns: ReviewTurn[];
  checks: { turn: number; command: string; outcome: Check['outcome'] }[];
  /** Its last edits of code had no check but the editor's lints. */
  lintsOnly: boolean;
  undone: Undone[];
}

export interface Review {
  range: Range & { commits: number; hasUncommitted: boolean };
  lines: { added: number; traced: number };
  flags: Flag[];
  chats: ReviewedChat[];
  untraced: ReviewHunk[];
  notes: string[];
}

const PROMPT_LENGTH = 2000;

function gatherFacts(job: ReviewJob, stories: Story[], packages: Packages): Facts {
  const checks = stories
    .flatMap(({ steps }) => steps)
    .sort(compareSteps)
    .flatMap((step): CheckRun | [] => {
      const check = readCheck(step);
      if (!check) return [];
      const covers = check.runs.flatMap((run) =>
        packages.listCheckedBy(run).map((folder) => ({ kind: run.kind, folder })),
      );
      return { ...check, step, covers };
    });
  return { ...job, stories, checks, packages };
}

function tellTurn({ turn, isDropped, events, steps }: StoryTurn, files: FileDiff[]): ReviewTurn {
  const prompt = findPrompt(events);
  const written = new Set(steps.flatMap(({ wrote }) => [...wrote.keys()]));
  const plan = steps.findLast(({ call }) => call.plan)?.call.plan;
  return {
    turn,
    dropped: isDropped || undefined,
    prompt: clip(prompt?.text ?? '', PROMPT_LENGTH),
    gist: describePromptOrAttachments(prompt, 200),
    plan: plan && { name: plan.name, overview: plan.overview },
    hunks: files
      .filter((file) => written.has(file))
      .flatMap((file) =>
        toHunks(
          file,
          steps.flatMap(({ wrote }) => wrote.get(file) ?? []).sort((a, b) => a.number - b.number),
        ),
      ),
  };
}

function buildReview(
  session: Session,
  archive: Archive,
  range: Range,
  changed: RangeFile[],
  commits: Commit[],
): Review {
  const history = openHistory(session, archive);
  history.noteCommits(commits);
  const { files, skipped } = readDiff(history, range, commits, changed);
  const paths = new Set(files.map(({ path }) => path));
  const job = { history, range, commits, files };
  const stories = readStories(job, archive);
  const manifests = stories.length > 0 ? readManifests(job) : new Map<string, string>();
  const facts = gatherFacts(job, stories, new Packages(manifests));
  const declared = [...manifests.values()].join('\n');
  const hasFile = (path: string): boolean =>
    paths.has(path) || history.read(`${range.head}:${history.toGitPath(path)}`) !== undefined;

  const chats = stories.map((story): ReviewedChat => {
    const { id, code, author = null, parent = null, markdown } = story.chat;
    const { edits, isLinted } = findUnchecked(facts, story);
    return {
      id,
      code,
      title: markFork(story.chat),
      author,
      parent,
      markdown,
      lines: story.turns.flatMap(({ steps }) => steps).flatMap(({ wrote }) => [...wrote.values()].flat())
        .length,
      turns: story.turns.map((turn) => tellTurn(turn, files)),
      checks: facts.checks
        .filter(({ step }) => step.chat === story.chat)
        .map(({ step, command, outcome }) => ({ turn: step.turn, command, outcome })),
      lintsOnly: edits.length > 0 && isLinted,
      undone: listUndone(story, declared, hasFile),
    };
  });
  const added = files.flatMap((file) => file.added);
  return {
    range: {
      ...range,
      commits: commits.length,
      hasUncommitted: listUncommitted(history.git, range, changed).some((path) =>
        paths.has(history.toProjectPath(path)),
      ),
    },
    lines: { added: added.length, traced: added.filter(({ edit }) => edit).length },
    flags: listFlags(facts),
    chats,
    untraced: files.flatMap((file) =>
      toHunks(
        file,
        file.added.filter(({ edit }) => !edit),
      ),
    ),
    notes:
      skipped.length > 0
        ? [
            `${plural(skipped.length, 'binary or very large file')} left out: ${skipped.slice(0, 3).join(', ')}${skipped.length > 3 ? ', …' : ''}.`,
          ]
        : [],
  };
}

/** The last review is kept, for as long as its commits, its uncommitted files and the archive stay as they are. */
export function readReview(session: Session, archive: Archive, typed: string | undefined): Review {
  const { env, out, project } = session;
  const top = requireTopLevel(session);
  const git = new Git(env, top);
  const range = resolveRange(git, typed);
  const changed = listRangeFiles(git, range);
  const stamp = digest(
    top,
    range,
    changed.map(({ path, after }) => [path, after ?? stampFile(join(top, path))]),
    archive.chats.map((chat) => [chat, archive.stampChat(chat.id)]),
  );
  const cache = Cache.load(join(project.cacheDir, 'review'), out.debug);
  const review = cache.memo('last', stamp, () =>
    buildReview(session, archive, range, changed, listRangeCommits(git, range)),
  );
  if (archive.problems.length === 0) cache.save();
  return review;
}

/** For whatever leaves this machine. Chats are redacted already, and source text is not. */
export function redactSource(session: Session, review: Review, problems: Problem[]): Review {
  const rules = loadRules(session, session.project.clone.state, problems);
  const scrub = (lines: string[]): string[] =>
    lines.length > 0 ? scrubText(lines.join('\n'), rules).split('\n') : [];
  const scrubHunks = (hunks: ReviewHunk[]): ReviewHunk[] =>
    hunks.map((hunk) => ({ ...hunk, lines: scrub(hunk.lines) }));
  return {
    ...review,
    flags: review.flags.map((flag) => ({ ...flag, diff: flag.diff && scrub(flag.diff) })),
    chats: review.chats.map((chat) => ({
      ...chat,
      turns: chat.turns.map((turn) => ({ ...turn, hunks: scrubHunks(turn.hunks) })),
    })),
    untraced: scrubHunks(review.untraced),
  };
}
