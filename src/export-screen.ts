import { isMarkedPrivate, isPrivateTitle } from './chat-private.js';
import { rememberPrompts } from './clone-schema.js';
import type { LocalChat } from './cursor-chats.js';
import { nameSubject, type ExportJob } from './export-chat.js';
import type { Outcome } from './export-chats.js';
import { isKeptOut, toPromptKeys } from './gate.js';

// What an export tells the gate about Cursor's chats, and tells the user about those that the gate refuses.

/** A mark or a record that still stands sets them again. */
export function clearForgetAndPrivateMarks({ session, draft }: ExportJob, id: string): void {
  const { memory, record } = draft.settings;
  draft.gate.screening.named.add(id);
  const origin = memory.imported.get(id);
  if (origin) origin.end = '';
  const cleared = [...memory.private].flatMap(([chat, mark]) => (mark === id ? chat : []));
  for (const chat of cleared) memory.private.delete(chat);

  // On the branch a forget is final.
  if (session.project.home === 'work-tree' || !draft.registry.isForgotten(id)) {
    const below = [...memory.forgotten.keys()].filter((one) => draft.gate.listAncestry(one).includes(id));
    for (const chat of below) memory.forgotten.delete(chat);
    record.ownForgets = record.ownForgets.filter((one) => !below.includes(one));
    cleared.push(...below);
  }
  for (const chat of cleared) memory.keptOutPrompts.delete(chat);
}

/** Notes the prompts of the chats that are kept out and, if there are any, those of the new chats. */
export function screenPrompts({ draft, local }: ExportJob): void {
  const { gate, settings } = draft;
  const readKeys = ({ sightings: [first] }: LocalChat): string[] =>
    toPromptKeys(local.survey.tryRead(first.address, () => first.listPromptIds?.()) ?? []);
  const chats = [...local.chats.values()];
  for (const chat of chats.filter(({ id }) => isKeptOut(gate.judge(id)))) {
    rememberPrompts(settings.memory, chat.id, readKeys(chat));
  }
  if (settings.memory.keptOutPrompts.size === 0) return;
  for (const chat of chats.filter(({ id }) => !draft.has(id))) {
    gate.screening.promptKeys.set(chat.id, readKeys(chat));
  }
}

/** Finds the marks that reading the selected chats would miss: in a list's titles, and in the chats that they come from. */
export function screenBeforeReading(job: ExportJob, selected: LocalChat[]): void {
  const { draft, local } = job;
  const marks = draft.settings.memory.private;
  for (const { id, sightings } of local.chats.values()) {
    if (sightings.some(({ title }) => isPrivateTitle(title))) marks.set(id, id);
  }
  const ids = new Set(selected.map(({ id }) => id));
  for (const id of new Set(selected.flatMap((chat) => draft.gate.listAncestry(chat.id)))) {
    const above = ids.has(id) ? undefined : local.chats.get(id);
    if (above && isMarkedPrivate(local.read(above).chat)) marks.set(id, id);
  }
  screenPrompts(job);
}

/** Speaks up where the user would otherwise take a chat for exported, or for removed. */
export function explainOmission(
  { session, draft, local }: ExportJob,
  outcome: Outcome,
  wasPrivate: boolean,
): void {
  const { out, project } = session;
  const { id, standing, title } = outcome;
  const { cause = id } = { ...draft.gate.judge(id) };
  const isNamed = draft.gate.screening.named.has(id);
  const code = draft.has(id) && draft.registry.get('chat', id)?.code;
  const staysArchived = (): boolean => Boolean(code) && draft.shared.has(id);

  if (standing === 'forgotten' && !draft.registry.isForgotten(cause) && staysArchived()) {
    out.warn(
      `${code} was forgotten on another branch, so it is not updated. To remove it here too, run: cam forget ${code}\n` +
        `To take the forget back on this machine, run: cam export --context ${cause}`,
    );
  } else if (standing === 'forgotten' && isNamed && project.home === 'work-tree') {
    out.warn(`${id} is forgotten. To take that back, first delete its "forgotten" line from registry.yaml.`);
  } else if (standing === 'private') {
    draft.settings.memory.private.set(id, cause);
    const why =
      cause === id ? 'its title or a prompt says #private' : `it comes from the private chat ${cause}`;
    if (staysArchived()) {
      out.warn(
        `${code} is private now, so it is no longer updated. Git already has its earlier turns. To remove them from the archive, run: cam forget ${code}`,
      );
    } else if (isNamed || !wasPrivate) draft.notes.push(`Kept out "${title}" (${id}): ${why}.`);
  } else if (standing === 'duplicate') {
    draft.notes.push(
      `"${title}" shares messages with a private or forgotten chat, so it waits. To export it, run: cam export --context ${id}`,
    );
  } else if (standing === 'unreadable') {
    draft.problems.push({
      kind: 'unreadable',
      subject: nameSubject(draft, local.chats.get(id)!),
      message: `It comes from ${cause}, which could not be read and may be private.`,
    });
  }
}
