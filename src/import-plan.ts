import { join } from 'node:path';
import { nameChat, type Archive } from './archive.js';
import type { Chat, Entry, Turn } from './chat.js';
import { isLostRow } from './chat-events.js';
import { markEnd } from './chat-imported.js';
import { completeTurns } from './chat-line-up.js';
import { OPENER } from './chat-placeholders.js';
import { readTitle } from './chat-reading.js';
import type { LocalChat } from './cursor-chats.js';
import { parseChat } from './cursor-parse.js';
import { parseTranscript, toTranscript } from './cursor-transcript.js';
import { isTextTranscript, transcriptName } from './cursor-transcript-files.js';
import { attempt, CamError } from './errors.js';
import { exists, stampFile } from './files.js';
import type { ImportCache } from './import-cache.js';
import { planCliStore, type CliObstacle, type CliStep } from './import-plan-cli.js';
import { editLine } from './json-strings.js';
import { describeMachine, withLocalChats, type LocalChats, type LocalVersion } from './local-chats.js';
import { addToList } from './maps.js';
import { compareChats, type Comparison } from './merge-chats.js';
import type { Matcher } from './merge-match.js';
import { listTurnKeys, listTurnsInCursor, type Holdings } from './merge-place.js';
import { addWordlessPrompts } from './merge-wordless.js';
import { PathMap } from './path-map.js';
import type { RegisteredChat } from './registry.js';
import { locateCliStore } from './restore-cli-store.js';
import { buildRows } from './restore-rows.js';
import { identifyWorkstation, type Session } from './session.js';
import { loadSqlite, type OpenDatabase } from './sqlite-reader.js';

// What each of Cursor's stores lacks of an archived chat.

/** The first archived row that Cursor's database lacks: its turn, and how many rows of that turn come before it. */
interface SidebarPosition {
  turn: number;
  skip: number;
}

function keepOnly(chat: Chat, track: 'rows' | 'lines'): Chat {
  const turns = chat.turns.filter((turn) => turn[track].length > 0);
  return {
    turns: completeTurns(turns.map((turn) => ({ lines: [], rows: [], [track]: turn[track] }))),
    dropped: [],
  };
}

/** A transcript with this machine's paths. */
export function fillTranscript(lines: string[], paths: PathMap): string {
  return lines.map((line) => (line.includes(OPENER) ? editLine(line, paths.fill) : line)).join('');
}

type WithGaps = (chat: Chat, replaced: Map<Entry, Entry[]>) => Chat;

/** Cursor's transcript with what it lacks added. Undefined if it is not simply behind. */
function extendTranscript(
  archived: Chat,
  { transcript, matcher }: LocalVersion,
  paths: PathMap,
  withGaps: WithGaps,
): string | undefined {
  const replaced = new Map<Entry, Entry[]>();
  const comparison = compareChats(
    withGaps(parseChat({ transcript: transcript.redacted }), replaced),
    keepOnly(archived, 'lines'),
    matcher,
  );
  if (comparison.relation !== 'ahead') return undefined;
  // Cursor's own lines keep their secrets and their bytes.
  const own = new Map<string, string[]>();
  transcript.redacted.forEach((text, index) => addToList(own, text.trim(), transcript.original[index]!));
  // A forgotten turn stays in Cursor's files.
  const forgotten = new Map([...replaced].map(([gap, lines]) => [gap.events, lines]));
  const restore = (line: Entry): Entry[] => forgotten.get(line.events) ?? [line];
  const merged = toTranscript(comparison.merge().turns.flatMap((turn) => turn.lines.flatMap(restore)));
  const lines = merged.map((text) => {
    const original = own.get(text.trim())?.shift();
    return original === undefined
      ? fillTranscript([text], paths)
      : original.trimEnd() + text.slice(text.trimEnd().length);
  });
  return lines.join('');
}

