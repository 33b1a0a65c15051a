import type { Context } from './context.js';
import type { ExitCode } from './errors.js';
import { fit } from './output-layout.js';
import { chatRows, tally } from './output-reports.js';
import { entriesOf } from './registry-entries.js';
import { changeArchive } from './sync-change.js';
import { Exporter, type Outcome } from './sync-export.js';
import { printable } from './text.js';

const ADVICE: Record<string, string> = {
  new: 'cam export adds new chats to the archive.',
  ahead: 'cam export brings the archive up to date.',
  edited: 'cam export follows the edit, and keeps the dropped messages.',
  behind: 'cam import adds what Cursor lacks.',
  'archive-only': 'cam import brings archived chats to this machine.',
  diverged: "cam export keeps both versions; cam import --overwrite takes the archive's.",
};

export async function status(context: Context): Promise<ExitCode> {
  const { out } = context;
  let outcomes: Outcome[] = [];
  const draft = await changeArchive(context, { dryRun: true }, async (draft) => {
    outcomes = await Exporter.run(context, draft);
  });
  const codes = new Map(entriesOf(draft.registry).map(({ id, code }) => [id, code]));
  const held = new Set(outcomes.flatMap(({ id, target }) => [id, target]));
  const order = [...codes.keys()];
  const chats = [
    ...outcomes.map(({ id, target, standing, title, source }) => ({
      id,
      code: codes.get(id) ?? null,
      title,
      // Until it is overwritten, a chat that lives on as a fork differs from the archived one of its id.
      state: target !== id && standing === 'same' ? 'diverged' : standing,
      source,
      fork: target === id ? undefined : codes.get(target),
    })),
    ...draft.list(draft.entries.filter(({ id }) => !held.has(id))).map(({ id, code, title }) => ({
      id,
      code,
      title,
      state: 'archive-only',
      source: 'archive',
      fork: undefined,
    })),
  ].sort((a, b) => order.indexOf(a.id) - order.indexOf(b.id));

  const exitCode = out.problems(draft.problems);
  out.result({ chats, problems: draft.problems }, () => {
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
    const sourceLine = (source: string): string[] =>
      source === 'archive' ? [] : [out.style.dim(fit(`    ${printable(source)}`, out.columns))];
    return [
      ...rows.flatMap((row, index) => [row, ...sourceLine(differing[index]!.source)]),
      chats.length === 0
        ? 'No chats, in Cursor or in the archive. cam paths shows where CAM looks.'
        : `${tally(chats.map(({ state }) => (state === 'same' ? 'up to date' : state)))}.`,
      ...new Set(differing.flatMap(({ state }) => ADVICE[state] ?? [])),
    ];
  });
  return exitCode;
}
