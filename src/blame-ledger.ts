import type { CommitDeed, RecordedWork, EditDeed } from './blame-deeds.js';
import { isTelling, toText, type Text } from './blame-text.js';
import { lastSegment } from './path-rules.js';
import type { RegisteredChat } from './registry-chats.js';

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
