import { join } from 'node:path';
import { nameChat, type Archive } from './archive.js';
import { isTelling, squash, toText, type Text } from './blame-text.js';
import type { Chat, Event, FileEdit, Step } from './chat.js';
import { readCommit } from './chat-commands.js';
import { listSteps, splitAtPrompts } from './chat-events.js';
import { readDropped, readEvents } from './chat-reading.js';
import { attempt } from './errors.js';
import { dig } from './json.js';
import { lastSegment } from './path-rules.js';
import type { RegisteredChat } from './registry.js';
import type { Session } from './session.js';
import { Cache } from './user-cache.js';

// What a chat did to the code, boiled down to what blame compares.

export interface RecordedEdit {
  turn: number;
  /** A compaction or a prompt sent again removed it, so `turn` counts among the chat's dropped turns. */
  isDropped?: true;
  /** Its place among the turn's tool calls. */
  step: number;
  /** Only a time that Cursor recorded. A file's time proves nothing. */
  time?: number;
}

export interface EditDeed extends RecordedEdit {
  path: string;
  /** The squashed lines that the edit left, and for each `+` if it added the line, or a space if it kept it. */
  after: string;
  marks: string;
  removed: string;
  /** A whole file was written over one that the record does not show, so any of its lines may be older. */
  isBlind?: boolean;
  /** It replaced every occurrence, so its lines may stand in the file many times. */
  isRepeated?: boolean;
}

export interface CommitDeed extends RecordedEdit {
  hashes: string[];
  subjects: string[];
}

export interface RecordedWork {
  edits: EditDeed[];
  commits: CommitDeed[];
}

