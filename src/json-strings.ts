import { parseJson } from './json.js';
import { applyEdits, type Edit } from './text.js';

/** Finds edits, in order, in one decoded string. `key` is the name of the field that holds it. */
export type EditFinder = (text: string, key?: string) => Edit[];

const BACKSLASH = 92;
const COLON_FOLLOWS = /\s*:/y;
const LONG_NUMBER = /\s*:\s*(\d{4,})(?=\s*[,}])/y;
/** Keys can be paths or URIs. A plain name is structure, and stays. */
const PLAIN_NAME = /^[A-Za-z_]{0,32}$/;
const CONTAINER = /^\s*[[{]/;

/** A field's name. In `{"name": "DB_PASSWORD", "value": "…"}`, the field before gives the second its name. */
function nameField(name: string, nameBefore: string | undefined, valueBefore: unknown): string {
  const isPair = (name === 'value' || name === 'Value') && /^(?:name|key)$/i.test(nameBefore ?? '');
  return isPair && typeof valueBefore === 'string' ? valueBefore : name;
}

/**
 * Edits the decoded strings of a JSON line, and of JSON inside those strings, while every other byte
 * stays as it was. A line that is not JSON is edited as plain text.
 */
export function editLine(line: string, find: EditFinder): string {
  return applyEdits(line, parseJson(line) === undefined ? find(line) : jsonEdits(line, find));
}

/** The same edits as `editLine` makes, in a parsed value. Only what changes is copied. */
export function editValue<T>(value: T, find: EditFinder, key?: string): T {
  if (typeof value === 'string') return (value && applyEdits(value, valueEdits(value, key, find))) as T;
  if (typeof value === 'number') {
    const edits = Number.isInteger(value) && value >= 1000 ? find(String(value), key) : [];
    return edits.length > 0 ? (applyEdits(String(value), edits) as T) : value;
  }
  if (typeof value !== 'object' || value === null) return value;
  if (!Array.isArray(value)) return editFields(value, find);
  const items = value.map((item: unknown) => editValue(item, find, key));
  return items.some((item, index) => item !== value[index]) ? (items as T) : value;
}

function editFields<T extends object>(object: T, find: EditFinder): T {
  let edited = object;
  let hasOddName = false;
  let before: Extract<keyof T, string> | undefined;
  for (const name in object) {
    const field = object[name];
    const result = field && editValue(field, find, nameField(name, before, before && object[before]));
    before = name;
    if (result !== field) edited = { ...edited, [name]: result };
    hasOddName ||= !PLAIN_NAME.test(name);
  }
  if (!hasOddName) return edited;
  return Object.fromEntries(
    Object.entries(edited).map(([name, field]) => [applyEdits(name, keyEdits(name, find)), field]),
  ) as T;
}

function jsonEdits(json: string, find: EditFinder): Edit[] {
  const edits: Edit[] = [];
  let key: string | undefined;
  let value: string | undefined;
  for (let open = json.indexOf('"'); open >= 0;) {
    const close = closingQuote(json, open);
    const body = json.slice(open + 1, close);
    const text = body.includes('\\') ? (JSON.parse(json.slice(open, close + 1)) as string) : body;
    COLON_FOLLOWS.lastIndex = close + 1;
    const isKey = COLON_FOLLOWS.test(json);
    const found = isKey ? keyEdits(text, find) : valueEdits(text, key, find);
    if (found.length > 0) for (const edit of encodeEdits(json, open + 1, found)) edits.push(edit);
    if (isKey) {
      key = nameField(text, key, value);
      const number = numberEdit(json, close + 1, key, find);
      if (number) edits.push(number);
    }
    value = isKey ? undefined : text;
    open = json.indexOf('"', close + 1);
  }
  return edits;
}

function keyEdits(key: string, find: EditFinder): Edit[] {
  return PLAIN_NAME.test(key) ? [] : find(key);
}

function valueEdits(text: string, key: string | undefined, find: EditFinder): Edit[] {
  return CONTAINER.test(text) && parseJson(text) !== undefined ? jsonEdits(text, find) : find(text, key);
}

/** A number that needs an edit, such as a PIN, becomes a string so that the line still parses. */
function numberEdit(json: string, position: number, key: string, find: EditFinder): Edit | undefined {
  LONG_NUMBER.lastIndex = position;
  const digits = LONG_NUMBER.exec(json)?.[1];
  if (digits === undefined) return undefined;
  const end = LONG_NUMBER.lastIndex;
  const edited = applyEdits(digits, find(digits, key));
  return edited === digits ? undefined : { start: end - digits.length, end, text: JSON.stringify(edited) };
}

function closingQuote(json: string, open: number): number {
  for (let quote = json.indexOf('"', open + 1); ; quote = json.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (json.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote;
  }
}

/** Moves edits from offsets in a decoded string to offsets in the literal that starts at `start`. */
function encodeEdits(json: string, start: number, edits: Edit[]): Edit[] {
  let raw = start;
  let decoded = 0;
  const seek = (offset: number): number => {
    for (; decoded < offset; decoded++) {
      if (json.charCodeAt(raw) !== BACKSLASH) raw += 1;
      else raw += json[raw + 1] === 'u' ? 6 : 2;
    }
    return raw;
  };
  return edits.map((edit) => ({
    start: seek(edit.start),
    end: seek(edit.end),
    text: JSON.stringify(edit.text).slice(1, -1),
  }));
}
