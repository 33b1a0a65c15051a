import type { Chat } from './chat.js';
import { findPrompt, listEvents, listSteps } from './chat-events.js';
import { asString, dig } from './json.js';
import { squeeze } from './text.js';

/** A database names the subagent that a call started. A transcript has only the prompt that it was given. */
export function startsSubagent(chat: Chat, id: string, subagent: Chat): boolean {
  const prompt = squeeze(findPrompt(listEvents(subagent))?.text ?? '');
  return listSteps(listEvents(chat)).some(({ call }) => {
    if (call.subagent) return call.subagent === id;
    return (
      call.tool === 'task' && prompt !== '' && squeeze(asString(dig(call.input, 'prompt')) ?? '') === prompt
    );
  });
}