/** Keeps a run from reaching across the gap between two hunks. */
export const GAP = '\0';
function describeEdit({ call }: Step, { path, hunks }: FileEdit): Omit<EditDeed, keyof RecordedEdit> {
  const lines = hunks
    .flatMap((hunk) => [...hunk.lines, ` ${GAP}`])
    .map((line) => ({ mark: line[0], text: squash(line.slice(1)) }));
  const removed = new Map<string, number>();
  for (const { mark, text } of lines) if (mark === '-') removed.set(text, (removed.get(text) ?? 0) + 1);
  const after = lines.filter(({ mark, text }) => mark !== '-' && text);
  // A line that was only indented anew, given a brace, or moved within the edit, was kept.
  const marks = after.map(({ mark, text }) => {
    const was = removed.get(text) ? text : text.replace(/\{$/, '');
    const count = mark === '+' && was ? (removed.get(was) ?? 0) : 0;
    if (count > 0) removed.set(was, count - 1);
    return mark === '+' && count === 0 ? '+' : ' ';
  });
  const isWhole =
    hunks.length === 1 &&
    hunks[0]!.oldStart === undefined &&
    hunks[0]!.lines.every((line) => line[0] === '+');
  return {
    path: path.replaceAll('\\', '/').replace(/^\.\//, ''),
    after: after.map(({ text }) => text).join('\n'),
    marks: marks.join(''),
    removed: [...removed].flatMap(([text, count]) => (count > 0 && text) || []).join('\n'),
    isBlind: isWhole || undefined,
    isRepeated: [true, 'true'].includes(dig(call.input, 'replace_all') as boolean) || undefined,
  };
}

/** The turns as `cam show` numbers them, with or without `--dropped`. */
export function readTurnActions(chat: Chat, isDropped?: true): Event[][] {
  return splitAtPrompts(isDropped ? readDropped(chat) : readEvents(chat));
}

export function listRecordedWork(chat: Chat): RecordedWork {
  const deeds: RecordedWork = { edits: [], commits: [] };
  const turns = ([true, undefined] as const).flatMap((isDropped) =>
    readTurnActions(chat, isDropped).map((events, index) => ({ events, turn: index + 1, isDropped })),
  );
  for (const { events, ...place } of turns) {
    const asked = events.find((event) => event.type === 'message')?.time;
    for (const [step, one] of listSteps(events).entries()) {
      const time = one.call.time ?? asked;
      const deed = { ...place, step, time: time ? Date.parse(time) : undefined };
      const commit = readCommit(one);
      if (commit) {
        deeds.commits.push({ ...deed, hashes: commit.hashes, subjects: commit.subjects.map(squash) });
      }
      if (one.result?.status === 'failed' || one.result?.status === 'cancelled') continue;
      for (const edit of one.call.edits ?? []) {
        if (edit.hunks.length > 0) deeds.edits.push({ ...deed, ...describeEdit(one, edit) });
      }
    }
  }
  return deeds;
}

export interface LedgerEdit extends EditDeed {
  chat: RegisteredChat;
  /** Its place among all edits: by chat in order of creation, then in the order made. */
  order: number;
}

/** A line that chats wrote in this many files says nothing about who wrote it in another. */
const FILES_OF_A_COMMON_LINE = 3;

function addTo<T>(map: Map<string, T[]>, key: string, item: T): void {
  const items = map.get(key);
  if (!items) map.set(key, [item]);
  else if (items.at(-1) !== item) items.push(item);
}

/** All that the archive's chats did to the code, by file and by line. */
export class Ledger {
  readonly commits: (CommitDeed & { chat: RegisteredChat })[] = [];
  private readonly byName = new Map<string, LedgerEdit[]>();
  private readonly byLine = new Map<string, LedgerEdit[]>();
  private readonly removers = new Map<string, LedgerEdit[]>();
  private readonly texts = new Map<LedgerEdit, Text>();

  constructor(chats: [RegisteredChat, RecordedWork][]) {
    let order = 0;
    for (const [chat, { edits, commits }] of chats) {
      for (const commit of commits) this.commits.push({ ...commit, chat });
      for (const deed of edits) {
        const edit = { ...deed, chat, order: order++ };
        addTo(this.byName, lastSegment(edit.path).toLowerCase(), edit);
        if (edit.removed) addTo(this.removers, chat.id, edit);
        edit.after.split('\n').forEach((line, index) => {
          if (edit.marks[index] === '+' && isTelling(line)) addTo(this.byLine, line, edit);
        });
      }
    }
  }

  /** `path` is relative to the project. A chat of another machine may have it behind a folder that CAM does not know. */
  listEdits(path: string): LedgerEdit[] {
    const wanted = path.toLowerCase();
    return (this.byName.get(lastSegment(wanted)) ?? []).filter((edit) => {
      const spelled = edit.path.toLowerCase();
      return (
        spelled === wanted ||
        (/^(?:[/~]|\w:)/.test(spelled) && wanted.includes('/') && spelled.endsWith(`/${wanted}`))
      );
    });
  }

  /** The edits that added a squashed line, in any file. */
  listWriters(line: string): LedgerEdit[] {
    return this.byLine.get(line) ?? [];
  }

  /** A chat's edits that took lines out. */
  listRemovers(chatId: string): LedgerEdit[] {
    return this.removers.get(chatId) ?? [];
  }

  isCommon(line: string): boolean {
    const paths = new Set<string>();
    return this.listWriters(line).some(({ path }) => paths.add(path).size >= FILES_OF_A_COMMON_LINE);
  }

  readText(edit: LedgerEdit): Text {
    if (!this.texts.has(edit)) this.texts.set(edit, toText(edit.after.split('\n')));
    return this.texts.get(edit)!;
  }
}

/** A server asks again and again in one session. */
const ledgers = new WeakMap<Session, { stamp: string; ledger: Ledger }>();

/** Only chats that have changed are read. A chat that cannot be read goes to the archive's `problems`. */
export function loadLedger(session: Session, archive: Archive): Ledger {
  const { project, out } = session;
  // Chats that cannot be stamped are reported below, where they are read.
  const stamps = archive.chats.map(({ id }) => attempt(id, [], () => archive.stampChat(id)));
  const stamp = JSON.stringify([archive.chats, stamps]);
  const known = ledgers.get(session);
  if (known?.stamp === stamp) return known.ledger;

  const cache = Cache.load(join(project.cacheDir, 'edits'), out.debug);
  const chats = archive.chats.flatMap((chat, index): [RegisteredChat, RecordedWork][] => {
    const read = (): RecordedWork =>
      cache.memo(chat.id, stamps[index] ?? archive.stampChat(chat.id), () =>
        listRecordedWork(archive.readChat(chat.id)),
      );
    const deeds = attempt(nameChat(chat), archive.problems, read);
    return deeds ? [[chat, deeds]] : [];
  });
  cache.keepOnly(new Set(chats.map(([{ id }]) => id)));
  cache.save();
  const ledger = new Ledger(chats);
  if (chats.length === archive.chats.length) ledgers.set(session, { stamp, ledger });
  return ledger;
}