/** A turn's rows: the original ones, and built ones for what only the transcript has. */
function restoreTurn(id: string, { rows, unsaved, prompt }: Turn, index: number): Entry[] {
  const recovered = prompt && isLostRow(rows[0]!) ? buildRows([prompt], `${id}:${index}:prompt`) : [];
  return [...recovered, ...rows.filter((row) => !isLostRow(row)), ...buildRows(unsaved, `${id}:${index}`)];
}

export function listAdditions(id: string, { turns }: Chat, { turn, skip }: SidebarPosition): Entry[] {
  return turns
    .slice(turn)
    .flatMap((one, index) => restoreTurn(id, one, turn + index).slice(index === 0 ? skip : 0));
}

/** Where to go on from, if Cursor's database has none of the chat or only its start. */
function findSidebarPosition(
  id: string,
  archived: Chat,
  local: Chat,
  matcher: Matcher,
): SidebarPosition | undefined {
  const held = addWordlessPrompts(keepOnly(local, 'rows'), archived, matcher);
  const turn = held.turns.length - 1;
  if (turn < 0) return { turn: 0, skip: 0 };
  if (!['same', 'behind'].includes(compareChats(archived, held, matcher).relation)) return undefined;
  const readable = held.turns[turn]!.rows.filter((row) => !isLostRow(row));
  const restored = listAdditions(
    id,
    { ...archived, turns: archived.turns.slice(0, turn + 1) },
    { turn, skip: 0 },
  );
  // Built rows and real ones divide a turn differently, so one kind cannot be continued with the other.
  const continues = readable.every(({ rebuilt }, index) => rebuilt === (restored[index]?.rebuilt ?? false));
  const position = continues ? { turn, skip: readable.length } : { turn: turn + 1, skip: 0 };
  return listAdditions(id, archived, position).length > 0 ? position : undefined;
}

export interface ImportOptions {
  overwrite: boolean;
  sidebar: boolean;
  cli: boolean;
}

export interface ImportStep {
  entry: RegisteredChat;
  title: string;
  action: 'added' | 'extended' | 'replaced' | 'diverged' | 'unchanged';
  standing: ImportStanding;
  /** The archived files, as they were when this was planned. */
  stamp: string;
  /** `stamp` is the file's before it was read. With no text, the whole archived transcript is written. */
  transcript?: { path: string; stamp: string; text?: string };
  sidebar?: SidebarPosition;
  /** The chat is in the sidebar, and will still lack turns there. */
  sidebarLags?: boolean;
  /** Why the sidebar is left as it is, although it lacks turns. */
  sidebarObstacle?: string;
  cli?: CliStep;
  /** The turns that the store which Cursor continues from will have, so that later edits follow on from them. */
  turnKeys: string[];
  /** Marks where the archived chat ends. See `markEnd`. */
  end: string;
}

interface ImportJob extends ImportOptions {
  session: Session;
  archive: Archive;
  local: LocalChats;
  machine: NonNullable<Holdings['machine']>;
  paths: PathMap;
  /** With `cli` only. */
  openStore?: OpenDatabase;
}

/**
 * How Cursor's version stands to the archived chat. `same` includes one that is ahead. `own` is this machine's
 * edit of the chat, or the original of an archived fork: an export deals with it, so an import leaves it alone.
 */
type ImportStanding = 'missing' | 'behind' | 'same' | 'own' | 'diverged';

function findStanding(
  job: ImportJob,
  entry: RegisteredChat,
  archived: Chat,
  comparison?: Comparison,
): ImportStanding {
  const { local, machine, overwrite } = job;
  if (!comparison) {
    const original = overwrite ? undefined : local.chats.get(entry.forkOf ?? '');
    const version = original && local.read(original);
    const isHeld =
      version && ['same', 'ahead'].includes(compareChats(archived, version.chat, version.matcher).relation);
    return isHeld ? 'own' : 'missing';
  }
  const { relation } = comparison;
  if (relation === 'different') {
    const hasHadAll = listTurnKeys(archived).every(machine.recall(entry.id));
    return hasHadAll && !isStale(job, entry, comparison) ? 'own' : 'diverged';
  }
  return relation === 'ahead' ? 'same' : relation;
}

