import { createRequire } from 'node:module';
import type { HLJSApi } from 'highlight.js';
import { raw } from 'hono/html';
import { escapeHtml } from './render-markup.js';
import type { Html } from './view-layout.js';

// Source text and diffs, highlighted.

const LONGEST_HIGHLIGHTED = 200_000;
const LONGEST_LINE = 2000;
const LANGUAGES_OF: Record<string, string> = {
  vue: 'xml',
  svelte: 'xml',
  ipynb: 'json',
  mjs: 'js',
  env: 'ini',
};

let highlighter: HLJSApi | undefined;

/** Each line as HTML. `name` is a language, or a path. */
export function highlightLines(lines: string[], name: string): string[] {
  // It is a file of its own, so that no other command has to read it.
  highlighter ??= createRequire(import.meta.url)('./highlight.cjs') as HLJSApi;
  const ending = name.split(/[./]/).at(-1)!.toLowerCase();
  const language = Object.hasOwn(LANGUAGES_OF, ending) ? LANGUAGES_OF[ending]! : ending;
  const text = lines.join('\n');
  const isFit = text.length <= LONGEST_HIGHLIGHTED && lines.every(({ length }) => length <= LONGEST_LINE);
  if (
    !isFit ||
    !/^[a-z+#]+$/.test(language) ||
    language === 'constructor' ||
    !highlighter.getLanguage(language)
  ) {
    return lines.map(escapeHtml);
  }

  // A comment or a string may run over several lines, and each line must close what it opens.
  const open: string[] = [];
  return highlighter
    .highlight(text, { language, ignoreIllegals: true })
    .value.replaceAll('class="hljs-', 'class="h-')
    .split('\n')
    .map((line) => {
      const start = open.join('');
      for (const [tag] of line.matchAll(/<\/?span[^>]*>/g)) {
        if (tag[1] === '/') open.pop();
        else open.push(tag);
      }
      return start + line + '</span>'.repeat(open.length);
    });
}

const TAGS: Record<string, string> = { '+': 'ins', '-': 'del', ' ': 'span' };

/** `lines` start with `+`, `-` or a space. Any other is a heading within the diff. */
export function Diff({ lines, path }: { lines: string[]; path: string }): Html {
  const code = highlightLines(
    lines.map((line) => (TAGS[line[0] ?? ' '] ? line.slice(1) : '')),
    path,
  );
  const rows = lines.map((line, index) => {
    const tag = TAGS[line[0] ?? ' '];
    return tag ? `<${tag}>${code[index]}</${tag}>` : `<span class="gap">${escapeHtml(line)}</span>`;
  });
  return <pre class="diff">{raw(rows.join(''))}</pre>;
}
