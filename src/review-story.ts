import { nameChat, type Archive } from './archive.js';
import type { History } from './blame-history.js';
import { GAP, readTurnEvents, type LedgerEdit } from './blame-ledger.js';
import { isTelling, squash } from './blame-text.js';
import type { Chat, Event, Step } from './chat.js';
import { listCommands, readCheck } from './chat-checks.js';
import { findPrompt, listSteps } from './chat-events.js';
import { readEvents } from './chat-reading.js';
import { attempt } from './errors.js';
import type { Commit } from './git-history.js';
import { asObject, firstString } from './json.js';
import { addToList, getOrAdd } from './maps.js';
import { lastSegment, withSlashes } from './path-rules.js';
import type { Listed } from './registry-listing.js';
import { isCode, isOutsideProject } from './review-code.js';
import type { AddedLine, FileDiff } from './review-diff.js';
import type { Range } from './review-range.js';
import { compareText } from './text.js';

// Which chats, and which of their turns, belong to a range.

/** A tool call, with its place. */
export interface ChatStep extends Step {
  chat: Listed;
  turn: number;
  isDropped: boolean;
  /** The chat that it belongs to, or for a subagent the one that started it. */
  root: Listed;
  /** Its place among all the chat's calls, after the place of the call that started the chat. */
  order: number[];
  time?: number;
  /** The lines of the final diff that it wrote. */
  wrote: Map<FileDiff, AddedLine[]>;
  /** The files of the final diff from which it took lines that are still gone. */
  cutFrom: FileDiff[];
}

export interface StoryTurn {
  turn: number;
  isDropped: boolean;
  events: Event[];
  steps: ChatStep[];
}

export interface Story {
  chat: Listed;
  turns: StoryTurn[];
  /** What the chat did while it worked on the range. */
  steps: ChatStep[];
}

export interface ReviewJob {
  history: History;
  range: Range;
  commits: Commit[];
  files: FileDiff[];
}

const MOST_STRAY_LINES = 2;

/** What one call did to the final diff. */
type DiffShare = Pick<ChatStep, 'wrote' | 'cutFrom'>;

const placeOf = ({ turn, step, isDropped }: { turn: number; step: number; isDropped?: boolean }): string =>
  `${Boolean(isDropped)} ${turn} ${step}`;

/** Whether an edit took out lines that the final diff removes. */
function didCut(edit: LedgerEdit, file: FileDiff, isLast: boolean): boolean {
  const lines = edit.after.split('\n');
  // A whole-file write does not say what it replaced.
  if (edit.isOverwrite && isLast && lines.join('').replaceAll(GAP, '') === file.after.stream) return true;
  const removed = edit.removed.split('\n').filter(isTelling);
  const added = lines.filter((line, index) => edit.marks[index] === '+' && isTelling(line));
  const isNew = (line: string): boolean =>
    file.after.stream.includes(line) &&
    (!file.before.stream.includes(line) ||
      file.added.some(({ number }) => file.after.lines[number - 1] === line));
  return (
    removed.filter((line) => file.removed.has(line)).length * 2 > removed.length &&
    // An edit whose own lines are not new in the result is older than the range, undone, or another branch's.
    (added.length === 0 || added.some(isNew))
  );
}

/** By chat, and then by the place of the call. */
function collectShares({ history, files }: ReviewJob): Map<string, Map<string, DiffShare>> {
  const chats = new Map<string, Map<string, DiffShare>>();
  const shareOf = (edit: LedgerEdit): DiffShare => {
    const shares = getOrAdd(chats, edit.chat.id, () => new Map<string, DiffShare>());
    return getOrAdd(shares, placeOf(edit), (): DiffShare => ({ wrote: new Map(), cutFrom: [] }));
  };
  for (const file of files) {
    for (const line of file.added.filter(({ edit }) => edit)) {
      const { wrote } = shareOf(line.edit!);
      addToList(wrote, file, line);
    }
    const edits = file.removed.size > 0 ? history.ledger.listEdits(file.path) : [];
    for (const edit of edits) {
      if (didCut(edit, file, edit === edits.at(-1))) shareOf(edit).cutFrom.push(file);
    }
  }
  return chats;
}

/** A line or two that the project had once before, so that an old chat's edit matches them again. */
function isStray({ history, range }: ReviewJob, shares: DiffShare[]): boolean {
  const lines = shares.flatMap(({ wrote }) =>
    [...wrote].flatMap(([{ path }, added]) =>
      added.map(({ text, edit }) => ({ text: text.trim(), paths: [path, edit!.path] })),
    ),
  );
  if (
    !range.base ||
    lines.length === 0 ||
    lines.length > MOST_STRAY_LINES ||
    shares.some(({ cutFrom }) => cutFrom.length > 0)
  ) {
    return false;
  }
  return lines.every(({ text, paths }) => {
    const names = paths.flatMap((path) => history.toGitPath(path) ?? []).map((path) => `:(literal)${path}`);
    return (
      history.git.run([
        'log',
        '-1',
        '--format=%H',
        '--no-show-signature',
        `-S${text.slice(0, 500)}`,
        range.base!,
        '--',
        ...names,
      ]) !== ''
    );
  });
}

