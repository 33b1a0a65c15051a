import { nameChat, type Archive } from './archive.js';
import type { History } from './blame-history.js';
import { readTurnActions, type LedgerEdit } from './blame-ledger.js';
import { isTelling, squash } from './blame-text.js';
import type { Chat, Event, FileEdit, Step } from './chat.js';
import { findPrompt, listSteps } from './chat-events.js';
import { attempt } from './errors.js';
import type { Commit } from './git-history.js';
import type { Listed } from './registry-listing.js';
import type { AddedLine, FileDiff } from './review-diff.js';
import type { Range } from './review-range.js';
import { compareText } from './text.js';

// Which chats, and which of their turns, belong to a range.

/** A tool call, with its place. */
export interface Deed extends Step {
  chat: Listed;
  turn: number;
  isDropped: boolean;
  /** Its place among all the chat's calls. */
  order: number;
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
  deeds: Deed[];
}

export interface Story {
  chat: Listed;
  turns: StoryTurn[];
  deeds: Deed[];
}

export interface ReviewJob {
  history: History;
  range: Range;
  commits: Commit[];
  files: FileDiff[];
}

const MOST_STRAY_LINES = 2;

type Work = Pick<Deed, 'wrote' | 'cutFrom'>;

const placeOf = ({ turn, step, isDropped }: { turn: number; step: number; isDropped?: boolean }): string =>
  `${Boolean(isDropped)} ${turn} ${step}`;

/** By chat, and then by the place of the call. */
function collectWork({ history, files }: ReviewJob): Map<string, Map<string, Work>> {
  const chats = new Map<string, Map<string, Work>>();
  const workOf = (edit: LedgerEdit): Work => {
    const works = chats.get(edit.chat.id) ?? chats.set(edit.chat.id, new Map()).get(edit.chat.id)!;
    return (
      works.get(placeOf(edit)) ??
      works.set(placeOf(edit), { wrote: new Map(), cutFrom: [] }).get(placeOf(edit))!
    );
  };
  for (const file of files) {
    for (const line of file.added.filter(({ edit }) => edit)) {
      const { wrote } = workOf(line.edit!);
      (wrote.get(file) ?? wrote.set(file, []).get(file)!).push(line);
    }
    for (const edit of file.removed.size > 0 ? history.ledger.listEdits(file.path) : []) {
      const removed = edit.removed.split('\n').filter(isTelling);
      const added = edit.after
        .split('\n')
        .filter((line, index) => edit.marks[index] === '+' && isTelling(line));
      // An edit whose own lines are nowhere in the result was undone, or is another branch's.
      const stands = added.length === 0 || added.some((line) => file.after.stream.includes(line));
      if (stands && removed.filter((line) => file.removed.has(line)).length * 2 > removed.length) {
        workOf(edit).cutFrom.push(file);
      }
    }
  }
  return chats;
}

