import { raw } from 'hono/html';
import createParser from 'markdown-it';
import { describePrompt } from './chat-gist.js';
import { unlinkFiles } from './render-links.js';
import { escapeHtml } from './render-markup.js';
import { splitPastes } from './render-pastes.js';
import { renderProse } from './render-prose.js';
import { escapeRegExp } from './text.js';
import { highlightLines } from './view-code.js';
import { useWords, type Html } from './view-layout.js';

// Chat text as HTML. It is a stranger's, so it can hold no markup, image or script of its own.

const LARGEST_PARSED = 300_000;

const parser = createParser({
  html: false,
  highlight: (code, language) => highlightLines(code.split('\n'), language).join('\n'),
});
parser.validateLink = (url) => /^(?:https?:\/\/|mailto:)/i.test(url);
parser.renderer.rules.image = (tokens, index) =>
  escapeHtml(`${tokens[index]!.content} (${tokens[index]!.attrGet('src')})`);
parser.core.ruler.push('fit-the-page', ({ tokens }) => {
  for (const [index, token] of tokens.entries()) {
    // The page's own headings are the chat's title and its turns.
    if (token.type.startsWith('heading')) token.tag = 'h3';
    // The content security policy allows no `style`, by which cells are aligned.
    if (token.tag === 'td' || token.tag === 'th') token.attrs = null;
    const first = token.children?.[0];
    if (first?.type !== 'text' || !/^\[[ x]\] /.test(first.content)) continue;
    first.content = (first.content[1] === 'x' ? '☑' : '☐') + first.content.slice(3);
    tokens[index - 2]?.attrSet('class', 'task');
  }
});

export function Prose({ text }: { text: string }): Html {
  return text.length > LARGEST_PARSED ? (
    <pre>{text}</pre>
  ) : (
    <div class="prose">{raw(parser.render(unlinkFiles(text)))}</div>
  );
}

/** As it was typed, with long pastes folded. */
export function Typed({ text }: { text: string }): Html {
  const { page } = useWords();
  return (
    <>
      {splitPastes(text).map(({ lines, isFolded }) => {
        const part = lines.join('\n');
        const prose = <div class="prose typed">{raw(parser.render(renderProse(part, 'prompt')))}</div>;
        return isFolded ? (
          <details>
            <summary>
              {page.longText(lines.length)}: {describePrompt({ text: part }, 70)}
            </summary>
            {prose}
          </details>
        ) : (
          prose
        );
      })}
    </>
  );
}

/** Marks words in rendered HTML, outside its tags and entities. */
export function markWords(html: Html, words: string[]): Html {
  if (words.length === 0) return html;
  const wanted = words.map((word) => escapeRegExp(escapeHtml(word))).join('|');
  const pattern = new RegExp(`<[^>]*>|(${wanted})|&#?\\w+;`, 'giu');
  return raw(
    `${html as string}`.replace(pattern, (all, word: string | undefined) =>
      word ? `<mark>${word}</mark>` : all,
    ),
  );
}
