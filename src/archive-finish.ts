import { nameChat } from './archive.js';
import { indexFiles, leftoverFiles, planPages } from './archive-derived.js';
import type { Draft } from './archive-draft.js';
import { REGISTRY } from './archive-folder.js';
import { forgetInLegacy } from './archive-python.js';
import { formatRegistry } from './archive-registry.js';
import { attempt } from './errors.js';
import { digest } from './hash.js';
import { checkSize, LIMITS } from './limits.js';
import { listChats, type Language, type RegisteredChat } from './registry.js';
import { assignCodes, describeClash, enrol, settleCodes } from './registry-codes.js';
import type { Listed, Summary } from './registry-listing.js';
import type { Page } from './render-chat.js';

/** The Markdown parser is slow to load, and most runs change no page. */
const loadRenderer = (): Promise<typeof import('./render-chat.js')> => import('./render-chat.js');

/**
 * Renders what it can of a new chat's page now, although codes are given out only at the end. The parsed
 * chat, which is many times larger, can then be let go.
 */
export async function startPage(draft: Draft, id: string, language: Language): Promise<void> {
  const { keptChats, startedPages, registry, transaction } = draft;
  const stamp = draft.stampChat(id);
  const chat = keptChats.get(id, stamp);
  if (!chat) return;
  const page = (await loadRenderer()).renderWithoutCodes(chat, language);
  if (!page) return;
  const summary = draft.summarise({ id, created: registry.get('chat', id)?.created }, chat);
  startedPages.set(id, {
    stamp,
    outline: page.outline,
    body: transaction.park('markdown', page.body),
    summary,
  });
  keptChats.delete(id);
}

/** Stages a chat's page if it is out of date, and gives the chat's summary. */
async function updatePage(draft: Draft, entry: RegisteredChat, page: Page): Promise<Summary | undefined> {
  const { transaction, settings } = draft;
  const stamp = (): string => digest(draft.stampChat(entry.id), transaction.stamp(entry.markdown), page);
  const known = attempt(nameChat(entry), draft.problems, () =>
    settings.cache.get<Summary>(`page:${entry.id}`, stamp()),
  );
  if (known) return known;
  const { addCodes, renderChat } = await loadRenderer();
  const render = (): [markdown: Buffer, summary: Summary] => {
    const started = draft.startedPages.get(entry.id);
    if (started?.stamp === draft.stampChat(entry.id)) {
      const { outline, body, summary } = started;
      return [addCodes({ outline, body: transaction.fetch(body) }, page), summary];
    }
    const chat = draft.readChat(entry.id);
    return [renderChat(chat, page), draft.summarise(entry, chat)];
  };
  return attempt(nameChat(entry), draft.problems, () => {
    const [markdown, summary] = render();
    checkSize(`Its file ${entry.markdown}`, markdown.length, LIMITS.chatFile);
    transaction.update(entry.markdown, markdown);
    settings.cache.set(`page:${entry.id}`, stamp(), summary);
    return summary;
  });
}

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
  if (
    registry.get('workstation', id) ??
    (registry.all('copy').some(({ writer }) => writer === id) ||
      [...registry.all('forgotten'), ...registry.all('turn')].some(({ by }) => by === id))
  ) {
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
  for (const name of leftoverFiles(
    draft,
    entries,
    new Set([...draft.formerChats.values()].map(({ markdown }) => markdown)),
  )) {
    transaction.remove(name);
  }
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
  for (const [name, text] of indexFiles(draft, chats, !draft.settings.isOwnCopy)) {
    transaction.update(name, text);
  }
  draft.noteFinished(chats);
}