/** Whether Cursor's version is merely from before an edit made elsewhere, so that an export has nothing to add. */
function isStale({ machine }: ImportJob, { id }: RegisteredChat, { superseded }: Comparison): boolean {
  return superseded && !machine.wroteLast(id);
}

/** An export helps only where it changes the archived chat. A version that went into a fork still differs after it. */
function findCliObstacle(
  job: ImportJob,
  entry: RegisteredChat,
  standing: ImportStanding,
  comparison?: Comparison,
): CliObstacle | undefined {
  if (standing === 'diverged') return job.overwrite ? undefined : 'diverged';
  if (standing === 'own') return comparison ? 'unexported' : 'diverged';
  return comparison?.relation === 'ahead' && !isStale(job, entry, comparison) ? 'unexported' : undefined;
}

function locateTranscript(
  { project }: Session,
  { id, parent }: RegisteredChat,
  found: LocalChat | undefined,
): string {
  const existing = found?.sightings.find(
    ({ store, file }) => store === 'transcript' && !isTextTranscript(file),
  );
  const path = join(project.cursor.transcriptsDir, transcriptName(id, parent, 'nested'));
  if (!existing && exists(path)) {
    throw new CamError('unsafe', `${path} is there but could not be compared, so it was left alone.`);
  }
  return existing?.file ?? path;
}

/** Undefined if Cursor's transcript stays as it is. One that has diverged gets here only with `--overwrite`. */
function planTranscript(
  paths: PathMap,
  file: { path: string; stamp: string },
  standing: ImportStanding,
  archived: Chat,
  archivedLines: string[],
  withGaps: WithGaps,
  version?: LocalVersion,
): ImportStep['transcript'] {
  const own = version?.transcript.original ?? [];
  if (standing === 'missing') return file;
  if (standing === 'diverged') {
    return own.join('') === fillTranscript(archivedLines, paths) ? undefined : file;
  }
  if (standing !== 'behind') return undefined;
  if (parseTranscript(own).length === 0) return file;
  const text = extendTranscript(archived, version!, paths, withGaps);
  return text === undefined ? undefined : { ...file, text };
}

function planSidebar(
  { local }: ImportJob,
  entry: RegisteredChat,
  archived: Chat,
  version?: LocalVersion,
): Pick<ImportStep, 'sidebar' | 'sidebarObstacle'> {
  const position = version
    ? findSidebarPosition(entry.id, archived, version.chat, version.matcher)
    : { turn: 0, skip: 0 };
  const isElsewhere =
    local.chats.get(entry.id)?.sightings[0].store !== 'database' && local.survey.hasRows(entry.id);
  const obstacle = isElsewhere
    ? 'under another folder'
    : version?.isExtensible === false && 'in a form that CAM cannot add to';
  return position && obstacle ? { sidebarObstacle: obstacle } : { sidebar: position };
}

function planIfChanged(job: ImportJob, cache: ImportCache, entry: RegisteredChat): ImportStep {
  const { cursor, scope } = job.session.project;
  const found = job.local.chats.get(entry.id);
  const transcript = locateTranscript(job.session, entry, found);
  const store = locateCliStore(cursor, scope.realRoot, entry.id);
  const plan = (): ImportStep => planChat(job, entry, transcript, store);
  // What could be read of a chat may not be all of it.
  if (job.local.survey.problems.length > 0) return plan();
  const wroteLast = job.machine.wroteLast(entry.id);
  return cache.recall({ entry, found, files: [transcript, store], wroteLast }, plan);
}