/** A line or two that the project had once before, so that an old chat's edit matches them again. */
function isStray({ history, range }: ReviewJob, works: Work[]): boolean {
  const lines = works.flatMap(({ wrote }) =>
    [...wrote].flatMap(([{ path }, added]) =>
      added.map(({ text, edit }) => ({ text: text.trim(), paths: [path, edit!.path] })),
    ),
  );
  if (
    !range.base ||
    lines.length === 0 ||
    lines.length > MOST_STRAY_LINES ||
    works.some(({ cutFrom }) => cutFrom.length > 0)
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

function readTurns(chat: Listed, whole: Chat, works: Map<string, Work> | undefined): StoryTurn[] {
  let order = 0;
  return ([true, undefined] as const).flatMap((dropped) =>
    readTurnActions(whole, dropped).map((events, index) => {
      const place = { turn: index + 1, isDropped: dropped ?? false };
      const deeds = listSteps(events).map((one, step): Deed => {
        const time = one.call.time ?? findPrompt(events)?.time;
        const work = works?.get(placeOf({ ...place, step })) ?? {
          wrote: new Map<FileDiff, AddedLine[]>(),
          cutFrom: [],
        };
        return { ...one, ...place, ...work, chat, order: order++, time: time ? Date.parse(time) : undefined };
      });
      return { ...place, events, deeds };
    }),
  );
}

export function isInRange({ wrote, cutFrom }: Deed): boolean {
  return wrote.size + cutFrom.length > 0;
}

const listProjectEdits = ({ deeds }: StoryTurn): FileEdit[] =>
  deeds
    .flatMap(({ call }) => call.edits ?? [])
    .filter(({ path, hunks }) => hunks.length > 0 && !/^(?:[/~]|\w:)/.test(path));

/** Whether most of what a turn added was in the project before the range began. */
function isEarlierWork({ history, range }: ReviewJob, turn: StoryTurn): boolean {
  const edits = listProjectEdits(turn).map((edit) => ({
    ...edit,
    name: `${range.base}:${history.toGitPath(edit.path)}`,
  }));
  history.load(edits.map(({ name }) => name));
  const held = edits.flatMap(({ hunks, name }) =>
    hunks
      .flatMap(({ lines }) => lines.filter((line) => line[0] === '+').map((line) => squash(line.slice(1))))
      .filter(isTelling)
      .map((line) => history.read(name)?.stream.includes(line) ?? false),
  );
  return held.filter(Boolean).length * 2 > held.length;
}

/** From the first turn that led up to the range's work, to the last before the chat went on to other work. */
function chooseTurns(job: ReviewJob, turns: StoryTurn[], counts: (deed: Deed) => boolean): StoryTurn[] {
  const works = ({ deeds }: StoryTurn): boolean => deeds.some(counts);
  const shown = turns.filter((turn) => !turn.isDropped || works(turn));
  let [first, last] = [shown.findIndex(works), shown.findLastIndex(works)];
  if (first < 0) return [];
  while (first > 0 && !(job.range.base && isEarlierWork(job, shown[first - 1]!))) first--;
  const end = job.range.hasWorkTree ? Infinity : Math.max(...job.commits.map(({ time }) => time));
  const isLaterWork = (turn: StoryTurn): boolean =>
    listProjectEdits(turn).length > 0 && (turn.deeds[0]!.time ?? Infinity) > end;
  while (last + 1 < shown.length && !isLaterWork(shown[last + 1]!)) last++;
  return shown.slice(first, last + 1);
}

/** In order of creation. A stray chat's lines lose their edit. */
export function readStories(job: ReviewJob, archive: Archive): Story[] {
  const works = collectWork(job);
  for (const [id, own] of works) {
    if (!isStray(job, [...own.values()])) continue;
    for (const { wrote } of own.values()) {
      for (const line of [...wrote.values()].flat()) line.edit = undefined;
    }
    works.delete(id);
  }
  // What a subagent was asked for, and the checks after it, are in the chat that started it.
  const parents = new Set(archive.chats.flatMap(({ id, parent }) => (works.has(id) && parent) || []));
  return archive.list(archive.chats.filter(({ id }) => works.has(id) || parents.has(id))).flatMap((chat) => {
    const whole = attempt(nameChat(chat), archive.problems, () => archive.readChat(chat.id));
    const delegates = ({ call }: Deed): boolean =>
      parents.has(chat.id) && call.tool === 'task' && (!call.subagent || works.has(call.subagent));
    const turns = whole
      ? chooseTurns(
          job,
          readTurns(chat, whole, works.get(chat.id)),
          (deed) => isInRange(deed) || delegates(deed),
        )
      : [];
    return turns.length > 0 ? { chat, turns, deeds: turns.flatMap(({ deeds }) => deeds) } : [];
  });
}

/** Between chats, times decide. Without them a parent outlasts its subagent, and otherwise the newer chat is the later. */
export function compareDeeds(a: Deed, b: Deed): number {
  if (a.chat === b.chat) return a.order - b.order;
  const byFamily = Number(b.chat.parent === a.chat.id) - Number(a.chat.parent === b.chat.id);
  // A transcript has only the time of the prompt, at which a parent's turn began.
  if (byFamily !== 0 && !(a.call.time && b.call.time)) return byFamily;
  return (
    (a.time !== undefined && b.time !== undefined && a.time - b.time) ||
    compareText(a.chat.created, b.chat.created)
  );
}
