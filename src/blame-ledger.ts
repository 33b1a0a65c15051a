import { join } from 'node:path';
import { nameChat, type Archive } from './archive.js';
import { hashLine, isTelling, squash, toText, type Text } from './blame-text.js';
import type { Chat, Event, FileEdit, Step } from './chat.js';
import { readCommit } from './chat-commands.js';
import { listSteps, splitAtPrompts } from './chat-events.js';
import { readDropped, readEvents } from './chat-reading.js';
import { attempt } from './errors.js';
import { digest } from './hash.js';
import { dig } from './json.js';
import { addToCount, addToList } from './maps.js';
import { lastSegment, withSlashes } from './path-rules.js';
import type { RegisteredChat } from './registry.js';
import type { Session } from './session.js';
import { Cache } from './user-cache.js';

// What a chat did to the code, boiled down to what blame compares.

/** Where and when a chat made a tool call. */
export interface CallPlace {
  turn: number;
  /** A compaction or a prompt sent again removed it, so `turn` counts among the chat's dropped turns. */
  isDropped?: true;
  /** Its place among the turn's tool calls. */
  step: number;
  /** Only a time that Cursor recorded. A file's time proves nothing. */
  time?: number;
}

interface EditText {
  /** The squashed lines that the edit left, and for each `+` if it added the line, or a space if it kept it. */
  after: string;
  marks: string;
  removed: string;
  /** A whole file was written over one that the record does not show, so any of its lines may be older. */
  isOverwrite?: boolean;
  /** It replaced every occurrence, so its lines may stand in the file many times. */
  isRepeated?: boolean;
}

interface EditHead extends CallPlace {
  /** A hash of all that is recorded of it, small enough for sums to be exact. */
  id: number;
  path: string;
}

export interface RecordedCommit extends CallPlace {
  hashes: string[];
  subjects: string[];
}

/** All that is known of a chat without the text of its edits. */
interface WorkIndex {
  edits: EditHead[];
  commits: RecordedCommit[];
}

type EditTexts = Record<number, EditText>;

/** Keeps a run from reaching across the gap between two hunks. */
export const GAP = '\0';

