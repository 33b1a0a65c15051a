import {
  asObject,
  asObjects,
  asString,
  checkNesting,
  dig,
  firstString,
  parseJson,
  type JsonObject,
} from './json.js';

/** Lexical has `{"root":{"children":[…]}}`, and ProseMirror `{"type":"doc","content":[…]}`. */
function readNode(node: JsonObject): string {
  const type = asString(node.type) ?? '';
  if (/^(?:line|hard_?)break$/i.test(type)) return '\n';
  const mention = firstString(asObject(node.attrs), ['label', 'name']) ?? asString(node.mentionName);
  const text =
    asString(node.text) ??
    (mention
      ? `@${mention}`
      : asObjects(node.children ?? node.content)
          .map(readNode)
          .join(''));
  return /^(?:paragraph|heading|quote|code(?:_?block)?|list_?item)$/i.test(type) && !text.endsWith('\n')
    ? `${text}\n`
    : text;
}

/** The plain text of what the prompt's editor stored. */
export function readEditorText(stored = ''): string {
  const document = asObject(parseJson(stored));
  checkNesting(document);
  return document ? readNode(asObject(dig(document, 'root')) ?? document).trimEnd() : stored;
}
