import { nameChat } from './archive.js';
import { indexFiles, leftoverFiles, planPages } from './archive-derived.js';
import type { Draft } from './archive-draft.js';
import { REGISTRY } from './archive-layout.js';
import { forgetInLegacy } from './archive-legacy.js';
import { formatRegistry } from './archive-registry.js';
import { attempt } from './errors.js';
import { digest } from './hash.js';
import { checkSize, LIMITS } from './limits.js';
import { FORMAT_VERSION, type Language } from './registry.js';
import { assignCodes, enrol, settleCodes } from './registry-codes.js';
import { listChats, type RegisteredChat } from './registry-chats.js';
import type { Page } from './render-chat.js';
import type { Listed, Summary } from './registry-listing.js';

export interface ProjectSettings {
  name?: string;
  folderName: string;
  language?: Language;
}

/** Completes the registry: the project, this workstation, and a code for each new chat. */
export function finishRegistry(draft: Draft, project: ProjectSettings): void {
  const { registry, settings } = draft;
  const known = registry.get('project', 'project');
  registry.set('format', 'format', { version: FORMAT_VERSION });
  registry.set('project', 'project', {
    name: project.name ?? known?.name ?? project.folderName,
    language: project.language ?? draft.language,
  });
  const { id } = settings.workstation;
  if (registry.get('workstation', id) ?? registry.all('copy').some(({ writer }) => writer === id)) {
    enrol(registry, settings.workstation);
  }
  assignCodes(registry, settings.workstation);
  draft.clashes.push(...settleCodes(registry));
}

async function updatePage(draft: Draft, entry: RegisteredChat, page: Page): Promise<Summary | undefined> {
  const { transaction, settings } = draft;
  const stamp = (): string => digest(draft.stampChat(entry.id), transaction.stamp(entry.markdown), page);
  const known = attempt(nameChat(entry), draft.problems, () =>
    settings.cache.get<Summary>(`page:${entry.id}`, stamp()),
  );
  if (known) return known;
  // The Markdown parser is slow to load, and most runs change no page.
  const { renderChat } = await import('./render-chat.js');
  return attempt(nameChat(entry), draft.problems, () => {
    const chat = draft.readChat(entry.id);
    const markdown = renderChat(chat, page);
    checkSize(`Its file ${entry.markdown}`, Buffer.byteLength(markdown), LIMITS.chatFile);
    transaction.update(entry.markdown, markdown);
    return settings.cache.memo(`page:${entry.id}`, stamp(), () => draft.summarise(entry, chat));
  });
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
  for (const name of leftoverFiles(draft, entries)) transaction.remove(name);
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
}