function describeEdit({ call }: Step, { hunks }: FileEdit): EditText {
  const lines = hunks
    .flatMap((hunk) => [...hunk.lines, ` ${GAP}`])
    .map((line) => ({ mark: line[0], text: squash(line.slice(1)) }));
  const removed = new Map<string, number>();
  for (const { mark, text } of lines) if (mark === '-') addToCount(removed, text);
  const after = lines.filter(({ mark, text }) => mark !== '-' && text);
  // A line that was only indented anew, given a brace, or moved within the edit, was kept.
  const marks = after.map(({ mark, text }) => {
    const was = removed.get(text) ? text : text.replace(/\{$/, '');
    const count = mark === '+' && was ? (removed.get(was) ?? 0) : 0;
    if (count > 0) removed.set(was, count - 1);
    return mark === '+' && count === 0 ? '+' : ' ';
  });
  const isWhole =
    dig(call.input, 'target_notebook') === undefined &&
    hunks.length === 1 &&
    hunks[0]!.oldStart === undefined &&
    hunks[0]!.lines.every((line) => line[0] === '+');
  return {
    after: after.map(({ text }) => text).join('\n'),
    marks: marks.join(''),
    removed: [...removed].flatMap(([text, count]) => (count > 0 && text) || []).join('\n'),
    isOverwrite: isWhole || undefined,
    isRepeated: [true, 'true'].includes(dig(call.input, 'replace_all') as boolean) || undefined,
  };
}

/** The turns as `cam show` numbers them, with or without `--dropped`. */
export function readTurnEvents(chat: Chat, isDropped?: true): Event[][] {
  return splitAtPrompts(isDropped ? readDropped(chat) : readEvents(chat));
}

function listRecordedWork({ id: chatId, forkOf }: RegisteredChat, chat: Chat): [WorkIndex, EditTexts] {
  const work: WorkIndex = { edits: [], commits: [] };
  const texts: EditTexts = {};
  const turns = ([true, undefined] as const).flatMap((isDropped) =>
    readTurnEvents(chat, isDropped).map((events, index) => ({ events, turn: index + 1, isDropped })),
  );
  for (const { events, ...place } of turns) {
    const asked = events.find((event) => event.type === 'message')?.time;
    for (const [step, one] of listSteps(events).entries()) {
      const time = one.call.time ?? asked;
      const callPlace = { ...place, step, time: time ? Date.parse(time) : undefined };
      const commit = readCommit(one);
      if (commit) {
        work.commits.push({ ...callPlace, hashes: commit.hashes, subjects: commit.subjects.map(squash) });
      }
      if (one.result?.status === 'failed' || one.result?.status === 'cancelled') continue;
      for (const edit of one.call.edits ?? []) {
        if (edit.hunks.length === 0) continue;
        const [path, text] = [withSlashes(edit.path).replace(/^\.\//, ''), describeEdit(one, edit)];
        const id = parseInt(digest(chatId, forkOf, callPlace, path, text).slice(0, 10), 16);
        work.edits.push({ ...callPlace, id, path });
        texts[id] = text;
      }
    }
  }
  return [work, texts];
}

/** Stands for an edit that left its chat while CAM was running. */
const NO_TEXT: EditText = { after: '', marks: '', removed: '' };

/** One edit of one file. The texts of a chat's edits are read when the first is needed. */
export class LedgerEdit implements EditHead, EditText {
  readonly id: number;
  readonly path: string;
  readonly turn: number;
  readonly step: number;
  readonly time?: number;
  readonly isDropped?: true;
  private recorded?: EditText;
  private split?: Text;

  constructor(
    head: EditHead,
    readonly chat: RegisteredChat,
    /** Its place among all edits: by chat in order of creation, then in the order made. */
    readonly order: number,
    private readonly readTexts: () => EditTexts,
  ) {
    ({
      id: this.id,
      path: this.path,
      turn: this.turn,
      step: this.step,
      time: this.time,
      isDropped: this.isDropped,
    } = head);
  }

  private read(): EditText {
    return (this.recorded ??= this.readTexts()[this.id] ?? NO_TEXT);
  }

  get after(): string {
    return this.read().after;
  }

  get marks(): string {
    return this.read().marks;
  }

  get removed(): string {
    return this.read().removed;
  }

  get isOverwrite(): boolean | undefined {
    return this.read().isOverwrite;
  }

  get isRepeated(): boolean | undefined {
    return this.read().isRepeated;
  }

  get text(): Text {
    return (this.split ??= toText(this.after.split('\n')));
  }
}

/** All that the archive's chats did to the code, by file and by line. Only a look-up by line reads every edit. */
export class Ledger {
  private readonly byPath = new Map<string, LedgerEdit[]>();
  /** Edits whose path is absolute, by the file's name. */
  private readonly outside = new Map<string, LedgerEdit[]>();
  private readonly byChat = new Map<string, LedgerEdit[]>();
  private readonly byId = new Map<number, LedgerEdit>();
  private byLine?: Map<number, LedgerEdit[]>;

  constructor(
    readonly edits: LedgerEdit[],
    readonly commits: (RecordedCommit & { chat: RegisteredChat })[],
  ) {
    for (const edit of edits) {
      const path = edit.path.toLowerCase();
      addToList(this.byPath, path, edit);
      if (/^(?:[/~]|\w:)/.test(path)) addToList(this.outside, lastSegment(path), edit);
      addToList(this.byChat, edit.chat.id, edit);
      this.byId.set(edit.id, edit);
    }
  }

  /** The same for some files alone, so that a look-up by line reads only their edits. */
  only(paths: string[]): Ledger {
    return new Ledger([...new Set(paths.flatMap((path) => this.listEdits(path)))], this.commits);
  }

  findEdit(id: number): LedgerEdit | undefined {
    return this.byId.get(id);
  }

  /** `path` is relative to the project. A chat of another machine may have it behind a folder that CAM does not know. */
  listEdits(path: string): LedgerEdit[] {
    const wanted = path.toLowerCase();
    const own = this.byPath.get(wanted) ?? [];
    const others = this.outside
      .get(lastSegment(wanted))
      ?.filter((edit) => wanted.includes('/') && edit.path.toLowerCase().endsWith(`/${wanted}`));
    return others?.length ? [...own, ...others].sort((a, b) => a.order - b.order) : own;
  }

  listEditsBy(chatId: string): LedgerEdit[] {
    return this.byChat.get(chatId) ?? [];
  }

  /** The edits that added a squashed line, given as text or by its hash, in any file. */
  listWriters(line: string | number): LedgerEdit[] {
    this.byLine ??= this.indexLines();
    return this.byLine.get(typeof line === 'string' ? hashLine(line) : line) ?? [];
  }

  private indexLines(): Map<number, LedgerEdit[]> {
    const index = new Map<number, LedgerEdit[]>();
    for (const edit of this.edits) {
      const { after, marks } = edit;
      const added = after.split('\n').filter((line, at) => marks[at] === '+' && isTelling(line));
      for (const hash of new Set(added.map(hashLine))) addToList(index, hash, edit);
    }
    return index;
  }
}

/** Only chats that have changed are read. A chat that cannot be read goes to the archive's `problems`. */
export function loadLedger({ project, out }: Session, archive: Archive): Ledger {
  const index = Cache.load(join(project.cacheDir, 'edits'), out.debug);
  const [edits, commits]: [Ledger['edits'], Ledger['commits']] = [[], []];
  for (const chat of archive.chats) {
    const file = join(project.cacheDir, 'edit-texts', digest(chat.id));
    let texts: EditTexts | undefined;
    const stamp = (): string => `${archive.stampChat(chat.id)} ${chat.forkOf}`;
    const record = (): WorkIndex => {
      const [cache, before] = [Cache.empty(file, out.debug), stamp()];
      const work = listRecordedWork(chat, archive.readChat(chat.id));
      cache.set('texts', before, (texts = work[1]));
      if (work[0].edits.length > 0) cache.save();
      return work[0];
    };
    const readTexts = (): EditTexts => {
      texts ??= Cache.load(file, out.debug).get<EditTexts>('texts', stamp());
      if (!texts) record();
      return texts!;
    };
    const work = attempt(nameChat(chat), archive.problems, () => index.memo(chat.id, stamp(), record));
    for (const commit of work?.commits ?? []) commits.push({ ...commit, chat });
    for (const head of work?.edits ?? []) edits.push(new LedgerEdit(head, chat, edits.length, readTexts));
  }
  index.keepOnly(new Set(archive.chats.map(({ id }) => id)));
  index.save();
  return new Ledger(edits, commits);
}
