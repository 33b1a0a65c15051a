import type { Event, Message } from './chat.js';
import { listCommitSubjects } from './chat-commands.js';
import { findPrompt, listChangedFiles, listTexts } from './chat-events.js';
import { takeGist } from './text.js';

/** What Cursor's buttons send in the user's name. A plan's name may stand on the line above. */
const CANNED: [start: RegExp, short: string][] = [
  [/^Implement the plan as specified, it is attached/m, 'Implement the plan'],
  [/^Implement the following to-dos from the plan/m, 'Implement to-dos from the plan'],
  [/^Verify (?:this issue|these issues) exists? and fix/m, 'Fix the issues found in review'],
  [/^For the code present, we get th(?:is error|ese errors)/m, 'Fix the errors in this code'],
];
/** The git buttons put this last, below a list of files of any length. */
const GIT_BUTTON = /^Execute the selected diff-tab/m;
/** Mentions, paths, links and list marks in front of the words. */
const LEAD = /^(?:(?:@\S+(?: \(\d+-\d+\))?|[\w.~:%+@()[\]-]*[\\/][!-~]*|[>*•-]|\d+[.)])(?:[\s,:]+|$))+/;
const LINES_SEARCHED = 40;

export function isGitButton(text: string): boolean {
  return GIT_BUTTON.test(text.slice(0, 500)) || GIT_BUTTON.test(text.slice(-200));
}

export function findCanned(text: string): { short: string; before: string } | undefined {
  if (isGitButton(text)) return { short: 'Run the selected git action', before: '' };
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

const CODE_SIGNS = /[{}=<>|\\\t]|\w[([]|[;(]$|^\S+: | {3}|\d:\d\d/;
const CODE_START =
  /^(?:Traceback |[A-Z]{4,} |(?:class|def|if|elif|for|while|with|except|import|from|export|return|async)(?: \S+){1,3}$)/;

/** Whether a line reads as a person's sentence, rather than as code or a log. */
export function isProse(line: string): boolean {
  const start = line.slice(0, 400);
  return (
    /^[\p{L}@¿¡]/u.test(start) &&
    /\p{L},? \p{L}|\p{Lo}{4}/u.test(start) &&
    (/[?？]$/.test(line) ||
      (!CODE_SIGNS.test(start.replace(/\w\(\)(?= \p{L})/gu, '')) && !CODE_START.test(start)))
  );
}

/** A prompt in a few words, for a heading or a list. */
export function describePrompt({ text }: Pick<Message, 'text'>, length: number): string {
  const canned = findCanned(text);
  const words = canned
    ? [canned.short, findWords(canned.before)].filter(Boolean).join(': ')
    : findWords(text);
  return takeGist(words ?? text.replace(/^\s*```.*\n/, ''), length);
}

/** A button's text is the same each time, so its name is enough. */
export function shortenCanned(prompt: string): string {
  return findCanned(prompt) ? describePrompt({ text: prompt }, 200) : prompt;
}

/** As `describePrompt`, but a prompt with no words, such as a pasted image, is known by what came with it. */
export function describePromptOrAttachments(prompt: Message | undefined, length: number): string {
  if (!prompt) return '';
  const { attachments = [], wrappers = [] } = prompt;
  const sent = [...attachments, ...wrappers.map((wrapper) => describePrompt(wrapper, length) || wrapper.tag)];
  return (
    describePrompt(prompt, length) || takeGist(sent.length > 0 ? `Attached: ${sent.join(', ')}` : '', length)
  );
}

const PASTE_LINES = 8;
const SHORTEST_OUTCOME = 36;

/** What the person asked. `isVague` if they only pasted something, or pressed a git button. */
function describeRequest(text: string, length: number): { gist: string; isVague: boolean } {
  if (isGitButton(text)) return { gist: 'Git action', isVague: true };
  const gist = describePrompt({ text }, length);
  const lines = text.slice(0, 4000).split('\n', PASTE_LINES + 1);
  const opensWithPaste =
    lines.length > PASTE_LINES &&
    !findCanned(text) &&
    !/[:?]$|^#/.test(lines[0]!) &&
    lines[1] !== '' &&
    !/^(?:[-*]|1\.) /.test(lines[1]!);
  // A remark below a paste, told from the paste's own last line by being typed in haste or being a question.
  const remark =
    opensWithPaste && /\n\n((?!\p{Lu})\p{L}.{3,200}|\p{L}.{3,200}\?)$/u.exec(text.slice(-300).trimEnd())?.[1];
  if (remark && remark.includes(' ') && !CODE_SIGNS.test(remark)) {
    return { gist: takeGist(remark, length), isVague: false };
  }
  return { gist, isVague: !gist || (opensWithPaste && !isProse(findWords(text) ?? '')) };
}

/** Ways to say what came of a turn, the most telling first. */
function listOutcomes(events: Event[], isGit: boolean): string[] {
  const replies = listTexts(events, 'assistant');
  const said = [replies[0], replies.at(-1)].map((text) =>
    findWords(text ?? '')?.replace(/\*\*|`|\]\([^)]*\)|\[(?=[^\]]*\]\()/g, ''),
  );
  const commits = listCommitSubjects(events);
  const files = listChangedFiles(events)
    .map((path) => path.split('/').at(-1))
    .join(', ');
  return [...(isGit ? commits : []), ...said, files].filter((text): text is string => Boolean(text));
}

/**
 * Each turn in a few words. Where the prompt says little, or the same as an earlier one, what came of it is added.
 * Later turns never change the words of an earlier one, so links to its heading hold.
 */
export function describeTurns(turns: Event[][], length: number): string[] {
  const seen = new Set<string>();
  return turns.map((events) => {
    const text = findPrompt(events)?.text ?? '';
    const { gist, isVague } = describeRequest(text, length);
    const lead = takeGist(gist, length / 2);
    const longer =
      isVague || seen.has(gist)
        ? listOutcomes(events, isGitButton(text)).map((outcome) =>
            `${lead} → ${takeGist(outcome, Math.max(SHORTEST_OUTCOME, length - lead.length))}`.trimStart(),
          )
        : [];
    const described = longer.find((one) => !seen.has(one)) ?? longer[0] ?? gist;
    seen.add(gist).add(described);
    return described;
  });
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
