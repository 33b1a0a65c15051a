import { codeInline } from './render-markup.js';

// Cursor links a file by its path in the project. A page has the same bytes in the work tree, on the chats branch and
// in `.cam/`, and outlives the file, so no such link could be relied on. It becomes the path as text.

const FILE_TARGET = /\]\((?!\s*<?(?:https?:|mailto:|#))/i;
const CODE_SPAN = /(?<!`)(?<ticks>`+)(?!`)[^]{1,2000}?(?<!`)\k<ticks>(?!`)/;
/** Both parts may hold brackets, as `app/(shop)/[id]/page.tsx` does. */
const LINK =
  /(?<!!)\[(?<label>(?:[^[\]`]|`[^`\n]{0,300}`|\[[^[\]\n]{0,100}\]){0,300})\]\((?<target>(?:[^()\n]|\([^()\n]{0,100}\)){0,500})\)/;
const LANDMARK = new RegExp(String.raw`\\.|${CODE_SPAN.source}|${LINK.source}`, 'g');

export function hasFileLink(markdown: string): boolean {
  return FILE_TARGET.test(markdown);
}

/** For a block of Markdown that is not code. */
export function unlinkFiles(markdown: string): string {
  if (!hasFileLink(markdown)) return markdown;
  return markdown.replace(
    LANDMARK,
    (found, _ticks, label: string | undefined, target: string, index: number) => {
      if (label === undefined || !hasFileLink(`](${target}`)) return found;
      // As in `handlers[name](event)`, which was never meant as a link.
      if (/[\w\]]/.test(markdown.charAt(index - 1))) return `\\[${label}\\](${target})`;
      const path = target.trim().replace(/^<(.*)>$|\s+"[^"]*"$|^file:\/\//g, '$1');
      if (!path) return label;
      const isPath = label === '' || path.replace(/^\.\//, '') === label.replaceAll('`', '');
      return isPath ? codeInline(path) : `${label} (${codeInline(path)})`;
    },
  );
}