function planChat(job: ImportJob, entry: RegisteredChat, path: string, store: string): ImportStep {
  const { session, archive, local, paths } = job;
  const stamp = archive.stampChat(entry.id);
  const sources = archive.readSources(entry.id);
  const archived = parseChat(sources);
  const found = local.chats.get(entry.id);
  const file = { path, stamp: stampFile(path) };
  const version = found && local.read(found);
  const comparison = version?.chat.turns.length
    ? compareChats(archived, version.chat, version.matcher)
    : undefined;
  const standing = findStanding(job, entry, archived, comparison);
  session.out.debug(`${entry.id}: Cursor's version is ${standing}`);

  const step: ImportStep = {
    entry,
    title: readTitle(archived),
    action: 'unchanged',
    standing,
    stamp,
    turnKeys: [],
    end: markEnd(archived),
  };
  // A subagent is not resumed by itself.
  if (job.openStore && !entry.parent) {
    const obstacle = findCliObstacle(job, entry, standing, comparison);
    step.cli = planCliStore(job.openStore, store, archived, found, obstacle);
  }
  if (standing === 'own') return step;
  if (standing === 'diverged' && !job.overwrite) return { ...step, action: 'diverged' };

  step.transcript = planTranscript(
    paths,
    file,
    standing,
    archived,
    sources.transcript,
    (chat, replaced) => archive.applyGaps(entry.id, chat, replaced),
    version,
  );
  if (job.sidebar) Object.assign(step, planSidebar(job, entry, archived, version));
  else if (version?.chat.head?.store === 'database' && !job.machine.wroteLast(entry.id)) {
    step.sidebarLags = findSidebarPosition(entry.id, archived, version.chat, version.matcher) !== undefined;
  }

  const keys = listTurnKeys(archived);
  const writesStore = step.sidebar !== undefined || step.cli?.outcome === 'written';
  if (!step.transcript && !writesStore) {
    if (standing !== 'same') return { ...step, action: 'diverged' };
    const inCursor = listTurnsInCursor(comparison!, version!.chat, false);
    return { ...step, turnKeys: keys.filter((_, index) => inCursor[index]) };
  }
  const hasStore = version?.chat.head !== undefined;
  const isNew = standing === 'missing' || (writesStore && !hasStore);
  const action = standing === 'diverged' ? 'replaced' : isNew ? 'added' : 'extended';
  return { ...step, action, turnKeys: !hasStore || writesStore ? keys : [] };
}

/** Works out what an import would do. A chat that cannot be read goes to the archive's `problems`. */
export function planImport(
  session: Session,
  archive: Archive,
  entries: RegisteredChat[],
  options: ImportOptions,
  cache: ImportCache,
): Promise<ImportStep[]> {
  const { env, out, project } = session;
  const ours = archive.chats.map(({ id }) => id);
  return withLocalChats(session, { ours, archive, cache: cache.shared }, async (local) => {
    const { problems } = local.survey;
    if (options.sidebar && problems.length > 0) {
      out.problems(problems);
      throw new CamError(
        'unreadable',
        "CAM could not read all of Cursor's chats, so it cannot add to them safely. Nothing was imported.",
      );
    }
    archive.problems.push(...problems);
    const machine = describeMachine(archive, local, identifyWorkstation(session), project.clone.state);
    const job = {
      ...options,
      session,
      archive,
      local,
      machine,
      paths: new PathMap(project.scope.listPlaces()),
      openStore: options.cli ? await loadSqlite() : undefined,
    };
    const steps: ImportStep[] = [];
    for (const [index, entry] of entries.entries()) {
      await out.progress(`Comparing chat ${index + 1} of ${entries.length}`);
      const step = attempt(nameChat(entry), archive.problems, () => planIfChanged(job, cache, entry));
      if (step?.sidebarObstacle) {
        out.warn(
          `${nameChat(entry)}: Cursor keeps it ${step.sidebarObstacle}, so the sidebar is left as it is. Continue it with @ instead.`,
        );
      }
      if (step) steps.push(step);
      await env.throwIfInterrupted();
    }
    return steps;
  });
}
