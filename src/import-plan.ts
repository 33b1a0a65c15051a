import { join } from 'node:path';
import { nameChat, type Archive } from './archive.js';
import { findCursorChats, type Session } from './session.js';
import type { Copy } from './copy.js';
import { titleOf } from './copy-chat.js';
import { parseCopy } from './copy-files.js';
import type { CursorChats, LocalChat } from './cursor-chats.js';
import { parseTranscript } from './cursor-transcript.js';
import { isTextTranscript, transcriptName } from './cursor-transcript-files.js';
import { attempt, CamError } from './errors.js';
import { exists } from './files.js';
import { editLine } from './json-strings.js';
import { PathMap } from './path-map.js';
import { OPENER } from './path-placeholders.js';
import { compareCopies } from './merge-chats.js';
import type { Holdings } from './merge-place.js';
import { extendTranscript, sidebarPosition, type Position } from './import-additions.js';
import { Matcher } from './merge-match.js';
import type { RegisteredChat } from './registry-chats.js';
import { fingerprintOf, holdingsOf, LocalReader, type LocalCopy } from './read-local-chat.js';
import { splitLines } from './text.js';
import { Imports, workstationId } from './user-state.js';

export interface ImportOptions {
  overwrite: boolean;
  sidebar: boolean;
}

export interface ImportStep {
  entry: RegisteredChat;
  title: string;
  action: 'added' | 'extended' | 'replaced' | 'diverged' | 'unchanged';
  /** With no text, the whole archived transcript is written. */
  transcript?: { path: string; text?: string };
  sidebar?: Position;
  /** Set if the store that Cursor continues from will hold this very copy, so that later edits follow on from it. */
  fingerprint?: string;
}

export function fillText(text: string, paths: PathMap): string {
  return splitLines(text)
    .map((line) => (line.includes(OPENER) ? editLine(line, paths.fill) : line))
    .join('');
}

class ImportPlanner {
  private readonly paths: PathMap;
  private readonly reader: LocalReader;
  private readonly holdings: Holdings;

  constructor(
    private readonly session: Session,
    private readonly archive: Archive,
    private readonly cursor: CursorChats,
    private readonly options: ImportOptions,
  ) {
    const { env, project } = session;
    this.paths = new PathMap(project.scope.listPlaces());
    this.reader = new LocalReader(session, cursor);
    this.holdings = holdingsOf(archive, {
      workstation: project.config.workstation.id ?? workstationId(env, false),
      imports: new Imports(env),
      cursor,
    });
  }

  plan(entry: RegisteredChat): ImportStep {
    const files = this.archive.filesOf(entry.id);
    const archived = parseCopy(files);
    const chat = this.cursor.chats.get(entry.id);
    const local = chat && this.reader.read(chat);
    const step: ImportStep = { entry, title: titleOf(archived), action: 'unchanged' };
    const standing = this.standingOf(entry, archived, local);
    if (standing === 'own') return step;
    if (standing === 'diverged' && !this.options.overwrite) return { ...step, action: 'diverged' };

    const path = this.transcriptPath(entry, chat);
    const hasTranscript = parseTranscript(local?.transcript ?? '').length > 0;
    if (standing === 'missing' || (standing === 'behind' && !hasTranscript)) step.transcript = { path };
    else if (standing === 'diverged' && local?.transcript !== fillText(files.raw, this.paths)) {
      step.transcript = { path };
    } else if (standing === 'behind') {
      const text = this.extend(archived, local!);
      if (text !== undefined) step.transcript = { path, text };
    }
    if (this.options.sidebar) step.sidebar = this.sidebarPosition(entry, archived, local);

    const isStored = local?.copy.records !== undefined;
    if (!step.transcript && !step.sidebar) {
      return { ...step, action: standing === 'same' ? 'unchanged' : 'diverged' };
    }
    const isFirst = standing === 'missing' || (step.sidebar !== undefined && !isStored);
    const action = standing === 'diverged' ? 'replaced' : isFirst ? 'added' : 'extended';
    return { ...step, action, fingerprint: !isStored || step.sidebar ? fingerprintOf(files) : undefined };
  }

