import { describeShape } from './redact-shape.js';
import type { SecretEvidence, ValuePlace } from './redact-verdict.js';
import { findMentions } from './redact-words.js';

// Secrets that one field of a tool call holds and another explains.

/** How a browser tool says where it types, and what. */
const TARGET_FIELDS = new Set(['element', 'selector', 'locator', 'label', 'name', 'field', 'placeholder']);
const TYPED_FIELDS = new Set(['text', 'value']);
const OUTPUT_FIELDS = new Set(['output', 'stdout']);
/** Strings further apart than this belong to different objects. */
const MOST_BETWEEN = 3;
const LONE_VALUE = /^\s{0,4}(\S{6,500})\s{0,4}$/;

/**
 * Gives a function to show a record's strings to, in order. It reports what is typed into a password field,
 * and the lone output of a command such as `gh auth token`.
 */
export function watchCalls(report: (evidence: SecretEvidence) => void): (text: string, key?: string) => void {
  let command: string | undefined;
  let count = 0;
  let target = { text: '', at: -Infinity };
  let typed = target;
  const explain = (words: string, text: string, place: ValuePlace): void => {
    const value = LONE_VALUE.exec(text)?.[1];
    if (!value || describeShape(value) === 'ordinary') return;
    for (const { name } of findMentions(words.slice(0, 500))) report({ value, name, place });
  };
  return (text, key = '') => {
    count++;
    if (key === 'command') command = text;
    else if (OUTPUT_FIELDS.has(key)) {
      if (command) explain(command, text, 'near');
      command = undefined;
    } else if (TARGET_FIELDS.has(key) || TYPED_FIELDS.has(key)) {
      if (TYPED_FIELDS.has(key)) typed = { text, at: count };
      else target = { text, at: count };
      // A `name` is a field's only if it comes first. Otherwise it starts the next object.
      const isPair = key !== 'name' && Math.abs(typed.at - target.at) <= MOST_BETWEEN + 1;
      if (isPair) explain(target.text, typed.text, 'labelled');
    }
  };
}
