import { nameChat } from './archive.js';
import type { Draft } from './archive-draft.js';
import { isSafeId } from './chat-id.js';
import { findCursorChats, type Session } from './session.js';
import { damageOf, type Copy, type Source } from './copy.js';
import { timesOf, titleOf } from './copy-chat.js';
import { parseCopy } from './copy-files.js';
import type { CursorChats, LocalChat } from './cursor-chats.js';
import { attempt, CamError } from './errors.js';
import { statFile } from './files.js';
import { digest } from './hash.js';
import { placeCopy, type Holdings, type Placement, type Standing } from './merge-place.js';
import { distinctive, removeValues } from './redact-chat.js';
import { chooseIndex } from './registry-codes.js';
import { selectChats, type Selection } from './registry-select.js';
import { changeArchive } from './change-archive.js';
import { holdingsOf, LocalReader, type LocalCopy } from './read-local-chat.js';
import { plural } from './text.js';
import { Imports } from './user-state.js';

/** What became of one of Cursor's chats. `status`, a dry run and a real export all report these. */
export interface Outcome {
  id: string;
  /** The archived chat that holds it: itself, or a fork. */
  target: string;
  standing: Standing;
  written: boolean;
  title: string;
  /** When Cursor last changed it. */
  updated: string;
  source: string;
  store: Source;
}

type Settled = Pick<Outcome, 'target' | 'standing' | 'title' | 'updated'> | 'empty';

function storeOf({ database, cli }: LocalChat): Source {
  if (database) return 'database';
  return cli ? 'cli' : 'transcript';
}

/** Brings Cursor's chats into a draft of the archive, one at a time. */
export class Exporter {
  private readonly holdings: Holdings;
  private readonly imports: Imports;
  private readonly reader: LocalReader;

  private constructor(
    private readonly session: Session,
    private readonly draft: Draft,
    private readonly cursor: CursorChats,
  ) {
    this.imports = new Imports(session.env);
    this.holdings = holdingsOf(draft, {
      workstation: draft.settings.workstation.id,
      imports: this.imports,
      cursor,
    });
    this.reader = new LocalReader(session, cursor);
  }

  static async run(session: Session, draft: Draft, selection: Selection = {}): Promise<Outcome[]> {
    const { out } = session;
    await out.progress('Looking for chats');
    const cursor = await findCursorChats(session, draft, selection.context, draft.settings.cache);
    try {
      cursor.notes.forEach(out.warn);
      draft.problems.push(...cursor.problems);
      return await new Exporter(session, draft, cursor).exportAll(selection);
    } finally {
      cursor.close();
    }
  }

  private async exportAll(selection: Selection): Promise<Outcome[]> {
    const { draft, session } = this;
    const chats = this.select(selection).filter(
      (chat) => !this.isForgotten(chat) || this.holdings.forksOf(chat.id).length > 0,
    );
    const outcomes: Outcome[] = [];
    for (const [index, chat] of chats.entries()) {
      await session.out.progress(`Reading chat ${index + 1} of ${chats.length}`);
      const source = this.cursor.sourceOf(chat);
      const subject = `${nameChat({ ...draft.registry.get('chat', chat.id), id: chat.id })} from ${source}`;
      const outcome = attempt(subject, draft.problems, () => this.exportOne(chat, subject));
      if (outcome) outcomes.push({ id: chat.id, source, store: storeOf(chat), ...outcome });

      await session.env.breathe();
    }
    return outcomes;
  }

  private select(selection: Selection): LocalChat[] {
    const { draft, cursor } = this;
    // A chat with no code yet fits a mask that takes in any code that it could get, such as `w1-*`.
    const anyNewCode = `w${chooseIndex(draft.registry, draft.settings.workstation)}-999999999`;
    const unarchived = cursor.sorted().filter(({ id }) => !draft.registry.get('chat', id));
    const candidates = [
      ...draft.entries,
      ...unarchived.map(({ id, parent }) => ({
        id,
        parent,
        code: '',
        automaticCode: selection.mask ? anyNewCode : '',
        forkOf: undefined,
      })),
    ];
    const ids = new Set(selectChats(candidates, selection).flatMap(({ id, forkOf }) => [id, forkOf]));
    return cursor.sorted().filter(({ id }) => ids.has(id));
  }

  private isForgotten({ id, parent }: LocalChat, depth = 0): boolean {
    const above = depth < 20 ? this.cursor.chats.get(parent ?? '') : undefined;
    return (
      this.holdings.isForgotten(id) ||
      this.holdings.isForgotten(parent ?? '') ||
      (above !== undefined && this.isForgotten(above, depth + 1))
    );
  }

  /** Covers all that an outcome depends on, the archive's files too: a branch switch changes them. */
  private stampFile(chat: LocalChat, fingerprint: string, target: string): string {
    const { draft, holdings, imports, session } = this;
    const held = [...new Set([chat.id, target, ...holdings.forksOf(chat.id)])].sort();
    const archived = held.map((id) => [
      draft.stampFile(id),
      draft.registry.get('copy', id)?.writer,
      imports.copies.get(id),
      holdings.isInCursor(id),
    ]);
    return digest(
      fingerprint,
      draft.rulesStamp,
      draft.settings.workstation.id,
      session.project.config.project.also,
      archived,
    );
  }

