import { nameChat } from './archive.js';
import type { Draft } from './archive-draft.js';
import { attempt } from './errors.js';
import { digest } from './hash.js';
import { checkSize, LIMITS } from './limits.js';
import type { Language, RegisteredChat } from './registry.js';
import type { Summary } from './registry-listing.js';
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
export async function updatePage(
  draft: Draft,
  entry: RegisteredChat,
  page: Page,
): Promise<Summary | undefined> {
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
    return [Buffer.from(renderChat(chat, page)), draft.summarise(entry, chat)];
  };
  return attempt(nameChat(entry), draft.problems, () => {
    const [markdown, summary] = render();
    checkSize(`Its file ${entry.markdown}`, markdown.length, LIMITS.chatFile);
    transaction.update(entry.markdown, markdown);
    settings.cache.set(`page:${entry.id}`, stamp(), summary);
    return summary;
  });
}
