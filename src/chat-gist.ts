import type { Message } from './chat.js';
import { takeGist } from './text.js';

/** What Cursor's buttons send in the user's name. A plan's name may stand on the line above. */
const CANNED: [start: RegExp, short: string][] = [
  [/^Implement the plan as specified, it is attached/m, 'Implement the plan'],
  [/^Implement the following to-dos from the plan/m, 'Implement to-dos from the plan'],
  [/^Execute the selected diff-tab/m, 'Run the selected git action'],
  [/^Verify (?:this issue|these issues) exists? and fix/m, 'Fix the issues found in review'],
  [/^For the code present, we get th(?:is error|ese errors)/m, 'Fix the errors in this code'],
];
/** Mentions, paths, links and list marks in front of the words. */
const LEAD = /^(?:(?:@\S+(?: \(\d+-\d+\))?|[\w.~:%+@()[\]-]*[\\/][!-~]*|[>*•-]|\d+[.)])(?:[\s,:]+|$))+/;
const LINES_SEARCHED = 40;

export function findCanned(text: string): { short: string; before: string } | undefined {
  const start = text.slice(0, 500);
  const [pattern, short] = CANNED.find(([one]) => one.test(start)) ?? [];
  return short ? { short, before: start.slice(0, start.search(pattern!)) } : undefined;
}

/** The first line that is words: no code, ruled line, bare path, or form's heading such as `## Error Type`. */
export function findWords(text: string): string | undefined {
  let [isCode, isInForm] = [false, false];
  let fallback: string | undefined;
  for (const line of text.trimStart().slice(0, 4000).split('\n', LINES_SEARCHED)) {
    if (/^\s*(?:```|~~~)/.test(line)) isCode = !isCode;
    const isHeading = /^\s*(?:#{1,6} |\*\*[^*]+\*\*:?\s*$)/.test(line);
    const bare = line.replace(/^[\s#=_*─━-]*[#=_─━-] |^\s+|\s[#=_*─━-]{3,}\s*$/g, '').trim();
    // "src/a.ts is slow" needs its subject, where "@src/a.ts why is this slow?" does not.
    const rest = bare.replace(LEAD, '');
    const words = /^[\w.-]+\/\S{0,30} \p{Ll}/u.test(bare) ? bare : rest;
    if (
      isCode ||
      /^(?:```|~~~)/.test(bare) ||
      !/\p{L}{2}|\p{Lo}/u.test(rest) ||
      /^[\w-]+\.\w{1,4}$/.test(rest)
    ) {
      continue;
    }
    isInForm ||= isHeading;
    if (!isInForm || words.split(' ').length > 2) return words;
    if (!isHeading) fallback ??= words;
  }
  return fallback;
}

/** A prompt in a few words, for a heading or a list. */
export function describePrompt({ text }: Pick<Message, 'text'>, length: number): string {
  const canned = findCanned(text);
  const words = canned
    ? [canned.short, findWords(canned.before)].filter(Boolean).join(': ')
    : findWords(text);
  return takeGist(words ?? text.replace(/^\s*```.*\n/, ''), length);
}

/** One of Cursor's own turns in a few words: the task that it reports, or else how it starts. */
export function describeNotice({ text, wrappers = [] }: Message, length: number): string {
  const report = [...wrappers.map((wrapper) => wrapper.text), text].join('\n').slice(0, 4000);
  const [title, status] = ['title', 'status'].map(
    (name) => new RegExp(`^${name}: (.+)`, 'm').exec(report)?.[1],
  );
  return takeGist(
    title ? `${title}${status ? ` (${status})` : ''}` : (findWords(text) ?? findWords(report) ?? ''),
    length,
  );
}
