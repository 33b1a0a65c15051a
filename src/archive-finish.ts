import { nameChat } from './archive.js';
import { indexFiles, leftoverFiles, planPages } from './archive-derived.js';
import type { Draft } from './archive-draft.js';
import { REGISTRY } from './archive-folder.js';
import { updatePage } from './archive-pages.js';
import { forgetInLegacy } from './archive-python.js';
import { formatRegistry } from './archive-registry.js';
import { attempt } from './errors.js';
import { listChats, type Language } from './registry.js';
import { assignCodes, describeClash, enrol, settleCodes } from './registry-codes.js';
import type { Listed } from './registry-listing.js';

export interface ProjectSettings {
  name?: string;
  folderName: string;
  language?: Language;
  /** On the chats branch, its folder within the repository, which tells it from another project there. */
  folder?: string;
}

/** Completes the registry: the project, this workstation, and a code for each new chat. */
export function finishRegistry(draft: Draft, project: ProjectSettings): void {
  const { registry, settings } = draft;
  const known = registry.get('project', 'project');
  registry.setFormat(draft.format);
  registry.set('project', 'project', {
    name: project.name ?? known?.name ?? project.folderName,
    language: project.language ?? draft.language,
    folder: project.folder ?? known?.folder,
  });
  const { id } = settings.workstation;
  if (registry.get('workstation', id) ?? registry.all('copy').some(({ writer }) => writer === id)) {
    enrol(registry, settings.workstation);
  }
  assignCodes(registry, settings.workstation);
  draft.notes.push(...settleCodes(registry).map(describeClash));
}

/** Stages every derived file that is out of date, then the indexes that name them. */
export async function finishFiles(draft: Draft, pause: () => Promise<void>): Promise<void> {
  const { registry, transaction } = draft;
  for (const entry of listChats(registry)) {
    attempt(nameChat(entry), draft.problems, () => draft.redactAgain(entry.id));
    await pause();
  }
  const entries = listChats(registry);
  const pages = planPages(draft, entries);
  for (const name of leftoverFiles(draft, entries, draft.formerPages)) transaction.remove(name);
  forgetInLegacy(draft);
  const chats: Listed[] = [];
  for (const entry of entries) {
    // A chat that cannot be read keeps its line in the indexes.
    const summary = (await updatePage(draft, entry, pages.get(entry.id)!)) ?? draft.manifest.get(entry.id);
    if (summary) chats.push({ ...entry, ...summary });
    await pause();
  }
  const registryText = formatRegistry(registry, draft.recordsOnDisk);
  if (registryText) transaction.put(REGISTRY, registryText);
  for (const [name, text] of indexFiles(draft, chats)) transaction.update(name, text);
  draft.noteFinished(chats);
}
