import { createHash } from 'node:crypto';

// Made-up chats, and how Cursor would store them.

export const START = Date.UTC(2026, 4, 4, 9);
const HOUR = 3_600_000;
let made = 0;

export function uuid(seed) {
  return createHash('md5')
    .update(String(seed))
    .digest('hex')
    .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** Each chat is an hour newer than the one before. */
export function chat(title, messages = turn(`About ${title}`), more = {}) {
  made++;
  return { id: uuid(`${title} ${made}`), title, created: START + made * HOUR, messages, ...more };
}

export function turn(prompt, reply = `Answer to: ${prompt}`) {
  return [{ user: prompt }, { reply }];
}

export function turns(...prompts) {
  return prompts.flatMap((prompt) => turn(prompt));
}

/** Put together at run time, so that no scanner takes it for a real one. */
export function fakeToken(
  prefix = ['gh', 'p_'].join(''),
  length = 36,
  alphabet = 'aB3dE6gH9jK2mN5pQ8sT1vW4yZ7',
) {
  return (
    prefix +
    Array.from({ length }, (_, index) => alphabet[(index * 7 + prefix.length) % alphabet.length]).join('')
  );
}

export function transcriptLine(message, time) {
  const line = (role, block) => JSON.stringify({ role, message: { content: [block] } });
  const tool = (name, input) => line('assistant', { type: 'tool_use', name, input });
  if ('user' in message)
    return line('user', {
      type: 'text',
      text: `${time ? timestamp(time) : ''}<user_query>\n${message.user}\n</user_query>`,
    });
  if ('reply' in message) return line('assistant', { type: 'text', text: message.reply });
  if ('run' in message) return tool('Shell', { command: message.run });
  if ('read' in message) return tool('Read', { path: message.read });
  if ('edit' in message)
    return tool('StrReplace', { path: message.edit, old_string: message.before, new_string: message.after });
  if ('task' in message) return tool('Task', { description: message.task, prompt: message.task });
  if ('tool' in message) return tool(message.tool, message.input);
  return message.line;
}

function timestamp(time) {
  const format = (options) =>
    new Date(time).toLocaleString('en-US', { ...options, timeZone: 'UTC' }).replace(/\s/g, ' ');
  const day = format({ weekday: 'long', month: 'short', day: 'numeric', year: 'numeric' });
  return `<timestamp>${day}, ${format({ hour: 'numeric', minute: '2-digit' })} (UTC)</timestamp>\n`;
}

export function transcript({ messages, created }) {
  const lines = messages.map((message, index) =>
    transcriptLine(message, created && created + index * 60_000),
  );
  return lines
    .filter((line) => line !== undefined)
    .map((line) => `${line}\n`)
    .join('');
}

function toolData(message, saveContent) {
  const call = (tool, name, params, result) => ({
    tool,
    name,
    params: JSON.stringify(params),
    result: result && JSON.stringify(result),
  });
  if ('run' in message) {
    return call(
      15,
      'run_terminal_command_v2',
      { command: message.run },
      message.output && { output: message.output, exitCode: message.exit },
    );
  }
  if ('read' in message)
    return call(40, 'read_file_v2', { targetFile: message.read }, { contents: message.contents });
  if ('task' in message)
    return call(
      48,
      'task_v2',
      { description: message.task, prompt: message.task },
      { agentId: message.agent },
    );
  if ('tool' in message) return call(0, message.tool, message.input, message.result);
  const contents = {
    beforeContentId: saveContent(message.before),
    afterContentId: saveContent(message.after),
  };
  return call(38, 'edit_file_v2', { relativeWorkspacePath: message.edit }, contents);
}

export function bubble(message, id, time, saveContent) {
  const base = {
    _v: 3,
    bubbleId: id,
    type: 2,
    text: '',
    createdAt: new Date(time).toISOString(),
    lints: [],
    images: [],
    isRefunded: false,
    conversationState: '~',
    ...message.fields,
  };
  if ('user' in message)
    return { ...base, type: 1, text: message.user, modelInfo: { modelName: 'composer-2' } };
  if ('reply' in message) return { ...base, text: message.reply };
  if ('think' in message)
    return {
      ...base,
      capabilityType: 30,
      thinking: { text: message.think, signature: 'signed-by-provider' },
    };
  const toolFormerData = {
    ...toolData(message, saveContent),
    toolCallId: `call_${time}`,
    status: message.status ?? 'completed',
    rawArgs: '',
    toolCallBinary: 'AAEC',
  };
  return { ...base, capabilityType: 15, toolFormerData };
}