function readStoryTurns(
  chat: Listed,
  whole: Chat,
  shares: Map<string, DiffShare> | undefined,
  task?: ChatStep,
): StoryTurn[] {
  let order = 0;
  return ([true, undefined] as const).flatMap((dropped) =>
    readTurnEvents(whole, dropped).map((events, index) => {
      const place = { turn: index + 1, isDropped: dropped ?? false };
      const steps = listSteps(events).map((one, position): ChatStep => {
        const time = one.call.time ?? findPrompt(events)?.time;
        const share = shares?.get(placeOf({ ...place, step: position })) ?? {
          wrote: new Map<FileDiff, AddedLine[]>(),
          cutFrom: [],
        };
        return {
          ...one,
          ...place,
          ...share,
          chat,
          root: task?.root ?? chat,
          order: [...(task?.order ?? []), order++],
          time: time ? Date.parse(time) : undefined,
        };
      });
      return { ...place, events, steps };
    }),
  );
}

function isInRange({ wrote, cutFrom }: ChatStep): boolean {
  return wrote.size + cutFrom.length > 0;
}

/** The lines that a call added to a file, or took out of it. */
export function listEditedLines({ call }: ChatStep, path: string, mark: '+' | '-'): string[] {
  return (call.edits ?? [])
    .filter((edit) => `/${withSlashes(edit.path)}`.endsWith(`/${path}`))
    .flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines))
    .flatMap((line) => (line[0] === mark ? line.slice(1) : []));
}

/** Whether a call ran one of these programs with a file among its arguments. */
export function didRunOn({ call, result }: ChatStep, program: RegExp, path: string): boolean {
  if (call.tool !== 'shell' || result?.status === 'cancelled' || !call.subject.includes(lastSegment(path))) {
    return false;
  }
  return listCommands(call).some(
    ({ words }) =>
      program.test(words.join(' ')) &&
      words.some((word) => `/${path}`.endsWith(`/${word.replace(/^(?:\.\/|>+)/, '')}`)),
  );
}

export function didDelete(step: ChatStep, path: string): boolean {
  const { edits = [] } = step.call;
  return (
    edits.some((edit) => edit.action === 'delete' && edit.path === path) ||
    didRunOn(step, /^(?:git )?rm /, path)
  );
}

const listEditedPaths = ({ steps }: StoryTurn): string[] => [
  ...new Set(
    steps
      .flatMap(({ call, result }) => (result?.status === 'failed' ? [] : (call.edits ?? [])))
      .filter(({ path, hunks }) => hunks.length > 0 && !isOutsideProject(path))
      .map(({ path }) => withSlashes(path)),
  ),
];

/** Whether most of what a turn added was there before the range, or is code that stands on another branch. */
function isOtherWork({ history, range, files }: ReviewJob, turn: StoryTurn, later: StoryTurn[]): boolean {
  const atBase = (path: string): string | undefined =>
    range.base && `${range.base}:${history.toGitPath(path)}`;
  const paths = listEditedPaths(turn);
  history.load(paths.map(atBase));
  const verdicts = paths.flatMap((path) => {
    const isUndone = (step: ChatStep): boolean =>
      didDelete(step, path) ||
      didRunOn(step, /^git (?:checkout|restore) /, path) ||
      listEditedLines(step, path, '-').length > 0;
    const isElsewhere =
      isCode(path) &&
      !files.some((file) => file.path === path) &&
      !turn.steps.some((step) => didDelete(step, path)) &&
      !later.some(({ steps }) => steps.some(isUndone));
    return turn.steps
      .flatMap((step) => listEditedLines(step, path, '+').map(squash))
      .filter(isTelling)
      .map((line) => isElsewhere || (history.read(atBase(path))?.stream.includes(line) ?? false));
  });
  return verdicts.filter(Boolean).length * 2 > verdicts.length;
}

