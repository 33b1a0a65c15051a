import type { Language } from './registry.js';
import { link, plainInline } from './render-markup.js';
import { WORDS } from './render-words.js';
import { inReadingOrder, type Listed } from './registry-listing.js';
import { formatDay } from './times.js';

/** One line for each chat and no totals, so that git can unite two versions line by line. */
export function renderIndex(chats: Listed[], project: string, language: Language): string {
  const words = WORDS[language];
  const rows = inReadingOrder(chats).map((chat) => [
    `${'↳ '.repeat(chat.depth)}${plainInline(chat.code)}`,
    link(chat.title, 'INDEX.md', chat.markdown),
    `${chat.estimated ? '~' : ''}${formatDay(chat.updated)}`,
    plainInline(chat.workstation ?? '—'),
    String(chat.messages),
  ]);
  const table = [words.columns, ['---', '---', '---', '---', '--:'], ...rows].map(
    (cells) => `| ${cells.join(' | ')} |\n`,
  );
  return `# ${plainInline(words.indexTitle(project))}\n\n${words.indexIntro}\n\n*${words.generated}*\n\n${table.join('')}`;
}
