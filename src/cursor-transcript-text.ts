import { formatLine, PATCH_START } from './cursor-transcript.js';
import type { JsonObject } from './json.js';
import { findFencedLines } from './text.js';

// The older `.txt` transcripts escape nothing, so a line is structure only where structure can stand.

interface Block {
  role: string;
  kind: 'text' | 'Thinking' | 'Tool call' | 'Tool result' | 'ending';
  name: string;
  lines: string[];
}

const ARGUMENT = /^ {2}([\w-]+)(?:: ?|=)(.*)$/;
/** Values that run over many lines. Inside one, only a name known to follow it starts a new argument. */
const LONG_VALUES = ['contents', 'old_string', 'new_string', 'prompt', 'plan', 'command'];
const FOLLOWERS = [
  'path',
  'new_string',
  'replace_all',
  'description',
  'subagent_type',
  'working_directory',
  'required_permissions',
  'block_until_ms',
];

const SPEAKER = /^(user|assistant):\s*$/i;
const STEP = /^\[(Thinking|Tool call|Tool result)\] ?(.*)$/;
const ENDING = /^Turn ended: (?:success|error|aborted)/;

/** Tells a `user:` that only stands in the agent's code: in a closed fence, or as a YAML key in a file that it wrote. */
function findQuotedSpeakers(lines: string[]): (index: number) => boolean {
  const wrapsPrompts = lines.some((line) => line.startsWith('<user_query>'));
  const speech = wrapsPrompts ? /^(?:<|\[Image\])/ : /^[^\s-]/;
  // No fence runs on through one of these, or an unclosed one would swallow the turns up to the next.
  const fenced = findFencedLines(lines, (index) => {
    const line = lines[index]!;
    if (SPEAKER.test(line)) return speech.test(lines[index + 1] ?? '');
    return STEP.test(line) || ENDING.test(line) || line.trimEnd().endsWith('</user_query>');
  });
  return (index) =>
    fenced.has(index) || (wrapsPrompts && /^user:\s*\n[ \t]+\S/.test(`${lines[index]}\n${lines[index + 1]}`));
}

function splitBlocks(text: string): Block[] {
  const lines = text
    .replace(/^\uFEFF/, '')
    .replace(/^(<user_query>)[ \t]+$/gm, '$1')
    .split(text.includes('\n') ? /\r?\n/ : '\r');
  const isQuoted = findQuotedSpeakers(lines);
  const blocks: Block[] = [];
  let role = 'assistant';
  let inQuery = false;
  let afterBlank = true;
  for (const [index, line] of lines.entries()) {
    const speaker = afterBlank && !inQuery && !isQuoted(index) ? SPEAKER.exec(line)?.[1] : undefined;
    const step = role === 'assistant' ? STEP.exec(line) : null;
    const ending = afterBlank && !inQuery && ENDING.test(line);
    if (speaker) blocks.push({ role: (role = speaker.toLowerCase()), kind: 'text', name: '', lines: [] });
    else if (step) blocks.push({ role, kind: step[1] as Block['kind'], name: step[2]!, lines: [] });
    else if (ending) {
      blocks.push(
        { role, kind: 'ending', name: line, lines: [] },
        { role, kind: 'text', name: '', lines: [] },
      );
    } else if (blocks.length === 0) blocks.push({ role, kind: 'text', name: '', lines: [line] });
    else blocks.at(-1)!.lines.push(line);
    if (role === 'user' && /^<\/?user_query>/.test(line)) inQuery = !line.includes('</user_query>');
    else if (line.trimEnd().endsWith('</user_query>')) inQuery = false;
    afterBlank = line.trim() === '' || line.trim() === '</user_query>';
  }
  return blocks;
}

function parseArguments(lines: string[]): Record<string, string> {
  const values = new Map<string, string>();
  let current = 'input';
  for (const line of lines) {
    const [, name, value = ''] = ARGUMENT.exec(line) ?? [];
    const starts = name && !values.has(name) && (!LONG_VALUES.includes(current) || FOLLOWERS.includes(name));
    if (starts) values.set((current = name), value);
    else if (values.has(current)) values.set(current, `${values.get(current)}\n${line}`);
    else if (line.trim()) values.set(current, line);
  }
  return Object.fromEntries([...values].map(([name, value]) => [name, value.trimEnd()]));
}

function endingLine(text: string): string {
  const [, status, error] = /^Turn ended: (\w+)(?:: (.*))?/.exec(text) ?? [];
  return `${JSON.stringify({ type: 'turn_ended', status, error })}\n`;
}

/** Converts a `.txt` transcript to the JSONL format. */
export function convertTextTranscript(text: string): string[] {
  // The latest calls that were made together. Each loses its name once it is answered.
  let calls: { name?: string; input: JsonObject }[] = [];
  const lines = splitBlocks(text).map(({ role, kind, name, lines }, index, blocks) => {
    const body = lines.join('\n').trim();
    switch (kind) {
      case 'ending':
        return endingLine(name);
      case 'Thinking':
        if (!name.trim()) return body && formatLine(role, [{ type: 'text', text: body }]);
        return formatLine(role, [{ type: 'thinking', thinking: `${name}\n${lines.join('\n')}`.trim() }]);
      case 'Tool call':
        if (blocks[index - 1]?.kind !== kind) calls = [];
        calls.push({
          name: name.trim(),
          input: name.trim().endsWith(PATCH_START) ? { input: body } : parseArguments(lines),
        });
        return formatLine(role, [{ type: 'tool_use', ...calls.at(-1) }]);
      case 'Tool result': {
        const call = calls.find((one) => one.name === name.trim()) ?? calls.at(-1);
        if (call) call.name = undefined;
        // These let redaction tell whose answer this is, and whether it is the contents of a secret file.
        const { path, command } = call?.input ?? {};
        const callsSince = (call && calls.length - 1 - calls.indexOf(call)) || undefined;
        return body && formatLine(role, [{ type: 'tool_result', path, command, callsSince, content: body }]);
      }
      case 'text':
        return body && formatLine(role, [{ type: 'text', text: body }]);
    }
  });
  return lines.filter(Boolean);
}