  private exportOne(chat: LocalChat, subject: string): Omit<Outcome, 'id' | 'source' | 'store'> | undefined {
    if (!isSafeId(chat.id)) throw new CamError('unsafe', 'Its id cannot be used as a file name.');
    const { cache } = this.draft.settings;
    const fingerprint = this.cursor.fingerprint(chat);
    const known = cache.get<Settled>(`export:${chat.id}`, this.stampFile(chat, fingerprint, chat.id));
    if (known) return known === 'empty' ? undefined : { ...known, written: false };

    const remember = (settled: Settled, target: string): void => {
      cache.set(`export:${chat.id}`, this.stampFile(chat, fingerprint, target), settled);
    };
    const local = this.reader.read(chat);
    if (
      local.copy.turns.every(
        ({ lines, bubbles }) => lines.length === 0 && bubbles.every(({ events }) => events.length === 0),
      )
    ) {
      remember('empty', chat.id);
      return undefined;
    }
    const placement = placeCopy(chat.id, local.copy, this.holdings, local.matcher);
    const { standing, target } = placement;
    if (standing === 'forgotten') return undefined;
    const described = {
      target,
      title: titleOf(local.copy),
      updated: timesOf(local.copy).updated ?? this.fileTime(chat),
    };
    // With a store unreadable, what looks like an edit may be only the part that could be read.
    const isDoubtful =
      this.cursor.problems.length > 0 &&
      !local.copy.records &&
      (standing === 'edited' || standing === 'diverged');
    if (isDoubtful && this.holdings.copyOf(chat.id)?.records) {
      return { ...described, target: chat.id, standing: 'behind', written: false };
    }

    this.reportDamage(subject, local.copy, placement);
    if (placement.write) this.write(chat, local, placement, placement.write);
    else if (standing === 'same' && !this.draft.registry.get('chat', target)?.workstation) {
      this.claim(chat, target, this.draft.copyOf(target));
    }
    remember(
      { ...described, standing: placement.write && standing !== 'behind' ? 'same' : standing },
      target,
    );
    return { ...described, standing, written: placement.write !== undefined };
  }

  private write(
    chat: LocalChat,
    local: LocalCopy,
    { target, standing }: Placement,
    { copy, secrets }: NonNullable<Placement['write']>,
  ): void {
    const { registry } = this.draft;
    const isNew = !registry.get('chat', target);
    // The archived messages that were kept may repeat a secret that only the new ones give away.
    const revealed = standing === 'new' ? secrets : new Map([...distinctive(local.secrets), ...secrets]);
    const files = removeValues(this.reader.filesFor(copy, local, chat), revealed);
    this.draft.store(
      target,
      files,
      local.secrets,
      isNew ? chat.parent : registry.get('chat', target)?.parent,
    );
    const stored = revealed.size > 0 ? parseCopy(files) : copy;
    if (isNew) registry.updateChat(target, { fork_of: target === chat.id ? undefined : chat.id });
    else this.draft.renameIfTelling(target, revealed, titleOf(stored));
    if (standing !== 'behind') this.claim(chat, target, stored);
  }

  private claim(chat: LocalChat, target: string, copy: Copy): void {
    const { registry, settings } = this.draft;
    const record = registry.get('chat', target);
    const writer = settings.workstation.id;
    // An adopted chat's code may be another workstation's, and must keep its prefix.
    const ownsCode =
      !record?.code || record.code.startsWith(`w${chooseIndex(registry, settings.workstation)}-`);
    if (!record?.workstation && ownsCode) registry.updateChat(target, { workstation: writer });
    this.draft.describe(target, copy, writer, () => this.fileTime(chat));
  }

  /** Damage counts once: when it first enters the archive. */
  private reportDamage(subject: string, copy: Copy, { target, write }: Placement): void {
    const reasons = damageOf(copy);
    if (reasons.length === 0) return;
    const held = this.holdings.copyOf(target);
    const isNew = write && damageOf(write.copy).length > (held ? damageOf(held).length : 0);
    const message = `${plural(reasons.length, 'message')} could not be read: ${[...new Set(reasons)].join('; ')}.`;
    if (isNew) {
      this.draft.problems.push({
        kind: 'damaged',
        subject,
        message: `${message} The rest is exported, and the place is marked.`,
      });
    } else this.session.out.warn(`${subject}: ${message} The archive keeps what it had.`);
  }

  private fileTime({ transcripts, cli }: LocalChat): string {
    const stats = statFile(transcripts[0] ?? cli?.store ?? this.session.project.cursor.database);
    return new Date(Math.floor((stats?.mtimeMs ?? 0) / 1000) * 1000).toISOString();
  }
}

/** What an export would find and do. Nothing is written. */
export async function previewExport(session: Session): Promise<{ draft: Draft; outcomes: Outcome[] }> {
  let outcomes: Outcome[] = [];
  const draft = await changeArchive(session, { dryRun: true }, async (draft) => {
    outcomes = await Exporter.run(session, draft);
  });
  return { draft, outcomes };
}