  /** `own` is a copy that an export will bring into the archive, or already has, as a fork. */
  private standingOf(
    entry: RegisteredChat,
    archived: Copy,
    local: LocalCopy | undefined,
  ): 'missing' | 'behind' | 'same' | 'own' | 'diverged' {
    if (!local || local.copy.turns.length === 0) {
      const original = this.options.overwrite ? undefined : this.cursor.chats.get(entry.forkOf ?? '');
      const held = original && this.reader.read(original);
      return held && ['same', 'ahead'].includes(compareCopies(archived, held.copy, held.matcher).relation)
        ? 'own'
        : 'missing';
    }
    const { relation } = compareCopies(archived, local.copy, local.matcher);
    if (relation === 'different') return this.holdings.isOwn(entry.id) ? 'own' : 'diverged';
    return relation === 'ahead' ? 'same' : relation;
  }

  private sidebarPosition(
    entry: RegisteredChat,
    archived: Copy,
    local: LocalCopy | undefined,
  ): Position | undefined {
    const { out, project } = this.session;
    const position = sidebarPosition(
      entry.id,
      archived,
      local?.copy,
      local?.matcher ?? new Matcher(project.config.export.redact, this.paths),
    );
    const obstacle = this.cursor.isStoredElsewhere(entry.id)
      ? 'under another folder'
      : local?.isExtensible === false && 'in a form that CAM cannot add to';
    if (!position || !obstacle) return position;
    out.warn(
      `${nameChat(entry)}: Cursor keeps it ${obstacle}, so the sidebar is left as it is. Continue it with @ instead.`,
    );
    return undefined;
  }

  private extend(archived: Copy, local: LocalCopy): string | undefined {
    // Cursor's own lines keep their secrets and their bytes.
    const originals = splitLines(local.transcript);
    const own = new Map<string, string[]>();
    splitLines(local.files.raw).forEach((text, index) =>
      own.set(text, [...(own.get(text) ?? []), originals[index]!]),
    );
    const transcriptOnly = parseCopy({ raw: local.files.raw, state: '' });
    return extendTranscript(
      archived,
      transcriptOnly,
      local.matcher,
      ({ text }) => own.get(text)?.shift(),
      (text) => fillText(text, this.paths),
    );
  }

  private transcriptPath({ id, parent }: RegisteredChat, chat: LocalChat | undefined): string {
    const existing = chat?.transcripts.find((path) => !isTextTranscript(path));
    const path = join(this.session.project.cursor.transcriptsDir, transcriptName(id, parent, 'nested'));
    if (!existing && exists(path)) {
      throw new CamError('unsafe', `${path} is there but could not be compared, so it was left alone.`);
    }
    return existing ?? path;
  }
}

/** Works out what an import would do. A chat that cannot be read goes to the archive's `problems`. */
export async function planImport(
  session: Session,
  archive: Archive,
  entries: RegisteredChat[],
  options: ImportOptions,
): Promise<ImportStep[]> {
  const { env, out } = session;
  const cursor = await findCursorChats(session, archive);
  try {
    if (options.sidebar && cursor.problems.length > 0) {
      out.problems(cursor.problems);
      throw new CamError(
        'unreadable',
        "CAM could not read all of Cursor's chats, so it cannot add to them safely. Nothing was imported.",
      );
    }
    archive.problems.push(...cursor.problems);
    const planner = new ImportPlanner(session, archive, cursor, options);
    const steps: ImportStep[] = [];
    for (const [index, entry] of entries.entries()) {
      await out.progress(`Comparing chat ${index + 1} of ${entries.length}`);
      const step = attempt(nameChat(entry), archive.problems, () => planner.plan(entry));
      if (step) steps.push(step);
      await env.breathe();
    }
    return steps;
  } finally {
    cursor.close();
  }
}
