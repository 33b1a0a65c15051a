import type { Question, Step, Todo, ToolCall } from './chat.js';
import { readNote } from './chat-events.js';
import { plainInline } from './render-markup.js';
import { renderProse } from './render-prose.js';
import type { Words } from './render-words.js';

// Plans, questions, closing summaries and to-do lists hold a chat's decisions, so they are shown whole, as Markdown.

export function renderTodos(todos: Todo[], escape = plainInline): string {
  const lines = todos.map(({ id, content, status }) => {
    const note = ['completed', 'pending'].includes(status) ? '' : ` (${status.replaceAll('_', ' ')})`;
    return `- [${status === 'completed' ? 'x' : ' '}] ${escape(`${content || id}${note}`)}`;
  });
  return lines.join('\n');
}

function renderQuestion(
  { prompt, options, answer }: Question,
  words: Words,
  escape: (text: string) => string,
): string[] {
  const choices = options.map(({ label, chosen }) => `- [${chosen ? 'x' : ' '}] ${escape(label)}`);
  return [
    `**${words.question}:** ${escape(prompt)}`,
    [...choices, ...(answer ? [`- [x] ${escape(answer)}`] : [])].join('\n'),
  ];
}

/** With `isPlain`, for a terminal, where nothing needs escaping. */
export function renderCard(call: ToolCall, words: Words, isPlain = false): string[] {
  const { plan, questions = [] } = call;
  const escape = isPlain ? (text: string) => text : (text: string) => plainInline(text, Infinity);
  const prose = (text: string): string => (isPlain ? text.trim() : text.trim() && renderProse(text, 'reply'));
  const { summary } = readNote(call);
  if (summary) return [prose(summary)];
  const blocks = plan
    ? [
        `**${[words.plan, escape(plan.name)].filter(Boolean).join(': ')}**${plan.built === 'changed' ? ` (${words.asBuilt})` : ''}`,
        prose(plan.overview),
        prose(plan.text),
        renderTodos(plan.todos, escape),
      ]
    : questions.flatMap((question) => renderQuestion(question, words, escape));
  return blocks.filter(Boolean).map((block) => (isPlain ? block.replace(/^\*\*(.*?)\*\*/, '$1') : block));
}

export function isCard(call: ToolCall): boolean {
  const { plan, questions } = call;
  return Boolean(plan?.text || plan?.overview || questions?.length || readNote(call).summary);
}

/** A result's own words, where they say more than the card: a failure, or an answer that CAM could not read. */
export function readCardOutcome({ call, result }: Step): string {
  const lacksAnswer = call.questions?.some(
    ({ options, answer }) => !answer && !options.some(({ chosen }) => chosen),
  );
  return lacksAnswer || result?.status === 'failed' ? (result?.output ?? '') : '';
}
