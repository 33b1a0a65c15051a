import type { Draft } from './archive-draft.js';
import { changeArchive } from './change-archive.js';
import type { Store } from './chat.js';
import type { ExitCode } from './errors.js';
import { exportChats, LEFT_OUT, type Outcome } from './export-chats.js';
import { isKeptOut } from './gate.js';
import { wrap } from './output.js';
import { chatRows, tally } from './output-reports.js';
import { listChats } from './registry.js';
import { createMineTest, openArchive, type Session } from './session.js';
import { describeTask, reportHome, type Task } from './session-status.js';
import { plural, printable } from './text.js';

const NEWEST_SHOWN = 5;

/** A terminal gets the kind of store. A pipe gets its whole address. */
const STORE_NAMES: Record<Store, string> = {
  database: "from Cursor's database",
  cli: "from the command-line agent's store",
  transcript: 'from a transcript',
};

interface ChatState {
  id: string;
  code: string | null;
  title: string;
  state: string;
  source: string;
  /** The fork that holds this machine's copy. */
  fork?: string;
  mine: boolean;
  outcome?: Outcome;
}

function nameState({ id, target, standing, sidebarLags }: Outcome): string {
  // Until it is overwritten, a chat that lives on as a fork differs from the archived one of its id.
  if (standing === 'same') return target !== id ? 'diverged' : sidebarLags ? 'sidebar-behind' : standing;
  return LEFT_OUT[standing] ?? standing;
}

/** In order of creation. */
function listStates(session: Session, draft: Draft, outcomes: Outcome[]): ChatState[] {
  const entries = new Map(listChats(draft.registry).map((entry, index) => [entry.id, { ...entry, index }]));
  const held = new Set(outcomes.flatMap(({ id, target }) => [id, target]));
  const isMine = createMineTest(session, draft);
  const describe = (id: string, title: string): Pick<ChatState, 'id' | 'code' | 'title' | 'mine'> => {
    const entry = entries.get(id);
    return {
      id,
      code: entry?.code ?? null,
      title,
      mine: !entry || !draft.formerChats.has(id) || isMine(entry),
    };
  };
  return [
    ...outcomes.map((outcome) => ({
      ...describe(outcome.id, outcome.title),
      state: nameState(outcome),
      source: outcome.source,
      fork: outcome.target === outcome.id ? undefined : entries.get(outcome.target)?.code,
      outcome,
    })),
    ...draft
      .list(draft.chats.filter(({ id }) => !held.has(id)))
      .map(({ id, title }) => ({ ...describe(id, title), state: 'archive-only', source: 'archive' })),
  ].sort((a, b) => (entries.get(a.id)?.index ?? -1) - (entries.get(b.id)?.index ?? -1));
}

function toImportArguments(chats: ChatState[]): string {
  return chats.length > NEWEST_SHOWN ? '--mine' : chats.map(({ code, id }) => code ?? id).join(' ');
}

/** What to run, for the user's own chats. A teammate's need no importing to be read. */
function listAdvice({ project }: Session, chats: ChatState[]): Task[] {
  const own = (...states: string[]): ChatState[] =>
    chats.filter(({ mine, state }) => mine && states.includes(state));
  const unsaved = chats.filter(({ outcome }) => outcome?.written && outcome.standing !== 'behind');
  const lagging = own('behind', 'sidebar-behind').filter(({ outcome }) => outcome?.sidebarLags);
  const missing = own('behind', 'archive-only').filter(({ outcome }) => !outcome?.sidebarLags);
  const tasks: [ChatState[], string, string][] = [
    [unsaved, 'The archive lacks the latest of', project.home === 'branch' ? 'cam sync' : 'cam export'],
    [missing, 'Cursor here lacks the latest of', `cam import ${toImportArguments(missing)}`],
    [lagging, "Typing in Cursor's sidebar would fork", `cam import --sidebar ${toImportArguments(lagging)}`],
  ];
  return tasks.flatMap(([some, start, command]) =>
    some.length > 0 ? { message: `${start} ${plural(some.length, 'chat')}.`, command } : [],
  );
}

function listDiffering({ out }: Session, chats: ChatState[], all: boolean): string[] {
  const differing = chats.filter(
    ({ state, mine, outcome }) =>
      state !== 'same' && (all || (outcome?.written ?? false) || (mine && state.endsWith('behind'))),
  );
  const shown = all ? differing : differing.slice(-NEWEST_SHOWN);
  const rows = chatRows(
    out,
    shown.map(({ state, code, title, fork }) => [
      state,
      code ?? '-',
      fork ? `${title} (this copy: ${fork})` : title,
    ]),
    Infinity,
  );
  const lines = shown.flatMap(({ outcome }, index) => {
    const source = outcome && (out.columns ? all && STORE_NAMES[outcome.store] : printable(outcome.source));
    return [rows[index]!, ...(source ? [out.style.dim(`    ${source}`)] : [])];
  });
  return shown.length < differing.length
    ? [`  … ${differing.length - shown.length} older ones, which --all lists`, ...lines]
    : lines;
}

function sumUp(chats: ChatState[]): string {
  if (chats.length === 0) return 'No chats, in Cursor or in the archive. cam paths shows where CAM looks.';
  const isOthers = ({ mine, outcome }: ChatState): boolean => !mine && !outcome?.written;
  const own = tally(
    chats.filter((chat) => !isOthers(chat)).map(({ state }) => (state === 'same' ? 'up to date' : state)),
  );
  const others = chats.filter(isOthers).length;
  return `${[own, others > 0 && `${others} by teammates`].filter(Boolean).join(', ')}.`;
}

export async function status(session: Session, all = false): Promise<ExitCode> {
  const { out } = session;
  const { draft, result } = await changeArchive(session, { preview: 'states' }, (draft) =>
    exportChats(session, draft),
  );
  const chats = listStates(session, draft, result.outcomes);
  const exitCode = out.problems(draft.problems);

  const archive = openArchive(session);
  const { tasks, ...home } = reportHome(session, archive);
  const exposed = archive.chats.filter(({ id }) => draft.lostText.has(id) && isKeptOut(draft.gate.judge(id)));
  if (exposed.length > 0) {
    tasks.unshift({
      message: `The archive still has words of ${exposed.map(({ code }) => code).join(', ')}, which must stay out.`,
      command: 'cam export',
    });
  }
  const listed = chats.map((chat) => ({ ...chat, outcome: undefined }));
  out.result({ ...home, chats: listed, problems: draft.problems }, () => [
    ...listDiffering(session, chats, all),
    ...[
      `${sumUp(chats)} The archive is ${home.home === 'branch' ? 'on the chats branch' : 'in the work tree'}.`,
      ...(all && chats.some(({ state }) => state === 'diverged')
        ? ['The archive keeps both versions of a diverged chat, so it needs no repair.']
        : []),
      ...[...listAdvice(session, chats), ...tasks].map(describeTask),
    ].flatMap((line) => wrap(line, out.columns, { hard: false })),
  ]);
  return exitCode;
}