/** From the first turn that led up to the range's work, to the last before the chat went on to other work. */
function chooseTurns(
  job: ReviewJob,
  all: StoryTurn[],
  counts: (step: ChatStep) => boolean,
): Omit<Story, 'chat'> {
  const doesWork = ({ steps }: StoryTurn): boolean => steps.some(counts);
  const turns = all.filter((turn) => !turn.isDropped || doesWork(turn));
  const countLines = ({ steps }: StoryTurn): number =>
    steps.flatMap(({ wrote }) => [...wrote.values()].flat()).filter(({ text }) => isTelling(squash(text)))
      .length;
  // One line that an old turn also wrote must not bring in every turn since.
  const main = turns.filter(
    (turn) => doesWork(turn) && (countLines(turn) > MOST_STRAY_LINES || !isOtherWork(job, turn, [])),
  );
  const anchors = main.length > 0 ? main : turns.filter(doesWork);
  if (anchors.length === 0) return { turns: [], steps: [] };

  let [first, last] = [turns.indexOf(anchors[0]!), turns.indexOf(anchors.at(-1)!)];
  const verdicts = new Map<number, boolean>();
  const isOther = (index: number): boolean =>
    getOrAdd(verdicts, index, () => isOtherWork(job, turns[index]!, turns.slice(index + 1)));
  const end = Math.max(...job.commits.map(({ time }) => time));
  const isLater = (index: number): boolean =>
    job.range.hasWorkTree
      ? isOther(index)
      : listEditedPaths(turns[index]!).length > 0 && (turns[index]!.steps[0]!.time ?? Infinity) > end;
  while (first > 0 && !isOther(first - 1)) first--;
  while (last + 1 < turns.length && !isLater(last + 1)) last++;
  return {
    turns: turns.filter(
      (turn, index) => doesWork(turn) || (index >= first && index <= last && !isOther(index)),
    ),
    steps: turns.slice(first, last + 1).flatMap(({ steps }) => steps),
  };
}

/** The call that started a subagent. A transcript does not name it, but repeats its prompt. */
function findTask(steps: ChatStep[], id: string, subagent: Chat): ChatStep | undefined {
  const tasks = steps.filter(({ call }) => call.tool === 'task' && (call.subagent ?? id) === id);
  const asked = findPrompt(readEvents(subagent))?.text.trim();
  return (
    tasks.find(({ call }) => call.subagent === id) ??
    tasks.find(({ call }) => firstString(asObject(call.input), ['prompt'])?.trim() === asked) ??
    tasks[0]
  );
}

/** In order of creation, each before its subagents. A stray chat's lines lose their edit. */
export function readStories(job: ReviewJob, archive: Archive): Story[] {
  const shares = collectShares(job);
  for (const [id, own] of shares) {
    if (!isStray(job, [...own.values()])) continue;
    for (const { wrote } of own.values()) {
      for (const line of [...wrote.values()].flat()) line.edit = undefined;
    }
    shares.delete(id);
  }
  const parents = new Map(archive.chats.map(({ id, parent }) => [id, parent]));
  // What a subagent was asked for, and the checks after it, are in the chat that started it.
  const involved = new Set(shares.keys());
  for (const id of involved) if (parents.has(parents.get(id) ?? '')) involved.add(parents.get(id)!);
  const listed = archive.list(
    archive.chats.filter(({ id, parent }) => involved.has(id) || involved.has(parent ?? '')),
  );
  const read = (chat: Listed): Chat | undefined =>
    attempt(nameChat(chat), archive.problems, () => archive.readChat(chat.id));

  const tell = (chat: Listed, whole: Chat, startedBy?: ChatStep): Story[] => {
    const turns = readStoryTurns(chat, whole, shares.get(chat.id), startedBy);
    const steps = turns.flatMap((turn) => turn.steps);
    const subagents = listed
      .filter(({ parent }) => parent === chat.id)
      .flatMap((one) => {
        const own = read(one);
        return own ? { chat: one, whole: own, task: findTask(steps, one.id, own) } : [];
      });
    const delegated = new Set(subagents.filter((one) => involved.has(one.chat.id)).map(({ task }) => task));
    // A subagent that wrote nothing matters only for its checks.
    const story = chooseTurns(job, turns, (step) =>
      involved.has(chat.id) ? isInRange(step) || delegated.has(step) : readCheck(step) !== undefined,
    );
    return [
      ...(story.turns.length > 0 ? [{ chat, ...story }] : []),
      ...subagents
        .filter(({ chat: { id }, task }) => involved.has(id) || (task && story.steps.includes(task)))
        .flatMap((one) => tell(one.chat, one.whole, one.task)),
    ];
  };
  return listed
    .filter(({ parent }) => !involved.has(parent ?? ''))
    .flatMap((chat) => {
      const whole = read(chat);
      return whole ? tell(chat, whole) : [];
    });
}

/** Between chats, times decide. Without them a subagent works at the call that started it, and the newer chat is the later. */
export function compareSteps(a: ChatStep, b: ChatStep): number {
  // A transcript has only the time of the prompt, which says nothing of the order within a turn.
  if (a.chat === b.chat || (a.root === b.root && !(a.call.time && b.call.time))) {
    const differences = a.order.map((place, depth) => place - (b.order[depth] ?? -1));
    return differences.find(Boolean) ?? a.order.length - b.order.length;
  }
  return (
    (a.time !== undefined && b.time !== undefined && a.time - b.time) ||
    compareText(a.chat.created, b.chat.created)
  );
}
