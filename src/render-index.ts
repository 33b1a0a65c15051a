import type { Language } from './registry.js';
import { link, plainInline } from './render-markup.js';
import { WORDS } from './render-words.js';
import { inReadingOrder, type Listed } from './registry-listing.js';
import { formatDay } from './times.js';

/** A table for each month. One line for each chat and no totals, so that git can unite two versions line by line. */
export function renderIndex(chats: Listed[], project: string, language: Language): string {
  const words = WORDS[language];
  const toRow = (cells: string[]): string => `| ${cells.join(' | ')} |\n`;
  const head = toRow(words.columns) + toRow(['---', '---', '---', '---', '--:']);
  let month = '';
  const rows = inReadingOrder(chats).map((chat) => {
    const startsMonth = chat.depth === 0 && !chat.updated.startsWith(month || '-');
    if (startsMonth) month = chat.updated.slice(0, 7);
    const fork = chat.forkOfCode ? ` (${words.forkOf} ${plainInline(chat.forkOfCode)})` : '';
    const row = toRow([
      `${'↳ '.repeat(chat.depth)}${plainInline(chat.code)}`,
      link(chat.title, 'INDEX.md', chat.markdown) + fork,
      `${chat.estimated ? '~' : ''}${formatDay(chat.updated)}`,
      plainInline(chat.author ?? '—'),
      String(chat.messages),
    ]);
    return startsMonth ? `\n## ${month}\n\n${head}${row}` : row;
  });
  return `# ${plainInline(words.indexTitle(project))}\n\n${words.indexIntro}\n\n*${words.generated}*\n${rows.join('')}`;
}
