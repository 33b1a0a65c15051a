import markdownIt from 'markdown-it';

const renderer = markdownIt({ html: true, linkify: true });

/** An exported chat as a reader sees it, less its front matter. */
export function toHtml(markdown) {
  return renderer.render(markdown.replace(/^---\n[^]*?\n---\n/, ''));
}

export function tagsIn(html) {
  return [
    ...new Set([...html.matchAll(/<([!?]|\/?[a-z][a-z\d]*)/gi)].map((match) => match[1].replace('/', ''))),
  ].sort();
}

/** All that Markdown syntax and CAM's folds can produce. */
export const SAFE_TAGS =
  'a blockquote br code details em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong summary table tbody td th thead tr ul'.split(
    ' ',
  );
