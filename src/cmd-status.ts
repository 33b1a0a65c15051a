import { changeArchive } from './change-archive.js';
import type { Store } from './chat.js';
import type { ExitCode } from './errors.js';
import { exportChats, LEFT_OUT } from './export-chats.js';
import { isKeptOut } from './gate.js';
import { chatRows, tally } from './output-reports.js';
import { listChats } from './registry.js';
import { openArchive, type Session } from './session.js';
import { describeTask, reportHome } from './session-status.js';
import { printable } from './text.js';

const EXPORT = 'cam export brings the archive up to date.';
const IMPORT = 'cam import brings this machine up to date.';
const ADVICE: Record<string, string> = {
  new: EXPORT,
  ahead: EXPORT,
  edited: EXPORT,
  behind: IMPORT,
  'archive-only': IMPORT,
};

/** A terminal gets the kind of store. A pipe gets its whole address. */
const STORE_NAMES: Record<Store, string> = {
  database: "from Cursor's database",
  cli: "from the command-line agent's store",
  transcript: 'from a transcript',
};

export async function status(session: Session): Promise<ExitCode> {
  const { out } = session;
  const {
    draft,
    result: { outcomes },
  } = await changeArchive(session, { preview: 'states' }, (draft) => exportChats(session, draft));
  const codes = new Map(listChats(draft.registry).map(({ id, code }) => [id, code]));
  const held = new Set(outcomes.flatMap(({ id, target }) => [id, target]));
  const order = new Map([...codes.keys()].map((id, index) => [id, index]));
  const chats = [
    ...outcomes.map(({ id, target, standing, title, source }) => ({
      id,
      code: codes.get(id) ?? null,
      title,
      // Until it is overwritten, a chat that lives on as a fork differs from the archived one of its id.
      state: target !== id && standing === 'same' ? 'diverged' : (LEFT_OUT[standing] ?? standing),
      source,
      fork: target === id ? undefined : codes.get(target),
    })),
    ...draft.list(draft.chats.filter(({ id }) => !held.has(id))).map(({ id, code, title }) => ({
      id,
      code,
      title,
      state: 'archive-only',
      source: 'archive',
      fork: undefined,
    })),
  ].sort((a, b) => (order.get(a.id) ?? -1) - (order.get(b.id) ?? -1));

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
  out.result({ ...home, chats, problems: draft.problems }, () => {
    const differing = chats.filter(({ state }) => state !== 'same');
    const rows = chatRows(
      out,
      differing.map(({ state, code, title, fork }) => [
        state,
        code ?? '-',
        fork ? `${title} (this copy: ${fork})` : title,
      ]),
      Infinity,
    );
    const byId = new Map(outcomes.map((outcome) => [outcome.id, outcome]));
    const sourceLine = (id: string): string[] => {
      const outcome = byId.get(id);
      return outcome
        ? [out.style.dim(`    ${out.columns ? STORE_NAMES[outcome.store] : printable(outcome.source)}`)]
        : [];
    };
    return [
      ...rows.flatMap((row, index) => [row, ...sourceLine(differing[index]!.id)]),
      chats.length === 0
        ? 'No chats, in Cursor or in the archive. cam paths shows where CAM looks.'
        : `${tally(chats.map(({ state }) => (state === 'same' ? 'up to date' : state)))}.`,
      ...new Set(
        differing.flatMap(({ state, id }) => ADVICE[state] ?? (byId.get(id)?.written ? EXPORT : [])),
      ),
      ...(differing.some(({ state }) => state === 'diverged')
        ? ['The archive keeps both versions of a diverged chat, so it needs no repair.']
        : []),
      `The archive is ${home.home === 'branch' ? 'on the chats branch' : 'in the work tree'}.`,
      ...tasks.map(describeTask),
    ];
  });
  return exitCode;
}
